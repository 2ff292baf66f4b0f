"""The comparison of two periods, and the CompStat sheet."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.methods.change.change import rate_test
from crimedynamics.algorithms.core.methods.change.compare_periods import Comparison, compare_periods
from crimedynamics.algorithms.core.methods.change.compstat import compstat
from crimedynamics.algorithms.core.methods.change.ledger import Ledger
from crimedynamics.algorithms.core.methods.change.movers import movers
from crimedynamics.algorithms.core.methods.change.offence_lines import offence_lines
from crimedynamics.algorithms.core.records.incidents import Incidents
from crimedynamics.algorithms.core.records.offences import Offence
from crimedynamics.algorithms.core.time.windows import preset_windows
from support.ledgers import latest, ledger_of, recorded
from support.shapes import square_shapes


@given(st.integers(0, 300), st.integers(1, 300), st.floats(0.1, 10))
def test_the_rate_test_is_the_exact_binomial_one(before, after, exposure):
    change = rate_test(np.array([before]), np.array([after]), exposure)
    sides = [
        stats.binomtest(after, before + after, exposure / (1 + exposure), side).pvalue for side in ("less", "greater")
    ]
    assert change.p[0] == pytest.approx(min(1, 2 * min(sides)), rel=1e-6)
    low = stats.binomtest(after, before + after).proportion_ci().low
    assert change.lower[0] == pytest.approx(low / (1 - low) / exposure, rel=1e-6)
    assert (change.p[0] < 0.05) == (not change.lower[0] <= 1 <= change.upper[0])
    assert rate_test(np.array([after]), np.array([before]), 1 / exposure).p[0] == pytest.approx(change.p[0])


@pytest.mark.parametrize(
    ("preset", "unit", "before", "after"),
    [
        ("last_28_days", "day", "5 Jan 2024 to 1 Feb 2024", "2 Feb 2024 to 29 Feb 2024"),
        ("last_28_days_vs_average", "day", "3 Feb 2023 to 1 Feb 2024", "2 Feb 2024 to 29 Feb 2024"),
        ("last_28_days_vs_last_year", "day", "3 Feb 2023 to 2 Mar 2023", "2 Feb 2024 to 29 Feb 2024"),
        ("year_to_date", "day", "1 Jan 2023 to 28 Feb 2023", "1 Jan 2024 to 29 Feb 2024"),
        ("last_28_days", "month", "Jan 2024", "Feb 2024"),
        ("year_to_date", "month", "Jan 2023 to Feb 2023", "Jan 2024 to Feb 2024"),
        ("last_12_months", "month", "Mar 2022 to Feb 2023", "Mar 2023 to Feb 2024"),
        ("year_to_date", "year", "2023", "2024"),
    ],
)
def test_presets(preset, unit, before, after):
    windows = preset_windows(recorded("2020-01-01", "2024-02-29", unit), preset)
    assert (windows.before.span, windows.after.span) == (before, after)


def test_a_gap_in_one_year_is_left_out_of_both():
    months = recorded("2022-01-01", "2023-12-01", "month")
    windows = preset_windows(months[np.arange(24) != 6], "year_to_date")
    assert windows.after.stretches == ["Jan 2023 to Jun 2023", "Aug 2023 to Dec 2023"]
    with pytest.raises(UserError, match="cover 3 of those 12 months"):
        preset_windows(months[9:], "year_to_date")


@pytest.mark.parametrize(("level", "burst"), [(0.003, 1), (0.5, 1), (0.2, 4)])
def test_noise_is_not_flagged_even_in_bursts(level, burst):
    rng, days = np.random.default_rng(1), recorded("2022-01-01", "2023-12-31")
    alarms, naive = 0, 0
    for _ in range(40):
        change = latest(ledger_of(burst * rng.poisson(level, (60, len(days))), days)).by_area
        alarms += change.direction.any()
        naive += rate_test(change.before, change.after, 1.0).direction.any()
    assert alarms <= 3
    assert burst == 1 or naive >= 36


def test_a_steady_trend_is_not_taken_for_noise():
    months = recorded("2022-01-01", "2023-12-01", "month")
    counts = np.round(100 * months.days * 1.1 ** np.arange(24))[None]
    change = latest(ledger_of(counts, months)).overall
    assert change.ratio[0] == pytest.approx(1.1, abs=1e-3)
    assert change.direction[0] == 1


YEARS = recorded("2022-01-01", "2023-12-31")


def steady(level, areas, seed=1):
    return np.random.default_rng(seed).poisson(level, (areas, len(YEARS)))


def test_a_doubling_is_found_against_the_areas_past_in_any_season():
    rng, found, others = np.random.default_rng(4), 0, 0
    for _ in range(30):
        counts = rng.poisson(2 + 0.7 * np.sin(np.arange(len(YEARS)) / 58), (40, len(YEARS)))
        counts[0, -28:] *= 2
        direction = latest(ledger_of(counts, YEARS)).by_area.direction
        found, others = found + (direction[0] > 0), others + direction[1:].any()
    assert found >= 26
    assert others <= 4


def test_against_last_year_a_doubling_is_found_and_an_areas_own_season_is_not():
    windows, flagged = preset_windows(YEARS, "last_28_days_vs_last_year"), np.zeros(2)
    for seed in range(20):
        counts = steady(2, 40, seed)
        more = steady(2, 2, 100 + seed)
        counts[:2, -28:] += more[:, -28:]
        counts[1, -392:-364] += more[1, -392:-364]
        flagged += Comparison(ledger_of(counts, YEARS), windows).by_area.direction[:2]
    assert flagged[0] >= 16
    assert flagged[1] <= 4


def test_a_rise_of_the_whole_city_flags_no_area():
    counts = steady(3, 20)
    counts[:, -28:] = steady(6, 20, 2)[:, -28:]
    found = latest(ledger_of(counts, YEARS))
    assert (found.overall.direction[0], found.by_area.direction.any()) == (1, False)
    assert found.by_area.expected.sum() == pytest.approx(found.overall.after[0], rel=0.01)


@pytest.mark.parametrize("areas", [1, 2, 4])
def test_one_large_areas_rise_is_no_fall_elsewhere(areas):
    for seed in range(6):
        counts = steady(20, areas, seed)
        counts[0, -28:] *= 2
        direction = latest(ledger_of(counts, YEARS)).by_area.direction
        assert (direction[0], (direction < 0).any()) == (1, False)


def test_an_area_that_is_high_but_falling_has_not_risen():
    counts = steady(2, 30)
    counts[0, -56:] = np.repeat([8, 6], 28)
    assert latest(ledger_of(counts, YEARS)).by_area.q[0] == 1


def test_the_rise_that_would_have_shown_does_show():
    counts = steady(1, 30)
    least = latest(ledger_of(counts, YEARS)).by_area.least_rise(0)
    for total, direction in ((least + 2, 1), (least - 3, 0)):
        counts[0, -28:] = np.bincount(np.arange(int(total)) % 28)
        assert latest(ledger_of(counts, YEARS)).by_area.direction[0] == direction


def test_flagged_cells_that_adjoin_are_one_place():
    counts = steady(1, 30)
    counts[[3, 4, 20], -28:] += [[5], [3], [4]]
    rises = movers(latest(ledger_of(counts, YEARS)).by_area, 1, 3, square_shapes(30))
    assert [(rise.rows.tolist(), rise.flagged) for rise in rises[:2]] == [([3, 4], True), ([20], True)]
    assert (rises[0].after, rises[2].flagged) == (counts[3:5, -28:].sum(), False)


def test_late_reports_are_noticed_and_quiet_weekends_are_not():
    rng, weekdays = np.random.default_rng(5), np.where(YEARS.seasons > 4, 10, 40)
    assert sum(bool(ledger_of(rng.poisson(weekdays)[None], YEARS).shortfall) for _ in range(40)) <= 3
    late = np.append(np.ones(len(YEARS) - 5), [0.7, 0.6, 0.5, 0.5, 0.45])
    assert 4 <= len(ledger_of(rng.poisson(weekdays * late)[None], YEARS).shortfall.days) <= 6


@given(st.integers(0, 2**32), st.integers(2, 900), st.integers(1, 4))
def test_the_sheet_equals_plain_sums(seed, days, areas):
    periods = recorded("2021-01-01", "2023-10-17")[-days:]
    counts = np.random.default_rng(seed).poisson(0.4, (areas, 3, days))
    counts[0, 2, -1] += 1
    for window in compstat(ledger_of(counts, periods)).windows:
        length, year = {"7 days": (7, 364), "28 days": (28, 364)}.get(window.name, (min(290, days), 365))
        for values, back in ((window.count, 0), (window.previous, length), (window.last_year, year)):
            if length + back <= days:
                assert (values[1:, 1:] == counts[..., days - back - length : days - back].sum(axis=2)).all()
            elif length + back > days + 7:
                assert np.isnan(values).all()
        for values in (window.count, window.previous, window.last_year, window.usual):
            assert values[0] == pytest.approx(values[1:].sum(axis=0), nan_ok=True)
            assert values[:, 0] == pytest.approx(values[:, 1:].sum(axis=1), nan_ok=True)


@pytest.mark.parametrize("year", range(2024, 2029))
@pytest.mark.parametrize(("today", "due"), [("01-03", 120), ("02-10", 500)])
def test_the_usual_year_to_date_holds_each_new_years_day(year, today, due):
    periods = recorded(f"{year - 4}-01-01", f"{year}-{today}")
    counts = np.where(periods.starts == periods.starts.astype("datetime64[Y]"), 100, 10)
    window = compstat(ledger_of(counts[None, None], periods)).windows[-1]
    assert window.usual[0, 0] == pytest.approx(due)


def city_verdicts(counts, periods=YEARS):
    """From the city's daily counts: the sign of each window's verdict, and the sheet."""
    sheet = compstat(ledger_of(counts[None], periods))
    return [getattr(sheet.verdict(window, 0, 0), "sign", 0) for window in sheet.windows], sheet


def test_a_return_to_the_usual_level_is_no_rise_and_a_step_beyond_it_is():
    counts = np.full(len(YEARS), 60)
    counts[-14:-7] = 35
    signs, sheet = city_verdicts(counts)
    assert (signs[0], sheet.windows[0].tests.explanation[0, 0]) == (0, "rebound")
    counts[-7:] = 80
    assert city_verdicts(counts)[0][0] == 1


@pytest.mark.parametrize(("level", "sign"), [(66, 0), (85, 1)])
def test_28_days_that_mostly_make_up_lost_ground_are_no_rise(level, sign):
    counts = np.full(len(YEARS), 60)
    counts[-56:-28], counts[-28:] = 45, level
    signs, sheet = city_verdicts(counts)
    assert sheet.main.tests.q[0, 0] < 0.05
    assert signs[1] == sign


def sheet_after_a_step(factors):
    """Of areas x offences, each with two incidents a day until a step by these factors a year ago."""
    level = 2 * np.where(np.arange(len(YEARS)) < 365, 1, np.asarray(factors, float)[..., None])
    return compstat(ledger_of(np.random.default_rng(0).poisson(level), YEARS))


def firm_shifts(verdicts):
    return {(each.row, each.column) for each in verdicts if each.lasting and each.firm}


def test_an_areas_own_lasting_rise_is_on_the_whole_sheet_as_on_its_own():
    factors = np.ones((20, 3))
    factors[4, 1] = 1.5
    sheet = sheet_after_a_step(factors)
    assert firm_shifts(sheet.verdicts()) == firm_shifts(sheet.verdicts(5)) == {(5, 2)}
    assert [(each.row, each.column) for each in sheet.movements(1) if each.firm] == [(5, 2)]


def test_a_lasting_rise_that_all_areas_share_is_the_citys_and_each_area_still_says_it():
    sheet = sheet_after_a_step(np.tile([1, 1.6, 1], (20, 1)))
    assert {row for row, _ in firm_shifts(sheet.verdicts())} == {0}
    assert all((row, 2) in firm_shifts(sheet.verdicts(row)) for row in range(1, 21))


@settings(max_examples=10)
@given(st.integers(0, 2**32))
def test_what_an_area_calls_a_lasting_shift_is_on_the_whole_sheet_for_it_or_for_the_city(seed):
    sheet = sheet_after_a_step(np.random.default_rng(seed).lognormal(0, 0.2, (12, 3)))
    firm = {(each.row, each.column) for each in sheet.verdicts() if each.firm}
    for row, column in set().union(*(firm_shifts(sheet.verdicts(row)) for row in range(1, 13))):
        assert firm & {(row, column), (0, column)}


@pytest.mark.parametrize(("events", "sign"), [(1, 0), (300, -1)])
def test_one_event_with_many_victims_last_year_is_no_lasting_fall(events, sign):
    rng = np.random.default_rng(3)
    minutes = np.append(rng.integers(0, 730 * 1440, 5000), 60 * 1440 + 1000 * (np.arange(300) % events))
    xy = np.vstack([rng.uniform(0, 1000, (5000, 2)), np.full((300, 2), 50)])
    incidents = Incidents(xy=xy, times=np.datetime64("2022-01-01T00:00") + minutes.astype("m8[m]"), has_hours=True)
    sheet = compstat(Ledger.of(incidents, area=(xy[:, 0] // 100).astype(int)))
    assert [each.sign for each in sheet.area_shifts] == [sign] * abs(sign)


def test_a_small_offence_that_is_up_has_its_own_row_in_the_offence_table():
    counts = np.tile(np.append(np.full(15, 9), 1)[None, :, None], len(YEARS))
    assert 16 not in [line.column for line in compstat(ledger_of(counts, YEARS)).lines()]
    counts[0, -1, 365:] = 2
    assert 16 in [line.column for line in compstat(ledger_of(counts, YEARS)).lines()]


@pytest.mark.parametrize(("level", "sign"), [(35, -1), (80, 1), (50, 0)])
def test_a_lasting_shift_is_found_when_the_last_two_windows_are_alike(level, sign):
    counts = np.random.default_rng(0).poisson(np.where(np.arange(len(YEARS)) < 660, 60, level))
    signs, sheet = city_verdicts(counts)
    assert sheet.main.tests.q[0, 0] > 0.05
    assert signs[:2] == [0, sign]


def test_a_season_that_came_last_year_too_is_no_lasting_shift():
    counts = np.random.default_rng(0).poisson(np.where(np.arange(len(YEARS)) % 365 < 295, 60, 30))
    assert city_verdicts(counts)[0] == [0, 0, 0]


@pytest.mark.parametrize(("share", "sign"), [(0.84, 0), (0.6, -1)])
def test_without_report_dates_only_a_fall_beyond_late_reports_is_one(share, sign):
    counts = np.full(len(YEARS), 200)
    counts[-7:] = 200 * share
    signs, sheet = city_verdicts(counts)
    assert (signs[0], sheet.looks_lower) == (sign, True)


@pytest.mark.parametrize(("events", "sign"), [(2, 0), (30, 1)])
def test_one_event_with_many_victims_is_no_rise(events, sign):
    rng = np.random.default_rng(2)
    minutes = np.append(rng.integers(0, 730 * 1440, 2000), 729 * 1440 - 500 * (np.arange(30) % events))
    xy = np.vstack([rng.uniform(0, 1000, (2000, 2)), np.full((30, 2), 50)])
    incidents = Incidents(xy=xy, times=np.datetime64("2022-01-01T00:00") + minutes.astype("m8[m]"), has_hours=True)
    change = compare_periods(Ledger.of(incidents, area=(xy[:, 0] // 100).astype(int))).by_area
    assert change.q[0] < 0.01
    assert (change.direction[0], change.explanation[0]) == (sign, "" if sign else "few events")


@given(st.integers(0, 2**32), st.integers(0, 5))
def test_an_earlier_count_is_what_had_been_reported_at_the_same_age(seed, days_since):
    rng, periods = np.random.default_rng(seed), YEARS[-400:]
    ledger = ledger_of(rng.poisson(0.5, (2, 400)), periods)
    delays = (rng.geometric(0.3, len(ledger.entries.times)) - 1).astype("m8[D]")
    entries = replace(ledger.entries, reported=ledger.entries.times + delays)
    today = periods.starts[-1]
    entries = entries.take(entries.reported <= today)
    week = compstat(replace(ledger, recorded=periods[: 400 - days_since], entries=entries, last_known=today)).windows[0]
    for counts, back in ((week.count, 0), (week.previous, 7), (week.last_year, 364)):
        lag = np.timedelta64(back, "D")
        rows = np.isin(entries.times + lag, week.periods.starts) & (entries.reported + lag <= today)
        assert counts[0, 0] == entries.counts[rows].sum()


@given(st.lists(st.tuples(st.sampled_from("ABC"), st.booleans(), st.integers(0, 9)), max_size=20), st.integers(0, 8))
def test_the_offence_table_shows_every_priority_offence_and_loses_no_incident(rows, most):
    offences = [Offence(group=str(at), section=row[0], priority=row[1]) for at, row in enumerate(rows)]
    sizes = np.array([row[2] for row in rows], int)
    lines = offence_lines(offences, sizes, most)
    assert {offence.group for offence in offences if offence.priority} <= {line.name for line in lines}
    counts = np.append(sizes.sum(), sizes)
    for section in "ABC":
        own = [line for line in lines[:-1] if offences[line.columns[0] - 1].section == section]
        due = sum(row[2] for row in rows if row[0] == section)
        parts = [line for line in own if line.role != "section"] or own
        assert sum(line.of(counts) for line in parts) == due
        assert all(line.of(counts) == due for line in own if line.role == "section")
