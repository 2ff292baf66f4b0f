"""The sample town's districts, buildings, places and census. Every figure is made up."""

from dataclasses import dataclass

import numpy as np
import shapely

from ....space.places import centres, containing_polygon

# In the open Atlantic, so that nobody takes the town for a real one.
CRS = "EPSG:32626"
CENTRE = np.array([500_000.0, 4_800_000.0])
CENSUS_YEARS = (2020, 2022, 2024)
PLOT_METRES = 38.0  # between the buildings of a row
ROW_METRES = 55.0  # between rows
SPAN_METRES = 1400.0  # how far from a district's middle its streets are laid out
_HUBS = np.array([[0, 0], [0.5, 0.3], [-0.3, -0.5]])  # the centre and two high streets, in radii
_PLACE_KINDS = {"shop": 0.55, "bar": 0.3, "bus station": 0.07, "school": 0.08}  # with their shares
_PLACES_IN_A_DISTRICT = 4
_GOLDEN_ANGLE = 3 - np.sqrt(5)  # in half turns
_STEMS = (
    "Ash Birch Brook Clay Elm Fern Fox Glen Hazel Holly Kings Lark Maple Marsh Mill Oak Rose Stone Thorn Willow".split()
)
_ENDINGS = "bank bridge dale field ford gate hill mead side wood".split()


@dataclass(frozen=True, kw_only=True)
class Town:
    """The districts, with their census, and the buildings."""

    radius: float
    districts: np.ndarray  # polygons
    names: np.ndarray
    population: np.ndarray  # districts x CENSUS_YEARS, like the next two
    deprivation: np.ndarray  # in standard deviations
    renting: np.ndarray  # share of homes
    addresses: np.ndarray  # x and y of each building
    district_of_address: np.ndarray
    footprints: np.ndarray
    floors: np.ndarray
    commercial: np.ndarray
    places: np.ndarray  # positions among the addresses
    place_kinds: np.ndarray
    hubs: np.ndarray  # x and y of the centre and two high streets
    headings: np.ndarray  # of each building's street, in radians


@dataclass(frozen=True)
class _Plots:
    """Where the buildings stand, district by district."""

    xy: np.ndarray
    district: np.ndarray
    heading: np.ndarray


@dataclass(frozen=True, kw_only=True)
class _Census:
    population: np.ndarray
    deprivation: np.ndarray
    renting: np.ndarray


def make_town(districts: int, rng: np.random.Generator) -> Town:
    """A round town whose buildings are denser, taller and more often businesses near its three hubs."""
    radius = 560 * np.sqrt(districts)  # about a square kilometre for each
    shapes = _districts(districts, radius, rng)
    hubs = CENTRE + radius * _HUBS
    plots = _plots(shapes, radius, hubs, rng)

    to_hub = _to_nearest(plots.xy, hubs)
    commercial = rng.random(len(to_hub)) < 0.03 + 0.7 * np.exp(-((to_hub / 350) ** 2))
    floors = 1 + rng.poisson(0.7 + 4 * np.exp(-to_hub / 600))
    footprints = _footprints(plots, commercial, rng)

    places = rng.choice(np.flatnonzero(commercial), _PLACES_IN_A_DISTRICT * districts, replace=False)
    place_kinds = rng.choice(np.array(list(_PLACE_KINDS), object), len(places), p=list(_PLACE_KINDS.values()))

    homes = np.bincount(plots.district, floors * ~commercial, districts)
    census = _census(homes, (centres(shapes) - CENTRE)[:, 0] / radius, rng)
    names = np.array([stem + ending for stem in _STEMS for ending in _ENDINGS], object)
    return Town(
        radius=radius,
        districts=shapes,
        names=rng.permutation(names)[:districts],
        population=census.population,
        deprivation=census.deprivation,
        renting=census.renting,
        addresses=plots.xy,
        district_of_address=plots.district,
        footprints=footprints,
        floors=floors,
        commercial=commercial,
        places=places,
        place_kinds=place_kinds,
        hubs=hubs,
        headings=plots.heading,
    )


def _to_nearest(xy: np.ndarray, hubs: np.ndarray) -> np.ndarray:
    return np.linalg.norm(xy[:, None] - hubs, axis=2).min(axis=1)


def _footprints(plots: _Plots, commercial: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rectangles along their street; a business is half as wide again. Points are complex numbers, to be turned."""
    half_sides = rng.uniform(6, 11, (len(plots.xy), 1, 2)) * (1 + 0.5 * commercial)[:, None, None]
    corners = (half_sides * [[-1, -1], [1, -1], [1, 1], [-1, 1]]) @ [1, 1j]
    turned = corners * np.exp(1j * plots.heading)[:, None]
    return shapely.polygons(np.round(plots.xy[:, None] + np.stack([turned.real, turned.imag], axis=-1), 2))


def _census(homes: np.ndarray, eastness: np.ndarray, rng: np.random.Generator) -> _Census:
    """Deprivation rises towards the east, and renting with it. Each district drifts from one census to the next."""
    districts, steps = len(homes), np.arange(len(CENSUS_YEARS))
    score = eastness + rng.normal(0, 0.5, districts)
    first_deprivation = (score - score.mean()) / score.std()
    deprivation = first_deprivation[:, None] + rng.normal(0, 0.05, (districts, 1)) * steps

    growth = 1 + rng.normal(0.01, 0.015, (districts, 1))
    population = (100 + 5.5 * homes)[:, None] * growth**steps

    log_odds_of_owning = 0.5 - 0.3 * deprivation - rng.normal(0, 0.5, (districts, 1))
    renting = 1 / (1 + np.exp(log_odds_of_owning))
    return _Census(
        population=population.round().astype(int), deprivation=deprivation.round(2), renting=renting.round(3)
    )


def _districts(size: int, radius: float, rng: np.random.Generator) -> np.ndarray:
    """Voronoi cells of a shaken sunflower spiral, smaller towards the centre, with winding borders."""
    turn = np.arange(size) * np.pi * _GOLDEN_ANGLE
    outwards = ((np.arange(size) + 0.5) / size) ** 0.58  # a square root would give cells of one size
    seeds = 0.93 * radius * outwards[:, None] * np.column_stack([np.cos(turn), np.sin(turn)])
    seeds += rng.normal(0, 130, seeds.shape)

    angle = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    bulges = sum(0.045 * np.sin(lobes * angle + rng.uniform(0, 6)) for lobes in (2, 3, 5))
    distance = radius * (1.03 + bulges)
    outline = shapely.Polygon(np.column_stack([distance * np.cos(angle), distance * np.sin(angle)]))

    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(seeds), extend_to=outline))
    in_order_of_seeds = cells[containing_polygon(seeds[:, 0], seeds[:, 1], cells)]
    return shapely.transform(shapely.segmentize(shapely.intersection(in_order_of_seeds, outline), 60), _winding)


def _winding(xy: np.ndarray) -> np.ndarray:
    """Points moved to the town's place, with x waved by y and y by x."""
    yx = xy[:, ::-1]
    return np.round(CENTRE + xy + 55 * np.sin(yx / 210) + 18 * np.sin(yx / 70 + 1), 2)


def _plots(districts: np.ndarray, radius: float, hubs: np.ndarray, rng: np.random.Generator) -> _Plots:
    """Rows of buildings along each district's own street grid, thinning out towards the edge of town."""
    along, across = np.meshgrid(*(np.arange(-SPAN_METRES, SPAN_METRES, step) for step in (PLOT_METRES, ROW_METRES)))
    set_back = 10 * (np.round(across / ROW_METRES) % 2)  # every other row, so that two rows face one street
    grid = (along + 1j * (across + set_back)).ravel()
    points, headings = [], []
    for shape, middle in zip(districts, centres(districts)):
        headings.append(rng.uniform(0, np.pi))
        turned = grid * np.exp(1j * headings[-1])
        xy = middle + np.column_stack([turned.real, turned.imag])
        xy = xy[shapely.contains_xy(shape.buffer(-20), xy[:, 0], xy[:, 1])]
        chance_of_a_building = 0.3 + 0.6 * np.exp(-_to_nearest(xy, hubs) / (0.3 * radius))
        points.append(xy[rng.random(len(xy)) < chance_of_a_building].round(2))
    district = np.repeat(np.arange(len(districts)), list(map(len, points)))
    return _Plots(np.concatenate(points), district, np.array(headings)[district])
