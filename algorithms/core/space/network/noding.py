"""Where lines meet: at shared vertices, at crossings and touches that have none, and across small gaps."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import shapely

from ...choices import checked
from ..neighbours import blocks, from_pairs

TOUCH_METRES = 0.02  # points this close are one: more than the rounding of degrees to seven decimals
Crossings = Literal["auto", "junctions", "bridges"]  # what it is where lines cross with no shared vertex
# Layers that are drawn with their junctions have few other crossings: 4% in Montreal, and 1% in Vancouver.
_FEWEST_JUNCTIONS = 100
_MOST_BRIDGES = 0.1  # for each junction
# Of the points that join into a node, the firmest stays where it is, and the others move to it.
_LOOSE, _BEND, _LANDING, _JUNCTION = range(4)


@dataclass(frozen=True, eq=False)
class Segments:
    """Straight segments that meet only at their ends, in their order along the lines. None is there twice."""

    xy: np.ndarray  # of the nodes
    ends: np.ndarray  # segments x 2 nodes
    line: np.ndarray
    bridges: int  # crossings that were not joined


@dataclass(frozen=True, eq=False)
class _Marks:
    """Points on the strokes, each a share of the way along one."""

    stroke: np.ndarray
    share: np.ndarray

    def __len__(self) -> int:
        return len(self.stroke)

    def __add__(self, other: "_Marks") -> "_Marks":
        return _Marks(np.append(self.stroke, other.stroke), np.append(self.share, other.share))

    def take(self, which: np.ndarray) -> "_Marks":
        return _Marks(self.stroke[which], self.share[which])


@dataclass(frozen=True, eq=False)
class _Strokes:
    """The lines as they were drawn: a straight stroke from each vertex to the next."""

    start: np.ndarray  # x and y
    step: np.ndarray  # from the start to the stop
    line: np.ndarray

    @classmethod
    def of(cls, lines: np.ndarray) -> "_Strokes":
        vertices, line = shapely.get_coordinates(lines, return_index=True)
        steps = np.diff(vertices, axis=0)
        drawn = np.flatnonzero((line[:-1] == line[1:]) & steps.any(axis=1))
        return cls(vertices[drawn], steps[drawn], line[drawn])

    def __len__(self) -> int:
        return len(self.line)

    @cached_property
    def tree(self) -> shapely.STRtree:
        return shapely.STRtree(shapely.linestrings(np.stack([self.start, self.start + self.step], axis=1)))

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.hypot(*self.step.T)

    @property
    def ends(self) -> _Marks:
        """All the starts, and then all the stops."""
        return _Marks(np.tile(np.arange(len(self)), 2), np.repeat([0.0, 1.0], len(self)))

    @property
    def tips(self) -> np.ndarray:
        """The positions among `ends` at which a line begins or ends."""
        last_strokes = np.flatnonzero(np.diff(self.line, append=-1))
        first_strokes = np.append(0, last_strokes[:-1] + 1)
        return np.append(first_strokes, len(self) + last_strokes)

    def xy(self, marks: _Marks) -> np.ndarray:
        return self.start[marks.stroke] + marks.share[:, None] * self.step[marks.stroke]

    def nearest(self, xy: np.ndarray, stroke: np.ndarray) -> _Marks:
        """Where each stroke comes nearest to its point."""
        step = self.step[stroke]
        share = ((xy - self.start[stroke]) * step).sum(axis=1) / (step**2).sum(axis=1)
        return _Marks(stroke, np.clip(share, 0, 1))

    def distance(self, xy: np.ndarray, marks: _Marks) -> np.ndarray:
        return np.hypot(*(self.xy(marks) - xy).T)

    def inside(self, marks: _Marks) -> np.ndarray:
        """Which marks lie on their stroke, and clear of its ends."""
        return np.minimum(marks.share, 1 - marks.share) * self.lengths[marks.stroke] > TOUCH_METRES / 2


@dataclass(frozen=True, eq=False)
class _Meetings:
    """Where strokes are met, away from their own ends."""

    touches: _Marks  # where another ends on it
    crossings: _Marks  # each is listed from both sides
    crossed_by: np.ndarray  # the other stroke of each crossing


def node_lines(lines: np.ndarray, gap: float, crossings: Crossings) -> Segments:
    """`lines` have one part each. A loose end joins whatever lies within `gap`, be it short of it or past it."""
    strokes = _Strokes.of(lines)

    # Mark every point at which a stroke ends or is met.
    meetings = _meetings(strokes)
    marks = strokes.ends + meetings.touches
    is_bridge = np.full(len(meetings.crossings), checked(crossings, Crossings) == "bridges")
    if crossings == "auto" and len(meetings.crossings):
        is_bridge = _bridges(strokes, marks, meetings)
    marks += meetings.crossings.take(~is_bridge)

    # A line's tip that touches nothing is loose. Mark where it would land on the lines near it.
    node = _joined(strokes.xy(marks))
    tips = strokes.tips
    loose = tips[np.bincount(node)[node[tips]] == 1]
    seeker, landings = _landings(strokes, marks.take(loose), gap)
    landed = len(marks) + np.arange(len(landings))
    marks += landings
    xy = strokes.xy(marks)

    role = np.full(len(marks), _BEND)
    role[tips] = _JUNCTION
    role[2 * len(strokes) :] = _JUNCTION
    role[landed] = _LANDING
    role[loose] = _LOOSE

    # A loose end joins its landings, and any junction or other loose end within the gap.
    joints = np.flatnonzero(role != _BEND)
    end, joint = shapely.STRtree(shapely.points(xy[joints])).query(shapely.points(xy[loose]), "dwithin", gap)
    node = _joined(xy, links=np.hstack([[loose[end], joints[joint]], [loose[seeker], landed]]))
    firmest_first = np.lexsort((xy[:, 1], xy[:, 0], -role, node))
    node_xy = xy[firmest_first[np.flatnonzero(np.diff(node[firmest_first], prepend=-1))]]

    # A segment runs from each mark to the next one along its stroke.
    along = np.lexsort((marks.share, marks.stroke))
    stroke = marks.stroke[along]
    node = node[along]
    first = np.flatnonzero((stroke[:-1] == stroke[1:]) & (node[:-1] != node[1:]))
    ends = np.column_stack([node[first], node[first + 1]])
    pair_keys = ends.min(axis=1) * len(node_xy) + ends.max(axis=1)
    once = np.sort(np.unique(pair_keys, return_index=True)[1])
    return Segments(node_xy, ends[once], strokes.line[stroke[first[once]]], int(is_bridge.sum()) // 2)


def _meetings(strokes: _Strokes) -> _Meetings:
    boxes = shapely.bounds(strokes.tree.geometries) + TOUCH_METRES * np.array([-1, -1, 1, 1])
    pairs = strokes.tree.query(shapely.box(*boxes.T))
    one, other = pairs[:, pairs[0] != pairs[1]]

    # Two straight lines meet where start + share * step is the same for both. Cramer's rule gives the shares.
    between = strokes.start[other] - strokes.start[one]
    determinant = _cross(strokes.step[one], strokes.step[other])
    with np.errstate(divide="ignore", invalid="ignore"):
        on_one = _Marks(one, _cross(between, strokes.step[other]) / determinant)
        on_other = _Marks(other, _cross(between, strokes.step[one]) / determinant)
    slanted = np.abs(determinant) > 1e-9 * strokes.lengths[one] * strokes.lengths[other]
    crosses = slanted & strokes.inside(on_one) & strokes.inside(on_other)

    def touched_by(xy: np.ndarray) -> _Marks:
        feet = strokes.nearest(xy, one)
        return feet.take(strokes.inside(feet) & (strokes.distance(xy, feet) <= TOUCH_METRES))

    touches = touched_by(strokes.start[other]) + touched_by(strokes.start[other] + strokes.step[other])
    return _Meetings(touches, on_one.take(crosses), other[crosses])


def _bridges(strokes: _Strokes, marks: _Marks, meetings: _Meetings) -> np.ndarray:
    """Which crossings are bridges or tunnels. `marks` are the strokes' ends, and then the touches.

    They are, in a layer that is drawn with its junctions, if the two lines are connected some other way.
    """
    node = _joined(strokes.xy(marks))
    arms = np.where(np.arange(len(marks)) < 2 * len(strokes), 1, 2)  # a touched stroke runs on both ways
    junctions = (np.bincount(node, arms) > 2).sum()
    if junctions < _FEWEST_JUNCTIONS or len(meetings.crossings) / 2 > _MOST_BRIDGES * junctions:
        return np.zeros(len(meetings.crossings), bool)
    # A graph of the lines and, after them, the nodes that they pass.
    lines = strokes.line.max() + 1
    part = blocks(from_pairs(strokes.line[marks.stroke], lines + node, lines + node.max() + 1))
    return part[strokes.line[meetings.crossings.stroke]] == part[strokes.line[meetings.crossed_by]]


def _landings(strokes: _Strokes, loose: _Marks, gap: float) -> tuple[np.ndarray, _Marks]:
    """The nearest point of each other line within `gap` of a loose end: which end it is for, and where it lies."""
    xy = strokes.xy(loose)
    end, stroke = strokes.tree.query(shapely.points(xy), "dwithin", gap)
    feet = strokes.nearest(xy[end], stroke)
    line = strokes.line[stroke]
    by_distance = np.argsort(strokes.distance(xy[end], feet), kind="stable")
    end_and_line = end * (strokes.line[-1] + 1) + line
    nearest = by_distance[np.unique(end_and_line[by_distance], return_index=True)[1]]
    nearest = nearest[line[nearest] != strokes.line[loose.stroke[end[nearest]]]]
    return end[nearest], feet.take(nearest)


def _joined(xy: np.ndarray, links: np.ndarray | None = None) -> np.ndarray:
    """Each point's node: points that touch, or are linked, share one."""
    from scipy.spatial import KDTree

    pairs = KDTree(xy, balanced_tree=False).query_pairs(TOUCH_METRES, output_type="ndarray").T
    one, other = pairs if links is None else np.concatenate([pairs, links], axis=1)
    return blocks(from_pairs(one, other, len(xy))).astype(np.int64)


def _cross(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return one[:, 0] * other[:, 1] - one[:, 1] * other[:, 0]
