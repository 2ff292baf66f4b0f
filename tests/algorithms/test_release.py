"""The plugin as a stranger gets it: from the zip or a clone, on a QGIS that lacks packages."""

import ast
import configparser
import importlib
import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.running import command_line
from support.session import ROOT
from support.usual import in_districts

SOURCES = sorted([*ROOT.glob("*.py"), *ROOT.glob("algorithms/**/*.py"), *ROOT.glob("ui/**/*.py")])
HIDE_PACKAGES = 'import sys; sys.modules.update(dict.fromkeys(["statsmodels", "libpysal", "sklearn"]))'
NEEDS = {
    "sticaregression": ["statsmodels"],
    "areatypology": ["scikit-learn"],
    "classifyincidents": ["scikit-learn"],
}


@pytest.fixture(scope="module")
def archive():
    subprocess.run(["make", "zip"], cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(ROOT / "dist/crimedynamics.zip") as file:
        yield file


def test_the_zip_keeps_the_plugin_repositorys_rules(archive):
    names = archive.namelist()
    assert os.path.getsize(archive.filename) < 25e6
    assert {name.split("/")[0] for name in names} == {"crimedynamics"}
    assert {"crimedynamics/LICENSE", "crimedynamics/__init__.py"} <= set(names)
    kinds = {os.path.splitext(name)[1] for name in names}
    assert kinds <= {"", ".py", ".txt", ".md", ".svg", ".png", ".css", ".json", ".model3"}
    assert not [name for name in names if re.search(r"/(\.|tests/|__pycache__)", name)]
    metadata = configparser.ConfigParser()
    metadata.read_string(archive.read("crimedynamics/metadata.txt").decode())
    general = dict(metadata["general"])  # fails on a bare %
    assert f"crimedynamics/{general['icon']}" in names
    assert f"## {general['version']}" in archive.read("crimedynamics/CHANGELOG.md").decode()


def stock_qgis(folder):
    """The environment of a QGIS with a new profile in `folder`, and no more packages than the Windows installer's."""
    (folder / "sitecustomize.py").write_text(HIDE_PACKAGES)
    environment = {name: value for name, value in os.environ.items() if name != "QGIS_PLUGINPATH"}
    paths = os.pathsep.join([str(folder), environment.get("PYTHONPATH", "")])
    return environment | {"QGIS_CUSTOM_CONFIG_PATH": str(folder), "PYTHONPATH": paths}


@pytest.mark.parametrize("way", ["zip", "clone"])
def test_the_briefing_and_the_assessment_run_on_a_stock_qgis(way, archive, small_city, tmp_path):
    plugins = tmp_path / "profiles/default/python/plugins"
    if way == "zip":
        archive.extractall(plugins)
    elif (ROOT / ".git").exists():
        subprocess.run(["git", "clone", "--quiet", ROOT.as_uri(), plugins / "crimedynamics"], check=True)
    else:
        pytest.skip("this is not a git checkout")
    options = {"env": stock_qgis(tmp_path), "check": True, "capture_output": True}
    subprocess.run(["qgis_process", "plugins", "enable", "crimedynamics"], **options)

    def document(name, **more):
        outputs = {"REPORT": str(tmp_path / f"{name}.html"), "PDF": str(tmp_path / f"{name}.pdf")}
        done = subprocess.run(command_line(name, **in_districts(small_city), **more, **outputs), **options)
        assert json.loads(done.stdout)["results"] == outputs
        assert Path(outputs["PDF"]).read_bytes().startswith(b"%PDF")
        return Path(outputs["REPORT"]).read_text(encoding="utf-8")

    briefing = document("briefing")
    assert "Where to patrol" in briefing
    assert "Python package" not in briefing
    assessment = document("assessment", COVARIATES="deprivation", FILTER="type ILIKE 'burglary'")
    assert "Burglary: next year" in assessment
    # Only the types of area are left out for want of a package, which also shows that the packages were hidden.
    assert set(re.findall(r"Python package ([\w-]+)", assessment)) == {"scikit-learn"}


EVERY_TOOL = """
import json, sys
from support.session import start_qgis
start_qgis()
from qgis.core import QgsProcessingException
from support.running import run
from support.usual import ALGORITHMS, usual_inputs
answers = {}
for name in ALGORITHMS:
    try:
        answers[name] = run(name, "OUTPUT", "STATISTICS", **usual_inputs(name, json.loads(sys.argv[1]))).finding
    except QgsProcessingException as error:
        answers[name] = f"Stopped: {error}"
print(json.dumps(answers))
"""


def test_without_the_optional_packages_each_tool_runs_or_names_its_package(small_city):
    script = [sys.executable, "-c", HIDE_PACKAGES + EVERY_TOOL, json.dumps(small_city)]
    answers = json.loads(subprocess.run(script, cwd=ROOT / "tests", capture_output=True, check=True).stdout)
    stopped = {name: text for name, text in answers.items() if "Stopped" in text or "Python package" in text}
    assert {name: re.findall(r"package (\S+), .* install", text) for name, text in stopped.items()} == NEEDS


def test_no_source_has_what_blocks_an_upload_or_what_qgis_4_rejects():
    barred = re.compile(r"(?<![.\w])(eval|exec)\(|shell=True|\.exec_\(|QVariant\.|QRegExp|\bQAction\b")
    assert [path.name for path in SOURCES if barred.search(path.read_text(encoding="utf-8"))] == []


def test_every_enum_is_written_in_full():
    modules = [
        importlib.import_module(name)
        for name in ("qgis.core", "qgis.PyQt.QtCore", "qgis.PyQt.QtGui", "qgis.PyQt.QtWidgets")
    ]
    classes = {name: value for module in modules for name, value in vars(module).items() if name.startswith("Q")}
    short = [
        f"{path.name}: {node.value.id}.{node.attr}"
        for path in SOURCES
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in classes
        if isinstance(getattr(classes[node.value.id], node.attr), int)
    ]
    assert short == []
