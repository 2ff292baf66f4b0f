"""The rows of the offence table: the groups in the agency's order, with the totals of their sections."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...records.offences import Offence


@dataclass(frozen=True, kw_only=True)
class Line:
    """One row of the offence table."""

    role: Literal["offence", "rest of section", "section", "all"]
    name: str  # of the offence or the section
    columns: list[int]  # those of the sheet that it sums

    @property
    def column(self) -> int:
        """The column of the sheet that it shows, or -1 where it sums several."""
        return self.columns[0] if len(self.columns) == 1 else -1

    def of(self, values: np.ndarray) -> np.ndarray:
        """Its figure, from one row of the sheet."""
        return values[self.columns].sum(axis=0)

    def can_be_compared(self, comparable: np.ndarray, offences: Sequence[Offence]) -> bool:
        """Given which columns can. A sum can too, if it holds every label that changed on the same day."""
        days = {offences[column - 1].relabelled_on for column in self.columns if not comparable[column]}
        changed_then = {kind + 1 for kind, offence in enumerate(offences) if offence.relabelled_on in days}
        return not days or (len(self.columns) > 1 and changed_then <= set(self.columns))


def offence_lines(offences: Sequence[Offence], sizes: np.ndarray, most: int, moved: Collection[int] = ()) -> list[Line]:
    """Every priority offence, then those that `moved`, and then the largest, up to `most`.

    The rest of each section share a line. `sizes` has an entry for each offence. One of size 0 is left out, unless it
    has priority.
    """
    listed = [kind for kind, offence in enumerate(offences) if offence.priority or sizes[kind]]
    by_claim = sorted(listed, key=lambda kind: (not offences[kind].priority, kind not in moved, -sizes[kind]))
    named = {kind for rank, kind in enumerate(by_claim) if rank < most or offences[kind].priority}
    sections = list(dict.fromkeys(offences[kind].section for kind in listed))

    lines: list[Line] = []
    for section in sections:
        members = [kind for kind in listed if offences[kind].section == section]
        rest = [kind for kind in members if kind not in named]
        if len(rest) == 1:  # its own name takes no more room
            rest = []
        own = [
            Line(role="offence", name=offences[kind].group, columns=[kind + 1]) for kind in members if kind not in rest
        ]
        if own and rest:
            own.append(Line(role="rest of section", name=section, columns=[kind + 1 for kind in rest]))
        lines += own
        if not own or (len(own) > 1 and len(sections) > 1):
            lines.append(Line(role="section", name=section, columns=[kind + 1 for kind in members]))
    return [*lines, Line(role="all", name="", columns=[0])]
