"""The toolbox group and its algorithms."""

from ..base import Algorithm

TITLE = "Does crime spread? (Markov chains)"
ALGORITHMS: tuple[type[Algorithm], ...] = ()
