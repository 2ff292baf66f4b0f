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


@dataclass(frozen=True)
class JointChain:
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


def joint_markov(panel: Panel, simulations: int, rng: np.random.Generator, progress: Progress = silent) -> JointChain:
    require_steps(panel)
    states = states_of(panel)
    if not states.linked.any():
        raise UserError(
            "No area has a neighbour, so there is no joint chain. Give more areas, or another kind of NEIGHBOURS."
        )
    moves = states.moves()
    table = moves[states.linked].sum(axis=0)
    joint, own, around = Chain(table.reshape(4, 4)), Chain(table.sum(axis=(1, 3))), Chain(table.sum(axis=(0, 2)))
    if_independent = np.kron(own.probabilities, around.probabilities)
    expected = np.nan_to_num(if_independent) * joint.counts.sum(axis=1, keepdims=True)
    # 12 free chances less the 4 of the two chains; fewer where states are never visited or never left.
    free = [np.maximum((cells > 0).sum(axis=1) - 1, 0).sum() for cells in (expected, own.counts, around.counts)]
    separability = pearson(joint.counts, expected, int(free[0] - free[1] - free[2]))
    return JointChain(
        states, joint, own, around, if_independent, separability, *joint_test(states, moves, simulations, rng, progress)
    )
