"""No row of any export is lost or doubled: each is kept or left out for a named reason, or the run stops."""

import datetime
import json
import re
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from osgeo import gdal

from support.exports import FORMATS, TEXT_FORMATS, balances, cells, content, imported, incidents, save, workbook, zipped
from support.running import refusal, run

JANUARY, FEBRUARY = incidents(20), incidents(20, "2023-02-01", seed=1, ids=100)
TRUTH = incidents(60)
TRUTH.loc[31] = TRUTH.loc[30]  # two like incidents


def stop(source, **parameters):
    return refusal("importincidents", SOURCE=source, **parameters)


def damaged(held, ending, where):
    """Text gets a row that is too long or an open quote; any other file is cut off."""
    if ending not in TEXT_FORMATS:
        return held[: len(held) * 2 // 3].rstrip(b"}\n")
    lines, mark = held.splitlines(), TEXT_FORMATS[ending].encode()
    row = 1 + where % (len(lines) - 1)
    lines[row] = lines[row].replace(mark, mark + (b'"' if where % 2 else b"x" + mark), 1)
    return b"\n".join(lines) + b"\n"


EXPORT = st.fixed_dictionaries(
    {
        "start": st.integers(0, 29),
        "rows": st.integers(4, 30),
        "ending": st.sampled_from(FORMATS),
        "zips": st.integers(0, 2),
        "undated": st.integers(0, 2),
        "change": st.sampled_from(["", "column", "minutes", "numbers", "spelling"]),
    }
)


@settings(max_examples=30)
@given(st.lists(EXPORT, min_size=1, max_size=4), st.booleans(), st.none() | st.none() | st.integers(0, 99))
def test_every_file_balances_or_the_run_stops_and_names_it(exports, with_ids, damage):
    files, rows_in, covered = {}, {}, set()
    for number, export in enumerate(exports):
        rows = set(range(export["start"], export["start"] + export["rows"]))
        rows |= {30, 31} if rows & {30, 31} else set()
        covered |= rows
        table = TRUTH.loc[sorted(rows)].astype({"date": str}).drop(columns=[] if with_ids else "id")
        table = pd.concat([table, table[: export["undated"]].assign(date="unknown")])
        table = {
            "": table,
            "column": table.assign(beat="B1"),
            "minutes": table.assign(date=table.date.str[:16]),
            "numbers": table.assign(OBJECTID=np.arange(len(table)) + 7 * number),
            "spelling": table.rename(columns={"date": "DATE", "type": "Type "}).iloc[::-1],
        }[export["change"]]
        name, held = f"file{number}.{export['ending']}", content(table, export["ending"])
        rows_in[name] = len(table)
        if damage is not None and number == damage % len(exports):
            held = damaged(held, export["ending"], damage)
        for depth in range(export["zips"]):
            name, held = f"zip{number}{depth}.zip", zipped({name: held, "read me.txt": "Use it, and say so."})
        files[name] = held
    with tempfile.TemporaryDirectory() as folder:
        save(Path(folder), files)
        if damage is not None:
            assert f"file{damage % len(exports)}." in stop(folder)
            return
        outcome = imported(folder, "REJECTED", "STATISTICS")
    table = balances(outcome)
    assert {name.rpartition("/")[2]: rows for name, rows in table["Rows in"].items()} == rows_in
    kept = outcome.frame()
    assert list(kept.date.dt.floor("min")) == list(TRUTH.loc[sorted(covered)].date.dt.floor("min"))
    assert shapely.get_y(kept.geometry).tolist() == pytest.approx(TRUTH.loc[sorted(covered)].latitude.tolist())
    assert len(kept) + len(outcome.frame("REJECTED")) == sum(rows_in.values())
    assert table["Rows used"].sum() == len(kept)
    assert all(f'{name}": {rows} in = ' in outcome.log for name, rows in rows_in.items())


@pytest.mark.parametrize(
    ("name", "held", "cause"),
    [
        ("b.txt", content(FEBRUARY, "csv").replace(b"23-00103,", b"23-00103,x,"), "6 values in line 5,"),
        ("b.csv", re.sub(rb"(23-001(04|15),[^,]*,)", rb'\1"', content(FEBRUARY, "csv")), "quote in line 6 "),
        ("b.csv", re.sub(rb"(23-001(04|05),[^,]*,)", rb'\1"', content(FEBRUARY, "csv")), "quote in line 6 "),
        ("b.csv", re.sub(rb"(23-00119,[^,]*,)", rb'\1"', content(FEBRUARY, "csv")), "quote in line 21 "),
        ("b.csv", content(FEBRUARY, "csv")[:-25], "cut off in line 21"),
        ("b.csv", content(FEBRUARY, "csv").partition(b"\n")[2], "no header"),
        ("b.csv", content(FEBRUARY[:5].assign(date="last Tuesday"), "csv"), '"last Tuesday"'),
        ("b.txt", FEBRUARY.to_string(index=False), "lacks the columns"),
        ("b.xlsx", workbook([[line] for line in FEBRUARY.to_csv().splitlines()]), "whole row in one cell"),
        ("b.7z", b"7z\xbc\xaf\x27\x1c", "format that cannot be imported"),
        ("b.zip", zipped({"b.csv": content(FEBRUARY, "csv")})[:-30], "damaged"),
        ("b.zip", re.sub(rb"(?s)(PK\x01\x02....)\0", b"\\1\x01", zipped({"b.csv": "secret"})), "password"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_file_that_cannot_be_read_stops_the_run_and_can_be_left_out(tmp_path, name, held, cause):
    message = stop(save(tmp_path, {"a.csv": JANUARY, name: held}))
    assert f'"{name}"' in message
    assert cause in message
    assert imported(tmp_path, FILES=re.search(r"such as (!\S+)\.", message)[1])["USED"] == 20


@pytest.mark.parametrize("ending", ["shp", "gpkg", "fgb", "ods", "gdb"])
def test_map_layers_and_other_spreadsheets(tmp_path, ending):
    save(tmp_path, {"a.csv": JANUARY})
    options = "-s_srs EPSG:4326 -t_srs EPSG:32618 -nlt POINT -nln b"
    axes = ["X_POSSIBLE_NAMES=longitude", "Y_POSSIBLE_NAMES=latitude"]
    (tmp_path / ".b.csv").write_bytes(content(FEBRUARY, "csv"))
    with gdal.ExceptionMgr(useExceptions=True), gdal.quiet_errors():
        source = gdal.OpenEx(str(tmp_path / ".b.csv"), open_options=axes)
        gdal.VectorTranslate(str(tmp_path / f"b.{ending}"), source, options=options)
    table = imported(tmp_path).frame()
    assert list(table.date[20:]) == list(FEBRUARY.date)
    assert shapely.get_y(table.geometry[20:]).tolist() == pytest.approx(FEBRUARY.latitude.tolist())
    if ending == "shp":
        for part in ("dbf", "shp"):
            whole = (tmp_path / f"b.{part}").read_bytes()
            (tmp_path / f"b.{part}").write_bytes(whole[: len(whole) * 2 // 3])
            assert '"b.shp"' in stop(tmp_path)
            (tmp_path / f"b.{part}").write_bytes(whole)
        (tmp_path / "b.shx").unlink()
        assert '"b.shp"' in stop(tmp_path)


def test_only_what_is_plainly_no_export_is_passed_over_and_the_log_names_it(tmp_path):
    others = {
        "guide.pdf": b"%PDF",
        "notes.txt": "Caf\xe9 data, as of 2023-03-01.\nAsk us.\nThanks".encode("cp1252"),
        "codes.csv": "code,meaning,group\n1,Theft,Property\n",
        "settings.json": '{"name": "Town"}',
    }
    outcome = imported(save(tmp_path, {"a.csv": JANUARY} | others))
    assert outcome["USED"] == 20
    assert all(f'"{name}"' in outcome.log for name in others)
    save(tmp_path, {"weather.csv": "date,rain,wind,sun\n2023-01-01,3,4,5\n"})
    assert '"weather.csv" lacks' in stop(tmp_path)


def test_text_of_several_lines_titles_and_spare_separators_are_no_damage(tmp_path):
    table = JANUARY.assign(notes='Red, tall, thin, 6", fast,\nthen left, on foot, north, at 10:30')
    text = (
        "Incident export\nPrinted,2023-02-01\n\n"
        + table.assign(**{"": ""}).to_csv(index=False, lineterminator="\r\n")
        + ",,,,,\n"
    )
    outcome = imported(save(tmp_path, {"a.csv": text}))
    assert (outcome["USED"], outcome["DROPPED"], set(outcome.frame().notes)) == (20, 0, set(table.notes))


@pytest.mark.parametrize("name", ["Date Occur", "date_occur", "DATE-OCCUR", "Occurred On"])
def test_a_date_column_under_another_spelling_or_name(tmp_path, name):
    files = {"a.csv": JANUARY.rename(columns={"date": "DateOccur"}), "b.csv": FEBRUARY.rename(columns={"date": name})}
    assert list(imported(save(tmp_path, files)).frame().date) == [*JANUARY.date, *FEBRUARY.date]
    assert imported(tmp_path, DATE_FIELDS="dateoccur", SAME_COLUMNS=f"DateOccur={name}")["USED"] == 40


def test_a_report_date_never_stands_in_for_one_files_date(tmp_path):
    both = incidents(30).assign(reported=lambda table: table.date + pd.Timedelta(days=3))
    save(tmp_path, {"a.csv": both, "b.csv": FEBRUARY.rename(columns={"date": "reported"})})
    assert "SAME_COLUMNS, as date=" in stop(tmp_path)


def test_a_renamed_column_is_named_and_can_be_declared_the_same(tmp_path):
    save(tmp_path, {"a.csv": JANUARY, "b.csv": FEBRUARY.rename(columns={"type": "offense"})})
    advice = re.search(r'SAME_COLUMNS, as "(.*?)"', imported(tmp_path).log)[1]
    outcome = imported(tmp_path, SAME_COLUMNS=advice)
    assert outcome.frame().type.tolist() == [*JANUARY.type, *FEBRUARY.type]
    assert "lack a column" not in outcome.log
    assert "with = between" in stop(tmp_path, SAME_COLUMNS="type, offense")


@pytest.mark.parametrize(
    "copy",
    [
        lambda table: table.assign(type=table.type.str.upper(), date=table.date.dt.strftime("%m/%d/%Y %I:%M %p")),
        lambda table: table.round({"latitude": 4, "longitude": 4}),
        lambda table: table.assign(n=range(1, 21)),
        lambda table: table.assign(n=range(2020, 2000, -1), reported=table.reported.where(table.index > 9)),
        lambda table: table.assign(date=table.date.dt.date),
        lambda table: table.drop(columns=["latitude", "longitude"]),
        lambda table: table.assign(latitude=table.latitude.where(table.index > 5)),
        lambda table: table.assign(reported=table.reported.dt.strftime("%d.%m.%Y %H:%M")),
    ],
)
def test_the_same_rows_written_another_way_count_once(tmp_path, copy):
    table = JANUARY.drop(columns="id").assign(n=range(20), reported=JANUARY.date + pd.Timedelta(days=1))
    assert imported(save(tmp_path, {"a.csv": table, "b.csv": copy(table)}))["USED"] == 20


def test_rows_that_only_look_alike_all_count(tmp_path):
    by_offence = {"a.csv": JANUARY.assign(type="Robbery"), "b.csv": JANUARY.assign(type="Weapon law")}
    outcome = imported(save(tmp_path, by_offence))
    assert (outcome["USED"], "differ in type" in outcome.log) == (40, True)
    numbered_anew = {"a.csv": JANUARY.assign(id=range(5, 25)), "b.csv": FEBRUARY.assign(id=range(5, 25))}
    assert imported(save(tmp_path, numbered_anew))["USED"] == 40


@pytest.mark.parametrize("id_field", ["id", ""])
def test_a_newer_exports_rows_of_an_id_replace_the_olders_and_a_files_own_all_stay(tmp_path, id_field):
    second_offences = JANUARY[:4].assign(type="Robbery")
    newer = pd.concat([JANUARY[2:], second_offences[2:], FEBRUARY]).assign(status="closed")
    older = pd.concat([JANUARY, second_offences, JANUARY[5:6].assign(type="Arson")]).assign(status="open")
    table = imported(save(tmp_path, {"z_old.csv": older, "new.csv": newer}), ID_FIELD=id_field).frame()
    assert (table.type == "Robbery").sum() == 4
    assert table.status.value_counts().to_dict() == {"closed": 40, "open": 4}


@pytest.mark.parametrize(("id_field", "rows"), [("", 41), ("id", 40)])
def test_a_guessed_id_that_another_incident_reuses_erases_nothing(tmp_path, id_field, rows):
    newer = pd.concat([JANUARY, FEBRUARY], ignore_index=True)
    newer.loc[[0, 2], "date"] += pd.Timedelta(days=3)
    newer.loc[[1, 2], "latitude"] += 0.02  # so the first is redated, the second moved, and the third another incident
    table = imported(save(tmp_path, {"old.csv": JANUARY, "new.csv": newer}), ID_FIELD=id_field).frame()
    assert len(table) == rows
    assert (table.id == JANUARY.id[2]).sum() == rows - 39


def test_a_retraction_in_a_later_export_stays_and_follows_its_row(tmp_path):
    later = pd.concat([JANUARY[:3].assign(Count=-1), FEBRUARY.assign(Count=1)])
    layer = imported(save(tmp_path, {"z.csv": JANUARY.assign(Count=1), "later.csv": later}), ID_FIELD="id")["OUTPUT"]
    counted = run("countincidents", "OUTPUT", INCIDENTS=layer, DATE_FIELD="date", COUNT_FIELD="Count")
    assert counted.frame().total.sum() == 37


def test_rows_with_no_coordinates_have_no_point(tmp_path):
    save(tmp_path, {"a.csv": JANUARY, "b.csv": FEBRUARY[["date", "type"]]})
    outcome = imported(tmp_path)
    assert [shape is None or shape.is_empty for shape in outcome.frame().geometry] == [False] * 20 + [True] * 20
    assert 'no usable location in "b.csv"' in outcome.log
    layer = run("importincidents", SOURCE=tmp_path / "b.csv", OUTPUT=tmp_path / "b.gpkg")["OUTPUT"]
    assert run("countincidents", INCIDENTS=layer, DATE_FIELD="date", AREA_FIELD="type")["USED"] == 20


@pytest.mark.parametrize("form", ["({y}, {x})", "{y},{x}", "POINT ({x} {y})", "[{x}, {y}]", "{x}, {y}"])
def test_a_location_in_one_column(tmp_path, form):
    places = [form.format(x=x, y=y) for x, y in zip(JANUARY.longitude, JANUARY.latitude)]
    table = imported(save(tmp_path, {"a.csv": JANUARY[["date"]].assign(Location=places)})).frame()
    assert shapely.get_coordinates(table.geometry).tolist() == JANUARY[["longitude", "latitude"]].values.tolist()


def test_json_with_nested_places(tmp_path):
    rows = [
        {"date": f"2023-01-{day}T{day}:36:00.000", "at": {"latitude": "39.9", "longitude": "-75.1"}} for day in (13, 14)
    ]
    table = imported(save(tmp_path, {"a.json": json.dumps(rows, indent=1)})).frame()
    assert (table.date[1], table.geometry[1]) == (datetime.datetime(2023, 1, 14, 14, 36), shapely.Point(-75.1, 39.9))


@pytest.mark.parametrize(
    "held",
    [
        workbook(cells(JANUARY), epoch=CALENDAR_MAC_1904),
        workbook(cells(JANUARY), "m/d/yy h:mm AM/PM"),
        workbook([["Incident export"], ["Printed", datetime.date(2023, 2, 1)], [], *cells(JANUARY)]),
        workbook(cells(JANUARY.assign(date=JANUARY.date.dt.date, time=JANUARY.date.dt.time))),
    ],
    ids=["1904", "format", "title", "time column"],
)
def test_a_workbooks_dates_and_times(tmp_path, held):
    assert list(imported(save(tmp_path, {"a.xlsx": held})).frame().date) == list(JANUARY.date)


def test_a_sheet_of_notes_is_passed_over_and_a_sheet_of_totals_can_be_left_out(tmp_path):
    notes = [["Exported from the records system"], ["As of", "2023-02-01"], ["By the analyst, on 2023-02-02"]]
    outcome = imported(save(tmp_path, {"a.xlsx": workbook(cells(JANUARY), Notes=notes)}))
    assert (outcome["USED"], '"a.xlsx: Notes"' in outcome.log) == (20, True)
    totals = [["week", "total", "change"], *([f"2023-01-{day}", 5, 0] for day in (14, 21, 28))]
    assert "such as !a.xlsx: Totals." in stop(save(tmp_path, {"a.xlsx": workbook(cells(JANUARY), Totals=totals)}))
    assert imported(tmp_path, FILES="!a.xlsx: Totals")["USED"] == 20


def test_a_guessed_report_date_that_cannot_be_read_does_not_stop_the_import(tmp_path):
    save(tmp_path, {"a.csv": JANUARY.assign(reported="01/02/2023")})
    assert "No field report_date was made" in imported(tmp_path).log
    assert "two ways" in stop(tmp_path, REPORTED_FIELDS="reported")


def test_a_file_that_shares_no_ground_with_the_others_is_named(tmp_path):
    def projected(table, scale):
        x, y = (table.longitude + 75.16) * 1e5 + 527_000, (table.latitude - 39.95) * 1e5 + 180_000
        return table[["date"]].assign(x=x // scale, y=y // scale)

    save(tmp_path, {"a.csv": projected(incidents(30), 1), "b.csv": projected(FEBRUARY, 10)})
    assert 'points of "b.csv" share no ground' in stop(tmp_path, CRS="EPSG:27700")
    save(tmp_path, {"a.csv": incidents(30), "b.csv": JANUARY.assign(latitude=JANUARY.latitude + 1, id="")})
    assert 'points of "b.csv" share no ground' in imported(tmp_path).log


def test_a_column_of_times_in_utc_is_moved_to_the_time_zone(tmp_path):
    save(tmp_path, {"a.csv": "date,time,lon,lat\n2023-01-14,02:30:00Z,-75.1,39.9\n2023-07-14,14:00:00Z,-75.1,39.9\n"})
    dates = imported(tmp_path, TIME_ZONE="America/New_York").frame().date
    assert list(map(str, dates)) == ["2023-01-13 21:30:00", "2023-07-14 10:00:00"]
    assert "TIME_ZONE" in imported(tmp_path).log
    assert "no summer time" in imported(tmp_path, TIME_ZONE="GMT").log


def test_end_and_report_dates_become_one_clean_field_each(tmp_path):
    text = "{},lon,lat\n1/13/2023,2242,1/14/2023,0,2023-01-15,-75.1,39.9\n1/14/2023,100,,,2023-01-14,-75.1,39.9\n"
    save(tmp_path, {"a.csv": text.format("Occur Date,Occur Time,Possible Date,Possible Time,Report Date")})
    found = imported(tmp_path).frame()
    save(tmp_path, {"a.csv": text.format("a,b,c,d,e")})
    named = imported(tmp_path, DATE_FIELDS="a,b", END_FIELDS="c,d", REPORTED_FIELDS="e").frame()
    for table in (found, named):
        assert list(map(str, table.iloc[0, :3])) == ["2023-01-13 22:42:00", "2023-01-14", "2023-01-15"]
        assert (list(table.columns[:3]), table.end_date[1]) == (["date", "end_date", "report_date"], None)
    assert "(END_FIELDS)" in stop(tmp_path, END_FIELDS="until")


def test_atlantas_four_files_balance_with_nothing_typed(data):
    outcome = run("importincidents", "STATISTICS", SOURCE=data / "atlanta/exports")
    table = balances(outcome)
    assert table["Rows in"].to_dict() == {
        path.name: len(pd.read_csv(path, usecols=[0])) for path in data.glob("atlanta/exports/*")
    }
    assert (table["Rows in"].sum(), outcome["USED"], outcome["DROPPED"]) == (65_890, 65_856, 34)
    assert '"Occur Date" with "Occur Time"' in outcome.log
