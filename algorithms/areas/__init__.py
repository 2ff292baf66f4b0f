"""The toolbox group and its algorithms."""

from .area_hot_spots import AreaHotSpots
from .area_typology import AreaTypology
from .classify_incidents import ClassifyIncidents
from .forecast_counts import ForecastCounts
from .forecast_rates import ForecastRates
from .intervention_multiplier import InterventionMultiplier

TITLE = "Areas and forecasts"
ALGORITHMS = (AreaHotSpots, AreaTypology, ForecastCounts, ForecastRates, InterventionMultiplier, ClassifyIncidents)
