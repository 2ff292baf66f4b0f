"""The stepwise choice of features for the regression of rates (Niu and others 2019, Table 2).

Start with every feature one period back, and drop the weakest until all have p <= 0.05. Then add those two back, and
three, and prune again. A deeper model is kept only if it lowers BIC on the same rows.
"""

from dataclasses import dataclass

import numpy as np

from ...progress import Progress, silent
from ...stats.significance import LEVEL
from .yearly import History, Regression, Term

# Both as in the paper.
_DEEPEST = 3
_RECONSIDER = 0.1  # a term dropped with p below this gets another chance at the next depth


@dataclass(frozen=True)
class Step:
    depth: int
    dropped: Term | None  # None where the step added a period's features
    dropped_p: float
    model: Regression


def choose(
    history: History, clustered: bool = True, progress: Progress = silent
) -> tuple[Regression | None, list[Step]]:
    """The chosen model and each step to it; None if not even the area's own last rate can be fitted."""
    own, steps = Term("own", 1), []
    if own not in history.estimable((own,), history.targets(1)):
        return None, []
    best: Regression | None = None
    waiting: tuple[Term, ...] = ()
    for depth in range(1, _DEEPEST + 1):
        targets = history.targets(depth)
        if not history.reaches_back(depth) or not len(targets):
            break
        added = [Term("own", depth), Term("neighbours", depth)] if history.neighbours.nnz else [Term("own", depth)]
        added += [Term("census", depth, field) for field in history.census]
        terms = history.estimable((*(best.terms if best else ()), *waiting, *added), targets)
        if own not in terms or (best and not set(best.terms) < set(terms)):
            break
        complete = ~np.isnan(history.design(terms, targets)).any(axis=(1, 2))
        dropped, dropped_p, waiting = None, np.nan, ()
        while True:
            progress((depth - 1) / _DEEPEST)
            model = history.fit(terms, targets, clustered, complete)
            steps.append(Step(depth, dropped, dropped_p, model))
            # The area's own last rate stays: without it, every area could get the same forecast by a chance p-value.
            dropped, dropped_p = max(zip(terms, model.p[1:]), key=lambda pair: -1 if pair[0] == own else pair[1])
            if dropped == own or dropped_p <= LEVEL:
                break
            terms = tuple(term for term in terms if term != dropped)
            if dropped_p < _RECONSIDER:
                waiting += (dropped,)
        if best is None or model.bic < history.fit(best.terms, targets, False, complete).bic:
            best = model
        else:
            break
    terms = best.terms if best else (own,)
    return history.fit(terms, history.targets(max(term.lag for term in terms)), clustered), steps
