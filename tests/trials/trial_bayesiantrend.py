"""`bayesiantrend` with its defaults, by month, on Chicago, Minneapolis and Atlanta."""

from dataclasses import replace

import numpy as np

from crimedynamics.algorithms.core.methods.bayes.bayesian_trend import bayesian_trend
from support.trend_trials import (
    TUNED,
    UNTOUCHED,
    months_of,
    plain_rule,
    record,
    shuffled,
    side_in_the_next_year,
    with_a_year_held_out,
)
from trials.bounds import Row, at_least, at_most, within

SERIES = TUNED + UNTOUCHED
CITIES = ("chicago", "minneapolis", "atlanta")


def windows(runs, months, rng):
    """Stretches of the series that are long enough, taken in turn."""
    panels = [panel for series in SERIES if len((panel := record(*series)).periods) >= months]
    for run in range(runs):
        panel = panels[run % len(panels)]
        start = rng.integers(len(panel.periods) - months + 1)
        yield months_of(panel, start, start + months)


def scaled(panel, factors, rng):
    """With one of the busier half of the areas multiplied by a factor in each month; and that area."""
    totals, counts = panel.counts.sum(axis=1), panel.counts.copy()
    area = rng.choice(np.flatnonzero(totals >= np.median(totals[totals > 0])))
    added = rng.poisson(counts[area] * np.maximum(factors - 1, 0))
    counts[area] = rng.binomial(counts[area], np.minimum(factors, 1)) + added
    return replace(panel, counts=counts), area


def false_alarms(rng):
    alarms = [
        bayesian_trend(shuffled(panel, rng)).mapped.firm.any()
        for months in (24, 34, 60)
        for panel in windows(45, months, rng)
    ]
    trial = f"Two to five years with shuffled dates, 15 offences of three cities, {len(alarms)} runs"
    result = f"a firm rise or fall in {sum(alarms)} ({np.mean(alarms):.0%})"
    yield Row("False alarms", trial, result, [at_most(0.05, np.mean(alarms))])

    alarms = []
    for months in (12, 18, 24):
        for panel in windows(10, months, rng):
            seasonal, area = scaled(shuffled(panel, rng), 1 + (np.arange(months) % 12 >= 6), rng)
            alarms.append(bayesian_trend(seasonal).mapped.firm[area] != 0)
    trial = "The same for 12, 18 and 24 months, with one area doubled in each year's second half, 30 runs"
    yield Row("False alarms", trial, f"that area is firm in {sum(alarms)}", [at_most(1, sum(alarms))])


def steady_trends(rng):
    for percent in (10, 20, -20):
        truth, found = np.log1p(percent / 100), []
        for panel in windows(30, 60, rng):
            planted, area = scaled(shuffled(panel, rng), np.exp(truth * panel.periods.years), rng)
            fitted = bayesian_trend(planted).mapped
            found.append((fitted.firm[area] == np.sign(truth), fitted.posterior.delta.mean[area], fitted.stepped[area]))
        firm, slopes, stepped = map(np.array, zip(*found))
        estimate = np.median(slopes[firm])
        yield Row(
            "Power",
            f"{percent:+}% a year planted in one of the busier areas, over five shuffled years, 30 runs",
            f"firm in {firm.sum()}, where its median estimate is {np.expm1(estimate):+.0%} a year; "
            f"called a step in {stepped.sum()}",
            [
                at_least(10 if percent == 10 else 20, firm.sum()),
                within(0.8, 1.2, estimate / truth),
                at_most(4, stepped.sum()),
            ],
        )


def steps(rng):
    firm, misses = 0, []
    for panel in windows(40, 60, rng):
        month = rng.integers(12, 49)
        planted, area = scaled(panel, np.where(np.arange(60) < month, 1, 1 / 3), rng)
        study = bayesian_trend(planted)
        firm += study.mapped.firm[area] < 0
        if study.mapped.stepped[area]:
            misses.append(abs(np.searchsorted(panel.periods.starts, study.by_area["step"][area]) - month))
    close = sum(miss <= 3 for miss in misses)
    yield Row(
        "Power",
        "One of the busier areas cut by two thirds from a random month on, in five real years, 40 runs",
        f"a firm fall in {firm}; called a step in {len(misses)}, and dated within three months in {close} of those",
        [at_least(26, firm), at_least(20, len(misses)), at_least(0.8, close / len(misses))],
    )


def against_the_plain_rule(series):
    """How many areas we call firm and how many of those hold; and the same for the plain rule."""
    totals = np.zeros(4, int)
    for panel, held_out in with_a_year_held_out(*series):
        side = side_in_the_next_year(panel.counts, held_out)
        ours, plain = bayesian_trend(panel).mapped.firm, plain_rule(panel.counts)
        totals += [(ours != 0).sum(), (ours * side > 0).sum(), (plain != 0).sum(), (plain * side > 0).sum()]
    return totals


def use():
    found = {series: against_the_plain_rule(series) for series in SERIES}
    groups = {name.capitalize(): [series for series in SERIES if series[0] == name] for name in CITIES}
    groups["the ten series on which nothing was tuned"] = UNTOUCHED
    for name, members in groups.items():
        ours, held, plain, plain_held = sum(found[series] for series in members)
        yield Row(
            "Use",
            f"Firm rises and falls in {name}, and how many are on that side in a held-out year",
            f"{ours}, of which {held} hold; comparing shares of the first and last years finds {plain}, of which "
            f"{plain_held} hold",
            [at_least(0.8, ours / plain), at_least(0.8, held / ours)],
        )


def main():
    rng = np.random.default_rng(1)
    yield from use()
    yield from false_alarms(rng)
    yield from steady_trends(rng)
    yield from steps(rng)
