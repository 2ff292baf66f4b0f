"""Does the forecast of rates hold its own against repeating the last year?"""

from dataclasses import replace

import numpy as np

from crimedynamics.algorithms.core.methods.areas.forecast_rates import forecast_rates
from support.areas import SEVEN, chicago, chicago_offences, city_grid, during
from support.cities import data_folder
from trials.bounds import Row, at_least, at_most


def against_naive(panel):
    return forecast_rates(panel).score("best").against_naive.value


def summary(changes):
    return f"{np.mean(changes):+.1%} on average, {max(changes):+.1%} at worst"


def main():
    data, rng = data_folder(), np.random.default_rng(0)
    panels = {name: chicago(data, (name,), unit="year") for name in chicago_offences(data)}
    grids = [city_grid("portland", size, "year") for size in (500, 2000)] + [city_grid("london", 250, "year")]
    grids += [city_grid(name, 1000, "quarter") for name in ("vancouver", "memphis", "nottingham")]
    outside = [1 - forecast_rates(panel).coverage for panel in [*panels.values(), *grids]]
    yield Row(
        "False alarms",
        f"Rates outside their 95% interval: {len(panels)} offences in Chicago, 6 grids of other cities",
        f"{np.mean(outside):.1%} on average, {max(outside):.1%} at worst",
        [at_most(0.05, np.mean(outside)), at_most(0.11, outside)],
    )
    followed = []
    for panel in [panels[name] for name in SEVEN] * 10:
        area, counts = rng.integers(77), panel.counts.copy()
        counts[area, -1] *= 2
        before, after = (forecast_rates(replace(panel, counts=c), test_periods=1) for c in (panel.counts, counts))
        followed.append(after.future.forecast[area] > before.future.upper[area])
    yield Row(
        "Power",
        "An area's last year doubled: the forecast leaves its old interval, 70 runs",
        f"{np.mean(followed):.0%}",
        [at_least(0.7, np.mean(followed))],
    )
    main_offences = [against_naive(panels[name]) for name in SEVEN]
    yield Row(
        "Use",
        "Error against the same as last year: Chicago, 7 main offences, 2015 to 2019",
        summary(main_offences),
        [at_most(0, main_offences)],
    )
    spans = [against_naive(during(panel, slice(end))) for panel in panels.values() for end in range(7, 18)]
    yield Row(
        "Use",
        f"The same for {len(panels)} offences and every five years running ({len(spans)} runs)",
        summary(spans),
        [at_most(-0.05, np.mean(spans)), at_most(0.04, spans)],
    )
    elsewhere = list(map(against_naive, grids))
    yield Row(
        "Use",
        "The same on 6 grids of Portland, London, Vancouver, Memphis and Nottingham",
        summary(elsewhere),
        [at_most(-0.02, np.mean(elsewhere)), at_most(0.03, elsewhere)],
    )
