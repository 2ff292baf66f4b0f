"""A simulated town with known truths planted in it."""
