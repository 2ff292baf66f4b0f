from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import (
    POINTS,
    advanced,
    choice,
    integer,
    layer_output,
    metres,
    number,
    number_output,
    table_output,
)


class NearRepeat(Algorithm):
    title = "Near repeats"
    keywords = "Knox, repeat victimisation, space-time interaction, originator, chain, series"
    summary = """After an incident, is the risk raised nearby, how far and for how long?

    Counts pairs of incidents by distance and days apart, and compares each count with what shuffled dates give:
    the Knox table. The risk is raised only where an excess on different days fades with time. It then links
    incidents into chains, lists those still active, and maps the zones to watch next week, from recent incidents
    and each place's usual risk.

    Use one type of offence at a time, with dates known to the day."""

    def inputs(self) -> Inputs:
        return [
            *blocks.incidents(),
            *blocks.outlines(),
            number("DISTANCE_STEP", "Width of a distance band (metres)", "About the length of a block.", 100, 1, 1e5),
            integer("DISTANCE_BANDS", "Distance bands", "How many, besides the band for the same place.", 5, 1, 30),
            integer("DAY_STEP", "Width of a time band (days)", "With 7, the first band is 1 to 6 days.", 7, 1, 366),
            integer("DAY_BANDS", "Time bands", "How many, besides the band for the same day.", 4, 1, 30),
            *advanced(
                choice(
                    "METRIC",
                    "Distance measure",
                    "euclidean: in a straight line. manhattan: east-west plus north-south, for a street grid.",
                    ("euclidean", "manhattan"),
                ),
                metres(
                    "NEAR_DISTANCE",
                    "Chains and zones: distance under",
                    "Empty: as far as the table shows a raised risk.",
                ),
                integer(
                    "NEAR_DAYS",
                    "Chains and zones: days under",
                    "Empty: as long as the table shows a raised risk.",
                    None,
                    1,
                    3660,
                ),
            ),
            *blocks.simulations(),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output("OUTPUT", "Incidents by role", "Each incident with its role and chain.", POINTS),
            table_output("TABLE", "Knox table", "Observed and expected pairs in each band of distance and days."),
            layer_output(
                "ZONES", "Zones to watch", "The ground at highest risk in the week after the data's last day."
            ),
            number_output("RATIO", "Close pairs on different days, observed over expected"),
            number_output("RISK_METRES", "How far the risk is raised (NULL if it is not)"),
            number_output("RISK_DAYS", "For how many days the risk is raised (NULL if it is not)"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.patrol.near_repeat import near_repeat
        from ...layers.reading.private_rows import read_unlisted
        from . import layers, read, report

        incidents = read.read_rows(run)
        study = near_repeat(
            incidents.checked(private=read_unlisted(run, incidents)),
            read.read_settings(run),
            today=read.read_today(run, incidents),
            rng=run.random(),
            progress=run.progress,
        )
        read.note_choices(run, study)
        return Result(
            lambda: report.findings(study, incidents.gazetteer, incidents.ids[study.rows]),
            {
                "OUTPUT": lambda: layers.roles(study.chains, incidents, study.rows),
                "TABLE": lambda: layers.table(study.knox),
                "ZONES": lambda: layers.zones(study.zones, incidents.gazetteer.names(study.zones.shapes)),
            },
            report.headline(study),
            found=study,
        )
