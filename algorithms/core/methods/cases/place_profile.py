"""What is going on at one place: its counts against its past, its surroundings and the city."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from ...errors import UserError
from ...records.incidents import Incidents
from ...records.privacy import is_sensitive, lie_apart, nameable
from ...space import lattice
from ...space.places import distinct_points
from ...stats.significance import LEVEL, q_values, ratio
from ...time.hours import BusiestTimes, busiest_times
from ...time.periods import Periods
from ..change.change import rate_test
from ..hotspots.addresses import separate_incidents
from .city_history import CityHistory, city_history
from .course import Course, course
from .profile_parts import Counts, OffenceRows, Rank, RepeatLocation, Shift, Stretches

RADII = (100.0, 50.0, 0.0)  # metres round a point, a line and a polygon: a block, half of one, and none
SURROUNDINGS = 400.0  # metres beyond the place: a quarter of a mile, or five minutes' walk
# A profile can claim a change in three ways. They share the 5% of false alarms, and the total gets most.
_TOTAL_SHARE, _COURSE_SHARE, _OFFENCES_SHARE = 1 / 2, 1 / 4, 1 / 4
_FEWEST_LIKE_PLACES = 10  # a rank among fewer says little
_FEWEST_FOR_HOURS = 5  # incidents; with fewer, the hours would be the city's alone
_FEWEST_AT_DEFAULT = 20  # `default_geocodes` flags no point with fewer


@dataclass(frozen=True, kw_only=True, eq=False)
class PlaceProfile:
    """One place. Rows are positions among the city's incidents."""

    city: CityHistory
    given: shapely.Geometry
    radius: float
    rows: np.ndarray  # in the place, over all the periods of the trend
    rows_around: np.ndarray
    known: np.ndarray  # for each period: False where the place's area did not report
    sensitive: np.ndarray  # for each category
    comparable: np.ndarray  # for each category: False where its label changed within the spans
    seed: int

    @cached_property
    def shape(self) -> shapely.Geometry:
        """The ground of the place."""
        return self.given.buffer(self.radius, quad_segs=32) if self.radius else self.given

    @property
    def is_recorded(self) -> bool:
        """Whether its area reported on any of the recent days."""
        return bool(self.known[self.city.is_recent].any())

    def recent(self, rows: np.ndarray) -> np.ndarray:
        """Those of some rows that lie in the recent span, the newest first."""
        incidents = self.city.incidents
        rows = rows[(self.city.is_recent & self.known)[self.city.period[rows]] & (incidents.counts[rows] > 0)]
        return rows[np.lexsort((incidents.category_codes[rows], *incidents.xy[rows].T, incidents.times[rows]))[::-1]]

    @cached_property
    def cases(self) -> np.ndarray:
        """The place's recent rows, the newest first."""
        return self.recent(self.rows)

    @cached_property
    def _tally(self) -> np.ndarray:
        return self.city.tally(self.rows)

    def _counts(self, tally: np.ndarray) -> Counts:
        recent = self.city.is_recent & self.known
        past = self.city.is_past & self.known
        days = self.city.periods.days
        scale = ratio(days @ recent, days @ past) if self.is_recorded else np.nan
        return Counts(tally @ recent, tally @ past, float(scale))

    @cached_property
    def here(self) -> Counts:
        """The place's own counts."""
        return self._counts(self._tally)

    @cached_property
    def around(self) -> Counts:
        """Those of its surroundings."""
        return self._counts(self.city.tally(self.rows_around))

    @cached_property
    def whole_city(self) -> Counts:
        """Those of all the incidents, its own included."""
        return self._counts(self.city.totals)

    @property
    def density_ratio(self) -> float:
        """Its recent incidents for their ground, over those of its surroundings."""
        ring = self.given.buffer(self.radius + SURROUNDINGS, quad_segs=32).area - self.shape.area
        return float(ratio(self.here.total / self.shape.area, self.around.total / ring))

    @cached_property
    def nameable(self) -> np.ndarray:
        """Which categories may be named beside the place."""
        cases = self.city.incidents.take(self.cases)
        return nameable(cases.category_codes, self.sensitive, cases.whereabouts)

    @cached_property
    def stretches(self) -> Stretches:
        """Whole stretches of the known periods, counted back from the last."""
        length, known = self.city.stretch_length, np.flatnonzero(self.known)
        periods = known[len(known) % length :].reshape(-1, length)
        counts = self._tally.sum(axis=0)[periods].sum(axis=1)
        city = self.city.totals.sum(axis=0)[periods].sum(axis=1)
        return Stretches(self.city.periods[periods[:, 0]], counts, city - counts)

    @cached_property
    def course(self) -> Course:
        """The trend or step that fits its stretches best."""
        rng = np.random.default_rng(self.seed)
        return course(self.stretches.counts, self.stretches.exposure, rng, self._event_size(self.rows))

    @property
    def course_p(self) -> float:
        """That of the trend or step, allowing for all that a profile tests."""
        return float(np.minimum(self.course.p / _COURSE_SHARE, 1))

    @property
    def has_course(self) -> bool:
        """Whether the trend or step is beyond chance."""
        return self.course_p <= LEVEL

    def _event_size(self, rows: np.ndarray) -> float:
        """The incidents of the event that an average one belongs to: the dispersion that many victims cause."""
        here = self.city.incidents.take(rows)
        if self.city.periods.unit != "day" or not here.counts.any():
            return 1.0
        keys = np.column_stack([here.times.astype(np.int64), here.xy])
        sizes = np.bincount(np.unique(keys, axis=0, return_inverse=True)[1].ravel(), here.counts)
        return float(sizes @ sizes / sizes.sum())

    def _share_test(self, here: Counts, city: Counts) -> Shift:
        """Against the growth of the rest of the city; or, where that has no incidents, against a steady count."""
        rest_past = city.past - here.past
        rest_recent = city.recent - here.recent
        has_rest = (rest_past > 0) & (rest_recent > 0)
        exposure = np.where(has_rest, ratio(rest_recent, rest_past), city.scale)
        # The growth of the rest is uncertain too, the more so the smaller the rest is.
        allowance = np.where(has_rest, ratio(city.past + city.recent, rest_past + rest_recent), 1)
        change = rate_test(here.past, here.recent, exposure, self.course.dispersion * allowance)
        return Shift(change.p, change.ratio > 1)

    @cached_property
    def total_shift(self) -> Shift:
        """Of all categories together: one entry."""
        test = self._share_test(self.here.summed(), self.whole_city.summed())
        return Shift(np.minimum(test.p / _TOTAL_SHARE, 1), test.rising)

    @cached_property
    def offence_shifts(self) -> Shift:
        """Of each category that may be named and compared, with false discoveries controlled among them."""
        test = self._share_test(self.here, self.whole_city)
        q = q_values(np.where(self.nameable & self.comparable, test.p, np.nan))
        return Shift(np.minimum(q / _OFFENCES_SHARE, 1), test.rising)

    def by_offence(self, most: int | None = None) -> OffenceRows:
        """The offences that the place has had and that may be named, in their own order; and then all the others.

        The last row sums every other offence of the city, so that none can be told from its figures.
        """
        categories = self.city.incidents.categories
        names = categories.names if categories else ["All"]
        had = self.here.recent + self.here.past
        # Those that clearly changed keep their rows first, and then the commonest.
        by_weight = np.lexsort((-had, self.offence_shifts.direction == 0))
        named = np.sort(by_weight[(self.nameable & (had > 0))[by_weight]][:most])
        others = np.setdiff1d(np.arange(len(names)), named)
        rows = len(named) + (len(others) > 0)

        def folded(counts: Counts) -> Counts:
            recent = np.append(counts.recent[named], counts.recent[others].sum())
            past = np.append(np.where(self.comparable, counts.past, np.nan)[named], counts.past[others].sum())
            return Counts(recent[:rows], past[:rows], counts.scale)

        shifts = self.offence_shifts
        return OffenceRows(
            names=[*(names[at] for at in named), "All other offences" if len(named) else "All"][:rows],
            named=len(named),
            here=folded(self.here),
            around=folded(self.around),
            city=folded(self.whole_city),
            shifts=Shift(np.append(shifts.p[named], np.nan)[:rows], np.append(shifts.rising[named], False)[:rows]),
        )

    @property
    def may_be_one_household(self) -> bool:
        """Whether its recent incidents, or all that it has had, lie at only one or two points."""
        whereabouts = self.city.incidents.whereabouts
        return any(len(rows) and not lie_apart(whereabouts[rows]) for rows in (self.cases, self.rows))

    @property
    def changed(self) -> bool:
        """Whether the profile claims a change of any kind."""
        return bool(self.total_shift.direction.any() or self.has_course or self.offence_shifts.direction.any())

    @cached_property
    def rank(self) -> Rank | None:
        """None where the city holds too few squares of that size. The place's own incidents count for no square."""
        side = float(f"{np.sqrt(self.shape.area):.3g}")
        squares = self.city.squares(side)
        if len(squares.keys) < _FEWEST_LIKE_PLACES or not self.here.total:
            return None
        cases = self.city.incidents.take(self.cases)
        own_square = np.searchsorted(squares.keys, lattice.square_keys(cases.xy, side))
        others = squares.recent - np.bincount(own_square, cases.counts, len(squares.keys))
        busier = int((others > self.here.total).sum())
        return Rank(1 + busier, 1 + len(others), float((others < self.here.total).mean()))

    @cached_property
    def times(self) -> BusiestTimes:
        """The busiest hours and days of its recent incidents."""
        if self.city.periods.unit != "day" or len(self._separate) < _FEWEST_FOR_HOURS:
            return BusiestTimes()
        incidents = self.city.incidents
        return busiest_times(incidents.times[self._separate], self.city.background, hours=incidents.has_hours)

    @property
    def week(self) -> np.ndarray:
        """Weekdays x hours: its recent incidents."""
        cases = self.city.incidents.take(self.cases)
        hour = cases.times.astype("datetime64[h]").astype(np.int64) % 24
        return np.bincount(24 * Periods("day", cases.days).seasons + hour, cases.counts, 7 * 24).reshape(7, 24)

    @cached_property
    def _separate(self) -> np.ndarray:
        """A row for each separate recent incident."""
        cases = self.city.incidents.take(self.cases)
        point = distinct_points(np.round(cases.xy))[1]
        return self.cases[separate_incidents(point, cases.times, cases.counts, self.city.periods.unit)]

    def repeats(self, most: int) -> list[RepeatLocation]:
        """The points with most separate recent incidents."""
        points, point = distinct_points(np.round(self.city.incidents.xy[self._separate]))
        sizes = np.bincount(point, minlength=len(points))
        found = []
        for at in np.argsort(-sizes, kind="stable")[:most]:
            if sizes[at] >= 2:
                doubtful = (
                    sizes[at] >= _FEWEST_AT_DEFAULT and (self.city.default_points == points[at]).all(axis=1).any()
                )
                found.append(RepeatLocation(self._separate[point == at], bool(doubtful)))
        return found


def place_profile(
    city: CityHistory | Incidents,
    place: shapely.Geometry,
    radius: float = 0,
    *,
    known: np.ndarray | None = None,
    sensitive: np.ndarray | None = None,
    comparable: np.ndarray | None = None,
    seed: int = 1,
) -> PlaceProfile:
    """Count a place's incidents by offence, and say whether it has changed against the city.

    If the place had b incidents before and a now, and the rest of the city B and A, then with no change a is
    binomial(a + b, A / (A + B)). That exact test (Przyborowski and Wilenski, 1940) is widened for the place's own
    swings, and made for the total and for each offence. `course` looks for a trend or a step. Together the three
    call an unchanged place changed at most 5% of the time.

    Parameters
    ----------
    city : CityHistory or Incidents
        All the city's incidents. `city_history` sets the days, and serves any number of places.
    place : shapely.Geometry
        A point, line or polygon, in metres.
    radius : float
        How far from it an incident still counts. By default 100 m for a point, 50 m for a line and 0 for a polygon.
    known : numpy.ndarray, optional
        For each of the city's `periods`, whether the place's incidents were being recorded.
    sensitive, comparable : numpy.ndarray, optional
        For each category: whether it is a sexual, domestic or child offence, which by default its name decides; and
        whether its label meant the same in both spans.

    Returns
    -------
    PlaceProfile
        The counts `here`, `around` and in the `whole_city`; `total_shift`, `course`, `rank`, `times` and `cases`.
    """
    city = city_history(city) if isinstance(city, Incidents) else city
    radius = radius or RADII[shapely.get_dimensions(place)]
    known = np.ones(len(city.periods), bool) if known is None else known
    if place.is_empty or not (radius or place.area):
        raise UserError("The place has no ground. Give it a radius (RADIUS).")
    names = city.incidents.categories.names if city.incidents.categories else [""]

    reach = radius + SURROUNDINGS
    near = city.within(np.array(place.bounds) + reach * np.array([-1, -1, 1, 1]))
    spots, spot = distinct_points(city.incidents.xy[near])
    points = shapely.points(spots)
    shapely.prepare(place)
    inside = shapely.dwithin(place, points, radius)[spot]
    within_reach = shapely.dwithin(place, points, reach)[spot]
    return PlaceProfile(
        city=city,
        given=place,
        radius=radius,
        rows=near[inside],
        rows_around=near[within_reach & ~inside],
        known=known,
        sensitive=np.array([*map(is_sensitive, names)]) if sensitive is None else sensitive,
        comparable=np.ones(len(names), bool) if comparable is None else comparable,
        seed=seed,
    )


def distinct_count(profiles: list[PlaceProfile]) -> int:
    """The recent incidents at any of the places. One that lies in several counts once."""
    rows = np.unique(np.concatenate([profile.cases for profile in profiles]))
    return int(profiles[0].city.incidents.counts[rows].sum())
