"""Counts and kernel density along streets, and the places where the density peaks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy.sparse import diags
from scipy.sparse.csgraph import dijkstra

from ...errors import UserError
from ...progress import Progress, part, silent
from ...records.incidents import Incidents
from ...space.network.kernels import Method, network_density
from ...space.network.network import Network, Positions, build_network, line_parts, ranges
from ...space.network.noding import Crossings
from ...space.network.snapping import MAX_DISTANCE, Snapped, snap
from ...space.places import default_geocodes

# In Vancouver and Chicago, a month of incidents foretells the next best with wider kernels, and a year with narrower.
BANDWIDTH = 150.0
LENGTH = 50.0  # a third of that, so that the pieces show the kernel's shape
_PLACES = 10
_CANDIDATES = 6 * _PLACES  # peaks are chosen by density, which a scrap of street can top, and then ranked by count


@dataclass(frozen=True, kw_only=True)
class StreetSettings:
    """How incidents are put on the streets and spread along them. Distances are in metres."""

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
        """In metres."""
        return shapely.length(self.shapes)


@dataclass(frozen=True, kw_only=True)
class Place:
    """The streets around one peak of the density."""

    shape: shapely.Geometry
    count: float
    weight: float
    peak: float  # the highest density
    default_geocode: bool  # whether it holds a spot where a geocoder seems to put what it cannot find


@dataclass(frozen=True, eq=False)
class StreetDensity:
    """The counts and the density along the streets."""

    settings: StreetSettings
    incidents: Incidents
    snapped: Snapped
    pieces: Stretches
    whole_lines: Stretches | None

    @property
    def stretches(self) -> Stretches:
        """The whole lines if they were asked for, or else the pieces."""
        return self.whole_lines or self.pieces

    @property
    def total(self) -> int:
        """The incidents that lie near a street."""
        return int(self.incidents.counts[~self.snapped.far].sum())

    @property
    def left_out(self) -> int:
        """The incidents that lie far from every street."""
        return int(self.incidents.counts[self.snapped.far].sum())

    @property
    def km(self) -> float:
        """The length of all streets."""
        return float(self.pieces.lengths.sum() / 1000)

    @property
    def median_move(self) -> float:
        """How many metres the median row lay from its street."""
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
        network = self.snapped.network
        density = self.pieces.density
        bandwidth = self.settings.bandwidth
        halves = diags(network.lengths / 2)
        between_middles = (halves @ network.adjacency + network.adjacency @ halves).tocsr()
        weight = self.snapped.counts(_row_weights(self.incidents))
        on_default_point = self.snapped.counts(default_geocodes(self.incidents.xy))

        scores = density + 1e-9 * weight  # the weight breaks ties
        taken = np.zeros(len(network))
        places = []
        for _ in range(_CANDIDATES):
            peak = int(scores.argmax())
            if scores[peak] <= 0:
                break
            metres = dijkstra(between_middles, indices=peak, limit=bandwidth)
            scores[np.isfinite(metres)] = 0
            near = np.flatnonzero((metres <= bandwidth / 2) & (density >= density[peak] / 2))
            group = network.adjoining(near)
            own = near[group == group[near == peak]]
            is_flank_of_earlier_peak = taken[own].any() or (network.adjacency[own] @ taken).any()
            if is_flank_of_earlier_peak or not weight[own].any():
                continue
            taken[own] = 1
            place = Place(
                shape=network.merged(own),
                count=self.pieces.count[own].sum(),
                weight=weight[own].sum(),
                peak=density[own].max(),
                default_geocode=bool(on_default_point[own].any()),
            )
            places.append(place)
        return sorted(places, key=lambda place: -round(place.weight, 6))[:_PLACES]


def street_density(
    lines: np.ndarray, incidents: Incidents, settings: StreetSettings | None = None, progress: Progress = silent
) -> StreetDensity:
    """Count incidents along streets, and smooth the counts over the network.

    Each incident moves to its nearest street, and sends its weight both ways along it. After a distance d, a point
    gets 15 / 16 * (1 - (d / b)^2)^2 / b of what passes it, with b the bandwidth. At a junction the weight is split
    equally, so that each incident adds up to one (Okabe, Satoh and Sugihara, 2009).

    Parameters
    ----------
    lines : numpy.ndarray
        The streets as shapely lines, in metres. They need no cleaning.
    incidents : Incidents
        Their dates are not used. With weights, the density is of weight.
    settings : StreetSettings, optional
        The bandwidth, the length of the pieces and the kernel.

    Returns
    -------
    StreetDensity
        `stretches` holds each piece's count and density per km, and `places` the leading peaks.
    """
    settings = settings or StreetSettings()
    length = settings.length or LENGTH
    network = build_network(lines, crossings=settings.crossings)
    cut = network.cut(length)
    snapped = snap(cut, incidents.xy, settings.max_distance, part(progress, 0.1, 0.5))
    if not incidents.counts[~snapped.far].any():
        raise UserError(_none_near(network, incidents.xy, settings.max_distance))

    # The kernels run on the uncut network, which has fewer nodes.
    parent, rank = ranges(network.divisions(length))
    start_on_parent = rank * cut.lengths
    sources = Positions(parent[snapped.piece], start_on_parent[snapped.piece] + snapped.offset)
    source_weights = snapped.share * _row_weights(incidents)[snapped.point]
    # The density is read at the middle of each piece, and then at that of each whole line if those are wanted.
    line_middles = snap(network, _middles(lines[:0] if settings.length else lines), settings.max_distance)
    samples = Positions(
        np.append(parent, line_middles.piece), np.append(start_on_parent + cut.lengths / 2, line_middles.offset)
    )
    per_km = 1000 * network_density(
        network,
        sources,
        source_weights,
        samples,
        settings.bandwidth,
        method=settings.method,
        progress=part(progress, 0.5, 1),
    )

    pieces = Stretches(cut.lines, cut.source, snapped.counts(incidents.counts), per_km[: len(cut)])
    whole_lines = None
    if not settings.length:
        counts = np.bincount(cut.source, pieces.count, len(lines))
        density = np.bincount(line_middles.point, line_middles.share * per_km[len(cut) :], len(lines))
        whole_lines = Stretches(lines, np.arange(len(lines)), counts, density)
    return StreetDensity(settings, incidents, snapped, pieces, whole_lines)


def _row_weights(incidents: Incidents) -> np.ndarray:
    return incidents.counts if incidents.weights is None else incidents.counts * incidents.weights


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
