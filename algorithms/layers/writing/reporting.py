"""A run's findings, with its data notes, account of rows and settings, as one report."""

from collections.abc import Callable, Container, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDateTime,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterNumber,
)
from qgis.PyQt.QtCore import QBuffer, Qt
from qgis.PyQt.QtGui import QImage

from ....ui.basemap import NO_BASEMAP
from ....ui.charts import is_empty_map
from ....ui.findings import Findings, Letterhead, Report, Table
from ....ui.statistics import to_json
from ...core.errors import UserError
from ...core.house_style import distance, following, ground, house_style
from ...core.progress import Progress, part, stages
from ..parameters import IN_METRES, IN_SQUARE_KM
from ..reading.basemap import read_basemap
from ..results import Document, Folder, Result
from ..run import Run
from .withholding import WITHHELD, without_households

VIEWS = ("REPORT", "PDF", "PACKS", "STATISTICS")
INTERNAL_USE = "For internal use only: these pages may name exact addresses."
_MAY_BE_A_HOME = ("ADDRESS", "POINT")  # settings that are not printed
_LOGO_PIXELS = 240  # high: enough for print


def make_report(run: Run, result: Result, *, drawn: bool) -> Report:
    """Unless it is to be `drawn`, nothing is read for its maps."""
    findings = _presentable(run, result.findings())
    if run.opening and run.opening not in findings.sentences:
        topics = ["Bear in mind", *findings.topics] if findings.topics else []
        findings = replace(findings, sentences=[run.opening, *findings.sentences], topics=topics)
    account = None
    if run.account is not None:
        sizes = {"used": int(run.account.used.sum())} | {
            f"left out: {why}": size for why, size in run.account.totals().items()
        }
        account = Table(
            "", {"Rows of the input": [text[0].upper() + text[1:] for text in sizes], "Number": list(sizes.values())}
        )
    inputs = [
        parameter
        for parameter in run.algorithm.parameterDefinitions()
        if not parameter.isDestination() and (run.given(parameter.name()) or parameter.defaultValue() is not None)
    ]
    settings = {
        "Setting": ["Algorithm", *map(_setting_name, inputs)],
        "Name": ["", *(parameter.name() for parameter in inputs)],
        "Value": [run.algorithm.id(), *(_shown(run, parameter) for parameter in inputs)],
    }
    title = result.title or run.algorithm.displayName()
    parts = {heading: _presentable(run, section) for heading, section in result.parts().items()}
    charts = [chart for section in (findings, *parts.values()) for chart in section.charts]
    basemap = read_basemap(run, charts) if drawn else NO_BASEMAP
    return Report(
        title=title,
        subject=run.subject,
        findings=findings,
        parts=parts,
        data_notes=list(run.notes),
        account=account,
        settings=Table("", settings),
        headline_numbers=result.numbers,
        basemap=basemap,
        letterhead=letterhead(run),
    )


def pack_reports(run: Run, result: Result, report: Report) -> Iterator[tuple[str, Report]]:
    """Each with its area's name."""
    for pack in result.packs():
        findings = _presentable(run, pack.findings)
        parts = {heading: _presentable(run, section) for heading, section in pack.parts.items()}
        charts = [chart for section in (findings, *parts.values()) for chart in section.charts]
        title = f"{report.title}: {pack.name}"
        basemap = read_basemap(run, charts)
        yield pack.name, Report(title, report.subject, findings, parts, basemap=basemap, letterhead=report.letterhead)


def letterhead(run: Run) -> Letterhead:
    style = house_style()
    return Letterhead(
        agency=style.name,
        logo=_as_png(run, style.logo) if style.logo else b"",
        paper=style.paper or "",
        mark=INTERNAL_USE if run.flag("EXACT_ADDRESSES") else "",
    )


def _as_png(run: Run, path: str) -> bytes:
    """Drawn afresh, so that a page holds a picture and nothing else that the file may carry."""
    image, file = QImage(path), QBuffer()
    if image.isNull():
        run.note(f'The logo "{Path(path).name}" could not be read as a picture, so it is left out.', warning=True)
        return b""
    if image.height() > _LOGO_PIXELS:
        image = image.scaledToHeight(_LOGO_PIXELS, Qt.TransformationMode.SmoothTransformation)
    image.save(file, "PNG")
    return bytes(file.data())


def _in_house_style(table: Table) -> Table:
    """The results panel writes a table's cells after the run has ended."""
    style = house_style()

    def bound(show: Callable[[Any], str]) -> Callable[[Any], str]:
        def in_style(value: Any) -> str:
            with following(style):
                return show(value)

        return in_style

    return replace(table, formats={heading: bound(show) for heading, show in table.formats.items()})


def _presentable(run: Run, findings: Findings) -> Findings:
    """Without the maps of areas that have no shapes, and without any place that may be one victim's home."""
    findings = replace(findings, charts=[chart for chart in findings.charts if not is_empty_map(chart)])
    findings = replace(findings, tables=[_in_house_style(table) for table in findings.tables])
    gazetteer = run.shared.gazetteer
    if gazetteer is None or not gazetteer.is_sensitive():
        return findings
    run.note(WITHHELD)
    return without_households(findings, gazetteer)


def _setting_name(parameter: QgsProcessingParameterDefinition) -> str:
    """In feet and miles, the value carries its own unit."""
    label = parameter.description()
    return label.removesuffix(IN_METRES).removesuffix(IN_SQUARE_KM) if house_style().units == "us" else label


def _shown(run: Run, parameter: QgsProcessingParameterDefinition) -> str:
    """Layers and files by name alone: a path or a connection string may hold a user's name or password."""
    name = parameter.name()
    if name in _MAY_BE_A_HOME:
        return "(given)"
    if name in run.opened:
        return ", ".join(source.title for source in run.sources(name))
    if isinstance(parameter, QgsProcessingParameterFile):
        return Path(run.text(name)).name
    if isinstance(parameter, QgsProcessingParameterField):
        return ", ".join(run.fields(name))
    if isinstance(parameter, QgsProcessingParameterEnum) and parameter.allowMultiple():
        return ", ".join(run.choices(name))
    if isinstance(parameter, QgsProcessingParameterBoolean):
        return "yes" if run.flag(name) else "no"
    if isinstance(parameter, QgsProcessingParameterNumber):
        value = run.number(name)
        if house_style().units == "us" and parameter.description().endswith(IN_METRES):
            return distance(value)
        if house_style().units == "us" and parameter.description().endswith(IN_SQUARE_KM):
            return ground(value)
        return f"{value:.10g}"
    if isinstance(parameter, QgsProcessingParameterDateTime):
        return str(run.date(name))
    return run.text(name)


def documents(run: Run, result: Result, report: Report, asked: Container[str]) -> dict[str, Document | Folder]:
    """The views of the report that were asked for."""

    def html(report: Report, progress: Progress) -> bytes:
        from ....ui.report import to_html

        return to_html(report, progress).encode(errors="replace")

    def pdf(report: Report, progress: Progress) -> bytes:
        from ....ui.pdf import to_pdf

        try:
            return to_pdf(report, progress)
        except OSError as error:
            raise UserError(f"{run.label('PDF')} could not be made: {error}.") from None

    found: dict[str, Document | Folder] = {}
    for name, progress in stages([name for name in VIEWS if name in asked], part(run.writing, 0, 0.5)):
        if name == "STATISTICS":
            found[name] = Document(to_json(report).encode(errors="replace"))
        elif name == "PACKS":
            kinds = {".html": html, ".pdf": pdf} if "PDF" in asked else {".html": html}
            packs = stages(list(pack_reports(run, result, report)), progress)
            found[name] = Folder(
                {area: {kind: make(own, step) for kind, make in kinds.items()} for (area, own), step in packs}
            )
        else:
            found[name] = Document((html if name == "REPORT" else pdf)(report, progress))
    return found
