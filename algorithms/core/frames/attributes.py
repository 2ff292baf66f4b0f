"""What is known of the areas besides their counts: their keys, their population and the covariates."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..errors import UserError, quoted
from ..records.panel import Attribute, Panel
from ..records.values import as_text, match_keys, numbers, unique_ids
from . import columns


def area_of_row(table: pd.DataFrame, areas: pd.DataFrame, key: str) -> np.ndarray:
    """The position among the areas of each row of a table, by the key column that both have."""
    keys = as_text(unique_ids(columns.column(areas, key)[:], key))
    area, unmatched = match_keys(columns.column(table, key), keys)
    if (area < 0).any():
        raise UserError(
            f'In {(area < 0).sum():,} rows "{key}" matches no area: {quoted(unmatched) or "it is blank"}. Mend those '
            "rows or leave them out."
        )
    return area


def with_constants(panel: Panel, areas: pd.DataFrame, population: str, covariates: Sequence[str]) -> Panel:
    """The panel with values from the areas' own columns, which hold at all times."""
    return _with_attributes(panel, areas, population, covariates, Attribute.constant)


def with_census(
    panel: Panel,
    census: pd.DataFrame,
    areas: pd.DataFrame,
    *,
    key: str,
    date: str,
    population: str = "",
    covariates: Sequence[str] = (),
) -> Panel:
    """A panel with a population or covariates that change: linearly between census dates, and not at all outside them.

    Parameters
    ----------
    panel : Panel
        Its own covariates stay, unless the census has one of the same name.
    census : pandas.DataFrame
        A row for each area and date.
    areas : pandas.DataFrame
        The areas that the panel was made from.
    key, date : str
        The column that names the area in both frames, and the census's column of years or dates.
    population : str, optional
        The census's column of people.
    covariates : sequence of str
        Its explanatory columns.

    Returns
    -------
    Panel
    """
    if len(areas) != len(panel.counts):
        raise UserError(f"The panel has {len(panel.counts):,} areas and the frame {len(areas):,}. Give the same areas.")
    area = area_of_row(census, areas, key)
    days, day = np.unique(columns.dates(census, date).times.astype("datetime64[D]"), return_inverse=True)
    if len(np.unique(area * len(days) + day)) < len(census):
        raise UserError("The census has several rows for one area and date. Keep one, or add them up.")

    def by_area_and_date(values: np.ndarray) -> Attribute:
        table = np.full((len(areas), len(days)), np.nan)
        table[area, day] = values
        return Attribute(days, table)

    return _with_attributes(panel, census, population, covariates, by_area_and_date)


def _with_attributes(
    panel: Panel,
    frame: pd.DataFrame,
    population: str,
    covariates: Sequence[str],
    as_attribute: Callable[[np.ndarray], Attribute],
) -> Panel:
    names = [covariates] if isinstance(covariates, str) else covariates
    found = {name: as_attribute(numbers(columns.column(frame, name), name)) for name in names}
    panel = replace(panel, covariates=panel.covariates | found)
    if not population:
        return panel
    people = numbers(columns.column(frame, population), population, whole=True)
    if (people < 0).any() or not (people > 0).any():
        raise UserError(f'"{population}" must be above zero somewhere and below zero nowhere. Leave an unknown blank.')
    return replace(panel, population=as_attribute(np.where(people > 0, people, np.nan)))
