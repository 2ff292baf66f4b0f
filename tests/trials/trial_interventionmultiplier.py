"""Is a link between neighbours claimed only where there is one?"""

from dataclasses import replace

import numpy as np

from crimedynamics.algorithms.core.methods.areas.intervention_multiplier import intervention_multiplier
from support.areas import SEVEN, chicago, city_grid, during, per_person, shuffled
from support.cities import data_folder


def linked(panel):
    return intervention_multiplier(per_person(panel)).linked


def moved(panel, rng):
    """Each area's real history and population, put in another's place."""
    return replace(panel.take(rng.permutation(len(panel.counts))), neighbours=panel.neighbours)


def departures(counts, shares):
    return counts - np.outer(shares, counts.sum(axis=0))


def with_link(panel, strength):
    counts, people = panel.counts.astype(float), per_person(panel).at(panel.periods)
    for year in range(1, counts.shape[1]):
        before = departures(counts, panel.counts.sum(axis=1) / panel.counts.sum())[:, year - 1]
        counts[:, year] += (
            strength * people[:, year] * (panel.neighbours @ before) / (panel.neighbours @ people[:, year])
        )
    return replace(panel, counts=counts.clip(0).round().astype(int))


def gain_from_neighbours(panel, known=11):
    """The change in the later years' error, against that of the own part alone."""
    found = intervention_multiplier(per_person(during(panel, slice(known))))
    own, nearby = found.relative.coefficients[1:]
    shares = panel.counts[:, :known].sum(axis=1) / panel.counts[:, :known].sum()
    off, people = departures(panel.counts, shares)[:, known - 1 :], per_person(panel).at(panel.periods)[:, known:]
    alone = off[:, 1:] - own * off[:, :-1]
    both = alone - nearby * people * (panel.neighbours @ off[:, :-1]) / (panel.neighbours @ people)
    return np.sqrt((both**2).sum() / (alone**2).sum()) - 1


def main():
    rng, panels = np.random.default_rng(0), [chicago(data_folder(), (name,), unit="year") for name in SEVEN]
    short = [during(panel, slice(-6, None)) for panel in panels]
    grids = [
        city_grid("portland", 1000, "year"),
        city_grid("london", 250, "year"),
        city_grid("vancouver", 500, "month"),
    ]

    def share(panels, change, runs):
        return f"{np.mean([linked(change(panel, rng)) for panel in panels for _ in range(runs)]):.0%}"

    def planted(panel, rng):
        return with_link(moved(panel, rng), 0.3)

    spans = "{} over 17 years, {} over 6".format
    yield (
        "False alarms",
        "A clear link with shuffled dates: Chicago, 7 offences x 40 runs",
        spans(share(panels, shuffled, 40), share(short, shuffled, 40)),
    )
    yield (
        "False alarms",
        "The same with each area's real history put in another's place",
        spans(share(panels, moved, 40), share(short, moved, 40)),
    )
    yield (
        "False alarms",
        "Shuffled dates on grids of Portland, London and Vancouver, 100 runs each",
        ", ".join(share([grid], shuffled, 100) for grid in grids),
    )
    yield (
        "Power",
        "A link of 0.3 planted among those moved histories, 7 offences x 40 runs",
        spans(share(panels, planted, 40), share(short, planted, 40)),
    )
    gains = list(map(gain_from_neighbours, panels))
    yield (
        "Use",
        "Error in 2014 to 2019 against ignoring neighbours, 7 offences",
        f"{min(gains):+.1%} to {max(gains):+.1%}",
    )
