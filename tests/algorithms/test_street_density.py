"""Crime along streets, run as users run it."""

import numpy as np
import pytest
import shapely

from support.layers import make_layer, points
from support.running import TEMPORARY, refusal, run
from support.shapes import SOUTH, WEST
from support.streets import street_grid

LINES = [
    "MULTILINESTRING ((0 500, 700 500), (701 500, 1200 500))",
    "MULTILINESTRING ((400 0, 400 1000))",
    "MULTILINESTRING ((3000 0, 3000 100))",
]
X, Y = [600, 600, 610, 400, 400, 2000], [510, 510, 490, 500, 900, 2000]


def streets():
    shapes = shapely.transform(shapely.from_wkt(LINES), lambda xy: xy + np.array([WEST, SOUTH]))
    return make_layer(shapes, name=["Main St", "Oak Ave", None], lanes=[4, 2, 1])


def mapped(*outputs, **parameters):
    return run("streetdensity", "OUTPUT", *outputs, **{"INCIDENTS": points(X, Y), "STREETS": streets()} | parameters)


def test_pieces_hold_every_near_incident_and_the_report_says_where():
    outcome = mapped("STATISTICS", LENGTH=10)
    table = outcome.frame()
    assert (outcome["USED"], outcome["FAR"]) == (5, 1)
    assert "over 200 m from any street (1)" in outcome.log
    assert table.groupby("street")["count"].sum().to_dict() == {"Main St": 3.5, "Oak Ave": 1.5}
    assert table["length"].max() <= 10.001
    assert table.density @ table["length"] / 1000 == pytest.approx(5, rel=1e-3)
    assert outcome["MAX_DENSITY"] == table.density.max()
    assert "the place with most incidents is Main St at Oak Ave (east): 3 of them" in outcome.finding


def test_whole_lines_keep_their_fields_and_have_the_density_at_their_middle():
    table = mapped(LENGTH=0, BANDWIDTH=100).frame()
    assert list(table.lanes) == [4, 2, 1]
    assert list(table["count"]) == [3.5, 1.5, 0]
    peak = 1000 * 15 / 16 / 100
    assert list(table.density) == pytest.approx([peak * (2 + (1 - 0.105**2) ** 2), peak / 2, 0], rel=2e-3)


def test_degrees_row_order_counts_and_weights():
    import processing

    plain = mapped().frame()
    degrees = processing.run(
        "native:reprojectlayer", {"INPUT": streets(), "TARGET_CRS": "EPSG:4326", "OUTPUT": TEMPORARY}
    )
    other = mapped(STREETS=degrees["OUTPUT"], INCIDENTS=points(X[::-1], Y[::-1])).frame()
    np.testing.assert_allclose(other[["count", "density"]], plain[["count", "density"]], atol=1e-4)
    totals = points(X[1:], Y[1:], n=[2, 1, 1, 1, 1], harm=[3] * 5)
    weighed = mapped("STATISTICS", INCIDENTS=totals, COUNT_FIELD="n", WEIGHT_FIELD="harm")
    np.testing.assert_allclose(weighed.frame()[["count", "density"]], plain[["count", "density"]] * [1, 3], atol=1e-4)
    assert "the place with most weight" in weighed.finding


def test_nothing_after_the_last_day_counts():
    dated = points(X, Y, date=["2020-01-05"] * 3 + ["2020-03-01"] * 3)
    outcome = mapped(INCIDENTS=dated, DATE_FIELD="date", END="2020-01-31")
    assert (outcome["USED"], outcome["FAR"], outcome.frame()["count"].sum()) == (3, 0, 3)


def test_a_likely_default_geocode_and_streets_that_do_not_join_are_pointed_out():
    x, y = np.append(np.random.default_rng(0).uniform(0, 1000, (2, 200)), np.full((2, 40), 450), axis=1)
    apart = shapely.transform(street_grid(10, corner=(WEST, SOUTH)), lambda xy: xy + np.array([[5], [-5]] * 220))
    outcome = mapped("STATISTICS", INCIDENTS=points(x, y), STREETS=make_layer(apart[:110]))
    assert "where a geocoder puts" in outcome.finding
    assert "largest connected part" in outcome.log


def test_refusals_give_advice_that_works():
    far = {"INCIDENTS": points([5000], [50]), "STREETS": streets()}
    assert "half are over 2,000 m away" in refusal("streetdensity", **far)
    assert mapped(**far, MAX_DISTANCE=2500)["USED"] == 1
    assert "Use longer pieces" in refusal("streetdensity", **far, LENGTH=0.001)
    assert "holds no lines" in refusal("streetdensity", **far | {"STREETS": points([1], [1])})


def test_the_kernel_and_the_crossings():
    def on_oak_ave(**parameters):
        table = mapped(INCIDENTS=points([430], [500]), LENGTH=1, **parameters).frame().query("street == 'Oak Ave'")
        return table.density @ table["length"] / 1000

    # Of what reaches the crossing, two of three other streets take a third each, or two of four take a half.
    beyond = (1 - 0.2) ** 3 * (8 + 9 * 0.2 + 3 * 0.2**2) / 16
    assert on_oak_ave() == pytest.approx(2 / 3 * beyond, rel=0.01)
    assert on_oak_ave(METHOD="continuous") == pytest.approx(beyond, rel=0.01)
    assert on_oak_ave(CROSSINGS="bridges") == 0
