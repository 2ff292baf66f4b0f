"""Files are made beside their target and swapped in, so that a path holds the old result or the whole new one."""

import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from osgeo import gdal
from qgis.PyQt.QtCore import QLockFile

from .files import files_of, has_content, patiently

HIDDEN = ".crimedynamics-"  # begins the name of all that a run leaves in the user's folder while it writes
_ENDING = ".partial"
_SETTLED_SECONDS = 60  # a stage has its lock long before it is this old


class Workroom:
    """A hidden folder in one of the user's, on the same disk. It is locked while its run lives."""

    def __init__(self, parent: Path) -> None:
        _clear_abandoned(parent)
        self.folder = Path(tempfile.mkdtemp(_ENDING, HIDDEN, parent))
        self._lock = _lock_of(self.folder)
        self._lock.tryLock()

    def discard(self) -> None:
        self._lock.unlock()
        shutil.rmtree(self.folder, ignore_errors=True)


def _lock_of(folder: Path) -> QLockFile:
    lock = QLockFile(str(folder / "lock"))
    lock.setStaleLockTime(86_400_000)  # for a run on another computer. One on this is known to be dead at once.
    return lock


def _clear_abandoned(parent: Path) -> None:
    """What killed runs left in this folder, whatever they were writing."""
    for left in {*parent.glob(f"{HIDDEN}*"), *parent.glob(f".*.{'[0-9a-f]' * 8}{_ENDING}")}:
        with suppress(OSError):  # another run may be clearing it too
            settled = time.time() - left.stat().st_mtime > _SETTLED_SECONDS
            if left.is_file() and settled and left.suffix.lower() != ".json":
                left.unlink()
            elif left.name.endswith(_ENDING) and (settled or (left / "lock").exists()) and _lock_of(left).tryLock():
                shutil.rmtree(left)


class Stage:
    """One target's new files. `path` will take the target's place; with nothing there, the target is removed."""

    def __init__(self, target: Path, room: Workroom) -> None:
        self.target = target
        self.folder = Path(tempfile.mkdtemp(dir=room.folder))
        self.path = self.folder / target.name
        self.outdated_tables: list[str] = []  # of the target, which go as the new ones come
        self._spares = self.folder.with_name(f"{self.folder.name}.old")
        self._changed: list[Path] = []

    @property
    def joins_package(self) -> bool:
        """A GeoPackage that exists is not replaced: it may hold other tables, and be open in QGIS."""
        return self.target.suffix.lower() == ".gpkg" and has_content(self.target)

    def write(self, content: bytes, name: str = "") -> None:
        path = self.folder / name if name else self.path
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())

    @contextmanager
    def through_memory(self) -> Iterator[str]:
        """A path for GDAL to write to. Most of its drivers say nothing when the disk fills as they close a file."""
        folder = f"/vsimem/{uuid.uuid4().hex}"
        gdal.Mkdir(folder, 0o755)
        try:
            yield f"{folder}/{self.target.name}"
            for name in gdal.ReadDirRecursive(folder) or ():
                if not name.endswith("/"):
                    self.write(gdal.VSIGetMemFileBuffer_unsafe(f"{folder}/{name}") or b"", name)
        finally:
            gdal.RmdirRecursive(folder)

    @property
    def old_files(self) -> list[Path]:
        """All that the swap will replace or remove."""
        replaced = (self.target.with_name(file.name) for file in self.folder.iterdir())
        return list(dict.fromkeys([*files_of(self.target), *filter(Path.is_file, replaced)]))

    def keep_spares(self) -> None:
        """Hold on to the old files, for `put_back`. The new ones take their permissions and owners."""
        self._spares.mkdir()
        for old in self.old_files:
            try:
                os.link(old, self._spares / old.name)
            except OSError:  # not every disk has links
                shutil.copy2(old, self._spares / old.name)
            if (new := self.folder / old.name).exists():
                _take_rights(old, new)

    def swap(self) -> None:
        """The main file goes last, so that a reader never finds it with old companions."""
        for old in self.old_files:
            if not (self.folder / old.name).exists():
                patiently(old.unlink)  # such as an index of the old shapes
                self._changed.append(old)
        for new in sorted(self.folder.iterdir(), key=lambda file: file == self.path):
            place = self.target.with_name(new.name)
            patiently(new.replace, place)
            self._changed.append(place)

    def put_back(self) -> None:
        """Undo as much of the swap as was done."""
        for place in reversed(self._changed):
            spare = self._spares / place.name
            with suppress(OSError):
                if spare.exists():
                    patiently(spare.replace, place)
                elif place.is_dir():
                    shutil.rmtree(place)
                else:
                    patiently(place.unlink)


def _take_rights(old: Path, new: Path) -> None:
    shutil.copymode(old, new)
    if hasattr(os, "chown"):
        stat = old.stat()
        with suppress(PermissionError):  # only root may give a file away, but a member of its group keeps that
            os.chown(new, -1, stat.st_gid)
            os.chown(new, stat.st_uid, -1)
