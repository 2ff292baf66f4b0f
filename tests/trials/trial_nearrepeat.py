import numpy as np

from crimedynamics.algorithms.core.methods.patrol.watch_zones import watch_zones
from support.spread_trials import CASES, drifting, incidents, near_repeats, share_of_runs, shuffled, with_followers


def raised(change):
    """On the last two years. Exact moments stand in for shuffles, which agree with them and take far longer."""

    def verdict(xy, days, rng):
        latest = days > days.max() - 730
        return near_repeats(*change(xy[latest], days[latest], rng), rng, 0).raised

    return verdict


def with_repeated_rows(xy, days, rng):
    xy, days = shuffled(xy, days, rng)
    rows = np.repeat(np.arange(len(days)), rng.geometric(0.7, len(days)))
    return xy[rows], days[rows]


def planted(xy, days, rng):
    return with_followers(*shuffled(xy, days, rng), rng, 0.1, 100, 6)


def main():
    rng = np.random.default_rng(1)
    where = "six series of Chicago, Portland, Vancouver and Memphis"
    yield "False alarms", f"Shuffled dates, {where}", share_of_runs(raised(shuffled), 10, rng)
    yield (
        "False alarms",
        "The same, with several rows for 30% of crimes",
        share_of_runs(raised(with_repeated_rows), 10, rng),
    )
    yield "False alarms", "Each date moved at random (sd 90 days)", share_of_runs(raised(drifting), 15, rng)
    yield (
        "Power",
        "Shuffled, then 10% followed by another within 100 m and 6 days",
        share_of_runs(raised(planted), 5, rng),
    )
    results = []
    for case in CASES:
        study = near_repeats(*incidents(case), rng, 0)
        zones, past, *_ = watch_zones(study.events, *study.near, study.today).backtest.hit_rates
        results.append(f"{case} {zones:.1%} ({past:.1%})")
    yield (
        "Use",
        "Next week's incidents in the zones (and in as much ground by past counts), 26 weeks",
        "; ".join(results),
    )
