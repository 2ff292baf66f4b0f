import json
from datetime import date

import numpy as np
import pandas as pd
import pytest

from crimedynamics.algorithms.core.methods.markov.next_period import chance_next
from crimedynamics.algorithms.layers.reading.panels import read_panel
from support.layers import count_inputs, make_layer, points
from support.markov_cities import simulate_counts
from support.probe import probe
from support.running import open_layer, qgis_process, refusal, run
from support.shapes import square_shapes
from support.spread_trials import with_followers
from support.typed_findings import findings_of

ALL = ("OUTPUT", "TABLE", "REPORT", "STATISTICS")


@pytest.fixture(scope="module")
def chicago(data):
    files = {"INCIDENTS": "burglary_2002_2019.csv.gz", "AREAS": "grid_400m.gpkg"}
    return {name: str(data / "chicago" / file) for name, file in files.items()} | {
        "DATE_FIELD": "Date", "AREA_ID": "cell", "START": "2005-10-01", "END": "2009-12-31",
    }  # fmt: skip


@pytest.fixture(scope="module")
def window(chicago, tmp_path_factory):
    """The same with only those years' rows, which are much quicker to read."""
    rows, path = pd.read_csv(chicago["INCIDENTS"], dtype=str), tmp_path_factory.mktemp("window") / "burglary.csv"
    rows[rows.Date.between("2005-09", "2010-02")].to_csv(path, index=False)
    return chicago | {"INCIDENTS": str(path)}


@pytest.fixture(scope="module")
def reference(data):
    return json.loads((data / "chicago/markov_reference.json").read_text())


def test_chicago_conditional_chains_equal_giddys(chicago, reference):
    outcome = run("spatialmarkov", "TABLE", "STATISTICS", **chicago, SIMULATIONS=199)
    assert outcome.frame("TABLE")["count"].tolist() == np.ravel(list(reference["transitions"].values())).tolist()
    assert outcome["HOMOGENEITY_CHI2"] == pytest.approx(reference["homogeneity_chi2"], abs=0.01)
    assert outcome["ODDS_RATIO"] == pytest.approx(reference["odds_ratio"], abs=1e-5)
    chains = outcome.statistics["findings"]["tables"][1]["columns"]
    assert chains["All areas"][-6:-4] == pytest.approx(reference["steady_state"], abs=1e-6)
    for heading, times in zip(["Quiet neighbours", "Active neighbours"], reference["passage_times"].values()):
        assert chains[heading][-4:] == pytest.approx(np.ravel(times), abs=1e-4)
    # The two states show nothing, since nearly every cell has an active neighbour. The counts show a slight spread.
    tests = pd.DataFrame(outcome.statistics["findings"]["tables"][0]["columns"]).set_index("Test")
    assert tests["p"]["Active after active neighbours, within areas (odds ratio)"] > 0.05 > outcome["P_STABLE_RISK"]
    assert outcome.finding.startswith("There are signs of spread, though it is slight")
    assert outcome.statistics["findings"]["numbers"]["brier"]["blend"] <= 0.175


def test_chicago_p_next_month_by_month_in_2009(window):
    panel, _ = read_panel(probe(**window))
    errors = [
        chance_next(panel.counts[:, :t], panel.periods[:t], panel.neighbours) - (panel.counts[:, t] > 0)
        for t in range(39, 51)
    ]
    assert np.square(errors).mean() <= 0.175


def test_chicago_joint_chain_equals_giddys(window, reference):
    outcome = run("jointmarkov", "TABLE", **window, SIMULATIONS=19)
    assert outcome.frame("TABLE")["count"].tolist() == np.ravel(reference["joint_transitions"]).tolist()
    assert outcome["JOINT_CHI2"] == pytest.approx(reference["joint_chi2"], abs=1e-3)


@pytest.mark.parametrize(
    ("sampling", "mean", "variance"), [("nonfree", 1861.306, 885.130), ("free", 1862.181, 7403.043)]
)
def test_chicago_join_counts_equal_spdeps(window, sampling, mean, variance):
    october = (
        run("joincounts", "TABLE", **window, SAMPLING=sampling, SIMULATIONS=19)
        .frame("TABLE")
        .set_index("period")
        .loc[date(2007, 10, 1)]
    )
    assert (october.active, october.joins) == (1302, 2719)
    assert (october.expected, october.sd**2) == pytest.approx((mean, variance), abs=1e-3)


def test_chicagos_file_as_it_lies_with_only_its_date_field(data, tmp_path):
    source = data / "chicago/burglary_2002_2019.csv.gz"
    outcome = qgis_process(
        "spatialmarkov", INCIDENTS=source, DATE_FIELD="Date", OUTPUT=tmp_path / "o.gpkg", REPORT=tmp_path / "r.html"
    )
    assert open_layer(outcome["OUTPUT"]).renderer().classAttribute() == "p_next"
    assert all(
        text in (tmp_path / "r.html").read_text() for text in ("Jan 2002 to Apr 2002", "Jan 2020", "cell size is 400 m")
    )


def test_nottingham_with_its_wards(data):
    folder = data / "nottingham"
    outcome = run(
        "spatialmarkov",
        *ALL,
        INCIDENTS=folder / "burglary_2022.csv.gz",
        DATE_FIELD="month",
        AREAS=folder / "wards.gpkg",
    )
    assert outcome.frame()["p_next"].between(0.5, 1).all()
    assert "Try a finer grid" in outcome.finding


def test_the_city_of_londons_files_merged(data, tmp_path):
    import processing

    files = sorted(map(str, (data / "city_of_london").glob("*.csv.gz")))
    merged = processing.run("native:mergevectorlayers", {"LAYERS": files, "OUTPUT": str(tmp_path / "all.gpkg")})[
        "OUTPUT"
    ]
    outcome = run("spatialmarkov", *ALL, INCIDENTS=merged, DATE_FIELD="Month")
    assert "no location (2,372)" in outcome.log
    assert "Mar 2022 to Feb 2025" in outcome.statistics["subject"]


def test_the_sample_citys_burglary_spreads_and_its_theft_does_not(city):
    def p(offence):
        return run("spatialmarkov", INCIDENTS=city["INCIDENTS"], DATE_FIELD="date", FILTER=f"\"type\" = '{offence}'")[
            "P_STABLE_RISK"
        ]

    assert p("Burglary") < 0.01
    assert p("Theft") > 0.05


@pytest.mark.parametrize("size", [600, 8000])
def test_random_points_in_a_round_town_do_not_cluster_on_their_own_grid(size):
    rng = np.random.default_rng(size)
    place = 3000 * np.sqrt(rng.random(size)) * np.exp(2j * np.pi * rng.random(size))
    days = np.datetime64("2020-01-01") + rng.integers(0, 1096, size).astype("timedelta64[D]")
    outcome = run("joincounts", "STATISTICS", INCIDENTS=points(place.real, place.imag, date=days), DATE_FIELD="date")
    assert outcome.finding.startswith("There is no clear clustering")


def test_an_island_is_not_an_area_with_quiet_neighbours():
    inputs = count_inputs(np.array([[1, 0, 1, 0], [1, 1, 1, 1], [0, 1, 0, 1]]), 3)
    inputs["AREAS"] = make_layer(square_shapes(4)[[0, 1, 3]], key=[1, 2, 3])
    outcome = run("spatialmarkov", *ALL, **inputs)
    assert outcome.frame("TABLE")["count"].tolist() == [0, 0, 0, 1, 0, 1, 2, 2]
    assert outcome.frame()["spillover"].isna()[2]
    assert run("jointmarkov", "OUTPUT", **inputs).frame()["state"].isna().tolist() == [False, False, True]


def test_areas_with_no_population_are_left_out():
    counts = simulate_counts(np.random.default_rng(0), 4, 12)
    outcome = run("spatialmarkov", *ALL, **count_inputs(counts, 4, people=[0, None, *[50] * 14]), POPULATION="people")
    assert outcome.frame()["p_next"].isna().tolist() == [True, True, *[False] * 14]
    assert outcome.frame("TABLE")["count"].sum() == 14 * 11


@pytest.mark.parametrize("algorithm", ["joincounts", "spatialmarkov", "jointmarkov"])
@pytest.mark.parametrize("fill", [0, 3])
def test_states_that_never_change_give_null_with_the_reason(algorithm, fill):
    outcome = run(algorithm, *ALL, **count_inputs(np.full((4, 6), fill), 2))
    assert "could not be tested" in outcome.finding
    assert outcome.get("P_STABLE_RISK") is None


def test_one_area_and_one_period():
    assert run("spatialmarkov", *ALL, **count_inputs([[0, 1, 1, 0]], 1)).frame()["p_chain"].tolist() == [1]
    assert "at least 2 complete" in refusal("spatialmarkov", **count_inputs([[1], [0]], 2, "2015-02"))


def test_shuffled_areas_give_the_same_result_for_each_area():
    inputs = count_inputs(simulate_counts(np.random.default_rng(0), 5, 24), 5)
    order = np.random.default_rng(0).permutation(25)
    first = run("spatialmarkov", "OUTPUT", **inputs)
    second = run("spatialmarkov", "OUTPUT", **inputs | {"AREAS": make_layer(square_shapes(5, 5)[order], key=order + 1)})
    assert first["P_STABLE_RISK"] == second["P_STABLE_RISK"]
    assert first.frame().equals(second.frame().sort_values("area_id").reset_index(drop=True))


def test_the_likeliest_cells_are_named_as_one_place():
    rng = np.random.default_rng(1)
    x, y = np.hstack([rng.uniform(0, 3000, (2, 300)), rng.uniform([1000, 1000], [1400, 1200], (400, 2)).T])
    days = np.datetime64("2020-01-01") + rng.integers(0, 731, 700).astype("timedelta64[D]")
    incidents = points(x, y, date=days, address=["5 Elm St"] * 300 + ["1105 Oak St"] * 400)
    outcome = run("spatialmarkov", "STATISTICS", INCIDENTS=incidents, DATE_FIELD="date", CELL_SIZE=200, SIMULATIONS=19)
    assert "incident next month: the 1100 block of Oak St" in outcome.finding
    assert outcome.statistics["findings"]["tables"][-1]["columns"]["Cells"][0] >= 2


@pytest.mark.parametrize("algorithm", ["spatialmarkov", "jointmarkov"])
def test_counts_without_shapes_say_that_neighbours_are_needed(algorithm):
    inputs = count_inputs(simulate_counts(np.random.default_rng(0), 3, 12), 3)
    del inputs["AREAS"], inputs["AREA_ID"]
    if algorithm == "jointmarkov":
        assert "No area has a neighbour" in refusal(algorithm, **inputs)
    else:
        assert "no area has a neighbour" in run(algorithm, *ALL, **inputs).finding


def test_sampling_simulations_and_seed_take_effect():
    inputs = count_inputs(simulate_counts(np.random.default_rng(0), 8, 12), 8)

    def table(**more):
        return run("joincounts", "TABLE", **inputs, **more).frame("TABLE")

    usual = table(SIMULATIONS=99)
    assert (table(SAMPLING="free", SIMULATIONS=99)["sd"] > usual["sd"]).all()
    assert table(SIMULATIONS=9)["p"].min() == 0.1 > usual["p"].min()
    assert not table(SIMULATIONS=99, SEED=2)["p"].equals(usual["p"])
    for algorithm, field in (("spatialmarkov", "spillover"), ("jointmarkov", None)):
        runs = (
            run(algorithm, "OUTPUT", **inputs, SIMULATIONS=size, SEED=seed) for size, seed in ((99, 1), (99, 2), (0, 1))
        )
        first, second, none = (
            each.frame()[field].sum(min_count=1) if field else each["P_STABLE_RISK"] for each in runs
        )
        assert first != second
        assert pd.isna(none)


def test_spread_within_one_large_cell_is_found_on_a_finer_grid():
    rng = np.random.default_rng(1)
    xy, days = with_followers(rng.uniform(0, 11_000, (3000, 2)), rng.integers(0, 1096, 3000), rng, 0.6, 400, 45)
    given = {
        "INCIDENTS": points(*xy.T, date=np.datetime64("2020-01-01") + days),
        "DATE_FIELD": "date",
        "SIMULATIONS": 0,
    }
    findings = findings_of("markov.spatial_markov", **given)
    (item,) = findings.items
    assert (item.kind, item.status) == ("spread", "sizeable")
    assert "out to about 380 m" in item.sentence
    assert findings.sentences[1].startswith("After an incident, warn and patrol")
    assert item.p < 0.001 < run("spatialmarkov", **given, CELL_SIZE=750)["P_STABLE_RISK"]


def test_where_nothing_spreads_the_standing_risk_is_the_finding():
    counts = simulate_counts(np.random.default_rng(0), 10)
    findings = findings_of("markov.spatial_markov", **count_inputs(counts, 10), SIMULATIONS=0)
    (item,) = findings.items
    assert (item.kind, item.when) == ("standing risk", "Jan 2018 to Dec 2018")
    assert item.usual == pytest.approx(counts[:, 36:].sum() / 10)
    assert "Incidents keep to the same places" in findings.sentences[0]
    (clustering,) = findings_of("markov.join_counts", **count_inputs(counts, 10), SIMULATIONS=99).items
    assert clustering.kind == "standing risk"
    assert not findings_of("markov.joint_markov", **count_inputs(counts, 10), SIMULATIONS=99).items
