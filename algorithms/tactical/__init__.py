"""The toolbox group and its algorithms."""

from ..base import Algorithm

TITLE = "The analyst's week"
ALGORITHMS: tuple[type[Algorithm], ...] = ()
