"""Which single rows are sexual, domestic or child offences, whether or not the tool takes categories."""

import numpy as np

from ..incidents import IncidentRows
from ..run import Run
from .categories import sensitive_names
from .guessing import guessed_roles

_FLAG_FIELDS = (
    "domestic", "is_domestic", "domestic_flag", "domestic_related", "domestic_violence", "domestic violence",
    "domestic_abuse", "domestic abuse", "family_violence", "family violence", "dv", "dv_flag",
)  # fmt: skip
_YES = ("true", "t", "yes", "y", "1", "x")


def privacy_fields(run: Run) -> list[str]:
    """The offence column and the domestic flag, for `read_dated`. Either may be an empty string."""
    source = run.source("INCIDENTS")
    return [run.field("CATEGORY_FIELD") or guessed_roles(run, source).offence, source.field_called(*_FLAG_FIELDS)]


def read_private(run: Run, incidents: IncidentRows) -> np.ndarray:
    """True for each row with a sensitive label or a domestic flag. They must have been read with `privacy_fields`.

    Where the whole run is about a sensitive offence, no row is marked: its small places are withheld as it is.
    """
    offence_field, flag_field = privacy_fields(run)
    private = np.zeros(len(incidents), bool)
    if incidents.gazetteer.is_sensitive():
        return private
    if offence_field:
        offences = incidents.labels(offence_field)
        private |= np.append(sensitive_names(run, offences.names), False)[offences.codes]
    if flag_field:
        flags = incidents.labels(flag_field)
        private |= np.array([*(name.casefold() in _YES for name in flags.names), False])[flags.codes]
    return private


def read_unlisted(run: Run, incidents: IncidentRows) -> np.ndarray | None:
    """The rows whose households a list of places passes over: the private ones, or none with EXACT_ADDRESSES."""
    return None if incidents.gazetteer.exact_addresses else read_private(run, incidents)
