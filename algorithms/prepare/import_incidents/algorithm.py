from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingParameterCrs, QgsProcessingParameterFile

from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import POINTS, advanced, helped, layer_output, number_output, table_output, text


class ImportIncidents(Algorithm):
    title = "Import incidents"
    keywords = "csv, zip, folder, excel, export, merge, encoding, clean, monthly files"
    summary = """Do your incidents come as exports that QGIS does not read as they are?

    Turns a file, a zip or a folder of exports into one layer of points with a field called date, which every other
    tool reads quickly. Columns are matched by name across the files, and a row that two files repeat counts once.

    When next month's file arrives, put it in the folder and run this again."""

    def inputs(self) -> Inputs:
        return [
            helped(
                QgsProcessingParameterFile("SOURCE", "File, zip or folder"),
                "Text files, workbooks or map layers. For a folder, type or paste its path.",
            ),
            text(
                "DATE_FIELDS",
                "Date columns",
                "Names with commas between: one column, date and time, or year to minute. Empty: a column called date.",
            ),
            text("X_FIELD", "X or longitude column", "Empty: the layer's own points, or a column such as longitude."),
            text("Y_FIELD", "Y or latitude column", "Empty: the layer's own points, or a column such as latitude."),
            helped(
                QgsProcessingParameterCrs("CRS", "CRS of X and Y", optional=True),
                "Not needed for longitude and latitude in WGS 84.",
            ),
            text("ID_FIELD", "Incident id column", "Of the rows with one id, the newest is kept."),
            text(
                "ENCODING", "Encoding", "Of text files that are not UTF-8, such as windows-1252, shift_jis or utf-16."
            ),
            *advanced(
                text("FILES", "Only files named", "In a zip or folder: a pattern such as *-street.csv."),
                blocks.time_zone(),
                blocks.date_format(),
            ),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output(
                "OUTPUT",
                "Incidents",
                "Points with date and the files' own columns. A row with no location has no point, and still counts "
                "in totals.",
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
        from ...core.methods.prepare.import_incidents import import_incidents
        from . import layers, report
        from .read import read_exports

        exports, settings, crs = read_exports(run)
        imported = import_incidents(exports, settings)
        run.account, run.subject = imported.account, ", ".join(export.name for export in exports[:3])
        run.settle(imported.account, run.subject)
        if imported.local.note or imported.local.doubt:
            run.note(imported.local.doubt or imported.local.note, warning=bool(imported.local.doubt))
        if imported.id_warning:
            run.note(imported.id_warning, warning=True)
        return Result(
            lambda: report.findings(imported),
            {"OUTPUT": lambda: layers.incidents(imported, crs), "REJECTED": lambda: layers.rejected(imported)},
            {"USED": len(imported.rows), "DROPPED": imported.account.dropped.sum()},
        )
