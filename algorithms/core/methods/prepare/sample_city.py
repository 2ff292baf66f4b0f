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
# Districts, incidents before follow-ups, and offenders.
SIZES = {"small": (24, 4_000, 250), "medium": (48, 25_000, 900), "large": (180, 250_000, 6_000)}


@dataclass(frozen=True)
class City:
    town: Town
    planted: Planted
    crimes: Crimes
    trips: Trips

    @cached_property
    def streets(self) -> Streets:
        return make_streets(self.town)


def make_city(size: Size = "medium", seed: int = 1, progress: Progress = silent) -> City:
    districts, incidents, offenders = SIZES[size]
    rng = np.random.default_rng(seed)
    town = make_town(districts, rng)
    progress(0.3)
    planted = choose_planted(town)
    crimes = make_crimes(town, planted, incidents, rng)
    progress(0.9)
    return City(town, planted, crimes, make_trips(town, offenders, rng))
