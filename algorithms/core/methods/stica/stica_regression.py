"""Density explained by stable factors, cell by cell and through zone means: equations 6 and 7 of Jiang and others.

    cell model: density = b0 + sum of b * (the cell's factor)
    zone model: density = b0 + sum of b * (the factor's mean over the cell's zone)

The zones are drawn from the density, so the zone model is partly circular. The held-out comparison draws them from
the earlier periods alone, and explains the later ones.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ...errors import UserError
from ...progress import Progress, part, silent
from ...space.neighbours import degrees, from_pairs, mutual
from ...stats.autocorrelation import morans_i
from ...stats.collinearity import independent_columns
from ...stats.jackknife import jackknife_covariance, leave_one_out_changes
from ...stats.significance import LEVEL, Estimate, q_values, ratio, t_quantile, t_test
from .factors import kernel_share_inside
from .study import GridStudy
from .zones import Method, Zoning, find_zones

FEWEST_BLOCKS = 8  # under this, a jackknife's error is itself too uncertain
_RESAMPLES = 999
# Adjoining blocks share kernels. For a factor as smooth as the density, the covariance lost across a block's side is
# the mean lag of their product, 0.28 bandwidths, over the side's length. Errors are widened to make up for it.
_LEAK = 0.28


@dataclass(frozen=True)
class LeastSquares:
    """Arrays over the terms begin with the intercept, and hold NaN for what cannot be estimated."""

    estimate: np.ndarray
    se: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    p: np.ndarray
    fitted: np.ndarray
    residuals: np.ndarray


@dataclass(frozen=True)
class Comparison:
    """Adjusted R2, with intervals from resampling spatial blocks."""

    cell: Estimate
    zone: Estimate
    zones_alone: Estimate  # the zone model's ceiling
    gain: Estimate  # of the zone model over the cell model
    beyond_zones: Estimate  # what the cells' own factors add to the zones alone


@dataclass(frozen=True)
class Diagnostics:
    durbin_watson: float  # with the cells in rows from the north-west
    moran: float  # among cells that share a side, with rows standardised
    skewness: float


@dataclass(frozen=True)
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
        return self.q <= LEVEL


@dataclass(frozen=True)
class Regression:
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
    blocks: int
    block_metres: float

    @property
    def effects(self) -> Effects:
        model, sd = self.corrected, self.factors.std(axis=0)
        estimate, lower, upper = (values[1:] * sd for values in (model.estimate, model.lower, model.upper))
        return Effects(sd, estimate, lower, upper, q_values(model.p[1:]), variance_inflation(self.factors))

    @property
    def zoning_verdict(self) -> Literal["untested", "too small", "gain", "loss", "unclear"]:
        """Whether zone means beat the cells' own factors on the later periods."""
        if self.held_out is None:
            return "untested"
        gain = self.held_out.gain
        return (
            "too small"
            if np.isnan(gain.lower)
            else "gain"
            if gain.lower > 0
            else "loss"
            if gain.upper < 0
            else "unclear"
        )

    @property
    def unexplained(self) -> np.ndarray:
        """The cells, well apart, whose density most exceeds the cell model's."""
        return self.study.highest_apart(self.cell.residuals)

    @property
    def zone_densities(self) -> np.ndarray:
        return ratio(np.bincount(self.zoning.labels, self.density, self.zoning.k), self.zoning.sizes)

    @property
    def diagnostics(self) -> list[Diagnostics]:
        """Of the cell model and the zone model."""
        return [diagnose(self.study, model.residuals) for model in (self.cell, self.zone)]


def require_few_factors(factors: int, k: int) -> None:
    if factors > k - 1:
        raise UserError(
            f"The zone model has only {k} different rows, one for each zone, so it can take at most {k - 1} "
            f"{'factors' if k > 2 else 'factor'}, not {factors}. Give fewer factors, or set the number of "
            f"zones (CLUSTERS) to {factors + 1} or more."
        )


def regress(
    study: GridStudy, factors: np.ndarray, used: np.ndarray, k: int, method: Method, progress: Progress = silent
) -> Regression:
    """Zones are drawn on all the study's cells, and the models fitted on those `used`."""
    require_few_factors(factors.shape[1], k)
    fewest = 5 * (k + factors.shape[1])
    if used.sum() < fewest:
        raise UserError(
            f"Only {used.sum():,} cells have a value for every factor (and a building, if buildings are given), and "
            f"{fewest} are needed. Check that the layers cover the incidents, or use a smaller cell size."
        )
    series = study.densities(part(progress, 0, 0.1))
    zoning = find_zones(study, series, [k], method, part(progress, 0.1, 0.45))[0]
    modelled, factors, zoning = (
        replace(study, cells=study.cells[used]),
        factors[used],
        replace(zoning, labels=zoning.labels[used]),
    )
    density, inside = series.sum(axis=0, dtype=float)[used], kernel_share_inside(study)[used]
    if np.ptp(density) == 0:
        raise UserError("The density is the same in every cell that is modelled, so there is nothing to explain.")
    block, block_metres = spatial_blocks(modelled)
    earlier = (len(series) + 1) // 2
    # Near the edge all densities are too low, in every period. Zones would be credited with foreseeing that.
    later = series[earlier:].sum(axis=0, dtype=float)[used] / inside
    held_out = None
    if np.ptp(later) > 0 and len(np.unique(series[:earlier].sum(axis=0))) >= k:
        early_study = study.rows(study.step < earlier)
        early = find_zones(early_study, series[:earlier], [k], method, part(progress, 0.45, 0.8))[0]
        held_out = compare(later, factors, early.labels[used], block, method.seed)
    progress(0.85)
    same_periods = compare(density, factors, zoning.labels, block, method.seed)
    progress(0.9)
    means = _zone_means(factors, zoning.labels, k)
    widening = 1 / (1 - _LEAK * study.bandwidth / block_metres)
    return Regression(
        modelled, zoning, density, factors, means,
        fit(density, factors, block, widening), fit(density, means[zoning.labels]),
        fit(density / inside, factors, block, widening),
        same_periods, held_out, earlier, int(block.max()) + 1, block_metres,
    )  # fmt: skip


def spatial_blocks(study: GridStudy) -> tuple[np.ndarray, float]:
    """Each cell's block, and the blocks' side: four bandwidths, or down to two where that leaves under 20 blocks.

    Two densities share no incident once they are two bandwidths apart.
    """
    rows, columns = np.divmod(study.cells, study.grid.columns)
    for bandwidths in (4, 3, 2):
        side = int(np.ceil(bandwidths * study.bandwidth / study.grid.cell_size))
        keys = (rows - rows.min()) // side * study.grid.columns + (columns - columns.min()) // side
        block = np.unique(keys, return_inverse=True)[1]
        if _effective_blocks(block) >= 20:
            break
    return block, side * study.grid.cell_size


def _effective_blocks(block: np.ndarray) -> float:
    """As many equal blocks as carry the same information: slivers at the edge count for little."""
    return len(block) ** 2 / float((np.bincount(block) ** 2).sum())


def fit(outcome: np.ndarray, factors: np.ndarray, block: np.ndarray | None = None, widening: float = 1) -> LeastSquares:
    """Least squares, with errors by leaving out one block at a time (MacKinnon, Nielsen and Webb 2023).

    Unlike the usual clustered errors, these hold when a factor's high values lie in a few blocks.
    """
    from statsmodels.regression.linear_model import OLS

    design = np.column_stack([np.ones(len(outcome)), factors])
    kept = independent_columns(design)
    scale = np.abs(design[:, kept]).max(axis=0)
    design = design[:, kept] / scale
    result = OLS(outcome, design).fit(method="qr")
    estimate, se = np.full((2, len(kept)), np.nan)
    estimate[kept] = result.params / scale
    dof = 1.0
    if block is not None and block.max() + 1 >= FEWEST_BLOCKS:
        products = _products(np.column_stack([design, result.resid]), block)
        others = products.sum(axis=0) - products
        shifts = leave_one_out_changes(products[:, :-1, -1], products[:, :-1, :-1])
        # A factor that varies in one block only cannot be told from that block.
        told = np.linalg.matrix_rank(others[:, :-1, :-1], hermitian=True).min() == kept.sum()
        errors = np.sqrt(jackknife_covariance(shifts).diagonal()) * widening / scale
        se[kept], dof = np.where(told & (errors > 0), errors, np.nan), max(_effective_blocks(block) - 1, 1)
    half = t_quantile(dof) * se
    p = t_test(estimate / se, dof)
    return LeastSquares(estimate, se, estimate - half, estimate + half, p, result.fittedvalues, result.resid)


def compare(outcome: np.ndarray, factors: np.ndarray, labels: np.ndarray, block: np.ndarray, seed: int) -> Comparison:
    """Each R2 comes from sums of products by block, so that a resample of the blocks costs next to nothing."""
    zones = np.unique(labels, return_inverse=True)[1]
    k, size = int(zones.max()) + 1, factors.shape[1]
    usable = independent_columns(np.column_stack([np.ones(len(outcome)), factors]))[1:]
    standard = (factors - factors.mean(axis=0)) / np.where(usable, factors.std(axis=0), np.inf)
    products = _products(np.column_stack([np.eye(k)[zones], standard, outcome - outcome.mean()]), block)
    # Each model's terms, as combinations of those columns.
    own = np.eye(k + size + 1)[:, :-1]
    level = own[:, :k].sum(axis=1, keepdims=True)
    models = (
        np.hstack([level, own[:, k:]]),
        np.hstack([level, own[:, :k] @ _zone_means(standard, zones, k)]),
        own[:, :k],
        own,
    )
    blocks = len(products)
    draws = np.random.default_rng(seed).multinomial(
        blocks, np.full(blocks, 1 / blocks), _RESAMPLES if blocks >= FEWEST_BLOCKS else 0
    )
    sums = np.tensordot(np.vstack([np.ones(blocks), draws]), products, 1)
    cell, zone, alone, both = (_adjusted_r2(sums, terms, level) for terms in models)
    return Comparison(*map(_with_interval, (cell, zone, alone, zone - cell, both - alone)))


def _products(columns: np.ndarray, block: np.ndarray) -> np.ndarray:
    """Blocks x columns x columns."""
    pieces = np.split(np.argsort(block, kind="stable"), np.cumsum(np.bincount(block))[:-1])
    return np.array([(rows := columns[piece]).T @ rows for piece in pieces])


def _adjusted_r2(sums: np.ndarray, terms: np.ndarray, level: np.ndarray) -> np.ndarray:
    def variance(terms: np.ndarray) -> np.ndarray:
        gram, cross = terms.T @ sums @ terms, sums[:, -1] @ terms
        inverse = np.linalg.pinv(gram, 1e-11, hermitian=True)
        dof = (level.T @ sums @ level).ravel() - np.round(np.einsum("rij,rji->r", inverse, gram))
        return (sums[:, -1, -1] - np.einsum("ri,rij,rj->r", cross, inverse, cross)) / np.maximum(dof, 1)

    total = variance(level)
    return 1 - variance(terms) / np.where(total > 1e-9 * total[0], total, np.nan)


def _with_interval(values: np.ndarray) -> Estimate:
    """The first value is the estimate, and the rest are from resamples."""
    drawn = values[1:][np.isfinite(values[1:])]
    lower, upper = np.quantile(drawn, [LEVEL / 2, 1 - LEVEL / 2]) if len(drawn) else (np.nan, np.nan)
    return Estimate(float(values[0]), float(np.minimum(lower, values[0])), float(np.maximum(upper, values[0])))


def _zone_means(factors: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    sizes = np.bincount(labels, minlength=k)
    return np.column_stack([np.bincount(labels, column, k) / np.where(sizes, sizes, np.nan) for column in factors.T])


def diagnose(study: GridStudy, residuals: np.ndarray) -> Diagnostics:
    from statsmodels.stats.stattools import durbin_watson

    variance = residuals.var()
    if not variance:
        return Diagnostics(np.nan, np.nan, np.nan)
    position = study.on_grid(np.arange(len(residuals)), -1)
    pairs = np.hstack([[cells[:-1].ravel(), cells[1:].ravel()] for cells in (position, position.T)])
    first, second = pairs[:, pairs.min(axis=0) >= 0]
    links = mutual(from_pairs(first, second, len(residuals)))
    moran = morans_i(residuals, links.multiply(1 / np.maximum(degrees(links), 1)[:, None])) if links.nnz else np.nan
    return Diagnostics(float(durbin_watson(residuals)), float(moran), float(np.mean(residuals**3) / variance**1.5))


def variance_inflation(factors: np.ndarray) -> np.ndarray:
    """1 / (1 - R2) of each factor on the others; NaN for one that is constant or a combination of them."""
    kept = independent_columns(np.column_stack([np.ones(len(factors)), factors]))[1:]
    inflation = np.full(len(kept), np.nan)
    if kept.any():
        inflation[kept] = np.diag(np.linalg.inv(np.atleast_2d(np.corrcoef(factors[:, kept].T))))
    return inflation
