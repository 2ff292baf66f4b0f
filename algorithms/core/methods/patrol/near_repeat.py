"""Near repeats: whether an incident raises the risk nearby, the chains that result, and the zones to watch."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import UserError
from ...progress import Progress, cancel_only, silent
from .chains import Chains, link_chains
from .knox import RAISED_RATIO, Knox, Pooled, knox_table, later_days
from .pairs import Events
from .watch_zones import Zones, watch_zones

# Incidents, pairs close in space, and pairs close in both ways: past any of these the table would take over half a
# minute. It is then made from a random sample, which has the same ratios, with a third of these at most.
_MOST_COUNTED = np.array([1.5e6, 1.5e9, 1.5e8])
_SAMPLE_WORK = 1 / 3


@dataclass(frozen=True)
class Settings:
    metres: np.ndarray  # the bands' upper edges
    days: np.ndarray
    simulations: int
    near_metres: float = 0  # under which incidents are linked; 0 takes it from the table
    near_days: int = 0


@dataclass(frozen=True)
class NearRepeats:
    events: Events
    today: int
    settings: Settings
    knox: Knox
    counted: int  # the events in the table: all, or a sample
    progress: Progress  # for what is worked out on demand

    @property
    def raised(self) -> bool:
        """The verdict."""
        return self.knox.block is not None

    @property
    def block(self) -> tuple[int, int]:
        """The last row and column with a raised risk; with none, the first band beyond the same place and day."""
        return self.knox.block or (1, 1)

    @property
    def extent(self) -> tuple[float, int]:
        """The metres and days of that block."""
        return float(self.knox.metres[self.block[0]]), int(self.knox.days[self.block[1]])

    @cached_property
    def close(self) -> Pooled:
        return self.knox.pooled(*self.block)

    @cached_property
    def same_day(self) -> Pooled:
        return self.knox.pooled(self.block[0], 0)

    @property
    def same_day_stands_out(self) -> bool:
        return self.same_day.ratio.lower > RAISED_RATIO

    @property
    def lingers(self) -> bool:
        """Close pairs are in excess, but not clearly more than later ones."""
        return not self.raised and self.close.ratio.lower > 1 and self.close.ratio.value >= RAISED_RATIO

    @property
    def runs_to_edge(self) -> bool:
        return self.raised and (self.extent[0] == self.knox.metres[-1] or self.extent[1] == self.knox.days[-1])

    @property
    def other_raised_bands(self) -> int:
        row, column = self.knox.block or (0, 0)
        return int(self.knox.raised.sum() - self.knox.raised[: row + 1, : column + 1].sum())

    @property
    def near(self) -> tuple[float, int]:
        """The metres and days under which incidents are linked."""
        return self.settings.near_metres or self.extent[0], self.settings.near_days or self.extent[1]

    @property
    def watched(self) -> bool:
        """Whether there is reason to watch the places of recent incidents: the verdict, or the user's word."""
        return self.raised or bool(self.settings.near_metres or self.settings.near_days)

    @cached_property
    def chains(self) -> Chains:
        return link_chains(self.events, *self.near, self.today, self.progress)

    @cached_property
    def zones(self) -> Zones:
        return watch_zones(self.events, *self.near, self.today, self.progress) if self.watched else Zones.none()


def near_repeat(
    events: Events, today: int, settings: Settings, rng: np.random.Generator, progress: Progress = silent
) -> NearRepeats:
    if len(events) < 4:
        raise UserError(f"Near repeats need at least 4 incidents, and there are {len(events)}.")
    if (span := int(np.ptp(events.days)) + 1) <= max(settings.days[0], 2):
        cure = ", or lower DAY_STEP" if span > 2 else ""
        raise UserError(
            f"The incidents span {span} day{'s' if span > 1 else ''}, so no pairs lie beyond the first time band to "
            f"compare it with. Give a longer span{cure}."
        )
    counted = _sample(events, settings, rng)
    knox = knox_table(counted, settings.metres, settings.days, settings.simulations, rng, progress)
    return NearRepeats(events, today, settings, knox, len(counted), cancel_only(progress))


def _sample(events: Events, settings: Settings, rng: np.random.Generator) -> Events:
    pairs = events.rough_pairs(settings.metres[-1], later_days(events, int(settings.days[-1])).stop)
    work = np.array([len(events), *pairs]) / _MOST_COUNTED
    if work.max() <= 1:
        return events
    share = 1 / ((work / _SAMPLE_WORK) ** [1, 0.5, 0.5]).max()
    return events.take(rng.random(len(events)) < share)
