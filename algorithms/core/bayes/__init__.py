"""Bayesian space-time trends by integrated nested Laplace approximation (Rue, Martino and Chopin, 2009).

study                                       the workflow: pure, full and final models, and hot spots
design, model, likelihood, priors, swings   what is fitted
posterior                                   the fit, which joins the next three
laplace, curvature                          the effects, for given standard deviations
coordinates, peak, profiles, integration    the standard deviations
average, marginals, criteria                means, intervals, DIC and WAIC
field, factor, takahashi                    the CAR field and its sparse algebra
"""
