"""The highest few values are those that a plain sort gives."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from crimedynamics.algorithms.core.stats.ranking import highest


@given(st.lists(st.sampled_from([np.nan, -np.inf, -1.0, 0.0, 1.0, 2.5, np.inf]), max_size=60), st.integers(0, 70))
def test_the_highest_pass_over_nan_and_keep_ties_in_their_order(values, most):
    known = [position for position, value in enumerate(values) if not np.isnan(value)]
    expected = sorted(known, key=lambda position: -values[position])[:most]
    assert highest(np.array(values), most).tolist() == expected
