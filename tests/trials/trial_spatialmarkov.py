"""`spatialmarkov` on its default grid, by month. Its verdict needs no simulations."""

import numpy as np

from crimedynamics.algorithms.core.methods.markov.finer_grid import finer_panel
from crimedynamics.algorithms.core.methods.markov.spatial_markov import spatial_markov
from support.spread_trials import (
    CASES,
    UNTOUCHED,
    WHERE,
    default_cell_size,
    drifting,
    incidents,
    monthly_panel,
    out_of,
    planted,
    shuffled,
    verdicts,
    with_followers,
)
from trials.bounds import Row, at_least, at_most


def spreads(xy, days):
    panel = monthly_panel(xy, days)[0]
    month = panel.periods.locate(days.astype("datetime64[D]"))
    finer = finer_panel(xy, month, None, panel, default_cell_size(xy, days))
    return spatial_markov(panel, 0, finer=finer).spread.passes()


def planted_close_by(xy, days, rng):
    return with_followers(*shuffled(xy, days, rng), rng, 0.4, 400, 45)


def by_series(change, runs, rng):
    found = {case: verdicts(spreads, change, runs, rng, [case]) for case in UNTOUCHED}
    return "; ".join(f"{case} {out_of(each)}" for case, each in found.items()), list(map(np.mean, found.values()))


def main():
    rng, every = np.random.default_rng(1), CASES | UNTOUCHED
    found = verdicts(spreads, shuffled, 20, rng, every)
    trial = "Shuffled dates, nine series of Chicago, Minneapolis, Atlanta, Portland, Vancouver and Memphis"
    yield Row("False alarms", trial, out_of(found), [at_most(0.04, found.mean())])
    found = verdicts(spreads, drifting, 20, rng, every)
    trial = "The same, each date moved at random (sd 90 days)"
    yield Row("False alarms", trial, out_of(found), [at_most(0.045, found.mean())])

    found = verdicts(spreads, planted, 10, rng)
    trial = f"Shuffled, then 40% followed by another within 1.5 cells and 45 days, {WHERE}"
    yield Row("Power", trial, out_of(found), [at_least(0.8, found.mean())])
    result, shares = by_series(planted, 50, rng)
    bounds = [at_least(0.65, shares), at_least(0.8, np.mean(shares))]
    yield Row("Power", "The same, on three series on which nothing was tuned", result, bounds)
    result, shares = by_series(planted_close_by, 30, rng)
    trial = "Those three, with each follower within 400 m, which is less than a cell"
    yield Row("Power", trial, result, [at_least(0.8, shares)])

    scores = {case: spatial_markov(monthly_panel(*incidents(case))[0], 0).scores for case in every}
    errors = {case: (found.model.mean(), found.own_share.mean()) for case, found in scores.items()}
    yield Row(
        "Use",
        "Brier score of `p_next` on held-out months (and of each cell's own past share)",
        "; ".join(f"{case} {ours:.3f} ({plain:.3f})" for case, (ours, plain) in errors.items()),
        [at_most(1, (ours / plain for ours, plain in errors.values()))],
    )
