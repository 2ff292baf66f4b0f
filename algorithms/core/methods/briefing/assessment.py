"""The strategic assessment: which offences it covers, which findings stand, and which reach page one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import shapely
from scipy import sparse

from ...records.offences import BLANK, Offence, OffenceGroups
from ...stats.significance import LEVEL, q_values, ratio

Theme = Literal[
    "rise", "fall", "zone", "spread", "area forecast", "forecast", "high rate", "standing risk", "trips", "other"
]
TESTED: tuple[Theme, ...] = ("rise", "fall", "zone", "spread")  # these claim more than a count

MOST_OFFENCES = 6  # each takes about two pages
# The rest are editorial choices, made by reading page one for Chicago, Minneapolis, Atlanta and London.
_FEWEST_A_YEAR = 60  # incidents: with under five a month, no method can tell one place from another
_FEWEST_FINDINGS = 5
_MOST_OF_AN_OFFENCE = 2
_LEAST_CHANGE = 15  # incidents a year, added or saved
_DISTINCT_ZONE = 1.4  # times the share of its busy hours that other places have
# Page one's eight places are dealt to the themes in this order, so that no theme can crowd out the others.
_TURNS: tuple[Theme, ...] = ("rise", "fall", "zone", "spread", "rise", "rise", "zone", "fall")
_FILLERS: tuple[Theme, ...] = (
    "standing risk", "high rate", "trips", "area forecast", "forecast", "high rate", "standing risk",
    "area forecast", "standing risk", "area forecast", "forecast",
)  # fmt: skip
_NEXT_TO_NONE = 0.1  # of the other count. In Atlanta, each change so steep was an area that the records took in.
_OLD_STEP_YEARS, _OLD_STEP_WEIGHT = 3, 0.5  # what has been so for years is less urgent than what is new
_OUTLINE_POINTS, _SQUARES_ACROSS, _VOTERS = 100_000, 120, 9  # chosen by eye on Minneapolis's precincts
_CATCH_ALL = re.compile(r"(?i)\W*(all )?(other|misc\w*|unknown|unclassified)( (crimes?|offen[cs]es?|incidents?))?\W*")


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """What the assessment needs to know of one tool's finding."""

    theme: Theme
    search: int  # tells apart the runs of a tool on an offence
    offence: str = ""
    place: str = ""
    harm: float = 1.0  # of one incident
    count: float = np.nan  # for a rise or fall: a year, like the next
    usual: float = np.nan
    p: float = np.nan  # adjusted for all that its own run tried
    years_ago: float = 0.0  # of a step, before the records end
    actionable: bool = True  # false for a zone that needs no shift of its own, and for a slight spread
    pooled: bool = False  # it is of all incidents together, where single offences were assessed too
    covered_throughout: bool = True  # false for an area that joined the records midway, or lapsed

    @property
    def records_in_doubt(self) -> bool:
        """Whether a rise or fall is more likely one of the records: from or to next to none, or where they lapsed."""
        fewer, more = sorted((self.count, self.usual))
        return self.theme in ("rise", "fall") and (fewer <= _NEXT_TO_NONE * more or not self.covered_throughout)

    @property
    def weight(self) -> float:
        """How much it matters beside others of its theme."""
        size = abs(self.count - self.usual)
        if self.theme in ("zone", "spread"):
            # Their counts are over spans of any length, so only the ratio can be compared.
            size = float(ratio(self.count, self.usual)) - 1
        elif self.theme == "area forecast":
            size = self.count
        elif self.years_ago > _OLD_STEP_YEARS:
            size *= _OLD_STEP_WEIGHT
        return float(np.nan_to_num(_gravity(self.harm) * size))


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """The verdict on the candidates."""

    stands: np.ndarray  # for each: whether it survives the control of false discoveries, or claims no more than a count
    page_one: list[int]  # positions among the candidates, in the order in which they were chosen
    searches: int
    level: float  # the adjusted p-value that a tested finding needed


def assessment(candidates: Sequence[Candidate], searches: int) -> Assessment:
    """Control false discoveries across the offences, and choose the findings of page one.

    A search is one run of a method that tests something, on one offence. Its p-value is the smallest of its findings'
    adjusted ones, or 1 if it found nothing. Benjamini and Hochberg's rule at 5% selects R of the m searches. A finding
    of a selected search then stands if

        p <= 0.05 * R / m

    This is the two-stage procedure of Benjamini and Bogomolov (2014). Where nothing has changed, any claim at all is
    made in at most 5% of assessments. A change in all incidents together must also show in some single offence.

    Page one takes up to eight of the findings that stand. Rises, falls, zones and spreads take turns, each with its
    weightiest. A step of over three years ago weighs half. If that gives fewer than five, further ones make up the
    number, and then findings that only describe the city. A rise or fall that may well be a change in the records stays
    off page one.

    Parameters
    ----------
    candidates : sequence of Candidate
        Every finding of every run.
    searches : int
        m, the number of searches, including those that found nothing.

    Returns
    -------
    Assessment
        Which candidates stand, and which are on page one.
    """
    candidates = _without_mere_mix(candidates)
    level = _level_across_searches(candidates, searches)
    stands = np.array([each.theme not in TESTED or each.p <= level for each in candidates], bool)
    return Assessment(stands=stands, page_one=_page_one(candidates, stands), searches=searches, level=level)


def leading_offences(offences: OffenceGroups, last_year: np.ndarray, harm: np.ndarray) -> list[int]:
    """The groups to assess, in the agency's order: those with most incidents times the square root of their harm.

    `last_year` holds each group's incidents. Rare groups, catch-alls, and offences that mostly follow where officers
    look are passed over.
    """
    suitable = np.array([_can_be_planned_for(group) for group in offences.groups], bool)
    suitable &= last_year >= _FEWEST_A_YEAR
    weightiest_first = np.argsort(-last_year * _gravity(harm), kind="stable")
    return sorted(weightiest_first[suitable[weightiest_first]][:MOST_OFFENCES].tolist())


def outlines(xy: np.ndarray, area: np.ndarray) -> dict[int, shapely.Geometry]:
    """The ground of each area that is only a code on its incidents. No two overlap.

    Each small square near an incident goes to the area that most of the nearest locations are coded to, so a wrongly
    coded incident moves no border. An area keeps its largest piece, and any other that is at least a tenth as large.
    """
    from scipy.spatial import KDTree

    every = 1 + len(xy) // _OUTLINE_POINTS
    xy, area = xy[::every], area[::every]
    xy, area = xy[area >= 0], area[area >= 0]
    side = np.ptp(np.quantile(xy, [0.01, 0.99], axis=0), axis=0).max() / _SQUARES_ACROSS if len(xy) else 0
    if not side:
        return {}
    # Each location votes once, for its commonest code, so that one busy address cannot outvote a street.
    spots, spot = np.unique(xy, axis=0, return_inverse=True)
    code = np.asarray(sparse.csr_matrix((np.ones(len(xy)), (spot.ravel(), area))).argmax(axis=1)).ravel()

    steps = np.array([(east, north) for east in range(-2, 3) for north in range(-2, 3)])
    occupied = np.unique(np.floor(spots / side), axis=0)
    squares = np.unique((occupied[:, None] + steps).reshape(-1, 2), axis=0)
    voters = min(_VOTERS, 1 + len(spots) // (2 * len(np.unique(code))))  # fewer, where areas have few locations
    votes = code[KDTree(spots).query((squares + 0.5) * side, range(1, voters + 1))[1]]
    agreeing = (votes[:, :, None] == votes[:, None]).sum(axis=2)
    owner = votes[np.arange(len(votes)), agreeing.argmax(axis=1)]

    found = {}
    for each in np.unique(owner).tolist():
        own = squares[owner == each]
        pieces = shapely.get_parts(shapely.union_all(shapely.box(*(own * side).T, *((own + 1) * side).T)))
        found[each] = shapely.multipolygons(pieces[shapely.area(pieces) >= shapely.area(pieces).max() / 10])
    return found


def _can_be_planned_for(offence: Offence) -> bool:
    return not (offence.police_led or offence.group == BLANK or _CATCH_ALL.fullmatch(offence.group))


def _gravity(harm: np.ndarray | float) -> np.ndarray:
    """Harm runs from 1 to thousands, so by itself it would leave no room for any common offence."""
    return np.sqrt(harm)


def _without_mere_mix(candidates: Sequence[Candidate]) -> list[Candidate]:
    """A pooled rise or fall keeps its p-value only where some single offence's search reported it too.

    If one offence falls alike everywhere, the places that have most of it fall against the city, though none changed.
    """
    by_offence = {(each.theme, each.place) for each in candidates if each.offence}
    return [
        replace(each, p=np.nan) if each.pooled and (each.theme, each.place) not in by_offence else each
        for each in candidates
    ]


def _level_across_searches(candidates: Sequence[Candidate], searches: int) -> float:
    """0.05 R / m. The searches that were not selected have no p-value so small, so one level serves for all."""
    smallest: dict[int, float] = {}
    for each in candidates:
        if each.theme in TESTED and not np.isnan(each.p):
            smallest[each.search] = min(each.p, smallest.get(each.search, 1.0))
    found_nothing = [1.0] * (searches - len(smallest))
    selected = (q_values(np.array([*smallest.values(), *found_nothing])) <= LEVEL).sum()
    return LEVEL * max(int(selected), 1) / max(searches, len(smallest), 1)


def _page_one(candidates: Sequence[Candidate], stands: np.ndarray) -> list[int]:
    eligible = {at: each for at, each in enumerate(candidates) if stands[at] and _is_worth_page_one(each)}
    # Where one offence has changed, a change in all incidents together would only say so again.
    by_offence = {(each.theme, each.place) for each in eligible.values() if each.offence}
    waiting = [at for at, each in eligible.items() if each.offence or (each.theme, each.place) not in by_offence]
    waiting.sort(key=lambda at: -candidates[at].weight)
    chosen: list[int] = []

    def gives_way(at: int) -> tuple[bool, ...]:
        """Its reasons to let a lighter finding go first, from the strongest down."""
        this, on_page = candidates[at], [candidates[other] for other in chosen]
        same_place = any(this.place and other.place == this.place for other in on_page)
        same_offence = [other for other in on_page if other.offence == this.offence]
        same_theme_too = any(other.theme == this.theme for other in same_offence)
        return same_place, not this.offence, same_theme_too, len(same_offence) >= _MOST_OF_AN_OFFENCE

    def take(theme: Theme) -> None:
        of_theme = [at for at in waiting if candidates[at].theme == theme]
        if of_theme:
            chosen.append(min(of_theme, key=gives_way))
            waiting.remove(chosen[-1])

    for theme in _TURNS:
        take(theme)
    for theme in (*_TURNS, *_FILLERS):
        if len(chosen) < _FEWEST_FINDINGS:
            take(theme)
    return chosen


def _is_worth_page_one(candidate: Candidate) -> bool:
    """Among very many incidents, a difference can be firm and yet too small to plan by."""
    too_like_the_rest = candidate.theme == "zone" and candidate.count < _DISTINCT_ZONE * candidate.usual
    too_few = candidate.theme in ("rise", "fall") and abs(candidate.count - candidate.usual) < _LEAST_CHANGE
    return candidate.actionable and not (too_like_the_rest or too_few or candidate.records_in_doubt)
