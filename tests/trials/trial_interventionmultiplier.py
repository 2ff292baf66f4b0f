"""Is a link between neighbours claimed only where there is one?"""

from dataclasses import replace

import numpy as np

from crimedynamics.algorithms.core.methods.areas.intervention_multiplier import intervention_multiplier
from support.areas import SEVEN, chicago, city_grid, during, people, shuffled
from support.cities import data_folder
from trials.bounds import Row, at_least, at_most


def linked(panel):
    return intervention_multiplier(panel).linked


def moved(panel, rng):
    """Each area's real history and population, put in another's place."""
    return replace(panel.take(rng.permutation(len(panel.counts))), neighbours=panel.neighbours)


def departures(counts, shares):
    return counts - np.outer(shares, counts.sum(axis=0))


def with_link(panel, strength):
    counts, residents = panel.counts.astype(float), people(panel)
    for year in range(1, counts.shape[1]):
        before = departures(counts, panel.counts.sum(axis=1) / panel.counts.sum())[:, year - 1]
        counts[:, year] += (
            strength * residents[:, year] * (panel.neighbours @ before) / (panel.neighbours @ residents[:, year])
        )
    return replace(panel, counts=counts.clip(0).round().astype(int))


def gain_from_neighbours(panel, known=11):
    """The change in the later years' error, against that of the own part alone."""
    found = intervention_multiplier(during(panel, slice(known)))
    own, nearby = found.relative.coefficients[1:]
    shares = panel.counts[:, :known].sum(axis=1) / panel.counts[:, :known].sum()
    off, residents = departures(panel.counts, shares)[:, known - 1 :], people(panel)[:, known:]
    alone = off[:, 1:] - own * off[:, :-1]
    both = alone - nearby * residents * (panel.neighbours @ off[:, :-1]) / (panel.neighbours @ residents)
    return np.sqrt((both**2).sum() / (alone**2).sum()) - 1


def main():
    rng, panels = np.random.default_rng(0), [chicago(data_folder(), (name,), unit="year") for name in SEVEN]
    short = [during(panel, slice(-6, None)) for panel in panels]
    grids = [
        city_grid("portland", 1000, "year"),
        city_grid("london", 250, "year"),
        city_grid("vancouver", 500, "month"),
    ]

    def shares(groups, change, runs):
        return [np.mean([linked(change(panel, rng)) for panel in group for _ in range(runs)]) for group in groups]

    def planted(panel, rng):
        return with_link(moved(panel, rng), 0.3)

    spans = "{:.0%} over 17 years, {:.0%} over 6".format
    found = shares([panels, short], shuffled, 40)
    trial = "A clear link with shuffled dates: Chicago, 7 offences x 40 runs"
    yield Row("False alarms", trial, spans(*found), [at_most(0.05, found)])
    found = shares([panels, short], moved, 40)
    trial = "The same with each area's real history put in another's place"
    yield Row("False alarms", trial, spans(*found), [at_most(0.06, found)])
    found = shares([[grid] for grid in grids], shuffled, 100)
    trial = "Shuffled dates on grids of Portland, London and Vancouver, 100 runs each"
    yield Row("False alarms", trial, ", ".join(f"{share:.0%}" for share in found), [at_most(0.06, found)])
    found = shares([panels, short], planted, 40)
    trial = "A link of 0.3 planted among those moved histories, 7 offences x 40 runs"
    yield Row("Power", trial, spans(*found), [at_least(0.92, found[0]), at_least(0.58, found[1])])
    gains = list(map(gain_from_neighbours, panels))
    trial = "Error in 2014 to 2019 against ignoring neighbours, 7 offences"
    yield Row(
        "Use", trial, f"{min(gains):+.1%} to {max(gains):+.1%}", [at_most(0.02, gains), at_most(0, np.mean(gains))]
    )
