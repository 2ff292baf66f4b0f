"""The map, the charts and the tables of one place."""

from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from .....ui.charts import Chart, Lines, Map, Series, Shapes
from .....ui.findings import Table
from .....ui.styles import HOT, Class
from .....ui.words import count
from ....core.methods.cases.place_profile import PlaceProfile
from ....core.methods.cases.profile_parts import RepeatLocation
from ....core.records.addresses import plain_case
from ....core.space.distinct_names import told_apart
from ....core.time.periods import day_label
from ....hotspots.shared.report import usual_count, week_matrix
from ....layers.cases import CaseList
from ..layers import VERDICTS, Shown
from .sentences import stretch_words

_OFFENCES_SHOWN = 12
_REPEATS_SHOWN = 5
_CASES_SHOWN = 30
_FEWEST_FOR_A_WEEK = 100  # incidents; fewer leave most of the 168 hours empty, and show better one by one
_NEARBY = Class("Incidents nearby", "#a6a6a6", lower=1, upper=np.inf, size=1.1)
_HERE = [
    Class("1 incident", HOT, lower=1, upper=1, size=1.5),
    Class("2 to 9", HOT, lower=2, upper=9, size=2.4),
    Class("10 to 49", HOT, lower=10, upper=49, size=3.6),
    Class("50 or more", HOT, lower=50, upper=np.inf, size=5),
]


def close_up(shown: Shown, at: int) -> list[Chart]:
    if shown.withheld[at]:
        return []
    profile = shown.profiles[at]
    cases = CaseList(shown.incidents.take(profile.cases), [])
    around = CaseList(shown.incidents.take(profile.recent(profile.rows_around)), [])
    dots = [_dots(around, [_NEARBY])] if len(around) else []
    dots += [_dots(cases, _HERE)] if len(cases) else []
    moved = "" if shown.outlines[at] is profile.shape else " So is the middle of the outline."
    return [Map("The place", dots, focus=shown.outlines[at], caption=cases.blur_caption + moved)]


def _dots(cases: CaseList, classes: list[Class]) -> Shapes:
    dots = cases.dots()
    reached = tuple(entry for entry in classes if entry.lower <= dots.columns["count"].max())
    return replace(dots, style=replace(dots.style, classes=reached))


def offences(shown: Shown, at: int) -> list[Table]:
    profile = shown.profiles[at]
    if shown.offences is None or not profile.is_recorded or not (profile.here.total or profile.here.past.any()):
        return []
    rows = profile.by_offence(_OFFENCES_SHOWN)
    has_past = not np.isnan(profile.here.usual)

    directions = np.append(rows.shifts.direction, profile.total_shift.direction[0])
    columns: dict[str, Any] = {
        "Offence": [*map(plain_case, rows.names), "All"],
        "Here": np.append(rows.here.recent, profile.here.total),
        "Before": np.append(rows.here.each_usual, profile.here.usual),
        "Change": np.append(rows.here.each_change, profile.here.change),
        "Against the city": [VERDICTS[direction] if direction else "" for direction in directions],
        "Surroundings": np.append(rows.around.recent, profile.around.total),
        "Change around": np.append(rows.around.each_change, profile.around.change),
        "City": np.append(rows.city.recent, profile.whole_city.total),
        "Change in the city": np.append(rows.city.each_change, profile.whole_city.change),
    }
    changes = [heading for heading in columns if heading.startswith("Change")]
    if not has_past:
        columns = {heading: columns[heading] for heading in ("Offence", "Here", "Surroundings", "City")}
    elif not directions.any():
        del columns["Against the city"]
    caption = "An offence is called up or down only where that is beyond chance." if directions.any() else ""
    return [
        Table(
            "By offence",
            columns,
            caption,
            {"Before": usual_count},
            totals=[len(rows.names)],
            changes=changes,
            short_headings=dict.fromkeys(changes, "Change"),
        )
    ]


def over_time(shown: Shown, at: int) -> list[Chart]:
    profile = shown.profiles[at]
    charts: list[Chart] = [_trend(profile)] if len(profile.stretches.counts) > 2 and len(profile.rows) else []
    if shown.withheld[at] or not profile.here.total or profile.city.periods.unit != "day":
        return charts
    if len(profile.cases) < _FEWEST_FOR_A_WEEK:
        cases = CaseList(shown.incidents.take(profile.cases), [])
        timeline = cases.timeline("When each case happened", numbered=len(cases) <= _CASES_SHOWN)
        charts.append(replace(timeline, flat=True))
    elif shown.incidents.has_hours:
        charts.append(week_matrix(profile.week))
    return charts


def _trend(profile: PlaceProfile) -> Lines:
    stretches, course = profile.stretches, profile.course
    starts = stretches.first.starts
    series = [
        Series("This place", stretches.counts, colour=HOT),
        Series("If it had only followed the city", stretches.at_steady_share, colour="#666666", look="dashed"),
    ]
    marks = {"The step": starts[course.first_after]} if profile.has_course and course.shape == "step" else {}
    return Lines("The trend", starts, series, marks=marks, y_label=f"Incidents every {stretch_words(profile)}")


def lists(shown: Shown, at: int) -> list[Table]:
    profile = shown.profiles[at]
    if shown.withheld[at] or not len(profile.cases):
        return []
    newest = CaseList.of(shown.incidents, profile.cases[:_CASES_SHOWN], shown.offences)
    caption = ""
    if len(profile.cases) > _CASES_SHOWN:
        caption = f"The newest {_CASES_SHOWN} of {count(len(profile.cases), 'case')}. The output CASES holds them all."
    return [*_repeats(shown, profile), newest.table("The cases, newest first", caption)]


def _repeats(shown: Shown, profile: PlaceProfile) -> list[Table]:
    """No offence is named here, as each row is one point."""
    if not (repeats := profile.repeats(_REPEATS_SHOWN)):
        return []
    points = shapely.points(shown.incidents.xy[[repeat.rows[0] for repeat in repeats]])
    columns: dict[str, Any] = {
        "No.": list(range(1, len(repeats) + 1)),
        "Location": told_apart([_location(shown, repeat) for repeat in repeats], points),
        "Separate incidents": [len(repeat.rows) for repeat in repeats],
    }
    if profile.city.periods.unit == "day":
        columns["Latest"] = [day_label(shown.incidents.times[repeat.rows].max()) for repeat in repeats]
    caption = "Each is one point in the records, which may stand for a whole block. Rows at one time count once."
    return [Table("Repeat locations", columns, caption)]


def _location(shown: Shown, repeat: RepeatLocation) -> str:
    here = shown.incidents.take(repeat.rows)
    if named := here.gazetteer.repeat_addresses(here.addresses, np.arange(len(here))):
        return named[0][0]
    return here.take(np.arange(1)).blocks()[0]
