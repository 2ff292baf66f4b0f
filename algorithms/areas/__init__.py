"""The toolbox group and its algorithms."""

from .area_hot_spots import AreaHotSpots
from .forecast_counts import ForecastCounts

TITLE = "Areas and forecasts"
ALGORITHMS = (AreaHotSpots, ForecastCounts)
