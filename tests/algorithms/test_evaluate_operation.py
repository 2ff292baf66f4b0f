"""Evaluating an operation, run as users run it."""

from pathlib import Path

import numpy as np
import pytest
import shapely

from crimedynamics.algorithms.patrol.evaluate_operation import report
from support.layers import make_layer, points
from support.running import refusal, run
from support.scatter import days_from
from support.shapes import square_shapes
from support.usual import dated
from support.usual.change import districts_where


def operation_inputs(counts):
    """Counts in 2022 and 2023 at a point in the treated square, the control square, and beside each."""
    x = np.repeat([50, 1050, 150, 1150], 2)
    table = points(x, np.full(8, 50), year=[2022, 2023] * 4, count=np.ravel(counts))
    treated, control = (make_layer([square_shapes(11)[at]], key=[1]) for at in (0, 10))
    return {
        "INCIDENTS": table, "DATE_FIELD": "year", "COUNT_FIELD": "count", "TREATED": treated, "CONTROL": control,
        "OPERATION_START": "2023-01-01",
    }  # fmt: skip


def test_the_worked_operation_and_displacement():
    result = run("evaluateoperation", **operation_inputs([[20, 10], [20, 20], [0, 0], [0, 0]]))
    assert (result["EFFECT"], round(result["Z"], 3)) == (-10, -1.195)
    inputs = operation_inputs([[200, 100], [200, 200], [100, 200], [100, 100]])
    moved = run("evaluateoperation", "OUTPUT", "STATISTICS", **inputs)
    assert (moved["EFFECT"], moved["DISPLACEMENT"]) == (0, 100)
    assert "Crime rose next door" in moved.finding
    assert moved.frame().after.tolist() == [100, 200, 200, 100]
    assert run("evaluateoperation", **inputs, BUFFER=0)["EFFECT"] == -100
    assert "overlap" in refusal("evaluateoperation", **inputs | {"CONTROL": inputs["TREATED"]})
    assert "no whole year before" in refusal("evaluateoperation", **inputs | {"OPERATION_START": "2020-01-01"})


def test_a_control_of_another_size_cannot_make_an_effect():
    result = run("evaluateoperation", "STATISTICS", **operation_inputs([[100, 130], [1000, 1300], [0, 0], [0, 0]]))
    assert result.finding.startswith("Inconclusive")
    assert result["VERDICT"] is None


def test_the_planted_operation_is_found_and_an_earlier_trend_is_not_credited(city):
    def evaluate(planted):
        treated = districts_where(city, f"planted = '{planted}'")
        return run(
            "evaluateoperation", "STATISTICS", **dated(city), TREATED=treated, OPERATION_START="2024-01-01", BUFFER=0
        )

    found = evaluate("operation")
    assert found.finding.startswith("Crime fell against the control")
    assert found["VERDICT"] == -1
    assert found["LOWER"] < -71 < found["UPPER"]  # the 71 that were left are half of what was due
    assert "already drifting" in evaluate("rising").statistics["findings"]["sentences"][0]


def test_the_worked_operation_from_single_incidents():
    days = [
        days_from(f"{year}-01-06", np.linspace(0, 345, size)) for year, size in zip([2022, 2023] * 2, [20, 10, 20, 20])
    ]
    inputs = operation_inputs(np.ones(8, int)) | {"DATE_FIELD": "date", "COUNT_FIELD": None}
    inputs["INCIDENTS"] = points([50] * 30 + [1050] * 40, [50] * 70, date=np.concatenate(days))
    result = run("evaluateoperation", **inputs, BEFORE_START="2022-01-01", OPERATION_END="2023-12-31")
    assert (result["EFFECT"], round(result["Z"], 3), result["VERDICT"]) == (-10, -1.195, 0)


def test_an_operation_is_not_judged_on_a_stray_incident_elsewhere():
    result = run("evaluateoperation", **operation_inputs([[40, 20], [1, 0], [0, 0], [0, 0]]) | {"CONTROL": None})
    assert abs(result["Z"]) < 1


def test_the_synthetic_control_is_mapped_and_the_effect_is_given_by_offence(city):
    treated = districts_where(city, "planted = 'operation'")
    inputs = dated(city) | {"TREATED": treated, "OPERATION_START": "2024-01-01", "CATEGORY_FIELD": "type"}
    result = run("evaluateoperation", "OUTPUT", "DETAIL", "TABLE", "STATISTICS", **inputs)
    zones, detail = result.frame(), result.frame("DETAIL")
    control, own = zones[zones.zone == "control"], zones[zones.zone != "control"]
    assert len(control) >= 10
    assert shapely.union_all(control.geometry).intersection(shapely.union_all(own.geometry)).area < 1
    assert control.weight @ control.after == pytest.approx(detail.expected[0])
    assert (result["VERDICT"], result["PERCENT"]) == (-1, pytest.approx(-50, abs=12))
    assert result["EFFECT"] == pytest.approx(detail.effect[0] + result["DISPLACEMENT"])
    assert len(detail) > 3
    assert detail.effect[1:].sum() == pytest.approx(detail.effect[0], rel=0.3)


def test_each_offences_effect_adds_up_against_a_given_control():
    counts = [200, 100, 200, 200, 50, 50, 50, 50]
    table = points([50, 50, 1050, 1050] * 2, [50] * 8, year=[2022, 2023] * 4, count=counts, kind=list("aaaabbbb"))
    inputs = operation_inputs(np.ones(8, int)) | {"INCIDENTS": table, "CATEGORY_FIELD": "kind"}
    detail = run("evaluateoperation", "DETAIL", "REPORT", **inputs).frame("DETAIL")
    assert detail[["category", "effect", "percent"]].values.tolist() == [
        ["All incidents", -100, -40], ["a", -100, -50], ["b", 0, 0],
    ]  # fmt: skip


def test_a_fall_with_no_control_and_no_placebos_is_inconclusive():
    inputs = operation_inputs([[200, 100], [200, 200], [0, 0], [0, 0]])
    result = run("evaluateoperation", "OUTPUT", "STATISTICS", "REPORT", **inputs | {"CONTROL": None})
    assert (result["VERDICT"], "Give a control area" in result.finding) == (None, True)
    assert run("evaluateoperation", **inputs)["VERDICT"] == -1


@pytest.mark.parametrize(("homes", "named"), [([50, 50, 55], False), ([10, 50, 90], True)])
def test_a_sensitive_offence_is_named_beside_the_treated_area_only_as_a_series(homes, named):
    x = np.repeat([*homes, 50, 1050, 1050], 2)
    kinds = ["Domestic battery"] * 6 + ["Theft"] * 4 + ["Domestic battery"] * 2
    table = points(x, [50] * 12, year=[2022, 2023] * 6, count=[20] * 12, kind=kinds)
    inputs = operation_inputs(np.ones(8, int)) | {"INCIDENTS": table, "CATEGORY_FIELD": "kind"}
    result = run("evaluateoperation", "DETAIL", "REPORT", "STATISTICS", **inputs)
    assert ("Domestic battery" in set(result.frame("DETAIL").category)) == named
    for output in ("REPORT", "STATISTICS"):
        assert ("Domestic" in Path(result[output]).read_text(encoding="utf-8")) == named
    assert result.frame("DETAIL").observed[0] == 80


def test_the_verdict_is_a_typed_finding_in_plain_words(monkeypatch):
    made, findings = [], report.findings
    monkeypatch.setattr(report, "findings", lambda *given: made.append(findings(*given)) or made[-1])
    result = run("evaluateoperation", "STATISTICS", **operation_inputs([[200, 100], [200, 200], [0, 0], [0, 0]]))
    (item,), excerpt = made[0].items, made[0].excerpt
    assert (item.kind, item.status, item.count, item.usual, item.p) == ("operation", "fell", 100, 200, result["P"])
    assert "had 100 incidents, where about 200 would be expected" in excerpt.sentences[0]
    assert " p " not in " ".join(excerpt.sentences)


def test_the_two_windows_are_the_users():
    table = points([50] * 4 + [1050] * 4, [50] * 8, year=[2021, 2022, 2023, 2024] * 2, count=[30, 10, 5, 9] + [20] * 4)
    inputs = operation_inputs(np.ones(8, int)) | {"INCIDENTS": table}
    assert run("evaluateoperation", **inputs)["EFFECT"] == 14 - 40
    assert run("evaluateoperation", **inputs, OPERATION_END="2023-12-31")["EFFECT"] == 5 - 10
    assert run("evaluateoperation", **inputs, BEFORE_START="2022-01-01")["EFFECT"] == 14 - 2 * 10
