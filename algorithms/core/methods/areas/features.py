"""What a classifier knows of an incident, in the form that each kind of classifier needs."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields

import numpy as np

from ...errors import UserError
from ...records.values import labels, numbers
from ...time.periods import Periods, period_numbers

# These, and the weights in `Encoder`, were tried on Chicago's incidents of 2017.
_MOST_KINDS = 20  # a field of numbers with no more values than this is taken for codes
_MOST_LEVELS, _FEWEST_CASES = 250, 5
_BINS = 16  # along each axis
_PRIOR_INCIDENTS = 20  # by which a level's mix of categories is shrunk
_DIRECTIONS = 6


@dataclass(frozen=True)
class Clock:
    """The parts of each incident's time, each from 0."""

    month: np.ndarray
    weekday: np.ndarray
    weekend: np.ndarray
    hour: np.ndarray
    minute: np.ndarray
    year: np.ndarray

    @property
    def on_a_quarter_hour(self) -> np.ndarray:
        """Times that victims estimate are round ones."""
        return self.minute % 15 == 0


@dataclass(frozen=True)
class Features:
    """A row for each incident."""

    xy: np.ndarray
    amounts: np.ndarray  # the user's numeric fields; NaN for blanks
    kinds: np.ndarray  # the user's other fields, as codes from 0
    times: np.ndarray | None  # datetime64[s]; None to do without time

    def take(self, rows: np.ndarray, timed: bool = True) -> "Features":
        """Some rows, with or without their times."""
        times = self.times[rows] if timed and self.times is not None else None
        return Features(self.xy[rows], self.amounts[rows], self.kinds[rows], times)

    @property
    def clock(self) -> Clock | None:
        """None without times."""
        if self.times is None:
            return None
        weekday = Periods("day", period_numbers(self.times, "day")).seasons
        minute_of_day = self.times.astype("datetime64[m]").astype(np.int64) % 1440
        return Clock(
            month=Periods("month", period_numbers(self.times, "month")).seasons,
            weekday=weekday,
            weekend=weekday >= 5,
            hour=minute_of_day // 60,
            minute=minute_of_day % 60,
            year=period_numbers(self.times, "year"),
        )


@dataclass(frozen=True)
class Codes:
    """Features as whole numbers."""

    rows: np.ndarray
    sizes: np.ndarray  # how many values each column can take


def make_features(xy: np.ndarray, times: np.ndarray, columns: Mapping[str, np.ndarray]) -> Features:
    """A field with many values that are all numbers is an amount. Any other is a kind."""
    amounts, kinds = [], []
    for name, column in columns.items():
        found = labels(column)
        if len(found.names) > _MOST_KINDS:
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
        self.edges = np.quantile(training.xy, np.arange(1, _BINS) / _BINS, axis=0).T
        self.quantiles = [_quantiles(column) for column in training.amounts.T]
        clock = training.clock
        self.years = (0, 0) if clock is None else (int(clock.year.min()), int(clock.year.max()))
        self.common = [_common_codes(column) for column in training.kinds.T]
        self.profiles = [
            _profile(column, category, len(common) + 1) for column, common in zip(self._levels(training), self.common)
        ]

    def _levels(self, features: Features) -> list[np.ndarray]:
        """Each kind's common codes as levels from 1. Rare codes, and those never seen, share level 0."""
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
        clock = features.clock
        time = [] if clock is None else [getattr(clock, part.name) for part in fields(clock)]
        return np.column_stack([x, y, x + y, x - y, *time, *self._shares(features), *self._profiles(features)])

    def for_distances(self, features: Features, place_weight: float) -> np.ndarray:
        """Scaled so that near means alike; times of day and of year go round a circle."""
        columns = [place_weight * (features.xy - self.centre) / self.scale]
        columns += [2 * share for share in self._shares(features)]
        if (clock := features.clock) is not None:
            columns += [
                0.5 * _on_a_circle((clock.hour + clock.minute / 60) / 24),
                0.05 * _on_a_circle(clock.month / 12),
            ]
            columns += [0.3 * clock.weekend, 0.5 * clock.on_a_quarter_hour, 0.3 * self._year(clock.year)]
        columns += [4 * profile[:, :3] for profile in self._profiles(features)]
        return np.column_stack(columns)

    def for_counting(self, features: Features) -> Codes:
        """Binned, for naive Bayes."""
        across, up = (np.searchsorted(edges, values) for edges, values in zip(self.edges, features.xy.T))
        columns = [across * _BINS + up]
        sizes = [_BINS**2]
        if (clock := features.clock) is not None:
            columns += [clock.month, clock.weekday, clock.hour, clock.on_a_quarter_hour, self._year(clock.year)]
            sizes += [12, 7, 24, 2, self.years[1] - self.years[0] + 1]
        columns += [(8 * (share + 0.25)).astype(int) for share in self._shares(features)]  # eighths, and 0 for a blank
        sizes += [11] * len(self.quantiles)
        columns += self._levels(features)
        sizes += [len(common) + 1 for common in self.common]
        return Codes(np.column_stack(columns), np.array(sizes))


def _on_a_circle(turns: np.ndarray) -> np.ndarray:
    return np.column_stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)])


def _quantiles(amounts: np.ndarray) -> np.ndarray:
    given = amounts[~np.isnan(amounts)]
    return np.unique(np.quantile(given, np.linspace(0, 1, 65))) if len(given) else np.zeros(1)


def _common_codes(codes: np.ndarray) -> np.ndarray:
    sizes = np.bincount(codes)
    commonest = np.argsort(-sizes, kind="stable")[:_MOST_LEVELS]
    return commonest[sizes[commonest] >= _FEWEST_CASES]


def _profile(level: np.ndarray, category: np.ndarray, levels: int) -> np.ndarray:
    """Each level's mix of categories, shrunk to the overall mix, along the directions in which mixes differ most."""
    categories = category.max() + 1
    table = np.bincount(level * categories + category, minlength=levels * categories).reshape(levels, categories)
    sizes = table.sum(axis=1, keepdims=True)
    overall_mix = table.sum(axis=0) / len(category)
    shrunk_mix = (table + _PRIOR_INCIDENTS * overall_mix) / (sizes + _PRIOR_INCIDENTS)
    difference = np.sqrt(shrunk_mix) - np.sqrt(overall_mix)  # as in Hellinger's distance
    principal_directions = np.linalg.svd(difference * np.sqrt(sizes), full_matrices=False)[2][:_DIRECTIONS]
    return difference @ principal_directions.T
