"""Density explained by stable factors, cell by cell and through zone means: equations 6 and 7 of Jiang and others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ...errors import UserError
from ...progress import Progress, part, silent
from ...records.incidents import Incidents, require_metres
from ...space.neighbours import degrees, from_pairs, mutual
from ...stats.autocorrelation import morans_i
from ...stats.collinearity import independent_columns
from ...stats.significance import LEVEL, q_values, ratio
from .block_regression import Blocks, Comparison, LeastSquares, compare, fit, spatial_blocks, zone_means
from .factors import FactorLayer, kernel_share_inside, measured
from .ground import grid_study
from .study import GridStudy
from .zones import DEFAULT_SEARCH, ZoneSearch, Zoning, find_zones

_CELLS_FOR_EACH_TERM = 5  # a common rule of thumb for the least that a regression needs


@dataclass(frozen=True)
class Diagnostics:
    """Of one model's residuals."""

    durbin_watson: float  # with the cells in rows from the north-west
    moran: float  # among cells that share a side, with rows standardised
    skewness: float


@dataclass(frozen=True, kw_only=True)
class Effects:
    """Of one standard deviation of each factor, in the corrected cell model: the zones have no part in them."""

    sd: np.ndarray
    estimate: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    q: np.ndarray
    inflation: np.ndarray

    @property
    def clear(self) -> np.ndarray:
        """Which are beyond chance, allowing for the number of factors."""
        return self.q <= LEVEL


@dataclass(frozen=True, kw_only=True)
class Regression:
    """The models, and how they compare."""

    study: GridStudy  # of the cells that are modelled
    zoning: Zoning  # its labels are those cells'
    density: np.ndarray  # over the whole span
    factors: np.ndarray  # cells x factors
    zone_means: np.ndarray  # zones x factors
    cell: LeastSquares
    zone: LeastSquares
    corrected: LeastSquares  # the cell model, for the density corrected at the study's edge
    same_periods: Comparison
    held_out: Comparison | None  # None where a half has too few incidents
    earlier: int  # how many periods the held-out zones are drawn from
    blocks: Blocks

    @property
    def effects(self) -> Effects:
        """What goes with the density."""
        model = self.corrected
        sd = self.factors.std(axis=0)
        return Effects(
            sd=sd,
            estimate=model.estimate[1:] * sd,
            lower=model.lower[1:] * sd,
            upper=model.upper[1:] * sd,
            q=q_values(model.p[1:]),
            inflation=variance_inflation(self.factors),
        )

    @property
    def zoning_verdict(self) -> Literal["untested", "too small", "gain", "loss", "unclear"]:
        """Whether zone means beat the cells' own factors on the later periods."""
        if self.held_out is None:
            return "untested"
        gain = self.held_out.gain
        if np.isnan(gain.lower):
            return "too small"
        if gain.lower > 0:
            return "gain"
        return "loss" if gain.upper < 0 else "unclear"

    @property
    def unexplained(self) -> np.ndarray:
        """The cells, well apart, whose density most exceeds the cell model's."""
        return self.study.highest_apart(self.cell.residuals)

    @property
    def zone_densities(self) -> np.ndarray:
        """The mean over each zone's modelled cells."""
        return ratio(np.bincount(self.zoning.labels, self.density, self.zoning.k), self.zoning.sizes)

    @property
    def diagnostics(self) -> list[Diagnostics]:
        """Of the cell model and the zone model."""
        return [diagnose(self.study, model.residuals) for model in (self.cell, self.zone)]


def stica_regression(
    source: Incidents | GridStudy,
    factors: Sequence[FactorLayer | np.ndarray],
    k: int = 4,
    search: ZoneSearch = DEFAULT_SEARCH,
    progress: Progress = silent,
) -> Regression:
    """Explain the density over the whole span by stable factors, such as buildings or bars.

        cell model: density = b0 + sum of b * (the cell's factor)
        zone model: density = b0 + sum of b * (the factor's mean over the cell's zone)

    The zones are drawn from the density, so the zone model is partly circular. The held-out comparison draws them from
    the earlier periods alone, and explains the later ones.

    Source: equations 6 and 7 of Jiang, Liu, Qin, Zhou and Liu (2021), doi:10.3390/ijgi10020067.

    Parameters
    ----------
    source : Incidents or GridStudy
        Incidents are taken by month. For another period, bandwidth or study area, pass a study from `grid_study`.
    factors : sequence
        Each is a `FactorLayer`; or rows of x and y in metres, whose kernel density is the factor; or a value for each
        cell of a study that has its own study area. A cell with NaN for any factor is not modelled.
    k : int
        The number of zones, which must exceed that of the factors.
    search : ZoneSearch
        The number of starts, and the seed.

    Returns
    -------
    Regression
        `effects` has the factors' effects, and `same_periods` and `held_out` the models' adjusted R2.
    """
    require_few_factors(len(factors), k)
    study = (grid_study(source) if isinstance(source, Incidents) else source).within_hull()
    values = np.column_stack([_cell_values(factor, study) for factor in factors])
    used = np.isfinite(values).all(axis=1)
    if used.sum() < (fewest := _CELLS_FOR_EACH_TERM * (k + len(factors))):
        raise UserError(
            f"Only {used.sum():,} cells have a value for every factor (and a building, if buildings are given), and "
            f"{fewest} are needed. Check that the layers cover the incidents, or use a smaller cell size."
        )

    # Zones are drawn on all the study's cells, and the models are fitted on those that are used.
    series = study.densities(part(progress, 0, 0.1))
    zoning = find_zones(study, series, [k], search, part(progress, 0.1, 0.45))[0]
    labels = zoning.labels[used]
    values = values[used]
    density = series.sum(axis=0, dtype=float)[used]
    if np.ptp(density) == 0:
        raise UserError("The density is the same in every cell that is modelled, so there is nothing to explain.")
    modelled = replace(study, cells=study.cells[used])
    blocks = spatial_blocks(modelled)
    share_inside = kernel_share_inside(study)[used]

    earlier = (len(series) + 1) // 2
    # Near the edge all densities are too low, in every period. Zones would be credited with foreseeing that.
    later_density = series[earlier:].sum(axis=0, dtype=float)[used] / share_inside
    held_out = None
    if np.ptp(later_density) > 0 and len(np.unique(series[:earlier].sum(axis=0))) >= k:
        earlier_study = study.rows(study.step < earlier)
        earlier_zoning = find_zones(earlier_study, series[:earlier], [k], search, part(progress, 0.45, 0.8))[0]
        held_out = compare(later_density, values, earlier_zoning.labels[used], blocks, search.seed)
    progress(0.85)
    same_periods = compare(density, values, labels, blocks, search.seed)
    progress(0.9)
    means = zone_means(values, labels, k)
    return Regression(
        study=modelled,
        zoning=replace(zoning, labels=labels),
        density=density,
        factors=values,
        zone_means=means,
        cell=fit(density, values, blocks),
        zone=fit(density, means[labels]),
        corrected=fit(density / share_inside, values, blocks),
        same_periods=same_periods,
        held_out=held_out,
        earlier=earlier,
        blocks=blocks,
    )


def _cell_values(factor: FactorLayer | np.ndarray, study: GridStudy) -> np.ndarray:
    if isinstance(factor, FactorLayer):
        return measured(factor, study)
    values = np.asarray(factor, float)
    if values.ndim == 2 and values.shape[1] == 2:
        require_metres(values)
        return measured(FactorLayer("", "points", values), study)
    if values.shape != study.cells.shape:
        raise UserError(f"A factor must be rows of x and y, or a value for each of the {len(study.cells):,} cells.")
    return values


def require_few_factors(factors: int, k: int) -> None:
    """Stop if the zone model could not tell so many factors apart."""
    if factors > k - 1:
        raise UserError(
            f"The zone model has only {k} different rows, one for each zone, so it can take at most {k - 1} "
            f"{'factors' if k > 2 else 'factor'}, not {factors}. Give fewer factors, or set the number of "
            f"zones (CLUSTERS) to {factors + 1} or more."
        )


def diagnose(study: GridStudy, residuals: np.ndarray) -> Diagnostics:
    """How alike the residuals of nearby cells are, and how skewed."""
    from statsmodels.stats.stattools import durbin_watson

    variance = residuals.var()
    if not variance:
        return Diagnostics(np.nan, np.nan, np.nan)
    position = study.on_grid(np.arange(len(residuals)), -1)
    north_and_south = [position[:-1].ravel(), position[1:].ravel()]
    west_and_east = [position.T[:-1].ravel(), position.T[1:].ravel()]
    pairs = np.hstack([north_and_south, west_and_east])
    first, second = pairs[:, pairs.min(axis=0) >= 0]
    rook = mutual(from_pairs(first, second, len(residuals)))
    row_standardised = rook.multiply(1 / np.maximum(degrees(rook), 1)[:, None])
    return Diagnostics(
        durbin_watson=float(durbin_watson(residuals)),
        moran=float(morans_i(residuals, row_standardised)) if rook.nnz else np.nan,
        skewness=float(np.mean(residuals**3) / variance**1.5),
    )


def variance_inflation(factors: np.ndarray) -> np.ndarray:
    """1 / (1 - R2) of each factor on the others; NaN for one that is constant or a combination of them."""
    kept = independent_columns(np.column_stack([np.ones(len(factors)), factors]))[1:]
    inflation = np.full(len(kept), np.nan)
    if kept.any():
        inflation[kept] = np.diag(np.linalg.inv(np.atleast_2d(np.corrcoef(factors[:, kept].T))))
    return inflation
