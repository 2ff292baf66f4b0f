"""Whether a hot place is chronic, new, both, or may be chance."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from ...stats.dispersion import pearson_dispersion
from ...stats.significance import LEVEL, ratio
from ..change.change import rate_test

Status = Literal["chronic", "chronic, now worse", "new", "may be chance"]
STRETCHES = 13  # of the past, to learn how much a place swings: four weeks each in a year
# These three are set by judgement.
_FEWEST_BEFORE = 3  # incidents in the past of a chronic place
_BUSY_BEFORE = 0.95  # the quantile, among patches with any incident, from which one was already a hot place
_CHRONIC_SHARE = 1 / 3  # below a half, as the places were picked in a high spell


@dataclass(frozen=True)
class BeforeAndAfter:
    """The incidents of some places or patches, in the past and now."""

    before: np.ndarray
    after: np.ndarray


def swings(history: np.ndarray, city: np.ndarray) -> np.ndarray:
    """Each place's overdispersion about a steady share of the city, from places x stretches of counts."""
    stretches = len(city)
    if stretches < 2:
        return np.ones(len(history))
    totals = history.sum(axis=1)
    expected = totals[:, None] * ratio(city, city.sum())
    excess = pearson_dispersion(history - expected, expected, stretches - 1, axis=1) - 1
    trust = totals / (totals + STRETCHES)  # few incidents say little of it
    return 1 + trust * excess


def rise_p(
    places: BeforeAndAfter, patches: BeforeAndAfter, *, exposure: float, dispersion: np.ndarray, overlap: int
) -> np.ndarray:
    """The p-value of a rise in each place's share of all incidents, allowing for all the ground that was searched.

    The places were picked for being high. So each one-sided p is multiplied by the number of separate patches that
    hold enough incidents to have given so small a p (Tarone, 1990). `exposure` is the city's count now over its count
    before, and `overlap` is how many patches hold each spot.
    """
    change = rate_test(places.before, places.after, exposure, dispersion)
    one_sided = np.clip(np.nan_to_num(change.p, nan=1) / 2, 1e-300, 1)
    # A patch of n incidents gives its smallest p, chance_now ** n, when all of them fall now.
    chance_now = exposure / (1 + exposure)
    fewest_incidents = np.log(one_sided) / np.log(chance_now)
    patch_totals = np.sort(patches.before + patches.after)
    able = len(patch_totals) - np.searchsorted(patch_totals, fewest_incidents - 1e-6)
    tests = np.maximum(able / overlap, len(one_sided))
    return np.where(change.ratio > 1, np.minimum(one_sided * tests, 1), 1.0)


def was_hot(places: BeforeAndAfter, patches: BeforeAndAfter, *, exposure: float, sizes: np.ndarray) -> np.ndarray:
    """Which places were among the city's busiest before, or near their present level. `sizes` are in patches."""
    busy_patch = np.quantile(patches.before[patches.before > 0], _BUSY_BEFORE)
    among_the_busiest = places.before >= busy_patch * np.maximum(sizes, 1)
    # A place far ahead of the list need only have been near the list's middle.
    present_level = np.minimum(places.after, np.median(places.after))
    near_its_level = places.before * exposure >= _CHRONIC_SHARE * present_level
    return (places.before >= _FEWEST_BEFORE) & (among_the_busiest | near_its_level)


def stands_out(places: BeforeAndAfter, patches: BeforeAndAfter, *, sizes: np.ndarray, overlap: int) -> np.ndarray:
    """Which places hold more over both spans than an even scatter would put anywhere. `sizes` are in patches.

    In eight real sets, places that were hot before but failed this test held no more in the next four weeks than
    places that were not. Patches with no incident are unknown, so the scatter's mean is fitted as that of a
    zero-truncated Poisson law: mean / (1 - exp(-mean)) equals the average of the others.
    """
    totals = patches.before + patches.after
    occupied = totals[totals > 0]
    average = max(occupied.mean(), 1 + 1e-3)
    mean = average + special.lambertw(-average * np.exp(-average)).real
    separate_patches = len(occupied) / -np.expm1(-mean) / overlap
    p = special.gammainc(places.before + places.after, mean * np.maximum(sizes, 1))  # the Poisson upper tail
    # Where the data have only a few points, the places themselves set the mean. So a steady past is enough.
    return (p * separate_patches <= LEVEL) | (places.before >= STRETCHES)


def status_of(hot_before: bool, p: float) -> Status:
    """From whether the place was hot before, and the p-value of its rise."""
    if hot_before:
        return "chronic, now worse" if p <= LEVEL else "chronic"
    return "new" if p <= LEVEL else "may be chance"
