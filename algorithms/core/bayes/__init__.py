"""Bayesian space-time trends by integrated nested Laplace approximation (Rue, Martino and Chopin, 2009).

Read in this order: `study` (the workflow), `design` and `model` (what is fitted), `priors`, `posterior` (the fit).
Below them, `laplace` and `curvature` handle the effects for given standard deviations; `coordinates`, `peak`,
`profiles` and `integration` handle the standard deviations; `field`, `factor` and `takahashi` hold the
sparse algebra.
"""
