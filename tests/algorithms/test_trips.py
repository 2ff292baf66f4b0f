import re
from pathlib import Path

import numpy as np
import pytest
import shapely
import statsmodels.api as sm
from qgis.core import QgsMapRendererSequentialJob, QgsMapSettings
from qgis.PyQt.QtCore import QSize

from crimedynamics.algorithms.core.sample.crime import DEPRIVATION_EFFECT, DISTANCE_DECAY
from support.layers import SOUTH, UTM, WEST, make_layer, points, square_shapes, squares
from support.running import TEMPORARY, refusal, run

RNG = np.random.default_rng(0)
MIDDLES = shapely.get_coordinates(shapely.centroid(square_shapes(4, 3, 1000)))
KM = np.linalg.norm(MIDDLES[:, None] - MIDDLES, axis=2) / 1000 + np.eye(12) / np.sqrt(2 * np.pi)
PEOPLE, BARS = RNG.integers(500, 5000, 12), RNG.integers(1, 9, 12)
FLOWS = RNG.poisson(PEOPLE[:, None] / 600 * KM**-1.4)
FROM, TO = np.divmod(np.arange(144), 12)
ORIGIN, DESTINATION = FROM.repeat(FLOWS.ravel()), TO.repeat(FLOWS.ravel())
HOMES, PLACES = (MIDDLES[end] + RNG.uniform(-350, 350, (len(end), 2)).round(2) for end in (ORIGIN, DESTINATION))
OFFENDERS = [f"PNC{77000 + 10 * zone + index % 7}" for index, zone in enumerate(ORIGIN)]
LEISURE, MINUTES = RNG.random(144), 3 + 4 * KM.ravel()


def zones(**columns):
    return {"ZONES": squares(4, 3, 1000, **{"people": PEOPLE, "bars": BARS} | columns), "ZONE_ID": "key"}


def totals(flows=FLOWS):
    seen = flows.ravel() > 0
    return make_layer(origin=FROM[seen] + 1, destination=TO[seen] + 1, trips=flows.ravel()[seen])


def lines(rows=slice(None), crs=UTM):
    shapes = shapely.linestrings(np.stack([HOMES, PLACES], axis=1))
    return make_layer(shapes[rows], crs, offender=np.array(OFFENDERS)[rows])


def pairs(rows=slice(None), **columns):
    columns = {"origin": FROM + 1, "destination": TO + 1, "leisure": LEISURE, "minutes": MINUTES} | columns
    return make_layer(**{name: values[rows] for name, values in columns.items()})


def as_matrix(outcome):
    table, matrix = outcome.frame(), np.zeros((12, 12), int)
    matrix[table.origin - 1, table.destination - 1] = table.trips
    return matrix


def estimates(outcome, model=None):
    table = outcome.frame("TABLE")
    return table[table.model == (model or table.model.iloc[-1])].set_index("term")


def fitted(*outputs, **parameters):
    return run("spatialinteraction", "TABLE", *outputs, **{"TRIPS": totals()} | zones() | parameters)


def refused(**parameters):
    return refusal("spatialinteraction", **{"TRIPS": totals()} | zones() | parameters)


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


def test_every_form_of_trips_gives_the_same_flows():
    import processing

    coordinates = {"ORIGIN_X": "hx", "ORIGIN_Y": "hy", "DESTINATION_X": "ox", "DESTINATION_Y": "oy"}
    table = make_layer(crs=None, hx=HOMES[:, 0], hy=HOMES[:, 1], ox=PLACES[:, 0], oy=PLACES[:, 1])
    degrees = processing.run(
        "native:reprojectlayer", {"INPUT": lines(), "TARGET_CRS": "EPSG:4326", "OUTPUT": TEMPORARY}
    )["OUTPUT"]
    forms = [
        {"TRIPS": lines()},
        {"TRIPS": degrees},
        {"TRIPS": totals()},
        {"TRIPS": make_layer(shapely.points(HOMES), origin=ORIGIN + 1, destination=DESTINATION + 1)},
        {"TRIPS": table, "COORDINATE_CRS": UTM, **coordinates},
        {
            "TRIPS": make_layer(a=[f" 0{zone + 1}" for zone in ORIGIN], b=DESTINATION + 1.0),
            "ORIGIN_FIELD": "a",
            "DESTINATION_FIELD": "b",
        },
        {"TRIPS": make_layer(shapely.points(PLACES), home=ORIGIN + 1), "ORIGIN_FIELD": "home"},
        {"TRIPS": make_layer(origin=FROM + 1, destination=TO + 1, n=FLOWS.ravel()), "COUNT_FIELD": "n"},
    ]
    for form in forms:
        np.testing.assert_array_equal(as_matrix(run("tripflows", "OUTPUT", **form, **zones())), FLOWS)
    assert "COORDINATE_CRS" in refusal("tripflows", TRIPS=table, **coordinates, **zones())


def test_totals_and_distances():
    outcome = run("tripflows", "OUTPUT", "ZONE_TOTALS", "STATISTICS", TRIPS=lines(), **zones())
    table = outcome.frame("ZONE_TOTALS").sort_values("area_id")
    np.testing.assert_array_equal(
        table[["departures", "arrivals", "within"]].T, [FLOWS.sum(1), FLOWS.sum(0), FLOWS.diagonal()]
    )
    assert outcome["WITHIN_SHARE"] == pytest.approx(FLOWS.trace() / FLOWS.sum())
    true = np.linalg.norm(HOMES - PLACES, axis=1)
    assert outcome["MEDIAN_DISTANCE"] == pytest.approx(np.median(true))
    distances = outcome.statistics["findings"]["tables"][-1]["columns"]
    assert distances["Mean"] == pytest.approx([true.mean() / 1000, KM[ORIGIN, DESTINATION].mean()])
    for flow in outcome.frame().itertuples():
        on_it = np.array(OFFENDERS)[(flow.origin - 1 == ORIGIN) & (flow.destination - 1 == DESTINATION)]
        assert flow.offenders == len(set(on_it))


def test_qgis_draws_the_strongest_flows_as_arrows():
    flows = np.zeros((12, 12), int)
    flows[0, 3], flows[8, 8] = 50, 70
    layer = run("tripflows", "OUTPUT", TRIPS=totals(flows), **zones())["OUTPUT"]
    settings = QgsMapSettings()
    settings.setLayers([layer])
    settings.setExtent(zones()["ZONES"].extent())
    settings.setOutputSize(QSize(400, 300))
    job = QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    image = job.renderedImage()
    ink = np.array([[image.pixelColor(x, y).blue() < 200 for x in range(400)] for y in range(300)])
    assert not ink[:200].any()
    assert ink[:, 340:360].sum(axis=0).max() >= 2 * ink[:, 200].sum() > 0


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
    assert "several points in zone 1" in refused(CENTRES=points([100, 200], [100, 200]))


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
    assert "blank for zone 1 to zone 2" in outcome.log


def test_blank_and_zero_factors_are_never_made_up():
    factor = {"ORIGIN_FACTORS": "people", "LOG_FACTORS": "people"}
    expected = reference(np.log(KM).ravel(), np.log(PEOPLE[FROM]), rows=FROM != 4)
    outcome = fitted("ZONE_TOTALS", "REPORT", **zones(people=np.where(np.arange(12) == 4, np.nan, PEOPLE)), **factor)
    np.testing.assert_allclose(estimates(outcome).estimate, expected, rtol=1e-6)
    assert "blank in zone 5" in outcome.log
    assert list(outcome.frame("ZONE_TOTALS").query("fitted_departures.isna()").area_id) == [5]

    empty = zones(people=PEOPLE * (np.arange(12) != 4))
    assert "zero or negative in zone 5" in refused(**empty, **factor)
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


def test_every_row_is_used_or_counted():
    trips = make_layer(
        origin=["1", "99", "", "2", "3", "1"], destination=["2", "1", "1", "77", "3", "4"], trips=[5, 1, 1, 1, None, 2]
    )
    outcome = run("tripflows", "STATISTICS", TRIPS=trips, **zones())
    assert outcome["TOTAL_TRIPS"] == 7
    assert outcome.statistics["account"]["columns"]["Number"] == [2, 2, 1, 1]
    assert '"99"' in outcome.log
    assert '"77"' in outcome.log


def test_inputs_that_cannot_work_get_a_message():
    def message(trips, **more):
        return refusal("tripflows", TRIPS=trips, **zones() | more)

    assert "COUNT_FIELD" in message(make_layer(origin=FROM + 1, destination=TO + 1, n=FLOWS.ravel()))
    assert "ORIGIN_FIELD" in message(make_layer(a=[1]))
    assert "ZONE_ID" in message(totals(), ZONE_ID=None)
    assert "zero" in message(make_layer(origin=[1], destination=[2], trips=[0]))
    assert "whole numbers" in message(make_layer(origin=[1], destination=[2], trips=[-1]))
    assert "no CRS" in message(lines(crs=None))
    assert "limit of 3,000" in message(totals(), ZONES=squares(3001))


def test_row_order_does_not_matter():
    order = np.random.default_rng(2).permutation(len(ORIGIN))
    backwards = make_layer(square_shapes(4, 3, 1000)[::-1], key=range(12, 0, -1))
    for name in ("tripflows", "spatialinteraction", "likelyorigins"):
        common = {"ZONE_ID": "key", "SERIES": points([300, 1400], [300, 600])}
        first = run(name, "STATISTICS", TRIPS=lines(), ZONES=zones()["ZONES"], **common)
        second = run(name, "STATISTICS", TRIPS=lines(order), ZONES=backwards, **common)
        assert first.statistics == second.statistics


def test_no_output_log_or_message_holds_an_offender_or_a_home():
    def private(text):
        homes = [f"{int(value)}" for value in HOMES[:, 1] if value % 500 > 2]
        return re.findall("|".join(["PNC", "Elm Street", *homes]), text)

    for name in ("tripflows", "spatialinteraction", "likelyorigins"):
        outcome = run(
            name, "OUTPUT", "ZONE_TOTALS", "REPORT", "STATISTICS", TRIPS=lines(), SERIES=points([300], [300]), **zones()
        )
        page = re.sub(r'src="data:[^"]*"', "", Path(outcome["REPORT"]).read_text(encoding="utf-8"))
        table = outcome.frame()
        words = re.sub(
            r"\.\d+", "", f"{page} {outcome.statistics} {outcome.log} {table.drop(columns='geometry').to_csv()}"
        )
        assert not private(words)
        corners = shapely.multipoints(shapely.get_coordinates(table.geometry))
        assert shapely.distance(corners, shapely.points(HOMES)).min() > 0.01

    elsewhere = make_layer(shapely.box([0], [SOUTH - 9000], [WEST], [SOUTH - 8000]), key=[1])
    assert not private(refusal("tripflows", TRIPS=lines(slice(1)), ZONES=elsewhere))
    assert not private(refusal("tripflows", TRIPS=lines(slice(1), "EPSG:4326"), **zones()))
    assert not private(refusal("tripflows", TRIPS=lines(), COUNT_FIELD="offender", **zones()))
    assert not private(refusal("tripflows", TRIPS=make_layer(origin=["4 Elm Street"], destination=[1]), **zones()))
    mixed = make_layer(origin=["1", "2", "4 Elm Street", "PNC77001"], destination=[1, 1, 1, 1])
    assert not private(run("tripflows", TRIPS=mixed, **zones()).log)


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
