"""What a statistician needs to know about a run of `bayesiantrend`."""

from .....ui.words import count, number
from ....core.errors import listed
from ....core.methods.bayes.fitted import FALL, RISE, Fits
from ..layers import View


def evidence(view: View) -> str:
    """For a document's appendix."""
    fitted = view.study.mapped
    if not view.has_trend or not fitted.judged:
        return "No trend was tested, as no time of year comes twice in the data."
    areas = count(view.study.design.usable.sum(), view.areas.noun)
    return (
        f"A Bayesian space-time model set the trend of each of {areas} against the city's, from "
        f"{view.study.periods.span}. With false discoveries held at 5%, "
        f"{(fitted.firm == RISE).sum():,} lay above it and {(fitted.firm == FALL).sum():,} below."
    )


def notes(view: View, models: Fits) -> list[str]:
    found = [*_model(view), *(_verdicts(view) if view.has_trend else [])]
    if "final" in models:
        found.append("The final model's fields were chosen on the same data, so its intervals are somewhat too narrow.")
    return found + [f"The {name} model did not converge, and is left out." for name, fit in models.items() if not fit]


def _model(view: View) -> list[str]:
    design, posterior = view.study.design, view.posterior
    noun, unit = view.areas.noun, view.study.periods.unit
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
            f"A busy {unit} tends to be followed by another, so it takes {1 / posterior.independent_share:.1f} "
            f"{unit}s to give the evidence of one independent count. All intervals and chances allow for that."
        )
    if design.population is None:
        found.append(
            f"No population was given, so risk compares each {noun}'s count with the average {noun}'s. A place that "
            "gains or loses people can rise or fall for that reason alone."
        )
    if design.time_of_year is not None:
        found.append(f"Each {noun}'s trend sets a time of year only against the same time in other years.")
    return found


def _verdicts(view: View) -> list[str]:
    fitted, noun = view.study.mapped, view.areas.noun
    found = [
        "A rising area is one whose trend is over 95% sure to lie above the city's, and a falling area one below it. "
        "Where the city fell, a rising area may only have fallen more slowly. A trend is no forecast."
    ]
    if view.posterior.own_changes is None:
        found.append("A rise or fall is firm if that chance also passes false discovery control at 5%.")
    else:
        found.append(
            f"A rise or fall is firm if the {noun}'s own counts also show it, with false discoveries held at 5% over "
            f"all {noun}s. The trend of a firm {noun} is hardly drawn towards the city's, so the steepest may be "
            "somewhat overstated. A change is called a step where one jump fits clearly better than a steady trend."
        )
    if not view.study.design.extra_noise:
        found.append(
            "The model allows for no scatter beyond Poisson, which needs three periods and NOISE=extra. So a change "
            "is more than chance, but may be a passing one."
        )
    if fitted.hot.sum() > 1:
        found.append(
            f"By the model, about {fitted.expected_false:,.1f} of the {fitted.hot.sum():,} rising areas are false "
            "alarms."
        )
    return found
