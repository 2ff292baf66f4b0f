"""The window itself. It runs the algorithm three ways: to sample the records, to guess, and to save."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsProcessingUtils
from qgis.PyQt.QtCore import QStandardPaths, QTimer
from qgis.PyQt.QtWidgets import (
    QFileDialog,
    QHBoxLayout,
    QProgressBar,
    QScrollArea,
    QTabWidget,
    QTextBrowser,
    QVBoxLayout,
    QWidget,
)

from ...markup import bullets
from .. import WINDOWS, Window, agency, jobs
from ..widgets import button, note
from .columns import ColumnsPage
from .maps import MapsPage
from .offences import OffencesPage
from .records import RecordsPage
from .style import StylePage

_PAUSE = 700  # milliseconds after a pick, in case another follows
# Left empty, these would keep their values in the earlier file.
_FORGOTTEN_IF_EMPTY = (
    "NAME FILES ENCODING SAME_COLUMNS DATE_FORMAT TIME_ZONE CRS X_FIELD Y_FIELD ID_FIELD END_FIELDS REPORTED_FIELDS "
    "AREAS STREETS BACKDROP LOGO WEEK_ENDS PAPER"
).split()
_OF_SCRIPTS = re.compile(r"\b(DATE_FIELDS?|DATE_FORMAT|SAME_COLUMNS|CATEGORY_FIELD|TIME_ZONE|ENCODING|FILES)\b")
_MEND_THE_FILES = "Pick the files' encoding, or untick the file."
_MEND_THE_COLUMNS = "Mend it with the pick-lists here, or untick the file on the page Records."


class SetUpWindow(Window):
    def __init__(self, parent: QWidget | None, earlier: Path | None) -> None:
        super().__init__(parent, "Set up my agency")
        self.earlier = self.chosen_file = earlier if earlier and earlier.is_file() else None
        self.records, self.columns, self.offences = RecordsPage(), ColumnsPage(), OffencesPage()
        self.maps, self.house_style, self.check = MapsPage(), StylePage(), QTextBrowser()
        self.tabs, self.status, self.bar, self.file_label = QTabWidget(), note(""), QProgressBar(), note("")
        self.save_button = button("Save", self._save)
        self._job: jobs.Job | None = None
        self._next: Callable[[], None] | None = None  # what is to run once the pause, and any job, have ended
        self._pause = QTimer(self)
        self._draft = ""  # a temporary agency's file, beside which the exports are taken in
        self._has_moved = False  # whether the records are others than the earlier file's
        self._lost = ""  # what to say of its layers that are gone
        self._lay_out()
        self._connect()
        self._show_file()
        self._say("Give the agency's name and its records.")
        if self.earlier:
            self.tabs.setEnabled(False)
            self._run("Opening", {"AGENCY": str(self.earlier), "SAMPLE_ONLY": True}, self._opened)

    def _lay_out(self) -> None:
        self._columns_tab = QScrollArea()
        self._columns_tab.setWidgetResizable(True)
        self._columns_tab.setFrameShape(QScrollArea.Shape.NoFrame)
        self._columns_tab.setWidget(self.columns)
        pages = (self.records, self._columns_tab, self.offences, self.maps, self.house_style, self.check)
        for page, title in zip(pages, ("Records", "Columns", "Offences", "Map", "House style", "Check")):
            self.tabs.addTab(page, title)
        self.bar.setMaximumWidth(200)
        state, foot, layout = QHBoxLayout(), QHBoxLayout(), QVBoxLayout(self)
        state.addWidget(self.status, 1)
        state.addWidget(self.bar)
        foot.addWidget(self.file_label, 1)
        foot.addWidget(button("Elsewhere\N{HORIZONTAL ELLIPSIS}", self._ask_for_file))
        if self.earlier:
            foot.addWidget(button("Start a new agency", self._start_anew))
        foot.addWidget(self.save_button)
        foot.addWidget(button("Cancel", self.reject))
        layout.addWidget(self.tabs, 1)
        layout.addLayout(state)
        layout.addLayout(foot)
        self.resize(1000, 700)

    def _connect(self) -> None:
        self._pause.setSingleShot(True)
        self._pause.timeout.connect(self._go_on)
        self.records.name.textChanged.connect(self.house_style.show_name)
        self.records.name.textChanged.connect(lambda _: self._show_file())
        self.records.moved.connect(self._move)
        self.records.changed.connect(lambda: self._soon(self._sample))
        self.columns.changed.connect(lambda: self._soon(self._guess))
        self.maps.changed.connect(lambda: self._soon(self._guess))

    @property
    def file(self) -> Path:
        if self.chosen_file:
            return self.chosen_file
        documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
        stem = re.sub(r"\W+", "_", self.records.name.text().lower())[:60].strip("_") or "agency"
        return agency.unused(Path(documents, "Crime Dynamics", f"{stem}.json"))

    def _show_file(self) -> None:
        self.file_label.setText(f"Its file: {self.file}")

    def _ask_for_file(self) -> None:
        chooser = QFileDialog(self, "The agency's file", str(self.file), "JSON files (*.json)")
        chooser.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        chooser.setDefaultSuffix("json")
        if chooser.exec():
            self.chosen_file = Path(chooser.selectedFiles()[0])
            self._show_file()

    def _start_anew(self) -> None:
        SetUpWindow(self.parentWidget(), None).show()
        self.reject()

    def done(self, result: int) -> None:
        self._next = None
        if self._job:
            self._job.cancel()
        super().done(result)

    @property
    def is_busy(self) -> bool:
        return bool(self._job or self._next)

    def _say(self, text: str, *, fault: bool = False, ready: bool = False) -> None:
        self.status.setText(text)
        self.status.setStyleSheet("color: #c00000; font-weight: bold" if fault else "")
        self.save_button.setEnabled(ready)
        self.bar.setVisible(self.is_busy)

    def _move(self) -> None:
        self._has_moved = True
        self.columns.start_afresh()
        self._soon(self._sample, 0)

    def _soon(self, step: Callable[[], None], pause: int = _PAUSE) -> None:
        """Run a step in place of the one under way. A sample leads to a guess, so a guess does not replace it."""
        needs_sample = self._next == self._sample or not self._draft
        self._next = self._sample if needs_sample else step
        if self._next == self._sample:
            self._draft = ""
        if self._job:
            self._job.cancel()
        self._say("Reading the records\N{HORIZONTAL ELLIPSIS}")
        self._pause.start(pause)

    def _go_on(self) -> None:
        if self._next and not self._job and not self._pause.isActive():
            step, self._next = self._next, None
            step()

    def _run(self, doing: str, values: dict[str, Any], then: Callable[[jobs.Job], None], shown: bool = False) -> None:
        def ended(job: jobs.Job) -> None:
            self._job = None
            if self not in WINDOWS:
                return
            self.tabs.setEnabled(True)
            if self._next:
                self._go_on()
            else:
                then(job)

        self._job = job = jobs.Job("setupagency", {"PREVIEW": jobs.TEMPORARY, **values}, ended, shown=shown)
        job.feedback.progressChanged.connect(self._advance)
        self.bar.setValue(0)
        self._say(f"{doing}\N{HORIZONTAL ELLIPSIS}")
        job.start()

    def _advance(self, percent: float) -> None:
        if self in WINDOWS:
            self.bar.setValue(round(percent))

    def _values(self) -> dict[str, Any]:
        values = self.records.values() | self.columns.values() | self.maps.values() | self.house_style.values()
        values |= self.offences.values("".join(self.columns.columns_of("offence")))
        empty = {name for name, value in values.items() if value is None or value in ("", [])}
        forgotten = [name for name in _FORGOTTEN_IF_EMPTY if name in empty] + ["columns"] * self._has_moved
        earlier = {"AGENCY": str(self.earlier), "FORGET": ", ".join(forgotten)} if self.earlier else {}
        return {name: value for name, value in values.items() if name not in empty} | earlier

    def _opened(self, job: jobs.Job) -> None:
        if job.results is None:
            self.earlier = self.chosen_file = None  # a file that cannot be read is left as it is
            self._show_file()
            self._say(f"{_plainly(job.fault)} Saving here makes a new file.", fault=True)
            return
        saved = _written(job, "PREVIEW")["agency"]
        self.records.restore(saved)
        self.columns.blockSignals(True)
        self.columns.restore(saved)
        self.columns.blockSignals(False)
        self.house_style.use_logo(saved.get("style", {}).get("logo", ""))
        self.house_style.show_guess(saved)
        if lost := self.maps.restore(saved):
            self._lost = f" These layers cannot be opened, and saving drops them: {', '.join(lost)}."
        self._sampled(job)

    def _sample(self) -> None:
        values = self._values()
        if not {"SOURCE", "INCIDENTS"} & values.keys():
            self._say("Give the agency's name and its records.")
            return
        self._run("Opening the records", values | {"SAMPLE_ONLY": True}, self._sampled)

    def _sampled(self, job: jobs.Job) -> None:
        look: Any = {"fault": job.fault} if job.results is None else _written(job, "PREVIEW")
        files = look.get("files", ())
        self.records.list_files(files)
        self.columns.show_tables(look.get("tables", ()), are_exports=self.records.is_exports)
        self.columns.show_first_guess(look.get("guess", {}))
        if faults := [file["fault"] for file in files if file["fault"]]:
            self._stop(f"{_plainly(faults[0])} {_MEND_THE_FILES}", self.records)
        elif look.get("fault") or not look["tables"]:
            self._stop(_plainly(look.get("fault") or "No file holds any rows."), self.records)
        else:
            self._draft = QgsProcessingUtils.generateTempFilename("agency.json")
            self._guess()

    def _guess(self) -> None:
        if unfinished := self.columns.unfinished():
            self._say(unfinished)
            return
        outputs = {"OUTPUT": self._draft, "STATISTICS": jobs.TEMPORARY}
        self._run("Checking the records", self._values() | outputs, self._guessed)

    def _guessed(self, job: jobs.Job) -> None:
        if job.results is None:
            self.check.setPlainText(job.fault)
            self._stop(f"{_plainly(job.fault)} {_MEND_THE_COLUMNS}", self._columns_tab)
            return
        preview, report = _written(job, "PREVIEW"), _written(job, "STATISTICS")
        self.columns.show_roles(preview["columns"])
        self.columns.offer_old_names(preview["tables_read"])  # a file of boundaries has no renamed columns
        self.offences.show_guess(preview)
        self.maps.show_points(preview["points"], preview["located"])
        self.house_style.show_guess(preview["agency"])
        self.check.setHtml(_check(preview["summary"], report, job.feedback.warnings))
        self._say(f"{preview['summary']} Look over each page, and save.{self._lost}", ready=True)

    def _stop(self, fault: str, page: QWidget) -> None:
        self.tabs.setCurrentWidget(page)
        self._say(fault, fault=True)

    def _save(self) -> None:
        self.chosen_file = self.file
        self.tabs.setEnabled(False)
        self._run("Saving", self._values() | {"OUTPUT": str(self.file)}, self._saved, shown=True)

    def _saved(self, job: jobs.Job) -> None:
        if job.results is None:
            self._say(f"Not saved. {job.fault}", fault=True, ready=True)
            return
        agency.remember(self.file)
        jobs.tell(f"Saved as {self.file.name}. Monday's briefing is now one click.", Qgis.MessageLevel.Success)
        self.accept()


def _written(job: jobs.Job, output: str) -> Any:
    return json.loads(Path((job.results or {})[output]).read_text(encoding="utf-8"))


def _plainly(fault: str) -> str:
    """Without the parameters that a script would set: the window has its own cure."""
    first, *others = re.split(r"(?<=\.) (?=[A-Z])", re.sub(r" \([A-Z_]+( and [A-Z_]+)?\)", "", fault))
    return " ".join([first, *(sentence for sentence in others if not _OF_SCRIPTS.search(sentence))])


def _check(summary: str, report: Mapping[str, Any], warnings: Sequence[str]) -> str:
    sections = {
        "What the check found": report["findings"]["sentences"][1:],
        "Worth a look": list(dict.fromkeys(warnings)),
        "How the records were read": [line for line in report["data_notes"] if line not in warnings],
    }
    lists = "".join(f"<h4>{title}</h4>{bullets(lines)}" for title, lines in sections.items() if lines)
    return f"<p><b>{escape(summary)}</b></p>{lists}<p>Once you save, the results panel has the charts by month.</p>"
