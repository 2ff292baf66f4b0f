"""The places of a patrol plan: the picked sites joined up and ranked, each with the reason for picking it."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy import sparse

from ...progress import Progress
from ...records.incidents import Incidents
from ...time.periods import Periods
from .planner import Pick, Planner
from .sites import small_places
from .steps import YEAR, Steps, last_days

RECENT_DAYS = 28
_CLEAR_LIFT = 1.25  # from here, recent incidents are a reason of their own; a round figure, not fitted


@dataclass(frozen=True, kw_only=True)
class Places:
    """In order of rank."""

    shapes: np.ndarray
    ground: np.ndarray  # km2, or km of street
    expected: np.ndarray
    harm: np.ndarray | None  # expected
    reason: np.ndarray  # chronic, recent or both
    new: np.ndarray  # no part of it was in the plan of a week before
    recent: np.ndarray  # incidents in the last RECENT_DAYS
    last_year: np.ndarray
    members: sparse.csc_matrix  # incidents x places

    def take(self, which: np.ndarray) -> "Places":
        """Some of them, by a mask."""
        by_place = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "members"}
        taken: dict[str, Any] = {name: None if values is None else values[which] for name, values in by_place.items()}
        return Places(**taken, members=self.members[:, np.flatnonzero(which)])


def plan_places(planner: Planner, pick: Pick, progress: Progress) -> Places:
    """Join the picked sites into small places, and rank those by what they are expected to hold."""
    picked = pick.sites
    joined = small_places(planner.sites.shapes(picked))
    order = np.argsort(-np.bincount(joined.of_site, pick.worth[picked]), kind="stable")
    place = np.argsort(order)[joined.of_site]

    def by_place(values: np.ndarray) -> np.ndarray:
        return np.bincount(place, values)

    def overlaps(sites: np.ndarray) -> np.ndarray:
        return by_place(np.isin(picked, sites)) > 0

    sites_by_places = sparse.csr_matrix((np.ones(len(place)), (np.arange(len(place)), place)))
    members = (planner.shares[:, picked] @ sites_by_places).tocsc()
    recorded = planner.steps.recorded
    recent = members.T @ counts_during(planner.incidents, last_days(recorded, RECENT_DAYS))

    worth = by_place(pick.worth[picked])
    long_run_worth = by_place((pick.worth / pick.forecast.lift)[picked])
    lift = worth / np.maximum(long_run_worth, 1e-300)
    nothing_recent = (recent == 0) & (lift <= 1)
    chronic = overlaps(planner.chronic(RECENT_DAYS, progress)) | nothing_recent
    lifted = (lift >= _CLEAR_LIFT) & (recent > 0)
    return Places(
        shapes=joined.shapes[order],
        ground=by_place(planner.sites.extent(picked)),
        expected=by_place(pick.forecast.expected[picked]),
        harm=None if planner.incidents.weights is None else worth,
        reason=np.where(chronic, np.where(lifted, "both", "chronic"), "recent").astype(object),
        new=~overlaps(_picked_before(planner, progress)),
        recent=recent,
        last_year=members.T @ counts_during(planner.incidents, last_days(recorded, YEAR)),
        members=members,
    )


def are_households(places: Places, incidents: Incidents, recorded: Periods) -> np.ndarray:
    """Which places owe their last year, or the recent incidents that they were picked for, to one or two homes."""

    def is_household(rows: np.ndarray, days: float) -> bool:
        return incidents.is_household(rows[last_days(recorded, days).locate(incidents.times[rows]) >= 0])

    rows_by_place = np.split(places.members.indices, places.members.indptr[1:-1])
    return np.array(
        [
            is_household(rows, YEAR) or (reason != "chronic" and is_household(rows, RECENT_DAYS))
            for rows, reason in zip(rows_by_place, places.reason)
        ],
        bool,
    )


def counts_during(incidents: Incidents, periods: Periods) -> np.ndarray:
    """Each row's count, or 0 if it lies outside these periods."""
    return incidents.counts * (periods.locate(incidents.times) >= 0)


def _picked_before(planner: Planner, progress: Progress) -> np.ndarray:
    """The sites in the plan of a week before; or of a period before, where dates are not known to the day."""
    steps = planner.steps
    if steps.recorded.unit != "day" or steps.length == 7:
        return planner.plan(steps.count - 2, progress).sites
    recorded = steps.recorded[steps.recorded.numbers <= steps.recorded.numbers[-1] - 7]
    if not len(recorded):
        return np.zeros(0, int)
    earlier_steps = Steps(recorded, steps.length, steps.count)
    earlier = Planner(earlier_steps, planner.sites, planner.budget, planner.incidents, planner.signals)
    return earlier.plan(steps.count - 1, progress).sites
