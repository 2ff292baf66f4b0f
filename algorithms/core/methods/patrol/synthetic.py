"""A synthetic control: a weighted blend of untreated places with a like past, judged by placebos.

The weights are those of Robbins, Saunders and Kilmer (2017), with some slack, and the placebos follow Abadie, Diamond
and Hainmueller (2010): each untreated place is given a control of its own, and its error shows what chance does.
"""

from dataclasses import dataclass

import numpy as np

from ...stats.significance import t_quantile, t_test
from .operation import Effect

FEWEST_PLACES, MOST_PLACES = 10, 80
RECENT_STEPS = 4  # are matched one by one, and older ones in runs of as many
# These four were chosen on made-up operations in Chicago and Portland.
_SLACK = 0.1  # how loosely a past is matched: less follows its noise, and more misses its trend
_DRIFT_COUNT = 100  # the count at which a place's drift is as large as its Poisson noise
_TAIL_DOF = 10  # placebos' errors have tails about as heavy as Student's t with these degrees of freedom
_BORROWED_STEPS = 10  # the weight that all the places get in each one's own volatility


@dataclass(frozen=True)
class Synthetic:
    places: np.ndarray  # positions among the untreated
    weights: np.ndarray
    observed: float
    expected: float
    spread: float  # the standard deviation of an error, on the scale of `_stabilised`
    placebo_ratios: np.ndarray  # each place's count over its own control's

    @property
    def effect(self) -> Effect:
        dof, centre = min(len(self.places) - 1, _TAIL_DOF), _stabilised(self.expected)
        spread = max(self.spread, (1 + self.expected / _DRIFT_COUNT) ** -0.5)  # never below Poisson
        z = float((_stabilised(self.observed) - centre) / spread)
        most, least = _count_at(centre + np.array([1, -1]) * t_quantile(dof) * spread)
        value, lower, upper = self.observed - np.array([self.expected, most, least])
        return Effect(self.observed, value, lower, upper, z, float(t_test(z, dof)))


def matching_weights(places: np.ndarray, target: np.ndarray, cost: np.ndarray, slack: np.ndarray) -> np.ndarray:
    """The w of 0 or more with the least sum(cost w^2) + sum((w @ places - target)^2 / slack).

    `places` has a row of traits for each place. Solved by Newton's method on the dual, which has one unknown for
    each trait.
    """

    def loss(multipliers: np.ndarray) -> float:
        return (
            np.maximum(places @ multipliers, 0) ** 2 @ (1 / cost) + slack @ multipliers**2
        ) / 2 - target @ multipliers

    multipliers, used = np.zeros(len(target)), np.ones(len(places), bool)
    for _ in range(200):
        rows = places[used]
        step = np.linalg.solve(rows.T / cost[used] @ rows + np.diag(slack), target) - multipliers
        if np.array_equal(places @ (multipliers + step) > 0, used):
            multipliers += step
            break
        current = loss(multipliers)
        multipliers += step * next(
            (size for size in 0.5 ** np.arange(30) if loss(multipliers + size * step) < current), 0
        )
        used = places @ multipliers > 0
    return np.maximum(places @ multipliers, 0) / cost


def synthetic_control(own: np.ndarray, others: np.ndarray) -> Synthetic | None:
    """From counts in steps of time, of which the last is the operation. None if too few places have a past."""
    level = others[:, -RECENT_STEPS - 1 : -1].sum(axis=1)
    distance = np.abs(np.log((level + 1) / (own[-RECENT_STEPS - 1 : -1].sum() + 1)))
    order = np.argsort(distance, kind="stable")
    places = order[others[order, :-1].any(axis=1)][:MOST_PLACES]
    if len(places) < FEWEST_PLACES:
        return None
    counts = np.vstack([own, others[places]]).astype(float)
    past, after, steps = counts[:, :-1], counts[:, -1], counts.shape[1] - 1
    starts = [
        start
        for start in range(steps)
        if not start or steps - start <= RECENT_STEPS or not (steps - start) % RECENT_STEPS
    ]
    traits = np.add.reduceat(past, starts, axis=1)
    weights = np.array([_weights_for(row, traits) for row in range(len(counts))])
    expected = weights @ after
    # A place whose past was jumpy must show more.
    in_step = np.outer(past.sum(axis=1), past.sum(axis=0)) / past.sum()
    volatility = ((_stabilised(past) - _stabilised(in_step)) ** 2).mean(axis=1) + 1e-9
    scale = np.sqrt(
        ((steps - 1) * volatility / volatility[1:].mean() + _BORROWED_STEPS) / (steps - 1 + _BORROWED_STEPS)
    )
    errors = ((_stabilised(after) - _stabilised(expected)) / scale)[1:]
    spread = scale[0] * np.sqrt(np.mean(errors**2))
    return Synthetic(
        places, weights[0, 1:], after[0], expected[0], spread, (after / np.where(expected, expected, np.nan))[1:]
    )


def _weights_for(row: int, traits: np.ndarray) -> np.ndarray:
    """Of all the rows but itself and the first, which is the treated one. They give it its own past total."""
    donors = np.arange(len(traits)) > 0
    donors[row] = False
    own, totals = traits[row], traits[donors].sum(axis=1)
    # A place's noise grows with its count, and so does the mismatch that is not worth removing.
    due = own.sum() * traits[donors].sum(axis=0) / totals.sum()
    found = matching_weights(
        traits[donors], own, totals + 1, _SLACK * (due + 1) / (own.sum() + 1) * (totals.mean() + 1)
    )
    found = found if found.any() else np.ones(len(found))
    weights = np.zeros(len(traits))
    weights[donors] = found * own.sum() / (found @ totals)
    return weights


def _stabilised(count: np.ndarray | float) -> np.ndarray:
    """Anscombe's transform of a negative binomial count: a square root for few incidents, and a logarithm for many."""
    return 2 * np.sqrt(_DRIFT_COUNT) * np.arcsinh(np.sqrt((count + 3 / 8) / _DRIFT_COUNT))


def _count_at(stabilised: np.ndarray) -> np.ndarray:
    return np.maximum(_DRIFT_COUNT * np.sinh(np.maximum(stabilised, 0) / (2 * np.sqrt(_DRIFT_COUNT))) ** 2 - 3 / 8, 0)
