"""The ground at highest risk next week, from each place's usual risk and its recent incidents, and a backtest of it.

A recent incident multiplies a risk that is low in most places, so the ground around it often holds less crime than
a chronic hot place does. The risk is therefore a mixture of several maps, long-run and recent, weighted by how well
each foretold the weeks before (maximum likelihood, by EM).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from scipy import ndimage, signal

from ...progress import Progress, silent
from ...space.grid import round_size_above
from ...space.places import merged
from ...stats.significance import Estimate, ratio, t_quantile
from ...time.backtest import Folds
from ...time.faded import faded_counts
from ...time.periods import Periods
from .pairs import Events, radii_of

GROUND = 0.005, 0.02  # the least and the most of the town that zones cover
METHODS = ("zones", "past counts", "last year's counts", "recent incidents")
_CELL_METRES, _MOST_CELLS = 100, 600_000
# The half-lives and bandwidths were chosen on the same series as the weights below.
_HALF_LIVES = np.array([156, 13])  # in weeks: the long run, and the season
_NEAR, _WIDE, _MARGIN = 1, 3, 12  # in cells: two Gaussian bandwidths, and how far the wider one extends
_TEST_WEEKS, _FITTING_WEEKS, _FEWEST_WEEKS = 26, 26, 4
# The weights of `_maps` before any data: rounded from fits to seven series of four cities.
_PRIOR = np.array([0.13, 0.1, 0.3, 0.1, 0.2, 0.13, 0.01, 0.03])
_PRIOR_INCIDENTS = 30


@dataclass(frozen=True)
class Backtest:
    """Each of METHODS had the same ground, chosen before each week began."""

    starts: np.ndarray  # each week's first day
    incidents: np.ndarray
    caught: np.ndarray  # methods x weeks
    km2: np.ndarray

    @property
    def hit_rates(self) -> np.ndarray:
        return ratio(self.caught.sum(axis=1), self.incidents.sum())

    def lead_over(self, method: int) -> Estimate:
        """The zones' hit rate less another method's, with an interval from its spread over the weeks."""
        weeks, lead = len(self.starts), float(self.hit_rates[0] - self.hit_rates[method])
        residuals = self.caught[0] - self.caught[method] - lead * self.incidents
        error = np.sqrt(ratio(weeks * residuals @ residuals, weeks - 1)) / self.incidents.sum()
        return Estimate(lead, *(float(lead + side * t_quantile(weeks - 1) * error) for side in (-1, 1)))


@dataclass(frozen=True)
class Zones:
    """Those with recent incidents first, then by the incidents expected."""

    shapes: np.ndarray
    incidents: np.ndarray  # recent ones, in the zone or within the radius of it
    last_day: np.ndarray  # on which they still raise the risk; NaT with none
    expected: np.ndarray  # in the next 7 days
    backtest: Backtest | None = None

    @classmethod
    def none(cls) -> "Zones":
        return cls(np.zeros(0, object), np.zeros(0, int), np.zeros(0, "datetime64[D]"), np.zeros(0))

    def __len__(self) -> int:
        return len(self.shapes)

    @property
    def km2(self) -> np.ndarray:
        return shapely.area(self.shapes) / 1e6


@dataclass(frozen=True)
class _Raster:
    """Square cells around the incidents. Rows and columns far from all of them are left out."""

    size: float
    columns: np.ndarray  # each one's number from the origin of the CRS
    rows: np.ndarray
    cell: np.ndarray  # each event's, as a position in the flattened raster

    @classmethod
    def around(cls, xy: np.ndarray, radius: float) -> "_Raster":
        size = round_size_above(max(_CELL_METRES, radius / _MARGIN))
        while True:
            x, y = np.floor(np.round(xy, 3) / size).astype(np.int64).T
            columns, rows = (np.unique(np.unique(axis)[:, None] + np.arange(-_MARGIN, _MARGIN + 1)) for axis in (x, y))
            if len(columns) * len(rows) <= _MOST_CELLS:
                return cls(size, columns, rows, np.searchsorted(rows, y) * len(columns) + np.searchsorted(columns, x))
            size = round_size_above(1.2 * size)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def counts(self, start: int, stop: int) -> np.ndarray:
        return np.bincount(self.cell[start:stop], minlength=len(self.rows) * len(self.columns))

    def smoothed(self, values: np.ndarray, bandwidth: float) -> np.ndarray:
        return ndimage.gaussian_filter(values.reshape(self.shape), bandwidth, mode="constant").ravel()

    def within(self, counts: np.ndarray, radius: float, norm: int) -> np.ndarray:
        """The sum over the cells whose centres lie within the radius."""
        steps = np.abs(np.arange(-(cells := int(radius // self.size)), cells + 1)) * self.size
        disc = steps[:, None] ** norm + steps**norm <= radius**norm
        return np.rint(signal.convolve(counts.reshape(self.shape).astype(float), disc, "same")).ravel()

    def squares(self, cells: np.ndarray) -> np.ndarray:
        row, column = np.divmod(cells, len(self.columns))
        west, south = self.size * self.columns[column], self.size * self.rows[row]
        return shapely.box(west, south, west + self.size, south + self.size)


@dataclass(frozen=True)
class _Outlook:
    """What is known at the end of one week."""

    maps: np.ndarray  # maps x cells; each adds up to 1, or is empty
    plain: tuple[np.ndarray, ...]  # the scores of the other METHODS
    cells: int  # to choose: as many as lie within the radius of recent incidents, within GROUND


def watch_zones(events: Events, metres: float, days: int, today: int, progress: Progress = silent) -> Zones:
    """Incidents under `days` old raise the risk under `metres` away. There are no zones without such an incident."""
    recent = events.take(events.days > today - days)
    if not len(recent):
        return Zones.none()
    raster = _Raster.around(events.xy, metres)
    ends = np.arange(today, events.days[0] - 1, -7)[::-1]
    stops = np.searchsorted(events.days, ends, "right")
    folds = Folds.latest(Periods("week", np.arange(len(ends))), _TEST_WEEKS + _FITTING_WEEKS, _FEWEST_WEEKS)
    outlooks = _outlooks(events, raster, metres, days, ends, {*folds.origins.tolist(), len(ends) - 1})
    weights, seen, scored = _PRIOR, [], []
    for target, outlook in folds.roll(lambda origin, stage: next(outlooks), progress):
        came = raster.counts(stops[target - 1], stops[target])
        if target >= len(ends) - _TEST_WEEKS and came.any():
            caught = [_caught(score, outlook.cells, came) for score in (weights @ outlook.maps, *outlook.plain)]
            scored.append([ends[target] - 6, came.sum(), outlook.cells * raster.size**2 / 1e6, *caught])
        seen.append(np.vstack([came[came > 0], outlook.maps[:, came > 0]]))
        weights = _fitted(weights, np.hstack(seen[-_FITTING_WEEKS:]))
    backtest = None
    if len(scored) >= _FEWEST_WEEKS:
        table = np.array(scored).T
        backtest = Backtest(table[0].astype(int).astype("datetime64[D]"), table[1], table[3:], table[2])
    outlook = next(outlooks)
    risk = weights @ outlook.maps
    last_weeks = min(8 * 7, today + 1 - events.days[0])
    weekly = 7 * np.count_nonzero(events.days > today - last_weeks) / last_weeks
    return _zones(raster, weekly * risk / risk.sum(), outlook.cells, recent, metres, days, backtest)


def _outlooks(
    events: Events, raster: _Raster, metres: float, days: int, ends: np.ndarray, wanted: set[int]
) -> Iterator[_Outlook]:
    def since(end: int, length: int) -> np.ndarray:
        return raster.counts(*np.searchsorted(events.days, [max(end - length, events.days[0] - 1), end], "right"))

    memories = faded_counts((since(end, 7) for end in ends), np.arange(len(ends)), _HALF_LIVES)
    for week, (end, memory) in enumerate(zip(ends, memories)):
        if week not in wanted:
            continue
        recent = since(end, days)
        around = raster.within(recent, metres, events.norm)
        past = since(end, end - events.days[0] + 1)
        town = np.count_nonzero(ndimage.maximum_filter(past.reshape(raster.shape) > 0, 5))
        cells = int(np.clip(np.count_nonzero(around), *np.ceil(np.multiply(GROUND, town))))
        yield _Outlook(_maps(raster, memory, recent, around), (past, since(end, 365), around), cells)


def _maps(raster: _Raster, memory: np.ndarray, recent: np.ndarray, around: np.ndarray) -> np.ndarray:
    """Square roots keep one very busy address from lending its risk to the empty cells beside it."""
    long_run, season = np.ascontiguousarray(memory.T)
    near, wide = raster.smoothed(long_run, _NEAR), raster.smoothed(long_run, _WIDE)
    lately = np.nan_to_num(ratio(raster.smoothed(season, _WIDE), wide))
    usual = [long_run, np.maximum(long_run - 1, 0), np.sqrt(near), np.sqrt(wide)]
    seasonal = [long_run * lately, np.sqrt(raster.smoothed(season, _NEAR))]
    maps = np.array([*usual, *seasonal, recent, np.sqrt(near * around)])
    return maps * np.nan_to_num(ratio(1.0, maps.sum(axis=1, keepdims=True)))


def _fitted(weights: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """A few more steps of EM. `seen` holds the counts of the cells that had incidents, then each map's value there."""
    counts, maps = seen[0], seen[1:]
    for _ in range(10):
        credited = weights * (maps @ np.nan_to_num(ratio(counts, weights @ maps))) + _PRIOR_INCIDENTS * _PRIOR
        weights = credited / credited.sum()
    return weights


def _caught(score: np.ndarray, cells: int, came: np.ndarray) -> float:
    """The incidents in the top cells. Cells tied at the cut share the places left, as a random choice would."""
    cut = -np.partition(-score, cells - 1)[cells - 1]
    above, tied = score > cut, score == cut
    return came[above].sum() + came[tied].mean() * (cells - above.sum())


def _zones(
    raster: _Raster, risk: np.ndarray, cells: int, recent: Events, metres: float, days: int, backtest: Backtest | None
) -> Zones:
    chosen = np.zeros(len(risk), bool)
    chosen[np.argsort(-risk, kind="stable")[:cells]] = True
    group = ndimage.label(chosen.reshape(raster.shape))[0].ravel()[chosen] - 1
    shapes, expected = merged(raster.squares(np.flatnonzero(chosen)), group), np.bincount(group, risk[chosen])
    zone, point = shapely.STRtree(shapely.points(recent.xy)).query(shapes, "dwithin", radii_of(np.array(metres)))
    incidents, latest = np.bincount(zone, minlength=len(shapes)), np.full(len(shapes), recent.days[0])
    np.maximum.at(latest, zone, recent.days[point])
    last_day = np.where(incidents > 0, (latest + days - 1).astype("datetime64[D]"), np.datetime64("NaT", "D"))
    order = np.lexsort((-expected, incidents == 0))
    return Zones(shapes[order], incidents[order], last_day[order], expected[order], backtest)
