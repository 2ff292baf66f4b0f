"""What several of these tools do with the incidents once they are read."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ..core.errors import UserError
from ..core.periods import Periods
from ..core.tactical.windows import stretched
from ..core.values import Labels
from ..layers.incidents import Incidents
from ..layers.run import Run

_MOST_CATEGORIES = 1000


def read_categories(incidents: Incidents) -> Labels | None:
    """By CATEGORY_FIELD, with blanks as a category of their own so that the parts add up."""
    run = incidents.run
    if not (field := run.field("CATEGORY_FIELD")):
        return None
    found = incidents.labels(field)
    if len(found.names) > _MOST_CATEGORIES:
        raise UserError(
            f"{run.label('CATEGORY_FIELD')} has {len(found.names):,} different values, over the limit of "
            f"{_MOST_CATEGORIES:,}. Choose a field such as the type of offence."
        )
    blank = found.codes < 0
    return Labels(np.where(blank, len(found.names), found.codes), found.names + ["(blank)"] * bool(blank.any()))


def recorded_to(incidents: Incidents, first: np.datetime64 | None, last: np.datetime64 | None) -> Periods:
    """The days covered. In sparse data they run on to the days that the user named, unless START or END bounds them."""
    run, size = incidents.run, max(len(incidents.table), int(incidents.counts.sum()))
    return stretched(
        incidents.recorded(), size, None if run.given("START") else first, None if run.given("END") else last
    )


def reject(incidents: Incidents, which: np.ndarray, reason: str) -> None:
    """Enter a mask of the incidents in the account of rows."""
    rows = np.zeros(len(incidents.table), bool)
    rows[incidents.rows[which]] = True
    incidents.account.reject(rows, reason)


@contextmanager
def aside(run: Run) -> Iterator[None]:
    """For a second reading of the incidents, which must not replace the first in the report."""
    account, subject = run.account, run.subject
    try:
        yield
    finally:
        run.account, run.subject = account, subject
