"""Numbers as an analyst would write them."""

import math
import re
from collections.abc import Callable

NO_VALUE = "\N{EN DASH}"
_FORMULA = re.compile(r"\s*(?:=|@|of:=|[+-](?![\d.,]*(?:[eE][+-]?\d+)?%?\s*$))")


def number(value: float | None, digits: int = 3) -> str:
    """`digits` significant figures, with whole numbers in full: 0.0123, 1.23, 12,345."""
    if value is None or math.isnan(value):
        return NO_VALUE
    if math.isinf(value):
        return "\N{INFINITY}" if value > 0 else "-\N{INFINITY}"
    if value and not 1e-5 <= abs(value) < 1e12:
        return f"{value:.{digits - 1}e}"
    if float(value).is_integer():
        return f"{int(value):,}"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


def percent(share: float | None, decimals: int = 0, *, signed: bool = False) -> str:
    if share is None or not math.isfinite(share):
        return NO_VALUE
    return f"{round(100 * share, decimals) + 0.0:{'+' * signed},.{decimals}f}%"


def relative_change(share: float) -> str:
    """`+25%`, `-3%` or `0%`."""
    return percent(share, signed=bool(abs(share) >= 0.005))


def p_value(p: float | None) -> str:
    """For a table's cell: `0.03` or `< 0.001`."""
    if p is None or math.isnan(p):
        return NO_VALUE
    return "< 0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def p_is(p: float, symbol: str = "p") -> str:
    """For a sentence: `p = 0.03` or `p < 0.001`."""
    return f"{symbol} {'' if p < 0.001 else '= '}{p_value(p)}"


def interval(lower: float, upper: float, digits: int = 3, *, show: Callable[[float], str] | None = None) -> str:
    """`1.05 to 1.40`. `show` writes each end, as a percentage for one."""
    ends = (show(end) if show else number(end, digits) for end in (lower, upper))
    return NO_VALUE if math.isnan(lower) else " to ".join(ends)


def with_interval(
    value: float, lower: float, upper: float, show: Callable[[float], str] = number, unit: str = ""
) -> str:
    """`1.20 (95% interval 1.05 to 1.40)`, or the value alone where there is no interval."""
    estimate = f"{show(value)} {unit}".strip()
    return estimate if math.isnan(lower) else f"{estimate} (95% interval {interval(lower, upper, show=show)})"


def chance(share: float) -> str:
    """Never 0% or 100%, which would read as certainty."""
    return (
        "over 99.9%"
        if share > 0.999
        else "under 0.1%"
        if share < 0.001
        else percent(share, int(not 0.1 <= share <= 0.9))
    )


def count(size: float, noun: str, plural: str = "") -> str:
    """`1 area`, `1,204 areas`."""
    return f"{number(size)} {noun if size == 1 else plural or noun + 's'}"


def not_a_formula(text: str) -> str:
    """With an apostrophe before text that a spreadsheet would run. A signed number is left alone."""
    return f"'{text}" if _FORMULA.match(text) else text
