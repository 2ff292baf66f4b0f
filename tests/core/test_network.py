"""Street networks from lines as they lie, and points snapped to them."""

import numpy as np
import pytest
import shapely
from shapely import LineString, MultiLineString

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.space.network.network import build_network
from crimedynamics.algorithms.core.space.network.noding import TOUCH_METRES
from crimedynamics.algorithms.core.space.network.snapping import snap
from support.streets import street_grid

EAST, NORTH = [(-100, 0), (100, 0)], [(0, -100), (0, 100)]


def network_of(*lines, **settings):
    return build_network(np.array([LineString(line) for line in lines]), **settings)


@pytest.mark.parametrize(
    ("lines", "degrees", "metres"),
    [
        ([EAST, NORTH], [1, 1, 1, 1, 4], 400),
        ([EAST, [(0, 0), (0, 100)]], [1, 1, 1, 3], 300),
        ([EAST, [(0, 1), (0, 100)]], [1, 1, 1, 3], 300),
        ([EAST, [(-0.5, -1), (50, 100)]], [1, 1, 1, 3], 312),
        ([EAST, [(0, 5), (0, 100)]], [1, 1, 1, 1], 295),
        ([EAST, NORTH, [(1, 1), (100, 100)]], [1, 1, 1, 1, 1, 5], 541),
        ([[(x / 200, y / 200), (x, y)] for x, y in EAST + NORTH], [1, 1, 1, 1, 4], 400),
        ([EAST, EAST[::-1], [(-50, 0), (150, 0)]], [1, 1, 2], 250),
        ([EAST, [(-100, 8), (100, 8)], NORTH], [1] * 6 + [4, 4], 600),
        ([[(0, 0), (90, 0), (90, 0), (90, 120), (0, 0)]], [2], 360),
        ([[(0, 0, 5), (90, 0, 7)], [(7, 7), (7, 7)]], [1, 1], 90),
    ],
    ids="crossing touch short past apart near-junction all-loose twice dual ring heights".split(),
)
def test_lines_join_as_a_reader_of_the_map_would_join_them(lines, degrees, metres):
    network = network_of(*lines)
    assert sorted(network.degrees) == degrees
    assert network.lengths.sum() == pytest.approx(metres, abs=1)


def test_the_few_crossings_of_a_layer_that_has_its_junctions_are_bridges_unless_nothing_else_joins_the_line():
    blocks = list(street_grid(12))
    bridge, stray = LineString([(0, 0), (50, 250)]), LineString([(550, 50), (550, 150)])
    lines = np.array([*blocks, bridge, stray])
    network = build_network(lines)
    assert network.bridges == 2
    assert np.bincount(network.source)[-2:].tolist() == [1, 2]
    assert [build_network(lines, crossings=kind).bridges for kind in ("junctions", "bridges")] == [0, 3]


def test_pieces_know_their_line_and_their_neighbours():
    network = build_network(np.array([MultiLineString([EAST, [(0, 500), (50, 500)]]), LineString(NORTH)]), 60)
    assert network.source.tolist() == [0] * 5 + [1] * 4
    assert network.lengths == pytest.approx(50)
    touching = shapely.intersects(network.lines[:, None].copy(), network.lines) & ~np.eye(9, dtype=bool)
    assert (network.adjacency.toarray() == touching).all()
    assert network.adjoining(np.array([4, 0, 1, 8])).tolist() == [0, 1, 1, 2]
    assert network.merged(np.array([0, 1])).equals(LineString([(-100, 0), (0, 0)]))


@pytest.mark.parametrize("seed", range(10))
def test_random_bent_lines_are_noded_as_geos_nodes_them_and_cut_without_loss(seed):
    lines = shapely.linestrings(np.random.default_rng(seed).uniform(0, 5000, (8, 4, 2)) + [4e5, 5e6])
    whole = build_network(lines, gap=0)
    noded = shapely.length(shapely.get_parts(shapely.node(shapely.multilinestrings(lines))))
    assert np.sort(whole.lengths) == pytest.approx(np.sort(noded[noded > TOUCH_METRES]), abs=0.1)
    cut = whole.cut(70)
    assert cut.lengths.max() <= 70
    assert np.bincount(cut.source, cut.lengths) == pytest.approx(shapely.length(lines), abs=0.1)
    assert shapely.distance(shapely.points(cut.middles), lines[cut.source]).max() < TOUCH_METRES
    tips = np.stack([shapely.get_coordinates(shapely.get_point(cut.lines, end)) for end in (0, -1)], axis=1)
    nodes = np.zeros((len(cut.degrees), 2))
    nodes[cut.ends] = tips
    assert np.abs(nodes[cut.ends] - tips).max() < 1e-6
    assert len(np.unique(nodes.round(3), axis=0)) == len(nodes)


def test_a_junction_is_shared_a_far_point_is_left_out_and_the_middle_of_a_dual_carriageway_is_halved():
    network = network_of(EAST, NORTH, [(-100, 500), (100, 500)], [(-100, 510), (100, 510)])
    snapped = snap(network, np.array([(0.5, 0.2), (40, 9), (900, 900), (0, 505), (40, 9)]))
    street = [0, 1, 0, 0, 0, 0]
    expected = [[0.25] * 4 + [0, 0], street, [0] * 6, [0] * 4 + [0.5, 0.5], street]
    assert snapped.shares.toarray().tolist() == expected
    assert snapped.far.tolist() == [False, False, True, False, False]
    assert snapped.offset[snapped.point == 1] == pytest.approx([40])
    assert snapped.counts(np.array([4, 1, 1, 2, 0])).tolist() == [1, 2, 1, 1, 1, 1]


@pytest.mark.parametrize("xy", [np.zeros((0, 2)), np.array([[9e3, 9e3]])])
def test_no_point_near_a_street_gives_no_counts(xy):
    assert snap(network_of(EAST), xy).counts().tolist() == [0]


def test_streets_of_no_length_and_too_many_pieces_are_refused():
    with pytest.raises(UserError, match="no length"):
        network_of([(1, 1), (1, 1)])
    with pytest.raises(UserError, match="longer pieces"):
        network_of(EAST, length=1e-5)
