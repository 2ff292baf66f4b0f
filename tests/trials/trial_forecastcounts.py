"""Do the forecasts of counts beat the plain rules, and do their intervals hold?"""

from dataclasses import replace

import numpy as np

from crimedynamics.algorithms.core.methods.areas.forecast_counts import forecast_counts
from support.areas import SEVEN, chicago, city_grid, during
from support.cities import city, data_folder
from trials.bounds import Row, at_most, within


def against_rules(found):
    """The error against repeating the last period, and against the mean of the last twelve."""
    test, counts = found.backtests[0], found.panel.counts
    means = np.column_stack([counts[:, max(target - 12, 0) : target].mean(axis=1) for target in found.folds.targets])
    return test.score.against_naive.value, test.score.rmse.value / np.sqrt(((means - test.observed) ** 2).mean()) - 1


def years_ahead(panel):
    """Next year's forecast as it was made every six months, from the records of the five years before at most."""
    ends = range(len(panel.periods), 23, -6)[:6]
    cut = (during(panel, slice(max(end - 72, 0), end)) for end in ends)
    tested = (forecast_counts(known, horizon=12, test_periods=1).last_time for known in cut)
    return [each for each in tested if each is not None]


def next_year():
    commonest = {name: city(name).category.value_counts().index[:5] for name in ("minneapolis", "atlanta", "london")}
    panels = {
        "Chicago": [chicago(data_folder(), (name,)) for name in SEVEN],
        # The last month of these two is cut short.
        "Minneapolis": [
            during(city_grid("minneapolis", 1500, "month", kind), slice(-1)) for kind in commonest["minneapolis"]
        ],
        "Atlanta, 2020 and 2021": [
            during(city_grid("atlanta", 2500, "month", kind), slice(-1)) for kind in commonest["atlanta"]
        ],
        "London": [city_grid("london", 400, "month", kind) for kind in commonest["london"]],
    }
    tested = {name: [each for panel in group for each in years_ahead(panel)] for name, group in panels.items()}
    outside = {name: 1 - np.mean([each.areas_inside.mean() for each in runs]) for name, runs in tested.items()}
    yield Row(
        "False alarms",
        "An area's total for the next 12 months outside its 95% interval",
        "; ".join(f"{name} {share:.1%}" for name, share in outside.items()),
        [at_most(0.13, outside.values()), at_most(0.08, np.mean(list(outside.values())))],
    )
    missed = {name: [not each.city_inside for each in runs] for name, runs in tested.items()}
    yield Row(
        "False alarms",
        "The same for the city's total",
        "; ".join(f"{name} {sum(runs)} of {len(runs)}" for name, runs in missed.items()),
        [at_most(0.12, np.mean(np.concatenate(list(missed.values()))))],
    )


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
        yield Row(
            "False alarms",
            f"Counts outside their 95% interval: {title}",
            f"{min(outside):.1%} to {max(outside):.1%}",
            [at_most(0.07, outside)],
        )
    yield from next_year()
    followed = []
    for found in groups["Chicago, 7 offences, 2019"] * 5:
        area, counts = rng.choice(np.flatnonzero(found.future.forecast[:, 0] >= 10)), found.panel.counts.copy()
        counts[area, -3:] *= 2
        after = forecast_counts(replace(found.panel, counts=counts), test_periods=1)
        followed.append(after.future.forecast[area, 0] / found.future.forecast[area, 0] - 1)
    yield Row(
        "Power",
        "An area that expects 10 or more, doubled for three months, 35 runs",
        f"its forecast rises by {np.median(followed):.0%} (median)",
        [within(0.35, 1, np.median(followed))],
    )
    for title, runs in groups.items():
        naive, mean = np.array(list(map(against_rules, runs))).T
        yield Row(
            "Use",
            f"Error against the last period, and against the mean of 12: {title}",
            f"{naive.min():+.0%} to {naive.max():+.0%}; {mean.min():+.0%} to {mean.max():+.0%}",
            [at_most(-0.12, naive), at_most(0, mean)],
        )
