"""The names, colours and maps that this group's results share."""

from dataclasses import dataclass, replace

import numpy as np

from ....ui.charts import Map, Surface
from ....ui.styles import SERIES, Style, categories, density_style, shades
from ...core.house_style import ground_unit
from ...core.methods.stica.study import GridStudy
from ...core.methods.stica.zones import LETTERS
from ...core.space.naming import Gazetteer
from ...layers.areas import Areas

# Warm to cool for the first four zones, which run from dense to sparse.
_STRONG = [SERIES[index] for index in (1, 4, 2, 5, 3, 8, 6, 7, 0, 9)]
ZONE_COLOURS = [*_STRONG, *(shades((colour, "#ffffff"), 3)[1] for colour in _STRONG)]


@dataclass(frozen=True)
class Setting:
    """What the report needs besides the study."""

    resolution: str
    areas: Areas | None
    area_of_cell: np.ndarray | None  # for each cell of the grid
    borders: np.ndarray | None  # the areas, as far as they lie on the grid
    gazetteer: Gazetteer


def per_ground() -> str:
    """`per km²`, in the house's units."""
    return f"per {ground_unit().symbol}"


def shown_density_style(densities: np.ndarray, noun: str) -> Style:
    """Classes for densities per km², whose limits are round, and worded, in the house's units."""
    unit = ground_unit()
    style = density_style(densities if unit.size == 1 else unit.per(densities), noun)
    classes = tuple(
        replace(
            entry,
            label=entry.label.replace("per km²", per_ground()),
            lower=entry.lower / unit.size,
            upper=np.inf if entry is style.classes[-1] and unit.size != 1 else entry.upper / unit.size,
        )
        for entry in style.classes
    )
    return replace(style, classes=classes)


def zone_name(zone: int) -> str:
    return f"Zone {LETTERS[zone]}"


def zone_raster_style(k: int) -> Style:
    """For zones numbered from 1."""
    return categories("zone", "", {zone + 1: (zone_name(zone), ZONE_COLOURS[zone]) for zone in range(k)})


def zone_grid(study: GridStudy, labels: np.ndarray) -> np.ndarray:
    return study.on_grid((labels + 1).astype(np.uint8), 0)


def grid_map(
    title: str, values: np.ndarray, style: Style, study: GridStudy, setting: Setting, caption: str = ""
) -> Map:
    grid = study.grid
    return Map(title, [Surface(values, grid.west, grid.north, grid.cell_size, style)], setting.borders, caption=caption)


def spots(study: GridStudy, setting: Setting, xy: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The ground that weighs most in the density at each point, and its name."""
    shapes = study.discs(xy)
    return shapes, [setting.gazetteer.name(shape) for shape in shapes]
