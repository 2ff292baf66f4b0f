"""Does crime spread? Whether more incidents than usual in one area are followed by more than usual next door.

An area's usual count in a period is its total in that block of about 12 periods, shared out as the city's are. That is
the mean of the stable-risk null in `shuffling`. With e the count less the usual one, and x the same for the square root
of the neighbours' count, the link at a lag of k periods is

    link[k] = sum over areas i and periods t of  x[i, t] * e[i, t + k] / level[i]

which is the score test of a model in which x adds to the area's rate. It uses counts and not the two states, because
most areas nearly always have some active neighbour. The root lets a first incident nearby count for more than a tenth.

Risk that drifts over a district also links neighbours, but nearly as much later as soon. So there are two tests, and
both must pass: that link[1] is above zero, and that (1 - SPREAD_FADE) link[1] - link[later] is.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from ...progress import Progress, part, silent
from ...stats.significance import LEVEL, ratio
from ...time.periods import Periods
from .fading import later_lag, origins
from .shuffling import blocks_of
from .states import States

# Added to each level, as a share of the median one, so that the emptiest areas do not decide the test. It and the root
# were chosen on spread planted in four other cities, in Minneapolis's vehicle theft and in Atlanta's assaults.
_LEVEL_PRIOR = 0.3
# The share of the link that must be gone. On the same series with each date moved at random by 90 days (sd), which
# leaves only drift, a quarter let 4% of runs pass.
SPREAD_FADE = 0.35
_FINER_SHARE = 0.2  # of the 5% level. It is small because spread that only a finer grid can see shows strongly on it
_FEWEST_ORIGINS = 3  # to estimate a variance
_SIZEABLE = 1.1  # times the usual count, by judgement: a smaller excess should not move a patrol


@dataclass(frozen=True)
class ScoreTest:
    """One-sided: is a sum above zero? NaN where it could not be tested."""

    statistic: float  # the sum over its standard error
    dof: int

    @property
    def p(self) -> float:
        """By Student's t."""
        return float(special.stdtr(self.dof, -self.statistic))


@dataclass(frozen=True, kw_only=True)
class Aftermath:
    """The incidents in an area's neighbours, one period after an occasion in the area itself."""

    after_any: bool  # an occasion is a period with any incident; where most have one, it is one with more than usual
    occasions: int
    observed: float
    usual: float

    @property
    def observed_in_100(self) -> float:
        """For each 100 occasions."""
        return float(100 * ratio(self.observed, self.occasions))

    @property
    def usual_in_100(self) -> float:
        """For each 100 occasions."""
        return float(100 * ratio(self.usual, self.occasions))

    @property
    def sizeable(self) -> bool:
        """Whether the excess is large enough to plan by."""
        return self.observed >= _SIZEABLE * self.usual


@dataclass(frozen=True, kw_only=True)
class Spread:
    """The verdict on the whole city, with its size in counts."""

    link: ScoreTest
    fading: ScoreTest
    aftermath: Aftermath
    share_of_level: float = 1.0  # below 1 where two grids were tried: a weighted Bonferroni rule
    on_finer_grid: bool = False

    @property
    def p(self) -> float:
        """The larger of the two tests'. It is at least a half unless the plain counts show an excess too."""
        least = 0.0 if self.aftermath.observed > self.aftermath.usual else 0.5
        return float(np.minimum(np.max([self.link.p, self.fading.p, least]) / self.share_of_level, 1))

    def passes(self, level: float = LEVEL) -> bool:
        """Whether there are signs of spread."""
        return self.p <= level

    @property
    def lingers(self) -> bool:
        """There is a link, but it does not clearly fade."""
        return self.link.p <= LEVEL < self.fading.p


def find_spread(states: States, finer: States | None = None, progress: Progress = silent) -> Spread:
    """Test all areas together. Nothing is simulated, so p has no floor.

    Given the same incidents on a `finer` grid, the result is that grid's if it shows spread, and more clearly.
    """
    if finer is None:
        return _test(states, progress)
    usual = replace(_test(states, part(progress, 0, 0.1)), share_of_level=1 - _FINER_SHARE)
    close = replace(_test(finer, part(progress, 0.1, 1)), share_of_level=_FINER_SHARE, on_finer_grid=True)
    return close if close.passes() and close.p < usual.p else usual


def _test(states: States, progress: Progress) -> Spread:
    panel, periods = states.panel, states.panel.periods
    # The exposure comes first, so that its working copies are gone before the excess takes its memory.
    exposure = _above_usual(np.sqrt(panel.neighbours @ panel.counts), periods)
    excess = _above_usual(panel.counts, periods)
    levels = panel.counts.mean(axis=1, keepdims=True)
    prior = _LEVEL_PRIOR * np.median(levels[levels > 0]) if levels.any() else 1.0
    exposure /= levels + prior

    link, fading = _Sum(), _Sum()
    blocks = _origins_by_block(periods)
    for done, now in enumerate(blocks):
        progress(done / len(blocks))
        soon = exposure[:, now] * excess[:, now + 1]
        later = exposure[:, now] * excess[:, now + later_lag(periods)]
        link.add(soon)
        fading.add((1 - SPREAD_FADE) * soon - later)
    return Spread(link=link.test(), fading=fading.test(), aftermath=_aftermath(states, excess, blocks))


def _origins_by_block(periods: Periods) -> list[np.ndarray]:
    """The origins in each block. Sums go block by block, because a copy of all areas x periods can take 400 MB."""
    all_origins = origins(periods)
    return [np.intersect1d(block, all_origins) for block in blocks_of(periods)]


def _above_usual(values: np.ndarray, periods: Periods) -> np.ndarray:
    """Areas x periods, less what each area's level in the block, the city's course and its own seasons explain."""
    excess = values.astype(float)
    for block in blocks_of(periods):
        within = values[:, block]
        city_share = within.sum(axis=0) / max(within.sum(), 1)
        excess[:, block] -= np.outer(within.sum(axis=1), city_share)
    if periods.unit == "year" or periods.days.sum() < 2 * 365:
        return excess
    # A beach fills each summer, which links its cells and fades as spread does. Two years show such a yearly wave.
    angles = 2 * np.pi * periods.years
    waves = np.column_stack([np.sin(angles), np.cos(angles)])
    amplitudes = excess @ np.linalg.pinv(waves, 1e-8).T  # of each area's two waves, by least squares
    for block in blocks_of(periods):
        excess[:, block] -= amplitudes @ waves[block].T
    return excess


class _Sum:
    """A sum over areas and periods, whose variance is estimated from its own terms in two ways.

    Summing each area's terms first allows for its incidents coming in runs. Summing each period's first allows for a
    district flaring all at once. The larger estimate is used.
    """

    def __init__(self) -> None:
        self._variance_by_area = 0.0
        self._by_period: list[float] = []

    def add(self, terms: np.ndarray) -> None:
        """`terms` are areas x the periods of one block."""
        self._variance_by_area += float((terms.sum(axis=1) ** 2).sum())
        self._by_period += terms.sum(axis=0).tolist()

    def test(self) -> ScoreTest:
        periods = len(self._by_period)
        if periods < _FEWEST_ORIGINS:
            return ScoreTest(np.nan, 0)
        if self._variance_by_area < 1e-18:  # rounding
            return ScoreTest(np.nan, periods - 1)
        variance_by_period = periods * np.var(self._by_period, ddof=1)
        standard_error = np.sqrt(max(self._variance_by_area, variance_by_period))
        return ScoreTest(float(sum(self._by_period) / standard_error), periods - 1)


def _aftermath(states: States, excess: np.ndarray, blocks: list[np.ndarray]) -> Aftermath:
    """An excess that is still there later is drift, so it counts as usual."""
    panel = states.panel
    after_any = bool(states.own.mean() < 0.5)
    is_occasion = (states.own if after_any else excess > 0) & states.linked[:, None]
    occasions, observed, passing = 0, 0.0, 0.0
    for now in blocks:
        occasions_next_door = panel.neighbours.T @ is_occasion[:, now].astype(float)
        passing_excess = excess[:, now + 1] - excess[:, now + later_lag(panel.periods)]
        occasions += int(is_occasion[:, now].sum())
        observed += float(np.vdot(occasions_next_door, panel.counts[:, now + 1]))
        passing += float(np.vdot(occasions_next_door, passing_excess))
    return Aftermath(after_any=after_any, occasions=occasions, observed=observed, usual=max(observed - passing, 0))
