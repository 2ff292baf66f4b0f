"""Does the classifier claim to beat a guess only where it does?"""

import numpy as np

from crimedynamics.algorithms.core.frames.incidents import incidents_from_frame
from crimedynamics.algorithms.core.methods.areas.classify_incidents import classify_incidents
from support.cities import city
from trials.bounds import Row, at_least, at_most


def classified(table):
    return classify_incidents(incidents_from_frame(table, "date", category="category"), top=5)


def commonest_nearby(table, found):
    """The accuracy of guessing the commonest category of the 500 m square."""
    table = table.assign(cell=table.x // 500 * 1e6 + table.y // 500, code=found.task.category)
    usual = table.iloc[found.task.training].groupby(["cell", "code"]).size().unstack().idxmax(axis=1)
    test = table.iloc[found.task.test]
    return (test.cell.map(usual).fillna(found.commonest) == test.code).mean()


def main():
    rng = np.random.default_rng(0)
    tables = {name: city(name) for name in ("chicago", "vancouver", "london", "portland")}
    samples = [table.sample(2_000, random_state=rng) for table in tables.values() for _ in range(10)]
    samples = [table.assign(category=rng.permutation(table.category.to_numpy())) for table in samples]
    claims = sum(classified(table).beats_guess for table in samples)
    yield Row(
        "False alarms",
        "Better than a guess with shuffled categories: 2,000 incidents of 4 cities",
        f"{claims} of 40 runs",
        [at_most(3, claims)],
    )
    hits = 0
    for table in samples[::2]:
        planted = (table.x > table.x.quantile(0.75)) & (rng.random(len(table)) < 0.7)
        hits += classified(table.assign(category=table.category.mask(planted, "planted"))).beats_guess
    yield Row(
        "Power",
        "70% of those in the eastern quarter given a category of their own",
        f"{hits} of 20 runs",
        [at_least(18, hits)],
    )
    results, gains = [], []
    for name, table in tables.items():
        table = table.sample(min(len(table), 40_000), random_state=rng)
        found = classified(table)
        ours, plain = found.trial.accuracy.value, commonest_nearby(table, found)
        results.append(f"{name.capitalize()} {ours:.0%} and {plain:.0%}")
        gains.append(ours - plain)
    yield Row(
        "Use",
        "Accuracy on the five commonest categories, and that of the commonest in the 500 m square",
        "; ".join(results),
        [at_least(0.03, gains)],
    )
