"""The names, colours and maps that this group's results share."""

import numpy as np

from ...ui.charts import Map, Surface
from ...ui.styles import SERIES, Style, categories, shades
from ..core.stica.study import Study, Timeline
from ..core.stica.zones import LETTERS
from .reading import Setting

# Warm to cool for the first four zones, which run from dense to sparse.
_STRONG = [SERIES[index] for index in (1, 4, 2, 5, 3, 8, 6, 7, 0, 9)]
ZONE_COLOURS = [*_STRONG, *(shades((colour, "#ffffff"), 3)[1] for colour in _STRONG)]


def zone_name(zone: int) -> str:
    return f"Zone {LETTERS[zone]}"


def during(timeline: Timeline, name: str) -> str:
    """`in October`, `on 5 May 2021` or `in the week of 3 May 2021`."""
    return f"{'on' if timeline.periods.unit == 'day' else 'in the' if name.startswith('week of') else 'in'} {name}"


def zone_raster_style(k: int) -> Style:
    """For zones numbered from 1."""
    return categories("zone", "", {zone + 1: (zone_name(zone), ZONE_COLOURS[zone]) for zone in range(k)})


def zone_grid(study: Study, labels: np.ndarray) -> np.ndarray:
    return study.on_grid((labels + 1).astype(np.uint8), 0)


def grid_map(title: str, grid: np.ndarray, style: Style, study: Study, setting: Setting, caption: str = "") -> Map:
    frame = study.frame
    return Map(
        title, [Surface(grid, frame.west, frame.north, frame.cell_size, style)], setting.borders, caption=caption
    )
