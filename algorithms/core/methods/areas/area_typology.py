"""Types of area, by k-means on the crime rate and census values (Niu and others 2019, Figure 1b).

Each value is standardised within its period, so that a city-wide rise or fall moves no area. All periods are then
clustered together, so that a type means the same in each.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from ...errors import UserError
from ...progress import Progress, check_cancel, silent
from ...records.panel import spread
from ...stats.significance import Estimate, ratio, share_of
from .rates import Exposure, require_at_most

MOST_AREA_PERIODS = 20_000_000  # about 2 GB
_MOST_FITTED, _MOST_COMPARED = 30_000, 3_000
_LEVEL_LIMITS = (-1.5, -0.4, 0.4, 1.5)  # standard deviations; a normal's middle third lies within 0.4
_RATE_LIMITS = (1 / 3, 0.8, 1.25, 3)  # times the city's rate; sparse counts are too skewed for standard deviations
_WEAK_SILHOUETTE = 0.25  # Kaufman and Rousseeuw's (1990) bound for no substantial structure


@dataclass(frozen=True)
class Typology:
    exposure: Exposure
    kept: np.ndarray  # the areas that have every value; the arrays below hold only them
    values: np.ndarray  # areas x periods x variables, the crime rate first
    scores: np.ndarray  # the same, standardised
    types: np.ndarray  # areas x periods, from 0 for the type with least crime
    moves: np.ndarray  # from type x to type, between periods with no gap
    by_crime: bool  # whether the crime rate had a say in the types
    seed: int
    progress: Progress

    @property
    def staying(self) -> Estimate:
        return share_of(int(np.trace(self.moves)), int(self.moves.sum()))

    @cached_property
    def sizes(self) -> np.ndarray:
        """Types x periods."""
        return np.array([(self.types == kind).sum(axis=0) for kind in range(len(self.moves))])

    @cached_property
    def numbers(self) -> np.ndarray:
        """Of the types, from 1, for all the areas."""
        return spread(self.types + 1, self.kept)

    @cached_property
    def changes(self) -> np.ndarray:
        steps = self.exposure.panel.periods.steps
        return spread((self.types[:, steps] != self.types[:, steps + 1]).sum(axis=1), self.kept)

    @cached_property
    def standardised(self) -> np.ndarray:
        return self.profile(self.scores)

    @cached_property
    def levels(self) -> np.ndarray:
        """Types x variables, from 0 for very low to 4 for very high."""
        traits = np.searchsorted(_LEVEL_LIMITS, self.standardised[0, :, 1:])
        return np.column_stack([np.searchsorted(_RATE_LIMITS, np.nan_to_num(self.times_city)), traits])

    @cached_property
    def means(self) -> np.ndarray:
        return self.profile(self.values)[0]

    @cached_property
    def times_city(self) -> np.ndarray:
        """Each type's mean rate over the whole city's, in the same periods."""
        counts, exposure = self.exposure.panel.counts[self.kept], self.exposure.at(self.exposure.panel.periods)
        city = counts.sum(axis=0) / exposure[self.kept].sum(axis=0)
        return ratio(self.means[:, 0], self.sizes @ city / self.sizes.sum(axis=1))

    @property
    def mostly_chance(self) -> bool:
        """Whether Poisson noise explains over half of how the areas' counts depart from the city's rate."""
        counts, exposure = self.exposure.panel.counts[self.kept], self.exposure.at(self.exposure.panel.periods)
        expected = exposure[self.kept] * counts.sum(axis=0) / exposure[self.kept].sum(axis=0)
        return bool(self.by_crime and ((counts - expected) ** 2).sum() < 2 * counts.sum())

    @cached_property
    def silhouettes(self) -> dict[int, float]:
        """For each number of types. In the last period alone, or an area's own past would pass for close company."""
        chosen, result = len(self.moves), {}
        areas = _sample(len(self.scores), _MOST_COMPARED, self.seed)
        for clusters in sorted({*range(2, 9), chosen}):
            check_cancel(self.progress)
            types = self.types if clusters == chosen else _cluster(self.scores, self.by_crime, clusters, self.seed)
            if types is not None and 1 < len(np.unique(types[areas, -1])) < len(areas):
                fit = silhouette_score(self.scores[areas, -1, 0 if self.by_crime else 1 :], types[areas, -1])
                result[clusters] = round(float(fit), 9)
        return result

    @property
    def continuum(self) -> bool:
        return self.silhouettes.get(len(self.moves), 1) < _WEAK_SILHOUETTE

    def profile(self, values: np.ndarray) -> np.ndarray:
        """(mean, 10th and 90th percentile) x types x variables, over each type's areas and periods."""
        members = (values[self.types == kind] for kind in range(len(self.moves)))
        return np.stack([[rows.mean(axis=0), *np.quantile(rows, [0.1, 0.9], axis=0)] for rows in members], axis=1)


def area_typology(
    exposure: Exposure, clusters: int = 3, by_crime: bool = True, seed: int = 1, progress: Progress = silent
) -> Typology:
    require_at_most(MOST_AREA_PERIODS, exposure.panel)
    if not by_crime and not exposure.panel.covariates:
        raise UserError("Types without the crime rate need explanatory fields. Choose COVARIATES, or turn BY_CRIME on.")
    periods = exposure.panel.periods
    values = np.stack([exposure.rates, *(field.at(periods) for field in exposure.panel.covariates.values())], axis=-1)
    kept = ~np.isnan(values).any(axis=(1, 2))
    if kept.sum() < clusters:
        raise UserError(
            f"{clusters} types need at least as many areas with every value, and there are {kept.sum():,}. Lower "
            "CLUSTERS, or give more areas."
        )
    values = values[kept]
    mean, deviation = values.mean(axis=0), values.std(axis=0)
    scores = (values - mean) / np.where(deviation > 1e-9 * np.abs(mean), deviation, np.inf)
    progress(0.1)
    if (types := _cluster(scores, by_crime, clusters, seed)) is None:
        raise UserError(f"The areas are too alike to form {clusters} types. Lower CLUSTERS, or add explanatory fields.")
    progress(1)
    pairs = types[:, periods.steps] * clusters + types[:, periods.steps + 1]
    moves = np.bincount(pairs.ravel(), minlength=clusters**2).reshape(clusters, clusters)
    return Typology(exposure, kept, values, scores, types, moves, by_crime, seed, progress)


def _cluster(scores: np.ndarray, by_crime: bool, clusters: int, seed: int) -> np.ndarray | None:
    rows = scores.reshape(-1, scores.shape[2])
    used, sample = rows if by_crime else rows[:, 1:], _sample(len(rows), _MOST_FITTED, seed)
    if len(np.unique(used[sample].round(6), axis=0)) < clusters:
        return None
    model = KMeans(clusters, n_init=10, random_state=seed).fit(used[sample])
    centres = np.array([rows[sample][model.labels_ == kind].mean(axis=0) for kind in range(clusters)])
    return np.argsort(np.lexsort(centres.round(9).T[::-1]))[model.predict(used)].reshape(scores.shape[:2])


def _sample(size: int, most: int, seed: int) -> np.ndarray:
    return np.arange(size) if size <= most else np.random.default_rng(seed).choice(size, most, replace=False)
