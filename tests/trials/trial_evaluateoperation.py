"""Made-up operations in 800 m squares of real cities, with no control given and the default buffer."""

from collections import defaultdict

import numpy as np

from support.cities import city
from support.operations import SIDE, evaluate, squares_by_count
from trials.bounds import Row, at_least, at_most

YEAR, QUARTER = 364, 91


def operations(table, length, starts, rng):
    """Each square's kind, its result with nothing done, and for a year in a busy one, that with a halving."""
    xy, days = table[["x", "y"]].to_numpy(), table.date.to_numpy().astype("datetime64[D]").astype(int)
    for start in np.linspace(days[0] + max(length, np.ptp(days) // 4), days[-1] + 1 - length, starts).astype(int):
        rows = (days >= start - 3 * YEAR) & (days < start + length)
        own = xy[rows], days[rows]
        corners = squares_by_count(xy[(days >= start - length) & (days < start)], rng.uniform(0, SIDE, 2))
        for corner in rng.permutation(corners[:10])[:5]:
            halved = evaluate(*own, corner, start, length, 0.5, rng) if length == YEAR else None
            yield "busy", evaluate(*own, corner, start, length), halved
        for corner in rng.permutation(corners)[:4]:
            yield "random", evaluate(*own, corner, start, length), None


def means(results):
    return [np.mean(runs) for runs in results.values()]


def shares(results):
    return ", ".join(f"{name} {np.mean(runs):.0%} of {len(runs)}" for name, runs in results.items())


def main():
    rng, chicago = np.random.default_rng(1), city("chicago")
    tables = {f"Chicago {name}": chicago[chicago.category == name.upper()] for name in ("burglary", "robbery")}
    tables |= {"Chicago battery": chicago[chicago.category == "BATTERY"].iloc[::2], "Portland": city("portland")}
    tables |= {"Vancouver": city("vancouver"), "Memphis": city("memphis")}
    totals, alone, verdicts, power, plain = (defaultdict(list) for _ in range(5))
    doubted = []
    for name, table in tables.items():
        for length in (YEAR, QUARTER) if table.date.dt.year.nunique() > 2 else (QUARTER,):
            for kind, found, halved in operations(table, length, 7, rng):
                key = f"{kind} squares, a {'year' if length == YEAR else 'quarter'}"
                totals[key].append(found.effects.total.direction != 0)
                alone[key].append(found.effects.treated.direction != 0)
                doubted.append(np.isnan(found.verdict))
                if kind == "busy":
                    before, after = found.counts[:, 0]
                    verdicts[name].append(found.verdict == -1)
                    plain[name].append(before - after > 1.96 * np.sqrt(before + after))
                if halved:
                    power[name].append(halved.verdict == -1)
    trial = "Intervals that exclude zero with nothing done: with the buffer"
    yield Row("False alarms", trial, shares(totals), [at_most(0.1, means(totals))])
    yield Row("False alarms", "The same for the treated area alone", shares(alone), [at_most(0.1, means(alone))])
    trial = '"Crime fell" in one of the ten busiest squares'
    yield Row("False alarms", trial, shares(verdicts), [at_most(0.1, means(verdicts))])
    bounds = [at_least(0.3, means(power)), at_least(0.55, np.mean(means(power)))]
    yield Row("Power", "A halving over a year in one of those", shares(power), bounds)
    trial = "Runs with nothing done that are called inconclusive"
    yield Row("Use", trial, shares({"all": doubted}), [at_most(0.05, np.mean(doubted))])
    trial = '"Crime fell" by a plain test of before against after, with nothing done'
    yield Row("Use", trial, shares(plain), [at_least(0.1, np.mean(means(plain)) - np.mean(means(verdicts)))])
