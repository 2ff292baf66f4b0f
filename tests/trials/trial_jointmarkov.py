import numpy as np

from crimedynamics.algorithms.core.methods.markov.joint_markov import joint_markov
from support.spread_trials import markov_trials, monthly_panel, share_of_runs, shuffled


def main():
    yield from markov_trials(joint_markov)

    def by_chi_square(xy, days, rng):
        return joint_markov(monthly_panel(*shuffled(xy, days, rng))[0], 19, rng).separability.p <= 0.05

    trial = "Shuffled dates in which the plain chi-square test of independent chains claims a link"
    yield "Use", trial, share_of_runs(by_chi_square, 5, np.random.default_rng(2))
