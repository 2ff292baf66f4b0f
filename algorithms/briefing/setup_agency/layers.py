"""What the set-up found, and its offence table as a layer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.methods.briefing.setup_agency import RecordsCheck
from ...core.methods.prepare.ledger import Ledger
from ...core.records.agency import Agency
from ...core.records.lapses import Lapses
from ...core.records.offences import FLAGS
from ...core.time.periods import Periods
from ...layers.results import Layer

FLAG_NAMES = {"priority": "Priority", "police_led": "Police-led", "sensitive": "Sensitive"}


@dataclass(frozen=True, kw_only=True)
class LabelChange:
    day: np.datetime64
    stopped: Sequence[str]
    started: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class SetUp:
    agency: Agency
    check: RecordsCheck
    older_rows: int  # scattered before the months that were checked
    ledger: Ledger | None  # of exports
    columns: Mapping[str, Sequence[str]]  # by role, as the records themselves name them
    label_rows: Mapping[str, int]
    unrecognised: Sequence[str]  # labels that stand alone because the guess did not know them
    label_changes: Sequence[LabelChange]
    gaps: Periods
    area_names: Sequence[str]
    lapses: Lapses | None
    points: np.ndarray  # some of the incidents, in the working CRS
    zone_doubt: str


def offences(found: SetUp) -> Layer:
    """A row for each label, in the order of the sheet."""
    rows = found.agency.offences.rows
    columns = {
        "category": ("Label in the records", np.array(list(rows), object)),
        "group": ("Group", np.array([offence.group for offence in rows.values()], object)),
        "section": ("Section", np.array([offence.section for offence in rows.values()], object)),
        "harm": ("Harm", np.array([offence.harm for offence in rows.values()], float)),
        **{flag: (FLAG_NAMES[flag], np.array([getattr(each, flag) for each in rows.values()], bool)) for flag in FLAGS},
        "rows": ("Rows", np.array([found.label_rows.get(label, 0) for label in rows], int)),
    }
    return Layer("Offence table", columns)
