"""The layers of `bayesiantrend`, and the units in which its results are shown."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ....ui.styles import CLEAR, Outline, Style, diverging
from ....ui.words import percent
from ...core.methods.bayes.bayesian_trend import SURE, TrendStudy
from ...core.methods.bayes.posterior import Posterior
from ...core.space.places import adjoining, merged
from ...core.stats.significance import LEVEL
from ...layers.areas import Areas
from ...layers.results import Layer

_HOT = Outline(
    "Firmly rose against the city (false discovery rate under 5%)",
    "q",
    0,
    LEVEL,
    weaker=Outline("May have: over 95% sure, taken alone", "hot_spot"),
)
_SMALLEST_CLASS = 0.005  # a narrower one would paint differences of no consequence in strong colours
_FEWEST_ROWS, _MOST_ROWS = 10, 25


@dataclass(frozen=True)
class Places:
    """The rows of the report's table. Adjoining rising cells are one place, for which the first stands."""

    leads: np.ndarray  # positions among the areas
    sizes: np.ndarray
    shapes: np.ndarray
    names: list[str]


@dataclass(frozen=True)
class View:
    study: TrendStudy
    areas: Areas

    @property
    def posterior(self) -> Posterior:
        return self.study.mapped.posterior

    @property
    def has_trend(self) -> bool:
        return self.study.mapped.has_trend

    @property
    def city(self) -> str:
        """What an area's trend is set against."""
        return f"the typical {self.areas.noun}" if self.study.total_differs else "the city"

    @property
    def time_unit(self) -> str:
        """Of the trend and delta as the layers hold them."""
        return "a year" if self.study.settings.time == "centred" else "a period"

    @property
    def pace(self) -> str:
        return self.time_unit if self.study.step == 1 else f"over the {self.study.periods.unit}s studied"

    @property
    def compared(self) -> str:
        first, last = (self.study.periods[which].span for which in self.study.compared)
        return f"{last} against {first}"

    @cached_property
    def places(self) -> Places:
        fitted, ranked, areas = self.study.mapped, self.study.ranked, self.areas
        place = np.arange(len(ranked))
        if areas.gazetteer is not None:
            # Firm cells come first. They join only each other, so that no doubtful ground passes for firm.
            firm, hot = int(fitted.firm.sum()), int(fitted.hot.sum())
            for start, stop in ((0, firm), (firm, hot)):
                place[start:stop] = start + adjoining(areas.shapes[ranked[start:stop]])
        _, first, place = np.unique(place, return_index=True, return_inverse=True)
        rows = int(np.clip(fitted.hot[ranked[first]].sum(), _FEWEST_ROWS, _MOST_ROWS))
        leads, sizes = ranked[first[:rows]], np.bincount(place)[:rows]
        if areas.gazetteer is None:
            return Places(leads, sizes, areas.shapes[leads], areas.names_of(leads))
        shapes = merged(areas.shapes[ranked[place < rows]], place[place < rows])
        return Places(leads, sizes, shapes, areas.gazetteer.names(shapes))

    @cached_property
    def layer(self) -> Layer:
        return _areas(self)


def signed(share: float) -> str:
    return percent(share, 1 if abs(share) < 0.1 else 0, signed=True)


def _areas(view: View) -> Layer:
    posterior, fitted, unit = view.posterior, view.study.mapped, view.time_unit
    risk, lower, upper = (view.study.or_null(each[:, -1]) for each in (posterior.risk, *posterior.log_risks.interval()))
    no_trend = np.isnan(fitted.p_rising)

    def trend(values: np.ndarray) -> np.ndarray:
        return np.where(no_trend, np.nan, values)

    delta, own = posterior.delta, posterior.own_trend
    columns = {
        "risk": (f"Risk in {view.study.periods.labels[-1]} (1 = expected)", risk),
        "risk_lower": ("Risk: lower 95% limit", lower),
        "risk_upper": ("Risk: upper 95% limit", upper),
        "delta": (f"Trend against the city's (log risk {unit})", trend(delta.mean)),
        "delta_sd": ("Delta: standard deviation", trend(delta.sd)),
        "lower": ("Delta: lower 95% limit", trend(delta.lower)),
        "upper": ("Delta: upper 95% limit", trend(delta.upper)),
        "p_rising": ("Chance of rising faster than the city", fitted.p_rising),
        "hot_spot": (
            "Rising area (1: that chance is over 95%, across years)",
            np.ma.masked_array(fitted.hot.astype(int), no_trend),
        ),
        "q": ("Chance of not rising faster, adjusted for false discoveries", fitted.q),
        "own_trend": (f"The area's own trend (log risk {unit})", trend(own.mean)),
        "own_lower": ("Own trend: lower 95% limit", trend(own.lower)),
        "own_upper": ("Own trend: upper 95% limit", trend(own.upper)),
    }
    if view.has_trend:
        names, places = np.full(len(view.areas), None, object), view.places
        names[places.leads] = [name if fitted.firm[at] else None for at, name in zip(places.leads, places.names)]
        columns["change"] = (f"Recorded change, {view.compared} (%)", 100 * view.study.recorded_change)
        columns["place"] = ("Name, where it firmly rose", names)
    if view.has_trend and view.study.fit_against_pure and (pure := view.study.models()["pure"]):
        columns["pure_delta"] = ("Delta with no explanatory fields", trend(pure.posterior.delta.mean))
        columns["pure_p"] = ("Chance of rising faster, with no explanatory fields", pure.p_rising)
    by_risk = _risk_style(view, risk)
    if not view.has_trend:
        return view.areas.layer("Smoothed risk", columns, by_risk)
    by_delta = replace(delta_style(view, trend(delta.mean)), label="place")
    others = [_chance_style(view), by_risk, _change_style(columns["change"][1])]
    if "pure_delta" in columns:
        others.append(replace(by_delta, field="pure_delta", title="With no explanatory fields", outline=None, label=""))
    return view.areas.layer("Rising and falling areas", columns, by_delta, *others)


def effects(study: TrendStudy) -> Layer:
    names, terms, blocks = [], [], []
    for name, fitted in study.models().items():
        refused = list(study.design.refused) if name == "full" or len(study.models()) == 1 else []
        if fitted is not None:
            fixed = fitted.posterior.fixed
            names += [name] * (len(fitted.terms) + len(refused))
            terms += fitted.terms + refused
            blocks += [np.vstack([fixed.mean, fixed.sd, fixed.lower, fixed.upper, 100 * fixed.relative()])]
            blocks += [np.full((7, len(refused)), np.nan)]
    aliases = {
        "mean": "Effect on log risk",
        "sd": "Standard deviation",
        "lower": "Lower 95% limit",
        "upper": "Upper 95% limit",
        "percent": "Change in risk for one unit (%)",
        "percent_lower": "Change: lower 95% limit",
        "percent_upper": "Change: upper 95% limit",
    }
    values = {field: (alias, column) for (field, alias), column in zip(aliases.items(), np.hstack(blocks))}
    return Layer("Effects", {"model": ("Model", names), "term": ("Term", terms), **values})


def risks(view: View) -> Layer:
    design, posterior = view.study.design, view.posterior
    risk, lower, upper = map(view.study.or_null, (posterior.risk, *posterior.log_risks.interval()))
    columns = {
        "count": ("Incidents", np.ma.masked_array(design.counts.astype(np.int64), ~design.known)),
        "expected": ("Incidents expected at the city's rate", view.study.or_null(design.expected)),
        "risk": ("Smoothed risk (1 = expected)", risk),
        "lower": ("Lower 95% limit", lower),
        "upper": ("Upper 95% limit", upper),
    }
    return view.areas.by_period("Risk over time", view.study.periods, columns, _risk_style(view, risk))


def delta_style(view: View, values: np.ndarray) -> Style:
    largest = float(np.nanquantile(np.abs(values), 0.98)) * view.study.step
    width = float(f"{np.clip(largest / 6, _SMALLEST_CLASS, 0.1):.1g}")
    breaks = np.log1p(width * np.array([-5, -3, -1, 1, 3, 5])) / view.study.step
    style = diverging(
        "delta",
        values,
        f"Change {view.pace}, against the city's",
        breaks=breaks.tolist(),
        show=lambda limit: signed(round(np.expm1(limit * view.study.step), 6)),
        outline=_HOT if view.study.mapped.hot.any() else None,
    )
    return replace(
        style, classes=tuple(replace(c, colour=CLEAR) if c.lower < 0 < c.upper else c for c in style.classes)
    )


def _change_style(percents: np.ndarray) -> Style:
    breaks = [-50, -25, -10, 10, 25, 50]
    return diverging(
        "change", percents, "Recorded change", breaks=breaks, show=lambda at: f"{at:+.0f}%", missing="None at first"
    )


def _chance_style(view: View) -> Style:
    return diverging(
        "p_rising",
        view.study.mapped.p_rising,
        "Chance of rising faster than the city",
        breaks=[1 - SURE, 0.2, 0.4, 0.6, 0.8, SURE],
        show=percent,
        outline=_HOT if view.study.mapped.hot.any() else None,
    )


def _risk_style(view: View, values: np.ndarray) -> Style:
    baseline = f"average {view.areas.noun}" if view.study.design.population is None else "city's rate"
    return diverging(
        "risk",
        values,
        f"Risk, against the {baseline}",
        "times",
        breaks=[0.25, 0.5, 0.8, 1.25, 2, 4],
        show=lambda at: f"{at:g}",
    )
