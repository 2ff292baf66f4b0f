"""The stepwise choice of features for the regression of rates (Niu and others 2019, Table 2).

Start with every feature one period back, and drop the weakest until all have p <= 0.05. Then add those two back, and
three, and prune again. A deeper model is kept only if it lowers BIC on the same rows.
"""

from dataclasses import dataclass

import numpy as np

from ...progress import Progress, part, silent
from ...stats.significance import LEVEL
from .yearly import History, Regression, Term

# Both as in the paper.
_DEEPEST = 3
_RECONSIDER = 0.1  # a term dropped with p below this gets another chance at the next depth
# It is never dropped: without it, a chance p-value could give every area the same forecast.
_LAST_RATE = Term("own", 1)


@dataclass(frozen=True)
class Step:
    """One model on the way."""

    depth: int  # periods looked back
    dropped: Term | None  # None where the step added a period's features
    dropped_p: float
    model: Regression


@dataclass(frozen=True)
class Selection:
    """The chosen model, and each step to it."""

    model: Regression | None  # None if not even the area's own last rate can be fitted
    steps: list[Step]


def choose(history: History, clustered: bool = True, progress: Progress = silent) -> Selection:
    """Choose the terms, and fit them on all the periods that they reach."""
    if _LAST_RATE not in history.estimable((_LAST_RATE,), history.targets(1)):
        return Selection(None, [])
    steps: list[Step] = []
    chosen: tuple[Term, ...] = ()
    near_misses: list[Term] = []
    for depth in range(1, _DEEPEST + 1):
        targets = history.targets(depth)
        if not history.reaches_back(depth) or not len(targets):
            break
        candidates = history.estimable((*chosen, *near_misses, *_features(history, depth)), targets)
        if _LAST_RATE not in candidates or not set(chosen) < set(candidates):
            break

        complete = ~np.isnan(history.design(candidates, targets)).any(axis=(1, 2))
        stage = part(progress, (depth - 1) / _DEEPEST, depth / _DEEPEST)
        pruning = _prune(history, candidates, depth, complete, clustered, stage)
        steps += pruning
        near_misses = [step.dropped for step in pruning if step.dropped and step.dropped_p < _RECONSIDER]
        deeper = pruning[-1].model
        if chosen and not deeper.bic < history.fit(chosen, targets, False, complete).bic:
            break
        chosen = deeper.terms
    chosen = chosen or (_LAST_RATE,)
    targets = history.targets(max(term.lag for term in chosen))
    return Selection(history.fit(chosen, targets, clustered), steps)


def _features(history: History, lag: int) -> list[Term]:
    neighbours = [Term("neighbours", lag)] if history.neighbours.nnz else []
    return [Term("own", lag), *neighbours, *(Term("census", lag, field) for field in history.census)]


def _prune(
    history: History, terms: tuple[Term, ...], depth: int, areas: np.ndarray, clustered: bool, progress: Progress
) -> list[Step]:
    """Backward elimination: fit, drop the term with the largest p, and fit again, until all are significant."""
    steps = []
    dropped, dropped_p = None, np.nan
    while True:
        progress(0)
        model = history.fit(terms, history.targets(depth), clustered, areas)
        steps.append(Step(depth, dropped, dropped_p, model))
        p_of = {term: p for term, p in zip(terms, model.p[1:]) if term != _LAST_RATE}
        dropped = max(p_of, key=p_of.__getitem__, default=None)
        if dropped is None or p_of[dropped] <= LEVEL:
            return steps
        dropped_p = p_of[dropped]
        terms = tuple(term for term in terms if term != dropped)
