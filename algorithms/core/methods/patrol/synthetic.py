"""A synthetic control: a weighted blend of untreated places with a like past, judged by placebos.

The weights are those of Robbins, Saunders and Kilmer (2017), with some slack, and the placebos follow Abadie, Diamond
and Hainmueller (2010): each untreated place is given a control of its own, and its error shows what chance does.
"""

from dataclasses import dataclass

import numpy as np

from ...errors import UserError
from ...stats.significance import t_quantile, t_test
from .displacement import Effect

FEWEST_PLACES, MOST_PLACES = 10, 80  # round figures: enough placebos for an interval, and few enough to be alike
RECENT_STEPS = 4  # are matched one by one, and older ones in runs of as many
# These four were chosen on made-up operations in Chicago and Portland.
_SLACK = 0.1  # how loosely a past is matched: less follows its noise, and more misses its trend
_DRIFT_COUNT = 100  # the count at which a place's drift is as large as its Poisson noise
_TAIL_DOF = 10  # placebos' errors have tails about as heavy as Student's t with these degrees of freedom
_BORROWED_STEPS = 10  # the weight that all the places get in each one's own volatility
_MOST_NEWTON_STEPS = 200


@dataclass(frozen=True, kw_only=True)
class Synthetic:
    """A blend of untreated places, and how far such blends miss where nothing was done."""

    places: np.ndarray  # positions among the untreated
    weights: np.ndarray
    observed: float
    expected: float
    spread: float  # the standard deviation of an error, on the scale of `_stabilised`
    placebo_ratios: np.ndarray  # each place's count over its own control's

    @property
    def effect(self) -> Effect:
        """Observed less expected. The test is on the stabilised scale, and its interval is carried back to counts."""
        dof = min(len(self.places) - 1, _TAIL_DOF)
        centre = _stabilised(self.expected)
        poisson_spread = (1 + self.expected / _DRIFT_COUNT) ** -0.5
        spread = max(self.spread, poisson_spread)
        z = float((_stabilised(self.observed) - centre) / spread)
        half_width = t_quantile(dof) * spread
        return Effect(
            observed=self.observed,
            value=self.observed - self.expected,
            lower=self.observed - float(_count_at(centre + half_width)),
            upper=self.observed - float(_count_at(centre - half_width)),
            z=z,
            p=float(t_test(z, dof)),
        )


def matching_weights(places: np.ndarray, target: np.ndarray, cost: np.ndarray, slack: np.ndarray) -> np.ndarray:
    """The w of 0 or more with the least sum(cost w^2) + sum((w @ places - target)^2 / slack).

    `places` has a row of traits for each place. Solved by Newton's method on the dual, which has one unknown for
    each trait.
    """

    def weights_at(multipliers: np.ndarray) -> np.ndarray:
        return np.maximum(places @ multipliers, 0) / cost

    def loss(multipliers: np.ndarray) -> float:
        return (cost @ weights_at(multipliers) ** 2 + slack @ multipliers**2) / 2 - target @ multipliers

    multipliers = np.zeros(len(target))
    used = np.ones(len(places), bool)
    for _ in range(_MOST_NEWTON_STEPS):
        hessian = places[used].T / cost[used] @ places[used] + np.diag(slack)
        solution = np.linalg.solve(hessian, target)
        if np.array_equal(places @ solution > 0, used):  # the places in use have settled, so this is exact
            return weights_at(solution)
        step = solution - multipliers
        current = loss(multipliers)
        length = next((length for length in 0.5 ** np.arange(30) if loss(multipliers + length * step) < current), 0)
        multipliers = multipliers + length * step
        used = places @ multipliers > 0

    # A place whose weight is exactly at zero may go in and out for ever, with the optimum already reached.
    gradient = weights_at(multipliers) @ places + slack * multipliers - target
    if np.abs(gradient).max() > 1e-5 * (1 + np.abs(target).max()):
        raise UserError("The weights of the synthetic control did not converge. Give a control area (CONTROL).")
    return weights_at(multipliers)


def synthetic_control(own: np.ndarray, others: np.ndarray) -> Synthetic | None:
    """From counts in steps of time, of which the last is the operation. None if too few places have a past."""
    places = _most_alike(own, others)
    if len(places) < FEWEST_PLACES:
        return None
    # The first row is the treated place, and each of the others is a placebo in its turn.
    counts = np.vstack([own, others[places]]).astype(float)
    past = counts[:, :-1]
    after = counts[:, -1]
    traits = _traits(past)
    weights = np.array([_weights_for(row, traits) for row in range(len(counts))])
    expected = weights @ after

    scale = _volatility(past)
    placebo_errors = ((_stabilised(after) - _stabilised(expected)) / scale)[1:]
    return Synthetic(
        places=places,
        weights=weights[0, 1:],
        observed=after[0],
        expected=expected[0],
        spread=scale[0] * np.sqrt(np.mean(placebo_errors**2)),
        placebo_ratios=(after / np.where(expected, expected, np.nan))[1:],
    )


def _most_alike(own: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The places with a past whose recent count is nearest, as a ratio, to the treated one's."""
    recent = slice(-RECENT_STEPS - 1, -1)
    unlikeness = np.abs(np.log((others[:, recent].sum(axis=1) + 1) / (own[recent].sum() + 1)))
    order = np.argsort(unlikeness, kind="stable")
    has_past = others[order, :-1].any(axis=1)
    return order[has_past][:MOST_PLACES]


def _traits(past: np.ndarray) -> np.ndarray:
    """What is matched: each of the latest steps, and the sums of older ones in runs of as many."""
    steps_back = np.arange(past.shape[1], 0, -1)
    begins_trait = (steps_back <= RECENT_STEPS) | (steps_back % RECENT_STEPS == 0)
    begins_trait[0] = True
    return np.add.reduceat(past, np.flatnonzero(begins_trait), axis=1)


def _volatility(past: np.ndarray) -> np.ndarray:
    """How jumpy each place's past was, as a multiple of the usual, shrunk towards 1. A jumpy place must show more."""
    if_in_step = np.outer(past.sum(axis=1), past.sum(axis=0)) / past.sum()
    variance = ((_stabilised(past) - _stabilised(if_in_step)) ** 2).mean(axis=1) + 1e-9
    dof = past.shape[1] - 1
    return np.sqrt((dof * variance / variance[1:].mean() + _BORROWED_STEPS) / (dof + _BORROWED_STEPS))


def _weights_for(row: int, traits: np.ndarray) -> np.ndarray:
    """Of all the rows but itself and the first, which is the treated one. They give it its own past total."""
    donors = np.arange(len(traits)) > 0
    donors[row] = False
    own = traits[row]
    donor_totals = traits[donors].sum(axis=1)
    # A place's noise grows with its count, and so does the mismatch that is not worth removing.
    due = own.sum() * traits[donors].sum(axis=0) / donor_totals.sum()
    slack = _SLACK * (due + 1) / (own.sum() + 1) * (donor_totals.mean() + 1)
    matched = matching_weights(traits[donors], own, donor_totals + 1, slack)
    if not matched.any():
        matched = np.ones(len(matched))
    weights = np.zeros(len(traits))
    weights[donors] = matched * own.sum() / (matched @ donor_totals)
    return weights


def _stabilised(count: np.ndarray | float) -> np.ndarray:
    """Anscombe's transform of a negative binomial count: a square root for few incidents, and a logarithm for many."""
    return 2 * np.sqrt(_DRIFT_COUNT) * np.arcsinh(np.sqrt((count + 3 / 8) / _DRIFT_COUNT))


def _count_at(stabilised: np.ndarray) -> np.ndarray:
    """The inverse of `_stabilised`."""
    return np.maximum(_DRIFT_COUNT * np.sinh(np.maximum(stabilised, 0) / (2 * np.sqrt(_DRIFT_COUNT))) ** 2 - 3 / 8, 0)
