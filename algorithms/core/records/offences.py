"""The offence table: each label's group and section, their order and harm, and which need special care."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import known
from .privacy import is_sensitive
from .values import Labels, loose_key, natural_order

BLANK = "(blank)"
OTHER_SECTION = "Other"
FLAGS = ("priority", "police_led", "sensitive")


@dataclass(frozen=True, kw_only=True)
class Offence:
    """A group of labels that are counted together."""

    group: str
    section: str = OTHER_SECTION  # such as Violent
    harm: float = np.nan  # of one incident; NaN where it is not known
    priority: bool = False  # the chief answers for it, so it always shows
    police_led: bool = False  # mostly recorded where officers go to look for it
    sensitive: bool = False  # a sexual, domestic or child offence
    relabelled_on: np.datetime64 | None = None  # it started or stopped then, so no comparison holds across that day


@dataclass(frozen=True)
class OffenceTable:
    """Each label's offence, in the order of the sheet."""

    rows: Mapping[str, Offence]

    @cached_property
    def _by_key(self) -> dict[str, Offence]:
        return {loose_key(label): offence for label, offence in self.rows.items()}

    def find(self, label: str) -> Offence | None:
        """The offence of a label, whatever its case and spacing."""
        return self.rows.get(label) or self._by_key.get(loose_key(label))

    @cached_property
    def groups(self) -> list[Offence]:
        """One for each group, with the groups of a section together. A flag on any of its labels is the group's."""
        members: dict[str, list[Offence]] = {}
        for offence in self.rows.values():
            members.setdefault(loose_key(offence.group), []).append(offence)
        groups = [_as_one(offences) for offences in members.values()]
        first_spelling = {loose_key(group.section): group.section for group in reversed(groups)}
        groups = [replace(group, section=first_spelling[loose_key(group.section)]) for group in groups]
        sections = list(dict.fromkeys(group.section for group in groups))
        return sorted(groups, key=lambda group: sections.index(group.section))


def _as_one(offences: Sequence[Offence]) -> Offence:
    harms = [offence.harm for offence in offences if not np.isnan(offence.harm)]
    return replace(
        offences[0],
        harm=float(np.median(harms)) if harms else np.nan,
        priority=any(offence.priority for offence in offences),
        police_led=all(offence.police_led for offence in offences),
        sensitive=any(offence.sensitive for offence in offences),
    )


@dataclass(frozen=True)
class UsualOffences:
    """The usual English labels and abbreviations, and the UCR, NIBRS and Home Office categories."""

    groups: Mapping[str, Offence]  # by name, in the order of the sheet
    rules: Sequence[tuple[re.Pattern[str], str]]  # the first that matches gives the group, or "" for none

    @classmethod
    def from_json(cls, document: Mapping[str, Any]) -> "UsualOffences":
        """From the content of resources/offences.json."""
        groups = {entry["group"]: Offence(**entry) for entry in document["groups"]}
        rules = [(re.compile(rf"\b(?:{'|'.join(rule['patterns'])})\b"), rule["group"]) for rule in document["rules"]]
        return cls(groups, rules)

    @cached_property
    def _by_words(self) -> dict[str, Offence]:
        return {name.casefold().replace("-", " "): offence for name, offence in self.groups.items()}

    def recognise(self, label: str) -> Offence | None:
        """The usual group of a label, if it has one."""
        words = re.sub(r"[\W_]+", " ", label.casefold().replace("&", " and ")).strip()
        if words in self._by_words:
            return self._by_words[words]
        if not re.search(r"[^\W\d]|^\d{3}$", words):  # such as a coordinate, when the guess tries every column
            return None
        group = next((group for pattern, group in self.rules if pattern.search(words)), "")
        return self.groups.get(group)

    def on_its_own(self, label: str) -> Offence:
        """A label as a group by itself, with the section, harm and flags that its words suggest."""
        usual = self.recognise(label) or Offence(group=label)
        return replace(usual, group=label, sensitive=usual.sensitive or is_sensitive(label))

    def rank(self, offence: Offence) -> int:
        """Where a group stands on the sheet. Those that are not recognised come last."""
        usual = self.recognise(offence.group)
        return list(self.groups).index(usual.group) if usual else len(self.groups)

    def guess(self, labels: Iterable[str]) -> OffenceTable:
        """The table for these labels. What is not recognised stays its own group."""
        rows = {label: self.recognise(label) or self.on_its_own(label) for label in labels}
        order = sorted(rows, key=lambda label: (self.rank(rows[label]), natural_order(label)))
        return OffenceTable({label: rows[label] for label in order})


@dataclass(frozen=True)
class OffenceGroups:
    """Each row's offence group. The names of `labels` are in the order of the sheet, one for each of `groups`."""

    labels: Labels
    groups: Sequence[Offence]

    @classmethod
    def by_table(cls, recorded: Labels, table: OffenceTable) -> "OffenceGroups":
        """The groups that these rows have. The table must list every label."""
        group_of_label = [loose_key(known(table.find(label), label).group) for label in recorded.names]
        groups = [group for group in table.groups if loose_key(group.group) in group_of_label]
        keys = [loose_key(group.group) for group in groups]
        position = np.array([keys.index(key) for key in group_of_label], int)
        return cls(Labels(position[recorded.codes], [group.group for group in groups]), groups)

    def joined(self, names: Sequence[str], name: str) -> "OffenceGroups":
        """With these groups as one called `name`, which stands where the first of them does."""
        members = [self.labels.names.index(member) for member in names]
        kept = [at for at in range(len(self.groups)) if at == members[0] or at not in members]
        whole = replace(_as_one([self.groups[at] for at in members]), group=name)
        groups = [whole if at == members[0] else self.groups[at] for at in kept]
        position = np.array([kept.index(members[0] if at in members else at) for at in range(len(self.groups))])
        return OffenceGroups(Labels(position[self.labels.codes], [group.group for group in groups]), groups)

    def relabelled(self, names: Sequence[str], day: np.datetime64) -> "OffenceGroups":
        """With these groups marked as having started or stopped on a day."""
        groups = [replace(group, relabelled_on=day) if group.group in names else group for group in self.groups]
        return OffenceGroups(self.labels, groups)

    def take(self, rows: np.ndarray) -> "OffenceGroups":
        """The given rows, with the groups that they still have."""
        labels = self.labels.take(rows)
        return OffenceGroups(labels, [group for group in self.groups if group.group in labels.names])

    @property
    def sensitive(self) -> np.ndarray:
        """For each group, whether it may be named beside a small place only as a series."""
        return np.array([group.sensitive for group in self.groups], bool)

    @property
    def harm(self) -> np.ndarray:
        """Each group's harm. One that is not known weighs as the median group does."""
        harm = np.array([group.harm for group in self.groups], float)
        known = ~np.isnan(harm)
        return np.where(known, harm, np.median(harm[known]) if known.any() else 1.0)
