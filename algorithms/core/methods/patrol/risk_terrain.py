"""Which kinds of place go with the crime, how far out and how strongly, and the ground that they make risky."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import UserError
from ...progress import Progress, cancel_only, part, silent, stages
from ...records.incidents import Incidents
from ...stats.ranking import highest, highest_first
from ...stats.significance import Estimate, ratio
from ..stica.factors import FactorLayer
from .accuracy import Accuracy, Verdict, flag, score_flags, verdict_of
from .exposure import Surface, grid_under
from .planner import LAST_YEAR
from .sites import small_places
from .terrain_ground import Ground, TerrainSettings, forms_of, is_enough, lay_ground
from .terrain_model import Candidate, Effect, fit_terrain, relative_risk

TERRAIN = "risk terrain"
# These are round figures, not fitted ones.
_MOST_FACTORS = 100
_FEWEST_INCIDENTS = 50
_FEWEST_DUE = 10  # incidents, below which a ratio is noise
_LEAST_HIGH = 1.25  # the relative risk that high-risk ground has at least
_FOLDS = 4  # of the ground
_MOST_TEST_PARTS = 12  # stretches of the later incidents, whose scatter gives the intervals
_QUIET_LISTED, _QUIET_GROUPED = 10, 200  # patches, and the riskiest cells that they are made from


@dataclass(frozen=True, kw_only=True)
class QuietPlaces:
    """Small patches of high-risk ground with no incident so far, those that hold most risk first."""

    shapes: np.ndarray
    risk: np.ndarray  # the mean of their cells
    riskiest_cell: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Exposed:
    """The city-wide shares that a factor's form covers."""

    ground: float
    incidents: float


@dataclass(frozen=True)
class HeldOut:
    """Later incidents, forecast from earlier ones; the terrain also never saw the part of town that it forecast."""

    first_day: np.datetime64
    methods: dict[str, Accuracy]
    quiet_ratio: float  # later incidents per cell that had none in or next to it: on high-risk ground over the rest

    @property
    def lead(self) -> Estimate:
        """The terrain's PAI less that of past counts."""
        return self.methods[TERRAIN].lead_over(self.methods[LAST_YEAR])

    @property
    def verdict(self) -> Verdict:
        """Against past counts."""
        return verdict_of(self.lead)

    @property
    def beats_chance(self) -> bool:
        """Whether the terrain's PAI is clearly above 1."""
        return self.methods[TERRAIN].pai.lower > 1


@dataclass(frozen=True, kw_only=True, eq=False)
class Terrain:
    """Each kind of place's relative risk, and the map that they make together."""

    settings: TerrainSettings
    ground: Ground
    titles: list[str]
    counts: np.ndarray
    active: np.ndarray
    effects: list[Effect]  # those that were kept come first, the strongest leading
    held_out: HeldOut | None  # None where the dates do not part into earlier and later

    @property
    def kept(self) -> list[Effect]:
        """The effects that are in the model."""
        return [effect for effect in self.effects if effect.kept]

    @property
    def unjudged(self) -> list[str]:
        """The factors that lie in too few neighbourhoods, or all over them."""
        return [title for at, title in enumerate(self.titles) if at not in {effect.factor for effect in self.effects}]

    @cached_property
    def risk(self) -> np.ndarray:
        """Each cell's, as a multiple of the average cell's."""
        return relative_risk(self.effects, len(self.counts))

    @cached_property
    def high(self) -> np.ndarray:
        """Which cells are high risk."""
        return _high(self.risk, self.settings.coverage)

    @cached_property
    def quiet(self) -> np.ndarray:
        """High-risk cells with no incident in them or next to them."""
        return self.high & self.ground.untouched(self.counts)

    @property
    def unsettled(self) -> list[str]:
        """The factors that were dropped from a fit that did not converge."""
        return [self.titles[effect.factor] for effect in self.effects if not effect.converged]

    @cached_property
    def quiet_places(self) -> QuietPlaces:
        """The leading patches of quiet cells."""
        cells = np.flatnonzero(self.quiet)
        if not len(cells):
            return QuietPlaces(shapes=np.zeros(0, object), risk=np.zeros(0), riskiest_cell=cells)
        cells = cells[highest_first(self.risk[cells])[:_QUIET_GROUPED]]
        patches = small_places(self.ground.shapes(cells))
        total_risk = np.bincount(patches.of_site, self.risk[cells])
        mean_risk = total_risk / np.bincount(patches.of_site)
        first_cell = cells[np.unique(patches.of_site, return_index=True)[1]]
        leading = highest(total_risk, _QUIET_LISTED)
        return QuietPlaces(shapes=patches.shapes[leading], risk=mean_risk[leading], riskiest_cell=first_cell[leading])

    @property
    def surface(self) -> Surface:
        """The risk as a raster."""
        grid = grid_under(self.ground.centres, self.ground.grid.cell_size)
        cell = grid.cell_of(self.ground.centres)
        return Surface.of(grid, ratio(np.bincount(cell, self.risk, grid.size), np.bincount(cell, minlength=grid.size)))

    def exposed(self, effect: Effect) -> Exposed:
        """How much of the ground and of the incidents an effect covers."""
        exposure = effect.candidate.exposure.astype(float)
        return Exposed(ground=float(exposure.mean()), incidents=float(exposure @ self.counts / self.counts.sum()))


def risk_terrain(
    incidents: Incidents,
    factors: list[FactorLayer],
    settings: TerrainSettings | None = None,
    *,
    outlines: np.ndarray | None = None,
    streets: np.ndarray | None = None,
    progress: Progress = silent,
) -> Terrain:
    """Find which kinds of place go with the crime, out to what distance, and how strongly.

    After Caplan and Kennedy's risk terrain modeling. A cell's count is Poisson, with
    ``log mean = its neighbourhood's level + how built up it is + sum of log(relative risk) * exposure``.
    Each kind of place takes the form and distance that fit best, and stays only if it is beyond chance. The map is
    scaled to a mean of 1. RTMDx scales its lowest cell to 1, so the two programs' numbers are not comparable.

    Parameters
    ----------
    incidents : Incidents
        At least 50. Their dates only serve to test the map on the last third of them.
    factors : list of FactorLayer
        The kinds of place, in metres.
    settings : TerrainSettings, optional
        By default, cells of 100 m and distances up to 500 m.
    outlines, streets : numpy.ndarray, optional
        The polygons of the city's areas, and the lines of its streets.
    progress : callable, optional
        Called with the share done.

    Returns
    -------
    Terrain
        `effects` holds each kind's relative risk, `risk` the map, and `held_out` its test beside past counts.
    """
    settings = settings or TerrainSettings()
    if (total := incidents.counts.sum()) < _FEWEST_INCIDENTS:
        raise UserError(
            f"Risk terrain needs at least {_FEWEST_INCIDENTS} incidents, and these data have {total:.0f}. Give a "
            "longer span or more kinds of offence."
        )
    if (kinds := sum(map(is_enough, factors))) > _MOST_FACTORS:
        raise UserError(
            f"There are {kinds:,} kinds of place, over the limit of {_MOST_FACTORS}. Select the kinds that may "
            "matter, or choose a KIND_FIELD with broader ones."
        )
    incidents = incidents.take(incidents.counts > 0)
    ground = lay_ground(incidents, settings, outlines, streets, part(progress, 0, 0.1))
    candidates = [
        forms_of(factor, ground, settings, stage) for factor, stage in stages(factors, part(progress, 0.1, 0.5))
    ]
    counts = ground.count(incidents)
    active = ground.active(incidents)
    return Terrain(
        settings=settings,
        ground=ground,
        titles=[factor.title for factor in factors],
        counts=counts,
        active=active,
        effects=fit_terrain(ground.sample(counts, active), candidates, cancel_only(progress)),
        held_out=_held_out(incidents, ground, candidates, settings.coverage, part(progress, 0.6, 1)),
    )


def _high(risk: np.ndarray, coverage: float) -> np.ndarray:
    """About this share of the cells. Equal ones stay together, and none is near the average."""
    return (risk >= np.quantile(risk, 1 - coverage, method="higher")) & (risk >= _LEAST_HIGH)


def _held_out(
    incidents: Incidents, ground: Ground, candidates: list[list[Candidate]], coverage: float, progress: Progress
) -> HeldOut | None:
    """Fit on the first two thirds of the incidents and three quarters of the ground, and score on the rest."""
    days = incidents.times.astype("datetime64[D]")
    dates, date_of_row = np.unique(days, return_inverse=True)
    if len(dates) < 2:
        return None
    so_far = np.cumsum(np.bincount(date_of_row, incidents.counts))
    first_tested = max(int(np.searchsorted(so_far, so_far[-1] * 2 // 3, "right")), 1)

    earlier = incidents.take(date_of_row < first_tested)
    before = ground.count(earlier)
    active = ground.active(earlier)
    risk = np.ones(len(ground.cells))
    for fold, stage in stages(range(_FOLDS), progress):
        unseen = ground.fold == fold
        effects = fit_terrain(ground.sample(before, active, ~unseen), candidates, cancel_only(stage))
        risk[unseen] = relative_risk(effects, len(risk))[unseen]

    later_dates = dates[first_tested:]
    stretches = np.array_split(later_dates, min(len(later_dates), _MOST_TEST_PARTS))
    later = [ground.count(incidents.take((days >= stretch[0]) & (days <= stretch[-1]))) for stretch in stretches]
    sizes = np.ones(len(risk))
    picks = {TERRAIN: flag(risk, sizes, coverage), LAST_YEAR: flag(before, sizes, coverage)}
    methods = {
        name: Accuracy.of([score_flags(counts, picked, sizes) for counts in later], len(sizes))
        for name, picked in picks.items()
    }
    quiet = ground.untouched(before)
    quiet_ratio = _rate_ratio(np.sum(later, axis=0)[quiet], _high(risk, coverage)[quiet])
    return HeldOut(dates[first_tested], methods, quiet_ratio)


def _rate_ratio(counts: np.ndarray, high: np.ndarray) -> float:
    """The incidents per cell on high-risk ground, over those on the rest. NaN where too few were due."""
    due = ratio(counts[~high].sum(), (~high).sum()) * high.sum()
    return float(counts[high].sum() / due) if due >= _FEWEST_DUE else np.nan
