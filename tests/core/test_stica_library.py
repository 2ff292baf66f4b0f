"""STICA as a notebook calls it, against scikit-learn, scipy and statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import BallTree

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.methods.stica.density_series import density_series
from crimedynamics.algorithms.core.methods.stica.ground import grid_study
from crimedynamics.algorithms.core.methods.stica.stica import stica
from crimedynamics.algorithms.core.methods.stica.stica_regression import stica_regression
from crimedynamics.algorithms.core.records.incidents import Incidents
from support.stica import DISCS, planted

XY, DAYS = planted()
INCIDENTS = Incidents(xy=XY, times=DAYS.astype("datetime64[s]"))


def quartic_sum(xy, centres, bandwidth):
    distances = BallTree(xy).query_radius(centres, bandwidth, return_distance=True)[1]
    return np.array([((1 - (each / bandwidth) ** 2) ** 2).sum() for each in distances]) * 3e6 / np.pi / bandwidth**2


def test_each_months_density_is_the_quartic_sum_over_scikit_learns_neighbours():
    found = density_series(INCIDENTS)
    study, month = found.study, DAYS.astype("datetime64[M]").astype(int) % 12
    centres = study.grid.centres(study.cells)
    assert study.timeline.labels[:2] == ["Jan 2021", "Feb 2021"]
    for step in (0, 4):
        expected = quartic_sum(XY[month == step], centres, study.bandwidth)
        np.testing.assert_allclose(found.bands[step], expected, rtol=1e-5, atol=1e-5)


def test_the_zones_are_where_kmeans_and_scipys_medians_lead():
    found = stica(grid_study(INCIDENTS, bandwidth=250, cell_size=60), 4)
    zoning, curves = found.zonings[0], found.study.densities().T.astype(float)
    centres = KMeans(4, n_init=3, random_state=0).fit(curves).cluster_centers_

    def median(members):
        def total(point):
            distances = np.maximum(np.linalg.norm(members - point, axis=1), 1e-12)
            return distances.sum(), ((point - members) / distances[:, None]).sum(axis=0)

        return minimize(total, members.mean(axis=0), jac=True).x

    for _ in range(12):
        labels = cdist(curves, centres).argmin(axis=1)
        centres = np.array([median(curves[labels == zone]) for zone in range(4)])
    assert adjusted_rand_score(labels, zoning.labels) > 0.99
    assert zoning.mean_distance == pytest.approx(cdist(curves, centres).min(axis=1).mean(), rel=1e-4)
    assert sorted(peak.step + 1 for peak in found.peaks[0] if peak.verdict == "own") == sorted(DISCS.values())


def test_the_regression_on_places_equals_statsmodels():
    bars = np.array(list(DISCS), float)
    found = stica_regression(INCIDENTS, [bars])
    centres, bandwidth = found.study.grid.centres(found.study.cells), found.study.bandwidth
    theirs = sm.OLS(quartic_sum(XY, centres, bandwidth), sm.add_constant(quartic_sum(bars, centres, bandwidth))).fit()
    np.testing.assert_allclose(found.cell.estimate, theirs.params, rtol=1e-5)
    assert found.same_periods.cell.value == pytest.approx(theirs.rsquared_adj, rel=1e-5)


def test_a_part_month_is_left_out_and_one_month_is_refused():
    cut = INCIDENTS.take(np.datetime64("2021-12-10") > DAYS)
    assert density_series(cut).study.timeline.periods.span == "Jan 2021 to Nov 2021"
    with pytest.raises(UserError, match="two whole months"):
        stica(INCIDENTS.take(np.datetime64("2021-02-10") > DAYS))
