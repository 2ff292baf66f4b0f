"""Run every trial_<tool>.py here, or those named, and rewrite their rows in docs/trials.md.

Each has a main() that yields `Row`s. A tool with a row outside its bounds keeps its old rows, and the run fails.
"""

import importlib
import os
import re
import sys
from pathlib import Path

sys.path.insert(1, str(Path(__file__).resolve().parents[1]))

from support.session import ROOT, import_plugin

PAGE, LATEST = ROOT / "docs" / "trials.md", ROOT / "build" / "trials"
HEADER = "| Tool | Measure | Trial | Result |\n|---|---|---|---|\n"


def run(tool):
    """Returns what lay outside its bounds."""
    lines, failures = [], []
    for row in importlib.import_module(f"trials.trial_{tool}").main():
        lines.append(f"| `{tool}` | {row.measure} | {row.trial} | {row.result} |\n")
        print(lines[-1], end="", flush=True)
        failures += [f"{tool}: {row.trial}: {bound}" for bound in row.bounds if not bound.holds]
    if not failures:
        LATEST.mkdir(parents=True, exist_ok=True)
        (LATEST / f"{tool}.md").write_text("".join(lines), encoding="utf-8")
    return failures


def rewrite_table():
    before, _, rest = PAGE.read_text(encoding="utf-8").partition(HEADER)
    table, after = re.fullmatch(r"((?:\|[^\n]*\n)*)(.*)", rest, re.DOTALL).groups()
    rows = {}
    for row in table.splitlines(keepends=True):
        tool = row.split("`")[1]
        rows[tool] = rows.get(tool, "") + row
    rows |= {path.stem: path.read_text(encoding="utf-8") for path in LATEST.glob("*.md")}
    PAGE.write_text(before + HEADER + "".join(rows[tool] for tool in sorted(rows)) + after, encoding="utf-8")


if __name__ == "__main__":
    if not os.environ.get("CRIMEDYNAMICS_DATA"):
        sys.exit("The trials need the public data. Name its folder in CRIMEDYNAMICS_DATA.")
    import_plugin()
    every = sorted(path.stem.removeprefix("trial_") for path in Path(__file__).parent.glob("trial_*.py"))
    failed = [failure for name in sys.argv[1:] or every for failure in run(name)]
    rewrite_table()
    if failed:
        sys.exit("\n".join(["Outside their bounds:", *failed]))
