"""What goes on the first page of a briefing, for the city or for one area. A commander gives it a minute."""

from dataclasses import dataclass

import numpy as np

from ...stats.significance import Z95
from ..change.compstat import YEAR_TO_DATE, Sheet, Window

_ALERTS, _RISES, _PLACES = 4, 2, 5


@dataclass(frozen=True)
class Ranked:
    """The alerts or the patrol places, the strongest first."""

    is_new: np.ndarray
    area: np.ndarray  # the position of each one's area, or -1

    def within(self, area: int | None) -> np.ndarray:
        return np.flatnonzero(np.full(len(self.area), area is None) | (self.area == area))


@dataclass(frozen=True)
class Agenda:
    row: int  # of the sheet: 0 for the city
    alerts: np.ndarray  # positions: the new ones first
    more_alerts: int
    rises: list[tuple[Window, int, int]]  # with each one's row and column of the sheet
    more_rises: int
    places: np.ndarray
    all_places: int
    new_places: int


def briefing(sheet: Sheet | None, alerts: Ranked, places: Ranked, area: int | None = None) -> Agenda:
    row, found, planned = 0 if area is None else area + 1, alerts.within(area), places.within(area)
    found = found[np.argsort(~alerts.is_new[found], kind="stable")]
    rises = _recent_rises(sheet, row if area is not None else None, alerts.area[found[:_ALERTS]] + 1) if sheet else []
    return Agenda(
        row,
        found[:_ALERTS],
        len(found[_ALERTS:]),
        rises[:_RISES],
        len(rises[_RISES:]),
        planned[:_PLACES],
        len(planned),
        int(places.is_new[planned].sum()),
    )


def _recent_rises(sheet: Sheet, only_row: int | None, alerted_rows: np.ndarray) -> list[tuple[Window, int, int]]:
    """One for each area, unless an alert there tells the same news.

    A rise over the whole year is not this week's news, and nor is a return to the usual level after a quiet spell.
    """
    told = set(alerted_rows[alerted_rows > 0].tolist()) if only_row is None else set()
    rises: list[tuple[Window, int, int]] = []
    for window, row, column in sorted(
        [(m.window, m.row, m.column) for m in sheet.movements(1)], key=lambda found: not found[2]
    ):
        usual = window.usual[row, column]
        recovered = window.count[row, column] < usual + Z95 * np.sqrt(usual)
        if window.name != YEAR_TO_DATE and only_row in (None, row) and row not in told and not recovered:
            if column or all(row != other for _, other, _ in rises):
                rises.append((window, row, column))
            told |= {row} if row and only_row is None else set()
    return rises
