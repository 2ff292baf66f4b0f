"""The largest jobs that are accepted. Each is checked before its memory is taken."""

INCIDENTS = 20_000_000
AREAS = 250_000
AREA_PERIODS = 100_000_000
GRID_EXTENT_CELLS = 2_000_000
RASTER_CELL_PERIODS = 200_000_000
TRIP_ZONES = 3_000
SIMULATIONS = 99_999
