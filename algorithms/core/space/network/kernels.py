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
from typing import Literal

import numpy as np
from scipy.sparse import csr_matrix, diags, identity
from scipy.sparse.linalg import splu

from ...choices import checked
from ...progress import Progress, check_cancel, part, silent
from .network import Network, ranges

Method = Literal["discontinuous", "continuous"]
Positions = tuple[np.ndarray, np.ndarray]  # pieces, and metres from their starts
Kernel = Callable[[np.ndarray], np.ndarray]  # of distances in bandwidths
_STEPS = 256  # in a bandwidth: the error is then under 0.1% of one incident's peak on ordinary streets
_FEWEST_STEPS, _MOST_VALUES = 64, 128_000_000  # fewer steps keep a huge network within memory
_PAIRS_AT_ONCE = 2_000_000


def network_density(
    network: Network,
    incidents: Positions,
    weights: np.ndarray,
    samples: Positions,
    bandwidth: float,
    method: Method = "discontinuous",
    progress: Progress = silent,
) -> np.ndarray:
    """The weight for each metre of street, at each sample."""
    split = _splitting(network, method)
    piece, side = np.nonzero(network.degrees[network.ends] == 1)
    if method == "discontinuous" and len(piece):
        # A route has the same share both ways, so what each incident loses can be sent out from the dead ends.
        dead_ends, ones = (piece, side * network.lengths[piece]), np.ones(len(piece))
        spots, spot = np.unique(incidents[0] + 1j * incidents[1], return_inverse=True)
        at = spots.real.astype(int), spots.imag
        lost = _spread(network, split, dead_ends, ones, at, bandwidth, _tail, part(progress, 0, 0.4))
        weights = weights / np.maximum(1 - lost[spot], 1e-9)
    density = _spread(network, split, incidents, weights, samples, bandwidth, _quartic, part(progress, 0.4, 1))
    # What the continuous kernel sends back can leave a trace below zero.
    return np.maximum(density, 0) / bandwidth


def _quartic(bandwidths: np.ndarray) -> np.ndarray:
    return 15 / 16 * np.maximum(1 - bandwidths**2, 0) ** 2


def _tail(bandwidths: np.ndarray) -> np.ndarray:
    """The quartic kernel's mass beyond this distance, on one side."""
    u = np.minimum(np.abs(bandwidths), 1)
    return (1 - u) ** 3 * (8 + 9 * u + 3 * u**2) / 16


def _spread(
    network: Network,
    split: csr_matrix,
    sources: Positions,
    weights: np.ndarray,
    samples: Positions,
    bandwidth: float,
    kernel: Kernel,
    progress: Progress,
) -> np.ndarray:
    """At each sample, the sum over all routes from the sources of the weight that takes it, times the kernel."""
    ends = network.ends.size
    steps = int(np.clip(_MOST_VALUES // ends, _FEWEST_STEPS, _STEPS))
    step = bandwidth / steps
    # By step and end of a piece: the weight that comes out there. The last rows take what has gone too far.
    arriving = np.zeros((steps + 2, ends), np.float32)
    for end, metres in _to_both_ends(network, sources):
        whole, rest = _in_steps(metres / step, steps)
        np.add.at(arriving, (whole, end), weights * (1 - rest))
        np.add.at(arriving, (whole + 1, end), weights * rest)

    opposite = np.arange(ends) ^ 1
    delay, late = _in_steps(np.repeat(network.lengths, 2) / step, steps)
    # Weight crosses a piece that is shorter than a step partly within the same step.
    at_once = split[:, opposite] @ diags(np.where(delay == 0, 1 - late, 0))
    solver = splu((identity(ends) - at_once).tocsc())
    density = _on_own_piece(network, sources, weights, samples, bandwidth, kernel, progress)
    sampled = _to_both_ends(network, samples)
    for now in range(steps):
        progress(now / steps)
        entering = solver.solve(split @ arriving[now].astype(float))
        for end, metres in sampled:
            reached = np.flatnonzero(entering[end])
            density[reached] += entering[end[reached]] * kernel(now / steps + metres[reached] / bandwidth)
        end = np.flatnonzero(entering)
        arriving[np.minimum(now + delay[end], steps), opposite[end]] += entering[end] * (1 - late[end])
        arriving[np.minimum(now + delay[end] + 1, steps), opposite[end]] += entering[end] * late[end]
    return density


def _to_both_ends(network: Network, positions: Positions) -> list[tuple[np.ndarray, np.ndarray]]:
    piece, offset = positions
    return [(2 * piece, offset), (2 * piece + 1, np.maximum(network.lengths[piece] - offset, 0))]


def _in_steps(distance: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Whole steps, and the rest."""
    whole, rest = np.divmod(np.minimum(distance, most), 1)
    return whole.astype(int), rest


def _splitting(network: Network, method: Method) -> csr_matrix:
    """Ends x ends: the share of the weight that comes out of the column's end and goes into the row's."""
    degrees = network.degrees
    if checked(method, Method) == "continuous":
        onward, withheld = 2 / degrees, np.ones(len(degrees))
    else:
        onward = withheld = 1 / np.maximum(degrees - 1, 1)
    return (network.incidence.T @ diags(onward) @ network.incidence - diags(withheld[network.ends.ravel()])).tocsr()


def _on_own_piece(
    network: Network,
    sources: Positions,
    weights: np.ndarray,
    samples: Positions,
    bandwidth: float,
    kernel: Kernel,
    progress: Progress,
) -> np.ndarray:
    """The part of the density that has passed no node."""
    starts = np.cumsum(network.lengths + 1) - network.lengths
    stations, station = np.unique(starts[sources[0]] + sources[1], return_inverse=True)
    weights = np.bincount(station, weights)
    piece, offset = samples
    first = np.searchsorted(stations, starts[piece] + np.maximum(offset - bandwidth, -0.1))
    stop = np.searchsorted(stations, starts[piece] + np.minimum(offset + bandwidth, network.lengths[piece] + 0.1))
    density = np.zeros(len(piece))
    for batch in np.array_split(np.arange(len(piece)), 1 + (stop - first).sum() // _PAIRS_AT_ONCE):
        check_cancel(progress)
        member, rank = ranges(stop[batch] - first[batch])
        sample = batch[member]
        near = first[sample] + rank
        values = weights[near] * kernel((stations[near] - starts[piece[sample]] - offset[sample]) / bandwidth)
        density[batch] = np.bincount(member, values, len(batch))
    return density
