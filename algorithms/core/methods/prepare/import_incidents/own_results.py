"""Which tables are results of this plugin's tools. Many hold copies of incidents, and would pass for exports."""

import re
from collections.abc import Sequence

from .columns import Table

_SHAPEFILE_LETTERS = 10  # it cuts a field's name to so many
_RANK = r"[1-9]\d*"
_REASON = (
    r".*(the filter|every area|no area|unreadable|stray date|no location|\(0, 0\)|impossible coordinates|"
    r"other points|same id|is blank|the first day|the last day|takes? back|taken back|incomplete \w+).*"
)
# A tool puts its own fields after those of the incidents. Where an export might end in a column of the same name,
# most values of the first of them must fit too.
_LAST_FIELDS = {
    ("role", "chain", "chain_size", "chain_active"): ".*",  # nearrepeat
    ("predicted", "probability", "role"): ".*",  # classifyincidents
    ("rank", "why", "score"): _RANK,  # seriesbulletin's SIMILAR
    ("cluster", "p"): _RANK,  # spacetimescan
    ("place", "case"): _RANK,  # placeprofile
    ("area_id", "total"): ".*",  # countincidents
    ("reason",): _REASON,  # countincidents' REJECTED
}
_FIRST_FIELDS = [("area_id", "period"), ("category", "group", "section")]  # a table of periods; the offence table


def own_results(tables: Sequence[Table]) -> list[str]:
    """The names of those that a tool wrote. None if all look so, as they are then what the user means to import."""
    names = [table.name for table in tables if _is_result(table)]
    return names if len(names) < len(tables) else []


def _is_result(table: Table) -> bool:
    names = list(table.columns)
    if any(tuple(names[: len(fields)]) == fields for fields in _FIRST_FIELDS):
        return True
    for fields, pattern in _LAST_FIELDS.items():
        last = names[-len(fields) :]
        if _cut(last) == _cut(fields):
            values = table.sample[last[0]]
            return 2 * sum(bool(re.fullmatch(pattern, value)) for value in values) > len(values)
    return names[-1:] in (["alert"], ["number"]) and _rises_from_one(table.sample[names[-1]])


def _cut(names: Sequence[str]) -> list[str]:
    return [name[:_SHAPEFILE_LETTERS] for name in names]


def _rises_from_one(values: Sequence[str]) -> bool:
    """As do the ranks of the alerts' cases, and the numbers of a series' cases."""
    ranks = [int(value) for value in values if re.fullmatch(_RANK, value)]
    return len(ranks) == len(values) and ranks[:1] == [1] and ranks == sorted(ranks)
