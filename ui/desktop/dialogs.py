"""Small comforts in a tool's own dialog: it opens with the agency's file, recalls fields, and words its choices.

They rest on attributes of Processing's dialog that are not documented. Where those are missing, nothing happens.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingParameterEnum,
    QgsProcessingParameters,
    QgsProject,
    QgsSettings,
)
from qgis.PyQt.QtWidgets import QApplication, QComboBox, QWidget

from . import agency

REMEMBERED = ("DATE_FIELD", "CATEGORY_FIELD", "ID_FIELD", "ADDRESS_FIELD")
_WORDS = {
    "auto": "Automatic",
    "bayes": "Naive Bayes",
    "doubly": "Origin and destination",
    "inla": "INLA's defaults",
    "last_28_days_vs_average": "Last 28 days, against the average",
    "last_28_days_vs_last_year": "Last 28 days, against last year",
    "nonfree": "Non-free",
    "pc": "Penalised complexity",
    "spss": "As in SPSS",
    "svm": "Support vector machine",
}


def dialogs_of(name: str = "") -> list[QWidget]:
    """The open dialogs of one of our tools, or of all.

    An algorithm's id would ask its provider, and that is gone once its plugin has been reloaded: QGIS would crash.
    """
    plugin = __name__.partition(".")[0]
    dialogs = [w for w in QApplication.allWidgets() if hasattr(w, "context") and hasattr(w, "algorithm")]
    ours = [dialog for dialog in dialogs if type(dialog.algorithm()).__module__.partition(".")[0] == plugin]
    return [dialog for dialog in ours if name in ("", dialog.algorithm().name())]


def close_dialogs() -> None:
    """Call before the provider goes. A dialog that outlived it would crash QGIS when it was used."""
    for dialog in dialogs_of():
        dialog.algorithm().setProvider(None)  # a batch goes on using its dialog after that has closed
        dialog.close()


def _key(field_names: Sequence[str]) -> str:
    """By its fields, so that next week's export is known too."""
    return "crimedynamics/fields/" + hashlib.sha256("\n".join(field_names).encode(errors="replace")).hexdigest()[:16]


def _recalled(field_names: Sequence[str]) -> dict[str, str]:
    return json.loads(QgsSettings().value(_key(field_names), "{}"))


def remember(field_names: Sequence[str], chosen: Mapping[str, str]) -> None:
    QgsSettings().setValue(_key(field_names), json.dumps({**_recalled(field_names), **chosen}))


def in_words(choice: str) -> str:
    return _WORDS.get(choice, choice[0].upper() + choice[1:].replace("_", " "))


def dress(name: str) -> None:
    """Call once the dialog is built."""
    for dialog in dialogs_of(name):
        # A step's dialog in the Model Designer has no main widget, and must take nothing from this computer.
        wrappers = getattr(dialog.mainWidget(), "wrappers", None) if hasattr(dialog, "mainWidget") else None
        if isinstance(wrappers, dict) and not dialog.property("dressed"):
            dialog.setProperty("dressed", True)
            _word_choices(dialog.algorithm(), wrappers)
            if "INCIDENTS" in wrappers and "DATE_FIELD" in wrappers:
                _recall(wrappers, only_blank=True)
                wrappers["INCIDENTS"].widgetValueHasChanged.connect(lambda *_, found=wrappers: _recall(found))
            if "AGENCY" in wrappers:
                _fill_agency(dialog, wrappers)


def _fill_agency(dialog: QWidget, wrappers: Mapping[str, Any]) -> None:
    """A run from the history that names its own records is replayed as it was."""
    file, incidents = agency.remembered(), wrappers.get("INCIDENTS")
    named = [wrappers[name].parameterValue() for name in ("AGENCY", "INCIDENTS", "SOURCE") if name in wrappers]
    if file is not None and file.is_file() and not any(named):
        wrappers["AGENCY"].setParameterValue(str(file), QgsProcessingContext())
    if incidents is not None and not incidents.parameterValue() and (text := wrappers["AGENCY"].parameterValue()):
        _lend_fields(dialog, wrappers, Path(text))


def _lend_fields(dialog: QWidget, wrappers: Mapping[str, Any], file: Path) -> None:
    """Offer the agency's fields in the pick-lists. INCIDENTS stays empty, so that new exports are still taken in."""
    if (layer := agency.records_layer(file)) is None:
        return
    layer.setParent(dialog)
    for wrapper in wrappers.values():
        parameter, widget = wrapper.parameterDefinition(), wrapper.wrappedWidget()
        if "INCIDENTS" in parameter.dependsOnOtherParameters() and hasattr(widget, "setLayer"):
            value = wrapper.parameterValue()
            widget.setLayer(layer)
            wrapper.setParameterValue(value, QgsProcessingContext())


def _word_choices(algorithm: QgsProcessingAlgorithm, wrappers: Mapping[str, Any]) -> None:
    """The values stay the names, which scripts, models and the history hold."""
    for parameter in algorithm.parameterDefinitions():
        if isinstance(parameter, QgsProcessingParameterEnum) and parameter.name() in wrappers:
            box = wrappers[parameter.name()].wrappedWidget()
            for index in range(box.count()) if isinstance(box, QComboBox) else ():
                box.setItemText(index, in_words(box.itemText(index)))


def _recall(wrappers: Mapping[str, Any], *, only_blank: bool = False) -> None:
    """`only_blank` spares what the history or a script filled in."""
    context, incidents = QgsProcessingContext(), wrappers["INCIDENTS"]
    context.setProject(QgsProject.instance())
    value = getattr(incidents.parameterValue(), "source", incidents.parameterValue())
    layer = QgsProcessingParameters.parameterAsVectorLayer(incidents.parameterDefinition(), value, context)
    names = [] if layer is None else layer.fields().names()
    for parameter, field in _recalled(names).items():
        # A field that is required shows the layer's first until one is chosen.
        if (
            field
            and parameter in wrappers
            and (not only_blank or wrappers[parameter].parameterValue() in (None, "", *names[:1]))
        ):
            wrappers[parameter].setParameterValue(field, context)
