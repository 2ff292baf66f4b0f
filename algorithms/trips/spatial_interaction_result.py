"""What `spatialinteraction` shows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from ...ui.charts import Lines, Map, Multiples, Series
from ...ui.findings import Findings, Table
from ...ui.styles import COLD, HOT, SERIES, categories, diverging, graduated
from ...ui.words import NO_VALUE, number, p_is, p_value, percent
from ..core.significance import LEVEL
from ..core.trips.arcs import strongest
from ..core.trips.diagnostics import decay_curve, deviance_residuals
from ..core.trips.ladder import HeldOut, Specification, held_out_deviance
from ..core.trips.model import Coefficient, Model
from ..core.trips.spillovers import moran
from ..core.trips.uncertainty import Errors
from ..layers.results import Layer, Result
from ..layers.run import Run
from .effects import Effect, effects_table, forest
from .mapping import flow_layer, flow_style, over_zones, side_by_side, zone_style, zone_totals
from .zones import Zones

_ALL_PAIRS_UP_TO = 100  # zones
_RESIDUAL_FLOWS = 15  # each way
_ERRORS = {
    "offender": "Standard errors are clustered by offender (jackknife), with t intervals.",
    "origin": "Standard errors are clustered by home zone (jackknife), with t intervals. That allows for prolific "
    "offenders without knowing who they are.",
    "pair": "Standard errors are robust for each pair of zones. They are too small if offenders make several trips.",
    "poisson": "Standard errors are Poisson ones. They are too small if offenders make several trips.",
}
_CONSTRAINTS = {
    "none": "",
    "origin": " Each zone's departures are held at the observed number.",
    "destination": " Each zone's arrivals are held at the observed number.",
    "doubly": " Each zone's departures and arrivals are held at the observed numbers.",
}


def present(run: Run, zones: Zones, specification: Specification, models: dict[str, Model]) -> Result:
    view = _View(run, zones, specification, models)
    numbers = {
        "DISTANCE_DECAY": view.model.by_name[specification.distance.name],
        "PSEUDO_R2": view.model.measures.pseudo_r2,
    }
    return Result(view.findings, {"OUTPUT": view.flows, "ZONE_TOTALS": view.totals, "TABLE": view.table}, numbers)


@dataclass
class _View:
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
    def effects(self) -> list[Effect]:
        """Each term from the last model without spillovers that has it, as they change what a term means."""
        found: dict[str, Effect] = {}
        plain: set[str] = set()
        for name, rows in self.estimates.items():
            lagged = any(row.term.role == "spillover" for row in rows)
            for row in rows:
                if row.term.role != "intercept" and not (lagged and row.term.name in plain):
                    found[row.term.name] = Effect.of(row, name)
                    plain |= set() if lagged else {row.term.name}
        return sorted(found.values(), key=lambda effect: effect.coefficient.term.role == "spillover")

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
            top = np.argsort(-score, kind="stable")[:_RESIDUAL_FLOWS]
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

    def findings(self) -> Findings:
        run, specification = self.run, self.specification
        held_out = held_out_deviance(self.model.trips, specification, run.random(), lambda _: run.writing(0))
        measures = self._measures(held_out)
        maps, plots = self._maps(), [self._decay_curve(), *[forest(self.effects)] * (len(self.effects) > 1)]
        return Findings(
            self._sentences(held_out, measures),
            [*maps[:1], *plots, *maps[1:]],
            [effects_table(self.effects), self._ladder(measures), self._residuals()],
            self._notes(held_out),
            {
                "pairs": self.model.pairs,
                "held_out_trips": held_out.trips,
                "models": measures,
                "estimates": {name: values for name, (_, values) in self.columns.items()},
                "effects": {e.name: {"ratio": e.ratio, "lower": e.lower, "upper": e.upper} for e in self.effects},
            },
        )

    def _measures(self, held_out: HeldOut) -> dict[str, dict[str, float]]:
        found = {}
        for name, model in self.models.items():
            self.run.writing(0)
            statistic, p = moran(model.arrival_residuals(), self.specification.weights, self.run.random())
            unseen = held_out.deviance.get(name, np.nan)
            found[name] = vars(model.measures) | {
                "largest_vif": max(row.vif for row in self.estimates[name] if row.term.role != "intercept"),
                "moran_i": statistic,
                "moran_p": p,
                "held_out_deviance": unseen,
                "held_out_r2": 1 - unseen / (held_out.null_deviance or np.nan),
            }
        return found

    def _sentences(self, held_out: HeldOut, measures: dict[str, dict[str, float]]) -> list[str]:
        distance, *others = self.effects
        level = ", with the other factors held level" * (distance.model != "0")
        sentences = [f"{distance.sentence}{level}."]
        factors = [effect for effect in others if effect.coefficient.term.role != "spillover"]
        clear = [effect for effect in factors if effect.coefficient.p < LEVEL]
        sentences += [f"{effect.sentence}." for effect in clear]
        if unclear := [effect.coefficient.term.label for effect in factors if effect not in clear]:
            sentences.append(f"No clear link with trips was found for: {'; '.join(unclear)}.")
        first, last = measures["0"], measures[self.fullest]
        if np.isfinite(last["pseudo_r2"]):
            fixed = "" if self.model.constraint == "none" else ", with the fixed totals,"
            fit = (
                f"Distance alone{fixed} accounts for {percent(max(first['pseudo_r2'], 0))} of the differences between "
            )
            fit += "pairs of zones"
            if self.fullest != "0":
                fit += f", and the fullest model ({self.fullest}) for {percent(max(last['pseudo_r2'], 0))}"
            if len(held_out.deviance) > 1:
                best = min(held_out.deviance, key=held_out.deviance.__getitem__)
                fit += f". On trips that the models never saw, model {best} does best"
            sentences.append(f"{fit}.")
        if last["moran_p"] < LEVEL:
            sentences.append(
                "Zones with more arrivals than fitted lie near each other, so the model misses something about "
                f"those places (Moran's I {number(last['moran_i'], 2)}, {p_is(last['moran_p'])})."
            )
        return sentences

    def _maps(self) -> list[Map | Multiples]:
        maps: list[Map | Multiples] = []
        # The end that is held fixed is fitted exactly, and would show nothing.
        for axis, name in {"destination": [(1, "departures")], "doubly": []}.get(
            self.model.constraint, [(0, "arrivals")]
        ):
            panels = {"Observed": zone_totals(self.model.trips)[name][1]}
            panels |= {f"Model {key}": self.fitted_totals(model, axis) for key, model in self.models.items()}
            caption = "The closer a model's map is to the observed one, the better it places the trips."
            columns = 3 if len(panels) in (3, 5, 6) or len(panels) > 8 else 2
            title = f"Observed and fitted {name}"
            maps.append(Multiples(title, side_by_side(self.zones, panels), columns, caption=caption))
        if (extreme := self.pairs["extreme"] != 0).any():
            caption = (
                f"The flows between zones that lie furthest above and below model {self.fullest}, up to "
                f"{_RESIDUAL_FLOWS} each way. This is a ranking, not a test: one prolific offender can make a red "
                "arrow."
            )
            maps.append(over_zones(self.zones, "Flows that the model misses", self.flows(extreme).drawn(), caption))
        return maps

    def _decay_curve(self) -> Lines:
        term = self.specification.distance
        names = list(dict.fromkeys(["0", self.fullest]))
        means = [self.model.trips.matrix, *(self.models[name].mean for name in names)]
        middles, (observed, *fitted) = decay_curve(term, self.specification.left_out, means)
        series = [Series("Observed", np.where(observed > 0, observed, np.nan), colour="#222222", look="points")]
        for name, values, colour in zip(names[::-1], fitted[::-1], SERIES):
            label = "Model 0: distance alone" if name == "0" else f"Model {name}"
            series.append(Series(label, values, colour=colour, look="line" if name == self.fullest else "dashed"))
        return Lines(
            f"How trips fall with {'distance' if term.label == 'Distance' else term.label}",
            middles,
            series,
            log_x=term.logged,
            log_y=True,
            x_label="Distance (km)" if term.label == "Distance" else term.label,
            y_label="Trips for each pair of zones",
            caption="Means over the pairs in each band; a band with no trips has no point. If the points bend away "
            "from the line, try the other kind of decay.",
        )

    def _ladder(self, measures: dict[str, dict[str, float]]) -> Table:
        """The paper's Table 2."""
        terms = {row.term.name: row.term for rows in self.estimates.values() for row in rows}
        order = sorted(terms, key=lambda name: terms[name].role == "spillover")
        fit = {
            "pseudo_r2": "Pseudo R2 (adjusted deviance)",
            "aic": "AIC",
            "bic": "BIC",
            "held_out_deviance": "Held-out deviance",
            "held_out_r2": "Held-out share of deviance explained",
            "moran_i": "Moran's I of arrivals' residuals",
            "moran_p": "Its p-value",
            "dispersion": "Dispersion (1 for Poisson)",
            "largest_vif": "Largest variance inflation factor",
        }
        columns = {"Term": [*(terms[name].label + " (log)" * terms[name].logged for name in order), *fit.values()]}
        for name, rows in self.estimates.items():
            cells = {
                row.term.name: f"{number(row.estimate.value, 4)} ({number(row.se, 2)})"
                + "*" * sum(row.p < level for level in (0.05, 0.01, 0.001))
                for row in rows
            }
            columns[f"Model {name}"] = [
                *(cells.get(term, NO_VALUE) for term in order),
                *((p_value if key == "moran_p" else number)(round(measures[name][key], 9)) for key in fit),
            ]
        caption = (
            "Coefficients, with standard errors in brackets: * p < 0.05, ** p < 0.01, *** p < 0.001. Lower is better "
            "for AIC, BIC and the held-out deviance."
        )
        return Table("The models side by side", columns, caption)

    def _residuals(self) -> Table:
        pairs = self.pairs
        extreme = np.flatnonzero(pairs["extreme"])
        top = extreme[np.argsort(-np.abs(pairs["residual"][extreme]), kind="stable")[:10]]
        columns = {
            "From": self.zones.names(pairs["origin"][top]),
            "To": self.zones.names(pairs["destination"][top]),
            "Observed": pairs["trips"][top],
            "Fitted": pairs["fitted"][top],
            "Deviance residual": pairs["residual"][top],
        }
        return Table(f"The flows furthest from model {self.fullest}", columns)

    def _notes(self, held_out: HeldOut) -> list[str]:
        trips = self.model.trips
        notes = [
            f"Poisson regression on {self.model.pairs:,} pairs of zones, those with no trips included."
            f"{_CONSTRAINTS[self.model.constraint]} Model 0 has distance alone; the later ones add the zones' factors, "
            "then those of the pair and the spillovers. The differences accounted for are shares of the deviance.",
            f"{_ERRORS[self.errors]} AIC and BIC take trips as independent, so they favour larger models: trust the "
            "held-out deviance more.",
        ]
        if held_out.trips:
            how = "whole offenders at a time" if trips.has_offenders else "at random, as offenders are not known"
            notes.append(
                f"{held_out.trips:,} trips were held out a fifth at a time, {how}. Each model was fitted again on the "
                "rest."
            )
        else:
            notes.append("There are too few trips to hold some out and fit the models again.")
        if self.specification.spillovers:
            notes.append(
                "The spillovers are means of the observed trips of other zones, weighted by 1 / distance. As lags of "
                "the outcome they are descriptive, and they absorb part of the other effects: so those are worded "
                "from a model without spillovers, where there is one."
            )
        if inflated := [row.term.label for row in self.estimates[self.fullest] if row.vif > 10]:
            notes.append(f"These terms overlap so much that their separate effects are unsure: {'; '.join(inflated)}.")
        return notes


def _zeroed(means: np.ndarray) -> np.ndarray:
    """The model holds a mean of zero as a tiny number."""
    return np.where(means > 1e-60, means, 0.0)
