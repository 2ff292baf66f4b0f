"""Zones by the hours of the week: places whose incidents come at the same hours, however many they are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...errors import UserError
from ...groups import rows_by_group
from ...progress import Progress, cancel_only, part, silent, stages
from ...records.incidents import Incidents
from ...stats.significance import ratio
from ...time.periods import Periods, period_numbers
from .ground import grid_study
from .lineage import Lineage, trace
from .medians import ROUGH, Curves, Resting, best_rough_centres, descend, too_few_curves
from .study import GridStudy, Study
from .week_hours import (
    HOURS_A_WEEK,
    NIGHT,
    SLOTS,
    SLOTS_A_DAY,
    WeekTimes,
    window_sums,
)
from .week_shifts import ZoneHours, busiest_shift, hours_of_zones, tally_by
from .zones import DEFAULT_SEARCH, ZoneSearch, Zoning, checked_counts, letter_order

# The city's curve counts as so many incidents in each cell's. Of 10, 40 and 150, this foretold later years best on
# Chicago and Atlanta, and nearly as well as any on Minneapolis.
PRIOR_INCIDENTS = 150
FEWEST_WEEKS = 8  # in each half. With fewer, the scatter between weeks is itself too uncertain.
_LEAST_KEPT = 0.1  # of a departure that chance could give, so that such cells can still be told apart
_FEWEST_NEAR = 3  # incidents; a cell with fewer has next to nothing but the city's curve, and gets no zone
_SEARCH_CURVES = 3000  # the sample of cells that the centres are fitted on


@dataclass(frozen=True, kw_only=True)
class WeekZones:
    """The zones for each k. A zoning's `centres` are its incidents an hour, over those of its average hour."""

    study: Study  # of the cells that have a zone
    times: WeekTimes  # of the study's rows
    zonings: list[Zoning]
    hours: list[list[ZoneHours]]  # for each k and zone
    city_shift: int  # the first of the eight hours that hold most incidents
    earlier: Periods | None  # None where the data are too short for a test
    later: Periods | None
    unzoned: int  # cells with too few incidents near them

    @property
    def unit(self) -> str:
        """The period that a zoning's `density` is for."""
        return "week"

    @cached_property
    def lineage(self) -> Lineage:
        """Which zones persist or split as k grows."""
        return trace(self.zonings)

    @property
    def confirmed(self) -> list[int]:
        """Among the fewest zones, those with hours of their own: the most distinct first, and a vast one last."""
        zones = self.hours[0]
        own = [zone for zone, hours in enumerate(zones) if hours.confirmed]
        return sorted(own, key=lambda zone: (self.is_most_of_the_ground(zone), -zones[zone].contrast))

    def is_most_of_the_ground(self, zone: int, index: int = 0) -> bool:
        """Such a zone is the backdrop to the others, and no place stands for it. `index` picks the zoning."""
        km2 = self.zonings[index].km2(self.study)
        return bool(km2[zone] > km2.sum() / 2)

    @property
    def heaped(self) -> float:
        """The incidents that were discounted, as their times heap on midnight or noon."""
        return float(self.study.counts.sum() - self.times.weights.sum())


def week_zones(
    source: Incidents | Study,
    zone_counts: int | Sequence[int] = 4,
    search: ZoneSearch = DEFAULT_SEARCH,
    progress: Progress = silent,
) -> WeekZones:
    """Group places by the hours of the week at which their incidents come, and test that on later data.

    The week has sixteen slots: three hours each, on weekdays and at the weekend. With n[s] the incidents near a cell
    in slot s, and c[s] the city's share in that slot, the cell's curve is

        max(1 - 13 / X2, 0.1) * (sqrt((n[s] + 150 c[s]) / (sum of n + 150)) - sqrt(c[s]))

    The 150 keeps a cell with few incidents near the city's curve. The first factor is that of James and Stein, with X2
    Pearson's chi-square of n against c: it shrinks a departure that chance could give. The zones are the
    k-median-centres clusters of these curves (Jiang and others 2021), with each cell weighted by its incidents.

    They are drawn from the earlier half of the data first, where each zone gets its six most telling hours. A zone is
    confirmed if those hours stand out again in the later half. The outlines are then refined on all the data.

    Parameters
    ----------
    source : Incidents or Study
        Incidents with times of day, or a study from `grid_study(..., purpose="hours")`.
    zone_counts : int or sequence of int
        The numbers of zones.
    search : ZoneSearch
        The number of starts, and the seed.

    Returns
    -------
    WeekZones
        With the fewest zones, A has the largest share of its incidents at night.
    """
    if isinstance(source, Incidents) and not source.has_hours:
        raise UserError("Zones by the hours of the week need times of day, and these incidents have none.")
    study = grid_study(source, purpose="hours") if isinstance(source, Incidents) else source
    study = study.rows(study.counts > 0) if not study.counts.all() else study
    times = WeekTimes.of(study.times, study.counts)
    if np.count_nonzero(np.bincount(times.slot % SLOTS_A_DAY, times.weights)) < 2:
        raise UserError("All the incidents come at one time of day, so no zones can be told apart by their hours.")
    split = _middle_day(study, times)
    is_later = np.zeros(len(study.times), bool) if split is None else study.times >= split

    near_by_half = _incidents_near(study, times, is_later, part(progress, 0, 0.5))
    near_in_all = near_by_half.sum(axis=(0, 1))
    zoned = near_in_all >= min(_FEWEST_NEAR, near_in_all.max() / 2)
    unzoned = int((~zoned & (near_in_all > 0)).sum() if isinstance(study, GridStudy) else (~zoned).sum())
    study = replace(study, cells=study.cells[zoned])
    near_earlier, near_later = near_by_half.compress(zoned, axis=2)
    earlier_curves = _curves(study, near_earlier, times.slot, times.weights * ~is_later)
    curves = _curves(study, near_earlier + near_later, times.slot, times.weights)

    zonings: list[Zoning] = []
    hours = []
    for k, stage in stages(checked_counts(zone_counts), part(progress, 0.5, 1)):
        if k > (distinct := _distinct_curves(earlier_curves)):
            if zonings:
                break
            raise too_few_curves(k, distinct)
        rng = np.random.default_rng([search.seed, k])
        earlier_centres = best_rough_centres(_sample(earlier_curves), k, rng, max(search.starts, 1), stage)
        # Starting from the earlier centres keeps each zone the one that is tested.
        fit = descend(_sample(curves), earlier_centres, ROUGH, cancel_only(progress))
        clusters = curves.nearest(fit.centres)
        by_slot = tally_by(study.zone_of_row(clusters), times.slot, times.weights, (k, SLOTS))
        night_share = np.nan_to_num(ratio(window_sums(by_slot)[:, NIGHT], by_slot.sum(axis=1)))
        order = letter_order(clusters, night_share, zonings[-1] if zonings else None)
        letter = np.argsort(order)
        zonings.append(_zoning(study, letter[clusters], by_slot[order], fit))
        earlier_labels = letter[earlier_curves.nearest(earlier_centres)]
        hours.append(hours_of_zones(study, times, is_later, zonings[-1], earlier_labels))

    return WeekZones(
        study=study,
        times=times,
        zonings=zonings,
        hours=hours,
        city_shift=busiest_shift(np.bincount(times.hour, times.weights, 24)),
        earlier=None if split is None else _span(study.times[~is_later], split),
        later=None if split is None else _span(study.times[is_later], split),
        unzoned=unzoned,
    )


def _middle_day(study: Study, times: WeekTimes) -> np.datetime64 | None:
    """The day that halves the incidents; over a year or more, the nearest first of a month. None if too short."""
    weekly = np.bincount(times.week, times.weights)
    middle_week = int(np.searchsorted(np.cumsum(weekly), weekly.sum() / 2))
    if min(np.count_nonzero(weekly[:middle_week]), np.count_nonzero(weekly[middle_week:])) < FEWEST_WEEKS:
        return None
    day = study.times[times.week >= middle_week].min().astype("datetime64[D]")
    if min(middle_week, len(weekly) - middle_week) < 26:
        return day
    return (day + np.timedelta64(15, "D")).astype("datetime64[M]")


def _span(times: np.ndarray, split: np.datetime64) -> Periods:
    """From the first of these times to the last: in months, if the data were split at a month's start."""
    unit = "month" if np.datetime_data(split.dtype)[0] == "M" else "day"
    first, last = period_numbers(np.array([times.min(), times.max()]), unit)
    return Periods(unit, np.arange(first, last + 1))


def _incidents_near(study: Study, times: WeekTimes, is_later: np.ndarray, progress: Progress) -> np.ndarray:
    """Halves x slots x cells."""
    groups = rows_by_group(is_later * SLOTS + times.slot, 2 * SLOTS)
    near = np.empty((2 * SLOTS, len(study.cells)), np.float32)
    for group, (rows, stage) in enumerate(stages(groups, progress)):
        near[group] = study.incidents_near(rows, times.weights, stage)
    return near.reshape(2, SLOTS, -1)


def _curves(study: Study, near: np.ndarray, slot: np.ndarray, weights: np.ndarray) -> Curves:
    """Each cell's departure from the city's curve. The root makes a quiet slot's scatter like a busy one's."""
    city_share = (np.bincount(slot, weights, SLOTS) / weights.sum())[:, None]
    total = near.sum(axis=0)
    shares = (near + PRIOR_INCIDENTS * city_share) / (total + PRIOR_INCIDENTS)
    departure = np.sqrt(shares) - np.sqrt(city_share)
    # Without this step the centres chase the chance departures of the many cells, and miss the real ones of the few.
    expected = np.maximum(total * city_share, 1e-9)
    chi_square = ((near - expected) ** 2 / expected).sum(axis=0)
    james_stein = np.maximum(1 - (SLOTS - 3) / np.maximum(chi_square, 1e-9), _LEAST_KEPT)
    incidents_in_cell = np.bincount(study.cell_of_row + 1, weights, len(study.cells) + 1)[1:]
    return Curves(james_stein * departure, incidents_in_cell)


def _sample(curves: Curves) -> Curves:
    busy = curves.weights > 0
    return Curves(curves.values.compress(busy, axis=1), curves.weights[busy]).sample(_SEARCH_CURVES)


def _distinct_curves(curves: Curves) -> int:
    return np.unique(_sample(curves).values.round(6), axis=1).shape[1]


def _zoning(study: Study, labels: np.ndarray, by_slot: np.ndarray, fit: Resting) -> Zoning:
    weeks = study.timeline.periods.days.sum() / 7
    km2 = np.bincount(labels, study.km2, len(by_slot))
    return Zoning(
        centres=times_the_average(by_slot),
        labels=labels,
        mean_distance=fit.total_distance / by_slot.sum(),
        density=np.nan_to_num(ratio(by_slot.sum(axis=1), km2 * weeks)),
        incidents=by_slot,
        converged=fit.converged,
    )


def times_the_average(by_slot: np.ndarray) -> np.ndarray:
    """Along the last axis: the incidents an hour in each slot, over those in the week's average hour."""
    shares = np.nan_to_num(ratio(by_slot, by_slot.sum(axis=-1, keepdims=True)))
    return shares * HOURS_A_WEEK.sum() / HOURS_A_WEEK
