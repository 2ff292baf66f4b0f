"""The findings of `bayesiantrend` in words."""

import numpy as np

from .....ui.words import count, interval, number, with_interval
from ....core.errors import listed, quoted
from ....core.methods.bayes.fitted import FALL, RISE, Fits
from ....core.space.naming import at_place
from ..layers import View, signed
from . import changes

_MOST_CHANGES = 4  # that get a sentence of their own
_MOST_NAMES = 4


def findings(view: View, models: Fits, priors: Fits) -> list[str]:
    if not view.has_trend:
        opening = _one_period(view)
    elif view.study.mapped.judged:
        in_counts = [changes.sentence(view, change, name) for change, name, _ in view.changes[:_MOST_CHANGES]]
        opening = [_verdict(view), *in_counts, _overall(view), *_steepest(view), *_doubtful(view)]
    else:
        opening = [*_too_short(view), _overall(view)]
    return [*opening, *_covariates(view), *_models(view, models), *_priors(view, priors)]


def excerpt(view: View) -> list[str]:
    if not view.has_trend or not view.study.mapped.judged:
        noun = "place" if view.areas.gazetteer else view.areas.noun
        return [f"It takes more than a year of data to tell which {noun}s are rising or falling."]
    if not view.changes:
        return [_verdict(view)]
    change, name, _ = view.changes[0]
    caveat = "Such a change need not go on, and says nothing of why."
    return [_verdict(view), changes.sentence(view, change, name), caveat]


def _with_interval(change: np.ndarray, pace: str = "") -> str:
    return with_interval(change[0], change[1], change[2], signed, pace)


def _gap(view: View, area: int) -> str:
    return _with_interval(view.posterior.delta[area].relative(view.study.time_step), view.pace)


def _name(view: View, area: int) -> str:
    return view.areas.names_of(np.array([area]))[0]


def _verdict(view: View) -> str:
    study, fitted = view.study, view.study.mapped
    among = count(study.design.usable.sum(), view.areas.noun)
    given = ", allowing for the explanatory fields" if fitted.covariates else ""
    if not view.changes:
        return f"From {study.periods.span}, none of the {among} clearly rose or fell against {view.city}{given}."
    first_side = view.changes[0].change.side
    verdict = (
        f"From {study.periods.span}, {(fitted.firm == first_side).sum():,} of the {among} {_how(view, first_side)}"
        f"{given}: {_firm_names(view, first_side)}."
    )
    if others := (fitted.firm == -first_side).sum():
        verdict += f" {count(others, 'other')} {_how(view, -first_side)}: {_firm_names(view, -first_side)}."
    return verdict


def _firm_names(view: View, side: int) -> str:
    names = [
        name if len(change.areas) == 1 else f"{name} ({count(len(change.areas), view.areas.noun)})"
        for change, name, _ in view.changes
        if change.side == side
    ]
    return listed(names, _MOST_NAMES, separator="; " if "," in "".join(names) else ", ")


def _how(view: View, side: int) -> str:
    """A trend above that of a falling city need not be a rise, nor one below a rising city's a fall."""
    fitted = view.study.mapped
    firm = fitted.firm == side
    falling = fitted.still_falling(firm)
    verb, opposite = ("rose", "fell") if side == RISE else ("fell", "rose")
    contrary = falling if side == RISE else firm.sum() - falling
    if contrary == firm.sum():
        return f"{opposite} more slowly than {view.city}"
    if contrary:
        return f"{'gained on' if side == RISE else 'fell behind'} {view.city}'s trend"
    if view.study.city_side == -side:
        return f"{verb} while {view.city} {opposite}"
    return f"{verb} faster than {view.city}"


def _steepest(view: View) -> list[str]:
    found = []
    for side, word in ((RISE, "rise"), (FALL, "fall")):
        area = view.study.ranked(side)[0]
        if view.study.mapped.firm[area] == side:
            found.append(
                f"The steepest {word} is {at_place(_name(view, area))}. Its trend differed from {view.city}'s by "
                f"{_gap(view, area)}."
            )
    return found


def _doubtful(view: View) -> list[str]:
    fitted, noun, found = view.study.mapped, view.areas.noun, []
    for side, verb in ((RISE, "gained on"), (FALL, "fallen behind")):
        ranked = view.study.ranked(side)
        doubtful = ranked[fitted.likely(side)[ranked] & (fitted.firm[ranked] != side)]
        if len(doubtful):
            how_many = count(len(doubtful), f"more {noun}" if (fitted.firm == side).any() else noun)
            found.append(f"{how_many} may have {verb} {view.city}: {view.areas.named(doubtful, _MOST_NAMES)}.")
    if not found:
        return []
    return [" ".join([*found, f"Taken alone each is over 95% sure, but among so many {noun}s that can be chance."])]


def _too_short(view: View) -> list[str]:
    first = view.study.ranked(RISE)[0]
    return [
        f"{view.study.periods.span} is too short to tell which {view.areas.noun}s rose or fell: no time of year comes "
        "twice, so a change may be the place's own season. Give more than a year of data.",
        f"The likeliest to have gained on {view.city} within that time is {_name(view, first)}, by "
        f"{_gap(view, first)}.",
    ]


def _overall(view: View) -> str:
    study, noun = view.study, view.areas.noun
    change = _with_interval(view.posterior.fixed[1].relative(view.study.time_step), view.pace)
    if study.settings.expected == "period":
        return (
            f"The overall trend is {change}. It does not say whether crime rose or fell, since each "
            f"{view.study.periods.unit} is compared with its own city rate."
        )
    held = ", with the explanatory fields held level" if study.mapped.covariates else ""
    sentence = f"The city's trend, that of its typical {noun}, was {change}{held}."
    if view.study.total_differs:
        total = signed(np.expm1(study.design.trend_of_total * view.study.time_step))
        sentence = (
            f"The typical {noun}'s trend was {change}, and the map compares with that. The "
            f"city's total, which the busiest {noun}s decide, moved by {total} {view.pace}."
        )
    if study.design.seasons_in_trend:
        sentence += " Part of that may be the time of year."
    return sentence


def _one_period(view: View) -> list[str]:
    first, posterior, noun = view.study.ranked()[0], view.posterior, view.areas.noun
    lower, upper = (limit[first, 0] for limit in posterior.log_risks.interval())
    baseline = f"the average {noun}'s" if view.study.design.population is None else "the city's"
    return [
        f"One {view.study.periods.unit} shows no trend, so this maps smoothed risk. In {view.study.periods.span} it "
        f"is highest {at_place(_name(view, first))}: {number(posterior.risk[first, 0])} times {baseline} "
        f"(95% interval {interval(lower, upper)})."
    ]


def _covariates(view: View) -> list[str]:
    fitted, sds, found = view.study.mapped, view.study.design.covariate_sds, []
    for row, name in enumerate(fitted.covariates, 1 + view.has_trend):
        if name in fitted.clear_covariates:
            change = _with_interval(fitted.posterior.fixed[row].relative(sds[name]))
            found.append(
                f'Where "{name}" is higher by {number(sds[name])} (one standard deviation), risk differs by {change}.'
            )
    if unclear := [name for name in view.study.design.covariates if name not in fitted.clear_covariates]:
        found.append(f"There is no clear link between risk and {quoted(unclear, 10)}.")
    return found


def _models(view: View, models: Fits) -> list[str]:
    pure, mapped, name = models["pure"], view.study.mapped, view.study.mapped_name
    if pure is None or (fit := view.study.fit_against_pure) is None:
        return []
    without, with_them = pure.posterior.criteria.dic, mapped.posterior.criteria.dic
    verdict = {"same": "about as well as", "better": "better than", "worse": "worse than"}[fit]
    return [
        f"The {name} model, which is mapped, fits {verdict} the pure one with no explanatory fields "
        f"(DIC {with_them:,.1f} against {without:,.1f})."
    ]


def _priors(view: View, priors: Fits) -> list[str]:
    if not priors:
        return []
    areas_change, fields_change = view.study.priors_change
    found = [
        f"Under the {name} priors the model did not converge." for name, fitted in priors.items() if fitted is None
    ]
    changes = []
    if areas_change:
        changes.append(
            f"the rising areas ({listed(f'{fit.hot.sum():,} under {name}' for name, fit in priors.items() if fit)})"
        )
    if fields_change:
        changes.append("which fields have a clear link with risk")
    if changes:
        return [f"The choice of priors changes {listed(changes)}.", *found]
    return ["The choice of priors changes neither the rising areas nor which fields have a clear link.", *found]
