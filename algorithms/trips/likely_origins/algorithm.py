from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import SHAPES, TABLE, advanced, field, flag, layer_output, number, number_output, source
from ..shared import parameters


class LikelyOrigins(Algorithm):
    title = "Rank likely home zones for a series"
    keywords = "geographic profiling, journey to crime, linked offences, series, anchor point"
    summary = """From which zones is a series of linked offences most likely to have come?

    Learns from solved cases how offenders travel, and gives each zone its chance of being the origin of the series.
    The ranking is tested on offenders whom the model never saw, beside a ranking by distance alone.

    It ranks zones, to order an inquiry. It is no evidence about any person, and it assumes that the offender lives
    in one of the zones and travels as those who were caught did."""

    def inputs(self) -> Inputs:
        return [
            source(
                "SERIES",
                "Linked offences",
                "The offences thought to be one offender's: points, or a table with each one's zone. Select them in "
                "a larger layer and tick Selected features only.",
                TABLE,
                optional=False,
            ),
            *parameters.trips(),
            *parameters.model(within_optional=False),
            *advanced(
                field("SERIES_ZONE_FIELD", "Linked offences: zone field", "Places them by key.", "SERIES"),
                flag(
                    "KNOWN_HOMES",
                    "Use where known offenders live",
                    "Where the trips name offenders, zones where many live start as likelier than the model alone "
                    "says.",
                    True,
                ),
                number(
                    "DEPENDENCE",
                    "Dependence within a series",
                    "0: each offence is fresh evidence. 1: all of them count as one. Empty: learnt from known "
                    "offenders' series.",
                    None,
                    0,
                    1,
                ),
            ),
            *blocks.seed(),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output("OUTPUT", "Likely home zones", "The zones, with probability, rank and search_order.", SHAPES),
            number_output("TOP_PROBABILITY", "Chance of the likeliest zone"),
            number_output("SEARCH_SHARE", "Mean share of the area to search, on held-out offenders"),
            number_output("SEARCH_SHARE_DISTANCE", "The same by distance alone"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.trips.likely_origins import likely_origins
        from ..shared.read.specification import note_dropped, read_specification
        from ..shared.read.trips import read_trips
        from . import layers, report
        from .read import read_series

        rows = read_trips(run)
        specification = read_specification(run, rows, needs_within=True)
        origins = likely_origins(
            rows.settle(run),
            specification,
            read_series(run, rows.zones, specification),
            rows.zones.sizes,
            run.random(),
            known_homes=run.flag("KNOWN_HOMES"),
            dependence=run.number("DEPENDENCE") if run.given("DEPENDENCE") else None,
            progress=run.progress,
        )
        note_dropped(run, {"": origins.model})
        outputs = {"OUTPUT": lambda: layers.chances(rows.zones, origins)}
        return Result(lambda: report.findings(rows.zones, origins), outputs, report.headline(origins))
