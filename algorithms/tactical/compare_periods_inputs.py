"""The incidents, windows and population that `compareperiods` works on."""

from dataclasses import dataclass

import numpy as np

from ...ui.words import count
from ..core.errors import UserError
from ..core.periods import Periods, coarser, period_numbers
from ..core.tactical.change import Change, Tally, compare
from ..core.tactical.windows import Windows, dated_windows, preset_windows, similar_pairs
from ..core.values import Labels
from ..layers.incidents import Incidents, read_incidents
from ..layers.locations import has_locations
from ..layers.panels import read_attributes
from ..layers.run import Run
from .categories import read_categories

_GRID_COARSENING = 4  # a cell needs some 20 incidents, not the usual 5, before a change can show


@dataclass(frozen=True)
class Comparison:
    incidents: Incidents
    recorded: Periods
    windows: Windows
    history: list[Windows]
    categories: Labels | None
    population: np.ndarray | None  # areas x the two windows

    def tally(self, series: np.ndarray, size: int) -> Tally:
        return Tally(series, size, period_numbers(self.incidents.times, self.recorded.unit), self.incidents.counts)

    def change(self, series: np.ndarray, size: int, area: np.ndarray | None = None) -> Change:
        """The change in `size` series, given each row's series and, if they lie in one, each series' area."""
        growth: np.ndarray | float = 1.0
        if self.population is not None and self.incidents.run.field("CENSUS_POPULATION"):
            people = np.nansum(self.population, axis=0) if area is None else self.population[area].T
            growth = people[1] / people[0]
        return compare(self.tally(series, size), self.windows, self.history, growth, self.incidents.run.progress)


def read_comparison(run: Run) -> Comparison:
    gridded = not run.given("AREAS") and has_locations(run, "INCIDENTS")
    places = "areas" if run.given("AREAS") else "points" if gridded else None
    incidents = read_incidents(run, exact=True, places=places, fields=[run.field("CATEGORY_FIELD")])  # type: ignore[arg-type]
    recorded = incidents.recorded()
    windows = _windows(run, recorded)
    compared = (windows.before.locate(incidents.times) >= 0) | (windows.after.locate(incidents.times) >= 0)
    if (unknown := compared & incidents.blank).any():
        raise UserError(
            f"The count is blank in {count(unknown.sum(), 'row')} of the two periods, which would read as a change. "
            "Fill them in, or leave those areas out."
        )
    if gridded:
        incidents = incidents.on_grid(int(incidents.counts[compared].sum()) // _GRID_COARSENING)
    population = read_attributes(run, incidents.areas)[0] if incidents.has_areas else None
    middles = np.array([window.numbers[len(window) // 2] for window in (windows.before, windows.after)])
    people = population.at(Periods(recorded.unit, middles)) if population else None
    return Comparison(
        incidents, recorded, windows, similar_pairs(recorded, windows), read_categories(incidents), people
    )


def _windows(run: Run, recorded: Periods) -> Windows:
    first, last, start, end = map(run.date, ("BEFORE_START", "BEFORE_END", "AFTER_START", "AFTER_END"))
    if all(day is None for day in (first, last, start, end)):
        windows = preset_windows(recorded, preset := run.text("COMPARE"))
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
