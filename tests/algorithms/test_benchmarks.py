"""The benchmarks' own bookkeeping: what counts as a slip, and that the manual shows the recorded figures."""

import importlib
from dataclasses import replace

import pytest

from support.session import ROOT

FOLDER = ROOT / "tests/benchmarks"


@pytest.fixture
def record(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    return importlib.import_module("record")


@pytest.fixture
def counting(record):
    return record.Timing(benchmark="prepare", job="counting", seconds=1, megabytes=500, peer_seconds=3, version="0.2.0")


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seconds": 1.2}, []),
        ({"seconds": 4, "peer_seconds": 12}, []),  # a slower machine
        ({"seconds": 4}, ["prepare, counting: 0.75 times the peer's speed, and it was 3"]),
        ({"seconds": 4, "peer_seconds": None}, ["prepare, counting: 4 s, and it was 1 s"]),
        ({"megabytes": 1000}, ["prepare, counting: 1,000 MB, and it was 500 MB"]),
        ({"seconds": 4, "job": "a new job"}, []),
    ],
)
def test_a_slip_is_named(record, counting, change, named):
    assert record.slips([counting], [replace(counting, **change)]) == named


def test_recording_a_part_of_a_benchmark_keeps_the_rest(record, counting):
    other, faster = replace(counting, job="importing"), replace(counting, seconds=0.5)
    assert record.updated([counting, other], [faster], whole=[]) == [faster, other]
    assert record.updated([counting, other], [faster], whole=["prepare"]) == [faster]


def test_the_manual_shows_the_recorded_figures(record):
    page = importlib.import_module("page")
    assert page.PAGE.read_text(encoding="utf-8") == page.page(), "run tests/benchmarks/page.py"
    assert {timing.benchmark for timing in record.load()} <= {path.stem[6:] for path in FOLDER.glob("bench_*.py")}


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.glob("bench_*.py")))
def test_a_benchmark_imports_only_what_exists(record, name):
    assert callable(importlib.import_module(name).main)
