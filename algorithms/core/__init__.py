"""The methods of Crime Dynamics: arrays in, frozen dataclasses out. No QGIS, no Qt, no files.

`pip install` makes this folder the package `crime_dynamics`. Its public names are those in `__all__`, which
docs/python.md describes. Each is imported on first use, so that loading the plugin does not wait for scipy or pandas.
"""

from importlib import import_module
from typing import Any

_PUBLIC = {
    "errors": ["UserError"],
    "frames.incidents": ["incidents_from_frame"],
    "frames.panels": ["panel_from_incidents", "panel_from_counts", "panel_on_grid"],
    "frames.attributes": ["with_census"],
    "frames.sample": ["sample_city"],
    "methods.markov.join_counts": ["join_counts"],
    "methods.markov.spatial_markov": ["spatial_markov"],
    "methods.markov.joint_markov": ["joint_markov"],
    "methods.bayes.bayesian_trend": ["bayesian_trend"],
    "methods.stica.ground": ["grid_study"],
    "methods.stica.zones": ["ZoneSearch"],
    "methods.stica.stica": ["stica"],
    "methods.stica.stica_regression": ["stica_regression"],
    "methods.areas.area_hot_spots": ["area_hot_spots"],
    "methods.areas.area_typology": ["area_typology"],
    "methods.areas.forecast_counts": ["forecast_counts"],
    "methods.areas.forecast_rates": ["forecast_rates"],
    "methods.areas.intervention_multiplier": ["intervention_multiplier"],
    "methods.areas.classify_incidents": ["classify_incidents"],
    "methods.trips.flows": ["Trips"],
    "methods.trips.ladder": ["Specification"],
    "methods.trips.spatial_interaction": ["spatial_interaction"],
    "methods.change.space_time_scan": ["ScanSettings", "space_time_scan"],
}
_MODULE_OF = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULE_OF[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted(__all__)
