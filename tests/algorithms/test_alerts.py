import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely

from support.cities import as_inputs, city
from support.layers import make_layer, points, squares
from support.running import refusal, run
from support.sprees import NOW, joined, spree, town


def inputs(table, written="%Y-%m-%d %H:%M", **more):
    layer = points(table.x, table.y, date=table.date.dt.strftime(written), kind=table.category, **more)
    return {"INCIDENTS": layer, "DATE_FIELD": "date", "CATEGORY_FIELD": "kind", "SIMULATIONS": 199}


@pytest.fixture(scope="module")
def with_spree():
    rng = np.random.default_rng(4)
    added = spree(rng, (600, 600), 7, 150)
    added["date"] = NOW - pd.to_timedelta(np.arange(7), "D") + pd.to_timedelta(1200 + 13 * np.arange(7), "min")
    return joined(town(rng, 1500, days=800), added)


def test_an_alert_has_a_name_days_hours_cases_and_a_sentence(with_spree):
    addresses = np.where(with_spree.index >= 1500, "1124 ELM ST", "55 MAIN ST")
    result = run("alerts", "OUTPUT", "CASES", "REPORT", "STATISTICS", **inputs(with_spree, address=addresses))
    (alert,), cases = result.frame().itertuples(), result.frame("CASES")
    assert (result["ALERTS"], result["NEW"], alert.rank, alert.category, alert.status) == (1, 1, 1, "robbery", "new")
    assert (str(alert.first_day), str(alert.last_day), alert.observed) == ("2023-12-11", "2023-12-17", 7)
    assert alert.sentence == f"7 robberies in 7 days, where {alert.expected:.1f} are usual"
    assert "1100 block of Elm St" in alert.name
    assert alert.hours.startswith(("18:00", "19:00", "20:00"))
    assert result.finding.startswith(f"1 new alert as of 17 Dec 2023: {alert.sentence}")
    assert cases.alert.tolist() == [1] * 7
    assert shapely.contains(alert.geometry, cases.geometry).all()
    assert "older than the past that alerts compare with" in result.log


def test_end_replays_the_week_before_the_spree(with_spree):
    result = run("alerts", "OUTPUT", "CASES", "STATISTICS", **inputs(with_spree), END="2023-12-10")
    assert result.finding.startswith("No alerts as of 10 Dec 2023: no place")
    assert (result["ALERTS"], len(result.frame()), len(result.frame("CASES"))) == (0, 0, 0)


def test_the_sample_citys_spree_leads(small_city):
    result = run("alerts", "OUTPUT", INCIDENTS=small_city["INCIDENTS"], DATE_FIELD="date", CATEGORY_FIELD="type")
    first = result.frame().iloc[0]
    assert (first.category.lower(), first.status) == ("robbery", "new")
    assert first.observed >= 8


def test_in_a_village_now_is_the_last_row_and_too_few_incidents_are_said():
    rng = np.random.default_rng(1)
    village = joined(town(rng, 25, days=700).query("date < '2023-11-01'"), spree(rng, (0, 0), 1, days=1))
    finding = run("alerts", "STATISTICS", **inputs(village)).finding
    assert finding == "No alerts as of 17 Dec 2023: with 1 incident in the last 28 days, there can be no cluster."


def test_months_give_an_alert_of_the_last_month_and_years_a_refusal(with_spree):
    result = run("alerts", "OUTPUT", "STATISTICS", **inputs(with_spree, "%Y-%m"))
    assert "7 robberies in Dec 2023" in result.finding
    assert str(result.frame().last_day[0]) == "2023-12-31"
    assert "known only to the year, and alerts need them to the month" in refusal("alerts", **inputs(with_spree, "%Y"))


def test_a_default_geocode_is_named_and_not_alerted():
    rng = np.random.default_rng(2)
    result = run("alerts", "STATISTICS", **inputs(joined(town(rng), spree(rng, (900, 900), 30, 0))))
    assert result["ALERTS"] == 0
    assert "30 rows that share an exact point were not scanned" in result.finding


def test_too_few_simulations_are_refused_and_the_least_that_is_advised_works(with_spree):
    assert "fewer than 19" in refusal("alerts", **inputs(with_spree) | {"SIMULATIONS": 18})
    assert run("alerts", **inputs(with_spree) | {"SIMULATIONS": 19})["ALERTS"] >= 1


@pytest.mark.parametrize(
    ("category", "words"),
    [
        ("MOTOR VEHICLE THEFT", "7 motor vehicle thefts in"),
        ("Theft from Vehicle", "7 thefts from vehicle in"),
        ("Violence and assault", "7 incidents of violence and assault in"),
        ("ASB noise", "7 incidents of ASB noise in"),
    ],
)
def test_a_category_reads_as_english(with_spree, category, words):
    table = with_spree.query("category == 'robbery'").assign(category=category)
    assert run("alerts", "OUTPUT", **inputs(table)).frame().sentence[0].startswith(words)


def shown_in(result):
    """All the text of the report and its statistics."""
    page = re.sub(r'src="data:[^"]*"', "", Path(result["REPORT"]).read_text(encoding="utf-8"))
    return page.partition("</style>")[2] + json.dumps(result.statistics["findings"])


def table_of(result, title):
    return next(table["columns"] for table in result.statistics["findings"]["tables"] if table["title"] == title)


def test_an_alert_lists_its_cases_and_only_a_spree_is_patrolled(with_spree):
    more = {"address": ["1124 ELM ST APT 3B"] * len(with_spree), "number": [f"23-{row}" for row in with_spree.index]}
    result = run("alerts", "OUTPUT", "REPORT", "STATISTICS", **inputs(with_spree, **more), ID_FIELD="number")
    cases = table_of(result, "The cases of alert 1")
    assert cases["Id"] == [f"23-{row}" for row in range(1506, 1499, -1)]
    assert (cases["Date"][-1], cases["Time"][-1], cases["Offence"][-1]) == ("Sun 17 Dec 2023", "20:00", "robbery")
    assert set(cases["Block"]) == {"the 1100 block of Elm St"}
    assert not re.search("1124|3B", shown_in(result))
    assert result.frame().kind[0] == "spree"
    assert "patrol there" in result.frame().advice[0]
    drugs = run("alerts", "OUTPUT", "STATISTICS", **inputs(with_spree.replace({"category": {"robbery": "narcotics"}})))
    assert drugs.frame().kind[0] == "police activity"
    assert "patrol" not in drugs.finding


@pytest.mark.parametrize("by_filter", [False, True])
@pytest.mark.parametrize(("is_series", "scattered"), [(False, False), (False, True), (True, True)])
def test_a_series_of_a_sensitive_offence_shows_and_a_household_never_does(with_spree, is_series, scattered, by_filter):
    table = with_spree.replace({"category": {"robbery": "Domestic battery"}})
    if not is_series and not scattered:
        table.loc[1500:, ["x", "y"]] = 600.0
    houses = table.index - 1499 if is_series else [17] * len(table)
    on_larch = [f"{house} LARCH ST" for house in houses]
    given = inputs(table, address=np.where(table.index >= 1500, on_larch, "55 MAIN ST"))
    if by_filter:
        given |= {"CATEGORY_FIELD": "", "FILTER": "kind = 'Domestic battery'"}
    result = run("alerts", "CASES", "REPORT", "STATISTICS", **given)
    assert ("Larch" in shown_in(result), result["ALERTS"], len(result.frame("CASES"))) == (
        is_series,
        is_series,
        7 * is_series,
    )
    assert ("could point to one household" in result.finding) != is_series


@pytest.mark.parametrize("marks", [("true", "false"), ("Y", "N"), (1, 0)])
def test_a_domestic_flag_protects_a_household_whose_label_does_not(with_spree, marks):
    table = with_spree.copy()
    table.loc[1500:, ["x", "y"]] = 600.0
    result = run("alerts", "STATISTICS", **inputs(table, Domestic=np.where(table.index >= 1500, *marks)))
    assert result["ALERTS"] == 0
    assert "could point to one household" in result.finding


def test_last_weeks_alert_is_followed_up(with_spree):
    later = town(np.random.default_rng(1), 14, days=7).assign(date=lambda rows: rows.date + pd.Timedelta(days=7))
    result = run("alerts", "STATISTICS", **inputs(joined(with_spree, later)), END="2023-12-24")
    assert "Last week had 1 alert: 1 quiet since." in result.finding
    assert table_of(result, "Last week's alerts")["Then"][0].startswith("7 robberies in 7 days")


@pytest.mark.parametrize("days_ahead", [20, 365])
def test_one_row_dated_ahead_does_not_move_now(with_spree, days_ahead):
    mistyped = joined(with_spree, with_spree[:1].assign(date=NOW + pd.Timedelta(days=days_ahead)))
    assert run("alerts", "STATISTICS", **inputs(mistyped)).finding.startswith("1 new alert as of 17 Dec 2023")


@pytest.mark.parametrize("end", [{}, {"END": "2023-12-17"}])
def test_newest_rows_with_no_place_are_said_first_and_never_read_as_no_alerts(end):
    table = town(np.random.default_rng(4), 1500)
    located = table.date < "2023-11-18"
    layer = make_layer(
        date=table.date.astype(str),
        longitude=(-75 + table.x / 85_000).where(located),
        latitude=(40 + table.y / 111_000).where(located),
    )
    finding = run("alerts", "STATISTICS", INCIDENTS=layer, DATE_FIELD="date", SIMULATIONS=39, **end).finding
    assert finding.startswith(f"The newest {(~located).sum()} rows")
    assert "no alerts" not in finding.lower()
    assert "after 17 Nov 2023 cannot be checked" in finding


@pytest.mark.parametrize("areas", [False, True])
def test_an_area_that_joins_is_named_as_newly_covered(areas):
    table = town(np.random.default_rng(2), 5000)
    table = table[(table.x < 4000) | (table.y < 2000) | (table.date > "2023-11-20")]
    result = run("alerts", "STATISTICS", **inputs(table), **({"AREAS": squares(3, 3, 2000)} if areas else {}))
    assert result["ALERTS"] == 0
    assert result.finding.count("Newly covered") == 1


def test_atlantas_airport_raises_no_alert_when_it_joins(data, tmp_path):
    given = as_inputs(city("atlanta").query("date < '2020-02-03'"), "atlanta", tmp_path / "atlanta.gpkg")
    for end in ("2020-01-12", "2020-02-02"):
        result = run("alerts", "STATISTICS", **given, CATEGORY_FIELD="category", END=end, SIMULATIONS=99)
        assert result["ALERTS"] == 0
        assert re.search(r"Newly covered: [^:]*Terminal", result.finding)


def test_radius_days_and_seed_take_effect(with_spree):
    small = run("alerts", "OUTPUT", **inputs(with_spree), MAX_RADIUS=100, MAX_DAYS=5).frame().iloc[0]
    assert (small.radius, str(small.first_day)) == (100, "2023-12-13")
    weak = inputs(with_spree[:1503])
    assert len({tuple(run("alerts", "OUTPUT", **weak, SEED=seed).frame().p) for seed in range(3)}) > 1


def test_one_days_event_says_how_many_of_its_cases_fell_in_that_day(with_spree):
    table = with_spree.copy()
    table.loc[table.index[-7:], "date"] = NOW - pd.to_timedelta([-9, -6, -3, 1, 4, 7, 60], "h")
    (sentence,) = run("alerts", "OUTPUT", **inputs(table)).frame().sentence
    assert sentence.startswith("7 robberies in 4 days (6 of them within 24 hours), where")


def test_on_busy_ground_a_long_list_shows_the_newest_cases_and_nobody_is_sent_to_link_them():
    rng = np.random.default_rng(5)

    def at_the_mall(size, days):
        moments = NOW - pd.to_timedelta(rng.integers(0, days * 1440, size), "min")
        return spree(rng, (600, 600), size, 300).assign(date=moments)

    table = joined(town(rng, 8000, days=400), at_the_mall(900, 400), at_the_mall(90, 28))
    result = run("alerts", "OUTPUT", "REPORT", **inputs(table))
    alert, page = result.frame().iloc[0], Path(result["REPORT"]).read_text(encoding="utf-8")
    assert alert.advice.startswith("Find out what draws the extra cases, and patrol there")
    assert f"The last 40 of {alert.observed} rows" in page
    assert f'<tr><td class="number" align="right">{alert.observed}</td>' in page
