"""The agency's offence table: the one that was given or saved, with a guess for each label that it lacks."""

from dataclasses import dataclass

import numpy as np

from ....core.errors import UserError
from ....core.records.agency import Agency
from ....core.records.handovers import find_handovers
from ....core.records.offences import Offence, OffenceTable
from ....core.records.values import Labels
from ....layers.incidents import IncidentRows
from ....layers.reading.handovers import kinship
from ....layers.reading.offence_table import given_offences, usual_offences
from ....layers.run import Run
from ..layers import LabelChange

_MOST_LABELS = 5000


@dataclass(frozen=True, kw_only=True)
class Tabled:
    table: OffenceTable
    rows: dict[str, int]  # by label
    unrecognised: list[str]
    changes: list[LabelChange]


def offence_table(run: Run, incidents: IncidentRows, field: str, earlier: Agency | None) -> Tabled:
    if not field:
        return Tabled(table=OffenceTable({}), rows={}, unrecognised=[], changes=[])
    labels = incidents.labels(field)
    if len(labels.names) > _MOST_LABELS:
        raise UserError(
            f'"{field}" has {len(labels.names):,} different values, over the limit of {_MOST_LABELS:,}. Choose a '
            "column such as the type of offence as CATEGORY_FIELD."
        )
    given = given_offences(run)
    decided = given.table if given else earlier.offences if earlier else OffenceTable({})
    guessed = dict(usual_offences().guess(name for name in labels.names if decided.find(name) is None).rows)

    named = labels.codes >= 0
    changes = []
    for handover in find_handovers(Labels(labels.codes[named], labels.names), incidents.times[named], kinship):
        stopped, started = ([labels.names[at] for at in side] for side in (handover.stopped, handover.started))
        changes.append(LabelChange(day=handover.day, stopped=stopped, started=started))
        if handover.is_one_series:
            members = [*started, *stopped]
            leader = next(filter(None, map(decided.find, members)), None) or guessed[members[0]]
            guessed |= {label: leader for label in members if label in guessed}

    sizes = np.bincount(labels.codes[named], minlength=len(labels.names))
    table = _with_groups_together({**decided.rows, **_in_line(guessed, decided)})
    alone = [label for label, each in guessed.items() if each.group == label and not usual_offences().recognise(label)]
    return Tabled(table=table, rows=dict(zip(labels.names, sizes.tolist())), unrecognised=alone, changes=changes)


def _in_line(guessed: dict[str, Offence], decided: OffenceTable) -> dict[str, Offence]:
    """A new label of a group that the agency has already takes the agency's section, harm and flags."""
    groups = {group.group: group for group in decided.groups}
    return {label: groups.get(offence.group, offence) for label, offence in guessed.items()}


def _with_groups_together(rows: dict[str, Offence]) -> OffenceTable:
    order = {group.group.casefold(): rank for rank, group in enumerate(OffenceTable(rows).groups)}
    return OffenceTable(dict(sorted(rows.items(), key=lambda row: order.get(row[1].group.casefold(), len(order)))))
