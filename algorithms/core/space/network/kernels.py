"""The equal-split kernels of Okabe, Satoh and Sugihara (2009), with the quartic kernel.

An incident sends its weight both ways along its street, and a point gets K(d) of all that passes it after travelling
d. Where n streets meet, the discontinuous kernel sends 1 / (n - 1) into each other street. The continuous one sends
2 / n into each other street and 2 / n - 1 back, so it turns round at a dead end. The discontinuous one stops
there, and each incident is scaled up by what it loses. So every incident's mass is 1.

Following each route would take exponential time among short streets. Here all incidents travel together, in small
steps of distance; weight that arrives between two steps is shared between them. The time then hardly depends on the
incidents or the bandwidth, and no route is cut short.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.sparse import csr_matrix, diags, identity
from scipy.sparse.linalg import splu

from ...choices import checked
from ...progress import Progress, check_cancel, part, silent
from ..places import distinct_points
from .network import Network, Positions, ranges

Method = Literal["discontinuous", "continuous"]
Kernel = Callable[[np.ndarray], np.ndarray]  # of distances in bandwidths
_STEPS = 256  # in a bandwidth: the error is then under 0.1% of one incident's peak on ordinary streets
_FEWEST_STEPS = 64
_MOST_VALUES = 128_000_000  # half a gigabyte: a huge network gets fewer steps
_PAIRS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class _Routes:
    """How weight travels."""

    network: Network
    split: csr_matrix  # from `_splitting`
    bandwidth: float


def network_density(
    network: Network,
    incidents: Positions,
    weights: np.ndarray,
    samples: Positions,
    bandwidth: float,
    *,
    method: Method = "discontinuous",
    progress: Progress = silent,
) -> np.ndarray:
    """The weight for each metre of street, at each sample."""
    routes = _Routes(network, _splitting(network, method), bandwidth)
    piece, side = np.nonzero(network.degrees[network.ends] == 1)
    dead_ends = Positions(piece, side * network.lengths[piece])
    if method == "discontinuous" and len(dead_ends):
        # A route has the same share both ways, so what each incident loses can be sent out from the dead ends.
        spots, spot = distinct_points(np.column_stack([incidents.piece, incidents.offset]))
        at_spots = Positions(spots[:, 0].astype(int), spots[:, 1])
        lost = _spread(routes, dead_ends, np.ones(len(dead_ends)), at_spots, _tail, part(progress, 0, 0.4))
        weights = weights / np.maximum(1 - lost[spot], 1e-9)
    density = _spread(routes, incidents, weights, samples, _quartic, part(progress, 0.4, 1))
    # What the continuous kernel sends back can leave a trace below zero.
    return np.maximum(density, 0) / bandwidth


def _quartic(bandwidths: np.ndarray) -> np.ndarray:
    return 15 / 16 * np.maximum(1 - bandwidths**2, 0) ** 2


def _tail(bandwidths: np.ndarray) -> np.ndarray:
    """The quartic kernel's mass beyond this distance, on one side."""
    u = np.minimum(np.abs(bandwidths), 1)
    return (1 - u) ** 3 * (8 + 9 * u + 3 * u**2) / 16


def _spread(
    routes: _Routes, sources: Positions, weights: np.ndarray, samples: Positions, kernel: Kernel, progress: Progress
) -> np.ndarray:
    """At each sample, the sum over all routes from the sources of the weight that takes it, times the kernel."""
    network = routes.network
    ends = network.ends.size
    steps = int(np.clip(_MOST_VALUES // ends, _FEWEST_STEPS, _STEPS))
    step = routes.bandwidth / steps
    # By step and end of a piece: the weight that comes out there. The last rows take what has gone too far.
    arriving = np.zeros((steps + 2, ends), np.float32)
    for end, metres in _to_both_ends(network, sources):
        whole, rest = _in_steps(metres / step, steps)
        np.add.at(arriving, (whole, end), weights * (1 - rest))
        np.add.at(arriving, (whole + 1, end), weights * rest)

    # Weight that enters a piece comes out at its opposite end `delay` steps later, but for a `late` share.
    opposite = np.arange(ends) ^ 1
    delay, late = _in_steps(np.repeat(network.lengths, 2) / step, steps)
    # It crosses a piece that is shorter than a step partly within the same step. So what enters is the solution of
    # entering = split @ arriving + at_once @ entering.
    at_once = routes.split[:, opposite] @ diags(np.where(delay == 0, 1 - late, 0))
    solver = splu((identity(ends) - at_once).tocsc())

    density = _on_own_piece(routes, sources, weights, samples, kernel, progress)
    ways_to_samples = _to_both_ends(network, samples)
    for now in range(steps):
        progress(now / steps)
        entering = solver.solve(routes.split @ arriving[now].astype(float))
        for end, metres in ways_to_samples:
            reached = np.flatnonzero(entering[end])
            travelled = now / steps + metres[reached] / routes.bandwidth
            density[reached] += entering[end[reached]] * kernel(travelled)
        end = np.flatnonzero(entering)
        arriving[np.minimum(now + delay[end], steps), opposite[end]] += entering[end] * (1 - late[end])
        arriving[np.minimum(now + delay[end] + 1, steps), opposite[end]] += entering[end] * late[end]
    return density


def _to_both_ends(network: Network, positions: Positions) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each position's way back and its way on: the end of its piece, and the metres to there."""
    metres_left = np.maximum(network.lengths[positions.piece] - positions.offset, 0)
    return [(2 * positions.piece, positions.offset), (2 * positions.piece + 1, metres_left)]


def _in_steps(distance: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Whole steps, and the rest."""
    whole, rest = np.divmod(np.minimum(distance, most), 1)
    return whole.astype(int), rest


def _splitting(network: Network, method: Method) -> csr_matrix:
    """Ends x ends: the share of the weight that comes out of the column's end and goes into the row's."""
    degrees = network.degrees
    # Every end at a node gets the onward share, and then some is withheld from the end that the weight came by.
    if checked(method, Method) == "continuous":
        onward = 2 / degrees
        withheld = np.ones(len(degrees))
    else:
        onward = 1 / np.maximum(degrees - 1, 1)
        withheld = onward
    to_every_end = network.incidence.T @ diags(onward) @ network.incidence
    return (to_every_end - diags(withheld[network.ends.ravel()])).tocsr()


def _on_own_piece(
    routes: _Routes, sources: Positions, weights: np.ndarray, samples: Positions, kernel: Kernel, progress: Progress
) -> np.ndarray:
    """The part of the density that has passed no node."""
    lengths, bandwidth = routes.network.lengths, routes.bandwidth
    # The pieces are laid end to end on one scale, a metre apart, so that a search finds the sources near a sample.
    starts = np.cumsum(lengths + 1) - lengths
    stations, station = np.unique(starts[sources.piece] + sources.offset, return_inverse=True)
    weights = np.bincount(station, weights)
    piece_start = starts[samples.piece]
    first = np.searchsorted(stations, piece_start + np.maximum(samples.offset - bandwidth, -0.1))
    stop = np.searchsorted(stations, piece_start + np.minimum(samples.offset + bandwidth, lengths[samples.piece] + 0.1))

    density = np.zeros(len(samples))
    for batch in np.array_split(np.arange(len(samples)), 1 + (stop - first).sum() // _PAIRS_AT_ONCE):
        check_cancel(progress)
        member, rank = ranges(stop[batch] - first[batch])
        sample = batch[member]
        source = first[sample] + rank
        metres = stations[source] - piece_start[sample] - samples.offset[sample]
        density[batch] = np.bincount(member, weights[source] * kernel(metres / bandwidth), len(batch))
    return density
