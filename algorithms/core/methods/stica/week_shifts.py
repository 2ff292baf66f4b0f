"""The hours that each zone keeps, whether they come back in later data, and the shift that they call for."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...stats.significance import LEVEL, ratio
from ...stats.tails import binomial_at_least
from .study import Study
from .week_hours import (
    FIRST_HOURS,
    NIGHT,
    SHIFT_HOURS,
    SLOTS,
    WINDOW_HOURS,
    WeekTimes,
    excess_p,
    running_sums,
    slots_of,
    telling_window,
)
from .zones import Zoning, jaccard, shared_cells

Character = Literal["home", "working", "shopping", "evening", "nightlife", "late night"]
# By the slot at which a zone's telling hours begin: 04:00, 07:00 and so on.
_CHARACTERS: tuple[Character, ...] = (
    "home", "working", "shopping", "shopping", "evening", "evening", "late night", "home",
)  # fmt: skip
CLAIM_LEVEL = 0.01  # stricter than usual, as shifts are moved on the strength of it
LEAST_RATIO = 1.2  # to the share elsewhere. By judgement: less is not worth a change of shifts.
_SAME_ZONE = 0.25  # Jaccard's overlap, by incidents. Half the data draw a rougher outline, so this is lenient.
_WEEKEND_SHARE = 0.42  # a weekend day then has 1.8 times a weekday's incidents; chosen by eye on three cities
_LEAST_GAIN = 0.03  # of a zone's incidents, for a shift of its own in place of the city's; by judgement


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
    def shift_holds_its_hours(self) -> bool:
        """Whether most of its telling hours lie in its shift. If not, they are unusual there, but still quiet."""
        telling = FIRST_HOURS[self.window] + np.arange(WINDOW_HOURS)
        return bool(np.mean((telling - self.shift) % 24 < SHIFT_HOURS) > 0.5)

    @property
    def character(self) -> Character | None:
        """The kind of street that keeps such hours. None unless they are confirmed."""
        if not self.confirmed:
            return None
        return "nightlife" if self.at_weekends and self.window >= NIGHT else _CHARACTERS[self.window]


def tally_by(group: np.ndarray, column: np.ndarray, weights: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The weights by group and column. A group of -1 is left out."""
    groups, columns = shape
    return np.bincount((group + 1) * columns + column, weights, (groups + 1) * columns).reshape(-1, columns)[1:]


def busiest_shift(by_hour: np.ndarray) -> int:
    """The first of the eight hours that hold most of these incidents."""
    return int(running_sums(by_hour, SHIFT_HOURS).round(6).argmax())


def hours_of_zones(
    study: Study, times: WeekTimes, is_later: np.ndarray, zoning: Zoning, earlier_labels: np.ndarray
) -> list[ZoneHours]:
    """Choose each zone's telling hours on the earlier half, test them on the later, and find its shift."""
    k, weeks = zoning.k, int(times.week.max()) + 1
    mapped_zone = study.zone_of_row(zoning.labels)
    tested_zone = study.zone_of_row(earlier_labels)
    earlier_weights = times.weights * ~is_later
    later_weights = times.weights * is_later
    week_and_slot = times.week * SLOTS + times.slot

    earlier = tally_by(tested_zone, times.slot, earlier_weights, (k, SLOTS))
    later = tally_by(tested_zone, week_and_slot, later_weights, (k, weeks * SLOTS)).reshape(k, weeks, SLOTS)
    city_later = np.bincount(week_and_slot, later_weights, weeks * SLOTS).reshape(weeks, SLOTS)
    placed = mapped_zone >= 0
    overlap = jaccard(shared_cells(mapped_zone[placed], tested_zone[placed], k, k)).diagonal()
    by_hour = tally_by(mapped_zone, times.hour, times.weights, (k, 24))
    city_shift = busiest_shift(np.bincount(times.hour, times.weights, 24))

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
        own_shift = busiest_shift(by_hour[zone])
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
