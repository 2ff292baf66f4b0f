"""Preparing data: importing, stacking and counting incidents, and the sample city."""
