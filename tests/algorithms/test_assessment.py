"""The strategic assessment as users run it, on a town with planted changes."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from qgis.core import QgsProject

from support.layers import make_layer, points, squares
from support.running import frame, refusal, run
from support.shapes import square_shapes
from support.usual import in_districts

JARGON = re.compile(r"\bp [=<]|interval|Markov|odds|Poisson|Bayes|regression|median|significan|[A-Z_]{4,}")
SIDE, AREAS = 100, 16


def town():
    """Three years. Robbery triples in area 6 and burglary falls to a third in area 11, both from January 2022."""
    rng, rows = np.random.default_rng(0), []
    for kind, monthly in (("Robbery", 4), ("Burglary", 9), ("Rape", 1), ("Drugs", 6)):
        means = np.full((AREAS, 36), float(monthly))
        means[5, 24:] *= 3 if kind == "Robbery" else 1
        means[10, 24:] /= 3 if kind == "Burglary" else 1
        area, month = np.divmod(np.repeat(np.arange(means.size), rng.poisson(means).ravel()), 36)
        x, y = SIDE * (np.array([area % 4, area // 4]) + rng.uniform(0.05, 0.95, (2, len(area))))
        dates = (np.datetime64("2020-01") + month.astype("timedelta64[M]")).astype(str)
        rows.append(pd.DataFrame({"x": x, "y": y, "date": dates, "kind": kind, "area": area + 1}))
    return pd.concat(rows, ignore_index=True)


TOWN = town()


def inputs(table=TOWN, *, areas=True, **columns):
    layer = points(
        table.x.to_numpy(), table.y.to_numpy(), date=table.date.tolist(), kind=table.kind.tolist(), **columns
    )
    given = {"INCIDENTS": layer, "DATE_FIELD": "date", "CATEGORY_FIELD": "kind"}
    return given | ({"AREAS": squares(4, 4, poverty=[1, 5, 9, 5] * 4), "AREA_ID": "key"} if areas else {})


@pytest.fixture(scope="module")
def whole(qgis, tmp_path_factory):
    folder = tmp_path_factory.mktemp("assessment")
    files = {"PDF": folder / "a.pdf", "GEOPACKAGE": folder / "a.gpkg", "PROJECT": folder / "a.qgz"}
    return run("assessment", "TABLE", "STATISTICS", **inputs(), COVARIATES=["poverty"], **files)


def test_page_one_leads_with_the_planted_changes_in_plain_words(whole):
    assert whole.finding.startswith("Look first at robbery in Area 6,")
    assert "The best news is burglary in Area 11," in whole.finding
    assert not JARGON.search(whole.finding)
    first = whole.frame("TABLE").dropna(subset="page_one").sort_values("page_one")
    assert 5 <= len(first) <= 8
    assert first[["tool", "offence", "place", "kind"]][:2].to_numpy().tolist() == [
        ["bayesiantrend", "Robbery", "Area 6", "rise"],
        ["bayesiantrend", "Burglary", "Area 11", "fall"],
    ]
    assert not first.kind[2:].isin(["rise", "fall", "zone", "spread"]).any()
    assert first.advice.notna().all()
    assert all(sentence in whole.finding for sentence in first.sentence)


def test_each_offences_counts_are_its_own_and_its_forecast_is_the_tools(whole):
    table = whole.statistics["findings"]["tables"][0]["columns"]
    assert table["Offence"] == ["Rape", "Robbery", "Burglary"]
    last_year = TOWN[TOWN.date >= "2022"].kind.value_counts()
    assert table["Last 12 months"] == last_year[table["Offence"]].tolist()
    alone = run(
        "forecastcounts",
        **{key: value for key, value in inputs().items() if key != "CATEGORY_FIELD"},
        FILTER="kind = 'Robbery'",
        HORIZON=12,
    )
    assert table["Next 12 months"][1] == pytest.approx(alone["TOTAL"])


def test_a_method_with_nothing_to_say_takes_one_line_of_the_appendix(whole):
    parts = whole.statistics["parts"]
    silent = parts["Where there was nothing to say"]["notes"]
    assert {"Robbery: rises and falls", "Burglary: next year", "Types of area"} <= set(parts)
    for heading in ("Rape: rises and falls", "Rape: spread", "Robbery: zones and times", "Offenders' trips"):
        assert heading not in parts
        assert sum(line.startswith(heading) for line in silent) == 1


def test_the_pdf_layers_and_project(whole):
    first_page = subprocess.run(["pdftotext", "-l", "1", whole["PDF"], "-"], capture_output=True, text=True).stdout
    assert all(words in first_page for words in ("Jan 2020 to Dec 2022", "F5", "Next 12 months"))
    trends = frame(f"{whole['GEOPACKAGE']}|layername=trends_robbery")
    assert trends.area_id[trends.firm == "rise"].tolist() == [6]
    assert frame(f"{whole['GEOPACKAGE']}|layername=page_one").name[:2].tolist() == ["Area 6", "Area 11"]
    project = QgsProject()
    assert project.read(whole["PROJECT"])
    assert project.layerTreeRoot().findGroup("Burglary: rises and falls")
    assert all(layer.isValid() for layer in project.mapLayers().values())
    project.clear()


def test_with_no_areas_a_sensitive_offence_is_given_no_place():
    found = run("assessment", "TABLE", "GEOPACKAGE", "STATISTICS", **inputs(TOWN[TOWN.kind != "Burglary"], areas=False))
    table = found.frame("TABLE")
    assert table.query("offence == 'Rape'").place.isna().tolist() == [True, True]
    assert table.query("offence == 'Robbery'").place.notna().any()
    assert not found.statistics["parts"]["Rape: next year"]["tables"]
    assert b"forecast_rape" not in Path(found["GEOPACKAGE"]).read_bytes()


def test_an_area_that_joins_the_records_is_not_called_a_rise():
    table = TOWN[(TOWN.area != 1) | (TOWN.date >= "2021-07")]
    found = run("assessment", "TABLE", "STATISTICS", **inputs(table), PARTS=["trends"])
    assert set(found.frame("TABLE").place) & {"Area 1", "Area 6", "Area 11"} == {"Area 6", "Area 11"}
    assert "newly covered" in found.log


def test_a_column_of_beats_is_enough_to_name_and_map_a_change():
    given = inputs(areas=False, beat=TOWN.area.tolist())
    found = run("assessment", "GEOPACKAGE", "STATISTICS", **given, AREA_FIELD="beat", PARTS=["trends"])
    assert found.finding.startswith("Look first at robbery in Beat 6,")
    pin = frame(f"{found['GEOPACKAGE']}|layername=page_one").geometry[0]
    assert square_shapes(4, 4)[5].contains(pin)


def test_an_offence_whose_labels_changed_is_assessed_from_that_day():
    table = TOWN[TOWN.kind.isin(["Robbery", "Burglary"])].reset_index(drop=True)
    split = np.where(table.index % 2, "Burglary - dwelling", "Burglary - business")
    table["kind"] = table.kind.mask((table.kind == "Burglary") & (table.date >= "2021"), split)
    groups = make_layer(None, category=sorted(set(table.kind)), group=sorted(set(table.kind)))
    found = run("assessment", "TABLE", **inputs(table), OFFENCES=groups, PARTS=["forecast"])
    assert re.search(r"Burglary - dwelling is assessed from \d+ (Dec 2020|Jan 2021)", found.log)
    assert "Burglary" not in set(found.frame("TABLE").offence)
    coming = found.frame("TABLE").query("offence == 'Burglary - dwelling'").iloc[0]
    assert coming["count"] == pytest.approx(coming.usual, rel=0.15)


def test_weights_choose_between_rises_and_parts_choose_the_methods():
    table = TOWN[TOWN.kind == "Robbery"]
    table = pd.concat([table, table.assign(kind="Burglary", x=4 * SIDE - table.x)], ignore_index=True)
    given = inputs(table, cost=np.where(table.kind == "Burglary", 50, 1).tolist()) | {"PARTS": ["trends"]}
    assert run("assessment", "STATISTICS", **given).finding.startswith("Look first at robbery in Area 6")
    weighed = run("assessment", "STATISTICS", "TABLE", **given, WEIGHT_FIELD="cost")
    assert weighed.finding.startswith("Look first at burglary in Area 7")
    assert set(weighed.frame("TABLE").tool) == {"bayesiantrend"}


def test_a_table_of_counts_needs_a_key_but_no_points():
    counts = TOWN[TOWN.kind == "Robbery"].groupby(["area", "date"], as_index=False).size()
    table = make_layer(None, beat=counts.area.tolist(), date=counts.date.tolist(), n=counts["size"].tolist())
    given = {"INCIDENTS": table, "DATE_FIELD": "date", "COUNT_FIELD": "n", "PARTS": ["trends"]}
    assert "AREA_FIELD" in refusal("assessment", **given)
    found = run("assessment", "STATISTICS", **given, AREA_FIELD="beat", PERIOD="quarter")
    assert found.finding.startswith("Look first at crime in Beat 6,")
    assert "Q1 2022" in found.finding


def test_trips_come_last_where_there_are_any(small_city):
    found = run(
        "assessment", "TABLE", "STATISTICS", **in_districts(small_city), TRIPS=small_city["TRIPS"], PARTS=["trips"]
    )
    assert set(found.frame("TABLE").tool) == {"tripflows"}
    assert found.statistics["parts"]["Offenders' trips"]["tables"]


def test_a_short_record_is_not_said_to_show_no_change():
    found = run("assessment", "STATISTICS", **inputs() | {"CATEGORY_FIELD": None}, START="2022-01-01", PARTS=["trends"])
    assert "too short to show" in found.finding
    assert "support no part" in refusal("assessment", **inputs(), PARTS=["trips"])


def test_ground_that_both_rose_and_fell_has_a_look_of_its_own():
    from crimedynamics.algorithms.briefing.assessment.layers import LOOKS
    from crimedynamics.algorithms.briefing.assessment.report.first_page import _with_both_ways

    squares = square_shapes(4, 4)
    drawn = _with_both_ways({LOOKS["rise"]: squares[:3], LOOKS["fall"]: squares[2:4]})
    sizes = {look.legend: sum(shape.area for shape in shapes) / SIDE**2 for look, shapes in drawn.items()}
    assert sizes == {"Rise": 2, "Fall": 1, "Rise and fall": 1}


def test_the_table_does_not_call_firm_what_the_assessment_doubts():
    from crimedynamics.algorithms.briefing.assessment.report.chapters import _with_doubts
    from crimedynamics.ui.findings import Table

    table = _with_doubts(Table("The firm rises and falls", {"Place": ["A", "B"]}), {"B"})
    assert (table.title, table.columns["How sure"]) == ("The rises and falls", ["may be chance", "firm"])
