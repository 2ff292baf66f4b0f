"""The sample town's incidents and trips, and the truths planted in them. Every figure is made up."""

from dataclasses import dataclass, fields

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
_NO_END = np.datetime64("NaT", "s")
_QUIETEST_TIME_OF_YEAR = 0.04  # mid-January
_VENUE_PULL, _VENUE_METRES = 4, 70  # risk is five times as high at a venue, and fades over this distance
_MOST_TRIPS = 40  # of one offender
# Where the rising, peak, operation, flare and spree districts lie, in radii from the centre.
_PLANTED_AT = np.array([[-0.05, 0.55], [0.4, -0.35], [-0.45, 0.05], [-0.55, 0.6], [0.1, -0.7]])


@dataclass(frozen=True, kw_only=True)
class Offence:
    """The habits of one offence."""

    share: float  # of all incidents
    usual_hour: int
    hour_spread: float
    window_hours: float  # the typical time between "last seen safe" and "found"
    weekend_factor: float
    drawn_to: str  # a kind of place
    premises: tuple[str, ...]


OFFENCES = {
    "Burglary": Offence(
        share=0.2,
        usual_hour=13,
        hour_spread=2.5,
        window_hours=6,
        weekend_factor=0.6,
        drawn_to="",
        premises=("home", "home", "home", "garage"),
    ),
    "Vehicle crime": Offence(
        share=0.22,
        usual_hour=2,
        hour_spread=2,
        window_hours=9,
        weekend_factor=1,
        drawn_to="",
        premises=("street", "street", "car park", "garage"),
    ),
    "Theft": Offence(
        share=0.3,
        usual_hour=15,
        hour_spread=2.5,
        window_hours=0.5,
        weekend_factor=1.3,
        drawn_to="shop",
        premises=("shop", "shop", "street", "bar"),
    ),
    "Assault": Offence(
        share=0.2,
        usual_hour=23,
        hour_spread=2,
        window_hours=0,
        weekend_factor=2.5,
        drawn_to="bar",
        premises=("bar", "bar", "street", "home"),
    ),
    "Robbery": Offence(
        share=0.08,
        usual_hour=20,
        hour_spread=2,
        window_hours=0,
        weekend_factor=1.2,
        drawn_to="bus station",
        premises=("street", "street", "bus station", "car park"),
    ),
}


@dataclass(frozen=True, kw_only=True)
class Planted:
    """The district of each truth."""

    rising: int
    peak: int
    operation: int
    flare: int
    spree: int
    hot: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class Crimes:
    """The incidents, with an entry for each."""

    address: np.ndarray  # a position among the town's
    offence: np.ndarray
    premises: np.ndarray
    start: np.ndarray
    end: np.ndarray  # NaT where the time is known


@dataclass(frozen=True, kw_only=True)
class Trips:
    """The journeys from a burglar's home to an offence, with an entry for each."""

    offender: np.ndarray
    home: np.ndarray  # positions among the addresses, like `target`
    target: np.ndarray
    day: np.ndarray


@dataclass(frozen=True)
class _Events:
    address: np.ndarray
    day: np.ndarray  # counted from FIRST_DAY


def choose_planted(town: Town) -> Planted:
    """The hot districts are at the hubs. Each other truth gets the free district nearest its own part of town."""
    middles = centres(town.districts)
    chosen: list[int] = []
    for place in [*town.hubs, *(CENTRE + town.radius * _PLANTED_AT)]:
        nearest_first = np.argsort(np.linalg.norm(middles - place, axis=1)).tolist()
        chosen.append(next(district for district in nearest_first if district not in chosen))
    hot = tuple(chosen[: len(town.hubs)])
    rising, peak, operation, flare, spree = chosen[len(town.hubs) :]
    return Planted(rising=rising, peak=peak, operation=operation, flare=flare, spree=spree, hot=hot)


def make_crimes(town: Town, planted: Planted, size: int, rng: np.random.Generator) -> Crimes:
    """About `size` incidents and the burglaries that follow them, in order of time."""
    days = np.arange(FIRST_DAY, LAST_DAY + np.timedelta64(1, "D"))
    course = _course(len(town.districts), planted, days)
    is_weekend = Periods("day", period_numbers(days, "day")).seasons >= 5
    parts = []
    for name, offence in OFFENCES.items():
        risk = _address_risk(town, planted, offence, rng)
        district_risk = np.bincount(town.district_of_address, risk)
        expected = district_risk[:, None] * course * np.where(is_weekend, offence.weekend_factor, 1)
        counts = rng.poisson(expected * size * offence.share / expected.sum())
        district, day = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(days))
        events = _Events(_pick_addresses(town, district, risk, rng), day)
        if name == "Burglary":
            events = _with_follow_ups(town, events, len(days), rng)
        parts.append(_recorded(events, name, rng))
    return _in_time_order([*parts, _spree(town, planted)])


def _recorded(events: _Events, name: str, rng: np.random.Generator) -> Crimes:
    """Each event gets its true hour, the window round it that the victim can give, and its premises."""
    offence, size = OFFENCES[name], len(events.day)
    true_hour = 24 * events.day + rng.normal(offence.usual_hour, offence.hour_spread, size) % 24
    window = offence.window_hours * rng.lognormal(0, 0.5, size)
    start = np.maximum(true_hour - window * rng.random(size), 0)
    return Crimes(
        address=events.address,
        offence=np.full(size, name, object),
        premises=rng.choice(np.array(offence.premises, object), size),
        start=_clock(start),
        end=np.where(window > 0, _clock(start + window), _NO_END),
    )


def _in_time_order(parts: list[Crimes]) -> Crimes:
    columns = {field.name: np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Crimes)}
    order = np.argsort(columns["start"], kind="stable")
    return Crimes(**{name: column[order] for name, column in columns.items()})


def _spree(town: Town, planted: Planted) -> Crimes:
    """Evening robberies on the last days, at the buildings nearest one district's middle."""
    _, nearest = KDTree(town.addresses).query(centres(town.districts)[planted.spree], SPREE_SIZE)
    turn = np.arange(SPREE_SIZE)
    days = (LAST_DAY - FIRST_DAY).astype(int) - turn * SPREE_DAYS // SPREE_SIZE
    hours_after_seven = turn * 1.37 % 3.5  # scattered, with no chance in it
    return Crimes(
        address=nearest,
        offence=np.full(SPREE_SIZE, SPREE_OFFENCE, object),
        premises=np.full(SPREE_SIZE, "street", object),
        start=_clock(24 * days + 19 + hours_after_seven),
        end=np.full(SPREE_SIZE, _NO_END),
    )


def make_trips(town: Town, offenders: int, rng: np.random.Generator) -> Trips:
    """Burglars choose a district in proportion to its population times distance to the power DISTANCE_DECAY."""
    middles, population = centres(town.districts), town.population[:, 1]
    metres = np.linalg.norm(middles[:, None] - middles, axis=2)
    np.fill_diagonal(metres, np.sqrt(shapely.area(town.districts) / np.pi / 2))  # a typical trip within a district
    pull = population * metres**DISTANCE_DECAY  # origins x destinations

    outflow = pull.sum(axis=1) * population * np.exp(DEPRIVATION_EFFECT * town.deprivation[:, 1])
    origin = rng.choice(len(middles), offenders, p=outflow / outflow.sum())
    dwellings = town.floors * ~town.commercial
    home = _pick_addresses(town, origin, dwellings, rng)

    trips_of_offender = np.minimum(rng.zipf(2.1, offenders), _MOST_TRIPS)  # most make one, and a few make many
    offender = np.repeat(np.arange(offenders), trips_of_offender)
    cumulative_chance = pull.cumsum(axis=1) / pull.sum(axis=1, keepdims=True)
    destination = (rng.random((len(offender), 1)) > cumulative_chance[origin[offender], :-1]).sum(axis=1)
    day = FIRST_DAY + rng.integers(0, (LAST_DAY - FIRST_DAY).astype(int) + 1, len(offender)).astype("timedelta64[D]")
    target = _pick_addresses(town, destination, dwellings, rng)
    return Trips(offender=offender + 1, home=home[offender], target=target, day=day)


def _clock(hours: np.ndarray) -> np.ndarray:
    return (FIRST_DAY + (hours * 60).astype("timedelta64[m]")).astype("datetime64[s]")


def _course(districts: int, planted: Planted, days: np.ndarray) -> np.ndarray:
    """Districts x days: the multiplier of each district's usual risk."""
    years = (days - FIRST_DAY).astype(int) / 365.25
    course = np.tile(1 - SUMMER_RISE * np.cos(2 * np.pi * (years - _QUIETEST_TIME_OF_YEAR)), (districts, 1))
    course[planted.rising] *= (1 + YEARLY_RISE) ** (years - years.mean())
    course[planted.peak, period_numbers(days, "month") % 12 == PEAK_MONTH - 1] *= PEAK_FACTOR
    course[planted.operation, days >= OPERATION_START] *= OPERATION_FACTOR
    course[planted.flare, days >= FLARE_START] *= FLARE_FACTOR
    return course


def _address_risk(town: Town, planted: Planted, offence: Offence, rng: np.random.Generator) -> np.ndarray:
    """Each building's relative risk: by its size, its luck, the nearest venue and its district's deprivation."""
    risk = town.floors * rng.lognormal(0, 0.7, len(town.floors))
    venues = town.addresses[town.places[town.place_kinds == offence.drawn_to]]
    if len(venues):
        to_venue, _ = KDTree(venues).query(town.addresses)
        risk *= 1 + _VENUE_PULL * np.exp(-to_venue / _VENUE_METRES)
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


def _with_follow_ups(town: Town, first: _Events, days: int, rng: np.random.Generator) -> _Events:
    """Each burglary may bring others, which may bring others in turn."""
    addresses, generations = KDTree(town.addresses), [first]
    while len(generations[-1].day):
        generations.append(_follow_ups(town, addresses, generations[-1], rng))
    address = np.concatenate([events.address for events in generations])
    day = np.concatenate([events.day for events in generations])
    return _Events(address, day % days)  # wrapped round, so that the first weeks are as full as the rest


def _follow_ups(town: Town, addresses: KDTree, parents: _Events, rng: np.random.Generator) -> _Events:
    """The near repeats within days, and then the burglaries some streets away a month later."""
    repeated = np.flatnonzero(rng.random(len(parents.day)) < NEAR_REPEAT_SHARE)
    spread = np.flatnonzero(rng.random(len(parents.day)) < SPREAD_SHARE)
    parent = np.concatenate([repeated, spread])

    repeat_metres = rng.uniform(-50, NEAR_REPEAT_METRES, len(repeated)).clip(0)  # a quarter are at the same address
    metres = np.concatenate([repeat_metres, rng.uniform(*SPREAD_METRES, len(spread))])
    repeat_delay = rng.integers(1, NEAR_REPEAT_DAYS, len(repeated))
    delay = np.concatenate([repeat_delay, rng.integers(*SPREAD_DAYS, len(spread))])
    bearing = rng.uniform(0, 2 * np.pi, len(parent))

    step = metres[:, None] * np.column_stack([np.cos(bearing), np.sin(bearing)])
    _, address = addresses.query(town.addresses[parents.address[parent]] + step)
    return _Events(address, parents.day[parent] + delay)
