"""A long run of Hamiltonian Monte Carlo on the Bayesian model, written apart from the plugin's own inference.

It shares no code with `core/bayes` beyond `TrendSettings`. To renew the stored summaries, from the folder `tests`:

    python -c "from support.session import *; start_qgis(); from support.bayes_mcmc import *; renew()"
"""

import json
import os
from pathlib import Path

import numpy as np
from scipy.special import digamma, gammaln

from .bayes_cities import PAPER, TrendSettings, chicago

STORE = Path(__file__).with_name("bayes_mcmc.json")
CHAINS = 32
# Each is a panel, from the folder of public data, and its settings.
CASES = {
    "homicide_paper": (lambda data: chicago(data, "HOMICIDE", "2016-07", "2017-07"), PAPER),
    "arson_default": (lambda data: chicago(data, "ARSON", "2004-07", "2012-07"), TrendSettings()),
    "sex_offence_paper": (lambda data: chicago(data, "SEX OFFENSE", "2004-07", "2014-07"), PAPER),
    "sex_offence_default": (lambda data: chicago(data, "SEX OFFENSE", "2004-07", "2014-07"), TrendSettings()),
    "sex_offence_inla": (
        lambda data: chicago(data, "SEX OFFENSE", "2004-07", "2014-07"),
        TrendSettings("inla", "period", "index", "none"),
    ),
    "robbery_noise": (
        lambda data: chicago(data, "ROBBERY", "2010-07", "2011-07", "2014-07", "2018-07"),
        TrendSettings(expected="period"),
    ),
}


class Target:
    """The log posterior and its gradient, for many chains at once, with the random effects in units of their sds."""

    def __init__(self, panel, settings):
        self.y = y = panel.counts.astype(float)
        areas, periods = y.shape
        exposure = panel.population.at(panel.periods) * panel.periods.days
        axis = 0 if settings.expected == "period" else None
        self.expected = exposure * y.sum(axis=axis) / exposure.sum(axis=axis)
        elapsed = panel.periods.years
        self.time = np.arange(1.0, periods + 1) if settings.time == "index" else elapsed - elapsed.mean()
        terms = [np.tile(self.time, (areas, 1)), *(each.at(panel.periods) for each in panel.covariates.values())]
        self.centres, self.scales = np.mean(terms, axis=(1, 2)), np.std(terms, axis=(1, 2))
        standard = (np.reshape(terms, (len(terms), -1)).T - self.centres) / self.scales
        self.design = np.column_stack([np.ones(y.size), standard])

        links = panel.neighbours.toarray()
        values, vectors = np.linalg.eigh(np.diag(links.sum(axis=1)) - links)
        assert values[1] > 1e-8, "one connected block"
        self.basis = vectors[:, 1:] / np.sqrt(values[1:])
        if settings.priors == "pc":
            self.basis /= np.exp(np.log((self.basis**2).sum(axis=1)).mean() / 2)
        self.priors, self.noisy = settings.priors, settings.noise == "extra" and periods >= 3
        self.cuts = np.cumsum([3 + self.noisy, self.design.shape[1], areas - 1, areas, areas])

    def unpack(self, x):
        log_sd, fixed, s, u, delta = np.split(x, self.cuts[:-1], axis=1)
        sd = np.exp(log_sd)
        s, u, delta = sd[:, :1] * (s @ self.basis.T), sd[:, 1:2] * u, sd[:, 2:3] * delta
        log_risk = (
            (fixed @ self.design.T).reshape(-1, *self.y.shape) + (s + u)[..., None] + delta[..., None] * self.time
        )
        return sd, fixed, s, u, delta, log_risk

    def log_probabilities(self, log_risk, sd):
        y, mean = self.y, self.expected * np.exp(log_risk)
        if not self.noisy:
            return y * np.log(mean) - mean - gammaln(y + 1)
        r = sd[:, 3, None, None] ** -2
        return gammaln(y + r) - gammaln(r) - gammaln(y + 1) + y * np.log(mean / (r + mean)) - r * np.log1p(mean / r)

    def log_prior(self, sd):
        """Of the log sds, and its gradient."""
        if self.priors == "pc":
            rates = np.log(100) * np.array([1, 1, np.ptp(self.time), 1])[: sd.shape[1]]
            return np.log(sd) - rates * sd, 1 - rates * sd
        shape, rates = (1e-3, 1e-3) if self.priors == "vague" else (1, np.array([5e-4, 5e-4, 5e-5]))
        return -2 * shape * np.log(sd) - rates / sd**2, 2 * rates / sd**2 - 2 * shape

    def value(self, x):
        sd, fixed, *_, log_risk = self.unpack(x)
        normal = (x[:, self.cuts[1] :] ** 2).sum(axis=1) + 1e-6 * (fixed**2).sum(axis=1)
        return self.log_probabilities(log_risk, sd).sum(axis=(1, 2)) + self.log_prior(sd)[0].sum(axis=1) - normal / 2

    def gradient(self, x):
        sd, fixed, s, u, delta, log_risk = self.unpack(x)
        y, mean, for_sd = self.y, self.expected * np.exp(log_risk), self.log_prior(sd)[1]
        slopes = y - mean
        if self.noisy:
            r = sd[:, 3, None, None] ** -2
            by_size = digamma(np.arange(y.max() + 1) + r[:, 0])[:, y.astype(int)]
            in_r = by_size - digamma(r) - np.log1p(mean / r) - slopes / (r + mean)
            for_sd[:, 3] -= 2 * (r * in_r).sum(axis=(1, 2))
            slopes = slopes * r / (r + mean)
        level, trend = slopes @ np.ones(len(self.time)), slopes @ self.time
        for_sd[:, :3] += np.column_stack([(a * b).sum(axis=1) for a, b in ((level, s), (level, u), (trend, delta))])
        random = np.hstack([sd[:, :1] * (level @ self.basis), sd[:, 1:2] * level, sd[:, 2:3] * trend])
        for_fixed = slopes.reshape(len(x), -1) @ self.design - 1e-6 * fixed
        return np.hstack([for_sd, for_fixed, random - x[:, self.cuts[1] :]])


def draws(target, rng, kept, warm_up=600):
    """Yields the chains' states. The step size and a diagonal mass are tuned only during the warm-up."""
    x = 0.1 * rng.normal(size=(CHAINS, target.cuts[-1]))
    x[:, : target.cuts[0]] -= 2
    value, step, scale, seen = target.value(x), 0.01, np.ones(x.shape[1]), []
    for iteration in range(warm_up + kept):
        momentum, steps = rng.normal(size=x.shape), step * scale * rng.uniform(0.3, 1.2, (CHAINS, 1))
        with np.errstate(all="ignore"):
            trial, moving = x, momentum + steps / 2 * target.gradient(x)
            for left in reversed(range(rng.integers(15, 45))):
                trial = trial + steps * moving
                moving = moving + steps / (1 if left else 2) * target.gradient(trial)
            trial_value = target.value(trial)
            gain = trial_value - value - (moving**2 - momentum**2).sum(axis=1) / 2
        accepted = np.log(rng.random(CHAINS)) < gain
        x, value = np.where(accepted[:, None], trial, x), np.where(accepted, trial_value, value)
        if iteration >= warm_up:
            yield x
            continue
        step *= np.exp(0.2 * (accepted.mean() - 0.9))
        seen.append(x)
        if iteration in (150, 300, 450):
            scale = np.std(seen[-100:], axis=(0, 1))


def summarise(panel, settings, kept=3000):
    target = Target(panel, settings)
    sd, fixed, delta, log_risk = (
        np.concatenate(each)
        for each in zip(
            *((u[0], u[1], u[4], u[5]) for u in map(target.unpack, draws(target, np.random.default_rng(1), kept)))
        )
    )
    slopes = fixed[:, 1:] / target.scales
    fixed = np.column_stack([fixed[:, 0] - slopes @ target.centres, slopes])
    log_p = target.log_probabilities(log_risk, sd)
    plain = target.log_probabilities(log_risk.mean(axis=0)[None], sd.mean(axis=0)[None])
    chains = np.hstack([fixed, np.log(sd), delta]).reshape(kept, CHAINS, -1)
    between = chains.mean(axis=0).var(axis=0, ddof=1) / chains.var(axis=0).mean(axis=0)
    last = np.exp(log_risk[..., -1])
    return {
        "draws": len(sd),
        "worst_r_hat": np.sqrt(1 + between.max()),
        "fewest_effective_draws": CHAINS / between.max(),
        "fixed_mean": fixed.mean(axis=0),
        "fixed_sd": fixed.std(axis=0),
        "spread_mean": sd.mean(axis=0),
        "spread_sd": sd.std(axis=0),
        "delta_sd": delta.std(axis=0),
        "p_rising": (delta > 0).mean(axis=0),
        "risk": last.mean(axis=0),
        "risk_limits": np.quantile(last, [0.025, 0.975], axis=0),
        "dic": 2 * plain.sum() - 4 * log_p.mean(axis=0).sum(),
        "waic": -2 * (np.log(np.exp(log_p).mean(axis=0)) - log_p.var(axis=0)).sum(),
    }


def renew():
    data, lines = Path(os.environ["CRIMEDYNAMICS_DATA"]), []
    for name, (panel, settings) in CASES.items():
        summary = {key: np.round(value, 5).tolist() for key, value in summarise(panel(data), settings).items()}
        lines.append(f'"{name}": {json.dumps(summary)}')
    STORE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def stored(name):
    return {key: np.array(value) for key, value in json.loads(STORE.read_text())[name].items()}
