"""The toolbox group and its algorithms."""

from .density_series import DensitySeries
from .stica import Stica
from .stica_regression import SticaRegression

TITLE = "Zones and rhythms (STICA)"
ALGORITHMS = (DensitySeries, Stica, SticaRegression)
