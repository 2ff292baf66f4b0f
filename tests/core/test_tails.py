"""Tail probabilities of counts."""

import numpy as np
import pytest
from scipy import stats

from crimedynamics.algorithms.core.stats.tails import count_tails


@pytest.mark.parametrize("law", [stats.poisson(0.4), stats.poisson(900), stats.nbinom(2.5, 0.3), stats.binom(12, 0.25)])
def test_count_tails_equal_scipy(law):
    values = np.unique(law.ppf([1e-9, 0.01, 0.5, 0.99, 1 - 1e-9]))
    below, above = count_tails(values, law.mean(), law.var())
    assert below == pytest.approx(law.cdf(values), rel=1e-4)
    assert above == pytest.approx(law.sf(values - 1), rel=1e-4)


@pytest.mark.parametrize("law", [stats.binom(1, 0.9), stats.binom(4, 0.75)])
def test_a_binomial_count_is_sure_to_be_at_most_its_trials(law):
    values = np.arange(law.support()[1] + 2)
    below, _ = count_tails(values, law.mean(), law.var())
    assert below == pytest.approx(law.cdf(values))
