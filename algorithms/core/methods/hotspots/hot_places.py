"""The small places that held most of the incidents in a run of days, and what is usual for each."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import shapely

from ...errors import UserError
from ...progress import Progress, cancel_only, silent
from ...records.values import Labels
from ...space.density import RasterGrid, choose_bandwidth, kernel_density
from ...space.grid import round_size_above
from ...space.places import default_geocodes
from ...stats.significance import LEVEL, ratio
from ...time.hours import Background, BusiestTimes, busiest_times
from ...time.periods import PER_YEAR, Periods
from ..change.change import rate_test
from .patches import Patches, pick_places

Status = Literal["chronic", "chronic, now worse", "new", "may be chance"]
_USUAL_DAYS = (28, 91, 182, 364)
_ENOUGH_INCIDENTS = 400  # with fewer, the leading places of Memphis and Nottingham hold only two or three each
_BUSY_BEFORE = 0.95  # the quantile, among patches with any incident, from which one was already a hot place
_FEWEST_BEFORE = 3
_CHRONIC_SHARE = 1 / 3  # below a half, as the places were picked in a high spell
_STRETCHES = 13  # of the past, to learn how much a place swings: four weeks each in a year
_MOST_PIXELS = 2_000_000
_MOST_REPEATED = 1000  # more incidents from one row tell nothing further of its hours


@dataclass(frozen=True)
class Spans:
    """Days, or months where the dates are no more exact. Both hold only those that the data cover."""

    recent: Periods
    past: Periods

    @property
    def both(self) -> Periods:
        return Periods(self.recent.unit, np.append(self.past.numbers, self.recent.numbers))


@dataclass(frozen=True)
class Cases:
    """The incidents of both spans."""

    xy: np.ndarray
    times: np.ndarray
    counts: np.ndarray
    harm: np.ndarray | None = None  # of one incident
    categories: Labels | None = None
    has_hours: bool = False


@dataclass(frozen=True)
class Density:
    values: np.ndarray  # per km2
    grid: RasterGrid
    bandwidth: float


def days_needed(days: int) -> int:
    """The most that `choose_spans` can use, with room for rounding to whole periods."""
    days = days or _USUAL_DAYS[-1]
    return days + max(days, _USUAL_DAYS[-1]) + 91


def choose_spans(recorded: Periods, times: np.ndarray, counts: np.ndarray, days: int = 0) -> Spans:
    """The last `days`, or as many as hold enough incidents; and the year before, or as long again if that is longer."""
    if not len(recorded):
        raise UserError(f"The data cover no whole {recorded.unit}. Set the first and last day (START and END).")
    per_day, last = PER_YEAR[recorded.unit] / PER_YEAR["day"], recorded.numbers[-1]
    for tried in [days] if days else _USUAL_DAYS:
        length = max(round(tried * per_day), 1)
        recent = recorded[recorded.numbers > last - length]
        if counts[recent.locate(times) >= 0].sum() >= _ENOUGH_INCIDENTS:
            break
    age = last - length - recorded.numbers
    past = recorded[(age >= 0) & (age < max(round(_USUAL_DAYS[-1] * per_day), length))]
    # A past far shorter than the recent days says too little of what is usual.
    return Spans(recent, past if 4 * len(past) >= len(recent) else past[:0])


@dataclass(frozen=True, eq=False)
class HotPlaces:
    """Arrays have an entry for each place, from the first in rank."""

    cases: Cases
    spans: Spans
    patches: Patches
    period: np.ndarray  # of each case, among both spans
    place: np.ndarray  # of each case, or -1
    shapes: np.ndarray
    progress: Progress = field(default=silent, repr=False)

    def __len__(self) -> int:
        return len(self.shapes)

    @cached_property
    def is_recent(self) -> np.ndarray:
        return self.period >= len(self.spans.past)

    def _sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.place + 1, values, len(self) + 1)[1:]

    @cached_property
    def counts(self) -> np.ndarray:
        return self._sums(self.cases.counts * self.is_recent).astype(np.int64)

    @cached_property
    def total(self) -> int:
        return int(self.cases.counts[self.is_recent].sum())

    @property
    def shares(self) -> np.ndarray:
        return ratio(self.counts, self.total)

    @property
    def share(self) -> float:
        return float(ratio(self.counts.sum(), self.total))

    @property
    def harm(self) -> np.ndarray:
        return self._sums(_weights(self.cases) * self.is_recent)

    @property
    def harm_share(self) -> float:
        return float(ratio(self.harm.sum(), _weights(self.cases)[self.is_recent].sum()))

    @property
    def usual(self) -> np.ndarray:
        """Incidents in as many days of the past; NaN with none."""
        scale = ratio(self.spans.recent.days.sum(), self.spans.past.days.sum())
        return self._sums(self.cases.counts * ~self.is_recent) * scale

    @property
    def on_streets(self) -> bool:
        return self.patches.on_streets

    @property
    def sizes(self) -> np.ndarray:
        """In km2, or km of street."""
        return shapely.length(self.shapes) / 1e3 if self.on_streets else shapely.area(self.shapes) / 1e6

    def rows(self, place: int, *, with_past: bool = False) -> np.ndarray:
        """The position of each incident's row."""
        rows = np.flatnonzero((self.place == place) & (self.is_recent | with_past))
        return np.repeat(rows, np.minimum(self.cases.counts[rows], _MOST_REPEATED))

    def history(self, length: int, stop: int | None = None) -> np.ndarray:
        """Whole stretches of `length` periods up to `stop`, oldest first: a row for each place, and one for all."""
        stop = len(self.spans.both) if stop is None else stop
        stretches = stop // length
        stretch = stretches - 1 - (stop - 1 - self.period) // length
        used = (stretch >= 0) & (stretch < stretches)
        at = (self.place[used] % (len(self) + 1)) * stretches + stretch[used]
        table = np.bincount(at, self.cases.counts[used], (len(self) + 1) * stretches).reshape(len(self) + 1, -1)
        table[-1] = table.sum(axis=0)
        return table

    @cached_property
    def status(self) -> list[Status | None]:
        """From each place's share of all incidents, against its own past. With none, the last third is the present."""
        cut = len(self.spans.past) or 2 * len(self.spans.recent) // 3
        now, counts = self.period >= cut, self.cases.counts
        if not len(self) or not counts[now].any() or not counts[~now].any():
            return [None] * len(self)
        before, after = self._sums(counts * ~now), self._sums(counts * now)
        exposure = counts[now].sum() / counts[~now].sum()
        held = self.patches.cover.sign() @ np.column_stack([self.patches.by_spot(counts * on) for on in (~now, now)])
        change = rate_test(before, after, exposure, self._dispersion(cut, after))
        # The places were picked for being high, so allow for every patch that could have given such a p (Tarone, 1990).
        p = np.clip(np.nan_to_num(change.p, nan=1) / 2, 1e-300, 1)
        fewest = np.log(p) / np.log(exposure / (1 + exposure))
        searched = len(held) - np.searchsorted(np.sort(held.sum(axis=1)), fewest - 1e-6)
        risen = (change.ratio > 1) & (p * np.maximum(searched / self.patches.overlap, len(self)) <= LEVEL)
        busy = np.quantile(held[held[:, 0] > 0, 0], _BUSY_BEFORE) * np.maximum(self._in_patches(), 1)
        near_the_list = before * exposure >= np.minimum(after, np.median(after)) * _CHRONIC_SHARE
        chronic = (before >= _FEWEST_BEFORE) & ((before >= busy) | near_the_list)
        verdicts: tuple[Status, ...] = ("may be chance", "new", "chronic", "chronic, now worse")
        return [verdicts[at] for at in 2 * chronic + risen]

    def _in_patches(self) -> np.ndarray:
        size = self.patches.size
        return shapely.length(self.shapes) / size if self.on_streets else shapely.area(self.shapes) / size**2

    def _dispersion(self, cut: int, after: np.ndarray) -> np.ndarray:
        """The usual swings of each place; or more, where its rows repeat one time and point."""
        table, dispersion = self.history(max(cut // _STRETCHES, 1), cut), np.ones(len(self))
        if table.shape[1] > 1:
            sums = table[:-1].sum(axis=1)
            expected = sums[:, None] * ratio(table[-1], table[-1].sum())
            pearson = np.nansum(ratio((table[:-1] - expected) ** 2, expected), axis=1) / (table.shape[1] - 1)
            dispersion += np.maximum(pearson - 1, 0) * sums / (sums + _STRETCHES)  # few incidents say little of it
        if self.spans.recent.unit != "day":
            return dispersion
        rows = np.flatnonzero((self.period >= cut) & (self.place >= 0) & (self.cases.counts > 0))
        events = np.unique(
            np.c_[self.place[rows], self.cases.times[rows].astype(np.int64), self.cases.xy[rows]], axis=0
        )
        return np.maximum(dispersion, after / np.maximum(np.bincount(events[:, 0].astype(int), minlength=len(self)), 1))

    @cached_property
    def times(self) -> list[BusiestTimes]:
        """A chronic place's come from its past too."""
        cases = self.cases
        if self.spans.recent.unit != "day":
            return [BusiestTimes()] * len(self)
        background = Background.of(cases.times) if cases.has_hours else None
        return [
            busiest_times(
                cases.times[self.rows(place, with_past=status == "chronic")], background, hours=cases.has_hours
            )
            for place, status in enumerate(self.status)
        ]

    @cached_property
    def mix(self) -> list[list[tuple[str, int]]]:
        """Each place's categories with their numbers, the commonest first."""
        mixes: list[Counter[str]] = [Counter() for _ in range(len(self))]
        if kinds := self.cases.categories:
            at = np.where(self.is_recent, self.place + 1, 0) * len(kinds.names) + kinds.codes
            table = np.bincount(at, self.cases.counts, (len(self) + 1) * len(kinds.names)).reshape(len(self) + 1, -1)
            mixes = [+Counter(dict(zip(kinds.names, row.astype(int).tolist()))) for row in table[1:]]
        return [mix.most_common() for mix in mixes]

    @cached_property
    def doubtful(self) -> np.ndarray:
        """Which places owe most of their incidents to a point that looks like a geocoder's default."""
        on_default = np.zeros(len(self.place))
        on_default[self.is_recent] = default_geocodes(self.cases.xy[self.is_recent])
        return 2 * self._sums(on_default * self.cases.counts) > self.counts

    def density(self, bandwidth: float = 0) -> Density:
        xy, weights = self.cases.xy[self.is_recent], _weights(self.cases)[self.is_recent]
        if not bandwidth:
            bandwidth = choose_bandwidth(xy) if len(xy) else self.patches.size
        extent = (np.ptp(self.cases.xy, axis=0) + 2 * bandwidth).prod()
        cell = round_size_above(max(bandwidth / 8, np.sqrt(extent / _MOST_PIXELS)))
        bandwidth = max(bandwidth, 2 * cell)  # or a kernel would fall between the cells' centres
        grid = RasterGrid.covering(self.cases.xy, cell, bandwidth)
        return Density(kernel_density(xy, weights, grid, bandwidth, self.progress), grid, bandwidth)


def hot_places(cases: Cases, spans: Spans, patches: Patches, most: int = 10, progress: Progress = silent) -> HotPlaces:
    period = spans.both.locate(cases.times)
    recent, weights = period >= len(spans.past), _weights(cases)
    place, shapes = pick_places(patches, cases.counts * recent, weights * recent, weights * ~recent, most, progress)
    now, before = (np.bincount(place + 1, weights * when, len(shapes) + 1)[1:].round(6) for when in (recent, ~recent))
    order = np.lexsort((-before, -now))
    rank = np.append(np.argsort(order), -1)
    return HotPlaces(cases, spans, patches, period, rank[place], shapes[order], cancel_only(progress))


def _weights(cases: Cases) -> np.ndarray:
    return cases.counts if cases.harm is None else cases.counts * cases.harm
