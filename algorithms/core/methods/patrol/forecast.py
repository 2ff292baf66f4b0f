"""Where the next period's incidents will fall, site by site: a Poisson regression on faded counts.

A site's terms are its own long run and that of its surroundings at three distances; how far it and they have lately
run above that, for four meanings of "lately"; and the long run of the other offences that gather where this one does.
The shortest half-life is the self-exciting term. The coefficients start from usual values and move as far as the
latest periods warrant. The design and its constants were chosen on Chicago's 2016, and checked on other cities.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from ...progress import Progress, cancel_only, check_cancel, silent
from ...stats.glm import fit_glm
from ...time.faded import fading, log_ratio
from .mixture import mixture_weights

HISTORY_DAYS = 1826
TRAINING_PERIODS, REFIT_EVERY = 26, 4
_HALF_LIVES = np.array([7, 28, 120, 365, 1500.0])  # days: four meanings of "lately", then the long run
_SIGNAL_HALF_LIFE, _PACE_HALF_LIFE = 1000.0, 28.0
_BLOCK_METRES = 150.0
_SCALES = np.array([1, 8 / 3, 8])  # of the surroundings, in blocks
_FLOORS = np.array([0.1, 0.03, 0.01])  # incidents per block added at each scale, before a logarithm
_TRAINING_SITES = 2500  # the busiest: the plan is picked from them, so the fit should suit them
_LEADING_SITES = 200  # the others weigh less in the fit, in step with their risk
_RIDGE = 50.0
# The usual coefficients, in the order of the terms: rounded means over three offences in Chicago.
_USUAL_RECENT = np.array(
    [[0.2, 0.05, 0.1, -0.1], [0.2, 0.05, 0.1, -0.1], [0.15, 0.05, 0.1, -0.05], [0.3, 0.05, 0.1, 0]]
)
_USUAL_LONG_RUN = [0.45, 0.2, 0.1, 0.15, 0.15, 0.1, 0.4]
_USUAL_SIGNALS = [0.25, 0.15, 0.2, 0, -0.15, -0.05, 0]
_RECENT = slice(0, _USUAL_RECENT.size)


@dataclass(frozen=True)
class History:
    """Counts as sites x periods, and what else is known of the sites."""

    centres: np.ndarray
    sizes: np.ndarray  # m2
    numbers: np.ndarray  # the periods', which jump across a gap
    days: float  # a period's length
    complete: np.ndarray  # by period: whether the data cover all of it
    counts: sparse.csr_matrix
    signals: sparse.csr_matrix | None = None  # other offences; a site's categories lie in adjoining rows
    opens: np.ndarray | None = None  # the period from which each site is known, where incidents chose the sites
    traits: np.ndarray | None = None  # sites x further terms, such as the density of bars

    def ages(self, origin: int) -> np.ndarray:
        """Each period's age in days; -1, which weighs nothing, for later ones and for those too old to count."""
        ages = (self.numbers[origin] - self.numbers) * self.days
        return np.where((ages < 0) | (ages >= HISTORY_DAYS), -1, ages)

    def known(self, origin: int) -> np.ndarray:
        return np.arange(len(self.sizes)) if self.opens is None else np.flatnonzero(self.opens <= origin)

    @cached_property
    def _by_period(self) -> sparse.csc_matrix:
        return self.counts.tocsc()

    def observed(self, period: int) -> np.ndarray:
        return self._by_period[:, period].toarray().ravel()

    def pace(self, totals: np.ndarray, origin: int, usable: np.ndarray | bool = True) -> float:
        """The recent mean of a series by period."""
        weights = fading(self.ages(origin), max(_PACE_HALF_LIFE, 2 * self.days)) * (self.complete & usable)
        return float(weights @ totals / max(weights.sum(), 1e-300))


class Smoother:
    """A near-Gaussian kernel with a standard deviation of `spacing` / sqrt(2), between any points.

    Values are spread by quadratic splines onto a lattice that is fixed to the CRS's origin, and gathered back. The
    cost grows with the points alone, and no point's result depends on which empty points there are.
    """

    def __init__(self, centres: np.ndarray, spacing: float) -> None:
        nearest = np.round(centres / spacing)
        offset = centres / spacing - nearest
        weights = np.stack([(0.5 - offset) ** 2 / 2, 0.75 - offset**2, (0.5 + offset) ** 2 / 2], axis=-1)
        nodes = nearest.astype(np.int64)[..., None] + np.arange(-1, 2)
        node = np.unique((nodes[:, 0, :, None] * 2**32 + nodes[:, 1, None, :]).ravel(), return_inverse=True)[1]
        products = (weights[:, 0, :, None] * weights[:, 1, None, :]).ravel() / spacing
        self._splines = sparse.csr_matrix((products, node, np.arange(0, len(node) + 1, 9)))
        self._transposed = self._splines.T

    def density(self, values: np.ndarray) -> np.ndarray:
        """Per m2."""
        return self._splines @ (self._transposed @ values)


@dataclass(frozen=True)
class Forecast:
    expected: np.ndarray  # incidents at each site; 0 at one that is not yet known
    lift: np.ndarray  # the factor in that which comes from how things have lately run


@dataclass(frozen=True)
class _Lesson:
    """The busiest sites' terms as of one origin, and their counts in the period after."""

    terms: np.ndarray  # centred, which stands in for a constant of the period's own
    usual: np.ndarray  # the sites' log shares of the weighted counts, under the usual coefficients
    weights: np.ndarray
    observed: np.ndarray


@dataclass(frozen=True, eq=False)
class Forecaster:
    """A forecast depends on the periods up to its origin alone, so a backtest replays the very plans."""

    history: History
    _lessons: dict[int, _Lesson] = field(default_factory=dict)
    _fits: dict[int, np.ndarray] = field(default_factory=dict)

    def forecast(self, origin: int, progress: Progress = silent) -> Forecast:
        history = self.history
        coefficients = self._coefficients(origin, progress)
        known, terms, busiest = self._terms(origin, progress)
        self._learn(origin, known[busiest], terms[busiest])
        expected, lift = np.zeros(len(history.sizes)), np.ones(len(history.sizes))
        if len(known):
            linear = terms @ coefficients
            relative = np.exp(linear - linear.max())
            expected[known] = relative / relative[busiest].sum() * self._due_at_busiest(origin, progress)
            lift[known] = np.exp(terms[:, _RECENT] @ coefficients[_RECENT])
        return Forecast(expected, lift)

    @cached_property
    def totals(self) -> np.ndarray:
        return np.asarray(self.history.counts.sum(axis=0)).ravel()

    def _due_at_busiest(self, origin: int, progress: Progress) -> float:
        """The city's pace, times the share of it that the busiest sites of each time went on to hold."""
        history, targets = self.history, self._training(origin)
        held = np.zeros(len(history.numbers))
        held[targets] = [self._lesson(target - 1, progress).observed.sum() for target in targets]
        usable = np.isin(np.arange(len(held)), targets)
        share = (history.pace(held, origin, usable) + 0.1) / (history.pace(self.totals, origin, usable) + 0.1)
        return history.pace(self.totals, origin) * share

    def _training(self, origin: int) -> list[int]:
        periods = np.arange(max(origin + 1 - TRAINING_PERIODS, 1), origin + 1)
        return periods[self.history.complete[periods] & (np.diff(self.history.numbers)[periods - 1] == 1)].tolist()

    def _coefficients(self, origin: int, progress: Progress) -> np.ndarray:
        # Refits fall on fixed dates, whichever period a run begins with.
        numbers = self.history.numbers
        fitted = int(np.searchsorted(numbers, numbers[origin] // REFIT_EVERY * REFIT_EVERY))
        if fitted not in self._fits:
            lessons = [self._lesson(target - 1, progress) for target in self._training(fitted)]
            lessons = [lesson for lesson in lessons if lesson.observed.any()]
            self._fits[fitted] = self._usual + (_fit(lessons, cancel_only(progress)) if lessons else 0)
        return self._fits[fitted]

    def _lesson(self, origin: int, progress: Progress) -> _Lesson:
        if origin not in self._lessons:
            known, terms, busiest = self._terms(origin, progress)
            self._learn(origin, known[busiest], terms[busiest])
        return self._lessons[origin]

    def _learn(self, origin: int, sites: np.ndarray, terms: np.ndarray) -> None:
        if origin + 1 < len(self.history.numbers):
            linear = terms @ self._usual
            weights = np.exp(np.minimum(linear - np.sort(linear)[-_LEADING_SITES:].min(initial=np.inf), 0))
            usual = linear - np.logaddexp.reduce(linear + np.log(weights))
            centred = (terms - (weights * np.exp(usual)) @ terms).astype(np.float32)
            self._lessons[origin] = _Lesson(centred, usual, weights, self.history.observed(origin + 1)[sites])

    @cached_property
    def _usual(self) -> np.ndarray:
        signals = [] if self.history.signals is None else _USUAL_SIGNALS
        traits = np.zeros(0 if self.history.traits is None else self.history.traits.shape[1])
        return np.concatenate([_USUAL_RECENT.ravel(), _USUAL_LONG_RUN, signals, traits])

    @cached_property
    def _block(self) -> float:
        """Its width in metres. Among larger sites, the surroundings grow with them."""
        return max(_BLOCK_METRES, float(np.sqrt(np.median(self.history.sizes))))

    @cached_property
    def _smoothers(self) -> list[Smoother]:
        return [Smoother(self.history.centres, self._block * scale) for scale in _SCALES]

    def _around(self, values: np.ndarray, sites: np.ndarray) -> list[np.ndarray]:
        """At each scale, the values per block."""
        return [smoother.density(values)[sites] * self._block**2 for smoother in self._smoothers]

    def _terms(self, origin: int, progress: Progress) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The known sites, their terms, and the positions among them of the busiest."""
        check_cancel(progress)
        history, known = self.history, self.history.known(origin)
        faded = history.counts @ fading(history.ages(origin)[:, None], _HALF_LIVES)
        own, around = faded[known], self._around(faded, known)
        total, blocks = own.sum(axis=0) + 1e-9, history.sizes[known] / self._block**2
        recent = [
            log_ratio(counts[:, :-1], counts[:, -1:] * (total[:-1] / total[-1]), prior)
            for counts, prior in zip([own, *around], [2, *(2 / 3 / _SCALES**2)])
        ]
        count, near = own[:, -1], [counts[:, -1] for counts in around]
        base = count + (near[0] / 2 + near[1] / 2 + 0.02) * blocks
        levels = [base, count + 0.5, count + 3, *(level + floor for level, floor in zip(near, _FLOORS)), blocks]
        if history.signals is not None:
            alike, every = self._signals(origin, faded[:, -1], known, progress)
            wider = self._around(alike, known)
            alike = alike[known] + 0.02 * blocks
            # What the other offences suggest, scaled to how this one runs against them nearby.
            prior = alike * np.sqrt((near[0] + 0.3) / (wider[0] + 0.32) * (near[1] + 0.05) / (wider[1] + 0.07))
            posterior = (count + 4) / (1 + 4 / prior)
            levels += [(count + prior) / base, posterior / base, alike + 0.1, *(level + 0.07 for level in wider), every]
            base = count + prior
        traits = [] if history.traits is None else [history.traits[known]]
        busiest = np.argpartition(-base / blocks, min(_TRAINING_SITES, len(known)) - 1) if len(known) else known
        return known, np.hstack([*recent, np.log(levels).T, *traits]), busiest[:_TRAINING_SITES]

    def _signals(
        self, origin: int, long_run: np.ndarray, known: np.ndarray, progress: Progress
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mixture of the other offences that is most like this one; and at the known sites, 1 + all of them."""
        others = (self.history.signals @ fading(self.history.ages(origin), _SIGNAL_HALF_LIFE)).reshape(
            len(long_run), -1
        )
        hit, totals, sizes = np.flatnonzero(long_run), others.sum(axis=0) + 1e-9, self.history.sizes
        alike = np.zeros(len(long_run))
        if len(hit):
            maps = np.column_stack([others[hit] / totals, sizes[hit] / sizes[known].sum()])
            alike = others @ (mixture_weights(maps, long_run[hit], progress)[:-1] * long_run[hit].sum() / totals)
        return alike, others.sum(axis=1)[known] + 1


def _fit(lessons: list[_Lesson], progress: Progress) -> np.ndarray:
    """How far the coefficients lie from the usual ones."""
    observed = np.concatenate([lesson.observed for lesson in lessons])
    offset = np.concatenate([lesson.usual + np.log(lesson.weights @ lesson.observed) for lesson in lessons])
    design = np.column_stack([np.concatenate([lesson.terms for lesson in lessons]), np.ones(len(observed))])
    ridge = np.append(np.full(design.shape[1] - 1, _RIDGE), 0)
    weights, start = np.concatenate([lesson.weights for lesson in lessons]), np.zeros(len(ridge))
    fit = fit_glm(
        design, observed, "poisson", offset=offset, weights=weights, ridge=ridge, start=start, progress=progress
    )
    return fit.coefficients[:-1]
