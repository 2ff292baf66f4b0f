"""The user's own layers, drawn by QGIS for each view of a report's maps."""

import time
from collections.abc import Iterable

import numpy as np
from qgis.core import QgsMapRendererSequentialJob, QgsMapSettings, QgsRectangle
from qgis.PyQt.QtCore import QEventLoop, QSize, QThread, QTimer
from qgis.PyQt.QtGui import QColor, QImage

from ....ui.basemap import Bounds
from ..run import Run
from ..sources import Picture

_PIXELS, _DPI = 1100, 150
_TILE_PROVIDERS = ("wms", "arcgismapserver", "xyzvectortiles", "vectortile")
_COVERED_SHARE = 0.98  # of a view, by a map from such a server
_OPACITY = 0.5  # paler, so that the findings stand out
_PATIENCE_SECONDS = 30  # for one view
_POLL_MILLISECONDS = 100


class Backdrop:
    """Once its server has failed, a layer is not asked again."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.pictures = [source for source in run.sources("BACKDROP") if isinstance(source, Picture)]
        for picture in self.pictures:
            picture.layer.moveToThread(QThread.currentThread())

    @property
    def credit(self) -> str:
        """What the layers' publishers ask to have written on a map."""
        return "; ".join(dict.fromkeys(picture.attribution for picture in self.pictures if picture.attribution))

    def drawn(self, views: Iterable[Bounds]) -> dict[Bounds, np.ndarray]:
        """An RGBA picture of each view."""
        return {view: self._draw(view) for view in views if self.pictures}

    def _draw(self, view: Bounds) -> np.ndarray:
        job = QgsMapRendererSequentialJob(self._settings(view))
        in_time = self._wait_for(job)
        image = job.renderedImage().convertToFormat(QImage.Format.Format_RGBA8888)
        channels = np.frombuffer(image.constBits().asstring(image.sizeInBytes()), np.uint8)
        pixels = channels.reshape(image.height(), image.width(), 4).copy()
        failed = {error.layerID for error in job.errors()}
        lowest, covered = self.pictures[-1], pixels[..., 3] > 0
        # QGIS reports no error for a tile that its server lacks: it only leaves a hole.
        if lowest.provider in _TILE_PROVIDERS and covered.mean() < _COVERED_SHARE:
            self._warn(lowest)
            failed |= set() if covered.any() else {lowest.layer.id()}
        for picture in list(self.pictures):
            if picture.layer.id() in failed or (picture.is_remote and not in_time):
                self.pictures.remove(picture)
                self._warn(picture)
        pixels[..., 3] = pixels[..., 3] * _OPACITY
        return pixels

    def _warn(self, picture: Picture) -> None:
        self.run.note(
            f'The backdrop "{picture.title}" could not be drawn in full, so some maps lack it. If it comes from a '
            "server, check the connection.",
            warning=True,
        )

    def _settings(self, view: Bounds) -> QgsMapSettings:
        sides = np.subtract(view[2:], view[:2])
        width, height = np.maximum(np.round(_PIXELS * sides / sides.max()), 1).astype(int).tolist()
        settings = QgsMapSettings()
        settings.setLayers([picture.layer for picture in self.pictures])
        settings.setDestinationCrs(self.run.shared.crs)
        settings.setTransformContext(self.run.context.transformContext())
        settings.setBackgroundColor(QColor("transparent"))
        settings.setOutputSize(QSize(width, height))
        settings.setOutputDpi(_DPI)
        settings.setExtent(QgsRectangle(*view))
        return settings

    def _wait_for(self, job: QgsMapRendererSequentialJob) -> bool:
        """Returns whether it ended in time. It draws on another thread, so that Cancel works while a server stalls."""
        is_remote = any(picture.is_remote for picture in self.pictures)
        deadline = time.monotonic() + (_PATIENCE_SECONDS if is_remote else np.inf)
        waiting, poll = QEventLoop(), QTimer()
        job.finished.connect(waiting.quit)
        poll.timeout.connect(waiting.quit)
        poll.start(_POLL_MILLISECONDS)
        job.start()
        while job.isActive() and not self.run.feedback.isCanceled() and time.monotonic() < deadline:
            waiting.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        poll.stop()
        in_time = not job.isActive()
        job.cancel()
        self.run.check_cancel()
        return in_time
