"""The busiest hours and days in words."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crimedynamics.algorithms.core.time.hours import Background, busiest_times

MONDAY = np.datetime64("2024-01-01T00:00:00")


def at(days, hours):
    return MONDAY + np.round((24 * np.asarray(days) + hours) * 3600).astype("timedelta64[s]")


def scattered(rng, size, first=0, last=24):
    return at(rng.integers(0, 364, size), rng.uniform(first, last, size))


@pytest.mark.parametrize(("first", "hours"), [(18, "18:00 to 22:00"), (22, "22:00 to 02:00")])
def test_friday_and_saturday_evenings(first, hours):
    rng = np.random.default_rng(1)
    times = at(7 * rng.integers(0, 52, 40) + rng.integers(4, 6, 40), rng.uniform(first, first + 4, 40))
    assert busiest_times(np.append(times, scattered(rng, 10))).words == f"{hours}, mostly Fri and Sat"


@pytest.mark.parametrize("size", [1, 3, 10, 100, 3000])
def test_random_times_seldom_get_words(size):
    rng = np.random.default_rng(size)
    found = [busiest_times(scattered(rng, size)) for _ in range(100)]
    assert sum(bool(one.hours) for one in found) <= 6
    assert sum(bool(one.days) for one in found) <= 6


def test_few_incidents_borrow_and_say_so():
    rng = np.random.default_rng(2)
    city = Background.of(np.append(scattered(rng, 2000), scattered(rng, 2000, 17, 21)))
    assert busiest_times(at([0, 9], [3.5, 11.5])).words == ""
    assert busiest_times(at([0, 9], [3.5, 11.5]), city).words == "likely 17:00 to 21:00"
    assert busiest_times(scattered(rng, 12, 2, 6), city).hours == "02:00 to 06:00"
    assert busiest_times(at([0, 9], [3.5, 11.5]), Background.of(scattered(rng, 2000))).words == ""


@pytest.mark.parametrize("unknown", [0, 1 / 60, 12])
def test_a_heap_is_no_peak(unknown):
    rng = np.random.default_rng(3)
    times = np.append(at(rng.integers(0, 364, 60), unknown), scattered(rng, 20, 6, 10))
    assert busiest_times(times).hours == "06:00 to 10:00"
    assert busiest_times(times, Background.of(times)).hours == "06:00 to 10:00"


def test_one_busy_date_and_repeated_rows_are_no_habit():
    times = np.append(at([4] * 30, 15.5), scattered(np.random.default_rng(4), 8))
    assert busiest_times(times).days == ""
    assert busiest_times(at([4] * 6, 15.5)).words == ""


def test_dates_alone_give_only_days():
    assert busiest_times(at(7 * np.arange(12) + 6, 0), hours=False).words == "mostly Sun"


@given(st.lists(st.integers(0, 60 * 24 * 90), max_size=40), st.integers(-50, 50))
def test_neither_order_nor_whole_weeks_matter(minutes, weeks):
    times = at(0, np.array(minutes) / 60)
    assert busiest_times(times).words == busiest_times(times[::-1] + np.timedelta64(7 * weeks, "D")).words
