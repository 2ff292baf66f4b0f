"""An incident's category from its place, time and other fields: learnt on the past, tested on what followed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .. import limits
from ..errors import UserError
from ..progress import Progress, part, silent
from ..significance import Estimate, ratio, share_interval
from ..values import Labels
from .classifiers import CLASSIFIERS
from .features import Features

MOST_CATEGORIES, MOST_TRAINING = 50, 200_000
_FEWEST_INCIDENTS = 20
_BATCH = 5_000

Labeller = Callable[[np.ndarray, Progress], tuple[np.ndarray, np.ndarray]]  # rows -> category, its probability


@dataclass(frozen=True)
class Task:
    features: Features
    names: list[str]  # of the categories, from the commonest down
    category: np.ndarray  # of each row; -1 where it is blank or not among them
    counts: np.ndarray
    labelled: np.ndarray  # rows in time order, each as often as its count
    training: np.ndarray  # the earlier of those
    test: np.ndarray  # rows, each once


@dataclass(frozen=True)
class Trial:
    confusion: np.ndarray  # recorded x predicted

    @property
    def accuracy(self) -> Estimate:
        right, total = int(np.trace(self.confusion)), int(self.confusion.sum())
        return Estimate(right / total, *map(float, share_interval(right, total)))

    @property
    def recall(self) -> np.ndarray:
        return ratio(np.diag(self.confusion), self.confusion.sum(axis=1))

    @property
    def precision(self) -> np.ndarray:
        return ratio(np.diag(self.confusion), self.confusion.sum(axis=0))

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the categories that occur in the test."""
        return float(np.nanmean(self.recall))


def make_task(features: Features, labels: Labels, counts: np.ndarray, top: int = 0, test_share: float = 0.2) -> Task:
    """`top` keeps only that many of the commonest categories. Incidents at one moment fall on one side of the split."""
    if features.times is None:
        raise ValueError("a split by time needs times")
    if counts.sum() > limits.INCIDENTS:
        raise UserError(
            f"The counts add up to over {limits.INCIDENTS:,} incidents, which is the limit. Filter them first."
        )
    known = labels.codes >= 0
    sizes = np.bincount(labels.codes[known], counts[known], len(labels.names))
    chosen = np.argsort(-sizes, kind="stable")[: int((sizes > 0).sum())][: top or None]
    if len(chosen) < 2:
        raise UserError(
            f"Telling categories apart needs at least two, and the incidents have {len(chosen)}. Check CATEGORY_FIELD "
            "and the filter."
        )
    if len(chosen) > MOST_CATEGORIES:
        raise UserError(
            f"There are {len(chosen):,} categories, over the limit of {MOST_CATEGORIES}. Keep the commonest with "
            "TOP_CATEGORIES, or choose a field with fewer."
        )
    position = np.full(len(sizes) + 1, -1)
    position[chosen] = np.arange(len(chosen))
    category = position[labels.codes]
    order = np.lexsort((category, *features.kinds.T, *features.amounts.T, *features.xy.T, features.times))
    rows = np.repeat(order, (counts * (category >= 0))[order])
    times = features.times[rows]
    start = times[min(int(len(rows) * (1 - test_share)), len(rows) - 1)]
    split = int(np.searchsorted(times, start) or np.searchsorted(times, start, side="right"))
    if split < _FEWEST_INCIDENTS or split == len(rows) or len(np.unique(category[rows[:split][-MOST_TRAINING:]])) < 2:
        raise UserError(
            f"A classifier needs at least {_FEWEST_INCIDENTS} earlier incidents, of two categories or more, to learn "
            f"from, and later ones to be tested on. The {len(rows):,} incidents with a category cannot be split so. "
            "Give a longer span of data."
        )
    return Task(
        features, [labels.names[code] for code in chosen], category, counts, rows, rows[:split], np.unique(rows[split:])
    )


def train(
    task: Task, rows: np.ndarray, classifier: str, timed: bool, seed: int, progress: Progress = silent
) -> Labeller:
    rows = rows[-MOST_TRAINING:]
    seen, category = np.unique(task.category[rows], return_inverse=True)
    predict = CLASSIFIERS[classifier](task.features.take(rows, timed), category, seed, progress)

    def label(wanted: np.ndarray, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
        best, chance = np.empty(len(wanted), int), np.empty(len(wanted))
        for start in range(0, len(wanted), _BATCH):
            progress(start / len(wanted))
            batch = slice(start, start + _BATCH)
            chances = predict(task.features.take(wanted[batch], timed))
            best[batch], chance[batch] = seen[chances.argmax(axis=1)], chances.max(axis=1)
        return best, chance

    return label


def judge(task: Task, predicted: np.ndarray) -> Trial:
    """`predicted` is for the test rows."""
    size = len(task.names)
    cells = np.bincount(task.category[task.test] * size + predicted, task.counts[task.test], size**2)
    return Trial(cells.astype(np.int64).reshape(size, size))


def commonest(task: Task) -> int:
    return int(np.bincount(task.category[task.training]).argmax())


def try_classifier(task: Task, classifier: str, timed: bool, seed: int, progress: Progress = silent) -> Trial:
    label = train(task, task.training, classifier, timed, seed, part(progress, 0, 0.8))
    return judge(task, label(task.test, part(progress, 0.8, 1))[0])


def calibration(task: Task, predicted: np.ndarray, chance: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By tenths of the stated probability: its mean, the test incidents that were right, and all of them."""
    band, counts = np.minimum((10 * chance).astype(int), 9), task.counts[task.test]
    stated, right, total = (
        np.bincount(band, counts * values, 10) for values in (chance, predicted == task.category[task.test], 1)
    )
    used = total > 0
    return stated[used] / total[used], right[used], total[used]
