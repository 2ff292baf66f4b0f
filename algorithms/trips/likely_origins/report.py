"""The findings of `likelyorigins`."""

import numpy as np
import shapely

from ....ui.charts import Lines, Map, Multiples, Pins, Series, Shapes, close_ups
from ....ui.findings import Findings, Table
from ....ui.styles import SERIES, categories
from ....ui.words import chance, count, interval, number, percent
from ...core.methods.trips.likely_origins import CREDIBLE, TOP, Origins, Validation
from ...core.stats.significance import Estimate
from ..shared.layers import Zones
from . import layers

_SMALL_ZONES_FROM = 200  # with more, one is hard to make out on a map of all
_VERDICTS = {"better": "better than", "worse": "worse than", "unclear": "not clearly different from"}


def headline(origins: Origins) -> dict[str, float]:
    test = origins.validation
    return {
        "TOP_PROBABILITY": np.nanmax(origins.probability),
        "SEARCH_SHARE": test.scores["searched"].value if test else np.nan,
        "SEARCH_SHARE_DISTANCE": test.scores["searched_by_distance"].value if test else np.nan,
    }


def findings(zones: Zones, origins: Origins) -> Findings:
    top, test, size, needed = origins.order[:10], origins.validation, origins.offences.sum(), origins.credible_zones
    running, searched = origins.running
    whole = "area" if np.isfinite(zones.km2).all() else "zones"
    first = (
        f"For {'this offence' if size == 1 else f'these {size:,} linked offences'}, the likeliest home zone is "
        f"{zones.areas.names[top[0]]}, with a chance of {chance(running[0])}."
    )
    if needed > 1:
        first += (
            f" The {needed:,} likeliest zones together have {chance(running[needed - 1])}, in "
            f"{_share(searched[needed - 1])} of the {whole}."
        )
    if origins.too_sure:
        first += (
            " The solved trips hold too few known series to show how offenders return to places, so each offence "
            "counts as fresh evidence. These chances may be too sure: rely on the order."
        )
    numbers = {
        "offences": size,
        "dependence": origins.dependence,
        "likeliest_zones": {"zones": needed, "chance": running[needed - 1], "share_of_area": searched[needed - 1]},
        "coefficients": origins.model.by_name,
    }
    columns = {
        "Rank": np.arange(len(top)) + 1,
        "Zone": zones.areas.names_of(top),
        "Chance": origins.probability[top],
        "With those above": running[:10],
        f"Share of the {whole} so far": searched[:10],
        "Linked offences": origins.offences[top],
    }
    formats = dict(zip(list(columns)[2:], (chance, chance, _share)))
    ranking = Table("The likeliest zones", columns, formats=formats, places=zones.areas.shapes[top])
    if test is None:
        untested = "There are too few solved cases to test this ranking on held-out ones, so treat it with caution."
        return Findings([first, untested], _maps(zones, origins), [ranking], _notes(origins), numbers)
    verdict = (
        f"Tested on {len(test.offences):,} solved {'series' if origins.model.trips.has_offenders else 'single trips'} "
        f"that the model never saw, the home was reached after searching {_share(test.scores['searched'].value)} of "
        f"the {whole} on average. That is {_VERDICTS[test.against_distance]} distance alone "
        f"({_share(test.scores['searched_by_distance'].value)})."
    )
    numbers |= {"held_out_series": len(test.offences), "held_out": test.scores}
    charts = [*_maps(zones, origins), _curve(test, whole)]
    return Findings([first, verdict], charts, [ranking, _table(test, whole)], _notes(origins), numbers)


def _maps(zones: Zones, origins: Origins) -> list[Map | Multiples]:
    struck, size = origins.offences > 0, 2.2 if zones.polygons else 1.6
    style = categories("offences", layers.TITLE, {1: ("Zone with linked offences", SERIES[5])}).sized(size, size)
    marks = Shapes(shapely.points(zones.centres[struck]), {"offences": struck[struck]}, style)
    caption = "The linked offences are marked at the centres of their zones. A large zone is likelier for its size."
    drawn = [layers.chances(zones, origins).drawn(), marks]
    pins = Pins(zones.areas.shapes[origins.order[:TOP]], zones.areas.names_of(origins.order[:TOP]))
    chart = Map("Where the series is likely to come from", drawn, pins=[pins], caption=caption)
    return [chart, *close_ups(chart, "The likeliest zones, close up", 3 if len(zones) > _SMALL_ZONES_FROM else 0)]


def _curve(test: Validation, whole: str) -> Lines:
    shares = np.linspace(0, 1, 201)
    by_model, by_distance = test.found_by(shares)
    return Lines(
        "How soon the home is found, in solved cases",
        shares,
        [
            Series("This model", by_model, colour=SERIES[0]),
            Series("Distance alone", by_distance, colour=SERIES[1], look="dashed"),
            Series("At random", shares, colour="#666666", look="faint"),
        ],
        x_label=f"Share of the {whole} searched",
        y_label="Homes found",
        percent=True,
        percent_x=True,
        caption="The higher the line, the better. Zones are searched in order of their chance for each km².",
    )


def _table(test: Validation, whole: str) -> Table:
    def cell(share: Estimate) -> str:
        return f"{_share(share.value)} ({interval(share.lower, share.upper, show=_share)})"

    keys = "searched", "first", "top"
    columns = {
        "Measure": [f"Mean share of the {whole} searched", "Home is the first zone", f"Home is among the first {TOP}"],
        "This model": [cell(test.scores[key]) for key in keys],
        "Distance alone": [cell(test.scores[f"{key}_by_distance"]) for key in keys],
    }
    caption = (
        f"With 95% intervals. The likeliest zones that together had at least {percent(CREDIBLE)} of the chance held "
        f"the home in {cell(test.scores['covered'])} of cases. The cases had "
        f"{count(round(test.offences.mean(), 1), 'offence')} on average."
    )
    return Table(f"The test on {count(len(test.offences), 'solved case')}", columns, caption)


def _notes(origins: Origins) -> list[str]:
    homes = ", blended with the number of known offenders who live there" if origins.known_homes else ""
    notes = [
        "The ranking orders an inquiry, and is no evidence about any person. It assumes one offender, who lives in "
        "one of the zones and travels as the offenders in the solved cases did.",
        f"By Bayes' rule, a zone's chance is its share of the fitted departures{homes}, times the fitted chance of a "
        "trip from there to each offence's zone. The model has: "
        f"{'; '.join(term.label for term in origins.model.terms if term.role != 'intercept')}.",
        f"The dependence between one offender's offences is taken as {number(origins.dependence, 2)}, so the series "
        f"counts as {count(round(origins.independent_offences, 1), 'independent offence')}.",
        "The share searched is that of the zones before the home, and half of the home zone: 50% by chance. "
        "Distance alone orders the zones by the fitted decay to the offences, and uses nothing else.",
    ]
    if not origins.model.trips.has_offenders:
        flattered = "so a held-out trip's offender may have others among those fitted. That flatters the test."
        notes.insert(3, f"Offenders are not known, {flattered}")
    return notes


def _share(share: float) -> str:
    return percent(share, 1)
