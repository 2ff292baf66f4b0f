"""The toolbox group and its algorithms."""

from ..base import Algorithm

TITLE = "Areas and forecasts"
ALGORITHMS: tuple[type[Algorithm], ...] = ()
