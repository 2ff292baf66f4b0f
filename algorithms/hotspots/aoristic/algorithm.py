from functools import cache

from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import advanced, field, layer_output, number_output, table_output, text


class Aoristic(Algorithm):
    title = "Time of day and week (aoristic)"
    keywords = "time window, hour, weekday, shift, data clock, temporal"
    summary = """On which days and at what hours do incidents happen?

    Many incidents are known only to lie between two times, such as leaving home and coming back. Each is spread
    evenly over its window, and the shares are added up by weekday and hour: overall, by category and by area.

    The date field is the window's start. An incident with no end counts in its starting hour. Locations are
    needed only for the map: a beat column is enough for the table of areas by shift."""
    uses_beats = True

    def inputs(self) -> Inputs:
        return [
            *blocks.incidents(),
            field("END_FIELD", "End date field", "The latest that each incident could have happened.", "INCIDENTS"),
            *blocks.categories("Also shows each category, such as the offence."),
            *blocks.areas(),
            text("SHIFTS", "Shifts begin at", "The whole hours at which the shifts begin.", "7, 15, 23"),
            *advanced(
                field(
                    "END_TIME_FIELD",
                    "End time field",
                    "The end's time of day, if it has a field of its own. With no end date, it is the first such time "
                    "after the start.",
                    "INCIDENTS",
                ),
            ),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output(
                "OUTPUT",
                "Busiest hours by area",
                "Each area's incidents by part of the day, and its busiest hours. One plain row if there are no "
                "locations.",
            ),
            table_output("TABLE", "Weekday by hour", "168 rows: weekday (1 is Monday), hour and weight.", usual=True),
            table_output("CATEGORY_TABLE", "Weekday by hour, by category", "The same for each category."),
            table_output("AREA_TABLE", "Weekday by hour, by area", "The same for each area."),
            table_output(
                "SHIFT_TABLE", "Area by shift", "A row for each area and shift, with its incidents and share."
            ),
            number_output("PEAK_HOUR", "First of the busiest four hours"),
            number_output("PEAK_SHARE", "Share of incidents in those hours"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.hotspots.aoristic import aoristic
        from ...core.methods.hotspots.shifts import Shifts
        from ...layers.reading.categories import read_categories
        from . import layers, read, report

        shifts = Shifts.from_text(run.text("SHIFTS"))
        incidents = read.timed_incidents(run)
        found = aoristic(read.windows(run, incidents), read_categories(run, incidents), run.progress)

        @cache
        def mapped() -> layers.Mapped:
            areas, area = read.areas(run, incidents)
            return layers.Mapped(areas, found.by_area(area, len(areas)) if areas else found.overall)

        return Result(
            lambda: report.findings(found, mapped(), shifts, incidents.noun),
            {
                "OUTPUT": lambda: layers.peaks(mapped()),
                "TABLE": lambda: layers.table(found),
                "CATEGORY_TABLE": lambda: layers.category_table(found),
                "AREA_TABLE": lambda: layers.area_table(mapped()),
                "SHIFT_TABLE": lambda: layers.shift_table(mapped(), shifts),
            },
            {"PEAK_HOUR": found.overall.first_hour[0], "PEAK_SHARE": found.overall.share[0]},
        )
