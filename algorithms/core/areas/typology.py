"""Types of area, by k-means on the crime rate and census values (Niu and others 2019, Figure 1b).

Each value is standardised within its period, so that a city-wide rise or fall moves no area. All periods are then
clustered together, so that a type means the same in each.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from ..errors import UserError
from ..periods import Periods
from ..progress import Progress, silent
from ..significance import Estimate, ratio, share_interval

_MOST_FITTED, _MOST_COMPARED = 30_000, 3_000


@dataclass(frozen=True)
class Typology:
    kept: np.ndarray  # the areas that have every value; the arrays below hold only them
    values: np.ndarray  # areas x periods x variables, the crime rate first
    scores: np.ndarray  # the same, standardised
    types: np.ndarray  # areas x periods, from 0 for the type with least crime
    moves: np.ndarray  # from type x to type, between periods with no gap
    staying: Estimate

    def profile(self, values: np.ndarray) -> np.ndarray:
        """(mean, 10th and 90th percentile) x types x variables, over each type's areas and periods."""
        members = (values[self.types == kind] for kind in range(len(self.moves)))
        return np.stack([[rows.mean(axis=0), *np.quantile(rows, [0.1, 0.9], axis=0)] for rows in members], axis=1)


def find_types(values: np.ndarray, periods: Periods, clusters: int, seed: int, progress: Progress = silent) -> Typology:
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
    if (types := _cluster(scores, clusters, seed)) is None:
        raise UserError(f"The areas are too alike to form {clusters} types. Lower CLUSTERS, or add explanatory fields.")
    progress(1)
    pairs = types[:, periods.steps] * clusters + types[:, periods.steps + 1]
    moves = np.bincount(pairs.ravel(), minlength=clusters**2).reshape(clusters, clusters)
    stayed, steps = int(np.trace(moves)), int(moves.sum())
    staying = Estimate(float(ratio(stayed, steps)), *map(float, share_interval(stayed, steps)))
    return Typology(kept, values, scores, types, moves, staying)


def silhouettes(found: Typology, seed: int, progress: Progress = silent) -> dict[int, float]:
    """For each number of types. Taken in the last period, or an area's other periods would pass for close company."""
    chosen, result = len(found.moves), {}
    areas = _sample(len(found.scores), _MOST_COMPARED, seed)
    for clusters in sorted({*range(2, 9), chosen}):
        progress(min(clusters / 9, 1))
        types = found.types if clusters == chosen else _cluster(found.scores, clusters, seed)
        if types is not None and 1 < len(np.unique(types[areas, -1])) < len(areas):
            result[clusters] = round(float(silhouette_score(found.scores[areas, -1], types[areas, -1])), 9)
    return result


def _cluster(scores: np.ndarray, clusters: int, seed: int) -> np.ndarray | None:
    rows = scores.reshape(-1, scores.shape[2])
    fitted = rows[_sample(len(rows), _MOST_FITTED, seed)]
    if len(np.unique(fitted.round(6), axis=0)) < clusters:
        return None
    model = KMeans(clusters, n_init=10, random_state=seed).fit(fitted)
    by_crime = np.argsort(np.lexsort(model.cluster_centers_.round(9).T[::-1]))
    return by_crime[model.predict(rows)].reshape(scores.shape[:2])


def _sample(size: int, most: int, seed: int) -> np.ndarray:
    return np.arange(size) if size <= most else np.random.default_rng(seed).choice(size, most, replace=False)
