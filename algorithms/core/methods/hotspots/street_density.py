"""Counts and kernel density along streets, and the places where the density peaks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy.sparse import diags
from scipy.sparse.csgraph import dijkstra

from ...errors import UserError
from ...progress import Progress, part, silent
from ...space.network.kernels import Method, network_density
from ...space.network.network import Network, build_network, line_parts, ranges
from ...space.network.noding import Crossings
from ...space.network.snapping import MAX_DISTANCE, Snapped, snap
from ...space.places import default_geocodes

# In Vancouver and Chicago, a month of incidents foretells the next best with wider kernels, and a year with narrower.
BANDWIDTH = 150.0
LENGTH = 50.0  # a third of that, so that the pieces show the kernel's shape
_PLACES = 10
_CANDIDATES = 6 * _PLACES  # peaks are chosen by density, which a scrap of street can top, and then ranked by count


@dataclass(frozen=True)
class Settings:
    bandwidth: float = BANDWIDTH
    length: float = LENGTH  # 0 gives a result for each line as it was given
    method: Method = "discontinuous"
    max_distance: float = MAX_DISTANCE
    crossings: Crossings = "auto"


@dataclass(frozen=True)
class Stretches:
    """Lines of street, with what lies on each."""

    shapes: np.ndarray
    source: np.ndarray  # the position of the given line
    count: np.ndarray
    density: np.ndarray  # for each km, at the middle

    @cached_property
    def lengths(self) -> np.ndarray:
        return shapely.length(self.shapes)


@dataclass(frozen=True)
class Place:
    shape: shapely.Geometry
    count: float
    weight: float
    peak: float  # the highest density
    default_geocode: bool  # whether it holds a spot where a geocoder seems to put what it cannot find


@dataclass(frozen=True, eq=False)
class StreetDensity:
    settings: Settings
    xy: np.ndarray
    counts: np.ndarray  # of each row, like `weights`
    weights: np.ndarray | None
    snapped: Snapped
    pieces: Stretches
    whole_lines: Stretches | None

    @property
    def stretches(self) -> Stretches:
        return self.whole_lines or self.pieces

    @property
    def total(self) -> int:
        return int(self.counts[~self.snapped.far].sum())

    @property
    def left_out(self) -> int:
        return int(self.counts[self.snapped.far].sum())

    @property
    def km(self) -> float:
        return float(self.pieces.lengths.sum() / 1000)

    @property
    def median_move(self) -> float:
        return float(np.median(self.snapped.distance[~self.snapped.far]))

    @cached_property
    def joined_share(self) -> float:
        """The share of the streets' length that is in the largest connected part."""
        network = self.snapped.network
        lengths = np.bincount(network.adjoining(np.arange(len(network))), network.lengths)
        return float(lengths.max() / lengths.sum())

    @property
    def in_places(self) -> dict[str, float]:
        """The shares that the places hold."""
        return {
            "incidents": sum(place.count for place in self.places) / self.total,
            "length": sum(place.shape.length for place in self.places) / 1000 / self.km,
        }

    @cached_property
    def places(self) -> list[Place]:
        """Around each peak, the streets within half a bandwidth that keep half its density. The busiest come first."""
        network, density, bandwidth = self.snapped.network, self.pieces.density, self.settings.bandwidth
        halves = diags(network.lengths / 2)
        between_middles = (halves @ network.adjacency + network.adjacency @ halves).tocsr()
        weight = self.snapped.counts(self.counts * (1 if self.weights is None else self.weights))
        suspect = self.snapped.counts(default_geocodes(self.xy))
        scores, taken, places = density + 1e-9 * weight, np.zeros(len(network)), []
        for _ in range(_CANDIDATES):
            if scores[peak := int(scores.argmax())] <= 0:
                break
            metres = dijkstra(between_middles, indices=peak, limit=bandwidth)
            near = np.flatnonzero((metres <= bandwidth / 2) & (density >= density[peak] / 2))
            group = network.adjoining(near)
            own = near[group == group[near == peak]]
            scores[np.isfinite(metres)] = 0
            # The flank of an earlier peak is no place of its own.
            if weight[own].any() and not (taken[own].any() or (network.adjacency[own] @ taken).any()):
                taken[own] = 1
                totals = self.pieces.count[own].sum(), weight[own].sum(), density[own].max()
                places.append(Place(network.merged(own), *totals, bool(suspect[own].any())))
        return sorted(places, key=lambda place: -round(place.weight, 6))[:_PLACES]


def street_density(
    lines: np.ndarray,
    xy: np.ndarray,
    counts: np.ndarray,
    weights: np.ndarray | None,
    settings: Settings,
    progress: Progress = silent,
) -> StreetDensity:
    """`counts` and `weights` are each row's number of incidents, and what one of them weighs."""
    network, length = build_network(lines, crossings=settings.crossings), settings.length or LENGTH
    cut = network.cut(length)
    snapped = snap(cut, xy, settings.max_distance, part(progress, 0.1, 0.5))
    if not counts[~snapped.far].any():
        raise UserError(_none_near(network, xy, settings.max_distance))

    # The kernels run on the uncut network, which has fewer nodes.
    parent, rank = ranges(network.divisions(length))
    start = rank * cut.lengths
    incidents = parent[snapped.piece], start[snapped.piece] + snapped.offset
    mass = snapped.share * (counts * (1 if weights is None else weights))[snapped.point]
    whole = lines[: 0 if settings.length else None]
    middles = snap(network, _middles(whole), settings.max_distance)
    samples = np.append(parent, middles.piece), np.append(start + cut.lengths / 2, middles.offset)
    per_metre = network_density(
        network, incidents, mass, samples, settings.bandwidth, settings.method, part(progress, 0.5, 1)
    )
    pieces, whole_lines = Stretches(cut.lines, cut.source, snapped.counts(counts), 1000 * per_metre[: len(cut)]), None
    if len(whole):
        density = 1000 * np.bincount(middles.point, middles.share * per_metre[len(cut) :], len(lines))
        whole_lines = Stretches(
            lines, np.arange(len(lines)), np.bincount(cut.source, pieces.count, len(lines)), density
        )
    return StreetDensity(settings, xy, counts, weights, snapped, pieces, whole_lines)


def _middles(lines: np.ndarray) -> np.ndarray:
    """Half way along each line's parts, taken one after another."""
    parts, line = line_parts(lines)
    joined = shapely.multilinestrings(parts, indices=line) if len(lines) else lines
    return shapely.get_coordinates(shapely.line_interpolate_point(joined, 0.5, normalized=True))


def _none_near(network: Network, xy: np.ndarray, max_distance: float) -> str:
    metres = network.tree.query_nearest(shapely.points(xy[:: 1 + len(xy) // 1000]), return_distance=True)[1]
    return (
        f"No incident lies within {max_distance:g} m of a street: half are over {np.median(metres):,.0f} m away. Check "
        "that the streets are of the same town and that both layers have the right CRS, or raise MAX_DISTANCE."
    )
