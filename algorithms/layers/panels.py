"""The panel of counts by area and period, with neighbours, population and census values."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely
from scipy import sparse

from ...ui.words import count
from ..core import neighbours
from ..core.account import Account
from ..core.dates import read_dates
from ..core.errors import UserError, listed, quoted
from ..core.panel import Attribute, Panel
from ..core.periods import day_label
from ..core.progress import part
from ..core.values import match_keys, numbers
from ..core.weights_files import gal_lists, gwt_lists
from .areas import Areas
from .incidents import Incidents, read_incidents
from .locations import area_by_key
from .rows import read_rows
from .run import Run


def read_panel(run: Run, fewest_periods: int = 2, *, unknown_counts: bool = False) -> tuple[Panel, Areas]:
    """Read the `panel` and `attributes` blocks. Unless `unknown_counts` allows them, a blank count stops the run."""
    incidents = read_incidents(run, periods="complete", fewest_periods=fewest_periods, places="areas")
    return panel_of(run, incidents, unknown_counts=unknown_counts), incidents.areas


def panel_of(run: Run, incidents: Incidents, *, unknown_counts: bool = False) -> Panel:
    areas, periods = incidents.areas, incidents.periods
    counts, unknown = incidents.by_area_and_period()
    if unknown is not None and not unknown_counts:
        area, period = np.argwhere(unknown)[0]
        raise UserError(
            f"The count of {areas.names[area]} in {periods.labels[period]} is blank (area-periods like it: "
            f"{unknown.sum():,}), and this tool cannot take an unknown count for zero. Fill it in, or leave the area "
            "or period out."
        )
    if run.field("AREA_FIELD") and not run.field("COUNT_FIELD") and counts.size >= 12 and (counts == 1).all():
        raise UserError(
            f'"{incidents.table.title}" has exactly one row for each area and {periods.unit}, so it holds counts. '
            f"Choose {run.label('COUNT_FIELD')}."
        )
    population, covariates = read_attributes(run, areas)
    return Panel(counts, periods, read_neighbours(run, areas), population, covariates, unknown)


def read_neighbours(run: Run, areas: Areas) -> sparse.csr_matrix:
    """By the `neighbours` block; queen for an algorithm without it."""
    rule = "file" if run.given("WEIGHTS_FILE") else run.text("NEIGHBOURS") or "queen"
    matrix = run.once(("neighbours", areas, rule), lambda: _link(run, areas, rule))
    if run.algorithm.parameterDefinition("NEIGHBOURS") and len(areas) > 1:
        islands = neighbours.degrees(matrix) == 0
        if islands.any():
            run.note(
                f"Islands, which have no neighbours ({count(islands.sum(), areas.noun)}): {areas.named(islands)}.",
                warning=True,
            )
        block = neighbours.blocks(matrix)
        sizes = np.bincount(block)
        if len(large := np.flatnonzero(sizes > 1)) > 1:
            large = large[np.argsort(-sizes[large], kind="stable")]
            described = listed(f"{sizes[b]:,} with {areas.names[int((block == b).argmax())]}" for b in large)
            run.note(f"The {areas.noun}s form {len(large):,} separate blocks: {described}.")
    return matrix


def _link(run: Run, areas: Areas, rule: str) -> sparse.csr_matrix:
    if rule == "file":
        return _from_file(Path(run.text("WEIGHTS_FILE")), areas)
    if rule in ("queen", "rook"):
        snap = min(neighbours.SNAP_METRES, 1e-2 * (size := float(np.sqrt(np.median(shapely.area(areas.shapes))))))
        return neighbours.contiguity(
            areas.shapes, rule, snap if areas.crs.isValid() else 1e-4 * size, part(run.reading, 0.9, 1)
        )
    areas.require_metres()
    if rule == "nearest":
        return neighbours.nearest(areas.shapes, run.integer("NEIGHBOUR_COUNT"))
    metres = run.number("NEIGHBOUR_DISTANCE")
    if not metres:
        metres = neighbours.shortest_linking_distance(areas.shapes)
        run.note(
            f"Neighbours are centres within {metres:,.0f} m, the least distance that leaves no {areas.noun} alone."
        )
    return neighbours.within(areas.shapes, metres)


def _from_file(path: Path, areas: Areas) -> sparse.csr_matrix:
    read = {".gal": gal_lists, ".gwt": gwt_lists}.get(path.suffix.lower())
    if read is None:
        raise UserError(f'The weights file "{path.name}" must be a GAL or GWT file.')
    try:
        lists = read(path.read_text(encoding="utf-8-sig", errors="replace"))
    except (OSError, ValueError) as error:
        raise UserError(f'The weights file "{path.name}" could not be read: {error}.') from None
    ids = list({key: None for area, others in lists.items() for key in (area, *others)})
    positions, unmatched = match_keys(np.array([key.encode() for key in ids], "S"), areas.keys)
    if unmatched:
        raise UserError(
            f'The weights file "{path.name}" has ids that match no area: {quoted(unmatched)}. '
            "Set the key of the areas (AREA_ID) to the field that the file was made with."
        )
    at = dict(zip(ids, positions.tolist()))
    return neighbours.from_lists(
        {at[area]: [at[other] for other in others] for area, others in lists.items()}, len(areas)
    )


def read_attributes(run: Run, areas: Areas) -> tuple[Attribute | None, dict[str, Attribute]]:
    """The population and the covariates, by the `attributes` block."""
    population_field, census_population = run.field("POPULATION"), run.field("CENSUS_POPULATION")
    covariates = {field: Attribute.constant(numbers(areas.columns[field], field)) for field in run.fields("COVARIATES")}
    population = (
        Attribute.constant(numbers(areas.columns[population_field], population_field, whole=True))
        if population_field
        else None
    )
    if run.given("CENSUS"):
        changing = run.fields("CENSUS_COVARIATES")
        census = _read_census(run, areas, census_population, changing)
        population = census[census_population] if census_population else population
        covariates |= {f"{field} (census)" if field in covariates else field: census[field] for field in changing}
    if population is not None:
        if (negative := (population.values < 0).any(axis=1)).any():
            raise UserError(f"The population is below zero in {areas.named(negative)}. Leave an unknown one blank.")
        population = Attribute(population.days, np.where(population.values > 0, population.values, np.nan))
    for name, values in [("population", population), *((f'value of "{field}"', v) for field, v in covariates.items())]:
        if values is not None and (lacking := np.isnan(values.values).all(axis=1)).any():
            if lacking.all():
                raise UserError(f"No area has a {name}: all are blank{' or zero' * (values is population)}.")
            run.note(
                f"Areas with no {name}, whose results that need one are NULL: {areas.named(lacking, 10)}.", warning=True
            )
    return population, covariates


def _read_census(run: Run, areas: Areas, population: str, covariates: Sequence[str]) -> dict[str, Attribute]:
    key_field, date_field = run.field("CENSUS_AREA_FIELD"), run.field("CENSUS_DATE_FIELD")
    if not run.given("AREAS"):
        raise UserError(f"{run.label('CENSUS')} describes {run.label('AREAS')}, which was not given.")
    if not key_field or not date_field or not (population or covariates):
        raise UserError(
            f"{run.label('CENSUS')} needs {run.label('CENSUS_AREA_FIELD')}, {run.label('CENSUS_DATE_FIELD')} and a "
            "column of values."
        )
    fields = list(filter(None, [population, *covariates]))
    rows = read_rows(run, "CENSUS", [key_field, date_field, *fields])
    account = Account(len(rows))
    days = read_dates(rows.columns[date_field], date_field, run.text("DATE_FORMAT")).times.astype("datetime64[D]")
    account.reject(np.isnat(days), "date is blank or unreadable")
    area = area_by_key(run, rows, key_field, areas, account)
    for reason, size in account.totals().items():
        run.note(f'Rows of "{rows.title}" left out, as the {reason}: {size:,}.', warning=True)
    used = account.used
    dates, date = np.unique(days[used], return_inverse=True)
    census = {}
    for field in fields:
        values = numbers(rows.columns[field], field, whole=field == population)[used]
        known = ~np.isnan(values)
        cells = area[used][known], date[known]
        table = np.full((len(areas), len(dates)), np.nan)
        table[cells] = values[known]
        if len(clash := np.flatnonzero(table[cells] != values[known])):
            raise UserError(
                f'"{rows.title}" gives "{field}" two values for {areas.names[cells[0][clash[0]]]} on '
                f"{day_label(dates[cells[1][clash[0]]])}. Keep one row for each area and date."
            )
        census[field] = Attribute(dates, table)
    return census
