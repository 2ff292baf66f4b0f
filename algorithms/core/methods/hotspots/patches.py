"""Overlapping patches of ground or street, and the greedy choice of those that hold most.

A *spot* is the smallest unit of location: a small square of the lattice, or one incident on a street. A *patch* is a
set of spots: a square of three by three, or a piece of street. A *place* is one or more picked patches that touch.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely
from scipy import sparse

from ...progress import Progress, silent
from ...space import lattice
from ...space.network.snapping import Snapped

SIZE = 150.0  # metres: about one city block
_STEPS = 3  # a square slides by a third of its side, so that no grid line need split a street corner
_LONGEST = 4  # patches from one end of a place to the other: at 150 m, a walk of some seven minutes
_TOUCH_METRES = 0.05  # more than rounding leaves between shapes that share an edge
_FEWEST_INCIDENTS = 2  # in a patch: one incident makes no place
_LEAST_GROUND = 2 / 3  # that a piece of street counts for, or a stub at a junction would always win; chosen by eye
_ROUNDING = 1e-9


@dataclass(frozen=True, kw_only=True, eq=False)
class Patches:
    """The candidates from which places are made."""

    size: float  # a square's side, or the longest piece of street
    spot: np.ndarray  # of each incident
    cover: sparse.csr_matrix  # patches x spots: 1 for a spot in the patch, and 2 for one in its middle
    shape: Callable[[int], shapely.Geometry]
    ground: np.ndarray  # that each takes up, as a share of the most
    on_streets: bool = False

    @cached_property
    def holds(self) -> sparse.csr_matrix:
        """Patches x spots: 1 for a spot in the patch."""
        return self.cover.sign()

    @property
    def overlap(self) -> int:
        """About how many patches hold each spot."""
        return 1 if self.on_streets else _STEPS**2

    def by_spot(self, values: np.ndarray) -> np.ndarray:
        """Each spot's sum of a value that every incident has."""
        return np.bincount(self.spot, values, self.cover.shape[1])

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Each patch's sum of a value that every incident has."""
        return self.holds @ self.by_spot(values)

    def in_patches(self, shapes: np.ndarray) -> np.ndarray:
        """How many whole patches each shape is as large as."""
        return shapely.length(shapes) / self.size if self.on_streets else shapely.area(shapes) / self.size**2

    def take(self, which: np.ndarray) -> "Patches":
        """The same patches, for some of the incidents."""
        return replace(self, spot=self.spot[which])


def square_patches(xy: np.ndarray, size: float = SIZE) -> Patches:
    """Every square of this size that holds a point, among those that slide over the lattice."""
    step = size / _STEPS
    spots, spot = np.unique(lattice.square_keys(xy, step), return_inverse=True)
    # A spot lies in nine patches. Each is known by its south-west spot.
    offsets = lattice.block_offsets(np.arange(_STEPS))
    corners, patch = np.unique((spots[:, None] - offsets).ravel(), return_inverse=True)
    member = np.repeat(np.arange(len(spots)), len(offsets))
    is_middle = np.tile(offsets == np.median(offsets), len(spots))
    return Patches(
        size=size,
        spot=spot,
        cover=sparse.csr_matrix((1.0 + is_middle, (patch, member)), (len(corners), len(spots))),
        shape=lambda patch: lattice.squares(corners[patch], step, _STEPS),
        ground=np.ones(len(corners)),
    )


def street_patches(snapped: Snapped, size: float = SIZE) -> Patches:
    """Of the points that are not far. One on a junction lies on all its streets, and counts for the first picked."""
    cover = snapped.shares[~snapped.far].T.tocsr().sign()
    return Patches(
        size=size,
        spot=np.arange(cover.shape[1]),
        cover=cover,
        shape=snapped.network.lines.__getitem__,
        ground=np.maximum(snapped.network.lengths / size, _LEAST_GROUND),
        on_streets=True,
    )


@dataclass(frozen=True)
class Picked:
    """Places, in no order."""

    place: np.ndarray  # of each incident, or -1
    shapes: np.ndarray
    passed_over: bool  # whether some patch was not allowed


def pick_places(
    patches: Patches,
    *,
    counts: np.ndarray,
    weights: np.ndarray,
    past: np.ndarray,
    most: int,
    allowed: Callable[[np.ndarray], bool] = lambda spots: True,
    progress: Progress = silent,
) -> Picked:
    """Take the patch with most weight left for its ground, again and again, until there are `most` places.

    A patch joins the places that it touches, as far as they stay small. Ties go to the busier past, and then to the
    patch with most incidents in its middle.

    Parameters
    ----------
    counts, weights, past : numpy.ndarray
        For each row: its recent incidents, their weight, and its weight if it lies in the past.
    allowed : callable
        Whether a patch may be taken, from the spots that it would add.
    """
    by_spot = np.column_stack([patches.by_spot(values) for values in (counts, weights, past)])
    left = patches.holds @ by_spot
    count_left, weight_left, past_left = left.T  # views, which follow `left`
    centred = patches.cover @ by_spot[:, 0]
    patches_of_spots = patches.holds.tocsc()

    owner = np.full(len(by_spot), -1)  # of each spot: the last patch that its place took
    shapes: dict[int, shapely.Geometry] = {}
    candidates = np.arange(len(left))
    passed_over = False
    while True:
        candidates = candidates[(count_left[candidates] >= _FEWEST_INCIDENTS) & (weight_left[candidates] > _ROUNDING)]
        if not len(candidates):
            break
        progress(len(shapes) / (most + 1))
        score = weight_left[candidates] / patches.ground[candidates]
        tied = candidates[score >= score.max() * (1 - _ROUNDING)]
        best = int(tied[np.lexsort((centred[tied], past_left[tied].round(6)))[-1]])
        spots = patches.holds[best].indices
        spots = spots[owner[spots] < 0]
        shape, joined = _joined(patches.shape(best), shapes, _LONGEST * patches.size)
        if not joined and len(shapes) == most:
            break
        if not allowed(spots):
            candidates = candidates[candidates != best]
            passed_over = True
            continue
        taken = patches_of_spots[:, spots].tocoo()
        np.subtract.at(left, taken.row, by_spot[spots[taken.col]])
        owner[spots] = best
        for key in joined:
            owner[owner == key] = best
            del shapes[key]
        shapes[best] = shape

    place_of_spot = np.full(len(owner), -1)
    for place, key in enumerate(shapes):
        place_of_spot[owner == key] = place
    return Picked(place_of_spot[patches.spot], np.array([*map(_tidy, shapes.values())], object), passed_over)


def _joined(
    patch: shapely.Geometry, places: dict[int, shapely.Geometry], longest: float
) -> tuple[shapely.Geometry, list[int]]:
    """What is free of the patch, with the places that it joins; and the keys of those."""
    touches = shapely.dwithin([*places.values()], patch, _TOUCH_METRES)
    near = [key for key, touching in zip(places, touches) if touching]
    for key in near:
        patch = patch.difference(places[key])
    joined = []
    for key in near:
        both = patch.union(places[key])
        if 2 * shapely.minimum_bounding_radius(both) <= longest:
            patch = both
            joined.append(key)
    return patch, joined


def _tidy(shape: shapely.Geometry) -> shapely.Geometry:
    return shapely.line_merge(shape) if shapely.get_dimensions(shape) == 1 else shape.simplify(0)
