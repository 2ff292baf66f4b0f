"""Alerts find planted sprees, and nothing in record keeping or chance."""

import numpy as np
import pandas as pd
import pytest

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.methods.change.alerts import find_alerts
from crimedynamics.algorithms.core.methods.change.scan import likelihood
from crimedynamics.algorithms.core.methods.change.scan.day_scan import ALL, DayScan, Record
from crimedynamics.algorithms.core.methods.change.scan.new_ground import Unrecorded
from crimedynamics.algorithms.core.methods.change.scan.replicates import Shape, permutations
from crimedynamics.algorithms.core.progress import silent
from crimedynamics.algorithms.core.records.offences import Offence
from support.sprees import NOW, alerts, catches, incidents_of, joined, spree, town, up_to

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
    assert (alert.category, alert.kind, alert.p) == (ROBBERY, "spree", 0.005)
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
    table, size = town(rng, 900, kinds=["robbery"]), 60
    stream = DayScan(Record(incidents_of(table), up_to(table), 1000, 28), up_to(table)).streams[0]
    stream.raise_maxima(found := np.zeros(size), np.random.default_rng(1), silent)
    rows = len(stream.xy)
    dealt = permutations(np.arange(rows), stream.shortest_window, stream.stratum, Shape(rows, 4))(
        size, np.random.default_rng(1)
    )
    dealt, wanted = (
        dealt.toarray().reshape(rows, 4, size).cumsum(axis=1).reshape(rows, -1).astype(float),
        np.zeros(size),
    )
    chances = pd.DataFrame(stream.age[:, None] < stream.design.windows).groupby(stream.stratum).transform("mean")
    for lattice in stream.lattices:
        radius = lattice.radius
        inside = radius >= np.hypot(*(lattice.centres[:, None] - stream.xy).T).T
        expected = inside @ chances.to_numpy()
        ratios = likelihood.poisson(rows, 3)((inside @ dealt).reshape(-1, 4, size), expected[:, :, None])
        wanted = np.maximum(wanted, (ratios + stream.log_prior(radius, expected)[:, :, None]).max(axis=(0, 1)))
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
    found, before = alerts(table), alerts(table, NOW - WEEK)
    assert (len(found.alerts), found.new, before.new) == (1, [], before.alerts)
    (follow_up,) = found.follow_ups
    assert (follow_up.successor, follow_up.alert.rows.tolist()) == (0, before.alerts[0].rows.tolist())
    assert follow_up.since >= 4
    far = quiet[(quiet.date < NOW - WEEK) | (np.hypot(quiet.x - SPOT[0], quiet.y - SPOT[1]) > 2000)]
    found = alerts(joined(far, older))
    assert (found.alerts, [(each.successor, each.since) for each in found.follow_ups]) == ([], [(None, 0)])


def test_last_week_knew_only_what_had_been_reported(quiet, rng):
    table = joined(quiet, spree(rng, SPOT, 8, 200, NOW - WEEK), spree(rng, SPOT, 5, 200))
    reported = table.date.where(table.index < len(quiet), NOW).to_numpy().astype("datetime64[D]")
    found = alerts(table, facts={"reported": reported})
    assert (len(found.new), found.follow_ups) == (1, [])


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
    (alert,) = alerts(table.assign(count=np.append(np.ones(len(quiet), int), 9))).alerts
    assert alert.observed >= 9


def test_hours_go_by_the_stated_counts(quiet, rng):
    rows = spree(rng, SPOT, 12, 200).assign(count=[9] * 6 + [1] * 6)
    rows["date"] = NOW - pd.to_timedelta(np.arange(12) % 6, "D") + pd.to_timedelta([20.5] * 6 + [8.5] * 6, "h")
    rows = joined(rows, rows[6:].assign(date=rows.date[6:] + pd.Timedelta(minutes=20)))
    (alert,) = alerts(joined(quiet.assign(count=1), rows)).alerts
    assert int(alert.when[:2]) in (17, 18, 19, 20)


def test_incidents_alone_are_enough(quiet, rng):
    assert catches(find_alerts(incidents_of(joined(quiet, added := spree(rng, SPOT, 8, 200)))).alerts, added)


def daily(rows):
    """One a day up to now, at noon."""
    return rows.assign(date=NOW + pd.to_timedelta(12 - 24 * np.arange(len(rows)), "h"))


def test_each_kind_is_told_apart(rng):
    quiet, series = town(rng, days=420), daily(spree(rng, SPOT, 7, 200))
    night = series.assign(date=NOW + pd.to_timedelta(70 * np.arange(-3, 4), "min"))
    last_year = series.assign(date=series.date - pd.Timedelta(days=368))

    def kinds(*rows, police_led=False):
        offences = [Offence(group=name, police_led=police_led) for name in "abc"]
        return [alert.kind for alert in alerts(joined(quiet, *rows), facts={"offences": offences}).alerts]

    assert kinds(series) == kinds(series, last_year.assign(category="theft")) == ["spree"]
    assert kinds(series, last_year.assign(date=last_year.date - 8 * WEEK)) == ["spree"]
    assert kinds(night) == ["one day"]
    assert kinds(daily(spree(rng, SPOT, 7, 10))) == ["one address"]
    assert kinds(series, police_led=True) == ["police activity"]
    assert kinds(series, last_year) == ["seasonal"]


@pytest.mark.parametrize(("points", "shown"), [(1, 0), (2, 0), (3, 1)])
def test_a_sensitive_offence_is_an_alert_only_at_three_points(rng, points, shown):
    rows = daily(spree(rng, SPOT, 7, 0, category="rape"))
    rows["x"] += 60 * (np.arange(7) % points) * (np.arange(7) < 3)
    found = alerts(joined(town(rng, 600, kinds=["rape", "theft"]), rows))
    assert ([alert.kind for alert in found.alerts], found.withheld) == (["spree"] * shown, 1 - shown)


def test_the_usual_cases_nearby_do_not_make_a_household_a_series(rng):
    block = spree(rng, SPOT, 60, 150, days=400, category="rape")
    nearby, home = daily(spree(rng, SPOT, 2, 150, category="rape")), spree(rng, SPOT, 12, 0, category="rape")
    found = alerts(joined(town(rng, 900, kinds=["rape"]), block[block.date < NOW - WEEK], nearby, home))
    assert (found.alerts, found.withheld) == ([], 1)


def test_an_alert_in_all_kinds_neither_holds_nor_rests_on_a_household(rng):
    kinds = [f"kind {number}" for number in range(8)]
    quiet = town(rng, kinds=[*kinds, "child abuse", "domestic assault", "stalking"])
    rise = joined(*(spree(rng, SPOT, 2, 200, category=kind) for kind in kinds))
    table = joined(quiet, rise, spree(rng, SPOT, 1, 0, category="child abuse"))
    (alert,) = alerts(table).alerts
    assert (alert.observed, set(table.category[alert.rows])) == (len(alert.rows), set(kinds))
    home = spree(rng, SPOT, 12, 0).assign(category=np.resize(["child abuse", "domestic assault", "stalking"], 12))
    found = alerts(joined(quiet, home))
    assert not found.alerts
    assert found.withheld


def annexed(rng, days):
    """A town whose east has been recorded only for the last days."""
    table = town(rng, 6000)
    return table[(table.x < 4000) | (table.date > NOW - pd.Timedelta(days=days))]


@pytest.mark.parametrize("days", [7, 20, 50])
def test_ground_that_joins_is_named_and_raises_no_alert(rng, days):
    found = alerts(annexed(rng, days))
    assert not found.alerts
    assert found.new_ground
    assert all(abs(ground.since - (NOW - pd.Timedelta(days=days))) < WEEK for ground in found.new_ground)


def test_a_spree_is_found_on_empty_ground_and_on_ground_that_joined(quiet, rng):
    outside = spree(rng, (9000, 9000), 12, 400)
    found = alerts(joined(quiet, outside))
    assert (catches(found.alerts, outside), found.new_ground) == (True, [])
    inside = spree(rng, (5000, 3000), 9, 200)
    (alert,) = alerts(joined(annexed(rng, 120), inside)).alerts
    assert catches([alert], inside)


def test_the_days_of_a_known_gap_are_no_evidence(rng):
    table, first, stop = town(rng, 30_000, kinds=["theft"]), NOW - 50 * WEEK, NOW - 6 * WEEK
    table = table[(table.x < 4000) | (table.date < first) | (table.date >= stop)]
    gap = Unrecorded(on_ground=table.x.to_numpy() >= 4000, first=np.datetime64(first), stop=np.datetime64(stop))
    assert alerts(table, simulations=39).alerts
    assert not alerts(table, facts={"gaps": [gap]}, simulations=39).alerts


def test_a_category_is_not_compared_across_a_change_of_labels(rng):
    table, day = town(rng, 6000, kinds=["robbery", "theft"]), NOW - 6 * WEEK
    table.loc[(table.date >= day) & (np.hypot(table.x - 3000, table.y - 3000) > 700), "category"] = "theft"
    offences = [Offence(group=name, relabelled_on=np.datetime64(day, "D")) for name in ("robbery", "theft")]
    assert alerts(table, simulations=39).alerts
    assert not alerts(table, facts={"offences": offences}, simulations=39).alerts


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
