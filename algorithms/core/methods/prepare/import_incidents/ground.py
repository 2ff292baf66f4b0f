"""Where the rows of exports lie."""

import re
from collections.abc import Sequence

import numpy as np

from ....errors import UserError, quoted
from ....records.values import as_text, numbers
from ....space.places import are_degrees, far_points, faulty_points
from .columns import Column, as_coded
from .layouts import Layout

_NUMBER = r"([-+]?\d+(?:\.\d+)?)"
_PAIR = re.compile(rf"(?i)(point(?: z)? ?\(|\[)? ?{_NUMBER}(?: ?[,;] ?| ){_NUMBER}(?: 0)? ?[)\]]?$")
# Two files share no ground if their middles lie this far apart, and three times as far as they reach. By judgement.
_APART_METRES, _APART_REACHES = 20_000, 3
_FEWEST_POINTS = 5  # fewer may just be bad geocodes


def written_points(export: Layout) -> np.ndarray:
    """Each row's x and y in the export's own CRS, with NaN for none."""
    table, roles = export.table, export.roles
    if roles.x:
        try:
            axes = [numbers(_readable(table.columns[name]), name, lenient=True) for name in (roles.x, roles.y)]
        except UserError as error:
            raise UserError(f'The coordinates in "{table.name}" cannot be read. {error}') from None
        return np.column_stack(axes)
    if roles.point:
        return _pairs(table.columns[roles.point])
    return np.full((len(table), 2), np.nan) if table.points is None else table.points


def _readable(column: Column) -> Column:
    return column if isinstance(column, np.ndarray) else as_coded(column)


def _pairs(column: Column) -> np.ndarray:
    """`POINT (x y)` and `[x, y]` have x first. Degrees in a plain pair, such as `(39.95, -75.16)`, have it last."""
    column = as_coded(column)
    found = [_PAIR.search(text) for text in as_text(column.values)]
    xy = np.array([(match[2], match[3]) if match else ("nan", "nan") for match in found], float)
    is_plain = np.array([bool(match and not match[1]) for match in found])
    if are_degrees(xy[is_plain, ::-1]):
        xy[is_plain] = xy[is_plain, ::-1]
    return xy[column.codes]


def without_faults(xy: np.ndarray, *, in_degrees: bool) -> np.ndarray:
    """With NaN for (0, 0) and for impossible coordinates."""
    faulty = np.any(list(faulty_points(xy, degrees=in_degrees).values()), axis=0)
    return np.where(faulty[:, None], np.nan, xy)


def without_far_points(xy: np.ndarray, metres_per_unit: float) -> np.ndarray:
    """With NaN for the bad geocodes that lie far from all the rest."""
    far = far_points(xy[:, 0], xy[:, 1], metres_per_unit)
    return np.where(far[:, None], np.nan, xy) if far.any() else xy


def check_common_ground(names: Sequence[str], metres: Sequence[np.ndarray], times: Sequence[np.ndarray]) -> list[str]:
    """Name the files that share no ground with the others. Each file has its rows' points, and their times.

    Files of the same dates may be of neighbouring forces, and get a warning. Files of other dates would show all
    crime moving away, as when a year's coordinates lost a digit, so they stop the run.
    """
    points = [xy[~np.isnan(xy[:, 0])] for xy in (xy[:: 1 + len(xy) // 10_000] for xy in metres)]
    files = [at for at, xy in enumerate(points) if len(xy) >= _FEWEST_POINTS and len(times[at])]
    if len(files) < 2:
        return []
    middles = np.array([np.median(points[at], axis=0) for at in files])
    reaches = np.array([np.quantile(np.hypot(*(points[at] - xy).T), 0.7) for at, xy in zip(files, middles)])
    with_the_largest = np.arange(len(files)) == np.argmax([len(metres[at]) for at in files])
    newly_joined = with_the_largest
    while newly_joined.any() and not with_the_largest.all():
        distances = np.linalg.norm(middles[:, None] - middles[newly_joined], axis=2)
        near = distances <= np.maximum(_APART_METRES, _APART_REACHES * (reaches[:, None] + reaches[newly_joined]))
        newly_joined = near.any(axis=1) & ~with_the_largest
        with_the_largest = with_the_largest | newly_joined
    if with_the_largest.all():
        return []
    rest, apart = np.array(files)[with_the_largest], np.array(files)[~with_the_largest]
    sentence = (
        f"The points of {quoted([names[at] for at in apart], 3)} share no ground with those of "
        f"{quoted([names[at] for at in rest], 3)}."
    )
    first, last = min(times[at].min() for at in rest), max(times[at].max() for at in rest)
    if any(np.mean((times[at] >= first) & (times[at] <= last)) > 0.5 for at in apart):
        return [f"{sentence} Unless they are of another town, check their coordinates."]
    raise UserError(
        f"{sentence} One of them may be in another CRS, or have lost a digit. Mend its coordinates, or "
        "leave it out with FILES, by its name with ! in front."
    )
