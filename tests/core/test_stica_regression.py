from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.regression.linear_model import OLS

from crimedynamics.algorithms.core.methods.stica import factors
from crimedynamics.algorithms.core.methods.stica import stica_regression as regression
from crimedynamics.algorithms.core.methods.stica.zones import ZoneSearch
from crimedynamics.algorithms.core.space.density import RasterGrid, kernel_density
from support.stica import SIDE, noise, planted, study_of


def random_factors(study, seed):
    rng = np.random.default_rng([seed, 7])
    places = kernel_density(rng.uniform(0, SIDE, (80, 2)), None, study.grid, study.bandwidth).ravel()
    return np.column_stack([rng.random(study.grid.size), places])


def regress(study, values, k=4):
    return regression.stica_regression(study, list(values.T), k, ZoneSearch(starts=2))


@given(st.integers(0, 10**6))
def test_area_is_shared_by_exact_overlap(seed):
    rng, frame = np.random.default_rng(seed), RasterGrid(100, 300, 20, 7, 9)
    discs = shapely.buffer(shapely.points(rng.uniform(80, 320, (4, 2))), rng.uniform(2, 150, 4), quad_segs=3)
    holed = shapely.difference(shapely.box(120, 180, 260, 280), shapely.box(140, 200, 175, 240))
    polygons = np.array([*discs, holed, shapely.reverse(holed), shapely.union(discs[0], shapely.box(0, 0, 120, 200))])
    floors = rng.integers(1, 9, len(polygons)).astype(float)
    centres = frame.centres(np.arange(frame.size))
    expected = (
        shapely.area(shapely.intersection(shapely.box(*(centres - 10).T, *(centres + 10).T)[:, None], polygons))
        @ floors
    )
    found = factors.covered_area(polygons, floors, frame)
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert not found[expected == 0].any()


def test_half_a_kernel_is_inside_at_an_edge_and_a_quarter_at_a_corner():
    study = study_of(*noise(1, 50), 400, 10)
    shares = study.on_grid(factors.kernel_share_inside(study))
    assert [shares[150, 150], shares[0, 150], shares[-1, -1]] == pytest.approx([1, 0.5, 0.25], abs=0.015)


def test_both_models_agree_with_plain_least_squares():
    study = study_of(*planted())
    values = random_factors(study, 1)
    found = regress(study, values)
    labels, ones = found.zoning.labels, np.ones((len(values), 1))
    means = np.array([values[labels == zone].mean(axis=0) for zone in range(4)])[labels]
    for model, r2, design in (
        (found.cell, found.same_periods.cell, values),
        (found.zone, found.same_periods.zone, means),
    ):
        expected = OLS(found.density, np.hstack([ones, design])).fit()
        assert model.estimate == pytest.approx(expected.params)
        assert r2.value == pytest.approx(expected.rsquared_adj)
        assert r2.lower < r2.value < r2.upper
    assert found.same_periods.zones_alone.value == pytest.approx(
        OLS(found.density, np.eye(4)[labels]).fit().rsquared_adj
    )
    assert np.isnan(found.zone.p).all()

    block = found.blocks.of_cell
    design = np.hstack([ones, values])
    left_out = [
        np.linalg.lstsq(design[block != b], found.density[block != b], rcond=None)[0] for b in range(len(found.blocks))
    ]
    squares = ((np.array(left_out) - found.cell.estimate) ** 2).sum(axis=0)
    assert found.cell.se == pytest.approx(
        np.sqrt(squares * (len(found.blocks) - 1) / len(found.blocks)) / (1 - 0.28 / 2)
    )


def test_any_k_less_one_factors_reach_the_zones_ceiling():
    study = study_of(*planted())
    same = regress(study, np.random.default_rng(1).random((study.grid.size, 3))).same_periods
    assert same.zone.value == pytest.approx(same.zones_alone.value, abs=1e-6)
    assert same.zone.value > 0.6 > 0.01 > same.cell.value


def test_on_noise_zoning_gains_only_on_the_periods_it_was_drawn_from():
    studies = [study_of(*noise(seed, 2000)) for seed in range(30)]
    found = [regress(study, random_factors(study, seed)) for seed, study in enumerate(studies)]
    assert np.mean([each.same_periods.gain.value for each in found]) > 0.25
    assert abs(np.mean([each.held_out.gain.value for each in found])) < 0.02
    assert sum(each.held_out.gain.lower > 0 for each in found) <= 2
    assert np.mean([each.corrected.p[1:] < 0.05 for each in found]) <= 0.1


def test_lasting_zones_gain_on_later_periods():
    study = study_of(*planted(years=2))
    assert regress(study, random_factors(study, 1)).held_out.gain.lower > 0.2


def test_constant_and_collinear_factors_get_no_estimate():
    study = study_of(*planted())
    values = random_factors(study, 1)
    found = regress(study, np.column_stack([values, np.full(len(values), 7), values.sum(axis=1)]), 5)
    assert np.isnan(found.cell.estimate).tolist() == [False, False, False, True, True]
    assert found.same_periods.cell.value == pytest.approx(regress(study, values, 5).same_periods.cell.value)


def test_morans_i_is_that_of_row_standardised_rook_weights():
    from libpysal.weights import lat2W

    study = study_of(*noise(1, 50), 300, 150)
    residuals = study.densities().sum(axis=0, dtype=float)
    residuals -= residuals.mean()
    weights = lat2W(20, 20)
    weights.transform = "r"
    found = regression.diagnose(study, residuals)
    assert found.moran == pytest.approx(residuals @ (weights.sparse @ residuals) / (residuals @ residuals))
    assert found.durbin_watson == pytest.approx((np.diff(residuals) ** 2).sum() / (residuals @ residuals))
    assert np.isnan(regression.diagnose(replace(study, cells=np.array([0, 2, 4])), np.array([1.0, -2, 1])).moran)
