"""A second, finer grid for the test of spread.

Where incidents are few, the default cells are large, and spread over a few streets never leaves its own cell.
"""

import numpy as np

from ...records.panel import Panel, tally
from ...space.grid import make_grid
from ...space.neighbours import contiguity

# Chosen on spread planted within 200 m and 400 m, on the series named in `spread`.
TIMES_FINER = 3
_LARGEST_FINE_ENOUGH = 500.0  # metres: on such cells the test already sees it
_MOST_CELLS = 5_000  # of the first grid; with more, the second would take longer than all the rest


def finer_panel(
    xy: np.ndarray, period: np.ndarray, counts: np.ndarray | None, panel: Panel, cell_size: float
) -> Panel | None:
    """The same incidents on cells a third as wide as those of `panel`. None where there is no call for it.

    `period` is each incident's position among the panel's periods.
    """
    if round(cell_size) <= _LARGEST_FINE_ENOUGH or len(panel.counts) > _MOST_CELLS:
        return None
    grid = make_grid(xy[:, 0], xy[:, 1], cell_size / TIMES_FINER, "square")
    by_cell = tally(grid.cell_of_point, period, counts, len(grid.cells), panel.periods)
    return Panel(by_cell, panel.periods, contiguity(grid.cells, "queen"))
