from dataclasses import replace

import numpy as np

from crimedynamics.algorithms.core.methods.markov.join_counts import join_counts
from support.spread_trials import CASES, incidents, monthly_panel


def main():
    rng = np.random.default_rng(1)
    grids = [monthly_panel(*incidents(case)) for case in CASES]

    def clusters(panel, rim):
        return join_counts(panel, "nonfree", 999, rng, rim=rim).clusters

    def scattered(panel):
        """Each month's counts dealt among the cells at random."""
        return replace(panel, counts=rng.permuted(panel.counts, axis=0))

    placebos = [clusters(scattered(panel), rim) for panel, rim in grids for _ in range(20)]
    where = "six series of Chicago, Portland, Vancouver and Memphis"
    yield (
        "False alarms",
        f"Each month's counts dealt among the cells at random, {where}",
        f"{sum(placebos)} of {len(placebos)} runs",
    )
    yield (
        "Power",
        "The same series as they lie",
        f"clustered in {sum(clusters(*grid) for grid in grids)} of {len(grids)}",
    )
    plain = [
        join_counts(scattered(panel), "nonfree", 999, rng, rim=rim).clustered.any()
        for panel, rim in grids
        for _ in range(5)
    ]
    yield "Use", "Those placebos in which some month has p under 0.05", f"{sum(plain)} of {len(plain)} runs"
