"""Editing the offence table, without its window."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crimedynamics.ui.desktop.setup.offence_rows import edited, moved, rows_of

ROWS = rows_of(
    {
        "offences": [
            {"group": "Rape", "section": "Violent", "harm": 900, "sensitive": True, "labels": ["r"]},
            {"group": "Assault", "section": "Violent", "harm": 10, "priority": True, "labels": ["a", "b"]},
            {"group": "Theft", "section": "Property", "labels": ["t"]},
        ]
    }
)


def order(rows):
    return "".join(row.category for row in rows)


@pytest.mark.parametrize(("label", "step", "expected"), [("b", -1, "abrt"), ("a", 1, "trab"), ("r", -1, "rabt")])
def test_a_group_moves_within_its_section_and_then_takes_it_along(label, step, expected):
    assert order(moved(ROWS, label, step)) == expected


def test_a_label_takes_on_the_group_that_it_joins_and_stays_sensitive():
    rows = edited(ROWS, ["r"], "group", "theft")
    (joined,) = (row for row in rows if row.category == "r")
    assert (joined.group, joined.section, joined.harm, joined.sensitive) == ("Theft", "Property", None, True)
    assert order(rows) == "abrt"


def test_a_flag_is_the_groups_and_a_harm_the_labels():
    assert [row.priority for row in edited(ROWS, ["a"], "priority", False)] == [False] * 4
    assert [row.harm for row in edited(ROWS, ["a"], "harm", 3)] == [900, 3, 10, None]


EDITS = st.tuples(
    st.lists(st.sampled_from("rabt"), min_size=1),
    st.sampled_from(["group", "section"]),
    st.sampled_from(["Theft", "Assault", "Violent", "New"]),
    st.sampled_from([-1, 1]),
)


@given(st.lists(EDITS, max_size=6))
def test_no_label_is_lost_and_groups_and_sections_stay_whole(edits):
    rows = ROWS
    for labels, trait, value, step in edits:
        rows = moved(edited(rows, labels, trait, value), labels[0], step)
    assert sorted(order(rows)) == sorted("rabt")
    assert len({(row.group, row.section) for row in rows}) == len({row.group for row in rows})
    for names in ([row.group for row in rows], [row.section for row in rows]):
        assert names == sorted(names, key=names.index)
