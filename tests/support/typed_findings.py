"""The typed findings of a run, which no output file holds."""

import importlib
from unittest import mock

from .running import run


def findings_of(tool, **inputs):
    """`tool` is a folder under `algorithms`, such as `markov.spatial_markov`."""
    report = importlib.import_module(f"crimedynamics.algorithms.{tool}.report")
    made, findings = [], report.findings
    with mock.patch.object(report, "findings", lambda *given: made.append(findings(*given)) or made[-1]):
        run(tool.partition(".")[2].replace("_", ""), "STATISTICS", **inputs)
    return made[0]
