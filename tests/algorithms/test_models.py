"""The ready-made models, headless."""

import pytest
import shapely

from support.running import TEMPORARY, frame, open_layer, qgis_process, refusal, run
from support.usual import usual_inputs


def test_patrol_areas_cover_the_likely_cells(small_city, tmp_path):
    outputs = {"chances": tmp_path / "chances.gpkg", "patches": tmp_path / "patches.gpkg"}
    outcome = qgis_process("patrolareas", **usual_inputs("patrolareas", small_city), LEAST_CHANCE=0.6, **outputs)
    cells = outcome.frame("chances").query("p_next >= 0.6")
    assert outcome.frame("patches")["km2"].sum() == pytest.approx(shapely.area(cells.geometry).sum() / 1e6)
    assert len(cells) > len(outcome.frame("patches")) > 0
    assert open_layer(outcome["chances"]).renderer().classAttribute() == "p_next"


def test_a_models_defaults_hold_where_nothing_is_given(small_city):
    outcome = run("patrolareas", "chances", "patches", **usual_inputs("patrolareas", small_city))
    cells = outcome.frame("chances").query("p_next >= 0.5")
    assert outcome.frame("patches")["km2"].sum() == pytest.approx(shapely.area(cells.geometry).sum() / 1e6)


def test_local_hot_spots_lie_in_the_boundary(city, tmp_path):
    inputs = usual_inputs("localhotspots", city)
    outcome = qgis_process(
        "localhotspots", **inputs, patterns=TEMPORARY, hot_now=tmp_path / "hot.gpkg", report=tmp_path / "report.html"
    )
    hot = outcome.frame("hot_now")
    assert len(hot) > 0
    assert hot["pattern"].str.endswith("hot spot").all()
    assert shapely.intersects(hot.geometry, frame(inputs["BOUNDARY"]).geometry[0]).all()
    assert "hot spots" in (tmp_path / "report.html").read_text()


def test_rising_areas_include_the_planted_one(city, tmp_path):
    outcome = qgis_process(
        "risingareas", **usual_inputs("risingareas", city), trends=TEMPORARY, rising=tmp_path / "rising.gpkg"
    )
    rising = outcome.frame("rising")
    assert rising.planted[rising.delta.idxmax()] == "rising"


def test_rising_areas_name_the_measure_that_has_no_columns(city):
    inputs = usual_inputs("risingareas", city) | {"MEASURE": "arson"}
    assert "arson" in refusal("risingareas", "trends", "rising", **inputs)
