"""Ways of picking hot spots, set against each other on periods that they had not seen."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely

from ...errors import UserError
from ...progress import Progress, cancel_only, check_cancel, part, silent
from ...records.incidents import Incidents
from ...records.panel import Panel
from ...space.density import choose_bandwidth
from ...space.grid import CellShape, make_grid
from ...space.places import centres, containing_polygon
from ...stats.significance import LEVEL, Estimate
from ...stats.tails import binomial_at_least
from ...time.backtest import Folds
from ...time.periods import PER_YEAR, Periods
from .accuracy import Accuracy, flag, score_flags
from .area_forecasts import area_forecaster, density_counts, markov_counts, past_counts, plan_counts
from .mixture import mixture_shares
from .planner import PLAN

_MOST_TESTED = 12  # periods: a year of months
_SHORTEST_HISTORY = 3  # periods, where a year holds fewer


@dataclass(frozen=True, kw_only=True)
class ContestSettings:
    """How the methods are compared. A setting of 0 is chosen from the data."""

    coverage: float = 0.02  # the share of the ground to flag
    test_periods: int = 0
    history: int = 0  # the periods behind past counts and the density
    bandwidth: float = 0.0  # metres
    grid: CellShape | None = None  # where the areas are a grid that was laid over the incidents


@dataclass(frozen=True, kw_only=True)
class Backtest:
    """One method's record, and its forecast per unit of ground for the period after the last."""

    accuracy: Accuracy
    next_scores: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Contest:
    """Every method's record, and the areas that the best one flags next."""

    ground: np.ndarray  # each area's size
    settings: ContestSettings  # with those that were chosen from the data
    tested: Periods
    following: Periods
    methods: dict[str, Accuracy]
    next_scores: dict[str, np.ndarray]  # each method's forecast per unit of ground, for the period after the last
    off_grid: float  # the share of the test incidents in cells that earlier ones had not put on the grid
    failed_fits: int  # of the patrol plan's forecast, for which its usual coefficients stood in

    @cached_property
    def ranking(self) -> list[str]:
        """The methods by PAI, the best first."""
        return sorted(self.methods, key=lambda name: -round(self.methods[name].pai.value, 9))

    @property
    def best(self) -> Accuracy:
        """The winner's record."""
        return self.methods[self.ranking[0]]

    @property
    def scores(self) -> np.ndarray:
        """The winner's forecast per unit of ground."""
        return self.next_scores[self.ranking[0]]

    @cached_property
    def flagged(self) -> np.ndarray:
        """The areas that the winner flags for the next period, the best first."""
        return flag(self.scores, self.ground, self.settings.coverage)

    @cached_property
    def leads(self) -> dict[str, Estimate]:
        """The winner's PAI less that of each other method."""
        return {name: self.best.lead_over(self.methods[name]) for name in self.ranking[1:]}

    @property
    def close_rivals(self) -> list[str]:
        """The methods over which the winner's lead is within chance."""
        return [name for name, lead in self.leads.items() if not lead.lower > 0]

    @property
    def beats_chance(self) -> bool:
        """Allowing for the winner having been picked from several."""
        best = self.best
        tail = binomial_at_least(best.caught.sum(), best.incidents.sum(), best.coverage)
        return best.pai.lower > 1 and bool(tail * len(self.methods) < LEVEL / 2)


def hot_spot_accuracy(
    panel: Panel,
    shapes: np.ndarray,
    settings: ContestSettings | None = None,
    *,
    incidents: Incidents | None = None,
    signals: Incidents | None = None,
    progress: Progress = silent,
) -> Contest:
    """Find which of five ways of picking hot spots catches most of the next period's crime.

    Each method forecasts each test period from the earlier ones, and flags the same share of the ground. It is scored
    by ``PAI = share of incidents caught / share of ground flagged`` (Chainey, Tompson and Uhlig, 2008).

    Parameters
    ----------
    panel : Panel
        Counts by area and period, with the areas' neighbours.
    shapes : numpy.ndarray
        The areas' polygons, in metres.
    settings : ContestSettings, optional
        By default, 2% of the ground, tested on the last third of the periods and 12 at most.
    incidents : Incidents, optional
        The panel's incidents as points. Without them, kernel density is left out.
    signals : Incidents, optional
        Other offences, by category, for the patrol plan's forecast to learn from.
    progress : callable, optional
        Called with the share done.

    Returns
    -------
    Contest
        `ranking` names the methods from best to worst, and `flagged` holds the winner's areas for the next period.
    """
    settings = settings or ContestSettings()
    counts = panel.counts
    periods = panel.periods
    first = _first_tested(panel, settings.test_periods)
    folds = _folds(panel, first)
    history = settings.history or max(round(PER_YEAR[periods.unit]), _SHORTEST_HISTORY)
    bandwidth = settings.bandwidth

    # Each method's forecasts, for the periods from `first` to the one after the last.
    forecasts: dict[str, Iterable[np.ndarray]] = {"past counts": past_counts(counts, first, history)}
    known = np.ones((1, len(periods) + 1 - first), bool)
    opens = None
    if incidents is not None:
        incidents = incidents.during(periods)
        earlier = incidents.during(periods[:first])
        bandwidth = bandwidth or choose_bandwidth(earlier.xy, earlier.counts, max(first // history, 1))
        start = max(first - history, 0)
        densities = density_counts(incidents, shapes, bandwidth, periods[start:], part(progress, 0, 0.3))
        forecasts["kernel density"] = past_counts(densities, first - start, history)
        if settings.grid:
            known = _cells_known(shapes, settings.grid, earlier.xy, counts, first)
            opens = np.where(known[:, 0], 0, first - 1 + known.argmax(axis=1))
    forecasts["markov"] = markov_counts(panel, first, part(progress, 0.3, 0.5))
    forecasts["blend"] = mixture_shares(panel, first, part(progress, 0.5, 0.7))
    forecaster = area_forecaster(panel, shapes, signals, opens, cancel_only(progress))
    forecasts[PLAN] = plan_counts(forecaster, first, part(progress, 0.7, 1))

    ground = shapely.area(shapes).astype(np.float32).astype(float)  # so that equal cells are exactly equal
    tests = {}
    for name, by_period in forecasts.items():
        unknown_last = (np.where(is_known, values, -1.0) for is_known, values in zip(known.T, by_period))
        by_position = enumerate(unknown_last, first)
        tests[name] = backtest(by_position, folds, counts, ground, settings.coverage, progress)
    return Contest(
        ground=ground,
        settings=replace(settings, test_periods=len(periods) - first, history=history, bandwidth=bandwidth),
        tested=periods[folds.targets],
        following=periods.following(),
        methods={name: test.accuracy for name, test in tests.items()},
        next_scores={name: test.next_scores for name, test in tests.items()},
        off_grid=(counts[:, first:] * ~known[:, :-1]).sum() / counts[:, first:].sum(),
        failed_fits=forecaster.failed_fits,
    )


def _first_tested(panel: Panel, wanted: int) -> int:
    """The position of the first test period."""
    periods = panel.periods
    if len(panel.counts) < 2:
        raise UserError(
            "There is only one area, so there is nothing to pick from. Give more areas, or a smaller CELL_SIZE."
        )
    first = len(periods) - (wanted or min(len(periods) // 3, _MOST_TESTED))
    if first < 1:
        raise UserError(f"TEST_PERIODS must leave a {periods.unit} to learn from, and the data cover {len(periods):,}.")
    return first


def _folds(panel: Panel, first: int) -> Folds:
    """The periods from `first` on that follow another with no gap."""
    periods = panel.periods
    folds = Folds.latest(periods, len(periods), first)
    if not panel.counts[:, folds.targets].any() or not panel.counts[:, :first].any():
        raise UserError(
            f"There must be incidents both in the test {periods.unit}s ({periods[first:].span}) and before them, with "
            "no gap in between. Change TEST_PERIODS, or give more data."
        )
    return folds


def backtest(
    forecasts: Iterable[tuple[int, np.ndarray]],
    folds: Folds,
    counts: np.ndarray,
    ground: np.ndarray,
    coverage: float,
    progress: Progress = silent,
) -> Backtest:
    """Score one method. `forecasts` gives each period's position with the forecast for it."""
    record = []
    for period, forecast in forecasts:
        check_cancel(progress)
        scores = forecast / ground
        if period in folds.targets:
            record.append(score_flags(counts[:, period], flag(scores, ground, coverage), ground))
    return Backtest(accuracy=Accuracy.of(record, ground.sum()), next_scores=scores)


def _cells_known(cells: np.ndarray, shape: CellShape, xy: np.ndarray, counts: np.ndarray, first: int) -> np.ndarray:
    """Cells x the periods from `first` to the one after the last: whether earlier incidents had put it on the grid.

    The grid follows all the incidents, so a cell that only a later one brought in is sure to be hit.
    """
    size = round(float(np.sqrt(cells[0].area / (1 if shape == "square" else np.sqrt(3) / 2))), 4)
    earlier = make_grid(xy[:, 0], xy[:, 1], size, shape).cells
    x, y = centres(cells).T
    on_earlier_grid = containing_polygon(x, y, earlier) >= 0
    hit_since = counts.cumsum(axis=1)[:, first - 1 :] > 0
    known = on_earlier_grid[:, None] | hit_since
    known[:, -1] = True
    return known
