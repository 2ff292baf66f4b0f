"""What goes on the first page of a briefing, for the city or for one area. A commander gives it a minute."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..change.compstat import CITY, TOTAL, Movement, Sheet
from ..change.sheet_window import YEAR_TO_DATE

_ALERTS, _RISES, _FALLS, _PLACES = 4, 4, 2, 5  # as many as fit on the page
_PLACES_WITH_ROOM = 10  # on a page with no offence table; or on an area's, where that saves a nearly blank second page
# A spree brought 2.3 more incidents in the next week, and the other kinds of alert 0.1 to 1.2, over 184 real alerts.
_WEIGHT_OF_NO_SPREE = 0.3
_LEAST_SHARE_OF_A_PLACE, _MANY_AT_A_PLACE = 0.2, 50  # of its incidents, for an area to have a part in it; by eye
_WEIGHT_OF_OLD_NEWS = 0.5  # chosen by eye
# A priority offence's year is worth a word, whatever its test says, when it is up by so much, by so many, and by such
# a share of all harm. Chosen by eye on Atlanta's homicides.
_HEAVY_STEP, _HEAVY_COUNT, _HEAVY_SHARE_OF_HARM = 0.2, 10, 0.05


@dataclass(frozen=True, kw_only=True)
class AlertFacts:
    """What ranks an alert."""

    areas: Collection[int]  # the positions of those that it lies in
    column: int = TOTAL  # that of its offence on the sheet
    is_new: bool
    is_spree: bool
    excess: float  # its incidents beyond the usual number
    harm: float  # of one of them

    @property
    def weight(self) -> float:
        """Harm and size together, on the scale of `Sheet.weight`: an alert is one week's news."""
        kind = 1.0 if self.is_spree else _WEIGHT_OF_NO_SPREE
        age = 1.0 if self.is_new else _WEIGHT_OF_OLD_NEWS
        return self.excess * self.harm * kind * age


@dataclass(frozen=True, kw_only=True)
class Agenda:
    """Alerts and places are positions in their tools' own lists. At most one of the two leads is set."""

    row: int  # of the sheet: 0 for the city
    leading_movement: Movement | None = None
    leading_alert: int | None = None
    rises: Sequence[Movement] = ()  # firm, and told in full
    other_priority_rises: Sequence[Movement] = ()  # firm, and told in a few words
    to_watch: Sequence[Movement] = ()  # rises of priority offences that may be chance
    untold_rises: int = 0
    falls: Sequence[Movement] = ()
    alerts: list[int]
    more_alerts: int
    places: list[int]


def briefing(
    sheet: Sheet | None, alerts: list[AlertFacts], place_areas: Sequence[Collection[int]], area: int | None = None
) -> Agenda:
    """Choose what page one says, and what it leads with.

    Each rise and alert weighs its excess of incidents a week times the harm of one. The weightiest leads; so may a
    fall of all crime. No rise of a priority offence is left out.

    Parameters
    ----------
    sheet : Sheet or None
        The result of `compstat`.
    alerts : list of AlertFacts
    place_areas : sequence
        For each place of the patrol plan, in order of rank: the areas that it lies in.
    area : int, optional
        The area whose page it is. Without it, the city's.

    Returns
    -------
    Agenda
    """
    own_alerts = [at for at, alert in enumerate(alerts) if area is None or area in alert.areas]
    own_alerts.sort(key=lambda at: -alerts[at].weight)
    shown_alerts = own_alerts[:_ALERTS]
    own_places = [at for at, own in enumerate(place_areas) if area is None or area in own]
    has_table = sheet is not None and len(sheet.offences) > 1
    has_room = not has_table or (area is not None and len(own_places) <= _PLACES_WITH_ROOM)
    agenda = Agenda(
        row=CITY if area is None else area + 1,
        leading_alert=next(iter(shown_alerts), None),
        alerts=sorted(shown_alerts),
        more_alerts=len(own_alerts) - len(shown_alerts),
        places=own_places[: _PLACES_WITH_ROOM if has_room else _PLACES],
    )
    if sheet is None:
        return agenda

    only_row = None if area is None else agenda.row
    rises = sheet.movements(1, only_row)
    firm = [rise for rise in rises if rise.firm]
    falls = [fall for fall in sheet.movements(-1, only_row) if fall.firm and fall.row == agenda.row]

    def is_of_all_crime(movement: Movement) -> bool:
        return (movement.row, movement.column) == (agenda.row, TOTAL)

    weightiest = max([*firm, *filter(is_of_all_crime, falls)], key=sheet.weight, default=None)
    leading_alert = _leading_alert(sheet, weightiest, {at: alerts[at] for at in shown_alerts})

    # All crime is always told in full. What an alert tells needs no sentence of its own.
    fresh = [rise for rise in firm if not any(_is_same_news(rise, alerts[at]) for at in shown_alerts)]
    in_full = sorted(fresh, key=lambda rise: not is_of_all_crime(rise))[:_RISES]
    with_priority = [rise for rise in rises if sheet.has_priority(rise.column) and rise not in in_full]
    cells_told = {(rise.row, rise.column) for rise in rises}
    heavy_years = _heavy_years(sheet.headline if area is None else sheet, agenda.row)
    return replace(
        agenda,
        leading_movement=weightiest if leading_alert is None else None,
        leading_alert=leading_alert,
        rises=in_full,
        other_priority_rises=[rise for rise in with_priority if rise.firm],
        to_watch=[
            *(year for year in heavy_years if (year.row, year.column) not in cells_told),
            *(rise for rise in with_priority if not rise.firm),
        ],
        untold_rises=sum(rise not in in_full and rise not in with_priority for rise in fresh),
        falls=sorted(falls, key=lambda fall: not is_of_all_crime(fall))[:_FALLS],
    )


def areas_sharing(areas: np.ndarray) -> set[int]:
    """From the area of each incident at a place: the areas whose packs should hold it. It may straddle a border."""
    sizes = np.bincount(areas[areas >= 0])
    least = min(_LEAST_SHARE_OF_A_PLACE * sizes.sum(), _MANY_AT_A_PLACE)
    return set(np.flatnonzero((sizes >= least) & (sizes > 0)).tolist())


def _leading_alert(sheet: Sheet, rival: Movement | None, ranked: dict[int, AlertFacts]) -> int | None:
    """The weightiest alert, if it outweighs the sheet's rival. Or else one that is the same news, and says more."""
    for at, alert in ranked.items():
        if rival is None or alert.weight > sheet.weight(rival) or _is_same_news(rival, alert):
            return at
    return None


def _is_same_news(movement: Movement, alert: AlertFacts) -> bool:
    """Whether an alert holds half or more of a rise."""
    is_same_place = movement.row == CITY or movement.row - 1 in alert.areas
    is_same_offence = movement.column in (TOTAL, alert.column) or (alert.column == TOTAL and movement.row != CITY)
    excess = movement.count - np.fmin(movement.usual, movement.earlier)
    return bool(movement.sign > 0 and is_same_place and is_same_offence and 2 * alert.excess >= excess)


def _heavy_years(sheet: Sheet, row: int) -> list[Movement]:
    """Priority offences whose year to date adds much harm. Homicides are too few for a test, and too grave to omit."""
    year = sheet.window(YEAR_TO_DATE)
    count, last_year = year.count[row], year.last_year[row]
    excess = count - last_year
    harm_last_year = last_year[1:] @ sheet.harm[1:]
    is_heavy = (
        year.comparable
        & (year.tests.explanation[row] == "")
        & (excess >= _HEAVY_STEP * last_year)
        & (excess >= _HEAVY_COUNT)
    )
    is_heavy &= excess * sheet.harm >= _HEAVY_SHARE_OF_HARM * harm_last_year
    return [
        Movement(window=year, row=row, column=column, sign=1, lasting=False, q=year.tests.q[row, column], firm=False)
        for column in np.flatnonzero(is_heavy).tolist()
        if sheet.has_priority(column)
    ]
