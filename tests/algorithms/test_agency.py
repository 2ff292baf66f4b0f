"""An agency is set up once, and its file then fills every run."""

import json
import re
import shutil
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qgis.core import QgsApplication
from qgis.PyQt.QtGui import QColor, QImage

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.records.agency import from_document, to_document
from crimedynamics.algorithms.layers.agency import read_agency
from crimedynamics.ui.drawing import draw
from support.layers import make_layer, three_incidents
from support.running import qgis_process, refusal, run
from support.session import ROOT
from support.usual import ALGORITHMS, usual_inputs

STORED = ROOT / "tests/stored/agency_1"
LABELS = ["AGG.ASSAULT-FIREARM/CITIZEN ADULT 1ST DEGREE", "LARCENY-FROM VEHICLE", "BURGLARY-RESIDENCE", "Kite flying"]


def export(first, last, seed=0, daily=6):
    """As a records system in the United States might write it."""
    rng = np.random.default_rng(seed)
    days = pd.date_range(first, last).repeat(daily)
    size = len(days)
    return pd.DataFrame(
        {
            "Report Number": 10**6 * (seed + 1) + np.arange(size),
            "Report Date": (days + pd.to_timedelta(rng.integers(0, 2, size), "D")).strftime("%m/%d/%Y"),
            "Occur Date": days.strftime("%m/%d/%Y"),
            "Occur Time": 100 * rng.integers(0, 24, size) + rng.integers(0, 60, size),
            "Beat": rng.integers(1, 4, size),
            "House No": rng.integers(100, 199, size),
            "Street": rng.choice(["OAK ST", "ELM AVE"], size),
            "Literal": rng.choice(LABELS, size),
            "Latitude": rng.normal(33.75, 0.01, size).round(5),
            "Longitude": rng.normal(-84.39, 0.01, size).round(5),
        }
    )


@pytest.fixture
def home(tmp_path):
    (tmp_path / "exports").mkdir()
    export("2023-01-01", "2023-06-30").to_csv(tmp_path / "exports/first.csv", index=False)
    return tmp_path


def set_up(home, *outputs, **parameters):
    parameters = {"SOURCE": home / "exports", "NAME": "Oak Police", "OUTPUT": home / "oak.json"} | parameters
    return run("setupagency", *outputs, **parameters)


def test_the_source_and_the_name_are_enough(home):
    table = set_up(home, "OFFENCE_TABLE").frame("OFFENCE_TABLE")
    saved = json.loads((home / "oak.json").read_text())
    assert saved["exports"]["source"] == "exports"
    assert saved["exports"]["settings"] == {"date_fields": "Occur Date, Occur Time", "reported_fields": "Report Date"}
    assert [saved["columns"][role] for role in ("id", "offence", "address", "beat")] == [
        "Report Number", "Literal", ["House No", "Street"], "Beat",
    ]  # fmt: skip
    assert saved["style"] == {
        "name": "Oak Police",
        "units": "us",
        "clock": "12",
        "dates": "month first",
        "paper": "Letter",
    }
    assert table["group"].tolist() == ["Aggravated assault", "Burglary", "Theft from vehicles", "Kite flying"]
    assert table["section"].tolist() == ["Violent", "Property", "Property", "Other"]
    assert "the 100 block of" in run("hotplaces", "OUTPUT", AGENCY=home / "oak.json").frame()["name"][0]


def test_monday_takes_in_what_is_new_and_points_out_a_new_label_and_column(home, tmp_path_factory):
    set_up(home)
    moved = shutil.move(home, tmp_path_factory.mktemp("moved") / "agency")
    week = export("2023-07-01", "2023-07-07", seed=1).assign(Weather="dry")
    week.loc[:4, "Literal"] = "ARSON"
    week.to_csv(Path(moved, "exports/second.csv"), index=False)
    outcome = qgis_process(
        "briefing", AGENCY=Path(moved, "oak.json"), REPORT=Path(moved, "b.html"), PACKS=Path(moved, "packs")
    )
    assert '"second.csv": 42 in = 42 kept' in outcome.log
    assert re.search(r'appeared since.*"Weather"', outcome.log)
    assert re.search(r'does not list: "ARSON"', outcome.log)
    page = Path(outcome["REPORT"]).read_text(encoding="utf-8")
    assert all(text in page for text in ("Oak Police", "Jul 7, 2023", "Aggravated assault"))
    assert sorted(file.stem for file in Path(moved, "packs").glob("*.html")) == ["Beat 1", "Beat 2", "Beat 3"]
    again = run("countincidents", AGENCY=Path(moved, "oak.json"))
    assert (again["USED"] + again["DROPPED"], "second.csv" in again.log) == (188 * 6, False)


def test_the_file_may_lie_among_the_exports(home):
    set_up(home, OUTPUT=home / "exports/oak.json")
    assert run("countincidents", AGENCY=home / "exports/oak.json")["USED"] == 181 * 6


def test_a_table_is_not_written_among_the_exports(home):
    agency = set_up(home, FILES="!results/*")["OUTPUT"]
    for name in ("counts.csv", "first.csv", "old/counts.gpkg"):
        assert "another folder" in refusal("countincidents", AGENCY=agency, TABLE=home / "exports" / name)
    run("countincidents", AGENCY=agency, TABLE=home / "exports/results/a.csv", STATISTICS=home / "exports/a.json")
    assert run("countincidents", AGENCY=agency)["USED"] == 181 * 6
    one_file = set_up(home, SOURCE=home / "exports/first.csv", OUTPUT=home / "one.json")["OUTPUT"]
    assert "another folder" in refusal("countincidents", AGENCY=one_file, TABLE=home / "exports/first.csv")


def test_results_that_were_moved_among_the_exports_are_named_and_not_read(home):
    rows = export("2023-01-01", "2023-06-30")
    rows.loc[rows.index[-40::4], ["Latitude", "Longitude", "Literal"]] = 33.75, -84.39, "BURGLARY-RESIDENCE"
    rows.to_csv(home / "exports/first.csv", index=False)
    agency, out = set_up(home)["OUTPUT"], home / "results"
    for ending in ("csv", "gpkg", "shp"):
        run("nearrepeat", AGENCY=agency, SIMULATIONS=99, OUTPUT=out / f"near.{ending}")
    run("alerts", AGENCY=agency, CASES=out / "alerts.csv")
    run("placeprofile", AGENCY=agency, POINT="-84.39,33.75 [EPSG:4326]", CASES=out / "profile.xlsx")
    run("seriesbulletin", AGENCY=agency, CASES=out / "alerts.csv", OUTPUT=out / "series.csv", SIMILAR=out / "like.csv")
    counts = {"OUTPUT": out / "areas.shp", "TABLE": out / "counts.csv", "REJECTED": out / "rejected.csv"}
    run("countincidents", AGENCY=agency, FILTER="Beat = 1", **counts)
    names = [file.name for file in out.iterdir() if file.suffix in (".csv", ".gpkg", ".shp", ".xlsx")]
    shutil.move(out, home / "exports")
    rows.drop(rows.index[-60:-58]).to_csv(home / "exports/first.csv", index=False)  # two reports are withdrawn
    outcome = run("countincidents", AGENCY=agency)
    assert outcome["USED"] + outcome["DROPPED"] == 181 * 6 - 2
    named = re.search("a result of this plugin: .*", outcome.log)[0]
    assert [name for name in names if name not in named] == []


@pytest.mark.parametrize("last", [{"reason": "Unfounded"}, {"alert": 0}, {"number": 17}, {"place": "Bar", "case": 3}])
def test_an_export_that_ends_in_a_column_named_like_ours_is_read(home, last):
    export("2023-07-01", "2023-07-07", seed=1).assign(**last).to_csv(home / "exports/second.csv", index=False)
    assert run("importincidents", SOURCE=home / "exports")["USED"] == 188 * 6


def test_exports_with_beats_and_no_coordinates_give_the_sheet_the_briefing_and_its_packs(home):
    rows = export("2023-01-01", "2023-06-30").drop(columns=["Latitude", "Longitude"])
    rows.to_csv(home / "exports/first.csv", index=False)
    agency = set_up(home, "REPORT")["OUTPUT"]
    totals = run("countincidents", "OUTPUT", AGENCY=agency).frame()["total"]
    assert totals.tolist() == rows.groupby("Beat").size().tolist()
    as_layer = run("setupagency", INCIDENTS=home / "exports/first.csv", NAME="Oak Police", OUTPUT=home / "layer.json")
    sheets = [run("compstat", "TABLE", AGENCY=file).frame("TABLE") for file in (agency, as_layer["OUTPUT"])]
    assert sheets[0].drop(columns="area_id").equals(sheets[1].drop(columns="area_id"))
    run("briefing", AGENCY=agency, PACKS=home / "packs")
    assert sorted(file.stem for file in (home / "packs").glob("*.html")) == ["Beat 1", "Beat 2", "Beat 3"]
    assert "no location" in refusal("hotplaces", AGENCY=agency)


def test_the_advice_of_a_stopped_import_works(home):
    def written(rows, layout):
        days = {name: pd.to_datetime(rows[name]).dt.strftime(layout) for name in ("Occur Date", "Report Date")}
        return rows.assign(**days)

    written(export("2023-01-01", "2023-06-30"), "%Y-%m-%d").to_csv(home / "exports/first.csv", index=False)
    agency = set_up(home, FILES="!draft*")["OUTPUT"]
    export("2023-07-01", "2023-07-07", seed=1).to_csv(home / "exports/second.csv", index=False)
    assert 'Give DATE_FORMAT to "Set up my agency"' in refusal("compstat", AGENCY=agency)
    run("setupagency", AGENCY=agency, OUTPUT=agency, DATE_FORMAT="%m/%d/%Y")
    assert run("countincidents", AGENCY=agency)["USED"] == 188 * 6
    (home / "exports/first.csv").unlink()
    assert 'Give ALLOW_LOSS to "Set up my agency"' in refusal("compstat", AGENCY=agency)
    run("setupagency", AGENCY=agency, OUTPUT=agency, ALLOW_LOSS=True)
    assert run("countincidents", AGENCY=agency)["USED"] == 7 * 6
    (home / "exports/third.xlsx").write_text("damaged")
    assert 'Keep what FILES holds now: "!draft*"' in refusal("compstat", AGENCY=agency)


def test_the_column_of_house_numbers_can_be_named(home):
    rows = export("2023-01-01", "2023-06-30").rename(columns={"House No": "Door"})
    rows.to_csv(home / "exports/first.csv", index=False)
    assert "100 block" not in run("hotplaces", "OUTPUT", AGENCY=set_up(home)["OUTPUT"]).frame()["name"][0]
    agency = set_up(home, HOUSE_NUMBER_FIELD="Door")["OUTPUT"]
    assert read_agency(Path(agency)).roles.address == ("Door", "Street")
    assert "the 100 block of" in run("hotplaces", "OUTPUT", AGENCY=agency).frame()["name"][0]


def test_a_second_set_up_keeps_a_setting_unless_told_to_forget_it(home):
    agency = set_up(home, TIME_ZONE="America/New_York")["OUTPUT"]
    run("setupagency", AGENCY=agency, OUTPUT=agency)
    assert read_agency(Path(agency)).style.time_zone == "America/New_York"
    run("setupagency", AGENCY=agency, OUTPUT=agency, FORGET="time_zone")
    assert not read_agency(Path(agency)).style.time_zone
    assert 'names "colour"' in refusal("setupagency", AGENCY=agency, OUTPUT=agency, FORGET="colour")


def test_a_parameter_that_is_given_wins(home):
    agency = set_up(home)["OUTPUT"]
    assert set(run("compstat", "TABLE", AGENCY=agency, CATEGORY_FIELD="Street").frame("TABLE")["category"]) > {"OAK ST"}
    assert run("countincidents", AGENCY=agency, **three_incidents())["USED"] == 3
    assert (
        "Oak Police" in Path(run("countincidents", "REPORT", AGENCY=agency, **three_incidents())["REPORT"]).read_text()
    )


def test_each_guess_can_be_overruled_and_is_kept_by_the_next_set_up(home):
    logo = QImage(80, 40, QImage.Format.Format_RGB32)
    logo.fill(QColor("navy"))
    logo.save(str(home / "badge.png"))
    offences = make_layer(category=["Kite flying"], group=["Nuisance"], section=["First"], priority=["yes"])
    choices = {"UNITS": "metric", "CLOCK": "24", "DATES": "day first", "WEEK_ENDS": "Saturday", "PAPER": "A4"}
    set_up(home, **choices, LOGO=home / "badge.png", OFFENCES=offences, UNUSED_ROLES="id", AREA_FIELD="Street")
    first = read_agency(home / "oak.json")
    assert (first.roles.id, first.roles.beat, first.style.week_ends, first.style.units) == ("", "Street", 5, "metric")
    leading = first.offences.groups[0]
    assert (leading.group, leading.section, leading.priority) == ("Nuisance", "First", True)
    saved = json.loads((home / "oak.json").read_text())
    run("setupagency", AGENCY=home / "oak.json", OUTPUT=home / "oak.json")
    assert json.loads((home / "oak.json").read_text()) == saved
    page = Path(run("compstat", "REPORT", AGENCY=home / "oak.json")["REPORT"]).read_text(encoding="utf-8")
    assert 'class="logo"' in page
    assert page.index("Nuisance</") < page.index("Aggravated assault</")


def test_a_layer_serves_as_the_records_with_its_areas_and_streets(small_city, tmp_path):
    maps = {
        "AREAS": small_city["AREAS"],
        "AREA_ID": "district",
        "POPULATION": "population",
        "STREETS": small_city["STREETS"],
    }
    agency = run("setupagency", INCIDENTS=small_city["INCIDENTS"], **maps, OUTPUT=tmp_path / "a.json")["OUTPUT"]
    assert json.loads(Path(agency).read_text())["layer"]["source"].startswith("../")
    by_file = run("areahotspots", "OUTPUT", AGENCY=agency).frame()
    del maps["STREETS"]
    assert by_file.equals(
        run("areahotspots", "OUTPUT", INCIDENTS=small_city["INCIDENTS"], DATE_FIELD="date", **maps).frame()
    )
    assert run("streetdensity", "OUTPUT", AGENCY=agency)["OUTPUT"].featureCount() > 100
    assert "overwrite the input" in refusal("countincidents", AGENCY=agency, OUTPUT=small_city["AREAS"])
    assert "temporary" in refusal("setupagency", INCIDENTS=three_incidents()["INCIDENTS"])


def test_a_run_with_no_file_makes_the_same_guess_and_logs_it(home):
    outcome = run("compstat", "TABLE", INCIDENTS=home / "exports/first.csv")
    assert re.search('DATE_FIELD is "Occur Date".*TIME_FIELD is "Occur Time".*"Report Date".*"Literal"', outcome.log)
    assert "(INCIDENTS) is needed, unless" in refusal("compstat")
    assert "(DATE_FIELD) is needed" in refusal("compstat", INCIDENTS=make_layer(kind=["a", "b"]))


def test_the_check_names_each_break_and_is_quiet_without_one(home):
    assert "found no break" in set_up(home, "STATISTICS").finding
    later = export("2023-07-01", "2023-12-31", seed=1).replace({"BURGLARY-RESIDENCE": "BURGLARY"})
    later.loc[later.index[-500:][::3], ["Latitude", "Longitude"]] = np.nan
    later.to_csv(home / "exports/second.csv", index=False)
    finding = set_up(home, "STATISTICS").finding
    assert re.search(
        r'About Ju. \d+, 2023, "BURGLARY" took over from "BURGLARY-RESIDENCE". They are all counted as', finding
    )
    assert re.search(r"From Oct 2023, 6\d% of the rows have a location, where 100% did before", finding)


def test_atlantas_labels_and_its_new_system_are_named(data, tmp_path):
    finding = run("setupagency", "STATISTICS", SOURCE=data / "atlanta/exports", OUTPUT=tmp_path / "a.json").finding
    assert re.search(r'Dec \d+, 2019, "ROBBERY" took over', finding)
    assert re.search(r'Sep 30, 2020, the values in "UCR #".*new records system', finding)


def test_vancouvers_lockdown_is_not_blamed_on_the_geocoding(data):
    finding = run("setupagency", "STATISTICS", SOURCE=data / "vancouver/thefts_2020.csv.gz", CRS="EPSG:26910").finding
    assert re.search("From Apr 2020.*from about 2,462 a month to 1,310.*crime itself may have changed", finding)
    assert "geocoding" not in finding


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 2', "newer version"),
        ('"units": "us"', '"units": "furlongs"', '"style.units" must be one of metric, us'),
        ('"units"', '"unit"', '"style.unit" is not known'),
        ('"format"', '"formed"', "not made by"),
        ('"clock": "12",', '"clock": "12"', "damaged at line"),
        ('"source": "exports"', '"source": "gone"', '"gone", are no longer where'),
        ('"beat": "Beat"', '"beat": "Zone"', 'no longer have the column "Zone"'),
        ('"date_fields"', '"day_fields"', '"day_fields"'),
    ],
)
def test_a_damaged_or_newer_file_gets_a_clear_message(tmp_path, old, new, cause):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    (tmp_path / "oak.json").write_text((STORED / "oak.json").read_text().replace(old, new))
    assert cause in refusal("countincidents", AGENCY=tmp_path / "oak.json")


def test_a_file_of_version_one_opens_whole(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    stored = json.loads((STORED / "oak.json").read_text())
    assert to_document(from_document(stored)) == stored
    table = run("countincidents", "TABLE", AGENCY=tmp_path / "oak.json").frame("TABLE")
    assert (table["count"].sum(), table["area_id"].nunique()) == (59 * 2, 2)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2),
    max_leaves=3,
)


@given(st.data(), VALUES)
def test_no_damage_to_the_file_gives_a_traceback(data, value):
    document = json.loads((STORED / "oak.json").read_text())
    part = document
    while isinstance(
        inner := part[key := data.draw(st.sampled_from(list(part) if isinstance(part, dict) else range(len(part))))],
        dict | list,
    ) and data.draw(st.booleans()):
        part = inner
    part[key] = value
    try:
        agency = from_document(document)
    except UserError as error:
        message = str(error)
        assert message
    else:
        assert to_document(from_document(to_document(agency))) == to_document(agency)


METRIC = re.compile(r"\d ?(m|km|ha)\b|\b(km|(kilo)?metres?|hectares?)\b|\b([01]\d|2[0-4]):\d\d\b(?! ?[ap]m)|\b\d\d?h\b")


@pytest.fixture(scope="module")
def in_feet(tmp_path_factory):
    folder = shutil.copytree(STORED, tmp_path_factory.mktemp("feet"), dirs_exist_ok=True)
    document = json.loads((STORED / "oak.json").read_text())
    for name in ("areas", "streets", "backdrop"):
        document.pop(name, None)
    (folder / "oak.json").write_text(json.dumps(document))
    return folder / "oak.json"


def test_the_sweep_below_would_see_metres_and_hours():
    assert all(map(METRIC.search, ["within 150 m", "per km", "Cell size (metres)", "18:00 to 22:00"]))
    assert not any(map(METRIC.search, ["500 ft", "10:30 pm", "3 months"]))


@pytest.mark.parametrize("name", sorted(set(ALGORITHMS) - {"setupagency"}))
def test_in_feet_and_twelve_hours_no_report_has_a_metre_or_a_24_hour_time(name, small_city, in_feet, monkeypatch):
    from matplotlib.text import Text

    written = []

    def picture(report, chart, *size, **options):
        figure = draw(chart, report.basemap)
        written.extend(text.get_text() for text in figure.findobj(Text))
        return b""

    monkeypatch.setattr("crimedynamics.ui.report.picture_in", picture)
    page = Path(run(name, "REPORT", **usual_inputs(name, small_city), AGENCY=in_feet)["REPORT"]).read_text(
        encoding="utf-8"
    )
    written += [unescape(text) for text in re.split(r"<[^>]*>", page.partition("</style>")[2])]
    assert [text for text in written if METRIC.search(text)] == []
    assert QgsApplication.processingRegistry().algorithmById(f"crimedynamics:{name}").parameterDefinition("AGENCY")
