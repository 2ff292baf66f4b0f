"""The counts, points and settings of `hotspotaccuracy`, and the notes on what was chosen from them."""

from dataclasses import dataclass

from ....ui.words import count, percent
from ...core.house_style import distance
from ...core.methods.patrol.hot_spot_accuracy import Contest, ContestSettings
from ...core.records.incidents import Incidents
from ...core.records.panel import Panel
from ...core.space.grid import CellShape
from ...layers.areas import Areas
from ...layers.reading.incidents import read_incidents
from ...layers.reading.locations import has_locations
from ...layers.reading.panels import panel_of
from ...layers.run import Run
from ..shared.read import note_failed_fits, read_signals

_MUCH_OFF_GRID = 0.1  # share of the test incidents


@dataclass(frozen=True, kw_only=True)
class ContestInputs:
    panel: Panel
    areas: Areas
    incidents: Incidents | None = None  # where they have locations
    signals: Incidents | None = None


def read_counts(run: Run) -> ContestInputs:
    located = not run.field("AREA_FIELD") or has_locations(run.source("INCIDENTS"))
    incidents = read_incidents(run, periods="complete", fewest_periods=3, places="both" if located else "areas")
    panel, areas = panel_of(run, incidents)
    areas.require_metres()
    if not located:
        return ContestInputs(panel=panel, areas=areas)
    signals = read_signals(run, incidents, panel.periods, None)
    return ContestInputs(panel=panel, areas=areas, incidents=incidents.checked(), signals=signals)


def read_settings(run: Run) -> ContestSettings:
    return ContestSettings(
        coverage=run.number("COVERAGE"),
        test_periods=run.integer("TEST_PERIODS"),
        history=run.integer("HISTORY"),
        bandwidth=run.number("BANDWIDTH"),
        grid=None if run.given("AREAS") else run.choice("GRID", CellShape),
    )


def note_choices(run: Run, contest: Contest) -> None:
    history = count(contest.settings.history, contest.tested.unit)
    run.note(f"Past counts and kernel density use up to {history} before each one that is forecast.")
    if "kernel density" not in contest.methods:
        run.note("The incidents have no locations, so kernel density is left out.")
    elif not run.number("BANDWIDTH"):
        bandwidth = distance(contest.settings.bandwidth)
        run.note(f"The kernel's bandwidth is {bandwidth}, chosen from the data (BANDWIDTH changes it).")
    note_failed_fits(run, contest.failed_fits)
    if contest.off_grid > _MUCH_OFF_GRID:
        run.note(
            f"{percent(contest.off_grid)} of the test incidents fell outside the grid of the earlier ones, where no "
            "method may flag, so PAI is understated. Give cells that cover all the ground (AREAS), or a larger "
            "CELL_SIZE.",
            warning=True,
        )
