"""The four classifiers of Niu and others (2019), and gradient boosting.

Each is trained on features and categories numbered from 0, and returns a function that gives, for other incidents,
the probability of each category.
"""

import itertools
from collections.abc import Callable
from typing import Literal

import numpy as np

from ...progress import Progress
from .features import Encoder, Features

Classifier = Literal["boosting", "nearest", "tree", "bayes", "svm"]
Predictor = Callable[[Features], np.ndarray]
# The classifiers' settings were tried on Chicago's incidents of 2017, and scale with the number to learn from.
_ROUNDS = 70
_BATCH = 10_000


def boosting(training: Features, category: np.ndarray, seed: int, progress: Progress) -> Predictor:
    """Gradient boosting. Some incidents are set aside, to find how many rounds help before the rest is noise."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    encoder = Encoder(training, category)
    rows = encoder.for_trees(training)
    every = max(6, len(category) // 6_000)  # a sixth of the incidents, or about 6,000
    aside = np.arange(len(category)) % every == 1
    first_of_each_category = np.unique(category, return_index=True)[1]
    aside[first_of_each_category] = False
    calls = itertools.count()

    def report(*_: object) -> float:
        # The scorer is the one hook that is called each round. Its score always rises, so it never stops the fit.
        done = next(calls)
        progress(min(done / _ROUNDS, 1))
        return done

    model = HistGradientBoostingClassifier(
        learning_rate=0.15,
        max_iter=_ROUNDS,
        max_leaf_nodes=int(np.clip(np.sqrt(len(category)) / 8, 4, 40)),
        min_samples_leaf=int(np.clip(len(category) // 20, 2, 40)),
        l2_regularization=5,
        early_stopping=True,
        scoring=report,
        validation_fraction=None,
        random_state=seed,
    ).fit(rows[~aside], category[~aside])
    losses = [
        -np.log(chances[np.arange(aside.sum()), category[aside]] + 1e-12).sum()
        for chances in (model.staged_predict_proba(rows[aside]) if aside.any() else ())
    ]
    best_round = int(np.argmin(losses)) if losses else 0

    def predict(features: Features) -> np.ndarray:
        after_each_round = model.staged_predict_proba(encoder.for_trees(features))
        return next(itertools.islice(after_each_round, best_round, None))

    return predict


def nearest(training: Features, category: np.ndarray, seed: int, progress: Progress) -> Predictor:
    """The vote of up to 50 nearest neighbours."""
    from sklearn.neighbors import KNeighborsClassifier

    encoder = Encoder(training, category)
    model = KNeighborsClassifier(min(50, int(np.sqrt(len(category)))), algorithm="kd_tree")
    # The more incidents there are, the finer the detail of place that they can show.
    place_weight = max(np.sqrt(len(category)) / 60, 0.5)
    model.fit(encoder.for_distances(training, place_weight), category)
    return lambda features: model.predict_proba(encoder.for_distances(features, place_weight))


def tree(training: Features, category: np.ndarray, seed: int, progress: Progress) -> Predictor:
    """One decision tree."""
    from sklearn.tree import DecisionTreeClassifier

    encoder = Encoder(training, category)
    model = DecisionTreeClassifier(
        min_samples_leaf=int(np.sqrt(len(category)) / 3) + 1, max_depth=16, random_state=seed
    )
    model.fit(encoder.for_trees(training), category)
    return lambda features: model.predict_proba(encoder.for_trees(features))


def bayes(training: Features, category: np.ndarray, seed: int, progress: Progress) -> Predictor:
    """Naive Bayes, on binned values."""
    from sklearn.naive_bayes import CategoricalNB

    encoder = Encoder(training, category)
    codes = encoder.for_counting(training)
    model = CategoricalNB(min_categories=codes.sizes).fit(codes.rows, category)
    for logs, seen in zip(model.feature_log_prob_, model.category_count_):
        # A month never seen in training is no evidence. Smoothing would make it favour the rarest category.
        logs[:, seen.sum(axis=0) == 0] = 0
    return lambda features: model.predict_proba(encoder.for_counting(features).rows)


def svm(training: Features, category: np.ndarray, seed: int, progress: Progress) -> Predictor:
    """A linear support vector machine, on random features that approximate a Gaussian kernel.

    An exact kernel's cost is quadratic. The loss is the smoothed hinge, whose scores also estimate probabilities.
    """
    from sklearn.kernel_approximation import RBFSampler
    from sklearn.linear_model import SGDClassifier

    encoder = Encoder(training, category)
    rows = encoder.for_distances(training, 1.5)
    kernel = RBFSampler(gamma=0.4, n_components=150, random_state=seed).fit(rows)
    model = SGDClassifier(
        loss="modified_huber", alpha=1 / len(rows), learning_rate="constant", eta0=0.03, average=True, random_state=seed
    )
    rng = np.random.default_rng(seed)
    passes = 1 + min(60_000 // len(rows), 200)
    order = np.concatenate([rng.permutation(len(rows)) for _ in range(passes)])
    for start in range(0, len(order), _BATCH):
        progress(start / len(order))
        batch = order[start : start + _BATCH]
        model.partial_fit(kernel.transform(rows[batch]), category[batch], np.arange(category.max() + 1))
    return lambda features: model.predict_proba(kernel.transform(encoder.for_distances(features, 1.5)))


CLASSIFIERS = {"boosting": boosting, "nearest": nearest, "tree": tree, "bayes": bayes, "svm": svm}
