"""The layers of `riskterrain`."""

from dataclasses import replace

import numpy as np

from ....ui.styles import CLEAR, HEAT, HOT, SERIES, Style, categories, graduated
from ...core.methods.patrol.risk_terrain import Terrain
from ...layers.results import Columns, Layer

QUIET, HIGH, OTHER = "high risk, no incident", "high risk", "other"
STATUS = categories(
    "status",
    "High-risk ground",
    {
        HIGH: ("With incidents in or next to it", HOT),
        QUIET: ("With none so far", SERIES[0]),
        OTHER: ("Other ground", CLEAR),
    },
)
_BREAKS = (1.1, 1.5, 2, 3, 5, 10)


def risk_style(risk: np.ndarray) -> Style:
    breaks = [limit for limit in _BREAKS if limit < risk.max()] or _BREAKS[:1]
    style = graduated("relative_risk", risk, "Risk, times the average", ramp=HEAT, breaks=breaks, show="{:g}".format)
    return replace(style, classes=(replace(style.classes[0], colour=CLEAR), *style.classes[1:]))


def status(terrain: Terrain) -> np.ndarray:
    return np.where(terrain.quiet, QUIET, np.where(terrain.high, HIGH, OTHER)).astype(object)


def factors_at(terrain: Terrain, cells: np.ndarray) -> np.ndarray:
    """The kinds of place that raise each cell's risk, in words."""
    words = np.full(len(cells), "", object)
    for effect in (effect for effect in terrain.kept if effect.risk.value > 1):
        exposed = effect.candidate.exposure[cells] >= 0.5
        words[exposed & (words != "")] += ", "
        words[exposed] += terrain.titles[effect.factor]
    return words


def cells(terrain: Terrain) -> Layer:
    columns: Columns = {
        "relative_risk": ("Risk, as a multiple of the average cell's", terrain.risk),
        "count": ("Incidents", terrain.counts.astype(np.int64)),
        "status": ("High risk?", status(terrain)),
        "factors": ("What raises the risk", factors_at(terrain, np.arange(len(terrain.risk)))),
    }
    return Layer("Risk terrain", columns, terrain.ground.shapes(), risk_style(terrain.risk), [STATUS])


def table(terrain: Terrain) -> Layer:
    effects = terrain.effects
    columns: Columns = {
        "factor": ("Kind of place", np.array([terrain.titles[effect.factor] for effect in effects], object)),
        "form": ("Form", np.array([effect.candidate.form for effect in effects], object)),
        "distance": ("Distance (m)", np.array([effect.candidate.distance for effect in effects], float)),
        "threshold": ("Fewest places, or a raster's limit", np.array([e.candidate.threshold for e in effects], float)),
        "relative_risk": ("Relative risk", np.array([effect.risk.value for effect in effects])),
        "lower": ("95% from", np.array([effect.risk.lower for effect in effects])),
        "upper": ("95% to", np.array([effect.risk.upper for effect in effects])),
        "p": ("p, allowing for all that was tried", np.array([effect.p for effect in effects])),
        "kept": ("In the model", np.array([effect.kept for effect in effects], int)),
    }
    return Layer("Factors", columns)
