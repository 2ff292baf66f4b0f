"""Windows' rule on Linux: a file that any program has open cannot be renamed, replaced or removed."""

import os
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

_FOLDERS = []


def _open_files():
    found = set()
    for link in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            found.add(os.readlink(link))
    return found


def _audit(event, arguments):
    if _FOLDERS and event in ("os.rename", "os.remove"):
        paths = {os.fspath(path) for path in arguments[: 2 if event == "os.rename" else 1]}
        for path in paths & _open_files():
            if path.startswith(_FOLDERS[0]):
                raise PermissionError(13, "The file is being used by another process", path)


sys.addaudithook(_audit)


@contextmanager
def windows_locks(folder):
    _FOLDERS.append(str(folder))
    try:
        yield
    finally:
        _FOLDERS.clear()
