from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers.parameters import LINES, SHAPES, layer_output, number_output
from ..shared import parameters


class TripFlows(Algorithm):
    title = "Map offenders' trips"
    keywords = "journey to crime, flow map, origin destination, desire lines, distance"
    summary = """Where do offenders travel from and to, and how far?

    Counts the trips between each pair of zones and draws the strongest flows as arrows. It also gives each zone's
    departures, arrivals and trips within it, and the distances travelled.

    Lines run between the zones' centres. No output holds an offender's id or home address."""

    def inputs(self) -> Inputs:
        return parameters.trips()

    def outputs(self) -> Outputs:
        return [
            layer_output(
                "OUTPUT",
                "Flows",
                "A line for each pair of zones with trips: origin, destination, trips. The strongest are drawn.",
                LINES,
            ),
            layer_output("ZONE_TOTALS", "Trips by zone", "The zones, with departures, arrivals and within.", SHAPES),
            number_output("TOTAL_TRIPS", "Trips"),
            number_output("WITHIN_SHARE", "Share of trips within a zone"),
            number_output("MEDIAN_DISTANCE", "Median distance (metres)"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.trips.trip_flows import trip_flows
        from ..shared.read.trips import read_trips
        from . import layers, report

        rows = read_trips(run)
        rows.settle(run)
        zones, km = rows.zones, None if rows.km is None else rows.km[rows.account.used]
        flows = trip_flows(rows.trips(), zones.centres, zones.km2, km)
        outputs = {"OUTPUT": lambda: layers.lines(zones, flows), "ZONE_TOTALS": lambda: layers.totals(zones, flows)}
        return Result(lambda: report.findings(zones, flows), outputs, report.headline(flows), found=flows)
