"""How far zones and peaks can be trusted: the whole analysis again, on resampled and on shuffled incidents."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ... import limits
from ...progress import Progress, cancel_only, part, silent
from ...stats.significance import LEVEL, simulated_p, t_quantile
from .medians import Curves, best_rough_centres
from .study import Study
from .zones import ZoneSearch, Zoning, incidents_by_zone, jaccard, shapes_of, shared_cells

# Hennig's (2007) mean overlaps: from the first a zone is stable, and under the second it may be chance.
FIRM = 0.75
DISSOLVED = 0.5
# The sample of cells that a repeat is clustered on, tuned for speed.
_CURVE_VALUES = 60_000
_FEWEST_CURVES = 600


@dataclass(frozen=True)
class Stability:
    """How one zoning stands up to resampling."""

    overlaps: np.ndarray  # resamples x zones: Jaccard's, with the most similar zone of the resample
    lower: np.ndarray  # zones x steps: the 95% interval of each centre
    upper: np.ndarray

    @property
    def shifting(self) -> np.ndarray:
        """Which zones' outlines move."""
        return self.overlaps.mean(axis=0) < FIRM

    @property
    def doubtful(self) -> np.ndarray:
        """Which zones may be chance."""
        return self.overlaps.mean(axis=0) < DISSOLVED

    @property
    def dissolved(self) -> bool:
        """Whether the zones as a whole may be chance."""
        return bool(self.overlaps.mean() < DISSOLVED)


@dataclass(frozen=True)
class Redrawn:
    """Zones from a quick search on altered incidents."""

    centres: np.ndarray
    labels: np.ndarray


def stability(
    study: Study, zonings: list[Zoning], search: ZoneSearch, resamples: int, progress: Progress = silent
) -> list[Stability]:
    """Hennig's (2007) clusterwise bootstrap. Incidents are resampled, not cells, which are far from independent."""
    rng = np.random.default_rng([search.seed, 101])
    coarse, kept = study.thinned()
    overlaps = [np.zeros((resamples, zoning.k)) for zoning in zonings]
    centres = [np.zeros((resamples, *zoning.centres.shape)) for zoning in zonings]
    for draw in range(resamples):
        counts = rng.poisson(study.counts).astype(float)
        resample = replace(coarse, counts=counts, weights=counts).rows(np.flatnonzero(counts))
        stage = part(progress, draw / resamples, (draw + 1) / resamples)
        for index, redrawn in enumerate(rezone(resample, zonings, search, rng, stage, warm=True)):
            original = zonings[index]
            overlap = jaccard(shared_cells(original.labels[kept], redrawn.labels, original.k, original.k))
            overlaps[index][draw] = overlap.max(axis=1)
            centres[index][draw] = redrawn.centres[overlap.argmax(axis=1)]
    found = []
    for zoning, overlap, drawn in zip(zonings, overlaps, centres):
        margin = t_quantile(resamples - 1) * drawn.std(axis=0, ddof=1)
        found.append(Stability(overlap, np.maximum(zoning.centres - margin, 0), zoning.centres + margin))
    return found


def excess(incidents: np.ndarray) -> np.ndarray:
    """Zones x steps: the signed root deviance of each count, were every zone to follow the whole area's curve."""
    expected = np.outer(incidents.sum(axis=1), incidents.sum(axis=0)) / max(incidents.sum(), 1)
    log_ratio = np.log(np.divide(incidents, expected, out=np.ones(expected.shape), where=incidents > 0))
    deviance = 2 * (incidents * log_ratio - incidents + expected)
    return np.sign(incidents - expected) * np.sqrt(np.maximum(deviance, 0))


def chance_of_excess(
    study: Study, zonings: list[Zoning], search: ZoneSearch, shuffles: int, progress: Progress = silent
) -> list[np.ndarray]:
    """Zones x steps for each k: how often shuffled dates give as large an `excess` in any zone and step.

    The zones are drawn anew for each shuffle: clustering gathers chance bursts into a zone, so that an ordinary test
    of its counts finds peaks in pure noise. NaN where there are too few shuffles to tell, or too many incidents.
    """
    if (shuffles + 1) * LEVEL < 1 or study.counts.sum() > limits.INCIDENTS:
        return [np.full(zoning.centres.shape, np.nan) for zoning in zonings]
    rng = np.random.default_rng([search.seed, 102])
    coarse, _ = study.thinned()
    singles = coarse.rows(np.repeat(np.arange(len(study.counts)), study.counts.astype(np.int64)))
    ones = np.ones(len(singles.step))
    singles = replace(singles, counts=ones, weights=ones)
    largest = np.zeros((shuffles + 1, len(zonings)))  # the first draw has the real dates
    for draw in range(shuffles + 1):
        step = rng.permutation(singles.step) if draw else singles.step
        stage = part(progress, draw / len(largest), (draw + 1) / len(largest))
        for index, redrawn in enumerate(rezone(replace(singles, step=step), zonings, search, rng, stage)):
            incidents = incidents_by_zone(singles, redrawn.labels, zonings[index].k, step)
            largest[draw, index] = np.abs(excess(incidents)).max()
    found = []
    for zoning, (on_real_dates, *on_shuffles) in zip(zonings, largest.T):
        # The shuffles get a quicker search than the real zones had. Capping at what that search finds on the real
        # dates keeps the test exact.
        observed = np.minimum(np.abs(excess(zoning.incidents)), on_real_dates)
        found.append(simulated_p(observed, np.array(on_shuffles)[:, None, None]))
    return found


def rezone(
    study: Study,
    zonings: list[Zoning],
    search: ZoneSearch,
    rng: np.random.Generator,
    progress: Progress,
    *,
    warm: bool = False,
) -> Iterator[Redrawn]:
    """The zones for each k, from two starts. With `warm`, the original centres are one of the two."""
    series = study.densities(part(progress, 0, 0.5))
    curves = Curves(shapes_of(series) if search.by_shape else series, np.ones(series.shape[1]))
    # Empty cells go in as one curve: they would otherwise fill the sample.
    empty = ~series.any(axis=0)
    weights = np.where(empty, 0.0, 1.0)
    weights[empty.argmax()] += empty.sum()
    distinct = Curves(curves.values.compress(weights > 0, axis=1), weights[weights > 0])
    sample = distinct.sample(max(_CURVE_VALUES // len(series), _FEWEST_CURVES))
    for zoning in zonings:
        seeded_starts, warm_start = (1, zoning.centres) if warm else (2, None)
        centres = best_rough_centres(sample, zoning.k, rng, seeded_starts, cancel_only(progress), warm_start)
        yield Redrawn(centres, curves.nearest(centres))
