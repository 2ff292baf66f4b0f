"""The tools that say where and when, on files with the troubles of real exports."""

import re

import numpy as np
import pandas as pd
import pytest

from support.layers import points
from support.running import refusal, run

FIRST = pd.Timestamp("2023-01-02")
STATIONS = [(39.963, -75.146), (39.960, -75.175), (39.940, -75.170), (39.938, -75.148)]


def export(rows=600):
    """A year of thefts. An eighth are on one block, and most are in the late evening."""
    rng = np.random.default_rng(1)
    busy = np.arange(rows) % 8 == 0
    hours = np.where(rng.random(rows) < 0.5, rng.uniform(20, 24, rows), rng.uniform(0, 24, rows))
    return pd.DataFrame(
        {
            "date": FIRST + pd.to_timedelta(np.arange(rows) * 364 // rows * 24 + hours, "h").round("min"),
            "type": "Theft",
            "address": np.where(busy, [f"{1200 + row % 99} Market St" for row in range(rows)], "77 Elm Ave"),
            "latitude": np.where(busy, rng.normal(39.953, 1e-4, rows), rng.uniform(39.935, 39.965, rows)),
            "longitude": np.where(busy, rng.normal(-75.156, 1e-4, rows), rng.uniform(-75.18, -75.14, rows)),
        }
    )


@pytest.fixture
def saved(tmp_path):
    def save(*tables):
        pd.concat(tables).to_csv(tmp_path / "in.csv", index=False)
        return {"INCIDENTS": tmp_path / "in.csv", "DATE_FIELD": "date"}

    return save


def at_home(address, offence, days, latitude):
    times = FIRST + pd.to_timedelta(np.array(days) * 24 + 21, "h")
    return pd.DataFrame({"date": times, "type": offence, "address": address, "latitude": latitude, "longitude": -75.13})


def two_homes():
    return (
        at_home("17 Larch Close Apt 3B", "Rape", [358] * 5, 39.976),
        at_home("Rose Cottage, Medlar Way", "Child abuse", [340, 344, 348, 352, 356, 360], 39.928),
    )


def test_no_home_and_no_sensitive_offence_is_named(saved):
    inputs = saved(export(), *two_homes())
    result = run("hotplaces", "OUTPUT", "STATISTICS", **inputs, CATEGORY_FIELD="type", DAYS=28)
    said = str(result.statistics) + result.frame().to_string()
    assert not re.search("Larch|Medlar|Rose|Rape|Child", said)
    assert "one or two homes is not listed" in said
    for tool in ("hotplaces", "concentration", "emerginghotspots", "aoristic"):
        assert not re.search(r"17 Larch|3B|Rose|\d Market|77 Elm", str(run(tool, "STATISTICS", **inputs).statistics))


def test_exact_addresses_count_incidents_and_still_hide_the_offence(saved):
    inputs = saved(export(), *two_homes()) | {"CATEGORY_FIELD": "type", "DAYS": 28, "EXACT_ADDRESSES": True}
    result = run("hotplaces", "OUTPUT", "STATISTICS", **inputs)
    assert result.frame().addresses.dropna().tolist() == ["Rose Cottage, Medlar Way (6)"]
    assert not re.search("17 Larch|Rape|Child", str(result.statistics) + result.frame().to_string())


def test_a_series_of_a_sensitive_offence_is_named(saved):
    series = [at_home(f"{5 + at} Larch Close", "Rape", [350 + at], 39.976 + at * 3e-4) for at in range(3)]
    places = run("hotplaces", "OUTPUT", **saved(export(), *series), CATEGORY_FIELD="type", DAYS=28).frame()
    assert places.query("name == 'the first block of Larch Close'").offences.tolist() == ["Rape (3)"]


@pytest.mark.parametrize("column", ["Location", "publicaddress"])
def test_addresses_are_known_by_their_values(saved, column):
    places = run("hotplaces", "OUTPUT", **saved(export().rename(columns={"address": column}))).frame()
    assert places.name[0] == "the 1200 block of Market St"


@pytest.mark.parametrize("tool", ["hotplaces", "concentration"])
def test_each_police_station_is_questioned_and_takes_no_other_incidents_address(saved, tool):
    stations = [
        at_home("", "Sex offence", np.arange(at, 364, 12), latitude).assign(longitude=longitude)
        for at, (latitude, longitude) in enumerate(STATIONS)
    ]
    more = {"CATEGORY_FIELD": "type", "DAYS": 182} if tool == "hotplaces" else {}
    result = run(tool, "STATISTICS", **saved(export(), *stations), **more)
    assert re.search(r"Check (places 2, 3, 4 and 5|no. 1, 2, 3 and 4) before acting", result.finding)
    said = str(result.statistics["findings"]["tables"])
    assert all(f"({latitude:.3f}, {longitude:.3f})" in said for latitude, longitude in STATIONS)
    assert "Sex offence" not in said


def test_the_newest_rows_with_no_location_are_said_first(saved):
    table = export()
    table.loc[table.date >= "2023-12-01", ["latitude", "longitude"]] = np.nan
    for tool in ("emerginghotspots", "concentration", "hotplaces"):
        result = run(tool, "STATISTICS", **saved(table))
        assert re.match(r"The newest \d+ rows, up to 31 Dec 2023, have no location", result.finding), tool
    assert result.statistics["findings"]["numbers"]["last_day"] == "2023-11-30"
    assert "of 600 incidents" in run("aoristic", "STATISTICS", **saved(table)).finding


@pytest.mark.parametrize("trouble", ["a midnight from another zone", "AM and PM"])
def test_false_hours_are_not_given(saved, trouble):
    table = export()
    if trouble == "AM and PM":
        inputs = saved(table.assign(date=table.date.dt.strftime("%Y-%m-%d %I:%M")))
    else:
        midnights = table.date.dt.floor("D").dt.tz_localize("America/New_York")
        inputs = saved(table.assign(date=midnights.dt.tz_convert("UTC").dt.tz_localize(None)))
    assert trouble in refusal("aoristic", **inputs)
    result = run("hotplaces", "OUTPUT", **inputs)
    assert trouble in result.log
    assert ":00" not in str(result.frame().hours.tolist())


def test_a_column_of_utc_times_follows_the_time_zone(saved):
    table = export()
    utc = table.date + pd.Timedelta(hours=7)
    times = {"time": utc.dt.strftime("%H:%M:00Z"), "until": (utc + pd.Timedelta(minutes=1)).dt.strftime("%H:%M:00Z")}
    inputs = saved(table.assign(date=utc.dt.date, **times)) | {"TIME_FIELD": "time"}
    assert "TIME_ZONE" in refusal("aoristic", **inputs)
    inputs |= {"TIME_ZONE": "America/Phoenix"}
    assert run("hotplaces", "OUTPUT", **inputs).frame().hours[0] == "20:00 to 24:00"
    plain, windowed = run("aoristic", **inputs), run("aoristic", **inputs, END_TIME_FIELD="until")
    assert (plain["PEAK_HOUR"], plain["PEAK_SHARE"]) == (20, pytest.approx(windowed["PEAK_SHARE"]))


def test_the_size_of_a_place_and_the_bandwidth():
    layer = points([0, 10, 190, 200] * 3, [0] * 12, date=[f"2024-01-{day:02d}" for day in range(1, 13)])
    inputs = {"INCIDENTS": layer, "DATE_FIELD": "date"}
    assert run("hotplaces", "OUTPUT", **inputs, PLACE_SIZE=30).frame()["count"].tolist() == [6, 6]
    wide = run("hotplaces", "OUTPUT", "STATISTICS", **inputs, PLACE_SIZE=600, BANDWIDTH=123)
    assert wide.frame()[["count", "km2"]].values.tolist() == [[12, 0.36]]
    assert wide.statistics["findings"]["numbers"]["bandwidth"] == 123
