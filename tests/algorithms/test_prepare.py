from datetime import date

import numpy as np
import pytest
import shapely

from support.layers import count_inputs, make_layer, points, squares
from support.running import frame, refusal, run


def test_counts_equal_qgiss_own(city):
    import processing

    ours = run(
        "countincidents",
        "OUTPUT",
        "TABLE",
        INCIDENTS=city["INCIDENTS"],
        DATE_FIELD="date",
        AREAS=city["AREAS"],
        AREA_ID="district",
    )
    theirs = processing.run(
        "native:countpointsinpolygon", {"POLYGONS": city["AREAS"], "POINTS": city["INCIDENTS"], "OUTPUT": "memory:"}
    )
    assert ours.frame()["total"].tolist() == frame(theirs["OUTPUT"])["NUMPOINTS"].tolist()
    assert (len(ours.frame("TABLE")), ours["PERIODS"], ours["DROPPED"]) == (48 * 60, 60, 0)
    assert ours.frame("TABLE")["count"].sum() == ours["USED"]


def test_totals_keep_an_incomplete_month_that_the_table_leaves_out():
    days = np.repeat(np.arange("2021-02-01", "2021-04-04", dtype="datetime64[D]"), 3)
    outcome = run(
        "countincidents",
        "OUTPUT",
        "TABLE",
        "STATISTICS",
        INCIDENTS=points([50] * 186, [50] * 186, date=days),
        DATE_FIELD="date",
        AREAS=squares(1),
    )
    assert outcome.frame()["total"].tolist() == [186]
    assert outcome.frame("TABLE").values.tolist() == [[1, date(2021, 2, 1), 84], [1, date(2021, 3, 1), 93]]
    assert "9 incidents of incomplete months" in outcome.finding


def test_a_month_of_blank_counts_is_not_the_quietest():
    outcome = run("countincidents", "TABLE", "STATISTICS", **count_inputs(np.array([[5, None, 7]]), 1))
    assert "quietest Jan 2015 (5)" in outcome.finding
    assert outcome.frame("TABLE")["count"].isna().tolist() == [False, True, False]


def test_two_weeks_from_the_portal_are_all_counted(data):
    outcome = run(
        "countincidents",
        "OUTPUT",
        INCIDENTS=data / "chicago/portal_export_2014.csv.gz",
        DATE_FIELD="Date",
        AREAS=data / "chicago/areas.gpkg",
        AREA_ID="area",
        AREA_FIELD="Community Area",
    )
    assert outcome.frame()["total"].sum() == outcome["USED"] > 0.999 * (outcome["USED"] + outcome["DROPPED"])


def test_columns_become_rows():
    wide = make_layer(
        key=["a", "b"], crime2008=[1, 2], Crime_2017=[3, None], pop_2017=["0,5", "1,250"], name=["x", "y"]
    )
    table = run("stackperiods", "TABLE", INPUT=wide, AREA_ID="key").frame("TABLE")
    assert list(table.columns) == ["area_id", "period", "crime", "pop"]
    assert table.fillna(-1).values.tolist() == [
        ["a", date(2008, 1, 1), 1, -1],
        ["a", date(2017, 1, 1), 3, 0.5],
        ["b", date(2008, 1, 1), 2, -1],
        ["b", date(2017, 1, 1), -1, 1.25],
    ]


@pytest.mark.parametrize(
    ("names", "periods"),
    [
        (["n_2017_03", "n201704"], ["2017-03-01", "2017-04-01"]),
        (["n2017Q3", "n_q4_2017"], ["2017-07-01", "2017-10-01"]),
        (["n Mar 2017", "n_2017_april"], ["2017-03-01", "2017-04-01"]),
        (["2010_11", "2011_12"], ["2010-01-01", "2011-01-01"]),
        (["2017_marriages", "2018_marriages"], ["2017-01-01", "2018-01-01"]),
    ],
)
def test_dates_in_column_names(names, periods):
    table = run("stackperiods", "TABLE", INPUT=make_layer(**{name: [1] for name in names})).frame("TABLE")
    assert (table["period"].astype(str).tolist(), len(table.columns)) == (periods, 3)


def test_blank_rows_are_passed_over_and_a_doubtful_point_is_not_guessed():
    wide = make_layer(key=["a", " ", "b"], crime2008=["12", None, "3"])
    assert run("stackperiods", "TABLE", INPUT=wide, AREA_ID="key").frame("TABLE")["crime"].tolist() == [12, 3]
    assert "thousands" in refusal("stackperiods", "TABLE", INPUT=make_layer(crime2008=["12", "3.000"]))


def test_a_table_with_no_dated_column_is_refused():
    assert "No column has a year" in refusal("stackperiods", INPUT=make_layer(a=[1]))


def test_the_sample_city_holds_what_was_planted(city):
    incidents, areas = frame(city["INCIDENTS"]), frame(city["AREAS"]).set_index("district")
    assert shapely.is_valid(areas.geometry).all()
    assert shapely.contains(areas.geometry[incidents.district].values, incidents.geometry.values).all()
    planted, when = areas.planted[incidents.district].values, incidents.date.dt
    rising = when.year[planted == "rising"].value_counts()
    assert rising[2024] / rising[2020] == pytest.approx(1.25**4, rel=0.3)
    assert when.month[planted == "peak"].mode()[0] == 10
    months = when.month[planted == "none"].value_counts()
    assert months[7] / months[1] == pytest.approx(1.2 / 0.8, rel=0.1)
    assert when.hour[incidents.type == "Assault"].mode()[0] in (22, 23)
    assert (incidents.date_end.dropna() >= incidents.date[incidents.date_end.notna()]).all()


def test_the_sample_citys_size_and_seed_decide_it():
    def made(**parameters):
        return run("samplecity", "CENSUS", **{"SIZE": "small"} | parameters).frame("CENSUS")

    assert made().equals(made())
    assert not made().equals(made(SEED=2))
    assert (made().district.nunique(), made(SIZE="medium").district.nunique()) == (24, 48)


def test_counting_reads_the_addresses_only_for_a_report(small_city, monkeypatch):
    from crimedynamics.algorithms.layers.reading import rows

    read, streamed = [], rows.streamed
    monkeypatch.setattr(rows, "streamed", lambda *arguments: read.append(arguments[1]) or streamed(*arguments))
    alone, reported = (
        run("countincidents", "OUTPUT", *more, INCIDENTS=small_city["INCIDENTS"], DATE_FIELD="date").frame()
        for more in ((), ("REPORT",))
    )
    assert read == [["date"], ["date", "address"]]
    assert alone.equals(reported)
