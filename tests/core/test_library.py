"""The core as the package `crime_dynamics`: its page, its public names and its ways in from frames."""

import inspect
import os
import re
import subprocess
import sys

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from crimedynamics.algorithms import core as cd
from support import python_page
from support.session import ROOT

ORIGIN = np.array([440_000, 4_630_000])  # Chicago, in UTM zone 16
UTM = 32616


def squares():
    """Four squares of 1 km: a and b in the south, c and d in the north."""
    west, south = (ORIGIN + 1000 * np.array([[0, 0], [1, 0], [0, 1], [1, 1]])).T
    columns = {"key": list("abcd"), "people": [100, 0, 300, 400], "poor": [0.1, 0.2, np.nan, 0.4]}
    return gpd.GeoDataFrame(columns, geometry=shapely.box(west, south, west + 1000, south + 1000), crs=UTM)


def crimes(first="2021-01-01", last="2021-06-30", seed=1):
    """Five a day."""
    days = pd.date_range(first, last).repeat(5)
    xy = ORIGIN + np.random.default_rng(seed).uniform(0, 2000, (len(days), 2))
    return gpd.GeoDataFrame({"date": days}, geometry=shapely.points(xy), crs=UTM)


def as_table(frame):
    return pd.DataFrame(frame.drop(columns="geometry")).join(frame.get_coordinates())


def panel_of(frame, *args, **options):
    return cd.panel_from_incidents(cd.incidents_from_frame(frame, "date"), squares(), *args, **options)


def test_the_pages_examples_print_what_it_shows_without_qgis(tmp_path):
    (tmp_path / "crime_dynamics").symlink_to(ROOT / "algorithms/core")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run([sys.executable, python_page.__file__], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_public_names_are_those_in_the_pages_examples_and_each_is_documented():
    code = "".join(code for code, _ in python_page.examples())
    assert set(re.findall(r"\bcd\.(\w+)", code)) == set(cd.__all__) == set(dir(cd))
    functions = [getattr(cd, name) for name in cd.__all__ if name.islower()]
    assert [each.__name__ for each in functions if not re.search("(?s)Parameters.*Returns", inspect.getdoc(each))] == []
    assert not hasattr(cd, "fit_glm")


def test_the_package_has_the_plugins_version():
    version = re.search(r"^version=(.*)", (ROOT / "metadata.txt").read_text(), re.MULTILINE)[1]
    assert f'\nversion = "{version}"' in (ROOT / "pyproject.toml").read_text()


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from([("month", "M"), ("quarter", "Q")]))
def test_a_panel_equals_a_spatial_join_and_the_table_of_its_counts(seed, period):
    frame, (unit, frequency) = crimes(seed=seed), period
    joined = frame.sjoin(squares())
    expected = pd.crosstab(joined.key, joined.date.dt.to_period(frequency))
    assert np.array_equal(panel_of(frame, unit).counts, expected)
    table = expected.stack().reset_index(name="n").sample(frac=1, random_state=seed)
    assert np.array_equal(
        cd.panel_from_counts(table, squares(), unit, key="key", date="date", count="n").counts, expected
    )


def test_a_dataframe_with_dates_as_text_gives_the_same_incidents():
    frame = crimes().assign(kind=lambda rows: np.resize(["Theft", "THEFT", "Theft", None, "Arson"], len(rows)))
    table = as_table(frame).rename(columns={"x": "east"}).assign(date=frame.date.dt.strftime("%d/%m/%Y"), n=2, harm=1.5)
    found = cd.incidents_from_frame(table, "date", x="east", category="kind", count="n", weight="harm")
    assert np.array_equal(found.xy, frame.get_coordinates())
    assert np.array_equal(found.times, frame.date)
    assert (found.categories.names, found.category_codes[:5].tolist()) == (["Arson", "Theft"], [1, 1, 1, -1, 0])
    assert (found.counts.sum(), found.weights[0], found.has_hours) == (2 * len(frame), 1.5, False)
    assert cd.panel_from_incidents(found, squares()).counts.sum() == 2 * len(frame)


def test_an_ambiguous_date_needs_its_format_and_a_zoned_time_keeps_its_clock():
    table = as_table(crimes()).head(2).assign(date=["03/04/2021", "05/04/2021"])
    with pytest.raises(cd.UserError, match="two ways"):
        cd.incidents_from_frame(table, "date")
    assert cd.incidents_from_frame(table, "date", date_format="%d/%m/%Y").times[0] == np.datetime64("2021-04-03")
    zoned = pd.to_datetime(["2021-04-03 23:30", "2021-04-04 01:00"]).tz_localize("America/Chicago")
    found = cd.incidents_from_frame(table.assign(date=zoned), "date")
    assert (found.times[0], found.has_hours) == (np.datetime64("2021-04-03T23:30"), True)


def test_part_periods_gaps_and_incidents_in_no_area_are_left_out_and_said():
    frame = crimes("2021-01-01", "2021-12-10").query("date.dt.month != 6")
    with pytest.warns(UserWarning, match="Jun 2021 and Dec 2021"):
        assert panel_of(frame).periods.stretches == ["Jan 2021 to May 2021", "Jul 2021 to Nov 2021"]
    assert panel_of(frame, start="2021-05-01", end="2021-07-31").counts.sum(axis=0).tolist() == [155, 0, 155]
    with pytest.warns(UserWarning, match=r"\d+ of the 905 incidents lie in no area"):
        part = cd.panel_from_incidents(cd.incidents_from_frame(crimes(), "date"), squares().head(2))
    assert np.array_equal(part.counts, panel_of(crimes()).counts[:2])


def test_neighbours_by_rule_or_matrix():
    def of_the_first(neighbours):
        return panel_of(crimes(), neighbours=neighbours).neighbours.toarray()[0].tolist()

    assert of_the_first("queen") == [0, 1, 1, 1]
    assert of_the_first("rook") == [0, 1, 1, 0]
    assert of_the_first(0.5 * np.eye(4)[::-1] + np.eye(4)) == [0, 0, 0, 1]


def test_values_of_the_areas_and_of_a_census():
    panel = panel_of(crimes("2020-01-01", "2022-12-31"), "year", population="people", covariates=["poor"])
    assert panel.populated.tolist() == [True, False, True, True]
    census = pd.DataFrame({"key": ["D", "a", "a"], "year": [2020, 2022, 2020], "people": [70, 300, 100]})
    panel = cd.with_census(panel, census, squares(), key="key", date="year", population="people")
    np.testing.assert_equal(panel.population.at(panel.periods)[[0, 2, 3]], [[100, 200, 300], [np.nan] * 3, [70] * 3])
    np.testing.assert_equal(panel.covariates["poor"].at(panel.periods)[:, 0], [0.1, 0.2, np.nan, 0.4])


@pytest.mark.parametrize("shape", ["square", "hexagon"])
def test_a_grids_cells_hold_their_counts(shape):
    frame = crimes()
    grid = cd.panel_on_grid(cd.incidents_from_frame(frame, "date"), cell_size=500, shape=shape)
    assert grid.panel.counts.sum(axis=1).tolist() == [frame.within(cell).sum() for cell in grid.cells]
    assert grid.panel.neighbours.sum(axis=1).max() == {"square": 8, "hexagon": 6}[shape]


def in_degrees(frame):
    return frame.to_crs(4326)


def nationwide():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"date": "2021-01-31", "x": rng.uniform(-120, -70, 50), "y": rng.uniform(25, 48, 50)})
    return table.assign(x=table.x.mask(table.index == 0, 99_999))


def from_counts(areas=None, **columns):
    table = pd.DataFrame({"key": ["a", "b"], "date": 2021, "n": 3} | columns)
    return cd.panel_from_counts(table, squares() if areas is None else areas, "year", key="key", date="date", count="n")


WAYS_IN_DEGREES = {
    "points": lambda _: cd.incidents_from_frame(in_degrees(crimes()), "date"),
    "columns": lambda _: cd.incidents_from_frame(as_table(in_degrees(crimes())), "date"),
    "a false CRS": lambda _: panel_of(in_degrees(crimes()).set_crs(UTM, allow_override=True)),
    "a country": lambda _: cd.incidents_from_frame(nationwide(), "date"),
    "areas": lambda incidents: cd.panel_from_incidents(incidents, in_degrees(squares())),
    "areas with no CRS": lambda incidents: cd.panel_from_incidents(
        incidents, pd.DataFrame({"geometry": list(in_degrees(squares()).geometry)})
    ),
    "areas of counts": lambda _: from_counts(in_degrees(squares())),
    "study area": lambda incidents: cd.grid_study(incidents, areas=in_degrees(squares()).geometry),
    "factor": lambda incidents: cd.stica_regression(incidents, [in_degrees(crimes()).get_coordinates()]),
    "zones": lambda _: cd.Specification.of(in_degrees(squares().centroid).get_coordinates(), np.ones(4)),
    "a country's zones": lambda _: cd.Specification.of(nationwide()[["x", "y"]][1:], np.full(49, 1e5)),
}


@pytest.mark.parametrize("way", WAYS_IN_DEGREES)
def test_degrees_are_refused_on_every_way_in(way):
    with pytest.raises(cd.UserError, match=r"degree.*need metres"):
        WAYS_IN_DEGREES[way](cd.incidents_from_frame(crimes(), "date"))


def with_date(date):
    frame = crimes()
    frame.loc[0, "date"] = pd.Timestamp(date)
    return frame


REFUSALS = {
    "US survey foot": lambda: panel_of(crimes().to_crs(3435)),
    "Pseudo-Mercator are wrong by 3.%": lambda: panel_of(crimes().to_crs(3857)),
    "No incident lies in any area": lambda: panel_of(crimes().to_crs(32615)),
    "must be points": lambda: panel_of(squares().assign(date="2021-01-31")),
    "must have a polygon": lambda: from_counts(squares().set_geometry(squares().centroid)),
    "no location": lambda: panel_of(crimes().pipe(lambda rows: rows.set_geometry([None, *rows.geometry[1:]], crs=UTM))),
    "no rows": lambda: panel_of(crimes().head(0)),
    'no column "pop"': lambda: panel_of(crimes(), population="pop"),
    "blank or unreadable": lambda: panel_of(with_date(None)),
    "years away.*1900": lambda: panel_of(with_date("1900-01-01")),
    "known only to the month": lambda: panel_of(crimes().assign(date=lambda rows: rows.date.dt.to_period("M")), "week"),
    "must be one of": lambda: panel_of(crimes(), "fortnight"),
    "at least 1 complete year": lambda: panel_of(crimes(), "year"),
    "none lies between": lambda: panel_of(crimes(), start="2022-01-01"),
    "is after the end": lambda: panel_of(crimes(), start="2021-03-01", end="2021-02-01"),
    "a row and a column for each": lambda: panel_of(crimes(), neighbours=np.eye(3)),
    "cannot be taken for zero": lambda: from_counts(n=[1, None]),
    "whole numbers": lambda: from_counts(n=[1, -2]),
    'matches no area: "z"': lambda: from_counts(key=["a", "z"]),
    "duplicate values": lambda: from_counts(squares().assign(key="a")),
    "several rows for one area": lambda: cd.with_census(
        from_counts(), pd.DataFrame({"key": ["a", "a"], "year": 2020}), squares(), key="key", date="year"
    ),
    "cell size is in metres": lambda: cd.panel_on_grid(cd.incidents_from_frame(crimes(), "date"), cell_size=0.005),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_what_would_give_a_wrong_result_is_refused(message):
    with pytest.raises(cd.UserError, match=message):
        REFUSALS[message]()
