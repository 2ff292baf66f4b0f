"""The findings of `likelyorigins`."""

import numpy as np
import shapely

from .....ui.charts import Chart, Lines, Map, Multiples, Pins, Series, Shapes, close_ups
from .....ui.findings import Excerpt, Finding, Findings, Table
from .....ui.styles import SERIES, categories
from .....ui.words import chance, count, interval, number, percent
from ....core.methods.trips.likely_origins import Origins, Validation
from ....core.methods.trips.ranking import CREDIBLE, TOP, Ranking
from ....core.stats.significance import Estimate
from ...shared.layers import Zones
from .. import layers

CAUTION = "The ranking orders an inquiry, and is no evidence about any person."
_LISTED = 10
_SMALL_ZONES_FROM = 200  # with more, one is hard to make out on a map of all
_VERDICTS = {"better": "better than", "worse": "worse than", "unclear": "not clearly different from"}


def headline(origins: Ranking) -> dict[str, float]:
    test = origins.validation if isinstance(origins, Origins) else None
    return {
        "TOP_PROBABILITY": np.nanmax(origins.probability),
        "SEARCH_SHARE": test.scores["searched"].value if test else np.nan,
        "SEARCH_SHARE_DISTANCE": test.scores["searched_by_distance"].value if test else np.nan,
    }


def findings(zones: Zones, origins: Origins) -> Findings:
    test, whole, top = origins.validation, _whole(zones), origins.order[0]
    first = likeliest_zones(zones, origins)
    if origins.too_sure:
        first += (
            " The solved trips hold too few known series to show how offenders return to places, so each offence "
            "counts as fresh evidence. These chances may be too sure: rely on the order."
        )
    last = len(origins.likeliest()) - 1
    numbers = {
        "offences": origins.offences.sum(),
        "dependence": origins.dependence,
        "likeliest_zones": {
            "zones": last + 1,
            "chance": origins.chance_so_far[last],
            "share_of_area": origins.area_so_far[last] / origins.area.sum(),
        },
        "coefficients": origins.model.by_name,
    }
    charts: list[Chart] = [*zone_maps(zones, origins)]
    tables = [ranking_table(zones, origins)]
    verdict = "There are too few solved cases to test this ranking on held-out ones, so treat it with caution."
    if test is not None:
        cases = "series" if origins.model.trips.has_offenders else "single trips"
        verdict = (
            f"The ranking was tested on {len(test.offences):,} solved {cases} that the model never saw. On average, "
            f"the home was reached after searching {_share(test.scores['searched'].value)} of the {whole}. That is "
            f"{_VERDICTS[test.against_distance]} distance alone ({_share(test.scores['searched_by_distance'].value)})."
        )
        numbers |= {"held_out_series": len(test.offences), "held_out": test.scores}
        charts.append(_curve(test, whole))
        tables.append(_table(test, whole))
    item = Finding(
        kind="trips",
        sentence=first,
        advice=CAUTION,
        place=zones.areas.names[top],
        shape=zones.areas.shapes[top],
        count=origins.offences.sum(),
    )
    excerpt = Excerpt(sentences=[first, CAUTION], charts=charts[:1], tables=tables[:1], evidence=verdict)
    return Findings([first, verdict], charts, tables, _notes(origins), numbers, items=[item], excerpt=excerpt)


def these_offences(origins: Ranking) -> str:
    size = origins.offences.sum()
    return "this offence" if size == 1 else f"these {size:,} linked offences"


def likeliest_zones(zones: Zones, origins: Ranking) -> str:
    """The first zone, and as many as hold most of the chance."""
    needed = len(origins.likeliest())
    first = (
        f"For {these_offences(origins)}, the likeliest home zone is {zones.areas.names[origins.order[0]]}, with a "
        f"chance of {chance(origins.chance_so_far[0])}."
    )
    if needed == 1:
        return first
    return (
        f"{first} The {needed:,} likeliest zones together have {chance(origins.chance_so_far[needed - 1])}, in "
        f"{_share(origins.area_so_far[needed - 1] / origins.area.sum())} of the {_whole(zones)}."
    )


def ranking_table(zones: Zones, origins: Ranking) -> Table:
    top = origins.order[:_LISTED]
    columns = {
        "Rank": np.arange(len(top)) + 1,
        "Zone": zones.areas.names_of(top),
        "Chance": origins.probability[top],
        "With those above": origins.chance_so_far[:_LISTED],
        f"Share of the {_whole(zones)} so far": origins.area_so_far[:_LISTED] / origins.area.sum(),
        "Linked offences": origins.offences[top],
    }
    formats = dict(zip(list(columns)[2:], (chance, chance, _share)))
    return Table("The likeliest zones", columns, formats=formats, places=zones.areas.shapes[top])


def offence_marks(centres: np.ndarray, noun: str, size: float = 2.2) -> Shapes:
    """At the centres of their zones, never at the offences themselves, which may be homes."""
    style = categories("offences", layers.TITLE, {1: (f"{noun} with linked offences", SERIES[5])}).sized(size, size)
    return Shapes(shapely.points(centres), {"offences": np.ones(len(centres), int)}, style)


def zone_maps(zones: Zones, origins: Ranking) -> list[Map | Multiples]:
    caption = "The linked offences are marked at the centres of their zones. A large zone is likelier for its size."
    marks = offence_marks(zones.centres[origins.offences > 0], "Zone", 2.2 if zones.polygons else 1.6)
    drawn = [layers.chances(zones, origins).drawn(), marks]
    pins = Pins(zones.areas.shapes[origins.order[:TOP]], zones.areas.names_of(origins.order[:TOP]))
    chart = Map("Where the series is likely to come from", drawn, pins=[pins], caption=caption)
    return [chart, *close_ups(chart, "The likeliest zones, close up", 3 if len(zones) > _SMALL_ZONES_FROM else 0)]


def _whole(zones: Zones) -> str:
    return "area" if np.isfinite(zones.km2).all() else "zones"


def _curve(test: Validation, whole: str) -> Lines:
    shares = np.linspace(0, 1, 201)
    return Lines(
        "How soon the home is found, in solved cases",
        shares,
        [
            Series("This model", test.found_by(shares), colour=SERIES[0]),
            Series("Distance alone", test.found_by(shares, by_distance=True), colour=SERIES[1], look="dashed"),
            Series("At random", shares, colour="#666666", look="faint"),
        ],
        x_label=f"Share of the {whole} searched",
        y_label="Homes found",
        percent=True,
        percent_x=True,
        caption="The higher the line, the better. Zones are searched in order of their chance for their size.",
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
        f"{CAUTION} It assumes one offender, who lives in one of the zones and travels as the offenders in the solved "
        "cases did.",
        f"By Bayes' rule, a zone's chance is its share of the fitted departures{homes}, times the fitted chance of a "
        "trip from there to each offence's zone. The model has: "
        f"{'; '.join(term.label for term in origins.model.terms if term.role != 'intercept')}.",
        f"The dependence between one offender's offences is taken as {number(origins.dependence, 2)}, so the series "
        f"counts as {count(round(origins.independent_offences, 1), 'independent offence')}.",
        "The share searched counts the zones before the home, and half of the home zone. At random it would be 50%. "
        "Distance alone orders the zones by the fitted decay to the offences, and uses nothing else.",
    ]
    notes.append("In the test, a fifth of the cases is held out at a time, if the model converges without it.")
    if not origins.model.trips.has_offenders:
        flattered = "so a held-out trip's offender may have others among those fitted. That flatters the test."
        notes.insert(3, f"Offenders are not known, {flattered}")
    return notes


def _share(share: float) -> str:
    return percent(share, 1)
