"""`stica` with CYCLE=week."""

import numpy as np
import pytest
import shapely

from support.layers import make_layer, points, squares
from support.running import refusal, run
from support.shapes import SOUTH, WEST
from support.stica import STREETS, read_raster, town_by_the_hour, with_shuffled_hours

TOWN = town_by_the_hour(size=2400)


def inputs(times=TOWN.times, **columns):
    return {"INCIDENTS": points(*TOWN.xy.T, date=times, **columns), "DATE_FIELD": "date", "CYCLE": "week"}


def row_at(zones, street):
    x, y = STREETS[street][0]
    (row,) = zones[shapely.contains_xy(zones.geometry, WEST + x + 1, SOUTH + y + 1)].itertuples()
    return row


@pytest.fixture(scope="module")
def town():
    offences = np.repeat(["Burglary", "Assault", "Shoplifting"], [2400, 800, 800]).astype(object)
    outputs = "OUTPUT", "RASTER", "TABLE", "LINEAGE", "STATISTICS", "REPORT"
    return run("stica", *outputs, **inputs(type=offences), CATEGORY_FIELD="type", CLUSTERS="3,4")


def test_each_zone_has_its_name_offences_and_shift(town):
    zones = town.frame().query("k == 3")
    night, shops = row_at(zones, "nightlife"), row_at(zones, "shopping")
    assert (night.zone, night.name, night.shift) == ("A", "Nightlife hours", "21:00 to 05:00")
    assert (shops.name, shops.shift) == ("Shopping hours", "12:00 to 20:00")  # the city's, an hour from its own
    assert "most incidents there is 21:00 to 05:00, above all on Friday and Saturday nights." in town.finding
    summary = town.statistics["findings"]["tables"][0]["columns"]
    offences = dict(zip(summary["Zone"], summary["Main offences"]))
    assert offences["A: Nightlife hours"].startswith("Assault")
    assert offences[f"{shops.zone}: Shopping hours"].startswith("Shoplifting")


def test_the_curves_count_the_incidents_in_the_outlines(town):
    zones, curves = town.frame(), town.frame("TABLE")
    assert curves.groupby(["k", "zone"]).size().tolist() == [16] * 7
    inside = shapely.contains_xy(zones.geometry[0], *(TOWN.xy + np.array([WEST, SOUTH])).T)
    hour = TOWN.times[inside].astype("datetime64[h]").astype(int) % 24
    own = curves.query("k == 3 and zone == 'A'")
    assert own[own.peak == 1].incidents.sum() == pytest.approx(((hour >= 22) | (hour < 4)).sum(), abs=3)
    assert own.label[own.centre.idxmax()].startswith("Fri and Sat nights")
    assert ((own.lower <= own.centre) & (own.centre <= own.upper)).all()
    bands, x, y = read_raster(town["RASTER"])
    assert (shapely.contains_xy(zones.geometry[0], x, y) == (bands[0] == 1)).all()
    assert set(town.frame("LINEAGE").zone) == set("ABCD")


def test_areas_are_zoned_by_their_hours():
    outcome = run("stica", "OUTPUT", "REPORT", **inputs(), AREAS=squares(3, 3, 1000), ZONE_FROM="areas", CLUSTERS="3")
    zones = outcome.frame()
    assert (row_at(zones, "nightlife").name_3, row_at(zones, "shopping").name_3) == (
        "Nightlife hours",
        "Shopping hours",
    )


def test_shuffled_hours_get_one_sentence_and_no_names():
    outcome = run("stica", "OUTPUT", "STATISTICS", **inputs(with_shuffled_hours(TOWN.times, np.random.default_rng(1))))
    assert outcome.finding.startswith("No zone was found to keep hours of its own")
    assert set(outcome.frame().name) == {"No hours of its own"}


def test_what_cannot_be_done_by_the_hour_is_refused():
    assert "known only to the day" in refusal("stica", "OUTPUT", **inputs(TOWN.times.astype("datetime64[D]")))
    assert "set CYCLE to none" in refusal("stica", "OUTPUT", **inputs(), SERIES=squares(1, 1, 10))


def test_the_offence_table_groups_a_zones_offences_and_an_area_key_zones_a_table():
    offences = make_layer(category=["a", "b", "c"], group=["Property", "Property", "Violence"])
    given = inputs(type=np.repeat(["a", "c", "b"], [2400, 800, 800]), beat=(TOWN.xy // 1000 @ [1, 3]).astype(int))
    outcome = run(
        "stica", "STATISTICS", **given, CATEGORY_FIELD="type", OFFENCES=offences, AREA_FIELD="beat", CLUSTERS="3"
    )
    summary = outcome.statistics["findings"]["tables"][0]["columns"]
    assert (summary["Leading place"][0], summary["Main offences"][0][:8]) == ("Beat 0", "Violence")
