"""What several patrol tools read: the other offences in the layer, and kinds of place."""

import re

import numpy as np

from ...core.errors import UserError, known, listed, quoted
from ...core.methods.patrol.planner import POLICE_LED
from ...core.methods.stica.factors import FactorLayer
from ...core.progress import cancel_only
from ...core.records.incidents import Incidents
from ...core.records.repeats import find_repeats
from ...core.records.values import Labels, labels, numbers, plain_key, taken
from ...core.space.places import containing_polygon, far_points
from ...core.time.periods import Periods
from ...layers.incidents import IncidentRows
from ...layers.reading.factors import read_factors, read_kinds
from ...layers.reading.filtering import filter_fields, matching
from ...layers.reading.offence_table import given_offences
from ...layers.reading.times import read_times
from ...layers.run import Run
from .report import failed_fits

_CATEGORY_NAME = re.compile(r"(?i)type|categor|offen[cs]e|crime|class|kind|delito|nature")
_MOST_SIGNALS = 40  # categories; the rarest beyond these count as one


def read_places(run: Run) -> list[FactorLayer]:
    kind = run.field("KIND_FIELD")
    return read_factors(run) + (read_kinds(run, run.source("PLACES"), kind) if run.given("PLACES") else [])


def read_signals(run: Run, incidents: IncidentRows, periods: Periods, outlines: np.ndarray | None) -> Incidents | None:
    """The rows that the filter leaves out, in the categories that may serve as a signal."""
    table = incidents.table
    asked = run.text("SIGNALS").strip()
    field = _category_field(run)
    others = ~matching(run, table, run.text("FILTER"))
    if plain_key(asked) == "none" or not (field and others.any()):
        if asked and plain_key(asked) != "none":
            raise UserError(
                f"{run.label('SIGNALS')} names categories of {run.label('CATEGORY_FIELD')} that {run.label('FILTER')} "
                "leaves out. Give both, or leave it empty."
            )
        return None
    times = read_times(run, table, run.field("DATE_FIELD")).times
    xy = known(incidents.table_xy)()
    rows = np.flatnonzero(others & ~np.isnat(times) & np.isfinite(xy).all(axis=1))
    rows = rows[periods.locate(times[rows]) >= 0]
    if (end := run.date("END")) is not None and (reported := run.field("REPORTED_FIELD")):
        report_days = read_times(run, table, reported, optional=True).times[rows].astype("datetime64[D]")
        rows = rows[~(report_days > end)]
    if key := run.field("ID_FIELD"):
        rows = rows[~find_repeats(table.columns.stored[key][rows], times[rows], key).rows]
    if outlines is None:
        rows = rows[~far_points(xy[rows, 0], xy[rows, 1], 1)]
    else:
        rows = rows[containing_polygon(xy[rows, 0], xy[rows, 1], outlines, cancel_only(run.reading)) >= 0]

    categories = _signal_categories(run, labels(table.columns.stored[field], rows), asked)
    allowed = categories.codes >= 0
    rows = rows[allowed]
    if not len(rows):
        return None
    counts = np.ones(len(rows))
    if size := run.field("COUNT_FIELD"):
        counts = np.nan_to_num(numbers(taken(table.columns.stored[size], rows), size, lenient=True)).clip(0)
    categories = Labels(categories.codes[allowed], categories.names)
    return Incidents(xy=xy[rows], times=times[rows], stated_counts=counts, categories=categories)


def _signal_categories(run: Run, recorded: Labels, asked: str) -> Labels:
    """The categories that may serve, the commonest first. A row of any other has the code -1."""
    sizes = np.bincount(recorded.codes[recorded.codes >= 0], minlength=len(recorded.names))
    used = sorted(_allowed(run, recorded.names, asked), key=lambda category: -sizes[category])
    names = [recorded.names[category] for category in used]
    _note_signals(run, names, [name for name in recorded.names if name not in names])
    new_code = np.full(len(recorded.names) + 1, -1)  # a blank reads the spare last entry
    new_code[used] = np.minimum(np.arange(len(used)), _MOST_SIGNALS - 1)
    return Labels(new_code[recorded.codes], names[:_MOST_SIGNALS])


def _category_field(run: Run) -> str:
    """CATEGORY_FIELD, or else the field in the filter whose name says that it is one."""
    filtered = filter_fields(run.text("FILTER"), run.source("INCIDENTS"))
    return run.field("CATEGORY_FIELD") or next(filter(_CATEGORY_NAME.search, filtered), "")


def _police_led(run: Run, names: list[str]) -> list[str]:
    """Those whose records follow the police: by the offence table, or else by their words."""
    given = given_offences(run)

    def follows_the_police(name: str) -> bool:
        offence = given.table.find(name) if given else None
        return offence.police_led if offence else bool(POLICE_LED.search(name))

    return list(filter(follows_the_police, names))


def _allowed(run: Run, names: list[str], asked: str) -> list[int]:
    if not asked:
        following = _police_led(run, names)
        return [at for at, name in enumerate(names) if name not in following]
    keys = [plain_key(name) for name in names]
    # A category may have a comma in its own name.
    wanted = [asked] if plain_key(asked) in keys else list(filter(str.strip, asked.split(";" if ";" in asked else ",")))
    if unknown := [name.strip() for name in wanted if plain_key(name) not in keys]:
        raise UserError(
            f"{run.label('SIGNALS')} names {quoted(unknown)}. The categories that the filter leaves out are "
            f"{quoted(names, 20) or 'none'}. Put semicolons between names that hold a comma."
        )
    return sorted({keys.index(plain_key(name)) for name in wanted})


def note_failed_fits(run: Run, failed: int) -> None:
    if failed:
        run.note(failed_fits(failed), warning=True)


def _note_signals(run: Run, used: list[str], unused: list[str]) -> None:
    if used:
        run.note(f"The forecast also learns from these other offences (SIGNALS changes them): {listed(used, 40)}.")
    if following := _police_led(run, used):
        run.note(
            f"Records of {listed(following)} follow the police, so this plan may send patrols where patrols have been.",
            warning=True,
        )
    if following := _police_led(run, unused):
        run.note(
            f"It does not learn from {listed(following, 20)}: their records follow the police, and would send patrols "
            "where patrols have been."
        )
