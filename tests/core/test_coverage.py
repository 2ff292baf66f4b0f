import numpy as np
import pytest

from crimedynamics.algorithms.core.records.coverage import judge_coverage
from crimedynamics.algorithms.core.records.dates import days_present

day = np.datetime64


def daily(first, last, rate=20.0, seed=0):
    days = np.arange(day(first), day(last) + np.timedelta64(1, "D"))
    return np.repeat(days, np.random.default_rng(seed).poisson(rate, len(days)))


def monthly(first, totals):
    return np.repeat((day(first) + np.arange(len(totals)).astype("timedelta64[M]")).astype("datetime64[D]"), totals)


def judge(times, unit="month", resolution="day", counts=None, **limits):
    incidents = None if counts is None else days_present(times, counts)[1]
    coverage = judge_coverage(*days_present(times), incidents, resolution, unit, **limits)
    return coverage.complete.stretches, coverage.partial.stretches, coverage.gaps.stretches


def test_periods_cut_short_at_either_end_are_partial():
    assert judge(daily("2020-01-20", "2020-04-03")) == (["Feb 2020 to Mar 2020"], ["Jan 2020", "Apr 2020"], [])


def test_one_missing_day_spoils_a_month_but_not_a_year():
    assert judge(daily("2019-01-01", "2020-12-30"))[1] == ["Dec 2020"]
    assert judge(daily("2019-01-01", "2020-12-30"), "year")[1] == []


def test_a_month_only_date_covers_its_month_but_not_its_year():
    times = monthly("2022-03", [50] * 36)
    assert judge(times, resolution="month") == (["Mar 2022 to Feb 2025"], [], [])
    assert judge(times, "year", "month") == (["2023 to 2024"], ["2022", "2025"], [])


def test_thin_first_months_are_partial_and_so_is_their_year():
    times = monthly("2002-01", [28, 22, 46, 610] + [2100] * 32)
    assert judge(times, resolution="month")[1] == ["Jan 2002 to Apr 2002"]
    assert judge(times, "year", "month")[1] == ["2002"]


@pytest.mark.parametrize(("unit", "first"), [("day", "1 Mar 2020"), ("week", "week of 2 Mar 2020")])
def test_thin_months_are_left_out_of_days_and_weeks_too(unit, first):
    times = np.concatenate([daily("2020-01-01", "2020-02-29", 5), daily("2020-03-01", "2021-06-06")])
    (complete,) = judge(times, unit)[0]
    assert complete.startswith(first)
    assert complete.endswith(("6 Jun 2021", "31 May 2021"))


def test_a_thin_week_before_a_full_one_is_left_out_of_a_large_export():
    times = np.concatenate([daily("2014-03-15", "2014-03-21", 200), daily("2014-03-22", "2014-03-29", 680)])
    assert judge(times, "day")[0] == ["22 Mar 2014 to 29 Mar 2014"]


def test_thin_months_show_in_a_table_of_counts_too():
    counts = np.array([28, 22, 46, 610] + [2100] * 32, float)
    assert judge(monthly("2002-01", [1] * 36), resolution="month", counts=counts)[1] == ["Jan 2002 to Apr 2002"]


@pytest.mark.parametrize(
    ("stop", "lone", "resume", "partial"),
    [
        ("2020-06-03", [], "2020-07-28", "Jun 2020 to Jul 2020"),
        ("2020-05-31", ["2020-06-14"], "2020-07-01", "Jun 2020"),
    ],
)
def test_a_hole_spoils_the_months_that_it_cuts(stop, lone, resume, partial):
    times = np.concatenate(
        [daily("2020-01-01", stop, 10), np.array(lone, "datetime64[D]"), daily(resume, "2020-12-31", 10)]
    )
    assert judge(times)[1] == [partial]


def test_one_mistyped_date_does_not_become_the_present_in_sparse_data():
    assert judge(np.append(daily("2024-01-01", "2024-12-31", 0.4), day("2025-08-23")))[0] == ["Jan 2024 to Dec 2024"]


def test_one_late_row_does_not_make_the_last_month_whole():
    assert judge(np.append(daily("2020-01-01", "2020-04-15", 10), day("2020-04-30")))[1] == ["Apr 2020"]


@pytest.mark.parametrize("days_of_month", [range(1, 29), range(10, 21), (5, 20)])
def test_a_pause_that_comes_every_month_is_no_hole(days_of_month):
    times = daily("2020-01-01", "2021-12-31")
    assert judge(times[np.isin((times - times.astype("datetime64[M]")).astype(int) + 1, days_of_month)])[1:] == ([], [])


def test_a_long_tail_of_late_reports_is_left_out():
    assert judge(monthly("2015-01", [1, 0, 0, 2] * 6 + [900] * 12), resolution="month")[0] == ["Jan 2017 to Dec 2017"]


@pytest.mark.parametrize(
    "totals", [np.linspace(2000, 300, 60), [100, 400, 500, 600, 700, 800, 800, 700, 600, 500, 400, 300] * 3]
)
def test_a_real_fall_or_a_quiet_season_is_kept(totals):
    assert judge(monthly("2015-01", np.array(totals, int)), resolution="month")[1:] == ([], [])


def test_a_month_that_ends_on_a_weekend_with_no_records_is_kept():
    times = daily("2020-01-01", "2020-05-31")
    assert judge(times[np.is_busday(times)])[1] == []


@pytest.mark.parametrize("rate", [0.02, 0.1, 0.5, 2])
@pytest.mark.parametrize("unit", ["week", "month", "quarter", "year"])
def test_chance_in_sparse_data_is_not_read_as_missing_data(rate, unit):
    first, last = ("2018-01-01", "2023-12-31")
    flagged = sum(any(judge(daily(first, last, rate, seed), unit)[1:]) for seed in range(40))
    assert flagged <= 1


def test_a_missing_month_is_a_gap_and_spoils_its_quarter():
    times = np.concatenate([daily("2020-01-01", "2020-04-30"), daily("2020-06-01", "2020-12-31")])
    assert judge(times) == (["Jan 2020 to Apr 2020", "Jun 2020 to Dec 2020"], [], ["May 2020"])
    assert judge(times, "quarter")[1] == ["Q2 2020"]


def test_the_edges_of_a_gap_are_partial():
    times = np.concatenate([daily("2020-01-01", "2020-04-03"), daily("2020-07-20", "2020-12-31")])
    assert judge(times)[1:] == (["Apr 2020", "Jul 2020"], ["May 2020 to Jun 2020"])


def test_an_empty_month_among_quiet_ones_is_zero():
    assert judge(monthly("2020-01", [2, 1, 0, 3, 0, 0, 1, 2]), resolution="month") == (["Jan 2020 to Aug 2020"], [], [])


@pytest.mark.parametrize(("dates", "resolution"), [(["2008", "2017"], "year"), (["2008-12-31", "2017-12-31"], "day")])
def test_two_distant_years_are_two_periods(dates, resolution):
    times = np.array(dates, "datetime64[D]")
    assert judge(times, "year", resolution, np.array([40.0, 30.0])) == (["2008", "2017"], [], ["2009 to 2016"])


def test_start_and_end_overrule():
    times = np.concatenate([daily("2020-01-20", "2020-01-31"), daily("2020-03-01", "2020-04-03")])
    coverage = judge_coverage(
        *days_present(times), None, "day", "month", start=day("2020-01-01"), end=day("2020-04-30")
    )
    assert (coverage.complete.stretches, coverage.kept_empty.stretches) == (["Jan 2020 to Apr 2020"], ["Feb 2020"])


def test_a_start_in_mid_month_leaves_that_month_partial():
    assert judge(daily("2020-01-01", "2020-04-30"), start=day("2020-02-10"))[:2] == (
        ["Mar 2020 to Apr 2020"],
        ["Feb 2020"],
    )
