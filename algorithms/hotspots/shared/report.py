"""What this group's reports share."""

from dataclasses import replace

import numpy as np

from ....ui.charts import Matrix, Shapes
from ....ui.words import NO_VALUE, number
from ...core.house_style import house_style
from ...core.time.periods import WEEKDAYS
from ...layers.results import Layer


def drawn_where(layer: Layer, which: np.ndarray, *, trim_legend: bool = False) -> Shapes:
    """Some of a layer's features, as part of a map. A trimmed legend has only their classes."""
    drawn = layer.drawn()
    columns, style = {name: values[which] for name, values in drawn.columns.items()}, drawn.style
    if trim_legend:
        present = style.class_of(columns[style.field])
        style = replace(style, classes=tuple(entry for at, entry in enumerate(style.classes) if at in present))
    return Shapes(drawn.shapes[which], columns, style)


def hour_labels() -> list[str]:
    """The 24 hours, as short as an axis needs them."""
    if house_style().clock == "24":
        return [f"{hour:02d}" for hour in range(24)]
    return [f"{hour % 12 or 12}{'a' if hour < 12 else 'p'}" for hour in range(24)]


def week_matrix(table: np.ndarray) -> Matrix:
    """From weekdays x hours."""
    weekdays = [name[:3] for name in WEEKDAYS]
    return Matrix(
        "Incidents by weekday and hour", weekdays, hour_labels(), table, "Incidents", x_label="Hour beginning"
    )


def usual_count(value: float) -> str:
    """An average count: `0.3`, `4.5` or `28`."""
    return NO_VALUE if np.isnan(value) else number(round(value, 0 if value >= 10 else 1), 2 if value >= 1 else 1)
