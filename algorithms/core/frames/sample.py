"""The simulated city of the tool `samplecity`, as frames."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from ..choices import checked
from ..methods.prepare.sample.town import CENSUS_YEARS, CRS
from ..methods.prepare.sample_city import Size, make_city


@dataclass(frozen=True, kw_only=True, repr=False)
class SampleCity:
    """The frames of a simulated city. All but `census` and `trips` are GeoDataFrames, in metres."""

    incidents: pd.DataFrame  # date, type, premises, district
    districts: pd.DataFrame  # district, name, population, deprivation, renting, planted
    census: pd.DataFrame  # district, year, population, deprivation, renting
    places: pd.DataFrame  # kind
    trips: pd.DataFrame  # offender, origin, destination, date


def sample_city(size: Size = "medium", seed: int = 1) -> SampleCity:
    """A simulated town with five years of incidents, and known truths planted in it.

    Parameters
    ----------
    size : {"small", "medium", "large"}
        24, 48 or 180 districts.
    seed : int
        The same size and seed give the same town as the plugin's tool does.

    Returns
    -------
    SampleCity
        The column ``planted`` of its districts says where each truth is.
    """
    from geopandas import GeoDataFrame

    city = make_city(checked(size, Size), seed)
    town, crimes, trips = city.town, city.crimes, city.trips
    district = np.arange(len(town.names)) + 1
    district_at = district[town.district_of_address]
    by_census = {"population": town.population, "deprivation": town.deprivation, "renting": town.renting}

    incidents = {
        "date": crimes.start,
        "type": crimes.offence,
        "premises": crimes.premises,
        "district": district_at[crimes.address],
    }
    districts = {
        "district": district,
        "name": town.names,
        **{name: values[:, 1] for name, values in by_census.items()},  # at the middle census
        "planted": city.planted_by_district,
    }
    census = {
        "district": np.repeat(district, len(CENSUS_YEARS)),
        "year": np.tile(CENSUS_YEARS, len(district)),
        **{name: values.ravel() for name, values in by_census.items()},
    }
    journeys = {
        "offender": trips.offender,
        "origin": district_at[trips.home],
        "destination": district_at[trips.target],
        "date": trips.day,
    }
    return SampleCity(
        incidents=GeoDataFrame(incidents, geometry=shapely.points(town.addresses[crimes.address]), crs=CRS),
        districts=GeoDataFrame(districts, geometry=town.districts, crs=CRS),
        census=pd.DataFrame(census),
        places=GeoDataFrame({"kind": town.place_kinds}, geometry=shapely.points(town.addresses[town.places]), crs=CRS),
        trips=pd.DataFrame(journeys),
    )
