"""Grids, neighbours, densities, street networks and the names of places."""
