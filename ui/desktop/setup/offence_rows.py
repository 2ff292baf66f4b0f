"""The offence table while it is edited. The labels of a group stay together, as do the groups of a section."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

FLAGS = ("priority", "police_led", "sensitive")


@dataclass(frozen=True, kw_only=True)
class Row:
    category: str  # the label in the records
    group: str
    section: str
    harm: float | None
    priority: bool
    police_led: bool
    sensitive: bool


def rows_of(agency: Mapping[str, Any]) -> list[Row]:
    return [
        Row(
            category=label,
            group=entry["group"],
            section=entry.get("section", ""),
            harm=entry.get("harm"),
            **{flag: entry.get(flag, False) for flag in FLAGS},
        )
        for entry in agency.get("offences", ())
        for label in entry["labels"]
    ]


def edited(rows: Sequence[Row], labels: Sequence[str], trait: str, value: Any) -> list[Row]:
    """A group or a harm is given to these labels alone. A section or a flag is that of their whole groups."""
    if trait == "group":
        return _regrouped(rows, labels, value)
    groups = {row.group for row in rows if row.category in labels}
    is_meant = [row.category in labels if trait == "harm" else row.group in groups for row in rows]
    changed = [replace(row, **{trait: value}) if meant else row for row, meant in zip(rows, is_meant)]
    others = [row for row, meant in zip(changed, is_meant) if not meant]
    joins_a_section = trait == "section" and any(row.section == value for row in others)
    return _together(changed, others if joins_a_section else changed)


def _regrouped(rows: Sequence[Row], labels: Sequence[str], group: str) -> list[Row]:
    """A label takes on the traits of the group that it joins, but never stops being sensitive."""
    others = [row for row in rows if row.category not in labels]
    member = next((row for row in others if row.group.casefold() == group.casefold()), None)
    model = member or replace(next(row for row in rows if row.category in labels), group=group)
    changed = [
        replace(
            model,
            category=row.category,
            harm=model.harm if member else row.harm,
            sensitive=row.sensitive or model.sensitive,
        )
        if row.category in labels
        else row
        for row in rows
    ]
    return _together(changed, others if member else changed)


def _together(rows: Sequence[Row], leading: Sequence[Row]) -> list[Row]:
    """Sections and groups come in the order in which `leading` has them, and any others after those."""
    sections = list(dict.fromkeys(row.section for row in (*leading, *rows)))
    groups = list(dict.fromkeys(row.group for row in (*leading, *rows)))
    return sorted(rows, key=lambda row: (sections.index(row.section), groups.index(row.group)))


def moved(rows: Sequence[Row], label: str, step: int) -> list[Row]:
    """The label's group, a place up (-1) or down (1). At the edge of its section, the whole section moves."""
    chosen = next(row for row in rows if row.category == label)
    sections = [
        [list(group) for _, group in groupby(section, lambda row: row.group)]
        for _, section in groupby(_together(rows, rows), lambda row: row.section)
    ]
    own = next(section for section in sections if section[0][0].section == chosen.section)
    if not _swap(own, next(at for at, group in enumerate(own) if chosen in group), step):
        _swap(sections, sections.index(own), step)
    return [row for section in sections for group in section for row in group]


def _swap(items: list[Any], at: int, step: int) -> bool:
    """Returns whether there was a neighbour to swap with."""
    if has_neighbour := 0 <= at + step < len(items):
        items[at], items[at + step] = items[at + step], items[at]
    return has_neighbour
