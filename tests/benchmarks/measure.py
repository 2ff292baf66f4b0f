"""How benchmarks time things and keep the results."""

import functools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import shapely
from osgeo import gdal, ogr, osr
from page import cells
from record import Timing, current_version

from support.running import command_environment, command_line
from support.session import ROOT
from support.shapes import SOUTH, WEST

WORK = ROOT / "build" / "bench"
DATA = Path(os.environ["CRIMEDYNAMICS_DATA"]) if os.environ.get("CRIMEDYNAMICS_DATA") else None
TIMINGS, MISSES, _RUNNING = [], [], [""]
# Started from a small process, as a child's peak memory begins at its parent's.
_WATCH = (
    "import resource, subprocess, sys, time; start = time.perf_counter();"
    "done = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL);"
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); "
    "sys.exit(done.returncode)"
)


def seconds(job, repeats=3):
    """The best time of a few calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def process(arguments, repeats=1, environment=None):
    """The best seconds and the peak megabytes of a whole command."""
    runs = []
    for _ in range(repeats):
        done = subprocess.run(
            [sys.executable, "-S", "-c", _WATCH, *map(str, arguments)], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        runs.append(tuple(map(float, done.stdout.split())))
    return min(runs)[0], max(peak for _, peak in runs) / (2**20 if sys.platform == "darwin" else 2**10)


def command(algorithm, repeats=1, **parameters):
    """The best seconds and the peak megabytes of a `qgis_process` run."""
    return process(command_line(algorithm, **parameters), repeats, command_environment())


@functools.cache
def start_of_qgis():
    """The seconds of a command that does next to nothing."""
    return command("native:raisemessage", 5, MESSAGE="ready")[0]


def after_start(algorithm, repeats=1, **parameters):
    """As `command`, less QGIS's start."""
    spent, megabytes = command(algorithm, repeats, **parameters)
    return spent - start_of_qgis(), megabytes


@functools.cache
def _peers_python():
    subprocess.run(["make", "--silent", "peers"], cwd=ROOT, check=True)
    return ROOT / ".peers/bin/python"


def peer(script, **arrays):
    """Run Python source in the peers' environment, with `arrays` as variables. Returns its last line, as JSON."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder) / "arrays.npz", **arrays)
        prelude = "import json, time, numpy as np\nglobals().update(np.load('arrays.npz'))\n"
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PROJ", "GDAL"))
        }
        done = subprocess.run(
            [_peers_python(), "-c", prelude + script],
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def begin(benchmark):
    """The rows that follow belong to this benchmark."""
    _RUNNING[:] = [benchmark]
    print(f"\n{benchmark}", flush=True)


def row(job, ours, *, megabytes=None, peer_name="", theirs=None, column=""):
    """Print one timing, and keep it for the comparison with the recorded ones."""
    timing = Timing(
        benchmark=_RUNNING[0],
        job=job,
        column=column,
        seconds=float(f"{ours:.3g}"),
        megabytes=megabytes and round(megabytes),
        peer=peer_name if theirs else "",
        peer_seconds=theirs and float(f"{theirs:.3g}"),
        version=current_version(),
    )
    TIMINGS.append(timing)
    print("  " + " | ".join([*cells(timing).values(), *filter(None, [column])]), flush=True)


def within(*, seconds=None, megabytes=None):
    """Hold the last row to these limits."""
    last = TIMINGS[-1]
    for figure, limit, unit in ((last.seconds, seconds, "s"), (last.megabytes, megabytes, "MB")):
        if limit:
            verdict = f"{figure:g} {unit}, {'within' if figure <= limit else 'OVER'} {limit:.4g} {unit}"
            print(f"    {verdict}", flush=True)
            if figure > limit:
                MISSES.append(f"{last.job}: {verdict}")


def point_file(name, x, y, times):
    """A GeoPackage of dated points, x and y metres from the test corner. It is written once and kept."""
    path = WORK / f"{name}.gpkg"
    if not path.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        with gdal.ExceptionMgr(useExceptions=True):
            dataset = ogr.GetDriverByName("GPKG").CreateDataSource(str(path))
            crs = osr.SpatialReference()
            crs.ImportFromEPSG(32616)
            layer = dataset.CreateLayer(name, crs, ogr.wkbPoint)
            layer.CreateField(ogr.FieldDefn("date", ogr.OFTDateTime))
            layer.StartTransaction()
            for blob, text in zip(
                shapely.to_wkb(shapely.points(WEST + x, SOUTH + y)), times.astype("datetime64[s]").astype(str).tolist()
            ):
                feature = ogr.Feature(layer.GetLayerDefn())
                feature.SetField(0, text)
                feature.SetGeometryDirectly(ogr.CreateGeometryFromWkb(blob))
                layer.CreateFeature(feature)
            layer.CommitTransaction()
    return str(path)
