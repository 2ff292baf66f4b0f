"""A run's outputs take their places together: all are the old ones, or all are new."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from osgeo import gdal
from qgis.core import QgsDataSourceUri, QgsProcessingException

from ...core.errors import UserError
from ..run import Run
from .databases import DraftTable
from .destinations import require_free
from .joining import Joining
from .staging import Stage, Workroom


class Transaction:
    """Stages and draft tables, each under the name of the output that it is for."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._rooms: dict[Path, Workroom] = {}
        self._stages: dict[Path, tuple[str, Stage]] = {}
        self._drafts: dict[str, DraftTable] = {}

    def stage(self, name: str, path: Path) -> Stage:
        if path.parent not in self._rooms:
            self._rooms[path.parent] = Workroom(path.parent)
        if path not in self._stages:
            self._stages[path] = name, Stage(path, self._rooms[path.parent])
        return self._stages[path][1]

    def draft(self, name: str, table: QgsDataSourceUri) -> DraftTable:
        return self._drafts.setdefault(name, DraftTable(table))

    @contextmanager
    def writing(self, name: str) -> Iterator[None]:
        """Turns a failure into a message that names the output."""
        try:
            with gdal.ExceptionMgr(useExceptions=True):
                yield
        except (OSError, RuntimeError, QgsProcessingException) as error:
            cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
            advice = (
                "" if name in self._drafts else " Check that the disk has room, and that no other program holds it."
            )
            cause = " ".join(cause.split()).rstrip(".")
            raise UserError(f"{self.run.label(name)} could not be written: {cause}.{advice}") from None

    def commit(self) -> None:
        """Whatever needs room on the disk comes first. After that, a failure undoes each step before it."""
        joined = [(name, stage) for name, stage in self._stages.values() if stage.joins_package]
        swapped = [(name, stage) for name, stage in self._stages.values() if not stage.joins_package]
        with ExitStack() as undoing:
            waiting: list[tuple[str, DraftTable | Joining]] = list(self._drafts.items())
            for name, stage in joined:
                with self.writing(name):
                    waiting.append((name, joining := Joining(stage, is_alone=len(joined) + len(self._drafts) == 1)))
                    undoing.callback(joining.abandon)
                    joining.write()
            for name, stage in swapped:
                with self.writing(name):
                    stage.keep_spares()
            for name, stage in swapped:
                require_free(self.run, name, stage.old_files)
            for name, stage in swapped:
                undoing.callback(stage.put_back)
                with self.writing(name):
                    stage.swap()
            for name, ready in waiting:
                with self.writing(name):
                    ready.commit()
            undoing.pop_all()
        self._drafts.clear()

    def discard(self) -> None:
        for room in self._rooms.values():
            room.discard()
        for draft in self._drafts.values():
            draft.discard()
