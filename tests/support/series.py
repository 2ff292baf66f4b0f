"""Planted series, for the bulletin."""

import pandas as pd


def planted_series(rng, centre, first, size=10, metres=600, hours=1.5, days=40, category="robbery"):
    """Normal round a centre and round a random hour, on random days from `first`. In order of time."""
    x, y = rng.normal(centre, metres, (size, 2)).T
    clock = rng.normal(rng.uniform(0, 24), hours, size) % 24
    dates = first + pd.to_timedelta(rng.integers(0, days, size), "D") + pd.to_timedelta((60 * clock).astype(int), "min")
    return pd.DataFrame({"date": dates, "category": category, "x": x, "y": y}).sort_values("date", ignore_index=True)
