"""Which zones persist or split as k grows, and how siblings differ: the paper's Table 1."""

from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Literal

import numpy as np

from .zones import Zoning, jaccard, shared_cells

# The paper judges all this by eye. These limits are ours, set by judgement.
ALIKE = 0.7  # the Jaccard overlap from which a zone counts as the same one
NEARLY_ALL = 0.9  # of the periods
_LEAST_INHERITANCE = 0.2  # of a zone's cells, for the zone of its letter to count as its parent
_MOST_OF_THE_DIFFERENCE = 0.75
_FEW_STEPS = 0.25
_LASTING_GAP = 0.2  # of the higher zone's median


@dataclass(frozen=True, kw_only=True)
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


@dataclass(frozen=True, kw_only=True)
class Siblings:
    """Two zones of one k with the same root."""

    k: int
    higher: int
    lower: int
    difference: Literal["stable", "passing", "mixed"]
    share_above: float  # of the steps, in which `higher` is above `lower`
    steps: np.ndarray  # those that make a passing difference, largest first


@dataclass(frozen=True)
class Lineage:
    """For each k after the first."""

    descents: list[Descent]
    siblings: list[Siblings]


def trace(zonings: list[Zoning]) -> Lineage:
    """Follow each zone from one k to the next."""
    lineage = Lineage([], [])
    roots = np.arange(zonings[0].k)
    for before, after in pairwise(zonings):
        shared = shared_cells(before.labels, after.labels, before.k, after.k)
        sizes = shared.sum(axis=0)
        overlaps = jaccard(shared)
        parents = shared.argmax(axis=0)
        namesakes = np.flatnonzero(np.diag(shared) >= _LEAST_INHERITANCE * sizes[: before.k])
        parents[namesakes] = namesakes
        roots = roots[parents]
        children = np.bincount(parents)
        for zone, parent in enumerate(parents.tolist()):
            overlap = overlaps[parent, zone]
            descent = Descent(
                k=after.k,
                zone=zone,
                parent_k=before.k,
                parent=parent,
                share=shared[parent, zone] / max(sizes[zone], 1),
                overlap=overlap,
                change="split" if children[parent] > 1 else "persists" if overlap >= ALIKE else "redrawn",
                root=int(roots[zone]),
            )
            lineage.descents.append(descent)
        for higher, lower in combinations(_high_to_low(after.centres), 2):
            if roots[higher] == roots[lower]:
                lineage.siblings.append(compare(after.centres, higher, lower))
    return lineage


def compare(centres: np.ndarray, higher: int, lower: int) -> Siblings:
    """Stable: one is above in nearly all steps. Passing: a quarter of the steps hold 3/4 of the squared difference.

    Where both hold, the usual gap decides: it is stable from a fifth of the higher zone's median.
    """
    gap = centres[higher] - centres[lower]
    share_above = float(np.mean(gap > 0))
    largest_first = np.argsort(-np.abs(gap), kind="stable")
    running = np.cumsum(gap[largest_first] ** 2)
    main_steps = largest_first[: np.searchsorted(running, _MOST_OF_THE_DIFFERENCE * running[-1]) + 1]
    in_few_steps = len(main_steps) <= max(_FEW_STEPS * len(gap), 1)
    lasting_gap = np.median(gap) >= _LASTING_GAP * np.median(centres[higher])
    stable = share_above >= NEARLY_ALL and (lasting_gap or not in_few_steps)
    passing = in_few_steps and not stable
    return Siblings(
        k=len(centres),
        higher=higher,
        lower=lower,
        difference="stable" if stable else "passing" if passing else "mixed",
        share_above=share_above,
        steps=main_steps if passing else main_steps[:0],
    )


def differ_in_level(centres: np.ndarray) -> bool:
    """Whether the curves, taken from high to low, each lie above the next nearly all the time."""
    return all(compare(centres, *pair).difference == "stable" for pair in pairwise(_high_to_low(centres)))


def _high_to_low(centres: np.ndarray) -> list[int]:
    return np.argsort(-centres.sum(axis=1).round(9), kind="stable").tolist()
