"""Spatial Markov chains: Rey, Mack and Koschinsky (2012), J. Quantitative Criminology 28, 509-531.

An area is active in a period (state 1) if it has any incident. Its neighbours are active if any of them is.
"""
