"""Zones by the hours of the week."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.methods.stica.week_hours import HOURS_A_WEEK, WeekTimes, excess_p, slots_of
from crimedynamics.algorithms.core.methods.stica.week_places import zone_marks
from crimedynamics.algorithms.core.methods.stica.week_zones import week_zones
from crimedynamics.algorithms.core.records.values import Labels
from support.stica import STREETS, town_by_the_hour, with_shuffled_hours


def zone_at(found, xy):
    study = found.study
    return found.zonings[0].labels[np.hypot(*(study.grid.centres(study.cells) - xy).T).argmin()]


def test_each_hour_of_the_week_is_in_its_slot():
    times = pd.date_range("2024-03-04 00:30", periods=168, freq="h")
    found = WeekTimes.of(times.to_numpy("datetime64[s]"), np.ones(168))
    weekend = (times >= "2024-03-08 19:00") & (times < "2024-03-10 19:00")
    assert (found.slot == (times - pd.Timedelta(hours=4)).hour // 3 + 8 * weekend).all()
    assert (np.bincount(found.slot) == HOURS_A_WEEK).all()
    assert set(found.hour[slots_of(6)[found.slot]]) == {22, 23, 0, 1, 2, 3}


@given(st.integers(0, 10**6), st.integers(0, 7))
def test_the_test_is_the_weaker_of_mantel_haenszel_and_a_t_test_over_weeks(seed, window):
    rng, inside = np.random.default_rng(seed), slots_of(window)
    own, rest = rng.poisson(1 + inside, (20, 16)), rng.poisson(6, (20, 16))
    tables = np.array([[part[:, inside].sum(1), part[:, ~inside].sum(1)] for part in (own, rest)])
    excess = tables[0, 0] - tables[0].sum(0) * tables[:, 0].sum(0) / tables.sum((0, 1))
    expected = max(
        StratifiedTable(tables).test_null_odds().pvalue / 2, stats.ttest_1samp(excess, 0, alternative="greater").pvalue
    )
    assert excess_p(own, own + rest, window) == pytest.approx(expected, rel=1e-6, abs=1e-12)


def test_planted_streets_are_named_placed_and_given_their_shifts():
    found = week_zones(town_by_the_hour(), 3)
    for character, (middle, hour, _) in STREETS.items():
        zone = zone_at(found, middle)
        hours = found.hours[0][zone]
        assert hours.character == character
        assert hours.shift == (hour - 4) % 24
        assert hours.at_weekends == (character == "nightlife")
        assert np.hypot(*(np.array(zone_marks(found, zone).shapes[0].centroid.coords[0]) - middle)) < 350
    assert zone_at(found, STREETS["nightlife"][0]) == 0
    assert (found.earlier.span, found.later.span) == ("Jan 2021 to Dec 2021", "Jan 2022 to Jan 2023")


def test_shuffled_hours_make_no_claim():
    town, rng = town_by_the_hour(size=1500), np.random.default_rng(1)
    assert not any(week_zones(replace(town, times=with_shuffled_hours(town.times, rng))).confirmed for _ in range(15))


@pytest.mark.parametrize("later", ["other hours", "one crowded night"])
def test_hours_that_do_not_come_back_are_not_claimed(later):
    town = town_by_the_hour()
    times, second_year = town.times.copy(), town.times >= np.datetime64("2022-01-01")
    times[second_year] = with_shuffled_hours(times[second_year], np.random.default_rng(1))
    if later == "one crowded night":
        times[np.flatnonzero(second_year[6000:8000])[:300] + 6000] = np.datetime64("2022-06-04T01:20")
    assert not week_zones(replace(town, times=times), 3).confirmed


def test_a_place_whose_unknown_times_are_written_as_midnight_is_no_night_zone():
    town = town_by_the_hour().take(slice(6000))
    unknown = (town.xy[:, 0] < 800) & (np.arange(6000) % 2 == 0)
    times = np.where(unknown, town.times.astype("datetime64[D]"), town.times)
    found = week_zones(replace(town, times=times))
    assert not found.confirmed
    assert found.heaped == pytest.approx(unknown.sum(), rel=0.03)


def test_a_few_weeks_give_zones_but_no_test():
    found = week_zones(town_by_the_hour(weeks=12), 3)
    assert (found.later, found.confirmed) == (None, [])
    assert len({zone_at(found, middle) for middle, _, _ in STREETS.values()}) == 2


def test_a_sensitive_offence_at_one_home_is_not_among_a_zones_offences_but_a_series_is():
    town = town_by_the_hour()
    codes, home = np.zeros(len(town), int), slice(6000, 6600)
    codes[home] = 1
    town = replace(town, categories=Labels(codes, ["Theft", "Domestic assault"]))
    assert list(zone_marks(week_zones(town, 3), 0).offences) == ["Theft", "Domestic assault"]
    town.xy[home] = STREETS["nightlife"][0]
    assert list(zone_marks(week_zones(town, 3), 0).offences) == ["Theft"]


def test_dates_without_hours_are_refused():
    town = town_by_the_hour(size=300)
    with pytest.raises(UserError, match="times of day"):
        week_zones(replace(town, has_hours=False))
    with pytest.raises(UserError, match="one time of day"):
        week_zones(replace(town, times=town.times.astype("datetime64[D]") + np.timedelta64(510, "m")))
