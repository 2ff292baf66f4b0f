"""What the bulletin says. It never says that there will be another case, or that one person did them."""

import numpy as np
import shapely

from .....ui.words import count, percent
from ....change.alerts.layers import name_by_own_addresses, plural
from ....core.errors import listed
from ....core.house_style import distance
from ....core.methods.cases.likeness import Trait
from ....core.methods.cases.series_bulletin import CHANCES, FEW_CASES, Bulletin
from ....core.records.privacy import is_sensitive, lie_apart
from ....core.space.naming import at_place
from ....core.time.hours import hours_from
from ....core.time.periods import WEEKDAYS, day_label
from ....layers.cases import UNNAMED_OFFENCE
from ..layers import Series

CAUTION = "Likeness does not show that one person did these, and there may be no further case."
_BESIDE_METRES = 40
_LONGEST_TOLD_HOURS = 10  # a longer stretch is of no use to a shift


def place(series: Series) -> str:
    cases = series.cases.incidents
    return name_by_own_addresses(series.cases, shapely.multipoints(cases.xy).convex_hull.buffer(_BESIDE_METRES))


def offence(series: Series) -> str:
    """Empty unless all the cases are of one."""
    names = set(series.cases.offences)
    return names.pop() if len(names) == 1 and UNNAMED_OFFENCE not in names else ""


def lead(series: Series, found: Bulletin) -> str:
    what = plural(offence(series)) if offence(series) else "cases"
    days = series.cases.incidents.times.astype("datetime64[D]")
    length = int((days[-1] - days[0]) / np.timedelta64(1, "D")) + 1
    span = "" if found.weekdays is None else " on one day" if length == 1 else f" in {length:,} days"
    return f"{len(series.cases):,} {what}{span}, {at_place(place(series))}."


def _dated(day: np.datetime64) -> str:
    return f"{WEEKDAYS[day.astype('datetime64[D]').item().weekday()][:3]} {day_label(day, year=False)}"


def _rounded(metres: float) -> str:
    return distance(round(metres, -1))


def next_case(series: Series, found: Bulletin) -> list[str]:
    half, most = CHANCES
    lines = [
        f"Where: the chance is {percent(half)} within {_rounded(found.scatter.radius(half))} of the middle of the "
        f"cases, and {percent(most)} within {_rounded(found.scatter.radius(most))}."
    ]
    if not found.has_tempo:
        reason = "all fell within a day" if found.weekdays is not None else "are not dated to the day"
        lines.append(f"When: no span of days can be given, as the cases {reason}.")
    else:
        soon, late = (found.tempo.last_day(chance) for chance in CHANCES)
        lines.append(
            f"When: the chance is {percent(half)} by {_dated(soon)}, and {percent(most)} by {_dated(late)}. The last "
            f"case was on {_dated(found.tempo.last)}."
        )
        if series.now > late:
            lines.append(
                f"Those days have passed: the records run to {day_label(series.now)}. That means only that the "
                "usual gap has gone by, not that the series is over. Later cases may be among the other incidents."
            )
    if found.events < FEW_CASES:
        lines.append(f"With only {found.events} cases to go by, the zones and days are drawn wide, and are rough.")
    return lines


def _others(series: Series) -> str:
    return f"other {plural(offence(series))}" if offence(series) else "other incidents"


def hours(series: Series, found: Bulletin) -> list[str]:
    if found.hours is None:
        return []
    if found.hours.length > _LONGEST_TOLD_HOURS:
        return ["They keep to no clear hours."]
    within = round(found.hours.cases_within)
    share = f"All {within}" if within == found.events else f"{within} of the {found.events}"
    opening = f"By their time windows, about {share.lower()}" if found.has_windows else share
    usual = f", against {percent(found.hours.usual_share)} of {_others(series)}" if found.compared else ""
    doubt = "" if found.hours.stand_out else " That could be chance."
    return [f"{opening} fell from {hours_from(found.hours.first, found.hours.length)}{usual}.{doubt}"]


def days(found: Bulletin) -> list[str]:
    if found.weekdays is None:
        return []
    sizes = zip(WEEKDAYS, found.weekdays.round(1).tolist())
    lines = [f"By weekday: {', '.join(f'{day[:3]} {size:g}' for day, size in sizes if size)}."]
    if found.has_tempo:
        gaps = found.tempo.gaps
        mean, longest = gaps.mean(), round(gaps.max())
        every = count(round(mean), "day") if mean >= 1.5 else count(max(round(24 * mean), 1), "hour")
        extremes = f" The longest gap was {longest:,} days." if longest > max(round(mean), 1) else ""
        lines.append(f"On average they came {every} apart.{extremes}")
    return lines


def in_common(series: Series, found: Bulletin) -> list[str]:
    """The most unusual first."""
    shown = [trait for trait in found.traits if trait.shared and _may_be_named(series, trait)]
    lines = [_shared(series, trait) for trait in sorted(shown, key=lambda trait: trait.p)]
    # One that may not be named is passed over in silence, as to mention its field would be a hint.
    if unshared := [trait.field for trait in found.traits if not trait.shared]:
        lines.append(f"Nothing in common in {listed(unshared)}.")
    return lines


def _may_be_named(series: Series, trait: Trait) -> bool:
    return not is_sensitive(f"{trait.field} {trait.value}") or lie_apart(
        series.cases.incidents.whereabouts[trait.cases_with]
    )


def _shared(series: Series, trait: Trait) -> str:
    fact = f'{trait.field[0].upper()}{trait.field[1:]} is "{trait.value}" in {trait.cases_with.sum()} of {trait.known}'
    if np.isnan(trait.usual_share):
        return f"{fact}."
    usual = percent(trait.usual_share) if trait.usual_share >= 0.005 else "under 1%"
    nearby = f" and {percent(trait.nearby_share)} of those nearby" if trait.nearby_share > 2 * trait.usual_share else ""
    verdict = "is unusual" if trait.unusual else "could be chance"
    return f"{fact}, against {usual} of {_others(series)}{nearby}. That {verdict}."
