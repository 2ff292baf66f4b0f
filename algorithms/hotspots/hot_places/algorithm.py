from functools import cache

from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import SHAPES, advanced, integer, layer_output, metres, number, number_output, raster_output


class HotPlaces(Algorithm):
    title = "Hot places"
    keywords = "hot spot, hotspot, heat map, kernel density, top locations, street segment, harm, repeat address"
    summary = """Where was the crime in the last days, or in any run of days?

    Lists the places that held most incidents, each small enough to patrol on foot: its name, count and share, what
    is usual for it, whether it is chronic or new, its offences and its busiest hours. It marks the places that may
    well be chance, and maps the plain density of those days.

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
        from ...core.house_style import distance
        from ...core.methods.hotspots.hot_places import Density, hot_places
        from . import layers, report
        from .read import read_search

        search = read_search(run)
        gazetteer = search.rows.gazetteer
        found = hot_places(
            search.incidents,
            search.spans,
            most=run.integer("COUNT"),
            patches=search.patches,
            sensitive=search.sensitive,
            list_households=gazetteer.exact_addresses,
            progress=run.progress,
        )
        said = cache(lambda: layers.words(found, gazetteer, search.addresses, search.rows.noun))

        def density(*, by_block: bool) -> Density:
            surface = found.density(run.number("BANDWIDTH"), by_block=by_block)
            cell = distance(surface.grid.cell_size)
            run.note(f"The density's bandwidth is {distance(surface.bandwidth)}, on cells of {cell}.")
            return surface

        return Result(
            lambda: report.findings(found, said(), density(by_block=True)),
            {
                "OUTPUT": lambda: layers.places(found, said()),
                "DENSITY": lambda: layers.density(found, density(by_block=False)),
            },
            {"SHARE": found.share},
        )
