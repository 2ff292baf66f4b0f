"""However a layer is read, its rows are those that QGIS shows."""

import datetime
from contextlib import nullcontext, suppress
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from osgeo import gdal
from qgis.core import QgsProcessingFeatureSourceDefinition

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.layers.reading import pieces, stream
from crimedynamics.algorithms.layers.reading.rows import read_rows
from crimedynamics.algorithms.layers.reading.stream import Unstreamable, streamed
from support.layers import make_layer, points, saved
from support.probe import probe
from support.running import frame, refusal, run

VALUES = {
    "text": st.text("aZ 7,;\"'é犯ע\N{GRINNING FACE}\n", max_size=8) | st.just("x" * 300),
    "whole": st.integers(-(2**40), 2**40),
    "real": st.floats(-1e9, 1e9).map(lambda value: round(value, 3)),
    "day": st.dates(datetime.date(1899, 1, 1), datetime.date(2100, 1, 1)),
    "time": st.datetimes(datetime.datetime(1960, 1, 1), datetime.datetime(2100, 1, 1)),
    "flag": st.booleans(),
}
COLUMNS = st.fixed_dictionaries(
    {name: st.tuples(values, values | st.none(), values | st.none()) for name, values in VALUES.items()}
)


def sql(path, *statements):
    with gdal.ExceptionMgr(useExceptions=True):
        package = gdal.OpenEx(str(path).partition("|")[0], gdal.OF_UPDATE)
        for statement in statements:
            package.ExecuteSQL(statement)


def as_view(path, columns="*"):
    sql(
        path,
        f"CREATE VIEW v AS SELECT {columns} FROM t",
        "INSERT INTO gpkg_contents (table_name, identifier, data_type, srs_id) VALUES ('v', 'v', 'features', 32616)",
        "INSERT INTO gpkg_geometry_columns VALUES ('v', 'geom', 'POINT', 32616, 0, 0)",
    )
    return f"{path}|layername=v"


def both_ways(path, fields):
    """As the readers choose, and feature by feature: a limit on features rules the stream out."""
    found = []
    for value in (path, QgsProcessingFeatureSourceDefinition(path, featureLimit=10**6)):
        reading = probe(INCIDENTS=value)
        source = reading.source("INCIDENTS")
        rows = read_rows(reading, source, fields, "points" if source.has_geometry else None)
        nulls = {name: column.codes < 0 for name, column in rows.columns.stored.items() if hasattr(column, "codes")}
        found.append([rows.ids, rows.geometry, dict(rows.columns), nulls])
    return found


@given(
    COLUMNS,
    st.sampled_from(["gpkg", "view", "csv", "shp"]),
    st.sampled_from([3, 3, 80, 3500]),
    st.sets(st.sampled_from(list(VALUES)), min_size=1, max_size=3),
)
def test_both_ways_give_equal_rows(tmp_path_factory, columns, kind, size, fields):
    # The odd values come last, past the rows that each stream checks for itself.
    columns = {name: [columns[name][0]] * (size - 3) + list(columns[name]) for name in sorted(fields)}
    layer = make_layer([*["POINT(1 2)"] * (size - 1), None], **columns)
    path = (
        saved(layer, tmp_path_factory.mktemp("stream") / f"t.{kind.replace('view', 'gpkg')}") if kind != "csv" else None
    )
    path = path or saved(make_layer(first=["a"] * size, **columns), tmp_path_factory.mktemp("stream") / "t.csv")
    np.testing.assert_equal(*both_ways(as_view(path) if kind == "view" else path, sorted(fields)))


@given(
    st.lists(st.text('a,;"é \r\n', max_size=12), min_size=1, max_size=3),
    st.sampled_from(["\n", "\r\n"]),
    st.integers(20, 90),
)
def test_a_csv_read_in_pieces_gives_equal_rows_wherever_it_is_cut(tmp_path_factory, odd, ending, size):
    lines = ["\ufeffkey,text,last", *(f'{row},"x, {row}",z' for row in range(70)), *odd, *["7,y,z"] * 9, ""]
    (path := tmp_path_factory.mktemp("pieces") / "t.csv").write_bytes(ending.join(lines).encode())
    with pytest.MonkeyPatch.context() as patch, suppress(UserError):  # an unclosed quote is refused
        patch.setattr(pieces, "_PIECE_BYTES", size)
        np.testing.assert_equal(*both_ways(str(path), ["key", "last", "text"]))


@pytest.mark.parametrize(("cell", "split"), [('"a, b"', True), ('"a\nb"', False)])
def test_a_csv_is_read_in_pieces_only_where_each_line_is_a_row(tmp_path, monkeypatch, cell, split):
    monkeypatch.setattr(pieces, "_PIECE_BYTES", 1000)
    (tmp_path / "t.csv").write_text("key,text\n" + "1,a\n" * 999 + f"2,{cell}\n" + "3,c\n" * 999)
    batches = pieces.streamed_in_pieces(probe(INCIDENTS=str(tmp_path / "t.csv")).source("INCIDENTS"), ["text"], False)
    with nullcontext() if split else pytest.raises(Unstreamable):
        assert np.concatenate([batch.ids for batch in batches]).tolist() == list(range(1, 2000))


@pytest.mark.parametrize("suffix", ["gpkg", "csv", "shp"])
def test_plain_files_are_streamed(tmp_path, suffix):
    columns = {"n": [1, None], "day": [datetime.date(2020, 1, 31), None]} | (
        {} if suffix == "shp" else {"t": ["é", None]}
    )
    source = probe(INCIDENTS=saved(points([1, 2], [1, 2], **columns), tmp_path / f"t.{suffix}")).source("INCIDENTS")
    assert [len(batch.ids) for batch in streamed(source, list(columns), source.has_geometry)] == [2]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("''", "NaT"),
        ("'never'", "NaT"),
        *((f"'2020-02-01T00:30:00{zone}'", "2020-02-01T00:30:00") for zone in ("+02:00", "Z")),
    ],
)
@pytest.mark.parametrize("kind", [datetime.date, datetime.datetime])
def test_odd_dates_in_a_geopackage(tmp_path, value, expected, kind):
    path = saved(points([50] * 100, [50] * 100, date=[kind(2020, 1, 1)] * 100), tmp_path / "t.gpkg")
    sql(path, f"UPDATE t SET date = {value} WHERE fid = 100")
    ours, qgis = both_ways(path, ["date"])
    np.testing.assert_equal(ours, qgis)
    assert str(ours[2]["date"][-1]) == (expected if kind is datetime.datetime else expected.replace(":30:", ":00:"))


@pytest.mark.parametrize("date", ["'2020-03-01T23:30:00+02:00'", "'2020-03-01 23:30'", "'soon'", "NULL"])
def test_an_old_gdal_reads_a_geopackage_with_gaps_without_its_worker_thread(tmp_path, monkeypatch, date):
    def ways_asked_for():
        with patch.object(gdal, "config_option", wraps=gdal.config_option) as option:
            np.testing.assert_equal(*both_ways(path, ["date", "type"]))
        return {call.args[1] for call in option.call_args_list if call.args[0] == "OGR_GPKG_STREAM_BASE_IMPL"}

    monkeypatch.setattr(stream, "_SAFE_WORKER", int(gdal.VersionInfo()) + 1)
    columns = {"date": [datetime.datetime(2020, 1, 1, 8, 15)] * 100, "type": ["é", None, "theft", ""] * 25}
    path = saved(points(range(100), [50] * 100, **columns), tmp_path / "t.gpkg")
    sql(path, f"UPDATE t SET date = {date} WHERE fid = 100")
    assert ways_asked_for() == {"NO"}
    sql(path, "DELETE FROM t WHERE fid = 7")
    assert ways_asked_for() == {"YES"}


def test_a_single_precision_key_reads_as_it_was_typed(tmp_path):
    path = saved(points([50], [50], n=[1]), tmp_path / "t.gpkg")
    sql(path, "ALTER TABLE t ADD COLUMN tract FLOAT", "UPDATE t SET tract = 101.01")
    assert [way[2]["tract"].tolist() for way in both_ways(path, ["tract"])] == [[101.01]] * 2


@pytest.mark.parametrize("columns", ["geom, date, type", "geom, date, type, 5 AS OGC_FID"])
def test_a_view_is_filtered_and_carried_over(tmp_path, columns):
    layer = points(range(200), [50] * 200, date=["2022-01-10"] * 200, type=["Theft"] * 92 + ["Fraud"] * 108)
    view = as_view(saved(layer, tmp_path / "t.gpkg"), columns)
    for expression in ("type = 'Theft'", "type = 'Theft' AND x($geometry) > 0"):
        outcome = run("countincidents", "REJECTED", INCIDENTS=view, DATE_FIELD="date", FILTER=expression)
        assert (outcome["USED"], outcome.frame("REJECTED").type.tolist()) == (92, ["Fraud"] * 108)


def test_a_column_named_as_the_streams_own_ids(tmp_path):
    (tmp_path / "t.csv").write_text("OGC_FID,date,lon,lat\n0,2022-01-10,-1.5,53.8\n0,2022-02-10,-1.5,53.8\n")
    outcome = run("countincidents", "REJECTED", INCIDENTS=tmp_path / "t.csv", DATE_FIELD="date", END="2022-01-31")
    assert frame(outcome["REJECTED"]).date.tolist() == ["2022-02-10"]


@pytest.mark.parametrize(
    ("header", "field", "year"), [("date,date", "date", 2022), ("Date,DATE", "Date", 2022), ("Date,DATE", "DATE", 2001)]
)
def test_columns_that_share_a_name(tmp_path, header, field, year):
    first, second = header.split(",")
    (tmp_path / "t.csv").write_text(f"{first},lon,lat,{second}\n2022-01-10,-1.5,53.8,2001-05-15\n")
    table = run("countincidents", "TABLE", INCIDENTS=tmp_path / "t.csv", DATE_FIELD=field).frame("TABLE")
    assert table.period[0].year == year


def test_bad_bytes_end_the_stream_and_are_named(tmp_path):
    path = tmp_path / "t.csv"
    path.write_bytes(b"date,kind\n" + b"2022-01-10,Robo\n" * 100 + "2022-01-10,Agresión\n".encode("cp1252"))
    reading = probe(INCIDENTS=str(path))
    with pytest.raises(Unstreamable):
        list(streamed(reading.source("INCIDENTS"), ["kind"], False))
    assert len(read_rows(reading, reading.source("INCIDENTS"), ["kind"])) == 101
    assert "garbled" in reading.feedback.textLog()


def test_a_source_that_fails_midway_stops_the_run(tmp_path):
    path = saved(points([50] * 260, [50] * 260, date=["2022-01-10"] * 260), tmp_path / "t.gpkg")
    # The absolute value of the least integer overflows, as a cast fails in a database view.
    view = as_view(path, "fid, geom, iif(fid = 150, abs(-9223372036854775807 - 1 + fid - 150), date) AS date")
    assert "Only 149 of the 260 rows" in refusal("countincidents", INCIDENTS=view, DATE_FIELD="date")


def test_a_large_selection_is_streamed_and_holds_just_its_rows(small_city, monkeypatch):
    from qgis.core import QgsProject

    from crimedynamics.algorithms.layers.reading import stream
    from support.running import open_layer

    monkeypatch.setattr(stream, "_FEWEST_CHOSEN", 1)
    layer = QgsProject.instance().addMapLayer(open_layer(small_city["INCIDENTS"]))
    layer.selectByExpression("type = 'Robbery' AND @id > 900")
    source = probe(INCIDENTS=QgsProcessingFeatureSourceDefinition(layer.id(), True)).source("INCIDENTS")
    batches = list(streamed(source, ["type"], True))
    assert np.concatenate([batch.ids for batch in batches]).tolist() == sorted(layer.selectedFeatureIds())
    assert {value for batch in batches for value in batch.columns[0][:].tolist()} == {b"Robbery"}
    QgsProject.instance().removeMapLayer(layer)
