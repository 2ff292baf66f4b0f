"""The incidents and the two periods that `compareperiods` works on."""

import numpy as np

from ....ui.words import count
from ...core.errors import UserError
from ...core.methods.change.ledger import Ledger
from ...core.time.periods import Periods, coarser
from ...core.time.windows import Preset, Windows, dated_windows, preset_windows
from ...layers.reading.categories import read_categories, relabelling_days
from ...layers.run import Run
from ..shared.layers import Names
from ..shared.read import (
    MONTH_HISTORY_DAYS,
    YEAR_HISTORY_DAYS,
    needed_rows,
    read_city,
    read_ledger,
    rows_to_size_cells_by,
)

_DATES = ("BEFORE_START", "BEFORE_END", "AFTER_START", "AFTER_END")
_GRID_COARSENING = 4  # a cell needs some 20 incidents, not the usual 5, before a change can show


def read_comparison(run: Run) -> tuple[Ledger, Names, Windows]:
    history = MONTH_HISTORY_DAYS if "28" in run.text("COMPARE") else YEAR_HISTORY_DAYS
    city = read_city(run, 0 if any(map(run.given, _DATES)) else history)
    recorded = city.incidents.recorded(run.date("BEFORE_START"), run.date("AFTER_END"))
    windows = _windows(run, recorded)
    city = needed_rows(city, recorded, windows)
    grid_total = round(rows_to_size_cells_by(city.incidents, windows) / _GRID_COARSENING)
    kinds = read_categories(run, city.incidents)
    days = relabelling_days(run, city.incidents, kinds.names) if kinds else None
    ledger, names = read_ledger(run, city, recorded, kinds, relabelled_on=days, grid_total=grid_total)
    return ledger, names, windows


def _windows(run: Run, recorded: Periods) -> Windows:
    first, last, start, end = map(run.date, _DATES)
    if all(day is None for day in (first, last, start, end)):
        windows = preset_windows(recorded, preset := run.choice("COMPARE", Preset))
        if "28" in preset and coarser(recorded.unit, "week"):
            run.note(f"The dates are known only to the {recorded.unit}, so a {recorded.unit} stands for 28 days.")
        elif preset == "last_28_days" and windows.days[1] < 28:
            run.note(f"The data cover under 56 days, so each period is {count(windows.days[1], 'day')} long.")
        return windows
    if start is None or (first is None) != (last is None):
        raise UserError(
            f"To compare your own periods, give {run.label('AFTER_START')}, and both or neither of "
            f"{run.label('BEFORE_START')} and {run.label('BEFORE_END')}."
        )
    end = np.append(recorded.stops - np.timedelta64(1, "D"), start).max() if end is None else end
    windows = dated_windows(recorded, None if first is None or last is None else [first, last], [start, end])
    run.note(
        f"Of the dates given, the data cover {count(windows.days[0], 'day')} of the earlier period and "
        f"{windows.days[1]:,} of the later. Rates are taken over those days."
    )
    return windows
