"""Run benchmarks, and name each figure that has slipped from the recorded one. Each bench_*.py has a main()."""

import argparse
import compileall
import importlib
import sys
from pathlib import Path

sys.path.insert(1, str(Path(__file__).resolve().parents[1]))

import record
from page import write_page

from support.session import ROOT, start_qgis

NAMES = sorted(path.stem.removeprefix("bench_") for path in record.HERE.glob("bench_*.py"))


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        default=NAMES,
        help=f"any of {', '.join(NAMES)}; breadth:alerts,stica or targets:monday runs only those parts",
    )
    parser.add_argument("--record", action="store_true", help="keep the figures, and write docs/benchmarks.md")
    return parser.parse_args()


def main():
    asked = arguments()
    # An installed plugin is compiled once. Where Python is told to write no bytecode, each command would do it again.
    compileall.compile_dir(ROOT / "algorithms", quiet=1)
    compileall.compile_dir(ROOT / "ui", quiet=1)
    start_qgis()
    import measure

    measure.WORK.mkdir(parents=True, exist_ok=True)
    earlier = record.load()
    for choice in asked.names:
        name, _, parts = choice.partition(":")
        measure.begin(name)
        importlib.import_module(f"bench_{name}").main(*filter(None, parts.split(",")))
        if asked.record:
            whole = [name] if measure.DATA and not parts else []
            record.save(record.updated(record.load(), measure.TIMINGS, whole))
            write_page()
    slipped = record.slips(earlier, measure.TIMINGS)
    print("\nSlipped:" if slipped else "\nNo recorded figure has slipped.", *slipped, sep="\n  ")
    if measure.MISSES:
        print("Over its limit:", *measure.MISSES, sep="\n  ")
    return bool(slipped) and not asked.record


if __name__ == "__main__":
    sys.exit(main())
