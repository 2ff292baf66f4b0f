"""A table that joins a GeoPackage is the same as one written into a new file, whoever made that GeoPackage."""

import sqlite3
import struct
import sys
from contextlib import closing

import pytest
from osgeo import gdal, ogr, osr
from osgeo_utils.samples import validate_gpkg
from qgis.core import QgsFeatureRequest, QgsRectangle

from crimedynamics.algorithms.layers.writing.joining import Joining
from support.exports import incidents, save
from support.layers import three_incidents
from support.running import open_layer, refusal, run

OWN_CRS = "+proj=tmerc +lat_0=39 +lon_0={} +ellps=GRS80 +units=m"


def users_package(path, *options, page_size=4096):
    """With one table of the user's, in a CRS that has no EPSG code."""
    with gdal.ExceptionMgr(useExceptions=True):
        package = gdal.GetDriverByName("GPKG").Create(str(path), 0, 0, 0, gdal.GDT_Unknown, list(options))
        crs = osr.SpatialReference()
        crs.SetFromUserInput(OWN_CRS.format(10))
        table = package.CreateLayer("mine", crs, ogr.wkbPoint)
        table.CreateFeature(ogr.Feature(table.GetLayerDefn()))
        table = package = None
    with closing(sqlite3.connect(path)) as stored:
        stored.executescript(f"PRAGMA page_size = {page_size}; VACUUM")


def selected(path, statement):
    with closing(sqlite3.connect(path)) as package:
        return package.execute(statement).fetchall()


@pytest.mark.parametrize(
    ("options", "page_size"), [((), 4096), ((), 1024), (("ADD_GPKG_OGR_CONTENTS=NO", "VERSION=1.0"), 4096)]
)
def test_a_joined_table_equals_a_new_files_and_can_be_edited(tmp_path, options, page_size):
    table, (new, joined) = incidents(3000), (tmp_path / folder / "it's.gpkg" for folder in ("new", "joined"))
    for path in (new, joined):
        path.parent.mkdir()
    users_package(joined, *options, page_size=page_size)
    (tmp_path / "exports").mkdir()
    for rows in (table[:70], table):
        run("importincidents", SOURCE=save(tmp_path / "exports", {"a.csv": rows}), OUTPUT=joined)
    run("importincidents", SOURCE=tmp_path / "exports", OUTPUT=new)

    for statement in (
        'SELECT * FROM "it\'s"',
        'SELECT * FROM "rtree_it\'s_geom" ORDER BY id',
        "SELECT min_x, min_y, max_x, max_y FROM gpkg_contents WHERE table_name = 'it''s'",
        "SELECT sql FROM sqlite_master WHERE type = 'index' AND tbl_name = 'it''s'",
    ):
        assert selected(joined, statement) == selected(new, statement) != []
    assert selected(joined, "SELECT count(*) FROM mine") == [(1,)]
    for listing in ("gpkg_metadata", "gpkg_metadata_reference", "gpkg_data_columns", "layer_styles"):
        assert len(selected(joined, f"SELECT * FROM {listing}")) == len(selected(new, f"SELECT * FROM {listing}"))
    assert "left as it is" in run("importincidents", SOURCE=tmp_path / "exports", OUTPUT=joined).log

    layer = open_layer(f"{joined}|layername=it's")
    assert layer.featureCount() == 3000
    assert layer.dataProvider().deleteFeatures(list(range(1, 1001)))
    layer = open_layer(f"{joined}|layername=it's")
    north = layer.getFeatures(QgsFeatureRequest(QgsRectangle(-80, 39.95, -70, 50)))
    kept = [feature["latitude"] for feature in layer.getFeatures()]
    assert (layer.featureCount(), len(list(north))) == (2000, sum(latitude >= 39.95 for latitude in kept))
    assert selected(joined, "SELECT rtreecheck('rtree_it''s_geom')") == [("ok",)]
    assert selected(joined, "PRAGMA integrity_check") == [("ok",)]


def test_shapes_take_the_number_that_their_crs_has_in_the_file_they_join(tmp_path):
    table = incidents(30).drop(columns=["longitude", "latitude"]).assign(x=range(1000, 1030), y=2000.0)
    table.loc[0, "y"] = None
    (tmp_path / "exports").mkdir()
    source, path = save(tmp_path / "exports", {"a.csv": table}), tmp_path / "crimes.gpkg"
    users_package(path)
    output = run("importincidents", SOURCE=source, OUTPUT=path, CRS="PROJ:" + OWN_CRS.format(-75))["OUTPUT"]
    numbers = dict(selected(path, "SELECT table_name, srs_id FROM gpkg_geometry_columns"))
    shapes = [shape for (shape,) in selected(path, "SELECT geom FROM crimes WHERE geom IS NOT NULL")]
    assert numbers["crimes"] != numbers["mine"]
    assert [struct.unpack_from("<i", shape, 4) for shape in shapes] == [(numbers["crimes"],)] * 29
    layer = open_layer(output)
    assert "lon_0=-75" in layer.crs().toProj()
    assert sorted(each.geometry().asPoint().x() for each in layer.getFeatures() if each.hasGeometry()) == [
        *range(1001, 1030)
    ]


@pytest.mark.parametrize("version", ["1.0", "1.2", "1.3", "1.4"])
def test_the_joined_package_meets_its_version_of_the_standard_by_gdals_own_validator(tmp_path, version):
    users_package(path := tmp_path / "counts.gpkg", f"VERSION={version}")
    for _ in range(2):
        run("countincidents", **three_incidents(), OUTPUT=path)
    assert validate_gpkg.check(str(path), abort_at_first_error=False) == []


@pytest.mark.parametrize("kind", ["TABLE", "VIEW"])
def test_a_table_or_a_view_whose_name_differs_in_case_is_replaced(tmp_path, kind):
    users_package(path := tmp_path / "counts.gpkg")
    with closing(sqlite3.connect(path)) as package:
        package.executescript(
            f"CREATE {kind} COUNTS AS SELECT 1 AS fid;"
            "INSERT INTO gpkg_contents (table_name, data_type, identifier) VALUES ('COUNTS', 'attributes', 'counts')"
        )
    assert len(run("countincidents", **three_incidents(), OUTPUT=path).frame()) == 3
    assert selected(path, "SELECT table_name FROM gpkg_contents WHERE table_name LIKE 'counts'") == [("counts",)]


def test_a_table_of_styles_in_lower_case_takes_the_new_style(tmp_path):
    path = run("countincidents", **three_incidents(), OUTPUT=tmp_path / "counts.gpkg")["OUTPUT"]
    with closing(sqlite3.connect(path)) as package:
        for column in ("styleName", "styleQML", "useAsDefault"):
            package.execute(f"ALTER TABLE layer_styles RENAME COLUMN {column} TO {column.lower()}")
        package.commit()
    before = selected(path, "SELECT stylename, length(styleqml) > 100, useasdefault FROM layer_styles")
    run("countincidents", **three_incidents(), OUTPUT=path)
    assert selected(path, "SELECT stylename, length(styleqml) > 100, useasdefault FROM layer_styles") == before


def test_an_import_that_was_renamed_stays_beside_the_next(tmp_path):
    (tmp_path / "exports").mkdir()
    source, path = save(tmp_path / "exports", {"a.csv": incidents(30)}), tmp_path / "crimes.gpkg"
    run("importincidents", SOURCE=source, OUTPUT=path)
    gdal.OpenEx(str(path), gdal.OF_VECTOR | gdal.OF_UPDATE).ExecuteSQL("ALTER TABLE crimes RENAME TO last_week")
    run("importincidents", SOURCE=source, OUTPUT=path)
    assert selected(path, "SELECT count(*) FROM crimes UNION ALL SELECT count(*) FROM last_week") == [(30,), (30,)]


def test_a_raster_with_the_tables_name_is_never_replaced(tmp_path):
    users_package(path := tmp_path / "counts.gpkg")
    picture = gdal.GetDriverByName("MEM").Create("", 4, 4)
    picture.SetGeoTransform([0, 1, 0, 4, 0, -1])
    picture.GetRasterBand(1).Fill(7)
    gdal.Translate(str(path), picture, creationOptions=["APPEND_SUBDATASET=YES", "RASTER_TABLE=counts"]).FlushCache()
    assert "OUTPUT" in refusal("countincidents", **three_incidents(), OUTPUT=path)
    assert len(selected(path, "SELECT tile_data FROM counts")) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="it limits the size of files")
@pytest.mark.parametrize("is_alone", [True, False])
def test_wherever_the_disk_fills_the_package_is_as_it_was(tmp_path, monkeypatch, is_alone):
    import resource

    (tmp_path / "exports").mkdir()
    path, table = tmp_path / "crimes.gpkg", incidents(3000)
    run("importincidents", SOURCE=save(tmp_path / "exports", {"a.csv": table[:500]}), OUTPUT=path)
    source, limits = save(tmp_path / "exports", {"a.csv": table}), resource.getrlimit(resource.RLIMIT_FSIZE)
    write = Joining.write

    def dump():
        with closing(sqlite3.connect(path)) as package:
            tables = package.execute(
                "SELECT name, sql FROM sqlite_master WHERE type = 'table' ORDER BY name"
            ).fetchall()
            schema = package.execute("SELECT name, sql FROM sqlite_master ORDER BY name").fetchall()
            return {name: package.execute(f'SELECT * FROM "{name}"').fetchall() for name, _ in tables} | {"": schema}

    def write_with_little_room(joining):
        joining._is_alone = is_alone
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        write(joining)

    monkeypatch.setattr(Joining, "write", write_with_little_room)
    before = dump()
    for room in range(10_000, 400_000, 40_000):  # noqa: B007
        try:
            assert "could not be written" in refusal("importincidents", SOURCE=source, OUTPUT=path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert dump() == before
