"""What page one chooses to say."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crimedynamics.algorithms.core.methods.briefing.briefing import AlertFacts, areas_sharing, briefing
from crimedynamics.algorithms.core.methods.change.compstat import compstat
from crimedynamics.algorithms.core.records.offences import Offence
from support.ledgers import ledger_of, recorded

DAYS, NO_PLACES = recorded("2022-01-01", "2023-12-31"), []
OFFENCES = [Offence(group="Robbery", harm=100, priority=True), Offence(group="Theft", harm=1)]


def alert(excess, harm, *, is_spree=True):
    return AlertFacts(areas={0}, is_new=True, is_spree=is_spree, excess=excess, harm=harm)


@pytest.mark.parametrize(
    ("alerts", "leader"),
    [([alert(5, 1)], None), ([alert(30, 1), alert(9, 100)], 1), ([alert(9, 100, is_spree=False)], None)],
)
def test_an_alert_leads_only_if_it_outweighs_the_years_rise(alerts, leader):
    counts = np.tile([[1], [10]], len(DAYS))[None]
    counts[0, 0, 365:] += 1  # 7 more robberies a week
    agenda = briefing(compstat(ledger_of(counts, DAYS), OFFENCES), alerts, NO_PLACES)
    assert agenda.leading_alert == leader
    assert (agenda.leading_movement is None) == (leader is not None)
    assert (0, 1, 730) in [(rise.row, rise.column, rise.count) for rise in agenda.rises]


@settings(max_examples=8)
@given(st.integers(0, 2**32), st.integers(1, 9))
def test_no_priority_rise_is_missing_from_page_one_or_from_its_pack(seed, risen):
    rng = np.random.default_rng(seed)
    level = np.ones((30, 2, len(DAYS)))
    level[rng.choice(30, risen), rng.integers(0, 2, risen), -28:] = rng.uniform(2, 4, (risen, 1))
    level[0, 0, -28:] = 4
    sheet = compstat(ledger_of(rng.poisson(level), DAYS), OFFENCES)

    def told(area=None):
        agenda = briefing(sheet, [], NO_PLACES, area)
        return {(each.row, each.column) for each in (*agenda.rises, *agenda.other_priority_rises, *agenda.to_watch)}

    rows = {row for window in sheet.windows for row in np.flatnonzero(window.tests.direction[1:, 1] > 0) + 1}
    assert rows
    assert all((row, 1) in told() & told(row - 1) for row in rows)


def test_a_place_that_straddles_a_border_is_in_both_packs():
    assert areas_sharing(np.repeat([-1, 0, 1, 2], [9, 12, 6, 1])) == {0, 1}
    assert areas_sharing(np.repeat([0, 1], [900, 60])) == {0, 1}


@pytest.mark.parametrize(("places", "area", "listed"), [(12, None, 5), (10, 0, 10), (11, 0, 5)])
def test_a_pack_lists_all_its_places_where_that_saves_a_second_page(places, area, listed):
    sheet = compstat(ledger_of(np.ones((2, 2, len(DAYS)), int), DAYS), OFFENCES)
    assert briefing(sheet, [], [{0}] * places, area).places == list(range(listed))
