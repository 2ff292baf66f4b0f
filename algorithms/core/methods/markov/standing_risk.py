"""Do incidents keep to the same places? The busiest areas of the past are scored on the periods that came after."""

from dataclasses import dataclass

import numpy as np

from ...records.panel import Panel
from ...stats.significance import LEVEL
from ...stats.tails import binomial_at_least
from ...time.periods import Periods

_BUSIEST_SHARE = 0.1  # of the areas
_MOST_LATER_PERIODS = 12
_MARKED = 1.5  # times an even share, by judgement: less is no reason to favour those places


@dataclass(frozen=True, kw_only=True)
class StandingRisk:
    """How many of the later incidents fell in the areas that had been busiest."""

    areas: np.ndarray  # positions, the busiest first
    share_of_areas: float
    later: Periods
    caught: int
    total: int

    @property
    def even_share(self) -> float:
        """What they would have caught were all areas alike."""
        return self.total * self.share_of_areas

    @property
    def marked(self) -> bool:
        """Whether they caught clearly, and well, more than that."""
        p = binomial_at_least(self.caught, self.total, self.share_of_areas)
        return bool(p <= LEVEL and self.caught >= _MARKED * self.even_share)


def standing_risk(panel: Panel) -> StandingRisk:
    """The last 12 periods are held out, or the last third if that is fewer."""
    later_periods = int(np.clip(len(panel.periods) // 3, 1, _MOST_LATER_PERIODS))
    earlier = panel.counts[:, :-later_periods].sum(axis=1)
    later = panel.counts[:, -later_periods:].sum(axis=1)
    busiest = np.argsort(-earlier, kind="stable")[: max(round(_BUSIEST_SHARE * len(earlier)), 1)]
    return StandingRisk(
        areas=busiest,
        share_of_areas=len(busiest) / len(earlier),
        later=panel.periods[-later_periods:],
        caught=int(later[busiest].sum()),
        total=int(later.sum()),
    )
