"""Which zones persist or split as k grows, and how siblings differ: the paper's Table 1."""

from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Literal

import numpy as np

from .zones import Zoning, jaccard, shared_cells

ALIKE = 0.7  # the Jaccard overlap from which a zone counts as the same one
NEARLY_ALL = 0.9  # of the periods


@dataclass(frozen=True)
class Descent:
    """Where a zone comes from. Its parent is the zone of its letter at the k before.

    If the letter is new, or that zone holds under a fifth of its cells, it is the zone that holds most of them.
    """

    k: int
    zone: int
    parent_k: int
    parent: int
    share: float  # of its cells that come from the parent
    overlap: float  # Jaccard's, with the parent
    change: Literal["persists", "split", "redrawn"]
    root: int  # its ancestor at the smallest k


@dataclass(frozen=True)
class Siblings:
    """Two zones of one k with the same root."""

    k: int
    higher: int
    lower: int
    difference: Literal["stable", "passing", "mixed"]
    share_above: float  # of the steps, in which `higher` is above `lower`
    steps: np.ndarray  # those that make a passing difference, largest first


def trace(zonings: list[Zoning]) -> tuple[list[Descent], list[Siblings]]:
    descents, siblings, roots = [], [], np.arange(zonings[0].k)
    for before, after in pairwise(zonings):
        shared = shared_cells(before.labels, after.labels, before.k, after.k)
        parents, alike = shared.argmax(axis=0), jaccard(shared)
        keepers = np.flatnonzero(np.diag(shared) >= 0.2 * shared.sum(axis=0)[: before.k])
        parents[keepers] = keepers
        roots, children = roots[parents], np.bincount(parents)
        for zone, parent in enumerate(parents.tolist()):
            share, overlap = shared[parent, zone] / max(shared[:, zone].sum(), 1), alike[parent, zone]
            descents.append(
                Descent(
                    after.k, zone, before.k, parent, share, overlap,
                    "split" if children[parent] > 1 else "persists" if overlap >= ALIKE else "redrawn",
                    int(roots[zone]),
                )
            )  # fmt: skip
        pairs = combinations(np.argsort(-after.centres.sum(axis=1), kind="stable").tolist(), 2)
        siblings += [compare(after.centres, *pair) for pair in pairs if roots[pair[0]] == roots[pair[1]]]
    return descents, siblings


def compare(centres: np.ndarray, higher: int, lower: int) -> Siblings:
    """Stable: one is above in nearly all steps. Passing: a quarter of the steps hold 3/4 of the squared difference.

    Where both hold, the usual gap decides: it is stable from a fifth of the higher zone's median.
    """
    gap = centres[higher] - centres[lower]
    share_above = float(np.mean(gap > 0))
    largest = np.argsort(-np.abs(gap), kind="stable")
    running = np.cumsum(gap[largest] ** 2)
    few = largest[: np.searchsorted(running, 0.75 * running[-1]) + 1]
    passing = len(few) <= max(len(gap) / 4, 1)
    if share_above >= NEARLY_ALL and (not passing or np.median(gap) >= 0.2 * np.median(centres[higher])):
        return Siblings(len(centres), higher, lower, "stable", share_above, few[:0])
    return Siblings(
        len(centres), higher, lower, "passing" if passing else "mixed", share_above, few if passing else few[:0]
    )


def differ_in_level(centres: np.ndarray) -> bool:
    """Whether the curves, taken from high to low, each lie above the next nearly all the time."""
    order = np.argsort(-centres.sum(axis=1), kind="stable").tolist()
    return all(compare(centres, *pair).difference == "stable" for pair in pairwise(order))
