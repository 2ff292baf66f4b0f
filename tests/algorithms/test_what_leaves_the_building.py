"""Every tool's report on a town with victims' homes in it; backdrops from a server; and pages with no fonts."""

import json
import os
import re
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import shapely
from matplotlib import font_manager
from qgis.core import QgsApplication, QgsFeature, QgsFeatureRequest, QgsProcessingFeedback, QgsRasterLayer
from qgis.PyQt.QtCore import QBuffer, QDate, QDateTime, QTime
from qgis.PyQt.QtGui import QColor, QImage

from crimedynamics.algorithms.layers.reading import backdrop
from crimedynamics.algorithms.layers.writing import reporting
from crimedynamics.ui.charts import Map, Multiples, Pins, Shapes
from crimedynamics.ui.drawing import as_picture, draw
from crimedynamics.ui.styles import Class, Style
from support.layers import points, saved, squares, three_incidents
from support.running import command_environment, command_line, open_layer, refusal, run
from support.shapes import SOUTH, WEST
from support.usual import ALGORITHMS, usual_inputs

HOMES = {"Rape": "917 Larch Close Apt 3B", "Child abuse": "Rose Cottage, Medlar Way"}
OF_SMALL_PLACES = ["alerts", "briefing", "concentration", "hotplaces", "nearrepeat", "patrolplan", "spacetimescan"]


@pytest.fixture(scope="module")
def with_homes(small_city, tmp_path_factory):
    """Each home has a dozen incidents in the last weeks, and so tops every list."""
    layer = open_layer(small_city["INCIDENTS"]).materialize(QgsFeatureRequest())
    models = list(layer.getFeatures(QgsFeatureRequest().setLimit(2)))
    for model, (offence, address) in zip(models, HOMES.items()):
        for day in range(18, 30):
            feature = QgsFeature(model)
            feature["fid"], feature["type"], feature["address"] = None, offence, address
            feature["date"] = QDateTime(QDate(2024, 12, day), QTime(20, day))
            layer.dataProvider().addFeature(feature)
    layer.dataProvider().deleteAttributes([layer.fields().indexOf("fid")])
    layer.updateFields()
    return saved(layer, tmp_path_factory.mktemp("homes") / "crimes.gpkg")


def inputs_of(name, small_city, incidents):
    has_categories = QgsApplication.processingRegistry().algorithmById(f"crimedynamics:{name}").parameterDefinition
    inputs = usual_inputs(name, small_city) | {"INCIDENTS": incidents, "FILTER": None}
    return inputs | ({"CATEGORY_FIELD": "type"} if has_categories("CATEGORY_FIELD") else {})


def texts_in(value):
    if isinstance(value, dict):
        columns = value.get("columns")
        if isinstance(columns, dict):  # a table: a row is read as one line
            return [" ".join(map(str, row)) for row in zip(*columns.values())]
        return [text for item in value.values() for text in texts_in(item)]
    return [text for item in value for text in texts_in(item)] if isinstance(value, list) else [str(value)]


@pytest.mark.parametrize("name", OF_SMALL_PLACES)
def test_no_default_report_names_a_home_or_puts_its_offence_beside_its_street(name, small_city, with_homes):
    lines = texts_in(run(name, "STATISTICS", **inputs_of(name, small_city, with_homes)).statistics)
    assert [line for line in lines if re.search(r"917 Larch|3B|Rose Cottage", line)] == []
    assert [line for line in lines if re.search("Larch|Medlar", line) and re.search("(?i)rape|child", line)] == []


@pytest.mark.parametrize("name", ["hotplaces", "nearrepeat", "patrolplan"])
def test_a_household_is_not_listed_even_without_its_offence(name, small_city, with_homes):
    inputs = inputs_of(name, small_city, with_homes) | ({"CATEGORY_FIELD": None} if name == "hotplaces" else {})
    by_default, for_internal_use = (
        json.dumps(run(name, "STATISTICS", **inputs, EXACT_ADDRESSES=exact).statistics) for exact in (False, True)
    )
    assert not re.search("Larch|Medlar", by_default)
    assert re.search("Larch|Medlar", for_internal_use)


@pytest.mark.parametrize("name", OF_SMALL_PLACES)
def test_a_run_about_a_sensitive_offence_shows_no_household(name, small_city, with_homes, monkeypatch):
    reports, make = [], reporting.make_report
    monkeypatch.setattr(
        "crimedynamics.algorithms.layers.writing.delivery.make_report",
        lambda *arguments, **options: reports.append(make(*arguments, **options)) or reports[-1],
    )
    inputs = inputs_of(name, small_city, with_homes) | {"FILTER": "type IN ('Rape', 'Child abuse', 'Burglary')"}
    assert not re.search("Larch|Medlar|Rose Cottage", json.dumps(run(name, "STATISTICS", **inputs).statistics))
    charts = [chart for section in reports[0].sections for chart in section.charts]
    panels = [panel for chart in charts for panel in (chart.charts if isinstance(chart, Multiples) else [chart])]
    assert not [panel.title for panel in panels if isinstance(panel, Map) and "a place in" in panel.title]


def test_a_packs_map_shows_no_household_either(tmp_path, monkeypatch):
    packs, make = [], reporting.pack_reports
    monkeypatch.setattr(reporting, "pack_reports", lambda *arguments: packs.extend(make(*arguments)) or packs)
    rng = np.random.default_rng(0)
    home, series = np.full((40, 2), 500.0), rng.uniform(1400, 1600, (60, 2))
    x, y = np.vstack([home, series]).T
    days = np.datetime64("2023-01-01") + rng.integers(0, 360, 100).astype("timedelta64[D]")
    inputs = {"INCIDENTS": points(x, y, date=days, kind=["Rape"] * 100), "DATE_FIELD": "date", "CATEGORY_FIELD": "kind"}
    run("briefing", **inputs, AREAS=squares(2, 2, 1000), PACKS=tmp_path)
    maps = [chart for _, pack in packs for chart in pack.findings.charts]
    drawn = shapely.union_all(
        [shape for chart in maps for each in (*chart.layers, *chart.pins) for shape in each.shapes]
    )
    assert shapely.dwithin(drawn, shapely.Point(WEST + 1500, SOUTH + 1500), 100)
    assert not shapely.dwithin(drawn, shapely.Point(WEST + 500, SOUTH + 500), 100)


def test_a_close_up_of_a_series_shows_no_household_next_door(monkeypatch):
    reports, make = [], reporting.make_report
    monkeypatch.setattr(
        "crimedynamics.algorithms.layers.writing.delivery.make_report",
        lambda *arguments, **options: reports.append(make(*arguments, **options)) or reports[-1],
    )
    rng = np.random.default_rng(0)
    x, y = np.vstack([np.full((40, 2), 1250.0), rng.uniform(1500, 1600, (60, 2))]).T
    days = np.datetime64("2023-01-01") + rng.integers(0, 360, 100).astype("timedelta64[D]")
    incidents = points(x, y, date=days, kind=["Rape"] * 100)
    run("hotplaces", "STATISTICS", INCIDENTS=incidents, DATE_FIELD="date", CATEGORY_FIELD="kind")
    (close_ups,) = (chart.charts for chart in reports[0].findings.charts if isinstance(chart, Multiples))
    drawn = [shape for chart in close_ups for each in (*chart.layers, *chart.pins) for shape in each.shapes]
    assert drawn
    assert not shapely.intersects(drawn, shapely.Point(WEST + 1250, SOUTH + 1250)).any()


def test_exact_addresses_name_a_repeat_address_and_mark_every_page(small_city, with_homes):
    inputs = inputs_of("hotplaces", small_city, with_homes)
    outcome = run("hotplaces", "REPORT", "PDF", **inputs, EXACT_ADDRESSES=True)
    assert reporting.INTERNAL_USE in Path(outcome["REPORT"]).read_text(encoding="utf-8")
    pages = subprocess.run(["pdftotext", outcome["PDF"], "-"], capture_output=True, text=True).stdout.split("\f")[:-1]
    assert len(pages) > 1
    assert all("For internal use only" in page for page in pages)
    assert reporting.INTERNAL_USE not in Path(run("hotplaces", "REPORT", **inputs)["REPORT"]).read_text(
        encoding="utf-8"
    )


def test_every_tool_with_a_backdrop_says_what_a_server_learns():
    for name in ALGORITHMS:
        algorithm = QgsApplication.processingRegistry().algorithmById(f"crimedynamics:{name}")
        assert (parameter := algorithm.parameterDefinition("BACKDROP")) is None or "learns where" in parameter.help()


@pytest.fixture
def tiles():
    """Makes a layer of green tiles from a server on this computer, which can also fail or stall."""
    image, picture, released = QImage(256, 256, QImage.Format.Format_RGB32), QBuffer(), threading.Event()
    image.fill(QColor("lime"))
    image.save(picture, "PNG")

    class Tiles(BaseHTTPRequestHandler):
        def do_GET(self):
            if "stall" in self.path:
                released.wait(20)
            self.send_response(404 if "fail" in self.path else 200)
            self.send_header("Content-Type", "image/png")
            self.end_headers()
            self.wfile.write(b"" if "fail" in self.path else bytes(picture.data()))

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Tiles)
    server.handle_error = lambda *_: None
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()

    def layer(behaviour):
        address = f"http://127.0.0.1:{server.server_port}/{behaviour}/%7Bz%7D/%7Bx%7D/%7By%7D.png"
        found = QgsRasterLayer(f"type=xyz&url={address}&zmin=0&zmax=12", "Streets", "wms")
        found.serverProperties().setAttribution("\N{COPYRIGHT SIGN} The map's makers")
        return found

    yield layer
    released.set()
    server.shutdown()


def test_a_tile_layer_is_drawn_with_its_attribution(tiles, monkeypatch):
    drawn = []
    monkeypatch.setattr(
        "crimedynamics.ui.report.picture_in", lambda report, chart, _: drawn.append((report, chart)) or b""
    )
    outcome = run("countincidents", "REPORT", **three_incidents(), BACKDROP=[tiles("serve")])
    report, chart = next(pair for pair in drawn if isinstance(pair[1], Map))
    assert all(
        (pixels[..., :3] == [0, 255, 0]).all(axis=2).mean() > 0.9 for pixels in report.basemap.backdrops.values()
    )
    assert "\N{COPYRIGHT SIGN} The map's makers" in [
        text.get_text() for text in draw(chart, report.basemap).axes[0].texts
    ]
    assert "could not be drawn" not in outcome.log


@pytest.mark.parametrize("behaviour", ["fail", "stall"])
def test_tiles_that_fail_are_warned_of(tiles, behaviour, monkeypatch):
    monkeypatch.setattr(backdrop, "_PATIENCE_SECONDS", 0.5 if behaviour == "stall" else 15)
    outcome = run("countincidents", "REPORT", **three_incidents(), BACKDROP=[tiles(behaviour)])
    assert 'The backdrop "Streets" could not be drawn' in outcome.log


def test_cancel_works_while_a_server_stalls(tiles):
    feedback, start = QgsProcessingFeedback(), time.monotonic()
    feedback.progressChanged.connect(lambda done: done >= 75 and threading.Timer(0.7, feedback.cancel).start())
    assert "cancelled" in refusal(
        "countincidents", "REPORT", **three_incidents(), BACKDROP=[tiles("stall")], feedback=feedback
    )
    assert time.monotonic() - start < 15  # the server would have held it for 20


def test_a_pdf_has_its_text_where_the_system_has_no_fonts(small_city, tmp_path):
    (tmp_path / "fonts.conf").write_text(f"<fontconfig><cachedir>{tmp_path}</cachedir></fontconfig>")
    command = command_line("countincidents", INCIDENTS=small_city["INCIDENTS"], PDF=tmp_path / "counts.pdf")
    bare = {
        "FONTCONFIG_FILE": str(tmp_path / "fonts.conf"),
        "MPLCONFIGDIR": os.environ.get("MPLCONFIGDIR", str(tmp_path)),
    }
    subprocess.run(command, env=command_environment() | bare, check=True, capture_output=True)
    text = subprocess.run(["pdftotext", tmp_path / "counts.pdf", "-"], capture_output=True, text=True).stdout
    assert "incidents in" in text


@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize("name", ["朝阳区", "الرياض", "東京都"])
def test_names_in_other_scripts_are_drawn_with_the_installed_fonts(name):
    if not any("CJK" in path for path in font_manager.findSystemFonts()):
        pytest.skip("no Chinese font is installed")
    square = np.array([shapely.box(0, 0, 900, 900)])
    layer = Shapes(square, {"n": np.zeros(1)}, Style("n", name, (Class(name, "#eeeeee"),), single=True))
    from crimedynamics.ui.basemap import Basemap

    assert as_picture(Map(name, [layer], pins=[Pins(square, [name])]), Basemap(square, [name]))
