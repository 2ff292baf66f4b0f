"""What the area, Markov and trip tools give the briefing to print."""

import importlib
import re

import numpy as np
import pytest

from support.layers import count_inputs
from support.markov_cities import simulate_counts
from support.running import run
from support.trips_town import FLOWS, lines, zones

JARGON = re.compile(r"\bp [=<]|interval|hot spot|Markov|odds|Poisson|regression|median|[A-Z_]{4,}")


@pytest.fixture
def brief(monkeypatch):
    def of(tool, **inputs):
        report = importlib.import_module(f"crimedynamics.algorithms.{tool}.report")
        made, findings = [], report.findings
        monkeypatch.setattr(report, "findings", lambda *given: made.append(findings(*given)) or made[-1])
        run(tool.partition(".")[2].replace("_", ""), "STATISTICS", **inputs)
        assert not JARGON.search(" ".join(made[0].excerpt.sentences))
        return made[0].excerpt.sentences

    return of


def test_spread_is_claimed_only_where_it_was_planted(brief):
    def said(counts):
        return brief("markov.spatial_markov", **count_inputs(counts, 10), SIMULATIONS=99)

    verdict, place, _ = said(simulate_counts(np.random.default_rng(0), 10, level=0.05, contagion=0.2))
    assert verdict.startswith("Crime shows signs of spreading")
    assert place.startswith("The likeliest place for an incident in Jan 2019: Area ")
    standing, _, verdict = said(simulate_counts(np.random.default_rng(0), 10))
    assert standing.startswith("Incidents keep to the same places")
    assert verdict.startswith("There is no clear sign")
    (verdict,) = said(np.ones((10, 6), int))
    assert verdict.startswith("These data cannot show")


def test_only_a_rate_beyond_chance_is_named(brief):
    def said(counts):
        inputs = count_inputs(counts, 4, people=[10, *[1000] * 11])
        return brief("areas.area_hot_spots", **inputs, POPULATION="people")

    counts = np.full((12, 6), 20)
    counts[0] = [0, 0, 0, 0, 0, 1]  # the highest rate, on one incident
    (verdict,) = said(counts)
    assert verdict.startswith("In Jun 2015, no area clearly stood out")
    counts[6, -3:] = 95
    named, lasting, _ = said(counts)
    assert named.endswith("far above average in Area 7.")
    assert lasting == "The rate has been high for longest in Area 7: 3 months in a row."


def test_the_forecast_names_the_leading_areas_and_gives_no_total(brief):
    counts = np.repeat([[10], [40], [20], [30]], 24, axis=1)
    most, others, _ = brief("areas.forecast_counts", **count_inputs(counts, 2))
    assert most == "In Jan 2017, expect the most incidents in Area 2: about 40."
    assert others == "The next highest forecasts are in Area 4 and Area 3."
    (alone,) = brief("areas.forecast_counts", **count_inputs(counts[:1], 1))
    assert alone.startswith("With only one area")
    counts = np.eye(4, 24, dtype=int)
    (quiet,) = brief("areas.forecast_counts", **count_inputs(counts, 2), END="2016-12-31")
    assert quiet == "No single area is likely to have an incident in Jan 2017."


def test_trips_give_the_share_near_home_and_the_busiest_route(brief):
    near, route, _ = brief("trips.trip_flows", TRIPS=lines(), **zones())
    between = FLOWS - np.diag(FLOWS.diagonal())
    origin, destination = np.unravel_index(between.argmax(), between.shape)
    assert f"for {FLOWS.trace() / FLOWS.sum():.0%} of their offences" in near
    assert route.endswith(f"Zone {origin + 1} to Zone {destination + 1}, with {between.max()}.")
