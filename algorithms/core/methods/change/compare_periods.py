"""Two periods compared: for the city and each category by their rates, and for areas by their shares."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...errors import known
from ...progress import Progress, silent, stages
from ...stats.dispersion import overdispersion
from ...stats.significance import LEVEL, ratio
from ...time.periods import Periods
from ...time.windows import (
    Preset,
    Windows,
    is_same_season,
    leads_up,
    past_year,
    preset_windows,
    rolling_pairs,
    similar_pairs,
)
from .change import Change, rate_test, shift_in_share
from .ledger import OUTSIDE, UNLOCATED, Ledger, Level, LevelName
from .share_dispersion import ShareHistory
from .shares import Past, fading, share_test

_FEWEST_RESIDUALS = 40  # areas x pairs, from which a pooled dispersion is known to about a quarter
# Against last year, the p that an area's own rate must reach. In simulation it lets most doublings through, and one in
# ten of an area's own seasons.
_OWN_SEASON_P = 0.2
_DRASTIC, _MANY = 1.7, 1000  # a whole layer of this many incidents seldom changes by this factor; chosen by eye
_MOST_OUTSIDE = 0.1  # of the located incidents, for areas to stand for the city; Atlanta's old zones leave out 3%


def compare_periods(
    ledger: Ledger, windows: Windows | Preset = "last_28_days", progress: Progress = silent
) -> "Comparison":
    """Find whether crime changed between two periods: overall, by category, by area, and by both.

    The city and its categories get `rate_test`, with the overdispersion that earlier pairs of periods show. Areas get
    `share_test`. Each list controls its false discovery rate (Benjamini and Hochberg, 1995). A fall that late reports
    could explain is no finding, and nor is a rise that is a few events with many rows.

    Parameters
    ----------
    ledger : Ledger
        The incidents. `Ledger.of` makes one from `Incidents`.
    windows : Windows or str
        The two periods, or the name of a preset that counts back from the last day.
    progress : callable, optional
        Is told the share of the work that is done.

    Returns
    -------
    Comparison
        Its `overall`, `by_kind`, `by_area` and `by_cell` are each worked out when first asked for.
    """
    return Comparison(
        ledger, windows if isinstance(windows, Windows) else preset_windows(ledger.recorded, windows), progress
    )


@dataclass(frozen=True)
class Comparison:
    """The totals leave out areas that did not report in either period, so that like is compared with like."""

    ledger: Ledger
    windows: Windows
    progress: Progress = silent

    @cached_property
    def overall(self) -> Change:
        """One series: the whole city."""
        return self._screened(self._rates("city"), "city")

    @cached_property
    def by_kind(self) -> Change:
        """A series for each category."""
        return self._screened(self._rates("kinds"), "kinds")

    @cached_property
    def by_area(self) -> Change:
        """A series for each area."""
        return self._screened(self._shares("areas"), "areas")

    @cached_property
    def by_cell(self) -> Change:
        """A series for each category in each area that has had it."""
        return self._screened(self._shares("cells"), "cells")

    def totals(self, steps: list[Periods]) -> np.ndarray:
        """The city's count in each of these stretches."""
        return np.array([self.ledger.tally.within(step) @ self._in_totals for step in steps])

    @property
    def drastic(self) -> bool:
        """Whether the whole changed by so much that missing rows are the likelier cause."""
        change = self.overall
        far = change.lower[0] > _DRASTIC or change.upper[0] < 1 / _DRASTIC
        return bool(far and max(change.before[0], change.after[0]) >= _MANY)

    @cached_property
    def stopped(self) -> np.ndarray:
        """Which areas did not report in some part of the two periods."""
        return self.ledger.unreported(self.windows.before, self.windows.after)

    @cached_property
    def relabelled(self) -> np.ndarray:
        """Which categories cannot be compared, because their label started or stopped."""
        return self.ledger.relabelled(self.windows.before, self.windows.after)

    @property
    def redrawn(self) -> np.ndarray:
        """Which areas only seem to have changed, because they were redrawn, added or closed."""
        if self.ledger.entries.keyed_xy is None:
            return np.zeros(self.ledger.areas, bool)
        return self.by_area.explanation == "redrawn"

    @cached_property
    def _redrawn(self) -> np.ndarray:
        return self.ledger.redrawn(self.windows.before, self.windows.after)

    @cached_property
    def unlocated(self) -> np.ndarray:
        """The incidents with no location in each of the two periods."""
        return self._counts @ (self.ledger.area == UNLOCATED)

    @cached_property
    def in_areas(self) -> np.ndarray:
        """The incidents that lie in an area, in each of the two periods."""
        return self._counts @ ((self.ledger.area >= 0) & self._in_totals)

    @cached_property
    def located_shift(self) -> float:
        """The later share of incidents with a location over the earlier."""
        return shift_in_share(self._counts @ self._in_totals - self.unlocated, self.unlocated)

    @property
    def to_come(self) -> float:
        """How many more reports the later period is likely to get. NaN without report dates."""
        return reports_to_come(self.ledger, self.windows.after, self._counts[1] * self._in_totals)

    @cached_property
    def population(self) -> np.ndarray | None:
        """Areas x the two periods: the population in the middle of each."""
        if self.ledger.population is None:
            return None
        return np.column_stack([self._population_in(window) for window in (self.windows.before, self.windows.after)])

    @property
    def per_person(self) -> bool:
        """Whether populations change over time, so that rates are per person."""
        return self.ledger.population is not None and len(self.ledger.population.days) > 1

    @cached_property
    def rolling(self) -> bool:
        """Whether the whole year before stands for the earlier period as an area's past."""
        return leads_up(self.ledger.recorded, self.windows) or is_same_season(self.windows)

    @cached_property
    def past(self) -> Periods:
        """What an area's share is set against."""
        return past_year(self.ledger.recorded, self.windows.after) if self.rolling else self.windows.before

    @cached_property
    def history(self) -> list[Windows]:
        """Earlier pairs of stretches like the two periods, which show the usual swings."""
        return similar_pairs(self.ledger.recorded, self.windows)

    # The test of rates

    def _rates(self, name: LevelName) -> Change:
        level = self.ledger.levels[name]
        before, after = self._summed(self._counts, name)
        earlier_days, later_days = self.windows.days
        exposure = self._growth(level.area, self.windows.before) * later_days / earlier_days * self._reported_ratio
        if name in ("areas", "cells"):
            exposure *= self.located_shift
        return rate_test(before, after, exposure, self._dispersion(level))

    def _dispersion(self, level: Level) -> np.ndarray | float:
        if not self.history:
            return 1.0
        earlier, later = level.sum(self._history_counts).swapaxes(0, 1)
        return overdispersion(earlier, later, np.array([pair.days[1] / pair.days[0] for pair in self.history]))

    def _summed(self, cells: np.ndarray, name: LevelName) -> np.ndarray:
        return self.ledger.levels[name].sum(cells * self._in_totals if name in ("city", "kinds") else cells)

    @cached_property
    def _in_totals(self) -> np.ndarray:
        return ~self.ledger.of_cells(self.stopped)

    @cached_property
    def _counts(self) -> np.ndarray:
        """The two periods x cells."""
        before, after = self.windows.before, self.windows.after
        return np.array([self.ledger.like_with_like(before, after), self.ledger.tally.within(after)])

    @cached_property
    def _history_counts(self) -> np.ndarray:
        return self._in_pairs(self.history, faded=False)

    @cached_property
    def _reported_ratio(self) -> float:
        """1 for periods of equal length. A longer one holds more settled days, so it lacks less of its reports."""
        ledger, before, after = self.ledger, self.windows.before, self.windows.after
        sizes = 1 + ledger.levels["kinds"].sum(self._counts.sum(axis=0))
        return float((ledger.share_in(after) @ sizes) / (ledger.share_in(before, after) @ sizes))

    def _growth(self, area: np.ndarray, since: Periods) -> np.ndarray:
        """Of each series' population, from `since` to the later period. NaN if its area did not report."""
        growth = np.ones(self.ledger.areas + 1)  # the last is the city's
        if self.per_person:
            people = np.column_stack([self._population_in(since), self._population_in(self.windows.after)])
            people = np.vstack([people, np.nansum(people[~self.stopped], axis=0)])
            growth = people[:, 1] / people[:, 0]
        return np.where(np.append(self.stopped, False), np.nan, growth)[area]

    def _population_in(self, window: Periods) -> np.ndarray:
        middle = len(window) // 2
        return known(self.ledger.population).at(window[middle : middle + 1])[:, 0]

    def _in_pairs(self, pairs: list[Windows], *, faded: bool) -> np.ndarray:
        """Pairs x (earlier, later) x cells. An area that did not report in a pair has no part in it."""
        ledger = self.ledger
        counts = np.zeros((len(pairs), 2, ledger.tally.size))
        for index, (pair, _) in enumerate(stages(pairs, self.progress)):
            weights = fading(pair.before) if faded else np.ones(len(pair.before))
            counts[index, 0] = ledger.tally.weighted(pair.before, weights)
            counts[index, 1] = ledger.tally.within(pair.after)
            counts[index] *= ~ledger.of_cells(self.stopped | ledger.unreported(pair.before, pair.after))
        return counts

    # The test of shares

    def _shares(self, name: LevelName) -> Change:
        level, history = self.ledger.levels[name], self._share_history
        weights = fading(self.past) if self.rolling else np.ones(len(self.past))
        past = Past(
            counts=level.sum(self.ledger.filled(self.past, weights)) * self._growth(level.area, self.past),
            length_ratio=self.windows.days[1] / (self.past.days @ weights),
            group=level.kind + 1,
            history=replace(history, past=level.sum(history.past), later=level.sum(history.later)),
        )
        return share_test(self._rates(name), past, rate_bar=_OWN_SEASON_P if is_same_season(self.windows) else 1)

    @cached_property
    def _share_history(self) -> ShareHistory:
        """By cell."""
        after = self.windows.after
        if self.rolling and (pairs := rolling_pairs(self.ledger.recorded, after)):
            counts = self._in_pairs(pairs, faded=True)
            return ShareHistory(past=counts[:, 0], later=counts[:, 1])
        counts = self._history_counts
        holds_the_change = any(pair.after.numbers[-1] >= after.numbers[0] for pair in self.history)
        if self.history and not holds_the_change:
            # Bursts even out over a long window and drift does not, so pieces are joined, if enough remain.
            to_match_the_window = round(len(after) / len(self.history[0].after))
            to_leave_enough = len(counts) * self.ledger.areas // _FEWEST_RESIDUALS
            joined = max(min(to_match_the_window, to_leave_enough), 1)
            counts = np.add.reduceat(counts, np.arange(0, len(counts), joined))
        return ShareHistory(past=counts[:, 0], later=counts[:, 1], holds_the_change=holds_the_change)

    # What else explains a change

    def _screened(self, change: Change, name: LevelName) -> Change:
        if name in ("kinds", "cells"):
            relabelled = self.relabelled[self.ledger.levels[name].kind]
            change = change.explained(np.flatnonzero(relabelled & np.isfinite(change.p)), "relabelled")
        if name in ("areas", "cells") and change.direction.any():
            redrawn = self._redrawn[self.ledger.levels[name].area]
            change = change.explained(np.flatnonzero(redrawn & (change.direction != 0)), "redrawn")
        change = change.explained(self._of_few_events(change, name), "few events")
        return change.explained(self._within_late_reports(change), "late reports")

    def _within_late_reports(self, change: Change) -> np.ndarray:
        """The falls that would not be clear, were as many reports still to come as a slow agency has."""
        falls = np.flatnonzero(change.direction < 0)
        again = change.retested(falls, exposure_factor=self.ledger.late_allowance(self.windows.after))
        return falls[(again.ratio >= 1) | (again.p > LEVEL)]

    def _of_few_events(self, change: Change, name: LevelName) -> np.ndarray:
        """The rises that would not be flagged, had each event only as many rows as is usual for its category."""
        rises = np.flatnonzero(change.direction > 0)
        if not len(rises) or self.ledger.entries.spots is None:
            return rises[:0]
        at_usual_size = self._summed(self._events_at_usual_size, name)[rises]
        again = change.retested(rises, after=np.minimum(np.ceil(at_usual_size - 1e-9), change.after[rises]))
        bar = change.bar(int((change.q <= LEVEL).sum()))[rises]
        return rises[(again.after < change.after[rises]) & ((again.ratio <= 1) | (again.p > bar))]

    @cached_property
    def _events_at_usual_size(self) -> np.ndarray:
        """Each cell's later events, times the incidents that an event of its category had in the earlier period."""
        ledger, kinds = self.ledger, self.ledger.levels["kinds"]
        incidents = kinds.sum(ledger.tally.within(self.windows.before))
        usual_size = np.fmax(ratio(incidents, kinds.sum(ledger.events(self.windows.before))), 1)
        return ledger.events(self.windows.after) * usual_size[ledger.kind]


def reports_to_come(ledger: Ledger, window: Periods, cells: np.ndarray) -> float:
    """How many more reports these counts of a window are likely to get. NaN without report dates."""
    if ledger.delays is None:
        return np.nan
    return float(cells @ (1 / ledger.share_in(window)[ledger.kind] - 1))


def areas_are_partial(ledger: Ledger) -> bool:
    """Whether the areas cover only part of the ground that the past year's incidents lie on."""
    last_year = ledger.recorded[ledger.recorded.stops > ledger.recorded.stops[-1] - np.timedelta64(364, "D")]
    counts = ledger.tally.within(last_year)
    outside, inside = counts @ (ledger.area == OUTSIDE), counts @ (ledger.area >= 0)
    return bool((ledger.area >= 0).any() and outside > _MOST_OUTSIDE * (outside + inside))
