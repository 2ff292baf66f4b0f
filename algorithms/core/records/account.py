"""The account of rows: each one is used, or rejected for one reason."""

import numpy as np


class Account:
    def __init__(self, rows: int, older: int = 0) -> None:
        self.older = older  # rows that were passed over unread
        self.reasons: list[str] = []
        self.reason_of_row = np.full(rows, -1, np.int8)

    def reject(self, rows: np.ndarray, reason: str) -> None:
        """Reject the rows of a mask. A row keeps its first reason. With none, it is blank and no row at all."""
        rows = rows & self.used
        if rows.any():
            if reason not in self.reasons:
                self.reasons.append(reason)
            self.reason_of_row[rows] = self.reasons.index(reason)

    @property
    def used(self) -> np.ndarray:
        return self.reason_of_row < 0

    def totals(self) -> dict[str, int]:
        sizes = np.bincount(self.reason_of_row + 1, minlength=len(self.reasons) + 1)[1:]
        totals = {reason: size for reason, size in zip(self.reasons, sizes.tolist()) if reason}
        return totals | ({"older than this tool needs": self.older} if self.older else {})

    @property
    def dropped(self) -> np.ndarray:
        return np.array([*map(bool, self.reasons), False])[self.reason_of_row]

    def copy(self) -> "Account":
        other = Account(0, self.older)
        other.reasons, other.reason_of_row = list(self.reasons), self.reason_of_row.copy()
        return other
