"""The toolbox group and its algorithms."""

from ..base import Algorithm

TITLE = "Zones and rhythms (STICA)"
ALGORITHMS: tuple[type[Algorithm], ...] = ()
