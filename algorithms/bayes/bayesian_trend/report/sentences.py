"""The findings of `bayesiantrend` in words."""

import numpy as np

from .....ui.words import chance, count, interval, number, with_interval
from ....core.errors import listed, quoted
from ....core.methods.bayes.bayesian_trend import Fits
from ..layers import View, signed


def findings(view: View, models: Fits, priors: Fits) -> list[str]:
    if not view.has_trend:
        opening = _one_period(view)
    elif view.study.mapped.judged:
        opening = [_rising(view), *_doubtful(view), _overall(view), *_falling(view)]
    else:
        opening = [*_too_short(view), _overall(view)]
    return [*opening, *_covariates(view), *_models(view, models), *_priors(view, priors)]


def _with_interval(change: np.ndarray, pace: str = "") -> str:
    return with_interval(change[0], change[1], change[2], signed, pace)


def _gap(view: View, area: int) -> str:
    return _with_interval(view.posterior.delta[area].relative(view.study.step), view.pace)


def _rising(view: View) -> str:
    study, fitted, noun = view.study, view.study.mapped, view.areas.noun
    firm, among, first = int(fitted.firm.sum()), count(len(study.ranked), noun), study.ranked[0]
    given = ", allowing for the explanatory fields" if fitted.covariates else ""
    if not firm:
        sentence = f"From {study.periods.span}, none of the {among} clearly rose faster than {view.city}{given}."
        likeliest = f"The likeliest is {view.places.names[0]}, with a chance of {chance(fitted.p_rising[first])}."
        return sentence if fitted.hot.any() else f"{sentence} {likeliest}"
    how = _how(view)
    named = view.areas.named(study.ranked[:firm], 4)
    steepest = "Its trend" if firm == 1 else f"The steepest trend, in {view.places.names[0]},"
    return (
        f"From {study.periods.span}, {firm:,} of the {among} {how}{given}: {named}. {steepest} differed from "
        f"{view.city}'s by {_gap(view, first)}. Such a trend need not go on."
    )


def _how(view: View) -> str:
    """A trend above that of a falling city need not be a rise."""
    fitted = view.study.mapped
    if still := fitted.still_falling(fitted.firm):
        return f"{'fell' if still == fitted.firm.sum() else 'rose, or fell'} more slowly than {view.city}"
    return f"rose while {view.city} fell" if view.study.city_fell else f"rose faster than {view.city}"


def brief(view: View) -> list[str]:
    study, noun = view.study, "place" if view.areas.gazetteer else view.areas.noun
    if not view.has_trend or not study.mapped.judged:
        return [f"It takes more than a year of data to tell which {noun}s are rising."]
    if not (firm := int(study.mapped.firm.sum())):
        return [f"From {study.periods.span}, no {noun} clearly rose faster than {view.city}."]
    gap = view.posterior.delta[study.ranked[0]].relative(study.step)[0]
    return [
        f"From {study.periods.span}, {view.areas.named(study.ranked[:firm], 4)} {_how(view)}.",
        f"{view.places.names[0][0].upper()}{view.places.names[0][1:]} gained most on it: {signed(gap)} {view.pace}.",
        "Such a trend need not go on, and says nothing of why.",
    ]


def _doubtful(view: View) -> list[str]:
    fitted, noun = view.study.mapped, view.areas.noun
    doubtful = view.study.ranked[fitted.firm.sum() : fitted.hot.sum()]
    if not len(doubtful):
        return []
    return [
        f"{count(len(doubtful), f'more {noun}' if fitted.firm.any() else noun)} may have outpaced {view.city}: "
        f"{view.areas.named(doubtful, 4)}. Taken alone {'it' if len(doubtful) == 1 else 'each'} is over 95% sure, but "
        f"among so many {noun}s that can be chance."
    ]


def _too_short(view: View) -> list[str]:
    study, first = view.study, view.study.ranked[0]
    return [
        f"{study.periods.span} is too short to tell which {view.areas.noun}s rose: no time of year comes twice, so a "
        "rise may be the place's own season. Give more than a year of data.",
        f"The likeliest to have gained on {view.city} within that time is {view.places.names[0]}, by "
        f"{_gap(view, first)}.",
    ]


def _overall(view: View) -> str:
    study, noun = view.study, view.areas.noun
    change = _with_interval(view.posterior.fixed[1].relative(view.study.step), view.pace)
    if study.settings.expected == "period":
        return (
            f"The overall trend is {change}. It does not say whether crime rose or fell, since each "
            f"{view.study.periods.unit} is compared with its own city rate."
        )
    held = ", with the explanatory fields held level" if study.mapped.covariates else ""
    sentence = f"The city's trend, that of its typical {noun}, was {change}{held}."
    if view.study.total_differs:
        total = signed(np.expm1(study.design.trend_of_total * view.study.step))
        sentence = (
            f"The typical {noun}'s trend was {change}, and the map compares with that. The "
            f"city's total, which the busiest {noun}s decide, moved by {total} {view.pace}."
        )
    if study.design.seasons_in_trend:
        sentence += " Part of that may be the time of year."
    return sentence


def _falling(view: View) -> list[str]:
    cold = np.flatnonzero(view.study.mapped.firmly_cold)
    if not len(cold):
        return []
    names = view.areas.named(cold[np.argsort(view.posterior.delta.mean[cold], kind="stable")], 4)
    faster = view.study.city_fell and view.study.mapped.still_falling(cold) == len(cold)
    how = f"fell faster than {view.city}" if faster else f"fell behind {view.city}'s trend"
    return [f"{count(len(cold), view.areas.noun)} {how}: {names}."]


def _one_period(view: View) -> list[str]:
    first, posterior, noun = view.study.ranked[0], view.posterior, view.areas.noun
    lower, upper = (limit[first, 0] for limit in posterior.log_risks.interval())
    baseline = f"the average {noun}'s" if view.study.design.population is None else "the city's"
    return [
        f"One {view.study.periods.unit} shows no trend, so this maps smoothed risk. In {view.study.periods.span} it "
        f"is highest in {view.places.names[0]}: {number(posterior.risk[first, 0])} times {baseline} "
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


def notes(view: View, models: Fits) -> list[str]:
    design, posterior, noun = view.study.design, view.posterior, view.areas.noun
    unit = view.study.periods.unit
    present = {
        "a level for each area, partly shared with its neighbours (BYM)": True,
        "an overall trend": view.has_trend,
        "each area's departure from it (delta)": view.has_trend,
        "the seasons": design.seasons.size,
        "the explanatory fields": design.covariates,
    }
    terms = [term for term, fitted in present.items() if fitted]
    found = [
        f"Counts are {'negative binomial' if design.extra_noise else 'Poisson'}. Log risk is the sum of "
        f"{listed(terms)}. The posterior is by integrated nested Laplace approximation, over {posterior.points} "
        f"settings of the standard deviations, under the {view.study.settings.priors} priors. Intervals are credible "
        "intervals."
    ]
    if posterior.period_sd:
        found.append(
            f"The whole city swings about its trend, with a standard deviation of {number(posterior.period_sd, 2)} in "
            f"log risk. Each {unit}'s swing is part of its risks, and widens the trend's interval."
        )
    if posterior.independent_share < 1:
        found.append(
            f"Busy and quiet spells last, so {1 / posterior.independent_share:.1f} {unit}s say only as "
            "much as one independent count would. All intervals and chances allow for that."
        )
    if design.population is None:
        found.append(
            f"No population was given, so risk compares each {noun}'s count with the average {noun}'s, and one "
            "that gains people can rise for that reason alone."
        )
    if view.has_trend and not design.extra_noise:
        found.append(
            "Nothing allows for noise beyond Poisson, which needs three periods and NOISE=extra. A rise "
            "is more than chance, but may be a passing one."
        )
    elif view.has_trend:
        found.append(
            "A trend is a steady rate of change over the whole span. A step or a recent surge shows as a weak trend, "
            "and a trend is no forecast."
        )
    if view.has_trend:
        found.append(
            "A rising area is one whose delta is above zero with a chance over 95%; where the city fell, it may only "
            "have fallen more slowly. It is firm if it also passes false discovery control at 5%."
        )
    if (hot := view.study.mapped.hot.sum()) > 1:
        found.append(
            f"By the model, {view.study.mapped.expected_false:,.1f} of the {hot:,} rising areas can be expected to be "
            f"false alarms; more, if most {noun}s share one trend."
        )
    if design.time_of_year is not None:
        found.append(f"Each {noun}'s trend sets a time of year only against the same time in other years.")
    if "final" in models:
        found.append("The final model's fields were chosen on the same data, so its intervals are somewhat too narrow.")
    return found + [f"The {name} model did not converge, and is left out." for name, fit in models.items() if not fit]
