"""The joint chain of an area and its neighbours, whose state is 2 x own + neighbours."""

from dataclasses import dataclass

import numpy as np

from ...errors import UserError
from ...progress import Progress, silent
from ...records.panel import Panel
from ...stats.significance import LEVEL
from .chains import Chain, ChiSquare, pearson, steady_state
from .stable_risk import StableRisk, joint_test
from .states import States, require_steps, states_of


@dataclass(frozen=True, kw_only=True)
class JointChain:
    """What `joint_markov` finds."""

    states: States
    joint: Chain
    own: Chain
    around: Chain
    if_independent: np.ndarray  # the Kronecker product of the two chains' probabilities
    separability: ChiSquare
    stable_risk: StableRisk
    parts: list[StableRisk]  # the area follows; its neighbours follow; they move together

    @property
    def clear_parts(self) -> list[bool]:
        """Those that stand alone, each at its share of the level, where the whole is clear."""
        return [self.stable_risk.passes() and part.passes(LEVEL / len(self.parts)) for part in self.parts]

    @property
    def steady_states(self) -> np.ndarray:
        """Of the observed chain, and of independent ones."""
        return np.array([self.joint.steady_state, steady_state(self.if_independent)])

    @property
    def same_state(self) -> np.ndarray:
        """For each of those, the long-run share of time that an area and its neighbours are in the same state."""
        return self.steady_states[:, [0, 3]].sum(axis=1)

    @property
    def shares(self) -> np.ndarray:
        """States x areas: the share of periods spent in each."""
        joint = self.states.joint
        return np.array([(joint == state).mean(axis=1) for state in range(4)])


def joint_markov(
    panel: Panel, simulations: int = 999, rng: np.random.Generator | None = None, progress: Progress = silent
) -> JointChain:
    """Find whether areas and their neighbours turn active and quiet together.

    If an area's chain O and its neighbours' chain N were independent, the chances of the four joint states would be::

        P(joint) = P(O) kron P(N)

    The source is Rey, Mack and Koschinsky (2012), Journal of Quantitative Criminology 28, 509-531, which tests that by
    Pearson's chi-square. Uneven risk alone makes that test reject, so the verdict compares each area with itself.

    Parameters
    ----------
    panel : Panel
        Counts by area and period, with neighbours.
    simulations : int
        Of the stable-risk null. The smallest p-value is 1 / (1 + this).
    rng : numpy.random.Generator, optional
        By default one with a fixed seed.
    progress : Progress
        Is told the share done, and may raise to cancel.

    Returns
    -------
    JointChain
        ``stable_risk`` is the verdict. ``joint``, ``if_independent`` and ``separability`` are the paper's results.
    """
    require_steps(panel)
    states = states_of(panel)
    if not states.linked.any():
        raise UserError(
            "No area has a neighbour, so there is no joint chain. Give more areas, or another kind of NEIGHBOURS."
        )
    moves = states.moves()
    pooled = moves[states.linked].sum(axis=0)  # [own, neighbours, own next, neighbours next]
    joint = Chain(pooled.reshape(4, 4))
    own = Chain(pooled.sum(axis=(1, 3)))
    around = Chain(pooled.sum(axis=(0, 2)))

    if_independent = np.kron(own.probabilities, around.probabilities)
    expected = np.nan_to_num(if_independent) * joint.counts.sum(axis=1, keepdims=True)
    dof = _free_chances(expected) - _free_chances(own.counts) - _free_chances(around.counts)
    test = joint_test(states, moves, simulations, rng or np.random.default_rng(1), progress)
    return JointChain(
        states=states,
        joint=joint,
        own=own,
        around=around,
        if_independent=if_independent,
        separability=pearson(joint.counts, expected, dof),
        stable_risk=test.pooled,
        parts=test.parts,
    )


def _free_chances(counts: np.ndarray) -> int:
    """12 for the joint chain and 2 for each of the others; fewer where states are never visited or never left."""
    return int(np.maximum((counts > 0).sum(axis=1) - 1, 0).sum())
