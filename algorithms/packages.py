"""What to tell a user whose QGIS lacks a package."""

import sys
from pathlib import Path

_PACKAGES = {
    "scipy": "scipy",
    "pandas": "pandas",
    "shapely": "shapely",
    "matplotlib": "matplotlib",
    "statsmodels": "statsmodels",
    "libpysal": "libpysal",
    "sklearn": "scikit-learn",
}


def missing_package(error: ImportError) -> str | None:
    """One sentence with the package and the command that installs it, or None if it is not one of ours."""
    module = (error.name or "").partition(".")[0]
    if module not in _PACKAGES:
        return None
    return (
        f"This needs the Python package {_PACKAGES[module]}, which is not installed: "
        f"{_how_to_install(module)}, then restart QGIS."
    )


def _how_to_install(module: str) -> str:
    package = _PACKAGES[module]
    if (Path(sys.prefix) / "conda-meta").is_dir():
        return f'run "conda install -c conda-forge {package}" in the environment that holds QGIS'
    if sys.platform == "win32":
        return f'run "python -m pip install {package}" in the OSGeo4W Shell'
    if sys.platform == "darwin":
        return f'run "{Path(sys.executable).with_name("python3")} -m pip install {package}" in Terminal'
    if Path("/etc/debian_version").exists():
        return f'run "sudo apt install python3-{module}"'
    return f'run "python3 -m pip install --user {package}"'
