from functools import cache

from qgis.core import QgsProcessingParameterPoint

from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import (
    POINTS,
    SHAPES,
    advanced,
    date,
    field,
    helped,
    integer,
    layer_output,
    metres,
    number_output,
    source,
    table_output,
    text,
)


class PlaceProfile(Algorithm):
    title = "Place profile"
    keywords = "address, location history, problem profile, premises, repeat location, radius, buffer, click"
    summary = """What is going on at this place?

    Give a point on the map, an address, or a layer of places. Each gets its count by offence against its own past,
    its surroundings and the city; its trend, and any step in it; its days and hours; its rank among places of its
    size; its repeat locations; and the list of its cases, on a map.

    An address is looked up among your own records. With the first day of an operation, the profile also says whether
    crime fell against like places."""

    def inputs(self) -> Inputs:
        return [
            *blocks.incidents(),
            *blocks.categories("Gives the count of each offence."),
            helped(
                QgsProcessingParameterPoint("POINT", "A point", optional=True),
                "Click it on the map, or write x,y and its CRS, as in -87.63,41.88 [EPSG:4326].",
            ),
            text("ADDRESS", "Or an address", "An address, block or junction that your records hold."),
            source("PLACE", "Or a layer of places", "Points, lines or polygons. Each gets a profile.", SHAPES),
            metres(
                "RADIUS",
                "Radius",
                "How far from the place an incident still counts. Empty: 100 from a point or an address, 50 from a "
                "line, and nothing beyond a polygon.",
            ),
            integer("DAYS", "Days", "How many days to look at, up to the last.", 365, 1, 40_000),
            *advanced(
                field(
                    "PLACE_NAME",
                    "Name of the places",
                    "What the report calls each place. A building is named only with EXACT_ADDRESSES.",
                    "PLACE",
                ),
                date("OPERATION_START", "First day of an operation", "Adds the verdict on an operation at the place."),
                *blocks.outlines(),
            ),
            *blocks.seed(),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output("OUTPUT", "The place", "The ground of each place, with its count, change, rank and hours."),
            layer_output("CASES", "Its cases", "The incidents of those days, with their own fields.", POINTS),
            table_output("TABLE", "Counts by offence", "A row for each place and offence."),
            number_output("COUNT", "Incidents at the place in those days"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.cases.place_profile import distinct_count, place_profile
        from ...core.methods.patrol.evaluate_operation import evaluate_operation
        from ...core.progress import stages
        from . import layers, read, report

        asked = read.request(run)
        profiles = [
            place_profile(
                asked.city,
                shape,
                asked.places.radius if asked.places.radius and not run.given("RADIUS") else run.number("RADIUS"),
                known=known,
                sensitive=asked.sensitive,
                comparable=asked.comparable,
                seed=run.integer("SEED"),
            )
            for (shape, known), _ in stages(list(zip(asked.places.shapes, asked.known)), run.progress)
        ]
        operation = read.operation(run, asked, profiles)
        evaluation = cache(lambda: evaluate_operation(operation, run.progress) if operation else None)
        shown = cache(lambda: layers.Shown.of(asked.incidents, asked.offences, profiles, asked.places.names))
        return Result(
            lambda: report.findings(shown(), evaluation()),
            {
                "OUTPUT": lambda: layers.places(shown(), read.input_rows(run, asked.places, profiles)),
                "CASES": lambda: layers.cases(asked.incidents, profiles),
                "TABLE": lambda: layers.table(profiles),
            },
            {"COUNT": distinct_count(profiles)},
            parts=lambda: report.parts(shown(), evaluation()),
            found=profiles,
        )
