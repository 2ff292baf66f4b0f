"""Simulated zones and trips with known coefficients."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from crimedynamics.algorithms.core.methods.trips.design import Term
from crimedynamics.algorithms.core.methods.trips.flows import Trips, distances_km, within_by_radius
from crimedynamics.algorithms.core.methods.trips.ladder import Specification
from crimedynamics.algorithms.core.methods.trips.model import fit_model

from .cities import data_folder

TRUTH = {"distance": -1.5, "push": 0.8, "pull": 0.5}


@dataclass
class World:
    centres: np.ndarray
    km: np.ndarray
    push: np.ndarray
    pull: np.ndarray
    chance: np.ndarray  # of each pair
    km2: np.ndarray | None = None

    @property
    def terms(self):
        return [
            Term("distance", "Distance", "distance", np.log(self.km), True),
            Term("push", "Push", "origin", self.push),
            Term("pull", "Pull", "destination", self.pull),
        ]

    def specification(self, factor=None, **options):
        """`factor` is a further one: its end, and its values."""
        further = [Term("factor", "Factor", *factor)] if factor else []
        return Specification(km=self.km, distance=self.terms[0], zone_terms=self.terms[1:] + further, **options)

    def pulled(self, factors):
        """With the trips to each zone multiplied."""
        return replace(self, chance=self.chance * factors / (self.chance * factors).sum())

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


def the_hague():
    """Its zones, with the logarithm of homes at both ends and the fitted chances; and its burglars' trips."""
    zones = pd.read_csv(data_folder() / "the_hague/neighbourhoods.csv", index_col="NHOODID")
    rows = pd.read_csv(data_folder() / "the_hague/trips.csv")
    ends = (zones.index.get_indexer(rows[end]) for end in ("origin", "destination"))
    trips = Trips(len(zones), *ends, rows.trips.to_numpy(), np.full(len(rows), -1)).merged()
    centres, km2, homes = zones[["X", "Y"]].to_numpy(), zones.SURFACE.to_numpy(), np.log(zones.RESUNITS.to_numpy())
    world = World(centres, distances_km(centres, within_by_radius(km2)), homes, homes, None, km2)
    return replace(world, chance=fit_model(trips, world.terms).mean / trips.total), trips


def offender_sizes(trips, rng):
    """Each offender's trips, about so many in all: most make one, and a few make dozens."""
    sizes = np.minimum(rng.zipf(2.2, trips), 40)
    return sizes[np.cumsum(sizes) <= trips]


def from_matrix(flows):
    origin, destination = np.nonzero(flows)
    return Trips(len(flows), origin, destination, flows[origin, destination].astype(int), np.full(len(origin), -1))


def anonymous(trips):
    return from_matrix(trips.matrix)
