"""Which zones, and which smaller places, have a rhythm of their own that comes back.

Clustering finds curves in any data. So the zones are drawn again from the earlier years alone, and the small places
that departed most from the city's seasons in those years are picked. Each has a rhythm only if the same departures
come back in the later years, which had no part in choosing it. For days, read weeks and weekdays.
"""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.special import ndtr

from ...progress import Progress, check_cancel, silent
from ...stats.ranking import highest
from ...stats.significance import LEVEL, ratio, t_test
from ...time.periods import MONTHS, WEEKDAYS, Periods, period_numbers
from .resampling import rezone
from .study import GridStudy, Study
from .zones import Method, Zoning, jaccard, shared_cells

_CANDIDATES = 6  # small places of each tiling that are tested
_MOST_CYCLES = 16  # more are summed into so many, so that the counts are not all zeros
_LEAST_RISE = 0.1  # in its busiest season; a city's whole record makes far smaller ones significant
_SAME_ZONE = 0.25  # Jaccard's overlap. Half the data draw a rougher outline, so this is lenient.
_SEASONS = {"day": WEEKDAYS, "quarter": tuple(f"quarter {number}" for number in range(1, 5))}


@dataclass(frozen=True)
class Rhythm:
    place: int  # a zone, or a position in its tiling
    shape: shapely.Geometry | None  # of a small place
    season: str  # its busiest in the earlier years
    incidents: int  # in that season of the later years
    expected: float  # by its yearly totals and the city's seasons
    p: float  # allowing for all the zones and places tested

    @property
    def rise(self) -> float:
        return self.incidents / self.expected - 1


@dataclass(frozen=True)
class Rhythms:
    earlier: Periods
    later: Periods
    zones: list[Rhythm]  # the clearest first
    places: list[Rhythm]


@dataclass(frozen=True)
class _Calendar:
    cycle: np.ndarray  # of each period
    season: np.ndarray  # counted from the first period's
    names: list[str]

    @classmethod
    def of(cls, periods: Periods) -> "_Calendar | None":
        """None unless the periods cover a cycle and a half."""
        names, numbers, first = _SEASONS.get(periods.unit, MONTHS), periods.numbers, periods.seasons[0]
        if periods.unit == "week":  # too many to compare one by one, so each goes to the month of its Thursday
            numbers = period_numbers(periods.starts + np.timedelta64(3, "D"), "month")
            first = numbers[0] % 12
        if periods.unit == "year" or len(np.unique(numbers)) < 1.5 * len(names):
            return None
        elapsed, season = np.divmod(numbers - numbers[0], len(names))
        cycle = np.unique(elapsed, return_inverse=True)[1]
        return cls(
            cycle * min(cycle[-1] + 1, _MOST_CYCLES) // (cycle[-1] + 1), season, [*names[first:], *names[:first]]
        )


def find_rhythms(study: Study, zoning: Zoning, method: Method, progress: Progress = silent) -> Rhythms | None:
    """None where the data are too short to tell."""
    periods, k = study.timeline.periods, zoning.k
    if (calendar := _Calendar.of(periods)) is None:
        return None
    shape, trend = (int(calendar.cycle[-1]) + 1, len(calendar.names)), periods.unit != "day"
    split, slots = shape[0] // 2, shape[0] * shape[1]
    earlier = int((calendar.cycle < split).sum())
    slot = (calendar.cycle * shape[1] + calendar.season)[periods.locate(study.times)]

    def table(place_of_row: np.ndarray, places: int) -> np.ndarray:
        """Places x cycles x seasons. A row of -1 is in none."""
        check_cancel(progress)
        return np.bincount((place_of_row + 1) * slots + slot, study.counts, (places + 1) * slots).reshape(-1, *shape)[
            1:
        ]

    coarse, kept = study.thinned()
    if not (before := coarse.first_periods(earlier)).counts.any():
        return None
    labels = next(rezone(before, [zoning], method, np.random.default_rng([method.seed, 103]), progress))[1]
    alike = jaccard(shared_cells(zoning.labels[kept], labels, k, k))
    city = table(np.zeros(len(slot), int), 1)[0]
    tables = [table(np.append(labels, -1)[coarse.cell_of_row], k)[alike.argmax(axis=1)]]
    candidates: list[tuple[int, shapely.Geometry | None]] = [(zone, None) for zone in range(k)]
    for place_of_row, shapes in study.tilings:
        counts = table(place_of_row, len(shapes))
        picked = highest((_departures(counts, city, trend)[:, :split].mean(axis=1) ** 2).sum(axis=1), _CANDIDATES)
        tables.append(counts[picked])
        candidates += zip(picked.tolist(), shapes[picked])

    counts = np.vstack(tables)
    p = np.minimum(_replication(_departures(counts, city, trend), split, city > 0) * len(counts), 1)
    expected = _expected(counts, city)
    peak = _root_residuals(counts[:, :split].sum(axis=1), expected[:, :split].sum(axis=1)).argmax(axis=1)
    seen, due = (values[np.arange(len(peak)), split:, peak] for values in (counts, expected))
    mostly = (seen > (1 + _LEAST_RISE) * due).sum(axis=1) > (due > 0).sum(axis=1) / 2  # one more spree is no rhythm
    seen, due = seen.sum(axis=1), due.sum(axis=1)
    found = (p <= LEVEL) & mostly & (seen > (1 + _LEAST_RISE) * due)
    # A level place is no busier in a season for the rest of the city being quiet then.
    days = np.bincount(calendar.season[earlier:], periods.days[earlier:], shape[1])
    found &= seen * days.sum() > (1 + _LEAST_RISE) * counts[:, split:].sum(axis=(1, 2)) * days[peak]
    # The zone on the map must be the one that was tested, and must itself be busy in that season.
    mapped = table(np.append(zoning.labels, -1)[study.cell_of_row], k)
    rises = ratio(mapped.sum(axis=1), _expected(mapped, city).sum(axis=1))[np.arange(k), peak[:k]]
    found[:k] &= (alike.max(axis=1) >= _SAME_ZONE) & (rises > 1 + _LEAST_RISE)

    rhythms = Rhythms(periods[:earlier], periods[earlier:], [], [])
    for at in sorted(np.flatnonzero(found), key=p.__getitem__):
        rhythm = Rhythm(*candidates[at], calendar.names[peak[at]], int(seen[at]), float(due[at]), float(p[at]))
        if at < k:
            rhythms.zones.append(rhythm)
        elif not isinstance(study, GridStudy) or not any(_one_place(rhythm, other) for other in rhythms.places):
            rhythms.places.append(rhythm)
    return rhythms


def _one_place(first: Rhythm, second: Rhythm) -> bool:
    """Squares that meet, and are busy in the same season."""
    return first.season == second.season and bool(shapely.intersects(first.shape, second.shape))


def _expected(counts: np.ndarray, city: np.ndarray) -> np.ndarray:
    """Each place's total in each cycle, spread over the seasons as the city's is."""
    return counts.sum(axis=2, keepdims=True) * city / np.maximum(city.sum(axis=1, keepdims=True), 1)


def _root_residuals(counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Anscombe's (1948) transform, less its mean. A Poisson count's variance is then at most about 1."""
    return np.where(expected > 0, 2 * (np.sqrt(counts + 3 / 8) - np.sqrt(expected + 1 / 8)), 0)


def _departures(counts: np.ndarray, city: np.ndarray, trend: bool) -> np.ndarray:
    """Less each cycle's level and, with `trend`, its slope: a place that grows every year has no rhythm for that."""
    residuals = _root_residuals(counts, _expected(counts, city))
    for cycle, seen in enumerate(city > 0):
        line = np.linalg.qr(np.vander(np.flatnonzero(seen), 1 + trend))[0] if seen.any() else np.zeros((0, 1))
        residuals[:, cycle, seen] -= residuals[:, cycle, seen] @ line @ line.T
    return residuals


def _replication(departures: np.ndarray, split: int, seen: np.ndarray) -> np.ndarray:
    """The one-sided p of each place's later departures, regressed on the mean of its earlier ones.

    It must hold both against Poisson scatter and against the place's own. Runs of busy seasons widen the error, as an
    AR(1) would.
    """
    later = departures[:, split:]
    pattern = departures[:, :split].mean(axis=1, keepdims=True) * seen[split:]
    size = np.maximum((pattern**2).sum(axis=(1, 2)), 1e-12)
    slope = (later * pattern).sum(axis=(1, 2)) / size
    rest, dof = (
        later - slope[:, None, None] * pattern,
        max(int(np.maximum(seen[split:].sum(axis=1) - 2, 0).sum()) - 1, 1),
    )
    squares = (rest**2).sum(axis=(1, 2))
    lasting, smooth = (
        ((values[..., 1:] * values[..., :-1]).sum(axis=(1, 2)) / np.maximum(total, 1e-12)).clip(0, 0.9)
        for values, total in ((rest, squares), (pattern, size))
    )
    z = slope * np.sqrt(size * (1 - lasting * smooth) / (1 + lasting * smooth))
    return np.where(slope > 0, np.maximum(ndtr(-z), t_test(z / np.sqrt(squares / dof + 1e-12), dof) / 2), 1)
