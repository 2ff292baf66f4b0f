"""An incident's category from its place, time and other fields: learnt on the past, tested on what followed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import get_args

import numpy as np

from ...choices import checked
from ...errors import UserError
from ...progress import Progress, cancel_only, part, silent
from ...records.incidents import Incidents
from ...records.offences import BLANK
from ...records.values import Labels
from ...stats.significance import Estimate, ratio, share_of
from .classifiers import CLASSIFIERS, Classifier, Predictor
from .features import Features, make_features

MOST_CATEGORIES = 50
MOST_TRAINING = 200_000  # for speed
MOST_INCIDENTS = 10_000_000
_FEWEST_INCIDENTS = 20
_BATCH = 5_000  # incidents labelled between two chances to cancel


@dataclass(frozen=True, kw_only=True)
class Task:
    """The incidents, split by time into those to learn from and those to be tested on."""

    features: Features
    names: list[str]  # of the categories, from the commonest down
    category: np.ndarray  # of each row; -1 where it is blank or not among them
    blank: np.ndarray  # the rows with no category
    counts: np.ndarray
    labelled: np.ndarray  # rows in time order, each as often as its count
    training: np.ndarray  # the latest of those before the test
    test: np.ndarray  # rows, each once


@dataclass(frozen=True)
class Guesses:
    """For some rows, the likeliest category and its probability."""

    category: np.ndarray
    probability: np.ndarray


@dataclass(frozen=True)
class Calibration:
    """The test incidents, by tenths of their stated probability."""

    stated: np.ndarray  # its mean
    right: np.ndarray  # the incidents that were labelled rightly
    total: np.ndarray


@dataclass(frozen=True)
class Trial:
    """How one way of labelling did on the test incidents."""

    confusion: np.ndarray  # recorded x predicted

    @property
    def accuracy(self) -> Estimate:
        """The share that was labelled rightly."""
        return share_of(int(np.trace(self.confusion)), int(self.confusion.sum()))

    @property
    def recall(self) -> np.ndarray:
        """That share within each recorded category."""
        return ratio(np.diag(self.confusion), self.confusion.sum(axis=1))

    @property
    def precision(self) -> np.ndarray:
        """That share within each predicted category."""
        return ratio(np.diag(self.confusion), self.confusion.sum(axis=0))

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the categories that occur in the test."""
        return float(np.nanmean(self.recall))


@dataclass(frozen=True)
class Learner:
    """A classifier, and whether it may know the time."""

    classifier: Classifier
    timed: bool
    seed: int


@dataclass(frozen=True)
class Trained:
    """A learner that has learnt."""

    features: Features
    timed: bool
    categories: np.ndarray  # those that it has seen
    predict: Predictor

    def guess(self, rows: np.ndarray, progress: Progress = silent) -> Guesses:
        """Label these rows."""
        category, probability = np.empty(len(rows), int), np.empty(len(rows))
        for start in range(0, len(rows), _BATCH):
            progress(start / len(rows))
            batch = slice(start, start + _BATCH)
            chances = self.predict(self.features.take(rows[batch], self.timed))
            category[batch] = self.categories[chances.argmax(axis=1)]
            probability[batch] = chances.max(axis=1)
        return Guesses(category, probability)


@dataclass(frozen=True, kw_only=True)
class Classification:
    """What the chosen classifier makes of the incidents."""

    task: Task
    learner: Learner
    trained: Trained
    tested: Guesses  # for the test rows
    progress: Progress

    @cached_property
    def trial(self) -> Trial:
        """How it did."""
        return judge(self.task, self.tested.category)

    @cached_property
    def training_sizes(self) -> np.ndarray:
        """The training incidents of each category."""
        return np.bincount(self.task.category[self.task.training], minlength=len(self.task.names))

    @property
    def commonest(self) -> int:
        """The category with most of those."""
        return int(self.training_sizes.argmax())

    @cached_property
    def baseline(self) -> Trial:
        """How always guessing that category did."""
        return judge(self.task, np.full(len(self.task.test), self.commonest))

    @property
    def beats_guess(self) -> bool:
        """Whether the classifier's whole interval lies above that."""
        return self.trial.accuracy.lower > self.baseline.accuracy.value

    @property
    def left_out(self) -> int:
        """Incidents of categories beyond the commonest."""
        return int(self.task.counts[~self.task.blank & (self.task.category < 0)].sum())

    @cached_property
    def trials(self) -> dict[tuple[Classifier, bool], Trial]:
        """Of each classifier, with and without the time."""
        task, progress = self.task, cancel_only(self.progress)

        def tried(learner: Learner) -> Trial:
            if learner == self.learner:
                return self.trial
            return judge(task, train(task, task.training, learner, progress).guess(task.test, progress).category)

        return {
            (name, timed): tried(replace(self.learner, classifier=name, timed=timed))
            for name in get_args(Classifier)
            for timed in (True, False)
        }

    @cached_property
    def labels(self) -> Guesses:
        """For every row; -1 and NaN for one that is left out. Blanks are labelled after learning from all the rest."""
        task, progress = self.task, cancel_only(self.progress)
        result = Guesses(np.full(len(task.blank), -1), np.full(len(task.blank), np.nan))

        def fill(rows: np.ndarray, guesses: Guesses) -> None:
            result.category[rows] = guesses.category
            result.probability[rows] = guesses.probability

        earlier = np.setdiff1d(task.labelled, task.test)
        fill(earlier, self.trained.guess(earlier, progress))
        fill(task.test, self.tested)
        if task.blank.any():
            blank = np.flatnonzero(task.blank)
            fill(blank, train(task, task.labelled, self.learner, progress).guess(blank, progress))
        return result

    @property
    def calibration(self) -> Calibration:
        """Whether the stated probabilities came true."""
        counts = self.task.counts[self.task.test]
        was_right = self.tested.category == self.task.category[self.task.test]
        tenth = np.minimum((10 * self.tested.probability).astype(int), 9)
        total = np.bincount(tenth, counts, 10)
        stated = np.bincount(tenth, counts * self.tested.probability, 10)
        right = np.bincount(tenth, counts * was_right, 10)
        used = total > 0
        return Calibration(stated[used] / total[used], right[used], total[used])


def classify_incidents(
    incidents: Incidents,
    classifier: Classifier = "boosting",
    *,
    fields: Mapping[str, np.ndarray] | None = None,
    timed: bool = True,
    top: int = 0,
    test_share: float = 0.2,
    seed: int = 1,
    progress: Progress = silent,
) -> Classification:
    """Learn each incident's category from its place, time and other fields, and test that on the latest incidents.

    Each incident gets the category c with the largest estimate of P(c | place, time, fields). The classifiers, bar
    boosting, are those of Niu, Elsisy, Derzsy and Szymanski (2019), Applied Network Science 4, 127. It needs
    scikit-learn.

    Parameters
    ----------
    incidents : Incidents
        With dates and categories. Those with no category are labelled too.
    classifier : str
        "boosting", "nearest", "tree", "bayes" or "svm".
    fields : mapping of str to numpy.ndarray, optional
        Further columns to learn from, of numbers or of text as bytes.
    timed : bool
        Whether to learn from the time.
    top : int
        Keep only so many of the commonest categories; 0 keeps all.
    test_share : float
        The share of the incidents, the latest, that is kept out of training.
    seed : int
        Of the classifier's random choices.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    Classification
        `trial`, with its accuracy, beside `baseline`; `trials`, for every classifier; and `labels`, for every row.
    """
    task = _task(incidents, fields or {}, top, test_share)
    learner = Learner(checked(classifier, Classifier), timed, seed)
    trained = train(task, task.training, learner, part(progress, 0, 0.8))
    tested = trained.guess(task.test, part(progress, 0.8, 1))
    return Classification(task=task, learner=learner, trained=trained, tested=tested, progress=progress)


def _task(incidents: Incidents, fields: Mapping[str, np.ndarray], top: int, test_share: float) -> Task:
    labels, counts = incidents.categories, incidents.counts
    if labels is None or np.isnat(incidents.times).any():
        raise UserError("Telling categories apart needs incidents with dates and categories.")
    if counts.sum() > MOST_INCIDENTS:
        raise UserError(f"There are over {MOST_INCIDENTS:,} incidents, which is this tool's limit. Set a later START.")
    blank_codes = [-1, *(code for code, name in enumerate(labels.names) if name == BLANK)]
    blank = np.isin(labels.codes, blank_codes)
    chosen = _commonest(labels, counts * ~blank, top)
    position = np.full(len(labels.names) + 1, -1)  # the last is for the code -1
    position[chosen] = np.arange(len(chosen))
    category = position[labels.codes]

    # Rows of one moment are ordered by their values, so that the layer's own order has no say.
    features = make_features(incidents.xy, incidents.times, fields)
    order = np.lexsort((category, *features.kinds.T, *features.amounts.T, *features.xy.T, incidents.times))
    rows = np.repeat(order, (counts * (category >= 0))[order])
    split = _split(incidents.times[rows], test_share)
    training = rows[:split][-MOST_TRAINING:]
    if split < _FEWEST_INCIDENTS or split == len(rows) or len(np.unique(category[training])) < 2:
        raise UserError(
            f"A classifier needs at least {_FEWEST_INCIDENTS} earlier incidents, of two categories or more, to learn "
            f"from, and later ones to be tested on. The {len(rows):,} incidents with a category cannot be split so. "
            "Give a longer span of data."
        )
    return Task(
        features=features,
        names=[labels.names[code] for code in chosen],
        category=category,
        blank=blank,
        counts=counts,
        labelled=rows,
        training=training,
        test=np.unique(rows[split:]),
    )


def _commonest(labels: Labels, counts: np.ndarray, top: int) -> np.ndarray:
    """The codes of the categories to tell apart, from the commonest down."""
    coded = labels.codes >= 0
    sizes = np.bincount(labels.codes[coded], counts[coded], len(labels.names))
    occurring = np.argsort(-sizes, kind="stable")[: int((sizes > 0).sum())]
    chosen = occurring[: top or None]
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
    return chosen


def _split(times: np.ndarray, test_share: float) -> int:
    """Where the test begins among times in order. Incidents of one moment fall on one side."""
    moment = times[min(int(len(times) * (1 - test_share)), len(times) - 1)]
    before = int(np.searchsorted(times, moment))
    return before or int(np.searchsorted(times, moment, side="right"))


def train(task: Task, rows: np.ndarray, learner: Learner, progress: Progress = silent) -> Trained:
    """Learn from the latest of these rows."""
    rows = rows[-MOST_TRAINING:]
    seen, category = np.unique(task.category[rows], return_inverse=True)
    predict = CLASSIFIERS[learner.classifier](task.features.take(rows, learner.timed), category, learner.seed, progress)
    return Trained(task.features, learner.timed, seen, predict)


def judge(task: Task, predicted: np.ndarray) -> Trial:
    """The trial of these categories for the test rows."""
    size = len(task.names)
    cells = np.bincount(task.category[task.test] * size + predicted, task.counts[task.test], size**2)
    return Trial(cells.astype(np.int64).reshape(size, size))
