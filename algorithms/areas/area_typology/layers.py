"""The layers of `areatypology`."""

import numpy as np

from ....ui.styles import CLEAR, SERIES, categories
from ...core.errors import listed
from ...core.methods.areas.area_typology import AVERAGE_LEVEL, Typology
from ...core.records.panel import spread
from ...layers.areas import Areas
from ...layers.results import Columns, Layer, whole
from ..shared.layers import RateUnit

_LEVELS = ("very low", "low", "about average", "high", "very high")


def variables(found: Typology) -> list[str]:
    return ["crime rate", *found.exposure.panel.covariates]


def titles(found: Typology) -> list[str]:
    return [f"Type {kind + 1}" for kind in range(found.clusters)]


def colours(found: Typology) -> list[str]:
    """The warmest goes to the type with most crime."""
    return [*(SERIES[0], *SERIES[2:])[: len(titles(found)) - 1], SERIES[1]]


def described(found: Typology, kind: int, most: int) -> str:
    """The crime rate, and the `most` traits that stand out most: `high crime rate and low ownership`."""
    means, level = found.standardised.mean[kind], found.levels[kind]
    traits = [at for at in 1 + np.argsort(-np.abs(means[1:]), kind="stable") if level[at] != AVERAGE_LEVEL]
    words = [f"{_LEVELS[level[at]]} {variables(found)[at]}" for at in [0, *traits[:most]]]
    return listed(words if found.means[kind, 0] else ["no recorded crime", *words[1:]], 99)


def latest(areas: Areas, found: Typology) -> Layer:
    last, periods = found.numbers[:, -1], found.exposure.panel.periods
    words = [described(found, kind, 2) for kind in range(len(titles(found)))]
    columns: Columns = {
        "cluster": (f"Type in {periods[-1:].span}", whole(last)),
        "profile": ("The type in words", [None if np.isnan(kind) else words[int(kind) - 1] for kind in last]),
        "first_cluster": (f"Type in {periods[:1].span}", whole(found.numbers[:, 0])),
        "changes": ("Times that it changed type", whole(found.changes)),
        "rate": (f"Incidents {RateUnit.of_fields(found.exposure, areas).words}", found.latest_rates),
    }
    legend = {
        kind + 1: (f"{kind + 1}: {text}", colours(found)[kind] if found.means[kind, 0] else CLEAR)
        for kind, text in enumerate(words)
    }
    missing = "" if found.kept.all() else "A value is lacking"
    style = categories("cluster", f"Type in {periods[-1:].span}", legend, missing=missing)
    return areas.layer("Types of area", columns, style)


def table(areas: Areas, found: Typology) -> Layer:
    periods = found.exposure.panel.periods
    columns = {
        "cluster": ("Type", whole(found.numbers)),
        "rate": (
            f"Incidents {RateUnit.of_fields(found.exposure, areas).words}",
            spread(found.values[:, :, 0], found.kept),
        ),
    }
    return areas.by_period(f"Types by {periods.unit}", periods, columns)
