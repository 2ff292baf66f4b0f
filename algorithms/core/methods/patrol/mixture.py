"""Where next period's incidents will fall: a mixture of recency-weighted maps, with weights learnt from the past."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ...progress import Progress, check_cancel, silent
from ...records.panel import Panel
from ...time.faded import faded_counts, smoother

# Chosen on Chicago before 2017 and on the sample city.
_HALF_LIVES = np.array([1.0, 6.0, 36.0])  # in periods
_TRAINING_PERIODS, _REFIT_EVERY, _EM_STEPS = 24, 6, 60
_PRIOR_COUNT = 0.3


def mixture_shares(panel: Panel, first: int, progress: Progress = silent) -> Iterator[np.ndarray]:
    """Each area's expected share of incidents, for the periods from position `first` to the one after the last.

    Twelve maps each sum to 1: counts that fade with each half-life, in the area, with its neighbours, and in its
    wider surroundings; the area's long-run count times how far its surroundings have lately run above theirs, for
    the two shorter half-lives; and an even map. The weights maximise the likelihood of where the incidents of the
    last 24 periods fell, by expectation-maximisation. Each forecast sees only the periods before its own.
    """
    counts, smooth, weights = panel.counts, smoother(panel.neighbours, with_self=True), None
    seen: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=_TRAINING_PERIODS)
    for t, memory in enumerate(faded_counts(counts.T, panel.periods.numbers, _HALF_LIVES), 1):
        progress(t / counts.shape[1])
        if t < first - _TRAINING_PERIODS:
            continue
        maps = _maps(memory, smooth)
        if t >= first:
            if weights is None or (t - first) % _REFIT_EVERY == 0:
                weights = _weights(list(seen), maps.shape[1], progress)
            yield maps @ weights
        if t < counts.shape[1] and (hit := counts[:, t] > 0).any():
            seen.append((maps[hit], counts[hit, t]))


def _maps(memory: np.ndarray, smooth: sparse.csr_matrix) -> np.ndarray:
    near = smooth @ memory
    wider = smooth @ near
    lately = (memory[:, -1:] + _PRIOR_COUNT) * wider[:, :-1] / (wider[:, -1:] + _PRIOR_COUNT)
    maps = np.hstack([memory, near, smooth @ (smooth @ wider), lately, np.ones((len(memory), 1))])
    return maps / np.maximum(maps.sum(axis=0), 1e-300)


def _weights(seen: list[tuple[np.ndarray, np.ndarray]], size: int, progress: Progress) -> np.ndarray:
    if not seen:
        return np.full(size, 1 / size)
    maps, counts = (np.concatenate(column) for column in zip(*seen))
    return mixture_weights(maps, counts, progress)


def mixture_weights(maps: np.ndarray, counts: np.ndarray, progress: Progress = silent) -> np.ndarray:
    """The likeliest weights of maps that each sum to 1, from their values (places x maps) where `counts` fell."""
    weights = np.full(maps.shape[1], 1 / maps.shape[1])
    for _ in range(_EM_STEPS):
        check_cancel(progress)
        weights = weights * ((counts / (maps @ weights)) @ maps)
        weights /= weights.sum()
    return weights
