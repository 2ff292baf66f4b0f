"""The zones of a study, and the further work on them, each done once and only if an output needs it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import shapely

from ...errors import UserError
from ...progress import Progress, cancel_only, part, silent
from ...records.incidents import Incidents
from ...records.panel import tally
from ...space.places import containing_polygon
from ...stats.ranking import highest
from .ground import grid_study
from .layout import outlines
from .lineage import NEARLY_ALL, Lineage, differ_in_level, trace
from .outside import Link, Outside, links
from .peaks import Peak, find_peaks, yearly_change
from .resampling import Stability, chance_of_excess, stability
from .rhythm import Rhythms, find_rhythms
from .study import GridStudy, Study
from .zones import DEFAULT_SEARCH, ZoneSearch, Zoning, checked_counts, find_zones, has_shape

# The least multiple of the whole area's mean density that each word stands for, by judgement.
_LEVELS = {"very high": 3, "high": 1.3, "about average": 0.7, "low": 0.1, "very low": 0}
_PATCHES = 5


@dataclass(frozen=True)
class Level:
    """A zone's density, against the whole area's."""

    word: str
    steady: bool  # it stays on that side of the mean nearly all the time


@dataclass(frozen=True)
class Patches:
    """The busiest separate parts of a zone."""

    positions: np.ndarray  # among the areas, where the zones are made of areas
    shapes: np.ndarray
    incidents: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Stica:
    """The zones and what marks them. The lists have an entry for each k."""

    study: Study  # of the cells that have a zone
    search: ZoneSearch
    zonings: list[Zoning]
    resamples: int
    unzoned: int  # cells with too few incidents to be grouped by shape
    progress: Progress

    @property
    def unit(self) -> str:
        """The period, such as `month`."""
        return self.study.timeline.periods.unit

    @cached_property
    def lineage(self) -> Lineage:
        """Which zones persist or split as k grows."""
        return trace(self.zonings)

    @cached_property
    def stabilities(self) -> list[Stability]:
        """NaN throughout where there are no resamples."""
        if not self.resamples:
            unknown = [np.full(zoning.centres.shape, np.nan) for zoning in self.zonings]
            return [Stability(np.full((1, len(blank)), np.nan), blank, blank) for blank in unknown]
        return stability(self.study, self.zonings, self.search, self.resamples, self.progress)

    @cached_property
    def peaks(self) -> list[list[Peak]]:
        """The zones' abnormal periods, the clearest first."""
        p = chance_of_excess(self.study, self.zonings, self.search, self.resamples, self.progress)
        return [
            find_peaks(zoning, self.study.timeline, chances, self.study.step_uplift)
            for zoning, chances in zip(self.zonings, p)
        ]

    @cached_property
    def rhythms(self) -> Rhythms | None:
        """Among the fewest zones and smaller places. None where the data are too short to tell."""
        return find_rhythms(self.study, self.zonings[0], self.search, self.progress)

    @property
    def basis(self) -> Literal["level", "level and timing", "timing"]:
        """What sets the fewest zones apart."""
        if self.search.by_shape:
            return "timing"
        return "level" if differ_in_level(self.zonings[0].centres) else "level and timing"

    @property
    def lead(self) -> int:
        """The densest zone; or, where zones go by shape, the one with the clearest rhythm or peak of its own."""
        if not self.search.by_shape:
            return 0
        if self.rhythms and self.rhythms.zones:
            return self.rhythms.zones[0].place
        return next((peak.zone for peak in self.peaks[0] if peak.verdict == "own" and peak.high), 0)

    def ground_shares(self, zoning: Zoning) -> np.ndarray:
        """Each zone's share of the ground."""
        return zoning.km2(self.study) / self.study.km2.sum()

    def incident_shares(self, zoning: Zoning) -> np.ndarray:
        """Each zone's share of the incidents."""
        return zoning.incidents.sum(axis=1) / self.study.counts.sum()

    def yearly_changes(self, zoning: Zoning) -> np.ndarray:
        """Each zone's change from the first year to the last, or NaN."""
        lifted = zoning.incidents * self.study.step_uplift
        return np.array([yearly_change(incidents, self.study.timeline).share for incidents in lifted])

    def level(self, zoning: Zoning, zone: int) -> Level:
        """How dense a zone is, in a word."""
        km2 = zoning.km2(self.study)
        multiple = zoning.density[zone] / np.average(zoning.density, weights=km2)
        above = zoning.centres[zone] > np.average(zoning.centres, axis=0, weights=km2)
        word = next(word for word, least in _LEVELS.items() if multiple >= least)
        return Level(word, bool(np.mean(above == (multiple > 1)) >= NEARLY_ALL))

    @cached_property
    def patches(self) -> Patches:
        """Of the `lead` zone."""
        study, zoning = self.study, self.zonings[0]
        if isinstance(study, GridStudy):
            inside = study.on_grid((zoning.labels == self.lead).astype(np.uint8), 0)
            shapes = shapely.get_parts(outlines(study.grid, inside, 1))
            patch = containing_polygon(study.xy[:, 0], study.xy[:, 1], shapes, self.progress)
        else:
            areas = study.tilings[0]
            shapes = areas.shapes
            patch = np.where(study.zone_of_row(zoning.labels) == self.lead, areas.place_of_row, -1)
        incidents = np.bincount(patch + 1, study.counts, len(shapes) + 1)[1:]
        busiest = highest(np.where(incidents > 0, incidents, np.nan), _PATCHES)
        return Patches(busiest, shapes[busiest], incidents[busiest].astype(int))

    def links(self, series: list[Outside]) -> list[Link]:
        """How each outside series goes with each of the fewest zones."""
        study, zoning = self.study, self.zonings[0]
        periods = study.timeline.periods
        zone = study.zone_of_row(zoning.labels, elsewhere=zoning.k)
        incidents = tally(zone, periods.locate(study.times), study.counts, zoning.k + 1, periods)[: zoning.k]
        return links(series, incidents * study.uplift, periods)


def stica(
    source: Incidents | Study,
    zone_counts: int | Sequence[int] = (4, 5, 6),
    search: ZoneSearch = DEFAULT_SEARCH,
    resamples: int = 20,
    progress: Progress = silent,
) -> Stica:
    """Group places whose densities move alike over time into zones.

    Each cell has a curve z: its kernel density in each period. For each k, the zones' centres c minimise

        sum over cells i of  min over zones j of  |z[i] - c[j]|

    with | | the Euclidean distance, so that each centre is the geometric median of its cells.

    Source: Jiang, Liu, Qin, Zhou and Liu (2021), "Discovering Spatial-Temporal Indication of Crime Association
    (STICA)", doi:10.3390/ijgi10020067.

    Parameters
    ----------
    source : Incidents or Study
        Incidents are taken by month. For another period, bandwidth or study area, pass a study from `grid_study`.
    zone_counts : int or sequence of int
        The numbers of zones.
    search : ZoneSearch
        Whether to group by shape alone, the number of starts, and the seed.
    resamples : int
        How often the zones are drawn again, for `stabilities` and the test of `peaks`. 0 skips both.

    Returns
    -------
    Stica
        Its `zonings` hold each cell's zone and each zone's curve. The rest is worked out when it is first asked for.
    """
    if resamples == 1:
        raise UserError("The repeats to check the zones (RESAMPLES) must be 0, or 2 or more.")
    counts = checked_counts(zone_counts)
    study: Study
    if isinstance(source, Incidents):
        study = grid_study(source, purpose="shape" if search.by_shape else "density")
    else:
        study = source
    if len(study.timeline.periods) < 2:
        raise UserError(f"A curve needs at least two whole {study.timeline.periods.unit}s. Use a shorter period.")
    if len(study.timeline) < 2:
        raise UserError("All the periods fall at the same time of year, so pooling leaves no curve. Switch POOL off.")
    if isinstance(study, GridStudy):
        study = study.within_bandwidth(cancel_only(progress))
    series = study.densities(part(progress, 0, 0.2))
    unzoned = 0
    if search.by_shape:
        shaped = has_shape(study, series)
        unzoned = int((~shaped).sum())
        study = replace(study, cells=study.cells[shaped])
        series = series.compress(shaped, axis=1)
    return Stica(
        study=study,
        search=search,
        zonings=find_zones(study, series, counts, search, part(progress, 0.2, 1)),
        resamples=resamples,
        unzoned=unzoned,
        progress=cancel_only(progress),
    )
