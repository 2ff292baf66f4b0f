"""Overlapping patches of ground or street, and the greedy choice of those that hold most."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import shapely
from scipy import sparse

from ...progress import Progress, silent
from ...space.network.snapping import Snapped

_STEPS = 3  # a square slides by a third of its side, so that no grid line need split a street corner
_ROW = 2**32
_LONGEST = 4  # patches from one end of a place to the other: at 150 m, a walk of some seven minutes
_TOUCH_METRES = 0.05
FEWEST = 2  # incidents in a patch


@dataclass(frozen=True, eq=False)
class Patches:
    size: float  # a square's side, or the longest piece of street
    spot: np.ndarray  # of each incident
    cover: sparse.csr_matrix  # patches x spots: 1 for a spot in the patch, and 2 for one in its middle
    shape: Callable[[int], shapely.Geometry]
    ground: np.ndarray  # that each takes up, as a share of the most
    on_streets: bool = False

    @property
    def overlap(self) -> int:
        """About how many patches hold each spot."""
        return 1 if self.on_streets else _STEPS**2

    def by_spot(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.spot, values, self.cover.shape[1])


def square_patches(xy: np.ndarray, size: float) -> Patches:
    step = size / _STEPS
    column, row = np.floor(np.round(xy, 3) / step).astype(np.int64).T
    spots, spot = np.unique(row * _ROW + column, return_inverse=True)
    around = (np.arange(_STEPS)[:, None] * _ROW + np.arange(_STEPS)).ravel()
    corners, patch = np.unique((spots[:, None] - around).ravel(), return_inverse=True)
    middle = np.tile(1.0 + (around == np.median(around)), len(spots))
    cover = sparse.csr_matrix((middle, (patch, np.repeat(np.arange(len(spots)), len(around)))))

    def shape(patch: int) -> shapely.Polygon:
        south = (corners[patch] + _ROW // 2) // _ROW
        west = corners[patch] - south * _ROW
        return shapely.box(*(step * np.array([west, south, west + _STEPS, south + _STEPS])))

    return Patches(size, spot, cover, shape, np.ones(len(corners)))


def street_patches(snapped: Snapped, size: float) -> Patches:
    """Of the points that are not far. One on a junction lies on all its streets, and counts for the first picked."""
    cover = snapped.shares[~snapped.far].T.tocsr().sign()
    ground = np.maximum(snapped.network.lengths / size, 2 / 3)  # or a stub at a junction would always win
    return Patches(size, np.arange(cover.shape[1]), cover, snapped.network.lines.__getitem__, ground, on_streets=True)


def pick_places(
    patches: Patches, counts: np.ndarray, weights: np.ndarray, past: np.ndarray, most: int, progress: Progress = silent
) -> tuple[np.ndarray, np.ndarray]:
    """Each incident's place or -1, and the places' shapes. The three arrays have a value for each incident.

    The patch with most weight not yet taken, for its ground, comes next, and ties go to the busier past. It joins the
    places that it touches, as far as they stay small. The picking ends where it would start one place too many.
    """
    inside, left = patches.cover.sign(), np.column_stack([patches.by_spot(one) for one in (counts, weights, past)])
    by_spot, held = inside.tocsc(), inside @ left
    centred = patches.cover @ left[:, 0]
    owner = np.full(len(left), -1)
    shapes: dict[int, shapely.Geometry] = {}
    open_patches = np.flatnonzero(held[:, 0] >= FEWEST)
    while len(open_patches := open_patches[(held[open_patches, 0] >= FEWEST) & (held[open_patches, 1] > 1e-9)]):
        progress(len(shapes) / (most + 1))
        score = held[open_patches, 1] / patches.ground[open_patches]
        tied = open_patches[score >= score.max() * (1 - 1e-9)]
        best = int(tied[np.lexsort((centred[tied], held[tied, 2].round(6)))[-1]])
        shape, joined = _joined(patches.shape(best), shapes, _LONGEST * patches.size)
        if not joined and len(shapes) == most:
            break
        spots = inside[best].indices
        spots = spots[owner[spots] < 0]
        held -= by_spot[:, spots] @ left[spots]
        owner[spots] = best
        owner[np.isin(owner, joined)] = best
        shapes = {key: other for key, other in shapes.items() if key not in joined} | {best: shape}
    place = np.full(len(owner), -1)
    for index, key in enumerate(shapes):
        place[owner == key] = index
    return place[patches.spot], np.array([*map(_tidy, shapes.values())], object)


def _joined(
    patch: shapely.Geometry, places: dict[int, shapely.Geometry], longest: float
) -> tuple[shapely.Geometry, list[int]]:
    """What is free of the patch, with the places that it joins."""
    near = [key for key, touches in zip(places, shapely.dwithin([*places.values()], patch, _TOUCH_METRES)) if touches]
    for key in near:
        patch = patch.difference(places[key])
    joined = []
    for key in near:
        if 2 * shapely.minimum_bounding_radius(both := patch.union(places[key])) <= longest:
            patch = both
            joined.append(key)
    return patch, joined


def _tidy(shape: shapely.Geometry) -> shapely.Geometry:
    return shapely.line_merge(shape) if shapely.get_dimensions(shape) == 1 else shape.simplify(0)
