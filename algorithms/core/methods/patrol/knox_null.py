"""What a Knox table holds when the dates are shuffled among the places: by simulation, and its exact moments."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ...progress import Progress, silent
from .pairs import PairIndex

_BATCH = 128  # shuffles at a time
_MOST_SHUFFLED_DATES = 20_000_000  # in a batch, which bounds the memory
_BYTE_ROWS = 255  # the pairs whose tally fits a byte


@dataclass(frozen=True, kw_only=True)
class Moments:
    """Of the pairs close in both ways, each as distance bands x time bands."""

    mean: np.ndarray
    variance: np.ndarray


@dataclass(frozen=True, kw_only=True)
class _Links:
    """The close pairs in one band, and the ordered couples of such pairs."""

    pairs: int
    touching: int  # couples that share an incident
    apart: int  # couples that share none


def shuffled_tables(
    incidents: PairIndex,
    radii: np.ndarray,
    days: np.ndarray,
    simulations: int,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> np.ndarray:
    """Simulations x distance bands x day bands. Many shuffles lie side by side, so that each pair is fetched once."""
    pairs = incidents.tree.query_pairs(radii[-1], incidents.norm, output_type="ndarray")
    band = np.minimum(np.searchsorted(radii, incidents.distances(*pairs.T)), len(radii) - 1)
    pairs_by_band = [np.ascontiguousarray(pairs[band == row].T) for row in range(len(radii))]
    elapsed = incidents.days - incidents.days[0]
    elapsed = elapsed.astype(np.int16 if max(elapsed[-1], days[-1]) < 2**15 else np.int32)

    under_edge = np.zeros((len(radii), len(days), simulations), np.int64)
    batch = min(_BATCH, max(1, _MOST_SHUFFLED_DATES // len(incidents)))
    for start in range(0, simulations, batch):
        size = min(batch, simulations - start)
        shuffles = np.array([elapsed[rng.permutation(len(incidents))] for _ in range(size)])
        dates = np.ascontiguousarray(shuffles.T)
        for row, (first, second) in enumerate(pairs_by_band):
            progress(start / simulations)
            under_edge[row, :, start : start + size] = _pairs_under(days, dates, first, second)
    return np.diff(under_edge, axis=1, prepend=0).transpose(2, 0, 1)


def _pairs_under(edges: np.ndarray, dates: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Edges x shuffles: how many of these pairs are under so many days apart. `dates` is incidents x shuffles."""
    shuffles = dates.shape[1]
    counts = np.zeros((len(edges), shuffles), np.int64)
    step = 8 * _BYTE_ROWS
    for at in range(0, len(first), step):
        apart = dates.take(first[at : at + step], axis=0)
        apart -= dates.take(second[at : at + step], axis=0)
        np.abs(apart, out=apart)
        for column, edge in enumerate(edges.tolist()):
            close = (apart < edge).view(np.uint8)
            if len(close) == step:  # adding bytes first is several times as fast
                close = close.reshape(_BYTE_ROWS, -1).sum(axis=0, dtype=np.uint8).reshape(-1, shuffles)
            counts[column] += close.sum(axis=0, dtype=np.int64)
    return counts


def shuffle_moments(in_space: np.ndarray, in_time: np.ndarray) -> Moments:
    """The exact moments over all shuffles, from each incident's number of others in each band, as bands x incidents.

    The count is a sum over pairs, so its square is a sum over couples of pairs: the same pair twice, two that share an
    incident, and two that share none. The sums are in fractions, as the variance is a small difference of huge terms.
    """
    n = in_space.shape[1]
    time_bands = [_links(others) for others in in_time]
    means = np.zeros((len(in_space), len(in_time)))
    variances = np.zeros_like(means)
    for row, space in enumerate(map(_links, in_space)):
        for column, time in enumerate(time_bands):
            mean = Fraction(2 * space.pairs * time.pairs, n * (n - 1))
            touching = Fraction(space.touching * time.touching, n * (n - 1) * (n - 2))
            apart = Fraction(4 * space.apart * time.apart, n * (n - 1) * (n - 2) * (n - 3))
            means[row, column] = float(mean)
            variances[row, column] = float(mean + touching + apart - mean**2)
    return Moments(mean=means, variance=variances)


def _links(others: np.ndarray) -> _Links:
    degrees, incidents = np.unique(others, return_counts=True)
    pairs = int(others.sum()) // 2
    touching = sum(size * degree * (degree - 1) for degree, size in zip(degrees.tolist(), incidents.tolist()))
    return _Links(pairs=pairs, touching=touching, apart=pairs * (pairs - 1) - touching)
