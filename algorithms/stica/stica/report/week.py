"""The report of zones by the hours of the week."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from .....ui.charts import Chart, Lines, Map, Multiples, Pins, Series, Shapes
from .....ui.findings import Excerpt, Finding, Findings, Table
from .....ui.styles import INK, categories
from .....ui.words import count, p_value, percent
from ....core.errors import known, listed
from ....core.house_style import clock, distance, ground_unit
from ....core.methods.stica.factors import FactorLayer
from ....core.methods.stica.study import GridStudy
from ....core.methods.stica.week_hours import EVENING, FIRST_HOURS, NIGHT, SLOTS_A_DAY, WINDOW_HOURS, window_sums
from ....core.methods.stica.week_places import ZoneMarks, zone_marks
from ....core.methods.stica.week_shifts import CLAIM_LEVEL, LEAST_RATIO, Character, ZoneHours
from ....core.methods.stica.week_zones import FEWEST_WEEKS, PRIOR_INCIDENTS, WeekZones, times_the_average
from ....core.methods.stica.zones import LETTERS
from ....core.space.naming import at_place
from ....core.stats.significance import ratio
from ....core.time.hours import hours_from
from ...shared.layers import Setting, grid_map, zone_grid, zone_name
from ..layers import has_sizes
from ..layers import week as layers
from .charts import with_overlays
from .tables import contents

_BUSY: dict[Character, str] = {
    "home": "overnight or early, as in home streets",
    "working": "in working hours",
    "shopping": "in shopping hours",
    "evening": "in the evening",
    "nightlife": "late at night, as in nightlife streets",
    "late night": "late at night",
}
_CAVEAT = "The hours are those recorded, which for an unwitnessed offence may be when it was noticed."


@dataclass(frozen=True)
class _Described:
    """One of the fewest zones that has hours of its own."""

    zone: int
    hours: ZoneHours
    marks: ZoneMarks
    places: list[str]


def findings(found: WeekZones, setting: Setting, sensitive: np.ndarray, overlays: list[FactorLayer]) -> Findings:
    """The fewest zones in full."""
    described = [_describe(found, setting, zone, sensitive) for zone in found.confirmed]
    items = [_finding(found, each) for each in described]
    sentences = [f"{item.sentence} {item.advice} {_cover(found, each.hours)}" for item, each in zip(items, described)]
    sentences = sentences or [_nothing(found)]
    plain = [LETTERS[zone] for zone, hours in enumerate(found.hours[0]) if not hours.confirmed]
    if described and plain:
        sentences.append(
            f"{'Zone' if len(plain) == 1 else 'Zones'} {listed(plain, 20)} showed no clear hours of "
            f"{'its' if len(plain) == 1 else 'their'} own, and can keep the city's busiest shift, "
            f"{layers.shift_words(found.city_shift)}."
        )

    pins = [
        Pins(each.marks.shapes, each.places, INK, LETTERS[each.zone]) for each in described if len(each.marks.shapes)
    ]
    bare_map = _map(found, setting, 0)
    main_map = replace(bare_map, pins=[replace(each, shapes=each.shapes[:1], names=each.names[:1]) for each in pins])
    curves = _curves(found, 0)
    summary = _summary(found, described)
    charts: list[Chart] = [replace(bare_map, pins=pins), curves, *with_overlays(bare_map, overlays)]
    tables = [*summary, *_places(described, pins, setting), _evidence(found, setting, 0)]
    tables += contents(found.study, found.zonings[0], overlays)

    numbers: dict[str, object] = {
        "cells": len(found.study.cells),
        "zones_with_their_own_hours": len(described) if found.later else None,
        "city_shift_starts": found.city_shift,
    }
    if isinstance(found.study, GridStudy):
        numbers |= {"bandwidth": found.study.bandwidth, "cell_size": found.study.grid.cell_size}
    placed = [item for item in items if item.place]  # that most of the city is unlike its few odd spots is no news
    excerpt = Excerpt(
        sentences=[*sentences[: min(len(items), 2)], _CAVEAT] if items else sentences,
        charts=[main_map, curves] if items else [],
        tables=summary,
        evidence=_test_words(found),
    )
    return Findings(sentences, charts, tables, _notes(found), numbers, items=placed, excerpt=excerpt)


def parts(found: WeekZones, setting: Setting) -> dict[str, Findings]:
    """A section for each further k."""
    sections = {}
    for index, zones in enumerate(found.hours[1:], 1):
        own = [
            f"{letter} ({name.lower()})"
            for letter, name in zip(LETTERS, layers.names(zones))
            if name != layers.NO_HOURS
        ]
        sentence = f"With {len(zones)} zones, these keep hours of their own: {listed(own, 20, '; ')}."
        sections[f"With {len(zones)} zones"] = Findings(
            [sentence if own else f"With {len(zones)} zones, none is shown to keep hours of its own."],
            [_map(found, setting, index), _curves(found, index)],
            [_evidence(found, setting, index)],
        )
    return sections


def _describe(found: WeekZones, setting: Setting, zone: int, sensitive: np.ndarray) -> _Described:
    marks = zone_marks(found, zone, sensitive)
    if isinstance(found.study, GridStudy) or setting.areas is None:
        places = setting.gazetteer.names(marks.shapes)
    else:
        places = setting.areas.names_of(found.study.cells[marks.cells])
    return _Described(zone, found.hours[0][zone], marks, places)


def _finding(found: WeekZones, described: _Described) -> Finding:
    hours, later, span = described.hours, known(described.hours.later), known(found.later).span
    where = "in most of the city" if found.is_most_of_the_ground(described.zone) else "in some places"
    if described.places:
        where = f"{at_place(described.places[0])}, and in places like it"
    sentence = (
        f"{where[0].upper()}{where[1:]} ({zone_name(described.zone)}), more of the incidents come "
        f"{_BUSY[known(hours.character)]}: {percent(later.share)} from {layers.telling_hours(hours)}, against "
        f"{percent(later.share_elsewhere)} elsewhere."
    )
    return Finding(
        kind="zone",
        sentence=sentence,
        advice=_advice(found, hours),
        place=described.places[0] if described.places else "",
        shape=described.marks.shapes[0] if described.places else None,
        when=span,
        hours=_shift(hours),
        count=round(later.incidents),
        usual=later.expected,
        p=later.p,
        pattern="own shift" if hours.shift != found.city_shift and hours.shift_holds_its_hours else "",
        status=layers.names(found.hours[0])[described.zone],
    )


def _shift(hours: ZoneHours) -> str:
    """Such as `20:00 to 04:00, above all on Friday and Saturday nights`."""
    days = "on Friday and Saturday nights" if hours.window >= EVENING else "at weekends"
    return layers.shift_words(hours.shift) + (
        f", above all {days}" if hours.at_weekends and hours.shift_holds_its_hours else ""
    )


def _advice(found: WeekZones, hours: ZoneHours) -> str:
    if not hours.shift_holds_its_hours:
        return f"Even so, its busiest eight hours are about {_shift(hours)}."
    if hours.shift == found.city_shift:
        return f"The city's busiest shift suits it: {_shift(hours)}."
    return f"Those hours set it apart. The eight-hour shift that covers the most incidents there is {_shift(hours)}."


def _cover(found: WeekZones, hours: ZoneHours) -> str:
    covers = f"That covers {percent(hours.in_shift)} of its incidents"
    if hours.shift == found.city_shift:
        return f"{covers}."
    city_shift = layers.shift_words(found.city_shift)
    return f"{covers}, where the city's busiest shift ({city_shift}) covers {percent(hours.in_city_shift)}."


def _nothing(found: WeekZones) -> str:
    if found.later is None:
        return (
            "There are too few incidents, or too few weeks, to tell whether any place keeps hours of its own. That "
            f"needs incidents in {2 * FEWEST_WEEKS} different weeks or more."
        )
    return (
        "No zone was found to keep hours of its own from one span to the next. The busiest eight hours are "
        f"{layers.shift_words(found.city_shift)}."
    )


def _map(found: WeekZones, setting: Setting, index: int) -> Map:
    study, zoning = found.study, found.zonings[index]
    caption = "Places of one colour have their incidents at like hours, however many they have."
    if isinstance(study, GridStudy):
        style = categories("zone", "", dict(enumerate(layers.legend(found, index), 1)))
        return grid_map(layers.TITLE, zone_grid(study, zoning.labels), style, study, setting, caption)
    areas = Shapes(study.tilings[0].shapes[study.cells], {"zone": LETTERS[zoning.labels]}, layers.style(found, index))
    return Map(layers.TITLE, [areas], in_metres=has_sizes(setting), caption=caption)


def _curves(found: WeekZones, index: int) -> Multiples:
    """From the later data where there is a test, so that chance cannot set the curves apart."""
    zones = found.hours[index]
    by_slot = np.array([zone.later.by_slot for zone in zones if zone.later]) if found.later else None
    curves = found.zonings[index].centres if by_slot is None else times_the_average(by_slot)
    hours = [clock(hour) for hour in FIRST_HOURS.tolist()]
    panels = []
    for title, slots in (("Weekdays", slice(SLOTS_A_DAY)), ("Weekends", slice(SLOTS_A_DAY, None))):
        series = [
            Series(label, curve[slots], colour=_line_colour(zone, colour), look=_look(zone))
            for zone, curve, (label, colour) in zip(zones, curves, layers.legend(found, index))
        ]
        panels.append(Lines(title, hours, series, 1, x_label="The three hours from", y_label=layers.MEASURE))
    source = f"The curves are of {found.later.span}, for the zones as drawn before then. " if found.later else ""
    caption = f"{source}The weekend runs from {clock(int(FIRST_HOURS[EVENING]))} on Friday to that hour on Sunday."
    return Multiples("When each zone's incidents come", panels, 2, same_scale=True, caption=caption)


def _line_colour(zone: ZoneHours, on_the_map: str) -> str:
    """A pale colour is too faint for a line."""
    return "#8c8c8c" if not zone.confirmed else "#c2a44e" if on_the_map == layers.PALE else on_the_map


def _look(zone: ZoneHours) -> Literal["line", "dashed"]:
    return "line" if zone.confirmed else "dashed"


def _summary(found: WeekZones, described: list[_Described]) -> list[Table]:
    names = layers.names(found.hours[0])
    columns: dict[str, list] = {
        "Zone": [f"{LETTERS[each.zone]}: {names[each.zone]}" for each in described],
        "Leading place": [next(iter(each.places), "most of the city") for each in described],
    }
    if any(each.marks.offences for each in described):
        columns["Main offences"] = [
            ", ".join(f"{name} ({percent(share)})" for name, share in each.marks.offences.items()) for each in described
        ]
    columns |= {
        "Shift": [_shift(each.hours) for each in described],
        "It covers": [each.hours.in_shift for each in described],
        "The city's covers": [each.hours.in_city_shift for each in described],
    }
    caption = (
        "A zone's shift is the eight hours that hold most of its incidents. The city's is "
        f"{layers.shift_words(found.city_shift)}."
    )
    formats = dict.fromkeys(("It covers", "The city's covers"), percent)
    return [Table("The shift that each zone needs", columns, caption, formats)] if described else []


def _places(described: list[_Described], pins: list[Pins], setting: Setting) -> list[Table]:
    if not pins:
        return []
    columns = {
        "No.": [number for each in pins for number in each.numbers],
        "Place": [name for each in pins for name in each.names],
        "Its zone's hours": [layers.telling_hours(each.hours) for each in described for _ in each.places],
    }
    caption = "In each zone, these have most incidents in its hours beyond the city's share."
    shapes = np.concatenate([each.shapes for each in pins]) if has_sizes(setting) else None
    return [Table("The leading places of each zone", columns, caption, places=shapes)]


def _evidence(found: WeekZones, setting: Setting, index: int) -> Table:
    zoning, zones = found.zonings[index], found.hours[index]
    totals = zoning.incidents.sum(axis=1)
    columns: dict[str, object] = {"Zone": [label for label, _ in layers.legend(found, index)]}
    if has_sizes(setting):
        columns[ground_unit().symbol] = ground_unit().of(zoning.km2(found.study))
    columns["Incidents"] = totals.round()
    tests = [zone.later for zone in zones if zone.later]
    shares = {}
    caption = "The data are too short for a test."
    if found.later:
        by_slot = np.array([test.by_slot for test in tests])
        night = f"From {hours_from(int(FIRST_HOURS[NIGHT]), WINDOW_HOURS)}"
        columns["Telling hours"] = [layers.telling_hours(zone) for zone in zones]
        shares = {
            "Share then": [test.share for test in tests],
            "Elsewhere": [test.share_elsewhere for test in tests],
            night: ratio(window_sums(by_slot)[:, NIGHT], by_slot.sum(axis=1)),
        }
        columns |= {**shares, "p": [test.p for test in tests]}
        caption = f"The shares and p are of {found.later.span}, for the zones as drawn from the data before then."
    return Table(f"The {zoning.k} zones", columns, caption, dict.fromkeys(shares, percent) | {"p": p_value})


def _test_words(found: WeekZones) -> str:
    method = (
        "Places were grouped by the hours of the week at which their incidents come (STICA; Jiang and others 2021)."
    )
    if found.earlier is None or found.later is None:
        return f"{method} A test needs {FEWEST_WEEKS} weeks of incidents in each half of the data."
    return (
        f"{method} The zones, and six telling hours for each, were chosen from {found.earlier.span} alone. A zone has "
        f"hours of its own if, in {found.later.span}, their share of its incidents was at least {LEAST_RATIO:g} times "
        f"that elsewhere, with p at most {CLAIM_LEVEL:g} over all the zones. The shares quoted are from that later "
        "span. The outlines and shifts were then refined on all the data."
    )


def _notes(found: WeekZones) -> list[str]:
    study = found.study
    whose = f"within {distance(study.bandwidth)} of a cell" if isinstance(study, GridStudy) else "in an area"
    notes = [
        _test_words(found),
        f"A curve is the share of the incidents {whose} that fall in each of 16 slots: three hours each, on weekdays "
        f"and at the weekend. It is blended with the city's curve, which counts as {PRIOR_INCIDENTS} incidents, and "
        "drawn further towards it where chance could explain the difference. The zones are k-median-centres clusters "
        "of the curves' square roots, weighted by incidents.",
        "A zone's name describes its hours, not its buildings. Zones of several offences together differ partly "
        f"because their offences do. {_CAVEAT}",
    ]
    if found.heaped >= 1:
        notes.append(
            f"Times heap on the stroke of midnight or noon, which often stands for an unknown time. So "
            f"{count(round(found.heaped), 'incident')} at those times were not counted."
        )
    return notes
