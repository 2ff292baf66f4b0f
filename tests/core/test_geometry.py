import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.methods.prepare.sample_city import make_city
from crimedynamics.algorithms.core.space.grid import make_grid
from crimedynamics.algorithms.core.space.neighbours import contiguity, degrees, from_lists
from crimedynamics.algorithms.core.space.places import containing_polygon, far_points
from support.shapes import square_shapes


@given(st.integers(0, 1000), st.sampled_from(["square", "hexagon"]), st.floats(20, 500))
def test_a_grid_puts_each_point_in_a_cell_that_holds_it(seed, shape, size):
    x, y = np.random.default_rng(seed).normal(0, 800, (2, 200))
    grid = make_grid(x, y, size, shape)
    assert shapely.dwithin(grid.cells[grid.cell_of_point], shapely.points(x, y), 0.001).all()
    np.testing.assert_allclose(shapely.area(grid.cells), size**2 * (1 if shape == "square" else np.sqrt(3) / 2))
    assert shapely.union_all(grid.cells).area == pytest.approx(shapely.area(grid.cells).sum())


def test_a_grid_fills_a_hole_but_not_open_country():
    x, y = (np.delete(axis.ravel(), 4) * 100.0 + 50 for axis in np.mgrid[:3, :3])
    assert len(make_grid(np.append(x, 5050), np.append(y, 50), 100, "square").cells) == 10


def test_a_hexagon_has_six_neighbours():
    x, y = np.random.default_rng(0).uniform(0, 1000, (2, 5000))
    assert degrees(contiguity(make_grid(x, y, 100, "hexagon").cells, "rook")).max() == 6


def test_a_tiny_cell_is_refused_with_a_size_that_fits():
    x, y = np.random.default_rng(0).uniform(0, 20_000, (2, 1000))
    with pytest.raises(UserError, match="to 40 m or more"):
        make_grid(x, y, 1, "square")
    assert len(make_grid(x, y, 40, "square").cells) >= 990


@given(st.permutations(range(4)))
def test_a_point_on_a_border_goes_to_one_area_in_any_order(order):
    shapes = square_shapes(2, 2)
    x, y = shapely.get_coordinates(shapes[0])[:4].T
    assert np.array(order)[containing_polygon(x, y, shapes[order])].tolist() == [0, 0, 0, 0]


def test_points_in_polygons_equal_brute_force():
    districts = make_city("small").town.districts
    west, south, east, north = shapely.total_bounds(districts)
    x, y = np.random.default_rng(0).uniform([west, south], [east, north], (2000, 2)).T
    inside = shapely.contains_xy(districts[:, None], x, y)
    np.testing.assert_equal(
        containing_polygon(x, y, districts), np.where(inside.any(axis=0), inside.argmax(axis=0), -1)
    )


def test_a_second_town_is_not_far_but_one_point_is():
    rng = np.random.default_rng(0)
    x, y = rng.normal(0, 3000, (2, 1000))
    assert np.flatnonzero(far_points(np.append(x, 600_000), np.append(y, 0), 1)).tolist() == [1000]
    assert not far_points(np.append(x, x[:100] + 200_000), np.append(y, y[:100]), 1).any()


@pytest.mark.parametrize("rule", ["queen", "rook"])
def test_contiguity_equals_libpysals(rule):
    from libpysal.weights import lat2W

    expected = lat2W(5, 7, rook=rule == "rook").full()[0]
    np.testing.assert_equal(contiguity(square_shapes(7, 5), rule).toarray(), expected)


@pytest.mark.parametrize(
    ("other", "queen", "rook"),
    [
        (shapely.box(100.01, 0, 200, 100), 1, 1),  # a gap of 1 cm
        (shapely.box(100, 30, 200, 60), 1, 1),  # a T-junction
        (shapely.box(100, 100, 200, 200), 1, 0),
        (shapely.box(100.01, 100.01, 200, 200), 1, 0),
        (shapely.box(101, 0, 200, 100), 0, 0),
    ],
)
def test_imperfect_borders(other, queen, rook):
    shapes = np.array([shapely.box(0, 0, 100, 100), other])
    assert (contiguity(shapes, "queen")[0, 1], contiguity(shapes, "rook")[0, 1]) == (queen, rook)


def test_a_neighbour_listed_twice_is_one_link():
    links = from_lists({0: [1, 1, 0], 1: [0]}, 2)
    assert links.toarray().tolist() == [[0, 1], [1, 0]]
    assert degrees(links).tolist() == [1, 1]


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.integers(1, 30), st.sampled_from(["squares", "diamonds", "bow ties", "mixed"]))
def test_points_on_a_grid_and_on_its_lines_go_where_brute_force_puts_them(seed, height, kind):
    rng = np.random.default_rng(seed)
    rings = {
        "squares": [(0, 0), (2, 0), (2, 2), (0, 2)],
        "diamonds": [(1, 0), (2, 1), (1, 2), (0, 1)],
        "bow ties": [(0, 0), (2, 2), (2, 0), (0, 2)],
    }
    kinds = rng.choice(list(rings) if kind == "mixed" else [kind], 3 * height)
    corners = 2 * np.indices((3, height)).reshape(2, -1).T
    cells = shapely.polygons(corners[:, None] + np.array([rings[each] for each in kinds]))
    x, y = rng.integers(-1, 4 * height + 14, (2, 600)) % [[14], [4 * height + 2]] / 2
    x[0] = y[0] = np.nan
    inside = shapely.intersects_xy(cells[:, None], x, y)
    middles = shapely.get_coordinates(shapely.centroid(cells))
    precedence = np.lexsort((middles[:, 1], middles[:, 0]))
    due = np.where(inside.any(axis=0), precedence[inside[precedence].argmax(axis=0)], -1)
    np.testing.assert_array_equal(containing_polygon(x, y, cells), due)
