"""An incident's category from its place, time and other fields: learnt on the past, tested on what followed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import numpy as np

from ...choices import checked
from ...errors import UserError
from ...progress import Progress, cancel_only, part, silent
from ...records.values import Labels
from ...stats.significance import Estimate, ratio, share_of
from .classifiers import CLASSIFIERS, Classifier
from .features import Features

MOST_CATEGORIES, MOST_TRAINING, MOST_INCIDENTS = 50, 200_000, 10_000_000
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
    training: np.ndarray  # the latest of those before the test
    test: np.ndarray  # rows, each once


@dataclass(frozen=True)
class Trial:
    confusion: np.ndarray  # recorded x predicted

    @property
    def accuracy(self) -> Estimate:
        return share_of(int(np.trace(self.confusion)), int(self.confusion.sum()))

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


@dataclass(frozen=True)
class Settings:
    classifier: Classifier = "boosting"
    timed: bool = True
    top: int = 0
    test_share: float = 0.2
    seed: int = 1


@dataclass(frozen=True)
class Classification:
    task: Task
    settings: Settings
    blank: np.ndarray  # the rows with no category
    label: Labeller
    predicted: np.ndarray  # for the test rows, like the next
    chance: np.ndarray
    progress: Progress

    @cached_property
    def trial(self) -> Trial:
        return judge(self.task, self.predicted)

    @cached_property
    def training_sizes(self) -> np.ndarray:
        return np.bincount(self.task.category[self.task.training], minlength=len(self.task.names))

    @property
    def commonest(self) -> int:
        return int(self.training_sizes.argmax())

    @cached_property
    def baseline(self) -> Trial:
        return judge(self.task, np.full(len(self.task.test), self.commonest))

    @property
    def beats_guess(self) -> bool:
        return self.trial.accuracy.lower > self.baseline.accuracy.value

    @property
    def left_out(self) -> int:
        """Incidents of categories beyond the commonest."""
        return int(self.task.counts[~self.blank & (self.task.category < 0)].sum())

    @cached_property
    def trials(self) -> dict[tuple[Classifier, bool], Trial]:
        """Of each classifier, with and without the time."""
        task, settings, progress = self.task, self.settings, cancel_only(self.progress)

        def tried(name: Classifier, timed: bool) -> Trial:
            if (name, timed) == (settings.classifier, settings.timed):
                return self.trial
            return judge(task, train(task, task.training, name, timed, settings.seed, progress)(task.test, progress)[0])

        return {(name, timed): tried(name, timed) for name in get_args(Classifier) for timed in (True, False)}

    @cached_property
    def labels(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's likeliest category and its probability; -1 and NaN for a row that is left out."""
        task, settings, progress = self.task, self.settings, cancel_only(self.progress)
        best, chance = np.full(len(self.blank), -1), np.full(len(self.blank), np.nan)
        earlier, blank = np.setdiff1d(task.labelled, task.test), np.flatnonzero(self.blank)
        best[earlier], chance[earlier] = self.label(earlier, progress)
        best[task.test], chance[task.test] = self.predicted, self.chance
        if len(blank):
            label = train(task, task.labelled, settings.classifier, settings.timed, settings.seed, progress)
            best[blank], chance[blank] = label(blank, progress)
        return best, chance

    @property
    def calibration(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """By tenths of the stated probability: its mean, the test incidents that were right, and all of them."""
        task, band = self.task, np.minimum((10 * self.chance).astype(int), 9)
        stated, right, total = (
            np.bincount(band, task.counts[task.test] * values, 10)
            for values in (self.chance, self.predicted == task.category[task.test], 1)
        )
        used = total > 0
        return stated[used] / total[used], right[used], total[used]


def classify_incidents(
    features: Features, labels: Labels, counts: np.ndarray, settings: Settings, progress: Progress = silent
) -> Classification:
    task = _task(features, labels, counts, settings.top, settings.test_share)
    label = train(task, task.training, settings.classifier, settings.timed, settings.seed, part(progress, 0, 0.8))
    return Classification(task, settings, labels.codes < 0, label, *label(task.test, part(progress, 0.8, 1)), progress)


def _task(features: Features, labels: Labels, counts: np.ndarray, top: int, test_share: float) -> Task:
    """`top` keeps only that many of the commonest categories. Incidents at one moment fall on one side of the split."""
    if features.times is None:
        raise ValueError("a split by time needs times")
    if counts.sum() > MOST_INCIDENTS:
        raise UserError(f"There are over {MOST_INCIDENTS:,} incidents, which is this tool's limit. Set a later START.")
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
    training = rows[:split][-MOST_TRAINING:]
    if split < _FEWEST_INCIDENTS or split == len(rows) or len(np.unique(category[training])) < 2:
        raise UserError(
            f"A classifier needs at least {_FEWEST_INCIDENTS} earlier incidents, of two categories or more, to learn "
            f"from, and later ones to be tested on. The {len(rows):,} incidents with a category cannot be split so. "
            "Give a longer span of data."
        )
    return Task(
        features, [labels.names[code] for code in chosen], category, counts, rows, training, np.unique(rows[split:])
    )


def train(
    task: Task, rows: np.ndarray, classifier: Classifier, timed: bool, seed: int, progress: Progress = silent
) -> Labeller:
    rows = rows[-MOST_TRAINING:]
    seen, category = np.unique(task.category[rows], return_inverse=True)
    predict = CLASSIFIERS[checked(classifier, Classifier)](task.features.take(rows, timed), category, seed, progress)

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
