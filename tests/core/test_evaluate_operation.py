"""Operations against a given control and against a synthetic one."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.methods.change.change import Tally
from crimedynamics.algorithms.core.methods.patrol import course, displacement, operation, synthetic
from crimedynamics.algorithms.core.methods.patrol.synthetic import matching_weights, synthetic_control
from support.ledgers import recorded
from support.operations import SIDE, evaluate


def tally_of(counts, periods):
    series, at = np.indices(counts.shape).reshape(2, -1)
    return Tally(series, len(counts), periods.numbers[at], counts.ravel())


def test_the_worked_displacement_difference():
    total = displacement.displacement_difference(np.array([20, 20, 0, 0]), np.array([10, 20, 0, 0])).total
    assert (total.value, round(total.z, 3)) == (-10, -1.195)
    effects = displacement.displacement_difference(np.array([50, 40, 20, 30]), np.array([30, 45, 35, 28]))
    assert (effects.treated.value, effects.buffer.value, effects.total.value) == (-25, 17, -8)
    assert (effects.total.value / effects.total.z) ** 2 == pytest.approx(278)
    assert effects.treated.relative.value == pytest.approx(30 / 55 - 1)


def test_intervals_of_an_operation_cover_no_effect():
    rng = np.random.default_rng(2)
    like, unlike = np.array([60, 60, 30, 30]), np.array([60, 900, 30, 0])
    plain = [displacement.displacement_difference(rng.poisson(2 * like), rng.poisson(like), 0.5) for _ in range(2000)]
    scaled = [displacement.scaled_difference(rng.poisson(unlike), rng.poisson(0.7 * unlike)) for _ in range(2000)]
    for effects in (plain, scaled):
        assert 0.035 < np.mean([effect.total.direction != 0 for effect in effects]) < 0.065


def test_unequal_trends_are_found_and_equal_ones_are_not():
    rng, months = np.random.default_rng(3), recorded("2020-01-01", "2023-12-01", "month")
    windows = operation.operation_windows(months, np.datetime64("2023-01-01"), None, None)

    def trend_p(slope):
        rates = 30 * np.exp(np.outer([slope, 0, 0, 0], np.arange(48)) + 0.3 * np.sin(np.arange(48) / 2))
        return course.course(tally_of(rng.poisson(rates), months).within, months, windows).drift.p

    assert trend_p(-0.03) < 0.001
    assert np.mean([trend_p(0) < 0.05 for _ in range(100)]) <= 0.08


def test_a_month_in_which_an_operation_begins_is_in_neither_window():
    windows = operation.operation_windows(
        recorded("2022-01-01", "2022-12-01", "month"), np.datetime64("2022-09-15"), None, None
    )
    assert (windows.before.span, windows.after.span) == ("Jun 2022 to Aug 2022", "Oct 2022 to Dec 2022")


@given(st.integers(0, 2**32), st.integers(1, 30), st.integers(1, 6))
def test_the_weights_equal_non_negative_least_squares(seed, size, traits):
    rng = np.random.default_rng(seed)
    places, target = rng.poisson(rng.gamma(1, 9, (size, traits))).astype(float), rng.poisson(9, traits).astype(float)
    cost, slack = rng.uniform(1, 20, size), rng.uniform(0.01, 5, traits)
    system = np.vstack([np.diag(np.sqrt(cost)), (places / np.sqrt(slack)).T])
    reference = nnls(system, np.append(np.zeros(size), target / np.sqrt(slack)))[0]
    assert matching_weights(places, target, cost, slack) == pytest.approx(reference, abs=1e-6)


def test_seattles_published_effects(data):
    """The vignette of R's microsynth matches nine traits, and four outcomes in twelve quarters."""
    blocks = pd.read_csv(data / "seattle/blocks.csv.gz", index_col="ID")
    published = {"any_crime": 986.44, "i_felony": 68.22, "i_misdemea": 71.80, "i_drugs": 23.76}
    counts = pd.read_csv(data / "seattle/quarters.csv.gz").pivot(index="ID", columns="time", values=list(published))
    counts, treated = counts.loc[blocks.index], blocks.pop("treated").to_numpy() == 1
    past = counts.columns.get_level_values("time") <= 12
    traits = np.column_stack([np.ones(len(blocks)), blocks, counts.loc[:, past]]).astype(float)
    target = traits[treated].sum(axis=0)
    weights = matching_weights(traits[~treated], target, np.ones((~treated).sum()), np.full(len(target), 1e-6))
    expected = {name: weights @ counts[name].to_numpy()[~treated, 12:].sum(axis=1) for name in published}
    assert expected == pytest.approx(published, rel=0.002)
    steps = np.add.reduceat(counts["any_crime"].to_numpy(), range(13), axis=1)
    effect = synthetic_control(steps[treated].sum(axis=0), steps[~treated]).effect
    assert (effect.observed, effect.relative.value) == (788, pytest.approx(-0.201, abs=0.03))


def test_places_picked_for_a_spike_get_no_credit_for_falling_back():
    rng, placebos, halvings = np.random.default_rng(5), [], []
    for _ in range(12):
        rates = rng.gamma(9, 2, (150, 1)) * np.repeat(rng.lognormal(0, 0.2, (150, 4)), 4, axis=1)
        counts = np.add.reduceat(rng.poisson(rates), range(13), axis=1)
        for place in np.argsort(-counts[:, 8:12].sum(axis=1))[:4]:
            found = synthetic_control(counts[place], np.delete(counts, place, axis=0))
            placebos.append(found.effect)
            halvings.append(replace(found, observed=found.observed / 2).effect.direction)
    assert np.mean([effect.direction != 0 for effect in placebos]) <= 0.07
    assert abs(np.mean([effect.relative.value for effect in placebos])) < 0.08
    assert all((effect.p <= 0.05) == (not effect.lower <= 0 <= effect.upper) for effect in placebos)
    assert np.mean(halvings) <= -0.5


def test_crime_that_only_moves_next_door_is_no_success():
    rng = np.random.default_rng(6)
    xy, days = rng.uniform(0, 8 * SIDE, (30_000, 2)), rng.integers(0, 1092, 30_000)
    corner = np.full(2, 3 * SIDE)
    halved = evaluate(xy, days, corner, 728, 364, 0.5, rng)
    assert halved.verdict == -1
    assert halved.lead.relative.lower < -0.5 < halved.lead.relative.upper
    assert halved.effects.total.value == pytest.approx(halved.effects.treated.value + halved.effects.buffer.value)
    moved = ((xy > corner) & (xy < corner + SIDE)).all(axis=1) & (days >= 728) & (rng.random(len(xy)) < 0.5)
    xy[moved, 0] = corner[0] - 100
    found = evaluate(xy, days, corner, 728, 364)
    assert (found.effects.treated.direction, found.effects.buffer.direction, found.verdict) == (-1, 1, 0)


def test_weights_that_do_not_converge_are_refused(monkeypatch):
    monkeypatch.setattr(synthetic, "_MOST_NEWTON_STEPS", 1)
    with pytest.raises(UserError, match="did not converge"):
        matching_weights(np.array([[9.0, 1], [5, 4], [1, 9]]), np.array([9.0, 0]), np.ones(3), np.full(2, 0.1))
