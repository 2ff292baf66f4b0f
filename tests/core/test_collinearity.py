import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crimedynamics.algorithms.core.stats.collinearity import independent_columns


@given(st.integers(0, 999), st.integers(1, 8))
def test_a_column_is_kept_where_it_raises_the_rank_whatever_its_unit(seed, rank):
    rng = np.random.default_rng(seed)
    design = rng.integers(-3, 4, (40, rank)) @ rng.integers(-1, 2, (rank, 8))
    ranks = [np.linalg.matrix_rank(design[:, :columns]) for columns in range(1, 9)]
    found = independent_columns(design * 10.0 ** rng.integers(-6, 7, 8))
    assert found.tolist() == np.diff(ranks, prepend=0).astype(bool).tolist()


def test_a_northing_that_varies_by_a_kilometre_is_no_constant():
    northing = 5_700_000 + np.linspace(0, 1000, 50)
    assert independent_columns(np.column_stack([np.ones(50), northing, northing / 1000])).tolist() == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(("spread", "kept"), [(5e-6, True), (1e-7, False)])
def test_a_column_must_vary_by_a_millionth_of_its_size(spread, kept):
    assert independent_columns(np.column_stack([np.ones(500), 1 + spread * np.linspace(-1, 1, 500)]))[1] == kept
