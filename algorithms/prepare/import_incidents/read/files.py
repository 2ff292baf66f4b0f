"""The files in a folder or a zip, and which of them may hold incidents."""

import gzip
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePath
from typing import IO

from ....core.errors import UserError
from ....core.methods.prepare.ledger import leave_out

_NO_EXPORTS = (
    ".pdf .doc .docx .odt .rtf .md .htm .html .ppt .pptx .png .jpg .jpeg .gif .svg .tif .tiff .wld .qgz .qgs .qgs~ "
    ".qml .qlr .lyr .lyrx .model3 .log .ini .bat .cmd .ps1 .sh .py .r .lnk .url .md5 .sha256"
).split()
_COMPANIONS = (".shx", ".dbf")  # of a shapefile. Without it, a .dbf is a table, and a .shx shows that it is lost.
_SILENT = (
    *(".gpkg-wal", ".gpkg-shm", ".gpkg-journal", ".aux.xml", ".qmd", ".csvt", ".xsd", ".gfs", "thumbs.db"),
    *(".prj", ".cpg", ".qix", ".qpj", ".sbn", ".sbx", ".shp.xml", ".tfw", ".ovr"),
)
_DEEPEST_ZIP = 3
DAMAGE = (OSError, EOFError, zipfile.BadZipFile, zlib.error)  # what reading a damaged file raises

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


@dataclass(frozen=True, kw_only=True)
class File:
    name: str  # within the source
    on_disk: Path  # itself, or the zip that holds it
    gdal_path: str
    open: Opener
    unwanted: Sequence[str] = ()  # the patterns of what to leave out

    @property
    def suffix(self) -> str:
        return PurePath(self.name.lower().removesuffix(".gz")).suffix

    @property
    def is_no_export(self) -> bool:
        return self.suffix in _NO_EXPORTS

    @contextmanager
    def unpacked(self) -> Iterator[IO[bytes]]:
        with self.open() as raw:
            yield gzip.GzipFile(fileobj=raw) if self.name.lower().endswith(".gz") else raw  # type: ignore[misc]

    def unreadable(self, cause: str, cure: str = "Get it again") -> UserError:
        return UserError(f'"{self.name}" {cause}. {cure}, or {leave_out(self.name)}.')

    def parts(self, titles: Sequence[str]) -> dict[str, "File"]:
        """By title, its sheets or layers that FILES does not leave out, each under a name of its own."""
        if len(titles) == 1:
            return {titles[0]: self}
        named = {title: replace(self, name=f"{self.name}: {title}") for title in titles}
        return {title: part for title, part in named.items() if not matches(part.name, self.unwanted)}


def paths_in(source: Path) -> dict[str, Path]:
    """By name, the files on disk that are not hidden. A file geodatabase, which is a folder, counts as one."""
    if not source.is_dir() or source.suffix.lower() == ".gdb":
        return {source.name: source}
    paths = {path.relative_to(source).as_posix(): path for path in sorted(source.rglob("*"))}
    return {
        name: path
        for name, path in paths.items()
        if not _is_hidden(name) and ".gdb/" not in name.lower() and (not path.is_dir() or path.suffix.lower() == ".gdb")
    }


def may_matter(name: str) -> bool:
    """Whether a change to this file could change the import."""
    return PurePath(name.lower()).suffix not in _NO_EXPORTS and not name.lower().endswith((".gpkg-shm", ".aux.xml"))


def would_be_read(path: Path, source: Path, patterns: Sequence[str]) -> bool:
    """Whether an import of the source would open a file that was written at this path."""
    path, source = path.resolve(), source.resolve()
    if path == source or not path.is_relative_to(source):
        return path == source
    name = path.relative_to(source).as_posix()
    wanted, unwanted = _wanted_and_unwanted(patterns)
    return may_matter(name) and not _is_hidden(name) and matches(name, wanted) and not matches(name, unwanted)


def _wanted_and_unwanted(patterns: Sequence[str]) -> tuple[list[str], list[str]]:
    wanted = [pattern for pattern in patterns if not pattern.startswith("!")] or ["*"]
    return wanted, [pattern[1:] for pattern in patterns if pattern.startswith("!")]


def files_in(source: Path, patterns: Sequence[str]) -> list[File]:
    """The files that the patterns choose, with those in zips, and without the companions of others."""
    files = [
        File(name=name, on_disk=path, gdal_path=str(path), open=partial(path.open, "rb"))  # type: ignore[arg-type]
        for name, path in paths_in(source).items()
    ]
    return list(_unzipped(files, patterns, depth=0, in_folder=source.is_dir()))


def _unzipped(files: Sequence[File], patterns: Sequence[str], *, depth: int, in_folder: bool) -> Iterator[File]:
    names = {file.name.lower() for file in files}
    wanted, unwanted = _wanted_and_unwanted(patterns)
    for file in files:
        if matches(file.name, unwanted) or _is_companion(file.name.lower(), names):
            continue
        if file.suffix == ".zip":
            if depth == _DEEPEST_ZIP:
                raise file.unreadable("lies in too many zips", "Unzip it")
            within = [f"!{pattern}" for pattern in unwanted] if matches(file.name, wanted) else patterns
            members = _members(file, f"{file.name}/" if in_folder or depth else "")
            yield from _unzipped(members, within, depth=depth + 1, in_folder=in_folder)
        elif matches(file.name, wanted):
            yield replace(file, unwanted=unwanted)


def matches(name: str, patterns: Sequence[str]) -> bool:
    """Whether a file's own name, or its path within the source, is or fits any of the patterns."""
    forms = (name.lower(), PurePath(name).name.lower())
    return any(form == text or fnmatchcase(form, text) for text in map(str.lower, patterns) for form in forms)


def _is_hidden(name: str) -> bool:
    return any(part.startswith((".", "~$", "__MACOSX")) for part in PurePath(name).parts)


def _is_companion(name: str, names: set[str]) -> bool:
    return name.endswith(_SILENT) or any(
        name.endswith(ending) and f"{name.removesuffix(ending)}.shp" in names for ending in _COMPANIONS
    )


def _members(archive: File, prefix: str) -> list[File]:
    try:
        with archive.unpacked() as raw, zipfile.ZipFile(raw) as opened:
            members = [entry for entry in opened.infolist() if not entry.is_dir() and not _is_hidden(entry.filename)]
    except DAMAGE:
        raise archive.unreadable("is damaged, or is no zip file") from None
    if any(member.flag_bits & 1 for member in members):
        raise archive.unreadable("is locked with a password", "Unzip it first")
    return [
        File(
            name=prefix + member.filename,
            on_disk=archive.on_disk,
            gdal_path=f"/vsizip/{{{archive.gdal_path}}}/{member.filename}",
            open=partial(_open_member, archive, member),
        )
        for member in sorted(members, key=lambda member: member.filename)
    ]


@contextmanager
def _open_member(archive: File, member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    with archive.unpacked() as raw, zipfile.ZipFile(raw) as opened:
        try:
            stream = opened.open(member)
        except NotImplementedError:
            raise archive.unreadable("is packed in a way that cannot be read here", "Unzip it first") from None
        with stream:
            yield stream
