"""Periods, windows of comparison, hours of the day and backtests."""
