"""The CompStat sheet and its workbook, run as users run them."""

import re
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
import shapely

from support.change import agency_file, with_silent_areas
from support.layers import count_inputs, make_layer, points, squares
from support.running import TEMPORARY, run
from support.scatter import days_from, scatter
from support.shapes import SOUTH, WEST
from support.usual import usual_inputs

FORMULA = '=1+1 <&"\x01é'


@pytest.fixture(scope="module")
def town(qgis):
    """Two years in four areas, with a spree in the second. Some incidents have no location, and some lie outside."""
    rng = np.random.default_rng(1)
    rows = pd.DataFrame({"day": rng.integers(0, 730, 5000), "x": rng.uniform(0, 430, 5000)})
    rows["kind"] = rng.choice(["theft", "robbery", FORMULA], 5000)
    rows = pd.concat([rows, pd.DataFrame({"day": 729 - np.arange(28) % 7, "x": 150, "kind": "robbery"})])
    shapes = shapely.points(WEST + rows.x.to_numpy(), SOUTH + 50)
    shapes[:200] = None
    layer = make_layer(shapes, date=days_from("2022-01-01", rows.day), kind=rows.kind)
    return rows, {
        "INCIDENTS": layer,
        "DATE_FIELD": "date",
        "CATEGORY_FIELD": "kind",
        "AREAS": squares(4),
        "AREA_ID": "key",
    }


def test_the_counts_are_right_and_add_up(town):
    rows, inputs = town
    table = run("compstat", "TABLE", **inputs).frame("TABLE").set_index(["area", "category", "window"]).sort_index()
    city = table.loc["All areas", "All incidents"]
    for window, length, year in (("7 days", 7, 364), ("28 days", 28, 364), ("year to date", 365, 365)):
        due = [rows.day.between(730 - back - length, 729 - back).sum() for back in (0, length, year)]
        assert city.loc[window, ["count", "previous", "last_year"]].tolist() == due
    assert city.expected["7 days"] == pytest.approx(rows.day.between(359, 722).sum() / 52)
    figures = table[["count", "previous", "last_year", "expected"]]
    parts = figures.drop("All areas").drop("All incidents", level=1).groupby("window").sum()
    assert parts.values == pytest.approx(city[figures.columns].values)
    assert table.loc["In no area"].area_id.isna().all()


def test_the_spree_is_coloured_by_the_test_of_compareperiods(town):
    result = run("compstat", "TABLE", "OUTPUT", "STATISTICS", **town[1])
    table = result.frame("TABLE")
    assert set(table.query("change == 'rise'").area) <= {"Area 2", "All areas"}
    assert result["RISES"] == (table.change == "rise").sum()
    assert "Robbery is up in Area 2: " in result.finding
    assert result.frame().rises.tolist() == ["", "robbery (7 days)", "", ""]
    for window, preset in (("28 days", "last_28_days"), ("year to date", "year_to_date")):
        other = run("compareperiods", "OUTPUT", "TABLE", "DETAIL", **town[1], COMPARE=preset)
        theirs = pd.concat(
            [other.frame("TABLE"), other.frame().assign(category="All incidents"), other.frame("DETAIL")]
        )
        both = table[(table.window == window) & (table.area != "In no area")].merge(theirs, on=["area_id", "category"])
        assert len(both) == 20
        assert both.q_x.tolist() == pytest.approx(both.q_y.tolist())
        assert both["count"].tolist() == both.after.tolist()


def sheets_of(path):
    """Each sheet's table, as a frame of openpyxl's cells."""
    book = openpyxl.load_workbook(path)
    return {sheet.title: pd.DataFrame(list(sheet.rows)[3:], columns=[c.value for c in sheet[3]]) for sheet in book}


def values(cells):
    return [cell.value for cell in cells]


def test_the_workbook_holds_the_sheet_with_its_colours_and_no_formula(town, tmp_path):
    result = run("compstat", "TABLE", "STATISTICS", **town[1], WORKBOOK=tmp_path / "sheet.xlsx")
    table, sheets = result.frame("TABLE"), sheets_of(tmp_path / "sheet.xlsx")
    sheet = sheets["Area by category"]
    week = table[(table.window == "7 days") & (table.area != "All areas")]
    due = zip(week.area, week.category.str.replace("\x01", ""), week["count"])
    assert set(zip(*(values(sheet[name]) for name in ("Area", "Category", "7 days")))) == set(due)
    assert {cell.data_type for sheet in sheets.values() for cell in sheet.values.ravel()} == {"s", "n"}
    red = [cell.value for cell in sheet.values.ravel() if cell.fill.fgColor.rgb in ("FFF4A582", "FFFDE5D6")]
    assert sorted(red) == sorted(table.query("change == 'rise' and area != 'All areas'")["count"])

    offences = result.statistics["findings"]["tables"][0]["columns"]
    assert values(sheets["Offences"]["Offence"]) == [name.replace("\x01", "") for name in offences["Offence"]]
    assert values(sheets["Offences"]["28 days change"]) == pytest.approx(offences["28 days change"])
    assert sheets["Offences"]["28 days change"][0].number_format == "+0%;-0%;0%"


def test_the_sheet_and_its_workbook_follow_the_house_style(town, tmp_path):
    style = {"NAME": "=Town Police", "DATES": "month first", "WEEK_ENDS": "Wednesday", "PAPER": "Letter"}
    agency = agency_file(tmp_path, town[1], **style)
    result = run("compstat", "TABLE", AGENCY=agency, WORKBOOK=tmp_path / "sheet.xlsx")
    # The data end on Sunday 31 December, and the week on the Wednesday before.
    assert result.frame("TABLE")["count"][0] == town[0].day.between(719, 725).sum()
    sheet = openpyxl.load_workbook(tmp_path / "sheet.xlsx").active
    assert (sheet["A1"].value, sheet["A1"].data_type) == ("=Town Police: The whole city, by offence", "s")
    assert sheet["A2"].value.startswith("7 days: Dec 21, 2023 to Dec 27, 2023")
    assert sheet.page_setup.paperSize == 1


def test_the_offence_table_has_the_agencys_order_its_totals_and_every_priority_offence(town):
    table = make_layer(
        category=["theft", FORMULA, "robbery", "murder"],
        section=["Property", "Property", "Violent", "VIOLENT"],
        priority=["0", "0.0", "1.0", "yes"],
    )
    rows, inputs = town
    columns = run("compstat", "STATISTICS", **inputs, OFFENCES=table).statistics["findings"]["tables"][0]["columns"]
    names = ["Theft", FORMULA, "Property, total", "Robbery", "Murder", "Violent, total", "All incidents"]
    assert columns["Offence"] == names
    now, before = (rows[rows.day.between(first, first + 27)].kind for first in (702, 674))
    assert columns["28 days"][2:] == [
        (now != "robbery").sum(),
        (now == "robbery").sum(),
        0,
        (now == "robbery").sum(),
        len(now),
    ]
    assert columns["28 days change"][-1] == pytest.approx(len(now) / len(before) - 1)


@pytest.mark.parametrize(("new_section", "compared"), [("Property", True), ("Other", False)])
def test_a_sections_total_is_compared_only_if_renamed_offences_stayed_in_it(new_section, compared):
    day = np.repeat(np.arange(400), 6)
    kind = np.tile(["theft", "theft", "burglary", "robbery", "robbery", "murder"], 400).astype(object)
    kind[(kind == "theft") & (day >= 372)] = "larceny"
    table = make_layer(
        category=["theft", "burglary", "larceny", "robbery", "murder"],
        section=["Property", "Property", new_section, "Violent", "Violent"],
    )
    inputs = scatter(days_from("2022-01-01", day), kind=kind)
    sheet = run("compstat", "STATISTICS", **inputs, CATEGORY_FIELD="kind", OFFENCES=table).statistics
    columns = sheet["findings"]["tables"][0]["columns"]
    change = dict(zip(columns["Offence"], columns["28 days change"]))
    assert (change["Property, total"], change["Violent, total"]) == (0 if compared else None, 0)


def daily(first, sizes, **fields):
    return scatter(days_from(first, np.repeat(np.arange(len(sizes)), sizes)), **fields)


def test_report_dates_compare_like_with_like_and_say_what_is_still_to_come():
    # Ten incidents a day are reported at once, and ten after four days.
    days = days_from("2024-01-01", np.repeat(np.arange(200), 20))
    inputs = scatter(days, reported=days + np.tile([0, 4], 2000).astype("timedelta64[D]"))
    result = run("compstat", "TABLE", "STATISTICS", **inputs, REPORTED_FIELD="reported", END="2024-06-30")
    week = result.frame("TABLE").iloc[0]
    assert (week["count"], week.previous, week.expected) == (100, 100, pytest.approx(100, abs=0.1))
    assert "Expect about 40 more reports for 24 Jun 2024 to 30 Jun 2024" in result.finding
    for preset in ("last_28_days", "last_28_days_vs_average"):
        compared = run("compareperiods", **inputs, REPORTED_FIELD="reported", END="2024-06-30", COMPARE=preset)
        assert compared["RATIO"] == pytest.approx(1, abs=1e-3)


def test_areas_that_cover_part_of_the_city_lead_with_their_own_figures(town):
    rows, inputs = town
    inputs = inputs | {"AREAS": squares(1)}
    recent = rows.assign(located=np.arange(len(rows)) >= 200).query("day >= 702")
    inside = len(recent.query("located and x < 100"))
    result = run("compstat", "STATISTICS", **inputs)
    assert f": {inside} incidents in the areas, of the whole city's {len(recent)}, against" in result.finding
    assert result.statistics["findings"]["tables"][0]["columns"]["28 days"][-1] == inside
    assert (
        f"The areas cover part of it, and had {inside} against" in run("compareperiods", "STATISTICS", **inputs).finding
    )


@pytest.mark.parametrize("tool", ["compstat", "compareperiods", "briefing"])
@pytest.mark.parametrize(("homes", "named"), [(1, False), (5, True)])
def test_a_sensitive_offence_is_named_beside_a_cell_only_as_a_series(tool, homes, named, tmp_path):
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0, 3000, (2, 3015))
    x[3000:], y[3000:] = 1220 + 30 * (np.arange(15) % homes), 1250
    days = days_from("2022-01-01", np.append(rng.integers(0, 730, 3000), 729 - np.arange(15)))
    kinds = [*rng.choice(["Theft", "Rape"], 3000, p=[0.98, 0.02]).tolist(), *["Rape"] * 15]
    inputs = {"INCIDENTS": points(x, y, date=days, kind=kinds), "DATE_FIELD": "date", "CATEGORY_FIELD": "kind"}
    workbook = {"WORKBOOK": tmp_path / "sheet.xlsx"} if tool == "compstat" else {}
    own = {"PARTS": "compstat"} if tool == "briefing" else {"OUTPUT": TEMPORARY, "CELL_SIZE": 1000}
    result = run(tool, "STATISTICS", **inputs, **own, **workbook)
    sections = [result.statistics["findings"], *result.statistics["parts"].values()]
    tables = [table["columns"] for section in sections for table in section["tables"]]
    lines = [str(row) for table in tables for row in zip(*table.values())] + re.split(r"\. |; ", result.finding)
    if workbook:
        lines += [str(values(row)) for sheet in sheets_of(result["WORKBOOK"]).values() for row in sheet.values]
        assert result.frame().rises.str.contains("Rape").any() == named
        assert not [table for table in tables if "Rape" in table]
    assert any("rape" in line.lower() and "centre" in line for line in lines) == named


def test_month_only_data_get_months():
    table = run("compstat", "TABLE", **count_inputs(np.arange(1, 16)[None] + 100, 1)).frame("TABLE")
    assert table[:3][["window", "count", "previous", "last_year"]].values.tolist() == [
        ["1 month", 115, 114, 103], ["3 months", 342, 333, 306], ["year to date", 342, 333, 306],
    ]  # fmt: skip


def test_a_month_is_tested_against_last_year():
    counts = np.tile(np.append(np.full(11, 300), 600), 3)[None]
    result = run("compstat", "STATISTICS", **count_inputs(counts, 1))
    assert result.finding.startswith("The last month (Dec 2017): 600 incidents, against 600 last year.")
    assert result["RISES"] == 0


def test_late_reports_are_pointed_out_and_the_advice_works():
    inputs = daily("2024-01-01", np.append(np.full(100, 30), [22, 20, 18, 16, 15]))
    finding = run("compstat", "STATISTICS", **inputs).finding
    assert "The last 5 days hold 91 incidents, where recent weeks suggest 150" in finding
    assert "no clear change, as late reports could explain it" in finding
    assert "set END to 2024-04-09" in finding
    assert "Late reports" not in run("compstat", "STATISTICS", **inputs, END="2024-04-09").finding


def test_areas_that_stopped_reporting_are_unknown_and_need_no_polygons():
    inputs, yearly = with_silent_areas()
    result = run("compstat", "TABLE", "OUTPUT", "STATISTICS", "REPORT", "WORKBOOK", **inputs)
    year = result.frame("TABLE").query("window == 'year to date'").set_index("area")
    assert year["count"].isna().tolist() == [False, True, True, False, False, False, False]
    assert year.loc["All areas", ["last_year", "count"]].tolist() == yearly[2:].sum(axis=0).tolist()
    assert result.frame("TABLE").change.isna().all()
    assert "A and B stopped reporting" in result.finding


def test_offences_are_grouped(town):
    groups = make_layer(category=["theft", "robbery"], group=["Property", "Property"])
    table = run("compstat", "TABLE", **town[1], OFFENCES=groups).frame("TABLE")
    assert set(table.category) == {"All incidents", "Property", FORMULA}


@pytest.mark.parametrize("name", ["compareperiods", "compstat", "evaluateoperation"])
def test_defaults_need_no_optional_package(name, small_city, monkeypatch):
    for package in ("statsmodels", "sklearn", "libpysal"):
        monkeypatch.setitem(sys.modules, package, None)
    assert run(name, "OUTPUT", "STATISTICS", **usual_inputs(name, small_city)).finding.endswith(".")


def test_a_lone_categorys_rise_is_told_once(town):
    finding = run("compstat", "STATISTICS", **town[1], FILTER="kind = 'robbery'").finding
    assert "Robbery is up in Area 2" in finding
    assert "Crime is up" not in finding


def csv_of(path, times, **columns):
    """A table with longitude and latitude, as an export has them. NaN in `located` leaves a row with none."""
    rng, located = np.random.default_rng(0), columns.pop("located", 1)
    x, y = rng.uniform(0, 0.03, (2, len(times))) * located
    pd.DataFrame({"date": times, "longitude": x - 75.16, "latitude": y + 39.95, **columns}).to_csv(path, index=False)
    return {"INCIDENTS": path, "DATE_FIELD": "date"}


def timed(first, days, each_day):
    """Incidents at random minutes, in order."""
    minutes = np.sort(np.random.default_rng(1).integers(0, days * 1440, days * each_day))
    return np.datetime64(first, "m") + minutes.astype("timedelta64[m]")


def test_the_sheet_runs_to_the_last_row_though_the_newest_have_no_location(tmp_path):
    times = timed("2023-01-01", 200, 3)
    located = np.where(times < np.datetime64("2023-06-20"), 1, np.nan)
    inputs = csv_of(tmp_path / "in.csv", times, located=located)
    due = (times >= np.datetime64("2023-06-22")).sum()
    assert f"(22 Jun 2023 to 19 Jul 2023): {due} incidents" in run("compstat", "STATISTICS", **inputs).finding
    page = run("briefing", "STATISTICS", **inputs, PARTS="compstat,alerts").statistics["findings"]
    assert page["figures"][1]["value"] == str(due)
    assert "The newest days could not be checked." in page["sentences"]
    assert "no location" in page["sentences"][page["topics"].index("Bear in mind")]


@pytest.mark.parametrize("tool", ["compstat", "compareperiods"])
def test_a_renamed_label_is_one_series_or_is_not_compared(tool, tmp_path):
    times, rng = timed("2023-01-01", 120, 12), np.random.default_rng(2)
    old = rng.choice(["Theft", "Burglary-Residence", "Burglary-Nonres"], len(times), p=[0.6, 0.2, 0.2])
    renamed = (times >= np.datetime64("2023-04-03")) & (old != "Theft")
    inputs = csv_of(tmp_path / "in.csv", times, type=np.where(renamed, "Burglary", old)) | {"CATEGORY_FIELD": "type"}
    before = ((old != "Theft") & (times >= np.datetime64("2023-03-06")) & ~renamed).sum()
    table = run(tool, "TABLE", **inputs).frame("TABLE").query("category == 'Burglary'")
    counts = (
        table.query("window == '28 days' and area == 'All areas'")[["previous", "count"]]
        if "window" in table
        else table[["before", "after"]]
    )
    assert counts.values.tolist() == [[before, renamed.sum()]]

    apart = make_layer(category=["Theft", "Burglary-Residence", "Burglary-Nonres", "Burglary"], priority=[0, 1, 1, 1])
    result = run(tool, "TABLE", "STATISTICS", **inputs, OFFENCES=apart)
    assert not result.frame("TABLE").query("category != 'Theft'").change.isin(["rise", "fall"]).any()
    assert "these are not compared across that change: Burglary" in result.finding
    assert not re.search("is (up|down)", result.finding)


def test_a_date_mistyped_days_ahead_does_not_move_now(tmp_path):
    times = timed("2023-01-01", 200, 3)
    clean, with_typo = (
        run("compstat", "TABLE", **csv_of(tmp_path / f"{len(rows)}.csv", rows)).frame("TABLE")["count"][:3].tolist()
        for rows in (times, np.append(times, times[-1] + np.timedelta64(6, "D")))
    )
    assert with_typo == clean


def test_a_last_day_that_stops_at_noon_is_left_out(tmp_path):
    times = timed("2023-01-01", 100, 200)
    result = run("compstat", "STATISTICS", **csv_of(tmp_path / "in.csv", times[times < np.datetime64("2023-04-10T12")]))
    assert "The last 7 days (3 Apr 2023 to 9 Apr 2023)" in result.finding
    assert "down" not in result.finding


def test_chicago_cut_at_noon_shows_no_fall(data, tmp_path):
    rows = pd.read_csv(data / "chicago/incidents_2017.csv.gz", usecols=["Date"], parse_dates=["Date"])
    rows[rows.Date.between("2017-06-01", "2017-11-13 12:00")].to_csv(tmp_path / "in.csv", index=False)
    finding = run("compstat", "STATISTICS", INCIDENTS=tmp_path / "in.csv", DATE_FIELD="Date").finding
    assert re.search(r"The last 7 days \(6 Nov 2017 to 12 Nov 2017\)[^.]*\. That is -9%: no clear change", finding)


@pytest.mark.parametrize("tool", ["compstat", "compareperiods"])
def test_an_area_that_joins_midway_is_newly_covered_and_no_rise(tool, tmp_path):
    times = timed("2022-01-01", 730, 12)
    beat = np.random.default_rng(3).choice(["North", "South", "East", "Airport"], len(times))
    kept = (beat != "Airport") | (times >= np.datetime64("2023-03-01"))
    inputs = csv_of(tmp_path / "in.csv", times[kept], beat=beat[kept]) | {"AREA_FIELD": "beat"}
    result = run(tool, "STATISTICS", **inputs, **{"COMPARE": "year_to_date"} if tool == "compareperiods" else {})
    assert "Airport is newly covered by the records" in result.finding
    assert "stopped reporting" not in result.finding
    assert result["RISES"] == 0


def test_beats_that_are_redrawn_or_renumbered_neither_rise_nor_leave_the_totals(tmp_path):
    times = timed("2022-01-01", 730, 20)
    inputs = csv_of(tmp_path / "in.csv", times)
    rows = pd.read_csv(inputs["INCIDENTS"]).round(3)
    strip = np.minimum((rows.longitude + 75.16) / 0.003 + 0.01, 9).astype(int).to_numpy()
    old, new = np.array(list("ABBCDEFGHI")), np.array(list("AABCDEFGHZ"))
    rows.assign(beat=np.where(times < np.datetime64("2023-01-01"), old[strip], new[strip])).to_csv(inputs["INCIDENTS"])
    result = run("compstat", "TABLE", "STATISTICS", **inputs, AREA_FIELD="beat")
    year = result.frame("TABLE").query("window == 'year to date'").set_index("area")
    assert year.loc["All areas", ["count", "last_year"]].sum() == len(times)
    assert year.index[year.explained == "redrawn"].tolist() == list("ABIZ")
    assert result["RISES"] == 0
    assert "A, B, I and Z seem to have been redrawn" in result.finding


@pytest.mark.parametrize("tool", ["compstat", "briefing"])
@pytest.mark.parametrize(
    "kinds", [["Domestic violence"], ["Domestic violence", "Rape"], ["Domestic violence", "Theft"]]
)
def test_a_rise_that_is_one_homes_never_stands_with_its_offence_beside_its_block(tool, kinds):
    rng = np.random.default_rng(1)
    x, y = np.append(rng.uniform(0, 4000, (2, 5000)), np.full((2, 40), 1250), axis=1)
    days = days_from("2022-01-01", np.append(rng.integers(0, 900, 5000), 899 - np.arange(40) % 26))
    streets = ["Oak", "Elm", "Fir", "Ash", "Yew", "Bay", "Box", "Gum"]
    addresses = [f"{int(east)} {streets[int(north // 500)]} St" for east, north in zip(x, y)]
    incidents = points(x, y, date=days, kind=[*rng.choice(kinds, 5000).tolist(), *kinds[:1] * 40], address=addresses)
    own = {"PARTS": "compstat"} if tool == "briefing" else {"CELL_SIZE": 1000}
    finding = run(tool, "STATISTICS", INCIDENTS=incidents, DATE_FIELD="date", CATEGORY_FIELD="kind", **own).finding
    at_the_home = [sentence for sentence in finding.split(". ") if re.search(r"the 1200 block of Fir", sentence)]
    assert not [sentence for sentence in at_the_home if "Theft" not in kinds or "omestic" in sentence]
    assert " is up" in finding
