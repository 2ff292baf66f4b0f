"""The run that every algorithm shares: check, analyse, write, style, show."""

import sys
from collections.abc import Sequence
from functools import partial
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from qgis import utils
from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputDefinition,
    QgsProcessingParameterDefinition,
)
from qgis.PyQt.QtCore import QThread, QTimer
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QApplication

from ..ui.desktop import dialogs, jobs
from .core.errors import Cancelled, UserError, without_secrets
from .core.house_style import following
from .layers import parameters as declare
from .layers.results import Result
from .layers.run import Run
from .layers.sources import Sources, open_sources
from .packages import missing_package, too_old

if TYPE_CHECKING:
    from ..ui.findings import Report
    from .layers.writing.delivery import Delivery

ICON = str(Path(__file__).parent.parent / "resources" / "icon.svg")
Inputs = Sequence[QgsProcessingParameterDefinition]
Outputs = Sequence[QgsProcessingParameterDefinition | QgsProcessingOutputDefinition]


class Algorithm(QgsProcessingAlgorithm):
    """An algorithm's id is its class name in lower case, and its group is the folder above its own."""

    title: ClassVar[str]
    summary: ClassVar[str]  # paragraphs for the dialog; the first is the question that it answers
    keywords: ClassVar[str] = ""
    layers_name_places: ClassVar[bool] = True  # or else only its report does
    uses_beats: ClassVar[bool] = False  # whether an agency's beats serve it better than a grid, with no polygons
    fills_empty_parameters: ClassVar[bool] = True  # from AGENCY, or else by the guess

    def inputs(self) -> Inputs:
        raise NotImplementedError

    def outputs(self) -> Outputs:
        """Layers, tables and headline numbers. REPORT, PDF and STATISTICS are added to them."""
        raise NotImplementedError

    def analyse(self, run: Run) -> Result:
        """Read, call the core, and say what to show. Writes nothing, and imports what it needs itself."""
        raise NotImplementedError

    def __init__(self) -> None:
        super().__init__()
        self._from_toolbox = False
        self._given: dict[str, Any] = {}
        self._sources: Sources = {}
        self._delivery: Delivery | None = None
        self._report: Report | None = None

    def name(self) -> str:
        return type(self).__name__.lower()

    def displayName(self) -> str:
        return self.title

    def groupId(self) -> str:
        return type(self).__module__.split(".")[-3]

    def group(self) -> str:
        return sys.modules[type(self).__module__.rsplit(".", 2)[0]].TITLE

    def tags(self) -> list[str]:
        return ["crime", *filter(None, self.keywords.split(", "))]

    def icon(self) -> QIcon:
        return QIcon(ICON)

    def svgIconPath(self) -> str:
        return ICON

    def paragraphs(self) -> list[str]:
        return [" ".join(paragraph.split()) for paragraph in self.summary.split("\n\n")]

    def shortDescription(self) -> str:
        return self.paragraphs()[0]

    def shortHelpString(self) -> str:
        return "\n".join(escape(paragraph, quote=False) for paragraph in self.paragraphs())

    def helpUrl(self) -> str:
        from ..ui.manual import help_page, page_url

        return page_url(help_page(self.name(), self.groupId()))

    def createInstance(self) -> "Algorithm":
        return type(self)()

    def initAlgorithm(self, configuration: object = None) -> None:
        for definition in (declare.agency(), *self.inputs(), *self.outputs(), *declare.report_outputs()):
            if isinstance(definition, QgsProcessingOutputDefinition):
                self.addOutput(definition)
            elif self.parameterDefinition(definition.name()) is None:
                self.addParameter(definition)

    def createCustomParametersWidget(self, parent: object = None) -> None:
        """Processing asks this just before it builds its own dialog, which is the one that we want."""
        QTimer.singleShot(0, partial(dialogs.dress, self.name()))

    def checkParameterValues(self, parameters: dict[str, Any], context: QgsProcessingContext) -> tuple[bool, str]:
        try:
            declare.refuse_misspelt_names(self, parameters)
            sound, why = super().checkParameterValues(declare.with_named_choices(self, parameters, context), context)
            return sound, without_secrets(why)
        except UserError as error:
            return False, str(error)

    def prepareAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        self._from_toolbox = jobs.is_shown(context) or self._started_by_dialog(context)
        self._given = dict(parameters) if self._from_toolbox else {}
        self._sources = open_sources(self, parameters, context)
        return True

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback | None
    ) -> dict[str, Any]:
        sources, self._sources = self._sources, {}
        try:
            return self._process(Run(self, parameters, sources, context, feedback or QgsProcessingFeedback()))
        except UserError as error:
            message = str(error)
        except Cancelled:
            message = "The run was cancelled."
        except MemoryError:
            message = (
                "There is not enough memory for this run. Use fewer areas or cells, a longer PERIOD or a shorter span."
            )
        except ImportError as error:
            if (sentence := missing_package(error)) is None:
                raise
            message = sentence
        # Raised outside the handlers, or QGIS would show the user a traceback.
        raise QgsProcessingException(without_secrets(message))

    def _process(self, run: Run) -> dict[str, Any]:
        try:
            if sentence := too_old():
                raise UserError(sentence)
            from .filling import fill_parameters, given_agency, house_style_of
            from .layers.writing.delivery import Delivery
            from .layers.writing.destinations import refuse_overwritten_inputs

            delivery = Delivery(run)
            run.names_places = self.layers_name_places or self._from_toolbox or bool(delivery.views)
            agency = given_agency(run) if self.fills_empty_parameters else None
            run.style = house_style_of(agency)
            with following(run.style):
                if self.fills_empty_parameters:
                    fill_parameters(run, agency)
                    refuse_overwritten_inputs(run, delivery.destinations)
                result = self.analyse(run)
            with following(run.style):
                self._report = delivery.deliver(result, show=self._from_toolbox)
        except BaseException:
            run.release()
            raise
        self._delivery = delivery
        return delivery.results

    def postProcessAlgorithm(self, context: QgsProcessingContext, feedback: QgsProcessingFeedback) -> dict[str, Any]:
        delivery, report, self._delivery, self._report = self._delivery, self._report, None, None
        if delivery is not None:
            delivery.finish(context, show=self._from_toolbox)
            if self._from_toolbox:
                self._remember_fields(delivery.run)
            if self._from_toolbox and report is not None and utils.iface:
                self._open_panel(report, delivery, context)
            delivery.run.release()
        return {} if delivery is None else delivery.results

    def _open_panel(self, report: "Report", delivery: "Delivery", context: QgsProcessingContext) -> None:
        from ..ui.desktop.origin import Origin, Records
        from ..ui.desktop.panel import open_panel

        records, given, self._given = None, self._given, {}
        if delivery.run.opened.get("INCIDENTS"):
            read = delivery.run.source("INCIDENTS")
            records = Records(layer_id=read.layer_id, source=read.uri, provider=read.provider, rows=read.stated_rows)
        origin = Origin(tool=self.name(), values=given, results=delivery.results, records=records)
        origin.keep(report, context)
        open_panel(report, origin)

    def _started_by_dialog(self, context: QgsProcessingContext) -> bool:
        """Whether this algorithm's own dialog started the run. A model or a batch has another context or algorithm."""
        application = QApplication.instance()
        if not isinstance(application, QApplication) or QThread.currentThread() != application.thread():
            return False
        # "Iterate over this layer" makes a run for each feature.
        return any(
            dialog.context is context and not getattr(dialog, "iterateParam", None)
            for dialog in dialogs.dialogs_of(self.name())
        )

    def _remember_fields(self, run: Run) -> None:
        if run.given("INCIDENTS") and run.has("DATE_FIELD") and not run.given("AGENCY") and self.fills_empty_parameters:
            chosen = {name: run.field(name) for name in dialogs.REMEMBERED if run.has(name)}
            dialogs.remember(run.source("INCIDENTS").names, chosen)
