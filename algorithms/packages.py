"""What to tell a user whose QGIS lacks a package, or has too old a one."""

import re
import sys
from functools import cache
from importlib import metadata
from pathlib import Path

_MODULES = {"scikit-learn": "sklearn"}  # where a package's module has another name
_OF_QGIS = ("numpy", "scipy", "pandas", "shapely", "matplotlib")  # which other parts of QGIS were built against
_OLDEST_GDAL = (3, 7)


@cache
def floors() -> dict[str, str]:
    """The oldest version of each package that works."""
    text = (Path(__file__).parent.parent / "requirements.txt").read_text(encoding="utf-8")
    return dict(re.findall(r"(?m)^([\w-]+)>=([\d.]+)", text))


def _installed(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return ""


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:3]))


def _outdated(package: str) -> str | None:
    version, floor = _installed(package), floors()[package]
    # A build that has lost its version, such as Debian's `0+unknown`, says nothing of its age.
    is_release = re.match(r"\d+\.\d", version) and any(_numbers(version)[:2])
    if not is_release or _numbers(version) >= _numbers(floor):
        return None
    cure = "install a newer QGIS, which brings one" if package in _OF_QGIS else _how_to_install(package)
    return f"This needs the Python package {package} {floor} or later, and this QGIS has {version}: {cure}."


@cache
def too_old() -> str | None:
    """One sentence if something that every tool needs is too old."""
    from osgeo import gdal

    if _numbers(gdal.__version__) < _OLDEST_GDAL:
        return f"This needs GDAL 3.7 or later, and this QGIS has {gdal.__version__}: install a newer QGIS."
    return next(filter(None, map(_outdated, _OF_QGIS)), None)


def missing_package(error: ImportError) -> str | None:
    """One sentence with the package and the command that installs it, or None if it is not one of ours."""
    module = (error.name or "").partition(".")[0]
    package = next((name for name in floors() if _MODULES.get(name, name) == module), None)
    if package is None:
        return None
    cure = f"{_how_to_install(package)}, then restart QGIS"
    return _outdated(package) or f"This needs the Python package {package}, which is not installed: {cure}."


def _how_to_install(package: str) -> str:
    if (Path(sys.prefix) / "conda-meta").is_dir():
        return f'run "conda install -c conda-forge --freeze-installed {package}" in the environment that holds QGIS'
    if sys.platform == "linux" and Path("/etc/debian_version").exists():
        return f'run "sudo apt install python3-{_MODULES.get(package, package)}"'
    # Held at their versions, or pip would upgrade them under QGIS and break it.
    held = [
        f"{name}=={version}" for name in _OF_QGIS if name != package and re.match(r"[1-9]", version := _installed(name))
    ]
    install = " ".join(["-m pip install", *(["--upgrade"] if _installed(package) else []), package, *held])
    if sys.platform == "win32":
        return f'run "python {install}" in the OSGeo4W Shell'
    if sys.platform == "darwin":
        return f"run \"'{_mac_interpreter()}' {install}\" in Terminal"
    return f'run "python3 {install} --user"'


def _mac_interpreter() -> Path:
    """In the bundle, `sys.executable` is QGIS itself."""
    folder = next((at for at in Path(sys.executable).parents if at.name == "MacOS"), Path(sys.executable).parent)
    paths = [folder / "python", folder / "bin" / "python3"]
    return next((path for path in paths if path.exists()), paths[0])
