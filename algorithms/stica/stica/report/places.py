"""The places that the report of `stica` names and numbers."""

import numpy as np

from .....ui.charts import Pins
from .....ui.styles import HOT
from ....core.methods.stica.stica import Stica
from ....core.methods.stica.study import GridStudy
from ...shared.layers import Setting, zone_name


def _names(analysis: Stica, setting: Setting, positions: np.ndarray, shapes: np.ndarray) -> list[str]:
    if isinstance(analysis.study, GridStudy) or setting.areas is None:
        return setting.gazetteer.names(shapes)
    return setting.areas.names_of(positions)


def lead_parts(analysis: Stica, setting: Setting) -> Pins:
    patches = analysis.patches
    names = _names(analysis, setting, patches.positions, patches.shapes)
    return Pins(patches.shapes, names, legend=f"Main parts of {zone_name(analysis.lead)}")


def rhythmic_places(analysis: Stica, setting: Setting) -> Pins:
    rhythms = analysis.rhythms.places if analysis.rhythms else []
    positions = np.array([each.place for each in rhythms], int)
    shapes = np.array([each.shape for each in rhythms], object)
    return Pins(shapes, _names(analysis, setting, positions, shapes), HOT, "R", "A rhythm of its own")
