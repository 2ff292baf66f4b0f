"""The trip methods as a notebook calls them, against statsmodels on a table made by formula."""

import re

import numpy as np
import pandas as pd
import pytest
import shapely
import statsmodels.api as sm
import statsmodels.formula.api as smf

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.house_style import HouseStyle, following
from crimedynamics.algorithms.core.methods.trips.flows import Trips
from crimedynamics.algorithms.core.methods.trips.ladder import Specification
from crimedynamics.algorithms.core.methods.trips.likely_origins import likely_origins
from crimedynamics.algorithms.core.methods.trips.spatial_interaction import spatial_interaction
from crimedynamics.algorithms.core.methods.trips.trip_flows import trip_flows
from crimedynamics.algorithms.layers.areas import Areas
from crimedynamics.algorithms.trips.likely_origins import report as origins_report
from crimedynamics.algorithms.trips.shared.layers import Zones
from crimedynamics.algorithms.trips.spatial_interaction import report as interaction_report
from crimedynamics.algorithms.trips.trip_flows import report as flows_report

NUMBER = np.arange(12)
ZONES = pd.DataFrame(
    {"key": list("abcdefghijkl"), "x": 1500.0 * (NUMBER % 4), "y": 1100.0 * (NUMBER // 4), "km2": 1 + NUMBER % 3}
).assign(people=100 + 37 * NUMBER**2 % 400, bars=7 * NUMBER % 5)
PAIRS = ZONES.merge(ZONES, how="cross", suffixes=("_home", "_offence")).assign(
    km=lambda t: np.where(
        t.key_home == t.key_offence,
        np.sqrt(t.km2_home / np.pi) / np.sqrt(2),
        np.hypot(t.x_home - t.x_offence, t.y_home - t.y_offence) / 1000,
    ),
    trips=lambda t: (t.people_home / 40 / t.km**1.3 * (1 + t.bars_offence / 4) + t.index**2 % 3).astype(int),
)
TRIPS = Trips.of(PAIRS.key_home, PAIRS.key_offence, ZONES.key, counts=PAIRS.trips)
FACTORS = {"origin_factors": ZONES[["people"]], "destination_factors": ZONES[["bars"]], "logged": ["people"]}


@pytest.mark.parametrize(("decay", "term"), [("power", "np.log(km)"), ("exponential", "km")])
def test_the_gravity_model_equals_statsmodels(decay, term):
    model = Specification.of(ZONES[["x", "y"]], ZONES.km2, decay=decay, **FACTORS)
    found = spatial_interaction(TRIPS, model, errors="poisson")
    theirs = smf.glm(f"trips ~ {term} + np.log(people_home) + bars_offence", PAIRS, family=sm.families.Poisson()).fit()
    np.testing.assert_allclose([row.estimate.value for row in found.estimates["1"]], theirs.params, rtol=1e-6)
    np.testing.assert_allclose([row.se for row in found.estimates["1"]], theirs.bse, rtol=1e-4)
    assert found.measures["1"]["aic"] == pytest.approx(theirs.aic)
    fitted = theirs.fittedvalues.to_numpy().reshape(12, 12)
    np.testing.assert_allclose(likely_origins(TRIPS, model, [5]).probability, fitted[:, 5] / fitted[:, 5].sum(), 1e-5)


def test_the_flows_equal_those_of_pandas():
    flows = trip_flows(TRIPS, ZONES[["x", "y"]], ZONES.km2)
    assert flows.median_km == pytest.approx(PAIRS.km.repeat(PAIRS.trips).median())
    assert flows.trips.by_zone["arrivals"].tolist() == PAIRS.groupby("key_offence").trips.sum().tolist()
    assert Trips.of(["a", "a", "b"], ["b"] * 3, ["a", "b"], offenders=["P", "P", None]).by_offender().tolist() == [2]


def test_faulty_inputs_get_a_message():
    with pytest.raises(UserError, match="none of the zones: 1"):
        Trips.of(["a", "z"], ["b", "b"], ZONES.key)
    with pytest.raises(UserError, match="degrees"):
        Specification.of(ZONES[["x", "y"]] / 1e5, ZONES.km2)
    with pytest.raises(UserError, match='logarithm of "bars"'):
        Specification.of(ZONES[["x", "y"]], ZONES.km2, origin_factors=ZONES[["bars"]], logged=["bars"])
    with pytest.raises(UserError, match="from 0 to 11"):
        likely_origins(TRIPS, Specification.of(ZONES[["x", "y"]], ZONES.km2), [12])


def test_each_tool_offers_typed_findings_in_the_houses_units():
    centres, names = ZONES[["x", "y"]].to_numpy(), [f"Ward {key}" for key in ZONES.key]
    shapes = shapely.points(centres)
    areas = Areas(title="wards", ids=NUMBER, given_names=names, shapes=shapes, own_shapes=shapes, crs=None)
    zones, model = Zones(areas, centres, ZONES.km2.to_numpy(), False), Specification.of(centres, ZONES.km2, **FACTORS)
    with following(HouseStyle(units="us")):
        mapped = flows_report.findings(zones, trip_flows(TRIPS, centres, ZONES.km2))
        explained = interaction_report.findings(zones, spatial_interaction(TRIPS, model))
        ranked = origins_report.findings(zones, likely_origins(TRIPS, model, [5, 5]))
    assert not re.findall(r"\d k?m\b|km²|\(km\)", repr([mapped, explained, ranked]))
    how_far, route = mapped.items
    assert f"within about {PAIRS.km.repeat(PAIRS.trips).median() / 1.609344:.2g} mi" in how_far.sentence
    assert route.count == PAIRS.query("key_home != key_offence").trips.max()
    assert explained.items[0].sentence.startswith("A zone twice as far from home gets")
    assert explained.items[0].p < 0.001
    assert ranked.items[0].place == "Ward f"
