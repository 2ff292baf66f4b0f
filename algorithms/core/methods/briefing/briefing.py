"""What goes on the first page of a briefing, for the city or for one area. A commander gives it a minute."""

from dataclasses import dataclass

import numpy as np

from ..change.compstat import CITY, TOTAL, Movement, Sheet
from ..change.sheet_window import YEAR_TO_DATE

_ALERTS, _RISES, _FALLS, _PLACES = 4, 3, 2, 5  # as many as fit on the page
# A spree brought 2.3 more incidents in the next week, and the other kinds of alert 0.1 to 1.2, over 184 real alerts.
_WEIGHT_OF_NO_SPREE = 0.3
_WEIGHT_OF_OLD_NEWS = 0.5  # chosen by eye
# A priority offence's year is worth a word, whatever its test says, when it is up by so much, by so many, and by such
# a share of all harm. Chosen by eye on Atlanta's homicides.
_HEAVY_STEP, _HEAVY_COUNT, _HEAVY_SHARE_OF_HARM = 0.2, 10, 0.05


@dataclass(frozen=True, kw_only=True)
class AlertFacts:
    """What ranks an alert."""

    area: int  # the position of its area, or -1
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
    leading_movement: Movement | None
    leading_alert: int | None
    rises: list[Movement]  # firm, and told in full
    other_priority_rises: list[Movement]  # firm, and told in a few words
    to_watch: list[Movement]  # rises of priority offences that may be chance
    untold_rises: int
    falls: list[Movement]
    alerts: list[int]
    more_alerts: int
    places: list[int]


def briefing(sheet: Sheet | None, alerts: list[AlertFacts], place_areas: np.ndarray, area: int | None = None) -> Agenda:
    """Choose what page one says, and what it leads with.

    Each rise and alert weighs its excess of incidents a week times the harm of one. The weightiest leads; so may a
    fall of all crime. No rise of a priority offence is left out.

    Parameters
    ----------
    sheet : Sheet or None
        The result of `compstat`.
    alerts : list of AlertFacts
    place_areas : numpy.ndarray
        The area of each place of the patrol plan, in order of rank.
    area : int, optional
        The area whose page it is. Without it, the city's.

    Returns
    -------
    Agenda
    """
    own_row = None if area is None else area + 1
    rises = sheet.movements(1, own_row) if sheet else []
    falls = [fall for fall in sheet.movements(-1, own_row) if fall.firm] if sheet else []
    firm = [rise for rise in rises if rise.firm]
    firm.sort(key=lambda rise: (rise.row, rise.column) != (own_row or CITY, TOTAL))  # all crime is always told
    has_priority = [rise for rise in rises if sheet and sheet.has_priority(rise.column)]
    other_priority_rises = [rise for rise in firm[_RISES:] if rise in has_priority]
    to_watch = [rise for rise in has_priority if not rise.firm]
    if sheet:
        told = {(rise.row, rise.column) for rise in rises}
        heavy = _heavy_years(sheet.headline if own_row is None else sheet, own_row or CITY)
        to_watch = [*(year for year in heavy if (year.row, year.column) not in told), *to_watch]

    own_alerts = [at for at, alert in enumerate(alerts) if area in (None, alert.area)]
    own_alerts.sort(key=lambda at: -alerts[at].weight)
    falls_of_all = [fall for fall in falls if (fall.row, fall.column) == (own_row or CITY, TOTAL)]
    weightiest = max([*firm, *falls_of_all], key=sheet.weight, default=None) if sheet else None
    leading_alert = _leading_alert(
        alerts, own_alerts, weightiest, sheet.weight(weightiest) if sheet and weightiest else 0
    )

    falls_here = [fall for fall in falls if fall.row == (own_row or CITY) and fall not in falls_of_all]
    return Agenda(
        row=own_row or CITY,
        leading_movement=weightiest if leading_alert is None else None,
        leading_alert=leading_alert,
        rises=firm[:_RISES],
        other_priority_rises=other_priority_rises,
        to_watch=to_watch,
        untold_rises=len(firm[_RISES:]) - len(other_priority_rises),
        falls=[*falls_of_all, *falls_here][:_FALLS],
        alerts=sorted(own_alerts[:_ALERTS]),
        more_alerts=len(own_alerts[_ALERTS:]),
        places=[at for at, own in enumerate(place_areas.tolist()) if area in (None, own)][:_PLACES],
    )


def _leading_alert(
    alerts: list[AlertFacts], ranked: list[int], rival: Movement | None, rival_weight: float
) -> int | None:
    """The weightiest alert, if it outweighs the sheet's rival. Or else one that is the same news, and says more."""
    if not ranked or rival is None or alerts[ranked[0]].weight > rival_weight:
        return next(iter(ranked), None)
    for at in ranked:
        is_same_place = rival.row in (CITY, alerts[at].area + 1)
        is_most_of_it = 2 * alerts[at].excess >= rival.count - min(rival.usual, rival.earlier)
        if rival.sign > 0 and is_same_place and is_most_of_it and rival.column in (TOTAL, alerts[at].column):
            return at
    return None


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
