import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.space.density import RasterGrid, choose_bandwidth, kernel_density, south_to_north


def test_one_incident_peaks_at_the_papers_figure_and_integrates_to_one():
    point = np.array([[500_010.0, 4_000_010.0]])
    density = kernel_density(point, None, RasterGrid.covering(point, 20, 200), 200)
    assert density.max() == pytest.approx(23.87, abs=0.005)
    assert density.sum() * 0.02**2 == pytest.approx(1, abs=1e-4)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.floats(5, 900), st.integers(0, 60), st.integers(1, 25))
def test_every_cell_equals_the_formula_in_any_row_order(seed, bandwidth, size, columns):
    random = np.random.default_rng(seed)
    frame = RasterGrid(1000, 2000, 30, 17, columns)
    xy = random.uniform((700, 1200), (2000, 2300), (size, 2)).round(-(seed % 3))
    weights = random.integers(0, 4, size)
    squared = ((frame.centres(np.arange(frame.size))[:, None] - xy) ** 2).sum(axis=2) / bandwidth**2
    expected = np.where(squared < 1, (1 - squared) ** 2, 0) @ weights * 3 / (np.pi * (bandwidth / 1000) ** 2)
    density = kernel_density(xy, weights, frame, bandwidth)
    np.testing.assert_allclose(density.ravel(), expected, rtol=1e-9, atol=1e-9)
    assert (kernel_density(xy[::-1], weights[::-1], frame, bandwidth) == density).all()


def test_a_frame_holds_its_points():
    xy = np.array([[0.0, 0.0], [100, 250], [-30, 99.9999]])
    frame = RasterGrid.covering(xy, 50)
    assert frame.centres(frame.cell_of(xy)).tolist() == [[25, 25], [125, 275], [-25, 125]]
    assert frame.cell_of(np.array([[150.0, 0], [0, -1]])).tolist() == [-1, -1]


def test_the_bandwidth_follows_the_rule_and_ignores_far_points_and_other_towns():
    town = np.random.default_rng(1).uniform(0, 5000, (4800, 2))
    # 400 a period on 25 km2: ten neighbours lie within sqrt(10 / 16 / pi) km = 446 m.
    assert choose_bandwidth(town, periods=12) == 500
    assert choose_bandwidth(np.vstack([town, town[:20] * 40]), periods=12) == 500
    assert choose_bandwidth(np.vstack([town, town + 80_000]), periods=12) == 500
    assert choose_bandwidth(town, np.full(4800, 25), periods=12) == 200
    assert choose_bandwidth(town.round(-3)) == 1000
    assert choose_bandwidth(town[:1]) == 50


def test_kernels_that_would_take_hours_are_refused():
    xy = np.random.default_rng(1).uniform(0, 4000, (50_000, 2))
    with pytest.raises(UserError, match=r"CELL_SIZE\) to 10 m"):
        kernel_density(xy, None, RasterGrid.covering(xy, 2), 2000)


def test_many_points_are_sorted_as_few_are():
    xy = np.random.default_rng(1).integers(0, 300, (250_000, 2)).astype(float)
    ties = np.random.default_rng(2).random(len(xy))
    assert (south_to_north(xy, ties) == np.lexsort((ties, *xy.T))).all()
