"""The verdicts on factors, spillovers and residuals, with The Hague's zones and burglars."""

import numpy as np

from crimedynamics.algorithms.core.methods.trips.spatial_interaction import spatial_interaction
from support.trips import offender_sizes, the_hague

from .bounds import Row, at_least, at_most

RUNS = 400


def main():
    rng = np.random.default_rng(0)
    world, trips = the_hague()

    def idle(end):
        specification = world.specification(factor=(end, rng.normal(size=trips.zones)))
        return spatial_interaction(trips, specification).effects[-1].clear

    origin, destination = (np.mean([idle(end) for _ in range(RUNS)]) for end in ("origin", "destination"))
    yield Row(
        "False alarms",
        f"The Hague's real trips, with a random number as a factor of the zones; {RUNS} runs for each end",
        f"a clear link in {origin:.1%} for the home zone, {destination:.1%} for the offence zone",
        [at_most(0.095, [origin, destination])],
    )

    def simulated(strength, **options):
        values = rng.normal(size=trips.zones)
        made = world.pulled(strength**values).offenders_trips(offender_sizes(trips.total, rng), rng)
        return spatial_interaction(made, world.specification(factor=("destination", values), **options))

    runs = [simulated(1, spillovers=True) for _ in range(RUNS // 2)]
    shares = np.mean([[run.effects[-1].clear, run.spillovers_help, run.residuals_cluster] for run in runs], axis=0)
    yield Row(
        "False alarms",
        f"As many trips drawn from The Hague's fitted model, by repeat offenders; {len(runs)} runs",
        "an idle factor is clear in {:.0%}, spillovers help in {:.0%}, residuals cluster in {:.0%}".format(*shares),
        [at_most(0.1, shares)],
    )
    found = [np.mean([simulated(strength).effects[-1].clear for _ in range(RUNS)]) for strength in (1.1, 1.25)]
    yield Row(
        "Power",
        f"The same, where a standard deviation of the factor draws 10% or 25% more trips; {RUNS} runs each",
        "found in {:.0%} and {:.0%}".format(*found),
        [at_least(0.3, found[0]), at_least(0.92, found[1])],
    )
    measures = spatial_interaction(trips, world.specification()).measures
    yield Row(
        "Use",
        "The Hague's real trips, held out a fifth at a time: the share of deviance explained; 1 run",
        f"{measures['1']['held_out_r2']:.1%} with homes at both ends, "
        f"{measures['0']['held_out_r2']:.1%} by distance alone",
        [at_least(0.06, measures["1"]["held_out_r2"] - measures["0"]["held_out_r2"])],
    )
