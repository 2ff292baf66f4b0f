"""Some of a layer's rows, for the guess at what its columns are for."""

from ...core.records.roles import SAMPLE_ROWS, Roles, Sample, guess_roles
from ...core.records.values import as_text
from ..once import once
from ..run import Run
from ..sources import Source
from .batches import iterated
from .offence_table import usual_offences


def sample_of(source: Source) -> Sample:
    """Every field's values in the first rows, as text."""
    names = list(dict.fromkeys(source.names))
    batch = next(iterated(source, names, False, SAMPLE_ROWS), None)
    return {name: [] if batch is None else as_text(batch.columns[at][:]) for at, name in enumerate(names)}


@once
def guessed_roles(run: Run, source: Source) -> Roles:
    return guess_roles(sample_of(source), usual_offences().recognise)
