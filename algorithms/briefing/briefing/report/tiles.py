"""The three headline figures of page one."""

import numpy as np

from .....ui.findings import Figure
from .....ui.styles import COLD, HOT
from .....ui.words import count, number, relative_change
from ....change.compstat.layers import NamedSheet
from ....change.compstat.report import words
from ....change.shared.report import about
from ....core.methods.change.compstat import CITY, TOTAL, Sheet
from ....core.methods.change.sheet_window import YEAR_TO_DATE, Window

_GREY = "#555555"
_EXPLAINED = {
    "late reports": "Lower, perhaps from late reports",
    "few events": "Higher, from a few events",
    "redrawn": "The area seems to be redrawn",
    "rebound": "Back near its usual level",
}


def tiles(named: NamedSheet, row: int) -> list[Figure]:
    sheet = named.sheet.headline if row == CITY else named.sheet
    counted, figures = words.counted(named), []
    for window, of_city in zip(sheet.windows, named.sheet.windows):
        against = _against(window, row)
        if row != CITY or named.sheet.inside_areas:
            against.append(_whole_city(of_city))
        elif window.to_come >= 1 and window.name != YEAR_TO_DATE:
            against.append(f"Expect about {count(round(window.to_come), 'more report')}")
        verdict, colour = _verdict(sheet, window, row)
        figures.append(
            Figure(
                label=f"{counted[0].upper()}{counted[1:]}, {words.period(window).removeprefix('the ')}",
                value=number(window.count[row, TOTAL]),
                verdict=verdict,
                colour=colour,
                against=against,
                trend=sheet.trend[row, TOTAL] if window is sheet.main and len(sheet.steps) > 2 else None,
            )
        )
    return figures


def _change(now: float, then: float) -> str:
    """A percentage of a small count would make much of little."""
    if then >= words.FEWEST_FOR_A_PERCENTAGE:
        return relative_change(now / then - 1)
    return f"{now - then:+.0f}" if now != then else "Level"


def _against(window: Window, row: int) -> list[str]:
    """The earlier period of the test comes first."""
    now, earlier = window.count[row, TOTAL], {"last year": window.last_year[row, TOTAL]}
    if window.name != YEAR_TO_DATE:
        before = {words.period_before(window): window.previous[row, TOTAL]}
        earlier = earlier | before if window.yearly else before | earlier
    return [
        f"{_change(now, then)} on {when} ({number(then)})" for when, then in earlier.items() if np.isfinite(now + then)
    ]


def _whole_city(window: Window) -> str:
    now, then = window.count[CITY, TOTAL], window.against[CITY, TOTAL]
    return f"The whole city: {number(now)}" + (f" ({_change(now, then)})" if then > 0 else "")


def _verdict(sheet: Sheet, window: Window, row: int) -> tuple[str, str]:
    """The words, and their colour."""
    if np.isnan(window.count[row, TOTAL]):
        return "Not reported", _GREY
    if np.isnan(window.against[row, TOTAL]):
        return "Nothing earlier to compare", _GREY
    movement = sheet.verdict(window, row, TOTAL)
    if movement and movement.firm:
        way, colour = ("Up", HOT) if movement.sign > 0 else ("Down", COLD)
        if movement.lasting and window.name != YEAR_TO_DATE:
            return f"{way} on the usual {about(movement.usual)}", colour
        if row != CITY and not movement.lasting:
            return f"{way}, more than the city", colour
        return f"{way} on {'last year' if window.yearly else words.period_before(window)}", colour
    if movement:
        return f"{'Higher' if movement.sign > 0 else 'Lower'}, but it may be chance", _GREY
    if explanation := window.tests.explanation[row, TOTAL]:
        return _EXPLAINED[explanation], _GREY
    risen = [each for each in sheet.verdicts(row) if each.window is window and each.firm and each.sign > 0]
    if risen:
        return f"Up in {count(len(risen), 'offence')}, not overall", HOT
    return "No clear change", _GREY
