"""What is too old or missing is named in one sentence, with a cure that cannot break QGIS."""

import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
from osgeo import gdal

import crimedynamics
from crimedynamics.algorithms import packages
from support.layers import three_incidents
from support.running import refusal

OF_QGIS = {"numpy": "1.26.4", "scipy": "1.11.1", "pandas": "2.1.0", "shapely": "2.0.2", "matplotlib": "3.6.3"}
HELD = " ".join(f"{name}=={version}" for name, version in OF_QGIS.items())


@pytest.fixture
def installed(monkeypatch, tmp_path):
    versions = dict(OF_QGIS)
    monkeypatch.setattr(packages, "_installed", lambda package: versions.get(package, ""))
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    packages.too_old.cache_clear()
    yield versions
    packages.too_old.cache_clear()


def advice(module="sklearn.svm"):
    return packages.missing_package(ImportError(name=module))


@pytest.mark.parametrize(
    ("package", "version", "floor"),
    [("shapely", "1.8.5", "2.0"), ("numpy", "1.20.1", "1.24"), ("scipy", "1.9.3", "1.10")],
)
def test_a_package_that_is_too_old_stops_a_run_with_one_sentence(installed, package, version, floor):
    installed[package] = version
    assert refusal("countincidents", **three_incidents()).strip() == (
        f"This needs the Python package {package} {floor} or later, and this QGIS has {version}: install a newer QGIS, "
        "which brings one."
    )


def test_the_floors_themselves_are_new_enough_and_an_old_gdal_is_not(installed, monkeypatch):
    installed |= packages.floors()
    assert packages.too_old() is None
    packages.too_old.cache_clear()
    monkeypatch.setattr(gdal, "__version__", "3.6.2")
    assert packages.too_old() == "This needs GDAL 3.7 or later, and this QGIS has 3.6.2: install a newer QGIS."


def test_an_old_python_gets_one_sentence_on_the_desktop_and_on_the_command_line(monkeypatch, capsys):
    iface = Mock()
    with monkeypatch.context() as patch:
        patch.setattr(sys, "version_info", (3, 9, 5))
        plugin = crimedynamics.classFactory(iface)
    plugin.initGui()
    plugin.initProcessing()
    plugin.unload()
    sentence = "Crime Dynamics needs Python 3.10 or later, and this QGIS has 3.9: install a newer QGIS."
    iface.messageBar().pushWarning.assert_called_once_with("", sentence)
    assert capsys.readouterr().err.strip() == sentence


def test_on_windows_pip_holds_the_packages_of_qgis(installed, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert f'"python -m pip install scikit-learn {HELD}" in the OSGeo4W Shell' in advice()
    installed["scikit-learn"] = "1.0.2"
    assert f'"python -m pip install --upgrade scikit-learn {HELD}"' in advice()


@pytest.mark.parametrize("interpreter", ["python", "bin/python3"])
def test_on_macos_the_command_names_the_bundles_interpreter(installed, monkeypatch, tmp_path, interpreter):
    folder = tmp_path / "QGIS LTR.app" / "Contents" / "MacOS"
    (folder / "bin").mkdir(parents=True)
    (folder / interpreter).touch()
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(sys, "executable", str(folder / "QGIS"))
    assert f"'{folder / interpreter}' -m pip install scikit-learn {HELD}" in advice()


@pytest.mark.parametrize(
    ("debian", "command"),
    [(True, "sudo apt install python3-sklearn"), (False, f"python3 -m pip install scikit-learn {HELD} --user")],
)
def test_on_linux(installed, monkeypatch, debian, command):
    monkeypatch.setattr(sys, "platform", "linux")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "exists", lambda path: debian and path.name == "debian_version")
        sentence = advice()
    assert f'"{command}"' in sentence


def test_in_conda_nothing_that_is_installed_moves(installed, tmp_path):
    (tmp_path / "conda-meta").mkdir()
    assert "conda install -c conda-forge --freeze-installed scikit-learn" in advice()


def test_a_module_that_is_no_requirement_gets_no_advice():
    assert advice("nonesuch") is None


@pytest.mark.parametrize("version", ["0+unknown", "0.0.0", "unknown", "0+untagged.12.gabc"])
def test_a_version_that_cannot_be_read_stops_nothing(installed, version):
    installed["shapely"] = version
    assert packages.too_old() is None
    assert "shapely" not in advice()
