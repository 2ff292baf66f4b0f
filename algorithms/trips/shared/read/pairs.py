"""A table of pairs of zones, as matrices of origins x destinations."""

from dataclasses import dataclass

import numpy as np

from ....core.errors import UserError, listed
from ....core.records.account import Account
from ....core.records.values import numbers
from ....layers.reading.rows import read_rows
from ....layers.rows import Rows
from ....layers.run import Run
from ..layers import Zones
from .trips import zone_by_key


@dataclass(frozen=True, eq=False)
class Pairs:
    zones: Zones
    rows: Rows
    used: np.ndarray
    origin: np.ndarray  # of the rows that are used, like `destination`
    destination: np.ndarray

    @property
    def listed(self) -> np.ndarray:
        found = np.zeros((len(self.zones),) * 2, bool)
        found[self.origin, self.destination] = True
        return found

    def matrix(self, field: str) -> np.ndarray:
        """NaN where the pair is not listed or its value is blank."""
        values = numbers(self.rows.columns[field][self.used], field)
        matrix = np.full((len(self.zones),) * 2, np.nan)
        matrix[self.origin, self.destination] = values
        differs = ~np.isclose(matrix[self.origin, self.destination], values, 1e-12, 0, equal_nan=True)
        if differs.any():
            pairs = np.zeros(matrix.shape, bool)
            pairs[self.origin[differs], self.destination[differs]] = True
            raise UserError(
                f'"{self.rows.title}" gives several values of "{field}" for {named_pairs(self.zones, pairs)}. Keep one '
                "row for each pair."
            )
        return matrix


def named_pairs(zones: Zones, pairs: np.ndarray) -> str:
    """`A to B, A to C and 7 more pairs`, from a mask."""
    names, size = zones.areas.names, int(pairs.sum())
    first = zip(*np.divmod(np.flatnonzero(pairs)[:3], len(zones)))
    return listed([f"{names[i]} to {names[j]}" for i, j in first] + ([f"{size - 3:,} more"] if size > 3 else []))


def read_pairs(run: Run, zones: Zones) -> Pairs | None:
    fields = [*run.fields("COST_FIELD"), *run.fields("PAIR_FACTORS")]
    if not run.given("PAIRS"):
        return None
    if not fields:
        raise UserError(
            f"{run.label('PAIRS')} is given, but none of its columns is chosen. Choose {run.label('PAIR_FACTORS')} or "
            f"{run.label('COST_FIELD')}."
        )
    source, keys = run.source("PAIRS"), []
    for end in ("ORIGIN", "DESTINATION"):
        keys.append(run.field(f"PAIR_{end}_FIELD") or source.field_called(run.field(f"{end}_FIELD"), end))
        if not keys[-1]:
            raise UserError(f"{run.label(f'PAIR_{end}_FIELD')} is needed, to match the pairs to the zones.")
    rows = read_rows(run, source, [*keys, *fields])
    account = Account(len(rows))
    origin, destination = (zone_by_key(run, rows, key, zones, account, "key") for key in keys)
    used = account.used
    if not used.all():
        run.note(f'Rows of "{rows.title}" whose keys match no pair of zones: {(~used).sum():,}.', warning=True)
    return Pairs(zones, rows, used, origin[used], destination[used])
