"""Offenders' trips: flows between zones, spatial interaction models and likely origins."""
