"""Towns with planted rhythms, and the paper's method written out plainly, for the STICA tests and benchmarks."""

import numpy as np
from osgeo import gdal, osr

from crimedynamics.algorithms.core.methods.stica.ground import Ground, study_on
from crimedynamics.algorithms.core.methods.stica.timeline import Timeline
from crimedynamics.algorithms.core.records.incidents import Incidents
from crimedynamics.algorithms.core.space.density import RasterGrid
from crimedynamics.algorithms.core.time.periods import Periods, period_numbers

from .shapes import SOUTH, WEST

SIDE = 3000
# Each planted disc's middle, and the month in which it has six times its usual incidents.
DISCS = {(700, 700): 10, (2300, 900): 5, (1400, 2300): 12}
RADIUS = 350
YEAR = {"START": "2021-01-01", "END": "2021-12-31"}


def days_in(months, rng):
    """A day in each month, counted from January 2021."""
    first = np.datetime64("2021-01") + np.asarray(months).astype("timedelta64[M]")
    return first.astype("datetime64[D]") + rng.integers(0, 28, len(first)).astype("timedelta64[D]")


def noise(seed, size, months=12):
    rng = np.random.default_rng(seed)
    return rng.uniform(0, SIDE, (size, 2)), days_in(rng.integers(0, months, size), rng)


def planted(seed=1, years=1, usual=25):
    """A quiet town with three busy discs."""
    rng = np.random.default_rng([seed, 1])
    parts = [noise(seed, 600 * years, 12 * years)]
    for middle, peak in DISCS.items():
        months = np.repeat(
            np.arange(12 * years), rng.poisson(np.tile(np.where(np.arange(1, 13) == peak, 6, 1), years) * usual)
        )
        spots = RADIUS * np.sqrt(rng.random(len(months))) * np.exp(2j * np.pi * rng.random(len(months)))
        parts.append((middle + np.column_stack([spots.real, spots.imag]), days_in(months, rng)))
    return tuple(map(np.concatenate, zip(*parts)))


def inputs(xy, days, **columns):
    from .layers import points  # needs QGIS, which the tests of the core do without

    return {"INCIDENTS": points(*np.transpose(xy), date=days, **columns), "DATE_FIELD": "date"}


def study_of(xy, days, bandwidth=300, cell_size=60, unit="month"):
    grid = RasterGrid(0, SIDE, cell_size, SIDE // cell_size, SIDE // cell_size)
    numbers = period_numbers(days, unit)
    timeline = Timeline(Periods(unit, np.arange(numbers.min(), numbers.max() + 1)))
    ground = Ground(grid=grid, bandwidth=bandwidth, area_of_cell=np.zeros(grid.size, int))
    return study_on(ground, Incidents(xy=xy, times=days.astype("datetime64[s]")), timeline)


# Each disc's middle, with the hour that its incidents gather round and the weekdays that they fall on.
STREETS = {"nightlife": ((700, 700), 25, (4, 5)), "shopping": ((2300, 900), 15, range(7))}


def town_by_the_hour(seed=1, weeks=104, size=6000):
    """Incidents at any hour all over town, and a third as many in each of the `STREETS`. The first day is a Monday."""
    rng = np.random.default_rng([seed, 2])
    xy, hours = [rng.uniform(0, SIDE, (size, 2))], [rng.uniform(0, 168, size)]
    for middle, hour, days in STREETS.values():
        xy.append(middle + rng.uniform(-RADIUS, RADIUS, (size // 3, 2)))
        hours.append((24 * rng.choice(days, size // 3) + rng.normal(hour, 2, size // 3)) % 168)
    hours = np.concatenate(hours)
    seconds = 3600 * (168 * rng.integers(weeks, size=len(hours)) + hours)
    times = np.datetime64("2021-01-04T00:00:00") + seconds.astype("timedelta64[s]")
    return Incidents(xy=np.vstack(xy), times=times, has_hours=True)


def with_shuffled_hours(times, rng):
    """A placebo: the same days, and the same times of day, with no link between a place and its hours."""
    days = times.astype("datetime64[D]")
    return days + rng.permutation(times - days)


def write_raster(path, values, scale=1):
    """Whole numbers in cells of 10 m, from the test corner."""
    with gdal.ExceptionMgr(useExceptions=True):
        raster = gdal.GetDriverByName("GTiff").Create(str(path), *values.shape[::-1], 1, gdal.GDT_Int16)
        raster.SetGeoTransform((WEST, 10, 0, SOUTH + 10 * len(values), 0, -10))
        raster.SetProjection(osr.GetUserInputAsWKT("EPSG:32616"))
        raster.GetRasterBand(1).SetScale(scale)
        raster.WriteArray(values)


def read_raster(path):
    """The bands, and the x and y of each cell's centre."""
    with gdal.ExceptionMgr(useExceptions=True):
        dataset = gdal.Open(str(path))
        west, size, _, north, *_ = dataset.GetGeoTransform()
        bands = dataset.ReadAsArray().reshape(-1, dataset.RasterYSize, dataset.RasterXSize)
    rows, columns = np.indices(bands.shape[1:])
    return bands, west + (columns + 0.5) * size, north - (rows + 0.5) * size


def plain_spss_start(rows, k):
    centres = rows[:k].copy()
    for row in rows[k:]:
        between = np.linalg.norm(centres[:, None] - centres, axis=2) + np.diag(np.full(k, np.inf))
        distances = np.linalg.norm(centres - row, axis=1)
        nearest, second = np.argsort(distances, kind="stable")[:2]
        if distances[nearest] > between.min() * (1 + 1e-9):
            centres[min(np.unravel_index(between.argmin(), between.shape), key=distances.__getitem__)] = row
        elif distances[second] > between[nearest].min() * (1 + 1e-9):
            centres[nearest] = row
    return centres


def papers_total_distance(rows, k):
    """Figure 2 and equations 3 to 5, with a floor under the distances that equation 4 divides by."""
    centres, labels = plain_spss_start(rows, k), None
    while True:
        distances = np.linalg.norm(rows[:, None] - centres, axis=2)
        if labels is not None and (distances.argmin(axis=1) == labels).all():
            return distances.min(axis=1).sum()
        labels = distances.argmin(axis=1)
        for cluster in np.unique(labels):
            members, before = rows[labels == cluster], np.inf
            centre = members.mean(axis=0)
            while np.linalg.norm(centre - before) > 1e-5:
                pulls = 1 / np.maximum(np.linalg.norm(members - centre, axis=1), 1e-12)
                before, centre = centre, pulls @ members / pulls.sum()
            centres[cluster] = centre
