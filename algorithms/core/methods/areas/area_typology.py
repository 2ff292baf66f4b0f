"""Types of area, by k-means on the crime rate and census values (Niu and others 2019, Figure 1b)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import UserError
from ...progress import Progress, check_cancel, silent
from ...records.panel import Panel, spread
from ...stats.ranking import highest
from ...stats.significance import Estimate, ratio, share_of
from .rates import Exposure, require_at_most

MOST_AREA_PERIODS = 20_000_000  # about 2 GB
_MOST_FITTED = 30_000  # area-periods, for speed: the centres have settled well before
_MOST_COMPARED = 3_000  # areas, for speed: a silhouette compares every pair
_STARTS = 10
_SIZES_TRIED = range(2, 9)
# The limits between very low, low, about average, high and very high.
_TRAIT_LIMITS = (-1.5, -0.4, 0.4, 1.5)  # standard deviations; a normal's middle third lies within 0.4
_RATE_LIMITS = (1 / 3, 0.8, 1.25, 3)  # times the city's rate, by eye; sparse counts are too skewed for deviations
AVERAGE_LEVEL = 2
_WEAK_SILHOUETTE = 0.25  # Kaufman and Rousseeuw's (1990) bound for no substantial structure


@dataclass(frozen=True)
class Profiles:
    """Types x variables, over each type's areas and periods. The limits hold the middle 80% of them."""

    mean: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Typology:
    """Each area's type in each period, and what the types are like."""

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
    def clusters(self) -> int:
        """The number of types."""
        return len(self.moves)

    @property
    def staying(self) -> Estimate:
        """The share of areas that keep their type from one period to the next."""
        return share_of(int(np.trace(self.moves)), int(self.moves.sum()))

    @cached_property
    def sizes(self) -> np.ndarray:
        """The number of areas, as types x periods."""
        return np.array([(self.types == kind).sum(axis=0) for kind in range(self.clusters)])

    @property
    def highest_type(self) -> int:
        """Of the types that hold an area in the last period, the one with most crime."""
        return int(np.flatnonzero(self.sizes[:, -1])[-1])

    @cached_property
    def numbers(self) -> np.ndarray:
        """The types as numbers from 1, for all the panel's areas x periods; NaN for an area that lacks a value."""
        return spread(self.types + 1, self.kept)

    @cached_property
    def latest_rates(self) -> np.ndarray:
        """The last period's rate, for all the panel's areas."""
        return spread(self.values[:, -1, 0], self.kept)

    def leading(self, kind: int) -> np.ndarray:
        """The ten areas of a type, counted from 0, with the highest rates in the last period."""
        return highest(np.where(self.numbers[:, -1] == kind + 1, self.latest_rates, np.nan))

    @cached_property
    def changes(self) -> np.ndarray:
        """How often each of the panel's areas changed its type."""
        steps = self.exposure.panel.periods.steps
        changed = self.types[:, steps] != self.types[:, steps + 1]
        return spread(changed.sum(axis=1), self.kept)

    @cached_property
    def standardised(self) -> Profiles:
        """The types' profiles, in standard deviations from the mean."""
        return self._profiles(self.scores)

    @cached_property
    def means(self) -> np.ndarray:
        """Types x variables, in the variables' own units."""
        return self._profiles(self.values).mean

    @cached_property
    def levels(self) -> np.ndarray:
        """Types x variables, from 0 for very low to 4 for very high."""
        crime = np.searchsorted(_RATE_LIMITS, np.nan_to_num(self.times_city))
        traits = np.searchsorted(_TRAIT_LIMITS, self.standardised.mean[:, 1:])
        return np.column_stack([crime, traits])

    @cached_property
    def times_city(self) -> np.ndarray:
        """Each type's mean rate over the whole city's, in the same periods."""
        city_rate_for_type = self.sizes @ self._city_rates / self.sizes.sum(axis=1)
        return ratio(self.means[:, 0], city_rate_for_type)

    @property
    def mostly_chance(self) -> bool:
        """Whether Poisson noise explains over half of how the areas' counts depart from the city's rate."""
        departures = self._counts - self._exposure * self._city_rates
        # A Poisson count's variance is its mean, so noise alone makes the squares add up to the total count.
        return bool(self.by_crime and (departures**2).sum() < 2 * self._counts.sum())

    @cached_property
    def silhouettes(self) -> dict[int, float]:
        """For each number of types. In the last period alone, or an area's own past would pass for close company."""
        from sklearn.metrics import silhouette_score

        areas = _sample(len(self.scores), _MOST_COMPARED, self.seed)
        points = _clustered_by(self.scores[areas, -1], self.by_crime)
        result = {}
        for size in sorted({*_SIZES_TRIED, self.clusters}):
            check_cancel(self.progress)
            types = self.types if size == self.clusters else _k_means(self.scores, self.by_crime, size, self.seed)
            if types is not None and 1 < len(np.unique(types[areas, -1])) < len(areas):
                result[size] = round(float(silhouette_score(points, types[areas, -1])), 9)
        return result

    @property
    def continuum(self) -> bool:
        """Whether the types shade into each other, with no natural break between them."""
        return self.silhouettes.get(self.clusters, 1) < _WEAK_SILHOUETTE

    @property
    def _counts(self) -> np.ndarray:
        return self.exposure.panel.counts[self.kept]

    @property
    def _exposure(self) -> np.ndarray:
        return self.exposure.at(self.exposure.panel.periods)[self.kept]

    @property
    def _city_rates(self) -> np.ndarray:
        return self._counts.sum(axis=0) / self._exposure.sum(axis=0)

    def _profiles(self, values: np.ndarray) -> Profiles:
        members = [values[self.types == kind] for kind in range(self.clusters)]
        return Profiles(
            mean=np.array([rows.mean(axis=0) for rows in members]),
            lower=np.array([np.quantile(rows, 0.1, axis=0) for rows in members]),
            upper=np.array([np.quantile(rows, 0.9, axis=0) for rows in members]),
        )


def area_typology(
    panel: Panel,
    clusters: int = 3,
    *,
    by_crime: bool = True,
    square_km: np.ndarray | None = None,
    seed: int = 1,
    progress: Progress = silent,
) -> Typology:
    """Group the areas that are alike in their crime rate and census values, and follow each over time.

    Each value is standardised within its period, so that a city-wide rise or fall moves no area:

        z[i, t] = (x[i, t] - mean(x[:, t])) / sd(x[:, t])

    k-means then minimises the sum of squared distances from each z to its type's centre. All periods are clustered
    together, so that a type means the same in each. The source is Niu, Elsisy, Derzsy and Szymanski (2019), Applied
    Network Science 4, 127. It needs scikit-learn.

    Parameters
    ----------
    panel : Panel
        Counts by area and period, with the census values as its covariates.
    clusters : int
        The number of types. The paper has 3.
    by_crime : bool
        If false, the types come from the census values alone, as in the paper's Figure 1b.
    square_km : numpy.ndarray, optional
        Each area's ground, by which counts are divided if there is no population.
    seed : int
        Of the random starts.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    Typology
        `numbers`, each area's type in each period from 1 for least crime; the types' `means`; and `moves` between them.
    """
    require_at_most(MOST_AREA_PERIODS, panel)
    if not by_crime and not panel.covariates:
        raise UserError("Types without the crime rate need explanatory fields. Choose COVARIATES, or turn BY_CRIME on.")
    exposure = Exposure(panel, square_km)
    census = [field.at(panel.periods) for field in panel.covariates.values()]
    values = np.stack([exposure.rates, *census], axis=-1)
    kept = ~np.isnan(values).any(axis=(1, 2))
    if kept.sum() < clusters:
        raise UserError(
            f"{clusters} types need at least as many areas with every value, and there are {kept.sum():,}. Lower "
            "CLUSTERS, or give more areas."
        )
    values = values[kept]
    scores = _standardised(values)
    progress(0.1)
    types = _k_means(scores, by_crime, clusters, seed)
    if types is None:
        raise UserError(f"The areas are too alike to form {clusters} types. Lower CLUSTERS, or add explanatory fields.")
    progress(1)

    steps = panel.periods.steps
    from_and_to = types[:, steps] * clusters + types[:, steps + 1]
    moves = np.bincount(from_and_to.ravel(), minlength=clusters**2).reshape(clusters, clusters)
    return Typology(
        exposure=exposure,
        kept=kept,
        values=values,
        scores=scores,
        types=types,
        moves=moves,
        by_crime=by_crime,
        seed=seed,
        progress=progress,
    )


def _standardised(values: np.ndarray) -> np.ndarray:
    """Over the areas. A value that does not vary scores 0."""
    mean = values.mean(axis=0)
    deviation = values.std(axis=0)
    varies = deviation > 1e-9 * np.abs(mean)
    return (values - mean) / np.where(varies, deviation, np.inf)


def _clustered_by(rows: np.ndarray, by_crime: bool) -> np.ndarray:
    return rows if by_crime else rows[:, 1:]


def _k_means(scores: np.ndarray, by_crime: bool, clusters: int, seed: int) -> np.ndarray | None:
    """Areas x periods of types in order of their crime; None if too few areas differ."""
    from sklearn.cluster import KMeans

    rows = scores.reshape(-1, scores.shape[2])
    sample = rows[_sample(len(rows), _MOST_FITTED, seed)]
    points = _clustered_by(sample, by_crime)
    if len(np.unique(points.round(6), axis=0)) < clusters:
        return None
    model = KMeans(clusters, n_init=_STARTS, random_state=seed).fit(points)

    centres = np.array([sample[model.labels_ == label].mean(axis=0) for label in range(clusters)])
    by_crime_then_traits = np.lexsort(centres.round(9).T[::-1])
    type_of_label = np.argsort(by_crime_then_traits)
    return type_of_label[model.predict(_clustered_by(rows, by_crime))].reshape(scores.shape[:2])


def _sample(size: int, most: int, seed: int) -> np.ndarray:
    return np.arange(size) if size <= most else np.random.default_rng(seed).choice(size, most, replace=False)
