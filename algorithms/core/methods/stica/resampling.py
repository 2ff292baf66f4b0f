"""How far zones and peaks can be trusted: the whole analysis again, on resampled and on shuffled incidents."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ... import limits
from ...progress import Progress, cancel_only, part, silent
from ...stats.significance import LEVEL, simulated_p, t_quantile
from .medians import Curves, best_rough_centres
from .study import Study
from .zones import Method, Zoning, incidents_by_zone, jaccard, shapes_of, shared_cells

FIRM, DISSOLVED = 0.75, 0.5  # Hennig's: mean overlaps from which a zone is stable, and under which it may be chance
_CURVE_VALUES, _FEWEST_CURVES = 60_000, 600  # the size of the sample of cells that a repeat is clustered on


@dataclass(frozen=True)
class Stability:
    overlaps: np.ndarray  # resamples x zones: Jaccard's, with the most similar zone of the resample
    lower: np.ndarray  # zones x steps: the 95% interval of each centre
    upper: np.ndarray


def stability(
    study: Study, zonings: list[Zoning], method: Method, resamples: int, progress: Progress = silent
) -> list[Stability]:
    """Hennig's (2007) clusterwise bootstrap. Incidents are resampled, not cells, which are far from independent."""
    rng = np.random.default_rng([method.seed, 101])
    coarse, kept = study.thinned()
    overlaps = [np.zeros((resamples, zoning.k)) for zoning in zonings]
    centres = [np.zeros((resamples, *zoning.centres.shape)) for zoning in zonings]
    for draw in range(resamples):
        counts = rng.poisson(study.counts).astype(float)
        resample = replace(coarse, counts=counts, weights=counts).rows(np.flatnonzero(counts))
        stage = part(progress, draw / resamples, (draw + 1) / resamples)
        for index, (found, labels) in enumerate(rezone(resample, zonings, method, rng, stage, warm=True)):
            alike = jaccard(shared_cells(zonings[index].labels[kept], labels, len(found), len(found)))
            overlaps[index][draw], centres[index][draw] = alike.max(axis=1), found[alike.argmax(axis=1)]
    halves = [t_quantile(resamples - 1) * drawn.std(axis=0, ddof=1) for drawn in centres]
    return [
        Stability(overlap, np.maximum(zoning.centres - half, 0), zoning.centres + half)
        for overlap, zoning, half in zip(overlaps, zonings, halves)
    ]


def excess(incidents: np.ndarray) -> np.ndarray:
    """Zones x steps: the signed root deviance of each count, were every zone to follow the whole area's curve."""
    expected = np.outer(incidents.sum(axis=1), incidents.sum(axis=0)) / max(incidents.sum(), 1)
    log_ratio = np.log(np.divide(incidents, expected, out=np.ones(expected.shape), where=incidents > 0))
    return np.sign(incidents - expected) * np.sqrt(np.maximum(2 * (incidents * log_ratio - incidents + expected), 0))


def chance_of_excess(
    study: Study, zonings: list[Zoning], method: Method, shuffles: int, progress: Progress = silent
) -> list[np.ndarray]:
    """Zones x steps for each k: how often shuffled dates give as large an `excess` in any zone and step.

    The zones are drawn anew for each shuffle: clustering gathers chance bursts into a zone, so that an ordinary test
    of its counts finds peaks in pure noise. NaN where there are too few shuffles to tell, or too many incidents.
    """
    if (shuffles + 1) * LEVEL < 1 or study.counts.sum() > limits.INCIDENTS:
        return [np.full(zoning.centres.shape, np.nan) for zoning in zonings]
    rng = np.random.default_rng([method.seed, 102])
    singles = study.thinned()[0].rows(np.repeat(np.arange(len(study.counts)), study.counts.astype(np.int64)))
    ones = np.ones(len(singles.step))
    singles = replace(singles, counts=ones, weights=ones)
    largest = np.zeros((shuffles + 1, len(zonings)))
    for draw in range(shuffles + 1):
        step = rng.permutation(singles.step) if draw else singles.step
        stage = part(progress, draw / len(largest), (draw + 1) / len(largest))
        for index, (found, labels) in enumerate(rezone(replace(singles, step=step), zonings, method, rng, stage)):
            largest[draw, index] = np.abs(excess(incidents_by_zone(singles, labels, len(found), step))).max()
    # The shuffles get a quicker search than the real zones had. Capping at what that search finds on the real
    # dates keeps the test exact.
    return [
        simulated_p(np.minimum(np.abs(excess(zoning.incidents)), column[0]), column[1:, None, None])
        for zoning, column in zip(zonings, largest.T)
    ]


def rezone(
    study: Study,
    zonings: list[Zoning],
    method: Method,
    rng: np.random.Generator,
    progress: Progress,
    *,
    warm: bool = False,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The centres and labels for each k. `warm` lets the original centres compete as a start."""
    series = study.densities(part(progress, 0, 0.5))
    curves = Curves(shapes_of(series) if method.by_shape else series, np.ones(series.shape[1]))
    # Empty cells go in as one curve: they would otherwise fill the sample.
    empty = ~series.any(axis=0)
    weights = np.where(empty, 0.0, 1.0)
    weights[empty.argmax()] += empty.sum()
    size = max(_CURVE_VALUES // len(series), _FEWEST_CURVES)
    search = Curves(curves.values.compress(weights > 0, axis=1), weights[weights > 0]).sample(size)
    for zoning in zonings:
        centres = best_rough_centres(
            search, zoning.k, rng, 2 - warm, cancel_only(progress), zoning.centres if warm else None
        )
        yield centres, curves.nearest(centres)
