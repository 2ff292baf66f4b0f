"""The sheet's sentences. The briefing uses the same ones."""

import numpy as np

from .....ui.findings import Finding
from .....ui.words import count, number, percent
from ....core.methods.change.compstat import CITY, TOTAL, Movement, Sheet
from ....core.methods.change.sheet_window import YEAR_TO_DATE, Window
from ....core.space.naming import at_place
from ...alerts.layers import plural
from ...shared.report import (
    EXPLAINED,
    NO_HISTORY,
    about,
    half_recorded,
    is_or_are,
    late_reports,
    lost_locations,
    offence_name,
    rate_change,
    redrawn_areas,
    relabelled_offences,
    signed,
    still_to_come,
    unreported_areas,
)
from ..layers import NamedSheet

FEWEST_FOR_A_PERCENTAGE = 20  # in a sentence; of fewer, it would make much of little
_FEW_OFFENCES = 2


def period(window: Window) -> str:
    """`the last 28 days`, `the year to date` or `Feb 2025`."""
    if window.name == YEAR_TO_DATE:
        return "the year to date"
    is_one_month_or_more = len(window.periods) == 1 and window.periods.unit != "week"
    return window.periods.span if is_one_month_or_more else f"the last {window.name}"


def period_before(window: Window) -> str:
    """`the 28 days before`."""
    return f"the {window.name.removeprefix('1 ')} before"


def earlier_period(window: Window) -> str:
    """What follows the earlier count of a window's test."""
    return "last year" if window.yearly else f"in {period_before(window)}"


def figures(movement: Movement) -> str:
    """`14 in the last 28 days, against 6 in the 28 days before and a usual 5.2`."""
    window, now, earlier = movement.window, number(movement.count), number(movement.earlier)
    if window.name == YEAR_TO_DATE:
        return f"{now} so far this year, against {earlier} last year"
    if movement.lasting:
        return f"{now} in {period(window)}, against a usual {about(movement.usual)} and {earlier} last year"
    usual = (
        f" and a usual {about(movement.usual)}"
        if np.isfinite(movement.usual) and not window.relabelled[movement.column]
        else ""
    )
    return f"{now} in {period(window)}, against {earlier} {earlier_period(window)}{usual}"


def subject(named: NamedSheet, movement: Movement) -> str:
    """A total of only one or two offences is not called crime, unless naming them could point to a home."""
    if movement.column != TOTAL:
        return offence_name(named.names.kinds[movement.column - 1])
    is_private_cell = movement.row != CITY and named.names.nameable_in is not None
    if is_private_cell or not 0 < len(named.names.kinds) <= _FEW_OFFENCES:
        return "Crime"
    first, *others = map(offence_name, named.names.kinds)
    return f"{first} and {mid_sentence(others[0])} together" if others else first


def mid_sentence(subject: str) -> str:
    """With a small first letter, unless it begins with an abbreviation."""
    return subject if subject[:2].isupper() else subject[0].lower() + subject[1:]


def counted(named: NamedSheet) -> str:
    """What the totals are of: `incidents`, or `robberies` where that is the only offence."""
    kinds = named.names.kinds
    return plural(kinds[0]) if len(kinds) == 1 else f"{named.incidents.noun}s"


def sentence(named: NamedSheet, movement: Movement, within: int = CITY) -> str:
    """It names the area, unless that is the row `within` which it is told. Only a firm movement is "up" or "down"."""
    what = subject(named, movement)
    where = "" if movement.row == within else f" {at_place(named.places[movement.row])}"
    if movement.row == CITY and named.sheet.inside_areas:
        where = " in the areas"
    if not movement.firm:
        return f"{what}{where}: {figures(movement)}."
    of_usual = movement.lasting and movement.window.name != YEAR_TO_DATE
    base = movement.usual if of_usual else movement.earlier
    moved = "up" if movement.sign > 0 else "down"
    if base >= FEWEST_FOR_A_PERCENTAGE:
        moved += f" {percent(abs(movement.count / base - 1))}{' on its usual level' if of_usual else ''}"
    return f"{what} {is_or_are(what)} {moved}{where}: {figures(movement)}."


def item(named: NamedSheet, movement: Movement) -> Finding:
    shapes = named.shapes(np.array([movement.row]))
    return Finding(
        kind="rise" if movement.sign > 0 else "fall",
        sentence=sentence(named, movement),
        offence="" if movement.column == TOTAL else named.names.kinds[movement.column - 1],
        place="" if movement.row == CITY else named.places[movement.row],
        shape=None if shapes is None else shapes[0],
        when=movement.window.periods.span,
        count=movement.count,
        usual=movement.usual,
        p=movement.q,
        status="lasting" if movement.lasting else "firm" if movement.firm else "worth watching",
    )


def total(named: NamedSheet, window: Window) -> str:
    """The headline count of a window, with its plain change and its verdict."""
    sheet, now = named.sheet, window.count[CITY, TOTAL]
    name = "The year to date" if window.name == YEAR_TO_DATE else f"The last {window.name.removeprefix('1 ')}"
    told = f"{name} ({window.periods.span}): {count(now, named.incidents.noun)}"
    if sheet.inside_areas:
        whole = sheet.window(window.name)
        told += f" in the areas, of the whole city's {number(whole.count[CITY, TOTAL])}"
    comparison = window.comparison
    if comparison is None or np.isnan(window.tests.q[CITY, TOTAL]):
        return f"{told}, with nothing earlier to compare."

    earlier, change = window.against[CITY, TOTAL], rate_change(comparison)
    if earlier and len(set(comparison.windows.days)) > 1:
        change = f"{signed(now / earlier)} in the count, and {change}"
    told += f", against {number(earlier)} {'last year' if window.yearly else 'before'}. That is {change}"
    if doubt := half_recorded(comparison, named.names.filtered):
        return f"{told}: {_verdict(sheet.headline, window)}. {doubt}."
    unproven = f" {NO_HISTORY}" if window.tests.direction[CITY, TOTAL] and not comparison.history else ""
    return f"{told}: {_verdict(sheet.headline, window)}.{unproven}"


def _verdict(sheet: Sheet, window: Window) -> str:
    movement = sheet.verdict(window, CITY, TOTAL)
    if movement is None:
        explanation = window.tests.explanation[CITY, TOTAL]
        return f"no clear change, as {EXPLAINED[explanation]}" if explanation else "no clear change"
    way = "up" if movement.sign > 0 else "down"
    if not movement.lasting:
        return f"{way} beyond chance"
    if window.name == YEAR_TO_DATE:
        return f"{way}, and far from the usual {about(movement.usual)} too"
    noun = "rise" if movement.sign > 0 else "fall"
    return f"a lasting {noun}, from a usual {about(movement.usual)} and last year's {number(movement.earlier)}"


def cautions(named: NamedSheet) -> list[str]:
    """What to bear in mind, each only where it applies."""
    sheet = named.sheet.headline
    late = late_reports(sheet.ledger) if sheet.looks_lower else []
    comparisons = [window.comparison for window in named.sheet.windows if window.comparison]
    lost = [told for comparison in comparisons for told in lost_locations(comparison)]
    return [*late, *reports_to_come(sheet), *gaps_in_the_figures(named), *lost[:1]]


def reports_to_come(sheet: Sheet) -> list[str]:
    newest = sheet.windows[0]
    return still_to_come(newest.to_come, newest.periods)


def gaps_in_the_figures(named: NamedSheet) -> list[str]:
    """The areas that the totals leave out, and the offences that are not compared."""
    windows = named.sheet.headline.windows
    comparisons = [window.comparison for window in windows if window.comparison]
    unreported = dict.fromkeys(told for comparison in comparisons for told in unreported_areas(comparison, named.areas))
    incomparable = np.any([~window.comparable[1:] for window in windows], axis=0)
    redrawn = np.any([comparison.redrawn for comparison in comparisons], axis=0)
    return [*unreported, *redrawn_areas(redrawn, named.areas), *relabelled_offences(incomparable, named.names.kinds)]
