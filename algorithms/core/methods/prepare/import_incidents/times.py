"""One clean column of local times from all the exports' columns of dates and times of day."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ....records.clock_times import with_clock
from ....records.dates import Dates, read_dates
from ....records.time_zones import AS_WRITTEN, Local, as_local, is_stamped, lost_afternoons, without_stamp, zone_warning
from ....records.values import Coded, as_text
from .columns import as_coded, coded, joined
from .layouts import Layout
from .report_days import happened_the_day_before


@dataclass(frozen=True, kw_only=True)
class DateRules:
    """How written dates are read."""

    date_format: str = ""
    zone: str = ""
    longitude: float | None = None  # of the incidents; it only tells whether times as written fit the sun


@dataclass(frozen=True, kw_only=True)
class Moments:
    """The times of one role, such as the start, for each row of all the exports."""

    dates: Dates
    in_utc: bool  # as no zone was given, and so still to be marked as such
    note: str
    warnings: list[str]


@dataclass(frozen=True)
class _Written:
    """One export's dates, and the times of day that stand in other columns."""

    day: Coded | int  # or the number of rows, where the export has no such date
    clock: Coded | None = None


def read_moments(exports: Sequence[Layout], role: str, rules: DateRules) -> Moments | None:
    """The role is "date", "end" or "reported". None if no export has it."""
    names = next((export.roles.columns(role) for export in exports if export.roles.columns(role)), ())
    if not names:
        return None
    field = ", ".join(names)
    written = [_written(export, export.roles.columns(role)) for export in exports]
    padding = sum(int(export.table.empty_rows.sum()) for export in exports)
    days = as_coded(joined([part.day for part in written]))
    dates = read_dates(days, field, rules.date_format, optional=role != "date", padding=padding)
    if not dates.read.any():  # a column of ends that is all blank
        return None
    local, moved = _localised(dates, field, rules), ""
    if any(part.clock is not None for part in written):
        timed = _with_clocks(exports, role, written, dates, local)
        if timed.offsets is not None:
            local = _localised(timed, field, rules)
        elif not np.array_equal(timed.times, local.times, equal_nan=True):
            if role == "date" and (earlier := _before_their_reports(exports, timed.times, local.times)).any():
                timed.times[earlier] -= np.timedelta64(1, "D")
                moved = f"Offences that would follow their own reports are dated the day before: {earlier.sum():,}."
            local = Local(timed.times, local.zone, "" if local.doubt else local.note)
    warnings = [local.doubt, zone_warning(local.zone), lost_afternoons(local.times, field) if role == "date" else ""]
    dates = dates.at(local)
    return Moments(
        dates=dates,
        in_utc=bool(local.doubt) and dates.resolution == "hour",
        note=local.note,
        warnings=list(filter(None, [*warnings, moved])),
    )


def _localised(dates: Dates, field: str, rules: DateRules) -> Local:
    if dates.offsets is not None:
        return as_local(dates.times, dates.offsets, field, rules.zone, rules.longitude)
    if rules.zone.casefold() != AS_WRITTEN and is_stamped(dates.times):
        return without_stamp(dates.times, field, rules.longitude)
    return Local(dates.times)


def _with_clocks(
    exports: Sequence[Layout], role: str, written: Sequence[_Written], dates: Dates, local: Local
) -> Dates:
    """A plain time of day goes with the local date. One with a zone of its own goes with the date as written."""
    times, offsets, start = local.times.copy(), np.full(len(local.times), np.nan, np.float32), 0
    for export, part in zip(exports, written):
        rows = slice(start, start + len(export.table))
        start = rows.stop
        if part.clock is None:
            continue
        field = export.roles.columns(role)[-1]
        timed = with_clock(Dates(local.times[rows]), part.clock, field)
        if timed.offsets is not None:
            timed = with_clock(Dates(dates.times[rows]), part.clock, field)
            offsets[rows] = timed.offsets
        times[rows] = timed.times
    return Dates(times, dates.written, None if np.isnan(offsets).all() else offsets)


def _before_their_reports(exports: Sequence[Layout], offences: np.ndarray, reports: np.ndarray) -> np.ndarray:
    """Which rows must be dated a day earlier, of the exports that date an offence by its report."""
    by_report = np.repeat([export.roles.has_day_of_report for export in exports], [len(each.table) for each in exports])
    earlier = np.zeros(len(offences), bool)
    earlier[by_report] = happened_the_day_before(offences[by_report], reports[by_report])
    return earlier


def _written(export: Layout, names: Sequence[str]) -> _Written:
    """The names are of a date or its year, month and day; and then of a time or its hour, minute and second."""
    parts = [as_coded(export.table.columns[name]) for name in names]
    if len(parts) < 2:
        return _Written(parts[0] if parts else len(export.table))
    if _is_in_parts([export.table.sample[name] for name in names]):
        day, clock = _put_together(parts[:3], "-"), parts[3:]
    else:
        day, clock = parts[0], parts[1:]
    if not clock:
        return _Written(day)
    return _Written(day, clock[0] if len(clock) == 1 else _put_together(clock, ":"))


def _is_in_parts(samples: Sequence[Sequence[str]]) -> bool:
    """Whether the first column is a year, a month or a day rather than a whole date."""
    first, *others = ([text.removesuffix(".0") for text in sample if text] or [""] for sample in samples)
    year_is_third = len(others) > 1 and np.mean([len(text) == 4 and text.isdigit() for text in others[1]]) > 0.5
    return bool(np.median([len(text) for text in first]) <= 4 or year_is_third)


def _put_together(parts: Sequence[Coded], mark: str) -> Coded:
    """Each row's parts with a mark between them. It is blank where the first part is."""
    codes = np.zeros(len(parts[0]), np.int64)
    for part in parts:
        combined = codes * len(part.values) + part.codes % len(part.values)
        _, examples, codes = np.unique(combined, return_index=True, return_inverse=True)
    cells = zip(*([text.removesuffix(".0") for text in as_text(part[examples])] for part in parts))
    return coded(
        (mark.join([first, *(text.zfill(2) for text in rest)]) if first else "" for first, *rest in cells), codes
    )
