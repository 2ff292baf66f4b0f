from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.records.dates import read_dates, stray_dates
from crimedynamics.algorithms.core.time.periods import UNITS, Periods, period_numbers


def read(*texts, **options):
    dates = read_dates(np.array([text.encode() for text in texts]), "date", **options)
    return dates.times.astype(str).tolist()


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("2017-01-12 11:00:00", "2017-01-12T11:00:00"),
        ("03/15/2014 12:00:00 AM", "2014-03-15T00:00:00"),
        ("03/15/2014 12:30:00 PM", "2014-03-15T12:30:00"),
        ("3/15/2014 1:05\N{NARROW NO-BREAK SPACE}pm", "2014-03-15T13:05:00"),
        ("15.03.2014", "2014-03-15T00:00:00"),
        ("15 Mar 2014", "2014-03-15T00:00:00"),
        ("15-MAR-14", "2014-03-15T00:00:00"),
        ("15/03/14 23:10", "2014-03-15T23:10:00"),
        ("Saturday, March 15th, 2014", "2014-03-15T00:00:00"),
        ("\uff12\uff10\uff12\uff11-03-15", "2021-03-15T00:00:00"),
        ("2022-03", "2022-03-01T00:00:00"),
        ("Sept 2022", "2022-09-01T00:00:00"),
        ("2022Q3", "2022-07-01T00:00:00"),
        ("2017-05-25T00:00:00Z", "2017-05-25T00:00:00"),
        ("2017-05-31T23:30:00.250+02:00", "2017-05-31T23:30:00"),
        ("2017/05/31 23:30:00-07", "2017-05-31T23:30:00"),
        ("  2008 ", "2008-01-01T00:00:00"),
        ("20140315", "2014-03-15T00:00:00"),
    ],
)
def test_spellings(text, time):
    assert read(text) == [time]


@pytest.mark.parametrize("kind", [int, float])
def test_numbers_as_years_and_days(kind):
    assert read_dates(np.array([2008, 2017], kind), "year").resolution == "year"
    assert read_dates(np.array([20140315], kind), "day").times[0] == np.datetime64("2014-03-15")


def test_with_and_without_a_time_in_one_column():
    assert read("2014-03-15", "2014-03-16 10:00") == ["2014-03-15T00:00:00", "2014-03-16T10:00:00"]


def test_one_value_settles_the_order_for_the_column():
    assert read("01/03/2004", "13/03/2004")[0] == "2004-03-01T00:00:00"
    assert read("01/03/2004", "03/13/2004")[0] == "2004-01-03T00:00:00"


def test_two_readings_stop_the_run_and_are_both_shown():
    with pytest.raises(UserError, match=r"1 Mar 2004 or 3 Jan 2004.*DATE_FORMAT"):
        read("01/03/2004", "02/04/2004", unit="month")


def test_two_readings_that_give_the_same_periods_go_on():
    assert [time[:4] for time in read("01/03/2004", "02/04/2005", unit="year")] == ["2004", "2005"]


def test_a_short_year_that_may_come_first_stops_the_run():
    with pytest.raises(UserError, match="DATE_FORMAT"):
        read("14-03-15", "14-03-16", "14-04-20")


@pytest.mark.parametrize("date_format", ["%m/%d/%Y", "MM/dd/yyyy", "%m/%d/%Y %H:%M"])
def test_a_stated_format_decides(date_format):
    assert read("01/03/2004", "01/04/2004 10:00", date_format=date_format) == [
        "2004-01-03T00:00:00",
        "2004-01-04T10:00:00",
    ]


@pytest.mark.parametrize(
    ("text", "date_format"),
    [
        ("Jan-23", "%b-%y"),
        ("Jan-23", "MMM-yy"),
        ("230101", "%y%m%d"),
        ("01012023", "ddMMyyyy"),
        ("1012023", "ddmmyyyy"),
    ],
)
def test_a_stated_format_reads_what_no_layout_does(text, date_format):
    assert read(text, date_format=date_format) == ["2023-01-01T00:00:00"]


def test_a_written_month_is_a_month_even_if_it_is_january():
    assert read_dates(np.array([b"2023-01", b"2024-01"]), "date").resolution == "month"


def test_financial_years_are_years():
    assert [time[:10] for time in read("2011/12", "2012/13")] == ["2011-01-01", "2012-01-01"]
    assert [time[:10] for time in read("2011/12", "2012/01")] == ["2011-12-01", "2012-01-01"]


def test_a_spreadsheets_day_numbers_are_dates():
    times = read_dates(np.array([b"44246", b"44307,5"]), "date").times
    assert times.astype(str).tolist() == ["2021-02-19T00:00:00", "2021-04-21T12:00:00"]


def test_mixed_orders_stop_the_run():
    with pytest.raises(UserError, match="mixes orders"):
        read("13/03/2004", "03/14/2004")


def test_unreadable_and_impossible_dates_are_blank():
    assert (
        read("2014-03-15", "2014-03-16", "2014-03-17", "2014-03-18", "2014-02-30", "soon", "", "2014")[4:]
        == ["NaT"] * 4
    )


def test_mostly_unreadable_dates_stop_the_run_with_three_examples():
    with pytest.raises(UserError, match='"a", "b" and "c"'):
        read("a", "b", "c", "d", "2014-03-15")


@given(
    st.lists(st.datetimes(datetime(1990, 1, 1), datetime(2040, 1, 1)), max_size=20),
    st.sampled_from(["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%d %B %Y %H:%M:%S"]),
)
def test_any_times_written_one_way_are_read_back(times, layout):
    times = [datetime(2015, 3, 25), *(time.replace(microsecond=0) for time in times)]
    assert read(*(time.strftime(layout) for time in times)) == [time.isoformat() for time in times]


@pytest.mark.parametrize(
    ("stray", "copies"), [("1900-01-01", 1), ("2204-05-01", 1), ("1970-01-01", 20), ("2012-03-04", 1)]
)
def test_strays(stray, copies):
    times = np.array(
        [*np.arange("2021-01-01", "2021-04-11", dtype="datetime64[D]"), *[stray] * copies], "datetime64[s]"
    )
    assert stray_dates(times).tolist() == [False] * 100 + [True] * copies


def test_two_distant_years_are_not_strays():
    assert not stray_dates(np.repeat(np.array(["1960", "2017"], "datetime64[s]"), 30)).any()


@given(st.dates(), st.sampled_from(UNITS))
def test_a_day_lies_in_its_period(day, unit):
    days = np.array([day], "datetime64[D]")
    period = Periods(unit, period_numbers(days, unit))
    assert period.starts[0] <= days[0] < period.stops[0]
    assert unit != "week" or period.starts[0].item().weekday() == 0
