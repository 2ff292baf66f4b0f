"""Near repeats: whether an incident raises the risk nearby, the chains that result, and the zones to watch."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from ...choices import checked
from ...errors import UserError
from ...progress import Progress, cancel_only, silent
from ...records.incidents import Incidents
from .chains import Chain, Chains, link_chains
from .knox import RAISED_RATIO, Block, Knox, Pooled, knox_table, later_days
from .pairs import Metric, PairIndex
from .watch_zones import Zones, watch_zones

# Past any of these the table would take over half a minute. It is then made from a random sample, which has the same
# ratios, and a third of that work at most.
_MOST_INCIDENTS, _MOST_PAIRS_IN_SPACE, _MOST_PAIRS_IN_BOTH = 1.5e6, 1.5e9, 1.5e8
_SAMPLE_WORK = 1 / 3
_FEWEST_INCIDENTS = 4  # the variance of a count of pairs needs two pairs that share no incident


class Reach(NamedTuple):
    """Under so many metres and so many days apart."""

    metres: float
    days: int


@dataclass(frozen=True, kw_only=True)
class NearRepeatSettings:
    """The bands of the Knox table, and what links incidents into chains."""

    distance_step: float = 100.0  # metres
    distance_bands: int = 5
    day_step: int = 7
    day_bands: int = 4
    metric: Metric = "euclidean"
    simulations: int = 999
    near_metres: float = 0  # under which incidents are linked; 0 takes it from the table
    near_days: int = 0

    @property
    def metres(self) -> np.ndarray:
        """The distance bands' upper edges."""
        return self.distance_step * np.arange(1, self.distance_bands + 1)

    @property
    def days(self) -> np.ndarray:
        """The time bands' upper edges."""
        return self.day_step * np.arange(1, self.day_bands + 1)


@dataclass(frozen=True, kw_only=True)
class NearRepeats:
    """The Knox table and its verdict. Chains and zones are worked out when they are asked for."""

    given: Incidents
    incidents: PairIndex  # one by one, in order of time
    rows: np.ndarray  # each one's position among those given. A row gives as many as its count.
    today: int
    settings: NearRepeatSettings
    knox: Knox
    counted: int  # the incidents in the table: all, or a sample
    progress: Progress

    @property
    def raised(self) -> bool:
        """The verdict: whether an incident raises the risk nearby."""
        return self.knox.block is not None

    @property
    def block(self) -> Block:
        """The last row and column with a raised risk; with none, the first band beyond the same place and day."""
        return self.knox.block or Block(1, 1)

    @property
    def extent(self) -> Reach:
        """The metres and days of that block."""
        return Reach(float(self.knox.metres[self.block.row]), int(self.knox.days[self.block.column]))

    @cached_property
    def close(self) -> Pooled:
        """The pairs in that block that are on different days."""
        return self.knox.pooled(*self.block)

    @cached_property
    def same_day(self) -> Pooled:
        """The pairs as near as that block, and on the same day."""
        return self.knox.pooled(self.block.row, 0)

    @property
    def same_day_stands_out(self) -> bool:
        """Whether same-day pairs are clearly in excess."""
        return self.same_day.ratio.lower > RAISED_RATIO

    @property
    def lingers(self) -> bool:
        """Close pairs are in excess, but not clearly more than later ones."""
        return not self.raised and self.close.ratio.lower > 1 and self.close.ratio.value >= RAISED_RATIO

    @property
    def runs_to_edge(self) -> bool:
        """Whether the raised risk may go on beyond the table."""
        return self.raised and (self.extent.metres == self.knox.metres[-1] or self.extent.days == self.knox.days[-1])

    @property
    def other_raised_bands(self) -> int:
        """How many raised cells lie outside the block."""
        row, column = self.knox.block or (0, 0)
        return int(self.knox.raised.sum() - self.knox.raised[: row + 1, : column + 1].sum())

    @property
    def near(self) -> Reach:
        """The metres and days under which incidents are linked."""
        return Reach(self.settings.near_metres or self.extent.metres, self.settings.near_days or self.extent.days)

    @property
    def watched(self) -> bool:
        """Whether there is reason to watch the places of recent incidents: the verdict, or the user's word."""
        return self.raised or bool(self.settings.near_metres or self.settings.near_days)

    @cached_property
    def chains(self) -> Chains:
        """Each incident's role and chain."""
        return link_chains(self.incidents, *self.near, self.today, self.progress)

    @cached_property
    def zones(self) -> Zones:
        """The ground to watch in the week after today, but for any that is watched because of one household."""
        if not self.watched:
            return Zones.none()
        zones = watch_zones(self.incidents, *self.near, self.today, self.progress)
        if not self.has_private:
            return zones
        recent = np.flatnonzero(self.chains.recent)
        points = shapely.STRtree(shapely.points(self.incidents.xy[recent]))
        near_each = (recent[points.query(shape, "dwithin", self.near.metres)] for shape in zones.shapes)
        return zones.take(np.array([not self._is_household(near) for near in near_each], bool))

    @property
    def has_private(self) -> bool:
        """Whether any incident is a sensitive one, whose household must not be listed."""
        return self.given.private is not None and bool(self.given.private.any())

    def listed_chains(self, most: int) -> list[Chain]:
        """The leading chains, but for any that could point to one household."""
        return self.chains.leading(most, lambda chain: not any(map(self._is_household, (chain.latest, chain.members))))

    def _is_household(self, positions: np.ndarray) -> bool:
        return self.given.is_household(np.unique(self.rows[positions]))


def near_repeat(
    incidents: Incidents,
    settings: NearRepeatSettings | None = None,
    *,
    today: np.datetime64 | None = None,
    rng: np.random.Generator | None = None,
    progress: Progress = silent,
) -> NearRepeats:
    """Find whether an incident raises the risk nearby, how far and for how long.

    Pairs of incidents are counted by distance and days apart (Knox, 1964; in bands as in Johnson and others, 2007).
    ``expected = pairs in the distance band * share of all pairs that are in the time band``, leaving same-day pairs
    aside. A band is raised if observed over expected is beyond shuffled dates, and also beyond the same ratio among
    pairs a month or two apart, which slow drift in the risk would raise as much.

    Parameters
    ----------
    incidents : Incidents
        One kind of offence, dated to the day.
    settings : NearRepeatSettings, optional
        By default, five bands of 100 m, four of 7 days, and 999 shuffles.
    today : numpy.datetime64, optional
        The day on which chains are active or not. Later incidents are left out. By default, the last incident's.
    rng : numpy.random.Generator, optional
        For the shuffles. By default, one with a fixed seed.
    progress : callable, optional
        Called with the share done.

    Returns
    -------
    NearRepeats
        `raised` is the verdict and `extent` its metres and days. `knox` is the table. See also `chains` and `zones`.
    """
    settings = settings or NearRepeatSettings()
    rng = rng or np.random.default_rng(1)
    # A fixed order, so that the order of the rows cannot reach the shuffles.
    order = np.lexsort((incidents.counts, incidents.xy[:, 1], incidents.xy[:, 0], incidents.times))
    if today is not None:
        order = order[incidents.days[order] <= _day_number(today)]
    rows = np.repeat(order, incidents.counts[order].astype(np.int64))
    norm = 1 if checked(settings.metric, Metric) == "manhattan" else 2
    index = PairIndex(incidents.xy[rows], incidents.days[rows], norm)
    _require_enough(index, settings)

    counted = _sample(index, settings, rng)
    return NearRepeats(
        given=incidents,
        incidents=index,
        rows=rows,
        today=int(index.days[-1]) if today is None else _day_number(today),
        settings=settings,
        knox=knox_table(counted, settings.metres, settings.days, settings.simulations, rng, progress),
        counted=len(counted),
        progress=cancel_only(progress),
    )


def _day_number(day: np.datetime64) -> int:
    return int(day.astype("datetime64[D]").astype(np.int64))


def _require_enough(incidents: PairIndex, settings: NearRepeatSettings) -> None:
    if len(incidents) < _FEWEST_INCIDENTS:
        raise UserError(f"Near repeats need at least {_FEWEST_INCIDENTS} incidents, and there are {len(incidents)}.")
    if (span := int(np.ptp(incidents.days)) + 1) <= max(settings.day_step, 2):
        cure = ", or lower DAY_STEP" if span > 2 else ""
        raise UserError(
            f"The incidents span {span} day{'s' if span > 1 else ''}, so no pairs lie beyond the first time band to "
            f"compare it with. Give a longer span{cure}."
        )


def _sample(incidents: PairIndex, settings: NearRepeatSettings, rng: np.random.Generator) -> PairIndex:
    """All of them, or a random sample if they are too much work. Pairs grow with the square of the share taken."""
    pairs = incidents.rough_pairs(settings.metres[-1], later_days(incidents, int(settings.days[-1])).stop)
    row_work = len(incidents) / _MOST_INCIDENTS
    pair_work = max(pairs.in_space / _MOST_PAIRS_IN_SPACE, pairs.in_both / _MOST_PAIRS_IN_BOTH)
    if max(row_work, pair_work) <= 1:
        return incidents
    share = 1 / max(row_work / _SAMPLE_WORK, np.sqrt(pair_work / _SAMPLE_WORK))
    return incidents.take(rng.random(len(incidents)) < share)
