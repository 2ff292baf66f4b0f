"""The account of rows: each one is used, or rejected for one reason."""

import numpy as np

_USED = -1


class Account:
    """Why each row of a table was rejected, if it was: `reasons[reason_of_row[i]]`, or -1 for a row in use."""

    def __init__(self, rows: int, older: int = 0) -> None:
        self.older = older  # rows that were passed over unread
        self.reasons: list[str] = []
        self.reason_of_row = np.full(rows, _USED, np.int8)

    def reject(self, rows: np.ndarray, reason: str) -> None:
        """Reject the rows of a mask. A row keeps its first reason. With none, it is blank and no row at all."""
        rows = rows & self.used
        if rows.any():
            if reason not in self.reasons:
                self.reasons.append(reason)
            self.reason_of_row[rows] = self.reasons.index(reason)

    @property
    def used(self) -> np.ndarray:
        """Which rows have not been rejected."""
        return self.reason_of_row == _USED

    def totals(self) -> dict[str, int]:
        """How many rows were rejected for each reason. Blank rows are not counted."""
        sizes = np.bincount(self.reason_of_row + 1, minlength=len(self.reasons) + 1)[1:]  # less the rows in use
        totals = {reason: size for reason, size in zip(self.reasons, sizes.tolist()) if reason}
        if self.older:
            totals["older than this tool needs"] = self.older
        return totals

    @property
    def dropped(self) -> np.ndarray:
        """Which rows were rejected for a reason, and not as blank."""
        is_stated = [bool(reason) for reason in self.reasons]
        return np.array([*is_stated, False])[self.reason_of_row]  # a row in use picks the last

    def copy(self) -> "Account":
        """An account that can reject more rows and leave this one as it is."""
        other = Account(0, self.older)
        other.reasons, other.reason_of_row = list(self.reasons), self.reason_of_row.copy()
        return other
