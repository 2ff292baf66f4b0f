"""Is a place called changed only when it is, is a planted change found, and does a verdict last?"""

import numpy as np
import pandas as pd
import shapely

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.frames.incidents import incidents_from_frame
from crimedynamics.algorithms.core.methods.cases.address_lookup import look_up
from crimedynamics.algorithms.core.methods.cases.city_history import city_history
from crimedynamics.algorithms.core.methods.cases.place_profile import place_profile
from crimedynamics.algorithms.core.records.values import Labels
from support.cities import city, with_shuffled_dates
from trials.bounds import Row, at_least, at_most

NAMES = ("chicago", "atlanta", "minneapolis")


def history(table, days=365):
    return city_history(incidents_from_frame(table, "date", category="category"), days)


def spots(table, rng, size):
    """Where an analyst would click: at incidents, so that busy places come up more often."""
    return shapely.points(table[["x", "y"]].to_numpy()[rng.integers(len(table), size=size)])


def called_changed(table, rng):
    shuffled = with_shuffled_dates(table, rng)
    verdicts = []
    for days in (365, 28):
        past = history(shuffled, days)
        for radius in (100, 300):
            verdicts += [place_profile(past, spot, radius).changed for spot in spots(table, rng, 100)]
    return np.mean(verdicts)


def finds_planted(table, rng, runs=40):
    """On shuffled dates, at places with 20 or more a year: half of the incidents are taken out from a random day on."""
    whole = incidents_from_frame(with_shuffled_dates(table, rng), "date")
    past, found = city_history(whole), []
    while len(found) < runs:
        profile = place_profile(past, spot := spots(table, rng, 1)[0])
        if profile.here.usual < 20:
            continue
        day = whole.times.max() - np.timedelta64(rng.integers(300, 430), "D")
        gone = profile.rows[(whole.times[profile.rows] >= day) & (rng.random(len(profile.rows)) < 0.5)]
        cut = place_profile(whole.take(np.delete(np.arange(len(whole)), gone)), spot)
        is_step = cut.has_course and cut.course.shape == "step"
        error = abs(cut.stretches.first.starts[cut.course.first_after] - day) / np.timedelta64(1, "D")
        found.append((cut.changed, is_step, is_step and error <= 56))
    return np.sum(found, axis=0)


def verdicts_last(table, rng):
    """For our verdicts and for any change of 25%: how many there were, and how many still held half a year later."""
    end = table.date.max() - pd.Timedelta(days=182)
    then, later = history(table[table.date <= end]), history(table, 182)
    tallies = np.zeros((2, 2))
    for spot in spots(table[table.date <= end], rng, 600):
        profile, after = place_profile(then, spot), place_profile(later, spot)
        if profile.here.usual < 5:
            continue
        change = profile.here.total / profile.here.usual - 1
        plain = np.sign(change) * (abs(change) >= 0.25)
        share_before = profile.here.usual / profile.whole_city.usual
        side = np.sign(after.here.total / after.whole_city.total - share_before)
        for row, verdict in enumerate((profile.total_shift.direction[0], plain)):
            tallies[row] += verdict != 0, verdict == side
    return tallies


def addresses_found(table, rng, runs=60):
    """A record's own address, in lower case and without its town: found within 200 m, found further off, or refused."""
    table = table.dropna(subset="address")
    codes, names = pd.factorize(table.address)
    xy, outcomes = table[["x", "y"]].to_numpy(), np.zeros(3, int)
    for row in rng.integers(len(table), size=runs):
        try:
            match = look_up(names[codes[row]].splitlines()[0].lower(), Labels(codes, list(names)), xy)
            outcomes[int(np.hypot(*(match.xy - xy[row])) > 200)] += 1
        except UserError:
            outcomes[2] += 1
    return outcomes


def main():
    rng, tables = np.random.default_rng(1), {name.capitalize(): city(name) for name in NAMES}
    shares = {name: called_changed(table, rng) for name, table in tables.items()}
    trial = "A place is called changed in any way on shuffled dates: 400 places in each city, over 365 and 28 days"
    result = "; ".join(f"{name} {share:.1%}" for name, share in shares.items())
    yield Row("False alarms", trial, result, [at_most(0.07, shares.values())])

    changed, steps, dated = sum(finds_planted(tables[name], rng) for name in ("Atlanta", "Minneapolis"))
    trial = "Incidents halved about a year ago, at places with 20 or more a year: Atlanta and Minneapolis"
    result = f"called changed in {changed} of 80; a step in {steps}, of which {dated} are dated within 8 weeks"
    yield Row("Power", trial, result, [at_least(26, changed), at_least(0.6, dated / steps)])

    ours, plain = sum(verdicts_last(table, rng) for table in tables.values())
    trial = "Places called up or down that are still on that side in the next half year (any change of 25% or more)"
    result = f"{ours[1] / ours[0]:.0%} of {ours[0]:.0f} ({plain[1] / plain[0]:.0%} of {plain[0]:.0f})"
    yield Row(
        "Use", trial, result, [at_least(0.8, ours[1] / ours[0]), at_least(0, ours[1] / ours[0] - plain[1] / plain[0])]
    )

    near, far, refused = sum(
        addresses_found(city(name), rng) for name in ("atlanta", "minneapolis", "vancouver", "london")
    )
    trial = "A record's own address is looked up: 60 each in Atlanta, Minneapolis, Vancouver and the City of London"
    result = f"{near} within 200 m of the record, {far} further off, and {refused} called unclear"
    yield Row("Use", trial, result, [at_least(185, near), at_most(20, far)])
