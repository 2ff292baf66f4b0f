"""Is a peak claimed only where there is one, and does it hold in the months after?"""

import numpy as np

from crimedynamics.algorithms.core.methods.hotspots.aoristic import aoristic
from crimedynamics.algorithms.core.methods.hotspots.time_windows import TimeWindows
from crimedynamics.algorithms.core.time.hours import DAY, HOUR
from support.cities import city
from trials.bounds import Row, at_least, at_most


def analysed(seconds):
    return aoristic(TimeWindows.between(seconds.astype("datetime64[s]")))


def seconds_of(table):
    return table.date.to_numpy().astype("datetime64[s]").astype(np.int64)


def placebo(seconds, rng):
    """Random times of day, and whole days swapped at random: busy dates stay, and busy weekdays go."""
    days = seconds // DAY
    swapped = days.min() + rng.permutation(np.ptp(days) + 1)[days - days.min()]
    return swapped * DAY + rng.integers(DAY, size=len(seconds))


def false_alarms(seconds, rng, runs):
    found = [analysed(placebo(seconds, rng)) for _ in range(runs)]
    return sum(one.overall.has_peak[0] for one in found), sum(one.busiest_day.stands_out for one in found)


def finds_planted(seconds, rng):
    some = placebo(rng.choice(seconds, 200, replace=False), rng)
    some[:40] = some[:40] // DAY * DAY + rng.integers(18 * HOUR, 22 * HOUR, 40)
    peak = analysed(some).overall
    return bool(peak.has_peak[0] and abs(peak.first_hour[0] - 18) <= 1)


def held_later(seconds):
    earlier, later = np.array_split(seconds, 2)
    return np.mean((later % DAY // HOUR - analysed(earlier).overall.first_hour[0]) % 24 < 4)


def main():
    rng, chicago = np.random.default_rng(1), city("chicago").query("date >= '2017'")
    tables = {f"Chicago {kind.lower()}": chicago[chicago.category == kind] for kind in ("THEFT", "BATTERY", "ROBBERY")}
    sets = {name: seconds_of(table) for name, table in tables.items()}
    sets |= {name.capitalize(): seconds_of(city(name)) for name in ("memphis", "vancouver")}
    hours, days = np.sum([false_alarms(seconds, rng, 200) for seconds in sets.values()], axis=0)
    trial = "Random times of day, with whole days swapped: 5 real sets, 200 runs each"
    result = f"busiest hours in {hours} of 1,000; a busiest weekday in {days}"
    yield Row("False alarms", trial, result, [at_most(80, [hours, days])])
    found = sum(finds_planted(seconds, rng) for seconds in sets.values() for _ in range(20))
    trial = "A fifth of 200 incidents moved to 18:00 to 22:00"
    yield Row("Power", trial, f"found to the hour in {found} of 100", [at_least(93, found)])
    sets |= {name.capitalize(): seconds_of(city(name)) for name in ("atlanta", "minneapolis")}
    held = {name: held_later(seconds) for name, seconds in sets.items()}
    trial = "Share of the later half of the incidents in the earlier half's busiest hours (any four hours: 17%)"
    result = "; ".join(f"{name} {share:.0%}" for name, share in held.items())
    yield Row("Use", trial, result, [at_least(0.2, held.values())])
