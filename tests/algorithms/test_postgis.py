"""Tables in a real PostGIS: the old one stands until the new one is whole."""

import numpy as np
import pytest
from qgis.core import QgsProcessingFeedback, QgsProviderRegistry, QgsVectorLayer, QgsVectorLayerExporter

from crimedynamics.algorithms.layers.reading.batches import iterated
from crimedynamics.algorithms.layers.reading.postgres import feature_ids, streamed_from_postgres
from support import postgis
from support.layers import squares, three_incidents
from support.probe import probe
from support.running import frame, open_layer, refusal, run


@pytest.fixture(scope="module")
def database():
    if postgis.programs() is None:
        pytest.skip("PostGIS is not installed")
    with postgis.server() as connection:
        yield connection


def sql(database, statement):
    return (
        QgsProviderRegistry.instance().providerMetadata("postgres").createConnection(database, {}).executeSql(statement)
    )


def tables(database):
    return sorted(name for (name,) in sql(database, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"))


@pytest.fixture
def inputs(database):
    for table in set(tables(database)) - {"spatial_ref_sys"}:
        sql(database, f'DROP TABLE "{table}" CASCADE')
    inputs = three_incidents()
    uri = f'{database} table="public"."crimes" (geom)'
    assert not QgsVectorLayerExporter.exportLayer(inputs["INCIDENTS"], uri, "postgres", inputs["INCIDENTS"].crs())[0]
    return inputs | {"INCIDENTS": QgsVectorLayer(uri, "crimes", "postgres")}


@pytest.mark.parametrize("prefix", ["postgis:", "postgres://"])
@pytest.mark.parametrize("way", ["table", "query", "ogr", "view"])
def test_an_output_never_empties_its_own_input(database, inputs, way, prefix):
    sql(database, "CREATE VIEW recent AS SELECT * FROM crimes")
    source, provider = {
        "table": (f'{database} table="public"."crimes" (geom)', "postgres"),
        "query": (f"""{database} key='id' table="(SELECT * FROM crimes)" (geom)""", "postgres"),
        "ogr": (f"PG:{database}|layername=crimes", "ogr"),
        "view": (f"""{database} key='id' table="public"."recent" (geom)""", "postgres"),
    }[way]
    layer = open_layer(QgsVectorLayer(source, source, provider))
    output = f'{prefix}{database} table="public"."crimes" (geom)'
    message = refusal("countincidents", **inputs | {"INCIDENTS": layer}, OUTPUT=output)
    assert ("depend" if way == "view" else 'overwrite the input "crimes"') in message
    assert postgis.PASSWORD not in message
    assert sql(database, "SELECT count(date) FROM crimes") == [[3]]
    assert tables(database) == ["crimes", "spatial_ref_sys"]


def test_tables_are_replaced_whole_or_not_at_all(database, inputs, tmp_path):
    outputs = {name: f'postgres://{database} table="public"."{name} 1" (geom)' for name in ("OUTPUT", "TABLE")}
    first = run("countincidents", **inputs, **outputs, REPORT=tmp_path / "report.html")
    assert len(frame(QgsVectorLayer(first["OUTPUT"].removeprefix("postgres://"), "", "postgres"))) == 3
    assert postgis.PASSWORD not in (tmp_path / "report.html").read_text(encoding="utf-8")

    def sizes():
        return [sql(database, f'SELECT count(*) FROM "{name} 1"')[0][0] for name in outputs]

    feedback = QgsProcessingFeedback()
    feedback.progressChanged.connect(lambda done: done > 99 and feedback.cancel())
    assert "cancelled" in refusal("countincidents", **inputs | {"AREAS": squares(5)}, **outputs, feedback=feedback)
    assert sizes() == [3, 6]
    run("countincidents", **inputs | {"AREAS": squares(5)}, **outputs)
    assert sizes() == [5, 10]
    assert tables(database) == ["OUTPUT 1", "TABLE 1", "crimes", "spatial_ref_sys"]


@pytest.mark.parametrize("key", ["serial", "bigserial"])
def test_the_quick_way_reads_what_qgis_shows(database, inputs, key):
    sql(
        database,
        f"CREATE TABLE kinds (id {key} PRIMARY KEY, geom geometry(Point, 32616), day date, at timestamptz, "
        "local timestamp, whole int8, part float8, exact numeric, words text)",
    )
    sql(
        database,
        """INSERT INTO kinds (geom, day, at, local, whole, part, exact, words)
        SELECT CASE WHEN n % 7 > 0 THEN ST_SetSRID(ST_Point(440000.123 + n, 4630000), 32616) END, date '1969-12-01' + n,
        timestamptz '2020-03-08 01:30-05' + n * interval '1 hour', CASE WHEN n % 5 > 0 THEN timestamp '1969-12-31
        23:59:30.7' + n * interval '1 second' END, nullif(n, 80), n / 3.0, n / 4.0,
        nullif('\u00e9"\\' || n % 3, '\u00e9"\\0')
        FROM generate_series(1, 200) n; UPDATE kinds SET whole = 5 WHERE id = 2""",
    )
    layer = QgsVectorLayer(f'{database} table="public"."kinds" (geom) sql=id <> 9', "kinds", "postgres")
    source, fields = (
        probe(INCIDENTS=layer).source("INCIDENTS"),
        ["day", "at", "local", "whole", "part", "exact", "words"],
    )
    (quick,), (shown,) = streamed_from_postgres(source, fields, True), iterated(source, fields, True)
    position = {each: at for at, each in enumerate(shown.ids.tolist())}
    order = np.array([position[each] for each in feature_ids(source, quick.ids).tolist()])
    assert [layer.getFeature(each)["id"] for each in shown.ids[order].tolist()] == quick.ids.tolist()
    assert len(quick.ids) == 199
    assert list(quick.shapes) == [shown.shapes[at] for at in order]
    for ours, theirs in zip(quick.columns, shown.columns):
        np.testing.assert_array_equal(ours[:], theirs[order])


def test_rows_with_a_bigint_key_are_found_again_whatever_order_qgis_met_them_in(database):
    sql(
        database,
        "CREATE TABLE large_keys (id int8 PRIMARY KEY, geom geometry(Point, 32616), date date);"
        "INSERT INTO large_keys SELECT 9000000000 - n, ST_SetSRID(ST_Point(440000 + n, 4630000 + n % 50), 32616), "
        "CASE WHEN n % 100 > 0 THEN date '2020-01-01' + n END FROM generate_series(1, 300) n",
    )
    layer = QgsVectorLayer(f'{database} table="public"."large_keys" (geom)', "large keys", "postgres")
    assert len(list(layer.getFeatures("id % 7 = 0"))) > 40
    rejected = run("countincidents", "REJECTED", INCIDENTS=layer, DATE_FIELD="date").frame("REJECTED")
    assert sorted(9000000000 - rejected.id) == [100, 200, 300]


def test_no_message_holds_a_password(database, inputs):
    nowhere = database.replace("'postgres'", "'absent'")
    assert postgis.PASSWORD not in refusal("countincidents", **inputs, OUTPUT=f'postgres://{nowhere} table="t" (geom)')
    assert postgis.PASSWORD not in refusal(
        "countincidents", **inputs | {"INCIDENTS": f'postgres://{nowhere} table="t"'}
    )
