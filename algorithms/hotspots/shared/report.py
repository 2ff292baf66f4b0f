"""What this group's reports share."""

from dataclasses import replace

import numpy as np

from ....ui.charts import Shapes
from ....ui.words import number
from ...layers.results import Layer


def drawn_where(layer: Layer, which: np.ndarray, *, trim_legend: bool = False) -> Shapes:
    """Some of a layer's features, as part of a map. A trimmed legend has only their classes."""
    drawn = layer.drawn()
    columns, style = {name: values[which] for name, values in drawn.columns.items()}, drawn.style
    if trim_legend:
        present = style.class_of(columns[style.field])
        style = replace(style, classes=tuple(entry for at, entry in enumerate(style.classes) if at in present))
    return Shapes(drawn.shapes[which], columns, style)


def usual_count(value: float) -> str:
    """An average count: `0.3`, `4.5` or `28`."""
    return number(round(value, 0 if value >= 10 else 1), 2 if value >= 1 else 1)
