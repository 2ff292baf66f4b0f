from dataclasses import replace

from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import (
    SHAPES,
    TABLE,
    advanced,
    field,
    flag,
    layer_output,
    metres,
    number,
    number_output,
    source,
)
from ..shared import parameters


class LikelyOrigins(Algorithm):
    title = "Rank likely home zones for a series"
    keywords = "geographic profiling, journey to crime, linked offences, series, anchor point"
    summary = """From which zones is a series of linked offences most likely to have come?

    Learns from solved cases how offenders travel, and gives each zone its chance of being the origin of the series.
    The ranking is tested on offenders whom the model never saw, beside a ranking by distance alone.

    With no solved trips, the linked offences alone are enough for a rough ranking. It goes by the median trip that
    you give, or else by the published trips of burglars in Tokyo.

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
            *parameters.trips(optional=True),
            metres(
                "MEDIAN_TRIP",
                "Without trips: median trip",
                "Half of such offenders' trips from home are shorter than this. Empty: 2,810 m, as published for "
                "residential burglars in Tokyo.",
            ),
            *parameters.model(within_optional=False),
            *advanced(
                field("SERIES_ZONE_FIELD", "Linked offences: zone field", "Places them by key.", "SERIES"),
                metres(
                    "LONG_TRIP",
                    "Without trips: upper quartile of the trips",
                    "Three in four trips are shorter than this. Empty: 2.65 times the median, from the spread of the "
                    "Tokyo trips.",
                ),
                field(
                    "HOMES_FIELD",
                    "Without trips: homes or people in each zone",
                    "A zone starts as likelier for having more. Without it, for being larger.",
                    "ZONES",
                ),
                *(parameter for parameter in blocks.incidents() if parameter.name() in ("STREETS", "STREET_NAME")),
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
                    "offenders' series, or 0.5 without trips.",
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
        from . import layers, read, report

        if not run.given("TRIPS"):
            return self._analyse_without_trips(run)
        read.refuse_rough_inputs(run)
        rows = read_trips(run)
        specification = read_specification(run, rows, needs_within=True)
        origins = likely_origins(
            rows.settle(run),
            specification,
            read.series_in_zones(run, rows.zones, specification.left_out).zone,
            rows.zones.sizes,
            known_homes=run.flag("KNOWN_HOMES"),
            dependence=run.number("DEPENDENCE") if run.given("DEPENDENCE") else None,
            seed=run.integer("SEED"),
            progress=run.progress,
        )
        note_dropped(run, {"": origins.model})
        outputs = {"OUTPUT": lambda: layers.chances(rows.zones, origins)}
        return Result(lambda: report.findings(rows.zones, origins), outputs, report.headline(origins), found=origins)

    def _analyse_without_trips(self, run: Run) -> Result:
        from ...core.methods.trips.rough_origins import ROUGH_DEPENDENCE, rough_origins, trip_lengths
        from ..shared.read.zones import read_zones
        from . import layers, read, report
        from .report import rough

        read.refuse_model_inputs(run)
        lengths = trip_lengths(run.number("MEDIAN_TRIP") or None, run.number("LONG_TRIP") or None)
        given = read_zones(run) if run.given("ZONES") else None
        series = None if given is None else read.series_in_zones(run, given)
        origins = rough_origins(
            read.series_points(run) if series is None else series.xy,
            lengths,
            zones=None if given is None else read.home_zones(run, given),
            dependence=run.number("DEPENDENCE") if run.given("DEPENDENCE") else ROUGH_DEPENDENCE,
            progress=run.progress,
        )
        if series is not None:
            origins = replace(origins, offences=series.by_zone)
        zones = given or read.squares(run, origins)
        outputs = {"OUTPUT": lambda: layers.chances(zones, origins)}
        return Result(lambda: rough.findings(zones, origins), outputs, report.headline(origins), found=origins)
