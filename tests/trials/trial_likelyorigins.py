"""The verdict "better than distance alone", and the chances with and without solved trips, on The Hague."""

from dataclasses import replace

import numpy as np

from crimedynamics.algorithms.core.methods.trips.likely_origins import before_home, likely_origins
from crimedynamics.algorithms.core.methods.trips.rough_origins import HomeZones, rough_origins
from support.trips import offender_sizes, the_hague

from .bounds import Row, at_least, at_most, within

RUNS = 100


def main():
    rng = np.random.default_rng(0)
    world, trips = the_hague()
    yield from with_solved_trips(world, trips, rng)
    yield from without_solved_trips(world, trips, rng)


def with_solved_trips(world, trips, rng):
    def tested(trips, km2=world.km2):
        return likely_origins(trips, world.specification(), [0], km2).validation

    def simulated(world, loyalty=0.0):
        return world.offenders_trips(offender_sizes(trips.total, rng), rng, loyalty)

    # Distance alone is the best rule where zones are alike, and homes lie as a plain sum of the decay has them.
    decay = world.km**-1.12
    plain = replace(world, chance=decay / decay.sum())
    better = np.mean([tested(simulated(plain), None).against_distance == "better" for _ in range(RUNS)])
    yield Row(
        "False alarms",
        f"548 trips on The Hague's centres that follow distance alone, in zones of one size; {RUNS} runs",
        f"called better than distance alone in {better:.0%}",
        [at_most(0.1, better)],
    )
    tests = [tested(simulated(world, 0.4)) for _ in range(RUNS)]
    better = np.mean([test.against_distance == "better" for test in tests])
    covered = np.mean([test.covered.mean() for test in tests])
    yield Row(
        "Power",
        f"As many drawn from The Hague's fitted model, by offenders who return to places; {RUNS} runs",
        f"called better in {better:.0%}; the zones with 80% of the chance hold the home in {covered:.0%}",
        [at_least(0.9, better), within(0.76, 0.85, covered)],
    )
    scores = {name: score.value for name, score in tested(trips).scores.items()}
    yield Row(
        "Use",
        "The Hague's 548 real trips, held out: the area searched before the home; 1 run",
        f"{scores['searched']:.1%}, against {scores['searched_by_distance']:.1%} by distance alone; the zones with 80% "
        f"of the chance hold the home in {scores['covered']:.0%}",
        [at_most(0.85, scores["searched"] / scores["searched_by_distance"]), within(0.75, 0.87, scores["covered"])],
    )


def rough_scores(world, series, homes=None):
    """Over series of (home, offences' zones): the mean area searched, and how often the 80% zones hold the home."""
    zones = HomeZones(world.centres, world.km2, homes)
    found = [rough_origins(world.centres[offences], zones=zones) for _, offences in series]
    per_km2 = np.log([each.probability / world.km2 for each in found])
    searched = before_home(per_km2, np.array([home for home, _ in series]), world.km2 / world.km2.sum())
    return searched.mean(), np.mean([home in each.likeliest() for (home, _), each in zip(series, found)])


def without_solved_trips(world, trips, rng):
    homes = np.exp(world.push)
    origin, destination = trips.origin.repeat(trips.count), trips.destination.repeat(trips.count)
    single = [(home, [zone]) for home, zone in zip(origin, destination)]
    (by_size, covered), (by_homes, covered_by_homes) = rough_scores(world, single), rough_scores(world, single, homes)
    yield Row(
        "Use",
        "No solved trips, but Tokyo's published distances: The Hague's 548 real trips, one offence at a time",
        f"{by_size:.1%} of the area is searched before the home, or {by_homes:.1%} given each zone's homes; the zones "
        f"with 80% of the chance hold the home in {covered:.0%} and {covered_by_homes:.0%}",
        # The report quotes this shortfall as "about two in three", so it must change if these figures do.
        [at_most(0.27, by_size), at_most(0.21, by_homes), within(0.6, 0.72, [covered, covered_by_homes])],
    )
    # The data do not say who made each trip, so real trips from one neighbourhood stand for one offender's.
    busy = origin[np.bincount(origin)[origin] >= 5]
    pooled = [(home, rng.choice(destination[origin == home], 5, replace=False)) for home in busy]
    loyal = world.offenders_trips(np.full(500, 5), rng, loyalty=0.4)
    rows = [loyal.offender == offender for offender in range(500)]
    made_up = [(loyal.origin[own][0], loyal.destination[own].repeat(loyal.count[own])) for own in rows]
    (searched, covered), (loyal_searched, loyal_covered) = rough_scores(world, pooled), rough_scores(world, made_up)
    yield Row(
        "Use",
        f"The same for series of five: {len(pooled)} of real trips from one neighbourhood, and 500 by made-up "
        "offenders who return to places",
        f"{searched:.1%} and {loyal_searched:.1%} of the area is searched; the zones with 80% of the chance hold the "
        f"home in {covered:.0%} and {loyal_covered:.0%}",
        [at_most(0.2, [searched, loyal_searched]), within(0.68, 0.93, [covered, loyal_covered])],
    )
    squares = [rough_origins(world.centres[offences]) for _, offences in pooled[::4]]
    covered = np.mean(
        [
            np.abs(found.centres[found.likeliest()] - world.centres[home]).max(axis=1).min() <= found.square_metres / 2
            for found, (home, _) in zip(squares, pooled[::4])
        ]
    )
    km2 = np.median([found.area[found.likeliest()].sum() for found in squares])
    yield Row(
        "Use",
        f"With no zones either, for {len(squares)} of those series of real trips",
        f"the squares with 80% of the chance cover {km2:.0f} km² in the median, and hold the centre of the home's "
        f"neighbourhood in {covered:.0%}",
        [within(0.7, 0.97, covered), at_most(60, km2)],
    )
