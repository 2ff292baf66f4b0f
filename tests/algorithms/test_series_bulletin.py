import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from qgis.core import QgsFeatureRequest, QgsProcessingFeatureSourceDefinition, QgsProject

from support.layers import points, saved
from support.running import refusal, run
from support.series import planted_series
from support.sprees import NOW, joined, spree, town


@pytest.fixture(scope="module")
def table():
    """The first ten rows are a series of robberies at bus stops."""
    rng = np.random.default_rng(3)
    series = planted_series(rng, (3000, 3000), NOW - pd.Timedelta(days=39), metres=250)
    table = joined(series, town(rng, 1200))
    premises = np.where(
        table.index < 10, "bus stop", rng.choice(["street", "shop", "bus stop"], len(table), p=[0.6, 0.3, 0.1])
    )
    return table.assign(premises=premises, number=[f"23-{row}" for row in table.index], address="1124 ELM ST APT 3B")


def layer_of(table, written="%Y-%m-%d %H:%M"):
    columns = {name: table[name] for name in table.columns.difference(["x", "y", "date"])}
    return points(table.x, table.y, date=table.date.dt.strftime(written), **columns)


def inputs(table, cases=6, written="%Y-%m-%d %H:%M"):
    incidents = layer_of(table, written)
    chosen = incidents.materialize(QgsFeatureRequest().setFilterFids(list(range(1, cases + 1))))
    return {
        "INCIDENTS": incidents,
        "CASES": chosen,
        "DATE_FIELD": "date",
        "CATEGORY_FIELD": "category",
        "ID_FIELD": "number",
    }


def bulletin(*outputs, **parameters):
    return run("seriesbulletin", "OUTPUT", "SIMILAR", "ZONE", "STATISTICS", *outputs, **parameters)


def page_text(result):
    return re.sub(r'src="data:[^"]*"', "", Path(result["REPORT"]).read_text(encoding="utf-8")).partition("</style>")[2]


def test_a_bulletin_numbers_its_cases_and_finds_the_rest(table, tmp_path):
    given = inputs(table) | {
        "MATCH_FIELDS": ["premises", "address"],
        "TITLE": "Bus stop robberies",
        "NOTE": "Call 4410.",
    }
    records = saved(given["INCIDENTS"], tmp_path / "records.gpkg")
    run("setupagency", INCIDENTS=records, NAME="Town", UNITS="us", CLOCK="12", OUTPUT=tmp_path / "town.json")
    result = bulletin("REPORT", **given, AGENCY=tmp_path / "town.json")
    cases, similar, zones = result.frame(), result.frame("SIMILAR"), result.frame("ZONE")
    cases, similar = cases.sort_values("date"), similar.sort_values("rank", ignore_index=True)
    assert cases.iloc[:, -2].tolist() == [1, 2, 3, 4, 5, 6]
    assert cases.date.tolist() == sorted(table.date[:6].dt.strftime("%Y-%m-%d %H:%M"))
    assert set(similar.number[:4]) >= {"23-6", "23-7", "23-9"}  # the fourth lies over three standard deviations out
    assert (set(similar.category), similar["rank"].tolist()[:3]) == ({"robbery"}, [1, 2, 3])
    assert "after the last case" in similar.why[0]
    assert "same premises" in similar.why[0]
    assert zones.chance.tolist() == [0.8, 0.5]
    assert shapely.minimum_bounding_radius(zones.geometry[0]) == pytest.approx(result["RADIUS"])
    assert result["DAYS"] == pytest.approx((table.date[5] - table.date[0]) / pd.Timedelta(days=1) * (5**0.2 - 1))
    assert result.finding.startswith("6 robberies in ")
    assert re.search(
        r'Premises is "bus stop" in 6 of 6, against 1\d% of other robberies[^.]*\. That is unusual', result.finding
    )
    page = page_text(result)
    assert re.search("<h1>Bus stop robberies</h1>.*Call 4410", page, re.DOTALL)
    assert "Likely home zones" not in page
    assert not re.search(r"1124|3B|\d m\b|\d\d:\d\d(?! [ap]m)", page.partition("The data, and what")[0])


def test_a_selection_is_read_with_the_dates_of_the_whole_layer(table, tmp_path):
    early = table.assign(
        date=table.date.where(table.index >= 10, pd.Series(pd.date_range("2023-11-02 20:00", periods=10)))
    )
    layer = QgsProject.instance().addMapLayer(layer_of(early, "%d/%m/%Y %H:%M"))
    layer.selectByIds([1, 2, 4])
    chosen = QgsProcessingFeatureSourceDefinition(layer.id(), selectedFeaturesOnly=True)
    result = bulletin(INCIDENTS=layer, CASES=chosen, DATE_FIELD="date")
    QgsProject.instance().removeMapLayer(layer)
    assert result.statistics["subject"] == "3 cases, 2 Nov 2023 to 5 Nov 2023"
    assert "With only 3 cases to go by" in result.finding
    assert "Those days have passed" in result.finding
    assert not {"23-0", "23-1", "23-3"} & set(result.frame("SIMILAR").number)


def test_cases_that_are_not_among_the_incidents_give_the_same_zone(table):
    among, apart = bulletin(**inputs(table)), bulletin(**inputs(table) | {"INCIDENTS": layer_of(table[6:])})
    assert apart.frame("ZONE").equals(among.frame("ZONE"))
    ranked = [result.frame("SIMILAR").sort_values("rank").number.tolist() for result in (among, apart)]
    assert ranked[0] == ranked[1] != []


def test_an_alerts_cases_and_a_chain_each_make_a_bulletin(tmp_path):
    rng = np.random.default_rng(5)
    table = joined(town(rng, 900), spree(rng, (900, 900), 9, 150), spree(rng, (5000, 5000), 7, 150, category="theft"))
    given = {"INCIDENTS": saved(layer_of(table), tmp_path / "in.gpkg"), "DATE_FIELD": "date"}
    alerts = run("alerts", "OUTPUT", **given, CATEGORY_FIELD="category", SIMULATIONS=99, CASES=tmp_path / "cases.gpkg")
    first, second = (bulletin(**given, CASES=alerts["CASES"], **more) for more in ({}, {"SERIES": 2}))
    assert [first["COUNT"], second["COUNT"]] == alerts.frame().observed.tolist()[:2]
    assert "This is alert 1; SERIES chooses another" in first.log
    assert "has no alert 9" in refusal("seriesbulletin", **given, CASES=alerts["CASES"], SERIES=9)
    chains = run("nearrepeat", "OUTPUT", **given, SIMULATIONS=19)
    longest = chains.frame().sort_values("chain_size", ascending=False).iloc[0]
    assert bulletin(**given, CASES=chains["OUTPUT"], SERIES=int(longest.chain))["COUNT"] == longest.chain_size


def test_time_windows_come_from_an_end_or_from_its_time_alone(table):
    nights = pd.Series(pd.date_range("2023-11-02 22:00", periods=10, freq="3D"))
    table = table.assign(date=table.date.where(table.index >= 10, nights))
    ends = table.date + pd.Timedelta(hours=4)
    given = inputs(table.assign(end=ends.astype(str), end_time=ends.dt.strftime("%H:%M")))
    assert "All 6 fell from 22:00 to 23:00" in bulletin(**given).finding
    by_date, by_time = bulletin(**given, END_FIELD="end").finding, bulletin(**given, END_TIME_FIELD="end_time").finding
    assert re.search(r"By their time windows, about [45] of the 6 fell from 2[23]:00 to 0[12]:00", by_date)
    assert by_time == by_date


def test_the_home_zones_are_a_second_page_with_a_named_or_given_distance(table):
    def page(**more):
        return " ".join(bulletin(**inputs(table), **more).statistics["parts"]["Likely home zones"]["sentences"])

    assert "Tokyo" in page(HOME_ZONES=True)
    assert "0.8 km, as you gave it" in page(MEDIAN_TRIP=800)


def test_cases_at_one_point_get_a_zone_that_is_not_centred_on_it(table):
    table = table.copy()
    table.loc[:5, ["x", "y"]] = 3020.0
    result = bulletin("REPORT", **inputs(table))
    zone, case = result.frame("ZONE").geometry[0], result.frame().geometry[0]
    assert 80 < result["RADIUS"] < 150
    assert 10 < zone.centroid.distance(case) < 40


def test_months_give_zones_but_no_span(table):
    result = bulletin(**inputs(table, written="%Y-%m"))
    assert "no span of days can be given, as the cases are not dated to the day" in result.finding
    assert (result["DAYS"], result["COUNT"]) == (None, 6)


@pytest.mark.parametrize("category_field", ["category", ""])
def test_a_sensitive_series_shows_but_no_household_and_no_lone_incident_does(table, category_field):
    table = table.replace({"category": {"robbery": "Rape"}}).rename(columns={"category": "offence"})
    table["address"] = [f"{1101 + row} ELM ST" if row < 6 else f"{row} LARCH ST" for row in table.index]
    more = {"CATEGORY_FIELD": "offence" * bool(category_field)}
    result = bulletin(**inputs(table) | more)
    assert "Elm St" in result.finding
    assert "Larch" not in json.dumps(result.statistics)
    assert len(result.frame("SIMILAR"))
    table.loc[:4, ["x", "y"]] = 3020.0
    assert "would point to a household" in refusal("seriesbulletin", **inputs(table) | more)


def test_a_household_within_a_sensitive_series_has_no_block_and_no_close_dot(table):
    table = table.copy()
    table.loc[:8, ["category", "address", "x", "y"]] = "Rape", "17 Larch Close", 3100.0, 3100.0
    table.loc[7:8, "address"], table.loc[7:8, "y"] = ["501 Oak St", "901 Pine St"], [4000.0, 4900.0]
    result = bulletin(**inputs(table, 9))
    shown = json.dumps(result.statistics)
    assert re.match(r"9 incidents of rape in \d+ days, around ", result.finding)
    assert not re.search("Larch|Oak St|Pine St", shown)
    assert "drawn to the nearest 250 m" in shown


def test_the_heading_says_how_far_the_cases_lie_from_its_block(table):
    table = table.copy()
    table.loc[:8, ["address", "x", "y"]] = "17 Larch Close", 3100.0, 3100.0
    table.loc[7:8, "address"], table.loc[7:8, "y"] = ["501 Oak St", "901 Pine St"], [4000.0, 4890.0]
    assert re.search(r"within 1,?800 m of the first block of Larch Close", bulletin(**inputs(table, 9)).finding)


def test_one_sensitive_case_among_others_is_not_named(table):
    table = table.copy()
    table.loc[0, "category"] = "Child abuse"
    assert "abuse" not in json.dumps(bulletin(**inputs(table), MATCH_FIELDS="category").statistics).lower()


def test_what_is_no_series_is_refused_with_its_cure(table):
    assert "needs at least 3 cases with a date and a place" in refusal("seriesbulletin", **inputs(table, 2))
    assert "over the limit of 500" in refusal("seriesbulletin", **inputs(table, 600))
    bare = {"CASES": points([1, 2, 3], [1, 2, 3], day=["2023-01-01"] * 3)}
    assert 'must have the fields of the incidents, and lacks "date"' in refusal(
        "seriesbulletin", **inputs(table) | bare
    )


def test_a_briefings_listed_cases_are_found_among_the_incidents(tmp_path):
    rng = np.random.default_rng(5)
    robberies = spree(rng, (900, 900), 9, 150)
    # A theft at the very time and place of a case is not that case.
    table = joined(robberies[:1].assign(category="theft"), town(rng, 900), robberies)
    records = points(table.x, table.y, day=table.date.dt.strftime("%Y-%m-%d %H:%M"), offence=table.category)
    given = {"INCIDENTS": saved(records, tmp_path / "in.gpkg"), "DATE_FIELD": "day", "CATEGORY_FIELD": "offence"}
    briefing = run("briefing", **given, PARTS=["alerts"], GEOPACKAGE=tmp_path / "briefing.gpkg")
    listed = f"{briefing['GEOPACKAGE']}|layername=alert_incidents"
    cases = bulletin(**given, CASES=listed, SERIES=1).frame()
    assert set(cases.offence) == {"robbery"}
    assert set(cases.day) >= set(robberies.date.dt.strftime("%Y-%m-%d %H:%M"))
    assert "not among the incidents" in refusal("seriesbulletin", **given, CASES=listed, FILTER="offence = 'theft'")


def test_cases_at_one_time_share_a_label_on_the_timeline():
    from crimedynamics.algorithms.layers.cases import _shared_labels

    days = np.array(["2016-06-18", "2016-06-20", "2016-06-20", "2016-06-20"], "datetime64[D]")
    assert _shared_labels(days, np.array([17, 17, 17.5, 6]), 2.5) == ["1", "2, 3", "", "4"]
