"""The toolbox group and its algorithms."""

from .likely_origins import LikelyOrigins
from .spatial_interaction import SpatialInteraction
from .trip_flows import TripFlows

TITLE = "Offenders' trips"
ALGORITHMS = (TripFlows, SpatialInteraction, LikelyOrigins)
