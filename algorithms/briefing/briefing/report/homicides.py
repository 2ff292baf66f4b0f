"""The week's homicides, one by one."""

from collections import Counter

import numpy as np

from ....change.compstat.layers import NamedSheet
from ....core.house_style import clock
from ....core.methods.change.compstat import CITY
from ....core.time.periods import WEEKDAYS, Periods, coarser, day_label, period_numbers
from ..layers import Gathered

_MOST = 40  # a table of counts can hold many more, and then it has nothing to list


def homicides(gathered: Gathered, row: int) -> list[str]:
    """Those of the newest window, and any since it ended. Records of one time and place share a line."""
    named = gathered.named
    if named is None or (gathered.placed is None and not named.incidents.has_hours):
        return []
    ledger, newest = named.sheet.ledger, named.sheet.windows[0].periods
    entries = ledger.entries
    kinds = [kind for kind, name in enumerate(named.names.kinds) if gathered.is_homicide(name)]
    rows = np.flatnonzero(entries.times >= newest.starts[0])
    rows = rows[np.isin(entries.kind[rows], kinds) & (entries.counts[rows] > 0)]
    if row != CITY:
        rows = rows[entries.area[rows] == row - 1]
    elif named.sheet.inside_areas:
        rows = rows[entries.area[rows] >= 0]
    if len(rows) > _MOST or coarser(newest.unit, "month"):
        return []

    records: Counter[tuple[np.datetime64, str]] = Counter()
    for at in rows.tolist():
        records[entries.times[at], _where(gathered, named, at, with_area=row == CITY)] += int(entries.counts[at])
    lines = []
    for (time, place), size in sorted(records.items()):
        remarks = [f"{size} records"] if size > 1 else []
        remarks += ["since the figures closed"] if time >= newest.stops[-1] else []
        lines.append(f"{_when(named, time)}: {place}" + (f" ({'; '.join(remarks)})." if remarks else "."))
    return lines


def _when(named: NamedSheet, time: np.datetime64) -> str:
    resolution = named.incidents.resolution
    if coarser(resolution, "day"):
        return Periods(resolution, period_numbers(np.array([time]), resolution)).span
    moment = time.astype("datetime64[s]").item()
    day = f"{WEEKDAYS[moment.weekday()][:3]} {day_label(time, year=False)}"
    return f"{day}, {clock(moment.hour, moment.minute)}" if named.incidents.has_hours else day


def _where(gathered: Gathered, named: NamedSheet, at: int, *, with_area: bool) -> str:
    """Its block, unless its group holds domestic or child killings; and its area."""
    entries, placed, areas = named.sheet.ledger.entries, gathered.placed, named.areas
    is_private = named.sheet.offences[entries.kind[at]].sensitive
    parts = []
    if placed is not None and not is_private:
        position = np.flatnonzero(placed.rows == named.incidents.rows[at])
        parts += placed.take(position).blocks() if len(position) else []
    if areas and areas.cells is None and entries.area[at] >= 0 and (with_area or not parts):
        name = areas.names[entries.area[at]]
        parts += [] if any(name in block for block in parts) else [name]
    return ", ".join(parts) or ("place withheld" if is_private else "no location, or outside the areas")
