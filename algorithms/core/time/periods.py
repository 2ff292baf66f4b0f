"""Calendar periods, numbered so that consecutive ones differ by 1.

Period 0 is the one that holds 1 January 1970. Weeks begin on Monday.
"""

from dataclasses import dataclass

import numpy as np

from ..house_style import day_and_month

UNITS = ("day", "week", "month", "quarter", "year")
PER_YEAR = {"day": 365.25, "week": 365.25 / 7, "month": 12.0, "quarter": 4.0, "year": 1.0}
# How many periods pass before the pattern comes round: the week for days, the year for the rest.
CYCLE = {"day": 7, "week": 52, "month": 12, "quarter": 4, "year": 1}
MONTHS = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)  # fmt: skip
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_DAY_SECONDS = 86_400
_EPOCH_WEEKDAY = 3  # 1 January 1970 was a Thursday


def coarser(unit: str, than: str) -> bool:
    """Whether `unit` is a longer stretch of time than the other. Either may be "hour"."""
    order = ("hour", *UNITS)
    return order.index(unit) > order.index(than)


def whole_days(times: np.ndarray) -> np.ndarray:
    """The day of each time. For seconds, dividing is several times faster than numpy's own conversion."""
    if times.dtype != "datetime64[s]" or np.isnat(times).any():
        return times.astype("datetime64[D]")
    return (times.view(np.int64) // _DAY_SECONDS).view("datetime64[D]")


def period_numbers(times: np.ndarray, unit: str) -> np.ndarray:
    """The number of the period that holds each time."""
    days = whole_days(times).view(np.int64)
    if unit == "day":
        return days
    if unit == "week":
        return (days + _EPOCH_WEEKDAY) // 7
    first, last = (int(days.min()), int(days.max())) if len(days) else (0, 0)
    if last - first < len(days):
        # The calendar is slow, so it is consulted once for each day, not for each row.
        month_of_day = np.arange(first, last + 1).astype("datetime64[D]").astype("datetime64[M]")
        months = month_of_day[days - first]
    else:
        months = times.astype("datetime64[M]")
    return months.astype(np.int64) // _MONTHS_IN[unit]


def first_days(numbers: np.ndarray, unit: str) -> np.ndarray:
    """The day on which each of these periods begins."""
    if unit == "day":
        return numbers.astype("datetime64[D]")
    if unit == "week":
        return (numbers * 7 - _EPOCH_WEEKDAY).astype("datetime64[D]")
    return (numbers * _MONTHS_IN[unit]).astype("datetime64[M]").astype("datetime64[D]")


def day_label(day: np.datetime64, *, year: bool = True) -> str:
    """`12 Jun 2021`, in the house's order of day and month."""
    written_year, month, number = str(day.astype("datetime64[D]")).rsplit("-", 2)
    return day_and_month(int(number), MONTHS[int(month) - 1][:3], written_year if year else "")


@dataclass(frozen=True)
class Periods:
    """Periods in time order. Their numbers jump across a gap in the data."""

    unit: str
    numbers: np.ndarray
    dated: bool = True  # False for the one period of a table with no dates

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, which: slice | np.ndarray) -> "Periods":
        return Periods(self.unit, self.numbers[which], self.dated)

    @property
    def starts(self) -> np.ndarray:
        """Each period's first day."""
        return first_days(self.numbers, self.unit)

    @property
    def stops(self) -> np.ndarray:
        """The day after each period's last."""
        return first_days(self.numbers + 1, self.unit)

    @property
    def days(self) -> np.ndarray:
        """How many days each period has."""
        return (self.stops - self.starts).astype(np.int64)

    @property
    def years(self) -> np.ndarray:
        """Years since the first period began."""
        return (self.numbers - self.numbers[0]) / PER_YEAR[self.unit]

    @property
    def steps(self) -> np.ndarray:
        """The positions t from which t + 1 follows with no gap."""
        return np.flatnonzero(np.diff(self.numbers) == 1)

    @property
    def seasons(self) -> np.ndarray:
        """Each period's place in its cycle, from 0: weekday, or week, month or quarter of the year."""
        if self.unit == "day":
            return (self.numbers + _EPOCH_WEEKDAY) % 7
        if self.unit == "week":
            # As in ISO 8601, a week belongs to the year of its Thursday. A 53rd week counts as the 52nd.
            thursday = self.starts + np.timedelta64(3, "D")
            day_of_year = (thursday - thursday.astype("datetime64[Y]")).astype(np.int64)
            return np.minimum(day_of_year // 7, CYCLE["week"] - 1)
        return self.numbers % CYCLE[self.unit]

    @property
    def labels(self) -> list[str]:
        """Each period in words, such as `Q3 2021` or `week of 7 Jun 2021`."""
        if not self.dated:
            return ["the whole period"] * len(self)
        if self.unit == "day":
            return [day_label(day) for day in self.starts]
        if self.unit == "week":
            return [f"week of {day_label(day)}" for day in self.starts]
        years = 1970 + self.numbers // CYCLE[self.unit]
        if self.unit == "month":
            return [f"{MONTHS[month][:3]} {year}" for month, year in zip(self.seasons, years)]
        if self.unit == "quarter":
            return [f"Q{quarter + 1} {year}" for quarter, year in zip(self.seasons, years)]
        return [str(year) for year in years]

    @property
    def stretches(self) -> list[str]:
        """Each unbroken run in words, such as `Jan 2002 to Apr 2002`."""
        runs = np.split(self.numbers, np.flatnonzero(np.diff(self.numbers) > 1) + 1)
        return [Periods(self.unit, run).span for run in runs if len(run)]

    @property
    def span(self) -> str:
        """From the first period to the last in words, whatever gaps lie between."""
        first, last = self[np.array([0, -1])].labels
        return first if first == last else f"{first} to {last}"

    def following(self, count: int = 1) -> "Periods":
        """The `count` periods that come after the last."""
        return Periods(self.unit, self.numbers[-1] + np.arange(1, count + 1))

    def locate(self, times: np.ndarray) -> np.ndarray:
        """Each time's position among these periods, or -1."""
        if not len(self):
            return np.full(len(times), -1)
        # A table from number to position. It has a -1 at each end, to which all earlier and later times are clipped.
        before_first, after_last = self.numbers[0] - 1, self.numbers[-1] + 1
        position = np.full(after_last - before_first + 1, -1)
        position[self.numbers - before_first] = np.arange(len(self))
        return position.take(period_numbers(times, self.unit) - before_first, mode="clip")
