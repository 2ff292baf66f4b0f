"""The zones of a study, and the further work on them, each done once and only if an output needs it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import shapely

from ...errors import UserError
from ...progress import Progress, cancel_only, part, silent
from ...records.panel import tally
from ...space.places import centres, containing_polygon
from ...stats.ranking import highest
from ...stats.significance import ratio
from .factors import FactorLayer
from .layout import outlines
from .lineage import NEARLY_ALL, Descent, Siblings, differ_in_level, trace
from .outside import Link, Outside, links
from .peaks import Peak, find_peaks, yearly_change
from .resampling import DISSOLVED, FIRM, Stability, chance_of_excess, stability
from .rhythm import Rhythms, find_rhythms
from .study import GridStudy, Study
from .zones import Method, Zoning, find_zones, has_shape

# The least multiple of the whole area's mean density that each word stands for.
_LEVELS = {"very high": 3, "high": 1.3, "about average": 0.7, "low": 0.1, "very low": 0}
_PATCHES = 5


@dataclass(frozen=True)
class Stica:
    """The lists have an entry for each k."""

    study: Study  # of the cells that have a zone
    method: Method
    zonings: list[Zoning]
    resamples: int
    shapeless: int  # cells with too few incidents to be grouped by shape
    progress: Progress

    @property
    def unit(self) -> str:
        return self.study.timeline.periods.unit

    @cached_property
    def lineage(self) -> tuple[list[Descent], list[Siblings]]:
        return trace(self.zonings)

    @cached_property
    def stabilities(self) -> list[Stability]:
        if not self.resamples:
            unknown = [np.full(zoning.centres.shape, np.nan) for zoning in self.zonings]
            return [Stability(np.full((1, len(blank)), np.nan), blank, blank) for blank in unknown]
        return stability(self.study, self.zonings, self.method, self.resamples, self.progress)

    @cached_property
    def peaks(self) -> list[list[Peak]]:
        p = chance_of_excess(self.study, self.zonings, self.method, self.resamples, self.progress)
        return [
            find_peaks(zoning, self.study.timeline, chances, self.study.step_uplift)
            for zoning, chances in zip(self.zonings, p)
        ]

    @cached_property
    def rhythms(self) -> Rhythms | None:
        """Among the fewest zones."""
        return find_rhythms(self.study, self.zonings[0], self.method, self.progress)

    @property
    def basis(self) -> Literal["level", "level and timing", "timing"]:
        """What sets the fewest zones apart."""
        if self.method.by_shape:
            return "timing"
        return "level" if differ_in_level(self.zonings[0].centres) else "level and timing"

    @property
    def lead(self) -> int:
        """The densest zone; or, where zones go by shape, the one with the clearest rhythm or peak of its own."""
        if not self.method.by_shape:
            return 0
        own = [peak.zone for peak in self.peaks[0] if peak.verdict == "own" and peak.high]
        return [*(rhythm.place for rhythm in (self.rhythms.zones if self.rhythms else [])), *own, 0][0]

    def firmness(self, index: int) -> tuple[np.ndarray, np.ndarray, bool]:
        """Which zones shift when the incidents are resampled, which may be chance, and whether all of them may be."""
        overlaps = self.stabilities[index].overlaps.mean(axis=0)
        return overlaps < FIRM, overlaps < DISSOLVED, bool(overlaps.mean() < DISSOLVED)

    def km2(self, zoning: Zoning) -> np.ndarray:
        return np.bincount(zoning.labels, self.study.km2, zoning.k)

    def shares(self, zoning: Zoning) -> tuple[np.ndarray, np.ndarray]:
        """Each zone's, of the ground and of the incidents."""
        return self.km2(zoning) / self.study.km2.sum(), zoning.incidents.sum(axis=1) / self.study.counts.sum()

    def yearly_changes(self, zoning: Zoning) -> np.ndarray:
        lifted = zoning.incidents * self.study.step_uplift
        return np.array([yearly_change(incidents, self.study.timeline)[0] for incidents in lifted])

    def level(self, zoning: Zoning, zone: int) -> tuple[str, bool]:
        """A word for its density, and whether it stays on that side of the mean nearly all the time."""
        multiple = zoning.density[zone] / np.average(zoning.density, weights=self.km2(zoning))
        above = zoning.centres[zone] > np.average(zoning.centres, axis=0, weights=self.km2(zoning))
        word = next(word for word, least in _LEVELS.items() if multiple >= least)
        return word, bool(np.mean(above == (multiple > 1)) >= NEARLY_ALL)

    def outlines(self, zoning: Zoning) -> np.ndarray:
        """A shape for each zone."""
        study = self.study
        if isinstance(study, GridStudy):
            return outlines(study.grid, study.on_grid((zoning.labels + 1).astype(np.uint8), 0), zoning.k)
        shapes = study.tilings[0][1][study.cells]
        return np.array([shapely.union_all(shapes[zoning.labels == zone]) for zone in range(zoning.k)])

    @cached_property
    def patches(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The busiest parts of the `lead` zone: their positions if they are areas, their shapes and incidents."""
        study, zoning = self.study, self.zonings[0]
        if isinstance(study, GridStudy):
            inside = study.on_grid((zoning.labels == self.lead).astype(np.uint8), 0)
            shapes = shapely.get_parts(outlines(study.grid, inside, 1))
            patch = containing_polygon(study.xy[:, 0], study.xy[:, 1], shapes, self.progress)
        else:
            area, shapes = study.tilings[0]
            patch = np.where(np.append(zoning.labels, -1)[study.cell_of_row] == self.lead, area, -1)
        incidents = np.bincount(patch + 1, study.counts, len(shapes) + 1)[1:]
        top = highest(np.where(incidents > 0, incidents, np.nan), _PATCHES)
        return top, shapes[top], incidents[top].astype(int)

    def links(self, series: list[Outside]) -> list[Link]:
        study, k = self.study, self.zonings[0].k
        periods, zone = study.timeline.periods, np.append(self.zonings[0].labels, k)[study.cell_of_row]
        incidents = tally(zone, periods.locate(study.times), study.counts, k + 1, periods)[:k]
        return links(series, incidents * study.uplift, periods)

    def amounts(self, layers: list[FactorLayer]) -> list[np.ndarray]:
        """In each of the fewest zones: points per km2, or the share under polygons, placed by their middles."""
        zoning, found = self.zonings[0], []
        shapes = self.outlines(zoning)
        present = np.flatnonzero(~shapely.is_empty(shapes))
        for layer in layers:
            xy, sizes = layer.geometry, None
            if layer.kind == "polygons":
                xy, sizes = centres(layer.geometry), shapely.area(layer.geometry) / 1e6
            zone = np.append(present, zoning.k)[containing_polygon(xy[:, 0], xy[:, 1], shapes[present], self.progress)]
            found.append(ratio(np.bincount(zone, sizes, zoning.k + 1)[:-1], self.km2(zoning)))
        return found


def stica(study: Study, counts: list[int], method: Method, resamples: int = 20, progress: Progress = silent) -> Stica:
    """`counts` are the numbers of zones."""
    if resamples == 1:
        raise UserError("The repeats to check the zones (RESAMPLES) must be 0, or 2 or more.")
    if len(study.timeline) < 2:
        raise UserError("All the periods fall at the same time of year, so pooling leaves no curve. Switch POOL off.")
    series, shapeless = study.densities(part(progress, 0, 0.2)), 0
    if method.by_shape and (shapeless := int((~(shaped := has_shape(study, series))).sum())):
        study, series = replace(study, cells=study.cells[shaped]), series.compress(shaped, axis=1)
    zonings = find_zones(study, series, counts, method, part(progress, 0.2, 1))
    return Stica(study, method, zonings, resamples, shapeless, cancel_only(progress))
