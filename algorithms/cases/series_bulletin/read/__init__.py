"""The cases of `seriesbulletin`, and the incidents that they are compared with."""

import numpy as np

from .....ui.words import count
from ....core.errors import UserError, quoted
from ....core.methods.cases.series_bulletin import Details
from ....core.methods.trips.rough_origins import RoughOrigins, rough_origins, trip_lengths
from ....core.records.clock_times import clock_seconds
from ....core.records.offences import BLANK, Offence, OffenceGroups
from ....core.records.privacy import is_sensitive, lie_apart, nameable
from ....core.records.values import Labels, plain_key, taken
from ....core.time.hours import DAY
from ....core.time.periods import Periods, coarser, period_numbers
from ....layers.cases import CaseList
from ....layers.incidents import IncidentRows
from ....layers.reading.categories import read_offences, sensitive_names
from ....layers.reading.incidents import describe, read_dated
from ....layers.reading.placing import place_incidents
from ....layers.reading.times import read_times
from ....layers.run import Run
from ..layers import Series
from .cases import read_cases

_AROUND = np.timedelta64(365, "D")  # incidents this long before or after the cases show what is usual
_ONE_DAY = np.timedelta64(1, "D")
_SAME_METRES = 1.0


def series(run: Run) -> Series:
    fields = [*map(run.field, ("CATEGORY_FIELD", "END_FIELD", "END_TIME_FIELD")), *run.fields("MATCH_FIELDS")]
    dated = read_dated(run, exact=True, located=True, fields=fields)
    if not len(dated):
        describe(run, dated)
    placed = place_incidents(run, dated, "points")
    placed.xy  # noqa: B018 (the incidents settle the working CRS, which a few cases could not)
    cases = read_cases(run, placed, fields)

    far_off = (placed.times < cases.times[0] - _AROUND) | (placed.times > cases.times[-1] + _AROUND)
    nearby = placed if far_off.all() else placed.without(far_off, "over a year from the cases")
    describe(run, nearby)
    offences = read_offences(run, nearby)
    case_offences = None if offences is None else _offences_of_cases(run, cases, nearby, offences)
    sensitive = _is_sensitive_series(run, cases, case_offences)

    wanted = ~_are_the_cases(nearby, cases)
    if offences is not None and case_offences is not None:
        codes = case_offences.labels.codes
        shown = nameable(codes, case_offences.sensitive, cases.whereabouts)
        wanted &= np.isin(offences.labels.codes, codes[shown[codes]])
    others = nearby.take(wanted)
    traits = _trait_fields(run, cases)
    grain = cases.resolution if coarser(cases.resolution, "day") else "day"
    span = Periods(grain, period_numbers(cases.times[[0, -1]], grain)).span
    run.subject = f"{count(len(cases), 'case')}, {span}"
    return Series(
        cases=CaseList.of(
            cases, np.arange(len(cases)), case_offences, headed_sensitive=_is_headed_sensitive(run, cases)
        ),
        case_details=_details(run, cases, traits),
        others=others,
        other_details=_details(run, others, traits),
        other_offences=None if offences is None else offences.take(np.flatnonzero(wanted)),
        town=nearby.xy,
        sensitive=sensitive,
        now=dated.times.max().astype("datetime64[D]"),
        note=run.text("NOTE").strip(),
    )


def home_zones(run: Run, given: Series) -> RoughOrigins | None:
    """If they are asked for, or a distance is given for them."""
    if not run.flag("HOME_ZONES") and not run.number("MEDIAN_TRIP"):
        return None
    lengths = trip_lengths(run.number("MEDIAN_TRIP") or None)
    return rough_origins(given.cases.incidents.xy, lengths, town=given.town, progress=run.progress)


def _offences_of_cases(
    run: Run, cases: IncidentRows, incidents: IncidentRows, offences: OffenceGroups
) -> OffenceGroups:
    """By the groups that their labels have among the incidents. Any other label is a group of its own."""
    field = run.field("CATEGORY_FIELD")
    recorded, own = incidents.labels(field), cases.labels(field)
    group_of_label = np.full(len(recorded.names) + 1, -1)
    group_of_label[recorded.codes] = offences.labels.codes
    group_of = dict(zip(map(plain_key, [*recorded.names, BLANK]), group_of_label.tolist()))
    groups = list(offences.groups)
    codes = []
    for code in own.codes.tolist():
        label = own.names[code] if code >= 0 else BLANK
        if group_of.get(plain_key(label), -1) < 0:
            group_of[plain_key(label)] = len(groups)
            groups.append(Offence(group=label, sensitive=bool(sensitive_names(run, [label])[0])))
        codes.append(group_of[plain_key(label)])
    return OffenceGroups(Labels(np.array(codes), [group.group for group in groups]), groups)


def _is_headed_sensitive(run: Run, cases: IncidentRows) -> bool:
    headings = (run.text("TITLE"), run.text("NOTE"), run.source("CASES").title)
    return any(map(is_sensitive, headings)) or cases.gazetteer.is_sensitive()


def _is_sensitive_series(run: Run, cases: IncidentRows, offences: OffenceGroups | None) -> bool:
    """Whether the page would tell of a sexual, domestic or child offence. Stops if that could be one household's."""
    of_offence = np.zeros(len(cases), bool) if offences is None else offences.sensitive[offences.labels.codes]
    is_headed_so = _is_headed_sensitive(run, cases)
    is_mostly_so = 2 * of_offence.sum() > len(cases)
    if (is_headed_so and not lie_apart(cases.whereabouts)) or (
        is_mostly_so and not lie_apart(cases.whereabouts[of_offence])
    ):
        raise UserError(
            "These are sexual, domestic or child offences at fewer than three places, so a bulletin would point to a "
            "household. It is made only for a series of them at three or more places."
        )
    return bool(is_headed_so or is_mostly_so or lie_apart(cases.whereabouts[of_offence]))


def _are_the_cases(incidents: IncidentRows, cases: IncidentRows) -> np.ndarray:
    """The cases themselves; and, where times are known, the other rows of those same crimes."""
    are_cases = np.isin(incidents.rows, cases.rows) & (cases.table is incidents.table)
    if cases.table is incidents.table and not cases.has_hours:
        return are_cases
    same_time = np.flatnonzero(np.isin(incidents.times, cases.times))
    for xy, time in zip(cases.xy, cases.times):
        is_near = np.hypot(*(incidents.xy[same_time] - xy).T) <= _SAME_METRES
        are_cases[same_time[is_near & (incidents.times[same_time] == time)]] = True
    return are_cases


def _trait_fields(run: Run, cases: IncidentRows) -> list[str]:
    """MATCH_FIELDS without the address, whose value would be printed."""
    fields = run.fields("MATCH_FIELDS")
    if addresses := [name for name in fields if name in cases.address_fields]:
        run.note(f"{quoted(addresses)} holds addresses, so it is not matched. Nearness is already taken into account.")
    return [name for name in fields if name not in addresses]


def _details(run: Run, incidents: IncidentRows, traits: list[str]) -> Details:
    return Details(ends=_ends(run, incidents), traits={name: incidents.labels(name) for name in traits})


def _ends(run: Run, incidents: IncidentRows) -> np.ndarray | None:
    """An end with no time of day is the end of its day, and one with no date is the first such time after the start."""
    date_field, clock_field = run.field("END_FIELD"), run.field("END_TIME_FIELD")
    if not date_field and not clock_field:
        return None
    ends = np.full(len(incidents), np.datetime64("NaT", "s"))
    if date_field:
        dates = read_times(run, incidents.table, date_field, optional=True)
        ends = dates.times[incidents.rows]
        if dates.resolution != "hour" and not clock_field:
            return ends.astype("datetime64[D]") + _ONE_DAY
    if not clock_field or not len(incidents):
        return ends
    seconds = clock_seconds(taken(incidents.table.columns.stored[clock_field], incidents.rows), clock_field)
    into_day = np.nan_to_num(seconds, nan=DAY).astype(np.int64).astype("timedelta64[s]")
    undated = incidents.times + (into_day - (incidents.times - incidents.times.astype("datetime64[D]"))) % _ONE_DAY
    undated[np.isnan(seconds)] = np.datetime64("NaT", "s")
    return np.where(np.isnat(ends), undated, ends.astype("datetime64[D]") + into_day)
