"""The toolbox group and its algorithms."""

from .join_counts import JoinCounts
from .joint_markov import JointMarkov
from .spatial_markov import SpatialMarkov

TITLE = "Clustering and spread (Markov chains)"
ALGORITHMS = (JoinCounts, SpatialMarkov, JointMarkov)
