"""The sample town's districts, buildings, places and census."""

from dataclasses import dataclass

import numpy as np
import shapely

from ....space.places import centres, containing_polygon

# In the open Atlantic, so that nobody takes the town for a real one.
CRS = "EPSG:32626"
CENTRE = np.array([500_000.0, 4_800_000.0])
CENSUS_YEARS = (2020, 2022, 2024)
PLOT_METRES, ROW_METRES, SPAN_METRES = (
    38.0,
    55.0,
    1400.0,
)  # between buildings, between rows, and from a district's middle
_STEMS = (
    "Ash Birch Brook Clay Elm Fern Fox Glen Hazel Holly Kings Lark Maple Marsh Mill Oak Rose Stone Thorn Willow".split()
)
_ENDINGS = "bank bridge dale field ford gate hill mead side wood".split()


@dataclass(frozen=True)
class Town:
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


def make_town(districts: int, rng: np.random.Generator) -> Town:
    radius = 560 * np.sqrt(districts)
    shapes = _districts(districts, radius, rng)
    hubs = CENTRE + radius * np.array([[0, 0], [0.5, 0.3], [-0.3, -0.5]])
    addresses, district, heading = _addresses(shapes, radius, hubs, rng)
    to_hub = np.linalg.norm(addresses[:, None] - hubs, axis=2).min(axis=1)
    commercial = rng.random(len(addresses)) < 0.03 + 0.7 * np.exp(-((to_hub / 350) ** 2))
    floors = 1 + rng.poisson(0.7 + 4 * np.exp(-to_hub / 600))
    half = rng.uniform(6, 11, (len(addresses), 1, 2)) * (1 + 0.5 * commercial)[:, None, None]
    corners = (half * [[-1, -1], [1, -1], [1, 1], [-1, 1]]) @ [1, 1j] * np.exp(1j * heading)[:, None]
    footprints = shapely.polygons(np.round(addresses[:, None] + np.stack([corners.real, corners.imag], axis=-1), 2))

    places = rng.choice(np.flatnonzero(commercial), 4 * districts, replace=False)
    kinds = rng.choice(
        np.array(["shop", "bar", "bus station", "school"], object), len(places), p=[0.55, 0.3, 0.07, 0.08]
    )
    west_to_east = (centres(shapes) - CENTRE)[:, 0] / radius
    deprivation = west_to_east + rng.normal(0, 0.5, districts)
    deprivation = (deprivation - deprivation.mean()) / deprivation.std()
    years = np.arange(len(CENSUS_YEARS))
    deprivation = deprivation[:, None] + rng.normal(0, 0.05, (districts, 1)) * years
    homes = np.bincount(district, floors * ~commercial, districts)
    population = np.round((100 + 5.5 * homes)[:, None] * (1 + rng.normal(0.01, 0.015, (districts, 1))) ** years).astype(
        int
    )
    renting = 1 / (1 + np.exp(0.5 - 0.3 * deprivation - rng.normal(0, 0.5, (districts, 1))))
    names = rng.permutation(np.array([stem + ending for stem in _STEMS for ending in _ENDINGS], object))[:districts]
    return Town(
        radius, shapes, names, population, deprivation.round(2), renting.round(3),
        addresses, district, footprints, floors, commercial, places, kinds, hubs, heading,
    )  # fmt: skip


def _districts(size: int, radius: float, rng: np.random.Generator) -> np.ndarray:
    """Voronoi cells of a shaken sunflower spiral, smaller towards the centre, with winding borders."""
    turn = np.arange(size) * np.pi * (3 - np.sqrt(5))
    seeds = (
        0.93
        * radius
        * ((np.arange(size) + 0.5) / size)[:, None] ** 0.58
        * np.column_stack([np.cos(turn), np.sin(turn)])
    )
    seeds += rng.normal(0, 130, seeds.shape)
    angle = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    distance = radius * (1.03 + sum(0.045 * np.sin(lobes * angle + rng.uniform(0, 6)) for lobes in (2, 3, 5)))
    outline = shapely.Polygon(np.column_stack([distance * np.cos(angle), distance * np.sin(angle)]))
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(seeds), extend_to=outline))
    cells = shapely.intersection(cells[containing_polygon(seeds[:, 0], seeds[:, 1], cells)], outline)

    def winding(xy: np.ndarray) -> np.ndarray:
        return np.round(CENTRE + xy + 55 * np.sin(xy[:, ::-1] / 210) + 18 * np.sin(xy[:, ::-1] / 70 + 1), 2)

    return shapely.transform(shapely.segmentize(cells, 60), winding)


def _addresses(
    districts: np.ndarray, radius: float, hubs: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """Rows of buildings along each district's own street grid, thinning out towards the edge of town."""
    along, across = np.meshgrid(*(np.arange(-SPAN_METRES, SPAN_METRES, step) for step in (PLOT_METRES, ROW_METRES)))
    plots = (along + 1j * (across + 10 * (np.round(across / ROW_METRES) % 2))).ravel()
    found = []
    for index, (shape, middle) in enumerate(zip(districts, centres(districts))):
        heading = rng.uniform(0, np.pi)
        turned = plots * np.exp(1j * heading)
        xy = middle + np.column_stack([turned.real, turned.imag])
        xy = xy[shapely.contains_xy(shape.buffer(-20), xy[:, 0], xy[:, 1])]
        to_hub = np.linalg.norm(xy[:, None] - hubs, axis=2).min(axis=1)
        xy = xy[rng.random(len(xy)) < 0.3 + 0.6 * np.exp(-to_hub / (0.3 * radius))]
        found.append((xy.round(2), np.full(len(xy), index), np.full(len(xy), heading)))
    return tuple(map(np.concatenate, zip(*found)))
