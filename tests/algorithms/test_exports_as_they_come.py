"""What real exports hold, read directly by a tool: each gives the clean file's result, or names its cause."""

import gzip
import zoneinfo
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from crimedynamics.algorithms.core.records.retractions import net_counts
from crimedynamics.algorithms.layers.reading.categories import read_categories, read_offences
from crimedynamics.algorithms.layers.reading.incidents import read_dated, read_incidents
from support.layers import make_layer, saved, squares
from support.probe import probe
from support.running import refusal, run


def town(days=200, daily=3, seed=0, east=-75.16, north=39.95):
    rng = np.random.default_rng(seed)
    size = days * daily
    hours = rng.choice(24, size, p=(busy := np.r_[4, 2, 2, 1, 1, 1, 1, 1, np.full(16, 5)]) / busy.sum())
    minutes = 1440 * (np.arange(size) // daily) + 60 * hours + rng.integers(1, 60, size)
    return pd.DataFrame(
        {
            "id": [f"23-{number:05}" for number in range(size)],
            "date": pd.Timestamp("2023-01-01") + pd.to_timedelta(np.sort(minutes), "min"),
            "type": rng.choice(["Theft", "Robbery", "Burglary"], size),
            "lon": rng.normal(east, 0.01, size).round(5),
            "lat": rng.normal(north, 0.01, size).round(5),
        }
    )


@pytest.fixture
def csv(tmp_path):
    def save(table):
        table.to_csv(path := tmp_path / f"in{len(list(tmp_path.iterdir()))}.csv", index=False)
        return {"INCIDENTS": str(path), "DATE_FIELD": "date"}

    return save


def now(inputs, **parameters):
    return str(read_dated(probe(**inputs, **parameters), exact=True, located=True).recorded().starts[-1])


@pytest.mark.parametrize("name", ["in.csv", "in.csv.gz"])
@pytest.mark.parametrize("closed_by", [None, 25])
def test_an_unclosed_quote_stops_the_run_and_names_its_line(tmp_path, name, closed_by):
    lines = town(10).assign(notes="none")[["date", "notes", "lon", "lat"]].to_csv(index=False).splitlines()
    lines[11] = lines[11].replace("none", '"broke in')
    if closed_by:
        lines[closed_by] = lines[closed_by].replace("none", 'a TV of 40"')
    (gzip.open if name.endswith("gz") else open)(tmp_path / name, "wt").write("\n".join(lines))
    path = f"/vsigzip/{tmp_path / name}" if name.endswith("gz") else tmp_path / name
    assert "quote in line 12 " in refusal("countincidents", INCIDENTS=path, DATE_FIELD="date")


def test_a_value_of_several_lines_is_no_unclosed_quote(csv):
    assert run("countincidents", **csv(town(10).assign(address="1 Oak St\nAtlanta, GA\nUSA")))["USED"] == 30


@pytest.mark.parametrize("fault", ["1904", "times", "times among text", None])
def test_a_workbook_that_gdal_misreads_points_to_the_import(tmp_path, fault):
    book = openpyxl.Workbook()
    if fault == "1904":
        book.epoch = CALENDAR_MAC_1904
    date_format = "m/d/yy h:mm AM/PM" if "times" in str(fault) else "m/d/yy h:mm"
    book.active.append(["date", "lon", "lat"])
    for row in town(10).itertuples():
        book.active.append([row.date.to_pydatetime(), row.lon, row.lat])
        book.active.cell(row.Index + 2, 1).number_format = date_format
    if fault == "times among text":
        book.active.append(["unknown", -75.16, 39.95])
    book.save(tmp_path / "in.xlsx")
    inputs = {"INCIDENTS": str(tmp_path / "in.xlsx"), "DATE_FIELD": "date"}
    if fault:
        assert "importincidents" in refusal("countincidents", **inputs)
        inputs["INCIDENTS"] = run("importincidents", SOURCE=inputs["INCIDENTS"], OUTPUT=tmp_path / "out.gpkg")["OUTPUT"]
    assert (read_incidents(probe(**inputs), exact=True).times == town(10).date.to_numpy()).all()


@pytest.mark.parametrize("columns", [["id"], []], ids=["by id", "by time, place and category"])
def test_a_negative_row_takes_back_an_earlier_one(csv, columns):
    table = town(20, 2).assign(Count=1)
    taken_back = table.iloc[[0, 7, 9]].assign(Count=-1)
    if columns:
        taken_back = taken_back.assign(date=taken_back.date + pd.Timedelta(days=2))
    inputs = csv(pd.concat([table, taken_back])[[*columns, "date", "type", "lon", "lat", "Count"]])
    incidents = read_incidents(probe(**inputs, COUNT_FIELD="Count"), exact=True)
    assert incidents.counts.sum() == 37
    assert (incidents.times == table.date.drop([0, 7, 9]).to_numpy()).all()
    assert incidents.account.totals() == {"takes back an earlier row": 3, "taken back by a later row": 3}


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-2, 3)), min_size=1, max_size=12))
def test_retractions_keep_each_keys_sum_and_leave_one_sign(rows):
    key, counts = np.array(rows).T
    net = net_counts(counts, [key])
    assert np.bincount(key, net).tolist() == np.bincount(key, counts).tolist()
    assert not set(key[net > 0]) & set(key[net < 0])


def test_an_id_counts_once_in_each_of_its_categories(csv):
    table = town(20, 2)
    robberies = table[table.type == "Robbery"]
    inputs = csv(pd.concat([table, robberies.assign(type="Weapon law"), table.head(5)])) | {"ID_FIELD": "id"}
    run_ = probe(**inputs, CATEGORY_FIELD="type")
    incidents = read_incidents(run_)
    found = read_categories(run_, incidents)
    assert np.count_nonzero(found.codes == found.names.index("Robbery")) == len(robberies)
    assert (len(incidents), incidents.noun) == (40 + len(robberies), "offence")
    assert "Totals are of offences" in run_.feedback.textLog()
    assert len(read_incidents(probe(**inputs))) == 40


@pytest.mark.parametrize("days_ahead", [5, 20, 365])
def test_a_typo_ahead_of_the_rest_does_not_move_now(csv, days_ahead):
    table = town()
    typo = table.tail(1).assign(date=table.date.max() + pd.Timedelta(days=days_ahead))
    assert now(csv(pd.concat([table, typo]))) == now(csv(table)) == "2023-07-19"
    assert now(csv(pd.concat([table, typo])), END="2023-07-10") == "2023-07-10"


def test_rare_incidents_and_closed_weekends_keep_their_last_rows(csv):
    rare = town(daily=1).iloc[::15]
    assert len(read_incidents(probe(**csv(rare)))) == len(rare)
    weekdays = town(198, 8).query("date.dt.weekday < 5").head(-7)  # ends with one row on a Monday
    assert len(read_incidents(probe(**csv(weekdays)))) == len(weekdays)


def test_a_last_day_that_is_cut_short_is_not_now(csv):
    table = town(60, 60)
    assert now(csv(table)) == "2023-03-01"
    assert now(csv(table[table.date < "2023-03-01 12:00"])) == "2023-02-28"


@pytest.mark.parametrize(
    ("first_week", "begins"),
    [([209, 200, 171, 209, 221, 251, 309], "2023-01-08"), ([620, 300, 310, 300, 560, 600, 640], "2023-01-01")],
)
def test_a_part_filled_first_week_is_not_recorded_but_a_storm_is(first_week, begins):
    sizes = [*first_week, 545, 638, 615, 786, 678, 634, 684, 804]
    days = np.arange("2023-01-01", "2023-01-16", dtype="datetime64[D]").repeat(sizes)
    recorded = read_dated(probe(INCIDENTS=make_layer(date=days), DATE_FIELD="date"), exact=True).recorded()
    assert str(recorded.starts[0]) == begins


def test_totals_run_past_the_last_row_with_a_place_and_a_map_says_so_first(csv):
    table = town()
    table.loc[table.date > "2023-06-20", ["lon", "lat"]] = np.nan
    dated = read_dated(probe(**csv(table)), exact=True, located=True)
    assert [str(dated.recorded(with_places=placed).starts[-1]) for placed in (False, True)] == [
        "2023-07-19",
        "2023-06-19",
    ]
    assert run("concentration", "STATISTICS", **csv(table)).finding.startswith("The newest 90 rows, up to 19 Jul 2023,")


@pytest.mark.parametrize(
    ("old", "new", "joined"),
    [
        (["Burglary-Home", "Burglary-Shop"], ["Burglary"], True),
        (["Inbraak"], ["Code 220"], True),
        (["A", "B"], ["C"], False),
    ],
)
def test_a_label_that_takes_over_from_others_is_one_series_or_is_not_compared(csv, old, new, joined):
    table = town(daily=6)
    rng, burglary, later = np.random.default_rng(1), table.type == "Burglary", table.date > "2023-06-01"
    table.loc[burglary, "type"] = np.where(later, rng.choice(new, len(table)), rng.choice(old, len(table)))[burglary]
    run_ = probe(**csv(table), CATEGORY_FIELD="type")
    incidents = read_incidents(run_)
    assert len(read_categories(run_, incidents).names) == (3 if joined else 5)
    changed = [group.group for group in read_offences(run_, incidents).groups if group.relabelled_on is not None]
    assert changed == ([] if joined else ["A", "B", "C"])
    assert "took over from" in run_.feedback.textLog()


@pytest.mark.parametrize("seed", range(5))
def test_steady_labels_never_hand_over(csv, seed):
    table = town(seed=seed)
    table["type"] = np.random.default_rng(seed).choice(list("ABCDEFGHIJKL"), len(table), p=np.arange(1, 13) / 78)
    run_ = probe(**csv(table), CATEGORY_FIELD="type")
    assert len(read_categories(run_, read_incidents(run_)).names) == 12
    assert "took over" not in run_.feedback.textLog()


@pytest.mark.parametrize(
    ("zone", "east", "north"),
    [
        ("America/Los_Angeles", -117.4, 47.7),  # Spokane
        ("America/Chicago", -86.8, 36.2),  # Nashville
        ("America/Chicago", -90.2, 38.6),  # St. Louis
        ("America/Edmonton", -114.1, 51.0),  # Calgary
    ],
)
def test_a_zone_is_never_chosen_from_coordinates(csv, zone, east, north):
    table = town(50, 20, east=east, north=north)
    inputs = csv(table.assign(date=table.date.dt.tz_localize(zone).dt.tz_convert("UTC")))
    assert not read_incidents(probe(**inputs), exact=True).has_hours
    assert "TIME_ZONE" in refusal("aoristic", **inputs)
    assert (read_incidents(probe(**inputs, TIME_ZONE=zone), exact=True).times == table.date.to_numpy()).all()


@pytest.mark.parametrize("zone", ["EST", "GMT"])
def test_a_zone_with_no_summer_time_is_questioned(csv, zone):
    if zone not in zoneinfo.available_timezones():
        pytest.skip("this system, as Debian 13 does, leaves out the old names of zones")
    table = town(20)
    assert (
        "no summer time"
        in run("countincidents", **csv(table.assign(date=table.date.dt.tz_localize("UTC"))), TIME_ZONE=zone).log
    )


def test_a_column_of_times_follows_the_time_zone_too(csv):
    table = town(40)
    utc = table.date.dt.tz_localize("America/New_York").dt.tz_convert("UTC")
    inputs = csv(table.assign(date=utc.dt.date, time=utc.dt.strftime("%H:%M:%SZ"))) | {"TIME_FIELD": "time"}
    assert (
        read_incidents(probe(**inputs, TIME_ZONE="America/New_York"), exact=True).times == table.date.to_numpy()
    ).all()
    assert not read_incidents(probe(**inputs), exact=True).has_hours


def test_hours_that_cannot_be_true_are_not_used(csv):
    table = town(150, east=13.4, north=52.5)
    midnights = table.date.dt.normalize().dt.tz_localize("Europe/Berlin").dt.tz_convert("UTC").dt.tz_localize(None)
    shifted = read_incidents(probe(**csv(table.assign(date=midnights))), exact=True)
    assert not shifted.has_hours
    assert (shifted.times == table.date.dt.normalize().to_numpy()).all()
    halved = csv(table.assign(date=table.date.dt.strftime("%Y-%m-%d %I:%M")))
    assert "AM and PM" in refusal("aoristic", **halved)


def test_the_last_day_replays_only_what_was_reported_by_then(csv):
    table = town(30).assign(entered=lambda rows: (rows.date + pd.Timedelta(days=3)).dt.date)
    incidents = read_incidents(probe(**csv(table), REPORTED_FIELD="entered", END="2023-01-20"))
    assert (len(incidents), incidents.account.totals()["reported after the last day"]) == (17 * 3, 9)


def test_an_area_that_joins_midway_is_named_and_its_past_is_unknown():
    days = np.arange("2021-01-01", "2023-01-01", dtype="datetime64[D]")
    rates = np.array([np.where(days < np.datetime64("2022-01-01"), 0.01, 1), *np.full((3, len(days)), 3)])
    area, day = np.nonzero(counts := np.random.default_rng(0).poisson(rates))
    rows = make_layer(date=days[day].repeat(counts[area, day]), beat=(area + 1).repeat(counts[area, day]))
    counted = run("countincidents", "TABLE", INCIDENTS=rows, DATE_FIELD="date", AREA_FIELD="beat")
    assert "newly covered, whose earlier counts are unknown, not zero: Beat 1 (from 1 Jan 2022)" in counted.log
    assert counted.frame("TABLE").query("area_id == 1")["count"].isna().tolist() == [True] * 12 + [False] * 12


@pytest.mark.parametrize(("keys", "areas"), [(["1", "2", "NA", "2.0"], {"1", "2"}), (["NA", "NB"], {"NA", "NB"})])
def test_a_word_for_nothing_is_no_beat_among_numbers(keys, areas):
    rows = make_layer(date=["2023-01-01"] * len(keys) + ["2023-02-28"] * len(keys), beat=keys * 2)
    counted = run("countincidents", "TABLE", INCIDENTS=rows, DATE_FIELD="date", AREA_FIELD="beat")
    assert set(counted.frame("TABLE")["area_id"]) == areas


def test_addresses_and_names_are_known_by_their_values(tmp_path):
    from support.layers import points

    rng = np.random.default_rng(0)
    written = [f"{number} Market St" for number in rng.integers(1200, 1299, 60)]
    layer = points(*rng.uniform(5, 95, (2, 60)), date=[datetime(2023, 1, 1)] * 60, kind=["STREET"] * 60, col7=written)
    areas = saved(squares(2, BDNAME=["Westfield", "Eastgate"], BDNUM=[1, 2]), tmp_path / "areas.gpkg")
    incidents = read_incidents(probe(INCIDENTS=layer, DATE_FIELD="date", AREAS=areas))
    assert incidents.gazetteer.name(incidents.areas.shapes[0]) == "the 1200 block of Market St, Westfield"


def test_a_slow_reading_says_why(monkeypatch):
    from crimedynamics.algorithms.layers.reading import rows
    from support.layers import three_incidents

    monkeypatch.setattr(rows, "_NOTICEABLE_ROWS", 1)
    assert "row by row, which is slower, because it is no GeoPackage" in run("countincidents", **three_incidents()).log
