"""The cases of a series. Where they are rows of the incidents too, they are read as those rows."""

from dataclasses import replace

import numpy as np

from .....ui.words import count
from ....core.errors import UserError, quoted
from ....core.methods.cases.series_bulletin import FEWEST_CASES
from ....core.records.account import Account
from ....core.records.values import Coded, as_text, taken
from ....layers.incidents import IncidentRows, constant
from ....layers.reading.categories import read_offences
from ....layers.reading.locations import points_of, read_located
from ....layers.reading.projection import in_metres, metres_per_unit, require_crs, transform
from ....layers.reading.times import read_times, time_field
from ....layers.rows import Rows
from ....layers.run import Run

_MOST_CASES = 500
_SERIES_FIELDS = ("alert", "chain")  # as `alerts` and `nearrepeat` write them
_LISTED_FIELDS = ("id", "date", "category", "block")  # all that a briefing's `alert_incidents` says of a case
_SAME_METRES = 1.0


def read_cases(run: Run, incidents: IncidentRows, fields: list[str]) -> IncidentRows:
    """In order of time. `fields` are those that the incidents were read with, besides their date and address."""
    source = run.source("CASES")
    needed = [name for name in (run.field("DATE_FIELD"), time_field(run), *fields) if name]
    missing = [name for name in needed if name not in source.names]
    is_listed = bool(missing) and set(_LISTED_FIELDS) <= set(source.names)
    if missing and not is_listed:
        raise UserError(
            f"{run.label('CASES')} must have the fields of the incidents, and lacks {quoted(missing)}. Select the "
            "cases among the incidents, and tick Selected features only."
        )
    optional = [name for name in (incidents.id_field, *incidents.address_fields) if name in source.names]
    table = read_located(run, source, [*(_LISTED_FIELDS if is_listed else [*needed, *optional]), _series_field(run)])
    rows = _located(run, table, _chosen_series(run, table))
    if len(rows) > _MOST_CASES:
        raise UserError(
            f'"{table.title}" has {len(rows):,} cases, over the limit of {_MOST_CASES} for one series. Select the '
            "linked ones, and tick Selected features only."
        )
    twins = _listed_twins(run, table, rows, incidents) if is_listed else _twins(run, table, rows, incidents.table)
    if len(rows) and (twins >= 0).all():
        table, rows = incidents.table, twins
    cases = _as_incidents(run, table, rows, incidents) if len(rows) else None
    if cases is None or len(cases) < FEWEST_CASES:
        raise UserError(
            f'A series needs at least {FEWEST_CASES} cases with a date and a place, and "{source.title}" has '
            f"{len(cases or ())}. Select more of them."
        )
    return cases.take(np.lexsort((*cases.xy.T, cases.times)))


def _series_field(run: Run) -> str:
    """The field that numbers several alerts or chains, unless it is one of the incidents' own."""
    own, cases = run.source("INCIDENTS"), run.source("CASES")
    is_added = own.layer_id == cases.layer_id or not own.field_called(*_SERIES_FIELDS)
    return cases.field_called(*_SERIES_FIELDS) if is_added or run.given("SERIES") else ""


def _chosen_series(run: Run, table: Rows) -> np.ndarray:
    """The positions of one alert's or chain's rows; or of all, where they were selected by hand."""
    field, wanted = _series_field(run), run.integer("SERIES")
    if not field or table.columns.stored[field][:1].dtype.kind == "M":
        if wanted:
            raise UserError(f'{run.label("SERIES")} needs a field "alert" or "chain" in {run.label("CASES")}.')
        return np.arange(len(table))
    numbers = np.array([int(text) if text.isdigit() else 0 for text in as_text(table.columns[field])], int)
    present = np.unique(numbers[numbers > 0])
    if not wanted and (table.source.chosen_ids is not None or not len(present) or (numbers == present[0]).all()):
        return np.arange(len(table))
    if not wanted:
        sizes = np.bincount(numbers)[present]
        wanted = int(present[(sizes >= FEWEST_CASES).argmax()])
        run.note(
            f'"{table.title}" holds {count(len(present), field)}. This is {field} {wanted}; SERIES chooses another.',
            warning=True,
        )
    if wanted not in present:
        raise UserError(f'"{table.title}" has no {field} {wanted} for {run.label("SERIES")}.')
    return np.flatnonzero(numbers == wanted)


def _located(run: Run, table: Rows, rows: np.ndarray) -> np.ndarray:
    points = points_of(run, table)
    require_crs(points.crs, table.title)
    has_place = np.isfinite(points.xy[rows, 0])
    if not has_place.all():
        run.note(f"Left out of the series: {count(int((~has_place).sum()), 'case')} with no location.", warning=True)
    return rows[has_place]


def _twins(run: Run, table: Rows, rows: np.ndarray, incidents: Rows) -> np.ndarray:
    """For each case, the row of the incidents with the same place and values, or -1.

    A few dates alone can be read in several ways. The incidents' have been settled by all their rows.
    """
    date_field = run.field("DATE_FIELD")
    own, theirs = table.columns[date_field][rows], incidents.columns.stored[date_field]
    twins = np.full(len(rows), -1)
    if own.dtype.kind != theirs[:1].dtype.kind:
        return twins
    same_date = np.isin(theirs.values, own)[theirs.codes] if isinstance(theirs, Coded) else np.isin(theirs, own)
    candidates = np.flatnonzero(same_date)

    own_points, their_points = points_of(run, table), points_of(run, incidents)
    xy = transform(run, own_points.xy[rows], own_points.crs, their_points.crs)
    tolerance = _SAME_METRES / metres_per_unit(their_points.crs)
    shared = [
        name
        for name in table.columns
        if name in incidents.columns and table.columns.stored[name][:1].dtype.kind in "SM"
    ]

    def values(of: Rows, row: int) -> list[list[str]]:
        return [as_text(taken(of.columns.stored[name], np.array([row]))[:]) for name in [date_field, *shared]]

    for at, row in enumerate(rows.tolist()):
        near = candidates[np.hypot(*(their_points.xy[candidates] - xy[at]).T) <= tolerance]
        # A selection of the incidents has their ids, which tell like rows apart.
        near = near[np.argsort(incidents.ids[near] != table.ids[row], kind="stable")]
        free = (other for other in near.tolist() if other not in twins)
        twins[at] = next((other for other in free if values(incidents, other) == values(table, row)), -1)
    return twins


def _listed_twins(run: Run, table: Rows, rows: np.ndarray, incidents: IncidentRows) -> np.ndarray:
    """For each listed case, the row of the incidents at its time and place. Its id or offence settles a tie."""
    times, points = table.columns["date"][rows], points_of(run, table)
    if times.dtype.kind != "M":
        raise UserError(f'The field "date" of {run.label("CASES")} must be a date, as the briefing writes it.')
    xy = in_metres(run, points.xy[rows], points.crs, table.title)
    ids, categories = (as_text(table.columns[name][rows]) for name in ("id", "category"))
    at_those_times = np.isin(incidents.times, times)
    same_time = incidents.take(at_those_times)
    offences = read_offences(run, incidents)
    codes = [] if offences is None else offences.labels.codes[at_those_times].tolist()
    groups = [offences.labels.names[code] for code in codes] if offences else [""] * len(same_time)
    their_ids = same_time.case_ids

    twins: list[int] = []
    for time, place, case_id, category in zip(times, xy, ids, categories):
        fits = (same_time.times == time) & (np.hypot(*(same_time.xy - place).T) <= _SAME_METRES)
        free = [at for at in np.flatnonzero(fits).tolist() if at not in twins]
        if not free:
            raise UserError(
                f'A case of "{table.title}" is not among the incidents. Give the incidents that the briefing was '
                "made from, with no filter or dates that leave its cases out."
            )
        twins.append(max(free, key=lambda at: (their_ids[at] == case_id, groups[at] == category)))
    return same_time.rows[np.array(twins, int)]


def _as_incidents(run: Run, table: Rows, rows: np.ndarray, incidents: IncidentRows) -> IncidentRows:
    """These rows of a table, whatever the filter, with the incidents' calendar and names of places."""
    dates, points = read_times(run, table, run.field("DATE_FIELD")), points_of(run, table)
    if undated := int((~dates.read[rows]).sum()):
        run.note(f"Left out of the series: {count(undated, 'case')} with no date that can be read.", warning=True)
    rows = rows[dates.read[rows]]
    xy = np.full((len(table), 2), np.nan)
    xy[rows] = in_metres(run, points.xy[rows], points.crs, table.title)
    return replace(
        incidents,
        table=table,
        account=Account(len(table)),
        rows=rows,
        times=dates.times[rows],
        counts=constant(1, len(rows)),
        blank=constant(False, len(rows)),
        period=constant(-1, len(rows)),
        area=constant(-1, len(rows)),
        reported=None,
        counted=False,
        id_field=incidents.id_field if incidents.id_field in table.source.names else "",
        table_xy=lambda measured=True: xy,
    )
