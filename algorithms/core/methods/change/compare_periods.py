"""Two periods compared: for the city and each category by their rates, and for areas by their shares."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...progress import Progress, silent, stages
from ...space.places import adjoining
from ...stats.dispersion import overdispersion
from ...stats.significance import LEVEL
from ...time.periods import Periods
from ...time.windows import Windows, is_same_season, leads_up, past_year, rolling_pairs, similar_pairs
from .change import Change, rate_test, shift_in_share
from .ledger import UNLOCATED, Ledger, LevelName
from .share_dispersion import ShareHistory
from .shares import Past, fading, share_test

_FEWEST_RESIDUALS = 40  # areas x pairs, from which a pooled dispersion is known to about a quarter
_OWN_SEASON_P = 0.2  # against last year: lets most doublings through, and one in ten of an area's own seasons
_FEW = 5  # added to the counts that a step is measured by, so that 0 to 2 does not top a list
_DRASTIC, _MANY = 1.7, 1000  # a whole layer of this many incidents seldom changes by this factor


@dataclass(frozen=True)
class Mover:
    """A series that moved, or adjoining cells that are flagged together. p and q are those of the clearest."""

    rows: np.ndarray
    before: float
    after: float
    at_earlier_rate: float  # `before`, for the later period's length and exposure
    expected: float
    p: float
    q: float

    @property
    def flagged(self) -> bool:
        return self.q <= LEVEL

    @property
    def unusual(self) -> bool:
        """Beyond chance for this series alone, though perhaps not among so many."""
        return self.p <= LEVEL


@dataclass(frozen=True)
class Comparison:
    """The totals leave out areas that stopped reporting in either period, so that like is compared with like."""

    ledger: Ledger
    windows: Windows
    progress: Progress = silent

    @cached_property
    def overall(self) -> Change:
        return self._rates("city")

    @cached_property
    def by_kind(self) -> Change:
        return self._rates("kinds")

    @cached_property
    def by_area(self) -> Change:
        return self._shares("areas")

    @cached_property
    def by_cell(self) -> Change:
        return self._shares("cells")

    def totals(self, steps: list[Periods]) -> np.ndarray:
        kept = ~self.ledger.of_cells(self.stopped)
        return np.array([self.ledger.tally.within(step) @ kept for step in steps])

    @property
    def drastic(self) -> bool:
        """Whether the whole changed by so much that missing rows are the likelier cause."""
        change = self.overall
        far = change.lower[0] > _DRASTIC or change.upper[0] < 1 / _DRASTIC
        return bool(far and max(change.before[0], change.after[0]) >= _MANY)

    @cached_property
    def stopped(self) -> np.ndarray:
        """Of the areas."""
        return self.ledger.unreported(self.windows.before, self.windows.after)

    @cached_property
    def unlocated(self) -> np.ndarray:
        """The incidents with no location in each of the two periods."""
        return self._counts @ (self.ledger.area == UNLOCATED)

    @cached_property
    def located_shift(self) -> float:
        """The later share of incidents with a location over the earlier."""
        return shift_in_share(np.append(self.overall.before, self.overall.after) - self.unlocated, self.unlocated)

    @cached_property
    def population(self) -> np.ndarray | None:
        """Areas x the middles of the earlier period, the later, and the past that shares are tested against."""
        windows = (self.windows.before, self.windows.after, self.past)
        middles = Periods(self.past.unit, np.array([window.numbers[len(window) // 2] for window in windows]))
        return self.ledger.population.at(middles) if self.ledger.population else None

    @property
    def per_person(self) -> bool:
        return self.ledger.population is not None and len(self.ledger.population.days) > 1

    @cached_property
    def rolling(self) -> bool:
        """Whether the whole year before stands for the earlier period as an area's past."""
        return leads_up(self.ledger.recorded, self.windows) or is_same_season(self.windows)

    @cached_property
    def past(self) -> Periods:
        return past_year(self.ledger.recorded, self.windows.after) if self.rolling else self.windows.before

    @cached_property
    def history(self) -> list[Windows]:
        return similar_pairs(self.ledger.recorded, self.windows)

    @cached_property
    def _counts(self) -> np.ndarray:
        return np.array([self.ledger.tally.within(window) for window in (self.windows.before, self.windows.after)])

    @cached_property
    def _history_counts(self) -> np.ndarray:
        return self._in_pairs(self.history, faded=False)

    @cached_property
    def _share_history(self) -> tuple[np.ndarray, bool]:
        """The counts, and whether they are of pieces of the two periods themselves."""
        after = self.windows.after
        if self.rolling and (pairs := rolling_pairs(self.ledger.recorded, after)):
            return self._in_pairs(pairs, faded=True), False
        counts, inside = self._history_counts, any(pair.after.numbers[-1] >= after.numbers[0] for pair in self.history)
        if self.history and not inside:
            # Bursts even out over a long window and drift does not, so pieces are joined, if enough remain.
            joined = min(
                round(len(after) / len(self.history[0].after)), len(counts) * self.ledger.areas // _FEWEST_RESIDUALS
            )
            counts = np.add.reduceat(counts, np.arange(0, len(counts), max(joined, 1)))
        return counts, inside

    def _in_pairs(self, pairs: list[Windows], *, faded: bool) -> np.ndarray:
        """Pairs x (earlier, later) x cells. An area that stopped reporting in a pair has no part in it."""
        ledger = self.ledger
        counts = np.zeros((len(pairs), 2, ledger.tally.size))
        for index, (pair, _) in enumerate(stages(pairs, self.progress)):
            weights = fading(pair.before) if faded else np.ones(len(pair.before))
            counts[index] = ledger.tally.weighted(pair.before, weights), ledger.tally.within(pair.after)
            counts[index] *= ~ledger.of_cells(self.stopped | ledger.unreported(pair.before, pair.after))
        return counts

    def _growth(self, area: np.ndarray, since: int) -> np.ndarray:
        """Of each series' population, from a column of `population` to the later period. NaN if its area stopped."""
        growth = np.ones(self.ledger.areas + 1)
        if self.per_person and self.population is not None:
            people = np.vstack([self.population, np.nansum(self.population[~self.stopped], axis=0)])
            growth = people[:, 1] / people[:, since]
        return np.where(np.append(self.stopped, False), np.nan, growth)[area]

    def _rates(self, name: LevelName) -> Change:
        level, citywide = self.ledger.levels[name], name in ("city", "kinds")
        dispersion: np.ndarray | float = 1.0
        if self.history:
            earlier, later = level.sum(self._history_counts).swapaxes(0, 1)
            dispersion = overdispersion(earlier, later, np.array([p.days[1] / p.days[0] for p in self.history]))
        before, after = level.sum(self._counts * ~self.ledger.of_cells(self.stopped) if citywide else self._counts)
        exposure = self._growth(level.area, 0) * self.windows.days[1] / self.windows.days[0]
        return rate_test(before, after, exposure if citywide else exposure * self.located_shift, dispersion)

    def _shares(self, name: LevelName) -> Change:
        level, weights = self.ledger.levels[name], fading(self.past) if self.rolling else np.ones(len(self.past))
        past = level.sum(self.ledger.filled(self.past, weights)) * self._growth(level.area, 2)
        length_ratio = self.windows.days[1] / (self.past.days @ weights)
        history, inside = self._share_history
        rates, bar = self._rates(name), _OWN_SEASON_P if is_same_season(self.windows) else 1
        earlier, later = level.sum(history).swapaxes(0, 1)
        pairs = ShareHistory(past=earlier, later=later, holds_the_change=inside)
        against = Past(counts=past, length_ratio=length_ratio, group=level.kind + 1, history=pairs)
        return share_test(rates, against, rate_bar=bar)


def movers(change: Change, sign: int, most: int, cells: np.ndarray | None = None) -> list[Mover]:
    """The flagged rises (1) or falls (-1), clearest first; then the others, by the size of the step for its counts.

    Flagged `cells` that adjoin are one.
    """
    rows = np.flatnonzero((np.sign(change.ratio - 1) == sign) & np.isfinite(change.p))
    step = (
        np.abs(change.after - change.before * change.exposure)[rows]
        / np.sqrt(change.after + change.before + _FEW)[rows]
    )
    rows = rows[np.lexsort((-step, np.where(change.direction != 0, change.p, 1)[rows]))]
    place, flagged = np.arange(len(rows)), np.count_nonzero(change.direction[rows])
    if cells is not None:
        place[:flagged] = adjoining(cells[rows[:flagged]])
    sums = np.array([change.before, change.after, change.before * change.exposure, change.expected])
    tests = np.array([change.p, change.q])
    groups = (rows[place == number] for number in np.unique(place)[:most])
    return [Mover(at, *sums[:, at].sum(axis=1).tolist(), *tests[:, at[0]].tolist()) for at in groups]


def typical_and_busiest(change: Change) -> list[int]:
    """The tested series of middling size, and the largest."""
    rows = np.flatnonzero(np.isfinite(change.p) & (change.expected > 0))
    rows = rows[np.argsort(change.expected[rows], kind="stable")]
    return list(dict.fromkeys(rows[[len(rows) // 2, -1]].tolist())) if len(rows) else []
