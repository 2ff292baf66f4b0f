from functools import cache

from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import SHAPES, advanced, integer, layer_output, metres, number, number_output, raster_output


class HotPlaces(Algorithm):
    title = "Hot places"
    keywords = "hot spot, hotspot, heat map, kernel density, top locations, street segment, harm, repeat address"
    summary = """Where was the crime in the last days, or in any run of days?

    Lists the places that held most incidents, each small enough to patrol on foot: its name, count and share, what
    is usual for it, whether it is chronic or new, its offences, its busiest hours and its repeat addresses. It also
    maps the plain density of those days.

    With streets, the places are stretches of street. With a weight or a table of harm, they are ranked by harm."""

    def inputs(self) -> Inputs:
        return [
            *blocks.incidents(streets="option"),
            integer(
                "DAYS",
                "Days",
                "How many days to look at, up to the last. Empty: all from the first day if that is set; otherwise 28, "
                "or up to a year where incidents are few.",
                None,
                1,
                40_000,
            ),
            integer("COUNT", "Number of places", "How many places to list.", 10, 1, 500),
            *blocks.categories("Gives each place's mix of offences."),
            *blocks.weights(),
            *blocks.outlines(),
            *advanced(
                number(
                    "PLACE_SIZE",
                    "Size of a place (metres)",
                    "The side of a square, or the longest piece of street. Those that touch join, up to four long.",
                    150,
                    30,
                    5000,
                ),
                metres("BANDWIDTH", "Bandwidth of the density", "How far an incident spreads. Empty: from the data."),
            ),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output("OUTPUT", "Hot places", "Each place's rank, name, count, share and usual count.", SHAPES),
            raster_output("DENSITY", "Density", "Incidents, or harm, per km² in those days.", usual=False),
            number_output("SHARE", "Share of the incidents that are in the places"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.hotspots.hot_places import Density, hot_places
        from . import layers, report
        from .read import read_cases

        incidents, cases, spans, patches, addresses = read_cases(run)
        found = hot_places(cases, spans, patches, run.integer("COUNT"), run.progress)
        places = cache(lambda: layers.places(found, incidents.gazetteer, addresses))

        @cache
        def density() -> Density:
            surface = found.density(run.number("BANDWIDTH"))
            run.note(f"The density's bandwidth is {surface.bandwidth:g} m, on cells of {surface.grid.cell_size:g} m.")
            return surface

        return Result(
            lambda: report.findings(found, places(), density()),
            {"OUTPUT": places, "DENSITY": lambda: layers.density(found, density())},
            {"SHARE": found.share},
        )
