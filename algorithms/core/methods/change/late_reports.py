"""Reports come in days after their incidents, so the newest days always look quiet."""

from dataclasses import dataclass

import numpy as np

from ...stats.dispersion import pearson_dispersion
from ...time.periods import Periods
from .change import rate_test

_SETTLED_DAYS = 56  # by then Atlanta has had 99% of its reports
_LEARNT_FROM_DAYS = 364  # habits change, so only the year before those counts
_BORROWED_ROWS = 30  # the weight of all categories' delays in each one's own; chosen by eye
# With no report date, a day of age a is taken to lack this / sqrt(a + 1) of its incidents. That leaves 7 days 16% short
# and 28 days 9%, as in the slower of two cities that were measured. Atlanta's are 13% and 5%.
_LACKING_AT_WORST = 0.28

_NEWEST_DAYS, _SETTLED_WEEKS = 14, 4  # that may fall short, and that show what was due in them
SHORTFALL_DAYS = _NEWEST_DAYS + 7 * _SETTLED_WEEKS
_SHORT_RATIO, _SHORT_P = 0.85, 0.02  # chosen by eye on Chicago, whose weeks often differ by a tenth


@dataclass(frozen=True)
class Delays:
    """The distribution of the days from an incident to its report."""

    reported_within: np.ndarray  # categories x days: the share that is reported after at most so many days

    @classmethod
    def learn(cls, *, age: np.ndarray, delay: np.ndarray, kind: np.ndarray, kinds: int) -> "Delays":
        """From each row's days since its incident, days until its report, and category.

        Only rows old enough to have settled are used, as the newer ones still lack their long delays.
        """
        settled_age = min(_SETTLED_DAYS, max(int(age.max(initial=0)), 0) // 2)
        settled = (age >= settled_age) & (age < settled_age + _LEARNT_FROM_DAYS)
        days = _SETTLED_DAYS + 1
        codes = kind[settled] * days + np.clip(delay[settled], 0, _SETTLED_DAYS)
        rows = np.bincount(codes, minlength=kinds * days).reshape(kinds, days).astype(float)

        of_all = rows.sum(axis=0)
        of_all[0] += 1  # so that no share is zero
        rows += _BORROWED_ROWS * of_all / of_all.sum()
        return cls(rows.cumsum(axis=1) / rows.sum(axis=1, keepdims=True))

    def share_in(self, ages: np.ndarray) -> np.ndarray:
        """For each category, the share of the incidents of days of these ages that has been reported."""
        return self.reported_within[:, np.minimum(ages, _SETTLED_DAYS)].mean(axis=1)


def share_in_at_worst(ages: np.ndarray) -> float:
    """The share of the incidents of days of these ages that a slow agency would have on record."""
    lacking = np.where(ages < _SETTLED_DAYS, _LACKING_AT_WORST / np.sqrt(ages + 1), 0)
    return float(1 - lacking.mean())


@dataclass(frozen=True, kw_only=True)
class Shortfall:
    """The newest days, where they hold clearly fewer incidents than the same weekdays of the weeks before."""

    days: Periods
    count: int
    due: float

    @property
    def settled(self) -> np.datetime64:
        """The day before them."""
        return self.days.starts[0] - np.timedelta64(1, "D")


def find_shortfall(days: Periods, counts: np.ndarray) -> Shortfall | None:
    """The clearest shortfall in the last `SHORTFALL_DAYS` daily counts. A holiday or a real fall looks the same."""
    settled = counts[:-_NEWEST_DAYS].reshape(_SETTLED_WEEKS, 7)
    usual_by_weekday = settled.mean(axis=0)
    dispersion = pearson_dispersion(settled - usual_by_weekday, usual_by_weekday, dof=7 * (_SETTLED_WEEKS - 1))

    # Entry k is of the newest k + 1 days.
    seen = np.cumsum(counts[::-1][:_NEWEST_DAYS])
    due = np.cumsum(np.resize(usual_by_weekday[::-1], _NEWEST_DAYS))
    if not settled.any():
        return None
    test = rate_test(np.full(_NEWEST_DAYS, settled.sum()), seen, np.maximum(due, 1e-9) / settled.sum(), dispersion)

    ratio_of_newer_half = test.ratio[np.arange(_NEWEST_DAYS) // 2]  # late reports leave the newest days the shortest
    short = (test.ratio < _SHORT_RATIO) & (ratio_of_newer_half < _SHORT_RATIO) & (test.p <= _SHORT_P)
    if not short.any():
        return None
    clearest = int(np.where(short, test.p, 1).argmin())
    return Shortfall(days=days[-clearest - 1 :], count=int(seen[clearest]), due=float(due[clearest]))
