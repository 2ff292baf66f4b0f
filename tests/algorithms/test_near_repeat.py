import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely

from crimedynamics.algorithms.patrol.near_repeat import report
from support.cities import as_inputs
from support.cities import city as real_city
from support.layers import points
from support.running import refusal, run
from support.scatter import days_from, scatter
from support.shapes import SOUTH, WEST
from support.spread_trials import with_followers
from support.usual import dated

BURGLARY = "type = 'Burglary'"


def test_the_planted_near_repeats_are_found_and_only_in_burglary(city):
    result = run("nearrepeat", "OUTPUT", "TABLE", "ZONES", **dated(city), FILTER=BURGLARY, SIMULATIONS=199)
    assert (result["RISK_METRES"], result["RISK_DAYS"]) == (200, 7)
    spread = result.frame("TABLE").query("distance_from == 300 and days_from == 21").iloc[0]
    assert spread.lower > 1.2
    incidents, zones = result.frame(), result.frame("ZONES")
    assert (incidents.chain.isna() == (incidents.role == "isolated")).all()
    assert (incidents.sort_values("date").groupby("chain").role.first() == "originator").all()
    assert 0 < zones.incidents.max() <= (incidents.date >= "2024-12-25").sum()
    assert (zones.until.isna() == (zones.reason == "usual risk")).all()
    theft = run("nearrepeat", "ZONES", "STATISTICS", **dated(city), FILTER="type = 'Theft'", SIMULATIONS=199)
    assert theft.finding.startswith("No clear near-repeat pattern")
    assert theft.frame("ZONES").empty


def test_near_repeats_need_days_and_count_rows_as_their_incidents():
    assert "only to the month" in refusal("nearrepeat", **scatter(["2024-01", "2024-02"] * 5))
    inputs = scatter(days_from("2024-01-02", [0, 20, 40, 60]), size=[3, 1, 0, 1])
    result = run("nearrepeat", "OUTPUT", "TABLE", **inputs, COUNT_FIELD="size", METRIC="manhattan")
    assert result.frame("TABLE").observed[0] == 3
    assert result.frame().role.fillna("").tolist() == ["isolated", "isolated", "", "isolated"]


def test_row_order_does_not_matter():
    rng = np.random.default_rng(2)
    x, y = 20 * rng.integers(0, 40, (2, 600))
    times = np.datetime64("2024-01-01T00:00:00") + rng.integers(0, 366 * 24, 600).astype("timedelta64[h]")
    first, second = (
        run(
            "nearrepeat", "STATISTICS", INCIDENTS=points(x[rows], y[rows], date=times[rows]), DATE_FIELD="date"
        ).statistics
        for rows in (np.arange(600), rng.permutation(600))
    )
    assert first == second


@pytest.mark.parametrize("options", [{"SIMULATIONS": 99}, {"DISTANCE_BANDS": 10, "DAY_BANDS": 8}])
def test_one_raised_band_is_found_however_few_the_shuffles(options):
    rng = np.random.default_rng(0)
    (x, y), days, again = rng.uniform(0, 3000, (2, 600)), rng.integers(0, 365, 600), np.arange(660) % 600
    incidents = points(x[again], y[again], date=days_from("2024-01-01", days[again] + 2 * (np.arange(660) >= 600)))
    result = run("nearrepeat", INCIDENTS=incidents, DATE_FIELD="date", **options)
    assert (result["RISK_METRES"], result["RISK_DAYS"]) == (0, 7)
    assert "The dates were shuffled" in result.log


@pytest.mark.parametrize("options", [{}, {"ID_FIELD": "incident_no"}])
def test_rows_that_repeat_an_id_make_no_pattern(tmp_path, options):
    rng = np.random.default_rng(3)
    rows = np.append(np.arange(200), np.arange(35))
    lon, lat = rng.normal([-79.4, 43.7], 0.01, (200, 2))[rows].T + 0.0004 * (np.arange(235) >= 200)
    days = days_from("2022-01-01", rng.integers(0, 365, 200))[rows]
    pd.DataFrame({"date": days, "lon": lon, "lat": lat, "incident_no": 9000 + rows}).to_csv(tmp_path / "in.csv")
    result = run("nearrepeat", "STATISTICS", INCIDENTS=tmp_path / "in.csv", DATE_FIELD="date", **options)
    assert result["RISK_METRES"] is None
    assert result.finding.startswith("No clear near-repeat pattern")
    assert ("Same-day pairs are set apart" in result.finding) == (not options)
    assert ("another row has the same id (35)" in result.log) == bool(options)


def test_a_default_geocode_is_named_and_does_not_hide_the_pattern():
    rng = np.random.default_rng(4)
    xy, days = with_followers(rng.uniform(0, 9000, (2000, 2)), rng.integers(0, 365, 2000), rng, 0.05, 100, 6)
    lost = rng.random(len(days)) < 0.05
    xy[lost] = 4500
    incidents = points(*xy.T, date=days_from("2024-01-01", days), address=np.where(lost, "121 Hall St", "7 Elm St"))
    result = run("nearrepeat", "OUTPUT", INCIDENTS=incidents, DATE_FIELD="date")
    assert (result["RISK_METRES"], result["RISK_DAYS"]) == (100, 7)
    assert "likely default geocode" in result.log
    assert f"{lost.sum()} incidents at the 100 block of Hall St" in result.log
    assert len(result.frame()) == (~lost).sum()


def test_chicagos_finding_stands_with_a_default_geocode(data, tmp_path):
    table = real_city("chicago").query("category == 'BURGLARY' and date >= '2017-01-01'").copy()

    def found(name):
        return run("nearrepeat", **as_inputs(table, "chicago", tmp_path / name), SIMULATIONS=0)

    clean = found("clean.gpkg")
    table.loc[np.random.default_rng(5).random(len(table)) < 0.05, ["x", "y"]] = 447_600, 4_637_100
    heaped = found("heaped.gpkg")
    assert heaped["RISK_DAYS"] is not None
    assert heaped["RATIO"] == pytest.approx(clean["RATIO"], rel=0.15)
    assert ("default geocode" in clean.log, "default geocode" in heaped.log) == (False, True)


def test_a_past_week_is_replayed_with_named_places(small_city):
    inputs = dated(small_city) | {"FILTER": BURGLARY, "END": "2024-06-30", "SIMULATIONS": 0}
    result = run("nearrepeat", "OUTPUT", "ZONES", "STATISTICS", **inputs, AREAS=small_city["AREAS"], NEAR_DAYS=14)
    incidents, zones = result.frame(), result.frame("ZONES")
    last = incidents.groupby("chain").date.transform("max").dropna()
    assert ((last >= "2024-06-17") == incidents.chain_active.dropna()).all()
    chains, leading = (table["columns"] for table in result.statistics["findings"]["tables"][:2])
    assert chains["Active"][0]
    assert chains["Active"] == sorted(chains["Active"], reverse=True)
    assert leading["Place"] == zones.name[:10].tolist()
    assert f"The first: {zones.name[0]}." in result.finding
    assert "As much ground chosen by past counts caught" in result.finding


def test_a_click_on_a_chain_selects_its_own_incidents_and_no_older_ones(monkeypatch):
    made, findings = [], report.findings
    monkeypatch.setattr(report, "findings", lambda *given: made.append(findings(*given)) or made[-1])
    layer = points([50, 50, 900, 50, 50], [50] * 5, date=days_from("2024-01-01", [100, 0, 50, 98, 96]))
    run("nearrepeat", "STATISTICS", INCIDENTS=layer, DATE_FIELD="date", NEAR_DAYS=7)
    own = np.array([feature.id() for feature in layer.getFeatures()])[[0, 3, 4]].tolist()
    assert [ids.tolist() for ids in made[0].tables[0].incidents] == [own]
    assert [ids.tolist() for ids in made[0].charts[0].pins[0].incidents] == [own]


def test_a_span_with_no_later_pairs_says_so():
    assert (
        "too short to see"
        in run("nearrepeat", "STATISTICS", **scatter(days_from("2024-01-01", np.arange(80) % 8))).finding
    )


def test_the_advice_on_a_short_span_works():
    inputs = scatter(days_from("2024-01-01", np.arange(60) % 6))
    assert "lower DAY_STEP" in refusal("nearrepeat", **inputs)
    assert run("nearrepeat", "REPORT", "STATISTICS", **inputs, DAY_STEP=1).finding.startswith("No clear")


def findings_of(monkeypatch, **inputs):
    made, findings = [], report.findings
    monkeypatch.setattr(report, "findings", lambda *given: made.append(findings(*given)) or made[-1])
    return run("nearrepeat", "REPORT", "STATISTICS", DATE_FIELD="date", **inputs), made[0]


def test_a_home_that_is_struck_again_is_shown_only_to_its_block(monkeypatch):
    rng = np.random.default_rng(6)
    x, y = np.hstack([np.repeat([[212.0], [287.0]], 6, axis=1), rng.uniform(400, 900, (2, 30))])
    days = days_from("2024-01-01", [*range(88, 100, 2), *range(0, 90, 3)])
    layer = points(x, y, date=days, address=["17 Larch Close Apt 3B"] * 6 + ["250 Elm St"] * 30)
    result, found = findings_of(monkeypatch, INCIDENTS=layer, ADDRESS_FIELD="address", NEAR_DAYS=7, NEAR_DISTANCE=20)

    for output in ("REPORT", "STATISTICS"):
        text = Path(result[output]).read_text(encoding="utf-8")
        assert "Larch" in text
        assert not re.search("17 Larch|Apt 3B", text)
    chain = found.items[0]
    assert (chain.kind, chain.status, chain.count, chain.when) == ("chain", "active", 6, "29 Mar 2024 to 8 Apr 2024")
    assert chain.incidents.tolist() == [feature.id() for feature in layer.getFeatures()][:6]
    assert chain.shape.equals(shapely.box(WEST + 200, SOUTH + 200, WEST + 300, SOUTH + 300))

    _, unwatched = findings_of(monkeypatch, INCIDENTS=points(x[6:], y[6:], date=days[6:]))
    dots = shapely.get_coordinates(unwatched.charts[0].layers[0].shapes)
    assert len(dots)
    assert (dots % 100 == 50).all()


def test_the_bands_the_metric_and_the_seed_are_the_users():
    rng = np.random.default_rng(7)
    inputs = scatter(days_from("2024-01-01", rng.integers(0, 200, 300))) | {"SIMULATIONS": 99}
    bands = {"DISTANCE_STEP": 60, "DISTANCE_BANDS": 2, "DAY_STEP": 5, "DAY_BANDS": 3}
    usual, manhattan, reseeded = (
        run("nearrepeat", "TABLE", **inputs, **bands, **more).frame("TABLE")
        for more in ({}, {"METRIC": "manhattan"}, {"SEED": 2})
    )
    assert (set(usual.distance_to), set(usual.days_to)) == ({0, 60, 120}, {1, 5, 10, 15})
    assert manhattan.expected.sum() / usual.expected.sum() == pytest.approx(2 / np.pi, abs=0.05)
    assert reseeded.observed.equals(usual.observed)
    assert not reseeded.p_shuffled.equals(usual.p_shuffled)


def test_the_user_says_how_near_a_link_is():
    inputs = {"INCIDENTS": points([0, 150, 900, 2000], [0] * 4, date=days_from("2024-01-01", [0, 2, 30, 60]))}
    near, far = (run("nearrepeat", "OUTPUT", **inputs, DATE_FIELD="date", NEAR_DISTANCE=m).frame() for m in (140, 160))
    assert (near.role[1], far.role[1]) == ("isolated", "near repeat")


def test_a_sensitive_offence_at_one_home_is_neither_named_nor_mapped(monkeypatch):
    x, y = np.array([[205.0] * 6 + [610, 650, 690], [205.0] * 6 + [610, 650, 690]])
    days = days_from("2024-01-01", [0, 30, 60, 90, 92, 94, 70, 80, 88])
    layer = points(
        x, y, date=days, type=["Rape"] * 9, address=["17 Larch Close"] * 6 + ["250 Elm St", "260 Elm St", "270 Elm St"]
    )
    inputs = {"INCIDENTS": layer, "ADDRESS_FIELD": "address", "FILTER": "type = 'Rape'"}
    result, found = findings_of(monkeypatch, **inputs)
    assert "Larch" not in Path(result["REPORT"]).read_text(encoding="utf-8")
    assert {*shapely.get_x(found.charts[0].layers[0].shapes)} == {WEST + 650}
    watched, _ = findings_of(monkeypatch, **inputs, NEAR_DAYS=7)
    assert "Larch" not in Path(watched["REPORT"]).read_text(encoding="utf-8")
