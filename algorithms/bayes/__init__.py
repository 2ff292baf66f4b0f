"""The toolbox group and its algorithms."""

from ..base import Algorithm

TITLE = "Trends (Bayesian)"
ALGORITHMS: tuple[type[Algorithm], ...] = ()
