"""A run's progress in QGIS's message bar."""

from qgis import utils
from qgis.core import Qgis, QgsFeedback
from qgis.PyQt import sip
from qgis.PyQt.QtWidgets import QProgressBar, QPushButton


class Progress(QProgressBar):
    def __init__(self, title: str, feedback: QgsFeedback) -> None:
        super().__init__()
        self.setMaximumWidth(260)
        cancel = QPushButton("Cancel")
        cancel.clicked.connect(feedback.cancel)
        feedback.progressChanged.connect(self._advance)
        self._message = utils.iface.messageBar().createMessage("Crime Dynamics", f"{title}\N{HORIZONTAL ELLIPSIS}")
        self._message.layout().addWidget(self)
        self._message.layout().addWidget(cancel)
        utils.iface.messageBar().pushWidget(self._message, Qgis.MessageLevel.Info, 0)

    def _advance(self, percent: float) -> None:
        if not sip.isdeleted(self):
            self.setValue(round(percent))

    def dismiss(self) -> None:
        if not sip.isdeleted(self._message):  # the user may have closed it
            utils.iface.messageBar().popWidget(self._message)
