"""What a classifier knows of an incident, in the form that each kind of classifier needs."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ...errors import UserError
from ...records.values import labels, numbers
from ...time.periods import Periods, period_numbers

_MOST_LEVELS, _FEWEST_CASES = 250, 5
_BINS = 16


@dataclass(frozen=True)
class Features:
    """A row for each incident."""

    xy: np.ndarray
    amounts: np.ndarray  # the user's numeric fields; NaN for blanks
    kinds: np.ndarray  # the user's other fields, as codes from 0
    times: np.ndarray | None  # datetime64[s]; None to do without time

    def take(self, rows: np.ndarray, timed: bool = True) -> "Features":
        times = self.times[rows] if timed and self.times is not None else None
        return Features(self.xy[rows], self.amounts[rows], self.kinds[rows], times)

    @property
    def clock(self) -> np.ndarray:
        """Month, weekday, weekend, hour, minute and year, each from 0."""
        if self.times is None:
            return np.zeros((len(self.xy), 0), int)
        month, weekday = (Periods(unit, period_numbers(self.times, unit)).seasons for unit in ("month", "day"))
        hour, minute = np.divmod(self.times.astype("datetime64[m]").astype(np.int64) % 1440, 60)
        return np.column_stack([month, weekday, weekday >= 5, hour, minute, period_numbers(self.times, "year")])


def make_features(xy: np.ndarray, times: np.ndarray, fields: dict[str, np.ndarray]) -> Features:
    """A field with many values that are all numbers is an amount. Any other is a kind."""
    amounts, kinds = [], []
    for name, column in fields.items():
        found = labels(column)
        if len(found.names) > 20:
            with suppress(UserError):
                amounts.append(numbers(column, name))
                continue
        kinds.append(found.codes + 1)
    return Features(xy, np.reshape(amounts, (-1, len(xy))).T, np.array(kinds, int).reshape(-1, len(xy)).T, times)


class Encoder:
    """Scales, bins and levels, all learnt from the training incidents alone."""

    def __init__(self, training: Features, category: np.ndarray) -> None:
        self.centre = np.median(training.xy, axis=0)
        self.scale = float(training.xy.std(axis=0).max()) or 1.0
        self.quantiles = [
            np.unique(np.quantile(known, np.linspace(0, 1, 65))) if len(known) else np.zeros(1)
            for known in (column[~np.isnan(column)] for column in training.amounts.T)
        ]
        self.edges = np.quantile(training.xy, np.arange(1, _BINS) / _BINS, axis=0).T
        years = training.clock[:, -1:]
        self.years = (int(years.min()), int(years.max())) if years.size else (0, 0)
        # Rare levels, and those never seen, share level 0.
        self.common = []
        for column in training.kinds.T:
            sizes = np.bincount(column)
            commonest = np.argsort(-sizes, kind="stable")[:_MOST_LEVELS]
            self.common.append(commonest[sizes[commonest] >= _FEWEST_CASES])
        self.profiles = [
            _profile(column, category, len(common) + 1) for column, common in zip(self._levels(training), self.common)
        ]

    def _levels(self, features: Features) -> list[np.ndarray]:
        levels = []
        for column, common in zip(features.kinds.T, self.common):
            level = np.zeros(max(column.max(), common.max(initial=0)) + 1, int)
            level[common] = np.arange(1, len(common) + 1)
            levels.append(level[column])
        return levels

    def _shares(self, features: Features) -> list[np.ndarray]:
        """Each amount's place among the training values, from 0 to 1; -0.25 for a blank."""
        return [
            np.nan_to_num(np.interp(column, steps, np.linspace(0, 1, len(steps))), nan=-0.25)
            for column, steps in zip(features.amounts.T, self.quantiles)
        ]

    def _year(self, years: np.ndarray) -> np.ndarray:
        """From 0. A year after the training counts as its last."""
        return np.clip(years, *self.years) - self.years[0]

    def _profiles(self, features: Features) -> list[np.ndarray]:
        return [profile[level] for profile, level in zip(self.profiles, self._levels(features))]

    def for_trees(self, features: Features) -> np.ndarray:
        """Trees split along axes, so they are given the diagonals too."""
        x, y = (features.xy - self.centre).T
        return np.column_stack([x, y, x + y, x - y, features.clock, *self._shares(features), *self._profiles(features)])

    def for_distances(self, features: Features, place_weight: float) -> np.ndarray:
        """Scaled so that near means alike; times of day and of year go round a circle."""
        columns = [
            place_weight * (features.xy - self.centre) / self.scale,
            *(2 * share for share in self._shares(features)),
        ]
        if features.times is not None:
            month, _, weekend, hour, minute, year = features.clock.T
            for turn, weight in (((hour + minute / 60) / 24, 0.5), (month / 12, 0.05)):
                columns += [weight * np.cos(2 * np.pi * turn), weight * np.sin(2 * np.pi * turn)]
            columns += [0.3 * weekend, 0.5 * (minute % 15 == 0), 0.3 * self._year(year)]
        return np.column_stack([*columns, *(4 * profile[:, :3] for profile in self._profiles(features))])

    def for_counting(self, features: Features) -> tuple[np.ndarray, list[int]]:
        """Whole-number codes, and how many each column can take."""
        across, up = (np.searchsorted(edges, values) for edges, values in zip(self.edges, features.xy.T))
        columns, sizes = [across * _BINS + up], [_BINS**2]
        if features.times is not None:
            month, weekday, _, hour, minute, year = features.clock.T
            columns += [month, weekday, hour, minute % 15 == 0, self._year(year)]
            sizes += [12, 7, 24, 2, self.years[1] - self.years[0] + 1]
        columns += [(8 * (share + 0.25)).astype(int) for share in self._shares(features)] + self._levels(features)
        sizes += [11] * len(self.quantiles) + [len(common) + 1 for common in self.common]
        return np.column_stack(columns), sizes


def _profile(level: np.ndarray, category: np.ndarray, levels: int) -> np.ndarray:
    """Each level's mix of categories, shrunk to the overall mix, along the directions in which mixes differ most."""
    kinds = category.max() + 1
    table = np.bincount(level * kinds + category, minlength=levels * kinds).reshape(levels, kinds)
    sizes, overall = table.sum(axis=1, keepdims=True), table.sum(axis=0) / len(category)
    mix = np.sqrt((table + 20 * overall) / (sizes + 20)) - np.sqrt(overall)
    return mix @ np.linalg.svd(mix * np.sqrt(sizes), full_matrices=False)[2][:6].T
