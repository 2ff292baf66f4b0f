"""Exports as forces publish them, in one step."""

import datetime
import gzip
import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import shapely
from osgeo import gdal

from support.exports import incidents, save
from support.layers import make_layer, saved
from support.running import open_layer, refusal, run

ROWS = "2022-01-12,-79.4036,43.7057\n2022-01-17,-79.4044,43.6898\n"


def imported(source, *outputs, **parameters):
    return run("importincidents", "OUTPUT", *outputs, SOURCE=source, **parameters)


def write(folder, encoding="utf-8", **files):
    for name, text in files.items():
        (folder / ".".join(name.rsplit("_", 1))).write_bytes(text.encode(encoding))
    return folder


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("YEAR,MONTH,DAY", "2022,1,19", "2022-01-19"),
        ("Y1,M1,D1,H1,N1", "2022,January,19,7,5", "2022-01-19 07:05:00"),
        ("Day,Clock", "01/19/2022 12:00:00 AM,705", "2022-01-19 07:05:00"),
        ("Day,Clock", "19.01.2022,7:05 PM", "2022-01-19 19:05:00"),
        ("Day,Hour", "2022/01/19 05:00:00+00,7", "2022-01-19 07:00:00"),
    ],
)
def test_a_date_in_parts_with_projected_coordinates(tmp_path, header, row, expected):
    later = row.replace("19", "20").replace("7", "9")
    source = write(tmp_path, in_csv=f"{header},X,Y\n{row},493055,5456457\n{later},490543,5455918\n") / "in.csv"
    inputs = {"DATE_FIELDS": header.lower()}
    assert "(CRS)" in refusal("importincidents", SOURCE=source, **inputs)
    outcome = imported(source, **inputs, CRS="EPSG:32610")
    assert (str(outcome.frame().date[0]), outcome.frame().geometry[0]) == (expected, shapely.Point(493055, 5456457))
    assert outcome["OUTPUT"].crs().authid() == "EPSG:32610"


def test_the_advice_for_a_date_in_parts_and_for_projected_columns_works(tmp_path):
    source = (
        write(tmp_path, in_csv="YEAR,MONTH,DAY,X,Y\n2022,1,19,493055,5456457\n2022,2,9,493155,5456457\n") / "in.csv"
    )
    assert "importincidents" in refusal("countincidents", INCIDENTS=source, DATE_FIELD="date")
    assert "importincidents" in refusal("countincidents", INCIDENTS=source, DATE_FIELD="YEAR")
    layer = imported(source, CRS="EPSG:32610")["OUTPUT"]
    assert run("countincidents", INCIDENTS=layer, DATE_FIELD="date")["USED"] == 2


def test_the_advice_for_a_garbled_header_works(tmp_path):
    text = "発生年月日①,lon,lat\n20220101,-79.40,43.68\n2022/1/4,-79.39,43.68\n44571,-79.40,43.69\n不明,-79.4,43.7\n"
    source = write(tmp_path, "cp932", in_csv=text) / "in.csv"
    assert "encoding" in refusal("countincidents", INCIDENTS=source, DATE_FIELD="発生年月日①")
    assert "ENCODING" in refusal("importincidents", SOURCE=source, DATE_FIELDS="発生年月日①")
    outcome = imported(source, "REJECTED", DATE_FIELDS="発生年月日①", ENCODING="Shift_JIS")
    assert [day.day for day in outcome.frame().date] == [1, 4, 10]
    assert outcome.frame("REJECTED")[["file", "発生年月日①"]].values.tolist() == [["in.csv", "不明"]]


def test_tabs_zips_and_workbooks(tmp_path):
    write(tmp_path, a_tab=f"date,lon,lat\n{ROWS}".replace(",", "\t"))
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        archive.writestr("data/crimes.csv", "LAT;Date;LON\n43,7;2022-02-01;-79,4\n")
        archive.writestr("terms.txt", "Use it, share it,\nand say so, too, please, always.")
    (tmp_path / "c.csv.gz").write_bytes(
        gzip.compress(b"\xef\xbb\xbfdate,lon,lat,note\r\n2022-03-01,-79.4,43.7," + b"x" * 400)
    )
    saved(make_layer(date=[datetime.date(2022, 4, 1)], lon=[-79.4], lat=[43.7]), tmp_path / "d.xlsx")
    assert [imported(tmp_path / name)["USED"] for name in ("a.tab", "b.zip", "c.csv.gz", "d.xlsx")] == [2, 1, 1, 1]
    table = imported(tmp_path).frame()
    assert list(table.columns) == ["date", "lon", "lat", "note", "geometry"]
    assert [day.month for day in table.date] == [1, 1, 2, 3, 4]
    assert (shapely.get_y(table.geometry).round(1).tolist(), len(table.note[3])) == ([43.7] * 5, 400)


def test_the_newest_row_of_an_id_wins_and_a_rerun_takes_in_the_next_file(tmp_path):
    header = "id,date,lon,lat,status\n"
    write(
        tmp_path,
        january_csv=header + "7,2022-01-12,-79.4,43.7,open\n,2022-01-13,-79.4,43.7,a\n,2022-01-13,-79.4,43.7,a\n",
    )
    inputs = {"SOURCE": tmp_path, "ID_FIELD": "ID", "OUTPUT": tmp_path / "all.gpkg"}
    assert run("importincidents", **inputs).frame().status.tolist() == ["open", "a", "a"]
    write(
        tmp_path, february_csv=header + "7,2022-01-12,-79.4,43.7,closed\n,2022-01-13,-79.4,43.7,a\n8,2022-02-01,,,new\n"
    )
    outcome = run("importincidents", **inputs)
    assert outcome.frame().status.tolist() == ["closed", "a", "a", "new"]
    assert (outcome["USED"], outcome["DROPPED"], outcome.frame().geometry[3]) == (4, 2, None)
    assert open_layer(outcome["OUTPUT"]).hasSpatialIndex() == 2
    with closing(sqlite3.connect(outcome["OUTPUT"])) as package:
        assert "all_date" in str(package.execute("EXPLAIN QUERY PLAN SELECT max(date) FROM 'all'").fetchall())


def test_a_column_of_updates_decides_which_file_is_newer_for_an_id(tmp_path):
    header = "id,date,lon,lat,Updated On\n"
    write(
        tmp_path,
        a_csv=header + "7,2022-01-12,-79.4,43.7,2022-06-01\n",
        b_csv=header + "7,2022-01-11,-79.4,43.7,2022-02-01\n8,2022-01-20,-79.4,43.7,2022-02-01\n",
    )
    assert [day.day for day in imported(tmp_path, ID_FIELD="id").frame().date] == [12, 20]


def test_a_file_with_places_and_no_dates_stops_the_run(tmp_path):
    write(tmp_path, a_csv=f"date,lon,lat\n{ROWS}", b_csv="kind,lon,lat\nTheft,-79.4,43.7\n")
    assert '"b.csv" lacks' in refusal("importincidents", SOURCE=tmp_path)
    assert [imported(tmp_path, FILES=files)["USED"] for files in ("a*", "!b.csv", "*.txt, A.csv")] == [2, 2, 2]


def test_codes_stay_text_and_doubtful_times_stay_marked(tmp_path):
    text = "date,lon,lat,iucr,ward\n2022-01-02T01:28Z,-79.4,43.7,0820,5\n2022-01-03T00:29Z,-79.4,43.7,1310,\n"
    layer = imported(write(tmp_path, in_csv=text))["OUTPUT"]
    assert next(layer.getFeatures()).attributes() == ["2022-01-02T01:28:00Z", -79.4, 43.7, "0820", 5]
    assert str(imported(tmp_path, TIME_ZONE="America/Toronto").frame().date[0]) == "2022-01-01 20:28:00"


def test_the_city_of_londons_files_are_one_call(data):
    outcome = imported(data / "city_of_london", "STATISTICS")
    assert (outcome["USED"], outcome["DROPPED"], outcome.frame().geometry.isna().sum()) == (27_904, 0, 2372)
    assert "36 files, dated Mar 2022 to Feb 2025" in outcome.finding


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("date,hour", "2022/01/13 23:00:00+00,12", "2022/01/14 23:00:00+00,6"),
        ("date,time", "1642114800000,1200", "1642201200000,600"),
        ("date,time", "44575,0.5", "44576,0.25"),
        ("date", "14JAN2022:12:00:00", "15JAN2022:06:00:00"),
        ("day,month,year,time", "14,1,2022,12:00", "15,1,2022,6:00"),
    ],
)
def test_a_column_of_times_goes_with_any_kind_of_date(tmp_path, header, first, second):
    source = write(tmp_path, in_csv=f"{header},lon,lat\n{first},13.4,52.5\n{second},13.4,52.5\n")
    for fields in {header, header if "hour" in header else ""}:
        assert list(map(str, imported(source, DATE_FIELDS=fields).frame().date)) == [
            "2022-01-14 12:00:00",
            "2022-01-15 06:00:00",
        ]


def test_longitude_and_latitude_are_not_taken_for_the_projected_pair_beside_them(tmp_path):
    source = write(tmp_path, in_csv="date,X,Y,Latitude,Longitude\n2022-01-14,493055,5456457,49.26,-123.1\n")
    assert imported(source, CRS="EPSG:32610").frame().geometry[0] == shapely.Point(-123.1, 49.26)


def test_chosen_columns_and_a_date_format_overrule_the_guess(tmp_path):
    source = write(tmp_path, in_csv="date,east,north,lon,lat\n01/02/2022,493055,5456457,-79.4,43.7\n")
    assert "DATE_FORMAT" in refusal("importincidents", SOURCE=source)
    inputs = {"SOURCE": source, "DATE_FORMAT": "%d/%m/%Y", "X_FIELD": "east", "CRS": "EPSG:32610"}
    assert "or neither" in refusal("importincidents", **inputs)
    assert "(Y_FIELD)" in refusal("importincidents", **inputs, Y_FIELD="up")
    row = run("importincidents", "OUTPUT", **inputs, Y_FIELD="North").frame().iloc[0]
    assert (row.date, row.geometry) == (datetime.date(2022, 2, 1), shapely.Point(493055, 5456457))


def test_an_export_is_never_overwritten_and_a_result_is_never_imported_again(tmp_path):
    write(tmp_path, a_csv=f"date,lon,lat\n{ROWS}never,-79.4,43.7\n", b_csv="date,lon,lat\n2022-02-01,-79.4,43.7\n")
    before = (tmp_path / "b.csv").read_text()
    assert "new GeoPackage" in refusal("importincidents", SOURCE=tmp_path, OUTPUT=tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_text() == before
    for month in ("january", "february", "february"):
        outcome = run(
            "importincidents", SOURCE=tmp_path, OUTPUT=tmp_path / f"{month}.gpkg", REJECTED=tmp_path / f"{month}.csv"
        )
        assert (outcome["USED"], outcome["DROPPED"]) == (3, 1)
    assert 'earlier import: "january.csv" and "january.gpkg"' in outcome.log


@pytest.mark.parametrize("text", ["", "date,lon,lat\n"])
def test_a_file_with_no_rows(tmp_path, text):
    assert "No file holds any rows" in refusal("importincidents", SOURCE=write(tmp_path, in_csv=text))


def dated_by_reports(folder, offences, reports):
    """The days by which each offence is dated too late."""
    export = incidents(len(offences)).drop(columns="date")
    export = export.assign(ReportedDate=reports, offense_time=offences.dt.strftime("%H:%M:%S"))
    outcome = imported(save(folder, {"a.csv": export}), DATE_FIELDS="ReportedDate, offense_time")
    found = pd.to_datetime(outcome.frame().sort_values("id").date).reset_index(drop=True)
    return (found - offences).dt.days, outcome.log


def test_an_offence_is_not_dated_after_its_own_report(tmp_path):
    offences = incidents(600, days=200).date
    reports = offences + pd.to_timedelta(np.resize([10, 25, -2, 600, 1100], 600), "min")  # some times are rounded up
    late, log = dated_by_reports(tmp_path, offences, reports.dt.strftime("%Y-%m-%d %H:%M:%S"))
    assert (late[reports.dt.date >= offences.dt.date] == 0).all()
    assert f"dated the day before: {(reports.dt.date > offences.dt.date).sum()}." in log


@pytest.mark.parametrize("clock", ["", " 12:00:00", " 00:00:01", " %H:00:00", " %I:%M:%S", "five hours early"])
def test_report_times_that_are_not_true_move_no_offence(tmp_path, clock):
    offences = incidents(600, days=200).date
    offences = offences[offences.dt.hour.between(6, 22)].reset_index(drop=True)
    reports = offences + pd.Timedelta(minutes=-280 if "early" in clock else 20)
    written = reports.dt.strftime("%Y-%m-%d" + (" %H:%M:%S" if "early" in clock else clock))
    assert (dated_by_reports(tmp_path, offences, written)[0] == 0).all()


@pytest.mark.parametrize("suffix", ["gpkg", "fgb", "geojsonl", "sqlite"])
def test_a_map_layers_blanks_stay_blank_and_its_values_whole(tmp_path, suffix):
    moment = datetime.datetime(2022, 1, 12, 13, 5)
    layer = make_layer(
        ["POINT (-79.4036 43.7057)", None, "POINT (-79.4044 43.6898)"],
        crs="EPSG:4326",
        date=[moment, moment.replace(day=13), moment.replace(day=14)],
        cleared=[moment, None, moment],
        ward=[7, 2**40, None],
        share=[0.12345, None, 0.25],
    )
    options = ["SPATIAL_INDEX=NO"] if suffix == "fgb" else []
    source = tmp_path / f"export.{suffix}"
    gdal.VectorTranslate(str(source), saved(layer, tmp_path / "made.gpkg"), layerCreationOptions=options).FlushCache()
    found = imported(source).frame()
    assert found[["geometry", "cleared", "share"]].isna().to_numpy().tolist() == [[0] * 3, [1] * 3, [0] * 3]
    assert (found.ward[:2].tolist(), found.ward.isna()[2], found.share[0]) == ([7, 2**40], True, 0.12345)
