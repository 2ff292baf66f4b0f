"""The fitted trip models as layers and a table."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from ...ui.styles import COLD, HOT, categories, diverging, graduated
from ...ui.words import percent
from ..core.trips.arcs import strongest
from ..core.trips.diagnostics import deviance_residuals
from ..core.trips.ladder import Specification
from ..core.trips.model import Coefficient, Model
from ..core.trips.uncertainty import Errors
from ..layers.results import Layer
from ..layers.run import Run
from .mapping import flow_layer, flow_style, zone_style, zone_totals
from .zones import Zones

_ALL_PAIRS_UP_TO = 100  # zones
_RESIDUAL_FLOWS = 15  # each way


@dataclass
class ModelLayers:
    run: Run
    zones: Zones
    specification: Specification
    models: dict[str, Model]

    @property
    def fullest(self) -> str:
        return list(self.models)[-1]

    @property
    def model(self) -> Model:
        return self.models[self.fullest]

    @cached_property
    def errors(self) -> Errors:
        chosen = self.run.text("ERRORS")
        return (
            cast(Errors, chosen) if chosen != "robust" else "offender" if self.model.trips.has_offenders else "origin"
        )

    @cached_property
    def estimates(self) -> dict[str, list[Coefficient]]:
        found = {}
        for name, model in self.models.items():
            self.run.writing(0)
            found[name] = model.estimates(self.errors)
        return found

    @cached_property
    def pairs(self) -> dict[str, np.ndarray]:
        """The pairs worth a line, with the largest residuals between zones marked 1 (more trips) or -1."""
        model, left_out = self.model, self.specification.left_out
        wanted = (model.trips.matrix > 0) | (model.mean >= (0.5 if len(self.zones) > _ALL_PAIRS_UP_TO else 0))
        origin, destination = np.nonzero(wanted if left_out is None else wanted & ~left_out)
        trips, fitted = model.trips.matrix[origin, destination], _zeroed(model.mean[origin, destination])
        residual = deviance_residuals(trips, fitted)
        extreme = np.zeros(len(trips), int)
        for sign in (1, -1):
            score = sign * residual * (origin != destination)
            top = np.argsort(-score, kind="stable")[: min(_RESIDUAL_FLOWS, len(self.zones) // 2)]
            extreme[top[score[top] > 1e-4]] = sign
        columns = (origin, destination, trips.astype(np.int64), fitted, residual, extreme)
        order = np.argsort(trips, kind="stable")
        names = ("origin", "destination", "trips", "fitted", "residual", "extreme")
        return {name: column[order] for name, column in zip(names, columns)}

    def flows(self, which: np.ndarray | slice = slice(None)) -> Layer:
        pairs = {name: column[which] for name, column in self.pairs.items()}
        shown = strongest(pairs["trips"] * (pairs["origin"] != pairs["destination"]))
        columns = {
            "trips": ("Observed trips", pairs["trips"]),
            "fitted": ("Fitted trips", pairs["fitted"]),
            "residual": ("Deviance residual", pairs["residual"]),
            "extreme": ("Among the largest residuals (1 above, -1 below)", pairs["extreme"]),
            "shown": ("Among the strongest between zones", shown),
        }
        legend = {-1: ("Far fewer trips than fitted", COLD), 1: ("Far more trips than fitted", HOT)}
        residuals = replace(categories("extreme", "Largest residual flows", legend), arrows=True).sized(0.4, 0.6)
        observed = replace(flow_style("trips", pairs["trips"][shown], "Strongest flows"), only=("shown", 1))
        title = "Observed and fitted flows"
        return flow_layer(self.zones, title, pairs["origin"], pairs["destination"], columns, residuals, observed)

    def fitted_totals(self, model: Model, axis: int) -> np.ndarray:
        """NaN for a zone that the model leaves out at that end."""
        left_out = self.specification.left_out
        return np.where(False if left_out is None else left_out.all(axis=axis), np.nan, _zeroed(model.mean.sum(axis)))

    def totals(self) -> Layer:
        residual, fitted = self.model.arrival_residuals().round(9), self.fitted_totals(self.model, 0)
        columns = zone_totals(self.model.trips) | {
            "fitted_departures": ("Fitted departures", self.fitted_totals(self.model, 1)),
            "fitted_arrivals": ("Fitted arrivals", fitted),
            "residual": ("Arrivals above the fitted, as a share of it", residual),
        }
        styles = [
            diverging(
                "residual",
                residual,
                "Arrivals against the fitted",
                "against fitted",
                breaks=(-0.5, -0.25, -0.1, 0.1, 0.25, 0.5),
                show=lambda share: percent(share, signed=True),
            ),
            graduated("fitted_arrivals", fitted, "Fitted arrivals", "trips"),
            graduated("arrivals", columns["arrivals"][1], "Observed arrivals", "trips"),
        ]
        if self.model.constraint in ("destination", "doubly"):
            styles.reverse()
        sized = (style.sized(3, 3) if style.field == "residual" else zone_style(self.zones, style) for style in styles)
        return self.zones.areas.layer("Observed and fitted trips by zone", columns, *sized)

    @cached_property
    def columns(self) -> dict[str, tuple[str, np.ndarray]]:
        """A row for each model and term. A term that has no estimate has NULLs."""
        rows: list[tuple[Any, ...]] = []
        for name, model in self.models.items():
            for row in self.estimates[name]:
                value = row.estimate
                rows.append((name, row.term.name, value.value, row.se, row.p, value.lower, value.upper, row.vif))
            rows += [(name, term.name, *[np.nan] * 6) for term in model.dropped]
        aliases = {
            "model": "Model", "term": "Term", "estimate": "Estimate", "se": "Standard error", "p": "p-value",
            "lower": "Lower 95% limit", "upper": "Upper 95% limit", "vif": "Variance inflation factor",
        }  # fmt: skip
        return {name: (alias, np.array(values)) for (name, alias), values in zip(aliases.items(), zip(*rows))}

    def table(self) -> Layer:
        return Layer("Estimates of the trip models", self.columns)


def _zeroed(means: np.ndarray) -> np.ndarray:
    """The model holds a mean of zero as a tiny number."""
    return np.where(means > 1e-60, means, 0.0)
