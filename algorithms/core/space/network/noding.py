"""Where lines meet: at shared vertices, at crossings and touches that have none, and across small gaps."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import shapely

from ...choices import checked
from ..neighbours import blocks, from_pairs

TOUCH_METRES = 0.02  # points this close are one: more than the rounding of degrees to seven decimals
Crossings = Literal["auto", "junctions", "bridges"]  # what it is where lines cross with no shared vertex
# Layers that are drawn with their junctions have few other crossings: 4% in Montreal, and 1% in Vancouver.
_FEWEST_JUNCTIONS, _MOST_BRIDGES = 100, 0.1


@dataclass(frozen=True, eq=False)
class Segments:
    """Straight segments that meet only at their ends, in their order along the lines. None is there twice."""

    xy: np.ndarray  # of the nodes
    ends: np.ndarray  # segments x 2 nodes
    line: np.ndarray
    bridges: int  # crossings that were not joined


def node_lines(lines: np.ndarray, gap: float, crossings: Crossings) -> Segments:
    """`lines` have one part each. A loose end joins whatever lies within `gap`, be it short of it or past it."""
    vertices, line = shapely.get_coordinates(lines, return_index=True)
    first = np.flatnonzero((line[:-1] == line[1:]) & np.diff(vertices, axis=0).any(axis=1))
    start, step, line = vertices[first], vertices[first + 1] - vertices[first], line[first]
    count = len(first)
    tree = shapely.STRtree(shapely.linestrings(np.stack([start, start + step], axis=1)))

    # A point is a segment and a share of its length. The segments' own starts and stops come first.
    own = np.tile(np.arange(count), 2), np.repeat([0.0, 1.0], count)
    last = np.flatnonzero(np.diff(line, append=-1))
    tips = np.concatenate([[0], last[:-1] + 1, count + last])
    touching, (one, other, along) = _meetings(tree, start, step)
    segment, share = np.concatenate([own, touching], axis=1)
    segment = segment.astype(int)
    bridge = np.full(len(one), checked(crossings, Crossings) == "bridges")
    if crossings == "auto" and len(one):
        node = _joined(start[segment] + share[:, None] * step[segment])
        bridge = _bridges(node, line[segment], 2 * count, line[one], line[other])
    segment, share = np.append(segment, one[~bridge]), np.append(share, along[~bridge])
    xy = start[segment] + share[:, None] * step[segment]
    node = _joined(xy)
    loose = tips[np.bincount(node)[node[tips]] == 1]

    seeker, target, landing = _landings(tree, start, step, line, xy[loose], line[segment[loose]], gap)
    landings = len(xy) + np.arange(len(target))
    segment, share = np.append(segment, target), np.append(share, landing)
    xy = np.concatenate([xy, start[target] + landing[:, None] * step[target]])

    # A junction stays where it is, and a loose end moves to it.
    firmness = np.ones(len(xy), int)
    firmness[tips], firmness[2 * count :], firmness[landings], firmness[loose] = 3, 3, 2, 0
    joints = np.flatnonzero(firmness != 1)
    near = shapely.STRtree(shapely.points(xy[joints])).query(shapely.points(xy[loose]), "dwithin", gap)
    node = _joined(xy, np.concatenate([[loose[near[0]], joints[near[1]]], [loose[seeker], landings]], axis=1))
    ranked = np.lexsort((xy[:, 1], xy[:, 0], -firmness, node))
    node_xy = xy[ranked[np.flatnonzero(np.diff(node[ranked], prepend=-1))]]

    order = np.lexsort((share, segment))
    segment, node = segment[order], node[order]
    first = np.flatnonzero((segment[:-1] == segment[1:]) & (node[:-1] != node[1:]))
    ends = np.column_stack([node[first], node[first + 1]])
    once = np.sort(np.unique(ends.min(axis=1) * len(node_xy) + ends.max(axis=1), return_index=True)[1])
    return Segments(node_xy, ends[once], line[segment[first[once]]], int(bridge.sum()) // 2)


def _meetings(tree: shapely.STRtree, start: np.ndarray, step: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Where a segment is met, away from its own ends.

    First the segment and the share where another ends on it; then the segment, the other and the share at crossings.
    """
    boxes = shapely.bounds(tree.geometries) + TOUCH_METRES * np.array([-1, -1, 1, 1])
    one, other = tree.query(shapely.box(*boxes.T))
    one, other = one[one != other], other[one != other]
    between = start[other] - start[one]
    with np.errstate(divide="ignore", invalid="ignore"):
        sine = _cross(step[one], step[other])
        share, other_share = _cross(between, step[other]) / sine, _cross(between, step[one]) / sine
    lengths = np.hypot(*step.T)

    def inside(segment: np.ndarray, share: np.ndarray) -> np.ndarray:
        return np.minimum(share, 1 - share) * lengths[segment] > TOUCH_METRES / 2

    slanted = np.abs(sine) > 1e-9 * lengths[one] * lengths[other]
    crosses = slanted & inside(one, share) & inside(other, other_share)
    touching = []
    for end in (start[other], start[other] + step[other]):
        foot, distance = _projected(end, start[one], step[one])
        touching.append(np.array([one, foot])[:, inside(one, foot) & (distance <= TOUCH_METRES)])
    return np.concatenate(touching, axis=1), [one[crosses], other[crosses], share[crosses]]


def _bridges(node: np.ndarray, line: np.ndarray, ends: int, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Which crossings of the lines `one` and `other` are bridges or tunnels. Each crossing is listed from both sides.

    They are, in a layer that is drawn with its junctions, if the two lines are connected some other way. `node` and
    `line` are of the segments' `ends`, and then of the points where one is touched.
    """
    junctions = (np.bincount(node, 1 + (np.arange(len(node)) >= ends)) > 2).sum()
    if junctions < _FEWEST_JUNCTIONS or len(one) / 2 > _MOST_BRIDGES * junctions:
        return np.zeros(len(one), bool)
    first_node = line.max() + 1
    part = blocks(from_pairs(line, first_node + node, first_node + node.max() + 1))
    return part[one] == part[other]


def _landings(
    tree: shapely.STRtree,
    start: np.ndarray,
    step: np.ndarray,
    line: np.ndarray,
    xy: np.ndarray,
    own: np.ndarray,
    gap: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For these loose ends, the nearest point of each other line within `gap`: which end, the segment and the share."""
    end, segment = tree.query(shapely.points(xy), "dwithin", gap)
    share, distance = _projected(xy[end], start[segment], step[segment])
    order = np.argsort(distance, kind="stable")
    nearest = order[np.unique((end * (line[-1] + 1) + line[segment])[order], return_index=True)[1]]
    nearest = nearest[line[segment[nearest]] != own[end[nearest]]]
    return end[nearest], segment[nearest], share[nearest]


def _joined(xy: np.ndarray, links: np.ndarray | None = None) -> np.ndarray:
    """Each point's node: points that touch, or are linked, share one."""
    from scipy.spatial import KDTree

    pairs = KDTree(xy, balanced_tree=False).query_pairs(TOUCH_METRES, output_type="ndarray").T
    one, other = pairs if links is None else np.concatenate([pairs, links], axis=1)
    return blocks(from_pairs(one, other, len(xy))).astype(np.int64)


def _projected(xy: np.ndarray, start: np.ndarray, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of each segment at which it is nearest to its point, and the distance."""
    share = np.clip(((xy - start) * step).sum(axis=1) / (step**2).sum(axis=1), 0, 1)
    return share, np.hypot(*(start + share[:, None] * step - xy).T)


def _cross(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return one[:, 0] * other[:, 1] - one[:, 1] * other[:, 0]
