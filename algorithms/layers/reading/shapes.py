"""A layer's lines or polygons, repaired and in metres."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import shapely

from ...core.errors import UserError
from ..once import once
from ..rows import Rows
from ..run import Run
from ..sources import Source
from .projection import shapes_in_metres
from .rows import read_rows

_KINDS = {None: "shapes", 0: "points", 1: "lines", 2: "polygons"}


@dataclass(frozen=True, eq=False)
class Shaped:
    """The rows that have a shape."""

    table: Rows  # all the rows
    rows: np.ndarray  # positions in `table`
    shapes: np.ndarray  # in the working CRS

    def column(self, field: str) -> np.ndarray:
        return self.table.columns.stored[field][self.rows]


def read_shapes(run: Run, source: Source, dimension: int | None = None, fields: Iterable[str] = ()) -> Shaped:
    """`dimension` keeps only points (0), lines (1) or polygons (2)."""
    table = read_rows(run, source, fields, "shapes") if source.has_geometry else None
    if table is None:
        raise UserError(f'The layer "{source.title}" in {source.label} has no geometry.')
    return _projected(run, table, dimension)


@once
def _projected(run: Run, table: Rows, dimension: int | None) -> Shaped:
    shapes, rows = usable_shapes(run, table, dimension)
    projected = shapes_in_metres(run, shapes[rows], table.crs, table.title)
    return Shaped(table, rows, _valid(projected))  # projecting can make a ring touch itself


def usable_shapes(run: Run, table: Rows, dimension: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Every row's shape, repaired, in the layer's own CRS; and the positions of those that can be used."""
    shapes = _valid(table.geometry)
    if shapes is not table.geometry:
        run.note(f'Invalid polygons in "{table.title}" were repaired: {(shapes != table.geometry).sum():,}.')
    usable = ~shapely.is_missing(shapes) & ~shapely.is_empty(shapes)
    if dimension is not None:
        usable &= shapely.get_dimensions(shapes) == dimension
    if not usable.any():
        raise UserError(f'The layer "{table.title}" in {table.source.label} holds no {_KINDS[dimension]}.')
    if not usable.all():
        run.note(f'Rows of "{table.title}" that have no shape are left out: {(~usable).sum():,}.', warning=True)
    return shapes, np.flatnonzero(usable)


def _valid(shapes: np.ndarray) -> np.ndarray:
    invalid = (shapely.get_dimensions(shapes) == 2) & ~shapely.is_valid(shapes)
    if not invalid.any():
        return shapes
    shapes = shapes.copy()
    # Part by part, so that overlapping parts join and do not cancel. A buffer of 0 drops stray lines.
    shapes[invalid] = [
        shapely.union_all(shapely.buffer(shapely.make_valid(shapely.get_parts(s)), 0)) for s in shapes[invalid]
    ]
    return shapes
