"""The layers of `seriesbulletin`, and what was read for it."""

from dataclasses import dataclass, replace

import numpy as np

from ....ui.styles import HOT, SERIES, Class, Style
from ....ui.words import count, percent
from ...core.errors import listed
from ...core.house_style import distance
from ...core.methods.cases.series_bulletin import CHANCES, Bulletin, Details, Similar
from ...core.records.offences import OffenceGroups
from ...layers.cases import CaseList
from ...layers.incidents import IncidentRows
from ...layers.results import Columns, Layer

SIMILAR_COLOUR = SERIES[0]
_ZONE_COLOURS = ("#fd8d3c", "#fed976")


@dataclass(frozen=True, kw_only=True)
class Series:
    """The cases in order of time, and the other incidents of their kinds."""

    cases: CaseList
    case_details: Details
    others: IncidentRows
    other_details: Details
    other_offences: OffenceGroups | None
    town: np.ndarray  # the places of all kinds of incident
    sensitive: bool  # whether it is of a sexual, domestic or child offence
    now: np.datetime64  # the last day of the data
    note: str


def why(similar: Similar) -> str:
    """`350 m from the middle; 2 days after the last case; like hours; same premises`."""
    days = round(abs(similar.days_outside))
    when = f"{count(days, 'day')} {'after the last' if similar.days_outside > 0 else 'before the first'} case"
    reasons = [
        f"{distance(max(round(similar.metres / 50) * 50, 50))} from the middle",
        when if days else "while the series ran",
        "like hours" if similar.like_hours else "",
        f"same {listed(similar.like_traits)}" if similar.like_traits else "",
    ]
    return "; ".join(filter(None, reasons))


def cases(series: Series) -> Layer:
    size = len(series.cases)
    style = Style("number", "Cases", (Class("Case", HOT, lower=1, upper=size, size=2.6),), label="number")
    return series.cases.incidents.layer("Cases of the series", {"number": ("Case", np.arange(size) + 1)}, style)


def similar(series: Series, found: Bulletin) -> Layer:
    rows = np.array([one.row for one in found.similar], int)
    columns: Columns = {
        "rank": ("Rank", np.arange(len(rows)) + 1),
        "why": ("Why it may belong", np.array([why(one) for one in found.similar], object)),
        "score": ("Log odds of belonging, up to a constant", np.array([one.score for one in found.similar], float)),
    }
    look = Class("May belong", SIMILAR_COLOUR, lower=1, upper=max(len(rows), 1), size=2)
    style = Style("rank", "Other incidents", (look,), label="rank")
    return replace(series.others.take(rows).layer("Incidents that may belong", columns, style), dimension=0)


def zones(found: Bulletin) -> Layer:
    """The wider first, so that the narrower is drawn over it."""
    chances = CHANCES[::-1]
    last_days = [found.tempo.last_day(chance) if found.has_tempo else "NaT" for chance in chances]
    columns: Columns = {
        "chance": ("Chance that it holds a next case", np.array(chances)),
        "radius": ("Radius (m)", np.array([found.scatter.radius(chance) for chance in chances])),
        "last_day": ("A next case has the same chance of coming by", np.array(last_days, "datetime64[D]")),
    }
    classes = tuple(
        Class(f"{percent(chance)} zone", colour, lower=chance, upper=chance)
        for chance, colour in zip(CHANCES, _ZONE_COLOURS)
    )
    shapes = np.array([found.scatter.zone(chance) for chance in chances], object)
    return Layer("Zones for a next case", columns, shapes, Style("chance", "", classes[::-1], opacity=0.35))
