"""What the area tools' layers share."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.house_style import ground_unit
from ...core.methods.areas.rates import Exposure
from ...layers.areas import Areas
from ...layers.results import Layer


@dataclass(frozen=True)
class RateUnit:
    """What rates are written in."""

    words: str  # such as "per 1,000 people"
    factor: float = 1.0  # by which the core's rates are multiplied

    @classmethod
    def of_fields(cls, exposure: Exposure, areas: Areas) -> "RateUnit":
        """A layer's fields are metric, whatever the house style."""
        return cls({"people": "per 1,000 people", "ground": "per km²", "area": f"per {areas.noun}"}[exposure.basis])

    @classmethod
    def of_report(cls, exposure: Exposure, areas: Areas) -> "RateUnit":
        if exposure.basis == "ground":
            return cls(f"per {ground_unit().symbol}", ground_unit().per(1.0))
        return cls.of_fields(exposure, areas)


def labelled(layer: Layer, areas: Areas, which: np.ndarray, names: list[str] | None = None) -> Layer:
    """The layer with the leading places named on the canvas, and numbered as in the report."""
    labels = np.full(len(areas), None)
    labels[which] = [f"{rank}. {name}" for rank, name in enumerate(names or areas.names_of(which), 1)]
    columns = {**layer.columns, "map_label": ("Label on the map", labels)}
    return replace(layer, columns=columns, style=layer.style and replace(layer.style, label="map_label"))
