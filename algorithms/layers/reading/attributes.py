"""Each area's population and traits: the `attributes` block."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...core.errors import UserError, quoted
from ...core.records.account import Account
from ...core.records.dates import read_dates
from ...core.records.panel import Attribute
from ...core.records.values import as_text, numbers
from ...core.time.periods import day_label
from ..areas import Areas
from ..rows import Rows
from ..run import Run
from .locations import area_by_key, area_by_location, has_locations, read_points
from .rows import empty_rows, read_rows

if TYPE_CHECKING:
    import pandas as pd

_TOTALS = {spelling for word in ("total", "all", "both", "persons") for spelling in (word, word.title(), word.upper())}


def read_attributes(run: Run, areas: Areas) -> tuple[Attribute | None, dict[str, Attribute]]:
    """The population and the covariates."""
    population_field = run.field("POPULATION")
    covariates = {field: Attribute.constant(numbers(areas.columns[field], field)) for field in run.fields("COVARIATES")}
    population = (
        Attribute.constant(numbers(areas.columns[population_field], population_field, whole=True))
        if population_field
        else None
    )
    if run.given("CENSUS"):
        changing, counted = run.fields("CENSUS_COVARIATES"), run.field("CENSUS_POPULATION")
        if not counted and not changing:
            counted = run.source("CENSUS").field_called("population", "pop", "people", "residents")
        census = _read_census(run, areas, counted, changing)
        population = census[counted] if counted else population
        covariates |= {f"{field} (census)" if field in covariates else field: census[field] for field in changing}
    if population is not None:
        if (negative := (population.values < 0).any(axis=1)).any():
            raise UserError(f"The population is below zero in {areas.named(negative)}. Leave an unknown one blank.")
        population = Attribute(population.days, np.where(population.values > 0, population.values, np.nan))
        _note_lacking(run, areas, population, "population", "blank or zero")
    for field, values in covariates.items():
        _note_lacking(run, areas, values, f'value of "{field}"', "blank")
    return population, covariates


def _note_lacking(run: Run, areas: Areas, attribute: Attribute, name: str, unusable: str) -> None:
    lacking = np.isnan(attribute.values).all(axis=1)
    if lacking.all():
        raise UserError(f"No area has a {name}: all are {unusable}.")
    if lacking.any():
        run.note(
            f"Areas with no {name}, whose results that need one are NULL: {areas.named(lacking, 10)}.", warning=True
        )


def _read_census(run: Run, areas: Areas, population: str, covariates: Sequence[str]) -> dict[str, Attribute]:
    import pandas as pd

    fields = list(filter(None, [population, *covariates]))
    if not fields:
        raise UserError(f"{run.label('CENSUS')} needs a column of values, such as {run.label('CENSUS_POPULATION')}.")
    date_field = run.field("CENSUS_DATE_FIELD") or _own_date_field(run)
    rows, account, area, by_key = _census_rows(run, areas, [date_field, *fields])
    days = np.zeros(len(rows), "datetime64[D]")
    if date_field:
        days = read_dates(rows.columns[date_field], date_field, run.text("DATE_FORMAT")).times.astype("datetime64[D]")
        account.reject(np.isnat(days), "date is blank or unreadable")
    for reason, size in account.totals().items():
        run.note(f'Rows of "{rows.title}" left out ({reason}): {size:,}.', warning=True)
    used = account.used
    dates, date = np.unique(days[used], return_inverse=True)
    census = {}
    for field in fields:
        values = numbers(rows.columns[field], field, whole=field == population)[used]
        table = pd.DataFrame({"area": area[used], "date": date, "value": values}, np.flatnonzero(used)).dropna()
        if by_key and field == population:
            table = _one_row_for_each_stratum(run, rows, table, dated=bool(date_field))
        groups = table.groupby(["area", "date"])["value"]
        if by_key and "stratum" not in table and (clash := groups.nunique() > 1).any():
            at, day = clash.idxmax()
            when = f" on {day_label(dates[day])}" if date_field else ""
            cure = "Keep one row for each area and date." if date_field else f"Choose {run.label('CENSUS_DATE_FIELD')}."
            raise UserError(f'"{rows.title}" gives "{field}" two values for {areas.names[at]}{when}. {cure}')
        found = groups.sum() if field == population and (not by_key or "stratum" in table) else groups.mean()
        grid = found.unstack().reindex(index=range(len(areas)), columns=range(len(dates)))
        census[field] = Attribute(dates, grid.to_numpy(float))
    return census


def _own_date_field(run: Run) -> str:
    """A column that is named as one and holds several dates. Unnoticed, its years would be summed or would clash."""
    source = run.source("CENSUS")
    if not (field := source.field_called("year", "date", "period", run.field("DATE_FIELD"))):
        return ""
    dates = read_dates(read_rows(run, source, [field]).columns[field], field, run.text("DATE_FORMAT"), optional=True)
    if dates.read.mean() <= 0.5 or len(np.unique(dates.times[dates.read])) < 2:
        return ""
    run.note(f'The rows of "{source.title}" were dated by "{field}".')
    return field


def _census_rows(run: Run, areas: Areas, fields: list[str]) -> tuple[Rows, Account, np.ndarray, bool]:
    """The rows, their account, each one's area, and whether that came by key or by location."""
    source, key_field = run.source("CENSUS"), run.field("CENSUS_AREA_FIELD")
    same_key = source.field_called(run.field("AREA_ID"), run.field("AREA_FIELD"), "area_id")
    # A plain table with the areas' key may also give their centres, which can lie outside them.
    keyed = key_field or (same_key and not source.has_geometry and areas.gazetteer is None)
    if not keyed and has_locations(source) and areas.has_shapes:
        points = read_points(run, source, fields)
        account = Account(len(points.rows))
        points.reject_unlocated(account)
        run.note(f'The rows of "{source.title}" were summed into the {areas.noun}s where they lie.')
        return points.rows, account, area_by_location(run, points, areas, account), False
    if areas.gazetteer is not None:
        raise UserError(f"{run.label('CENSUS')} describes {run.label('AREAS')}, which was not given.")
    key_field = key_field or same_key
    if not key_field:
        raise UserError(f"{run.label('CENSUS')} needs {run.label('CENSUS_AREA_FIELD')}.")
    rows = read_rows(run, source, [key_field, *fields])
    account = Account(len(rows))
    account.reject(empty_rows(run, rows), "")
    return rows, account, area_by_key(run, rows, key_field, areas, account), True


def _one_row_for_each_stratum(run: Run, rows: Rows, table: "pd.DataFrame", *, dated: bool) -> "pd.DataFrame":
    """Rows for one area and date are parts of its population, such as the sexes, if other columns tell them apart.

    Where the population is the same in all of them, it is the whole, written again beside each offence.
    """
    keys = ["area", "date"]
    if table.groupby(keys)["value"].nunique().max() < 2:
        return table
    others = [name for name in rows.source.names if name not in rows.columns]
    every = read_rows(run, rows.source, others)
    strata = table[keys].copy()
    for name in others:
        column = np.array(as_text(every.columns[name]), object)[table.index]
        kinds = set(column.tolist())
        if not dated and read_dates(every.columns[name], name, optional=True, unit="year").read.mean() > 0.5:
            return table  # the rows may be years
        # A stratum comes again in every area, and the population varies with it. A count or an id does neither.
        groups = table.assign(kind=column).groupby(keys)["kind"].nunique()
        if len(kinds) > 1 and groups.median() > 0.75 * len(kinds) and not kinds & _TOTALS:
            strata[f"by {name}"] = column
    parts = table.assign(stratum=strata.groupby(list(strata)).ngroup())
    if parts.groupby("stratum")["value"].nunique().max() > 1:
        return table
    for name in list(strata)[len(keys) :]:  # such as the offence, beside which the population is only repeated
        fewer = strata.drop(columns=name)
        if table["value"].groupby([fewer[column] for column in fewer]).nunique().max() == 1:
            strata = fewer
    names = [name.removeprefix("by ") for name in list(strata)[len(keys) :]]
    run.note(f'The population in "{rows.title}" was summed over {quoted(names)}.')
    return parts[~strata.duplicated()]
