"""The ways in from a notebook: DataFrames and GeoDataFrames to what the methods take. The plugin reads layers."""
