"""Page one, replayed for each of Atlanta's Mondays from the reports that had come in by the Sunday before."""

import numpy as np
import pandas as pd

from crimedynamics.algorithms.core.frames.incidents import incidents_from_frame
from crimedynamics.algorithms.core.methods.briefing.briefing import briefing
from crimedynamics.algorithms.core.methods.change.alerts import find_alerts
from crimedynamics.algorithms.core.methods.change.compstat import CITY, TOTAL, compstat
from support.cities import city, with_shuffled_dates
from support.ledgers import as_known, guessed_offences
from trials.bounds import Row, at_least, at_most

SUNDAYS = pd.date_range("2019-08-25", "2021-11-14", freq="7D")
LOCKDOWN = pd.date_range("2020-04-12", "2020-05-17", freq="7D")
DAY = pd.Timedelta(days=1)


def atlanta():
    table = city("atlanta")
    zone = pd.to_numeric(table.beat.astype(str).str[0], errors="coerce")
    return table.assign(area=zone.where(zone.between(1, 6), 0).astype(int) - 1)


def sheet_on(table, day, **options):
    offences = guessed_offences(table)
    return compstat(as_known(table, day, offences, **options), offences.groups)


def agenda_of(sheet):
    return briefing(sheet, [], [])


def headline(sheet):
    """For each of the three figures: 1 where page one says up, -1 where it says down, otherwise 0."""
    verdicts = (sheet.verdict(window, CITY, TOTAL) for window in sheet.windows)
    return [verdict.sign if verdict and verdict.firm else 0 for verdict in verdicts]


def with_a_busy_week(table, sunday, rng):
    """30% more of that week's incidents, each reported as late as the one that it copies."""
    week = table[table.date.between(sunday - 6 * DAY, sunday + DAY, inclusive="left")]
    copies = week.sample(frac=0.3, random_state=rng)
    return pd.concat([table, copies.assign(x=copies.x + 50)])


def late_reports(table, rng):
    complete = np.array([headline(sheet_on(table.assign(reported=table.date), day)) for day in SUNDAYS])
    with_dates = np.array([headline(sheet_on(table, day)) for day in SUNDAYS])
    sheets = [sheet_on(table, day, with_report_dates=False) for day in SUNDAYS]
    without = np.array([headline(sheet) for sheet in sheets])
    false = [((said < 0) & (complete >= 0)).any(axis=1).mean() for said in (with_dates, without)]
    yield Row(
        "False alarms",
        'Mondays with a "Down" in any of the three figures that the complete rows do not bear out',
        f"{false[0]:.1%} of {len(SUNDAYS)} with the report date, {false[1]:.1%} without",
        [at_most(0.02, false[0]), at_most(0.04, false[1])],
    )
    cautioned = np.mean([sheet.looks_lower and sheet.ledger.shortfall is not None for sheet in sheets])
    yield Row(
        "False alarms",
        "Mondays with the caution about late reports, where there is no report date",
        f"{cautioned:.0%}",
        [at_most(0.2, cautioned)],
    )
    busy_weeks = ((with_a_busy_week(table, day, rng), day) for day in SUNDAYS)
    found, found_without = np.mean(
        [[headline(sheet_on(*week, with_report_dates=each))[0] > 0 for each in (True, False)] for week in busy_weeks],
        axis=0,
    )
    yield Row(
        "Power",
        'A planted week 30% up is called "Up"',
        f"{found:.0%} with the report date, {found_without:.0%} without",
        [at_least(0.7, found)],
    )
    called = [(said[SUNDAYS.isin(LOCKDOWN), 1] < 0).sum() for said in (with_dates, without)]
    yield Row(
        "Power",
        "Mondays from 13 April to 18 May 2020 on which the lockdown's 28 days are called a fall",
        f"{called[0]} of {len(LOCKDOWN)} with the report date, {called[1]} without",
        [at_least(len(LOCKDOWN), called)],
    )


def reports_to_come(table):
    errors = []
    for day in SUNDAYS[:-8]:  # the last weeks' reports are not all in the data
        week = sheet_on(table, day).windows[0]
        in_the_end = table.date.between(day - 6 * DAY, day + DAY, inclusive="left").sum()
        errors.append(np.abs((week.count[CITY, TOTAL] + np.array([week.to_come, 0])) / in_the_end - 1))
    ours, plain = np.mean(errors, axis=0)
    return Row(
        "Use",
        "Error of the week's count plus the reports to expect, against the count alone",
        f"{ours:.1%} against {plain:.1%}",
        [at_most(0.04, ours), at_least(2, plain / ours)],
    )


def june_2021(table):
    due, named = {"Homicide", "Aggravated assault", "Vehicle theft"}, []
    for with_report_dates in (True, False):
        sheet = sheet_on(table, "2021-06-12", with_report_dates=with_report_dates)
        agenda = agenda_of(sheet)
        named.append(len(due & {sheet.offences[each.column - 1].group for each in (*agenda.rises, *agenda.to_watch)}))
    return Row(
        "Power",
        "Of the year's rises in homicide, aggravated assault and vehicle theft, those named in words on 12 June 2021",
        f"{named[0]} with the report date, {named[1]} without",
        [at_least(3, named)],
    )


def with_random_dates(table, rng):
    """Pure noise: not even the city's total moves."""
    first, days = table.date.min().normalize(), (table.date.max() - table.date.min()).days
    return table.assign(date=first + rng.integers(0, days, len(table)) * DAY + (table.date - table.date.dt.normalize()))


def placebo(table, redated, days, rng):
    """The shares of runs with a false rise or an alert, with a false rise, and with any rise."""
    claims = []
    for day in days:
        noise = redated(table, rng)
        sheet = sheet_on(noise.assign(reported=noise.date), day, with_report_dates=False)
        rises = false_rises = [each for each in sheet.movements(1) if each.firm]
        if redated is with_shuffled_dates:
            false_rises = [each for each in rises if not follows_the_real_total(each)]
        past_year = noise[noise.date.between(day - 364 * DAY, day + DAY, inclusive="left")]
        alerts = find_alerts(incidents_from_frame(past_year, "date", category="category")).alerts
        claims.append([bool(false_rises or alerts), bool(false_rises), bool(rises)])
    return np.mean(claims, axis=0)


def follows_the_real_total(rise):
    """Shuffling keeps the city's own count for each day, so its rises stay real, and every offence shares them."""
    earlier = rise.window.last_year if rise.lasting else rise.window.against
    return rise.row == CITY and rise.window.count[CITY, TOTAL] > 1.1 * earlier[CITY, TOTAL]


def placebos(table, rng):
    minneapolis = city("minneapolis").query("date >= '2013-01-01'")
    minneapolis = minneapolis.assign(area=minneapolis.area.factorize()[0])
    hundred_sundays = list(SUNDAYS[-100:])
    trials = {
        "Atlanta's dates shuffled": (table, with_shuffled_dates, 3 * hundred_sundays),
        "Minneapolis's dates shuffled": (
            minneapolis,
            with_shuffled_dates,
            pd.date_range(end="2016-06-26", periods=100, freq="7D"),
        ),
        "Atlanta's dates drawn at random": (table, with_random_dates, 3 * hundred_sundays),
    }
    for name, (rows, redated, days) in trials.items():
        either, false_rise, any_rise = placebo(rows, redated, days, rng)
        result = f"{either:.1%} of {len(days)}; a false rise alone in {false_rise:.1%}"
        if redated is with_shuffled_dates:
            result += f", or {any_rise:.1%} with the real rises of the city's total, which a shuffle keeps"
        yield Row(
            "False alarms",
            f"Runs in which page one has a false rise or an alert, with {name}",
            result,
            [at_most(0.1, either)],
        )


def main():
    table, rng = atlanta(), np.random.default_rng(1)
    yield from late_reports(table, rng)
    yield reports_to_come(table)
    yield june_2021(table)
    yield from placebos(table, rng)
