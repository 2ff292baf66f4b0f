"""Areas from a polygon layer, or from the keys of a table."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely
from qgis.core import QgsCoordinateReferenceSystem

from ...core import limits
from ...core.errors import UserError, listed
from ...core.records.roles import guess_name_column
from ...core.records.values import BLANKS, as_text, key_values, natural_order, numbers
from ...core.space.distinct_names import area_names
from ...core.space.places import merged
from ..areas import Areas
from ..once import once
from ..rows import Rows
from ..run import Run
from ..sources import Source
from .guessing import sample_of
from .projection import shapes_in_metres
from .rows import read_rows
from .shapes import usable_shapes

Coordinates = tuple[str, str, QgsCoordinateReferenceSystem]
_NAME = re.compile(r"(?i)(.*[_ ])?(name|nombre|nom|naam|nome)")
_KIND_OF_AREA = re.compile(
    r"(?i)(police[_ ]?)?(precinct|district|beat|ward|sector|division|zone|area|tract|borough|neighbou?rhood|"
    r"community|reporting[_ ]?area)([_ ]?(id|no|nr|num|number|code))?"
)


def given_areas(run: Run) -> Areas | None:
    """By the `areas` block."""
    if not run.given("AREAS"):
        return None
    source = run.source("AREAS")
    key = run.field("AREA_ID") or source.field_called(run.field("AREA_FIELD"), run.field("CENSUS_AREA_FIELD"))
    return read_areas(run, source, key, run.field("AREA_NAME"), [*run.fields("POPULATION"), *run.fields("COVARIATES")])


def read_areas(
    run: Run,
    source: Source,
    key_field: str = "",
    name_field: str = "",
    fields: Sequence[str] = (),
    *,
    points: bool = False,
    noun: str = "area",
    coordinates: Coordinates | None = None,
    most: int = limits.AREAS,
) -> Areas:
    """`points` allows points too. `coordinates` names the x and y columns, and their CRS, of a plain table."""
    key_field = key_field or source.field_called("area_id")
    name_field = name_field or next(filter(_NAME.fullmatch, source.names), "")
    if not key_field and not name_field:
        name_field = next(filter(_KIND_OF_AREA.fullmatch, source.names), "")
    if not name_field and not _KIND_OF_AREA.fullmatch(key_field) and (name_field := _name_by_values(source, key_field)):
        run.note(f'The {noun}s of "{source.title}" are named from "{name_field}".')
    wanted = [key_field, name_field, *fields]
    if coordinates:
        *axes, crs = coordinates
        rows = read_rows(run, source, [*wanted, *axes], most=most)
        xy = np.column_stack([numbers(rows.columns[axis], axis) for axis in axes])
        places = shapely.points(np.nan_to_num(xy))
        places[np.isnan(xy).any(axis=1)] = None
        rows = replace(rows, geometry=places, crs=crs)
    else:
        rows = read_rows(run, source, wanted, "shapes", most=most)
    return _areas(run, rows, key_field, name_field, noun, fields=fields, points=points)


@once
def _areas(
    run: Run, rows: Rows, key_field: str, name_field: str, noun: str, *, fields: Sequence[str], points: bool
) -> Areas:
    shapes, usable = usable_shapes(run, rows, None if points and rows.source.dimension != 1 else 2)
    keys = key_values(rows.columns[key_field][usable], key_field) if key_field else _row_keys(rows)[usable]
    ids, first, area_of_row = _in_order(keys)
    own, first = shapes[usable[first]], usable[first]
    if len(ids) < len(keys):
        split = np.bincount(area_of_row) > 1
        _require_parts_of_one(rows, usable, area_of_row, key_field, ids[split], [name_field, *fields])
        own = merged(shapes[usable], area_of_row)
        run.note(f'Polygons of "{rows.title}" that share a key were joined into one {noun}: {listed(ids[split])}.')
    naming_field = name_field or key_field
    kind = _KIND_OF_AREA.fullmatch(naming_field)
    names = area_names(
        as_text(rows.columns[name_field][first]) if name_field else [""] * len(ids),
        as_text(ids) if key_field else None,
        kind[2] if kind else noun,
        own,
    )
    return Areas(
        title=rows.title,
        ids=ids,
        given_names=names,
        shapes=shapes_in_metres(run, own, rows.crs, rows.title) if rows.crs.isValid() else own,
        own_shapes=own,
        crs=rows.crs,
        columns={field: values[first] for field, values in rows.columns.items()},
        input_rows=replace(rows.carried(first), shapes=own if len(ids) < len(keys) else None),
        noun=noun,
        keyed=bool(key_field),
        in_metres=rows.crs.isValid(),
    )


def _name_by_values(source: Source, key_field: str) -> str:
    """Nothing where the key is a name itself."""
    sample = sample_of(source)
    return "" if key_field and guess_name_column({key_field: sample[key_field]}) else guess_name_column(sample)


def _row_keys(rows: Rows) -> np.ndarray:
    """Feature ids, unless they repeat, as a view's can."""
    return rows.ids if rows.has_ids else np.arange(1, len(rows) + 1)


def _in_order(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct keys in order, the first row of each, and each row's position among them."""
    ids, first, position = np.unique(keys, return_index=True, return_inverse=True)
    if ids.dtype.kind == "i":
        return ids, first, position
    order = np.array(sorted(range(len(ids)), key=lambda index: natural_order(str(ids[index]))))
    return ids[order], first[order], np.argsort(order)[position]


def _require_parts_of_one(
    rows: Rows, usable: np.ndarray, area_of_row: np.ndarray, key_field: str, repeated: np.ndarray, fields: list[str]
) -> None:
    """Polygons that share a key are one area only if they agree on its name and its values."""
    import pandas as pd

    values = pd.DataFrame({name: as_text(rows.columns[name][usable]) for name in fields if name})
    differing = [name for name in values if values[name].groupby(area_of_row).nunique().max() > 1]
    if differing or rows.source.dimension != 2:
        why = f', with different values of "{differing[0]}"' if differing else ""
        raise UserError(
            f'The key field "{key_field}" has duplicate values{why}: {listed(repeated, 10)}. '
            "Choose a field that is unique, or dissolve the layer on this one."
        )


def areas_of_keys(rows: Rows, field: str, used: np.ndarray) -> Areas:
    """The areas that a table names, where no polygons were given."""
    column = rows.columns.stored[field]
    names = rows.labels(field).take(used).names
    # One export writes 101 and the next 101.0. A leading zero may be what tells two areas apart, so that stays.
    names = list(dict.fromkeys(re.sub(r"^(\d+)\.0+$", r"\1", name) for name in names))
    real = [name for name in names if name.casefold() not in BLANKS]
    if all(name[0].isdigit() for name in real):  # among numbers, "NA" is no area's name
        names = real
    if not 0 < len(names) <= limits.AREAS:
        raise UserError(f'The field "{field}" holds {len(names):,} area keys; 1 to {limits.AREAS:,} are allowed.')
    ids = np.array(names, object)
    if column[:1].dtype.kind != "S" and all(name.isdigit() for name in names):
        ids = ids.astype(np.int64)
    kind, nothing = _KIND_OF_AREA.fullmatch(field), np.full(len(ids), None)
    called = area_names([""] * len(ids), names, kind[2] if kind else "area")
    return Areas(rows.title, ids, called, nothing, nothing, QgsCoordinateReferenceSystem(), in_metres=False)
