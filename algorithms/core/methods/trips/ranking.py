"""Bayes' rule for the home of a series, and the zones in order of their chance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from ...stats.ranking import highest, ranks_of

CREDIBLE = 0.8  # the chance that the likeliest zones hold together
TOP = 5  # zones that an inquiry could take up at once


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """Each zone's chance of being the home of a series."""

    offences: np.ndarray  # of the series, in each zone
    area: np.ndarray  # in km2, or 1 for each zone where sizes are not known
    probability: np.ndarray  # NaN for a zone that is no origin in the model
    dependence: float

    @cached_property
    def order(self) -> np.ndarray:
        """The zones that have a result, the likeliest first."""
        return highest(self.probability, len(self.probability))

    @cached_property
    def chance_so_far(self) -> np.ndarray:
        """Down `order`: the chance of that zone or a likelier one."""
        return np.minimum(np.cumsum(self.probability[self.order]), 1)

    @cached_property
    def area_so_far(self) -> np.ndarray:
        """Down `order`: the area of that zone and the likelier ones."""
        return np.cumsum(self.area[self.order])

    def likeliest(self, chance: float = CREDIBLE) -> np.ndarray:
        """The fewest zones that together have this chance, the likeliest first."""
        return self.order[: np.searchsorted(self.chance_so_far, chance) + 1]

    @property
    def independent_offences(self) -> float:
        """How many independent offences would tell as much as the series does."""
        size = self.offences.sum()
        return float(size / (1 + (size - 1) * self.dependence))

    def ranks(self, *, per_km2: bool = False) -> np.ndarray:
        """Each zone's rank by chance, or by chance for its size, which is the order that searches least ground."""
        scores = self.probability / (self.area if per_km2 else 1)
        return np.ma.masked_array(ranks_of(np.argsort(-scores, kind="stable")), np.isnan(scores))


def log_posterior(
    log_prior: np.ndarray, log_likelihood: np.ndarray, offences: np.ndarray | int, dependence: np.ndarray | float
) -> np.ndarray:
    """Bayes' rule, with the likelihood discounted by the design effect of the offences. Zones are the last axis."""
    design_effect = np.asarray(1 + (offences - 1) * dependence)
    score = log_prior + log_likelihood / design_effect[..., None]
    return score - special.logsumexp(score, axis=-1, keepdims=True)
