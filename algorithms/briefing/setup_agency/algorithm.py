from typing import Any, get_args

from qgis.core import QgsProcessingContext, QgsProcessingParameterFile

from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...core.house_style import Clock, DateOrder, Paper, Units
from ...core.time.periods import WEEKDAYS
from ...layers import blocks
from ...layers.parameters import (
    Parameter,
    advanced,
    file_output,
    flag,
    helped,
    optional,
    optional_choice,
    table_output,
    text,
)
from ...prepare.import_incidents.algorithm import ImportIncidents

_OF_ONE_RUN = ("FILTER", "START", "END", "EXACT_ADDRESSES", "CELL_SIZE", "GRID")
_IN_VIEW = ("SOURCE", "INCIDENTS", "AREAS", "STREETS")


class SetupAgency(Algorithm):
    title = "Set up my agency"
    keywords = "start, configure, settings, profile, columns, offences, check, data quality"
    summary = """Where are your records, and how should your reports look?

    Give a folder of exports, or a layer, and the agency's name. It works out which column is which and how the
    offences group, checks the records month by month, and saves all that in one file.

    Every other tool takes that file as AGENCY, and then needs nothing else. Whatever you leave empty here is guessed,
    and the report shows each guess. To change the file later, give it here as AGENCY."""
    fills_empty_parameters = False

    def inputs(self) -> Inputs:
        logo = QgsProcessingParameterFile("LOGO", "Logo", optional=True, fileFilter="Pictures (*.png *.jpg *.jpeg)")
        records = _records()
        return [
            *(records.pop(name) for name in _IN_VIEW),
            text("NAME", "Name of the agency", "It heads every report."),
            helped(logo, "A picture for the head of every report."),
            optional_choice(
                "UNITS", "Units", "us: feet and miles. Empty: by where the incidents are.", get_args(Units)
            ),
            optional_choice("CLOCK", "Clock", "18:00 or 6 pm. Empty: by where the incidents are.", get_args(Clock)),
            optional_choice(
                "DATES", "Dates", "12 Jun or Jun 12. Empty: by where the incidents are.", get_args(DateOrder)
            ),
            optional_choice(
                "WEEK_ENDS", "The week ends on", "Empty: on the last day that the records cover.", WEEKDAYS
            ),
            optional_choice("PAPER", "Paper", "Of the PDFs. Empty: by where the incidents are.", get_args(Paper)),
            *advanced(
                *records.values(),
                text("HOUSE_NUMBER_FIELD", "House number column", "Where the address field holds only the street."),
                text("UNUSED_ROLES", "Roles to leave empty", "Such as id, count. They are then not guessed."),
                text(
                    "FORGET",
                    "What to drop from the agency's file",
                    "Such as areas, logo, encoding. With columns, every role is guessed afresh.",
                ),
                flag("SAMPLE_ONLY", "Only sample the records", "Nothing is set up, and only the preview is written."),
            ),
        ]

    def outputs(self) -> Outputs:
        return [
            file_output(
                "OUTPUT",
                "The agency's file",
                "Give it to any tool as AGENCY. Exports are taken into a GeoPackage beside it.",
                "JSON files (*.json)",
            ),
            table_output(
                "OFFENCE_TABLE",
                "Offence table",
                "Each label's group, section, harm and flags. Edit it, and give it back as OFFENCES.",
                usual=True,
            ),
            *advanced(
                file_output(
                    "PREVIEW",
                    "Preview",
                    "What the set-up window shows: the guess and some points, or the files and some rows.",
                    "JSON files (*.json)",
                    usual=False,
                )
            ),
        ]

    def checkParameterValues(self, parameters: dict[str, Any], context: QgsProcessingContext) -> tuple[bool, str]:
        """QGIS has no parameter for a file or a folder, and would refuse a folder. The reader checks the path."""
        return super().checkParameterValues(parameters | {"SOURCE": None}, context)

    def analyse(self, run: Run) -> Result:
        from ...core.house_style import following
        from . import layers, report
        from .read import agency_file, set_up
        from .read.preview import first_look, preview

        if run.flag("SAMPLE_ONLY"):
            look = first_look(run)
            return Result(report.only_sampled, {"PREVIEW": lambda: look})
        found = set_up(run)
        run.style = found.agency.style
        with following(run.style):
            findings, summary = report.findings(found), report.summary(found)
        outputs = {
            "OUTPUT": lambda: agency_file(run, found.agency),
            "OFFENCE_TABLE": lambda: layers.offences(found),
            "PREVIEW": lambda: preview(run, found, summary),
        }
        return Result(lambda: findings, outputs)  # type: ignore[arg-type]


def _records() -> dict[str, Parameter]:
    """The shared inputs and the import's. Where both have a name, the shared one serves either."""
    shared = [
        *blocks.incidents(streets="option"),
        *blocks.categories("The kind of each incident, such as the offence."),
        *blocks.areas(),
        *(parameter for parameter in blocks.attributes(covariates=False) if parameter.name() == "POPULATION"),
    ]
    found: dict[str, Parameter] = {}
    for parameter in (*shared, *ImportIncidents().inputs()):
        if parameter.name() not in _OF_ONE_RUN:
            found.setdefault(parameter.name(), optional(parameter))
    return found
