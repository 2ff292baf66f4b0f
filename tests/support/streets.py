"""Street networks for tests, and their density worked out route by route."""

import numpy as np
import shapely

from crimedynamics.algorithms.core.records.incidents import Incidents


def street_grid(blocks, size=100, corner=(0, 0)):
    """A line for each side of each square block."""
    x, y = (size * axis.ravel() for axis in np.meshgrid(np.arange(blocks), np.arange(blocks + 1)))
    across = np.stack([np.column_stack([x, y]), np.column_stack([x + size, y])], axis=1)
    return shapely.linestrings(np.concatenate([across, across[:, :, ::-1]]) + corner)


def by_every_route(network, piece, offset, bandwidth, method):
    """One incident's density, as a function of a piece and metres along it. It follows each route in turn."""
    runs = []  # piece, where it sets off, its direction, the metres so far, and its weight

    def travel(piece, start, direction, metres, weight):
        runs.append((piece, start, direction, metres, weight))
        metres += network.lengths[piece] - start if direction > 0 else start
        if metres >= bandwidth:
            return
        side = int(direction > 0)
        ways = np.argwhere(network.ends == network.ends[piece, side]).tolist()
        for other, end in ways:
            back = [other, end] == [piece, side]
            share = 2 / len(ways) - back if method == "continuous" else 0 if back else 1 / (len(ways) - 1)
            if share:
                travel(other, end * network.lengths[other], 1 - 2 * end, metres, weight * share)

    travel(piece, offset, 1, 0, 1)
    travel(piece, offset, -1, 0, 1)

    def density(piece, along):
        total = 0 * along
        for start, direction, metres, weight in (run[1:] for run in runs if run[0] == piece):
            ahead = (along - start) * direction
            total += (
                (ahead >= 0)
                * weight
                * 15
                / 16
                / bandwidth
                * np.maximum(1 - ((metres + ahead) / bandwidth) ** 2, 0) ** 2
            )
        return total

    fine = (np.arange(5000) + 0.5) / 5000
    mass = sum(density(piece, fine * length).mean() * length for piece, length in enumerate(network.lengths))
    return lambda piece, along: density(piece, along) / (1 if method == "continuous" else mass)


def undated(xy, weights=None):
    """Incidents for a method that needs no dates."""
    return Incidents(xy=np.asarray(xy, float), times=np.full(len(xy), np.datetime64("NaT", "s")), weights=weights)
