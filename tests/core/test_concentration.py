"""Concentration beside chance."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crimedynamics.algorithms.core.methods.hotspots.concentration import concentration


@given(st.lists(st.integers(0, 30), min_size=1, max_size=30).filter(any))
def test_concentration_equals_brute_force(values):
    counts = np.array(values)
    found = concentration(counts, 0, np.random.default_rng(1))
    assert found.gini.value == pytest.approx(np.abs(counts[:, None] - counts).mean() / 2 / counts.mean(), abs=1e-12)
    running = np.cumsum(np.sort(counts)[::-1])
    assert found.needed.tolist() == [1 + int((100 * running < share * counts.sum()).sum()) for share in (25, 50, 80)]
    assert found.cumulative_share[np.argsort(found.rank)] == pytest.approx(running / counts.sum())


@pytest.mark.parametrize("all_places", [True, False])
def test_chance_explains_sparse_random_incidents(all_places):
    rng, results = np.random.default_rng(4), []
    for _ in range(40):
        counts = np.bincount(rng.integers(1000, size=300), minlength=1000)
        results.append(concentration(counts, 39, rng, all_places=all_places))
    assert sum(found.p <= 0.05 for found in results) <= 5
    assert np.mean([found.gini.value - found.chance_gini.value for found in results]) == pytest.approx(0, abs=0.005)
    assert not all_places or results[0].gini.value > 0.75 > 0.3 > results[0].generalised_gini
