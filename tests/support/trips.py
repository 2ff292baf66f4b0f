"""Simulated zones and trips with known coefficients."""

from dataclasses import dataclass

import numpy as np

from crimedynamics.algorithms.core.trips.design import Term
from crimedynamics.algorithms.core.trips.flows import Trips, distances_km, within_by_radius
from crimedynamics.algorithms.core.trips.ladder import Specification

TRUTH = {"distance": -1.5, "push": 0.8, "pull": 0.5}


@dataclass
class World:
    centres: np.ndarray
    km: np.ndarray
    push: np.ndarray
    pull: np.ndarray
    chance: np.ndarray  # of each pair

    @property
    def terms(self):
        return [
            Term("distance", "Distance", "distance", np.log(self.km), True),
            Term("push", "Push", "origin", self.push),
            Term("pull", "Pull", "destination", self.pull),
        ]

    def specification(self, **options):
        return Specification(self.km, self.terms[0], self.terms[1:], [], **options)

    def independent_trips(self, size, rng):
        return from_matrix(rng.poisson(size * self.chance))

    def offenders_trips(self, sizes, rng, loyalty=0.0):
        """Each offender has one home, and goes back to the place of the first offence with chance `loyalty`."""
        zones, departures = len(self.km), self.chance.sum(axis=1)
        offender = np.repeat(np.arange(len(sizes)), sizes)
        origin = rng.choice(zones, len(sizes), p=departures)[offender]
        # Each origin's running chances, laid end to end.
        limits = np.arange(zones)[:, None] + self.chance.cumsum(axis=1) / departures[:, None]
        destination = np.searchsorted(limits.ravel(), origin + rng.random(len(origin))) % zones
        first = destination[np.searchsorted(offender, offender)]
        destination = np.where(rng.random(len(origin)) < loyalty, first, destination)
        return Trips(zones, origin, destination, np.ones(len(origin), int), offender).merged()


def make_world(zones, rng, truth=TRUTH):
    """Zones of a square kilometre each."""
    side = int(np.ceil(np.sqrt(zones)))
    centres = 1000 * (np.column_stack(np.divmod(np.arange(zones), side)) + rng.uniform(0.2, 0.8, (zones, 2)))
    km = distances_km(centres, within_by_radius(np.ones(zones)))
    push, pull = rng.normal(0, 0.7, (2, zones))
    chance = km ** truth["distance"] * np.exp(truth["push"] * push[:, None] + truth["pull"] * pull)
    return World(centres, km, push, pull, chance / chance.sum())


def from_matrix(flows):
    origin, destination = np.nonzero(flows)
    return Trips(len(flows), origin, destination, flows[origin, destination].astype(int), np.full(len(origin), -1))


def anonymous(trips):
    return from_matrix(trips.matrix)
