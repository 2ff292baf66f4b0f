"""Scoring flagged ground, and the methods that are scored."""

import numpy as np
import pytest

from crimedynamics.algorithms.core.methods.patrol import area_forecasts as methods
from crimedynamics.algorithms.core.methods.patrol.hot_spot_accuracy import backtest
from crimedynamics.algorithms.core.methods.patrol.mixture import mixture_shares
from crimedynamics.algorithms.core.records.incidents import Incidents
from crimedynamics.algorithms.core.records.panel import Panel
from crimedynamics.algorithms.core.space.neighbours import contiguity
from crimedynamics.algorithms.core.time.backtest import Folds
from crimedynamics.algorithms.core.time.periods import Periods
from support.shapes import SOUTH, WEST, square_shapes

CELLS = square_shapes(20, 20)
NEIGHBOURS = contiguity(CELLS, "queen")


def panel_of(counts):
    return Panel(counts, Periods("month", 600 + np.arange(counts.shape[1])), NEIGHBOURS)


def scored(forecasts, counts, first, coverage, ground=None):
    targets, ground = np.arange(first, counts.shape[1]), np.ones(len(counts)) if ground is None else ground
    return backtest(enumerate(forecasts, first), Folds(targets - 1, targets), counts, ground, coverage).accuracy


def test_the_worked_pai_and_pei():
    found = scored([np.eye(6)[0]], np.array([[6], [7], [3], [2], [1], [0]]), 0, 1 / 6)
    assert (round(found.pai.value, 3), round(found.pei, 3)) == (1.895, 0.857)


def test_unequal_areas_are_flagged_by_density():
    counts = np.array([30.0, 10, 8, 2])
    found = scored([counts], counts[:, None], 0, 0.25, np.array([70.0, 10, 10, 10]))
    assert (found.caught[0], found.coverage, found.pei) == (18, 0.2, 1)


def test_density_by_area_keeps_each_periods_total():
    xy, period = np.array([WEST, SOUTH]) + np.random.default_rng(5).uniform(300, 700, (50, 2)), np.arange(50) % 2
    incidents = Incidents(xy=xy, times=period.astype("datetime64[M]"), stated_counts=1 + period)
    found = methods.density_counts(incidents, square_shapes(10, 10), 200, Periods("month", np.arange(3)))
    assert found.sum(axis=0) == pytest.approx([25, 50, 0], rel=0.01)


def plan_counts(panel, first):
    return methods.plan_counts(methods.area_forecaster(panel, CELLS), first)


@pytest.mark.parametrize("method", [mixture_shares, plan_counts])
def test_forecasts_never_see_the_future_and_follow_a_moving_hot_spot(method):
    rng, rates = np.random.default_rng(6), np.full((400, 48), 0.1)
    for start in range(0, 48, 6):
        rates[rng.choice(400, 8, replace=False), start : start + 6] = 3
    counts = rng.poisson(rates)
    forecasts = list(method(panel_of(counts), 30))
    assert forecasts[7] == pytest.approx(list(method(panel_of(counts[:, :37]), 30))[-1], rel=1e-9)
    assert np.sum(forecasts, axis=1) == (pytest.approx(1) if method is mixture_shares else pytest.approx(63, rel=0.25))
    own, past = (scored(values, counts, 30, 0.02) for values in (forecasts, methods.past_counts(counts, 30, 12)))
    assert own.lead_over(past).lower > 0
    assert own.lead_over(past).value == pytest.approx(own.pai.value - past.pai.value)


def test_pai_intervals_cover_chance_on_random_incidents():
    rng, covered = np.random.default_rng(7), []
    for _ in range(60):
        panel = panel_of(counts := rng.poisson(0.1, (400, 24)))
        for values in (
            mixture_shares(panel, 12),
            methods.markov_counts(panel, 12),
            methods.past_counts(counts, 12, 12),
        ):
            pai = scored(values, counts, 12, 0.05).pai
            covered.append(pai.lower < 1 < pai.upper)
    assert np.mean(covered) > 0.92
