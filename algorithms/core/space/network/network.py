"""A street network: lines that meet only at their ends. All in metres."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy import sparse
from scipy.spatial import KDTree

from ...errors import UserError
from ..neighbours import blocks, from_pairs
from .noding import Crossings, node_lines

GAP_METRES = 2.0  # more than a slip in drawing, and less than the width of one lane
_SAMPLE_METRES = 80  # the fastest of 20, 40 and 80 for snapping Chicago's incidents
MOST_PIECES = 2_000_000  # bounds the memory


@dataclass(frozen=True, eq=False)
class Network:
    """Pieces of street, and the nodes at which they meet."""

    lines: np.ndarray  # one LineString for each piece, in their order along the given lines
    source: np.ndarray  # the position of the given line that each piece lies on
    ends: np.ndarray  # pieces x 2: the nodes at its start and its stop
    bridges: int = 0  # crossings that were not joined

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def lengths(self) -> np.ndarray:
        """Of each piece."""
        return shapely.length(self.lines)

    @cached_property
    def middles(self) -> np.ndarray:
        """The x and y half way along each piece."""
        return shapely.get_coordinates(shapely.line_interpolate_point(self.lines, 0.5, normalized=True))

    @cached_property
    def degrees(self) -> np.ndarray:
        """How many ends meet at each node."""
        return np.bincount(self.ends.ravel())

    @cached_property
    def tree(self) -> shapely.STRtree:
        """The spatial index of the pieces."""
        return shapely.STRtree(self.lines)

    @cached_property
    def samples(self) -> KDTree:
        """The spatial index of points that lie closely along the pieces."""
        spacing = max(_SAMPLE_METRES, self.lengths.sum() / MOST_PIECES)
        return KDTree(shapely.get_coordinates(shapely.segmentize(self.lines, spacing)), balanced_tree=False)

    @cached_property
    def incidence(self) -> sparse.csr_matrix:
        """Nodes x ends, where end `2 * piece` is a piece's start and the next one its stop."""
        return sparse.csr_matrix((np.ones(self.ends.size), (self.ends.ravel(), np.arange(self.ends.size))))

    @cached_property
    def adjacency(self) -> sparse.csr_matrix:
        """Pieces x pieces: 1 where two meet at a node."""
        one, other = np.array((self.incidence.T @ self.incidence).nonzero()) // 2
        return from_pairs(one, other, len(self))

    def adjoining(self, pieces: np.ndarray) -> np.ndarray:
        """The group of each of these pieces, where those that meet join. Numbered in the order of their first."""
        return blocks(self.adjacency[pieces][:, pieces])

    def merged(self, pieces: np.ndarray) -> shapely.Geometry:
        """These pieces as one shape, in as few parts as can be."""
        return shapely.line_merge(shapely.multilinestrings(self.lines[pieces]))

    def divisions(self, length: float) -> np.ndarray:
        """Into how many `cut` divides each piece."""
        parts = np.maximum(np.ceil(self.lengths / (length or np.inf) - 1e-6), 1)
        if length and parts.sum() > max(MOST_PIECES, len(self)):
            raise UserError(
                f"Pieces of {length:g} m would cut these streets into {parts.sum():,.0f}, and the limit is"
                f" {MOST_PIECES:,}. Use longer pieces or fewer streets."
            )
        return parts.astype(int)

    def cut(self, length: float) -> "Network":
        """Each piece divided into equal ones of at most `length`; 0 leaves them whole."""
        parts = self.divisions(length)
        if parts.max() == 1:
            return self
        parent, rank = ranges(parts)
        shares = np.column_stack([rank, rank + 1]) / parts[parent, None]  # of the parent, at each start and stop
        # The cuts are new nodes, numbered after the old ones.
        next_node = len(self.degrees) + np.arange(len(parent)) - parent
        at_old_node = shares == [0, 1]
        ends = np.where(at_old_node, self.ends[parent], np.column_stack([next_node - 1, next_node]))
        return Network(_sublines(self.lines, parent, shares), self.source[parent], ends, self.bridges)


def _sublines(lines: np.ndarray, parent: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The stretch of each parent line between two shares of its length. In order, they must cover all the lines."""
    xy, line = shapely.get_coordinates(lines, return_index=True)
    # One scale of distance, the station, runs along all the lines, with a metre between each and the next.
    to_next_vertex = np.where(np.diff(line) == 0, np.hypot(*np.diff(xy, axis=0).T), 1)
    station = np.append(0, np.cumsum(to_next_vertex))
    first_vertex = np.flatnonzero(np.diff(line, prepend=-1))
    last_vertex = np.flatnonzero(np.diff(line, append=-1))
    limits = (1 - shares) * station[first_vertex[parent], None] + shares * station[last_vertex[parent], None]

    # A stretch has its two limits, and the bends between them.
    bends = np.delete(station, np.append(first_vertex, last_vertex))
    stretch_of_limit = np.repeat(np.arange(len(parent)), 2)
    stretch_of_bend = np.searchsorted(limits[:, 0], bends, "right") - 1
    stretch = np.append(stretch_of_limit, stretch_of_bend)
    stations = np.append(limits, bends)
    order = np.lexsort((stations, stretch))
    points = np.column_stack([np.interp(stations[order], station, values) for values in xy.T])
    return shapely.linestrings(points, indices=stretch[order])


def build_network(
    lines: np.ndarray, length: float = 0, gap: float = GAP_METRES, crossings: Crossings = "auto"
) -> Network:
    """Lines join wherever they cross, touch or end within `gap` of each other. Ground drawn twice counts once.

    The few crossings with no shared vertex in a layer that is drawn with its junctions are bridges, and stay apart.
    A piece runs from a junction or the end of a given line to the next, and is at most `length` long if that is given.
    """
    parts, source = line_parts(lines)
    drawn = shapely.length(parts) > 0
    segments = node_lines(parts[drawn], gap, crossings) if drawn.any() else None
    if segments is None or not len(segments.line):
        raise UserError("The streets have no length. Choose a layer of lines, and check its CRS.")
    start, stop = segments.ends.T
    is_junction_or_end = np.bincount(segments.ends.ravel()) != 2
    on_another_line = np.diff(segments.line) != 0
    after_a_break = start[1:] != stop[:-1]
    opens_piece = np.append(True, on_another_line | after_a_break | is_junction_or_end[start[1:]])
    first = np.flatnonzero(opens_piece)
    last = np.append(first[1:], len(start)) - 1
    piece = np.cumsum(opens_piece) - 1

    # A piece's vertices are the start of its first segment, and the stop of each.
    vertices = segments.xy[np.insert(stop, first, start[first])]
    shapes = shapely.linestrings(vertices, indices=np.insert(piece, first, piece[first]))
    renumbered = np.unique(np.column_stack([start[first], stop[last]]), return_inverse=True)[1]
    return Network(shapes, source[drawn][segments.line[first]], renumbered.reshape(-1, 2), segments.bridges).cut(length)


@dataclass(frozen=True, eq=False)
class Positions:
    """Points on a network."""

    piece: np.ndarray
    offset: np.ndarray  # metres from the piece's start

    def __len__(self) -> int:
        return len(self.piece)


def line_parts(lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each single line, and the position of the shape that holds it. A collection may hold multi-part lines."""
    members, source = shapely.get_parts(lines, return_index=True)
    parts, member = shapely.get_parts(members, return_index=True)
    drawn = (shapely.get_dimensions(parts) == 1) & ~shapely.is_empty(parts)
    return parts[drawn], source[member][drawn]


def ranges(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For groups of these sizes laid end to end, each member's group and its position within it."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    return group, np.arange(len(group)) - (np.cumsum(sizes) - sizes)[group]
