"""The findings of `classifyincidents`."""

import numpy as np
import shapely

from ....ui.charts import Bars, Chart, Lines, Map, Matrix, Multiples, Series, Shapes
from ....ui.findings import Excerpt, Findings, Table
from ....ui.styles import BLUES, SERIES
from ....ui.words import count, percent
from ...core.errors import quoted
from ...core.methods.areas.classifiers import Classifier
from ...core.methods.areas.classify_incidents import Classification
from ...core.stats.significance import ratio, share_interval
from ...core.time.periods import day_label
from ...layers.incidents import IncidentRows
from ..shared.report import GREY, series_of, share_with_interval
from . import layers

_NAMES: dict[Classifier, str] = {
    "boosting": "Gradient boosting",
    "nearest": "Nearest neighbours",
    "tree": "Decision tree",
    "bayes": "Naive Bayes",
    "svm": "Support vector machine",
}
_RARE, _MOST_DRAWN = 10, 20_000


def headline(found: Classification) -> dict[str, float]:
    return {
        "ACCURACY": found.trial.accuracy.value,
        "ACCURACY_BASELINE": found.baseline.accuracy.value,
        "BALANCED_ACCURACY": found.trial.balanced_accuracy,
    }


def findings(incidents: IncidentRows, found: Classification) -> Findings:
    task, trial, name = found.task, found.trial, found.learner.classifier
    size, blanks = trial.confusion.sum(), incidents.counts[task.blank].sum()
    known = "place and time" if found.learner.timed else "place"
    if task.features.amounts.size or task.features.kinds.size:
        known += ", with the other fields,"
    with_time, without = (found.trials[name, flag].accuracy.value for flag in (True, False))
    sentences = [
        f"From {known} the category was told rightly for {share_with_interval(trial.accuracy)} of the latest "
        f"{count(size, 'incident')}; always guessing {task.names[found.commonest]} gets "
        f"{percent(found.baseline.accuracy.value)}.",
        f"If rare categories count as much as common ones, the classifier is right {percent(trial.balanced_accuracy)} "
        f"of the time, and the guess {percent(found.baseline.balanced_accuracy)} of the time.",
        f"{_NAMES[name]} gets {percent(with_time, 1)} when it knows the time, and {percent(without, 1)} when "
        "it does not.",
    ]
    if not found.beats_guess:
        sentences.insert(1, "That is not clearly better than the guess, so do not rely on its labels.")
    if blanks:
        sentences.append(f"The layer gives the likeliest category to {count(blanks, 'incident')} with none.")
    notes = [
        f"It learnt from {count(len(task.training), 'incident')}, and was tested on those from "
        f"{day_label(incidents.times[task.test].min())} on. The classifier was chosen before the test. "
        "Intervals are Wilson's, and treat incidents as independent.",
        "In the layer, labels of training incidents look better than they are. Incidents with no category are "
        "labelled after learning from all the rest, and are assumed to resemble them.",
    ]
    if (rare := found.training_sizes < _RARE).any():
        names = quoted(np.array(task.names, object)[rare])
        notes.append(f"Too rare to be learnt well, with under {_RARE} training incidents: {names}.")
    numbers = {"test_incidents": size, "training_incidents": len(task.training), "without_category": blanks}
    verdict = "tell an incident's category better" if found.beats_guess else "do not clearly tell a category better"
    excerpt = Excerpt(sentences=[f"These records {verdict} than always guessing the commonest."], evidence=sentences[0])
    return Findings(sentences, _charts(found), _tables(found), notes, numbers, excerpt=excerpt)


def _charts(found: Classification) -> list[Chart]:
    task, best = found.task, found.tested.category
    drawn = slice(None, None, 1 + len(best) // _MOST_DRAWN)
    points = Shapes(
        shapely.points(task.features.xy[task.test[drawn]]),
        {"predicted": np.array(task.names, object)[best[drawn]]},
        layers.style(found, best),
    )
    stated, right, total = found.calibration.stated, found.calibration.right, found.calibration.total
    others = [name for name in _NAMES if name != found.learner.classifier]
    return [
        Map("The likeliest category of the test incidents", [points]),
        Bars(
            "Test incidents labelled rightly",
            list(_NAMES.values()),
            [
                series_of(label, [found.trials[name, timed].accuracy for name in _NAMES], colour)
                for label, timed, colour in (("With time", True, SERIES[0]), ("Without time", False, SERIES[5]))
            ],
            horizontal=True,
            reference=found.baseline.accuracy.value,
            percent=True,
            caption="The upright line is always guessing the commonest category. Short lines are 95% intervals.",
        ),
        _matrix(
            found,
            found.learner.classifier,
            12,
            "Each row shows how one recorded category was labelled. At most 12 are shown.",
        ),
        Multiples(
            "The other classifiers, on the commonest categories",
            [_matrix(found, name, 3) for name in others],
            columns=2,
            caption="Rows need not add up to 100%: the rest were given other categories.",
        ),
        Lines(
            "Can the probabilities be trusted?",
            stated,
            [
                Series("Observed, with its 95% interval", right / total, *share_interval(right, total), look="points"),
                Series("Perfect", np.array([0, 1]), colour=GREY, look="dashed", x=np.array([0, 1])),
            ],
            x_label="Stated probability",
            y_label="Share labelled rightly",
            percent=True,
            percent_x=True,
        ),
    ]


def _matrix(found: Classification, name: Classifier, most: int, caption: str = "") -> Matrix:
    cells, names = found.trials[name, found.learner.timed].confusion, found.task.names[:most]
    shares = ratio(cells, cells.sum(axis=1, keepdims=True))[:most, :most]
    text = [[percent(share) for share in row] for row in shares]
    return Matrix(
        _NAMES[name],
        names,
        names,
        shares,
        unit="Share of the row",
        text=text,
        ramp=BLUES,
        x_label="Predicted",
        y_label="Recorded",
        percent=True,
        caption=caption,
    )


def _tables(found: Classification) -> list[Table]:
    trials = [*found.trials.values(), found.baseline]
    scores = {
        "Accuracy": [trial.accuracy.value for trial in trials],
        "Lower": [trial.accuracy.lower for trial in trials],
        "Upper": [trial.accuracy.upper for trial in trials],
        "Balanced accuracy": [trial.balanced_accuracy for trial in trials],
    }
    shares = {"Found (recall)": found.trial.recall, "Right when predicted (precision)": found.trial.precision}
    return [
        Table(
            "Each classifier",
            {
                "Classifier": [*(_NAMES[name] for name, _ in found.trials), "Always the commonest"],
                "Knows the time": [*(timed for _, timed in found.trials), False],
                **scores,
            },
            "Balanced accuracy counts each category in the test equally.",
            dict.fromkeys(scores, lambda share: percent(share, 1)),
        ),
        Table(
            "Each category",
            {
                "Category": found.task.names,
                "Training": found.training_sizes,
                "Test": found.trial.confusion.sum(axis=1),
                **shares,
            },
            formats=dict.fromkeys(shares, percent),
        ),
    ]
