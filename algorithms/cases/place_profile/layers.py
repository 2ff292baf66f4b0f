"""The layers of `placeprofile`, and what may be shown of each place."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely

from ....ui.styles import COLD, HOT, INK, Class, Style, categories
from ...core.methods.cases.place_profile import PlaceProfile
from ...core.methods.cases.profile_parts import OffenceRows
from ...core.methods.hotspots.addresses import may_be_a_house
from ...core.records.offences import OffenceGroups
from ...core.space.distinct_names import told_apart
from ...layers.cases import BLUR_METRES
from ...layers.incidents import IncidentRows
from ...layers.results import Layer, whole
from ...layers.rows import InputRows

VERDICTS = {1: "up", -1: "down", 0: "no clear change"}
LEGEND = {
    "up": ("Up against the city", HOT),
    "down": ("Down against the city", COLD),
    "no clear change": ("No clear change", "#9aa5ad"),
}


@dataclass(frozen=True, kw_only=True)
class Shown:
    """The profiles, with what a report may say and draw of each."""

    incidents: IncidentRows
    offences: OffenceGroups | None
    profiles: list[PlaceProfile]
    names: list[str]
    has_own_name: np.ndarray  # True where the name is the user's
    outlines: np.ndarray  # the ground, moved where its middle would mark a house
    withheld: np.ndarray  # True where the run is about a sensitive offence, and the place may be one household

    @classmethod
    def of(
        cls, incidents: IncidentRows, offences: OffenceGroups | None, profiles: list[PlaceProfile], own_names: list[str]
    ) -> "Shown":
        gazetteer = incidents.gazetteer
        withheld = np.array([gazetteer.is_sensitive() and profile.may_be_one_household for profile in profiles])
        premises = may_be_a_house(np.array([profile.given for profile in profiles]))
        private = withheld | (premises & (not gazetteer.exact_addresses))
        has_own_name = np.array([bool(name) for name in own_names]) & ~private

        def name(at: int) -> str:
            """A point is named by its own block, and other ground by where most of its incidents are."""
            if withheld[at]:
                return f"unnamed place {at + 1}"
            if has_own_name[at]:
                return own_names[at]
            return gazetteer.name(profiles[at].shape if profiles[at].given.area else profiles[at].given)

        outlines = np.array([_blurred(profile) if blur else profile.shape for profile, blur in zip(profiles, private)])
        return cls(
            incidents=incidents,
            offences=offences,
            profiles=profiles,
            names=told_apart([*map(name, range(len(profiles)))], outlines),
            has_own_name=has_own_name,
            outlines=outlines,
            withheld=withheld,
        )


def _blurred(profile: PlaceProfile) -> shapely.Geometry:
    """Circles about points that are moved as the incidents' dots are."""
    points = shapely.get_coordinates(shapely.centroid(shapely.get_parts(profile.given)))
    moved = shapely.multipoints(np.round(points / BLUR_METRES) * BLUR_METRES)
    width = shapely.minimum_bounding_radius(shapely.get_parts(profile.given)).max()
    return moved.buffer(max(profile.radius + width, BLUR_METRES), quad_segs=32)


def verdicts(profiles: list[PlaceProfile]) -> np.ndarray:
    """None where there is no past to compare with."""
    return np.array(
        [None if np.isnan(one.here.usual) else VERDICTS[one.total_shift.direction[0]] for one in profiles], object
    )


def verdict_style(found: np.ndarray) -> Style:
    legend = {verdict: look for verdict, look in LEGEND.items() if verdict in found} or LEGEND
    return categories("verdict", "Against its own past", legend, missing="No past to compare" if None in found else "")


def places(shown: Shown, rows: InputRows | None) -> Layer:
    profiles = shown.profiles

    def each(value: Any, kind: type = float) -> np.ndarray:
        return np.array([*map(value, profiles)], kind)

    def step_day(one: PlaceProfile) -> np.datetime64:
        is_step = one.has_course and one.course.shape == "step"
        return one.stretches.first.starts[one.course.first_after] if is_step else np.datetime64("NaT", "D")

    def course(one: PlaceProfile) -> str | None:
        return f"{one.course.shape} {'up' if one.course.rising else 'down'}" if one.has_course else None

    columns: dict[str, Any] = {
        "place": ("Number in the report", np.arange(1, len(profiles) + 1)),
        "place_name": ("Place", np.array(shown.names, object)),
        "count": ("Incidents", each(lambda one: one.here.total, int)),
        "usual": ("Incidents in as many days before", each(lambda one: one.here.usual)),
        "change": ("Change (0.25 is a quarter more)", each(lambda one: one.here.change)),
        "verdict": ("Its share of the city", verdicts(profiles)),
        "p": ("p-value of that verdict", each(lambda one: one.total_shift.p[0])),
        "course": ("Trend or step", each(course, object)),
        "step": ("About when the step came", np.array([*map(step_day, profiles)], "datetime64[D]")),
        "around": ("Incidents in its surroundings", each(lambda one: one.around.total, int)),
        "rank": ("Rank among places of its size", whole(each(lambda one: one.rank.position if one.rank else np.nan))),
        "rank_of": ("Places of its size", whole(each(lambda one: one.rank.among if one.rank else np.nan))),
        "hours": ("Busiest hours and days", each(lambda one: one.times.words or None, object)),
    }
    style = replace(verdict_style(columns["verdict"][1]), opacity=0.35, label="place_name")
    return Layer("The place", columns, each(lambda one: one.shape, object), style, input_rows=rows)


def cases(incidents: IncidentRows, profiles: list[PlaceProfile]) -> Layer:
    sizes = [len(profile.cases) for profile in profiles]
    columns = {
        "place": ("Number of the place", np.repeat(np.arange(1, len(sizes) + 1), sizes)),
        "case": ("Number in its list, from the newest", np.concatenate([np.arange(1, size + 1) for size in sizes])),
    }
    style = Style("case", "Cases", (Class("Incident", INK, lower=1, upper=max(*sizes, 1), size=1.8),))
    rows = np.concatenate([profile.cases for profile in profiles])
    return incidents.take(rows).layer("Its cases", columns, style)


def table(profiles: list[PlaceProfile]) -> Layer:
    found = [profile.by_offence() for profile in profiles]

    def joined(value: Any) -> np.ndarray:
        return np.concatenate([*map(value, found)])

    def verdict(rows: OffenceRows) -> np.ndarray:
        words = [None if np.isnan(p) else VERDICTS[way] for p, way in zip(rows.shifts.p, rows.shifts.direction)]
        return np.array(words, object)

    columns = {
        "place": ("Number of the place", np.repeat(np.arange(1, len(found) + 1), [len(rows.names) for rows in found])),
        "category": ("Offence", joined(lambda rows: np.array(rows.names, object))),
        "count": ("Incidents", joined(lambda rows: rows.here.recent).astype(np.int64)),
        "usual": ("Incidents in as many days before", joined(lambda rows: rows.here.each_usual)),
        "verdict": ("Its share of the city", joined(verdict)),
        "q": ("p-value adjusted for false discoveries", joined(lambda rows: rows.shifts.p)),
        "around": ("In the surroundings", joined(lambda rows: rows.around.recent).astype(np.int64)),
        "around_usual": ("In the surroundings before", joined(lambda rows: rows.around.each_usual)),
        "city": ("In the city", joined(lambda rows: rows.city.recent).astype(np.int64)),
        "city_usual": ("In the city before", joined(lambda rows: rows.city.each_usual)),
    }
    return Layer("Counts by offence", columns)
