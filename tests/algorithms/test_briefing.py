import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from qgis.core import QgsLayoutExporter, QgsProject

from crimedynamics.algorithms.layers.reading import rows
from crimedynamics.algorithms.layers.writing.files import tables_of
from support.change import agency_file
from support.layers import count_inputs, make_layer, points, saved, squares
from support.running import command_environment, frame, refusal, run
from support.usual import in_districts

JARGON = r"\b[pq] [=<]|interval|[Bb]ayes|Markov|Poisson|STICA|[Ss]can\b|hot spot|[A-Z]{3,}_"
EVERY_PART = "compstat,alerts,patrol plan,hot places,spread,rhythms,high rates,forecast,trends,trips"


def page_one(outcome):
    findings, page = outcome.statistics["findings"], {}
    for topic, sentence in zip(findings["topics"], findings["sentences"]):
        page.setdefault(topic, []).append(sentence)
    return page


def said(outcome):
    return {heading: " ".join(part["sentences"]) for heading, part in outcome.statistics["parts"].items()}


def pages(pdf):
    return len(re.findall(rb"/Type /Page\b(?!s)", Path(pdf).read_bytes()))


@pytest.fixture(scope="module")
def inputs(city):
    return in_districts(city) | {"POPULATION": "population", "CATEGORY_FIELD": "type", "STREETS": city["STREETS"]}


@pytest.fixture(scope="module")
def full(city, inputs, tmp_path_factory):
    project = tmp_path_factory.mktemp("briefing") / "town.qgz"
    return run(
        "briefing", "STATISTICS", "REPORT", "PDF", **inputs, TRIPS=city["TRIPS"], PARTS=EVERY_PART, PROJECT=project
    )


def test_the_spree_leads_a_page_that_takes_a_minute(full, city):
    page, name = page_one(full), frame(city["AREAS"]).set_index("planted")["name"]
    assert list(page) == ["", "Up and down", "Alerts", "Where to patrol"]
    assert re.match(rf"New alert\. .*{name['spree']}: 8 robberies in 7 days, where 0\.\d are usual", page[""][0])
    assert re.match(r"A1 New\. .*8 cases.*19:00", page["Alerts"][0])
    assert [line[:2] for line in page["Where to patrol"][1:]] == ["P1", "P2", "P3", "P4", "P5"]
    assert len(full.finding.split()) < 260
    (cases,) = (table for table in full.statistics["parts"]["Alerts"]["tables"] if table["title"].startswith("A1."))
    assert len(cases["columns"]["Date"]) == 8
    assert not re.search(JARGON, full.finding)


def test_the_longer_view_is_plain_and_finds_what_was_planted(full, city):
    parts, name = full.statistics["parts"], frame(city["AREAS"]).set_index("planted")["name"]
    assert list(dict.fromkeys(part["chapter"] for part in parts.values())) == [
        "This week",
        "The longer view",
        "Appendix",
    ]
    assert "so they can find a rise that does not show here" in said(full)["Hot places"]
    assert frame(f"{full['GEOPACKAGE']}|layername=trip_flows").shape[0] > 10
    assert name["rising"] in said(full)["Rising areas"]
    assert all(words in said(full)["Rhythms"] for words in (name["peak"], "October"))
    for part in (part for part in parts.values() if part["chapter"] == "The longer view"):
        assert part["sentences"]
        assert len(part["charts"]) <= 2
        assert not re.search(JARGON, " ".join(part["sentences"]))


@pytest.mark.parametrize(
    ("tool", "table", "field"),
    [("alerts", "alerts", "p"), ("patrolplan", "patrol_plan", "expected"), ("forecastcounts", "forecast", "forecast")],
)
def test_a_part_is_the_tools_own_result(full, inputs, tool, table, field):
    alone = run(tool, "OUTPUT", **inputs).frame()
    assert frame(f"{full['GEOPACKAGE']}|layername={table}")[field].tolist() == alone[field].tolist()


def test_the_report_has_contents_that_lead_somewhere_and_the_pdf_is_paged(full):
    page = Path(full["REPORT"]).read_text(encoding="utf-8")
    links = re.findall(r'href="(.*?)"', page)
    assert len(links) > 12
    assert all(f'id="{link.removeprefix("#")}"' in page for link in links)
    assert 6 <= pages(full["PDF"]) <= 16


def test_the_project_opens_elsewhere_with_styled_layers_a_layout_and_no_login(full, tmp_path):
    moved = shutil.copytree(Path(full["PROJECT"]).parent, tmp_path / "moved")
    project = QgsProject()
    assert project.read(str(moved / "town.qgz"))
    groups = project.layerTreeRoot().findGroup("Parts").children()
    assert [group.name() for group in groups if group.itemVisibilityChecked()] == ["Page one"]
    layers = list(project.mapLayers().values())
    assert len(layers) == len(tables_of(moved / "town.gpkg"))
    assert all(layer.isValid() and layer.source().startswith(str(moved)) for layer in layers)
    layout = project.layoutManager().layoutByName("Page one")
    assert layout.itemById("Lead").text() == page_one(full)[""][0]
    assert [layer.name() for layer in layout.itemById("Map").layers()][-2:] == ["Streets", "The city"]
    picture = QgsLayoutExporter(layout).renderPageToImage(0, dpi=30)
    middle = layout.itemById("Map").sceneBoundingRect().center() * 30 / 25.4
    assert layout.itemById("28 days").text().split()[-1] == full.statistics["findings"]["figures"][1]["value"]
    assert picture.pixelColor(middle.toPoint()).name() != "#ffffff"
    with zipfile.ZipFile(moved / "town.qgz") as archive:
        text = archive.read(next(name for name in archive.namelist() if name.endswith(".qgs"))).decode()
    assert "saveUser" not in text
    assert not re.search(r"<author>[^<]", text)


def test_the_incidents_are_read_once(small_city, monkeypatch):
    reads, streamed = [], rows.streamed
    monkeypatch.setattr(rows, "streamed", lambda source, *rest: reads.append(source.title) or streamed(source, *rest))
    run(
        "briefing",
        **in_districts(small_city),
        POPULATION="population",
        CATEGORY_FIELD="type",
        FILTER="\"type\" != 'Theft'",
    )
    assert sorted(reads) == ["areas", "incidents"]


def test_each_area_gets_a_pack_that_agrees_with_the_citys(small_city, tmp_path):
    areas = frame(small_city["AREAS"]).query("district > 22 or planted == 'spree'")
    inputs = in_districts(small_city) | {"PARTS": "compstat,alerts", "CATEGORY_FIELD": "type"}
    some = f"district IN {tuple(areas.district.tolist())}"
    outcome = run("briefing", "STATISTICS", **inputs, FILTER=some, PACKS=tmp_path)
    packs = {path.stem: path.read_text(encoding="utf-8") for path in tmp_path.glob("*.html")}
    assert set(packs) == set(areas.name)
    assert [name for name, page in packs.items() if "New alert" in page] == areas.name[
        areas.planted == "spree"
    ].tolist()
    totals = [int(re.findall(r'class="value"><b>([\d,]+)', page)[1]) for page in packs.values()]
    assert str(sum(totals)) == outcome.statistics["findings"]["figures"][1]["value"]
    assert "needs" in refusal("briefing", **inputs | {"AREAS": None, "AREA_ID": None}, PACKS=tmp_path)


def test_a_small_town_is_told_in_a_line_that_nothing_is_new():
    rng = np.random.default_rng(0)
    days = np.datetime64("2022-01-01") + rng.integers(0, 730, 600).astype("timedelta64[D]")
    outcome = run(
        "briefing", "STATISTICS", "PDF", INCIDENTS=points(*rng.normal(0, 600, (2, 600)), date=days), DATE_FIELD="date"
    )
    page = page_one(outcome)
    assert (page[""][0][:22], page["Alerts"]) == ("Nothing is clearly up:", ["No alerts."])
    assert "Up and down" not in page
    assert list(said(outcome)) == ["The figures", "Alerts", "Patrol plan", "Hot places", "Methods and tests"]
    assert pages(outcome["PDF"]) <= 4
    assert "%" not in str(outcome.statistics["findings"]["figures"][0]["against"])
    assert not [heading for heading, text in said(outcome).items() if text.startswith("Left out")]


def test_londons_february_has_one_value_and_is_set_against_last_years(data, tmp_path):
    layer = run("importincidents", SOURCE=data / "city_of_london", OUTPUT=tmp_path / "street.gpkg")["OUTPUT"]
    outcome = run("briefing", "STATISTICS", INCIDENTS=layer, DATE_FIELD="date", CATEGORY_FIELD="Crime type")
    month = outcome.statistics["findings"]["figures"][0]
    assert (month["label"], month["value"], month["against"][0]) == (
        "Incidents, Feb 2025",
        "701",
        "-15% on last year (826)",
    )
    assert outcome.statistics["subject"] == "Feb 2025"
    assert outcome.statistics["parts"]["The figures"]["chapter"] == "This month"
    assert "-15% in the count, and -12% in the daily rate" in said(outcome)["The figures"]
    assert "639" not in " ".join([*said(outcome).values(), *outcome.statistics["parts"]["Methods and tests"]["notes"]])


def test_parts_that_two_weeks_cannot_support_are_left_out_with_the_reason(tmp_path):
    rng = np.random.default_rng(0)
    days = np.datetime64("2021-03-01") + rng.integers(0, 14, 600).astype("timedelta64[D]")
    saved(squares(1), tmp_path / "work.gpkg", "mine")
    incidents = points(*rng.uniform(0, 2000, (2, 600)), date=days)
    outcome = run(
        "briefing",
        "STATISTICS",
        INCIDENTS=incidents,
        DATE_FIELD="date",
        PARTS="compstat,spread",
        GEOPACKAGE=tmp_path / "work.gpkg",
    )
    assert page_one(outcome)[""][0].startswith("Nothing is clearly up")
    assert said(outcome)["Spread"].startswith("Left out")
    notes = outcome.statistics["parts"]["Methods and tests"]["notes"]
    assert "shorter PERIOD" in next(note for note in notes if note.startswith("Spread was left out"))
    assert {"compstat", "mine"} <= set(tables_of(tmp_path / "work.gpkg"))


@pytest.mark.parametrize("areas", [{}, {"AREAS": None, "AREA_ID": None}], ids=["polygons", "keys"])
def test_counts_joined_by_key_give_the_parts_that_need_no_points(areas):
    inputs = count_inputs(np.random.default_rng(0).poisson(3, (25, 30)), 5) | areas
    left_out = {
        heading
        for heading, text in said(
            run("briefing", "STATISTICS", "REPORT", "PROJECT", **inputs, PARTS=EVERY_PART)
        ).items()
        if text.startswith("Left out")
    }
    assert {"Alerts", "Patrol plan", "Hot places"} <= left_out
    assert not {"The figures", "Forecast", "Rising areas"} & left_out


def test_a_missing_package_leaves_out_only_its_parts(small_city, monkeypatch):
    inputs = in_districts(small_city) | {"PARTS": ["compstat", "spread"]}
    monkeypatch.setitem(sys.modules, "crimedynamics.algorithms.core.methods.markov.spatial_markov", None)
    with pytest.raises(Exception, match="spatial_markov"):  # a fault of our own is not hidden
        run("briefing", **inputs)

    def lacking(self, run):
        raise ModuleNotFoundError(name="sklearn.cluster")

    monkeypatch.setattr("crimedynamics.algorithms.markov.spatial_markov.algorithm.SpatialMarkov.analyse", lacking)
    assert "package scikit-learn" in run("briefing", **inputs).log


def test_the_parts_of_the_first_release_keep_their_tables(small_city, tmp_path):
    run("briefing", **in_districts(small_city), PARTS="two_periods,emerging hot spots", GEOPACKAGE=tmp_path / "b.gpkg")
    assert {"change", "change_by_category", "hot_spots"} <= set(tables_of(tmp_path / "b.gpkg"))


def test_a_rerun_replaces_its_own_layers_and_never_a_file_of_the_users(small_city, tmp_path):
    saved(squares(1), tmp_path / "town.gpkg", "alerts")
    for _ in range(3):
        outcome = run("briefing", **in_districts(small_city), PARTS="alerts", PROJECT=tmp_path / "town.qgz")
    assert (Path(outcome["GEOPACKAGE"]).name, len(frame(tmp_path / "town.gpkg"))) == ("town_2.gpkg", 1)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["town.gpkg", "town.qgz", "town_2.gpkg"]


def test_the_manuals_job_runs_with_as_little_as_cron_gives_it(small_city, tmp_path):
    page = (Path(__file__).parents[2] / "docs/briefing.md").read_text(encoding="utf-8")
    job = json.loads(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])
    run("setupagency", OUTPUT=tmp_path / job["inputs"]["AGENCY"], **in_districts(small_city))
    job["inputs"] |= {"PARTS": ["alerts"]}
    (tmp_path / "job.json").write_text(json.dumps(job), encoding="utf-8")
    recipe = re.search(r"```sh\n(\{\n.*?)```", page, re.DOTALL)[1]
    subprocess.run(["bash", "-ec", recipe], cwd=tmp_path, env=command_environment(), check=True)
    done = subprocess.run(
        [tmp_path / "briefing.sh"], cwd="/", env={"PATH": "/usr/bin:/bin", "HOME": str(tmp_path / "home")}
    )
    assert done.returncode == 0, (tmp_path / "briefing.log").read_text()
    made = sorted(path.name for path in tmp_path.iterdir() if path.suffix in (".pdf", ".gpkg", ".qgz"))
    assert re.fullmatch(r"briefing_\d{4}-\d\d-\d\d\.pdf latest\.gpkg latest\.qgz", " ".join(made))


def test_the_project_holds_no_other_column_of_the_alerts_incidents(full):
    cases = frame(f"{full['GEOPACKAGE']}|layername=alert_incidents")
    assert set(cases) - {"fid", "geometry"} == {"alert", "id", "date", "category", "block"}


@pytest.fixture(scope="module")
def town(qgis):
    """Two years in three beats with no polygons. This year assaults are up by half; lately so is theft in beat C."""
    rng = np.random.default_rng(0)

    def rows(kind, size, first=0, x=(0, 3000)):
        return pd.DataFrame(
            {"kind": kind, "minute": rng.integers(first * 1440, 730 * 1440, size), "x": rng.uniform(*x, size)}
        )

    killings = pd.DataFrame({"kind": "MURDER", "minute": [727 * 1440 + 1330] * 2 + [600 * 1440], "x": 500.0})
    steady = [rows("THEFT", 5000), rows("AGG ASSAULT", 700), rows("BURGLARY", 700)]
    table = pd.concat([*steady, rows("AGG ASSAULT", 175, 365), rows("THEFT", 90, 702, (2000, 3000)), killings])
    x, y = table.x.to_numpy(), np.where(table.kind == "MURDER", 500, rng.uniform(0, 3000, len(table)))
    layer = points(
        x,
        y,
        date=np.datetime64("2022-01-01T00:00") + table.minute.to_numpy().astype("timedelta64[m]"),
        kind=table.kind.tolist(),
        beat=[f"Beat {'ABC'[int(east // 1000)]}" for east in x],
        address=[f"{int(east) + 17} Elm St Apt 3B" for east in x],
    )
    return {"INCIDENTS": layer, "DATE_FIELD": "date", "CATEGORY_FIELD": "kind", "AREA_FIELD": "beat"}


def test_harm_and_size_choose_the_lead_and_the_weeks_homicides_are_listed(town):
    outcome = run("briefing", "STATISTICS", **town, PARTS="compstat")
    page = page_one(outcome)
    assert re.match(r"Agg assault is up \d+%: 5\d\d so far this year", page[""][0])
    assert any(line.startswith("Theft is up") and "Beat C" in line for line in page["Up and down"])
    assert page["Homicides this week"] == ["Fri 29 Dec, 22:10: the 500 block of Elm St, Beat A (2 records)."]
    assert "Bear in mind" not in page
    (table,) = outcome.statistics["findings"]["tables"]
    assert table["columns"]["Offence"][:3] == ["Murder", "Agg assault", "Violent, total"]
    assert table == run("compstat", "STATISTICS", **town).statistics["findings"]["tables"][0]

    harm = make_layer(
        category=["MURDER", "AGG ASSAULT", "BURGLARY", "THEFT"], harm=[9, 1, 1, 1], sensitive=[1, 0, 0, 0]
    )
    page = page_one(run("briefing", "STATISTICS", **town, PARTS="compstat", OFFENCES=harm))
    assert re.match("(Theft|Crime) is up", page[""][0])
    assert page["Homicides this week"] == ["Fri 29 Dec, 22:10: Beat A (2 records)."]


def test_the_heading_and_the_week_are_the_agencys(town, tmp_path):
    agency = agency_file(tmp_path, town, NAME="Town Police", WEEK_ENDS="Wednesday", DATES="month first", CLOCK="12")
    outcome = run("briefing", "STATISTICS", AGENCY=agency, PARTS="compstat", FILTER="kind != 'BURGLARY'")
    assert (
        outcome.statistics["subject"]
        == "The week to Wednesday Dec 27, 2023. Selected incidents only: Homicide, Aggravated assault and Other theft"
    )
    (line,) = page_one(outcome)["Homicides this week"]
    assert line.startswith("Fri Dec 29, 10:10 pm")
    assert "since the figures closed" in line


def test_a_beat_column_is_enough_for_packs_and_each_holds_its_own_news(town, tmp_path):
    run("briefing", "PDF", **town, PARTS="compstat,patrol plan", PACKS=tmp_path)
    packs = {path.stem: path.read_text(encoding="utf-8") for path in sorted(tmp_path.glob("*.html"))}
    assert ["Homicides this week" in page for page in packs.values()] == [True, False, False]
    assert ["Theft is up" in page for page in packs.values()] == [False, False, True]
    assert all("<img" in page and "Apt 3B" not in page for page in packs.values())
    assert [pages(tmp_path / f"{name}.pdf") <= 2 for name in packs] == [True] * 3


def test_too_many_packs_are_refused_before_the_incidents_are_read(tmp_path):
    unreadable = points([0], [0], date=["never"])
    message = refusal("briefing", INCIDENTS=unreadable, DATE_FIELD="date", AREAS=squares(501), PACKS=tmp_path)
    assert "501 areas are over the limit of 500" in message


def test_period_and_seed_reach_the_parts(small_city, tmp_path):
    run("briefing", **in_districts(small_city), PARTS="forecast", PERIOD="quarter", GEOPACKAGE=tmp_path / "b.gpkg")
    alone = run("forecastcounts", "OUTPUT", **in_districts(small_city), PERIOD="quarter").frame()
    assert frame(f"{tmp_path / 'b.gpkg'}|layername=forecast").forecast.tolist() == alone.forecast.tolist()
    run("briefing", **in_districts(small_city), PARTS="alerts", SEED=5, GEOPACKAGE=tmp_path / "c.gpkg")
    alone = run("alerts", "OUTPUT", **in_districts(small_city), SEED=5).frame()
    assert frame(f"{tmp_path / 'c.gpkg'}|layername=alerts").p.tolist() == alone.p.tolist()


def test_a_homicide_with_no_location_is_listed_too():
    rng = np.random.default_rng(0)
    days = np.datetime64("2023-01-01") + np.append(np.arange(400) // 4, 97).astype("timedelta64[D]")
    x, y = np.append(rng.uniform(0, 900, (2, 400)), [[np.nan], [np.nan]], axis=1)
    incidents = points(x, y, date=days, kind=["Theft"] * 400 + ["Homicide"], address=["120 Elm St"] * 401)
    outcome = run(
        "briefing", "STATISTICS", INCIDENTS=incidents, DATE_FIELD="date", CATEGORY_FIELD="kind", PARTS="compstat"
    )
    assert page_one(outcome)["Homicides this week"] == ["Sat 8 Apr: no location, or outside the areas."]


def test_the_key_speaks_of_colours_only_where_there_are_any(town):
    def key(**more):
        return run("briefing", "STATISTICS", **town, PARTS="compstat", **more).statistics["findings"]["tables"][0]

    assert "Red is clearly up" in key()["caption"]
    assert "Red" not in key(END="2022-09-30")["caption"]


def test_an_alert_that_is_over_is_told_with_its_offence():
    from crimedynamics.algorithms.briefing.briefing.report.first_page import _what_and_where
    from crimedynamics.ui.findings import Finding

    over = Finding(kind="alert", sentence="", offence="Robbery", place="the 400 block of Elm St")
    assert _what_and_where(over) == "robberies in the 400 block of Elm St"


@pytest.mark.parametrize(
    ("kinds", "lead", "label"),
    [
        (["AGG ASSAULT"], "Agg assault is up", "Agg assaults, last 7 days"),
        (["AGG ASSAULT", "MURDER"], "Murder and agg assault together are up", "Incidents, last 7 days"),
    ],
)
def test_a_total_of_one_or_two_offences_is_not_called_crime(town, kinds, lead, label):
    chosen = " OR ".join(f"kind = '{kind}'" for kind in kinds)
    outcome = run("briefing", "STATISTICS", "REPORT", **town, PARTS="compstat", FILTER=chosen)
    assert lead in outcome.finding
    assert "Crime is" not in outcome.finding
    assert label in Path(outcome["REPORT"]).read_text(encoding="utf-8")


def test_no_colour_in_the_offence_table_contradicts_the_percentage_beside_it():
    per_day = np.select([np.arange(730) < 660, np.arange(730) < 702], [12, 5], 6)  # far down, and lately a little up
    days = np.repeat(np.datetime64("2022-01-01") + np.arange(730).astype("timedelta64[D]"), per_day)
    incidents = make_layer(date=np.tile(days, 2), kind=np.repeat(["Theft", "Burglary"], len(days)))
    outcome = run(
        "briefing", "STATISTICS", INCIDENTS=incidents, DATE_FIELD="date", CATEGORY_FIELD="kind", PARTS="compstat"
    )
    assert "on its usual level" in page_one(outcome)[""][0]
    assert "blue clearly down" not in outcome.statistics["findings"]["tables"][0]["caption"]


def test_a_packs_map_has_only_the_places_that_its_page_counts(town, tmp_path, monkeypatch):
    from crimedynamics.algorithms.briefing.briefing import report

    made, packs = [], report.packs
    monkeypatch.setattr(report, "packs", lambda gathered: made.extend(packs(gathered)) or made)
    run("briefing", **town, PARTS="patrol plan", PACKS=tmp_path)
    assert len(made) == 3
    for pack in made:
        counted = re.search(r"The plan has (\d+) place", " ".join(pack.findings.sentences))
        assert sum(len(layer.shapes) for layer in pack.findings.charts[0].layers) == (int(counted[1]) if counted else 0)
