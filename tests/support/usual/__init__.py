"""The fewest inputs with which each algorithm does its job on the sample city: a module for each group."""

import importlib

from crimedynamics.algorithms.models import FOLDER
from crimedynamics.algorithms.provider import GROUPS

ALGORITHMS = {kind.__name__.lower(): group.__name__.rpartition(".")[2] for group in GROUPS for kind in group.ALGORITHMS}
MODELS = sorted(path.stem for path in FOLDER.glob("*.model3"))


def dated(city):
    return {"INCIDENTS": city["INCIDENTS"], "DATE_FIELD": "date"}


def in_districts(city):
    return dated(city) | {"AREAS": city["AREAS"], "AREA_ID": "district"}


def usual_inputs(algorithm, city):
    return importlib.import_module(f"{__name__}.{ALGORITHMS.get(algorithm, 'models')}").inputs(city)[algorithm]
