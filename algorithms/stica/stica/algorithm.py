from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import (
    POLYGONS,
    TABLE,
    advanced,
    choice,
    field,
    integer,
    layer_output,
    raster_output,
    source,
    table_output,
    text,
)
from ..shared import parameters


class Stica(Algorithm):
    title = "Find zones and their rhythms (STICA)"
    keywords = "STICA, cluster, k-median, seasonality, peak, kernel density, time series, hours, shifts, nightlife"
    summary = """Which places are alike over time, and which have a rhythm of their own?

    Maps the density in each period, and groups the cells, or your areas, whose curves are alike into zones. A zone
    that differs from another all the time points to something stable, such as its buildings. One that differs in a
    few periods points to something passing, such as a holiday.

    The report shows each zone's curve and abnormal periods, and how zones split as their number grows. It calls a
    pattern a rhythm only if it comes back in years that the zone was not drawn from.

    With curves over the week, it groups places by their hours instead, and gives the shift that each zone needs."""

    def inputs(self) -> Inputs:
        return [
            *parameters.surface(),
            text(
                "CLUSTERS",
                "Numbers of zones",
                "One or several, such as 4,5,6. The report leads with the smallest.",
                "4,5,6",
            ),
            choice(
                "CYCLE",
                "Curves over",
                "none: the periods, one after another. week: the hours of the week, which tells nightlife, shopping "
                "and home streets apart and gives the shift that each needs. It needs times of day, and does not use "
                "the period, the grouping, pooling or the repeats.",
                ("none", "week"),
            ),
            *blocks.categories("For zones by the hours of the week: the offences that each zone is described by."),
            choice(
                "CLUSTER_BY",
                "Group cells by",
                "density: how high the curve is and how it moves. shape: only how it moves, so that busy and quiet "
                "places with the same rhythm share a zone.",
                ("density", "shape"),
            ),
            parameters.pooling(),
            choice(
                "ZONE_FROM",
                "Make zones of",
                "grid: the cells of a density surface. areas: your areas, by their counts for each km². Incidents that "
                "are joined by key always go by areas.",
                ("grid", "areas"),
            ),
            *advanced(
                *(parameter for parameter in blocks.areas() if parameter.name() == "AREA_FIELD"),
                source(
                    "SERIES", "Outside series", "A dated table, such as daily weather, to set against the peaks.", TABLE
                ),
                field("SERIES_DATE_FIELD", "Outside series: date", "Without it, a field called date.", "SERIES"),
                field(
                    "SERIES_FIELDS",
                    "Outside series: values",
                    "Each is averaged over each period.",
                    "SERIES",
                    several=True,
                ),
                source("BUILDINGS", "Buildings", "Footprints, drawn over the zones and measured in each.", POLYGONS),
                source("PLACES", "Places", "Points such as shops, drawn over the zones and counted in each.", TABLE),
                integer(
                    "RESAMPLES",
                    "Repeats to check the zones",
                    "How often the zones are drawn again from resampled incidents, and from shuffled dates. Peaks are "
                    "tested from 19 up; 0 skips both checks.",
                    20,
                    0,
                    9999,
                ),
            ),
            *parameters.search(),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output(
                "OUTPUT",
                "Zones",
                "A polygon for each k and zone, or your areas. The Styles menu switches between the k.",
            ),
            raster_output(
                "RASTER",
                "Zones as a raster",
                "A band for each k. Zone A is 1, B is 2, and so on. Not for areas.",
                usual=False,
            ),
            table_output(
                "TABLE", "Curves of the zones", "A row for each k, zone and period, with its centre and peak."
            ),
            table_output(
                "LINEAGE", "Lineage of the zones", "Where each zone comes from, and how it differs from each sibling."
            ),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.stica.stica import stica
        from ...core.methods.stica.zones import read_cluster_counts
        from ..shared.read import read_search
        from . import layers, read, report

        if read.by_the_hour(run):
            return self._analyse_week(run)
        counts, search = read_cluster_counts(run.text("CLUSTERS")), read_search(run)
        study, setting = read.study(run, search)
        series, overlays = read.outside_series(run, study), read.overlays(run, setting)
        found = stica(study, counts, search, run.integer("RESAMPLES"), run.progress)
        read.note_left_out(run, found, counts)
        return Result(
            lambda: report.findings(found, setting, series, overlays),
            {
                "OUTPUT": lambda: layers.polygons(found, setting),
                "RASTER": lambda: layers.raster(found),
                "TABLE": lambda: layers.curves(found, setting),
                "LINEAGE": lambda: layers.lineage(found),
            },
            parts=lambda: report.parts(found, setting),
            found=found,
        )

    def _analyse_week(self, run: Run) -> Result:
        from ...core.methods.stica.week_zones import week_zones
        from ...core.methods.stica.zones import read_cluster_counts
        from ...layers.reading.categories import sensitive_names
        from ..shared.read import read_search
        from . import read
        from .layers import week as layers
        from .report import week as report

        counts = read_cluster_counts(run.text("CLUSTERS"))
        study, setting = read.week_study(run)
        overlays, sensitive = read.overlays(run, setting), sensitive_names(run, list(study.offence_names))
        found = week_zones(study, counts, read_search(run), run.progress)
        read.note_left_out(run, found, counts)
        return Result(
            lambda: report.findings(found, setting, sensitive, overlays),
            {
                "OUTPUT": lambda: layers.polygons(found, setting),
                "RASTER": lambda: layers.raster(found),
                "TABLE": lambda: layers.curves(found),
                "LINEAGE": lambda: layers.lineage(found),
            },
            parts=lambda: report.parts(found, setting),
            found=found,
        )
