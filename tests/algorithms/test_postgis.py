"""Tables in a real PostGIS: the old one stands until the new one is whole."""

import pytest
from qgis.core import QgsProcessingFeedback, QgsProviderRegistry, QgsVectorLayer, QgsVectorLayerExporter

from support import postgis
from support.layers import squares, three_incidents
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


def test_no_message_holds_a_password(database, inputs):
    nowhere = database.replace("'postgres'", "'absent'")
    assert postgis.PASSWORD not in refusal("countincidents", **inputs, OUTPUT=f'postgres://{nowhere} table="t" (geom)')
    assert postgis.PASSWORD not in refusal(
        "countincidents", **inputs | {"INCIDENTS": f'postgres://{nowhere} table="t"'}
    )
