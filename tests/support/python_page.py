"""Runs the examples of docs/python.md on whichever `crime_dynamics` is installed, and fails if one prints otherwise.

It needs nothing but the library, so that it also runs in a fresh environment.
"""

import contextlib
import io
import re
import sys
import warnings
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "python.md"


def examples():
    """Each block of code, with the text that the page says it prints."""
    text = PAGE.read_text(encoding="utf-8")
    found = re.findall(r"```python\n([^`]*)```\n```text\n([^`]*)```", text)
    assert len(found) == text.count("```python"), "an example is not followed by its output"
    return found


def main():
    sys.modules.update(dict.fromkeys(["qgis", "osgeo", "PyQt5", "PyQt6"]))  # importing one of these now fails
    warnings.simplefilter("error", UserWarning)
    names, wrong = {}, []
    for code, shown in examples():
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, names)
        if printed.getvalue() != shown:
            wrong.append(f"{code}prints\n{printed.getvalue()}but the page shows\n{shown}")
    sys.exit("\n".join(wrong) or None)


if __name__ == "__main__":
    main()
