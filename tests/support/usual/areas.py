from . import dated, in_districts


def inputs(city):
    districts = in_districts(city)
    return {
        "areahotspots": districts,
        "forecastcounts": districts,
        "areatypology": districts | {"POPULATION": "population", "COVARIATES": ["deprivation", "renting"]},
        "forecastrates": districts | {"POPULATION": "population"},
        "interventionmultiplier": districts | {"POPULATION": "population"},
        "classifyincidents": dated(city) | {"CATEGORY_FIELD": "type", "FEATURES": ["premises"]},
    }
