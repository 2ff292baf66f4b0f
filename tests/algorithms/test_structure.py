"""The rules that keep the code in its layers, and the plugin light to load."""

import ast
import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.session import ROOT


def imports(folder):
    for path in [ROOT / folder] if str(folder).endswith(".py") else (ROOT / folder).rglob("*.py"):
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


TOOLS = sorted(path.parent.relative_to(ROOT) for path in ROOT.glob("algorithms/*/*/algorithm.py"))
SHARED = sorted(path.relative_to(ROOT) for path in ROOT.glob("algorithms/*/shared"))
PLAIN_DATA = ("areas", "cases", "incidents", "parts", "results", "rows")


def entries(folder):
    return {path.stem for path in (ROOT / folder).iterdir() if path.suffix == ".py" or any(path.glob("*.py"))}


def presenters(folder):
    return [folder / path.name for path in (ROOT / folder).iterdir() if path.stem in ("layers", "report")]


@pytest.mark.parametrize("tool", TOOLS, ids=str)
def test_every_tool_has_the_same_files_and_one_entry_to_the_core(tool):
    assert entries(tool) - {"read"} == {"__init__", "algorithm", "layers", "report"}
    assert entries(tool.parent) <= {"__init__", "shared", *(other.name for other in TOOLS)}
    assert tool.name in entries(Path("algorithms/core/methods") / tool.parent.name)


@pytest.mark.parametrize("folder", SHARED, ids=str)
def test_what_a_group_shares_is_sorted_in_the_same_way(folder):
    assert entries(folder) <= {"__init__", "parameters", "read", "layers", "report"}


@pytest.mark.parametrize("folder", [*TOOLS, *SHARED], ids=str)
def test_presenters_see_neither_the_run_nor_qgis_nor_gdal(folder):
    barred = (
        rf"qgis|osgeo|crimedynamics\.algorithms\.(base|layers\.(?!({'|'.join(PLAIN_DATA)})\.)|.*\.(read|algorithm)\b)"
    )
    assert [pair for path in presenters(folder) for pair in imports(path) if re.match(barred, pair[1])] == []


def test_presenters_and_the_tests_of_the_core_load_without_qgis():
    modules = [path.with_suffix("") for folder in [*TOOLS, *SHARED] for path in presenters(folder)]
    names = [".".join(["crimedynamics", *path.parts]) for path in modules]
    names += [f"core.{path.stem}" for path in ROOT.glob("tests/core/test_*.py")]
    script = f"""
import importlib, sys
sys.modules["qgis"] = None
from support.session import import_plugin
import_plugin()
for name in {names}:
    importlib.import_module(name)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT / "tests", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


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


def test_loading_imports_nothing_heavier_than_numpy_and_unloading_is_clean(tmp_path):
    script = """
import os, sys
from qgis.core import QgsApplication
from support.session import import_plugin
os.chdir(sys.argv[1])  # a QGIS that is not initialised leaves its styles where it stands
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
    done = subprocess.run([sys.executable, "-c", script, tmp_path], cwd=ROOT / "tests", capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, "[]"), done.stderr
