"""What a Knox table holds when the dates are shuffled among the places: by simulation, and its exact moments."""

from fractions import Fraction

import numpy as np

from ...progress import Progress, silent
from .pairs import Events

_BATCH, _ROWS = 128, 255  # shuffles at a time, and the pairs whose tally fits a byte


def shuffled_tables(
    events: Events,
    radii: np.ndarray,
    days: np.ndarray,
    simulations: int,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> np.ndarray:
    """Simulations x distance bands x day bands. Many shuffles lie side by side, so that each pair is fetched once."""
    pairs = events.tree.query_pairs(radii[-1], events.norm, output_type="ndarray")
    band = np.minimum(np.searchsorted(radii, events.distances(*pairs.T)), len(radii) - 1)
    by_band = [np.ascontiguousarray(pairs[band == row].T) for row in range(len(radii))]
    elapsed = events.days - events.days[0]
    elapsed = elapsed.astype(np.int16 if max(elapsed[-1], days[-1]) < 2**15 else np.int32)
    under = np.zeros((len(radii), len(days), simulations), np.int64)
    batch, step = min(_BATCH, max(1, 20_000_000 // len(events))), 8 * _ROWS
    for start in range(0, simulations, batch):
        size = min(batch, simulations - start)
        shuffled = np.ascontiguousarray(np.array([elapsed[rng.permutation(len(events))] for _ in range(size)]).T)
        for row, (first, second) in enumerate(by_band):
            progress(start / simulations)
            for at in range(0, len(first), step):
                apart = shuffled.take(first[at : at + step], axis=0)
                apart -= shuffled.take(second[at : at + step], axis=0)
                np.abs(apart, out=apart)
                for column, edge in enumerate(days.tolist()):
                    close = (apart < edge).view(np.uint8)
                    if len(close) == step:
                        close = close.reshape(_ROWS, -1).sum(axis=0, dtype=np.uint8).reshape(-1, size)
                    under[row, column, start : start + size] += close.sum(axis=0, dtype=np.int64)
    return np.diff(under, axis=1, prepend=0).transpose(2, 0, 1)


def shuffle_moments(in_space: np.ndarray, in_time: np.ndarray) -> np.ndarray:
    """The mean and the variance of the pairs close in both ways, each as distance bands x time bands.

    From each event's number of others in each band, as bands x events.
    """
    space, time = ([_links(band) for band in bands] for bands in (in_space, in_time))
    return np.array([[_moments(near, soon, in_space.shape[1]) for soon in time] for near in space]).transpose(2, 0, 1)


def _links(others: np.ndarray) -> tuple[int, int, int]:
    """The close pairs, and the ordered couples of them that share an event and that share none."""
    values, sizes = (part.tolist() for part in np.unique(others, return_counts=True))
    pairs, touching = int(others.sum()) // 2, sum(size * value * (value - 1) for value, size in zip(values, sizes))
    return pairs, touching, pairs * (pairs - 1) - touching


def _moments(space: tuple[int, ...], time: tuple[int, ...], n: int) -> tuple[float, float]:
    """In fractions, as the variance is a small difference of huge terms."""
    mean = Fraction(2 * space[0] * time[0], n * (n - 1))
    touching = Fraction(space[1] * time[1], n * (n - 1) * (n - 2))
    apart = Fraction(4 * space[2] * time[2], n * (n - 1) * (n - 2) * (n - 3))
    return float(mean), float(mean + touching + apart - mean**2)
