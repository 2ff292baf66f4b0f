"""Incidents as every method takes them: checked once, so that no method need check them again."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import UserError
from ..time.periods import Periods
from .values import Coded, Labels, labels

# No town is under 5 m across, and none spans 5 degrees. Nor do metres lie this near their origin by accident.
_WIDEST_IN_DEGREES = 5.0
_ROWS_SAMPLED = 10_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Incidents:
    """Where and when incidents happened. Each array has one entry for each row.

    Parameters
    ----------
    xy : numpy.ndarray
        Rows of x and y, in metres on the ground.
    times : numpy.ndarray
        Local clock times, as datetime64. They are NaT throughout where a method needs no dates.
    stated_counts : numpy.ndarray, optional
        How many incidents each row stands for. Without it, each row is one.
    categories : Labels, optional
        Each row's offence.
    weights : numpy.ndarray, optional
        What one incident of each row weighs, such as its harm.
    has_hours : bool
        Whether the times of day can be trusted.
    """

    xy: np.ndarray
    times: np.ndarray
    stated_counts: np.ndarray | None = None
    categories: Labels | None = None
    weights: np.ndarray | None = None
    has_hours: bool = False

    def __post_init__(self) -> None:
        if self.xy.ndim != 2 or self.xy.shape[1] != 2:
            raise UserError("The locations must be rows of x and y.")
        if self.times.dtype.kind != "M":
            raise UserError("The times must be dates (datetime64).")
        codes = None if self.categories is None else self.categories.codes
        columns = (self.times, self.stated_counts, codes, self.weights)
        if any(column is not None and len(column) != len(self.xy) for column in columns):
            raise UserError("The locations, times, counts, categories and weights must be equally many.")
        if not np.isfinite(self.xy).all():
            raise UserError("Some incidents have no location. Leave those rows out.")
        undated = np.isnat(self.times)
        if undated.any() and not undated.all():
            raise UserError("Some incidents have no date. Leave those rows out.")
        for name, values in (("counts", self.stated_counts), ("weights", self.weights)):
            if values is not None and not (values >= 0).all():
                raise UserError(f"The {name} must be numbers from 0 up.")

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        date: str,
        *,
        x: str = "x",
        y: str = "y",
        category: str = "",
        count: str = "",
        weight: str = "",
    ) -> Incidents:
        """Incidents from the columns of a DataFrame, or from a GeoDataFrame's points.

        Parameters
        ----------
        frame : pandas.DataFrame or geopandas.GeoDataFrame
            A row for each incident. Its coordinates must be metres.
        date : str
            The column of dates or date-times. A time that carries a zone keeps its clock time.
        x, y : str
            The columns of coordinates, where the frame has no geometry.
        category, count, weight : str, optional
            The columns of the offence, of how many incidents a row stands for, and of what one weighs.
        """
        import pandas as pd

        if hasattr(frame, "crs"):
            require_metric_crs(frame.crs)
            xy = np.column_stack([frame.geometry.x, frame.geometry.y])
        else:
            xy = frame[[x, y]].to_numpy(float)
        require_metres(xy)
        times = pd.DatetimeIndex(frame[date]).tz_localize(None).to_numpy("datetime64[s]")
        offences = labels(Coded.of(frame[category].fillna("(blank)").astype(str).tolist())) if category else None
        times_of_day = times - times.astype("datetime64[D]")
        return cls(
            xy=xy,
            times=times,
            stated_counts=frame[count].to_numpy() if count else None,
            categories=offences,
            weights=frame[weight].to_numpy(float) if weight else None,
            has_hours=len(np.unique(times_of_day)) > 1,
        )

    def __len__(self) -> int:
        return len(self.xy)

    @cached_property
    def counts(self) -> np.ndarray:
        """How many incidents each row stands for."""
        return np.ones(len(self), np.int64) if self.stated_counts is None else self.stated_counts

    @cached_property
    def days(self) -> np.ndarray:
        """Each row's day, counted from 1 January 1970."""
        return self.times.astype("datetime64[D]").astype(np.int64)

    @property
    def category_codes(self) -> np.ndarray:
        """Each row's position among the categories. Without categories, all rows are in the first."""
        return np.zeros(len(self), np.int64) if self.categories is None else self.categories.codes

    def take(self, which: np.ndarray | slice) -> Incidents:
        """Some rows, by a mask, positions or a slice. The categories keep their codes."""
        categories = self.categories
        return replace(
            self,
            xy=self.xy[which],
            times=self.times[which],
            stated_counts=None if self.stated_counts is None else self.stated_counts[which],
            categories=None if categories is None else Labels(categories.codes[which], categories.names),
            weights=None if self.weights is None else self.weights[which],
        )

    def during(self, periods: Periods) -> Incidents:
        """The rows that lie in these periods."""
        return self.take(periods.locate(self.times) >= 0)


def require_metric_crs(crs: Any) -> None:
    """Stop unless a GeoDataFrame's CRS, where it has one, is in metres."""
    if crs is not None and (unit := crs.axis_info[0].unit_name) != "metre":
        raise UserError(
            f"The coordinates are in units of the {unit}, and the methods need metres. Project them first, as with "
            "frame.to_crs(frame.estimate_utm_crs())."
        )


def require_metres(xy: np.ndarray) -> None:
    """Stop if the coordinates look like longitude and latitude."""
    sample = xy[:: 1 + len(xy) // _ROWS_SAMPLED]
    sample = sample[np.isfinite(sample).all(axis=1)]
    if not len(sample) or np.abs(sample).max() > 180:
        return
    low, high = np.quantile(sample, [0.05, 0.95], axis=0)
    if 0 < (high - low).max() < _WIDEST_IN_DEGREES:
        raise UserError(
            "The coordinates look like degrees of longitude and latitude, and the methods need metres. Project them "
            "first, such as to the local UTM zone."
        )
