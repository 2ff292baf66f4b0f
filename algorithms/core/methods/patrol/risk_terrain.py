"""Which kinds of place go with the crime, how far out and how strongly, and the ground that they make risky."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import UserError
from ...progress import Progress, cancel_only, part, silent, stages
from ...space.density import RasterGrid
from ...stats.ranking import highest, highest_first
from ...stats.significance import Estimate, ratio
from ..stica.factors import FactorLayer
from .accuracy import Accuracy, Verdict, flag, score_flags, verdict_of
from .exposure import grid_under
from .planner import LAST_YEAR, Offences
from .sites import small_places
from .terrain_ground import Ground, Settings, forms_of, is_enough, lay_ground
from .terrain_model import Candidate, Effect, fit_terrain, relative_risk

TERRAIN = "risk terrain"
_MOST_FACTORS = 100
_FEWEST_INCIDENTS = 50
_FEWEST_DUE = 10  # incidents, below which a ratio is noise
_LEAST_HIGH = 1.25
_FOLDS, _MOST_TEST_PARTS, _LISTED, _MOST_GROUPED = 4, 12, 10, 200


@dataclass(frozen=True)
class HeldOut:
    """Later incidents, forecast from earlier ones; the terrain also never saw the part of town that it forecast."""

    first_day: np.datetime64
    methods: dict[str, Accuracy]
    quiet_ratio: float  # later incidents per cell that had none in or next to it: on high-risk ground over the rest

    @property
    def lead(self) -> Estimate:
        return self.methods[TERRAIN].lead_over(self.methods[LAST_YEAR])

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.lead)

    @property
    def beats_chance(self) -> bool:
        return self.methods[TERRAIN].pai.lower > 1


@dataclass(frozen=True, eq=False)
class Terrain:
    settings: Settings
    ground: Ground
    titles: list[str]
    counts: np.ndarray
    active: np.ndarray
    effects: list[Effect]  # those that were kept come first, the strongest leading
    held_out: HeldOut | None  # None where the dates do not part into earlier and later

    @property
    def kept(self) -> list[Effect]:
        return [effect for effect in self.effects if effect.kept]

    @property
    def unjudged(self) -> list[str]:
        """The factors that lie in too few neighbourhoods, or all over them."""
        return [title for at, title in enumerate(self.titles) if at not in {effect.factor for effect in self.effects}]

    @cached_property
    def risk(self) -> np.ndarray:
        return relative_risk(self.effects, len(self.counts))

    @cached_property
    def high(self) -> np.ndarray:
        return _high(self.risk, self.settings.coverage)

    @cached_property
    def quiet(self) -> np.ndarray:
        """High-risk cells with no incident in them or next to them."""
        return self.high & self.ground.untouched(self.counts)

    @cached_property
    def quiet_places(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The small patches of quiet cells that hold most risk: their shapes, mean risks and riskiest cells."""
        cells = np.flatnonzero(self.quiet)
        if not len(cells):
            return np.zeros(0, object), np.zeros(0), cells
        cells = cells[highest_first(self.risk[cells])[:_MOST_GROUPED]]
        patch, shapes = small_places(self.ground.shapes(cells))
        total = np.bincount(patch, self.risk[cells])
        leading = highest(total, _LISTED)
        return (
            shapes[leading],
            (total / np.bincount(patch))[leading],
            cells[np.unique(patch, return_index=True)[1][leading]],
        )

    @property
    def surface(self) -> tuple[RasterGrid, np.ndarray]:
        """The risk as a raster, with NaN off the ground."""
        grid = grid_under(self.ground.centres, self.ground.grid.cell_size)
        cell = grid.cell_of(self.ground.centres)
        means = ratio(np.bincount(cell, self.risk, grid.size), np.bincount(cell, minlength=grid.size))
        return grid, means.reshape(grid.rows, grid.columns)

    def shares(self, effect: Effect) -> tuple[float, float]:
        """Of the ground and of the incidents, those exposed."""
        exposure = effect.candidate.exposure.astype(float)
        return float(exposure.mean()), float(exposure @ self.counts / self.counts.sum())


def risk_terrain(
    offences: Offences,
    factors: list[FactorLayer],
    settings: Settings,
    outlines: np.ndarray | None = None,
    streets: np.ndarray | None = None,
    progress: Progress = silent,
) -> Terrain:
    if (total := offences.counts.sum()) < _FEWEST_INCIDENTS:
        raise UserError(
            f"Risk terrain needs at least {_FEWEST_INCIDENTS} incidents, and these data have {total:.0f}. Give a "
            "longer span or more kinds of offence."
        )
    if (kinds := sum(map(is_enough, factors))) > _MOST_FACTORS:
        raise UserError(
            f"There are {kinds:,} kinds of place, over the limit of {_MOST_FACTORS}. Select the kinds that may "
            "matter, or choose a KIND_FIELD with broader ones."
        )
    offences = offences.take(offences.counts > 0)
    ground = lay_ground(offences, settings, outlines, streets, part(progress, 0, 0.1))
    candidates = [
        forms_of(factor, ground, settings, stage) for factor, stage in stages(factors, part(progress, 0.1, 0.5))
    ]
    counts, active = ground.count(offences), ground.active(offences)
    effects = fit_terrain(ground.sample(counts, active), candidates, cancel_only(progress))
    held_out = _held_out(offences, ground, candidates, settings.coverage, part(progress, 0.6, 1))
    titles = [factor.title for factor in factors]
    return Terrain(settings, ground, titles, counts, active, effects, held_out)


def _high(risk: np.ndarray, coverage: float) -> np.ndarray:
    """About this share of the cells. Equal ones stay together, and none is near the average."""
    return (risk >= np.quantile(risk, 1 - coverage, method="higher")) & (risk >= _LEAST_HIGH)


def _held_out(
    offences: Offences, ground: Ground, candidates: list[list[Candidate]], coverage: float, progress: Progress
) -> HeldOut | None:
    days = offences.times.astype("datetime64[D]")
    dates, date = np.unique(days, return_inverse=True)
    if len(dates) < 2:
        return None
    so_far = np.cumsum(np.bincount(date, offences.counts))
    first_day = dates[max(int(np.searchsorted(so_far, so_far[-1] * 2 // 3, "right")), 1)]
    earlier = offences.take(days < first_day)
    before, active, risk = ground.count(earlier), ground.active(earlier), np.ones(len(ground.cells))
    for fold, stage in stages(range(_FOLDS), progress):
        unseen = ground.fold == fold
        effects = fit_terrain(ground.sample(before, active, ~unseen), candidates, cancel_only(stage))
        risk[unseen] = relative_risk(effects, len(risk))[unseen]
    later_dates, sizes = dates[dates >= first_day], np.ones(len(risk))
    parts = np.array_split(later_dates, min(len(later_dates), _MOST_TEST_PARTS))
    later = [ground.count(offences.take((days >= own[0]) & (days <= own[-1]))) for own in parts]
    picks = {TERRAIN: flag(risk, sizes, coverage), LAST_YEAR: flag(before, sizes, coverage)}
    methods = {
        name: Accuracy.of([score_flags(counts, picked, sizes) for counts in later], len(sizes))
        for name, picked in picks.items()
    }
    after, high, quiet = np.sum(later, axis=0), _high(risk, coverage), ground.untouched(before)
    due = ratio(after[quiet & ~high].sum(), (quiet & ~high).sum()) * (quiet & high).sum()
    return HeldOut(first_day, methods, float(after[quiet & high].sum() / due) if due >= _FEWEST_DUE else np.nan)
