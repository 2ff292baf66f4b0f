"""Standard errors of a trip model, with the degrees of freedom of their intervals."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...stats.jackknife import jackknife_covariance, leave_one_out_changes
from ...stats.significance import t_quantile
from .design import PairDesign
from .flows import Trips

Errors = Literal["robust", "origin", "pair", "poisson", "offender"]


@dataclass(frozen=True)
class StandardErrors:
    """For each term."""

    se: np.ndarray
    dof: np.ndarray  # of its t interval


def standard_errors(
    design: PairDesign, trips: Trips, mean: np.ndarray, covariance: np.ndarray, kind: Errors
) -> StandardErrors:
    """Each term's standard error and degrees of freedom. `design` has any zone effects projected out.

    With H the information and H^-1 = `covariance`:
    poisson: H^-1.
    pair: H^-1 X' diag((y - mean)^2) X H^-1.
    origin, offender: the sum of the squared changes in the estimate on leaving out each group, by one Newton step
    (the cluster jackknife). A few large groups then widen the interval, where the plain sandwich is too narrow.
    robust: for each term, the widest of the jackknives by origin, by destination and by offender. Real zones differ
    in ways that no factor holds, which only the jackknife over the factor's own end can see.
    """
    exact = np.full(design.terms, np.inf)
    if kind == "poisson":
        return StandardErrors(np.sqrt(np.diag(covariance)), exact)
    if kind == "pair":
        sandwich = covariance @ design.information((trips.matrix - mean) ** 2) @ covariance
        return StandardErrors(np.sqrt(np.maximum(np.diag(sandwich), 0)), exact)
    changes = []
    if kind != "origin" and trips.has_offenders:
        changes.append(_by_offender(design, trips, covariance))
    if kind == "robust" or not changes:
        changes.append(_by_origin(design, trips.matrix, mean))
    if kind == "robust":
        changes.append(_by_origin(design.reversed(), trips.matrix.T, mean.T))
    jackknives = [_from_changes(each, covariance) for each in changes]
    se = np.array([each.se for each in jackknives])
    dof = np.array([each.dof for each in jackknives])
    margins = np.nan_to_num(se * t_quantile(np.minimum(dof, 1e9)), nan=-1)
    widest = margins.argmax(axis=0), np.arange(design.terms)
    # With too few offenders or origins there is no interval, whatever the other groups say.
    return StandardErrors(np.where(np.isnan(se[0]), np.nan, se[widest]), dof[widest])


def _from_changes(changes: np.ndarray, covariance: np.ndarray) -> StandardErrors:
    """`changes` is groups x terms: how the estimates move when each group is left out."""
    if len(changes) < 3:
        return StandardErrors(np.full(len(covariance), np.nan), np.full(len(covariance), np.inf))
    variance = np.diag(jackknife_covariance(changes, small_sample=False))
    # Satterthwaite's degrees of freedom: as many as there are groups if their changes are normal, few if one rules.
    dof = 3 * variance**2 / np.maximum((changes**4).sum(axis=0), 1e-300)
    # Groups can agree by chance, but trips are never less variable than Poisson counts.
    return StandardErrors(np.sqrt(np.maximum(variance, np.diag(covariance))), np.clip(dof, 2, len(changes) - 1))


def _by_origin(design: PairDesign, flows: np.ndarray, mean: np.ndarray) -> np.ndarray:
    active = mean.sum(axis=1) > 1e-30
    scores = design.sums_by_origin(flows - mean)[active]
    return leave_one_out_changes(scores, design.information_by_origin(mean)[active])


def _by_offender(design: PairDesign, trips: Trips, covariance: np.ndarray) -> np.ndarray:
    # Trips of unknown offenders from one zone may be one person's.
    group = np.unique(np.where(trips.offender < 0, -1 - trips.origin, trips.offender), return_inverse=True)[1]
    terms = design.at(trips.origin, trips.destination)
    scores = np.column_stack([np.bincount(group, trips.count * column) for column in terms.T])
    information_left = 1 - np.bincount(group, trips.count) / trips.total
    return scores @ covariance / np.maximum(information_left, 1e-9)[:, None]
