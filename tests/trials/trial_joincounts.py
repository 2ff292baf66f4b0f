"""`joincounts` with its defaults, on the default grid, by month."""

from dataclasses import replace

import numpy as np

from crimedynamics.algorithms.core.methods.markov.join_counts import join_counts
from support.spread_trials import CASES, WHERE, incidents, monthly_panel, out_of
from trials.bounds import Row, at_least, at_most


def main():
    rng = np.random.default_rng(1)
    grids = [monthly_panel(*incidents(case)) for case in CASES]
    placebos = [
        join_counts(replace(panel, counts=rng.permuted(panel.counts, axis=0)), rng=rng, rim=rim)
        for panel, rim in grids
        for _ in range(20)
    ]
    ours = np.array([placebo.clusters for placebo in placebos])
    trial = f"Each month's counts dealt among the cells at random, {WHERE}"
    yield Row("False alarms", trial, out_of(ours), [at_most(0.07, ours.mean())])

    real = sum(join_counts(panel, rim=rim).clusters for panel, rim in grids)
    yield Row("Power", "The same series as they lie", f"clustered in {real} of {len(grids)}", [at_least(6, real)])

    plain = np.array([placebo.clustered.any() for placebo in placebos])
    trial = "Those placebos in which some month has p under 0.05"
    yield Row("Use", trial, out_of(plain), [at_least(0.4, plain.mean() - ours.mean())])
