"""Labels that start as others stop, as when an agency renames an offence. Read apart, they are a rise and a fall."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from .values import Labels

_ROWS_DUE = 15  # on the side where a label is missing. Chance gives none or one of so many once in 200,000.
_LEAKED_SHARE = 0.1  # of those due: late reports carry a new label back, and habit carries an old one on
_SAME_TIME_DAYS = 31  # a change of systems takes some weeks
_LIKE_SIZE = 2.0  # times: how far a renamed offence's share may differ from what it was


@dataclass(frozen=True)
class Handover:
    """Labels that stopped, and those that started at about the same time."""

    day: np.datetime64
    stopped: list[int]  # positions among the labels
    started: list[int]
    is_one_series: bool  # if not, none of them can be compared across that day

    @property
    def labels(self) -> list[int]:
        """Those that started, and then those that stopped."""
        return [*self.started, *self.stopped]


@dataclass(frozen=True)
class LabelStep:
    """A label that starts or stops."""

    label: int
    day: int  # since 1970
    starts: bool
    share: float  # of all rows, while the label was in use


def find_handovers(labels: Labels, times: np.ndarray, kinship: Callable[[str], str]) -> list[Handover]:
    """The changes of label in a record.

    Labels of one `kinship`, such as their usual offence group, are one series. So is a single label that takes over
    from a single other at a like size.
    """
    steps = label_steps(labels, times)
    handovers = []
    while steps:
        together = [step for step in steps if step.day - steps[0].day <= _SAME_TIME_DAYS]
        steps = steps[len(together) :]
        families: dict[str, list[LabelStep]] = {}
        for step in together:
            families.setdefault(kinship(labels.names[step.label]), []).append(step)
        rest = [step for family in families.values() if not _hands_over(family) for step in family]
        handovers += [_handover(family, True) for family in families.values() if _hands_over(family)]
        if _hands_over(rest):
            sizes = sorted(step.share for step in rest)
            handovers.append(_handover(rest, len(rest) == 2 and sizes[1] <= _LIKE_SIZE * sizes[0]))
    return handovers


def _hands_over(steps: list[LabelStep]) -> bool:
    return len({step.starts for step in steps}) == 2


def _handover(steps: list[LabelStep], is_one_series: bool) -> Handover:
    largest_first = sorted(steps, key=lambda step: -step.share)
    started = [step for step in largest_first if step.starts]
    stopped = [step.label for step in largest_first if not step.starts]
    return Handover(np.datetime64(started[0].day, "D"), stopped, [step.label for step in started], is_one_series)


def label_steps(labels: Labels, times: np.ndarray) -> list[LabelStep]:
    """Each label whose share of all rows steps from or to next to nothing, in order of time."""
    days = times.astype("datetime64[D]").astype(np.int64)
    if not len(days) or np.ptp(days) == 0:
        return []
    first_day, span = days.min(), np.ptp(days) + 1
    daily = np.bincount(labels.codes * span + days - first_day, minlength=len(labels.names) * span).reshape(-1, span)
    all_before = np.cumsum(daily.sum(axis=0))[:-1]
    all_after = len(days) - all_before
    steps = []
    for label in np.flatnonzero(daily.sum(axis=1) >= _ROWS_DUE).tolist():
        before = np.cumsum(daily[label])[:-1]
        after = daily[label].sum() - before
        log_likelihood = xlogy(before, before / all_before) + xlogy(after, after / all_after)
        cut = int(log_likelihood.argmax())
        earlier_share, later_share = before[cut] / all_before[cut], after[cut] / all_after[cut]
        starts = later_share > earlier_share
        share = max(earlier_share, later_share)
        seen, due = (before[cut], share * all_before[cut]) if starts else (after[cut], share * all_after[cut])
        if due >= _ROWS_DUE and seen <= _LEAKED_SHARE * due:
            steps.append(LabelStep(label, int(first_day + cut + 1), bool(starts), float(share)))
    return sorted(steps, key=lambda step: step.day)
