"""The strata of the cases, and the population behind them."""

import numpy as np

from ....core.errors import UserError, quoted
from ....core.methods.change.scan.models import Population, table
from ....core.records.account import Account
from ....core.records.dates import read_dates
from ....core.records.values import match_keys, numbers
from ....layers.incidents import IncidentRows
from ....layers.reading.attributes import read_attributes
from ....layers.reading.incidents import describe
from ....layers.reading.locations import area_by_key
from ....layers.reading.rows import read_rows
from ....layers.run import Run


def read_strata(run: Run, incidents: IncidentRows) -> tuple[np.ndarray, np.ndarray]:
    """Each row's stratum, and each stratum's code in each field."""
    codes = [np.zeros(len(incidents), int), *(incidents.labels(field).codes for field in run.fields("STRATA"))]
    if len(codes) == 1:
        return codes[0], np.zeros((1, 0), int)
    kinds, stratum = np.unique(np.column_stack(codes[1:]), axis=0, return_inverse=True)
    return stratum.ravel(), kinds


def with_population(run: Run, incidents: IncidentRows) -> tuple[IncidentRows, np.ndarray, Population]:
    """The incidents that have a population behind them, their strata, and that population."""
    stratum, kinds = read_strata(run, incidents)
    if run.fields("STRATA"):
        population = _stratified(run, incidents, kinds)
    elif found := read_attributes(run, incidents.areas)[0]:
        population = Population(found.days, found.values[None])
    else:
        raise UserError(f"The Poisson model needs {run.label('POPULATION')} or {run.label('CENSUS')}.")
    known = np.nansum(population.values, axis=2) > 0
    lacking = ~known.any(axis=0)[incidents.area] | ~known.any(axis=1)[stratum]
    incidents = incidents.without(lacking, "its place or stratum has no population")
    if not len(incidents):
        describe(run, incidents)
    return incidents, stratum[~lacking], population


def _stratified(run: Run, incidents: IncidentRows, kinds: np.ndarray) -> Population:
    import pandas as pd

    source, areas, strata = run.source("CENSUS"), incidents.areas, run.fields("STRATA")
    wanted = {
        "CENSUS_AREA_FIELD": (run.field("AREA_ID"), run.field("AREA_FIELD"), *areas.columns, "area_id"),
        "CENSUS_POPULATION": ("population", "pop", "people", "residents"),
        "CENSUS_DATE_FIELD": (run.field("DATE_FIELD"), "year", "date"),
    }
    key, size, date = (run.field(name) or source.field_called(*usual) for name, usual in wanted.items())
    if not key or not size:
        raise UserError(
            f"{run.label('CENSUS')} needs {run.label('CENSUS_POPULATION' if key else 'CENSUS_AREA_FIELD')}."
        )
    if absent := [field for field in strata if not source.field_called(field)]:
        raise UserError(f'"{source.title}" has no column {quoted(absent)}. Name its strata as the incidents do.')
    rows = read_rows(run, source, [key, size, date, *map(source.field_called, strata)])
    codes = [match_keys(rows.columns.stored[source.field_called(f)], incidents.labels(f).names)[0] for f in strata]
    stratum = pd.MultiIndex.from_arrays(kinds.T).get_indexer(pd.MultiIndex.from_arrays(codes))
    area, people = area_by_key(run, rows, key, areas, Account(len(rows))), numbers(rows.columns[size], size, whole=True)
    if (people < 0).any():
        raise UserError(f'"{size}" in "{rows.title}" is below zero. Leave an unknown population blank.')
    days = np.zeros(len(rows), "datetime64[D]")
    if date:
        days = read_dates(rows.columns[date], date, run.text("DATE_FORMAT")).times.astype("datetime64[D]")
    used = (stratum >= 0) & (np.min(codes, axis=0) >= 0) & (area >= 0) & ~np.isnan(people) & ~np.isnat(days)
    dates, at = np.unique(days[used], return_inverse=True)
    cell, shape = (stratum * len(areas) + area)[used], (len(kinds) * len(areas), len(dates))
    values = np.where(table(cell, at, None, shape) > 0, table(cell, at, people[used], shape), np.nan)
    return Population(dates, values.reshape(len(kinds), len(areas), len(dates)))
