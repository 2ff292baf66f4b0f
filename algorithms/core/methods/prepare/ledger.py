"""What an import did with every row of every file. It is plain data, so that it can be stored with the result."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import listed
from ...records.account import Account
from ...time.periods import day_label

UNDATED = "date is blank or unreadable"
STRAY = "stray date, years from the rest"
REPEATED = "another file has the same row"
REPLACED = "a newer file has the same id"

# A corrected or withdrawn report moves a row or two. More than this is an export that has gone. Chosen by judgement.
_MOST_ROWS_OF_EMPTIED_DAYS = 2
_MOST_SHARE_WITHDRAWN = 0.1


@dataclass(frozen=True, kw_only=True)
class Balance:
    """The rows of one file or sheet: rows in = rows kept + rows left out for a named reason."""

    name: str
    file: str  # the file on disk that holds it, such as its zip
    rows_in: int  # as its reader counted them, without those that are wholly empty
    kept: int
    left_out: Mapping[str, int]  # by reason
    unlocated: int  # of those kept

    def __post_init__(self) -> None:
        if self.rows_in != self.kept + sum(self.left_out.values()):
            raise ValueError(f"The rows of {self.name} do not balance: {self}")

    @property
    def sentence(self) -> str:
        """The rows that came in, as the sum of those kept and those left out."""
        terms = [f"{self.kept:,} kept", *(f"{rows:,} left out ({reason})" for reason, rows in self.left_out.items())]
        unlocated = f" Kept with no location: {self.unlocated:,}." if self.unlocated else ""
        return f'"{self.name}": {self.rows_in:,} in = {" + ".join(terms)}.{unlocated}'


@dataclass(frozen=True, kw_only=True)
class Ledger:
    """All that the log and the report say of an import."""

    balances: Sequence[Balance]
    span: str  # of the dates, in words
    by_month: Mapping[str, int]  # such as "2024-03": the rows kept
    fields: Mapping[str, Sequence[str]]  # by role, as `Roles` names them: the fields of the imported table
    columns: Mapping[str, Sequence[str]]  # by role: the exports' own columns, where all that have the role agree
    notes: Sequence[str]  # what was chosen from the data
    warnings: Sequence[str]  # what is odd

    @property
    def kept(self) -> int:
        """The rows kept from all files."""
        return sum(balance.kept for balance in self.balances)

    @property
    def unlocated(self) -> int:
        """How many of those have no location."""
        return sum(balance.unlocated for balance in self.balances)

    @property
    def left_out(self) -> dict[str, int]:
        """The rows of all files, by reason."""
        return dict(sum((Counter(balance.left_out) for balance in self.balances), Counter()))

    @property
    def account(self) -> Account:
        """The same totals, as a report shows any tool's. Its rows are in no order."""
        account = Account(0)
        account.reasons = list(self.left_out)
        sizes = [self.kept, *self.left_out.values()]
        account.reason_of_row = np.repeat(np.arange(-1, len(sizes) - 1, dtype=np.int8), sizes)
        return account


@dataclass(frozen=True)
class Loss:
    """The rows of an earlier import that a new one lacks."""

    rows: int
    dates: str  # in words
    is_serious: bool  # more than corrections explain


def loss_of_rows(before: Mapping[str, int], after: Mapping[str, int], rows_at_stake: int | None) -> Loss | None:
    """Compare the rows on each day, such as "2024-03-01", in an earlier import and in a new one.

    `rows_at_stake` came from the files that have since gone or changed. Where it is not known, only the days that
    have lost all their rows count.
    """
    lost = {day: rows - after.get(day, 0) for day, rows in before.items() if rows > after.get(day, 0)}
    emptied = {day: rows for day, rows in lost.items() if day not in after}
    if rows_at_stake is None:
        lost = emptied
    if not lost:
        return None
    rows = sum(lost.values())
    is_serious = sum(emptied.values()) > _MOST_ROWS_OF_EMPTIED_DAYS
    if rows_at_stake is not None:
        is_serious = is_serious or rows > _MOST_SHARE_WITHDRAWN * rows_at_stake
    return Loss(rows, _stretches(lost), is_serious)


def _stretches(lost: Mapping[str, int]) -> str:
    """Days that lie within a month of each other make one stretch. Those that lost most rows come first."""
    days = np.array(sorted(lost), "datetime64[D]")
    stretches = np.split(days, np.flatnonzero(np.diff(days) > np.timedelta64(31, "D")) + 1)
    stretches.sort(key=lambda stretch: -sum(lost[str(day)] for day in stretch))
    return listed(" to ".join(dict.fromkeys(map(day_label, stretch[[0, -1]]))) for stretch in stretches)


def leave_out(name: str) -> str:
    """The cure for a file or a sheet that is no export. A comma would end the pattern, so ? stands for it."""
    return f"leave it out with FILES, such as !{name.replace(',', '?')}"
