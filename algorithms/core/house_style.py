"""How an agency writes distances, hours and dates. Every sentence, table, chart and workbook takes them from here.

Parameters, layers' fields and all calculation stay in metres. Only what is shown is converted.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Literal

Units = Literal["metric", "us"]
Clock = Literal["24", "12"]
DateOrder = Literal["day first", "month first"]
Paper = Literal["A4", "Letter"]

_FOOT, _MILE = 0.3048, 1609.344  # in metres, by definition


@dataclass(frozen=True)
class Unit:
    """A unit that quantities are shown in."""

    symbol: str
    size: float  # in the metric unit that it stands in for

    def of(self, metric: Any) -> Any:
        """A quantity, or an array of them, in this unit."""
        return metric / self.size

    def per(self, metric: Any) -> Any:
        """A density, or an array of them, per one of this unit."""
        return metric * self.size


@dataclass(frozen=True, kw_only=True)
class HouseStyle:
    """An agency's name and habits."""

    name: str = ""
    logo: str = ""  # the path of a picture
    units: Units = "metric"
    clock: Clock = "24"
    dates: DateOrder = "day first"
    week_ends: int | None = None  # 0 is Monday. Without it, the week ends on the last day of the data.
    time_zone: str = ""
    paper: Paper | None = None  # without it, the computer's own


_CURRENT: ContextVar[HouseStyle] = ContextVar("house style")


def house_style() -> HouseStyle:
    """The style of the run that is under way."""
    return _CURRENT.get(HouseStyle())


@contextmanager
def following(style: HouseStyle) -> Iterator[None]:
    """Within this, and on this thread alone, all text follows `style`."""
    token = _CURRENT.set(style)
    try:
        yield
    finally:
        _CURRENT.reset(token)


def short_unit() -> Unit:
    """What stands for the metre."""
    return Unit("ft", _FOOT) if house_style().units == "us" else Unit("m", 1.0)


def long_unit() -> Unit:
    """What stands for the kilometre."""
    return Unit("mi", _MILE / 1000) if house_style().units == "us" else Unit("km", 1.0)


def ground_unit() -> Unit:
    """What stands for the square kilometre."""
    return Unit("sq mi", (_MILE / 1000) ** 2) if house_style().units == "us" else Unit("km\N{SUPERSCRIPT TWO}", 1.0)


def distance(metres: float) -> str:
    """`250 m`; or `820 ft` and, from a mile up, `1.2 mi`."""
    if house_style().units == "metric":
        return f"{metres:,.0f} m" if metres >= 10 else f"{metres:.2g} m"
    if metres >= _MILE:
        return long_distance(metres / 1000)
    feet = metres / _FOOT
    return f"{round(feet, -1) if feet >= 100 else feet:,.0f} ft"


def long_distance(km: float) -> str:
    """`2.4 km` or `1.5 mi`."""
    return f"{_figures(long_unit().of(km))} {long_unit().symbol}"


def ground(square_km: float) -> str:
    """`6 km²` or `2.32 sq mi`."""
    return f"{_figures(ground_unit().of(square_km))} {ground_unit().symbol}"


def _figures(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def clock(hour: int, minute: int = 0) -> str:
    """`18:00`; or `6 pm`, `6:30 pm`, `noon` and `midnight`. The hour 24 is the midnight that ends a day."""
    if house_style().clock == "24":
        return f"{hour:02d}:{minute:02d}"
    if hour % 12 == 0 and not minute:
        return "noon" if hour == 12 else "midnight"
    minutes = f":{minute:02d}" if minute else ""
    return f"{hour % 12 or 12}{minutes} {'am' if hour % 24 < 12 else 'pm'}"


def day_and_month(day: int | str, month: str, year: int | str = "") -> str:
    """`12 Jun 2021` or `Jun 12, 2021`. The year may be left out, and `day` may be a span such as `3 to 9`."""
    if house_style().dates == "day first":
        return f"{day} {month} {year}".strip()
    return f"{month} {day}, {year}" if year else f"{month} {day}"
