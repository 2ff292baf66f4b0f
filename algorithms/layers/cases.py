"""Single incidents as an alert, a bulletin and a profile show them: numbered alike in a list, on a timeline and a map.

All of it may be handed out. A place is a block, a dot is blurred, and an offence that could point to one household
is not named. The cases of a sensitive series have their block only where that block holds a series of its own.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from ...ui.charts import Lines, Pins, Series, Shapes
from ...ui.findings import Table
from ...ui.styles import HOT, INK, Class, Style
from ..core.house_style import clock, distance
from ..core.records.offences import OffenceGroups
from ..core.records.privacy import lie_apart, nameable
from ..core.space.naming import ROUGH_METRES
from ..core.time.periods import WEEKDAYS, Periods, coarser, day_label, period_numbers
from .incidents import IncidentRows
from .results import Columns, Layer

BLUR_METRES = 50  # several houses wide, so that a dot points at none
UNNAMED_OFFENCE = "Other"
_LABEL_HOURS, _LABELS_ACROSS = 2.5, 30  # about the height of a timeline's label, and how many fit side by side
_UNNAMED_BLOCK = "Not shown"
_DOTS = Style(
    "count",
    "Incidents",
    (Class("1 incident", INK, lower=1, upper=1, size=1.6), Class("2 or more", INK, lower=2, upper=np.inf, size=2.8)),
)


@dataclass(frozen=True, eq=False)
class CaseList:
    """Some incidents, in the order in which they are numbered."""

    incidents: IncidentRows
    offences: list[str]  # one for each; empty where the run has no categories
    sensitive: np.ndarray | None = None  # which of them the page shows to be a sexual, domestic or child offence

    @classmethod
    def of(
        cls,
        incidents: IncidentRows,
        rows: np.ndarray,
        offences: OffenceGroups | None,
        *,
        headed_sensitive: bool = False,
    ) -> "CaseList":
        """The incidents at positions `rows`, which keep that order. `offences` is that of all `incidents`.

        `headed_sensitive` says that the page's own heading tells of a sensitive offence.
        """
        cases = incidents.take(np.asarray(rows, int))
        by_heading = np.full(len(cases), headed_sensitive or incidents.gazetteer.is_sensitive())
        if offences is None:
            return cls(cases, [], by_heading)
        codes = offences.labels.codes[rows]
        shown = nameable(codes, offences.sensitive, cases.whereabouts)
        names = [offences.labels.names[code] if shown[code] else UNNAMED_OFFENCE for code in codes.tolist()]
        return cls(cases, names, by_heading | (shown & offences.sensitive)[codes])

    def __len__(self) -> int:
        return len(self.incidents)

    @cached_property
    def withheld(self) -> np.ndarray:
        """The sensitive ones on a block that has them at fewer than three places."""
        withheld = np.zeros(len(self), bool)
        if self.sensitive is None or not self.sensitive.any():
            return withheld
        blocks = np.array(self.incidents.blocks(), object)
        for block in set(blocks[self.sensitive]):
            here = self.sensitive & (blocks == block)
            withheld[here] = not lie_apart(self.incidents.whereabouts[here])
        return withheld

    @property
    def blocks(self) -> list[str]:
        """Each one's block or street, unless that could point to a household."""
        return [_UNNAMED_BLOCK if hide else block for block, hide in zip(self.incidents.blocks(), self.withheld)]

    @property
    def _blur(self) -> int:
        return ROUGH_METRES if self.withheld.any() else BLUR_METRES

    @property
    def blurred(self) -> np.ndarray:
        """Each one's x and y, rounded so that it points at no house, nor at a block that is not shown."""
        return np.round(self.incidents.xy / self._blur) * self._blur

    @property
    def blur_caption(self) -> str:
        return f"Incidents are drawn to the nearest {distance(self._blur)}."

    def table(self, title: str, caption: str = "", most_rows: int = 60, **further: list[str]) -> Table:
        """Number, id, date, time, offence and block, and any `further` columns. A column with nothing is left out."""
        cases = self.incidents
        columns = {
            "No.": list(range(1, len(self) + 1)),
            "Id": cases.case_ids,
            "Date": self._dates(),
            "Time": [clock(time.hour, time.minute) for time in cases.times.tolist()] if cases.has_hours else [],
            "Offence": self.offences,
            "Block": self.blocks,
            "Count": cases.counts.tolist() if (cases.counts != 1).any() else [],
            **further,
        }
        return Table(
            title,
            {heading: cells for heading, cells in columns.items() if any(cells)},
            caption,
            places=shapely.points(self.blurred),
            most_rows=most_rows,
            incidents=list(cases.ids[:, None]),
        )

    def _dates(self) -> list[str]:
        times, resolution = self.incidents.times, self.incidents.resolution
        if coarser(resolution, "day"):
            return Periods(resolution, period_numbers(times, resolution)).labels
        weekdays = Periods("day", period_numbers(times, "day")).seasons
        return [f"{WEEKDAYS[weekday][:3]} {day_label(time)}" for weekday, time in zip(weekdays, times)]

    def dots(self) -> Shapes:
        """For a close-up: a dot on each spot, larger where it holds several."""
        spots, spot = np.unique(self.blurred, axis=0, return_inverse=True)
        counts = np.bincount(spot.ravel(), self.incidents.counts, len(spots))
        return Shapes(shapely.points(spots), {"count": counts}, _DOTS)

    def pins(self, colour: str = HOT) -> Pins:
        """Their numbers, for a map."""
        return Pins(shapely.points(self.blurred), self.blocks, colour, incidents=list(self.incidents.ids[:, None]))

    def timeline(self, title: str, caption: str = "", *, numbered: bool = True) -> Lines:
        """Each one at its date, and at its hour where that is known. Otherwise a day's cases are stacked."""
        cases = self.incidents
        days = cases.times.astype("datetime64[D]")
        if cases.has_hours:
            heights = (cases.times - days) / np.timedelta64(1, "h")
            ticks = {float(hour): clock(hour) for hour in range(0, 25, 6)}
        else:
            order = np.argsort(days, kind="stable")
            heights = np.empty(len(self))
            heights[order] = 1 + np.arange(len(self)) - np.searchsorted(days[order], days[order])
            ticks = {}
        numbers = _shared_labels(days, heights, _LABEL_HOURS if cases.has_hours else 0) if numbered else []
        series = Series("", heights, colour=HOT, look="points", point_labels=numbers)
        return Lines(title, days, [series], y_ticks=ticks, y_label="" if ticks else "Cases", caption=caption)

    def layer(self, title: str, style: Style) -> Layer:
        """Id, date, category and block only, at their own points. It carries none of the input's other columns."""
        columns: Columns = {
            "id": ("Id", self.incidents.case_ids),
            "date": ("Date", self.incidents.times),
            "category": ("Offence", self.offences or [""] * len(self)),
            "block": ("Block", self.incidents.blocks()),
        }
        return Layer(title, columns, shapely.points(self.incidents.xy), style, dimension=0)


def _shared_labels(days: np.ndarray, heights: np.ndarray, label_height: float) -> list[str]:
    """Each point's number. Points so close that their numbers would collide share a label, such as `3, 4`."""
    along = days.astype(float)
    label_width = np.ptp(along) / _LABELS_ACROSS if len(days) else 0
    numbers: dict[int, list[str]] = {}  # by the point that bears the label
    for at in range(len(days)):
        close = (np.abs(along - along[at]) <= label_width) & (np.abs(heights - heights[at]) <= label_height)
        bearer = next((other for other in numbers if close[other]), at)
        numbers.setdefault(bearer, []).append(str(at + 1))
    labels = [numbers.get(at, []) for at in range(len(days))]
    return [", ".join(label) if len(label) <= 3 else f"{label[0]} and {len(label) - 1} more" for label in labels]
