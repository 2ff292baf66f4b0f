"""The optional category of each incident."""

import numpy as np

from ..core.errors import UserError
from ..core.values import Labels
from ..layers.incidents import Incidents

_MOST = 1000


def read_categories(incidents: Incidents) -> Labels | None:
    """By CATEGORY_FIELD, with blanks as a category of their own so that the parts add up."""
    run = incidents.run
    if not (field := run.field("CATEGORY_FIELD")):
        return None
    found = incidents.labels(field)
    if len(found.names) > _MOST:
        raise UserError(
            f"{run.label('CATEGORY_FIELD')} has {len(found.names):,} different values, over the limit of {_MOST:,}. "
            "Choose a field such as the type of offence."
        )
    blank = found.codes < 0
    return Labels(np.where(blank, len(found.names), found.codes), found.names + ["(blank)"] * bool(blank.any()))
