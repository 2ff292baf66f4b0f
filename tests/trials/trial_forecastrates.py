"""Does the forecast of rates hold its own against repeating the last year?"""

from dataclasses import replace

import numpy as np

from crimedynamics.algorithms.core.methods.areas.forecast_rates import forecast_rates
from support.areas import SEVEN, chicago, chicago_offences, city_grid, during, per_person
from support.cities import data_folder


def against_naive(panel):
    return forecast_rates(per_person(panel)).score("best").against_naive.value


def summary(changes):
    return f"{np.mean(changes):+.1%} on average, {max(changes):+.1%} at worst"


def main():
    data, rng = data_folder(), np.random.default_rng(0)
    panels = {name: chicago(data, (name,), unit="year") for name in chicago_offences(data)}
    grids = [city_grid("portland", size, "year") for size in (500, 2000)] + [city_grid("london", 250, "year")]
    grids += [city_grid(name, 1000, "quarter") for name in ("vancouver", "memphis", "nottingham")]
    outside = [1 - forecast_rates(per_person(panel)).coverage for panel in [*panels.values(), *grids]]
    yield (
        "False alarms",
        f"Rates outside their 95% interval: {len(panels)} offences in Chicago, 6 grids of other cities",
        f"{np.mean(outside):.1%} on average, {max(outside):.1%} at worst",
    )
    followed = []
    for panel in [panels[name] for name in SEVEN] * 10:
        area, counts = rng.integers(77), panel.counts.copy()
        counts[area, -1] *= 2
        before, after = (
            forecast_rates(per_person(replace(panel, counts=c)), test_periods=1) for c in (panel.counts, counts)
        )
        followed.append(after.future[0, area] > before.future[2, area])
    yield (
        "Power",
        "An area's last year doubled: the forecast leaves its old interval, 70 runs",
        f"{np.mean(followed):.0%}",
    )
    yield (
        "Use",
        "Error against the same as last year: Chicago, 7 main offences, 2015 to 2019",
        summary([against_naive(panels[name]) for name in SEVEN]),
    )
    spans = [against_naive(during(panel, slice(end))) for panel in panels.values() for end in range(7, 18)]
    yield "Use", f"The same for {len(panels)} offences and every five years running ({len(spans)} runs)", summary(spans)
    yield (
        "Use",
        "The same on 6 grids of Portland, London, Vancouver, Memphis and Nottingham",
        summary(list(map(against_naive, grids))),
    )
