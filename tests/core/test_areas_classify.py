"""The classifiers, on categories with a known best accuracy and on Chicago."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

from crimedynamics.algorithms.core.frames.incidents import incidents_from_frame
from crimedynamics.algorithms.core.methods.areas.classifiers import CLASSIFIERS
from crimedynamics.algorithms.core.methods.areas.classify_incidents import classify_incidents
from crimedynamics.algorithms.core.records.incidents import Incidents
from crimedynamics.algorithms.core.records.values import labels
from support.areas import chicago_classified

RNG = np.random.default_rng(0)
XY = RNG.uniform(0, 1000, (3000, 2))
HOURS = RNG.integers(0, 24 * 200, 3000)
TIMES = np.datetime64("2020-01-01", "s") + HOURS.astype("timedelta64[h]")
# East and west, by day and by night; a fifth are random, so the best possible accuracy is 0.85.
PLANTED = np.where(RNG.random(3000) < 0.2, RNG.integers(0, 4, 3000), 2 * (XY[:, 0] > 500) + (HOURS % 24 >= 12))


def classified(category, name="boosting", timed=True, **fields):
    incidents = Incidents(xy=XY, times=TIMES, categories=labels(category))
    return classify_incidents(incidents, name, fields=fields, timed=timed)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_each_learns_place_and_time_despite_a_category_of_three(name):
    category = np.where(np.arange(3000) < 3, 9, PLANTED)
    assert 0.76 < classified(category, name).trial.accuracy.value < 0.89
    assert 0.35 < classified(category, name, False).trial.accuracy.value < 0.5


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_each_learns_from_text_and_numbers_with_blanks(name):
    amount = np.where(np.arange(3000) % 50, PLANTED % 2 + XY[:, 1] / 2000, np.nan)
    found = classified(PLANTED, name, False, kind=np.array([b"shop", b""])[PLANTED // 2], amount=amount)
    assert found.trial.accuracy.value > 0.85


def test_with_nothing_to_learn_it_does_as_the_commonest_guess_does():
    category = np.random.default_rng(1).choice(3, 3000, p=[0.6, 0.3, 0.1])
    found = classified(category, row=np.arange(3000).astype("S"))
    assert found.trial.accuracy.value == pytest.approx(found.baseline.accuracy.value, abs=0.015)
    assert not found.beats_guess


def test_the_split_is_by_time_and_the_probabilities_are_honest():
    found = classified(PLANTED)
    task, calibration = found.task, found.calibration
    assert TIMES[task.training].max() < TIMES[task.test].min()
    assert len(task.test) == pytest.approx(600, abs=5)
    assert calibration.stated @ calibration.total == pytest.approx(calibration.right.sum(), rel=0.06)
    theirs = balanced_accuracy_score(task.category[task.test], found.tested.category)
    assert found.trial.balanced_accuracy == pytest.approx(theirs)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_each_learns_that_the_categories_changed_with_the_year(name):
    times = np.datetime64("2020-01-01", "s") + 6 * HOURS.astype("timedelta64[h]")
    category = np.where(times < np.datetime64("2022"), 0, 1)
    assert (
        classify_incidents(Incidents(xy=0 * XY, times=times, categories=labels(category)), name).trial.accuracy.value
        > 0.9
    )


def test_the_blanks_of_a_frame_are_labelled_and_are_no_category():
    kind = np.where(np.arange(3000) % 10, np.where(XY[:, 0] > 500, "east", "west"), None)
    frame = pd.DataFrame({"x": XY[:, 0], "y": XY[:, 1], "date": TIMES, "kind": kind})
    found = classify_incidents(incidents_from_frame(frame, "date", category="kind"), "tree")
    assert sorted(found.task.names) == ["east", "west"]
    guessed_east = np.array(found.task.names)[found.labels.category[::10]] == "east"
    assert (guessed_east == (XY[::10, 0] > 500)).mean() > 0.97


def test_chicago_from_the_latest_incidents_alone(data, monkeypatch):
    monkeypatch.setattr(f"{classify_incidents.__module__}.MOST_TRAINING", 20_000)
    found = chicago_classified(data, "Location Description")
    assert found.baseline.accuracy.value == pytest.approx(0.384, abs=0.001)
    assert found.trial.accuracy.value >= 0.52
