"""Fit the patrol forecast's thirty usual coefficients afresh, and print them beside those in use.

    .ci/within python tests/trials/refit_patrol_model.py

Each of three Chicago offences is fitted on the 52 weeks of 2016, learning from the other offences. The usual
coefficients in `core/methods/patrol/terms.py` are near the three fits' means, but not equal to them: many terms
overlap, so one may move a long way with little change in the forecast. The cells are all one size, so the term for
size keeps its value. Keep new values only if `make trials ARGS=patrolplan` gains. Its Chicago row tests on 2017, which
this never sees.
"""

# ruff: noqa: E402 (the plugin must be loaded before its modules can be imported)

import sys
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(1, str(Path(__file__).resolve().parents[1]))

from support.session import import_plugin

import_plugin()

from crimedynamics.algorithms.core.methods.patrol.forecast import fit_departures
from crimedynamics.algorithms.core.methods.patrol.patrol_plan import PlanSettings, steps_for
from crimedynamics.algorithms.core.methods.patrol.planner import Planner
from crimedynamics.algorithms.core.methods.patrol.sites import cell_sites
from crimedynamics.algorithms.core.methods.patrol.steps import days_spanned
from support.cities import city
from support.patrol import offence_and_signals

OFFENCES = ("BURGLARY", "ROBBERY", "MOTOR VEHICLE THEFT")
WEEKS, CELL_METRES, GROUND = 52, 150, 6e6
RIDGE = 5.0  # a tenth of the forecast's own, so that the data decide wherever they can


def refitted(table, offence):
    """The coefficients in use, and this offence's own, by name."""
    incidents, signals = offence_and_signals(table, offence)
    steps = steps_for(days_spanned(table.date.to_numpy()), PlanSettings())
    sites = cell_sites(np.vstack([incidents.xy, signals.xy]), np.append(incidents.days, signals.days), CELL_METRES)
    forecaster = Planner(steps, sites, GROUND, incidents, signals).forecaster
    fit = fit_departures([forecaster.training_sample(week) for week in range(steps.count - WEEKS, steps.count)], RIDGE)
    if not fit.converged:
        sys.exit(f"The fit of {offence} did not converge.")
    in_use = pd.Series(forecaster.design.usual)
    return in_use, in_use + fit.coefficients[:-1]


if __name__ == "__main__":
    until_2016 = city("chicago").query("date < '2017'")
    fits = pd.DataFrame()
    for name in OFFENCES:
        usual, fits[name.lower()] = refitted(until_2016, name)
    mean = (fits.mean(axis=1) / 0.05).round() * 0.05
    print(fits.assign(**{"rounded mean": mean, "in use": usual}).round(2).to_string())
