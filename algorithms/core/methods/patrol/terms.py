"""The thirty terms of the patrol forecast, and their usual coefficients.

All are made of faded counts: sums of past incidents, each weighing 0.5 ** (age / half-life). A count is taken at the
site, and smoothed over its *near*, *middle* and *wide* surroundings. Every term is a logarithm. The design and its
constants were chosen on Chicago's 2016, and checked on other cities.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ...progress import Progress, check_cancel
from ...stats.ranking import highest
from ...time.faded import fading, log_ratio
from .history import History
from .mixture import mixture_weights
from .smoothing import Smoother

# The usual coefficients are rounded means over Chicago's burglary, robbery and vehicle theft.
# tests/trials/refit_patrol_model.py fits them afresh.

# How far the count with this half-life has run above what the long run would give. The 7-day terms are self-exciting.
RECENT_TERMS = {
    "site, 7 days": 0.2,
    "site, 28 days": 0.05,
    "site, 120 days": 0.1,
    "site, 365 days": -0.1,
    "near, 7 days": 0.2,
    "near, 28 days": 0.05,
    "near, 120 days": 0.1,
    "near, 365 days": -0.1,
    "middle, 7 days": 0.15,
    "middle, 28 days": 0.05,
    "middle, 120 days": 0.1,
    "middle, 365 days": -0.05,
    "wide, 7 days": 0.3,
    "wide, 28 days": 0.05,
    "wide, 120 days": 0.1,
    "wide, 365 days": 0.0,
}
LONG_RUN_TERMS = {
    "site with its surroundings": 0.45,
    "site, lightly shrunk": 0.2,
    "site, heavily shrunk": 0.1,
    "near, long run": 0.15,
    "middle, long run": 0.15,
    "wide, long run": 0.1,
    "size of the site": 0.4,
}
# "Like offences" are the mixture of the other offences whose map is most like that of the one forecast.
SIGNAL_TERMS = {
    "site with like offences": 0.25,
    "site shrunk to like offences": 0.15,
    "like offences, site": 0.2,
    "like offences, near": 0.0,
    "like offences, middle": -0.15,
    "like offences, wide": -0.05,
    "all other offences, site": 0.0,
}

_RECENT_HALF_LIVES = (7, 28, 120, 365)  # days
LONG_RUN_HALF_LIFE = 1500.0
_HALF_LIVES = np.array([*_RECENT_HALF_LIVES, LONG_RUN_HALF_LIFE])
_SIGNAL_HALF_LIFE = 1000.0
_BLOCK_METRES = 150.0
_SCALES = {"near": 1, "middle": 8 / 3, "wide": 8}  # the smoothers' spacings, in blocks
_TRAINING_SITES = 2500  # the busiest: the plan is picked from them, so the fit should suit them

# Incidents added to a count before a ratio or a logarithm is taken, so that a zero says little.
_RECENT_PRIORS = {"site": 2} | {scale: 2 / 3 / spacing**2 for scale, spacing in _SCALES.items()}
_LONG_RUN_FLOORS = {"near": 0.1, "middle": 0.03, "wide": 0.01}  # per block
_LIGHT_SHRINKAGE, _HEAVY_SHRINKAGE = 0.5, 3
_BLOCK_FLOOR = 0.02
_LIKE_SITE_FLOOR, _LIKE_AROUND_FLOOR = 0.1, 0.07
_CALIBRATION_PRIORS = {"near": 0.3, "middle": 0.05}
_GAMMA_SHAPE = 4  # of the prior that the like offences give a site's rate


@dataclass(frozen=True, kw_only=True)
class Terms:
    """The terms of some sites, as of one period."""

    sites: np.ndarray
    values: np.ndarray  # terms x sites, in the order of `Design.usual`
    busiest: np.ndarray  # the positions among `sites` of those that the model is trained on


@dataclass(frozen=True, kw_only=True)
class _Faded:
    """Faded counts at every site, and spread on each scale's lattice."""

    at_sites: np.ndarray
    on_lattices: dict[str, np.ndarray]


@dataclass(frozen=True, kw_only=True)
class _Signals:
    """The long run of the other offences."""

    like: _Faded  # scaled to the total of the offence that is forecast
    total: np.ndarray


@dataclass(frozen=True, eq=False)
class Design:
    """Builds the sites' terms as of any period, from that period and those before it."""

    history: History

    @cached_property
    def usual(self) -> dict[str, float]:
        """The name and usual coefficient of each term. A kind of place starts with no effect."""
        history = self.history
        signals = {} if history.signals is None else SIGNAL_TERMS
        traits = 0 if history.traits is None else history.traits.shape[1]
        return RECENT_TERMS | LONG_RUN_TERMS | signals | {f"trait {column}": 0.0 for column in range(traits)}

    def terms(self, origin: int, progress: Progress, *, busiest_only: bool = False) -> Terms:
        """The terms of all known sites, or only of the busiest."""
        check_cancel(progress)
        history = self.history
        sites = history.known(origin)
        faded = self._spread(history.counts @ fading(history.ages(origin)[:, None], _HALF_LIVES))
        long_run = _Faded(
            at_sites=faded.at_sites[:, -1],
            on_lattices={scale: values[:, -1] for scale, values in faded.on_lattices.items()},
        )
        signals = None
        if history.signals is not None:
            signals = self._signals(history.signals, origin, long_run.at_sites, progress)
        city_totals = faded.at_sites.T @ np.bincount(sites, minlength=len(history.sizes)) + 1e-9

        busiest = self._busiest(sites, long_run, signals)
        if busiest_only:
            sites = sites[busiest]
            busiest = np.arange(len(sites))

        # For each place, half-lives x sites.
        counts = {"site": faded.at_sites.take(sites, axis=0)} | {
            scale: self._per_block(faded, scale, sites) for scale in _SCALES
        }
        counts = {place: np.ascontiguousarray(values.T) for place, values in counts.items()}
        levels = {place: values[-1] for place, values in counts.items()}
        terms = _recent_terms(counts, city_totals) | _long_run_terms(levels, self._blocks[sites])
        if signals is not None:
            terms |= self._signal_terms(signals, levels, sites)
        if history.traits is not None:
            terms |= {f"trait {column}": values for column, values in enumerate(history.traits[sites].T)}
        return Terms(sites=sites, values=np.array([terms[name] for name in self.usual]), busiest=busiest)

    @cached_property
    def _block_metres(self) -> float:
        """The width of a block. Among larger sites, the surroundings grow with them."""
        return max(_BLOCK_METRES, float(np.sqrt(np.median(self.history.sizes))))

    @cached_property
    def _blocks(self) -> np.ndarray:
        """Each site's size in blocks."""
        return self.history.sizes / self._block_metres**2

    @cached_property
    def _smoothers(self) -> dict[str, Smoother]:
        centres = self.history.centres
        return {scale: Smoother(centres, self._block_metres * spacing) for scale, spacing in _SCALES.items()}

    def _spread(self, counts: np.ndarray) -> _Faded:
        on_lattices = {scale: smoother.spread(counts) for scale, smoother in self._smoothers.items()}
        return _Faded(at_sites=counts, on_lattices=on_lattices)

    def _per_block(self, faded: _Faded, scale: str, sites: np.ndarray) -> np.ndarray:
        """The count in an average block of the sites' surroundings."""
        return self._smoothers[scale].gather(faded.on_lattices[scale], sites) * self._block_metres**2

    def _busiest(self, sites: np.ndarray, long_run: _Faded, signals: _Signals | None) -> np.ndarray:
        """The positions of the sites with the highest long run per block, helped out by what surrounds them."""
        if not len(sites):
            return sites
        blocks = self._blocks[sites]
        levels = {scale: self._per_block(long_run, scale, sites) for scale in ("near", "middle")}
        levels["site"] = long_run.at_sites[sites]
        if signals is None:
            level = _with_surroundings(levels, blocks)
        else:
            level = levels["site"] + self._suggested_count(signals, levels, sites)
        return highest(level / blocks, _TRAINING_SITES)

    def _signals(self, counts: sparse.csr_matrix, origin: int, long_run: np.ndarray, progress: Progress) -> _Signals:
        """Fit the offence's long-run map as a mixture of the other offences' maps and an even one."""
        history = self.history
        others = (counts @ fading(history.ages(origin), _SIGNAL_HALF_LIFE)).reshape(len(long_run), -1)
        category_totals = others.sum(axis=0) + 1e-9
        hit = np.flatnonzero(long_run)
        like = np.zeros(len(long_run))
        if len(hit):
            even_map = history.sizes[hit] / history.sizes[history.known(origin)].sum()
            maps = np.column_stack([others[hit] / category_totals, even_map])
            weights = mixture_weights(maps, long_run[hit], progress)[:-1]
            like = others @ (weights * long_run[hit].sum() / category_totals)
        return _Signals(like=self._spread(like), total=others.sum(axis=1))

    def _like_at(self, signals: _Signals, sites: np.ndarray) -> np.ndarray:
        return signals.like.at_sites[sites] + _BLOCK_FLOOR * self._blocks[sites]

    def _suggested_count(self, signals: _Signals, levels: dict[str, np.ndarray], sites: np.ndarray) -> np.ndarray:
        """What the like offences suggest for each site, scaled to how this offence runs against them around it."""
        near, middle = (
            (levels[scale] + prior) / (self._per_block(signals.like, scale, sites) + prior + _BLOCK_FLOOR)
            for scale, prior in _CALIBRATION_PRIORS.items()
        )
        return self._like_at(signals, sites) * np.sqrt(near * middle)

    def _signal_terms(
        self, signals: _Signals, levels: dict[str, np.ndarray], sites: np.ndarray
    ) -> dict[str, np.ndarray]:
        without_signals = _with_surroundings(levels, self._blocks[sites])
        suggested = self._suggested_count(signals, levels, sites)
        posterior_mean = (levels["site"] + _GAMMA_SHAPE) / (1 + _GAMMA_SHAPE / suggested)
        terms = {
            "site with like offences": np.log((levels["site"] + suggested) / without_signals),
            "site shrunk to like offences": np.log(posterior_mean / without_signals),
            "like offences, site": np.log(self._like_at(signals, sites) + _LIKE_SITE_FLOOR),
            "all other offences, site": np.log(signals.total[sites] + 1),
        }
        for scale in _SCALES:
            terms[f"like offences, {scale}"] = np.log(self._per_block(signals.like, scale, sites) + _LIKE_AROUND_FLOOR)
        return terms


def _recent_terms(counts: dict[str, np.ndarray], city_totals: np.ndarray) -> dict[str, np.ndarray]:
    """Each recent count over the one that is due if the place keeps its long-run share of the city."""
    terms = {}
    for place, faded in counts.items():
        for row, half_life in enumerate(_RECENT_HALF_LIVES):
            due = faded[-1] * (city_totals[row] / city_totals[-1])
            terms[f"{place}, {half_life} days"] = log_ratio(faded[row], due, _RECENT_PRIORS[place])
    return terms


def _long_run_terms(levels: dict[str, np.ndarray], blocks: np.ndarray) -> dict[str, np.ndarray]:
    terms = {
        "site with its surroundings": np.log(_with_surroundings(levels, blocks)),
        "site, lightly shrunk": np.log(levels["site"] + _LIGHT_SHRINKAGE),
        "site, heavily shrunk": np.log(levels["site"] + _HEAVY_SHRINKAGE),
        "size of the site": np.log(blocks),
    }
    for scale, floor in _LONG_RUN_FLOORS.items():
        terms[f"{scale}, long run"] = np.log(levels[scale] + floor)
    return terms


def _with_surroundings(levels: dict[str, np.ndarray], blocks: np.ndarray) -> np.ndarray:
    """A site's long run, plus what a site of its size usually has in its near and middle surroundings."""
    return levels["site"] + (levels["near"] / 2 + levels["middle"] / 2 + _BLOCK_FLOOR) * blocks
