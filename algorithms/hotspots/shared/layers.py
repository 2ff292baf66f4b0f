"""What this group's layers share."""

from dataclasses import replace

import numpy as np

from ...core.space.distinct_names import told_apart
from ...core.space.naming import Gazetteer


def place_names(gazetteer: Gazetteer, shapes: np.ndarray, doubtful: np.ndarray) -> list[str]:
    """A place that is mostly a default point with no address is not named after the addresses of other incidents."""
    names = [gazetteer.name(shape) for shape in shapes]
    points = gazetteer.incidents()
    if points is not None and points.addresses is not None:
        bare = replace(points, addresses=None)
        by_position = replace(gazetteer, incidents=lambda: bare)
        for place in np.flatnonzero(doubtful):
            has_address = points.addresses.codes[gazetteer.incidents_at(shapes[place])] >= 0
            if 2 * has_address.sum() < len(has_address):
                names[place] = by_position.name(shapes[place])
    return told_apart(names, shapes)
