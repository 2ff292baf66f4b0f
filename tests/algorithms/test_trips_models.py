"""The trip models and likely origins, run as users run them."""

import numpy as np
import pandas as pd
import pytest
import shapely
import statsmodels.api as sm

from crimedynamics.algorithms.core.methods.prepare.sample.crime import DEPRIVATION_EFFECT, DISTANCE_DECAY
from support.layers import make_layer, points
from support.running import refusal, run
from support.shapes import UTM
from support.trips_town import (
    BARS,
    DESTINATION,
    FLOWS,
    FROM,
    KM,
    LEISURE,
    MIDDLES,
    MINUTES,
    OFFENDERS,
    ORIGIN,
    PEOPLE,
    TO,
    estimates,
    fitted,
    lines,
    pairs,
    refused,
    totals,
    zones,
)


def reference(*columns, rows=slice(None)):
    matrix = np.column_stack([np.ones(144), *columns])
    return sm.GLM(FLOWS.ravel()[rows], matrix[rows], sm.families.Poisson()).fit().params


def printed(value, figure):
    return value == pytest.approx(figure, rel=1e-6)


@pytest.mark.parametrize(
    ("constraint", "figures"),
    [
        (
            "none",
            {"intercept": -8.01822841, "pair:log(Oi)": 0.869316127, "pair:log(Dj)": 0.891445153, "Dij": -0.0062293837},
        ),
        ("origin", {"pair:log(Dj)": 0.90285448, "Dij": -0.0072617}),
        ("destination", {"pair:log(Oi)": 0.90037216, "Dij": -0.00695034}),
        ("doubly", {"Dij": -0.00791533}),
    ],
)
def test_austria_equals_oshan_2016(data, constraint, figures):
    flows = data / "austria/flows.csv"
    outcome = fitted(
        TRIPS=flows, COUNT_FIELD="Data", ZONES=data / "austria/regions.gpkg", ZONE_ID="NUTS_ID", PAIRS=flows,
        COST_FIELD="Dij", PAIR_FACTORS="Oi,Dj", LOG_PAIR_FACTORS="Oi,Dj", DECAY="exponential", CONSTRAINT=constraint,
    )  # fmt: skip
    assert printed(estimates(outcome).estimate.dropna().to_dict(), figures)


def test_the_hague_equals_rs_glm(data):
    outcome = fitted(
        "STATISTICS", TRIPS=data / "the_hague/trips.csv", ZONES=data / "the_hague/neighbourhoods.csv",
        ZONE_ID="NHOODID", COORDINATE_CRS="EPSG:28992", ZONE_AREA="SURFACE", ORIGIN_FACTORS="RESUNITS",
        DESTINATION_FACTORS="RESUNITS", LOG_FACTORS="RESUNITS",
    )  # fmt: skip
    assert printed(list(estimates(outcome, "0").estimate), [-1.671987, -1.169134])
    assert printed(list(estimates(outcome, "1").estimate), [-3.463939, -1.123481, 1.108657, 0.858611])
    fit = outcome.statistics["findings"]["numbers"]["models"]
    assert printed(
        [fit["0"]["aic"], fit["1"]["aic"], fit["1"]["bic"], outcome["PSEUDO_R2"]],
        [3848.476, 3427.016, 3454.925, 0.276173],
    )
    assert outcome.finding.startswith("A zone twice as far from home gets 54% fewer trips")


def test_the_sample_citys_truths_are_found(city):
    outcome = fitted(
        TRIPS=city["TRIPS"], ZONES=city["AREAS"], ZONE_ID="district", ORIGIN_FACTORS=["population", "deprivation"],
        DESTINATION_FACTORS="population", LOG_FACTORS="population",
    )  # fmt: skip
    table = estimates(outcome).iloc[1:]
    assert (
        (table.lower < [DISTANCE_DECAY, 1, DEPRIVATION_EFFECT, 1])
        & (table.upper > [DISTANCE_DECAY, 1, DEPRIVATION_EFFECT, 1])
    ).all()


def test_zones_may_be_points_or_a_table_and_centres_may_be_given():
    expected = fitted()["DISTANCE_DECAY"]
    columns = {"key": range(1, 13), "km2": np.ones(12)}
    table = make_layer(crs=None, X=MIDDLES[:, 0], Y=MIDDLES[:, 1], **columns)
    for layer in (make_layer(shapely.points(MIDDLES), **columns), table):
        given = {"ZONES": layer, "COORDINATE_CRS": UTM}
        for trips in (totals(), lines()):
            outcome = fitted("ZONE_TOTALS", TRIPS=trips, ZONE_AREA="km2", **given)
            assert outcome["DISTANCE_DECAY"] == pytest.approx(expected)
        assert outcome.frame("ZONE_TOTALS").geometry.notna().all()
        assert "ZONE_AREA" in refused(**given)
    assert "square kilometres" in refused(ZONES=table, COORDINATE_CRS=UTM, ZONE_AREA="Y")

    halls = MIDDLES + np.random.default_rng(1).uniform(-400, 400, (12, 2))
    km = np.where(np.eye(12), KM, np.linalg.norm(halls[:, None] - halls, axis=2) / 1000)
    by_columns = zones(hx=halls[:, 0], hy=halls[:, 1]) | {"ZONE_X": "hx", "ZONE_Y": "hy"}
    for given in ({"CENTRES": make_layer(shapely.points(halls[::-1]))}, by_columns):
        assert fitted(**given)["DISTANCE_DECAY"] == pytest.approx(reference(np.log(km).ravel())[1])
    assert "several points in Zone 1" in refused(CENTRES=points([100, 200], [100, 200]))


def test_the_papers_model_equals_statsmodels_on_the_built_matrix():
    outcome = fitted(
        "OUTPUT", "ZONE_TOTALS", "STATISTICS", ORIGIN_FACTORS="people", LOG_FACTORS="people", WITHIN_FACTORS="bars",
        BETWEEN_DESTINATION_FACTORS="bars", PAIRS=pairs(), PAIR_FACTORS="leisure", SPILLOVERS=True,
        INTRAZONAL="targets", TARGETS_FIELD="bars",
    )  # fmt: skip
    within, weights = FROM == TO, (1 - np.eye(12)) / KM
    weights /= weights.sum(axis=1, keepdims=True)
    expected = reference(
        np.log(np.where(within, 0.427 / np.sqrt(BARS[FROM]), KM.ravel())), np.log(PEOPLE[FROM]), BARS[FROM] * within,
        BARS[TO] * ~within, LEISURE,
        np.kron(weights, np.eye(12)) @ FLOWS.ravel(), np.kron(np.eye(12), weights) @ FLOWS.ravel(),
    )  # fmt: skip
    np.testing.assert_allclose(estimates(outcome).estimate, expected, rtol=1e-6)
    assert outcome["DISTANCE_DECAY"] == pytest.approx(expected[1])
    assert len(outcome.frame()) == 144
    assert outcome.frame().fitted.sum() == pytest.approx(FLOWS.sum())
    assert outcome.frame("ZONE_TOTALS").fitted_arrivals.sum() == pytest.approx(FLOWS.sum())
    assert "The spillovers" in outcome.finding


@pytest.mark.parametrize("kind", ["negative", "negative_scaled"])
def test_table_2_of_the_tokyo_study_can_be_run_as_it_is_printed(kind):
    commuting = np.random.default_rng(5).random(144)
    outcome = fitted(
        "STATISTICS", ORIGIN_FACTORS="people", LOG_FACTORS="people", WITHIN_FACTORS="bars",
        BETWEEN_DESTINATION_FACTORS="bars", PAIRS=pairs(commuting=commuting), PAIR_FACTORS="commuting,leisure",
        SPILLOVERS=True, SPILLOVER_WEIGHTS=kind, INTRAZONAL="density", TARGETS_FIELD="bars", ERRORS="poisson",
    )  # fmt: skip
    within, weights = FROM == TO, -KM * (1 - np.eye(12))
    weights /= 1 if kind == "negative" else weights.sum(axis=1, keepdims=True)
    km = np.where(within, 0.427 * (1 / BARS[FROM]) ** -0.5, KM.ravel())
    base = np.log(km), np.log(PEOPLE[FROM]), BARS[FROM] * within, BARS[TO] * ~within
    lags = np.kron(weights, np.eye(12)) @ FLOWS.ravel(), np.kron(np.eye(12), weights) @ FLOWS.ravel()
    models = {"0": base[:1], "1": base, "2a": (*base, commuting, *lags), "2b": (*base, LEISURE, *lags)}
    for name, columns in models.items():
        np.testing.assert_allclose(estimates(outcome, name).estimate, reference(*columns), rtol=1e-6)
    variables = FLOWS.ravel(), km, PEOPLE, BARS, BARS, commuting, LEISURE
    np.testing.assert_allclose(described(outcome), [summary(values) for values in variables], rtol=1e-6)


def described(outcome):
    return pd.DataFrame(outcome.statistics["findings"]["tables"][-1]["columns"]).set_index("Variable")


def summary(values):
    return pd.Series(values).describe()[["count", "min", "25%", "50%", "75%", "max", "mean", "std"]]


def test_the_variables_are_described_without_blanks_and_in_their_parts():
    blank = zones(people=np.where(np.arange(12) == 4, np.nan, PEOPLE))
    split = {"PAIRS": pairs(), "PAIR_FACTORS": "leisure", "SPLIT_PAIR_FACTORS": "leisure"}
    table = described(fitted("STATISTICS", **blank, DESTINATION_FACTORS="people", WITHIN_LEVEL=True, **split))
    variables = np.delete(PEOPLE, 4), LEISURE[(FROM == TO) & (TO != 4)], LEISURE[(FROM != TO) & (TO != 4)]
    np.testing.assert_allclose(table[2:], [summary(values) for values in variables])


@pytest.mark.parametrize("scale", [1, 1e-3])
def test_fractional_flows_in_a_text_file_are_fitted_and_never_rounded(tmp_path, scale):
    flows = ((FLOWS.ravel() + LEISURE) * 0.37).round(2) * scale
    path = tmp_path / "flows.csv"
    path.write_text(
        "origin,destination,flow\n" + "".join(f"{i + 1},{j + 1},{n:g}\n" for i, j, n in zip(FROM, TO, flows))
    )
    given = {"TRIPS": path, "COUNT_FIELD": "flow"}
    outcome = fitted("OUTPUT", "ZONE_TOTALS", "STATISTICS", **given)
    expected = sm.GLM(flows, sm.add_constant(np.log(KM).ravel()), sm.families.Poisson()).fit(tol=1e-12).params
    np.testing.assert_allclose(estimates(outcome).estimate, expected, rtol=1e-6)
    assert outcome.statistics["findings"]["numbers"]["held_out_trips"] == pytest.approx(flows.sum())
    mapped = run("tripflows", "OUTPUT", "STATISTICS", **given, **zones())
    totals = [outcome.frame().trips, outcome.frame("ZONE_TOTALS").arrivals, mapped.frame().trips]
    assert [column.sum() for column in totals] == pytest.approx([flows.sum()] * 3)
    assert mapped["MEDIAN_DISTANCE"] == pytest.approx(
        1000 * np.median(KM.ravel().repeat((flows / scale * 100).astype(int)))
    )
    ranked = run("likelyorigins", "OUTPUT", "STATISTICS", SERIES=make_layer(zone=[5]), **given, **zones()).frame()
    assert ranked.set_index("rank").area_id[1] == 5


def test_costs_decay_split_factors_and_leaving_out_trips_within_zones():
    one_way = pairs(FROM <= TO)
    outcome = fitted(PAIRS=one_way, COST_FIELD="minutes", DECAY="exponential", WITHIN_LEVEL=True)
    np.testing.assert_allclose(estimates(outcome).estimate, reference(MINUTES, FROM == TO), rtol=1e-6)
    outcome = fitted(PAIRS=pairs(), PAIR_FACTORS="leisure", SPLIT_PAIR_FACTORS="leisure", BETWEEN_ORIGIN_FACTORS="bars")
    expected = reference(np.log(KM).ravel(), BARS[FROM] * (FROM != TO), LEISURE * (FROM == TO), LEISURE * (FROM != TO))
    np.testing.assert_allclose(estimates(outcome).estimate, expected, rtol=1e-6)
    expected = reference(np.log(KM).ravel(), rows=FROM != TO)[1]
    outcome = fitted(INTRAZONAL="exclude")
    assert outcome["DISTANCE_DECAY"] == pytest.approx(expected)
    assert "within one zone (12)" in outcome.log
    outcome = fitted(TRIPS=totals(FLOWS * ~np.eye(12, dtype=bool)))
    assert outcome["DISTANCE_DECAY"] == pytest.approx(expected)
    assert "taken to omit such trips" in outcome.log


def test_pairs_that_are_missing_repeated_or_blank():
    travelled = FLOWS.ravel() > 0
    assert "PAIR_DEFAULT" in refused(PAIRS=pairs(travelled), PAIR_FACTORS="leisure")
    assert "INTRAZONAL" in refused(PAIRS=pairs(FROM != TO), COST_FIELD="minutes")
    assert "several values" in refused(PAIRS=pairs(destination=np.minimum(TO, 10) + 1), PAIR_FACTORS="leisure")
    assert "none of its columns" in refused(PAIRS=pairs())
    assert "logarithm" in refused(PAIRS=pairs(minutes=np.where(FROM == TO, 1e-300, MINUTES)), COST_FIELD="minutes")
    outcome = fitted(PAIRS=pairs(LEISURE > 0.5), PAIR_FACTORS="leisure", PAIR_DEFAULT=0)
    np.testing.assert_allclose(
        estimates(outcome).estimate, reference(np.log(KM).ravel(), LEISURE * (LEISURE > 0.5)), rtol=1e-6
    )
    known = np.arange(144) != 1
    outcome = fitted(PAIRS=pairs(minutes=np.where(known, MINUTES, np.nan)), COST_FIELD="minutes")
    assert outcome["DISTANCE_DECAY"] == pytest.approx(reference(np.log(MINUTES), rows=known)[1])
    assert "blank for Zone 1 to Zone 2" in outcome.log


def test_blank_and_zero_factors_are_never_made_up():
    factor = {"ORIGIN_FACTORS": "people", "LOG_FACTORS": "people"}
    expected = reference(np.log(KM).ravel(), np.log(PEOPLE[FROM]), rows=FROM != 4)
    outcome = fitted("ZONE_TOTALS", "REPORT", **zones(people=np.where(np.arange(12) == 4, np.nan, PEOPLE)), **factor)
    np.testing.assert_allclose(estimates(outcome).estimate, expected, rtol=1e-6)
    assert "blank in Zone 5" in outcome.log
    assert list(outcome.frame("ZONE_TOTALS").query("fitted_departures.isna()").area_id) == [5]

    empty = zones(people=PEOPLE * (np.arange(12) != 4))
    assert "zero or negative in Zone 5" in refused(**empty, **factor)
    outcome = fitted(TRIPS=totals(FLOWS * (np.arange(12) != 4)[:, None]), **empty, **factor)
    np.testing.assert_allclose(estimates(outcome).estimate, expected, rtol=1e-6)
    assert "zero has no logarithm" in outcome.log
    assert "not among the chosen" in refused(LOG_FACTORS="people")


def test_collinear_and_runaway_factors():
    outcome = fitted("REPORT", **zones(twice=2 * PEOPLE), ORIGIN_FACTORS=["people", "twice"])
    assert np.isnan(estimates(outcome).estimate["origin:twice"])
    assert "collinear" in outcome.log
    park = 1 * (np.arange(12) == 2)
    assert "does not converge" in refused(
        TRIPS=totals(FLOWS * (1 - park)), **zones(park=park), DESTINATION_FACTORS="park"
    )
    assert "does not converge" in refused(TRIPS=totals(np.diag(FLOWS.diagonal())))


@pytest.mark.parametrize("constraint", ["origin", "destination", "doubly"])
def test_constrained_totals_are_met_with_an_empty_zone(constraint):
    present = np.arange(12) != 7
    outcome = fitted(
        "ZONE_TOTALS", "OUTPUT", "REPORT", TRIPS=totals(FLOWS * np.outer(present, present)), CONSTRAINT=constraint
    )
    table = outcome.frame("ZONE_TOTALS")
    for end in {"origin": ["departures"], "destination": ["arrivals"]}.get(constraint, ["departures", "arrivals"]):
        np.testing.assert_allclose(table[f"fitted_{end}"], table[end], rtol=1e-8)


def test_likely_origins_are_bayes_rule_on_the_fitted_flows():
    model = {"TRIPS": totals(), "ORIGIN_FACTORS": "people", "LOG_FACTORS": "people", **zones()}
    flows, mean = fitted("OUTPUT", **model).frame(), np.zeros((12, 12))
    mean[flows.origin - 1, flows.destination - 1] = flows.fitted
    expected = mean[:, 0] * mean[:, 1] ** 2 / mean.sum(axis=1) ** 2
    for series in (points([300, 1400, 1600, 9000], [300, 600, 100, 0]), make_layer(zone=[1, 2, 2, 50])):
        outcome = run("likelyorigins", "OUTPUT", "STATISTICS", SERIES=series, **model)
        table = outcome.frame().sort_values("area_id")
        np.testing.assert_allclose(table.probability, expected / expected.sum())
        assert list(table.sort_values("rank").area_id) == list(np.argsort(-expected) + 1)
        assert "Linked offences left out" in outcome.log
    assert 0 < outcome["SEARCH_SHARE"] < outcome["SEARCH_SHARE_DISTANCE"] < 0.5
    assert "0 of 1" in refusal("likelyorigins", SERIES=points([9000], [0]), **model)
    assert "not lines" in refusal("likelyorigins", SERIES=lines(), **model)


def test_likely_origins_with_a_blank_zone_and_with_too_few_cases_to_test():
    blank = zones(people=np.where(np.arange(12) == 4, np.nan, PEOPLE))
    series = points([300], [300])
    table = run(
        "likelyorigins", "OUTPUT", "REPORT", TRIPS=lines(), SERIES=series, ORIGIN_FACTORS="people", **blank
    ).frame()
    assert list(table[table["rank"].isna()].area_id) == [5]
    assert table.probability.sum() == pytest.approx(1)
    outcome = run(
        "likelyorigins", "STATISTICS", "REPORT", TRIPS=lines(slice(None, None, 130)), SERIES=series, **zones()
    )
    assert outcome["SEARCH_SHARE"] is None
    assert "too few solved cases" in outcome.finding


def test_the_first_sentence_carries_its_own_doubts():
    few = make_layer(origin=[1, 1, 2, 3], destination=[3, 2, 7, 12], trips=[1, 3, 2, 4])
    assert fitted("STATISTICS", TRIPS=few).finding.startswith("The link with distance is within chance")
    for trips, doubted in ((totals(), True), (lines(), False)):
        outcome = run("likelyorigins", "STATISTICS", TRIPS=trips, SERIES=make_layer(zone=[1, 1, 1]), **zones())
        assert ("too sure" in outcome.statistics["findings"]["sentences"][0]) == doubted


def test_fields_of_any_name_give_the_offenders_the_pairs_the_series_and_the_zones_names():
    trips = make_layer(origin=ORIGIN + 1, destination=DESTINATION + 1, who=OFFENDERS)
    named = zones(label=[f"Ward {letter}" for letter in "ABCDEFGHIJKL"]) | {"AREA_NAME": "label"}
    finding = run("tripflows", "STATISTICS", TRIPS=trips, OFFENDER_FIELD="who", **named).finding
    assert f"The data name {len(set(OFFENDERS))} offenders" in finding
    assert f"The most trips start in Ward {'ABCDEFGHIJKL'[FLOWS.sum(axis=1).argmax()]}" in finding
    table = make_layer(a=FROM + 1, b=TO + 1, leisure=LEISURE)
    outcome = fitted(PAIRS=table, PAIR_ORIGIN_FIELD="a", PAIR_DESTINATION_FIELD="b", PAIR_FACTORS="leisure")
    np.testing.assert_allclose(estimates(outcome).estimate, reference(np.log(KM).ravel(), LEISURE), rtol=1e-6)
    series = {"SERIES": make_layer(ward=[7, 7]), "SERIES_ZONE_FIELD": "ward"}
    assert run("likelyorigins", "OUTPUT", TRIPS=trips, **series, **named).frame().set_index("key").offences[7] == 2


def test_known_homes_raise_a_zone_where_many_offenders_live_and_the_seed_moves_the_folds():
    many = np.where(ORIGIN == 5, [f"N{row}" for row in range(len(ORIGIN))], np.array(OFFENDERS).astype("U7"))
    given = zones() | {"TRIPS": make_layer(origin=ORIGIN + 1, destination=DESTINATION + 1, offender=many)}
    known, unknown = (
        run("likelyorigins", "OUTPUT", SERIES=make_layer(zone=[1]), KNOWN_HOMES=flag, **given).frame().set_index("key")
        for flag in (True, False)
    )
    assert known.probability[6] > 2 * unknown.probability[6]
    first, second = (
        fitted("STATISTICS", SEED=seed).statistics["findings"]["numbers"]["models"]["0"] for seed in (1, 2)
    )
    assert first["aic"] == second["aic"]
    assert first["held_out_deviance"] != second["held_out_deviance"]
