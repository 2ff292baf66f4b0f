"""The page of the house style, with a preview of the heading."""

from collections.abc import Mapping
from html import escape
from typing import Any

from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QPixmap
from qgis.PyQt.QtWidgets import QFileDialog, QFormLayout, QFrame, QHBoxLayout, QLabel, QVBoxLayout, QWidget

from ..widgets import PickList, button, note

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
# By parameter: its label, and its values in words.
_CHOICES = {
    "UNITS": ("Distances", {"metric": "Metres and kilometres", "us": "Feet and miles"}),
    "CLOCK": ("Clock", {"24": "24 hours: 18:30", "12": "12 hours: 6:30 pm"}),
    "DATES": ("Dates", {"day first": "12 Jun 2021", "month first": "Jun 12, 2021"}),
    "WEEK_ENDS": ("The week ends on", {"": "The last day recorded", **{day: day for day in _WEEKDAYS}}),
    "PAPER": ("Paper", {"": "This computer's own", "A4": "A4", "Letter": "Letter"}),
}
_EXAMPLES = {
    "metric": "250 m",
    "us": "820 ft",
    "24": "18:00 to 23:00",
    "12": "6 pm to 11 pm",
    "day first": "12 Jun 2021",
    "month first": "Jun 12, 2021",
}
_LOGO_PIXELS = 64  # high


class StylePage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.lists = {name: PickList(words) for name, (_, words) in _CHOICES.items()}
        self.heading, self.logo = QLabel(), QLabel()
        self._name, self._logo_file, self._picked = "", "", set[str]()
        self.heading.setTextFormat(Qt.TextFormat.RichText)
        self.heading.setWordWrap(True)
        self.logo.setAlignment(Qt.AlignmentFlag.AlignTop)

        form, logo_buttons, paper, layout = QFormLayout(), QHBoxLayout(), QFrame(), QVBoxLayout(self)
        for name, picks in self.lists.items():
            form.addRow(_CHOICES[name][0], picks)
            picks.activated.connect(lambda _, name=name: self._picked.add(name))
            picks.currentIndexChanged.connect(lambda _: self._preview())
        logo_buttons.addWidget(button("Choose\N{HORIZONTAL ELLIPSIS}", self._ask_for_logo))
        logo_buttons.addWidget(button("None", lambda: self.use_logo("")))
        logo_buttons.addStretch()
        form.addRow("Logo", logo_buttons)
        paper.setStyleSheet("background: white; color: #222")
        head = QHBoxLayout(paper)
        head.setContentsMargins(24, 20, 24, 20)
        head.addWidget(self.heading, 1)
        head.addWidget(self.logo)
        layout.addWidget(note("Every report, chart and workbook follows this. It is guessed from where the city is."))
        layout.addLayout(form)
        layout.addWidget(note("A page will begin like this. The figures are made up."))
        layout.addWidget(paper)
        layout.addStretch()
        self._preview()

    def _ask_for_logo(self) -> None:
        if file := QFileDialog.getOpenFileName(self, "The logo", "", "Pictures (*.png *.jpg *.jpeg)")[0]:
            self.use_logo(file)

    def use_logo(self, file: str) -> None:
        picture = QPixmap(file)
        self._logo_file = "" if picture.isNull() else file
        if self._logo_file:
            fit, smooth = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
            self.logo.setPixmap(picture.scaled(4 * _LOGO_PIXELS, _LOGO_PIXELS, fit, smooth))
        else:
            self.logo.setText("The logo cannot be read\nas a picture." if file else "")

    def show_name(self, name: str) -> None:
        self._name = name
        self._preview()

    def show_guess(self, agency: Mapping[str, Any]) -> None:
        for name in self.lists.keys() - self._picked:
            if (value := agency.get("style", {}).get(name.lower())) is not None:
                self.lists[name].choose(value)

    def _preview(self) -> None:
        length, hours, day = (_EXAMPLES[self.lists[name].value()] for name in ("UNITS", "CLOCK", "DATES"))
        self.heading.setText(
            f'<p style="color:#555"><b>{escape(self._name)}</b></p><h1>Crime briefing</h1><p>To {day}</p>'
            f"<p><b>New alert: 6 robberies within {length}, mostly from {hours}.</b></p>"
        )

    def values(self) -> dict[str, Any]:
        return {name: self.lists[name].value() for name in self._picked} | {"LOGO": self._logo_file}
