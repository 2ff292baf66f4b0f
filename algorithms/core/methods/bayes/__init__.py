"""Bayesian space-time trends by integrated nested Laplace approximation (Rue, Martino and Chopin, 2009).

bayesian_trend                              the entry, and the workflow: pure, full and final models
fitted, changes                             which areas are firm, and each one's change in counts
own_change, steep_areas                     the test of an area's own counts, its step, and its wider prior
covariates                                  traits of areas, measured from layers
design, model, likelihood, priors           what is fitted
period_effects, persistence, own_seasons    what real series add to it
posterior                                   the fit, which joins those below
laplace, curvature                          the effects, for given standard deviations
coordinates, peak, profiles, integration    the standard deviations
grid_integration                            the same, where their posterior has several modes
average, marginals, criteria                means, intervals, DIC and WAIC
field, factor, takahashi                    the CAR field and its sparse algebra
"""
