"""Zones for several k, lettered so that a zone keeps its letter as k grows."""

import re
from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np

from ...errors import UserError
from ...progress import Progress, part, silent
from .medians import Cells, Clustering
from .study import Study

MOST_ZONES = 20
LETTERS = np.array(list(ascii_uppercase), object)


@dataclass(frozen=True)
class Method:
    by_shape: bool = False
    starts: int = 10  # seeded ones, besides the paper's
    seed: int = 1


@dataclass(frozen=True)
class Zoning:
    """Zones are numbered from 0, which is A."""

    centres: np.ndarray  # zones x steps
    labels: np.ndarray  # each cell's zone
    mean_distance: float  # from a cell's curve to its centre
    density: np.ndarray  # each zone's mean, per km2 and period
    incidents: np.ndarray  # zones x steps

    @property
    def k(self) -> int:
        return len(self.centres)

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.labels, minlength=self.k)


def read_cluster_counts(text: str) -> list[int]:
    """`4,5,6` or `4-6`, in order."""
    counts: set[int] = set()
    for item in re.split(r"[,;\s]+", re.sub(r"\s*-\s*", "-", text).strip(" ,;[]")):
        found = re.fullmatch(r"(\d{1,2})(?:\.0)?(?:-(\d{1,2}))?", item)
        low, high = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
        if not 2 <= low <= high <= MOST_ZONES:
            raise UserError(
                f"The numbers of zones (CLUSTERS) must be whole numbers from 2 to {MOST_ZONES}, such as 4,5,6, not "
                f'"{text}".'
            )
        counts.update(range(low, high + 1))
    return sorted(counts)


def shapes_of(series: np.ndarray) -> np.ndarray:
    """Each curve as a multiple of its own mean. An empty one is level."""
    means = series.mean(axis=0, dtype=float)
    return np.divide(series, means, out=np.ones_like(series), where=means > 0, casting="same_kind")


def has_shape(study: Study, series: np.ndarray) -> np.ndarray:
    """The cells with incidents enough for a shape: about one a step, or else the busier half."""
    nearby = study.timeline.repeats @ series * study.catchment_km2
    reached = nearby[nearby > 0]
    return nearby >= min(len(series), np.quantile(reached, 0.5, method="lower") if len(reached) else np.inf)


def find_zones(
    study: Study, series: np.ndarray, counts: list[int], method: Method, progress: Progress = silent
) -> list[Zoning]:
    """A zoning for each k, short of any after the first that exceed the number of different curves."""
    cells = Cells.of(shapes_of(series) if method.by_shape else series)
    means = series.mean(axis=0, dtype=float)
    zonings: list[Zoning] = []
    for index, k in enumerate(counts):
        if zonings and k > len(cells.curves):
            break
        stage = part(progress, index / len(counts), (index + 1) / len(counts))
        found = cells.cluster(k, np.random.default_rng([method.seed, k]), method.starts, stage)
        ground = np.bincount(found.labels, study.km2, k)
        density = np.bincount(found.labels, means * study.km2, k) / np.where(ground, ground, 1)
        order = _letter_order(found, density, zonings[-1] if zonings else None)
        labels = np.argsort(order)[found.labels]
        incidents = incidents_by_zone(study, labels, k, study.step)
        zonings.append(
            Zoning(found.centres[order], labels, found.total_distance / len(labels), density[order], incidents)
        )
    return zonings


def incidents_by_zone(study: Study, labels: np.ndarray, k: int, step: np.ndarray) -> np.ndarray:
    """Zones x steps, given each row's step."""
    steps = len(study.timeline)
    zone = np.append(labels, k)[study.cell_of_row]
    return np.bincount(zone * steps + step, study.counts, (k + 1) * steps).reshape(k + 1, steps)[:k]


def shared_cells(first: np.ndarray, second: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """How many cells each zone of one labelling shares with each zone of another."""
    return np.bincount(first * columns + second, minlength=rows * columns).reshape(rows, columns)


def jaccard(shared: np.ndarray) -> np.ndarray:
    """The cells in both of two zones, as a share of those in either."""
    return shared / np.maximum(shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared, 1)


def _letter_order(found: Clustering, density: np.ndarray, before: Zoning | None) -> np.ndarray:
    """The clusters in the order of their letters: the most alike inherit theirs, and the rest follow by density."""
    by_density = np.argsort(-density, kind="stable")
    if before is None:
        return by_density
    alike = jaccard(shared_cells(before.labels, found.labels, before.k, len(density)))
    heirs = np.zeros(before.k, int)
    for _ in range(before.k):
        zone, heir = np.unravel_index(alike.argmax(), alike.shape)
        heirs[zone] = heir
        alike[zone], alike[:, heir] = -1, -1
    return np.concatenate([heirs, by_density[~np.isin(by_density, heirs)]])
