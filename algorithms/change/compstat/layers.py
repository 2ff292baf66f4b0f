"""The layers of `compstat`, and the names that they share with its report."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ....ui.styles import CLEAR, COLD, HOT, categories, graduated
from ...core.errors import known
from ...core.methods.change.compstat import CITY, TOTAL, Sheet
from ...core.methods.change.sheet_window import YEAR_TO_DATE, Window
from ...layers.areas import Areas
from ...layers.incidents import IncidentRows
from ...layers.results import Layer, whole
from ..shared.layers import Names

ALL_AREAS = "All areas"
_MOST_NAMED_CELLS = 300  # naming a cell takes a search
_CHANGES = np.array([None, "rise", "fall"], object)  # by direction
_LEGEND = {"rise": ("Something is up", HOT), "fall": ("Down, and nothing up", COLD), "none": ("No clear change", CLEAR)}


@dataclass(frozen=True)
class NamedSheet:
    """The sheet, with what its rows and columns are called."""

    sheet: Sheet
    names: Names
    incidents: IncidentRows  # one for each of the ledger's entries

    @property
    def areas(self) -> Areas | None:
        return self.names.areas

    @cached_property
    def places(self) -> np.ndarray:
        """The name of each row."""
        areas = self.areas
        if areas is None:
            return np.array([ALL_AREAS], object)
        many_cells = areas.cells is not None and len(areas) > _MOST_NAMED_CELLS
        own = [f"cell {key}" for key in areas.ids] if many_cells else areas.names[:]
        city = "The whole city" if self.sheet.inside_areas else ALL_AREAS
        return np.array([city, *own, f"In no {areas.noun}"][: len(self.sheet.main.count)], object)

    def shapes(self, rows: np.ndarray) -> np.ndarray | None:
        """Each row's area. The city has none, and nor have the incidents in no area."""
        if self.areas is None or not self.areas.has_shapes:
            return None
        return np.concatenate([[None], self.areas.shapes, [None]])[rows]


def table(named: NamedSheet) -> Layer:
    sheet = named.sheet
    shape = (*sheet.main.count.shape, len(sheet.windows))
    row, kind, window = np.indices(shape).reshape(3, -1)

    def column(of_window: Callable[[Window], np.ndarray]) -> np.ndarray:
        return np.stack([of_window(window) for window in sheet.windows], axis=-1).ravel()

    window_names = [each.name for each in sheet.windows]
    lasting, firm = np.zeros(shape, int), np.zeros(shape, int)
    for movement in sheet.coloured:
        cell = movement.row, movement.column, window_names.index(movement.window.name)
        lasting[cell] = movement.sign * movement.lasting
        firm[cell] = movement.sign * movement.firm
    explanations = column(lambda window: window.tests.explanation)
    columns: dict[str, tuple[str, Any]] = {
        "area_id": ("Area", _area_ids(named, row)),
        "area": ("Name of the area", np.where(row == CITY, ALL_AREAS, named.places[row])),
        "category": ("Category", named.names.categories[kind]),
        "window": ("Window", np.array(window_names, object)[window]),
        "count": ("Incidents", whole(column(lambda window: window.count))),
        "previous": ("In the period before", whole(column(lambda window: window.previous))),
        "last_year": ("A year earlier", whole(column(lambda window: window.last_year))),
        "expected": ("Usual", column(lambda window: window.usual)),
        "in_step": ("Had the area moved with the city", column(lambda window: window.tests.in_step)),
        "q": ("p-value adjusted for false discoveries", column(lambda window: window.tests.q)),
        "change": ("Change beyond chance", _CHANGES[column(lambda window: window.tests.direction)]),
        "explained": (
            "What explains a change that passes the test",
            np.where(explanations == "", np.array(None), explanations),
        ),
        "lasting": ("Far from both the usual level and last year", _CHANGES[lasting.ravel()]),
        "firm": ("Stands out on the whole sheet", _CHANGES[firm.ravel()]),
    }
    return Layer("CompStat table", columns)


def _area_ids(named: NamedSheet, rows: np.ndarray) -> np.ndarray:
    """NULL for the city, and for the incidents in no area."""
    ids = np.zeros(1, int) if named.areas is None else named.areas.ids
    is_no_area = (rows == CITY) | (rows > named.sheet.ledger.areas)
    keys = ids.take(rows - 1, mode="clip")
    return np.where(is_no_area, np.array(None), keys) if keys.dtype == object else np.ma.masked_array(keys, is_no_area)


def _tag(window: Window) -> str:
    """`7d`, `3m` or `ytd`."""
    length, _, unit = window.name.partition(" ")
    return "ytd" if window.name == YEAR_TO_DATE else length + unit[0]


def by_area(named: NamedSheet) -> Layer:
    areas, main = known(named.areas), named.sheet.main
    totals = slice(1, len(areas) + 1), TOTAL
    columns: dict[str, tuple[str, Any]] = {}
    for window in named.sheet.windows:
        tag = _tag(window)
        columns |= {
            f"count_{tag}": (f"Incidents, {window.name}", whole(window.count[totals])),
            f"prev_{tag}": (f"In the period before, {window.name}", whole(window.previous[totals])),
            f"year_{tag}": (f"A year earlier, {window.name}", whole(window.last_year[totals])),
            f"usual_{tag}": (f"Usual, {window.name}", window.usual[totals]),
            f"q_{tag}": (f"p-value adjusted for false discoveries, {window.name}", window.tests.q[totals]),
        }
    rises, falls = _moved(named, 1), _moved(named, -1)
    change = np.select([rises != "", falls != ""], ["rise", "fall"], "none").astype(object)
    change[np.isnan(main.count[totals])] = None
    columns |= {
        "change": ("Change beyond chance, in any category or window", change),
        "rises": ("What rose", rises),
        "falls": ("What fell", falls),
    }
    missing = "Not reported" if None in change else ""
    style = categories("change", "Change (false discovery rate 5%)", _LEGEND, missing=missing)
    counts = graduated(f"count_{_tag(main)}", main.count[totals], f"Incidents, {main.name}", "incidents")
    return areas.layer("CompStat by area", columns, replace(style, label="rises", opacity=0.75), counts)


def _moved(named: NamedSheet, sign: int) -> np.ndarray:
    """For each area: `robbery (28 days); theft (7 days)`."""
    moved: list[list[str]] = [[] for _ in range(len(known(named.areas)))]
    for movement in named.sheet.movements(sign):
        if movement.row != CITY:
            moved[movement.row - 1].append(f"{named.names.categories[movement.column]} ({movement.window.name})")
    return np.array(["; ".join(changes) for changes in moved], object)
