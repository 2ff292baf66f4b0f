"""The lines of a flow map."""

import numpy as np
import shapely

_STEPS = np.linspace(0, 1, 17)
_BEND = 0.16  # how far the curve's control point lies to the side, as a share of the length; by eye
MOST_ARROWS = 120  # by eye on The Hague: more cannot be told apart


def arcs(centres: np.ndarray, origin: np.ndarray, destination: np.ndarray) -> np.ndarray:
    """A curve from centre to centre that keeps to the right, so that opposite flows part. Within a zone, a loop."""
    places = centres @ [1, 1j]  # as complex numbers, where times 1j is a quarter turn
    start, end = places[origin, None], places[destination, None]
    curves = start + (end - start) * (_STEPS - 2j * _BEND * _STEPS * (1 - _STEPS))
    radius = (np.ptp(centres, axis=0).max() or 1000) / np.sqrt(len(centres)) / 8
    within = origin == destination
    curves[within] += 1j * radius * (1 - np.exp(2j * np.pi * _STEPS))
    return shapely.linestrings(np.stack([curves.real, curves.imag], axis=-1))


def strongest(trips: np.ndarray, most: int = MOST_ARROWS) -> np.ndarray:
    """Which flows to draw: up to `most` of the largest. Equal flows stay together, unless that leaves too few."""
    order = np.argsort(-trips, kind="stable")
    shown = trips > (trips[order[most]] if len(trips) > most else 0)
    if shown.sum() < most / 10:
        shown[order[:most]] = trips[order[:most]] > 0
    return shown
