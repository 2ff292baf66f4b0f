import datetime

import numpy as np
import pytest
import shapely
from qgis.core import QgsRasterLayer

from support.layers import count_inputs, make_layer, points, squares
from support.running import frame, open_layer, refusal, run
from support.shapes import SOUTH, WEST
from support.stica import DISCS, YEAR, inputs, noise, planted, read_raster

GRID = {"BANDWIDTH": 250, "CELL_SIZE": 50}
OUTPUTS = ("OUTPUT", "RASTER", "TABLE", "LINEAGE", "STATISTICS")


def zone_at(zones, k, x, y):
    (letter,) = zones.zone[(zones.k == k) & shapely.contains_xy(zones.geometry, WEST + x + 1, SOUTH + y + 1)]
    return letter


@pytest.fixture(scope="module")
def town():
    return run("stica", *OUTPUTS, **inputs(*planted()), **YEAR, **GRID, AREAS=squares(1, 1, 3000))


def test_planted_zones_and_their_peak_months_are_recovered(town):
    zones, curves = town.frame(), town.frame("TABLE")
    for middle, month in DISCS.items():
        letter = zone_at(zones, 4, *middle)
        (shape,) = zones.geometry[(zones.k == 4) & (zones.zone == letter)]
        disc = shapely.Point(WEST + middle[0], SOUTH + middle[1]).buffer(350)
        assert shape.intersection(disc).area / shape.union(disc).area > 0.8
        real = curves[
            (curves.k == 4) & (curves.zone == letter) & (curves.verdict == "the zone's own") & (curves.peak == 1)
        ]
        assert real.period.tolist() == [datetime.date(2021, month, 1)]
        assert real.incidents.item() > 110
        assert real.lower.item() < real.centre.item() < real.upper.item()
        assert f"very high all year, with a peak in {real.period.item():%B}" in town.finding
    assert "Zone D: low all year." in town.finding


def test_polygons_raster_and_tables_agree(town):
    zones, curves, (bands, x, y) = town.frame(), town.frame("TABLE"), read_raster(town["RASTER"])
    assert shapely.is_valid(zones.geometry).all()
    assert zones.groupby("k").km2.sum().tolist() == pytest.approx([9, 9, 9])
    assert shapely.area(zones.geometry.to_numpy()) / 1e6 == pytest.approx(zones.km2.to_numpy())
    assert curves.groupby("k").incidents.sum().tolist() == [len(planted()[0])] * 3
    for row in zones.itertuples():
        assert (shapely.contains_xy(row.geometry, x, y) == (bands[row.k - 4] == ord(row.zone) - 64)).all()
    raster = QgsRasterLayer(town["RASTER"])
    assert raster.bandName(2).endswith("5 zones")
    on_map = {
        item.label(): item.symbol().color().name()
        for item in town["OUTPUT"].renderer().legendSymbolItems()
        if item.symbol()
    }
    assert len(on_map) == 4
    assert on_map.items() <= {entry.label: entry.color.name() for entry in raster.renderer().classes()}.items()
    assert sorted(town["OUTPUT"].styleManager().styles()) == ["4 zones", "5 zones", "6 zones"]


def test_zones_keep_their_letters_and_splits_are_traced(town):
    zones, lineage = town.frame(), town.frame("LINEAGE")
    assert {zone_at(zones, k, 2800, 2800) for k in (4, 5, 6)} == {"D"}
    five = lineage[lineage.k == 5].set_index("zone")
    assert five.change["E"] == five.change[five.parent["E"]] == "split"
    assert five.sibling["E"] == five.parent["E"]
    assert (five.change == "persists").sum() >= 2


def test_siblings_that_differ_in_their_peaks():
    outcome = run("stica", "LINEAGE", **inputs(*planted()), **YEAR, **GRID, CLUSTERS="2,4")
    rows = outcome.frame("LINEAGE").dropna()
    assert "passing" in set(rows.difference)
    months = {
        word
        for detail in rows.detail[rows.difference == "passing"]
        for word in detail.partition(" mainly in ")[2].split(" and ")
    }
    assert months <= {"May", "October", "December"}


def test_row_order_does_not_matter(town):
    xy, days = planted()
    order = np.random.default_rng(1).permutation(len(xy))
    shuffled = run("stica", *OUTPUTS, **inputs(xy[order], days[order]), **YEAR, **GRID, AREAS=squares(1, 1, 3000))
    assert shuffled.statistics == town.statistics
    assert shuffled.frame("TABLE").equals(town.frame("TABLE"))


def test_the_default_is_never_worse_than_the_spss_start():
    given = inputs(*noise(2, 200)) | YEAR | GRID | {"RESAMPLES": 0}
    best, spss = (
        run("stica", "STATISTICS", **given, INITIAL=start).statistics["findings"]["numbers"]["mean_distance"]
        for start in ("best", "spss")
    )
    assert all(best[k] <= spss[k] for k in "456")
    assert any(best[k] < spss[k] for k in "456")


def test_on_noise_the_report_says_chance():
    outcome = run(
        "stica", "STATISTICS", **inputs(*noise(1, 2000)), **YEAR, **GRID, AREAS=squares(1, 1, 3000), CLUSTERS="4"
    )
    assert "they may be largely chance" in outcome.finding
    assert outcome.finding.count("a peak in") == outcome.finding.count("that could be chance") > 0


def test_shape_joins_busy_and_quiet_places_with_one_rhythm():
    xy, days = noise(1, 6000)
    xy = np.vstack([xy, *(noise(seed, 6000)[0] * (1, 0.3) for seed in (2, 3))])
    days = np.concatenate([days, noise(2, 6000)[1], noise(3, 6000)[1]])
    days[(xy[:, 0] < 1500) & (np.arange(len(xy)) % 5 == 0)] = np.datetime64("2021-10-12")
    given = inputs(xy, days) | YEAR | GRID | {"CLUSTERS": "2", "AREAS": squares(1, 1, 3000)}
    corners = ((700, 400), (700, 2200), (2300, 400), (2300, 2200))
    by_level, by_shape = (run("stica", "OUTPUT", "STATISTICS", **given, CLUSTER_BY=way) for way in ("density", "shape"))
    assert [zone_at(by_level.frame(), 2, *corner) for corner in corners] == list("ABAB")
    assert "".join(zone_at(by_shape.frame(), 2, *corner) for corner in corners) in ("AABB", "BBAA")
    assert "a peak in October" in by_shape.statistics["findings"]["sentences"][0]


def test_several_years_pooled_and_not():
    given = inputs(*planted(years=3)) | GRID | {"CLUSTERS": "4", "START": "2021-01-01", "END": "2023-12-31"}
    assert "very high throughout, with peaks every October" in run("stica", "STATISTICS", **given).finding
    pooled = run("stica", "TABLE", "STATISTICS", **given, POOL=True)
    assert "very high all year, with a peak in October" in pooled.finding
    assert len(pooled.frame("TABLE")) == 4 * 12


def test_the_sample_citys_october_district(city):
    outcome = run(
        "stica",
        "OUTPUT",
        "TABLE",
        INCIDENTS=city["INCIDENTS"],
        DATE_FIELD="date",
        POOL=True,
        CLUSTER_BY="shape",
        CLUSTERS="4",
    )
    zones, curves, areas = outcome.frame(), outcome.frame("TABLE"), frame(city["AREAS"])
    (district,) = areas.geometry[areas.planted == "peak"]
    shares = shapely.area(shapely.intersection(zones.geometry, district)) / district.area
    assert shares.max() > 0.9
    assert curves.label[
        (curves.zone == zones.zone[shares.argmax()]) & (curves.verdict == "the zone's own")
    ].tolist() == ["October"]


@pytest.mark.parametrize("way", ["density", "shape"])
def test_a_handful_of_incidents_with_empty_months(way):
    outcome = run(
        "stica",
        *OUTPUTS,
        **inputs(*noise(1, 6)),
        **YEAR,
        **GRID,
        AREAS=squares(1, 1, 3000),
        CLUSTERS="2,3",
        CLUSTER_BY=way,
    )
    curves = outcome.frame("TABLE")
    assert len(curves) == 5 * 12
    assert not (curves.verdict == "the zone's own").any()
    assert "that could be chance" in outcome.finding


def test_too_few_curves_or_periods():
    one = inputs([[25, 25]], [datetime.date(2021, 3, 5)]) | YEAR | {"BANDWIDTH": 100, "CELL_SIZE": 50}
    assert "different curves among the cells is 3" in refusal("stica", **one)
    outcome = run("stica", *OUTPUTS, **one, CLUSTERS="3,4,5")
    assert "too few different curves for 4 and 5 zones" in outcome.log
    assert open_layer(outcome["OUTPUT"]).featureCount() == 3
    assert "at least 2 complete years" in refusal("stica", **one, PERIOD="year")
    assert "CELL_SIZE" in refusal("stica", **inputs(*planted()), **YEAR, CELL_SIZE=0.2)


@pytest.mark.parametrize(("period", "pool"), [("day", True), ("week", False), ("quarter", False)])
def test_other_periods(period, pool):
    xy, days = planted()
    outcome = run(
        "stica",
        *OUTPUTS,
        "REPORT",
        **inputs(xy, days),
        **YEAR,
        **GRID,
        PERIOD=period,
        POOL=pool,
        CLUSTERS="3",
        RESAMPLES=2,
    )
    assert len(outcome.frame("TABLE")) == 3 * {"day": 7, "week": 51, "quarter": 4}[period]


def test_no_curve_is_read_as_zero_across_a_gap():
    xy, days = planted(years=3)
    kept = days.astype("datetime64[Y]") != np.datetime64("2022")
    outcome = run("stica", "TABLE", "STATISTICS", **inputs(xy[kept], days[kept]), **GRID, CLUSTERS="4")
    assert {day.year for day in outcome.frame("TABLE").period} == {2021, 2023}
    assert "peaks every October" in outcome.finding


def test_chicago_in_2010(data):
    outcome = run(
        "stica", "OUTPUT", INCIDENTS=f"/vsigzip/{data}/chicago/burglary_2002_2019.csv.gz", DATE_FIELD="Date",
        START="2010-01-01", END="2010-12-31", AREAS=data / "chicago/areas.gpkg", CLUSTERS="4",
    )  # fmt: skip
    zones = outcome.frame()
    assert shapely.is_valid(zones.geometry).all()
    assert zones.km2.sum() == pytest.approx(598, rel=0.01)
    # Smoothing moves little across the city limits, so the densities add up to the incidents.
    assert (zones.density * zones.km2).sum() * 12 == pytest.approx(zones.incidents.sum(), rel=0.04)
    assert zones.density.is_monotonic_decreasing


def table_titled(outcome, title):
    return next(table["columns"] for table in outcome.statistics["findings"]["tables"] if table["title"] == title)


def test_the_headline_says_what_the_zones_are_and_claims_only_a_rhythm_that_comes_back(town):
    assert "too short to tell whether any pattern comes back each year" in town.finding
    xy, days = planted(years=3)
    given = GRID | {"CLUSTERS": "4", "RESAMPLES": 0}
    real, shuffled = (
        run("stica", "STATISTICS", **inputs(xy, when), **given)
        for when in (days, np.random.default_rng(1).permutation(days))
    )
    assert "comes back each year, beyond the city's own: Zone" in real.finding
    assert set(table_titled(real, "Rhythms that came back")["Busiest in"][:3]) == {"May", "October", "December"}
    assert shuffled.finding.startswith("The 4 zones are bands of density")
    assert "rhythm" not in shuffled.finding


@pytest.mark.parametrize("polygons", [True, False])
def test_zones_from_counts_by_area(polygons, tmp_path):
    means = np.full((16, 36), 40.0)
    means[[2, 3, 9], 6::12] = 120
    means[:8] *= 5
    counts = np.random.default_rng(1).poisson(means)
    given = {
        name: value for name, value in count_inputs(counts, 4).items() if polygons or name not in ("AREAS", "AREA_ID")
    }
    outputs = {"OUTPUT": tmp_path / "zones.gpkg", "CLUSTERS": "2,3"}
    outcome = run("stica", "TABLE", "LINEAGE", "REPORT", "STATISTICS", **given, **outputs, CLUSTER_BY="shape")
    areas, curves = outcome.frame(), outcome.frame("TABLE").query("k == 2")
    (letter,) = set(areas.zone_2[areas.area_id.isin([3, 4, 10])])
    assert (areas.zone_2 == letter).sum() == 3
    assert curves.incidents[curves.zone == letter].tolist() == counts[[2, 3, 9]].sum(axis=0).tolist()
    density = table_titled(outcome, "Their sizes")[f"Per {'km²' if polygons else 'area'} a month"]["AB".index(letter)]
    assert density == pytest.approx(counts[[2, 3, 9]].mean() * (100 if polygons else 1))
    assert f"Zone {letter} (July, +" in outcome.finding
    assert "Leave RASTER empty" in refusal("stica", "RASTER", **given)


@pytest.mark.parametrize("pool", [False, True])
def test_an_outside_series_is_set_against_the_peaks(pool):
    rng, months = np.random.default_rng(1), np.arange("2015-01", "2019-01", dtype="datetime64[M]")
    rain = rng.gamma(2, 1, 48)
    rain[20] = 15
    means = np.full((16, 48), 30.0)
    means[:4, 1:] += 25 * rain[:-1]
    days = np.concatenate([months.astype("datetime64[D]") + np.timedelta64(day, "D") for day in (0, 9, 20)])
    series = make_layer(date=days, rain=np.concatenate([rain - 1, rain, rain + 1]), idle=rng.random(144))
    given = count_inputs(rng.poisson(means), 4) | {"CLUSTERS": "2", "SERIES": series, "POOL": pool}
    outcome = run("stica", "STATISTICS", "REPORT", **given, SERIES_FIELDS=["rain", "idle"])
    assert 'In the month after a higher "rain", Zone A had more incidents than usual' in outcome.finding
    assert '"idle" has no clear link' in outcome.finding
    peaks = table_titled(outcome, "Abnormal months")
    row = peaks["Month"].index("October" if pool else "Oct 2016")
    assert peaks["Mean rain, the month before"][row] == pytest.approx(rain[8::12].mean() if pool else 15)
    assert "SERIES_FIELDS" in refusal("stica", **given)


def test_places_and_buildings_are_drawn_over_the_zones_and_counted():
    xy = noise(4, 300)[0]
    houses = shapely.buffer(shapely.points(xy + np.array([WEST, SOUTH])), 5)
    given = inputs(*planted()) | YEAR | GRID | {"CLUSTERS": "4", "RESAMPLES": 0, "AREAS": squares(1, 1, 3000)}
    layers = {"PLACES": points(*xy.T, n=range(300)), "BUILDINGS": make_layer(houses, n=range(300))}
    outcome = run("stica", "OUTPUT", "STATISTICS", "REPORT", **given, **layers)
    zones, table = outcome.frame(), table_titled(outcome, "What lies in each zone")
    density = [
        shapely.contains_xy(zone, *(xy + np.array([WEST, SOUTH])).T).sum() / zone.area for zone in zones.geometry
    ]
    assert table["Places per km²"] == pytest.approx(1e6 * np.array(density))
    assert table["Ground built on"] == pytest.approx(houses[0].area * np.array(density))
    assert "The zones, with buildings and places" in [
        chart["title"] for chart in outcome.statistics["findings"]["charts"]
    ]


def test_a_growing_share_of_rows_with_no_location_is_no_fall():
    xy, days = noise(1, 6000, 36)
    lost = np.random.default_rng(2).random(6000) < (days - days.min()).astype(int) / 1600
    shapes = np.where(lost, None, shapely.points(xy + np.array([WEST, SOUTH])))
    given = {"INCIDENTS": make_layer(shapes, date=days), "DATE_FIELD": "date", "CLUSTERS": "2", "RESAMPLES": 0}
    outcome = run("stica", "STATISTICS", "TABLE", **given, **GRID)
    assert np.abs(table_titled(outcome, "Their sizes")["First year to last"]).max() < 0.15
    centres = outcome.frame("TABLE").query("zone == 'A'").centre
    assert centres[-12:].sum() == pytest.approx(centres[:12].sum(), rel=0.15)


def test_the_seed_moves_the_resamples_and_a_series_may_have_any_date_field():
    months = np.arange("2021-01", "2022-01", dtype="datetime64[M]").astype("datetime64[D]")
    series = {"SERIES": make_layer(day=months, rain=np.arange(12) ** 2 % 7), "SERIES_FIELDS": "rain"}
    given = inputs(*noise(1, 300)) | YEAR | {"CLUSTERS": "2", "CELL_SIZE": 200, "RESAMPLES": 3}
    first, second = (run("stica", "TABLE", **given, SEED=seed).frame("TABLE") for seed in (1, 2))
    assert not np.allclose(first.upper, second.upper)
    assert "(SERIES_DATE_FIELD)" in refusal("stica", **given, **series)
    assert '"rain"' in run("stica", "STATISTICS", **given, **series, SERIES_DATE_FIELD="day").finding
