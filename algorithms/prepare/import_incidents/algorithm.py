from collections.abc import Callable
from functools import partial
from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingParameterCrs, QgsProcessingParameterFile

from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...core.errors import listed
from ...layers import blocks
from ...layers.parameters import POINTS, advanced, flag, helped, layer_output, number_output, table_output, text
from ...layers.results import Layer


class ImportIncidents(Algorithm):
    title = "Import incidents"
    keywords = "csv, zip, folder, excel, export, merge, encoding, clean, monthly files"
    summary = """Do your incidents come as exports that QGIS does not read as they are?

    Turns a file, a zip or a folder of exports into one layer of points with a field called date, which every other
    tool reads quickly. It finds the columns of dates and places, counts once a row that two files repeat, and
    accounts for every row of every file.

    When next month's file arrives, put it in the folder and run this again."""

    def inputs(self) -> Inputs:
        return [
            helped(
                QgsProcessingParameterFile("SOURCE", "File, zip or folder"),
                "Text files, workbooks, JSON or map layers. For a folder, type or paste its path.",
            ),
            text(
                "DATE_FIELDS",
                "Date columns",
                "Names with commas between: one column, date and time, or year to minute. Empty: found from the data.",
            ),
            text("X_FIELD", "X or longitude column", "Empty: the layer's own points, or a column such as longitude."),
            text("Y_FIELD", "Y or latitude column", "Empty: the layer's own points, or a column such as latitude."),
            helped(
                QgsProcessingParameterCrs("CRS", "CRS of X and Y", optional=True),
                "Not needed for longitude and latitude in WGS 84.",
            ),
            text(
                "ID_FIELD",
                "Incident id column",
                "A newer export's rows of an id replace an older export's. Empty: a case number, if the files bear "
                "it out.",
            ),
            text(
                "ENCODING", "Encoding", "Of text files that are not UTF-8, such as windows-1252, shift_jis or utf-16."
            ),
            *advanced(
                text(
                    "FILES",
                    "Only files named",
                    "In a zip or folder: patterns with commas between, such as *-street.csv. One that starts with ! "
                    "leaves files out.",
                ),
                blocks.time_zone(),
                blocks.date_format(),
                text(
                    "SAME_COLUMNS",
                    "Columns that were renamed",
                    "Names that are one column, such as type=offense, beat=zone. The first name of each is kept.",
                ),
                text(
                    "END_FIELDS",
                    "End date columns",
                    "The latest that it can have happened: a column, or date and time. Empty: found from the data.",
                ),
                text(
                    "REPORTED_FIELDS",
                    "Report date columns",
                    "When it entered the records: a column, or date and time. Empty: found from the data.",
                ),
                flag(
                    "ALLOW_LOSS",
                    "Let rows of the last import go",
                    "Off: the run stops if the GeoPackage holds rows whose exports are no longer in the folder.",
                ),
            ),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output(
                "OUTPUT",
                "Incidents",
                "Points with date, any end_date and report_date, and the files' own columns. A row with no location "
                "has no point, and still counts in totals.",
                POINTS,
            ),
            table_output("REJECTED", "Rows left out", "The rows that were not used, each with its file and reason."),
            number_output("USED", "Rows used"),
            number_output("DROPPED", "Rows left out"),
        ]

    def checkParameterValues(self, parameters: dict[str, Any], context: QgsProcessingContext) -> tuple[bool, str]:
        """QGIS has no parameter for a file or a folder, and would refuse a folder. The reader checks the path."""
        return super().checkParameterValues(parameters | {"SOURCE": parameters.get("SOURCE") and __file__}, context)

    def analyse(self, run: Run) -> Result:
        from . import read, report

        request, target = read.Request.of(run), read.target_of(run)
        outputs: dict[str, Callable[[], Layer]] = {"OUTPUT": lambda: Layer("Incidents", {}, is_stored=True)}
        ledger = (
            read.current_ledger(request, target, run.output_paths) if target and not run.given("REJECTED") else None
        )
        if ledger is None:
            from . import layers

            intake = read.take_in(run, request, target, run.progress)
            ledger = intake.imported.ledger
            outputs = {
                "OUTPUT": lambda: layers.incidents(intake.imported, intake.crs, intake.manifest.as_metadata()),
                "REJECTED": lambda: layers.rejected(intake.imported),
            }
        else:
            run.feedback.pushInfo("No export is new or changed, so the table was left as it is.")
        read.tell(run, ledger)
        run.account, run.subject = ledger.account, listed((balance.name for balance in ledger.balances), 2)
        run.settle(run.account, run.subject)
        numbers = {"USED": ledger.kept, "DROPPED": sum(ledger.left_out.values())}
        return Result(partial(report.findings, ledger), outputs, numbers, found=ledger)
