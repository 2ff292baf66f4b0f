"""The layers of `bayesiantrend`, and the units in which its results are shown."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ....ui.styles import CLEAR, Outline, Style, diverging
from ....ui.words import percent
from ...core.methods.bayes.bayesian_trend import TrendStudy
from ...core.methods.bayes.changes import Change, first_and_last
from ...core.methods.bayes.fitted import FALL, RISE, SURE
from ...core.methods.bayes.posterior import Posterior
from ...core.space.ranked_places import RankedPlaces, ranked_places
from ...core.stats.significance import LEVEL
from ...layers.areas import Areas
from ...layers.results import Layer

_OUTLINE = Outline(
    "A firm rise or fall (false discovery rate under 5%)",
    "firm_q",
    0,
    LEVEL,
    weaker=Outline("A possible one: over 95% sure, taken alone", "likely"),
)
_SMALLEST_CLASS = 0.005  # a narrower one would paint differences of no consequence in strong colours
_FEWEST_ROWS = 10
MOST_ROWS = 25


class NamedChange(NamedTuple):
    """A firm place, as a report shows it."""

    change: Change
    name: str
    shape: Any


@dataclass(frozen=True)
class View:
    """A study with its areas, and the words and units in which it is shown."""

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
        return self.time_unit if self.study.time_step == 1 else f"over the {self.study.periods.unit}s studied"

    @property
    def compared(self) -> str:
        first, last = (self.study.periods[which].span for which in first_and_last(self.study.periods))
        return f"{last} against {first}"

    @cached_property
    def changes(self) -> list[NamedChange]:
        """The firm places, the largest change in incidents first."""
        changes = self.study.changes(self.areas.cells)
        if not changes:
            return []
        places = RankedPlaces([change.areas for change in changes])
        return list(map(NamedChange, changes, self.areas.place_names(places), places.shapes(self.areas.shapes)))

    def leading(self, side: int) -> RankedPlaces:
        """The places most likely to lie on one side of the city's trend; with one period, those of highest risk."""
        fitted = self.study.mapped
        likely = fitted.likely(side)
        # Firm cells join only each other, so that no doubtful ground passes for firm.
        tiers = [int((fitted.firm == side).sum()), int(likely.sum())]
        places = ranked_places(self.study.ranked(side), self.areas.cells, tiers)
        return places.first(int(np.clip(likely[places.leaders].sum(), _FEWEST_ROWS, MOST_ROWS)))

    @cached_property
    def layer(self) -> Layer:
        return _areas(self)


def signed(share: float) -> str:
    return percent(share, 1 if abs(share) < 0.1 else 0, signed=True)


def _areas(view: View) -> Layer:
    study, fitted, unit = view.study, view.study.mapped, view.time_unit
    no_trend = np.isnan(fitted.p_rising)

    def result(name: str, alias: str) -> dict[str, tuple[str, np.ndarray]]:
        return {name: (alias, study.by_area[name])}

    def flag(values: np.ndarray) -> np.ndarray:
        return np.ma.masked_array(values.astype(int), no_trend)

    columns = {
        **result("risk", f"Risk in {study.periods.labels[-1]} (1 = expected)"),
        **result("risk_lower", "Risk: lower 95% limit"),
        **result("risk_upper", "Risk: upper 95% limit"),
        **result("delta", f"Trend against the city's (log risk {unit})"),
        **result("delta_sd", "Delta: standard deviation"),
        **result("lower", "Delta: lower 95% limit"),
        **result("upper", "Delta: upper 95% limit"),
        **result("p_rising", "Chance of rising faster than the city"),
        "hot_spot": ("Rising area (1: that chance is over 95%, across years)", flag(fitted.hot)),
        "q": ("q of a rise against the city (firm under 0.05)", fitted.q(RISE)),
        **result("own_trend", f"The area's own trend (log risk {unit})"),
        **result("own_lower", "Own trend: lower 95% limit"),
        **result("own_upper", "Own trend: upper 95% limit"),
        **result("firm", "Firm rise or fall against the city"),
        **result("firm_q", "q of a rise or a fall (firm under 0.05)"),
        "likely": ("Rising or falling area (1: over 95% sure)", flag(fitted.hot | fitted.likely(FALL))),
        **result("step", "First day at the new level, where the change was a step"),
    }
    by_risk = _risk_style(view, study.by_area["risk"])
    if not view.has_trend:
        return view.areas.layer("Smoothed risk", columns, by_risk)

    names = np.full(len(view.areas), None, object)
    for change, name, _ in view.changes[:MOST_ROWS]:
        names[change.areas[0]] = name
    recorded_change = 100 * study.recorded_change
    columns["change"] = (f"Recorded change, {view.compared} (%)", recorded_change)
    columns["place"] = ("Name, where it firmly rose or fell", names)
    by_delta = replace(delta_style(view, study.by_area["delta"]), label="place")
    others = [_chance_style(view), by_risk, _change_style(recorded_change)]
    if study.fit_against_pure and (pure := study.models()["pure"]):
        columns["pure_delta"] = ("Delta with no explanatory fields", study.or_null(pure.posterior.delta.mean))
        columns["pure_p"] = ("Chance of rising faster, with no explanatory fields", pure.p_rising)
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
    largest = float(np.nanquantile(np.abs(values), 0.98)) * view.study.time_step
    width = float(f"{np.clip(largest / 6, _SMALLEST_CLASS, 0.1):.1g}")
    breaks = np.log1p(width * np.array([-5, -3, -1, 1, 3, 5])) / view.study.time_step
    style = diverging(
        "delta",
        values,
        f"Change {view.pace}, against the city's",
        breaks=breaks.tolist(),
        show=lambda limit: signed(round(np.expm1(limit * view.study.time_step), 6)),
        outline=_outline(view),
    )
    return replace(
        style, classes=tuple(replace(c, colour=CLEAR) if c.lower < 0 < c.upper else c for c in style.classes)
    )


def _outline(view: View) -> Outline | None:
    fitted = view.study.mapped
    return _OUTLINE if (fitted.likely(RISE) | fitted.likely(FALL)).any() else None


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
        outline=_outline(view),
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
