"""Tools that count in cells, on a city whose crime lies in a few clusters, beside the same tool on an even city.

Most cells of the uneven city are silent in most months, so any work done for each silence shows in the ratio.
"""

from large_inputs import even_million, uneven_million
from measure import WORK, row, seconds

from support.running import run

TOOLS = ("countincidents", "compareperiods", "compstat", "emerginghotspots", "areahotspots", "forecastcounts")


def main(*names):
    (even, _), (uneven, cells) = even_million(), uneven_million()
    for name in names or TOOLS:
        settings = {"DATE_FIELD": "date", "AREAS": cells, "OUTPUT": WORK / "uneven.gpkg"}
        theirs, ours = (
            seconds(lambda name=name, inputs=settings | {"INCIDENTS": incidents}: run(name, "STATISTICS", **inputs), 2)
            for incidents in (even, uneven)
        )
        row(name, ours, peer_name="an even city", theirs=theirs)
