"""The layers of `compstat`."""

from dataclasses import replace
from typing import Any

import numpy as np

from ....ui.styles import CLEAR, COLD, HOT, categories, graduated
from ...core.methods.change.compstat import YEAR_TO_DATE, Sheet
from ...layers.results import Layer, whole
from ..shared.layers import Names

CITY = "All areas"
_MOST_NAMED_CELLS = 300  # naming a cell takes a search
_CHANGES = np.array([None, "rise", "fall"], object)  # by direction


def row_names(sheet: Sheet, names: Names) -> np.ndarray:
    areas = names.areas
    if areas is None:
        return np.array([CITY], object)
    many = areas.gazetteer is not None and len(areas) > _MOST_NAMED_CELLS
    own = [f"cell {key}" for key in areas.ids] if many else areas.names[:]
    return np.array([CITY, *own, f"In no {areas.noun}"][: len(sheet.main.count)], object)


def table(sheet: Sheet, names: Names) -> Layer:
    def column(name: str) -> np.ndarray:
        return np.stack([getattr(window, name) for window in sheet.windows], axis=-1).ravel()

    row, kind, window = np.indices((*sheet.main.count.shape, len(sheet.windows))).reshape(3, -1)
    ids = np.zeros(1, int) if names.areas is None else names.areas.ids
    outside = (row == 0) | (row > sheet.ledger.areas)
    keys = ids.take(row - 1, mode="clip")
    columns: dict[str, tuple[str, Any]] = {
        "area_id": (
            "Area",
            np.where(outside, np.array(None), keys) if keys.dtype == object else np.ma.masked_array(keys, outside),
        ),
        "area": ("Name of the area", row_names(sheet, names)[row]),
        "category": ("Category", names.categories[kind]),
        "window": ("Window", np.array([each.name for each in sheet.windows], object)[window]),
        "count": ("Incidents", whole(column("count"))),
        "previous": ("In the period before", whole(column("previous"))),
        "last_year": ("A year earlier", whole(column("last_year"))),
        "expected": ("Usual", column("usual")),
        "in_step": ("Had the area moved with the city", column("in_step")),
        "q": ("p-value adjusted for false discoveries", column("q")),
        "change": ("Change beyond chance", _CHANGES[column("direction")]),
    }
    return Layer("CompStat table", columns)


def by_area(sheet: Sheet, names: Names) -> Layer:
    areas, main = names.areas, sheet.main
    assert areas is not None
    rows = slice(1, len(areas) + 1)
    columns: dict[str, tuple[str, Any]] = {}
    for window in sheet.windows:
        tag = "ytd" if window.name == YEAR_TO_DATE else window.name[: window.name.index(" ") + 2].replace(" ", "")
        columns |= {
            f"count_{tag}": (f"Incidents, {window.name}", whole(window.count[rows, 0])),
            f"prev_{tag}": (f"In the period before, {window.name}", whole(window.previous[rows, 0])),
            f"year_{tag}": (f"A year earlier, {window.name}", whole(window.last_year[rows, 0])),
            f"usual_{tag}": (f"Usual, {window.name}", window.usual[rows, 0]),
            f"q_{tag}": (f"p-value adjusted for false discoveries, {window.name}", window.q[rows, 0]),
        }
    moved = {sign: np.full(len(areas), "", object) for sign in (1, -1)}
    for sign, words in moved.items():
        for window, row, kind in sheet.findings(sign):
            if row:
                words[row - 1] += f"{'; ' if words[row - 1] else ''}{names.categories[kind]} ({window.name})"
    change = np.select([moved[1] != "", moved[-1] != ""], ["rise", "fall"], "none").astype(object)
    change[np.isnan(main.count[rows, 0])] = None
    columns |= {
        "change": ("Change beyond chance, in any category or window", change),
        "rises": ("What rose", moved[1]),
        "falls": ("What fell", moved[-1]),
    }
    legend = {
        "rise": ("Something is up", HOT),
        "fall": ("Down, and nothing up", COLD),
        "none": ("No clear change", CLEAR),
    }
    style = categories(
        "change", "Change (false discovery rate 5%)", legend, missing="Stopped reporting" if None in change else ""
    )
    tag = next(name for name, (alias, _) in columns.items() if alias == f"Incidents, {main.name}")
    counts = graduated(tag, main.count[rows, 0], f"Incidents, {main.name}", "incidents")
    return areas.layer("CompStat by area", columns, replace(style, label="rises", opacity=0.75), counts)
