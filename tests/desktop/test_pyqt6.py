"""The PDF, the panel and the windows under PyQt6. CRIMEDYNAMICS_PYQT6 names a Python that has it."""

import json
import os
import pickle
import subprocess
from dataclasses import replace

import pytest

from support.running import run
from support.session import ROOT


class Pickler(pickle.Pickler):
    """The functions that format a table's cells cannot be pickled, and are left out."""

    def reducer_override(self, value):
        if type(value).__name__ == "Table":
            return replace(value, formats={}).__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        return NotImplemented


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    if not os.environ.get("CRIMEDYNAMICS_PYQT6"):
        pytest.skip("CRIMEDYNAMICS_PYQT6 does not name a Python with PyQt6")
    return tmp_path_factory.mktemp("pyqt6")


@pytest.fixture(scope="module")
def seen(folder, small_city):
    from crimedynamics.ui import pdf

    reports, source = [], small_city["INCIDENTS"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pdf, "to_pdf", lambda report, progress: reports.append(report) or b"%PDF")
        run("briefing", INCIDENTS=source, AREAS=small_city["AREAS"], PDF=folder / "unused.pdf")
    with (folder / "report.pickle").open("wb") as file:
        basemap = replace(reports[0].basemap, crs=None, landmarks=None)
        Pickler(file).dump(replace(reports[0], basemap=basemap))
    run("setupagency", SOURCE=source, SAMPLE_ONLY=True, PREVIEW=folder / "sample.json")
    run("setupagency", SOURCE=source, PREVIEW=folder / "preview.json", STATISTICS=folder / "statistics.json")

    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "QT_PLUGIN_PATH")}
    command = [os.environ["CRIMEDYNAMICS_PYQT6"], "-P", ROOT / "tests/support/pyqt6.py", folder]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=200)
    assert (folder / "seen.json").exists(), done.stderr
    seen = json.loads((folder / "seen.json").read_text())
    assert (seen["qt"][0], seen["errors"]) == ("6", []), done.stderr
    return seen


def test_the_pdf_has_its_text(seen, folder):
    assert b"/FontFile2" in (folder / "briefing.pdf").read_bytes()


def test_the_panel_shows_each_kind_of_view(seen):
    assert seen["views"] >= 3


def test_the_cases_are_counted(seen):
    assert seen["cases"] == "Ticked: 2. A series needs at least 3."


def test_the_set_up_window_gets_to_saving(seen):
    assert {"SOURCE", "NAME", "LOGO", "OFFENCES", "OUTPUT"} <= set(seen["saved"])
