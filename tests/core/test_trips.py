import numpy as np
import pytest
import shapely
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.methods.trips.arcs import arcs, strongest
from crimedynamics.algorithms.core.methods.trips.design import CONSTRAINTS, NotEstimable, PairDesign, Term
from crimedynamics.algorithms.core.methods.trips.flows import quantiles, rank_correlation
from crimedynamics.algorithms.core.methods.trips.ladder import (
    fit_ladder,
    folds,
    held_out_deviance,
    refits,
)
from crimedynamics.algorithms.core.methods.trips.model import fit_model
from crimedynamics.algorithms.core.methods.trips.spatial_interaction import deviance_residuals, spatial_interaction
from crimedynamics.algorithms.core.methods.trips.spillovers import distance_weights, spillover_terms
from crimedynamics.algorithms.core.stats.autocorrelation import moran_test
from support.trips import TRUTH, anonymous, from_matrix, make_world

seeds = st.integers(0, 10_000)


def every_kind_of_term(world, rng):
    zones = len(world.km)
    by_zone = [
        Term(role, role, role, rng.normal(size=zones)) for role in ("within", "origin_between", "destination_between")
    ]
    return [*world.terms, *by_zone, Term("pair", "pair", "pair", rng.normal(size=(zones, zones)))]


def built(terms, zones):
    """The model matrix in full, with the pairs in the order of their origins."""
    origin, destination = np.divmod(np.arange(zones**2), zones)
    columns = []
    for term in terms:
        values = term.values.ravel()
        if term.values.ndim == 1:
            values = values[destination if term.role.startswith("destination") else origin]
        part = (
            origin == destination if term.role == "within" else origin != destination if "between" in term.role else 1
        )
        columns.append(values * part)
    return np.column_stack(columns)


def with_dummies(model, rows, **options):
    zones = model.trips.zones
    origins, destinations = np.repeat(np.eye(zones), zones, axis=0), np.tile(np.eye(zones), (zones, 1))
    dummies = {"none": [], "origin": [origins], "destination": [destinations], "doubly": [origins, destinations[:, 1:]]}
    matrix = np.column_stack([built(model.terms, zones), *dummies[model.constraint]])[rows]
    matrix = matrix[:, matrix.any(axis=0)]
    return sm.GLM(model.trips.matrix.ravel()[rows], matrix, sm.families.Poisson()).fit(tol=1e-12, **options)


@given(seeds, st.integers(2, 7))
def test_the_design_acts_as_its_matrix_does(seed, zones):
    rng = np.random.default_rng(seed)
    terms = every_kind_of_term(make_world(zones, rng), rng)
    design, matrix = PairDesign.of(terms, zones), built(terms, zones)
    b, w = rng.normal(size=len(terms)), rng.random((zones, zones))
    np.testing.assert_allclose(design.times(b).ravel(), matrix @ b, atol=1e-12)
    np.testing.assert_allclose(design.transposed_times(w), w.ravel() @ matrix, atol=1e-11)
    np.testing.assert_allclose(design.information(w), (matrix.T * w.ravel()) @ matrix, atol=1e-11)
    np.testing.assert_allclose(design.at(*np.divmod(np.arange(zones**2), zones)), matrix, atol=1e-12)


@given(seeds, st.sampled_from(CONSTRAINTS), st.booleans())
def test_every_constraint_equals_statsmodels_with_dummy_columns(seed, constraint, between_only):
    rng = np.random.default_rng(seed)
    world = make_world(9, rng)
    left_out = np.eye(9, dtype=bool) & between_only
    trips = from_matrix(rng.poisson(20_000 * world.chance * rng.gamma(3, 1 / 3, (9, 9))) * ~left_out)
    model = fit_model(trips, every_kind_of_term(world, rng), constraint, left_out)
    rows, size = ~left_out.ravel(), len(model.terms)
    theirs, robust = with_dummies(model, rows), with_dummies(model, rows, cov_type="HC0")
    np.testing.assert_allclose(model.coefficients, theirs.params[:size], rtol=1e-6, atol=1e-8)
    np.testing.assert_allclose([row.se for row in model.estimates("poisson")], theirs.bse[:size], rtol=1e-5)
    np.testing.assert_allclose([row.se for row in model.estimates("pair")], robust.bse[:size], rtol=1e-5)
    ours = model.measures
    np.testing.assert_allclose(
        [ours.deviance, ours.aic, ours.bic, ours.dispersion, ours.pseudo_r2],
        [
            theirs.deviance, theirs.aic, theirs.bic_llf, theirs.pearson_chi2 / theirs.df_resid,
            1 - (theirs.deviance + theirs.df_model) / theirs.null_deviance,
        ],
        rtol=1e-6,
    )  # fmt: skip
    residuals = deviance_residuals(trips.matrix, model.mean).ravel()[rows]
    np.testing.assert_allclose(residuals, theirs.resid_deviance, atol=1e-4)


@pytest.mark.parametrize("constraint", ["origin", "destination", "doubly"])
def test_a_zone_with_no_trips_is_fitted_none_under_a_constraint(constraint):
    rng = np.random.default_rng(1)
    world = make_world(9, rng)
    flows = rng.poisson(3000 * world.chance)
    flows[4], flows[:, 6] = 0, 0
    model = fit_model(from_matrix(flows), world.terms, constraint)
    theirs = with_dummies(model, (model.mean > 1e-30).ravel())
    np.testing.assert_allclose(model.coefficients, theirs.params[: len(model.terms)], rtol=1e-6)
    assert [term.name for term in model.dropped] == {"origin": ["push"], "destination": ["pull"]}.get(
        constraint, ["push", "pull"]
    )
    assert model.forecast().min() > 1e-6


@pytest.mark.parametrize(("zones", "rate", "size"), [(300, -2.5, 3000), (300, -0.3, 300), (150, -6, 100_000)])
def test_doubly_constrained_converges_when_trips_are_very_short_or_few(zones, rate, size):
    rng = np.random.default_rng(zones)
    world = make_world(zones, rng)
    mean = np.exp(rate * world.km + world.push[:, None] + world.pull)
    trips = from_matrix(rng.poisson(size * mean / mean.sum()))
    model = fit_model(trips, [Term("km", "km", "distance", world.km)], "doubly")
    for axis in (0, 1):
        np.testing.assert_allclose(model.mean.sum(axis), trips.matrix.sum(axis), atol=1e-6)
    assert np.vdot(model.mean, world.km) == pytest.approx(np.vdot(trips.matrix, world.km))
    assert model.coefficients[0] == pytest.approx(rate, rel=0.15)


@given(seeds, st.integers(2, 6))
def test_spillovers_equal_the_kronecker_products(seed, zones):
    rng = np.random.default_rng(seed)
    km, flows = make_world(zones, rng).km, rng.poisson(2, (zones, zones)).astype(float)
    weights = distance_weights(km)
    by_origin, by_destination = spillover_terms(flows, weights)
    np.testing.assert_allclose(by_origin.values.ravel(), np.kron(weights, np.eye(zones)) @ flows.ravel(), atol=1e-12)
    np.testing.assert_allclose(
        by_destination.values.ravel(), np.kron(np.eye(zones), weights) @ flows.ravel(), atol=1e-12
    )
    np.testing.assert_allclose(weights[0], np.append(0, 1 / km[0, 1:]) / (1 / km[0, 1:]).sum())


def test_planted_coefficients_are_recovered():
    rng = np.random.default_rng(0)
    world, left_out = make_world(450, rng), np.eye(450, dtype=bool)
    trips = from_matrix(rng.poisson(400_000 * world.chance) * ~left_out)
    for constraint in CONSTRAINTS:
        for name, value in fit_model(trips, world.terms, constraint, left_out).by_name.items():
            assert name == "intercept" or value == pytest.approx(TRUTH[name], abs=0.01)


def test_clustered_intervals_cover_with_prolific_offenders_where_poisson_ones_do_not():
    rng = np.random.default_rng(2)
    covered = {"offender": [], "origin": [], "poisson": []}
    for _ in range(600):
        world = make_world(40, rng)
        sizes = np.r_[151, 90, 60, np.minimum(rng.zipf(2.3, 400), 20)]
        model = fit_model(world.offenders_trips(sizes, rng, loyalty=0.5), world.terms)
        for kind, hits in covered.items():
            hits.append([r.estimate.lower < TRUTH[r.term.name] < r.estimate.upper for r in model.estimates(kind)[1:]])
    shares = {kind: np.mean(hits, axis=0) for kind, hits in covered.items()}
    assert ((shares["offender"] > 0.925) & (shares["offender"] < 0.985)).all()
    assert ((shares["origin"] > 0.925) & (shares["origin"] < 0.985)).all()
    assert (shares["poisson"] < 0.6).all()


@pytest.mark.parametrize("constraint", CONSTRAINTS)
def test_a_factor_with_no_effect_is_rarely_found(constraint):
    rng = np.random.default_rng(3)
    p = []
    for _ in range(200):
        world = make_world(25, rng)
        idle = Term("idle", "idle", "pair", rng.normal(size=(25, 25)))
        trips = world.offenders_trips(np.minimum(rng.zipf(2.1, 500), 60), rng, loyalty=0.4)
        model = fit_model(trips, [*world.terms, idle], constraint)
        p.append([model.estimates(kind)[-1].p for kind in ("offender", "origin")])
    assert (np.mean(np.array(p) < 0.05, axis=0) < 0.09).all()


def test_zones_that_differ_in_unmeasured_ways_seldom_make_an_idle_factor_clear():
    rng = np.random.default_rng(15)
    clear = []
    for _ in range(200):
        world = make_world(40, rng).pulled(rng.lognormal(0, 0.5, 40))
        idle = Term("idle", "idle", "destination", rng.normal(size=40))
        model = fit_model(world.offenders_trips(rng.integers(1, 5, 600), rng), [*world.terms, idle])
        clear.append([model.estimates(kind)[-1].p < 0.05 for kind in ("robust", "offender")])
    robust, by_offender = np.mean(clear, axis=0)
    assert robust <= 0.07
    assert by_offender > 0.3


def test_clustered_errors_are_near_a_jackknife_that_fits_again():
    rng = np.random.default_rng(4)
    world = make_world(30, rng)
    trips = world.offenders_trips(rng.integers(1, 15, 200), rng, loyalty=0.5)
    model = fit_model(trips, world.terms)
    without_offender = [
        fit_model(trips.with_counts(trips.count * (trips.offender != who)), world.terms) for who in range(200)
    ]
    without_origin = [
        fit_model(
            trips.with_counts(trips.count * (trips.origin != zone)),
            world.terms,
            left_out=np.tile(np.arange(30) == zone, (30, 1)).T,
        )
        for zone in range(30)
    ]
    for kind, refitted in (("offender", without_offender), ("origin", without_origin)):
        expected = np.sqrt(sum((other.coefficients - model.coefficients) ** 2 for other in refitted))
        np.testing.assert_allclose([row.se for row in model.estimates(kind)], expected, rtol=0.08)


def test_variance_inflation_is_that_of_a_weighted_regression_on_the_other_terms():
    rng = np.random.default_rng(5)
    world = make_world(20, rng)
    twin = Term("twin", "twin", "origin", world.push + rng.normal(0, 0.2, 20))
    model = fit_model(world.independent_trips(2000, rng), [*world.terms, twin])
    matrix = built(model.terms, 20)
    r2 = sm.WLS(matrix[:, -1], matrix[:, :-1], model.mean.ravel()).fit().rsquared
    assert model.estimates("poisson")[-1].vif == pytest.approx(1 / (1 - r2))


def test_constant_and_collinear_terms_are_dropped_but_not_those_in_large_units():
    rng = np.random.default_rng(6)
    world = make_world(16, rng)
    more = [
        Term("twice", "twice", "origin", 2 * world.push + 3),
        Term("flat", "flat", "destination", np.full(16, 7.0)),
        Term("northing", "northing", "destination", 4_800_000 + world.centres[:, 1]),
    ]
    model = fit_model(world.independent_trips(2000, rng), [*world.terms, *more])
    assert [term.name for term in model.dropped] == ["twice", "flat"]


@pytest.mark.parametrize("constraint", ["none", "origin"])
def test_a_runaway_effect_is_named(constraint):
    rng = np.random.default_rng(7)
    world = make_world(16, rng)
    flows = rng.poisson(2000 * world.chance)
    flows[:, 3] = 0
    park = Term("park", "Park", "destination", 1.0 * (np.arange(16) == 3))
    with pytest.raises(NotEstimable, match=r'does not converge.*"Park"'):
        fit_model(from_matrix(flows), [*world.terms, park], constraint)


@given(seeds, st.integers(2, 6), st.integers(1, 12), st.sampled_from(CONSTRAINTS), st.booleans())
def test_a_handful_of_trips_gives_finite_estimates_or_a_message(seed, zones, size, constraint, spillovers):
    rng = np.random.default_rng(seed)
    world = make_world(zones, rng)
    trips = world.offenders_trips(rng.integers(1, 3, size), rng)
    specification = world.specification(constraint=constraint, spillovers=spillovers)
    try:
        models = fit_ladder(trips, specification)
    except UserError:
        return
    for model in models.values():
        assert model.mean.sum() == pytest.approx(trips.total)
        assert all(abs(row.estimate.value) < 1e4 for kind in ("offender", "origin") for row in model.estimates(kind))
    assert all(value >= 0 for value in held_out_deviance(trips, specification, rng).deviance.values())


@given(seeds, st.integers(4, 10), st.integers(1, 15), st.sampled_from([1, 1000]))
def test_a_model_is_refused_exactly_when_a_linear_program_finds_separation(seed, zones, size, scale):
    rng = np.random.default_rng(seed)
    world = make_world(zones, rng)
    flows = world.offenders_trips(np.ones(size, int), rng).matrix * scale
    matrix, seen = np.column_stack([np.ones(zones**2), built(world.terms, zones)]), flows.ravel() > 0
    empty = matrix[~seen]
    limits = np.repeat([0, 1], len(empty))
    lowest = optimize.linprog(
        empty.sum(0), np.vstack([empty, -empty]), limits, matrix[seen], np.zeros(seen.sum()), (None, None)
    )
    if lowest.fun < -1e-6:
        with pytest.raises(NotEstimable, match="does not converge"):
            fit_model(from_matrix(flows), world.terms)
    else:
        assert fit_model(from_matrix(flows), world.terms).mean.sum() == pytest.approx(flows.sum())


def test_the_ladder_is_the_papers():
    rng = np.random.default_rng(8)
    world = make_world(12, rng)
    pairs = [Term(name, name, "pair", rng.random((12, 12))) for name in ("commuting", "leisure")]
    specification = world.specification(pair_terms=pairs, spillovers=True)
    models = fit_ladder(world.independent_trips(3000, rng), specification)
    assert list(models) == ["0", "1", "1+", "2a", "2b", "3"]
    assert list(models["2b"].by_name) == ["intercept", *TRUTH, "leisure", "origin_spillover", "destination_spillover"]


def test_offenders_are_held_out_whole_and_spillovers_come_from_the_rest():
    rng = np.random.default_rng(9)
    world = make_world(16, rng)
    trips, specification = world.offenders_trips(rng.integers(1, 9, 200), rng), world.specification(spillovers=True)
    for sample in (trips, anonymous(trips)):
        np.testing.assert_array_equal(sum(folds(sample, rng)), sample.count)
    expected = 0
    for refit in refits(trips, specification, np.random.default_rng(0), lambda done: None):
        model, test = refit.models["2"], refit.held_out
        assert not set(model.trips.offender) & set(test.offender)
        np.testing.assert_allclose(model.terms[-2].values, specification.weights @ (trips.matrix - test.matrix))
        expected += sm.families.Poisson().deviance(test.matrix, model.mean * test.total / model.trips.total)
    assert held_out_deviance(trips, specification, np.random.default_rng(0)).deviance["2"] == pytest.approx(expected)


def test_repeat_offenders_alone_make_spillovers_look_real_but_not_on_held_out_trips():
    rng = np.random.default_rng(10)
    significant, better = [], []
    for _ in range(40):
        world = make_world(48, rng)
        trips = world.offenders_trips(np.minimum(rng.zipf(2.1, 900), 40), rng)
        specification = world.specification(spillovers=True)
        significant.append(fit_ladder(trips, specification)["2"].estimates("offender")[-1].p < 0.05)
        deviance = held_out_deviance(trips, specification, rng).deviance
        better.append(deviance["2"] < deviance["1"])
    assert np.mean(significant) > 0.8
    assert np.mean(better) <= 0.1


def test_unlike_neighbours_are_never_called_a_cluster():
    rng = np.random.default_rng(0)
    worlds = [make_world(4, rng) for _ in range(80)]
    found = [spatial_interaction(world.independent_trips(500, rng), world.specification()) for world in worlds]
    negative = [each for each in found if each.measures["1"]["moran_p"] < 0.05 and each.measures["1"]["moran_i"] < 0]
    assert negative
    assert not any(each.residuals_cluster for each in negative)


def test_morans_i_equals_its_definition_and_keeps_quiet_on_noise():
    rng = np.random.default_rng(11)
    world = make_world(30, rng)
    weights, z = distance_weights(world.km), world.centres[:, 0] - world.centres[:, 0].mean()
    expected = sum(weights[i, j] * z[i] * z[j] for i in range(30) for j in range(30)) / (z @ z)
    assert moran_test(world.centres[:, 0], weights, rng) == pytest.approx((expected, 0.001))
    assert np.mean([moran_test(rng.normal(size=30), weights, rng)[1] < 0.05 for _ in range(200)]) < 0.09


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9), st.integers(1, 5)), min_size=1, max_size=20))
def test_weighted_quantiles_and_rank_correlation_equal_those_of_repeated_rows(rows):
    first, second, counts = np.array(rows).T
    shares = [0, 0.25, 0.5, 0.9, 1]
    np.testing.assert_allclose(quantiles(first, counts, shares), np.quantile(first.repeat(counts), shares))
    if np.ptp(first) and np.ptp(second):
        expected = stats.spearmanr(first.repeat(counts), second.repeat(counts)).statistic
        assert rank_correlation(first, second, counts) == pytest.approx(expected, abs=1e-12)


@given(st.lists(st.integers(0, 30), max_size=80))
def test_the_flows_drawn_are_the_largest_and_never_too_many(sizes):
    sizes = np.array(sizes, int)
    shown = strongest(sizes, 20)
    assert shown.sum() <= 20
    assert shown.any() == sizes.any()
    assert sizes[shown].min(initial=99) >= sizes[~shown].max(initial=0)


def test_opposite_flows_part_and_a_flow_within_a_zone_is_a_loop():
    there, back, loop = arcs(np.array([[0.0, 0], [1000, 0]]), np.array([0, 1, 0]), np.array([1, 0, 0]))
    assert (there.coords[0], there.coords[-1]) == ((0, 0), (1000, 0))
    assert there.centroid.y < -20 < 20 < back.centroid.y
    assert loop.length > 100
    assert shapely.Point(loop.coords[-1]).distance(shapely.Point(0, 0)) < 1e-9
