"""Which offences an assessment covers, which findings stand, and which reach page one."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.multitest import multipletests

from crimedynamics.algorithms.core.methods.briefing.assessment import (
    TESTED,
    Candidate,
    assessment,
    leading_offences,
    outlines,
)
from crimedynamics.algorithms.core.records.offences import Offence, OffenceGroups
from crimedynamics.algorithms.core.records.values import Labels
from crimedynamics.algorithms.core.stats.significance import q_values


def rise(search=0, **fields):
    return Candidate(**{"theme": "rise", "search": search, "count": 200, "usual": 100, "p": 1e-6} | fields)


def reported(p_by_search):
    """What tools report: the findings that survive the control within their own search."""
    return [rise(search, p=q) for search, p in enumerate(p_by_search) for q in q_values(p) if q <= 0.05]


@pytest.mark.parametrize("seed", range(5))
def test_what_stands_is_benjamini_and_bogomolovs_selection(seed):
    rng = np.random.default_rng(seed)
    p = rng.random((18, 30)) ** rng.choice([1, 1, 2.5], (18, 1))
    simes = (np.sort(p) * 30 / np.arange(1, 31)).min(axis=1)
    selected = multipletests(simes, 0.05, "fdr_bh")[0]
    theirs = sum(multipletests(each, 0.05 * selected.mean(), "fdr_bh")[0].sum() for each in p[selected])
    assert 0 < assessment(reported(p), 18).stands.sum() == theirs < len(reported(p))


def test_pure_noise_seldom_reaches_page_one_though_some_tool_usually_reports_it():
    noise = [reported(p) for p in np.random.default_rng(0).random((600, 18, 5))]
    assert np.mean([bool(found) for found in noise]) > 0.5
    assert np.mean([bool(assessment(found, 18).page_one) for found in noise]) < 0.07


def test_a_claim_with_no_test_does_not_stand_but_a_count_does():
    found = assessment([rise(p=np.nan), Candidate(theme="high rate", search=1)], 1)
    assert (found.stands.tolist(), found.page_one) == ([False, True], [1])


def test_harm_and_size_together_set_the_order():
    theft, robbery, homicide = rise(0, count=900, harm=2), rise(1, harm=365), rise(2, count=115, harm=5000)
    assert assessment([theft, robbery, homicide], 3).page_one == [1, 0, 2]


def test_no_theme_offence_or_place_crowds_out_the_others():
    robberies = [rise(0, offence="robbery", place=f"beat {at}", count=900 - at) for at in range(12)]
    same_place, elsewhere = (
        rise(1, offence="theft", place=place, count=n) for place, n in (("beat 0", 300), ("x", 150))
    )
    fall = rise(2, theme="fall", count=80)
    chosen = assessment([*robberies, same_place, elsewhere, fall], 3).page_one
    assert chosen[:3] == [0, 14, 13]
    assert 12 not in chosen


def test_a_change_in_all_incidents_comes_after_an_offences_and_never_repeats_it():
    everything = [rise(0, place=place, count=900) for place in "ab"]
    assert assessment([*everything, rise(1, place="a", offence="theft")], 2).page_one == [2, 1]


def test_a_pooled_change_stands_only_where_some_offence_hints_at_it():
    pooled = [rise(0, place=place, pooled=True) for place in "ab"]
    found = assessment([*pooled, rise(1, place="a", offence="theft", p=0.04)], 19)
    assert (found.stands.tolist(), found.page_one) == ([True, False, False], [0])


@pytest.mark.parametrize(
    "fields",
    [
        {"usual": 0},
        {"count": 14, "usual": 6},
        {"theme": "fall", "count": 3},
        {"covered_throughout": False},
        {"theme": "zone", "count": 120},
        {"theme": "zone", "actionable": False},
        {"theme": "spread", "actionable": False},
    ],
)
def test_what_cannot_be_acted_on_stands_but_stays_off_page_one(fields):
    found = assessment([rise(**fields), rise(theme=fields.get("theme", "rise"))], 1)
    assert (found.stands.tolist(), found.page_one) == ([True, True], [1])


@given(
    st.lists(
        st.builds(
            rise,
            st.integers(0, 5),
            theme=st.sampled_from([*TESTED, "high rate", "standing risk", "forecast", "other"]),
            offence=st.sampled_from("ab"),
            p=st.sampled_from([1e-5, 0.02, 0.05, np.nan]),
        ),
        max_size=40,
    )
)
def test_page_one_holds_at_most_eight_that_stand_and_describes_only_to_make_up_five(candidates):
    found = assessment(candidates, 6)
    assert len(set(found.page_one)) == len(found.page_one) <= 8
    assert found.stands[found.page_one].all()
    assert len(found.page_one) <= 5 or all(candidates[at].theme in TESTED for at in found.page_one)


def test_the_leading_offences_weigh_size_and_harm_and_keep_the_agencys_order():
    sizes = {"Homicide": 59, "Robbery": 500, "Drugs": 9000, "OTHER OFFENSE": 9000, "(blank)": 9000, "Litter": 1000}
    sizes |= {f"Theft {kind}": 2000 for kind in "abcde"}
    groups = [Offence(group=name, police_led=name == "Drugs") for name in sizes]
    harm = np.array([5000, 365, *[1] * 9])
    offences = OffenceGroups(Labels(np.zeros(0, int), list(sizes)), groups)
    assert leading_offences(offences, np.array(list(sizes.values())), harm) == [1, 6, 7, 8, 9, 10]


def test_a_recent_rise_leads_an_old_step_of_like_weight_but_not_a_far_larger_one():
    recent = rise(1, place="B", years_ago=1)
    assert assessment([rise(place="A", count=230, years_ago=5), recent], 2).page_one == [1, 0]
    assert assessment([rise(place="A", count=400, years_ago=5), recent], 2).page_one == [0, 1]


def test_outlines_follow_a_bent_border_whatever_the_stray_codes():
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, 1000, (8000, 2))
    corner = (xy < 600).all(axis=1)
    found = outlines(xy, (corner ^ (rng.random(len(xy)) < 0.05)).astype(int))
    assert (found[0] & found[1]).area == pytest.approx(0, abs=1e-6)
    assert ((found[1] & shapely.box(0, 0, 1000, 1000)) ^ shapely.box(0, 0, 600, 600)).area < 0.03 * 600**2
