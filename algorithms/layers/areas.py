"""The areas of a run, from a polygon layer or a grid, and the layers made of them."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely
from qgis.core import QgsCoordinateReferenceSystem

from ...ui.styles import Style
from ...ui.words import count
from ..core import limits
from ..core.errors import UserError, listed
from ..core.grid import Grid
from ..core.periods import Periods
from ..core.places import centres, containing_polygon
from ..core.values import as_text, natural_order, numbers, unique_ids
from .projection import require_crs, shapes_in_metres
from .results import Columns, InputRows, Layer
from .rows import Rows, read_rows
from .run import Run


@dataclass(frozen=True, eq=False)
class Areas:
    """Areas in the order of their keys, so that no result depends on the layer's row order."""

    title: str
    ids: np.ndarray  # the values of area_id: integers or text
    names: list[str]  # what a report calls them
    shapes: np.ndarray  # in the working CRS, unless the layer has no CRS
    own_shapes: np.ndarray  # in `crs`
    crs: QgsCoordinateReferenceSystem
    columns: dict[str, np.ndarray]  # the fields that were asked for
    input_rows: InputRows | None = None
    noun: str = "area"  # or "cell"
    keyed: bool = True  # False where `ids` are only feature ids
    rim: np.ndarray | None = None  # of a grid: the cells that may lie partly outside the town
    holders: np.ndarray | None = None  # of a grid inside areas: `in Loop` for each cell

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def keys(self) -> list[str]:
        """For joins. A feature id depends on row order and format, so it would put rows in the wrong areas."""
        if not self.keyed:
            raise UserError(f'To join by key, choose the key field of "{self.title}" ({self.noun.upper()}_ID).')
        return [str(key) for key in self.ids.tolist()]

    def require_metres(self) -> None:
        """Call before measuring `shapes`."""
        require_crs(self.crs, self.title)

    def names_of(self, which: np.ndarray) -> list[str]:
        """From a mask or from positions."""
        return [self.names[index] for index in np.arange(len(self))[which]]

    def named(self, which: np.ndarray, most: int = 5) -> str:
        """`Loop, Uptown and 3 more`; or for cells inside areas, `19 cells in Loop`."""
        names = self.names_of(which)
        if self.holders is None or len(names) <= 2:
            return listed(names, most)
        sizes = Counter(self.holders[which].tolist()).most_common()
        return listed((f"{count(size, self.noun)} {holder}" for holder, size in sizes), most)

    def layer(self, title: str, columns: Columns, style: Style, *other_styles: Style) -> Layer:
        """A row for each area, with the input's own fields."""
        columns = {"area_id": ("Area", self.ids), **columns}
        return Layer(title, columns, self.shapes, style, other_styles, self.input_rows, crs=self._unknown_crs)

    def by_period(self, title: str, periods: Periods, columns: Columns, style: Style | None = None) -> Layer:
        """A row for each area and period, from columns of areas x periods. With a style it has shapes too."""
        keys: dict[str, tuple[str, Any]] = {
            "area_id": ("Area", np.repeat(self.ids, len(periods))),
            "period": (f"First day of the {periods.unit}", np.tile(periods.starts, len(self))),
        }
        flat = {name: (alias, np.asanyarray(values).ravel()) for name, (alias, values) in columns.items()}
        shapes = None if style is None else np.repeat(self.shapes, len(periods))
        return Layer(title, keys | flat, shapes, style, period_unit=periods.unit, crs=self._unknown_crs)

    @property
    def _unknown_crs(self) -> QgsCoordinateReferenceSystem | None:
        return None if self.crs.isValid() else self.crs


def grid_areas(grid: Grid, crs: QgsCoordinateReferenceSystem, within: Areas | None = None) -> Areas:
    """Cells numbered from 1, and named after the areas `within` which they lie."""
    cells = grid.cells
    ids = np.arange(1, len(cells) + 1)
    names = [f"cell {key}" for key in ids.tolist()]
    holders = None
    if within is not None:
        x, y = centres(cells).T
        places = np.array([*(f"in {name}" for name in within.names), "at the edge"], object)
        holders = places[containing_polygon(x, y, within.shapes)]
        names = [f"{name} {holder}" for name, holder in zip(names, holders)]
    return Areas("grid", ids, names, cells, cells, crs, {}, noun="cell", rim=grid.rim, holders=holders)


Coordinates = tuple[str, str, QgsCoordinateReferenceSystem]


def read_areas(
    run: Run,
    name: str = "AREAS",
    key: str = "AREA_ID",
    fields: tuple[str, ...] = (),
    *,
    points: bool = False,
    noun: str = "area",
    coordinates: Coordinates | None = None,
) -> Areas:
    """The polygons in parameter `name`, keyed by the field in parameter `key`.

    `points` allows points too. `coordinates` names the x and y columns, and their CRS, of a table with no geometry.
    """
    source = run.source(name)
    if source.featureCount() > limits.AREAS:
        raise UserError(
            f"{run.label(name)} has {source.featureCount():,} features, over the limit of {limits.AREAS:,}."
        )
    available = source.fields().names()
    namesakes = [run.field("AREA_FIELD").casefold(), run.field("CENSUS_AREA_FIELD").casefold(), "area_id"]
    key_field = run.field(key) or next((f for wanted in namesakes for f in available if f.casefold() == wanted), "")
    name_field = run.field("AREA_NAME") or next((f for f in available if re.fullmatch(r"(?i)(.*_)?name", f)), "")
    if name == "AREAS":
        fields = (*run.fields("POPULATION"), *run.fields("COVARIATES"), *fields)
    wanted = [key_field, name_field, *fields]
    if coordinates:
        *axes, crs = coordinates
        rows = read_rows(run, name, [*wanted, *axes])
        xy = np.column_stack([numbers(rows.columns[axis], axis) for axis in axes])
        places = shapely.points(np.nan_to_num(xy))
        places[np.isnan(xy).any(axis=1)] = None
        rows = replace(rows, geometry=places, crs=crs)
    else:
        rows = read_rows(run, name, wanted, "shapes")
    return run.once(
        ("areas", rows, key_field, name_field, noun), lambda: _areas(run, rows, key_field, name_field, points, noun)
    )


def _areas(run: Run, rows: Rows, key_field: str, name_field: str, points: bool, noun: str) -> Areas:
    ids = unique_ids(rows.columns[key_field] if key_field else rows.ids, key_field)
    keys = as_text(ids)
    order = (
        np.argsort(ids)
        if ids.dtype.kind == "i"
        else np.array(sorted(range(len(keys)), key=lambda row: natural_order(keys[row])))
    )

    shapes = repaired(run, rows.geometry, rows.title)
    usable = (shapely.area(shapes) > 0) | (points & (shapely.get_dimensions(shapes) == 0))
    if not usable.any():
        raise UserError(f'The layer "{rows.title}" holds no polygons.')
    if not usable.all():
        run.note(f'Areas of "{rows.title}" that have no shape are left out: {listed(ids[~usable])}.', warning=True)
    order = order[usable[order]]
    names = [text.strip() for text in as_text(rows.columns[name_field])] if name_field else []
    if len(set(names) - {""}) < len(keys):
        called = [key if not key.strip().isdigit() else f"{noun} {key}" for key in keys]
        names = (
            [f"{text} ({key})" if text else other for text, key, other in zip(names, keys, called)] if names else called
        )
    own = shapes[order]
    return Areas(
        rows.title,
        ids[order],
        [names[row] for row in order],
        shapes_in_metres(run, own, rows.crs, rows.title) if rows.crs.isValid() else own,
        own,
        rows.crs,
        {field: values[order] for field, values in rows.columns.items()},
        InputRows(rows.source, rows.ids[order]),
        noun,
        bool(key_field),
    )


def repaired(run: Run, shapes: np.ndarray, title: str) -> np.ndarray:
    """The shapes, with invalid polygons made valid."""
    invalid = ~shapely.is_valid(shapes) & ~shapely.is_missing(shapes)
    if not invalid.any():
        return shapes
    run.note(f'Invalid polygons in "{title}" were repaired: {invalid.sum():,}.')
    shapes = shapes.copy()
    # Part by part, so that overlapping parts join and do not cancel. A buffer of 0 drops stray lines.
    shapes[invalid] = [
        shapely.union_all(shapely.buffer(shapely.make_valid(shapely.get_parts(s)), 0)) for s in shapes[invalid]
    ]
    return shapes
