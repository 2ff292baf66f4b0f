"""The incidents and offence groups that `compstat` counts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.errors import listed
from ...core.house_style import house_style
from ...core.methods.change.compstat import to_the_weeks_end, widest_windows
from ...core.methods.change.ledger import Ledger
from ...core.records.offences import Offence, OffenceGroups
from ...core.records.values import Labels
from ...core.time.periods import WEEKDAYS, coarser, day_label
from ...layers.incidents import IncidentRows
from ...layers.reading.categories import read_offences
from ...layers.reading.offence_table import given_offences
from ...layers.run import Run
from ..shared.layers import Names
from ..shared.read import YEAR_HISTORY_DAYS, needed_rows, read_city, read_ledger
from ..shared.report import offence_name

_MOST_NAMED = 3  # offences, in a heading


@dataclass(frozen=True, kw_only=True)
class SheetInputs:
    incidents: IncidentRows  # one for each of the ledger's entries
    ledger: Ledger
    names: Names
    offences: Sequence[Offence]


def read_sheet(run: Run) -> SheetInputs:
    city = read_city(run, YEAR_HISTORY_DAYS)
    run.subject = period_heading(run, city.incidents)
    every_day = city.incidents.recorded()
    recorded = to_the_weeks_end(every_day, house_style().week_ends)
    if len(recorded) < len(every_day):
        weekday, last_day = WEEKDAYS[recorded.seasons[-1]], day_label(recorded.starts[-1])
        run.note(f"The agency's week ends on {weekday}, so the figures run to {last_day}.")
    city = needed_rows(city, recorded, widest_windows(recorded))
    offences = read_offences(run, city.incidents)
    if offences and not run.given("FILTER"):
        offences = _with_every_priority_offence(run, offences)
    groups = offences.groups if offences else []
    days = np.array([offence.relabelled_on for offence in groups], "datetime64[D]") if groups else None
    ledger, names = read_ledger(run, city, recorded, offences.labels if offences else None, relabelled_on=days)
    return SheetInputs(incidents=city.incidents, ledger=ledger, names=names, offences=groups)


def period_heading(run: Run, city: IncidentRows) -> str:
    """The period that a sheet or a briefing is of. The agency's name stands above it."""
    now = to_the_weeks_end(city.recorded(), house_style().week_ends)[-1:]
    if not len(now):
        return ""
    period = now.span
    if not coarser(now.unit, "week"):
        last_day = now.stops[0] - np.timedelta64(1, "D")
        period = f"The week to {WEEKDAYS[last_day.item().weekday()]} {day_label(last_day)}"
    if not run.given("FILTER"):
        return period
    offences = read_offences(run, city)
    names = [offence_name(name) for name in offences.labels.names] if offences else []
    return f"{period}. Selected incidents only" + (f": {listed(names)}" if 0 < len(names) <= _MOST_NAMED else "")


def _with_every_priority_offence(run: Run, offences: OffenceGroups) -> OffenceGroups:
    """One that the agency's table lists has its row, though there has been none."""
    if (given := given_offences(run)) is None:
        return offences
    present = {offence.group: offence for offence in offences.groups}
    listed = [each for each in given.table.groups if each.priority or each.group in present]
    groups = list(({offence.group: offence for offence in listed} | present).values())
    sections = list(dict.fromkeys(offence.section for offence in groups))
    groups.sort(key=lambda offence: sections.index(offence.section))
    names = [offence.group for offence in groups]
    new_code = np.array([names.index(name) for name in offences.labels.names])
    return OffenceGroups(Labels(new_code[offences.labels.codes], names), groups)
