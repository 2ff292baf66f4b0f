"""Risk terrain, against planted factors, random places and statsmodels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from crimedynamics.algorithms.core.methods.patrol import terrain_model
from crimedynamics.algorithms.core.methods.patrol.exposure import nearest
from crimedynamics.algorithms.core.methods.patrol.risk_terrain import TERRAIN, risk_terrain
from crimedynamics.algorithms.core.methods.patrol.terrain_ground import TerrainSettings, forms_of, lay_ground
from crimedynamics.algorithms.core.methods.patrol.terrain_model import Candidate, Sample, fit_terrain
from crimedynamics.algorithms.core.methods.stica.factors import FactorLayer
from support.cities import CRS, city, shapes
from support.patrol import along, dated, offences, with_factor
from support.shapes import SOUTH, WEST

CORNER, SIDE = np.array([WEST, SOUTH]), 7000


def even(rng, size):
    return dated(rng.uniform(0, SIDE, (size, 2)), rng)


def scattered(rng, title, size=50):
    return FactorLayer(title, "points", CORNER + rng.uniform(0, SIDE, (size, 2)))


@pytest.mark.parametrize(("metres", "risk"), [(150, 3), (300, 2), (250, 0.4)])
def test_a_planted_factor_is_recovered_among_others(metres, risk):
    rng = np.random.default_rng(1)
    factors = [scattered(rng, title) for title in "abc"]
    table = with_factor(even(rng, 20_000), factors[1].geometry, metres, risk, rng)
    terrain = risk_terrain(offences(table), factors)
    (effect,) = terrain.kept
    assert (effect.factor, effect.candidate.form, effect.candidate.distance) == (1, "proximity", metres)
    assert effect.risk.value == pytest.approx(risk, rel=0.2)
    assert effect.risk.lower < risk < effect.risk.upper
    assert all(other.risk.lower < 1 < other.risk.upper for other in terrain.effects[1:])
    assert terrain.risk.mean() == pytest.approx(1)
    assert terrain.held_out.beats_chance == terrain.high.any() == (risk > 1)


def test_the_fit_equals_a_poisson_regression_with_dummies():
    sm = pytest.importorskip("statsmodels.api")
    rng, stratum = np.random.default_rng(2), np.arange(3000) // 100
    exposed, control = rng.random(3000) < 0.1 + stratum / 100, rng.normal(size=(3000, 1))
    counts = rng.poisson(np.exp(rng.normal(size=30)[stratum] + 0.8 * exposed + 0.3 * control[:, 0]))
    sample = Sample.of(np.ones(3000, bool), counts, control, stratum, stratum)
    (effect,) = fit_terrain(sample, [[Candidate("proximity", 100, 1, exposed.astype(float))]])
    theirs = sm.GLM(counts, np.column_stack([exposed, control, np.eye(30)[stratum]]), sm.families.Poisson()).fit()
    assert np.log(effect.risk.value) == pytest.approx(theirs.params[0], abs=1e-3)


def test_a_copy_of_a_factor_is_not_counted_twice():
    rng = np.random.default_rng(3)
    factor = scattered(rng, "bars")
    table = with_factor(even(rng, 10_000), factor.geometry, 200, 3, rng)
    (effect,) = risk_terrain(offences(table), [factor, factor]).kept
    assert effect.risk.lower < 3 < effect.risk.upper


def test_places_get_no_credit_for_lying_in_the_busy_half_of_town():
    rng = np.random.default_rng(4)
    table = pd.concat([even(rng, 3000), dated(rng.uniform(0, [SIDE / 2, SIDE], (9000, 2)), rng)])
    western = FactorLayer("west", "points", CORNER + rng.uniform(0, [SIDE / 2, SIDE], (60, 2)))
    assert risk_terrain(offences(table), [western]).kept == []


def test_the_held_out_map_knows_nothing_of_later_incidents():
    rng = np.random.default_rng(5)
    factor, table = scattered(rng, "late"), even(rng, 9000)
    later = with_factor(even(rng, 60_000).query("date >= '2023-09-15'"), factor.geometry, 200, 10, rng)
    terrain = risk_terrain(
        offences(pd.concat([table.query("date < '2023-09-15'"), later.sample(3000, random_state=1)])),
        [factor],
    )
    assert len(terrain.kept) == 1
    assert terrain.held_out.methods[TERRAIN].pai.value < 1.4


def test_lines_polygons_and_rasters_are_factors():
    rng = np.random.default_rng(6)
    roads = shapely.linestrings([[CORNER + (x, 0), CORNER + (x, SIDE)] for x in (1230, 3570, 5810)])
    parks = shapely.buffer(shapely.points(scattered(rng, "", 15).geometry), 150)

    def stripes(xy):
        return np.sin(xy[:, 1] / 100)

    table = even(rng, 60_000)
    xy = table[["x", "y"]].to_numpy()
    near = [shapely.dwithin(shapely.points(xy), shapely.union_all(own), 200) for own in (roads, parks)]
    table = table[rng.random(len(table)) < 2.0 ** (np.sum([*near, stripes(xy) > 0.707], axis=0) - 3)]
    raster = FactorLayer("stripes", "raster", np.zeros(0), lambda grid: stripes(grid.centres(np.arange(grid.size))))
    factors = [FactorLayer("roads", "lines", roads), FactorLayer("parks", "polygons", parks), raster]
    found = sorted(risk_terrain(offences(table), factors).kept, key=lambda effect: effect.factor)
    assert [effect.candidate.distance for effect in found[:2]] == [200, 200]
    assert found[2].candidate.form == "high"
    assert all(effect.risk.lower < 2 < effect.risk.upper for effect in found)


@given(st.integers(0, 1000))
def test_distance_to_polygons_equals_shapelys(seed):
    rng = np.random.default_rng(seed)
    polygons, xy = shapely.buffer(shapely.points(rng.uniform(0, 100, (3, 2))), 20), rng.uniform(0, 100, (30, 2))
    exact = shapely.distance(shapely.points(xy), shapely.union_all(polygons))
    assert nearest(FactorLayer("", "polygons", polygons), xy) == pytest.approx(exact)


def test_places_scattered_along_vancouvers_streets_are_no_factor(data):
    rng, thefts = np.random.default_rng(7), offences(city("vancouver"))
    streets = shapes("vancouver/vancouver.gpkg", CRS["vancouver"]).geometry.values
    ground = lay_ground(thefts, TerrainSettings(), None, None)
    sample = ground.sample(ground.count(thefts), ground.active(thefts))
    factors = (FactorLayer("", "points", along(streets, size, rng)) for size in (100, 1000) * 5)
    assert sum(fit_terrain(sample, [forms_of(factor, ground, TerrainSettings())])[0].kept for factor in factors) <= 1


def test_the_test_begins_after_two_thirds_of_the_incidents_not_of_the_rows():
    rng = np.random.default_rng(6)
    factors, rows = [scattered(rng, "a")], offences(even(rng, 600))
    counts = np.where(rows.times < np.sort(rows.times)[200], 6, 1)
    counted, one_each = replace(rows, stated_counts=counts), rows.take(np.repeat(np.arange(600), counts))
    first, second = (risk_terrain(own, factors).held_out.first_day for own in (counted, one_each))
    assert first == second


def test_a_fit_that_does_not_converge_keeps_no_factor_and_names_it(monkeypatch):
    rng = np.random.default_rng(3)
    factor = scattered(rng, "bars")
    incidents = offences(with_factor(even(rng, 10_000), factor.geometry, 200, 3, rng))
    assert risk_terrain(incidents, [factor]).unsettled == []
    monkeypatch.setattr(terrain_model, "_SETTLED_STEP", 0)
    terrain = risk_terrain(incidents, [factor])
    assert (terrain.kept, terrain.unsettled) == ([], ["bars"])
