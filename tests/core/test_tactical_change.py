"""Count tails, the comparison of two periods, and operations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.periods import Periods, period_numbers
from crimedynamics.algorithms.core.tactical import operation
from crimedynamics.algorithms.core.tactical.change import Tally, compare, rate_test
from crimedynamics.algorithms.core.tactical.tails import count_tails
from crimedynamics.algorithms.core.tactical.windows import preset_windows, similar_pairs


def recorded(first, last, unit="day"):
    start, stop = period_numbers(np.array([first, last], "datetime64[D]"), unit)
    return Periods(unit, np.arange(start, stop + 1))


def tally_of(counts, periods):
    series, at = np.indices(counts.shape).reshape(2, -1)
    return Tally(series, len(counts), periods.numbers[at], counts.ravel())


@pytest.mark.parametrize("law", [stats.poisson(0.4), stats.poisson(900), stats.nbinom(2.5, 0.3), stats.binom(12, 0.25)])
def test_count_tails_equal_scipy(law):
    values = np.unique(law.ppf([1e-9, 0.01, 0.5, 0.99, 1 - 1e-9]))
    below, above = count_tails(values, law.mean(), law.var())
    assert below == pytest.approx(law.cdf(values), rel=1e-4)
    assert above == pytest.approx(law.sf(values - 1), rel=1e-4)


@given(st.integers(0, 300), st.integers(1, 300), st.floats(0.1, 10))
def test_the_rate_test_is_the_exact_binomial_one(before, after, exposure):
    change = rate_test(np.array([before]), np.array([after]), exposure)
    sides = [
        stats.binomtest(after, before + after, exposure / (1 + exposure), side).pvalue for side in ("less", "greater")
    ]
    assert change.p[0] == pytest.approx(min(1, 2 * min(sides)), rel=1e-6)
    low = stats.binomtest(after, before + after).proportion_ci().low
    assert change.lower[0] == pytest.approx(low / (1 - low) / exposure, rel=1e-6)
    assert (change.p[0] < 0.05) == (not change.lower[0] <= 1 <= change.upper[0])
    assert rate_test(np.array([after]), np.array([before]), 1 / exposure).p[0] == pytest.approx(change.p[0])


@pytest.mark.parametrize(
    ("preset", "unit", "before", "after"),
    [
        ("last_28_days", "day", "5 Jan 2024 to 1 Feb 2024", "2 Feb 2024 to 29 Feb 2024"),
        ("last_28_days_vs_average", "day", "3 Feb 2023 to 1 Feb 2024", "2 Feb 2024 to 29 Feb 2024"),
        ("last_28_days_vs_last_year", "day", "3 Feb 2023 to 2 Mar 2023", "2 Feb 2024 to 29 Feb 2024"),
        ("year_to_date", "day", "1 Jan 2023 to 28 Feb 2023", "1 Jan 2024 to 29 Feb 2024"),
        ("last_28_days", "month", "Jan 2024", "Feb 2024"),
        ("year_to_date", "month", "Jan 2023 to Feb 2023", "Jan 2024 to Feb 2024"),
        ("last_12_months", "month", "Mar 2022 to Feb 2023", "Mar 2023 to Feb 2024"),
        ("year_to_date", "year", "2023", "2024"),
    ],
)
def test_presets(preset, unit, before, after):
    windows = preset_windows(recorded("2020-01-01", "2024-02-29", unit), preset)
    assert (windows.before.span, windows.after.span) == (before, after)


def test_a_gap_in_one_year_is_left_out_of_both():
    months = recorded("2022-01-01", "2023-12-01", "month")
    windows = preset_windows(months[np.arange(24) != 6], "year_to_date")
    assert windows.after.stretches == ["Jan 2023 to Jun 2023", "Aug 2023 to Dec 2023"]
    with pytest.raises(UserError, match="cover 3 of those 12 months"):
        preset_windows(months[9:], "year_to_date")


@pytest.mark.parametrize(("level", "burst"), [(0.003, 1), (0.5, 1), (0.2, 4)])
def test_noise_is_not_flagged_even_in_bursts(level, burst):
    rng, days = np.random.default_rng(1), recorded("2022-01-01", "2023-12-31")
    windows = preset_windows(days, "last_28_days")
    history, alarms, naive = similar_pairs(days, windows), 0, 0
    for _ in range(40):
        tally = tally_of(burst * rng.poisson(level, (60, len(days))), days)
        alarms += compare(tally, windows, history).direction.any()
        naive += compare(tally, windows, []).direction.any()
    assert alarms <= 3
    assert burst == 1 or naive >= 36


def test_a_steady_trend_is_not_taken_for_noise():
    months = recorded("2022-01-01", "2023-12-01", "month")
    counts = np.round(100 * months.days * 1.1 ** np.arange(24))[None]
    windows = preset_windows(months, "last_28_days")
    change = compare(tally_of(counts, months), windows, similar_pairs(months, windows))
    assert change.ratio[0] == pytest.approx(1.1, abs=1e-3)
    assert change.direction[0] == 1


def test_the_worked_displacement_difference():
    total = operation.displacement_difference(np.array([20, 20, 0, 0]), np.array([10, 20, 0, 0])).total
    assert (total.value, round(total.z, 3)) == (-10, -1.195)
    effects = operation.displacement_difference(np.array([50, 40, 20, 30]), np.array([30, 45, 35, 28]))
    assert (effects.treated.value, effects.buffer.value, effects.total.value) == (-25, 17, -8)
    assert effects.total.se**2 == pytest.approx(278)


def test_intervals_of_an_operation_cover_no_effect():
    rng = np.random.default_rng(2)
    like, unlike = np.array([60, 60, 30, 30]), np.array([60, 900, 30, 0])
    plain = [operation.displacement_difference(rng.poisson(2 * like), rng.poisson(like), 0.5) for _ in range(2000)]
    scaled = [operation.scaled_difference(rng.poisson(unlike), rng.poisson(0.7 * unlike)) for _ in range(2000)]
    for effects in (plain, scaled):
        assert 0.035 < np.mean([effect.total.direction != 0 for effect in effects]) < 0.065


def test_unequal_trends_are_found_and_equal_ones_are_not():
    rng, months = np.random.default_rng(3), recorded("2020-01-01", "2023-12-01", "month")
    windows = operation.operation_windows(months, np.datetime64("2023-01-01"), None, None)

    def trend_p(slope):
        rates = 30 * np.exp(np.outer([slope, 0, 0, 0], np.arange(48)) + 0.3 * np.sin(np.arange(48) / 2))
        return operation.course(tally_of(rng.poisson(rates), months), months, windows).trend_p

    assert trend_p(-0.03) < 0.001
    assert np.mean([trend_p(0) < 0.05 for _ in range(100)]) <= 0.08


def test_a_month_in_which_an_operation_begins_is_in_neither_window():
    windows = operation.operation_windows(
        recorded("2022-01-01", "2022-12-01", "month"), np.datetime64("2022-09-15"), None, None
    )
    assert (windows.before.span, windows.after.span) == ("Jun 2022 to Aug 2022", "Oct 2022 to Dec 2022")
