"""Ways of picking hot spots, set against each other on periods that they had not seen."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np
import shapely
from scipy import sparse

from ...errors import UserError
from ...progress import Progress, cancel_only, check_cancel, part, silent, stages
from ...records.panel import Panel
from ...space.density import RasterGrid, choose_bandwidth, kernel_density
from ...space.grid import CellShape, make_grid
from ...space.places import centres, containing_polygon
from ...stats.significance import LEVEL, Estimate
from ...stats.tails import binomial_at_least
from ...time.backtest import Folds
from ...time.periods import PER_YEAR, Periods
from ..markov.next_period import chances_from
from .accuracy import Accuracy, flag, score_flags
from .forecast import Forecaster, History
from .mixture import mixture_shares
from .planner import PLAN, Offences, tally

_MOST_TESTED = 12
_MOST_RASTER_CELLS, _CELLS_PER_BANDWIDTH = 2_000_000, 4


@dataclass(frozen=True)
class Settings:
    coverage: float
    test_periods: int = 0  # 0: chosen from the data, as are the next two
    history: int = 0
    bandwidth: float = 0.0
    grid: CellShape | None = None  # where the areas are a grid that was laid over the incidents


@dataclass(frozen=True)
class Located:
    xy: np.ndarray
    counts: np.ndarray
    period: np.ndarray
    signals: Offences | None = None  # other offences


@dataclass(frozen=True)
class Contest:
    ground: np.ndarray  # each area's size
    settings: Settings  # with those that were chosen from the data
    tested: Periods
    following: Periods
    methods: dict[str, Accuracy]
    next_scores: dict[str, np.ndarray]  # each method's forecast per unit of ground, for the period after the last
    off_grid: float  # the share of the test incidents in cells that earlier ones had not put on the grid

    @cached_property
    def ranking(self) -> list[str]:
        return sorted(self.methods, key=lambda name: -round(self.methods[name].pai.value, 9))

    @property
    def best(self) -> Accuracy:
        return self.methods[self.ranking[0]]

    @property
    def scores(self) -> np.ndarray:
        return self.next_scores[self.ranking[0]]

    @cached_property
    def flagged(self) -> np.ndarray:
        return flag(self.scores, self.ground, self.settings.coverage)

    @cached_property
    def leads(self) -> dict[str, Estimate]:
        return {name: self.best.lead_over(self.methods[name]) for name in self.ranking[1:]}

    @property
    def close_rivals(self) -> list[str]:
        return [name for name, lead in self.leads.items() if not lead.lower > 0]

    @property
    def beats_chance(self) -> bool:
        """Allowing for the winner having been picked from several."""
        best = self.best
        tail = binomial_at_least(best.caught.sum(), best.incidents.sum(), best.coverage)
        return best.pai.lower > 1 and bool(tail * len(self.methods) < LEVEL / 2)


def hot_spot_accuracy(
    panel: Panel, shapes: np.ndarray, points: Located | None, settings: Settings, progress: Progress = silent
) -> Contest:
    counts, periods = panel.counts, panel.periods
    first, folds = _folds(panel, settings.test_periods)
    history, bandwidth = settings.history or max(round(PER_YEAR[periods.unit]), 3), settings.bandwidth
    # Single precision, so that equal cells are exactly equal.
    ground = shapely.area(shapes).astype(np.float32).astype(float)
    forecasts: dict[str, Iterable[np.ndarray]] = {"past counts": past_counts(counts, first, history)}
    known = np.ones((1, len(periods) + 1 - first), bool)
    if points:
        earlier, start = points.period < first, max(first - history, 0)
        bandwidth = bandwidth or choose_bandwidth(points.xy[earlier], points.counts[earlier], max(first // history, 1))
        densities = density_counts(points, shapes, bandwidth, range(start, len(periods)), part(progress, 0, 0.3))
        forecasts["kernel density"] = past_counts(densities, first - start, history)
        if settings.grid:
            known = _cells_known(shapes, settings.grid, points.xy[earlier], counts, first)
    forecasts["markov"] = markov_counts(panel, first, part(progress, 0.3, 0.5))
    forecasts["blend"] = mixture_shares(panel, first, part(progress, 0.5, 0.7))
    opens = np.where(known[:, 0], 0, first - 1 + known.argmax(axis=1)) if len(known) > 1 else None
    forecasts[PLAN] = plan_counts(
        panel, shapes, points.signals if points else None, opens, first, part(progress, 0.7, 1)
    )
    methods, next_scores = {}, {}
    for name, values in forecasts.items():
        allowed = map(np.where, known.T, values, repeat(-1.0))
        methods[name], next_scores[name] = backtest(allowed, first, folds, counts, ground, settings.coverage, progress)
    chosen = Settings(settings.coverage, len(periods) - first, history, bandwidth, settings.grid)
    off_grid = (counts[:, first:] * ~known[:, :-1]).sum() / counts[:, first:].sum()
    return Contest(ground, chosen, periods[folds.targets], periods.following(), methods, next_scores, off_grid)


def _folds(panel: Panel, wanted: int) -> tuple[int, Folds]:
    """The position of the first test period, and those from there on that follow another with no gap."""
    periods = panel.periods
    if len(panel.counts) < 2:
        raise UserError(
            "There is only one area, so there is nothing to pick from. Give more areas, or a smaller CELL_SIZE."
        )
    first = len(periods) - (wanted or min(len(periods) // 3, _MOST_TESTED))
    if first < 1:
        raise UserError(f"TEST_PERIODS must leave a {periods.unit} to learn from, and the data cover {len(periods):,}.")
    folds = Folds.latest(periods, len(periods), first)
    if not panel.counts[:, folds.targets].any() or not panel.counts[:, :first].any():
        raise UserError(
            f"There must be incidents both in the test {periods.unit}s ({periods[first:].span}) and before them, with "
            "no gap in between. Change TEST_PERIODS, or give more data."
        )
    return first, folds


def backtest(
    forecasts: Iterable[np.ndarray],
    first: int,
    folds: Folds,
    counts: np.ndarray,
    ground: np.ndarray,
    coverage: float,
    progress: Progress = silent,
) -> tuple[Accuracy, np.ndarray]:
    """A method's record, and its last forecast per unit of ground. `forecasts` run from position `first`."""
    record = []
    for period, forecast in enumerate(forecasts, first):
        check_cancel(progress)
        scores = forecast / ground
        if period in folds.targets:
            record.append(score_flags(counts[:, period], flag(scores, ground, coverage), ground))
    return Accuracy.of(record, ground.sum()), scores


def _cells_known(cells: np.ndarray, shape: CellShape, xy: np.ndarray, counts: np.ndarray, first: int) -> np.ndarray:
    """Cells x the periods from `first` to the one after the last: whether earlier incidents had put it on the grid.

    The grid follows all the incidents, so a cell that only a later one brought in is sure to be hit.
    """
    size = round(float(np.sqrt(cells[0].area / (1 if shape == "square" else np.sqrt(3) / 2))), 4)
    earlier = make_grid(xy[:, 0], xy[:, 1], size, shape).cells
    x, y = centres(cells).T
    known = (containing_polygon(x, y, earlier) >= 0)[:, None] | (counts.cumsum(axis=1)[:, first - 1 :] > 0)
    known[:, -1] = True
    return known


def past_counts(counts: np.ndarray, first: int, history: int) -> Iterator[np.ndarray]:
    return (counts[:, max(t - history, 0) : t].sum(axis=1) for t in range(first, counts.shape[1] + 1))


def markov_counts(panel: Panel, first: int, progress: Progress = silent) -> Iterator[np.ndarray]:
    """The Poisson mean that has the chance `p_next` of any incident, which can be set against an area's size."""
    chances = chances_from(panel.counts, panel.periods, panel.neighbours, first, progress)
    return (-np.log1p(-np.minimum(column, 1 - 1e-15)) for column in chances.T)


def plan_counts(
    panel: Panel, shapes: np.ndarray, signals: Offences | None, opens: np.ndarray | None, first: int, progress: Progress
) -> Iterator[np.ndarray]:
    """The forecast of `patrolplan`, with these areas for its sites."""
    periods, others = panel.periods, None
    if signals:
        area = containing_polygon(signals.xy[:, 0], signals.xy[:, 1], shapes, cancel_only(progress))
        rows = np.flatnonzero(area >= 0)
        shares = sparse.csr_matrix((np.ones(len(rows)), (rows, area[rows])), (len(area), len(shapes)))
        others = tally(shares, signals.counts, periods.locate(signals.times), len(periods), signals.category)
    counts, days = sparse.csr_matrix(panel.counts.astype(float)), PER_YEAR["day"] / PER_YEAR[periods.unit]
    complete = np.ones(len(periods), bool)
    forecaster = Forecaster(
        History(centres(shapes), shapely.area(shapes), periods.numbers, days, complete, counts, others, opens)
    )
    for origin, stage in stages(range(first - 1, len(periods)), progress):
        yield forecaster.forecast(origin, stage).expected


def density_counts(
    points: Located, shapes: np.ndarray, bandwidth: float, periods: range, progress: Progress = silent
) -> np.ndarray:
    """Areas x `periods`: each period's kernel density, averaged over the area and multiplied by its size."""
    corners = shapely.total_bounds(shapes).reshape(2, 2)
    cell = max(bandwidth / _CELLS_PER_BANDWIDTH, float(np.sqrt(np.ptp(corners, axis=0).prod() / _MOST_RASTER_CELLS)))
    raster, bandwidth = RasterGrid.covering(corners, cell), max(bandwidth, cell)
    x, y = raster.centres(np.arange(raster.size)).T
    owner = containing_polygon(x, y, shapes, cancel_only(progress))
    # An area too small to hold a cell's centre takes the cell that it lies in.
    small = np.setdiff1d(np.arange(len(shapes)), owner)
    inside = np.flatnonzero(owner >= 0)
    cells = np.append(inside, raster.cell_of(shapely.get_coordinates(shapely.point_on_surface(shapes[small]))))
    owner = np.append(owner[inside], small)
    scale = shapely.area(shapes) / 1e6 / np.bincount(owner)
    order = np.argsort(points.period, kind="stable")
    edges = np.searchsorted(points.period[order], np.arange(periods.start, periods.stop + 1))
    found = np.zeros((len(shapes), len(periods)))
    for column in range(len(periods)):
        rows = order[edges[column] : edges[column + 1]]
        if len(rows):
            step = part(progress, column / len(periods), (column + 1) / len(periods))
            density = kernel_density(points.xy[rows], points.counts[rows], raster, bandwidth, step)
            found[:, column] = scale * np.bincount(owner, density.ravel()[cells])
    return found
