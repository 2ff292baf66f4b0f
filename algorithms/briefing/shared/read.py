"""The steps that both documents run in the same way."""

from ...layers.blocks import shared_names
from ...layers.documents import Step
from ...trips.trip_flows.algorithm import TripFlows

TRIPS_STEP = Step(
    TripFlows,
    needs=("TRIPS", "AREAS"),
    without=tuple(shared_names()),
    renamed={"TRIPS": "TRIPS", "ZONES": "AREAS", "ZONE_ID": "AREA_ID", "AREA_NAME": "AREA_NAME"},
)
