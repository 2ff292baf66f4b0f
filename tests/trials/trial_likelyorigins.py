"""The verdict "better than distance alone", and the chances, with The Hague's zones and burglars."""

from dataclasses import replace

import numpy as np

from crimedynamics.algorithms.core.methods.trips.likely_origins import likely_origins
from support.trips import offender_sizes, the_hague

RUNS = 100


def main():
    rng = np.random.default_rng(0)
    world, trips = the_hague()

    def tested(trips, area=world.km2):
        series = np.eye(trips.zones, dtype=int)[0]
        return likely_origins(trips, world.specification(), series, area, rng).validation

    def simulated(world, loyalty=0.0):
        return world.offenders_trips(offender_sizes(trips.total, rng), rng, loyalty)

    # Distance alone is the best rule where zones are alike, and homes lie as a plain sum of the decay has them.
    decay = world.km**-1.12
    plain = replace(world, chance=decay / decay.sum())
    better = np.mean([tested(simulated(plain), np.ones(trips.zones)).against_distance == "better" for _ in range(RUNS)])
    yield (
        "False alarms",
        f"548 trips on The Hague's centres that follow distance alone, in zones of one size; {RUNS} runs",
        f"called better than distance alone in {better:.0%}",
    )
    tests = [tested(simulated(world, 0.4)) for _ in range(RUNS)]
    yield (
        "Power",
        f"As many drawn from The Hague's fitted model, by offenders who return to places; {RUNS} runs",
        f"called better in {np.mean([test.against_distance == 'better' for test in tests]):.0%}; the zones with 80% of "
        f"the chance hold the home in {np.mean([test.covered.mean() for test in tests]):.0%}",
    )
    scores = tested(trips).scores
    yield (
        "Use",
        "The Hague's 548 real trips, held out: the area searched before the home; 1 run",
        f"{scores['searched'].value:.1%}, against {scores['searched_by_distance'].value:.1%} by distance alone; the "
        f"zones with 80% of the chance hold the home in {scores['covered'].value:.0%}",
    )
