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


@dataclass(frozen=True)
class Criteria:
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
    scores, weights = np.polynomial.hermite_e.hermegauss(9)
    weights /= weights.sum()
    at_mean, constant, surplus, variance = model.noise_term(noise), 0.0, 0.0, 0.0
    for part in model.parts:
        tick()
        counts, expected, centre = model.counts[part], model.expected[part], log_risks.mean[part]
        constant += likelihood.constant(counts, expected)
        at_mean += likelihood.kernel(counts, centre, expected * np.exp(centre), noise).sum()
        nodes = np.array([log_risks.at(score, part) for score in scores])
        logs = likelihood.kernel(counts, nodes, expected * np.exp(nodes), noise).reshape(len(scores), -1)
        logs -= weights @ logs
        highest = logs.max(axis=0)
        surplus += (np.log(weights @ np.exp(logs - highest)) + highest).sum()  # log E[p] - E[log p]
        variance += (weights @ logs**2).sum()
    deviance, parameters = -2 * (mean_log_likelihood + constant), 2 * (at_mean - mean_log_likelihood)
    return Criteria(deviance + parameters, parameters, deviance + 2 * (variance - surplus), variance)
