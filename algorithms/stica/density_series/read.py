"""The study of `densityseries`: whole periods, or one run of days."""

from ...core.errors import UserError
from ...core.methods.stica.study import GridStudy
from ...core.methods.stica.timeline import Timeline
from ...layers.incidents import IncidentRows
from ...layers.reading.incidents import describe, read_incidents
from ...layers.run import Run
from ..shared.layers import Setting
from ..shared.read import read_study


def study(run: Run) -> tuple[GridStudy, Setting]:
    if days := run.integer("DAYS"):
        return read_study(run, *_run_of_days(run, days))
    try:
        incidents = read_incidents(run, periods="complete")
    except UserError as refusal:
        # Days that fill no period still have a density. Any other fault stops this reading too.
        try:
            found = _run_of_days(run)
        except UserError:
            raise refusal from None
        run.note(f"No whole {run.text('PERIOD')} holds incidents, so there is one density, of all the days.")
        return read_study(run, *found)
    return read_study(run, incidents, Timeline(incidents.periods, run.flag("POOL")))


def _run_of_days(run: Run, last: int = 0) -> tuple[IncidentRows, Timeline]:
    """The `last` days that the data cover, or all of them."""
    incidents = read_incidents(run, needs="day")
    days = incidents.recorded()
    if days.unit != "day" or not len(days):
        raise UserError(f"{run.label('DAYS')} needs dates that are known to the day. Leave it empty.")
    if last:
        days = days[days.numbers > days.numbers[-1] - last]
    incidents = incidents.without(days.locate(incidents.times) < 0, "outside the days that are mapped")
    describe(run, incidents)
    return incidents, Timeline(days, summed=True)
