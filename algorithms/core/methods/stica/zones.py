"""Zones for several k, lettered so that a zone keeps its letter as k grows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np
import shapely

from ...errors import UserError
from ...progress import Progress, part, silent
from ...space.places import centres, containing_polygon
from ...stats.significance import ratio
from .factors import FactorLayer
from .layout import outlines
from .medians import Cells
from .study import GridStudy, Study

MOST_ZONES = 20
LETTERS = np.array(list(ascii_uppercase), object)


@dataclass(frozen=True, kw_only=True)
class ZoneSearch:
    """How the zones are searched for."""

    by_shape: bool = False  # divide each curve by its own mean first
    starts: int = 10  # seeded ones, besides the paper's
    seed: int = 1


DEFAULT_SEARCH = ZoneSearch()


@dataclass(frozen=True, kw_only=True)
class Zoning:
    """The zones for one k. They are numbered from 0, which is A."""

    centres: np.ndarray  # zones x steps
    labels: np.ndarray  # each cell's zone
    mean_distance: float  # from a cell's curve to its centre
    density: np.ndarray  # each zone's mean, per km2 and period
    incidents: np.ndarray  # zones x steps
    converged: bool = True  # False if the centres were still moving when the search stopped

    @property
    def k(self) -> int:
        """The number of zones."""
        return len(self.centres)

    @property
    def sizes(self) -> np.ndarray:
        """The number of cells in each zone."""
        return np.bincount(self.labels, minlength=self.k)

    def km2(self, study: Study) -> np.ndarray:
        """The size of each zone."""
        return np.bincount(self.labels, study.km2, self.k)

    def outlines(self, study: Study) -> np.ndarray:
        """A shape for each zone."""
        if isinstance(study, GridStudy):
            return outlines(study.grid, study.on_grid((self.labels + 1).astype(np.uint8), 0), self.k)
        shapes = study.tilings[0].shapes[study.cells]
        return np.array([shapely.union_all(shapes[self.labels == zone]) for zone in range(self.k)])

    def amounts(self, study: Study, layers: list[FactorLayer], progress: Progress = silent) -> list[np.ndarray]:
        """In each zone: points per km2, or the share under polygons, which are placed by their middles."""
        shapes = self.outlines(study)
        present = np.flatnonzero(~shapely.is_empty(shapes))
        found = []
        for layer in layers:
            xy, sizes = layer.geometry, None
            if layer.kind == "polygons":
                xy, sizes = centres(layer.geometry), shapely.area(layer.geometry) / 1e6
            zone = np.append(present, self.k)[containing_polygon(xy[:, 0], xy[:, 1], shapes[present], progress)]
            found.append(ratio(np.bincount(zone, sizes, self.k + 1)[:-1], self.km2(study)))
        return found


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


def checked_counts(zone_counts: int | Sequence[int]) -> list[int]:
    """One or several numbers of zones, in order."""
    return read_cluster_counts(",".join(map(str, np.atleast_1d(zone_counts).tolist())))


def shapes_of(series: np.ndarray) -> np.ndarray:
    """Each curve as a multiple of its own mean. An empty one is level."""
    means = series.mean(axis=0, dtype=float)
    return np.divide(series, means, out=np.ones_like(series), where=means > 0, casting="same_kind")


def has_shape(study: Study, series: np.ndarray) -> np.ndarray:
    """The cells with incidents enough for a shape: about one a step, or else the busier half."""
    nearby = study.timeline.repeats @ series * study.catchment_km2
    reached = nearby[nearby > 0]
    median = np.quantile(reached, 0.5, method="lower") if len(reached) else np.inf
    return nearby >= min(len(series), median)


def find_zones(
    study: Study, series: np.ndarray, zone_counts: list[int], search: ZoneSearch, progress: Progress = silent
) -> list[Zoning]:
    """A zoning for each k, short of any after the first that exceed the number of different curves."""
    cells = Cells.of(shapes_of(series) if search.by_shape else series)
    cell_means = series.mean(axis=0, dtype=float)
    zonings: list[Zoning] = []
    for index, k in enumerate(zone_counts):
        if zonings and k > len(cells.curves):
            break
        stage = part(progress, index / len(zone_counts), (index + 1) / len(zone_counts))
        clusters = cells.cluster(k, np.random.default_rng([search.seed, k]), search.starts, stage)
        km2 = np.bincount(clusters.labels, study.km2, k)
        density = np.bincount(clusters.labels, cell_means * study.km2, k) / np.where(km2, km2, 1)
        order = letter_order(clusters.labels, density, zonings[-1] if zonings else None)
        labels = np.argsort(order)[clusters.labels]
        zoning = Zoning(
            centres=clusters.centres[order],
            labels=labels,
            mean_distance=clusters.total_distance / len(labels),
            density=density[order],
            incidents=incidents_by_zone(study, labels, k, study.step),
            converged=clusters.converged,
        )
        zonings.append(zoning)
    return zonings


def incidents_by_zone(study: Study, labels: np.ndarray, k: int, step: np.ndarray) -> np.ndarray:
    """Zones x steps, given each row's step."""
    steps = len(study.timeline)
    zone = study.zone_of_row(labels, elsewhere=k)
    return np.bincount(zone * steps + step, study.counts, (k + 1) * steps).reshape(k + 1, steps)[:k]


def shared_cells(first: np.ndarray, second: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """How many cells each zone of one labelling shares with each zone of another."""
    return np.bincount(first * columns + second, minlength=rows * columns).reshape(rows, columns)


def jaccard(shared: np.ndarray) -> np.ndarray:
    """The cells in both of two zones, as a share of those in either."""
    in_either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    return shared / np.maximum(in_either, 1)


def letter_order(labels: np.ndarray, scores: np.ndarray, before: Zoning | None) -> np.ndarray:
    """The clusters in the order of their letters: the most alike inherit theirs, and the rest follow by score."""
    by_score = np.argsort(-scores, kind="stable")
    if before is None:
        return by_score
    overlap = jaccard(shared_cells(before.labels, labels, before.k, len(scores)))
    heirs = np.zeros(before.k, int)
    for _ in range(before.k):
        zone, heir = np.unravel_index(overlap.argmax(), overlap.shape)
        heirs[zone] = heir
        overlap[zone] = -1
        overlap[:, heir] = -1
    return np.concatenate([heirs, by_score[~np.isin(by_score, heirs)]])
