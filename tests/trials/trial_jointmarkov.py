"""`jointmarkov` on its default grid, by month, with 199 simulations."""

import numpy as np

from crimedynamics.algorithms.core.methods.markov.joint_markov import joint_markov
from support.spread_trials import WHERE, drifting, monthly_panel, out_of, planted, shuffled, verdicts
from trials.bounds import Row, at_least, at_most


def main():
    rng = np.random.default_rng(1)

    def claims(xy, days):
        """Ours, and that of the paper's chi-square test."""
        chain = joint_markov(monthly_panel(xy, days)[0], 199, rng)
        return chain.stable_risk.passes(), chain.separability.p <= 0.05

    ours, plain = verdicts(claims, shuffled, 5, rng).T
    yield Row("False alarms", f"Shuffled dates, {WHERE}", out_of(ours), [at_most(0.1, ours.mean())])
    found = verdicts(claims, drifting, 10, rng)[:, 0]
    trial = "The same, each date moved at random (sd 90 days)"
    yield Row("False alarms", trial, out_of(found), [at_most(0.07, found.mean())])
    found = verdicts(claims, planted, 5, rng)[:, 0]
    trial = "Shuffled, then 40% followed by another within 1.5 cells and 45 days"
    yield Row("Power", trial, out_of(found), [at_least(0.65, found.mean())])
    trial = "Shuffled dates in which the plain chi-square test of independent chains claims a link"
    yield Row("Use", trial, out_of(plain), [at_least(0.7, plain.mean() - ours.mean())])
