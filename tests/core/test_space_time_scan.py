"""The scan against brute force, and its replicates against their exact distributions."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.methods.change.scan import models
from crimedynamics.algorithms.core.methods.change.scan.circles import growing_circles, lattice_circles
from crimedynamics.algorithms.core.methods.change.scan.replicates import Shape
from crimedynamics.algorithms.core.methods.change.scan.search import Search, Windows
from crimedynamics.algorithms.core.methods.change.space_time_scan import (
    CaseTable,
    ScanSettings,
    gumbel_p,
    space_time_scan,
)
from crimedynamics.algorithms.core.progress import silent
from crimedynamics.algorithms.core.records.incidents import Incidents
from crimedynamics.algorithms.core.time.periods import Periods

DESIGNS = [
    *itertools.product(("permutation", "poisson", "bernoulli"), ("retrospective", "prospective")),
    ("poisson", "none"),
    ("bernoulli", "none"),
]


def random_cases(rng, model, rows, places=14, days=7, most=3):
    place, period = rng.integers(0, places, rows), rng.integers(0, days, rows)
    people = rng.uniform(1, 9, (2, places, 1))
    return CaseTable(
        xy=rng.uniform(0, 1000, (places, 2)),
        periods=Periods("day", 19_000 + np.arange(days)),
        place=place,
        period=period,
        counts=rng.integers(model != "bernoulli", most + 1, rows),
        stratum=rng.integers(0, 2, rows) * (model != "bernoulli"),
        controls=rng.integers(0, most + 1, rows) if model == "bernoulli" else None,
        population=models.Population(np.zeros(1, "datetime64[D]"), people) if model == "poisson" else None,
    )


def term(count, expected):
    return count * math.log(count / expected) if count else 0.0


def brute_force(cases, settings):
    """Each centre's best cylinder, straight from the formulas: (statistic, places, observed, expected)."""
    days, total, counts = len(cases.periods), cases.counts.sum(), cases.counts
    longest = settings.max_periods or days // 2
    windows = [range(a, b + 1) for a in range(days) for b in range(a, min(a + longest, days))]
    windows = {"none": [range(days)], "prospective": [w for w in windows if w[-1] == days - 1]}.get(
        settings.time, windows
    )

    def expected(places, window):
        here, then = np.isin(cases.place, places), np.isin(cases.period, window)
        if settings.model == "bernoulli":
            return (counts + cases.controls)[here & then].sum() * total / (counts + cases.controls).sum()
        strata = [(kind, cases.stratum == kind) for kind in np.unique(cases.stratum)]
        if settings.model == "permutation":
            return sum(counts[s & here].sum() * counts[s & then].sum() / counts[s].sum() for _, s in strata)
        people = cases.population.values
        return sum(counts[s].sum() * people[k, places].sum() / people[k].sum() for k, s in strata) * len(window) / days

    best = []
    for centre in cases.xy:
        distance, found = np.hypot(*(cases.xy - centre).T), []
        for size in range(1, (distance <= settings.max_radius).sum() + 1):
            places = np.argsort(distance)[:size]
            if expected(places, range(days)) > settings.max_share * total + 1e-9:
                break
            for window in windows:
                c, e = (
                    counts[np.isin(cases.place, places) & np.isin(cases.period, window)].sum(),
                    expected(places, window),
                )
                if c >= 2 and c > e + 1e-9:
                    score = term(c, e) + term(total - c, total - e)
                    if settings.model == "bernoulli":
                        odds = cases.controls.sum() / total
                        others = round(e * (1 + odds)) - c
                        score += term(others, e * odds) + term(cases.controls.sum() - others, (total - e) * odds)
                    found.append((round(score, 8), -size, set(places.tolist()), c, e))
        best += [max(found, key=lambda one: one[:2])] if found else []
    return sorted(best, key=lambda one: one[:2], reverse=True)


@pytest.mark.parametrize(("model", "time"), DESIGNS)
@pytest.mark.parametrize("seed", range(3))
def test_the_clusters_are_those_of_brute_force(model, time, seed):
    rng = np.random.default_rng(seed)
    cases = random_cases(rng, model, (25, 60, 300)[seed], most=(2, 3, 40)[seed])
    settings = ScanSettings(
        model=model,
        time=time,
        max_radius=(np.inf, 400, 600)[seed],
        max_share=(0.5, 0.5, 0.3)[seed],
        max_periods=(0, 2, 4)[seed],
        simulations=0,
    )
    wanted, taken = [], set()
    for score, _, places, observed, expected in brute_force(cases, settings):
        if not places & taken:
            taken |= places
            wanted.append((score, observed, expected))
    found = [(one.statistic, one.observed, one.expected) for one in space_time_scan(cases, settings).clusters]
    assert len(found) > 1
    np.testing.assert_allclose(found, wanted[:10], rtol=1e-6)


@pytest.mark.parametrize("rows", [40, 400, 30_000])
@pytest.mark.parametrize("windows", [Windows(6, 3, False), Windows(3, 3, True)])
def test_each_replicates_maximum_is_that_of_every_cylinder(rows, windows):
    rng, places, size = np.random.default_rng(rows), 60, 25
    model = models.permutation(*rng.integers(0, [[places], [6], [2]], (3, rows)), Shape(places, windows.periods))
    circles = growing_circles(rng.uniform(0, 1000, (places, 2)), model.at_risk, np.inf, 0.5)
    dealt = model.simulate(size, np.random.default_rng(1))
    dealt = type(dealt)((dealt.data.astype(int), dealt.indices, dealt.indptr), dealt.shape).toarray()
    counts, wanted = dealt.reshape(places, windows.periods, size), np.zeros(size)
    for centre, first, length in itertools.product(range(places), windows.firsts, (1, 2, 3)):
        observed, expected = (
            values[circles.around(centre), first : first + length].sum(axis=1).cumsum(axis=0)
            for values in (counts, model.expected)
        )
        wanted = np.maximum(wanted, model.statistic(observed, expected[:, None]).max(axis=0))
    found = Search(model, circles, windows).maxima(size, np.random.default_rng(1), silent)
    np.testing.assert_allclose(found, wanted, rtol=1e-8)


def test_replicates_follow_each_models_distribution():
    rng, size = np.random.default_rng(3), 6000
    place, period = np.repeat([0, 1], [10, 30]), np.tile([0, 1, 1, 1, 1], 8)
    cases, shape = (np.arange(40) < 12).astype(int), Shape(2, 1)
    due = np.array([[1.0, 3], [2, 6]])
    for model, law in (
        (models.permutation(place, period, 0 * place, shape), stats.hypergeom(40, 10, 8)),
        (models.bernoulli(place, period, cases, 1 - cases, shape), stats.hypergeom(40, 2, 12)),
        (models.poisson(due.astype(int), due, 1), stats.binom(12, 1 / 12)),
    ):
        first = model.simulate(size, rng).toarray()[0]
        np.testing.assert_allclose(np.bincount(first, minlength=6)[:6] / size, law.pmf(range(6)), atol=0.02)
        assert model.expected[0, 0] == pytest.approx(law.mean())


def test_p_is_uniform_where_there_is_no_cluster():
    rng, settings = np.random.default_rng(5), ScanSettings(time="prospective", simulations=19)
    found = [
        space_time_scan(random_cases(rng, "permutation", 150, most=1), replace(settings, seed=seed)).clusters[0].p
        for seed in range(150)
    ]
    assert 0.45 < np.mean(found) < 0.6
    assert np.mean(np.array(found) <= 0.05) < 0.1


def test_the_order_of_rows_and_places_does_not_matter():
    rng = np.random.default_rng(6)
    cases, rows, places = random_cases(rng, "permutation", 80), rng.permutation(80), rng.permutation(14)
    arrays = {name: getattr(cases, name)[rows] for name in ("period", "counts", "stratum")}
    mixed = replace(cases, xy=cases.xy[places], place=np.argsort(places)[cases.place][rows], **arrays)
    one, other = (space_time_scan(given, ScanSettings()) for given in (cases, mixed))
    assert [(c.statistic, c.p) for c in one.clusters] == [(c.statistic, c.p) for c in other.clusters]


def test_a_population_is_linear_between_the_middles_of_its_years():
    population = models.Population(np.array(["2001", "2003"], "datetime64[D]"), np.array([[[100, 300], [np.nan, 50]]]))
    found = population.person_days(Periods("year", np.array([30, 32, 34])))[0] / [366, 365, 366]
    np.testing.assert_allclose(found, [[100, 200.4, 300], [50, 50, 50]], atol=0.05)


def test_a_lattice_has_every_circle_that_holds_a_point():
    xy = np.random.default_rng(7).uniform(-500, 500, (60, 2))
    circles = lattice_circles(xy, 130, 55)
    nodes = np.array(list(itertools.product(range(-13, 14), repeat=2))) * 55
    near = {tuple(node): np.flatnonzero(np.hypot(*(xy - node).T) <= 130).tolist() for node in nodes}
    found = {
        tuple(centre): np.flatnonzero(inside).tolist()
        for centre, inside in zip(circles.centres, circles.holding.toarray().T)
        if inside.any()
    }
    assert found == {node: points for node, points in near.items() if points}


def test_satscans_case_by_formula_with_its_gumbel_p():
    """SaTScan 10.3.2 gives these statistics, a p of 0.000012 and a recurrence interval of 236 years."""
    i, j = np.arange(600), np.arange(7)
    x = np.append((7919 * i**2 + 13 * i) % 4001, 1000 + 37 * j)
    y = np.append((104729 * i**2 + 17 * i) % 4003, 2000 + 23 * j)
    days = np.append((31 * i**2 + 7 * i + i // 7) % 181, 174 + j)
    incidents = Incidents(
        xy=np.column_stack([x, y]).astype(float), times=np.datetime64("2020-01-01") + days.astype("timedelta64[D]")
    )
    settings = ScanSettings(time="prospective", period="day", max_radius=1000, max_periods=28)
    first, second, *_ = space_time_scan(incidents, settings).clusters
    assert (first.observed, round(first.expected, 2), first.extrapolated, second.extrapolated) == (7, 0.27, True, False)
    assert [first.statistic, second.statistic] == pytest.approx([16.213998, 5.544836], abs=6e-7)
    # The fit rests on 999 random replicates, and so far out it moves by a factor of about 1.5 from seed to seed.
    assert 0.000012 / 2.5 < first.p < 0.000012 * 2.5
    assert 236 / 2.5 < first.recurrence / 365.25 < 236 * 2.5


def test_the_gumbel_fit_is_that_of_scipy():
    maxima = np.random.default_rng(1).gumbel(5, 0.9, 5000)
    fitted = stats.gumbel_r(*stats.gumbel_r.fit(maxima, method="MM"))
    assert [gumbel_p(at, maxima) for at in (5, 9, 16)] == pytest.approx(fitted.sf([5, 9, 16]), rel=0.01)


def test_a_scan_that_would_take_hours_is_refused_at_once():
    cases = random_cases(np.random.default_rng(8), "permutation", 50_000, places=50_000, days=365)
    with pytest.raises(UserError, match="Set a smaller MAX_RADIUS"):
        space_time_scan(cases, ScanSettings())
