"""Bayesian space-time trends by integrated nested Laplace approximation (Rue, Martino and Chopin, 2009).

study                                       the workflow: pure, full and final models, and hot spots
design, model, likelihood, priors           what is fitted
swings, persistence                         what real series add to it
posterior                                   the fit, which joins those below
laplace, curvature                          the effects, for given standard deviations
coordinates, peak, profiles, integration    the standard deviations
flood                                       the same, where their posterior has several modes
average, marginals, criteria                means, intervals, DIC and WAIC
field, factor, takahashi                    the CAR field and its sparse algebra
"""
