"""Tests, intervals and model fitting that several methods share."""
