"""Alerts find planted sprees, and nothing in record keeping or chance."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.methods.change.alerts import ALL, AlertSettings, DayScan, find_alerts
from crimedynamics.algorithms.core.methods.change.scan import likelihood
from crimedynamics.algorithms.core.methods.change.scan.replicates import permuted
from crimedynamics.algorithms.core.progress import silent
from support.sprees import NOW, alerts, catches, joined, records, spree, town

SPOT, ROBBERY, WEEK = (1500, 4200), 1, pd.Timedelta(days=7)


@pytest.fixture
def rng():
    return np.random.default_rng(2)


@pytest.fixture
def quiet(rng):
    table = town(rng)
    assert not alerts(table).alerts
    return table


def test_a_spree_is_one_new_alert_with_its_cases_and_days(quiet, rng):
    table = joined(quiet, added := spree(rng, SPOT, 8, 200))
    (alert,) = alerts(table).alerts
    assert (alert.category, alert.continuing, alert.p) == (ROBBERY, False, 0.005)
    assert set(alert.rows) >= set(range(len(quiet), len(table)))
    assert np.hypot(*(alert.centre - added[["x", "y"]].mean())) < alert.radius / 2
    year = table[(table.category == "robbery") & (table.date >= NOW - pd.Timedelta(days=363))]
    days = year.date.dt.normalize()
    here, then = (
        np.hypot(*(year[["x", "y"]] - alert.centre).T.to_numpy()) <= alert.radius,
        days.isin(alert.periods.starts),
    )
    assert alert.observed == (here & then).sum() == alert.history[-1]
    assert alert.expected == pytest.approx(then.groupby(days.dt.weekday).transform("mean")[here].sum())


def test_each_shuffles_highest_score_is_that_of_every_cylinder(rng):
    stream, size = DayScan(records(town(rng, 900, kinds=["robbery"])), AlertSettings()).stream(0), 60
    stream.raise_maxima(found := np.zeros(size), np.random.default_rng(1), silent)
    rows = len(stream.xy)
    dealt = permuted(np.arange(rows), stream.band, stream.stratum, (rows, 4))(size, np.random.default_rng(1))
    dealt, wanted = (
        dealt.toarray().reshape(rows, 4, size).cumsum(axis=1).reshape(rows, -1).astype(float),
        np.zeros(size),
    )
    for (circles, expected), radius in zip(stream._scales, stream.design.radii):
        inside = radius >= np.hypot(*(circles.centres[:, None] - stream.xy).T).T
        ratios = likelihood.poisson(rows, 3)((inside @ dealt).reshape(-1, 4, size), expected[:, :, None])
        wanted = np.maximum(wanted, (ratios - stream._handicap(radius, expected)[:, :, None]).max(axis=(0, 1)))
    top = np.argsort(wanted)[-8:]
    np.testing.assert_allclose(found[top], wanted[top])
    assert (found <= wanted + 1e-9).all()


def test_five_percent_holds_over_all_categories_and_sprees_are_still_found(rng):
    assert sum(bool(alerts(town(rng, 700), simulations=39, seed=at).alerts) for at in range(50)) <= 5
    added = [spree(rng, rng.uniform(1000, 5000, 2)) for _ in range(12)]
    assert sum(catches(alerts(joined(town(rng, 700), one), simulations=39).alerts, one) for one in added) >= 11


def test_a_spree_continues_while_it_goes_on_and_then_dies(quiet, rng):
    older = spree(rng, SPOT, 8, 200, NOW - WEEK)
    table = joined(quiet, older, spree(rng, SPOT, 5, 200))
    assert [alert.continuing for alert in alerts(table).alerts] == [True]
    assert [alert.continuing for alert in alerts(table, NOW - WEEK).alerts] == [False]
    far = quiet[(quiet.date < NOW - WEEK) | (np.hypot(quiet.x - SPOT[0], quiet.y - SPOT[1]) > 2000)]
    assert not alerts(joined(far, older)).alerts


def test_nothing_later_and_no_order_of_rows_reaches_an_alert(quiet, rng):
    table = joined(quiet, spree(rng, SPOT, 5, 400, NOW - WEEK), spree(rng, SPOT, 30, 0))
    cut = table[table.date < NOW - pd.Timedelta(days=6)].sample(frac=1, random_state=1)
    one, other = (
        [(a.p, a.observed, a.expected, *a.centre) for a in alerts(t, NOW - WEEK).alerts] for t in (table, cut)
    )
    assert one == other != []


def test_a_rise_in_many_kinds_is_one_alert_in_all_together(rng):
    kinds = [f"kind {number}" for number in range(8)]
    table = joined(town(rng, kinds=kinds), *(spree(rng, SPOT, 2, 200, category=kind) for kind in kinds))
    assert [(alert.category, alert.mix.min()) for alert in alerts(table).alerts] == [(ALL, 2)]


@pytest.mark.parametrize("hours", [True, False])
@pytest.mark.parametrize("kinds", [["robbery"], ["burglary", "robbery", "theft"]])
def test_several_rows_for_one_crime_raise_no_alert(quiet, rng, hours, kinds):
    rows = spree(rng, SPOT, 12, 10).assign(
        date=NOW + pd.to_timedelta(np.arange(12), "min"), category=np.resize(kinds, 12)
    )
    table = joined(quiet, rows)
    found = alerts(table if hours else table.assign(date=table.date.dt.normalize()))
    assert not found.alerts
    assert found.repeats >= 9


@pytest.mark.parametrize("days", [7, 28])
def test_a_geocoder_that_has_just_failed_raises_no_alert(quiet, rng, days):
    found = alerts(joined(quiet, spree(rng, SPOT, 40, 0, days=days)))
    assert (found.alerts, len(found.default_geocoded)) == ([], 40)


def test_a_batch_raises_no_alert_but_one_nights_spree_does(quiet, rng):
    now = pd.Timestamp("2023-12-04")
    night, first = (spree(rng, SPOT, 15, 400, pd.Timestamp(day), 1) for day in ("2023-12-02", "2023-12-01"))
    assert catches(alerts(joined(quiet, night), now).alerts, night)
    assert not alerts(joined(quiet, first), now).alerts
    assert not alerts(joined(quiet, night.assign(date=night.date.iloc[0])), now).alerts


def test_a_places_own_weekday_habit_raises_no_alert(quiet, rng):
    market = [spree(rng, SPOT, 8, 300, NOW - back * WEEK, 1) for back in range(57)]
    assert not alerts(joined(quiet, *market), max_days=2).alerts
    assert not alerts(joined(quiet, *market)).alerts


def test_rows_with_stated_counts_are_never_taken_for_repeats(quiet, rng):
    table = joined(quiet, spree(rng, SPOT, 1))
    counts = np.append(np.ones(len(quiet), int), 9)
    (alert,) = find_alerts(replace(records(table), counts=counts), AlertSettings(simulations=99)).alerts
    assert alert.observed >= 9


def test_months_are_scanned_as_months(rng):
    table = joined(town(rng), added := spree(rng, SPOT, 14, 400))
    (alert,) = alerts(table.assign(date=table.date.to_numpy().astype("datetime64[M]")), unit="month").alerts
    assert catches([alert], added)
    assert (alert.periods.span, alert.when) == ("Dec 2023", "")


def test_a_village_with_a_few_weeks_of_data_can_have_an_alert(rng):
    added = spree(rng, SPOT, 7, 100)
    assert catches(alerts(joined(town(rng, 60, days=120), added)).alerts, added)
    assert not alerts(town(rng, 4)).alerts
    with pytest.raises(UserError, match="at least 28 days of data, and these cover 20"):
        alerts(town(rng, 500, days=20))
