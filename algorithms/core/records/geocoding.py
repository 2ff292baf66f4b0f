"""Incidents with no location. Where their share moves over time, the rest would show a trend that is not there."""

import numpy as np

_LEAST_SHIFT = 0.03  # in the share located; less moves no finding
_CHANCE = 0.001


def located_share_shifts(located: np.ndarray, total: np.ndarray) -> bool:
    """Whether the share differs between periods, by Pearson's test and by enough to matter."""
    from scipy.special import chdtrc

    located, total = located[total > 0], total[total > 0]
    share = located.sum() / max(total.sum(), 1)
    if len(total) < 2 or share in (0, 1) or np.ptp(located / total) < _LEAST_SHIFT:
        return False
    # A slow drift hides among many small periods, so thirds of the span are tested too.
    for starts in (np.arange(len(total)), np.unique(np.arange(3) * len(total) // 3)):
        found, size = np.add.reduceat(located, starts), np.add.reduceat(total, starts)
        if chdtrc(len(starts) - 1, ((found - share * size) ** 2 / (size * share * (1 - share))).sum()) < _CHANCE:
            return True
    return False


def shared_out(counts: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Areas x periods, with each period scaled by its factor and rounded so that its total is kept.

    The rounding starts from another point in each period, so that no area is favoured.
    """
    start = np.arange(counts.shape[1]) * (5**0.5 - 1) / 2 % 1
    extra = np.floor(np.cumsum(counts * (factors - 1), axis=0) + start + 1e-9).astype(np.int64)
    return counts + np.diff(extra, axis=0, prepend=0)
