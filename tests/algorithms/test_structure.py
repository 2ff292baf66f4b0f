"""The rules that keep the code in its layers, and the plugin light to load."""

import ast
import importlib.util
import subprocess
import sys

import pytest

from support.session import ROOT


def imports(folder):
    for path in (ROOT / folder).rglob("*.py"):
        package = ".".join(["crimedynamics", *path.relative_to(ROOT).parent.parts])
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path.name, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from ((path.name, f"{module}.{alias.name}") for alias in node.names)


def test_the_core_knows_nothing_of_qgis_files_or_the_rest():
    outside = ("crimedynamics", "qgis", "PyQt", "osgeo", "pathlib", "matplotlib")
    found = [pair for pair in imports("algorithms/core") if pair[1].startswith(outside)]
    assert [pair for pair in found if not pair[1].startswith("crimedynamics.algorithms.core")] == []


def test_the_ui_knows_no_method():
    assert [pair for pair in imports("ui") if pair[1].startswith("crimedynamics.algorithms")] == []


@pytest.mark.parametrize("folder", ["algorithms", "ui"])
def test_nothing_imports_what_would_break_qgis_or_reach_the_network(folder):
    barred = (
        "PyQt",
        "numba",
        "multiprocessing",
        "subprocess",
        "pickle",
        "matplotlib.pyplot",
        "socket",
        "urllib.request",
        "requests",
        "http.",
    )
    assert [pair for pair in imports(folder) if pair[1].startswith(barred)] == []


def test_loading_imports_nothing_heavier_than_numpy_and_unloading_is_clean():
    script = """
import sys
from qgis.core import QgsApplication
from support.session import import_plugin
application = QgsApplication([], False)
before = set(sys.modules)
registry = application.processingRegistry()
for _ in range(2):
    plugin = import_plugin().classFactory(None)
    plugin.initProcessing()
    plugin.initGui()
    assert registry.algorithmById("crimedynamics:countincidents")
    plugin.unload()
    assert registry.providerById("crimedynamics") is None
heavy = {"scipy", "pandas", "shapely", "matplotlib", "statsmodels", "sklearn", "libpysal"}
print(sorted(heavy & set(sys.modules) - before))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT / "tests", capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, "[]"), done.stderr
