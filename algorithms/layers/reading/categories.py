"""Each incident's category and weight: the `categories` and `weights` blocks."""

import re

import numpy as np

from ...core.errors import UserError, listed, quoted
from ...core.records.offences import BLANK, Offence, OffenceGroups, OffenceTable
from ...core.records.privacy import is_sensitive
from ...core.records.roles import SAMPLE_ROWS
from ...core.records.values import Coded, Labels, labels, loose_key, numbers
from ..incidents import IncidentRows
from ..once import once
from ..rows import Rows
from ..run import Run
from .guessing import guessed_roles
from .handovers import with_handovers
from .offence_table import given_offences, usual_offences

_MOST_CATEGORIES = 1000


def read_categories(run: Run, incidents: IncidentRows) -> Labels | None:
    """By CATEGORY_FIELD, in the groups of OFFENCES if it is given, and in the order of their names.

    Blanks are a category of their own, so that the parts add up.
    """
    if not (field := _category_field(run)):
        return None
    return _within_limit(run, _categories_of_table(run, incidents.table, field).take(incidents.rows))


def relabelling_days(run: Run, incidents: IncidentRows, names: list[str]) -> np.ndarray:
    """For each of these names of `read_categories`: the day across which it must not be compared, or NaT."""
    groups = _groups_of_table(run, incidents.table, run.field("CATEGORY_FIELD")).groups
    days = {loose_key(group.group): group.relabelled_on for group in groups}
    return np.array([days.get(loose_key(name)) for name in names], "datetime64[D]")


@once
def _groups_of_table(run: Run, table: Rows, field: str) -> OffenceGroups:
    recorded, given = _labels_of_table(run, table, field), given_offences(run)
    if given:
        groups = OffenceGroups.by_table(recorded, _with_unlisted(run, given.table, recorded.names))
    else:
        groups = OffenceGroups(recorded, [Offence(group=name) for name in recorded.names])
    return with_handovers(run, table, groups)


@once
def _categories_of_table(run: Run, table: Rows, field: str) -> Labels:
    found = _groups_of_table(run, table, field).labels
    in_order = labels(Coded.of([None if name == BLANK else name for name in found.names]))
    return _with_blanks(Labels(in_order.codes[found.codes], in_order.names))


def category_codes(run: Run, table: Rows) -> np.ndarray | None:
    """For all the table's rows: a number that those of one category share."""
    field = _category_field(run)
    return _categories_of_table(run, table, field).codes if field else None


def read_offences(run: Run, incidents: IncidentRows) -> OffenceGroups | None:
    """The offence groups in the agency's order, with their sections, harm and flags. With no table, by the guess."""
    if not _category_field(run):
        return None
    offences = _offences_of_table(run, incidents.table, run.field("CATEGORY_FIELD")).take(incidents.rows)
    _within_limit(run, offences.labels)
    return offences


def rows_of_offence(run: Run, table: Rows, group: str) -> np.ndarray:
    """Which of all the table's rows are in one of the groups of `read_offences`."""
    groups = _offences_of_table(run, table, run.field("CATEGORY_FIELD")).labels
    return np.isin(groups.codes, [code for code, name in enumerate(groups.names) if name == group])


@once
def _offences_of_table(run: Run, table: Rows, field: str) -> OffenceGroups:
    """From every row, so that a group has the same name whichever rows a tool uses."""
    recorded, given = _labels_of_table(run, table, field), given_offences(run)
    offences = _with_unlisted(run, given.table, recorded.names) if given else _guessed(run, recorded.names)
    return with_handovers(run, table, OffenceGroups.by_table(recorded, offences))


@once
def _labels_of_table(run: Run, table: Rows, field: str) -> Labels:
    return _with_blanks(table.labels(field))


def is_about_sensitive_offence(run: Run, incidents: IncidentRows) -> bool:
    """Whether most of these incidents are sexual, domestic or child offences, or the report's heading says so."""
    headings = (incidents.table.title, run.text("FILTER"), run.offence)
    if any(map(is_sensitive, headings)):
        return True
    if sensitive_names(run, re.findall(r"'([^']*)'", run.text("FILTER"))).any():
        return True
    field = run.field("CATEGORY_FIELD") or guessed_roles(run, run.source("INCIDENTS")).offence
    if not field:
        return False
    if field in incidents.table.columns:
        found = incidents.labels(field)
    else:
        first = incidents.ids[: SAMPLE_ROWS if incidents.table.has_ids else 0]
        found = labels(Coded.of(incidents.table.source.texts(field, first.tolist())))
    sensitive = np.append(sensitive_names(run, found.names), False)[found.codes]
    return bool(2 * sensitive.sum() > len(sensitive))


def sensitive_names(run: Run, names: list[str]) -> np.ndarray:
    """Which of these labels or groups are sexual, domestic or child offences: by the table, or else by their words."""
    given, agency = given_offences(run), run.shared.agency
    table = given.table if given else agency.offences if agency else OffenceTable({})
    groups = {loose_key(group.group): group for group in table.groups}

    def sensitive(name: str) -> bool:
        offence = groups.get(loose_key(name)) or table.find(name)
        return (offence or usual_offences().on_its_own(name)).sensitive or (offence is None and is_sensitive(name))

    return np.array([sensitive(name) for name in names], bool)


def read_weights(run: Run, incidents: IncidentRows) -> np.ndarray | None:
    """What one incident of each row weighs: by WEIGHT_FIELD, or else by the harm in OFFENCES. None for neither."""
    if field := run.field("WEIGHT_FIELD"):
        weights = numbers(incidents.column(field), field)
    elif (given := given_offences(run)) and given.weighs and (recorded := _recorded_labels(run, incidents)):
        field = "harm"
        _with_unlisted(run, given.table, recorded.names)
        offences = map(given.table.find, recorded.names)
        weights = np.array([offence.harm if offence else np.nan for offence in offences])[recorded.codes]
    else:
        return None
    if (weights < 0).any() or not np.nansum(weights):
        raise UserError(f'The weights in "{field}" must be from 0 up, and some above 0. Correct them, or give none.')
    if (unknown := np.isnan(weights)).any():
        usual = float(np.median(weights[~unknown]))
        run.note(f'Incidents with no "{field}" weigh as the median one, {usual:g}: {unknown.sum():,}.', warning=True)
        weights[unknown] = usual
    return weights


def _recorded_labels(run: Run, incidents: IncidentRows) -> Labels | None:
    field = _category_field(run)
    return _labels_of_table(run, incidents.table, field).take(incidents.rows) if field else None


def _category_field(run: Run) -> str:
    given_offences(run)  # a faulty table stops the run, whether or not it is needed
    if field := run.field("CATEGORY_FIELD"):
        return field
    if run.given("OFFENCES") and run.algorithm.fills_empty_parameters:
        raise UserError(f"{run.label('OFFENCES')} describes {run.label('CATEGORY_FIELD')}, which was not given.")
    return ""


def _with_blanks(found: Labels) -> Labels:
    blank = found.codes < 0
    return Labels(np.where(blank, len(found.names), found.codes), [*found.names, BLANK]) if blank.any() else found


def _within_limit(run: Run, found: Labels) -> Labels:
    if len(found.names) > _MOST_CATEGORIES:
        raise UserError(
            f"{run.label('CATEGORY_FIELD')} has {len(found.names):,} different values, over the limit of "
            f"{_MOST_CATEGORIES:,}. Choose a field such as the type of offence."
        )
    return found


def _with_unlisted(run: Run, table: OffenceTable, names: list[str]) -> OffenceTable:
    """A label that the table lacks is pointed out, and counted as a group of its own."""
    unlisted = [name for name in names if table.find(name) is None]
    if named := [name for name in unlisted if name != BLANK]:
        run.note(
            f"Categories that the offence table does not list: {quoted(named, 10)}. Each is counted on its own.",
            warning=True,
        )
    return OffenceTable({**table.rows, **{name: usual_offences().on_its_own(name) for name in unlisted}})


def _guessed(run: Run, names: list[str]) -> OffenceTable:
    """A label that is alone in its group keeps its own spelling, so that only real joins change a name."""
    usual = usual_offences()
    table = usual.guess(names)
    members: dict[str, list[str]] = {}
    for label, offence in table.rows.items():
        members.setdefault(offence.group, []).append(label)
    joined = {group: found for group, found in members.items() if len(found) > 1}
    if joined:
        told = listed((f"{group} ({quoted(found, 4)})" for group, found in joined.items()), 12, "; ")
        run.note(f"Labels were grouped as offences: {told}. The offence table (OFFENCES) overrules this.")
    return OffenceTable(
        {
            label: offence if offence.group in joined else usual.on_its_own(label)
            for label, offence in table.rows.items()
        }
    )
