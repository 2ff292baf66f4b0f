from functools import partial

from qgis.core import QgsCoordinateReferenceSystem

from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import LINES, POINTS, choice, layer_output, table_output


class SampleCity(Algorithm):
    title = "Make a sample city (simulated)"
    keywords = "demo, example, tutorial, test data, simulation"
    summary = """Do you want data to try the tools on?

    Makes a simulated town with five years of incidents, districts, streets, a census, offenders' trips, buildings and
    places. Nothing in it is real.

    Known truths are planted in it, such as a rising district and near repeats. Its report lists them, so that
    you can check what each tool finds."""

    def inputs(self) -> Inputs:
        sizes = "small: about 5,000 incidents in 24 districts. medium: 30,000 in 48. large: 300,000 in 180."
        return [choice("SIZE", "Size", sizes, ("small", "medium", "large"), "medium"), *blocks.seed()]

    def outputs(self) -> Outputs:
        return [
            layer_output(
                "INCIDENTS",
                "Simulated incidents",
                "Points with date, date_end, type, premises, district and address.",
                POINTS,
            ),
            layer_output(
                "AREAS",
                "Simulated districts",
                "Polygons with district, name, population, deprivation, renting and planted.",
            ),
            table_output(
                "CENSUS", "Simulated census", "Population, deprivation and renting by district and year.", usual=True
            ),
            layer_output(
                "TRIPS",
                "Simulated trips",
                "Lines from home to offence, with offender, origin and destination.",
                LINES,
                usual=False,
            ),
            layer_output("BUILDINGS", "Simulated buildings", "Footprints with floors and use.", usual=False),
            layer_output(
                "PLACES", "Simulated places", "Shops, bars, bus stations and schools, by kind.", POINTS, usual=False
            ),
            layer_output("STREETS", "Simulated streets", "Lines with a name.", LINES),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.prepare.sample.town import CRS
        from ...core.methods.prepare.sample_city import Size, make_city
        from . import layers, report

        city = make_city(run.choice("SIZE", Size), run.integer("SEED"), run.progress)
        run.shared.crs, run.subject = (
            QgsCoordinateReferenceSystem(CRS),
            "Simulated data: no real place, person or crime",
        )
        builders = {
            "INCIDENTS": layers.incidents,
            "AREAS": layers.districts,
            "CENSUS": layers.census,
            "TRIPS": layers.trips,
            "BUILDINGS": layers.buildings,
            "PLACES": layers.places,
            "STREETS": layers.streets,
        }
        return Result(lambda: report.findings(city), {name: partial(build, city) for name, build in builders.items()})
