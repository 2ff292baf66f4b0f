"""Areas or cells in order of rank, with adjoining cells joined into one place."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from .places import adjoining


@dataclass(frozen=True)
class RankedPlaces:
    """Places, the highest in rank first. `Areas.place_names` names them."""

    members: list[np.ndarray]  # the positions of each place's areas, in order of rank

    def __len__(self) -> int:
        return len(self.members)

    @property
    def leaders(self) -> np.ndarray:
        """The area that ranks highest in each place."""
        return np.array([areas[0] for areas in self.members], int)

    @property
    def sizes(self) -> np.ndarray:
        """How many areas each place holds."""
        return np.array([len(areas) for areas in self.members], int)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Each place's sum of a value that every area has."""
        return np.array([values[areas].sum(axis=0) for areas in self.members])

    def first(self, most: int) -> "RankedPlaces":
        """At most so many of the leading places."""
        return RankedPlaces(self.members[:most])

    def by_total(self, values: np.ndarray) -> "RankedPlaces":
        """The same places, ranked again by their totals. Ties keep their order."""
        return RankedPlaces(sorted(self.members, key=lambda areas: -values[areas].sum()))

    def shapes(self, area_shapes: np.ndarray) -> np.ndarray:
        """One shape for each place, from the shapes of all areas."""
        shapes = np.empty(len(self), object)
        for place, areas in enumerate(self.members):
            shapes[place] = area_shapes[areas[0]] if len(areas) == 1 else shapely.union_all(area_shapes[areas])
        return shapes


def ranked_places(ranked: np.ndarray, cells: np.ndarray | None, tiers: Sequence[int] | None = None) -> RankedPlaces:
    """Join adjoining cells into places. A place ranks where its best cell does.

    Parameters
    ----------
    ranked : numpy.ndarray
        The positions of the areas that matter, the highest in rank first.
    cells : numpy.ndarray or None
        The shapes of all cells of a grid. With None the areas have names of their own, and none is joined.
    tiers : sequence of int, optional
        Where in `ranked` each tier ends, such as the firm cells and then the likely ones. Cells join only within
        their tier, and those after the last tier stay single. By default all cells are one tier.
    """
    place = np.arange(len(ranked))
    if cells is not None:
        stops = [len(ranked)] if tiers is None else list(tiers)
        for start, stop in zip([0, *stops], stops):
            place[start:stop] = start + adjoining(cells[ranked[start:stop]])
    by_place = np.argsort(place, kind="stable")
    boundaries = np.flatnonzero(np.diff(place[by_place])) + 1
    return RankedPlaces(np.split(ranked[by_place], boundaries) if len(ranked) else [])
