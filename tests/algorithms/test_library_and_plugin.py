"""The library and the plugin give the same results."""

import numpy as np
import pytest
import shapely

from crimedynamics.algorithms import core as cd
from support.running import frame, run
from support.usual import dated, in_districts


@pytest.fixture(scope="module")
def frames():
    return cd.sample_city("small")


def test_the_sample_city_is_the_tools(small_city, frames):
    ours = {"INCIDENTS": frames.incidents, "AREAS": frames.districts, "PLACES": frames.places}
    for output, table in (ours | {"CENSUS": frames.census, "TRIPS": frames.trips}).items():
        layer = frame(small_city[output])
        for name in table.columns.difference(["geometry", "date"]):
            assert table[name].tolist() == layer[name].tolist()
        if output in ours:
            assert shapely.equals(np.array(table.geometry), layer["geometry"].to_numpy()).all()


def test_trends_in_areas(small_city, frames):
    settings = {"PERIOD": "year", "POPULATION": "population", "COVARIATES": ["deprivation"]}
    layer = run("bayesiantrend", "OUTPUT", **in_districts(small_city) | settings).frame()
    incidents = cd.incidents_from_frame(frames.incidents, "date")
    panel = cd.panel_from_incidents(
        incidents, frames.districts, "year", population="population", covariates=["deprivation"]
    )
    assert cd.bayesian_trend(panel).by_area["delta"] == pytest.approx(layer["delta"].to_numpy())


def test_chances_on_the_default_grid(small_city, frames):
    layer = run("spatialmarkov", "OUTPUT", **dated(small_city), PERIOD="month", SIMULATIONS=0).frame()
    grid = cd.panel_on_grid(cd.incidents_from_frame(frames.incidents, "date"))
    assert cd.spatial_markov(grid.panel, 0).p_next == pytest.approx(layer["p_next"].to_numpy())
