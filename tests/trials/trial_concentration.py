"""Is chance told from concentration, and do the leading places stay busy?"""

import numpy as np

from crimedynamics.algorithms.core.methods.hotspots.concentration import concentration
from crimedynamics.algorithms.core.space.places import distinct_points
from support.cities import city
from trials.bounds import Row, at_least, at_most


def beyond_chance(incidents, places, rng, planted=0.0):
    """Incidents thrown at equally likely places, of which only those hit are known; `planted` go to 1% of them."""
    among = np.where(np.arange(incidents) < planted * incidents, places // 100, places)
    return concentration(np.bincount(rng.integers(among)), 39, rng, all_places=False).beyond_chance


def held_later(place, rng):
    """The leading locations' share of the later incidents, and their share of the locations."""
    earlier, later = (np.bincount(half, minlength=place.max() + 1) for half in np.array_split(place, 2))
    leading = concentration(earlier, 0, rng, all_places=False).tier == 0
    return later[leading].sum() / later.sum(), leading.sum() / np.count_nonzero(earlier)


def locations(name):
    return distinct_points(city(name)[["x", "y"]].to_numpy().round(1))[1]


def main():
    rng, names = np.random.default_rng(1), ("memphis", "nottingham", "vancouver")
    sets = {name.capitalize(): locations(name) for name in names}
    sizes = [(len(place), place.max() + 1) for place in sets.values()]
    alarms = sum(beyond_chance(*size, rng) for size in sizes for _ in range(100))
    trial = "Three cities' incidents, thrown at random at their locations"
    yield Row("False alarms", trial, f"{alarms} of 300", [at_most(27, alarms)])
    found = sum(beyond_chance(*size, rng, 0.05) for size in sizes for _ in range(10))
    yield Row("Power", "The same, with 5% of them sent to 1% of the locations", f"{found} of 30", [at_least(27, found)])
    sets |= {name.capitalize(): locations(name) for name in ("atlanta", "minneapolis")}
    held = {name: held_later(place, rng) for name, place in sets.items()}
    trial = "Share of the later half of the incidents at the locations that held a quarter of the earlier half"
    result = "; ".join(f"{name} {share:.0%} at {ground:.1%} of locations" for name, (share, ground) in held.items())
    # In Memphis and Nottingham, a single year of one offence, most locations are hit only once.
    gains = [np.divide(*held[name]) for name in ("Vancouver", "Atlanta", "Minneapolis")]
    yield Row("Use", trial, result, [at_least(3, gains)])
