"""The toolbox group and its algorithms."""

from .briefing import Briefing

TITLE = "Briefing"
ALGORITHMS = (Briefing,)
