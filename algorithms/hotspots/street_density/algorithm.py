from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import LINES, advanced, choice, layer_output, metres, number_output


class StreetDensity(Algorithm):
    title = "Map crime along streets"
    keywords = "network kernel density, NKDE, street segments, lixels, equal split, roads, hot streets"
    summary = """Along which streets is the crime?

    Puts each incident on its nearest street, counts them on short pieces, and smooths the counts along the network
    with the equal-split kernels of Okabe, Satoh and Sugihara (2009). Density does not leak across a river or a block
    of houses, and junctions get no more than their share.

    The streets need no cleaning: crossings are joined and small gaps closed. Incidents far from any street are
    counted as left out."""

    def inputs(self) -> Inputs:
        return [
            *blocks.incidents(date_optional=True, streets="required"),
            metres("BANDWIDTH", "Bandwidth", "How far along the streets an incident is spread. Empty: 150."),
            metres(
                "LENGTH", "Length of the pieces", "At most this long. 0 keeps each line whole, with its fields.", 50
            ),
            *advanced(
                choice(
                    "METHOD",
                    "Kernel",
                    "discontinuous: at a junction the density is divided among the streets that lead on. continuous: "
                    "some is also taken back from the street that it came by, so that it has no step there.",
                    ("discontinuous", "continuous"),
                ),
                metres("MAX_DISTANCE", "Furthest from a street", "Incidents further away are left out. Empty: 200."),
                choice(
                    "CROSSINGS",
                    "Lines that cross with no shared vertex",
                    "auto: they are junctions, unless the layer is drawn with its junctions and has few such "
                    "crossings, which are then bridges or tunnels.",
                    ("auto", "junctions", "bridges"),
                ),
                *blocks.outlines(),
            ),
            *blocks.weights(),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output("OUTPUT", "Crime along streets", "Lines with count, and density per km at the middle.", LINES),
            number_output("USED", "Incidents on the streets"),
            number_output("FAR", "Incidents far from any street"),
            number_output("MAX_DENSITY", "Highest density (per km of street)"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.hotspots.street_density import street_density
        from ...layers.reading.categories import read_weights
        from . import layers, read, report

        settings = read.settings(run)
        incidents = read.located_incidents(run)
        checked = incidents.checked(weights=read_weights(run, incidents))
        streets = read.streets(run)  # after the incidents have chosen the working CRS, as these may span a country
        found = street_density(streets.shapes, checked, settings, run.progress)
        read.account_for(run, incidents, found)
        outputs = {"OUTPUT": lambda: layers.lines(streets, found)}
        return Result(lambda: report.findings(incidents.gazetteer, found), outputs, report.headline(found))
