"""Some of a layer's rows, for the guess at what its columns are for."""

from ...core.records.roles import SAMPLE_ROWS, Roles, Sample, guess_roles
from ...core.records.values import as_text
from ..run import Run
from ..sources import Source
from .batches import iterated
from .offence_table import usual_offences


def sample_of(source: Source) -> Sample:
    """Every field's values in the first rows, as text."""
    names = list(dict.fromkeys(source.names))
    batch = next(iterated(source, names, False, SAMPLE_ROWS, ids=source.first_ids(SAMPLE_ROWS)), None)
    return {name: [] if batch is None else as_text(batch.columns[at][:]) for at, name in enumerate(names)}


def guessed_roles(run: Run, source: Source) -> Roles:
    """The agency's own answer, where its file has one for this layer."""
    if source not in run.shared.roles:
        run.shared.roles[source] = guess_roles(sample_of(source), usual_offences().recognise)
    return run.shared.roles[source]
