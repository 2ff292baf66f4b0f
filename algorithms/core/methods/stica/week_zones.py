"""Zones by the hours of the week: places whose incidents come at the same hours, however many they are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from ...errors import UserError
from ...progress import Progress, cancel_only, part, silent, stages
from ...records.incidents import Incidents
from ...stats.significance import LEVEL, ratio
from ...stats.tails import binomial_at_least
from ...time.periods import Periods, period_numbers
from .ground import grid_study
from .lineage import Lineage, trace
from .medians import ROUGH, Curves, Resting, best_rough_centres, descend, too_few_curves
from .study import GridStudy, Study, rows_by_group
from .week_hours import (
    HOURS_A_WEEK,
    NIGHT,
    SHIFT_HOURS,
    SLOTS,
    SLOTS_A_DAY,
    WeekTimes,
    excess_p,
    running_sums,
    slots_of,
    telling_window,
    window_sums,
)
from .zones import DEFAULT_SEARCH, ZoneSearch, Zoning, checked_counts, jaccard, letter_order, shared_cells

Character = Literal["home", "working", "shopping", "evening", "nightlife", "late night"]
# By the slot at which a zone's telling hours begin: 04:00, 07:00 and so on.
_CHARACTERS: tuple[Character, ...] = (
    "home", "working", "shopping", "shopping", "evening", "evening", "late night", "home",
)  # fmt: skip
# The city's curve counts as so many incidents in each cell's. Of 10, 40 and 150, this foretold later years best on
# Chicago and Atlanta, and nearly as well as any on Minneapolis.
PRIOR_INCIDENTS = 150
CLAIM_LEVEL = 0.01  # stricter than usual, as shifts are moved on the strength of it
LEAST_RATIO = 1.2  # to the share elsewhere. By judgement: less is not worth a change of shifts.
FEWEST_WEEKS = 8  # in each half. With fewer, the scatter between weeks is itself too uncertain.
_FEWEST_NEAR = 3  # incidents; a cell with fewer has next to nothing but the city's curve, and gets no zone
_SAME_ZONE = 0.25  # Jaccard's overlap, by incidents. Half the data draw a rougher outline, so this is lenient.
_WEEKEND_SHARE = 0.42  # a weekend day then has 1.8 times a weekday's incidents; chosen by eye on three cities
_LEAST_GAIN = 0.03  # of a zone's incidents, for a shift of its own in place of the city's; by judgement
_SEARCH_CURVES = 3000  # the sample of cells that the centres are fitted on


@dataclass(frozen=True, kw_only=True)
class LaterHours:
    """A zone as drawn from the earlier half of the data, in the later half."""

    by_slot: np.ndarray  # its incidents
    incidents: float  # in its telling hours
    share: float  # of its incidents, in those hours
    share_elsewhere: float  # the same in the rest of the city
    p: float  # allowing for all the zones

    @property
    def expected(self) -> float:
        """The incidents that its telling hours would hold at the share elsewhere."""
        return float(self.by_slot.sum() * self.share_elsewhere)


@dataclass(frozen=True, kw_only=True)
class ZoneHours:
    """The hours that one zone keeps."""

    window: int  # the slot of a day at which its six telling hours begin
    later: LaterHours | None  # None where the data are too short for a test
    confirmed: bool  # its telling hours stood out again in the later half
    at_weekends: bool  # and they are far busier at weekends
    shift: int  # the first of the eight hours that hold most of its incidents; the city's, if that does nearly as well
    in_shift: float  # the share of its incidents in that shift
    in_city_shift: float

    @property
    def contrast(self) -> float:
        """How many times the share elsewhere its telling hours held in the later half."""
        return self.later.share / max(self.later.share_elsewhere, 1e-9) if self.later else np.nan

    @property
    def character(self) -> Character | None:
        """The kind of street that keeps such hours. None unless they are confirmed."""
        if not self.confirmed:
            return None
        return "nightlife" if self.at_weekends and self.window >= NIGHT else _CHARACTERS[self.window]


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

        sqrt((n[s] + 150 c[s]) / (sum of n + 150))

    so a cell with few incidents stays near the city's curve. The zones are the k-median-centres clusters of these
    curves (Jiang and others 2021), with each cell weighted by its incidents.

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
        by_slot = _tally(study.zone_of_row(clusters), times.slot, times.weights, (k, SLOTS))
        night_share = np.nan_to_num(ratio(window_sums(by_slot)[:, NIGHT], by_slot.sum(axis=1)))
        order = letter_order(clusters, night_share, zonings[-1] if zonings else None)
        letter = np.argsort(order)
        zonings.append(_zoning(study, letter[clusters], by_slot[order], fit))
        earlier_labels = letter[earlier_curves.nearest(earlier_centres)]
        hours.append(_hours_of_zones(study, times, is_later, zonings[-1], earlier_labels))

    return WeekZones(
        study=study,
        times=times,
        zonings=zonings,
        hours=hours,
        city_shift=_busiest_shift(np.bincount(times.hour, times.weights, 24)),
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
    """Each cell's shares, drawn towards the city's. The root makes a quiet slot's scatter like a busy one's."""
    city_share = np.bincount(slot, weights, SLOTS) / weights.sum()
    shares = (near + PRIOR_INCIDENTS * city_share[:, None]) / (near.sum(axis=0) + PRIOR_INCIDENTS)
    incidents_in_cell = np.bincount(study.cell_of_row + 1, weights, len(study.cells) + 1)[1:]
    return Curves(np.sqrt(shares), incidents_in_cell)


def _sample(curves: Curves) -> Curves:
    busy = curves.weights > 0
    return Curves(curves.values.compress(busy, axis=1), curves.weights[busy]).sample(_SEARCH_CURVES)


def _distinct_curves(curves: Curves) -> int:
    return np.unique(_sample(curves).values.round(6), axis=1).shape[1]


def _tally(group: np.ndarray, column: np.ndarray, weights: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The weights by group and column. A group of -1 is left out."""
    groups, columns = shape
    return np.bincount((group + 1) * columns + column, weights, (groups + 1) * columns).reshape(-1, columns)[1:]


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


def _busiest_shift(by_hour: np.ndarray) -> int:
    return int(running_sums(by_hour, SHIFT_HOURS).round(6).argmax())


def _hours_of_zones(
    study: Study, times: WeekTimes, is_later: np.ndarray, zoning: Zoning, earlier_labels: np.ndarray
) -> list[ZoneHours]:
    """Choose each zone's telling hours on the earlier half, test them on the later, and find its shift."""
    k, weeks = zoning.k, int(times.week.max()) + 1
    mapped_zone = study.zone_of_row(zoning.labels)
    tested_zone = study.zone_of_row(earlier_labels)
    earlier_weights = times.weights * ~is_later
    later_weights = times.weights * is_later
    week_and_slot = times.week * SLOTS + times.slot

    earlier = _tally(tested_zone, times.slot, earlier_weights, (k, SLOTS))
    later = _tally(tested_zone, week_and_slot, later_weights, (k, weeks * SLOTS)).reshape(k, weeks, SLOTS)
    city_later = np.bincount(week_and_slot, later_weights, weeks * SLOTS).reshape(weeks, SLOTS)
    placed = mapped_zone >= 0
    overlap = jaccard(shared_cells(mapped_zone[placed], tested_zone[placed], k, k)).diagonal()
    by_hour = _tally(mapped_zone, times.hour, times.weights, (k, 24))
    city_shift = _busiest_shift(np.bincount(times.hour, times.weights, 24))

    found = []
    for zone in range(k):
        window = telling_window(earlier[zone], earlier.sum(axis=0))
        test = _later_hours(later[zone], city_later, window, k) if is_later.any() else None
        mapped = zoning.incidents[zone]
        confirmed = bool(
            test is not None
            and test.p <= CLAIM_LEVEL
            and test.share >= LEAST_RATIO * test.share_elsewhere
            # The zone on the map must be the one that was tested, and must itself be busy in those hours.
            and overlap[zone] >= _SAME_ZONE
            and _share(mapped, window) > _share(zoning.incidents.sum(axis=0) - mapped, window)
        )
        in_shifts = ratio(running_sums(by_hour[zone], SHIFT_HOURS), by_hour[zone].sum())
        own_shift = _busiest_shift(by_hour[zone])
        shift = own_shift if confirmed and in_shifts[own_shift] >= in_shifts[city_shift] + _LEAST_GAIN else city_shift
        hours = ZoneHours(
            window=window,
            later=test,
            confirmed=confirmed,
            at_weekends=confirmed and test is not None and _leans_to_weekends(test.by_slot, window),
            shift=shift,
            in_shift=float(in_shifts[shift]),
            in_city_shift=float(in_shifts[city_shift]),
        )
        found.append(hours)
    return found


def _later_hours(own: np.ndarray, everywhere: np.ndarray, window: int, zones: int) -> LaterHours:
    """Both arrays are counts as weeks x slots."""
    by_slot = own.sum(axis=0)
    return LaterHours(
        by_slot=by_slot,
        incidents=float(by_slot[slots_of(window)].sum()),
        share=_share(by_slot, window),
        share_elsewhere=_share(everywhere.sum(axis=0) - by_slot, window),
        p=min(zones * excess_p(own, everywhere, window), 1.0),
    )


def _share(by_slot: np.ndarray, window: int) -> float:
    return float(ratio(by_slot[slots_of(window)].sum(), by_slot.sum()))


def _leans_to_weekends(by_slot: np.ndarray, window: int) -> bool:
    on_weekdays, at_weekends = (by_slot * slots_of(window)).reshape(2, -1).sum(axis=1)
    total = on_weekdays + at_weekends
    return bool(at_weekends >= _WEEKEND_SHARE * total and binomial_at_least(at_weekends, total, 2 / 7) <= LEVEL)
