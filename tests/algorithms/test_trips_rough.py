"""`likelyorigins` with no solved trips."""

import numpy as np
import pytest
import shapely

from support.layers import make_layer, points, squares
from support.running import refusal, run
from support.shapes import SOUTH, WEST, square_shapes

X, Y = [1310, 1730, 1520], [1440, 1380, 1810]


def rough(*outputs, **settings):
    return run("likelyorigins", "OUTPUT", "STATISTICS", *outputs, **{"SERIES": points(X, Y)} | settings)


def km2_for_most_of_the_chance(outcome):
    return outcome.statistics["findings"]["numbers"]["likeliest_zones"]["km2"]


def test_the_offences_alone_give_squares_and_the_source_is_named():
    outcome = rough("REPORT")
    table = outcome.frame().sort_values("rank")
    assert table.geometry.iloc[0].distance(shapely.Point(WEST + 1500, SOUTH + 1500)) < 300
    assert shapely.area(table.geometry.to_numpy()).min() == pytest.approx(250**2)
    assert table.probability.sum() == pytest.approx(0.9, abs=0.01)
    assert table.offences.sum() == 3
    assert "This is rough" in outcome.finding
    assert "2.81 km, as published for 4,041 trips of residential burglars in Tokyo" in outcome.finding
    assert outcome["SEARCH_SHARE"] is None


def test_shorter_or_more_even_trips_and_independent_offences_narrow_the_ground():
    usual, near = rough(), rough(MEDIAN_TRIP=700)
    assert "0.7 km, as you gave it" in near.finding
    assert km2_for_most_of_the_chance(near) < km2_for_most_of_the_chance(usual) / 2
    assert km2_for_most_of_the_chance(rough(DEPENDENCE=0)) < km2_for_most_of_the_chance(usual) / 2
    assert rough(MEDIAN_TRIP=700, LONG_TRIP=800)["TOP_PROBABILITY"] < near["TOP_PROBABILITY"]  # a ring, not a peak


def test_zones_are_weighed_by_their_homes():
    homes = np.arange(9) * 100
    zones = {"ZONES": make_layer(square_shapes(3, 3, 1000), key=range(9), homes=homes), "ZONE_ID": "key"}
    by_size, by_homes = (rough(**zones, **more).frame().sort_values("key") for more in ({}, {"HOMES_FIELD": "homes"}))
    assert by_size.offences.tolist() == [0, 0, 0, 0, 3, 0, 0, 0, 0]
    expected = by_size.probability * homes
    np.testing.assert_allclose(by_homes.probability, expected / expected.sum())
    assert rough(**zones, SERIES=make_layer(zone=[7, 7])).frame().set_index("rank").key[1] == 7


def test_streets_name_the_likeliest_square():
    lines = shapely.linestrings([[(WEST, SOUTH + y), (WEST + 3000, SOUTH + y)] for y in (1400, 1800)])
    assert "Mill Lane" in rough(STREETS=make_layer(lines, road=["Mill Lane"] * 2), STREET_NAME="road").finding


def test_inputs_that_do_not_go_together_are_refused():
    def refused(**settings):
        return refusal("likelyorigins", "OUTPUT", **{"SERIES": points(X, Y)} | settings)

    trips = make_layer(origin=[1], destination=[1])
    assert "(MEDIAN_TRIP) is for a run with no" in refused(TRIPS=trips, ZONES=squares(2, 2, 1000), MEDIAN_TRIP=900)
    assert "(ZONES) is needed" in refused(TRIPS=trips)
    assert "to learn from" in refused(ZONES=make_layer(square_shapes(2, 2, 1000), a=range(4)), ORIGIN_FACTORS="a")
    assert "from 50 to" in refused(MEDIAN_TRIP=2.5)
    assert "needs their median" in refused(LONG_TRIP=900)
    assert "placed by key" in refused(SERIES=make_layer(zone=[1]))
    assert "limit of 1,000" in refused(SERIES=points(np.arange(1001), np.arange(1001)))


def test_zones_that_are_house_plots_are_refused_as_homes():
    plots = {"ZONES": make_layer(square_shapes(2, 2, 20), key=range(4)), "ZONE_ID": "key"}
    assert "point to offenders' homes" in refusal("tripflows", TRIPS=make_layer(origin=[1], destination=[2]), **plots)
