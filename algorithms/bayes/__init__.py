"""The toolbox group and its algorithms."""

from .bayesian_trend import BayesianTrend

TITLE = "Trends (Bayesian)"
ALGORITHMS = (BayesianTrend,)
