"""The toolbox group and its algorithms."""

from .count_incidents import CountIncidents
from .sample_city import SampleCity
from .stack_periods import StackPeriods

TITLE = "Prepare data"
ALGORITHMS = (CountIncidents, StackPeriods, SampleCity)
