"""The GeoPackage that an import writes: sound, marked as ours, never emptied unsaid, and not made twice."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from osgeo import gdal
from qgis.core import QgsApplication, QgsFeatureRequest, QgsProcessingContext, QgsProcessingFeedback, QgsRectangle

from crimedynamics.algorithms.core.methods.prepare.ledger import loss_of_rows
from crimedynamics.algorithms.layers.run import Run
from crimedynamics.algorithms.prepare.import_incidents import read
from crimedynamics.algorithms.prepare.import_incidents.read import exports
from support.exports import imported, incidents, save
from support.running import frame, open_layer, refusal, run

MONTHS = {f"{month}.csv": incidents(20, f"2023-0{month}-01", seed=month, ids=100 * month) for month in (1, 2, 3)}


def into_package(folder, *outputs, **parameters):
    return run("importincidents", *outputs, SOURCE=folder, OUTPUT=folder / "crimes.gpkg", **parameters)


def execute(path, *statements):
    with gdal.ExceptionMgr(useExceptions=True):
        package = gdal.OpenEx(str(path), gdal.OF_VECTOR | gdal.OF_UPDATE)
        for statement in statements:
            package.ExecuteSQL(statement)


def test_the_geopackage_holds_what_a_temporary_layer_does_and_its_indexes_work(tmp_path):
    table = incidents(700).assign(ward=np.resize([1, None, 3], 700), big=2**40, note=np.resize(["é'\"", ""], 700))
    table.loc[:9, "latitude"] = np.nan
    save(tmp_path, {"a.csv": table.assign(fid="x", reported=table.date.dt.date.where(table.index > 3))})
    path = run("importincidents", SOURCE=tmp_path, OUTPUT=tmp_path / "it's.gpkg")["OUTPUT"]
    stored, temporary = frame(path).drop(columns="fid"), imported(tmp_path).frame()
    assert stored.drop(columns="geometry").equals(temporary.drop(columns="geometry"))
    assert list(stored.geometry) == [None] * 10 + list(temporary.geometry[10:])
    layer = open_layer(path)
    north = layer.getFeatures(QgsFeatureRequest(QgsRectangle(-80, 39.95, -70, 50)))
    assert (layer.featureCount(), len(list(north))) == (700, (table.latitude >= 39.95).sum())
    assert (layer.crs().authid(), layer.extent().yMaximum()) == ("EPSG:4326", pytest.approx(table.latitude.max()))
    execute(path, 'DELETE FROM "it\'s" WHERE fid > 600')
    assert open_layer(path).featureCount() == 600
    with closing(sqlite3.connect(path)) as package:
        assert package.execute("SELECT rtreecheck('rtree_it''s_geom')").fetchall() == [("ok",)]
        assert package.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert package.execute('SELECT count(*) FROM "rtree_it\'s_geom"').fetchone() == (590,)


@pytest.mark.parametrize("rows", [1, 51, 52, 3000])
def test_the_spatial_index_finds_what_brute_force_does(tmp_path, rows):
    table = incidents(rows)
    path = into_package(save(tmp_path, {"a.csv": table}))["OUTPUT"]
    with closing(sqlite3.connect(path)) as package:
        assert package.execute("SELECT rtreecheck('rtree_crimes_geom')").fetchall() == [("ok",)]
    layer = open_layer(path)
    for x, y in table[["longitude", "latitude"]].values[:5].tolist():
        found = layer.getFeatures(QgsFeatureRequest(QgsRectangle(x, y, x + 0.004, y + 0.006)))
        inside = table.longitude.between(x, x + 0.004) & table.latitude.between(y, y + 0.006)
        assert sorted(feature["id"] for feature in found) == table.id[inside].tolist()


def test_a_rerun_with_nothing_new_opens_no_export_and_says_the_same(tmp_path, monkeypatch):
    first = into_package(save(tmp_path, MONTHS), "STATISTICS")
    with monkeypatch.context() as patch:
        patch.delattr(exports, "sheets_of")
        save(tmp_path, {"report.html": "<p>"})
        again = into_package(tmp_path, "STATISTICS")
    assert (again.statistics, again["OUTPUT"], len(again.frame())) == (first.statistics, first["OUTPUT"], 60)
    assert "left as it is" in again.log
    assert (
        into_package(save(tmp_path, {"3.csv": incidents(25, "2023-03-01", seed=3, ids=300)}), ALLOW_LOSS=True)["USED"]
        == 65
    )
    assert "left as it is" in into_package(tmp_path).log
    assert "left as it is" not in into_package(tmp_path, ID_FIELD="id").log
    execute(tmp_path / "crimes.gpkg", "DELETE FROM crimes WHERE fid = 1")
    assert len(into_package(tmp_path, ID_FIELD="id").frame()) == 65


def test_another_tools_run_takes_in_what_is_new(tmp_path):
    def refreshed():
        algorithm = QgsApplication.processingRegistry().createAlgorithmById("crimedynamics:samplecity")
        other = Run(algorithm, {}, {}, QgsProcessingContext(), QgsProcessingFeedback())
        return read.refresh(other, read.Request(source=tmp_path), read.Target(path, "crimes"), other.reading)

    path = tmp_path / "crimes.gpkg"
    save(tmp_path, {"1.csv": MONTHS["1.csv"]})
    assert (refreshed().kept, refreshed().fields["offence"]) == (20, ["type"])
    save(tmp_path, MONTHS)
    assert (refreshed().kept, len(frame(path))) == (60, 60)
    written = path.read_bytes()
    assert (refreshed().kept, path.read_bytes()) == (60, written)


@pytest.mark.parametrize("how", ["taken out", "overwritten"])
def test_rows_whose_export_has_gone_are_not_lost_unsaid(tmp_path, how):
    into_package(save(tmp_path, MONTHS))
    if how == "taken out":
        (tmp_path / "1.csv").unlink()
    else:
        save(tmp_path, {"1.csv": incidents(20, "2023-04-01", ids=400)})
    message = refusal("importincidents", SOURCE=tmp_path, OUTPUT=tmp_path / "crimes.gpkg")
    assert all(text in message for text in ("20, dated 1 Jan 2023 to 27 Jan 2023", '"1.csv"', "ALLOW_LOSS"))
    assert len(frame(tmp_path / "crimes.gpkg")) == 60
    assert into_package(tmp_path, ALLOW_LOSS=True).frame().date.min().month == 2


def test_an_export_that_a_fuller_one_replaces_may_go(tmp_path):
    year = incidents(60)
    into_package(save(tmp_path, {"week 3.csv": year[:45]}))
    (tmp_path / "week 3.csv").unlink()
    outcome = into_package(save(tmp_path, {"week 4.csv": year.drop(index=7)}))
    assert (outcome["USED"], "no longer have: 1," in outcome.log) == (59, True)


def test_a_users_geopackage_is_not_taken_for_ours_by_its_index(tmp_path):
    save(tmp_path, {name: table.drop(columns="id") for name, table in MONTHS.items()})
    with gdal.ExceptionMgr(useExceptions=True):
        gdal.VectorTranslate(str(tmp_path / "crimes.gpkg"), str(tmp_path / "1.csv"), layerName="crimes")
    execute(tmp_path / "crimes.gpkg", 'CREATE INDEX "crimes_date" ON "crimes" ("date")')
    (tmp_path / "1.csv").unlink()
    assert "would overwrite" in refusal("importincidents", SOURCE=tmp_path, OUTPUT=tmp_path / "crimes.gpkg")
    assert (len(frame(tmp_path / "crimes.gpkg")), imported(tmp_path)["USED"]) == (20, 60)


def test_an_import_by_the_last_version_is_known_and_guarded(tmp_path):
    """That version wrote the same table, index and style, and no mark."""
    path = into_package(save(tmp_path, MONTHS))["OUTPUT"]
    execute(path, "DELETE FROM gpkg_metadata_reference", "DELETE FROM gpkg_metadata")
    assert 'earlier import: "crimes.gpkg"' in imported(tmp_path).log
    assert "ALLOW_LOSS" in refusal("importincidents", SOURCE=tmp_path, OUTPUT=path, FILES="!2.csv")
    outcome = into_package(tmp_path)
    assert (len(outcome.frame()), "left as it is" in outcome.log) == (60, False)


def test_a_loss_names_the_dates_of_most_rows_before_those_of_a_few_old_offences():
    old_offences = {f"{year}-03-01": 1 for year in range(2005, 2019)}
    loss = loss_of_rows(old_offences | {"2019-01-01": 70, "2019-01-20": 60}, {}, 144)
    assert loss.dates.startswith("1 Jan 2019 to 20 Jan 2019, 1 Mar 2005")
