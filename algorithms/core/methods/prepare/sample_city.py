"""The whole sample city, from a size and a seed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ...progress import Progress, silent
from .sample.crime import Crimes, Planted, Trips, choose_planted, make_crimes, make_trips
from .sample.streets import Streets, make_streets
from .sample.town import Town, make_town

Size = Literal["small", "medium", "large"]


@dataclass(frozen=True, kw_only=True)
class Scale:
    """How much a city of one size holds."""

    districts: int
    incidents: int  # before the burglaries that follow others
    offenders: int


SIZES = {
    "small": Scale(districts=24, incidents=4_000, offenders=250),
    "medium": Scale(districts=48, incidents=25_000, offenders=900),
    "large": Scale(districts=180, incidents=250_000, offenders=6_000),
}


@dataclass(frozen=True)
class City:
    """A simulated town, and what happened in it."""

    town: Town
    planted: Planted
    crimes: Crimes
    trips: Trips

    @cached_property
    def streets(self) -> Streets:
        """Its streets, and each building's address."""
        return make_streets(self.town)

    @property
    def planted_by_district(self) -> np.ndarray:
        """A word for the truth in each district, or "none"."""
        truth = self.planted
        words = np.full(len(self.town.names), "none", object)
        words[list(truth.hot)] = "hot"
        words[[truth.rising, truth.peak, truth.operation, truth.flare]] = ["rising", "peak", "operation", "flare"]
        words[truth.spree] = "spree"
        return words


def make_city(size: Size = "medium", seed: int = 1, progress: Progress = silent) -> City:
    """Simulate a town with five years of incidents, in which known truths are planted.

    The count of each offence in each district on each day is Poisson. Its mean is in proportion to the risk of the
    district's buildings, times the season, the day of the week and whatever is planted there. Every figure is made
    up, and was chosen by eye so that the town looks plausible and each truth can be found.

    Parameters
    ----------
    size : {"small", "medium", "large"}
        About 5,000, 30,000 or 300,000 incidents.
    seed : int
        The same seed gives the same city.
    progress : callable, optional
        Called with the share done.

    Returns
    -------
    City
    """
    scale, rng = SIZES[size], np.random.default_rng(seed)
    town = make_town(scale.districts, rng)
    progress(0.3)
    planted = choose_planted(town)
    crimes = make_crimes(town, planted, scale.incidents, rng)
    progress(0.9)
    return City(town, planted, crimes, make_trips(town, scale.offenders, rng))
