"""The full posterior beside TMB's mode and standard errors, for the same model; and whole runs with the defaults."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import measure
import numpy as np
from scipy import sparse

from crimedynamics.algorithms.core.methods.bayes.bayesian_trend import TrendStudy
from crimedynamics.algorithms.core.methods.bayes.design import TrendSettings
from crimedynamics.algorithms.core.time.periods import Periods
from support.bayes_cities import PAPER, irregular, lattice, simulate
from support.session import ROOT

SAME_MODEL = TrendSettings(priors="inla", noise="none")
TEMPLATE = ROOT / "tests/support/bayes_tmb.cpp"
FIT_IN_R = """
read <- function(name) unname(as.matrix(read.table(file.path(commandArgs(TRUE), name))))
dyn.load(TMB::dynlib("bayes_tmb"))
links <- read("structure")
data <- list(counts = read("counts"), log_expected = read("log_expected"), time = c(read("time")),
             trait = c(read("trait")), rates = c(5e-4, 5e-4, 5e-5),
             structure = Matrix::sparseMatrix(links[, 1], links[, 2], x = links[, 3], index1 = FALSE, repr = "T"))
zeros <- numeric(nrow(data$counts))
start <- list(log_precisions = c(2, 2, 4), fixed = numeric(3), s = zeros, u = zeros, delta = zeros)
seconds <- system.time({
  model <- TMB::MakeADFun(data, start, random = c("fixed", "s", "u", "delta"), DLL = "bayes_tmb", silent = TRUE)
  mode <- nlminb(model$par, model$fn, model$gr)
  report <- TMB::sdreport(model)
})[["elapsed"]]
cat(seconds, summary(report, "random")[2:3, 1])
"""
IN_A_PROCESS = f"""
import sys; sys.path[:0] = {[str(ROOT / "tests"), str(ROOT / "tests/benchmarks")]!r}
from support.session import import_plugin; import_plugin()
from bench_bayes import *
TrendStudy(city(10_000, 12, "irregular"), SAME_MODEL)
"""


def city(areas, periods, shape):
    rng = np.random.default_rng([areas, periods])
    links = irregular(areas, rng) if shape == "irregular" else lattice(round(areas**0.5))
    return simulate(links, periods, rng, effect=0.2).panel


def tmb_is_ready():
    if not shutil.which("Rscript"):
        return False
    measure.WORK.mkdir(parents=True, exist_ok=True)
    shutil.copy2(TEMPLATE, measure.WORK)
    return not _r('TMB::compile("bayes_tmb.cpp")').returncode


def _r(script, *arguments):
    # R compiles with the system's tools, not those of the project's environment.
    environment = {"PATH": f"{Path(shutil.which('Rscript')).parent}:/usr/bin:/bin", "OPENBLAS_NUM_THREADS": "1"}
    command = ["Rscript", "-e", script, *arguments]
    return subprocess.run(command, cwd=measure.WORK, env=environment, capture_output=True, text=True)


def tmb_seconds(panel):
    study = TrendStudy(panel, SAME_MODEL)
    design, links = study.design, panel.neighbours
    structure = (sparse.diags(np.diff(links.indptr) + 1e-5) - links).tocoo()
    arrays = {
        "counts": design.counts,
        "log_expected": np.log(design.expected),
        "time": design.time,
        "trait": design.covariates["trait"][:, 0],
        "structure": np.column_stack([structure.row, structure.col, structure.data]),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, values in arrays.items():
            np.savetxt(Path(folder) / name, values)
        done = _r(FIT_IN_R, folder)
    assert done.returncode == 0, done.stderr
    seconds, *effects = map(float, done.stdout.split())
    ours = study.mapped.posterior.fixed[1:]
    assert (np.abs(effects - ours.mean) < 0.5 * ours.sd).all(), "the two fits disagree"
    return seconds


def main():
    if not (with_tmb := tmb_is_ready()):
        print("TMB's times are skipped: Rscript with the package TMB is not installed.")
    peak = measure.process([sys.executable, "-c", IN_A_PROCESS])[1]
    for areas, periods, shape in [
        (1_000, 10, "irregular"),
        (10_000, 12, "irregular"),
        (10_000, 12, "square"),
    ]:
        panel = city(areas, periods, shape)
        measure.row(
            f"Bayesian posterior, {areas:,} {shape} areas x {periods}",
            measure.seconds(lambda panel=panel: TrendStudy(panel, SAME_MODEL), 3 if areas < 5_000 else 1),
            megabytes=peak if (areas, shape) == (10_000, "irregular") else None,
            peer_name="TMB, mode and standard errors",
            theirs=tmb_seconds(panel) if with_tmb else None,
        )
    for periods, name, settings in [(2, "the paper's settings", PAPER), (10, "defaults", TrendSettings())]:
        panel = city(80, periods, "irregular")
        seconds = measure.seconds(lambda panel=panel, settings=settings: TrendStudy(panel, settings))
        measure.row(f"Bayesian posterior, 80 areas x {periods}, {name}", seconds)

    rng = np.random.default_rng(3)
    months = simulate(lattice(55), Periods("month", np.arange(600, 660)), rng, mean=0.3, noise=0.2, season=0.2).panel
    seconds = measure.seconds(lambda: TrendStudy(months, TrendSettings()), 1)
    measure.row("Bayesian posterior, 3,025 cells x 60 months, defaults", seconds)

    weeks = simulate(lattice(100), Periods("week", np.arange(2400, 2500)), rng, mean=0.2, noise=0.2).panel
    seconds = measure.seconds(lambda: TrendStudy(weeks, TrendSettings()), 1)
    measure.row("Bayesian posterior, 10,000 cells x 100 weeks, a tenth of the limit", seconds)

    report = measure.WORK / "bayes.html"
    days = np.datetime64("2020-01-01") + rng.integers(0, 1826, 4_000).astype("timedelta64[D]")
    few = measure.point_file("bayes_few", *rng.normal(0, 1_500, (2, 4_000)), days)
    runs = {"4,000 incidents on a grid": {"INCIDENTS": few, "DATE_FIELD": "date"}}
    if measure.DATA:
        burglary = {"INCIDENTS": f"/vsigzip/{measure.DATA}/chicago/burglary_2002_2019.csv.gz", "DATE_FIELD": "Date"}
        runs["Chicago, 77 areas by month"] = burglary | {"AREAS": measure.DATA / "chicago/areas.gpkg"}
        runs["Chicago, 3,353 cells by month"] = burglary | {"AREAS": measure.DATA / "chicago/grid_400m.gpkg"}
    for name, inputs in runs.items():
        seconds, peak = measure.command("bayesiantrend", **inputs, REPORT=report)
        measure.row(f"bayesiantrend with its report, {name}", seconds, megabytes=peak)
