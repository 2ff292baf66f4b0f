"""Series planted among real incidents: ten cases in 40 days, with a spread of 600 m and of 1.5 hours."""

import numpy as np
import pandas as pd

from crimedynamics.algorithms.core.methods.cases.series_bulletin import Details, series_bulletin
from crimedynamics.algorithms.core.records.values import Coded, labels
from support.cities import city, data_folder
from support.series import planted_series
from support.sprees import incidents_of, joined
from trials.bounds import Row, at_least, at_most, within

RUNS, KNOWN, NEXT_RUNS = 200, 6, 700


def layers():
    for name, label, year in (
        ("chicago", "ROBBERY", 2017),
        ("minneapolis", "Burglary Of Dwelling", 2015),
        ("atlanta", "AUTO THEFT", 2021),
    ):
        table = city(name)
        yield f"{name.title()} {label.lower()}", table[(table.category == label) & (table.date.dt.year == year)]


def plant(table, rng):
    """Round a real incident, and beginning from March to September."""
    first = pd.Timestamp(table.date.iloc[0].year, 3, 1) + pd.Timedelta(days=rng.integers(200))
    return planted_series(rng, table[["x", "y"]].to_numpy()[rng.integers(len(table))], first)


def found_among_ten(table, rng):
    """The share of the hidden cases in the first ten: by the bulletin, and by distance in the same weeks."""
    series = plant(table, rng)
    known = series.sample(KNOWN, random_state=rng)
    others = joined(series.drop(known.index), table)
    hidden = len(series) - KNOWN
    ranked = [one.row for one in series_bulletin(incidents_of(known), incidents_of(others)).similar[:10]]
    margin = pd.Timedelta(days=14)
    near = others[others.date.between(known.date.min() - margin, known.date.max() + margin)]
    nearest = np.hypot(near.x - known.x.mean(), near.y - known.y.mean()).nsmallest(10).index
    return sum(row < hidden for row in ranked) / hidden, (nearest < hidden).sum() / hidden


def holds_next(table, known, rng, *, bare_dates):
    series = plant(table, rng)
    if bare_dates:
        series["date"] = series.date.dt.normalize()
    found, following = series_bulletin(incidents_of(series[:known]), incidents_of(table[:0])), series.iloc[known]
    in_zone = found.scatter.distances(np.array([[following.x, following.y]]))[0] <= found.scatter.radius(0.8)
    return in_zone, following.date.normalize() <= found.tempo.last_day(0.8) if found.has_tempo else np.nan


def false_likeness(table, rng):
    """For six unrelated incidents: whether their hours, and their area, are called their own."""
    drawn = rng.permutation(len(table))
    cases, others = table.iloc[drawn[:6]], table.iloc[drawn[6:]]
    details = [Details(traits={"area": labels(Coded.of(part.area.astype(str).tolist()))}) for part in (cases, others)]
    found = series_bulletin(
        incidents_of(cases), incidents_of(others), case_details=details[0], other_details=details[1]
    )
    return found.hours.stand_out, found.traits[0].unusual


def the_hague(rng):
    """Each real burglary against three to nine others by burglars from the same neighbourhood. All lie at centres."""
    zones = pd.read_csv(data_folder() / "the_hague/neighbourhoods.csv", index_col="NHOODID")
    trips = pd.read_csv(data_folder() / "the_hague/trips.csv")
    trips = trips.loc[trips.index.repeat(trips.trips)].reset_index(drop=True)
    x, y = zones.loc[trips.destination, ["X", "Y"]].to_numpy().T
    table = pd.DataFrame({"x": x, "y": y, "category": "burglary", "date": pd.date_range("2000-01-01", periods=len(x))})
    for _, own in table.groupby(trips.origin):
        for row in own.index if len(own) > 3 else ():
            known = own.drop(row).sample(min(len(own) - 1, rng.integers(3, 10)), random_state=rng)
            scatter = series_bulletin(incidents_of(known), incidents_of(table.drop(known.index))).scatter
            yield scatter.distances(own.loc[[row], ["x", "y"]].to_numpy())[0] <= scatter.radius(0.8)


def main():
    rng, tables = np.random.default_rng(27), dict(layers())
    shares = {
        name: np.mean([found_among_ten(table, rng) for _ in range(RUNS)], axis=0) for name, table in tables.items()
    }
    yield Row(
        "Power",
        f"Six of a planted ten are known: the rest among the first ten listed (by distance alone); {RUNS} runs",
        "; ".join(f"{name} {ours:.0%} ({plain:.0%})" for name, (ours, plain) in shares.items()),
        [
            at_least(0.75, (ours for ours, _ in shares.values())),
            at_least(0.1, (ours - plain for ours, plain in shares.values())),
        ],
    )
    chicago = tables["Chicago robbery"]
    held = {
        known: np.nanmean([holds_next(chicago, known, rng, bare_dates=run % 2) for run in range(NEXT_RUNS)], axis=0)
        for known in (3, 4, 6, 9)
    }
    for at, what in enumerate(("zone", "span of days")):
        yield Row(
            "Use",
            f"The 80% {what} holds the next planted case; {NEXT_RUNS} runs, half with bare dates",
            "; ".join(f"from {known} cases {share[at]:.0%}" for known, share in held.items()),
            [within(0.75, 0.85, (share[at] for share in held.values()))],
        )
    covered = list(the_hague(rng))
    yield Row(
        "Use",
        "The Hague: the 80% zone of 3 to 9 real burglaries by one neighbourhood's burglars holds another of theirs",
        f"{np.mean(covered):.0%} of {len(covered)}",
        [within(0.72, 0.88, np.mean(covered))],
    )
    hours, trait = np.mean([false_likeness(chicago, rng) for _ in range(RUNS)], axis=0)
    yield Row(
        "False alarms",
        f"Six unrelated Chicago robberies; {RUNS} runs",
        f"hours of their own in {hours:.1%}; an unusual shared value in {trait:.1%}",
        [at_most(0.05, [hours, trait])],
    )
