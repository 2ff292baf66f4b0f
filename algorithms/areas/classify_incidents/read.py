"""The inputs of `classifyincidents`."""

from ...core.errors import UserError
from ...layers.incidents import IncidentRows
from ...layers.reading.incidents import read_incidents
from ...layers.run import Run


def read_labelled(run: Run) -> IncidentRows:
    """The incidents, with their category and the fields to learn from."""
    target, fields = run.field("CATEGORY_FIELD"), run.fields("FEATURES")
    if target in fields:
        raise UserError(f'{run.label("FEATURES")} includes "{target}", the category itself. Take it out.')
    incidents = read_incidents(run, fields=[target, *fields])
    if incidents.resolution != "hour":
        run.note("The dates have no time of day, which is usually the most telling part of the time.")
    return incidents
