"""The findings of `aoristic`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ....ui.charts import Bars, Chart, Lines, Matrix, Pins, Series
from ....ui.findings import Excerpt, Findings, Table
from ....ui.styles import SERIES
from ....ui.words import count, interval, number, p_value, percent, with_interval
from ...core.methods.hotspots.aoristic import Aoristic, Week
from ...core.methods.hotspots.shifts import Shifts
from ...core.stats.ranking import highest
from ...core.stats.significance import ratio
from ...core.time.hours import PEAK_HOURS, hours_from
from ...core.time.periods import WEEKDAYS
from ..shared.report import hour_labels, week_matrix
from . import layers

_ROWS_SHOWN = 15
_MOST_AREAS = 300  # in the table by shift: Chicago has 274 beats
_DAYS_THAT_EVEN_OUT = 70  # from here, one more Monday than Tuesdays is under a tenth


def findings(found: Aoristic, mapped: layers.Mapped, shifts: Shifts, noun: str) -> Findings:
    charts, tables = _charts(found), [_peak_table("Overall", "", ["All incidents"], found.overall, np.arange(1))]
    if kinds := found.categories:
        rows = _largest(found.by_category, len(kinds.names))
        names = [kinds.names[row] for row in rows]
        charts.insert(2, _category_hours(names[:_ROWS_SHOWN], found.by_category, rows[:_ROWS_SHOWN]))
        tables.append(_peak_table("By category", "Category", names, found.by_category, rows))
    if areas := mapped.areas:
        caption = "The part of the day in which each area's busiest four hours centre."
        if found.heaps:
            caption += " A heap of unknown times can make an area's peak too."
        rows, title = _largest(mapped.week, _ROWS_SHOWN), f"The {areas.noun}s with most incidents"
        names, shapes = areas.names_of(rows), areas.shapes[rows] if areas.has_shapes else None
        pins = [] if shapes is None else [Pins(shapes, names, legend="Numbered as in the table")]
        if areas.has_shapes:
            charts.insert(0, layers.peaks(mapped).map("The busiest time of day", caption, pins=pins))
        table = _peak_table(title, areas.noun.capitalize(), names, mapped.week, rows)
        tables.append(replace(table, columns={"No.": np.arange(1, len(rows) + 1), **table.columns}, places=shapes))
    tables.append(_shift_table(found, mapped, shifts))
    day = found.busiest_day
    numbers = {
        "share_over_a_day": found.share_lasting(1),
        "share_over_a_week": found.share_lasting(7),
        "busiest_day": WEEKDAYS[day.weekday],
        "day_share": day.share,
        "day_p": day.p,
        "heaps": found.heaps,
    }
    sentences, notes = _sentences(found, noun), _notes(found)
    excerpt = Excerpt(sentences=_in_brief(found), charts=[week_matrix(found.overall.table[0])], evidence=sentences[0])
    return Findings(sentences, charts, tables, notes, numbers, excerpt=excerpt)


def _in_brief(found: Aoristic) -> list[str]:
    peak, day = found.overall, found.busiest_day
    if not peak.has_peak[0]:
        return ["No time of day stands out."]
    hours = f"The busiest hours are {hours_from(peak.first_hour[0])}, with {percent(peak.share[0])} of the incidents."
    weekday = [f"The busiest day is {WEEKDAYS[day.weekday]}."] if found.tells_weekdays and day.stands_out else []
    caveat = "A recorded time may be when the offence was noticed, and not when it happened."
    if any(map(found.inflates_peak, found.heaps)):
        caveat = "Many times are written as midnight or noon, perhaps for an unknown time, which overstates this peak."
    return [hours, *weekday, caveat]


def _shift_table(found: Aoristic, mapped: layers.Mapped, shifts: Shifts) -> Table:
    """All incidents, and then each area in the order of its key. A grid's cells are too many to list."""
    shift_names, overall = layers.shift_names(shifts), found.overall.by_shift(shifts)
    names, weights, busiest = ["All incidents"], overall.weights, overall.busiest
    if (areas := mapped.areas) and areas.cells is None:
        rows, by_area = np.flatnonzero(mapped.week.total), mapped.week.by_shift(shifts)
        names += areas.names_of(rows)
        weights = np.vstack([weights, by_area.weights[rows]])
        busiest = np.append(busiest, by_area.busiest[rows])
    columns = {
        "Area": names,
        "Incidents": weights.sum(axis=1).round(),
        **dict(zip(shift_names, weights.T)),
        "Busiest shift": [None if shift < 0 else shift_names[shift] for shift in busiest],
    }
    caption = (
        "An incident whose window spans two shifts is shared between them. The busiest shift has most incidents for "
        "its length, and is named only where that is beyond chance."
    )
    formats = dict.fromkeys(shift_names, lambda weight: number(round(weight)))
    return Table("Area by shift" if len(names) > 1 else "By shift", columns, caption, formats, most_rows=_MOST_AREAS)


def _sentences(found: Aoristic, noun: str) -> list[str]:
    peak, day = found.overall, found.busiest_day
    opening = (
        "The busiest hours are" if peak.has_peak[0] else "No time of day stands out beyond chance. The most fall from"
    )
    share = with_interval(peak.share[0], peak.lower[0], peak.upper[0], percent, f"of {count(peak.total[0], noun)}")
    sentences = [
        f"{opening} {hours_from(peak.first_hour[0])}, with {share}, where an even spread would give "
        f"{percent(PEAK_HOURS / 24)}."
    ]
    if not found.tells_weekdays:
        sentences.append("The data span under four weeks, which is too few to tell a busy weekday from a busy date.")
    elif day.stands_out:
        sentences.append(
            f"The busiest day is {WEEKDAYS[day.weekday]}, with {percent(day.share.value)} "
            f"({interval(day.share.lower, day.share.upper, show=percent)})."
        )
    else:
        sentences.append("No weekday stands out beyond chance.")
    for heap in found.heaps:
        warning = (
            f"Times heap at {'noon' if heap.hour else 'midnight'}: {count(heap.incidents, 'incident')} begin "
            f"exactly then, against about {number(round(heap.usual))} at each whole hour near it. It may stand for an "
            "unknown time"
        )
        if found.inflates_peak(heap):
            sentences[0] += f" {warning}, which would overstate this peak."
        else:
            sentences.append(f"{warning}, so distrust that hour.")
    return sentences


def _charts(found: Aoristic) -> list[Chart]:
    hours = found.hour_shares
    label = "" if found.start_shares is None else "Spread over each window"
    curves = [Series(label, hours.share, hours.lower, hours.upper)]
    if found.start_shares is not None:
        curves.append(Series("By start time alone", found.start_shares, colour="#666666", look="dashed"))
    names = [name[:3] for name in WEEKDAYS]
    return [
        week_matrix(found.overall.table[0]),
        Lines(
            "Incidents by hour",
            hour_labels(),
            curves,
            1 / 24,
            percent=True,
            x_label="Hour beginning",
            y_label="Share of incidents",
            caption="The band is a 95% interval, and the level line an even spread.",
        ),
        Bars(
            "Incidents by weekday",
            names,
            [Series("", found.per_weekday, colour=SERIES[0])],
            y_label="Incidents on an average such day",
        ),
    ]


def _category_hours(names: list[str], week: Week, rows: np.ndarray) -> Matrix:
    shares, unit = ratio(week.table[rows].sum(axis=1), week.total[rows, None]), "Share of the category"
    return Matrix(
        "The hours of each category", names, hour_labels(), shares, unit, percent=True, x_label="Hour beginning"
    )


def _largest(week: Week, most: int) -> np.ndarray:
    rows = highest(week.total, most)
    return rows[week.total[rows] > 0]


def _peak_table(title: str, heading: str, names: Sequence[str], peak: Week, rows: np.ndarray) -> Table:
    columns = {
        heading: names,
        "Incidents": peak.total[rows],
        "Busiest hours": [hours_from(hour) for hour in peak.first_hour[rows]],
        "Share": peak.share[rows],
        "95% from": peak.lower[rows],
        "95% to": peak.upper[rows],
        "q": peak.q[rows],
    }
    formats: dict[str, Any] = dict.fromkeys(("Share", "95% from", "95% to"), percent) | {"q": p_value}
    return Table(title, columns, "A small q says that the peak is more than an even spread gives by chance.", formats)


def _notes(found: Aoristic) -> list[str]:
    notes = [
        "No incident has a window, so each counts in its recorded hour. For burglary and vehicle crime that is "
        "often when the owner left or came back: give the end too (END_FIELD)."
        if found.start_shares is None
        else "Each incident's weight of 1 is spread evenly over its window. That flattens the true peaks, the more so "
        f"the longer the windows: {percent(found.share_lasting(1), 1)} last a day or more, and "
        f"{percent(found.share_lasting(7), 1)} a week or more.",
        "Intervals are Wilson's. Times are local clock times.",
    ]
    if (days := found.occurrences.sum()) < _DAYS_THAT_EVEN_OUT and days % 7:
        notes.append(
            f"The {days} days hold some weekdays more often than others. The weekday chart allows for that; "
            "the table by hour does not."
        )
    return notes
