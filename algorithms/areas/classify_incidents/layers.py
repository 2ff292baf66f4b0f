"""The layers of `classifyincidents`."""

import numpy as np

from ....ui.styles import SERIES, Style, categories, shades
from ...core.methods.areas.classify_incidents import Classification
from ...layers.incidents import IncidentRows
from ...layers.results import Columns, Layer


def points(incidents: IncidentRows, found: Classification) -> Layer:
    task, best = found.task, found.labels.category
    role = np.full(len(best), "left out", object)
    role[task.labelled] = "older"
    role[task.training] = "training"
    role[task.test] = "test"
    role[task.blank] = "no category"
    columns = {
        "predicted": ("Likeliest category", np.array([*task.names, None], object)[best]),
        "probability": ("Its probability", found.labels.probability),
        "role": ("Use of this incident", role),
    }
    return incidents.layer("Classified incidents", columns, style(found, best))


def style(found: Classification, shown: np.ndarray) -> Style:
    names = found.task.names
    colours = [*SERIES, *shades(("#444444", "#cccccc"), max(len(names) - len(SERIES), 1))]
    legend = {names[code]: (names[code], colours[code]) for code in np.unique(shown[shown >= 0])}
    return categories("predicted", "Likeliest category", legend, missing="Left out" if (shown < 0).any() else "")


def table(found: Classification) -> Layer:
    trials = found.trials | {("commonest", False): found.baseline}
    columns: Columns = {
        "classifier": ("Classifier", [name for name, _ in trials]),
        "time_features": ("Knows the time (1 = yes)", [int(timed) for _, timed in trials]),
        "accuracy": ("Share labelled rightly", [trial.accuracy.value for trial in trials.values()]),
        "lower": ("Lower 95% limit", [trial.accuracy.lower for trial in trials.values()]),
        "upper": ("Upper 95% limit", [trial.accuracy.upper for trial in trials.values()]),
        "balanced_accuracy": ("Mean over categories", [trial.balanced_accuracy for trial in trials.values()]),
    }
    return Layer("Accuracy of each classifier", columns)


def confusion(found: Classification) -> Layer:
    cells = np.array([trial.confusion for trial in found.trials.values()])
    trial, recorded, predicted = np.indices(cells.shape).reshape(3, -1)
    names = np.array(found.task.names, object)
    columns = {
        "classifier": ("Classifier", np.array([name for name, _ in found.trials], object)[trial]),
        "time_features": ("Knows the time (1 = yes)", np.array([timed for _, timed in found.trials], int)[trial]),
        "recorded": ("Recorded category", names[recorded]),
        "predicted": ("Predicted category", names[predicted]),
        "count": ("Test incidents", cells.ravel()),
    }
    return Layer("Confusion matrices", columns)
