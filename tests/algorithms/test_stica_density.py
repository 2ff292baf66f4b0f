import datetime
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import shapely
from osgeo import gdal
from qgis.core import QgsDateTimeRange, QgsMapRendererSequentialJob, QgsMapSettings, QgsRasterLayer
from qgis.PyQt.QtCore import QDate, QDateTime, QSize, Qt, QTime

from support.layers import make_layer, saved, squares
from support.running import qgis_process, refusal, run
from support.session import ROOT
from support.shapes import SOUTH, WEST
from support.stica import YEAR, inputs, noise, planted, read_raster

PAPER = {"BANDWIDTH": 200, "CELL_SIZE": 20}


def bands_of(**parameters):
    return read_raster(run("densityseries", "OUTPUT", **parameters)["OUTPUT"])


def test_one_incident_and_empty_periods():
    outcome = run(
        "densityseries",
        "OUTPUT",
        "REPORT",
        "STATISTICS",
        **inputs([[10, 10]], [datetime.date(2021, 3, 5)]),
        **YEAR,
        **PAPER,
    )
    bands = read_raster(outcome["OUTPUT"])[0]
    assert bands.max(axis=(1, 2)) == pytest.approx(np.eye(12)[2] * 23.87, abs=0.005)
    assert bands.sum() * 0.02**2 == pytest.approx(1, abs=1e-4)
    # Garwood's interval for one event is 0.0253 to 5.572.
    assert "Mar 2021" in outcome.finding
    assert "23.9 per km² (95% interval 0.604 to 133), from 1 incident" in outcome.finding


def test_weighted_masked_bands_equal_the_formula():
    xy, days = noise(1, 400)
    harm, counts = np.random.default_rng(1).random(400), np.arange(400) % 3
    harm[0] = np.nan
    mask = (
        shapely.Point(WEST + 1500, SOUTH + 1500)
        .buffer(2200)
        .difference(shapely.Point(WEST - 400, SOUTH + 1500).buffer(399))
    )
    given = inputs(xy, days, harm=harm, n=counts) | YEAR | {"AREAS": make_layer([mask], key=[1])}
    bands, x, y = bands_of(**given, WEIGHT_FIELD="harm", COUNT_FIELD="n", BANDWIDTH=330, CELL_SIZE=70)
    squared = ((x[..., None] - WEST - xy[:, 0]) ** 2 + (y[..., None] - SOUTH - xy[:, 1]) ** 2) / 330**2
    kernels = np.where(squared < 1, (1 - squared) ** 2, 0) * np.nan_to_num(harm) * counts * 3 / (np.pi * 0.33**2)
    months = days.astype("datetime64[M]").astype(int) % 12
    expected = np.array([kernels[..., months == month].sum(axis=2) for month in range(12)])
    np.testing.assert_allclose(
        bands, np.where(shapely.intersects_xy(mask, x, y), expected, np.nan), rtol=1e-5, atol=1e-6
    )
    assert "row 1 holds -1" in refusal("densityseries", **inputs(xy, days, harm=-np.ones(400)), WEIGHT_FIELD="harm")
    assert "zero" in refusal("densityseries", **inputs(xy, days, harm=np.zeros(400)), WEIGHT_FIELD="harm")


@pytest.mark.parametrize("snapped", [True, False])
def test_the_surface_agrees_with_the_heatmap_of_qgis(snapped, tmp_path):
    import processing

    xy, days = noise(1, 300)
    if snapped:
        xy[:, 1] = xy[:, 1] // 20 * 20 + 10
    # The heatmap's grid begins a radius beyond the points, so these two line it up with ours.
    given = inputs(np.vstack([xy, [[-400, -400], [3400, 3400]]]), np.append(days, days[:2]))
    ours, x, y = bands_of(**given, **YEAR, **PAPER, PERIOD="year")
    settings = {"INPUT": given["INCIDENTS"], "RADIUS": 200, "PIXEL_SIZE": 20, "OUTPUT": str(tmp_path / "heat.tif")}
    theirs, their_x, their_y = read_raster(processing.run("qgis:heatmapkerneldensityestimation", settings)["OUTPUT"])
    ours, theirs = (
        band[0][(np.abs(x - WEST - 1500) < 1700) & (np.abs(y - SOUTH - 1500) < 1700)]
        for band, x, y in ((ours, x, y), (theirs.clip(0) * 3 / (np.pi * 0.2**2), their_x, their_y))
    )
    # The heatmap misplaces a point north or south within its cell, so it is exact only on the rows' middles.
    assert np.abs(ours - theirs).max() < (1e-4 if snapped else 0.12 * ours.max())
    assert np.corrcoef(ours, theirs)[0, 1] > 0.995


def test_the_file_reopens_named_dated_and_styled_and_plays(tmp_path):

    incidents = saved(inputs(*planted())["INCIDENTS"], tmp_path / "incidents.gpkg")
    outcome = qgis_process("densityseries", INCIDENTS=incidents, DATE_FIELD="date", OUTPUT=tmp_path / "é.tif", **YEAR)
    assert f"The bandwidth is {outcome['BANDWIDTH_USED']:g} m" in outcome.log
    assert f"The cell size is {outcome['CELL_SIZE_USED']:g} m" in outcome.log
    with gdal.ExceptionMgr(useExceptions=True):
        info = gdal.Info(outcome["OUTPUT"], format="json")
    assert info["metadata"]["IMAGE_STRUCTURE"]["COMPRESSION"] in ("ZSTD", "DEFLATE")
    assert (info["bands"][9]["description"], info["bands"][9]["metadata"][""]["period"]) == ("Oct 2021", "2021-10-01")
    layer = QgsRasterLayer(outcome["OUTPUT"])
    # As the desktop does on adding a layer: the constructor alone switches the layer's time off again.
    layer.loadDefaultStyle()
    assert layer.crs().authid() == "EPSG:32616"
    assert all(label.endswith("per km²") for label, _ in layer.renderer().legendSymbologyItems())

    def colour(month, x, y):
        settings = QgsMapSettings()
        settings.setLayers([layer])
        settings.setDestinationCrs(layer.crs())
        settings.setOutputSize(QSize(300, 300))
        settings.setExtent(layer.extent())
        settings.setIsTemporal(True)
        ends = [QDateTime(QDate(2021, month + step, 1), QTime(0, 0), Qt.TimeSpec.UTC) for step in (0, 1)]
        settings.setTemporalRange(QgsDateTimeRange(*ends, True, False))
        job = QgsMapRendererSequentialJob(settings)
        job.start()
        job.waitForFinished()
        pixel = settings.mapToPixel().transform(WEST + x, SOUTH + y)
        return job.renderedImage().pixelColor(int(pixel.x()), int(pixel.y())).name()

    scale = [colour.name() for _, colour in layer.renderer().legendSymbologyItems()]
    for spot, peak in (((700, 700), 10), ((2300, 900), 5)):
        assert max(range(1, 12), key=lambda month, spot=spot: scale.index(colour(month, *spot))) == peak
    assert colour(1, layer.extent().xMinimum() - WEST + 30, layer.extent().yMinimum() - SOUTH + 30) == "#ffffff"


def test_pooling_averages_the_years_that_each_month_has():
    given = inputs(*noise(1, 3000, 18)) | {
        "BANDWIDTH": 400,
        "CELL_SIZE": 100,
        "START": "2021-01-01",
        "END": "2022-06-30",
    }
    months, pooled = bands_of(**given)[0], bands_of(**given, POOL=True)[0]
    np.testing.assert_allclose(pooled, [*(months[:6] + months[12:]) / 2, *months[6:12]], rtol=1e-5)
    assert "cannot be pooled" in refusal("densityseries", **given, POOL=True, PERIOD="year")


def test_far_points_and_a_vast_study_area_do_not_stretch_the_grid():
    xy, days = noise(1, 1000)
    plain = bands_of(**inputs(xy, days), **YEAR)[0]
    given = inputs(np.vstack([xy, [[30_000, 900], [500, 25_000]]]), np.append(days, days[:2])) | YEAR
    outcome = run("densityseries", "OUTPUT", "STATISTICS", **given)
    assert (read_raster(outcome["OUTPUT"])[0] == plain).all()
    assert "2 rows far out of town" in outcome.log
    assert "far out of town, off the grid" in str(outcome.statistics)
    county = make_layer([shapely.box(WEST - 9000, SOUTH - 9000, WEST + 40_000, SOUTH + 40_000)], key=[1])
    assert (bands_of(**given, AREAS=county)[0] == plain).all()
    everything = run("densityseries", "OUTPUT", **given, FULL_EXTENT=True)
    assert read_raster(everything["OUTPUT"])[0].sum() * everything["CELL_SIZE_USED"] ** 2 / 1e6 == pytest.approx(
        1002, rel=0.005
    )


def test_grids_that_cannot_work_are_refused_with_a_cure():
    given = inputs(*noise(1, 500)) | YEAR
    assert "(CELL_SIZE) to 10 m or more" in refusal("densityseries", **given, CELL_SIZE=0.5)
    assert "would vanish" in refusal("densityseries", **given, CELL_SIZE=300, BANDWIDTH=100)
    assert run("densityseries", **given, CELL_SIZE=1000)["BANDWIDTH_USED"] == 2000
    assert "No cell" in refusal("densityseries", **given, AREAS=squares(1, 1, 400), CELL_SIZE=1000)


def test_the_city_of_london_keeps_a_fine_grid(data, tmp_path):
    files = sorted((data / "city_of_london").glob("*.csv.gz"))
    pd.concat(pd.read_csv(file, usecols=["Month", "Longitude", "Latitude"]) for file in files).to_csv(
        tmp_path / "city.csv"
    )
    outcome = run("densityseries", "OUTPUT", INCIDENTS=tmp_path / "city.csv", DATE_FIELD="Month")
    bands, x, _ = read_raster(outcome["OUTPUT"])
    assert len(bands) == 36
    assert np.ptp(x) < 8000
    assert outcome["CELL_SIZE_USED"] <= 30
    assert bands.sum() * outcome["CELL_SIZE_USED"] ** 2 / 1e6 > 0.99 * (27_904 - 2372)


def test_densities_and_zones_need_no_optional_package(small_city):
    script = f"""
import sys
sys.modules.update(statsmodels=None, sklearn=None, libpysal=None)
from support.session import start_qgis
start_qgis()
from support.running import refusal, run
given = dict(INCIDENTS={small_city["INCIDENTS"]!r}, DATE_FIELD="date", CELL_SIZE=200)
run("densityseries", "OUTPUT", "STATISTICS", **given)
run("stica", "OUTPUT", "RASTER", "TABLE", "LINEAGE", "STATISTICS", CLUSTERS="3", **given)
print(refusal("sticaregression", PLACES={small_city["PLACES"]!r}, **given), flush=True)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT / "tests", capture_output=True, text=True)
    assert "needs the Python package statsmodels" in done.stdout, done.stderr


def test_a_short_run_of_days_gets_one_density():
    xy, days = noise(1, 3000)
    days += np.random.default_rng(1).integers(0, 4, 3000).astype("timedelta64[D]")
    given = inputs(xy, days) | PAPER | {"END": "2021-11-10"}
    last, between = (
        run("densityseries", "OUTPUT", "STATISTICS", **given, **span)
        for span in ({"DAYS": 28}, {"START": "2021-10-14"})
    )
    size = ((days >= np.datetime64("2021-10-14")) & (days <= np.datetime64("2021-11-10"))).sum()
    bands = read_raster(last["OUTPUT"])[0]
    assert (len(bands), bands.sum() * 0.02**2) == (1, pytest.approx(size, rel=1e-3))
    assert (bands == read_raster(between["OUTPUT"])[0]).all()
    assert "No whole month" in between.log
    monthly = inputs(xy, days.astype("datetime64[M]").astype("datetime64[D]"))
    assert "known only to the month" in refusal("densityseries", **monthly, DAYS=28)
    assert "from 14 Oct 2021 to 10 Nov 2021 was highest" in last.finding


def test_the_densest_places_are_named_by_their_blocks():
    xy, days = noise(1, 300)
    xy[:90] = np.repeat([[500, 500], [2500, 2500]], [60, 30], axis=0)
    addresses = ["112 ELM ST"] * 60 + ["930 OAK AVE"] * 30 + ["5 ASH RD"] * 210
    outcome = run("densityseries", "STATISTICS", **inputs(xy, days, address=addresses), **YEAR, **PAPER)
    places = outcome.statistics["findings"]["tables"][0]["columns"]["Place"]
    assert places[:2] == ["the 100 block of Elm St", "the 900 block of Oak Ave"]


def test_a_cancel_while_reading_is_not_taken_for_a_want_of_whole_periods(monkeypatch):
    from crimedynamics.algorithms.core.errors import Cancelled
    from crimedynamics.algorithms.stica.density_series import read

    attempts = []

    def cancelled(*arguments, **options):
        attempts.append(options)
        raise Cancelled

    monkeypatch.setattr(read, "read_incidents", cancelled)
    assert "cancelled" in refusal("densityseries", "OUTPUT", **inputs(*noise(1, 30)))
    assert len(attempts) == 1
