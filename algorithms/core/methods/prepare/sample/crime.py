"""The sample town's incidents and trips, and the truths planted in them."""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import KDTree

from ....space.places import centres
from ....time.periods import Periods, period_numbers
from .town import CENTRE, Town

FIRST_DAY, LAST_DAY = np.datetime64("2020-01-01"), np.datetime64("2024-12-31")
SUMMER_RISE = 0.2  # July above the year's level, and January below it
DEPRIVATION_EFFECT = 0.25  # on the log of risk, for each standard deviation
YEARLY_RISE = 0.25
PEAK_MONTH, PEAK_FACTOR = 10, 4.0
OPERATION_START, OPERATION_FACTOR = np.datetime64("2024-01-01"), 0.5
FLARE_START, FLARE_FACTOR = np.datetime64("2024-12-01"), 7.0
NEAR_REPEAT_SHARE, NEAR_REPEAT_METRES, NEAR_REPEAT_DAYS = 0.18, 150, 7
SPREAD_SHARE, SPREAD_METRES, SPREAD_DAYS = 0.35, (200, 450), (20, 40)
DISTANCE_DECAY = -1.5
SPREE_OFFENCE, SPREE_SIZE, SPREE_DAYS = "Robbery", 8, 7


@dataclass(frozen=True)
class Offence:
    share: float
    usual_hour: float
    hour_spread: float
    window_hours: float  # the typical time between "last seen safe" and "found"
    weekend_factor: float
    drawn_to: str  # a kind of place
    premises: tuple[str, ...]


OFFENCES = {
    "Burglary": Offence(0.2, 13, 2.5, 6, 0.6, "", ("home", "home", "home", "garage")),
    "Vehicle crime": Offence(0.22, 2, 2, 9, 1, "", ("street", "street", "car park", "garage")),
    "Theft": Offence(0.3, 15, 2.5, 0.5, 1.3, "shop", ("shop", "shop", "street", "bar")),
    "Assault": Offence(0.2, 23, 2, 0, 2.5, "bar", ("bar", "bar", "street", "home")),
    "Robbery": Offence(0.08, 20, 2, 0, 1.2, "bus station", ("street", "street", "bus station", "car park")),
}


@dataclass(frozen=True)
class Planted:
    """The district of each truth."""

    rising: int
    peak: int
    operation: int
    flare: int
    spree: int
    hot: tuple[int, ...]


@dataclass(frozen=True)
class Crimes:
    address: np.ndarray
    offence: np.ndarray
    premises: np.ndarray
    start: np.ndarray
    end: np.ndarray  # NaT where the time is known


@dataclass(frozen=True)
class Trips:
    offender: np.ndarray
    home: np.ndarray  # positions among the addresses, like `target`
    target: np.ndarray
    day: np.ndarray


def choose_planted(town: Town) -> Planted:
    middles = centres(town.districts)
    wanted = [
        *town.hubs,
        *(CENTRE + town.radius * np.array([[-0.05, 0.55], [0.4, -0.35], [-0.45, 0.05], [-0.55, 0.6], [0.1, -0.7]])),
    ]
    chosen: list[int] = []
    for place in wanted:
        chosen.append(next(int(d) for d in np.argsort(np.linalg.norm(middles - place, axis=1)) if d not in chosen))
    rising, peak, operation, flare, spree = chosen[len(town.hubs) :]
    return Planted(rising, peak, operation, flare, spree, tuple(chosen[: len(town.hubs)]))


def make_crimes(town: Town, planted: Planted, size: int, rng: np.random.Generator) -> Crimes:
    days = np.arange(FIRST_DAY, LAST_DAY + np.timedelta64(1, "D"))
    course = _course(len(town.districts), planted, days)
    weekend = Periods("day", period_numbers(days, "day")).seasons >= 5
    parts = []
    for name, offence in OFFENCES.items():
        risk = _address_risk(town, planted, offence, rng)
        expected = (
            np.bincount(town.district_of_address, risk)[:, None] * course * np.where(weekend, offence.weekend_factor, 1)
        )
        counts = rng.poisson(expected * size * offence.share / expected.sum())
        district, day = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(days))
        address = _pick_addresses(town, district, risk, rng)
        if name == "Burglary":
            address, day = _with_follow_ups(town, address, day, len(days), rng)
        hours = 24 * day + rng.normal(offence.usual_hour, offence.hour_spread, len(day)) % 24
        window = offence.window_hours * rng.lognormal(0, 0.5, len(day))
        start = np.maximum(hours - window * rng.random(len(day)), 0)
        end = np.where(window > 0, _clock(start + window), np.datetime64("NaT", "s"))
        premises = rng.choice(np.array(offence.premises, object), len(day))
        parts.append((address, np.full(len(day), name, object), premises, _clock(start), end))
    columns = [np.concatenate(column) for column in zip(*parts, _spree(town, planted))]
    in_time_order = np.argsort(columns[3], kind="stable")
    return Crimes(*(column[in_time_order] for column in columns))


def _spree(town: Town, planted: Planted) -> tuple[np.ndarray, ...]:
    """Evening robberies on the last days, at the buildings nearest one district's middle."""
    nearest = KDTree(town.addresses).query(centres(town.districts)[planted.spree], SPREE_SIZE)[1]
    order = np.arange(SPREE_SIZE)
    days = (LAST_DAY - FIRST_DAY).astype(int) - order * SPREE_DAYS // SPREE_SIZE
    start, kind = _clock(24 * days + 19 + order * 1.37 % 3.5), np.full(SPREE_SIZE, SPREE_OFFENCE, object)
    return nearest, kind, np.full(SPREE_SIZE, "street", object), start, np.full(SPREE_SIZE, np.datetime64("NaT", "s"))


def make_trips(town: Town, offenders: int, rng: np.random.Generator) -> Trips:
    """Burglars choose a district in proportion to its population times distance to the power DISTANCE_DECAY."""
    middles, population = centres(town.districts), town.population[:, 1]
    metres = np.linalg.norm(middles[:, None] - middles, axis=2)
    np.fill_diagonal(metres, np.sqrt(shapely.area(town.districts) / np.pi / 2))
    pull = population * metres**DISTANCE_DECAY
    origins = pull.sum(axis=1) * population * np.exp(DEPRIVATION_EFFECT * town.deprivation[:, 1])
    origin = rng.choice(len(middles), offenders, p=origins / origins.sum())
    dwellings = town.floors * ~town.commercial
    home = _pick_addresses(town, origin, dwellings, rng)
    offender = np.repeat(np.arange(offenders), np.minimum(rng.zipf(2.1, offenders), 40))
    thresholds = (pull.cumsum(axis=1) / pull.sum(axis=1, keepdims=True))[origin[offender], :-1]
    destination = (rng.random((len(offender), 1)) > thresholds).sum(axis=1)
    day = FIRST_DAY + rng.integers(0, (LAST_DAY - FIRST_DAY).astype(int) + 1, len(offender)).astype("timedelta64[D]")
    return Trips(offender + 1, home[offender], _pick_addresses(town, destination, dwellings, rng), day)


def _clock(hours: np.ndarray) -> np.ndarray:
    return (FIRST_DAY + (hours * 60).astype("timedelta64[m]")).astype("datetime64[s]")


def _course(districts: int, planted: Planted, days: np.ndarray) -> np.ndarray:
    """Districts x days: the multiplier of each district's usual risk."""
    years = (days - FIRST_DAY).astype(int) / 365.25
    course = np.tile(1 - SUMMER_RISE * np.cos(2 * np.pi * (years - 0.04)), (districts, 1))
    course[planted.rising] *= (1 + YEARLY_RISE) ** (years - years.mean())
    course[planted.peak, period_numbers(days, "month") % 12 == PEAK_MONTH - 1] *= PEAK_FACTOR
    course[planted.operation, days >= OPERATION_START] *= OPERATION_FACTOR
    course[planted.flare, days >= FLARE_START] *= FLARE_FACTOR
    return course


def _address_risk(town: Town, planted: Planted, offence: Offence, rng: np.random.Generator) -> np.ndarray:
    risk = town.floors * rng.lognormal(0, 0.7, len(town.floors))
    venues = town.addresses[town.places[town.place_kinds == offence.drawn_to]]
    if len(venues):
        risk *= 1 + 4 * np.exp(-KDTree(venues).query(town.addresses)[0] / 70)
    risk *= np.exp(DEPRIVATION_EFFECT * town.deprivation[:, 1])[town.district_of_address]
    # Each truth gets enough incidents to be found.
    totals = np.bincount(town.district_of_address, risk)
    floor = np.zeros(len(totals))
    floor[[planted.rising, planted.peak, planted.operation]] = 1.3 * totals.mean()
    floor[planted.flare] = 0.6 * totals.mean()
    floor[list(planted.hot)] = 3 * totals.mean()
    return risk * np.maximum(1, floor / totals)[town.district_of_address]


def _pick_addresses(town: Town, district: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An address in each given district. Addresses are stored district by district."""
    running = np.concatenate([[0], np.cumsum(weights)])
    limits = running[np.searchsorted(town.district_of_address, np.arange(len(town.districts) + 1))]
    return np.searchsorted(running, rng.uniform(limits[district], limits[district + 1]), side="right") - 1


def _with_follow_ups(
    town: Town, address: np.ndarray, day: np.ndarray, days: int, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """Each burglary may bring a near repeat within days, and another some streets away a month later."""
    tree, found = KDTree(town.addresses), [(address, day)]
    while len(address):
        repeat, spread = (
            np.flatnonzero(rng.random(len(address)) < share) for share in (NEAR_REPEAT_SHARE, SPREAD_SHARE)
        )
        metres = np.concatenate(
            [rng.uniform(-50, NEAR_REPEAT_METRES, len(repeat)).clip(0), rng.uniform(*SPREAD_METRES, len(spread))]
        )
        delay = np.concatenate(
            [rng.integers(1, NEAR_REPEAT_DAYS, len(repeat)), rng.integers(*SPREAD_DAYS, len(spread))]
        )
        parent, turn = np.concatenate([repeat, spread]), rng.uniform(0, 2 * np.pi, len(metres))
        address = tree.query(
            town.addresses[address[parent]] + metres[:, None] * np.column_stack([np.cos(turn), np.sin(turn)])
        )[1]
        day = day[parent] + delay
        found.append((address, day % days))  # wrapped round, so that the first weeks are as full as the rest
    return tuple(map(np.concatenate, zip(*found)))
