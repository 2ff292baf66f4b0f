"""What the STICA tools offer to documents, and in which units."""

import re

import numpy as np
import pytest
import shapely

from crimedynamics.algorithms.core.house_style import HouseStyle, following
from crimedynamics.algorithms.core.methods.stica.density_series import density_series
from crimedynamics.algorithms.core.methods.stica.ground import grid_study
from crimedynamics.algorithms.core.methods.stica.stica import stica
from crimedynamics.algorithms.core.methods.stica.stica_regression import stica_regression
from crimedynamics.algorithms.core.methods.stica.week_zones import week_zones
from crimedynamics.algorithms.core.records.incidents import Incidents
from crimedynamics.algorithms.core.space.naming import Gazetteer
from crimedynamics.algorithms.stica.density_series import report as density_report
from crimedynamics.algorithms.stica.shared.layers import Setting
from crimedynamics.algorithms.stica.stica import report as stica_report
from crimedynamics.algorithms.stica.stica.report import week as week_report
from crimedynamics.algorithms.stica.stica_regression import report as regression_report
from crimedynamics.algorithms.stica.stica_regression.layers import Factor
from support.stica import DISCS, STREETS, planted, town_by_the_hour

SETTING = Setting("hour", None, None, None, Gazetteer())
SQUARE_KM_IN_A_MILE = 2.589988


@pytest.fixture(scope="module")
def study():
    xy, days = planted(years=4)
    return grid_study(Incidents(xy=xy, times=days.astype("datetime64[s]")), bandwidth=300, cell_size=100)


def in_both_styles(findings):
    """The second has no metric unit and no 24-hour time in any of its texts."""
    with following(HouseStyle(units="us", clock="12")):
        american = findings()
    assert not re.findall(r"\d k?m\b|km²|\d\d:\d\d", repr(american))
    return findings(), american


def test_a_zone_by_the_hour_is_a_finding_with_its_place_counts_and_shift():
    found = week_zones(town_by_the_hour(), 3)
    usual, american = in_both_styles(lambda: week_report.findings(found, SETTING, np.zeros(0, bool), []))
    night = usual.items[0]
    assert (night.kind, night.status, night.pattern) == ("zone", "Nightlife hours", "own shift")
    assert night.shape.distance(shapely.Point(STREETS["nightlife"][0])) < 350
    assert night.count > 3 * night.usual
    assert night.p < 0.001
    assert american.items[0].advice == (
        "Those hours set it apart. The eight-hour shift that covers the most incidents there is "
        "9 pm to 5 am, above all on Friday and Saturday nights."
    )
    assert usual.excerpt.sentences[0].startswith(night.sentence)


def test_rhythms_are_findings(study):
    found = stica(study, 4, resamples=0)
    usual, american = in_both_styles(lambda: stica_report.findings(found, SETTING, [], []))
    assert {item.advice.split()[-1] for item in usual.items} == {"October.", "May.", "December."}
    assert all(item.count > 1.5 * item.usual and item.p <= 0.05 for item in usual.items)
    per_km2, per_mile = usual.tables[1].columns["Per km² a month"], american.tables[1].columns["Per sq mi a month"]
    assert per_mile == pytest.approx(SQUARE_KM_IN_A_MILE * per_km2)


def test_the_densest_spots_are_findings(study):
    found = density_series(study)
    usual, american = in_both_styles(lambda: density_report.findings(found, SETTING, "incidents"))
    assert all(min(item.shape.distance(shapely.Point(disc)) for disc in DISCS) < 100 for item in usual.items[:3])
    per_km2, per_mile = usual.tables[0].columns["Per km² a month"], american.tables[0].columns["Per sq mi a month"]
    assert per_mile == pytest.approx(SQUARE_KM_IN_A_MILE * per_km2)


def test_a_clear_factor_is_a_finding_and_a_density_on_a_density_has_no_unit(study):
    found = stica_regression(study, [np.array(list(DISCS), float)])
    factors = [Factor("places", "Density of places", "per km²")]
    usual, american = in_both_styles(lambda: regression_report.findings(found, factors, SETTING))
    assert [item.sentence for item in usual.items] == [
        "There are more incidents where the density of places is higher."
    ]
    intercept, slope = (american.tables[3].columns["Estimate"] / usual.tables[3].columns["Estimate"])[:2]
    assert (intercept, slope) == pytest.approx((SQUARE_KM_IN_A_MILE, 1))
