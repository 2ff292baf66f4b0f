"""The toolbox group and its algorithms."""

from ..base import Algorithm

TITLE = "Offenders' trips"
ALGORITHMS: tuple[type[Algorithm], ...] = ()
