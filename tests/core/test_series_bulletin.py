"""The bulletin's chances against scipy's distributions and simulation, and its ranking against a planted truth."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.methods.cases.likeness import Trait
from crimedynamics.algorithms.core.methods.cases.next_case import Scatter, Tempo
from crimedynamics.algorithms.core.methods.cases.series_bulletin import Details, series_bulletin
from crimedynamics.algorithms.core.records.values import Coded, labels
from support.series import planted_series
from support.sprees import NOW, incidents_of, joined, town

FIRST = NOW - pd.Timedelta(days=60)


def coded(values):
    return labels(Coded.of(list(values)))


def after(days):
    return np.datetime64("2024-01-01T12:00:00") + (np.asarray(days) * 86_400).astype("timedelta64[s]")


@given(st.integers(3, 30), st.floats(0.05, 0.99), st.integers(0, 99))
def test_the_zone_and_the_wait_are_scipys_f_and_lomax(size, chance, seed):
    rng = np.random.default_rng(seed)
    xy, times = rng.normal(0, 3000, (size, 2)), after(rng.uniform(0, 40, size))
    scatter, tempo, dof = Scatter.of(xy), Tempo.of(times), 2 * (size - 1)
    variance = xy.var(axis=0, ddof=1).mean() * (1 + 1 / size)
    assert scatter.radius(chance) == pytest.approx(np.sqrt(2 * variance * stats.f.ppf(chance, 2, dof)))
    assert scatter.log_density(xy) == pytest.approx(stats.multivariate_t(xy.mean(axis=0), variance, dof).logpdf(xy))
    span = np.ptp(times) / np.timedelta64(1, "D")
    assert tempo.wait(chance) == pytest.approx(stats.lomax.ppf(chance, size - 1, scale=span))


@pytest.mark.parametrize("size", [3, 8])
def test_four_in_five_next_cases_fall_in_the_zone_and_in_the_span(size):
    rng, held = np.random.default_rng(size), []
    for _ in range(1200):
        xy, times = rng.normal(0, 600, (size + 1, 2)), after(np.cumsum(rng.exponential(4, size + 1)))
        scatter, last_day = Scatter.of(xy[:-1]), Tempo.of(times[:-1]).last_day(0.8)
        held.append(
            [scatter.distances(xy[-1:])[0] <= scatter.radius(0.8), times[-1].astype("datetime64[D]") <= last_day]
        )
    assert np.mean(held, axis=0) == pytest.approx([0.8, 0.8], abs=0.035)


def test_hidden_cases_lead_the_list_and_a_shared_trait_helps():
    rng, found = np.random.default_rng(1), {False: 0, True: 0}
    for _ in range(12):
        series = planted_series(rng, (3000, 3000), FIRST).sample(frac=1, random_state=rng)
        others = joined(series[6:], town(rng, 1500))
        entry = ["window"] * 4 + rng.choice(["door", "window", "roof"], 1500, p=[0.8, 0.1, 0.1]).tolist()
        details = {
            "case_details": Details(traits={"entry": coded(["Window"] * 6)}),
            "other_details": Details(traits={"entry": coded(entry)}),
        }
        for matched in found:
            bulletin = series_bulletin(incidents_of(series[:6]), incidents_of(others), **(details if matched else {}))
            found[matched] += sum(one.row < 4 for one in bulletin.similar[:10])
    assert 20 <= found[False] < found[True]
    assert found[True] >= 40
    assert bulletin.traits[0].unusual


def test_a_trait_is_unusual_only_against_the_city_and_the_ground_nearby():
    cases, others = coded(["mall"] * 5 + ["street", None]), coded(["mall"] * 20 + ["street"] * 379)
    far = Trait.of("premises", cases, others, np.zeros(399, bool))
    assert (far.value, far.cases_with.sum(), far.known, far.unusual) == ("mall", 5, 6, True)
    assert far.usual_share == pytest.approx(20 / 399)
    assert far.p == pytest.approx(stats.binom.sf(4, 6, 21 / 400) / (21 / 400))
    near = Trait.of("premises", cases, others, np.arange(399) < 25)
    assert (near.nearby_share, near.unusual) == (0.8, False)


def test_hours_come_from_the_time_windows():
    rng = np.random.default_rng(2)
    starts = FIRST + pd.to_timedelta(np.arange(8) * 72 + 22, "h")
    cases = incidents_of(planted_series(rng, (3000, 3000), FIRST, 8).assign(date=starts))
    others = incidents_of(town(rng))
    exact = series_bulletin(cases, others).hours
    assert (exact.first, exact.length, exact.cases_within, exact.stand_out) == (22, 1, 8, True)
    spread = series_bulletin(cases, others, case_details=Details(ends=cases.times + np.timedelta64(4, "h")))
    assert (spread.hours.length, spread.hours.cases_within, spread.has_windows) == (3, pytest.approx(6), True)
    assert spread.hours.first in (22, 23)


def test_one_crimes_rows_count_once_and_one_day_gives_no_span():
    rng = np.random.default_rng(3)
    series, others = planted_series(rng, (3000, 3000), FIRST, 4), incidents_of(town(rng))
    once, twice = (series_bulletin(incidents_of(rows), others) for rows in (series, joined(series, series)))
    assert (twice.events, twice.scatter.radius(0.8), twice.tempo.wait(0.8)) == (
        4,
        once.scatter.radius(0.8),
        once.tempo.wait(0.8),
    )
    with pytest.raises(UserError, match="at least 3 cases at different places or times, and there are 2"):
        series_bulletin(incidents_of(joined(series[:2], series[:2])), others)
    assert not series_bulletin(incidents_of(series.assign(date=FIRST)), others).has_tempo


def test_cases_on_one_coarse_point_get_a_zone_as_wide_as_its_ground():
    rng = np.random.default_rng(4)
    others = town(rng).assign(x=lambda rows: rows.x // 1000 * 1000, y=lambda rows: rows.y // 1000 * 1000)
    cases = incidents_of(planted_series(rng, (3000, 3000), FIRST, 5, metres=0))
    assert 80 < series_bulletin(cases, incidents_of(town(rng))).scatter.radius(0.8) < 150
    assert series_bulletin(cases, incidents_of(others)).scatter.radius(0.8) > 800
