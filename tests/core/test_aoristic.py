"""Windows of time, spread over the week."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crimedynamics.algorithms.core.methods.hotspots import aoristic
from crimedynamics.algorithms.core.methods.hotspots.time_windows import TimeWindows
from crimedynamics.algorithms.core.records.clock_times import clock_seconds


@given(
    st.lists(
        st.tuples(st.integers(-20_000, 20_000), st.integers(0, 25_000) | st.integers(0, 90), st.integers(1, 3)),
        min_size=1,
        max_size=6,
    )
)
def test_the_aoristic_table_equals_spreading_by_the_minute(windows):
    expected = np.zeros(168)
    for start, length, weight in windows:
        hours = (start + np.arange(max(length, 1))) // 60
        expected += weight * np.bincount((hours + 72) % 168, minlength=168) / len(hours)  # day 0 was a Thursday
    start, length, weight = np.array(windows).T
    assert aoristic.analyse_week(TimeWindows(60 * start, 60 * length, weight)).table.ravel() == pytest.approx(
        expected, abs=1e-7
    )


@pytest.mark.parametrize("hours", [0, 3, 9, 30])
def test_random_times_have_next_to_no_peak_or_heap(hours):
    rng = np.random.default_rng(6)
    spans = TimeWindows(rng.integers(0, 364 * 48, 40_000) * 1800, np.full(40_000, hours * 3600), np.ones(40_000))
    assert (aoristic.analyse_week(spans, np.arange(40_000) % 1000, 1000).q <= 0.05).sum() <= 1
    assert aoristic.aoristic(spans).heaps == []


@pytest.mark.parametrize(
    ("column", "hours"),
    [
        ([b"14:30", b"2:30 PM", b"00:15:00", b"", b"1899-12-30 09:00:00"], [14.5, 14.5, 0.25, np.nan, 9]),
        ([1430, 15, 0, 930, 2400], [14.5, 0.25, 0, 9.5, 24]),
        ([14, 0, 9], [14, 0, 9]),
        ([143000, 1500], [14.5, 0.25]),
        ([0.5, 0.0, 0.75], [12, 0, 18]),
        ([1430, 915, 9999, 2530], [14.5, 9.25, np.nan, np.nan]),
        ([14, 9, 99], [14, 9, np.nan]),
        ([14.3, 9.15, 22.0], [14.5, 9.25, 22]),
        ([14.5, 9.25, 1.75], [14.5, 9.25, 1.75]),
    ],
)
def test_times_of_day(column, hours):
    assert clock_seconds(np.array(column), "time") / 3600 == pytest.approx(hours, nan_ok=True)


def test_neither_batches_nor_row_order_change_a_digit(monkeypatch):
    rng = np.random.default_rng(7)
    spans = TimeWindows(rng.integers(0, 10**8, 5000), rng.integers(0, 10**6, 5000), rng.integers(1, 4, 5000))
    group, order = rng.integers(-1, 3, 5000), rng.permutation(5000)
    whole = aoristic.analyse_week(spans, group, 3)
    monkeypatch.setattr(aoristic, "_ROWS_AT_ONCE", 700)
    again = aoristic.analyse_week(spans.take(order), group[order], 3)
    assert (whole.table.tolist(), whole.q.tolist()) == (again.table.tolist(), again.q.tolist())
    assert whole.total.tolist() == [spans.weight[group == one].sum() for one in range(3)]


def test_busy_dates_make_no_busy_weekday_and_a_real_one_is_found():
    rng = np.random.default_rng(8)

    def busiest(friday):
        rates = rng.gamma(10, 10, 140) * np.where(np.arange(140) % 7 == 1, friday, 1)  # day 0 was a Thursday
        start = 86_400 * np.arange(140).repeat(rng.poisson(rates))
        return aoristic.aoristic(TimeWindows(start, 0 * start, np.ones(len(start), int))).busiest_day

    assert sum(busiest(1).stands_out for _ in range(60)) <= 5
    assert ((day := busiest(1.6)).weekday, day.stands_out) == (4, True)


def test_windows_from_date_times():
    starts = np.array(["2024-01-01T22:00", "2024-01-02T09:30", "2024-01-03T09:30"], "datetime64[m]")
    ends = np.array(["2024-01-02T02:00", "NaT", "2024-01-01"], "datetime64[m]")
    table = aoristic.aoristic(TimeWindows.between(starts, ends)).overall.table[0]
    assert (table[0, 22:].tolist(), table[1, 9], table[2, 9]) == ([0.25, 0.25], 1, 1)
