"""The equal-split kernels, and the places that they find."""

import numpy as np
import pandas as pd
import pytest
import shapely

from crimedynamics.algorithms.core.methods.hotspots.street_density import StreetSettings, street_density
from crimedynamics.algorithms.core.space.network.kernels import network_density
from crimedynamics.algorithms.core.space.network.network import Positions, build_network
from crimedynamics.algorithms.core.space.network.snapping import snap
from support.cities import city, shapes
from support.streets import by_every_route, street_grid, undated

both_methods = pytest.mark.parametrize("method", ["discontinuous", "continuous"])


def found_on(lines, xy, weights=None, **settings):
    return street_density(lines, undated(xy, weights), StreetSettings(**settings))


@both_methods
@pytest.mark.parametrize("seed", range(6))
def test_the_density_equals_following_every_route(method, seed):
    rng = np.random.default_rng(seed)
    blocks = street_grid(3)[rng.random(24) < 0.7]
    odd = shapely.from_wkt(["LINESTRING (0 0, -40 0, -40 -30, 0 0)", "LINESTRING (100 100, 130 170, 200 200, 230 210)"])
    network = build_network(np.append(blocks, odd))
    piece, weights = rng.integers(len(network), size=3), rng.uniform(1, 3, 3)
    offset, along = rng.random(3) * network.lengths[piece], rng.random(len(network)) * network.lengths
    samples = Positions(np.arange(len(network)), along)
    ours = network_density(network, Positions(piece, offset), weights, samples, 260, method=method)
    routes = [by_every_route(network, *incident, 260, method) for incident in zip(piece, offset)]
    expected = [weights @ [density(*sample) for density in routes] for sample in enumerate(along)]
    assert ours == pytest.approx(np.maximum(expected, 0), abs=1e-3 / 260)


@both_methods
@pytest.mark.parametrize("seed", range(6))
def test_each_incident_integrates_to_one_on_tangled_streets(method, seed):
    rng = np.random.default_rng(seed)
    lines = shapely.linestrings(rng.uniform(0, 300, (10, 3, 2)))
    xy = shapely.get_coordinates(lines)[:1] if seed % 2 else rng.uniform(0, 300, (1, 2))
    found = found_on(lines, xy, bandwidth=rng.uniform(50, 600), length=1, method=method)
    assert found.pieces.density @ found.pieces.lengths / 1000 == pytest.approx(1, abs=2e-3)
    assert found.pieces.count.sum() == pytest.approx(1)


@both_methods
def test_an_incident_on_a_junction_is_shared_and_a_separate_street_gets_nothing(method):
    lines = shapely.linestrings([[(-500, 0), (500, 0)], [(0, -500), (0, 500)], [(10, 10), (500, 10)]])
    pieces = found_on(lines, [(0, 0)], bandwidth=200, length=10, method=method).pieces
    metres = shapely.distance(shapely.centroid(pieces.shapes), shapely.Point(0, 0))
    expected = 1000 * 2 / 4 * 15 / 16 / 200 * np.maximum(1 - (metres / 200) ** 2, 0) ** 2 * (pieces.source < 2)
    assert pieces.density == pytest.approx(expected, abs=1e-6)
    assert np.sort(pieces.count)[-5:].tolist() == [0, 0.25, 0.25, 0.25, 0.25]


@both_methods
def test_streets_shorter_than_a_step_are_right_to_a_hundredth_of_the_peak(method):
    lines = shapely.linestrings([[(x / 2, 0), (x / 2 + 0.5, 0)] for x in range(-700, 700)])
    pieces = found_on(lines, [(0.1, 0)], bandwidth=300, method=method).pieces
    metres = shapely.get_x(shapely.centroid(pieces.shapes)) - 0.1
    assert pieces.density == pytest.approx(
        1000 * 15 / 16 / 300 * np.maximum(1 - (metres / 300) ** 2, 0) ** 2, abs=0.01 * 3.125
    )


@both_methods
def test_evenly_spread_incidents_show_no_peak_at_junctions(method):
    lines = street_grid(3)
    density = found_on(lines, build_network(lines, 5).middles, length=10, method=method).pieces.density
    assert density == pytest.approx(200, rel=2e-3)


def test_planted_places_come_first_by_their_weight_and_a_scrap_of_street_does_not():
    rng = np.random.default_rng(0)
    lines = np.append(street_grid(20), shapely.LineString([(1250, 1250), (1254, 1250)]))
    planted = np.array([(450, 300), (1500, 1700)])
    xy = np.vstack([rng.uniform(0, 2000, (500, 2)), planted.repeat([30, 20], axis=0) + rng.normal(0, 10, (50, 2))])
    xy = np.vstack([xy, [(1252, 1250)] * 3])
    for weights, order in ((None, [0, 1]), (np.repeat([1.0, 5, 1], [530, 20, 3]), [1, 0])):
        places = found_on(lines, xy, weights).places
        assert max(place.shape.distance(shapely.Point(at)) for place, at in zip(places, planted[order])) < 1
        both = np.array([place.shape for place in places])
        assert shapely.intersects(both[:, None].copy(), both).sum() == len(places) == 10


@pytest.mark.parametrize(("method", "column"), [("discontinuous", "published"), ("continuous", "continuous")])
def test_montreal_agrees_with_spnetwork(data, method, column):
    streets, accidents, samples = (
        shapes("montreal/montreal.gpkg", 3797, name) for name in ("streets", "accidents", "samples")
    )
    network = build_network(streets.geometry.to_numpy(copy=True))
    on, at = (snap(network, shapely.get_coordinates(table.geometry)) for table in (accidents, samples))
    density = network_density(network, on.positions, on.share, at.positions, 300, method=method)
    ours = np.bincount(at.point, at.share * density) / 300  # spNetwork divides by the bandwidth once more
    assert np.corrcoef(ours, samples[column])[0, 1] > 0.99
    assert ours.sum() == pytest.approx(samples[column].sum(), rel=0.02)


def test_vancouver_agrees_with_spnetwork(data):
    streets, thefts = shapes("vancouver/vancouver.gpkg", 26910, "streets"), city("vancouver")
    xy = thefts.loc[thefts.category == "Theft of Bicycle", ["x", "y"]]
    ours = found_on(streets.geometry.to_numpy(copy=True), xy, bandwidth=300, length=0).stretches.density / 1000 / 300
    theirs = pd.read_csv(data / "vancouver/spnetwork_bicycle_nkde.csv.gz", index_col="id").density[streets.id]
    assert np.corrcoef(ours, theirs)[0, 1] > 0.99
    assert ours.sum() == pytest.approx(theirs.sum(), rel=0.02)
