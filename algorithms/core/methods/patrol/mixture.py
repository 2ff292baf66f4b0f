"""Where next period's incidents will fall: a mixture of recency-weighted maps, with weights learnt from the past."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...progress import Progress, check_cancel, silent
from ...records.panel import Panel
from ...time.faded import faded_counts, smoother

# Chosen on Chicago before 2017 and on the sample city.
_HALF_LIVES = np.array([1.0, 6.0, 36.0])  # in periods
_TRAINING_PERIODS, _REFIT_EVERY, _EM_STEPS = 24, 6, 60
_PRIOR_COUNT = 0.3


@dataclass(frozen=True, kw_only=True)
class _Outcome:
    """The areas that had incidents in one period: the maps' values there beforehand, and the counts."""

    maps: np.ndarray
    counts: np.ndarray


def mixture_shares(panel: Panel, first: int, progress: Progress = silent) -> Iterator[np.ndarray]:
    """Each area's expected share of incidents, for the periods from position `first` to the one after the last.

    Twelve maps each sum to 1: counts that fade with each half-life, in the area, with its neighbours, and in its
    wider surroundings; the area's long-run count times how far its surroundings have lately run above theirs, for
    the two shorter half-lives; and an even map. The weights maximise the likelihood of where the incidents of the
    last 24 periods fell, by expectation-maximisation. Each forecast sees only the periods before its own.
    """
    counts = panel.counts
    periods = counts.shape[1]
    smooth = smoother(panel.neighbours, with_self=True)
    weights = None
    training: deque[_Outcome] = deque(maxlen=_TRAINING_PERIODS)
    for target, faded in enumerate(faded_counts(counts.T, panel.periods.numbers, _HALF_LIVES), 1):
        progress(target / periods)
        if target < first - _TRAINING_PERIODS:
            continue
        maps = _maps(faded, smooth)
        if target >= first:
            if weights is None or (target - first) % _REFIT_EVERY == 0:
                weights = _trained_weights(training, maps.shape[1], progress)
            yield maps @ weights
        if target < periods and (hit := counts[:, target] > 0).any():
            training.append(_Outcome(maps=maps[hit], counts=counts[hit, target]))


def _maps(faded: np.ndarray, smooth: sparse.csr_matrix) -> np.ndarray:
    """Areas x the twelve maps, from the faded counts as areas x half-lives."""
    near = smooth @ faded
    wider = smooth @ near
    lately = (faded[:, -1:] + _PRIOR_COUNT) * wider[:, :-1] / (wider[:, -1:] + _PRIOR_COUNT)
    maps = np.hstack([faded, near, smooth @ (smooth @ wider), lately, np.ones((len(faded), 1))])
    return maps / np.maximum(maps.sum(axis=0), 1e-300)


def _trained_weights(training: deque[_Outcome], size: int, progress: Progress) -> np.ndarray:
    if not training:
        return np.full(size, 1 / size)
    maps = np.concatenate([outcome.maps for outcome in training])
    counts = np.concatenate([outcome.counts for outcome in training])
    return mixture_weights(maps, counts, progress)


def mixture_weights(maps: np.ndarray, counts: np.ndarray, progress: Progress = silent) -> np.ndarray:
    """The likeliest weights of maps that each sum to 1, from their values (places x maps) where `counts` fell.

    It takes a fixed number of steps of expectation-maximisation from equal weights. Each step raises the likelihood,
    and stopping early keeps every map in the mixture.
    """
    weights = np.full(maps.shape[1], 1 / maps.shape[1])
    for _ in range(_EM_STEPS):
        check_cancel(progress)
        weights = weights * ((counts / (maps @ weights)) @ maps)
        weights /= weights.sum()
    return weights
