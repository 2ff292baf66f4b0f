from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import SHAPES, advanced, field, layer_output, metres, number_output, source, table_output


class Concentration(Algorithm):
    title = "Concentration at places"
    keywords = "Lorenz, Gini, street segment, repeat address, law of crime concentration, 80-20"
    summary = """How few places hold most of the incidents?

    Ranks addresses, street segments or areas by their incidents, and finds those that hold a quarter, a half and
    80% of them. Where places outnumber incidents, even chance looks concentrated, so each figure stands beside what
    chance alone gives.

    With no places or areas, each distinct location of the incidents is an address."""

    def inputs(self) -> Inputs:
        return [
            *blocks.incidents(date_optional=True),
            source(
                "PLACES",
                "Addresses or street segments",
                "Points, lines or polygons, with or without incidents. Each incident goes to the nearest.",
                SHAPES,
            ),
            *blocks.areas(),
            *advanced(
                field(
                    "PLACE_NAME",
                    "Name of the places",
                    "What the report calls each place. A building is named only with EXACT_ADDRESSES.",
                    "PLACES",
                ),
                metres(
                    "SNAP_DISTANCE", "Furthest from a place", "Incidents further from every place are left out.", 100
                ),
            ),
            *blocks.simulations(),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output("OUTPUT", "Places by rank", "Each place's rank, count and cumulative share.", SHAPES),
            table_output("TABLE", "Places needed", "How many places hold each share of incidents, and by chance."),
            number_output("GINI", "Gini coefficient"),
            number_output("GINI_CHANCE", "Gini coefficient by chance alone"),
            number_output("SHARE_FOR_HALF", "Share of places that hold half the incidents"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.hotspots.concentration import HALF, concentration
        from . import layers, report
        from .read import read_places

        places = read_places(run)
        found = concentration(
            places.counts, run.integer("SIMULATIONS"), run.random(), run.progress, all_places=places.complete
        )
        return Result(
            lambda: report.findings(places, found),
            {"OUTPUT": lambda: layers.ranked(places, found), "TABLE": lambda: layers.needed(found)},
            {
                "GINI": found.gini.value,
                "GINI_CHANCE": found.chance_gini.value,
                "SHARE_FOR_HALF": found.needed_share.value[HALF],
            },
        )
