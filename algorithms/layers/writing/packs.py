"""The folder of packs: a safe name for each area's files, and which files there are ours to replace."""

import hashlib
import itertools
import json
import re
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from html import unescape
from pathlib import Path

from .staging import HIDDEN

LIST = f"{HIDDEN}packs.json"  # each file that the last run wrote, with its checksum
_LONGEST_BYTES = 120  # leaves room for the folder within Windows' 260 letters
_RESERVED = re.compile(r"(?i)con|prn|aux|nul|(com|lpt)\d")  # devices, on Windows


def pack_files(folder: Path, packs: Mapping[str, Mapping[str, bytes]], others: Iterable[Path]) -> dict[Path, bytes]:
    """Each area's files, by their endings, under a name that no user's file or `others` has. With the list of them."""
    ours = earlier_packs(folder)
    taken = {_folded(file.name) for file in (*folder.iterdir(), *others) if file.parent == folder}
    taken -= {_folded(file.name) for file in ours if file not in others}
    files: dict[Path, bytes] = {}
    for area, contents in packs.items():
        stems = (safe_stem(area) + (f" ({number})" if number > 1 else "") for number in itertools.count(1))
        stem = next(stem for stem in stems if not any(_folded(stem + ending) in taken for ending in contents))
        taken |= {_folded(stem + ending) for ending in contents}
        files |= {folder / (stem + ending): content for ending, content in contents.items()}
    checksums = {file.name: _checksum(content) for file, content in files.items()}
    return files | {folder / LIST: json.dumps(checksums, indent=1).encode()}


def safe_stem(name: str) -> str:
    """A name that any file system takes. Letters keep their accents and vowel signs."""
    name = re.sub(r"[/\\]", "-", unicodedata.normalize("NFC", name))
    kept = "".join(letter for letter in name if unicodedata.category(letter)[0] in "LNM" or letter in " _-")
    stem = kept.encode()[:_LONGEST_BYTES].decode(errors="ignore").strip() or "area"
    return f"{stem} area" if _RESERVED.fullmatch(stem) else stem


def earlier_packs(folder: Path) -> list[Path]:
    """The files that a run wrote here, and that nobody has renamed or changed since."""
    if not (folder / LIST).is_file():
        return _unlisted_packs(folder)
    with suppress(ValueError):  # with a damaged list, every file is the user's
        checksums = dict(json.loads((folder / LIST).read_text(encoding="utf-8")))
        listed = (file for file in folder.iterdir() if file.name in checksums and file.is_file())
        return [file for file in listed if _checksum(file.read_bytes()) == checksums[file.name]]
    return []


def _unlisted_packs(folder: Path) -> list[Path]:
    """Version 0.2 kept no list. Its packs are known by a title that matches their name."""
    packs: list[Path] = []
    for page in folder.glob("*.html"):
        with page.open(encoding="utf-8", errors="replace") as file:
            title = re.search(r"<title>Crime briefing: (.*?)</title>", file.read(2000))
        if title and page.stem == re.sub(r"[^\w -]+", "", unescape(title[1])).strip()[:80]:
            packs += filter(Path.is_file, (page, page.with_suffix(".pdf")))
    return packs


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
