"""The zones of a run, and the further work on them, each done once and only if an output needs it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.progress import part
from ..core.stica.lineage import Descent, Siblings, trace
from ..core.stica.peaks import Peak, find_peaks
from ..core.stica.resampling import Stability, chance_of_excess, stability
from ..core.stica.study import Study
from ..core.stica.zones import Method, Zoning
from ..layers.run import Run
from .reading import Setting


@dataclass(frozen=True)
class Analysis:
    """The lists have an entry for each k."""

    run: Run
    study: Study
    setting: Setting
    method: Method
    zonings: list[Zoning]

    @property
    def resamples(self) -> int:
        return self.run.integer("RESAMPLES")

    @property
    def unit(self) -> str:
        return self.study.timeline.periods.unit

    @property
    def measure(self) -> str:
        """What a centre's values are."""
        return "Times the zone's own average" if self.method.by_shape else "Incidents per km²"

    @cached_property
    def lineage(self) -> tuple[list[Descent], list[Siblings]]:
        return trace(self.zonings)

    @cached_property
    def stabilities(self) -> list[Stability]:
        if not self.resamples:
            unknown = [np.full(zoning.centres.shape, np.nan) for zoning in self.zonings]
            return [Stability(np.full((1, len(blank)), np.nan), blank, blank) for blank in unknown]
        return stability(self.study, self.zonings, self.method, self.resamples, part(self.run.writing, 0.15, 0.3))

    @cached_property
    def peaks(self) -> list[list[Peak]]:
        p = chance_of_excess(self.study, self.zonings, self.method, self.resamples, part(self.run.writing, 0, 0.15))
        return [find_peaks(zoning, self.study.timeline, chances) for zoning, chances in zip(self.zonings, p)]
