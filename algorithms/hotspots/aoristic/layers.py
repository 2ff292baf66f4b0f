"""The layers of `aoristic`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ....ui.styles import CLEAR, categories, graduated
from ...core import limits
from ...core.errors import UserError
from ...core.methods.hotspots.aoristic import Aoristic, Week
from ...core.methods.hotspots.shifts import Shifts
from ...core.time.hours import PEAK_HOURS, hours_from
from ...layers.areas import Areas
from ...layers.results import Layer

_PARTS = {"night": "#332288", "morning": "#56b4e9", "afternoon": "#f0c808", "evening": "#d55e00"}


@dataclass(frozen=True)
class Mapped:
    areas: Areas | None  # None without locations, and the week is then the overall one
    week: Week


def table(found: Aoristic) -> Layer:
    return _long("Weekday by hour", found.overall.table, {})


def category_table(found: Aoristic) -> Layer:
    names = np.array(found.categories.names if found.categories else ["All incidents"], object)
    return _long("Weekday by hour, by category", found.by_category.table, {"category": ("Category", names)})


def area_table(mapped: Mapped) -> Layer:
    areas, week = mapped.areas, mapped.week
    if week.table.size > limits.AREA_PERIODS // 10:
        raise UserError(
            f"The table by area (AREA_TABLE) would have {week.table.size:,} rows. Use larger areas, or leave it out."
        )
    return _long("Weekday by hour, by area", week.table, {"area_id": ("Area", areas.ids)} if areas else {})


def shift_names(shifts: Shifts) -> list[str]:
    return [*map(hours_from, shifts.starts.tolist(), shifts.lengths.tolist())]


def shift_table(mapped: Mapped, shifts: Shifts) -> Layer:
    areas, found = mapped.areas, mapped.week.by_shift(shifts)
    area, shift = np.indices(found.weights.shape).reshape(2, -1)
    columns: dict[str, Any] = {"area_id": ("Area", areas.ids[area])} if areas else {}
    columns |= {
        "shift": ("Shift", np.array(shift_names(shifts), object)[shift]),
        "first_hour": ("Its first hour", shifts.starts[shift]),
        "weight": ("Incidents", found.weights.ravel()),
        "share": ("Share of the area's incidents", found.shares.ravel()),
        "busiest": ("Busiest for its length, beyond chance", found.busiest[area] == shift),
    }
    return Layer("Area by shift", columns)


def _long(title: str, table: np.ndarray, keys: dict[str, tuple[str, np.ndarray]]) -> Layer:
    group, weekday, hour = np.indices(table.shape).reshape(3, -1)
    columns: dict[str, Any] = {
        "weekday": ("Weekday (1 is Monday)", weekday + 1),
        "hour": ("Hour", hour),
        "weight": ("Incidents", table.ravel()),
    }
    return Layer(title, {name: (alias, values[group]) for name, (alias, values) in keys.items()} | columns)


def peaks(mapped: Mapped) -> Layer:
    areas, peak = mapped.areas, mapped.week
    table, empty = peak.table, peak.total == 0
    middle = np.array(list(_PARTS), object)[(peak.first_hour + PEAK_HOURS // 2) % 24 // 6]
    by_part = table.sum(axis=1).reshape(-1, len(_PARTS), 6).sum(axis=2)
    columns: dict[str, Any] = {
        "total": ("Incidents", peak.total.astype(np.int64)),
        "peak": ("When the busiest four hours centre", np.where(peak.has_peak, middle, "none")),
        "peak_hour": ("First of the busiest four hours", np.ma.masked_array(peak.first_hour, empty)),
        "peak_share": ("Share in those hours", peak.share),
        "lower": ("Share: lower 95% limit", peak.lower),
        "upper": ("Share: upper 95% limit", peak.upper),
        "q": ("p-value adjusted for false discoveries", peak.q),
        "peak_weekday": (
            "Busiest weekday (1 is Monday)",
            np.ma.masked_array(table.sum(axis=2).argmax(axis=1) + 1, empty),
        ),
        **{name: (f"Incidents from {hours_from(6 * at, 6)}", by_part[:, at]) for at, name in enumerate(_PARTS)},
    }
    if areas is None:
        return Layer("Busiest hours", columns)
    legend = {
        name: (f"{name.capitalize()}, {hours_from(6 * at, 6)}", colour)
        for at, (name, colour) in enumerate(_PARTS.items())
    }
    style = categories("peak", "Busiest time (false discovery rate 5%)", legend | {"none": ("No clear peak", CLEAR)})
    others = [graduated(name, columns[name][1], columns[name][0], "incidents") for name in _PARTS]
    return areas.layer("Busiest hours by area", columns, style, *others)
