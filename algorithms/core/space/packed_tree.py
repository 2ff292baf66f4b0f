"""An R-tree packed from all its points at once, by sort-tile-recursive (Leutenegger, Lopez and Edgington, 1997)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Level:
    """The entries of one level. In `order`, each run of as many as a node holds is one node."""

    boxes: np.ndarray  # west, east, south and north, in single precision
    order: np.ndarray


def packed_levels(xy: np.ndarray, node_size: int) -> Iterator[Level]:
    """From the points up. The entries of each further level are the nodes of the one below; the last is one node."""
    boxes = np.repeat(xy.astype(np.float32, copy=False), 2, axis=1)
    np.nextafter(boxes, np.array([-np.inf, np.inf, -np.inf, np.inf], np.float32), out=boxes)  # to hold the exact point
    while True:
        order = _tiled(boxes[:, 0], boxes[:, 2], node_size)
        yield Level(boxes, order)
        if len(boxes) <= node_size:
            return
        starts = np.arange(0, len(boxes), node_size)
        outermost = (np.minimum, np.maximum, np.minimum, np.maximum)
        boxes = np.column_stack([edge.reduceat(boxes[order, at], starts) for at, edge in enumerate(outermost)])


def _tiled(x: np.ndarray, y: np.ndarray, node_size: int) -> np.ndarray:
    """Strips from west to east, each from south to north, with as many nodes in a strip as there are strips."""
    order = np.argsort(x)
    strip_size = node_size * int(np.ceil(np.sqrt(len(x) / node_size)))
    for start in range(0, len(x), strip_size):
        strip = order[start : start + strip_size]
        strip[:] = strip[np.argsort(y[strip])]
    return order
