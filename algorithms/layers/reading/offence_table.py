"""The offence table: the user's own (OFFENCES), or the usual labels that the guess starts from."""

import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import UserError, quoted
from ...core.records.headers import header_advice
from ...core.records.offences import FLAGS, Offence, OffenceTable, UsualOffences
from ...core.records.values import as_text, loose_key, numbers, plain_key
from ..run import Run
from ..sources import Source
from .rows import read_rows

_USUAL = Path(__file__).parents[3] / "resources" / "offences.json"
_COLUMNS = ("group", "section", "harm", *FLAGS)
_YES, _NO = {"1", "true", "t", "yes", "y", "x"}, {"0", "false", "f", "no", "n", ""}


@dataclass(frozen=True)
class GivenOffences:
    table: OffenceTable
    weighs: bool  # whether the tools that can weigh incidents do so by its harm


@cache
def usual_offences() -> UsualOffences:
    return UsualOffences.from_json(json.loads(_USUAL.read_text(encoding="utf-8")))


def given_offences(run: Run) -> GivenOffences | None:
    """OFFENCES, or else the agency's table. A column that it lacks is guessed from each group's name."""
    if not run.given("OFFENCES"):
        agency = run.shared.agency
        applies = agency is not None and agency.offences.rows and run.field("CATEGORY_FIELD") == agency.roles.offence
        return GivenOffences(agency.offences, agency.weighs_by_harm) if agency and applies else None
    source = run.source("OFFENCES")
    key = source.field_called("category")
    fields = {column: field for column in _COLUMNS if (field := source.field_called(column, column.replace("_", "-")))}
    if not key or not fields:
        raise UserError(
            f'{source.label} needs a column called "category", and one called "group" or "harm". Its columns are '
            f"{quoted(source.names, 10)}. {header_advice(source.names)}".strip()
        )
    rows = read_rows(run, source, [key, *fields.values()])
    texts = {column: [text.strip() for text in as_text(rows.columns[field])] for column, field in fields.items()}
    harm = numbers(rows.columns[fields["harm"]], fields["harm"]) if "harm" in fields else None
    table: dict[str, Offence] = {}
    for row, label in enumerate(text.strip() for text in as_text(rows.columns[key])):
        if plain_key(label) in map(plain_key, table):
            raise UserError(f'"{source.title}" lists "{label}" twice. Keep one row for each.')
        if label:
            cells = {column: values[row] for column, values in texts.items()}
            table[label] = _offence(source, label, cells, None if harm is None else harm[row])
    return GivenOffences(OffenceTable(table), weighs=harm is not None)


def _offence(source: Source, label: str, cells: dict[str, str], harm: np.floating | None) -> Offence:
    guessed = usual_offences().on_its_own(cells.get("group") or label)
    stated: dict[str, Any] = {flag: _flag(source, flag, cells[flag]) for flag in FLAGS if flag in cells}
    if cells.get("sensitive") == "":  # a blank is no decision, and the safe side is the guess
        del stated["sensitive"]
    if cells.get("section"):
        stated["section"] = cells["section"]
    if harm is not None:
        stated["harm"] = float(harm)
    return replace(guessed, **stated)


def _flag(source: Source, column: str, text: str) -> bool:
    if loose_key(text) not in _YES | _NO:
        raise UserError(f'The column "{column}" of "{source.title}" holds "{text}". Write yes or no, or 1 or 0.')
    return loose_key(text) in _YES
