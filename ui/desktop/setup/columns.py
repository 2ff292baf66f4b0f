"""The page of columns: a pick-list for each role, with sample rows under it."""

from collections.abc import Mapping, Sequence
from typing import Any

from qgis.core import QgsCoordinateReferenceSystem
from qgis.gui import QgsProjectionSelectionWidget
from qgis.PyQt.QtCore import Qt, QTimeZone, pyqtSignal
from qgis.PyQt.QtWidgets import (
    QCheckBox,
    QFormLayout,
    QGridLayout,
    QGroupBox,
    QLabel,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from ..widgets import PickList, note

# The titles of each role's pick-lists.
_ROLES = {
    "date": ("Date", "Time of day"),
    "offence": ("Offence",),
    "id": ("Incident id",),
    "beat": ("Beat or area",),
    "x": ("X or longitude",),
    "y": ("Y or latitude",),
    "address": ("House number, if apart", "Address or street"),
    "count": ("Count, if a row is several",),
    "reported": ("Report date", "Report time"),
    "end": ("Latest possible date", "Latest possible time"),
}
_DATE_IN_PARTS = ("Year", "Month", "Day", "Hour", "Minute")
_PARAMETERS = {
    "date": "DATE_FIELDS",
    "end": "END_FIELDS",
    "reported": "REPORTED_FIELDS",
    "offence": "CATEGORY_FIELD",
    "id": "ID_FIELD",
    "beat": "AREA_FIELD",
    "count": "COUNT_FIELD",
}
_DATE_ORDERS = {"": "Work it out", "%d/%m/%Y": "Day first: 31/12/2024", "%m/%d/%Y": "Month first: 12/31/2024"}
_ACROSS = 5


class Slot(QWidget):
    """A pick-list of columns, and some rows of the one that is picked."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.title, self.list, self.rows = QLabel(title), PickList(), QLabel()
        self._samples: Mapping[str, Sequence[str]] = {}
        self.title.setStyleSheet("font-weight: bold")
        self.rows.setTextFormat(Qt.TextFormat.PlainText)
        self.rows.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.rows.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.rows.setMinimumHeight(4 * self.fontMetrics().lineSpacing())
        self.list.currentIndexChanged.connect(self._show_rows)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 6, 0)
        layout.setSpacing(2)
        for widget in (self.title, self.list, self.rows):
            layout.addWidget(widget)

    def offer(self, samples: Mapping[str, Sequence[str]]) -> None:
        self._samples = samples
        self.list.offer({"": "(none)", **{name: name for name in samples}})

    def _show_rows(self) -> None:
        values = self._samples.get(self.list.value(), ())
        self.rows.setText("\n".join(" ".join(value.split()) or "(blank)" for value in values))


class ColumnsPage(QWidget):
    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.slots = {role: [Slot(title) for title in titles] for role, titles in _ROLES.items()}
        self.parts = [Slot(title) for title in _DATE_IN_PARTS]
        self.in_parts, self.date_order = QCheckBox("Year, month and day have a column each"), PickList(_DATE_ORDERS)
        zones = sorted(bytes(zone).decode() for zone in QTimeZone.availableTimeZoneIds())
        self.zone = PickList({"": "Not stated", "as written": "As written", **{zone: zone for zone in zones}})
        self.crs = QgsProjectionSelectionWidget()
        self.crs.setOptionVisible(QgsProjectionSelectionWidget.CrsOption.CrsNotSet, True)
        self.crs.setNotSetText("Longitude and latitude, or the file's own")
        self.renamed = QGroupBox("Columns that only some files have. Was one renamed?")
        self.old_names: dict[str, PickList] = {}  # by such a column: what the other files call it
        self._tables: Sequence[Mapping[str, Any]] = ()
        self._same: dict[str, str] = {}  # by a column's name: the name that it is read under
        self._picked: set[str] = set()  # the roles that the user has decided
        self._saved: dict[str, Any] = {}  # by role: the columns in the earlier file
        self._connect()
        self._lay_out()

    def _connect(self) -> None:
        for role, slots in (*self.slots.items(), ("date", self.parts)):
            for slot in slots:
                slot.list.activated.connect(lambda _, role=role: self._pick(role))
        self.in_parts.toggled.connect(self._show_parts)
        self.in_parts.clicked.connect(lambda: self._pick("date"))
        for signal in (self.date_order.activated, self.zone.activated, self.crs.crsChanged):
            signal.connect(lambda _: self.changed.emit())

    def _lay_out(self) -> None:
        grid, form, layout = QGridLayout(), QFormLayout(), QVBoxLayout(self)
        for at, slot in enumerate([*self.parts, *(slot for slots in self.slots.values() for slot in slots)]):
            grid.addWidget(slot, *divmod(at, _ACROSS))
            grid.setColumnStretch(at % _ACROSS, 1)
        form.addRow("The date", self.in_parts)
        form.addRow("Dates that read two ways", self.date_order)
        form.addRow("Time zone, for times in UTC", self.zone)
        form.addRow("CRS of X and Y", self.crs)
        self.renamed.setLayout(QGridLayout())
        self.renamed.hide()
        layout.addWidget(note("Check each column by its rows. If one column holds both coordinates, pick it twice."))
        layout.addLayout(grid)
        layout.addLayout(form)
        layout.addWidget(self.renamed)
        layout.addStretch()
        self._show_parts(False)

    def _show_parts(self, in_parts: bool) -> None:
        for slot in self.parts:
            slot.setVisible(in_parts)
        for slot in self.slots["date"]:
            slot.setEnabled(not in_parts)

    def _pick(self, role: str) -> None:
        self._picked |= {"x", "y"} if role in ("x", "y") else {role}
        self.changed.emit()

    def _slots_of(self, role: str) -> list[Slot]:
        return self.parts if role == "date" and self.in_parts.isChecked() else self.slots[role]

    def columns_of(self, role: str) -> list[str]:
        return [slot.list.value() for slot in self._slots_of(role) if slot.list.value()]

    def start_afresh(self) -> None:
        """For other records, of which nothing is known yet."""
        self.date_order.choose("")
        self.crs.setCrs(QgsCoordinateReferenceSystem())
        self._picked, self._same, self._saved = set(), {}, {}

    def restore(self, agency: Mapping[str, Any]) -> None:
        settings = agency.get("exports", {}).get("settings", {})
        self.date_order.choose(settings.get("date_format") or agency.get("date_format", ""))
        self.zone.choose(agency.get("style", {}).get("time_zone", ""))
        self.crs.setCrs(QgsCoordinateReferenceSystem(settings.get("crs", "")))
        for text in settings.get("same_columns", "").replace(";", ",").split(","):
            first, *others = (name.strip() for name in text.split("="))
            self._same |= dict.fromkeys(others, first)
        self._saved = dict(agency["columns"]) if "layer" in agency else {}
        for role in ("date", "end", "reported", "x", "y"):
            if text := settings.get(f"{role}_fields") or settings.get(f"{role}_field"):
                self._saved[role] = [name.strip() for name in text.split(",")]

    def show_tables(self, tables: Sequence[Mapping[str, Any]], *, are_exports: bool) -> None:
        """A layer is read where QGIS puts it, so its coordinates are not asked for."""
        self._tables = tables
        for widget in (*self.slots["x"], *self.slots["y"], self.crs):
            widget.setEnabled(are_exports)
        self._offer_columns()
        self.offer_old_names([table["name"] for table in tables])

    def _offer_columns(self) -> None:
        samples: dict[str, Sequence[str]] = {}
        for table in self._tables:
            for name, values in table["columns"].items():
                samples.setdefault(self._same.get(name, name), values)
        for slot in (*self.parts, *(slot for slots in self.slots.values() for slot in slots)):
            before = self._same.get(slot.list.value(), slot.list.value())
            slot.offer(samples)
            slot.list.choose(before if before in samples else "")

    def offer_old_names(self, tables_read: Sequence[str]) -> None:
        """Two columns can be one only if no file has both. The largest file's name is the one that is kept."""
        holders: dict[str, set[str]] = {}
        for table in (table for table in self._tables if table["name"] in tables_read):
            for name in table["columns"]:
                holders.setdefault(name, set()).add(table["name"])
        grid, names, self.old_names = self.renamed.layout(), list(holders), {}
        while (item := grid.takeAt(0)) is not None:
            item.widget().deleteLater()
        for at, name in enumerate(names):
            if others := [other for other in names[:at] if not holders[other] & holders[name]]:
                row, side = divmod(len(self.old_names), 2)
                self.old_names[name] = picks = PickList(
                    {"": "(a column of its own)", **{each: each for each in others}}
                )
                picks.choose(self._same.get(name, ""))
                picks.activated.connect(lambda _, name=name: self._rename(name))
                grid.addWidget(note(f'"{name}" is the same as'), row, 2 * side)
                grid.addWidget(picks, row, 2 * side + 1)
        self.renamed.setVisible(bool(self.old_names))

    def _rename(self, name: str) -> None:
        self._same.pop(name, None)
        if other := self.old_names[name].value():
            self._same[name] = self._same.get(other, other)
        self._offer_columns()
        self.changed.emit()

    def show_first_guess(self, roles: Mapping[str, Any]) -> None:
        """It stands until the records have been checked, and is what the user mends if they cannot be."""
        self.show_roles({**roles, **self._saved, **({"point": ""} if "x" in self._saved else {})})

    def show_roles(self, roles: Mapping[str, Any]) -> None:
        """The guess, wherever the user has not decided."""
        found = {role: [names] if isinstance(names, str) else list(names) for role, names in roles.items()}
        if any(found.get("point", ())):
            found["x"] = found["y"] = found["point"]
        if "date" not in self._picked:
            self.in_parts.setChecked(len(found.get("date", ())) > 2)
            for slot in (*self.parts, *self.slots["date"]):
                slot.list.choose("")
        for role in _ROLES.keys() - self._picked:
            slots, names = self._slots_of(role), found.get(role, [])
            blanks = [""] * (len(slots) - len(names))
            for slot, name in zip(slots, [*blanks, *names] if role == "address" else [*names, *blanks]):
                # The import adds `_input` to a column that is named like one of its own fields.
                slot.list.choose(name if slot.list.findData(name) >= 0 else name.removesuffix("_input"))

    def unfinished(self) -> str:
        """What the user has yet to pick."""
        if "date" in self._picked and not self._slots_of("date")[0].list.value():
            return "Pick the column of the date."
        if "x" in self._picked and len(self.columns_of("x")) != len(self.columns_of("y")):
            return "Pick both X and Y."
        return ""

    def values(self) -> dict[str, Any]:
        """Only what the user decided. A guessed id, for one, is used only if the records bear it out."""
        same: dict[str, list[str]] = {}
        for name, kept in self._same.items():
            same.setdefault(kept, [kept]).append(name)
        values = {name: ", ".join(self.columns_of(role)) for role, name in _PARAMETERS.items() if role in self._picked}
        if "address" in self._picked and (address := self.columns_of("address")):
            values |= {"ADDRESS_FIELD": address[-1], "HOUSE_NUMBER_FIELD": "".join(address[:-1])}
        crs = self.crs.crs()
        if "x" in self._picked or (crs.isValid() and self.columns_of("x")):
            values |= {"X_FIELD": "".join(self.columns_of("x")), "Y_FIELD": "".join(self.columns_of("y"))}
        unused = [role for role in sorted(self._picked - {"date", "x", "y"}) if not self.columns_of(role)]
        return values | {
            "UNUSED_ROLES": ", ".join(unused),
            "SAME_COLUMNS": ", ".join("=".join(names) for names in same.values()),
            "DATE_FORMAT": self.date_order.value(),
            "TIME_ZONE": self.zone.value(),
            "CRS": crs if crs.isValid() else "",
        }
