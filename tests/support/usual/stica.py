from . import dated


def inputs(city):
    # Coarse cells and few repeats keep the sweep quick.
    coarse = dated(city) | {"CELL_SIZE": 150}
    return {
        "densityseries": dated(city),
        "stica": coarse | {"RESAMPLES": 3},
        "sticaregression": coarse
        | {"BUILDINGS": city["BUILDINGS"], "FLOORS_FIELD": "floors", "PLACES": city["PLACES"]},
    }
