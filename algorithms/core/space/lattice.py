"""The square lattice that every method shares. It is fixed to the CRS's origin, so that runs line up."""

import numpy as np
import shapely

ROW = 2**32  # a square's key is row * ROW + column, so keys sort from south-west to north-east


def columns_and_rows(xy: np.ndarray, size: float) -> np.ndarray:
    """The column and row of the square that holds each point. A point on an edge goes north and east."""
    # Rounding to the millimetre keeps such a point in one square, whichever CRS it came from.
    return np.floor(np.round(xy, 3) / size).astype(np.int64)


def key_of(columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """One whole number for each square. Adding two keys adds their columns and their rows."""
    return rows * ROW + columns


def square_keys(xy: np.ndarray, size: float) -> np.ndarray:
    """The key of the square that holds each point."""
    columns, rows = columns_and_rows(xy, size).T
    return key_of(columns, rows)


def split_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns and the rows of keys."""
    rows = (keys + ROW // 2) // ROW
    return keys - rows * ROW, rows


def block_offsets(steps: np.ndarray) -> np.ndarray:
    """What to add to a key to reach each square that lies one of `steps` across and one of them up."""
    return key_of(steps[None, :], steps[:, None]).ravel()


def squares(keys: np.ndarray, size: float, span: int = 1) -> np.ndarray:
    """The polygons, each `span` squares wide, whose south-west squares have these keys."""
    columns, rows = split_keys(keys)
    return shapely.box(columns * size, rows * size, (columns + span) * size, (rows + span) * size)
