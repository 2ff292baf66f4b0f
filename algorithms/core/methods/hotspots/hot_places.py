"""The small places that held most of the incidents in a run of days, and what is usual for each."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import shapely

from ...progress import Progress, cancel_only, silent
from ...records.incidents import Incidents
from ...records.privacy import is_sensitive, nameable
from ...space.density import RasterGrid, choose_bandwidth, kernel_density
from ...space.grid import round_size_above
from ...space.places import default_geocodes
from ...stats.significance import ratio
from ...time.hours import Background, BusiestTimes, busiest_times
from ..patrol.steps import days_spanned
from . import place_status
from .addresses import block_middles
from .patches import Patches, pick_places, square_patches
from .place_status import BeforeAndAfter, Status
from .spans import Spans, choose_spans

_MOST_PIXELS = 2_000_000  # of the density: more than a page or a screen can show
_CELLS_IN_A_BANDWIDTH = 8  # enough for a kernel to look round
_MOST_REPEATED = 1000  # more incidents from one row tell nothing further of its hours


@dataclass(frozen=True)
class Density:
    """A kernel density of the recent incidents, or of their harm."""

    values: np.ndarray  # per km2
    grid: RasterGrid
    bandwidth: float


@dataclass(frozen=True)
class Verdicts:
    """For each place: its status, and the p-value of its rise. With too few days they are None and NaN."""

    status: list[Status | None]
    p: np.ndarray


@dataclass(frozen=True, kw_only=True, eq=False)
class HotPlaces:
    """The places, from the first in rank. Each property has an entry for each place, unless it says otherwise."""

    incidents: Incidents  # those of both spans
    spans: Spans
    patches: Patches
    period: np.ndarray  # of each row, among both spans
    place: np.ndarray  # of each row, or -1
    shapes: np.ndarray
    sensitive: np.ndarray  # for each category
    on_default_point: np.ndarray  # for each row: whether it lies where a geocoder seems to put what it cannot find
    households_passed_over: bool = False
    progress: Progress = field(default=silent, repr=False)

    def __len__(self) -> int:
        return len(self.shapes)

    @cached_property
    def is_recent(self) -> np.ndarray:
        """For each row."""
        return self.period >= len(self.spans.past)

    def _sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.place + 1, values, len(self) + 1)[1:]

    @cached_property
    def counts(self) -> np.ndarray:
        """The recent incidents."""
        return self._sums(self.incidents.counts * self.is_recent).astype(np.int64)

    @cached_property
    def total(self) -> int:
        """The recent incidents of the whole city."""
        return int(self.incidents.counts[self.is_recent].sum())

    @property
    def shares(self) -> np.ndarray:
        """Of the city's recent incidents."""
        return ratio(self.counts, self.total)

    @property
    def share(self) -> float:
        """The share that all the places hold together."""
        return float(ratio(self.counts.sum(), self.total))

    @property
    def weighed(self) -> bool:
        """Whether the places are ranked by harm."""
        return self.incidents.weights is not None

    @cached_property
    def harm(self) -> np.ndarray:
        """The weight of the recent incidents."""
        return self._sums(_weights(self.incidents) * self.is_recent)

    @property
    def harm_share(self) -> float:
        """The share of the city's recent harm that all the places hold together."""
        return float(ratio(self.harm.sum(), _weights(self.incidents)[self.is_recent].sum()))

    @cached_property
    def usual(self) -> np.ndarray:
        """The incidents in as many days of the past; NaN with no past."""
        scale = ratio(self.spans.recent.days.sum(), self.spans.past.days.sum())
        return self._sums(self.incidents.counts * ~self.is_recent) * scale

    @property
    def on_streets(self) -> bool:
        """Whether the places are stretches of street."""
        return self.patches.on_streets

    @property
    def sizes(self) -> np.ndarray:
        """In km2, or km of street."""
        return shapely.length(self.shapes) / 1e3 if self.on_streets else shapely.area(self.shapes) / 1e6

    @cached_property
    def _rows_in_places(self) -> np.ndarray:
        return np.flatnonzero((self.place >= 0) & (self.incidents.counts > 0))

    def rows(self, place: int, *, with_past: bool = False) -> np.ndarray:
        """The positions of one place's rows in `incidents`."""
        rows = self._rows_in_places[self.place[self._rows_in_places] == place]
        return rows if with_past else rows[self.is_recent[rows]]

    def history(self, length: int, stop: int | None = None) -> np.ndarray:
        """Places x whole stretches of `length` periods, oldest first, up to `stop`. A last row is the city's."""
        stop = len(self.spans.both) if stop is None else stop
        stretches = stop // length
        stretch = (self.period - stop % length) // length
        used = (stretch >= 0) & (stretch < stretches)
        row = np.where(self.place >= 0, self.place, len(self))
        cells = np.bincount((row * stretches + stretch)[used], self.incidents.counts[used], (len(self) + 1) * stretches)
        table = cells.reshape(len(self) + 1, stretches)
        table[-1] = table.sum(axis=0)
        return table

    @cached_property
    def verdicts(self) -> Verdicts:
        """Each place against its own past. With no past, the last third of the days is set against the rest."""
        first_now = len(self.spans.past) or 2 * len(self.spans.recent) // 3
        before = self.incidents.counts * (self.period < first_now)
        after = self.incidents.counts * (self.period >= first_now)
        if not len(self) or not before.any() or not after.any():
            return Verdicts([None] * len(self), np.full(len(self), np.nan))
        places = BeforeAndAfter(self._sums(before), self._sums(after))
        patches = BeforeAndAfter(self.patches.totals(before), self.patches.totals(after))
        exposure = after.sum() / before.sum()

        past = self.history(max(first_now // place_status.STRETCHES, 1), first_now)
        rows_per_event = places.after / self._events_from(first_now) if self.spans.recent.unit == "day" else 1
        dispersion = np.maximum(place_status.swings(past[:-1], city=past[-1]), rows_per_event)
        p = place_status.rise_p(places, patches, exposure=exposure, dispersion=dispersion, overlap=self.patches.overlap)
        sizes = self.patches.in_patches(self.shapes)
        hot = place_status.was_hot(places, patches, exposure=exposure, sizes=sizes)
        hot &= place_status.stands_out(places, patches, sizes=sizes, overlap=self.patches.overlap)
        return Verdicts([*map(place_status.status_of, hot, p)], p)

    def _events_from(self, first_period: int) -> np.ndarray:
        """Each place's distinct times and points, and at least 1."""
        rows = self._rows_in_places[self.period[self._rows_in_places] >= first_period]
        keys = np.column_stack([self.place[rows], self.incidents.times[rows].astype(np.int64), self.incidents.xy[rows]])
        place_of_event = np.unique(keys, axis=0)[:, 0].astype(int)
        return np.maximum(np.bincount(place_of_event, minlength=len(self)), 1)

    @property
    def status(self) -> list[Status | None]:
        """Chronic, new, both, or may be chance."""
        return self.verdicts.status

    @property
    def firm(self) -> np.ndarray:
        """The positions of the places that are not put down to chance."""
        return np.flatnonzero([status != "may be chance" for status in self.status])

    @property
    def mostly_chance(self) -> bool:
        """Whether over half of the list may be chance."""
        return 2 * len(self.firm) < len(self)

    @cached_property
    def times(self) -> list[BusiestTimes]:
        """The busiest hours and days. A chronic place's come from its past too."""
        incidents = self.incidents
        if self.spans.recent.unit != "day":
            return [BusiestTimes()] * len(self)
        background = Background.of(incidents.times) if incidents.has_hours else None
        found = []
        for place, status in enumerate(self.status):
            rows = self.rows(place, with_past=status == "chronic")
            times = np.repeat(incidents.times[rows], np.minimum(incidents.counts[rows], _MOST_REPEATED))
            found.append(busiest_times(times, background, hours=incidents.has_hours))
        return found

    def mix(self, place: int, *, beside_an_address: bool = False) -> list[tuple[str, int]]:
        """The offences that may be named beside one place, with their numbers, the commonest first.

        Where any offence is sensitive, single incidents are left out too. A list that falls short of the place's
        count then gives nothing away.
        """
        if (categories := self.incidents.categories) is None:
            return []
        here = self.incidents.take(self.rows(place))
        named = (
            ~self.sensitive if beside_an_address else nameable(here.category_codes, self.sensitive, here.whereabouts)
        )
        counts = np.bincount(here.category_codes, here.counts, len(categories.names)).astype(int)
        shown = named & (counts >= (2 if self.sensitive.any() else 1))
        return [(categories.names[at], int(counts[at])) for at in np.argsort(-counts, kind="stable") if shown[at]]

    @cached_property
    def doubtful(self) -> np.ndarray:
        """Which places owe most of their incidents to a point that looks like a geocoder's default."""
        return 2 * self._sums(self.incidents.counts * (self.on_default_point & self.is_recent)) > self.counts

    def density(self, bandwidth: float = 0, *, by_block: bool = False) -> Density:
        """The quartic kernel density of the recent days. `by_block` first moves each incident to its block's middle."""
        xy = self.incidents.xy[self.is_recent]
        weights = _weights(self.incidents)[self.is_recent]
        if not bandwidth:
            bandwidth = choose_bandwidth(xy) if len(xy) else self.patches.size
        corners = np.array([[along.min(), along.max()] for along in self.incidents.xy.T]).T
        extent = (corners[1] - corners[0] + 2 * bandwidth).prod()
        cell = round_size_above(max(bandwidth / _CELLS_IN_A_BANDWIDTH, np.sqrt(extent / _MOST_PIXELS)))
        bandwidth = max(bandwidth, 2 * cell)  # or a kernel would fall between the cells' centres
        if by_block:
            xy, corners = block_middles(xy), block_middles(corners)
        grid = RasterGrid.covering(corners, cell, bandwidth)
        return Density(kernel_density(xy, weights, grid, bandwidth, self.progress), grid, bandwidth)


def hot_places(
    incidents: Incidents,
    spans: Spans | None = None,
    *,
    most: int = 10,
    patches: Patches | None = None,
    sensitive: np.ndarray | None = None,
    list_households: bool = False,
    progress: Progress = silent,
) -> HotPlaces:
    """Find the small places that hold most of the recent incidents, and say whether each is chronic or new.

    The patch with most incidents, or most harm, is taken, then the one with most of what is left, and so on. Patches
    that touch join into a place. If a place has a incidents now and b before, and the city A and B, then with no
    change a is binomial(a + b, A / (A + B)). That test, widened for the place's own swings and adjusted for the search
    (Tarone, 1990), says whether it has risen.

    Parameters
    ----------
    incidents : Incidents
        With dates. Their weights, if any, rank the places. Rows outside `spans` are passed over.
    spans : Spans, optional
        The recent days and their past. By default `choose_spans` takes them from the incidents.
    most : int
        How many places to list.
    patches : Patches, optional
        The candidates, made from these incidents by `square_patches` or `street_patches`. By default, 150 m squares.
    sensitive : numpy.ndarray, optional
        For each category, whether it is a sexual, domestic or child offence. By default its name decides.
    list_households : bool
        Whether to list ground that is hot mostly through the sensitive offences of one or two homes.

    Returns
    -------
    HotPlaces
        Their `shapes`, `counts`, `usual` counts, `status` and busiest `times`.
    """
    spans = spans or choose_spans(days_spanned(incidents.times), incidents.times, incidents.counts)
    period = spans.both.locate(incidents.times)
    if not (within := period >= 0).all():
        incidents, period = incidents.take(within), period[within]
        patches = patches and patches.take(within)
    patches = patches or square_patches(incidents.xy)
    if sensitive is None:
        sensitive = np.array([*map(is_sensitive, incidents.categories.names)] if incidents.categories else [False])

    recent = period >= len(spans.past)
    on_default_point = default_geocodes(incidents.xy)
    on_default_point[recent] |= default_geocodes(incidents.xy[recent])
    recent_weights = _weights(incidents) * recent
    past_weights = _weights(incidents) * ~recent
    # A police station is no home: it is listed, and questioned.
    at_homes = recent & ~on_default_point & (not list_households)
    picked = pick_places(
        patches,
        counts=incidents.counts * recent,
        weights=recent_weights,
        past=past_weights,
        most=most,
        allowed=_household_guard(incidents, patches, sensitive, at_homes, recent_weights),
        progress=progress,
    )

    def by_place(weights: np.ndarray) -> np.ndarray:
        return np.bincount(picked.place + 1, weights, len(picked.shapes) + 1)[1:].round(6)

    order = np.lexsort((-by_place(past_weights), -by_place(recent_weights)))
    rank = np.append(np.argsort(order), -1)  # the last entry is for rows in no place
    return HotPlaces(
        incidents=incidents,
        spans=spans,
        patches=patches,
        period=period,
        place=rank[picked.place],
        shapes=picked.shapes[order],
        sensitive=sensitive,
        on_default_point=on_default_point,
        households_passed_over=picked.passed_over,
        progress=cancel_only(progress),
    )


def _household_guard(
    incidents: Incidents, patches: Patches, sensitive: np.ndarray, at_homes: np.ndarray, weights: np.ndarray
) -> Callable[[np.ndarray], bool]:
    """A test of some spots: whether at least half of their weight is of offences that may be named there.

    Otherwise the place would be one household's. Its rank, with no offence to explain it, would give that away.
    """
    rows = np.flatnonzero(at_homes & sensitive[incidents.category_codes] & (incidents.counts > 0))
    weight_by_spot = patches.by_spot(weights)
    recent = np.flatnonzero(at_homes)

    def allowed(spots: np.ndarray) -> bool:
        if incidents.private is not None and incidents.is_household(recent[np.isin(patches.spot[recent], spots)]):
            return False
        here = rows[np.isin(patches.spot[rows], spots)]
        if not len(here):
            return True
        codes = incidents.category_codes[here]
        withheld = here[~nameable(codes, sensitive, incidents.whereabouts[here])[codes]]
        return bool(2 * weights[withheld].sum() <= weight_by_spot[spots].sum())

    return allowed


def _weights(incidents: Incidents) -> np.ndarray:
    """What each row weighs in all."""
    return incidents.counts if incidents.weights is None else incidents.counts * incidents.weights
