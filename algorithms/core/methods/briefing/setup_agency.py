"""The check of an agency's records: how they were kept from month to month, and where that changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from ...house_style import HouseStyle
from ...records.handovers import label_steps
from ...records.values import Labels
from ...stats.significance import ratio
from ...time.periods import Periods, period_numbers

LATE_DAYS = 7  # a report that takes longer misses the week's briefing
_MONTHS_COMPARED = 3  # on each side of a possible break
_FEWEST_ROWS = 30  # in a month, for its shares to say anything
_SIGMAS = 4.0  # a break is looked for at every month of every measure, so it must stand well clear of the noise
_SAME_TIME_DAYS, _NEARLY_A_MONTH_DAYS = 31, 25
_VOLUME_STEP = 1.3  # the busier side over the quieter. By judgement, it is more than a season does in three months.
_REPEATED = "on a repeated point"
# The least step in each share that could move a finding. They are set by judgement.
_LEAST_STEPS = {"located": 0.03, "in an area": 0.03, "reported late": 0.05, _REPEATED: 0.10}
# The United States, to within some 20 km along the land borders, as longitude and latitude.
_UNITED_STATES = shapely.from_wkt(
    "MULTIPOLYGON (((-125 48.3, -123.2 48.25, -123.2 49, -95 49, -89.5 48, -84.5 46.5, -82.4 45.3, -82.43 42.97, "
    "-82.9 42.35, -83.06 42.32, -83.14 42.05, -82.7 41.7, -78.92 42.85, -79.06 43.1, -79.06 43.5, -76.4 44.1, "
    "-74.8 45, -71.5 45, -69.2 47.45, -67.8 47.1, -67.8 45.7, -66.8 44.6, -69 41, -75 35, -79.8 27, -80 24.3, "
    "-97 25.9, -97.5 25.88, -99.1 26.4, -99.52 27.5, -101.4 29.8, -103.2 29, -106.4 31.73, -106.55 31.78, "
    "-108.2 31.78, -108.2 31.33, -111 31.33, -114.8 32.5, -114.7 32.72, -117.3 32.53, -125 39, -125 48.3)), "
    "((-170 52, -141 59, -141 72, -170 72, -170 52)), ((-161 18, -154 18, -154 23, -161 23, -161 18)))"
)


@dataclass(frozen=True, kw_only=True)
class Measure:
    """A share of each month's rows."""

    name: str  # a key of _LEAST_STEPS
    months: Periods
    shares: np.ndarray  # NaN where the month has too few rows
    rows: np.ndarray

    @property
    def overall(self) -> float:
        """The share of all rows."""
        return float(ratio(np.nansum(self.shares * self.rows), self.rows[~np.isnan(self.shares)].sum()))


@dataclass(frozen=True, kw_only=True)
class ShareBreak:
    """A month in which a share stepped."""

    measure: str
    month: Periods
    before: float
    after: float
    rows_before: float  # in a usual month of each side
    rows_after: float

    @property
    def goes_with_volume(self) -> bool:
        """Whether repeated points fell as the rows did, or rose as they did. Crime itself may then have changed."""
        growth = np.log(self.rows_after / self.rows_before) * np.sign(self.after - self.before)
        return self.measure == _REPEATED and bool(growth >= np.log(_VOLUME_STEP))


@dataclass(frozen=True, kw_only=True)
class ColumnBreak:
    """Columns whose values changed wholesale at about one time, as when a new records system comes in."""

    day: np.datetime64
    columns: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class RecordsCheck:
    """What the check found."""

    months: Periods
    rows: np.ndarray  # in each month
    measures: Sequence[Measure]
    share_breaks: Sequence[ShareBreak]
    column_breaks: Sequence[ColumnBreak]


def check_records(
    times: np.ndarray,
    *,
    xy: np.ndarray | None = None,
    in_area: np.ndarray | None = None,
    reported: np.ndarray | None = None,
    columns: Mapping[str, Labels] | None = None,
) -> RecordsCheck:
    """Follow how records were kept, month by month, and find where that changed.

    A share has a break at a month if the median of the three months from it differs from that of the three before
    by a step that matters, and by four times the usual change between two months. At the end of the records two
    months from it are enough, so that a new break is seen a month sooner. A step in the share
    of repeated points must also hold when both sides have as many rows.

    Parameters
    ----------
    times : numpy.ndarray
        When each row happened.
    xy : numpy.ndarray, optional
        Each row's point, with NaN where it has none.
    in_area : numpy.ndarray, optional
        Whether each row lies in one of the agency's areas.
    reported : numpy.ndarray, optional
        The day on which each row entered the records.
    columns : mapping, optional
        Other columns with few distinct values, by name. A blank is a value of its own.

    Returns
    -------
    RecordsCheck
    """
    numbers = period_numbers(times, "month")
    months = Periods("month", np.arange(numbers.min(), numbers.max() + 1))
    month = numbers - numbers.min()
    measures = []
    if xy is not None:
        located = np.isfinite(xy[:, 0])
        measures.append(_measure("located", months, month, located))
        # A few days' rows share few points, and would also pass for a fall in the rows.
        counted = located & _are_whole(months, times)[month]
        at_point = _rows_at_its_point(xy[counted], month[counted])
        measures.append(_measure(_REPEATED, months, month[counted], at_point > 1))
    if in_area is not None:
        measures.append(_measure("in an area", months, month, in_area))
    if reported is not None:
        # By the month of the report: the late reports of the newest incidents have not come in yet.
        late = reported - times.astype("datetime64[D]") > np.timedelta64(LATE_DAYS, "D")
        report_month = months.locate(reported)
        measures.append(_measure("reported late", months, report_month[report_month >= 0], late[report_month >= 0]))
    share_breaks = [
        found
        for measure in measures
        for found in _share_breaks(measure)
        if measure.name != _REPEATED or _holds_at_equal_volume(found, measure, at_point, month[counted])
    ]
    return RecordsCheck(
        months=months,
        rows=np.bincount(month),
        measures=measures,
        share_breaks=share_breaks,
        column_breaks=_column_breaks(columns or {}, times),
    )


def usual_style(longitude: float, latitude: float) -> HouseStyle:
    """The first guess at the house style of an agency at this place."""
    if shapely.contains_xy(_UNITED_STATES, longitude, latitude):
        return HouseStyle(units="us", clock="12", dates="month first", paper="Letter")
    return HouseStyle(paper="Letter" if longitude < -50 and latitude > 14 else "A4")


def _are_whole(months: Periods, times: np.ndarray) -> np.ndarray:
    """For each month, whether the records span nearly all of it. Dates that are only months always do."""
    days = times.astype("datetime64[D]")
    if (days == days.astype("datetime64[M]")).all():
        return np.ones(len(months), bool)
    spanned = np.minimum(months.stops, days.max() + np.timedelta64(1, "D")) - np.maximum(months.starts, days.min())
    return spanned >= np.timedelta64(_NEARLY_A_MONTH_DAYS, "D")


def _measure(name: str, months: Periods, month: np.ndarray, hits: np.ndarray) -> Measure:
    rows = np.bincount(month, minlength=len(months))
    shares = ratio(np.bincount(month, hits, len(months)), np.where(rows >= _FEWEST_ROWS, rows, 0))
    return Measure(name=name, months=months, shares=shares, rows=rows)


def _rows_at_its_point(xy: np.ndarray, month: np.ndarray) -> np.ndarray:
    """For each row, how many of its month have the very same coordinates, itself included."""
    _, point = np.unique(xy[:, 0] + 1j * xy[:, 1], return_inverse=True)
    _, position, sizes = np.unique(point * (month.max(initial=0) + 1) + month, return_inverse=True, return_counts=True)
    return sizes[position]


def _holds_at_equal_volume(found: ShareBreak, measure: Measure, at_point: np.ndarray, month: np.ndarray) -> bool:
    """Fewer rows share fewer points, so the busier side's months are thinned to the rows of the quieter side's.

    If each row is kept with chance q, one of k at a point still has company with chance 1 - (1 - q)^(k - 1).
    """
    known = np.flatnonzero(~np.isnan(measure.shares))
    is_earlier = measure.months.numbers[known] < found.month.numbers[0]
    sides = known[is_earlier][-_MONTHS_COMPARED:], known[~is_earlier][:_MONTHS_COMPARED]
    volume = min(found.rows_before, found.rows_after)
    kept = np.minimum(volume / measure.rows[month], 1)
    has_company = 1 - (1 - kept) ** (at_point - 1)
    shares = ratio(np.bincount(month, has_company, len(measure.rows)), measure.rows)
    before, after = (np.median(shares[side]) for side in sides)
    return bool((after - before) * np.sign(found.after - found.before) >= _LEAST_STEPS[_REPEATED])


def _share_breaks(measure: Measure) -> list[ShareBreak]:
    known = np.flatnonzero(~np.isnan(measure.shares))
    shares = measure.shares[known]
    cuts = np.arange(_MONTHS_COMPARED, len(shares) - 1)  # the last cut has only two months from it
    if not len(cuts):
        return []
    before = np.array([np.median(shares[cut - _MONTHS_COMPARED : cut]) for cut in cuts])
    after = np.array([np.median(shares[cut : cut + _MONTHS_COMPARED]) for cut in cuts])
    usual_change = np.median(np.abs(np.diff(shares)))
    overall = measure.overall
    sampling_error = np.sqrt(overall * (1 - overall) / np.median(measure.rows[known]))
    least = max(_LEAST_STEPS[measure.name], _SIGMAS * usual_change, _SIGMAS * sampling_error)

    # The months beside a step show it too, so the one with the largest jump of its own stands for them.
    jumps = np.abs(shares[cuts] - shares[cuts - 1])
    chosen: list[int] = []
    for at in np.argsort(-jumps, kind="stable").tolist():
        if abs(after[at] - before[at]) >= least and all(abs(at - other) >= _MONTHS_COMPARED for other in chosen):
            chosen.append(at)
    return [
        ShareBreak(
            measure=measure.name,
            month=measure.months[known[cuts[[at]]]],
            before=float(before[at]),
            after=float(after[at]),
            rows_before=float(np.median(measure.rows[known[cuts[at] - _MONTHS_COMPARED : cuts[at]]])),
            rows_after=float(np.median(measure.rows[known[cuts[at] : cuts[at] + _MONTHS_COMPARED]])),
        )
        for at in sorted(chosen)
    ]


def _column_breaks(columns: Mapping[str, Labels], times: np.ndarray) -> list[ColumnBreak]:
    """A column has changed where the values that stop, or those that start, hold over half of its rows."""
    changes: list[tuple[int, str]] = []
    for name, values in columns.items():
        steps = label_steps(values, times)
        for leading in sorted(steps, key=lambda step: -step.share):
            alike = [s for s in steps if s.starts == leading.starts and abs(s.day - leading.day) <= _SAME_TIME_DAYS]
            is_known = any(other == name and abs(day - leading.day) <= _SAME_TIME_DAYS for day, other in changes)
            if sum(step.share for step in alike) > 0.5 and not is_known:
                changes.append((leading.day, name))
    breaks = []
    changes.sort()
    while changes:
        together = [change for change in changes if change[0] - changes[0][0] <= _SAME_TIME_DAYS]
        changes = changes[len(together) :]
        day = np.datetime64(together[len(together) // 2][0], "D")
        breaks.append(ColumnBreak(day=day, columns=[name for _, name in together]))
    return breaks
