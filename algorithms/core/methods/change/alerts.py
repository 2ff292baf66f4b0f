"""Alerts: the recent clusters beyond a place's own past that are still alive, in each category and in all together."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...errors import UserError
from ...progress import Progress, part, silent
from ...stats.significance import LEVEL, simulated_p
from ...time.hours import Background, busiest_times
from ...time.periods import PER_YEAR, Periods, period_numbers
from .scan import screening
from .scan.search import TIE
from .scan.sprees import FEWEST, Design, Spree, Stream

ALL = -1  # the category of an alert in all categories together
_RADII = (
    140,
    230,
    320,
    550,
    1000,
    2000,
    4000,
    8000,
)  # metres: each circle has two to four times the ground of the last
_WINDOWS = {"day": (3, 7, 14, 28, 56, 112), "week": (1, 2, 4, 8, 16), "month": (1, 2, 4)}
_STEP = {"day": 7, "week": 1, "month": 1}  # periods back to the scan that tells new from continuing
_HISTORY = {"day": 364, "week": 52, "month": 12}
_HISTORY_IN_WINDOWS = 3  # a window is at most a third of the history, or there is too little past to compare it with
_LEAST_HISTORY = {"day": 28, "week": 4, "month": 4}
# From one week to the next the critical score moves by less than this, so a clearer case needs no shuffles of its own.
_CLEAR_MARGIN = 0.75


@dataclass(frozen=True)
class Records:
    xy: np.ndarray
    times: np.ndarray
    category: np.ndarray  # codes from 0
    recorded: Periods  # the last is now
    has_hours: bool = False
    counts: np.ndarray | None = None  # where rows stand for stated numbers of incidents, so that none is a repeat


@dataclass(frozen=True)
class AlertSettings:
    max_radius: float = 1000
    max_days: int = 28
    simulations: int = 999
    seed: int = 1


@dataclass(frozen=True)
class Alert:
    category: int
    centre: np.ndarray
    radius: float
    periods: Periods  # from its first case to its last
    rows: np.ndarray  # its cases, in order of time
    observed: int
    mix: np.ndarray  # of those, how many are in each category
    expected: float
    p: float
    continuing: bool
    history: np.ndarray  # the circle's incidents in each of `Alerts.steps`
    when: str  # its hours and weekdays in words, where they stand out


@dataclass(frozen=True)
class Alerts:
    alerts: list[Alert]  # the strongest first
    now: Periods
    steps: np.ndarray  # the first day of each week, or month, of the history
    design: Design
    scanned: int  # incidents in the history
    recent: int  # those in the longest window
    repeats: int  # rows taken for another's crime
    default_geocoded: np.ndarray  # the rows on such a spot
    simulations: int

    @property
    def new(self) -> list[Alert]:
        return [alert for alert in self.alerts if not alert.continuing]


def first_day_needed(recorded: Periods, max_days: int) -> np.datetime64:
    """Earlier incidents reach no alert."""
    unit = recorded.unit
    if unit not in _STEP:
        raise UserError(
            f"The dates are known only to the {unit}, and alerts need them to the month or better. Use a field with "
            f'fuller dates, or compare {unit}s with "Space-time scan" (spacetimescan).'
        )
    if len(recorded) < _LEAST_HISTORY[unit]:
        raise UserError(
            f"An alert compares a place with its own past, which needs at least {_LEAST_HISTORY[unit]} {unit}s of "
            f"data, and these cover {len(recorded)}. Give a longer span: a year is best."
        )
    return Periods(unit, recorded.numbers[-1:] + 1 - _history(unit, max_days) - _STEP[unit]).starts[0]


def find_alerts(records: Records, settings: AlertSettings, progress: Progress = silent) -> Alerts:
    first_day_needed(records.recorded, settings.max_days)
    if 1 / (1 + settings.simulations) > LEVEL:
        raise UserError("With fewer than 19 simulations nothing can reach the 5% level. Raise SIMULATIONS.")
    now = DayScan(records, settings)
    maxima = now.maxima(part(progress, 0, 0.6))
    found = now.distinct(critical_score(maxima))
    continuing = _continuing(now, found, critical_score(maxima), part(progress, 0.6, 1))
    alerts = [
        now.alert(category, spree, float(simulated_p(spree.score * (1 - TIE), maxima)), old)
        for (category, spree), old in zip(found, continuing)
    ]
    counted = now.rows[~now.repeats[0]]
    return Alerts(
        alerts,
        records.recorded[-1:],
        Periods(now.unit, records.recorded.numbers[-1] + 1 - now.step * np.arange(now.steps, 0, -1)).starts,
        now.design,
        int(now.counts[counted].sum()),
        int(now.counts[counted][now.age[counted] < now.design.windows[-1]].sum()),
        int(now.repeats[0].sum()),
        now.default_geocoded,
        settings.simulations,
    )


def _longest(unit: str, max_days: int) -> int:
    return max(1, round(max_days * PER_YEAR[unit] / PER_YEAR["day"]))


def _history(unit: str, max_days: int) -> int:
    return max(_HISTORY[unit], _HISTORY_IN_WINDOWS * _longest(unit, max_days))


def critical_score(maxima: np.ndarray) -> float:
    """A score above this has p at most 5%."""
    return float(np.sort(maxima)[-int(LEVEL * (len(maxima) + 1) + 1e-9)]) * (1 + 2 * TIE)


class DayScan:
    """The scan as of the last recorded period. Nothing later reaches it."""

    def __init__(self, records: Records, settings: AlertSettings) -> None:
        self.records, self.settings, self.unit = records, settings, records.recorded.unit
        numbers, xy, self.step = records.recorded.numbers, records.xy, _STEP[self.unit]
        self.age = numbers[-1] - period_numbers(records.times, self.unit)
        self.counts = np.ones(len(xy), np.int64) if records.counts is None else records.counts
        history = _history(self.unit, settings.max_days)
        covered = numbers[numbers > numbers[-1] - history]
        self.steps = max(1, int(numbers[-1] + 1 - covered[0]) // self.step)
        longest = min(_longest(self.unit, settings.max_days), max(1, len(covered) // _HISTORY_IN_WINDOWS))
        windows = np.array([*(size for size in _WINDOWS[self.unit] if size < longest), longest])
        radii = [*(size for size in _RADII if size < 0.9 * settings.max_radius), settings.max_radius]
        self.design = Design(radii, windows, min(self.step, longest))

        rows = np.flatnonzero((self.age >= 0) & (self.age < history) & (self.counts > 0))
        rows = rows[np.lexsort((records.category[rows], *xy[rows].T, records.times[rows]))]
        self.single = records.counts is None and self.unit == "day"  # whether rows for one crime can be told
        within, across = np.zeros((2, len(rows)), bool)
        if self.single and len(rows):
            within, across = screening.repeats(xy[rows], records.times[rows], records.category[rows])
        crimes = ~across if records.has_hours else np.ones(len(rows), bool)
        spans = (crimes & (self.age[rows] < span) for span in (history, longest, self.design.typical))
        sound = ~screening.on_default_geocodes(xy[rows], spans)
        self.rows, self.default_geocoded, self.repeats = rows[sound], rows[~sound], (within[sound], across[sound])
        self._streams: dict[int, Stream] = {}

    @cached_property
    def members(self) -> dict[int, np.ndarray]:
        """The incidents of each category that has enough recent ones for an alert."""
        own = self.rows[~self.repeats[0]]
        codes = self.records.category[own]
        groups = {code: own[codes == code] for code in np.unique(codes).tolist()}
        if len(groups) > 1:
            groups = {ALL: self.rows[~self.repeats[1]]} | groups
        recent = np.where(self.age < self.design.windows[-1], self.counts, 0)
        return {code: rows for code, rows in groups.items() if recent[rows].sum() >= FEWEST}

    def _stratum(self, age: np.ndarray) -> np.ndarray:
        """The weekday, so that a place's own weekly habit is expected of it."""
        return age % self.step

    def stream(self, category: int) -> Stream:
        if category not in self._streams:
            xy, rows = self.records.xy, np.repeat(self.members[category], self.counts[self.members[category]])
            if self.single:
                rows = rows[screening.earlier_alike(screening.spots(xy[rows]), self.age[rows]) < screening.AT_ONE_SPOT]
            age = self.age[rows]
            if self.records.counts is not None:
                batch, limit = np.arange(len(rows)), np.ones(len(rows))
            elif self.single:
                batch, limit = screening.batches(xy[rows], self.records.times[rows], self.records.has_hours)
            else:  # many rows at one spot in one month may be one crime
                batch, limit = age * len(rows) + screening.spots(xy[rows]), np.full(len(rows), screening.AT_ONE_SPOT)
            share = self.counts[self.members[category]].sum() / self.counts[self.rows[~self.repeats[0]]].sum()
            self._streams[category] = Stream(self.design, xy[rows], age, self._stratum(age), batch, limit, share)
        return self._streams[category]

    def maxima(self, progress: Progress) -> np.ndarray:
        """The highest score of each shuffle, over all categories: so the 5% holds for the whole list."""
        maxima, rng = np.zeros(self.settings.simulations), np.random.default_rng(self.settings.seed)
        edges = np.cumsum([0, *map(len, self.members.values())])
        for category, start, stop in zip(self.members, edges, edges[1:]):
            self.stream(category).raise_maxima(maxima, rng, part(progress, start / edges[-1], stop / edges[-1]))
        return maxima

    def inside(self, category: int, spree: Spree) -> np.ndarray:
        rows = self.members[category]
        return rows[np.hypot(*(self.records.xy[rows] - spree.centre).T) <= spree.radius + 0.01]

    def cases(self, category: int, spree: Spree) -> np.ndarray:
        rows = self.inside(category, spree)
        return rows[self.age[rows] < spree.window]

    def expected(self, category: int, spree: Spree, youngest: int, oldest: int) -> float:
        """In the circle, for its share of the category's incidents of those periods."""
        rows, inside = self.members[category], self.inside(category, spree)
        age, counts = self.age[rows], self.counts[rows]
        then = np.bincount(self._stratum(age), counts * ((age >= youngest) & (age <= oldest)))
        shares = then / np.maximum(np.bincount(self._stratum(age), counts), 1)
        return float(shares[self._stratum(self.age[inside])] @ self.counts[inside])

    def distinct(self, critical: float) -> list[tuple[int, Spree]]:
        """The alerts, each told once.

        One in all categories is dropped where those of single ones hold half of its excess. Otherwise it takes in the
        weaker ones that lie mostly within it, as when a festival raises several kinds of crime.
        """
        found = [(category, spree) for category in self.members for spree in self.stream(category).sprees(critical)]
        single = [(category, spree, self.cases(category, spree)) for category, spree in found if category != ALL]
        told, kept = np.concatenate([np.zeros(0, int), *(rows for *_, rows in single)]), []
        for spree in (spree for category, spree in found if category == ALL):
            rows = self.cases(ALL, spree)
            excess = self.counts[rows].sum() - self.expected(ALL, spree, 0, spree.window - 1)
            if self.counts[rows[np.isin(rows, told)]].sum() < excess / 2:
                kept.append((ALL, spree))
                single = [one for one in single if one[1].score > spree.score or np.isin(one[2], rows).mean() < 0.5]
        return sorted(kept + [one[:2] for one in single], key=lambda pair: -pair[1].score)

    def alert(self, category: int, spree: Spree, p: float, continuing: bool) -> Alert:
        records, rows, inside = self.records, self.cases(category, spree), self.inside(category, spree)
        youngest, oldest, now = int(self.age[rows].min()), int(self.age[rows].max()), records.recorded.numbers[-1]
        when = ""
        if self.unit == "day":
            city = Background.of(records.times[self.members[category]]) if records.has_hours else None
            busiest = busiest_times(records.times[rows], city, hours=records.has_hours)
            when = busiest.days if busiest.borrowed else busiest.words
        return Alert(
            category,
            spree.centre,
            spree.radius,
            Periods(self.unit, np.arange(now - oldest, now - youngest + 1)),
            rows,
            int(self.counts[rows].sum()),
            np.bincount(records.category[rows], self.counts[rows]).astype(int),
            self.expected(category, spree, youngest, oldest),
            p,
            continuing,
            np.bincount(self.age[inside] // self.step, self.counts[inside], self.steps)[: self.steps][::-1],
            when,
        )


def _continuing(now: DayScan, found: list[tuple[int, Spree]], critical: float, progress: Progress) -> list[bool]:
    """Whether each overlaps an alert of a week before, in its category or in all together."""
    recorded = now.records.recorded
    earlier = recorded[recorded.numbers <= recorded.numbers[-1] - now.step]
    if not found or len(earlier) < _LEAST_HISTORY[now.unit]:
        return [False] * len(found)
    before, current = DayScan(replace(now.records, recorded=earlier), now.settings), {category for category, _ in found}
    kinds = [category for category in before.members if category in current or ALL in (category, *current)]
    old = [
        (category, spree) for category in kinds for spree in before.stream(category).sprees(critical - _CLEAR_MARGIN)
    ]
    scores = np.array(
        [
            max(
                (was.score for kind, was in old if spree.overlaps(was) and (kind == own or ALL in (kind, own))),
                default=-np.inf,
            )
            for own, spree in found
        ]
    )
    if (np.abs(scores - critical) <= _CLEAR_MARGIN).any():
        critical = critical_score(before.maxima(progress))
    return (scores > critical).tolist()
