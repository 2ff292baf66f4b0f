"""Beats that were redrawn. Where areas come from a column, new borders look like a rise here and a fall there."""

import numpy as np

_SPOTS_ACROSS = 400  # the middle four fifths of the town, so a spot is some tens of metres wide
_BLOCKS_ACROSS = 60  # some hundreds of metres each, so that most of a beat's blocks have incidents in any year
# An area is redrawn when this share of its spots, and at least so many, changed hands on balance. Chosen by eye on
# Atlanta, which moved its beats in March 2019.
_LEAST_SHARE, _FEWEST_SPOTS = 0.15, 4


def redrawn_areas(xy: np.ndarray, area: np.ndarray, is_later: np.ndarray, areas: int) -> np.ndarray:
    """Which areas gained or lost ground between two periods.

    Only spots with incidents in both periods can tell. In each period an area holds a spot by its share of the spot's
    incidents. Miscoded rows move spots both ways, and cancel.

    Parameters
    ----------
    xy, area, is_later : numpy.ndarray
        For each incident of the two periods: its location in any unit, its area or a negative number, and its period.
    areas : int
        How many there are.
    """
    usable = np.isfinite(xy[:, 0]) & (area >= 0)
    xy, area, is_later = xy[usable], area[usable], is_later[usable]
    if not len(xy):
        return np.zeros(areas, bool)
    spot = _squares(xy, _SPOTS_ACROSS)
    earlier_size, later_size = np.bincount(spot, ~is_later), np.bincount(spot, is_later)
    in_both = ((earlier_size > 0) & (later_size > 0))[spot]
    share_of_spot = in_both / np.where(is_later, later_size[spot], earlier_size[spot])
    held_earlier = np.bincount(area, share_of_spot * ~is_later, areas)
    held_later = np.bincount(area, share_of_spot * is_later, areas)

    changed_hands = np.abs(held_later - held_earlier)
    return changed_hands >= np.maximum(_FEWEST_SPOTS, _LEAST_SHARE * np.maximum(held_earlier, held_later))


def was_renumbered(xy: np.ndarray, is_own: np.ndarray, is_silent: np.ndarray) -> bool:
    """Whether other areas took on at least half of an area's incidents, on its own ground, while it had none.

    Parameters
    ----------
    xy, is_own, is_silent : numpy.ndarray
        For each incident: its location in any unit, whether it is the area's, and whether it is of the silent time.
    """
    located = np.isfinite(xy[:, 0])
    is_own, is_silent = is_own[located] & ~is_silent[located], is_silent[located]
    others_while_active = ~is_own & ~is_silent
    if not is_own.any() or not others_while_active.any():
        return False
    block = _squares(xy[located], _BLOCKS_ACROSS)
    on_its_ground = np.isin(block, block[is_own])
    growth = is_silent.sum() / others_while_active.sum()
    taken_on = (on_its_ground & is_silent).sum() - growth * (on_its_ground & others_while_active).sum()
    return bool(taken_on >= growth * is_own.sum() / 2 > 0)


def _squares(xy: np.ndarray, across: int) -> np.ndarray:
    """Each point's square, numbered from 0. So many span the middle four fifths of the points."""
    low, high = np.quantile(xy, [0.1, 0.9], axis=0)
    column, row = np.floor((xy - low) / np.where(high > low, high - low, 1) * across).T
    return np.unique(column * (np.ptp(row) + 1) + row, return_inverse=True)[1]
