"""A layer's rows as arrays."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from ..core.records.values import Coded, Labels, labels

# QGIS's own objects. Data carry them from the readers to the writers, and nothing between looks inside.
CrsHandle: TypeAlias = Any
SourceHandle: TypeAlias = Any


class Fields(Mapping[str, np.ndarray]):
    """Each field as numbers (NULL is NaN), datetime64 (NaT) or UTF-8 bytes (empty). Text is stored as codes."""

    def __init__(self, stored: dict[str, np.ndarray | Coded]) -> None:
        self.stored = stored

    def __getitem__(self, name: str) -> np.ndarray:
        return self.stored[name][:]

    def __iter__(self) -> Iterator[str]:
        return iter(self.stored)

    def __len__(self) -> int:
        return len(self.stored)


@dataclass(frozen=True, eq=False)
class Rows:
    title: str
    source: SourceHandle
    keys: np.ndarray  # their feature ids, unless `ids_of_keys` is set
    columns: Fields
    geometry: np.ndarray  # for points, x and y with NaN for none; for shapes, shapely geometries with None for none
    crs: CrsHandle
    older: int = 0  # how many of the layer's rows are not here, as they are older than the tool needs
    ids_of_keys: Callable[[np.ndarray], np.ndarray] | None = None

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def ids(self) -> np.ndarray:
        """Their feature ids. Where QGIS must be asked for each, a run that needs none is spared that."""
        return self.keys if self.ids_of_keys is None else self.ids_of_keys(self.keys)

    @cached_property
    def has_ids(self) -> bool:
        """A view's feature ids may all be alike."""
        return bool((self.keys[1:] > self.keys[:-1]).all()) or len(np.unique(self.keys)) == len(self)

    def labels(self, field: str) -> Labels:
        return labels(self.columns.stored[field])

    def blanks(self, field: str) -> np.ndarray:
        column = self.columns.stored[field]
        if isinstance(column, Coded):
            return column.blanks[column.codes]
        return column != column

    def carried(self, positions: np.ndarray) -> "InputRows":
        return InputRows(self, positions)


@dataclass(frozen=True)
class InputRows:
    """The input features that an output's rows stand for. Their fields and geometry are carried over."""

    table: Rows
    positions: np.ndarray
    shapes: np.ndarray | None = None  # in the input's CRS, where they replace its own

    def take(self, which: np.ndarray) -> "InputRows":
        return InputRows(self.table, self.positions[which], None if self.shapes is None else self.shapes[which])
