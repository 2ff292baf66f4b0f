"""The raster of `densityseries`."""

from ....ui.styles import density_style
from ...core.methods.stica.density_series import DensitySeries
from ...layers.results import Raster


def raster(series: DensitySeries, noun: str) -> Raster:
    grid, timeline = series.study.grid, series.study.timeline
    bands, style = series.bands.reshape(-1, grid.rows, grid.columns), density_style(series.bands, noun)
    when = f", {timeline.labels[0]}" if timeline.summed else f" by {timeline.periods.unit}"
    periods = None if timeline.summed else timeline.firsts
    return Raster(
        title=f"Density of {noun}{when}",
        bands=bands,
        names=timeline.labels,
        west=grid.west,
        north=grid.north,
        cell_size=grid.cell_size,
        style=style,
        periods=periods,
    )
