"""The layers of `samplecity`."""

import numpy as np
import shapely

from ....ui.styles import NEUTRAL, SERIES, Style, categories, graduated
from ...core.methods.prepare.sample import crime
from ...core.methods.prepare.sample.town import CENSUS_YEARS
from ...core.methods.prepare.sample_city import City
from ...core.time.periods import MONTHS
from ...layers.results import Columns, Layer


def _by_kind(field: str, title: str, kinds: "list[str] | np.ndarray") -> Style:
    return categories(field, title, {kind: (kind, colour) for kind, colour in zip(sorted(set(kinds)), SERIES)})


def incidents(city: City) -> Layer:
    crimes = city.crimes
    columns = {
        "date": ("Earliest time", crimes.start),
        "date_end": ("Latest time", crimes.end),
        "type": ("Offence", crimes.offence),
        "premises": ("Kind of premises", crimes.premises),
        "district": ("District", city.town.district_of_address[crimes.address] + 1),
        "address": ("Address", city.streets.addresses[crimes.address]),
    }
    style = _by_kind("type", "Offence", list(crime.OFFENCES)).sized(1, 1)
    return Layer("Simulated incidents", columns, shapely.points(city.town.addresses[crimes.address]), style)


def districts(city: City) -> Layer:
    town = city.town
    legend = {
        "hot": ("Always hot", "#f4a582"),
        "rising": ("Rising", "#e7b8d3"),
        "peak": (f"Peak in {MONTHS[crime.PEAK_MONTH - 1]}", "#fee090"),
        "operation": ("Police operation", "#a6dba0"),
        "flare": ("Flare-up in the last month", "#92c5de"),
        "spree": ("Spree in the last week", "#c2a5cf"),
        "none": ("Nothing planted", NEUTRAL),
    }
    columns = {
        "district": ("District", np.arange(len(town.names)) + 1),
        "name": ("Name", town.names),
        "population": ("Population", town.population[:, 1]),
        "deprivation": ("Deprivation", town.deprivation[:, 1]),
        "renting": ("Share of homes rented", town.renting[:, 1]),
        "planted": ("Planted truth", city.planted_by_district),
    }
    return Layer("Simulated districts", columns, town.districts, categories("planted", "Planted truth", legend))


def census(city: City) -> Layer:
    town = city.town
    columns = {
        "district": ("District", np.repeat(np.arange(len(town.names)) + 1, len(CENSUS_YEARS))),
        "year": ("Year", np.tile(CENSUS_YEARS, len(town.names))),
        "population": ("Population", town.population.ravel()),
        "deprivation": ("Deprivation", town.deprivation.ravel()),
        "renting": ("Share of homes rented", town.renting.ravel()),
    }
    return Layer("Simulated census", columns)


def trips(city: City) -> Layer:
    town, trips = city.town, city.trips
    lines = shapely.linestrings(np.stack([town.addresses[trips.home], town.addresses[trips.target]], axis=1))
    km = np.round(shapely.length(lines) / 1000, 3)
    columns = {
        "offender": ("Simulated offender", trips.offender),
        "origin": ("Home district", town.district_of_address[trips.home] + 1),
        "destination": ("Offence district", town.district_of_address[trips.target] + 1),
        "date": ("Date", trips.day),
        "km": ("Length (km)", km),
    }
    return Layer(
        "Simulated trips",
        columns,
        lines,
        graduated("km", km, "Length", "km", ramp=("#08306b", "#9ecae1")).sized(0.15, 0.15),
    )


def buildings(city: City) -> Layer:
    town = city.town
    use = np.where(town.commercial, "business", "homes")
    columns = {"floors": ("Floors", town.floors), "use": ("Use", use)}
    return Layer("Simulated buildings", columns, town.footprints, _by_kind("use", "Use", use))


def places(city: City) -> Layer:
    town = city.town
    style = _by_kind("kind", "Kind", town.place_kinds).sized(2.2, 2.2)
    return Layer(
        "Simulated places", {"kind": ("Kind", town.place_kinds)}, shapely.points(town.addresses[town.places]), style
    )


def streets(city: City) -> Layer:
    columns: Columns = {"name": ("Name", city.streets.names), "kind": ("Kind", ["street"] * len(city.streets.names))}
    style = categories("kind", "Streets", {"street": ("Street", "#a0a0a0")}).sized(0.2, 0.2)
    return Layer("Simulated streets", columns, city.streets.lines, style)
