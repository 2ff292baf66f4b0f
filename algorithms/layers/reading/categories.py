"""Each incident's category and weight: the `categories` and `weights` blocks."""

import numpy as np

from ...core.errors import UserError, quoted
from ...core.records.headers import header_advice
from ...core.records.values import Coded, Labels, as_text, labels, match_keys, numbers
from ..incidents import IncidentRows
from ..rows import Rows
from ..run import Run
from ..sources import Source
from .rows import read_rows

_MOST_CATEGORIES = 1000


def read_categories(run: Run, incidents: IncidentRows, *, grouped: bool = True) -> Labels | None:
    """By CATEGORY_FIELD, in the groups of OFFENCES. Blanks are a category of their own, so that the parts add up."""
    if run.given("OFFENCES"):
        _require_columns(run.source("OFFENCES"))
    if not (field := run.field("CATEGORY_FIELD")):
        if run.given("OFFENCES"):
            raise UserError(f"{run.label('OFFENCES')} describes {run.label('CATEGORY_FIELD')}, which was not given.")
        return None
    found = incidents.labels(field)
    if grouped and run.given("OFFENCES") and (group := run.source("OFFENCES").field_called("group")):
        offences, row = _offences(run, found)
        given = [name.strip() for name in as_text(offences.columns[group][row])]
        names = [name if at >= 0 and name else own for name, at, own in zip(given, row, found.names)]
        regrouped = labels(Coded.of(names))
        found = Labels(np.append(regrouped.codes, -1)[found.codes], regrouped.names)
    if len(found.names) > _MOST_CATEGORIES:
        raise UserError(
            f"{run.label('CATEGORY_FIELD')} has {len(found.names):,} different values, over the limit of "
            f"{_MOST_CATEGORIES:,}. Choose a field such as the type of offence."
        )
    blank = found.codes < 0
    if not blank.any():
        return found
    return Labels(np.where(blank, len(found.names), found.codes), [*found.names, "(blank)"])


def read_weights(run: Run, incidents: IncidentRows) -> np.ndarray | None:
    """What one incident of each row weighs: by WEIGHT_FIELD, or else by the harm in OFFENCES. None for neither."""
    if field := run.field("WEIGHT_FIELD"):
        weights = numbers(incidents.column(field), field)
    elif run.given("OFFENCES") and (field := _require_columns(run.source("OFFENCES")).field_called("harm")):
        found = read_categories(run, incidents, grouped=False)
        assert found is not None
        offences, row = _offences(run, found)
        weights = np.append(numbers(offences.columns[field], field), np.nan)[row][found.codes]
    else:
        return None
    if (weights < 0).any() or not np.nansum(weights):
        raise UserError(f'The weights in "{field}" must be from 0 up, and some above 0. Correct them, or give none.')
    if (unknown := np.isnan(weights)).any():
        usual = float(np.median(weights[~unknown]))
        run.note(f'Incidents with no "{field}" weigh as the median one, {usual:g}: {unknown.sum():,}.', warning=True)
        weights[unknown] = usual
    return weights


def _require_columns(source: Source) -> Source:
    if not source.field_called("category") or not source.field_called("group", "harm"):
        raise UserError(
            f'{source.label} needs a column called "category", and one called "group" or "harm". Its columns are '
            f"{quoted(source.names, 10)}. {header_advice(source.names)}".strip()
        )
    return source


def _offences(run: Run, found: Labels) -> tuple[Rows, np.ndarray]:
    """The table, and each category's row in it or -1."""
    source = run.source("OFFENCES")
    key = source.field_called("category")
    table = read_rows(run, source, [key, source.field_called("group"), source.field_called("harm")])
    listed = table.labels(key)
    if (repeated := np.bincount(listed.codes[listed.codes >= 0]) > 1).any():
        raise UserError(f'"{table.title}" lists "{listed.names[repeated.argmax()]}" twice. Keep one row for each.')
    keys = [listed.names[code] if code >= 0 else "" for code in listed.codes]
    row, unlisted = match_keys(Coded.of(found.names), keys)
    if unlisted:
        run.note(f'Categories that "{table.title}" does not list: {quoted(unlisted, 10)}.', warning=True)
    return table, row
