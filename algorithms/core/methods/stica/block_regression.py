"""Least squares on cells that are far from independent: errors and intervals come from square blocks of them."""

from dataclasses import dataclass

import numpy as np

from ...groups import rows_by_group
from ...stats.collinearity import independent_columns
from ...stats.jackknife import jackknife_covariance, leave_one_out_changes
from ...stats.significance import LEVEL, Estimate, t_quantile, t_test
from .study import GridStudy

FEWEST_BLOCKS = 8  # by judgement: under this, a jackknife's error is itself too uncertain
_ENOUGH_BLOCKS = 20  # by judgement: with fewer, smaller blocks are tried
_RESAMPLES = 999
# Adjoining blocks share kernels. For a factor as smooth as the density, the covariance lost across a block's side is
# the mean lag of their product, 0.28 bandwidths, over the side's length. Errors are widened to make up for it.
_LEAK = 0.28


@dataclass(frozen=True)
class Blocks:
    """Squares of cells."""

    of_cell: np.ndarray
    metres: float  # the side
    widening: float  # of standard errors, for the kernels that adjoining blocks share

    def __len__(self) -> int:
        return int(self.of_cell.max()) + 1

    @property
    def effective(self) -> float:
        """As many equal blocks as carry the same information: slivers at the edge count for little."""
        return len(self.of_cell) ** 2 / float((np.bincount(self.of_cell) ** 2).sum())

    def cross_products(self, columns: np.ndarray) -> np.ndarray:
        """Blocks x columns x columns: each block's X'X."""
        pieces = (columns[cells] for cells in rows_by_group(self.of_cell, len(self)))
        return np.array([piece.T @ piece for piece in pieces])


@dataclass(frozen=True, kw_only=True)
class LeastSquares:
    """Arrays over the terms begin with the intercept, and hold NaN for what cannot be estimated."""

    estimate: np.ndarray
    se: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    p: np.ndarray
    fitted: np.ndarray
    residuals: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Adjusted R2, with intervals from resampling spatial blocks."""

    cell: Estimate
    zone: Estimate
    zones_alone: Estimate  # the zone model's ceiling
    gain: Estimate  # of the zone model over the cell model
    beyond_zones: Estimate  # what the cells' own factors add to the zones alone


def spatial_blocks(study: GridStudy) -> Blocks:
    """Squares of four bandwidths, or down to two where that leaves too few.

    Two densities share no incident once they are two bandwidths apart.
    """
    rows, columns = np.divmod(study.cells, study.grid.columns)
    for bandwidths in (4, 3, 2):
        side = int(np.ceil(bandwidths * study.bandwidth / study.grid.cell_size))
        keys = (rows - rows.min()) // side * study.grid.columns + (columns - columns.min()) // side
        metres = side * study.grid.cell_size
        blocks = Blocks(np.unique(keys, return_inverse=True)[1], metres, 1 / (1 - _LEAK * study.bandwidth / metres))
        if blocks.effective >= _ENOUGH_BLOCKS:
            break
    return blocks


def fit(outcome: np.ndarray, factors: np.ndarray, blocks: Blocks | None = None) -> LeastSquares:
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
    if blocks is not None and len(blocks) >= FEWEST_BLOCKS:
        products = blocks.cross_products(np.column_stack([design, result.resid]))
        information = products[:, :-1, :-1]
        scores = products[:, :-1, -1]
        changes = leave_one_out_changes(scores, information)
        errors = np.sqrt(jackknife_covariance(changes).diagonal()) * blocks.widening / scale
        # A factor that varies in one block only cannot be told from that block.
        identified = np.linalg.matrix_rank(information.sum(axis=0) - information, hermitian=True).min() == kept.sum()
        se[kept] = np.where(identified & (errors > 0), errors, np.nan)
        dof = max(blocks.effective - 1, 1)
    margin = t_quantile(dof) * se
    return LeastSquares(
        estimate=estimate,
        se=se,
        lower=estimate - margin,
        upper=estimate + margin,
        p=t_test(estimate / se, dof),
        fitted=result.fittedvalues,
        residuals=result.resid,
    )


def compare(outcome: np.ndarray, factors: np.ndarray, labels: np.ndarray, blocks: Blocks, seed: int) -> Comparison:
    """Each R2 comes from sums of products by block, so that a resample of the blocks costs next to nothing."""
    zones = np.unique(labels, return_inverse=True)[1]
    k = int(zones.max()) + 1
    usable = independent_columns(np.column_stack([np.ones(len(outcome)), factors]))[1:]
    standardised = (factors - factors.mean(axis=0)) / np.where(usable, factors.std(axis=0), np.inf)
    columns = np.column_stack([np.eye(k)[zones], standardised, outcome - outcome.mean()])

    # The first sample is the data themselves, with each block once.
    resamples = _RESAMPLES if len(blocks) >= FEWEST_BLOCKS else 0
    draws = np.random.default_rng(seed).multinomial(len(blocks), np.full(len(blocks), 1 / len(blocks)), resamples)
    sums = np.tensordot(np.vstack([np.ones(len(blocks)), draws]), blocks.cross_products(columns), 1)

    # Each model's terms are combinations of the columns.
    selectors = np.eye(columns.shape[1])
    dummies = selectors[:, :k]
    own_factors = selectors[:, k:-1]
    intercept = dummies.sum(axis=1, keepdims=True)
    factors_by_zone = dummies @ zone_means(standardised, zones, k)
    cell = _adjusted_r2(sums, np.hstack([intercept, own_factors]), intercept)
    zone = _adjusted_r2(sums, np.hstack([intercept, factors_by_zone]), intercept)
    zones_alone = _adjusted_r2(sums, dummies, intercept)
    zones_and_factors = _adjusted_r2(sums, np.hstack([dummies, own_factors]), intercept)
    return Comparison(
        cell=_with_interval(cell),
        zone=_with_interval(zone),
        zones_alone=_with_interval(zones_alone),
        gain=_with_interval(zone - cell),
        beyond_zones=_with_interval(zones_and_factors - zones_alone),
    )


def zone_means(factors: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """Zones x factors, with NaN for a zone that has no cell."""
    sizes = np.bincount(labels, minlength=k)
    return np.column_stack([np.bincount(labels, column, k) / np.where(sizes, sizes, np.nan) for column in factors.T])


def _adjusted_r2(sums: np.ndarray, terms: np.ndarray, intercept: np.ndarray) -> np.ndarray:
    """For each sample's sums of products, whose last column is the outcome."""
    cells = (intercept.T @ sums @ intercept).ravel()

    def residual_variance(terms: np.ndarray) -> np.ndarray:
        gram = terms.T @ sums @ terms  # X'X
        cross = sums[:, -1] @ terms  # X'y
        inverse = np.linalg.pinv(gram, 1e-11, hermitian=True)
        rank = np.round(np.einsum("rij,rji->r", inverse, gram))
        explained = np.einsum("ri,rij,rj->r", cross, inverse, cross)
        return (sums[:, -1, -1] - explained) / np.maximum(cells - rank, 1)

    total = residual_variance(intercept)
    return 1 - residual_variance(terms) / np.where(total > 1e-9 * total[0], total, np.nan)


def _with_interval(values: np.ndarray) -> Estimate:
    """The first value is the estimate, and the rest are from resamples."""
    drawn = values[1:][np.isfinite(values[1:])]
    lower, upper = np.quantile(drawn, [LEVEL / 2, 1 - LEVEL / 2]) if len(drawn) else (np.nan, np.nan)
    return Estimate(float(values[0]), float(np.minimum(lower, values[0])), float(np.maximum(upper, values[0])))
