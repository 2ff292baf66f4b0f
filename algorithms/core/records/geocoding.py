"""Incidents with no location. Where their share moves over time, the rest would show a trend that is not there."""

import numpy as np

# Rules of thumb. The level is strict because a shift that is found changes every count.
_LEAST_SHIFT = 0.03  # in the share located; less moves no finding
_LEVEL = 0.001


def located_share_shifts(located: np.ndarray, total: np.ndarray) -> bool:
    """Whether the share differs between periods, by Pearson's test and by enough to matter.

    `located` and `total` are each period's incidents with a location, and in all.
    """
    has_incidents = total > 0
    located, total = located[has_incidents], total[has_incidents]
    if len(total) < 2 or np.ptp(located / total) < _LEAST_SHIFT:
        return False
    # A slow drift hides among many small periods, so thirds of the span are tested too.
    thirds = np.unique(np.arange(3) * len(total) // 3)
    p_by_period = _equal_shares_p(located, total)
    p_by_third = _equal_shares_p(np.add.reduceat(located, thirds), np.add.reduceat(total, thirds))
    return bool(min(p_by_period, p_by_third) < _LEVEL)


def _equal_shares_p(hits: np.ndarray, trials: np.ndarray) -> float:
    """The p-value of Pearson's chi-square test that all the groups have one share."""
    from scipy.special import chdtrc

    share = hits.sum() / trials.sum()
    chi_square = ((hits - share * trials) ** 2 / (trials * share * (1 - share))).sum()
    return chdtrc(len(trials) - 1, chi_square)


def shared_out(counts: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Areas x periods, with each period scaled by its factor and rounded so that its total is kept.

    This is systematic rounding: the incidents to add are summed down the areas, and an area gains one wherever the
    sum passes a whole number. The sum starts from another fraction in each period, so that no area is favoured.
    """
    # Multiples of the golden ratio fill 0 to 1 evenly.
    start = np.arange(counts.shape[1]) * (5**0.5 - 1) / 2 % 1
    running = np.cumsum(counts * (factors - 1), axis=0) + start
    added_so_far = np.floor(running + 1e-9).astype(np.int64)
    return counts + np.diff(added_so_far, axis=0, prepend=0)
