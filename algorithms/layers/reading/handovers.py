"""Offences that were renamed midway through the records, as one series."""

import re

import numpy as np

from ...core.errors import quoted
from ...core.records.offences import OffenceGroups
from ...core.records.values import Labels
from ...core.time.periods import day_label
from ..rows import Rows
from ..run import Run
from .offence_table import given_offences, usual_offences
from .times import read_times

_MOST_LABELS = 1000


def with_handovers(run: Run, table: Rows, offences: OffenceGroups) -> OffenceGroups:
    """Groups that take over from each other are joined, unless the user's table keeps them apart.

    `offences` is of all the table's rows. Groups that changed and cannot be joined are marked as not comparable.
    """
    from ...core.records.handovers import find_handovers

    field, names = run.field("DATE_FIELD"), offences.labels.names
    if not field or not 1 < len(names) <= _MOST_LABELS:
        return offences
    dates = read_times(run, table, field, "year")
    known = dates.read & ~dates.stray
    if (end := run.date("END")) is not None:
        known &= dates.times < end + np.timedelta64(1, "D")
    given = given_offences(run)
    listed = {group.group for group in given.table.groups} if given else set()
    labels = Labels(offences.labels.codes[known], names)
    for handover in find_handovers(labels, dates.times[known], kinship):
        old, new = ([names[at] for at in side] for side in (handover.stopped, handover.started))
        change = f"About {day_label(handover.day)}, {quoted(new)} took over from {quoted(old)}"
        if handover.is_one_series and not listed.issuperset([*old, *new]):
            run.note(
                f"{change}, so they are counted as one. The offence table (OFFENCES) overrules this.", warning=True
            )
            offences = offences.joined([*new, *old], " / ".join(new))
        else:
            run.note(
                f"{change}, so none of these can be compared across that day. To count some as one, give them one "
                "group in the offence table (OFFENCES).",
                warning=True,
            )
            offences = offences.relabelled([*new, *old], handover.day)
    return offences


def kinship(label: str) -> str:
    """A label's usual group, or else its first word."""
    usual = usual_offences().recognise(label)
    return usual.group if usual else next(iter(re.findall(r"\w+", label.casefold())), label)
