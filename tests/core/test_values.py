import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.records.values import labels, match_keys, numbers, unique_ids


def text(*values):
    return np.array([value.encode() for value in values])


def test_keys_match_however_they_are_written():
    assert match_keys(text("7", "7.0", "07", " 7 ", "LOOP", "x", ""), ["Loop", "7"])[0].tolist() == [
        1,
        1,
        1,
        1,
        0,
        -1,
        -1,
    ]
    assert match_keys(np.array([7.0, np.nan]), ["Loop", "07"])[0].tolist() == [1, -1]


def test_keys_match_in_a_spreadsheets_notation_and_full_width():
    assert match_keys(text("1.2E+01", "\uff11\uff12"), ["7", "12"])[0].tolist() == [1, 1]


def test_a_loose_match_never_merges_two_areas():
    found, unmatched = match_keys(text("7", "07", "007"), ["07", "7"])
    assert (found.tolist(), unmatched) == ([1, 0, -1], ["007"])


def test_duplicate_and_blank_keys_stop_the_run():
    with pytest.raises(UserError, match='"a" and "b"'):
        unique_ids(text("a", "a", "b", "b", "c"), "key")
    with pytest.raises(UserError, match="blank"):
        unique_ids(np.array([1.0, np.nan]), "key")


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ([" 12 ", "1.5", "-3e2", "", "n/a"], [12, 1.5, -300, np.nan, np.nan]),
        (["12", "inf", "3"], [12, np.nan, 3]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1,234", "12.5"], [1234, 12.5]),
        (["1.234", "2.345,5"], [1234, 2345.5]),
        (["1 234", "12'345", "1\N{NO-BREAK SPACE}234"], [1234, 12345, 1234]),
    ],
)
def test_numbers_in_text(written, read):
    np.testing.assert_equal(numbers(text(*written), "field"), read)


@pytest.mark.parametrize(
    ("written", "cause"), [(["1,234", "12"], "thousands"), (["0,5", "0.5"], "mixes"), (["12", "many"], "many")]
)
def test_doubtful_numbers_stop_the_run(written, cause):
    with pytest.raises(UserError, match=cause):
        numbers(text(*written), "field")


@pytest.mark.parametrize("written", [["987", "1.234"], ["45.000", "", "60", "0"], ["-120", "n/a", "-2.500"]])
def test_a_point_among_whole_numbers_may_be_a_thousands_separator(written):
    with pytest.raises(UserError, match="thousands"):
        numbers(text(*written), "income")


@pytest.mark.parametrize("written", [["987", "1.234", "2.5"], ["12", "1.234", "0.125"], ["1.234", "25.000", "0", "1"]])
def test_three_decimals_are_read_where_nothing_suggests_thousands(written):
    assert numbers(text(*written), "rate").tolist() == list(map(float, written))


def test_a_point_in_a_count_may_be_a_thousands_separator():
    with pytest.raises(UserError, match="thousands"):
        numbers(text("987", "1.234"), "population", whole=True)
    assert numbers(text("987", "1.234", "1.234.567"), "population", whole=True).tolist() == [987, 1234, 1234567]


@given(st.lists(st.integers(-(10**9), 10**9), max_size=10), st.booleans())
def test_grouped_numbers_are_read_back(cents, european):
    written = [f"{value / 100:,.2f}" for value in [50, *cents]]
    swapped = [value.translate(str.maketrans(",.", ".,")) for value in written]
    assert numbers(text(*(swapped if european else written)), "field").tolist() == [
        value / 100 for value in [50, *cents]
    ]


def test_categories_join_spellings_and_sort_naturally():
    read = labels(text("Beat 10", "beat 9", "Beat 9", "Beat  9 ", ""))
    assert (read.names, read.codes.tolist()) == (["Beat 9", "Beat 10"], [1, 0, 0, 0, -1])
