"""The factors of `sticaregression`, with its default settings, on Chicago and Portland."""

import numpy as np

from crimedynamics.algorithms.core.methods.stica.stica_regression import stica_regression

from .bounds import Row, at_least, at_most
from .trial_stica import first_years, records


def made_up_places(xy, rng):
    """300 places in 60 clusters, anywhere in the box round the incidents."""
    middles = rng.uniform(xy.min(axis=0), xy.max(axis=0), (60, 2))
    return np.repeat(middles, 5, axis=0) + rng.normal(0, 200, (300, 2))


def linked(xy, days, places):
    """Whether the tool finds more crime at the places, whether it finds any link, and whether a plain t test does."""
    found = stica_regression(first_years(xy, days, 2), [places])
    plain = abs(np.corrcoef(found.factors[:, 0], found.density)[0, 1]) * np.sqrt(len(found.density)) > 1.96
    return found.effects.clear[0] and found.effects.estimate[0] > 0, found.effects.clear[0], plain


def main():
    rng = np.random.default_rng(1)
    _, ours, plain = np.sum([linked(xy, days, made_up_places(xy, rng)) for xy, days in records(48, rng)], axis=0)
    trial = "Made-up clusters of places, on two years of real incidents, 48 runs"
    yield Row("False alarms", trial, f"a link in {ours}", [at_most(7, ours)])
    found = 0
    for xy, days in records(24, rng):
        places, size = made_up_places(xy, rng), len(xy) // 3
        added = places[rng.integers(len(places), size=size)] + rng.normal(0, 100, (size, 2))
        found += linked(np.vstack([xy, added]), np.append(days, rng.choice(days, size)), places)[0]
    trial = "A third more incidents, added round those places, 24 runs"
    yield Row("Power", trial, f"a link in {found}", [at_least(20, found)])
    yield Row(
        "Use",
        "The 48 made-up sets, against the t test of a plain regression on cells",
        f"{ours} false links against {plain}",
        [at_most(plain / 3, ours)],
    )
