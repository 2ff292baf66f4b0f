"""The scan behind the alerts, as of one day: which incidents count, and which clusters stand out among them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ....progress import Progress, cancel_only
from ....records.incidents import Incidents
from ....stats.significance import LEVEL
from ....time.periods import PER_YEAR, Periods, period_numbers
from ....two_cores import mapped
from . import likelihood, screening
from .likelihood import TIE
from .new_ground import NewGround, Unrecorded, find_new_ground
from .sprees import FEWEST, Design, Spree, Stream, circles_over

ALL = -1  # the category of a cluster in all categories together
YEAR = {"day": 364, "week": 52, "month": 12}  # 364 days hold each weekday equally often
STEP = {"day": 7, "week": 1, "month": 1}  # periods from one scan back to the one before
# In metres. Each circle has two to four times the ground of the last.
_RADII = (140, 230, 320, 550, 1000, 2000, 4000, 8000)
_WINDOWS = {"day": (3, 7, 14, 28, 56, 112), "week": (1, 2, 4, 8, 16), "month": (1, 2, 4)}
_HISTORY_IN_WINDOWS = 3  # a window is at most a third of the history, or there is too little past to compare it with
_IN_GAP_SHARE = 1 / 3  # of a cluster's cases: with so many on ground that has a gap, the gap is its own. Chosen by eye.


def longest_window(unit: str, max_days: int) -> int:
    """`max_days` in periods."""
    return max(1, round(max_days * PER_YEAR[unit] / PER_YEAR["day"]))


def history_length(unit: str, max_days: int) -> int:
    """The periods that a scan looks back on."""
    return max(YEAR[unit], _HISTORY_IN_WINDOWS * longest_window(unit, max_days))


def critical_score(maxima: np.ndarray) -> float:
    """A score above this has p at most 5%."""
    allowed_above = int(LEVEL * (len(maxima) + 1) + 1e-9)
    return float(np.sort(maxima)[-allowed_above]) * (1 + 2 * TIE)


class Record:
    """The incidents of this week's scan and of last week's, with the circles that both try."""

    def __init__(self, incidents: Incidents, now: Periods, max_radius: float, max_days: int) -> None:
        self.incidents = incidents
        self.max_days = max_days
        self.period = period_numbers(incidents.times, now.unit)
        age = now.numbers[-1] - self.period
        reach = history_length(now.unit, max_days) + STEP[now.unit]
        rows = np.flatnonzero((age >= 0) & (age < reach) & (incidents.counts > 0))
        x, y = incidents.xy[rows].T
        # In order of time, and so that the order in which they were given cannot matter.
        order = np.lexsort((incidents.counts[rows], incidents.category_codes[rows], x, y, incidents.times[rows]))
        self.rows = rows[order]
        self.spot = np.full(len(incidents), -1)
        self.spot[self.rows], points = pd.factorize(x[order] + 1j * y[order])
        self.radii = [*(radius for radius in _RADII if radius < 0.9 * max_radius), max_radius]
        self.lattices = circles_over(np.column_stack([points.real, points.imag]), self.radii)


@dataclass(frozen=True, kw_only=True, eq=False)
class Signal:
    """A cluster with its incidents, as positions among all."""

    category: int
    spree: Spree
    peers: np.ndarray  # the incidents of its category that it is compared with, wherever they are
    inside: np.ndarray  # those of them in its circle
    cases: np.ndarray  # those of them in its window too, in order of time

    def follows(self, other: Signal) -> bool:
        """Whether the two share ground, and are of one category or one of them is of all."""
        categories = (self.category, other.category)
        return self.spree.overlaps(other.spree) and (self.category == other.category or ALL in categories)


class DayScan:
    """The scan as of the last recorded period. Nothing later reaches it."""

    def __init__(self, record: Record, recorded: Periods, known: np.ndarray | None = None) -> None:
        """`known` marks the incidents that had been reported by then."""
        self.record = record
        self.incidents = record.incidents
        self.recorded = recorded
        self.unit = recorded.unit
        self.step = STEP[self.unit]
        now = recorded.numbers[-1]
        self.age = now - record.period
        history = history_length(self.unit, record.max_days)
        covered = recorded.numbers[recorded.numbers > now - history]
        self.steps = max(1, int(now + 1 - covered[0]) // self.step)
        longest = min(longest_window(self.unit, record.max_days), max(1, len(covered) // _HISTORY_IN_WINDOWS))
        windows = np.array([*(size for size in _WINDOWS[self.unit] if size < longest), longest])
        self.design = Design(record.radii, windows, min(self.step, longest))

        in_history = (self.age >= 0) & (self.age < history)
        rows = record.rows[(in_history if known is None else in_history & known)[record.rows]]
        repeats = self._repeats(rows)
        is_crime = ~repeats.of_any_category if self.incidents.has_hours else np.ones(len(rows), bool)
        spans = (is_crime & (self.age[rows] < span) for span in (history, longest, self.design.typical))
        heaped = screening.on_default_geocodes(self.incidents.xy[rows], spans)
        self.default_geocoded = rows[heaped]
        self.counted = rows[~heaped & ~repeats.of_own_category]  # each crime once in each of its categories
        self.crimes = rows[~heaped & ~repeats.of_any_category]  # each crime once
        self.repeated_rows = int((~heaped & repeats.of_own_category).sum())

    @property
    def _tells_repeats(self) -> bool:
        """Rows for one crime can be told only if each is one incident, and dated to the day."""
        return self.incidents.stated_counts is None and self.unit == "day"

    def _repeats(self, rows: np.ndarray) -> screening.Repeats:
        if not self._tells_repeats or not len(rows):
            return screening.Repeats(np.zeros(len(rows), bool), np.zeros(len(rows), bool))
        incidents = self.incidents
        return screening.repeats(incidents.xy[rows], incidents.times[rows], incidents.category_codes[rows])

    def total(self, rows: np.ndarray) -> int:
        """How many incidents these rows stand for."""
        return int(self.incidents.counts[rows].sum())

    def recent(self, rows: np.ndarray) -> np.ndarray:
        """Those of the rows that lie in the longest window."""
        return rows[self.age[rows] < self.design.windows[-1]]

    @cached_property
    def members(self) -> dict[int, np.ndarray]:
        """The incidents of each category that has enough recent ones for an alert."""
        codes = self.incidents.category_codes[self.counted]
        groups = {code: self.counted[codes == code] for code in np.unique(codes).tolist()}
        if len(groups) > 1:
            groups = {ALL: self.crimes} | groups
        return {code: rows for code, rows in groups.items() if self.total(self.recent(rows)) >= FEWEST}

    @cached_property
    def streams(self) -> dict[int, Stream]:
        """The scan of each of those categories."""
        return dict(zip(self.members, mapped(self._stream, list(self.members.values()))))

    def _stratum(self, rows: np.ndarray) -> np.ndarray:
        """The weekday, so that a place's own weekly habit is expected of it."""
        return self.age[rows] % self.step

    def _stream(self, members: np.ndarray) -> Stream:
        xy = self.incidents.xy
        rows = np.repeat(members, self.incidents.counts[members].astype(np.int64))
        if self._tells_repeats:
            spot_and_day = screening.spots(xy[rows]) * (self.age[rows].max() + 1) + self.age[rows]
            rows = rows[screening.earlier_alike(spot_and_day) < screening.AT_ONE_SPOT]
        batches = self._batches(self.recent(rows))
        return Stream(
            design=self.design,
            lattices=self.record.lattices,
            spot=self.record.spot[rows],
            xy=xy[rows],
            age=self.age[rows],
            stratum=self._stratum(rows),
            batch=batches.number,
            batch_limit=batches.limit,
            share=self.total(members) / self.total(self.counted),
        )

    def _batches(self, rows: np.ndarray) -> screening.Batches:
        incidents = self.incidents
        if incidents.stated_counts is not None:  # counts are taken as given
            return screening.Batches(np.arange(len(rows)), np.ones(len(rows)))
        if self.unit == "day":
            return screening.batches(incidents.xy[rows], incidents.times[rows], incidents.has_hours)
        # Many rows at one spot in one month may be one crime.
        spot_and_period = self.age[rows] * len(rows) + screening.spots(incidents.xy[rows])
        return screening.Batches(spot_and_period, np.full(len(rows), screening.AT_ONE_SPOT))

    def maxima(self, simulations: int, seed: int, progress: Progress) -> np.ndarray:
        """The highest score of each permutation, over all categories: so the 5% holds for the whole list."""
        streams = list(self.streams.values())
        halves = streams[:1], streams[1:]  # the first, of all categories together, is about half the work

        def maxima_of(half: int) -> np.ndarray:
            maxima, rng = np.zeros(simulations), np.random.default_rng([seed, half])
            for stream in halves[half]:
                stream.raise_maxima(maxima, rng, cancel_only(progress))
            return maxima

        return np.max(mapped(maxima_of, range(len(halves)), progress), axis=0)

    def expected(self, signal: Signal, youngest: int, oldest: int) -> float:
        """In the circle: for each weekday, its share of its peers, times the peers of those ages."""
        counts = self.incidents.counts
        age, stratum = self.age[signal.peers], self._stratum(signal.peers)
        of_those_ages = np.bincount(stratum, counts[signal.peers] * ((age >= youngest) & (age <= oldest)))
        chances = of_those_ages / np.maximum(np.bincount(stratum, counts[signal.peers]), 1)
        return float(chances[self._stratum(signal.inside)] @ counts[signal.inside])

    def excess(self, signal: Signal) -> float:
        """The cases beyond those expected in its window."""
        return self.total(signal.cases) - self.expected(signal, 0, signal.spree.window - 1)

    def signal(self, category: int, spree: Spree, peers: np.ndarray) -> Signal:
        """A cluster with its incidents, from among `peers`."""
        inside = peers[spree.holds(self.incidents.xy[peers])]
        cases = inside[self.age[inside] < spree.window]
        return Signal(category=category, spree=spree, peers=peers, inside=inside, cases=cases)

    @cached_property
    def new_ground(self) -> list[NewGround]:
        """The ground that has joined the records within the history."""
        return find_new_ground(self.incidents, self.crimes, self.age, self.unit)

    def signals(self, least: float, gaps: Sequence[Unrecorded]) -> list[Signal]:
        """The clusters that score over `least`, once each is set against only the time when its ground was recorded."""
        gaps = [*gaps, *(ground.gap for ground in self.new_ground)]
        sprees = mapped(lambda stream: stream.sprees(least), list(self.streams.values()))
        found = (
            self._without_gaps(self.signal(category, spree, self.members[category]), gaps)
            for category, its_sprees in zip(self.streams, sprees)
            for spree in its_sprees
        )
        return [signal for signal in found if signal.spree.score > least]

    def _without_gaps(self, signal: Signal, gaps: Sequence[Unrecorded]) -> Signal:
        """The cluster, scored again without the days on which its ground sent no records."""
        gaps = [gap for gap in gaps if gap.category in (None, signal.category)]
        own_gaps = [gap for gap in gaps if gap.on_ground[signal.cases].mean() >= _IN_GAP_SHARE]
        if not own_gaps:
            return signal
        times = self.incidents.times[signal.peers]
        in_gap = np.any([(times >= gap.first) & (times < gap.stop) for gap in own_gaps], axis=0)
        spree = signal.spree
        signal = self.signal(signal.category, spree, signal.peers[~in_gap])
        observed = self.total(signal.cases)
        if observed < FEWEST:
            return replace(signal, spree=replace(spree, score=-np.inf))
        expected = np.array([self.expected(signal, 0, spree.window - 1)])
        ratio = likelihood.poisson(self.total(signal.peers), FEWEST)(np.array([observed]), expected)[0]
        log_priors = self.streams[signal.category].log_prior(spree.radius, expected)
        score = ratio + log_priors[np.searchsorted(self.design.windows, spree.window)] if ratio else -np.inf
        return replace(signal, spree=replace(spree, score=min(score, spree.score)))

    def told_once(self, signals: list[Signal]) -> list[Signal]:
        """The signals without those that tell the same news, the strongest first.

        One in all categories is dropped where those of single ones hold half of its excess. Otherwise it takes in the
        weaker ones that lie mostly within it, as when a festival raises several kinds of crime.
        """
        singles = [signal for signal in signals if signal.category != ALL]
        told_by_singles = np.concatenate([np.zeros(0, int), *(signal.cases for signal in singles)])
        kept = []
        for whole in (signal for signal in signals if signal.category == ALL):
            explained = self.total(whole.cases[np.isin(whole.cases, told_by_singles)])
            if explained < self.excess(whole) / 2:
                kept.append(whole)
                singles = [single for single in singles if not _is_part_of(single, whole)]
        return sorted(kept + singles, key=lambda signal: -signal.spree.score)


def _is_part_of(single: Signal, whole: Signal) -> bool:
    return bool(single.spree.score <= whole.spree.score and np.isin(single.cases, whole.cases).mean() >= 0.5)
