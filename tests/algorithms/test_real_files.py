"""The troubles of real exports. Each gives the result of a clean file, or a message whose advice works."""

import gzip

import numpy as np
import pandas as pd
import pytest
import shapely
from qgis.core import QgsCoordinateReferenceSystem
from scipy.spatial.distance import pdist

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.layers.reading.categories import read_categories, read_weights
from crimedynamics.algorithms.layers.reading.incidents import read_incidents
from crimedynamics.algorithms.layers.reading.panels import read_panel
from support.layers import count_inputs, make_layer, points, squares
from support.probe import probe
from support.running import refusal, run
from support.shapes import square_shapes


def town(size=240, east=-79.4, north=43.7, seed=0):
    rng = np.random.default_rng(seed)
    days = pd.Timestamp("2022-01-01") + pd.to_timedelta(np.sort(rng.integers(0, 365, size)), "D")
    return pd.DataFrame({"date": days, "lon": rng.normal(east, 0.01, size), "lat": rng.normal(north, 0.01, size)})


@pytest.fixture
def csv(tmp_path):
    def save(table, name="in.csv", **options):
        table.to_csv(tmp_path / name, index=False, **options)
        return {"INCIDENTS": str(tmp_path / name), "DATE_FIELD": "date"}

    return save


def times(inputs, **parameters):
    return pd.DatetimeIndex(read_incidents(probe(**inputs, **parameters), exact=True).times)


def test_the_filter_sees_text_as_categories_and_keys_do(csv):
    inputs = csv(town(40).assign(offence=[" Theft", "THEFT ", "Burglary", "Car  crime"] * 10, beat=["07", "7.0"] * 20))
    used = {"offence <> 'Theft'": 20, "offence IN ('Car crime')": 10, "beat = '7'": 40, "left(beat, 2) = '07'": 20}
    for expression, size in used.items():
        assert run("countincidents", **inputs, FILTER=expression)["USED"] == size
    assert run("countincidents", **inputs, FILTER="offence <> 'Theft' AND @id >= 0")["USED"] == 20


SLIPS = {
    "swapped": lambda x, y: (y, x),
    "copied": lambda x, y: (y, y),
    "no minus": lambda x, y: (-x, y),
    "no latitude": lambda x, y: (x, 0 * y),
}


@pytest.mark.parametrize("slip", SLIPS)
@pytest.mark.parametrize("wrong", [4, 60])
def test_slips_of_the_keys_are_left_out_and_the_cells_stay(csv, slip, wrong):
    table = town()
    rows = np.arange(wrong) * (240 // wrong)
    clean = run("countincidents", "OUTPUT", **csv(table.drop(rows), "clean.csv"))
    table.loc[rows, ["lon", "lat"]] = np.transpose(SLIPS[slip](table.lon[rows], table.lat[rows]))
    outcome = run("countincidents", "OUTPUT", **csv(table))
    assert outcome["USED"] == 240 - wrong
    assert outcome.frame().equals(clean.frame())


def test_a_countrys_remote_town_is_kept(csv):
    table = pd.concat([town(2000, 151.2, -33.9), town(8, 130.8, -12.4)])
    assert run("countincidents", **csv(table))["USED"] == 2008


def test_distances_hold_in_two_cities_or_the_run_stops_with_advice_that_works(csv):
    pair = pd.DataFrame({"date": "2022-05-05", "lon": -74.0, "lat": [40.7, 40.7 + 90 / 111_048]})
    table = pd.concat([pair, town(200, -74, 40.7), town(260, -118.3, 34)])
    assert pdist(read_incidents(probe(**csv(table))).xy[:2])[0] == pytest.approx(90, rel=0.005)
    world = csv(pd.concat([table, town(200, 151.2, -33.9), town(200, 10.7, 59.9)]), "world.csv")
    assert "FILTER" in refusal("countincidents", **world)
    assert pdist(read_incidents(probe(**world, FILTER="lon > -80 AND lon < 0")).xy[:2])[0] == pytest.approx(
        90, rel=0.005
    )


def in_utc(local, zone="America/Toronto"):
    return local.dt.tz_localize(zone, ambiguous=True, nonexistent="shift_forward").dt.tz_convert("UTC")


@pytest.mark.parametrize("form", ["text", "epoch", "field"])
def test_hours_in_utc_that_the_data_cannot_settle_wait_for_the_zone(csv, tmp_path, form):
    table = town().assign(date=lambda table: table.date + pd.to_timedelta(18 * 60 + np.arange(240), "m"))
    utc = in_utc(table.date)
    inputs = csv(table.assign(date=utc.dt.as_unit("ms").astype("int64") if form == "epoch" else utc))
    if form == "field":
        inputs["INCIDENTS"] += "|option:AUTODETECT_TYPE=YES"
    assert run("countincidents", **inputs)["USED"] == 240
    assert all(words in refusal("aoristic", **inputs) for words in ("TIME_ZONE", "America/Toronto"))
    assert times(inputs, TIME_ZONE="America/Toronto").equals(pd.DatetimeIndex(table.date).as_unit("s"))
    assert set(times(inputs, TIME_ZONE="as written").hour) == {22, 23, 0, 1, 2}
    assert "18:00" in run("aoristic", "STATISTICS", **inputs, TIME_ZONE="America/Toronto").finding
    assert "not known" in refusal("countincidents", **inputs, TIME_ZONE="Toronto/Eastern")


@pytest.mark.parametrize("really_utc", [False, True])
@pytest.mark.parametrize(
    ("name", "zone", "east", "north"),
    [
        ("chicago", "America/Chicago", -87.7, 41.8),
        ("vancouver", "America/Vancouver", -123.1, 49.25),
        ("memphis", "America/Toronto", -79.4, 43.7),
    ],
)
def test_real_cities_show_a_false_z_but_never_their_zone(data, csv, name, zone, east, north, really_utc):
    from support.cities import city

    local = city(name).date.sample(2000, random_state=0).reset_index(drop=True)
    written = in_utc(local, zone) if really_utc else local.dt.tz_localize("UTC")
    incidents = read_incidents(probe(**csv(town(2000, east, north).assign(date=written))), exact=True)
    assert (incidents.times == written.dt.tz_localize(None).to_numpy()).all()
    if really_utc:
        assert not incidents.has_hours
        inputs = csv(town(2000, east, north).assign(date=written)) | {"TIME_ZONE": zone}
        assert (read_incidents(probe(**inputs), exact=True).times == local.to_numpy()).mean() > 0.999
    else:
        assert incidents.has_hours or name == "memphis"  # robbery by night: the user must say


@pytest.mark.parametrize(
    ("zone", "east", "north"),
    [
        ("America/Toronto", -79.4, 43.7),
        ("Europe/Berlin", 13.4, 52.5),
        ("Europe/London", -0.1, 51.5),
        ("Pacific/Auckland", 174.8, -36.9),
    ],
)
def test_local_midnights_in_utc_are_dates(csv, zone, east, north):
    table = town(240, east, north)
    inputs = csv(table.assign(date=in_utc(table.date, zone)))
    assert times(inputs).equals(pd.DatetimeIndex(table.date).as_unit("s"))
    assert "known only to the day" in refusal("aoristic", **inputs)


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("scale", ["serial", "seconds", "milliseconds"])
def test_dates_as_numbers(scale, typed):
    days = np.array(["2022-01-01", "2022-07-19"], "datetime64[D]")
    values = {
        "serial": [44562, 44761],
        "seconds": [1640995200, 1658188800],
        "milliseconds": [1640995200000, 1658188800000],
    }[scale]
    layer = points([1, 2], [1, 2], date=values if typed else list(map(str, values)))
    assert (times({"INCIDENTS": layer, "DATE_FIELD": "date"}) == days).all()


@pytest.mark.parametrize(
    "names", ["longitud latitud", "X Y", "LONG_WGS84 LAT_WGS84", "Längengrad Breitengrad", "経度 緯度"]
)
def test_coordinates_under_other_names(csv, names):
    table = town(40).set_axis(["date", *names.split()], axis=1)
    assert run("countincidents", **csv(table, sep=";", decimal=","))["USED"] == 40


def test_wholly_empty_rows_are_not_rows(csv):
    inputs = csv(town(40).assign(note="").reindex(range(110)).assign(note=[""] * 109 + ["total"]))
    outcome = run("countincidents", "REJECTED", **inputs)
    assert (outcome["USED"], outcome["DROPPED"], len(outcome.frame("REJECTED"))) == (40, 1, 1)


def test_a_header_that_is_not_utf8_does_no_harm(csv):
    assert run("countincidents", **csv(town(60).assign(Descripción="x"), encoding="cp1252"))["USED"] == 60


def test_accented_categories_in_a_large_file(tmp_path):
    table = town(4000).assign(delito=["Agresión con lesiones", "Robo de vehículo", "Hurto", "HURTO"] * 1000)
    (tmp_path / "in.csv.gz").write_bytes(gzip.compress(table.to_csv(index=False).encode()))
    reading = probe(INCIDENTS=str(tmp_path / "in.csv.gz"), DATE_FIELD="date", CATEGORY_FIELD="delito")
    assert read_categories(reading, read_incidents(reading)).names == [
        "Agresión con lesiones",
        "Hurto",
        "Robo de vehículo",
    ]


def test_offences_group_and_weigh_the_categories(csv):
    offences = make_layer(Category=["theft", "Fraud", "Assault"], Group=["Property", "Property", None], Harm=[2, 4, 50])
    reading = probe(
        **csv(town(4).assign(type=["Theft", "Assault", "Fraud", "Arson"])), CATEGORY_FIELD="type", OFFENCES=offences
    )
    incidents = read_incidents(reading)
    groups = read_categories(reading, incidents)
    assert [groups.names[code] for code in groups.codes] == ["Property", "Assault", "Property", "Arson"]
    assert read_weights(reading, incidents).tolist() == [2, 50, 4, 4]


def test_rows_with_one_id_are_one_incident(csv):
    inputs = csv(town(6).assign(case=["A1", "A1 ", "B", "", "", "B"], offence=list("xyxxxx"))) | {"ID_FIELD": "case"}
    assert run("countincidents", **inputs)["USED"] == 4
    assert run("countincidents", **inputs, FILTER="offence = 'x'")["USED"] == 4  # by any of its offences


def test_a_quiet_season_that_comes_every_year_is_kept(csv):
    days = pd.date_range("2021-02-10", "2023-11-12")
    rates = np.where(days.month.isin([6, 7, 8]), 1.8, 0.04)
    dates = np.repeat(days, np.random.default_rng(1).poisson(rates) + days.isin(days[[0, -1]]))
    assert run("countincidents", **csv(town(len(dates)).assign(date=dates)))["PERIODS"] == 34
    lost = dates[(dates.year != 2022) | (dates.month != 7)]
    assert run("countincidents", **csv(town(len(lost)).assign(date=lost), "lost.csv"))["PERIODS"] == 33


def test_the_months_between_rare_events_are_zero(csv):
    dates = ["2011-07-07"] * 4 + ["2016-05-22", "2020-03-22", "2020-06-03", "2020-06-19"]
    outcome = run("countincidents", "STATISTICS", **csv(town(8).assign(date=dates)))
    assert "Of 108 months, the busiest was Jul 2011 (4)" in outcome.finding


@pytest.mark.parametrize("period", [None, "month", "quarter"])
@pytest.mark.parametrize("first", ["2022-01-03", "2022-01-09"])
def test_weekly_counts_are_counted_by_week(period, first):
    days = pd.date_range(first, periods=52, freq="7D").to_numpy("datetime64[D]")
    table = make_layer(area=[1] * 52, date=days, count=[100] * 52)
    panel, _ = read_panel(probe(**count_inputs(np.ones((1, 2), int), 1) | {"INCIDENTS": table, "PERIOD": period}))
    assert (panel.periods.unit, panel.counts.tolist()) == ("week", [[100] * 52])


def test_a_rising_share_with_no_location_is_no_trend():
    rng, days = np.random.default_rng(0), np.repeat(np.arange("2021-01-01", "2023-01-01", dtype="datetime64[D]"), 4)
    lost = rng.random(len(days)) < np.linspace(0, 0.6, len(days))
    shapes = np.where(lost, None, shapely.centroid(square_shapes(3))[rng.integers(0, 3, len(days))])
    reading = probe(INCIDENTS=make_layer(shapes, date=days), DATE_FIELD="date", AREAS=squares(3))
    panel, _ = read_panel(reading)
    assert panel.counts.sum(axis=0).tolist() == (4 * panel.periods.days).tolist()
    assert "shared out" in reading.feedback.textLog()


def test_an_area_that_stops_reporting_is_unknown_not_zero():
    inputs = count_inputs(np.full((3, 24), 300), 3)
    inputs["INCIDENTS"].dataProvider().deleteFeatures(list(range(19, 25)))
    assert read_panel(probe(**inputs), unknown_counts=True)[0].unknown.sum(axis=1).tolist() == [6, 0, 0]
    reading = probe(**inputs)
    assert read_panel(reading)[1].ids.tolist() == [2, 3]
    assert "Area 1 (1 Jul 2016 to 31 Dec 2016)" in reading.feedback.textLog()


@pytest.mark.parametrize(("usual", "then", "unknown"), [(300, 0, 6), (300, 2, 6), (300, 60, 0), (20, 0, 0)])
def test_a_busy_area_that_falls_to_next_to_nothing_has_stopped_reporting(usual, then, unknown):
    counts = np.full((3, 24), usual)
    counts[0, 18:] = then
    panel, _ = read_panel(probe(**count_inputs(counts, 3)), unknown_counts=True)
    assert (0 if panel.unknown is None else panel.unknown.sum()) == unknown
    if unknown:
        outcome = run("compareperiods", **count_inputs(counts, 3), COMPARE="year_to_date")
        assert outcome["AFTER"] == outcome["BEFORE"] == 2 * 12 * usual


def test_a_feature_id_never_passes_for_an_areas_number():
    inputs = {"INCIDENTS": points([150], [50], date=["2022-01-10"]), "DATE_FIELD": "date"}
    areas = make_layer(square_shapes(3), Precinct=[1, 5, 9])
    assert "Precinct 5:" in run("countincidents", "STATISTICS", **inputs, AREAS=areas).finding
    assert (
        "unnamed area"
        in run("countincidents", "STATISTICS", **inputs, AREAS=make_layer(square_shapes(3), n=[7, 8, 9])).finding
    )


def test_polygons_that_share_a_key_are_one_area(tmp_path):
    inputs = {
        "INCIDENTS": points([50, 150, 250], [50] * 3, date=["2022-01-10"] * 3),
        "DATE_FIELD": "date",
        "AREA_ID": "key",
    }
    outcome = run("countincidents", **inputs, AREAS=squares(3, key=[5, 6, 5]), OUTPUT=tmp_path / "out.gpkg")
    table = outcome.frame()
    assert (table.total.tolist(), shapely.area(table.geometry).tolist()) == ([2, 1], [20_000, 10_000])
    assert "joined into one area: 5" in outcome.log
    assert "duplicate values" in refusal("countincidents", **inputs, AREAS=squares(3, key=[5, 6, 5], name=list("ABC")))


def test_counts_need_no_polygons():
    inputs = count_inputs(np.array([[1, 2], [3, 4]]), 2) | {"AREAS": None, "AREA_ID": None}
    outcome = run("countincidents", "OUTPUT", "TABLE", "REPORT", "STATISTICS", **inputs)
    assert outcome.frame().values.tolist() == [[1, 3], [2, 7]]
    assert [chart["kind"] for chart in outcome.statistics["findings"]["charts"]] == ["lines"]


def population(census, **parameters):
    panel, _ = read_panel(probe(**count_inputs(np.ones((2, 2), int), 2), CENSUS=census, **parameters))
    return panel.population.at(panel.periods)[:, 0].tolist()


def test_a_census_with_no_date_holds_throughout():
    assert population(make_layer(key=[2, 1], people=[900, 1200])) == [1200, 900]
    with pytest.raises(UserError, match="CENSUS_DATE_FIELD"):
        population(make_layer(key=[1, 1, 2, 2], taken=[2010, 2020] * 2, people=[5, 6, 7, 8]))


def test_a_population_in_strata_is_summed_once():
    strata = pd.MultiIndex.from_product([[1, 2], list("mf"), ["theft", "fraud"]], names=["key", "sex", "offence"])
    table = strata.to_frame(index=False).assign(year=2015, n=range(8), people=[10, 10, 30, 30, 5, 5, 6, 6])
    assert population(make_layer(**table), CENSUS_DATE_FIELD="year") == [40, 11]
    assert population(make_layer(**table.assign(people=[40] * 4 + [11] * 4)), CENSUS_DATE_FIELD="year") == [40, 11]


def test_a_population_as_points_is_summed_where_it_lies():
    assert population(points([10, 20, 150, 900], [50] * 4, population=[5, 5, 7, 99])) == [10, 7]


def test_a_wide_table_keeps_its_offences():
    wide = make_layer(
        id=list("AABB"), offence=["Theft", "Fraud"] * 2, **{"Jan 2021": range(4), "Feb 2021": range(4, 8)}
    )
    table = run("stackperiods", "TABLE", INPUT=wide, AREA_ID="id").frame("TABLE")
    assert table.groupby("offence")["value"].sum().to_dict() == {"Theft": 12, "Fraud": 16}


def test_a_datum_grid_that_is_missing_is_named_and_the_advice_works():
    layer = make_layer(["POINT(450000 340000)", "POINT(451000 341000)"], date=["2020-01-01"] * 2)
    projection = "+proj=tmerc +lat_0=49 +lon_0=-2 +k=0.9996 +x_0=400000 +y_0=-100000 +ellps=airy +nadgrids=absent.gsb"
    layer.setCrs(QgsCoordinateReferenceSystem.fromProj(projection))
    assert "datum grid absent.gsb" in refusal("countincidents", INCIDENTS=layer, DATE_FIELD="date")
    layer.setCrs(QgsCoordinateReferenceSystem("EPSG:27700"))
    assert run("countincidents", INCIDENTS=layer, DATE_FIELD="date")["USED"] == 2


@pytest.mark.parametrize("names", ["MapLongitude MapLatitude", "OpenDataLon OpenDataLat", "LONGITUDE_X LATITUDE_X"])
def test_the_only_pair_of_coordinates_is_found_under_any_affix(csv, names):
    assert run("countincidents", **csv(town(40).set_axis(["date", *names.split()], axis=1)))["USED"] == 40


@pytest.mark.parametrize(("east", "north"), [(-79.4, 43.7), (-118.3, 34), (151.2, -33.9)])
def test_columns_that_are_swapped_throughout_are_read_the_other_way(csv, east, north):
    table = town(40, east, north)
    clean = run("countincidents", "OUTPUT", **csv(table, "clean.csv"))
    swapped = run("countincidents", "OUTPUT", **csv(table.set_axis(["date", "Y", "X"], axis=1)))
    assert swapped.frame().equals(clean.frame())


@pytest.mark.parametrize("tool", ["countincidents", "importincidents"])
def test_what_only_looks_like_an_id_merges_nothing(csv, tool):
    def inputs(ids):
        file = csv(town(60).assign(case=ids))
        return (file if tool == "countincidents" else {"SOURCE": file["INCIDENTS"]}) | {"ID_FIELD": "case"}

    for void in ("2.02201E+11", "N/A"):
        outcome = run(tool, **inputs([void] * 3 + ["A", "A", *range(55)]))
        assert outcome["USED"] == (59 if tool == "countincidents" else 60)  # the import keeps a file's own rows
        assert void in outcome.log
    assert run(tool, **inputs(["PENDING", 0] * 30))["USED"] == 60
    assert "leave it empty" in refusal(tool, **inputs([*range(30)] * 2))
    assert run(tool, **inputs([*range(30)] * 2) | {"ID_FIELD": None})["USED"] == 60


def test_a_row_that_is_left_out_for_its_date_does_not_replace_its_incident(csv):
    inputs = csv(town(4).assign(date=["2022-01-05", "", "2022-01-20", "2022-02-02"], case=list("AABB")))
    assert times(inputs, ID_FIELD="case", END="2022-01-31").day.tolist() == [5, 20]


def test_dates_stamped_at_noon_gain_no_hours_from_a_zone(csv):
    table = town()
    inputs = csv(table.assign(date=table.date.dt.strftime("%Y-%m-%dT12:00:00Z")))
    assert times(inputs, TIME_ZONE="America/Toronto").equals(pd.DatetimeIndex(table.date).as_unit("s"))


def test_an_accent_is_one_category_however_it_is_encoded(csv):
    reading = probe(**csv(town(3).assign(type=["Agresión", "Agresión", "Agresio\u0301n"])), CATEGORY_FIELD="type")
    assert read_categories(reading, read_incidents(reading)).names == ["Agresión"]


def test_a_table_of_offences_that_would_do_nothing_is_refused(csv):
    offences = make_layer(category=["Theft"], severity=[2])
    reading = probe(**csv(town(4).assign(type="Theft")), CATEGORY_FIELD="type", OFFENCES=offences)
    for read in (read_categories, read_weights):
        with pytest.raises(UserError, match='"group" or "harm"'):
            read(reading, read_incidents(reading))


def test_a_census_of_several_years_is_dated_by_its_own_column_and_never_summed():
    years = {"year": [2020, 2021] * 2, "people": [5, 6, 7, 8]}
    assert population(make_layer(key=[1, 1, 2, 2], **years)) == [5, 7]
    assert population(points([10, 10, 150, 150], [50] * 4, **years)) == [5, 7]


def test_a_census_table_joins_by_key_though_it_has_coordinates():
    assert population(make_layer(key=[2, 1], people=[900, 1200], lon=[5.1, 5.2], lat=[50.1, 50.2])) == [1200, 900]


def stacked(folder, headers, key="id"):
    (folder / "wide.csv").write_text(f"id,{headers}\nA,1,2\nB,3,4\n")
    return {"INPUT": folder / "wide.csv", "AREA_ID": key}


@pytest.mark.parametrize(
    ("headers", "days"),
    [
        ("Jan-21,Feb-21", "2021-01-01 2021-02-01"),
        ("01/2021,02/2021", "2021-01-01 2021-02-01"),
        ("Sept 2021,Oct 2021", "2021-09-01 2021-10-01"),
        ("31/01/2021,28/02/2021", "2021-01-31 2021-02-28"),
        ("n 1/31/21,n 2/28/21", "2021-01-31 2021-02-28"),
        ("15 Jan 2021,15 Feb 2021", "2021-01-15 2021-02-15"),
        ("2021-W01,2021 Week 2", "2021-01-04 2021-01-11"),
    ],
)
def test_headers_that_are_dates_in_other_forms(tmp_path, headers, days):
    table = run("stackperiods", "TABLE", **stacked(tmp_path, headers)).frame("TABLE")
    assert table.astype(str).values.tolist() == [
        [area, day, str(2 * row + column + 1)]
        for row, area in enumerate("AB")
        for column, day in enumerate(days.split())
    ]


def test_headers_that_read_two_ways_are_refused(tmp_path):
    assert "year first" in refusal("stackperiods", **stacked(tmp_path, "1/1/2021,2/1/2021"))
    assert run("stackperiods", **stacked(tmp_path, "2021-01-01,2021-02-01"))["PERIODS"] == 2


def test_a_header_of_bare_years_which_qgis_takes_for_data(tmp_path):
    assert '"field_1".' in refusal("stackperiods", **stacked(tmp_path, "2020,2021"))
    table = run("stackperiods", "TABLE", **stacked(tmp_path, "2020,2021", "field_1")).frame("TABLE")
    assert [(area, day.year, n) for area, day, n in table.values] == [
        ("A", 2020, 1),
        ("A", 2021, 2),
        ("B", 2020, 3),
        ("B", 2021, 4),
    ]
