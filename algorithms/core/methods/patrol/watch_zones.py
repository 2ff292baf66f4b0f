"""The zones to watch next week: a preset of the patrol planner, with a backtest.

A recent incident multiplies a risk that is low in most places, so the ground around it often holds less crime than a
chronic hot place does. The planner's forecast weighs both. The near-repeat pattern sets how much ground is picked: as
much as lies near recent incidents.
"""

from dataclasses import dataclass, replace

import numpy as np
import shapely

from ...progress import Progress, cancel_only, silent, stages
from ...records.incidents import Incidents
from ...space import lattice
from ...space.grid import round_size_above
from ...space.ranked_places import ranked_places
from ...stats.significance import Estimate, ratio
from ...time.periods import Periods
from .accuracy import per_incident
from .pairs import PairIndex, radii_of
from .patrol_plan import PlanSettings, steps_for
from .planner import Planner
from .sites import cell_sites

METHODS = ("zones", "past counts", "last year's counts", "recent incidents")
# These are round figures, not fitted ones.
LEAST_GROUND, MOST_GROUND = 0.005, 0.02  # the shares of the town that zones cover
_CELL_METRES = 100
_MOST_CELLS_IN_RADIUS = 12  # past this, the cells grow with the radius
_TOWN_REACH = 2  # the town is the cells within so many of one that has had an incident
_TEST_WEEKS, _FEWEST_WEEKS = 26, 4


@dataclass(frozen=True, kw_only=True)
class Backtest:
    """Each of METHODS had the same ground, chosen before each week began."""

    starts: np.ndarray  # each week's first day
    incidents: np.ndarray
    caught: np.ndarray  # methods x weeks
    km2: np.ndarray

    @property
    def hit_rates(self) -> np.ndarray:
        """The share of the incidents that each method caught."""
        return ratio(self.caught.sum(axis=1), self.incidents.sum())

    def lead_over(self, method: str) -> Estimate:
        """The zones' hit rate less another method's, with an interval from its scatter over the weeks."""
        return per_incident(self.caught[0] - self.caught[METHODS.index(method)], self.incidents)


@dataclass(frozen=True, kw_only=True)
class Zones:
    """Those with recent incidents first, then by the incidents expected."""

    shapes: np.ndarray
    incidents: np.ndarray  # recent ones, in the zone or within the radius of it
    last_day: np.ndarray  # on which they still raise the risk; NaT with none
    expected: np.ndarray  # in the next 7 days
    backtest: Backtest | None = None
    failed_fits: int = 0  # of the forecast, for which its usual coefficients stood in

    @classmethod
    def none(cls) -> "Zones":
        """No zones at all."""
        return cls(
            shapes=np.zeros(0, object),
            incidents=np.zeros(0, int),
            last_day=np.zeros(0, "datetime64[D]"),
            expected=np.zeros(0),
        )

    def __len__(self) -> int:
        return len(self.shapes)

    def take(self, which: np.ndarray) -> "Zones":
        """Some of them, by a mask."""
        return replace(
            self,
            shapes=self.shapes[which],
            incidents=self.incidents[which],
            last_day=self.last_day[which],
            expected=self.expected[which],
        )

    @property
    def km2(self) -> np.ndarray:
        """Each zone's ground."""
        return shapely.area(self.shapes) / 1e6


@dataclass(frozen=True, kw_only=True)
class _CellCounts:
    """The cells that have a count above zero, by their keys on the lattice, in order."""

    keys: np.ndarray
    counts: np.ndarray

    def at(self, keys: np.ndarray) -> np.ndarray:
        position = np.searchsorted(self.keys, keys)
        listed = np.append(self.keys, np.iinfo(np.int64).max)[position] == keys
        return np.append(self.counts, 0)[position] * listed


class _Town:
    """The incidents by cell, as they stood on any day."""

    def __init__(self, incidents: PairIndex, metres: float, days: int) -> None:
        self.cell_size = round_size_above(max(_CELL_METRES, metres / _MOST_CELLS_IN_RADIUS))
        self._days = incidents.days
        self._recent_days = days
        keys = lattice.square_keys(incidents.xy, self.cell_size)
        self._keys, first_incident, self._cell = np.unique(keys, return_index=True, return_inverse=True)

        reach = int(metres // self.cell_size)
        steps = np.arange(-reach, reach + 1)
        powers = np.abs(steps * self.cell_size) ** incidents.norm
        self._disc = lattice.block_offsets(steps)[(powers[:, None] + powers <= metres**incidents.norm).ravel()]

        block = lattice.block_offsets(np.arange(-_TOWN_REACH, _TOWN_REACH + 1))
        first_incident = np.sort(first_incident)
        first_reached = np.unique((keys[first_incident, None] + block).ravel(), return_index=True)[1]
        self._joining_days = np.sort(self._days[first_incident[first_reached // len(block)]])

    def size(self, day: int) -> int:
        """How many cells the town had by then."""
        return int(np.searchsorted(self._joining_days, day, "right"))

    def counts(self, day: int, length: int | None = None) -> _CellCounts:
        """The incidents of so many days up to `day`, or of all."""
        start = 0 if length is None else np.searchsorted(self._days, day - length, "right")
        counts = np.bincount(self._cell[start : np.searchsorted(self._days, day, "right")], minlength=len(self._keys))
        return _CellCounts(keys=self._keys[counts > 0], counts=counts[counts > 0])

    def around_recent(self, day: int) -> _CellCounts:
        """For each cell, the recent incidents within the radius of it."""
        recent = self.counts(day, self._recent_days)
        keys, cell = np.unique((recent.keys[:, None] + self._disc).ravel(), return_inverse=True)
        return _CellCounts(keys=keys, counts=np.bincount(cell, np.repeat(recent.counts, len(self._disc))))

    def cells_to_pick(self, day: int) -> int:
        """As many as lie near recent incidents, within the least and the most of the town."""
        least, most = (np.ceil(share * self.size(day)) for share in (LEAST_GROUND, MOST_GROUND))
        return int(np.clip(len(self.around_recent(day).keys), least, most))


def watch_zones(incidents: PairIndex, metres: float, days: int, today: int, progress: Progress = silent) -> Zones:
    """Incidents under `days` old raise the risk under `metres` away. There are no zones without such an incident."""
    incidents = incidents.take(incidents.days <= today)
    recent = incidents.take(incidents.days > today - days)
    if not len(recent):
        return Zones.none()
    town = _Town(incidents, metres, days)
    planner = Planner(
        steps_for(Periods("day", np.arange(incidents.days[0], today + 1)), PlanSettings(days=7)),
        cell_sites(incidents.xy, incidents.days, town.cell_size),
        town.cells_to_pick(today) * town.cell_size**2,
        Incidents(xy=incidents.xy, times=incidents.days.astype("datetime64[D]")),
    )
    backtest = _backtest(planner, town, today, progress)
    pick = planner.plan(planner.steps.count - 1, cancel_only(progress))

    cells = planner.sites.shapes(pick.sites)
    zones = ranked_places(np.arange(len(cells)), cells)
    shapes = zones.shapes(cells)
    expected = zones.totals(pick.forecast.expected[pick.sites])

    zone, nearby = shapely.STRtree(shapely.points(recent.xy)).query(shapes, "dwithin", radii_of(np.array(metres)))
    recent_counts = np.bincount(zone, minlength=len(shapes))
    latest = np.full(len(shapes), recent.days[0])
    np.maximum.at(latest, zone, recent.days[nearby])
    last_day = np.where(recent_counts > 0, (latest + days - 1).astype("datetime64[D]"), np.datetime64("NaT", "D"))
    order = np.lexsort((-expected, recent_counts == 0))
    return Zones(
        shapes=shapes[order],
        incidents=recent_counts[order],
        last_day=last_day[order],
        expected=expected[order],
        backtest=backtest,
        failed_fits=planner.forecaster.failed_fits,
    )


def _backtest(planner: Planner, town: _Town, today: int, progress: Progress) -> Backtest | None:
    """Replay the latest weeks that had incidents. None if they are too few."""
    weeks = planner.steps.count
    targets = np.arange(max(weeks - _TEST_WEEKS, _FEWEST_WEEKS), weeks)
    targets = targets[planner.history.totals[targets] > 0]
    if len(targets) < _FEWEST_WEEKS:
        return None
    eves = today - 7 * (weeks - targets)  # the day before each week
    cells = np.array([town.cells_to_pick(eve) for eve in eves.tolist()])

    caught = []
    for week, stage in stages(range(len(targets)), progress):
        origin = int(targets[week]) - 1
        eve = eves[week]
        expected = planner.forecaster.forecast(origin, stage).expected
        picked = planner.best_sites(expected, origin, cells[week] * town.cell_size**2)
        came = town.counts(eve + 7, 7)
        plain_rules = (town.counts(eve), town.counts(eve, 365), town.around_recent(eve))
        by_rules = [_caught(scores, cells[week], came, town.size(eve)) for scores in plain_rules]
        caught.append([planner.history.observed(origin + 1)[picked].sum(), *by_rules])
    return Backtest(
        starts=(eves + 1).astype("datetime64[D]"),
        incidents=planner.history.totals[targets],
        caught=np.array(caught).T,
        km2=cells * town.cell_size**2 / 1e6,
    )


def _caught(scores: _CellCounts, cells: int, came: _CellCounts, town_cells: int) -> float:
    """The incidents in the top cells. Cells tied at the cut share the places left, as a random choice would."""
    came_there = came.at(scores.keys)
    if (places_left := cells - len(scores.keys)) > 0:  # the rest of the town ties at zero
        mean_elsewhere = (came.counts.sum() - came_there.sum()) / (town_cells - len(scores.keys))
        return came_there.sum() + mean_elsewhere * places_left
    cut = np.partition(scores.counts, -cells)[-cells]
    above = scores.counts > cut
    return came_there[above].sum() + came_there[scores.counts == cut].mean() * (cells - above.sum())
