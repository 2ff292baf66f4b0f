"""Do the forecasts of counts beat the plain rules, and do their intervals hold?"""

from dataclasses import replace

import numpy as np

from crimedynamics.algorithms.core.methods.areas.forecast_counts import forecast_counts
from support.areas import SEVEN, chicago, city_grid
from support.cities import data_folder


def against_rules(found):
    """The error against repeating the last period, and against the mean of the last twelve."""
    test, counts = found.backtests[0], found.panel.counts
    means = np.column_stack([counts[:, max(target - 12, 0) : target].mean(axis=1) for target in found.folds.targets])
    return test.score.against_naive.value, test.score.rmse.value / np.sqrt(((means - test.observed) ** 2).mean()) - 1


def main():
    rng, panels = np.random.default_rng(0), [chicago(data_folder(), (name,)) for name in SEVEN]
    grids = [
        city_grid(name, size, "month") for name, size in (("portland", 1000), ("london", 250), ("nottingham", 1000))
    ]
    grids += [city_grid(name, 1000, "week") for name in ("vancouver", "memphis")]
    groups = {
        "Chicago, 7 offences, 2019": list(map(forecast_counts, panels)),
        "grids of 5 other cities": list(map(forecast_counts, grids)),
    }
    for title, runs in groups.items():
        outside = [1 - found.backtests[0].coverage for found in runs]
        yield "False alarms", f"Counts outside their 95% interval: {title}", f"{min(outside):.1%} to {max(outside):.1%}"
    followed = []
    for found in groups["Chicago, 7 offences, 2019"] * 5:
        area, counts = rng.choice(np.flatnonzero(found.future.forecast[:, 0] >= 10)), found.panel.counts.copy()
        counts[area, -3:] *= 2
        after = forecast_counts(replace(found.panel, counts=counts), test_periods=1)
        followed.append(after.future.forecast[area, 0] / found.future.forecast[area, 0] - 1)
    yield (
        "Power",
        "An area that expects 10 or more, doubled for three months, 35 runs",
        f"its forecast rises by {np.median(followed):.0%} (median)",
    )
    for title, runs in groups.items():
        naive, mean = np.array(list(map(against_rules, runs))).T
        yield (
            "Use",
            f"Error against the last period, and against the mean of 12: {title}",
            f"{naive.min():+.0%} to {naive.max():+.0%}; {mean.min():+.0%} to {mean.max():+.0%}",
        )
