from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import (
    POINTS,
    TABLE,
    advanced,
    field,
    flag,
    integer,
    layer_output,
    metres,
    number_output,
    source,
    text,
)


class SeriesBulletin(Algorithm):
    title = "Series bulletin"
    keywords = "series, pattern, linked cases, linkage, spree, modus operandi, next offence, patrol bulletin"
    summary = """Is this a series, and where and when would a next case be?

    Makes one page for patrol from three or more cases: a selection, the cases of an alert, or a near-repeat chain. It
    maps and lists them, says what they share, and gives a zone and a span of days for a next one.

    It also ranks the other incidents that may belong. Add or drop cases and run it again. It cannot tell whether one
    person did them, or whether there will be another."""

    def inputs(self) -> Inputs:
        return [
            source(
                "CASES",
                "Cases of the series",
                "Three or more, with the fields of the incidents. Select them among the incidents and tick Selected "
                "features only, or give the cases of Alerts or the incidents of Near repeats.",
                TABLE,
                optional=False,
            ),
            *blocks.incidents(),
            *blocks.categories("The kind of each incident. Only those of the cases' kinds are compared with them."),
            field(
                "MATCH_FIELDS",
                "Fields to match",
                "Traits that linked cases may share, such as the premises, the way in or the weapon.",
                "INCIDENTS",
                several=True,
            ),
            text("TITLE", "Title", "The bulletin's heading, such as the name of the series."),
            text("NOTE", "Note", "Your own words for the page, such as a description or whom to call."),
            integer(
                "SERIES",
                "Number of the alert or chain",
                "Where the cases are those of several alerts or chains. Empty: the first.",
                None,
            ),
            flag("HOME_ZONES", "Add a page of likely home zones", "A rough ranking of where to begin an inquiry."),
            *blocks.outlines(),
            *advanced(
                field("END_FIELD", "End date field", "The latest that each could have happened.", "INCIDENTS"),
                field(
                    "END_TIME_FIELD", "End time field", "Where the end's time of day has its own field.", "INCIDENTS"
                ),
                metres(
                    "MEDIAN_TRIP",
                    "Home zones: median trip",
                    "Half of such offenders' trips from home are shorter than this. Empty: as published for "
                    "residential burglars in Tokyo.",
                ),
            ),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output("OUTPUT", "Cases of the series", "With their own fields, numbered as on the page.", POINTS),
            layer_output("SIMILAR", "Incidents that may belong", "With their own fields, a rank and why.", POINTS),
            layer_output("ZONE", "Zones for a next case", "The circles with a 50% and an 80% chance of holding it."),
            number_output("COUNT", "Cases"),
            number_output("RADIUS", "Radius of the 80% zone (metres)"),
            number_output("DAYS", "Days after the last case in the 80% span (NULL if there is none)"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.cases.series_bulletin import series_bulletin
        from . import layers, read, report

        given = read.series(run)
        found = series_bulletin(
            given.cases.incidents.checked(),
            given.others.checked(),
            case_details=given.case_details,
            other_details=given.other_details,
            resolution=given.others.resolution,
        )
        run.progress(0.5)
        origins = read.home_zones(run, given)
        return Result(
            lambda: report.page(given, found),
            {
                "OUTPUT": lambda: layers.cases(given),
                "SIMILAR": lambda: layers.similar(given, found),
                "ZONE": lambda: layers.zones(found),
            },
            report.headline(given, found),
            parts=lambda: report.further_pages(given, found, origins),
            found=found,
            title=run.text("TITLE").strip(),
        )
