"""The methods behind a series bulletin and the profile of a place."""
