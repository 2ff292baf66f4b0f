"""Two measures of how well a model would predict, of which less is better.

    DIC  = mean deviance + pD, where pD = mean deviance - deviance at the mean log risk (Spiegelhalter and others, 2002)
    WAIC = -2 sum(log E[p] - Var[log p]), with p the probability of each count (Watanabe, 2010)

What WAIC adds to the mean deviance is by Gauss-Hermite quadrature over each log risk, at the mean of the noise.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from . import likelihood
from .marginals import LogRisks
from .model import TrendModel

_NODES = 9  # enough to agree with MCMC within 2 in the tests


@dataclass(frozen=True)
class Criteria:
    """Each with its effective number of parameters."""

    dic: float
    dic_parameters: float
    waic: float
    waic_parameters: float

    def with_more(self, parameters: float) -> "Criteria":
        """With parameters that the fit took as known."""
        return Criteria(
            self.dic + 2 * parameters,
            self.dic_parameters + parameters,
            self.waic + 2 * parameters,
            self.waic_parameters + parameters,
        )


def criteria(
    model: TrendModel, log_risks: LogRisks, mean_log_likelihood: float, noise: float, tick: Callable[[], None]
) -> Criteria:
    """`mean_log_likelihood` lacks `likelihood.constant`."""
    normal_scores, weights = np.polynomial.hermite_e.hermegauss(_NODES)
    weights /= weights.sum()
    constant = 0.0
    log_likelihood_at_mean = model.noise_term(noise)
    jensen_gap = 0.0  # the sum of log E[p] - E[log p]
    variance_of_log_p = 0.0
    for part in model.parts:
        tick()
        counts, expected, mean = model.counts[part], model.expected[part], log_risks.mean[part]
        constant += likelihood.constant(counts, expected)
        log_likelihood_at_mean += likelihood.kernel(counts, mean, expected * np.exp(mean), noise).sum()

        nodes = np.array([log_risks.at(score, part) for score in normal_scores])
        log_p = likelihood.kernel(counts, nodes, expected * np.exp(nodes), noise).reshape(_NODES, -1)
        centred = log_p - weights @ log_p
        highest = centred.max(axis=0)  # taken out so that the exponential cannot overflow
        jensen_gap += (np.log(weights @ np.exp(centred - highest)) + highest).sum()
        variance_of_log_p += (weights @ centred**2).sum()

    mean_deviance = -2 * (mean_log_likelihood + constant)
    dic_parameters = 2 * (log_likelihood_at_mean - mean_log_likelihood)
    return Criteria(
        dic=mean_deviance + dic_parameters,
        dic_parameters=dic_parameters,
        waic=mean_deviance + 2 * (variance_of_log_p - jensen_gap),
        waic_parameters=variance_of_log_p,
    )
