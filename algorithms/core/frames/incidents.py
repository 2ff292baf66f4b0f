"""Incidents from a frame."""

import numpy as np
import pandas as pd

from ..errors import UserError
from ..records.incidents import Incidents
from ..records.values import labels, numbers, whole_counts
from . import columns


def incidents_from_frame(
    frame: pd.DataFrame,
    date: str,
    *,
    x: str = "x",
    y: str = "y",
    category: str = "",
    count: str = "",
    weight: str = "",
    date_format: str = "",
) -> Incidents:
    """Incidents from the columns of a DataFrame, or from a GeoDataFrame's points.

    Parameters
    ----------
    frame : pandas.DataFrame or geopandas.GeoDataFrame
        A row for each incident, with a date and a location. Its coordinates must be metres.
    date : str
        The column of dates or date-times, which may be text. A time that carries a zone keeps its clock time.
    x, y : str
        The columns of coordinates, where the frame has no geometry.
    category, count, weight : str, optional
        The columns of the offence, of how many incidents a row stands for, and of what one weighs.
    date_format : str, optional
        Such as ``%d/%m/%Y``, for text whose order of day and month the column itself does not settle.

    Returns
    -------
    Incidents
        In the order of the frame's rows.
    """
    dates = columns.dates(frame, date, date_format)
    return Incidents(
        xy=columns.points(frame, x, y),
        times=dates.times,
        stated_counts=counts_of(frame, count) if count else None,
        categories=labels(columns.column(frame, category)) if category else None,
        weights=numbers(columns.column(frame, weight), weight) if weight else None,
        has_hours=dates.resolution == "hour",
    )


def counts_of(frame: pd.DataFrame, name: str) -> np.ndarray:
    """A column of whole numbers, none of them blank."""
    counts = whole_counts(columns.column(frame, name)[:], name, frame.index.to_numpy())
    if (blank := np.isnan(counts)).any():
        raise UserError(
            f'"{name}" is blank in {blank.sum():,} rows, and an unknown count cannot be taken for zero. Fill them in, '
            "or leave their areas or periods out."
        )
    return counts.astype(np.int64)
