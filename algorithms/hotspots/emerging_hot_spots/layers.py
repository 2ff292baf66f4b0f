"""The layers of `emerginghotspots`."""

from dataclasses import dataclass, replace

import numpy as np

from ....ui.styles import CLEAR, COLD, HOT, Outline, Style, categories, diverging
from ...core.methods.hotspots.emerging_hot_spots import KINDS, NONE, Emerging, Spot
from ...core.records.panel import Panel
from ...core.space.ranked_places import RankedPlaces
from ...core.stats.significance import LEVEL
from ...layers.areas import Areas
from ...layers.results import Layer

# Each kind's meaning, and its colours as a hot and as a cold spot.
_KINDS = {
    "new": ("{0} now, never before, and clearly changed from its own past", "#e7298a", "#00c5d4"),
    "consecutive": ("{0} in one closing run, never before it", "#f16913", "#4292c6"),
    "intensifying": ("{0} now, {2} 90% of the time, and more and more so", "#4d0010", "#081d58"),
    "persistent": ("{0} now, {2} 90% of the time, with no trend", "#c5161d", "#1f5fa8"),
    "diminishing": ("{0} now, {2} 90% of the time, but less and less so", "#e79a94", "#807dba"),
    "sporadic": ("{0} now, and on and off before or with no clear change", "#fdc070", "#b3d7ec"),
    "oscillating": ("{0} now, on and off before, and once {1}", "#f5e642", "#66c2a4"),
    "historical": ("{0} 90% of the time, but not now", "#a6804d", "#7f93a0"),
}
PATTERNS = {
    f"{kind} {side} spot": (_KINDS[kind][0].format(side.capitalize(), other, near), str(_KINDS[kind][column]))
    for side, other, near, column in (
        ("hot", "cold", "well above average", 1),
        ("cold", "hot", "well below average", 2),
    )
    for kind in KINDS
} | {NONE: ("Neither hot nor cold now, nor 90% of the time", CLEAR)}
_STATES = np.array(["cold", "neither", "hot"], object)
_HISTORY_LETTERS = 240
_MOST_NAMED = 15


@dataclass(frozen=True)
class Leading:
    """The spots that the report numbers and the canvas labels."""

    spots: list[Spot]
    names: list[str]
    shapes: np.ndarray | None
    total: int  # of all spots


def leading(areas: Areas, found: Emerging) -> Leading:
    every = found.spots(areas.cells)
    spots = every[:_MOST_NAMED]
    places = RankedPlaces([spot.areas for spot in spots])
    shapes = places.shapes(areas.shapes) if areas.has_shapes else None
    return Leading(spots, areas.place_names(places), shapes, len(every))


def by_period(panel: Panel, areas: Areas, found: Emerging, *, shapes: bool) -> Layer:
    columns = {
        "count": ("Incidents", panel.counts),
        "z": ("Gi* z-score", found.z),
        "q": ("p-value adjusted for false discoveries", found.q),
        "state": ("Hot or cold", _STATES[found.state + 1]),
    }
    style = _state_style() if shapes else None
    return areas.by_period(f"Hot spots by {panel.periods.unit}", panel.periods, columns, style)


def label(pattern: str) -> str:
    return "No pattern" if pattern == NONE else pattern.capitalize()


def _state_style() -> Style:
    legend = {"hot": ("Hot spot", HOT), "cold": ("Cold spot", COLD), "neither": ("Neither", CLEAR)}
    return categories("state", "Gi* (false discovery rate 5%)", legend)


def patterns(panel: Panel, areas: Areas, found: Emerging, named: Leading) -> Layer:
    labels = np.full(len(areas), None)
    for rank, (spot, name) in reversed(list(enumerate(zip(named.spots, named.names), 1))):
        labels[spot.areas[0]] = f"{rank}. {name}"
    letters = np.frombuffer(b"C.H", np.uint8)[found.state[:, -_HISTORY_LETTERS:] + 1]
    units = f"{panel.periods.unit}s"
    columns = {
        "pattern": ("Pattern", found.pattern),
        "state": ("Hot or cold now", _STATES[found.state[:, -1] + 1]),
        "z": ("Gi* z-score now", found.z[:, -1]),
        "q": ("p-value now, adjusted for false discoveries", found.q[:, -1]),
        "hot_periods": (f"Hot {units}", (found.state > 0).sum(axis=1)),
        "cold_periods": (f"Cold {units}", (found.state < 0).sum(axis=1)),
        "trend_z": ("Mann-Kendall z of the trend in Gi*", found.trend_z),
        "trend_q": ("Trend: p-value adjusted for false discoveries", found.trend_q),
        "surge_q": ("Jump above its own past: p-value adjusted for false discoveries", found.surge_q),
        "history": (
            "History, oldest first: H hot, C cold",
            np.array([row.tobytes().decode() for row in letters], object),
        ),
        "total": ("Incidents", panel.counts.sum(axis=1)),
        "place": ("Number and name in the report", labels),
    }
    present = set(found.pattern.tolist())
    legend = {name: (label(name), colour) for name, (_, colour) in PATTERNS.items() if name in present}
    styles = [_state_style(), diverging("z", found.z[:, -1], "Gi* z-score now, tested or not")]
    if legend:
        surge = Outline("Jumped above its own past", "surge_q", 0, LEVEL) if len(found.surging) else None
        styles.insert(0, categories("pattern", "Pattern (false discovery rate 5%)", legend, outline=surge))
    return areas.layer("Hot spot patterns", columns, *(replace(style, label="place") for style in styles))
