"""The classifiers, on categories with a known best accuracy and on Chicago."""

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from crimedynamics.algorithms.core.areas.classifiers import CLASSIFIERS
from crimedynamics.algorithms.core.areas.classify import calibration, commonest, judge, make_task, train, try_classifier
from crimedynamics.algorithms.core.areas.features import make_features
from crimedynamics.algorithms.core.values import labels
from support.areas import chicago_task

RNG = np.random.default_rng(0)
XY = RNG.uniform(0, 1000, (3000, 2))
HOURS = RNG.integers(0, 24 * 200, 3000)
TIMES = np.datetime64("2020-01-01", "s") + HOURS.astype("timedelta64[h]")
# East and west, by day and by night; a fifth are random, so the best possible accuracy is 0.85.
PLANTED = np.where(RNG.random(3000) < 0.2, RNG.integers(0, 4, 3000), 2 * (XY[:, 0] > 500) + (HOURS % 24 >= 12))


def task_of(category, **fields):
    return make_task(make_features(XY, TIMES, fields), labels(category), np.ones(3000, int))


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_each_learns_place_and_time_despite_a_category_of_three(name):
    task = task_of(np.where(np.arange(3000) < 3, 9, PLANTED))
    assert 0.76 < try_classifier(task, name, True, 1).accuracy.value < 0.89
    assert 0.35 < try_classifier(task, name, False, 1).accuracy.value < 0.5


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_each_learns_from_text_and_numbers_with_blanks(name):
    amount = np.where(np.arange(3000) % 50, PLANTED % 2 + XY[:, 1] / 2000, np.nan)
    task = task_of(PLANTED, kind=np.array([b"shop", b""])[PLANTED // 2], amount=amount)
    assert try_classifier(task, name, False, 1).accuracy.value > 0.85


def test_with_nothing_to_learn_it_does_as_the_commonest_guess_does():
    task = task_of(np.random.default_rng(1).choice(3, 3000, p=[0.6, 0.3, 0.1]), row=np.arange(3000).astype("S"))
    baseline = judge(task, np.full(len(task.test), commonest(task))).accuracy.value
    assert try_classifier(task, "boosting", True, 1).accuracy.value == pytest.approx(baseline, abs=0.015)


def test_the_split_is_by_time_and_the_probabilities_are_honest():
    task = task_of(PLANTED)
    assert TIMES[task.training].max() < TIMES[task.test].min()
    assert len(task.test) == pytest.approx(600, abs=5)
    best, chance = train(task, task.training, "boosting", True, 1)(task.test, lambda done: None)
    stated, right, total = calibration(task, best, chance)
    assert stated @ total == pytest.approx(right.sum(), rel=0.06)
    assert judge(task, best).balanced_accuracy == pytest.approx(balanced_accuracy_score(task.category[task.test], best))


@pytest.mark.parametrize(("fields", "least"), [((), 0.45), (("Location Description",), 0.52)])
def test_chicago(data, fields, least):
    task = chicago_task(data, *fields)
    assert judge(task, np.full(len(task.test), commonest(task))).accuracy.value == pytest.approx(0.384, abs=0.001)
    assert try_classifier(task, "boosting", True, 1).accuracy.value >= least
