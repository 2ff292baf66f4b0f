"""Alerts: the recent clusters beyond a place's own past that are still alive, in each category and in all together."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import pdtrc

from ...errors import UserError
from ...progress import Progress, part, silent
from ...records.incidents import Incidents
from ...records.offences import Offence
from ...records.privacy import is_sensitive, nameable
from ...stats.significance import LEVEL, simulated_p
from ...time.hours import Background, busiest_times
from ...time.periods import Periods
from .scan.alert_kinds import DATE_DRIFT, AlertKind, kind_of, most_at_a_spot, most_in_a_day
from .scan.day_scan import ALL, STEP, YEAR, DayScan, Record, Signal, critical_score, history_length, longest_window
from .scan.likelihood import TIE
from .scan.new_ground import NewGround, Unrecorded
from .scan.sprees import FEWEST, Design

_LEAST_HISTORY = {"day": 28, "week": 4, "month": 4}
# From one week to the next the critical score moves by less than this, so a clearer case needs no permutations of its
# own. Seen on Chicago.
_CLEAR_MARGIN = 0.75
# The 5% level is exact with either number of permutations. The smaller keeps a large city to a few seconds.
_SIMULATIONS, _LARGE_CITY_SIMULATIONS, _LARGE_CITY = 999, 199, 60_000
# Newly covered ground is news for so many weeks, or months, if it has so many incidents. Chosen by eye.
_NEWS_STEPS, _NEWS_INCIDENTS = 8, 20


@dataclass(frozen=True, kw_only=True)
class AlertSettings:
    """Which cylinders are tried, and how often the dates are permuted."""

    max_radius: float = 1000
    max_days: int = 28
    simulations: int | None = None  # by default 999, or 199 with over 60,000 incidents in the year
    seed: int = 1


@dataclass(frozen=True, kw_only=True)
class RecordFacts:
    """What is known of the records beyond the incidents themselves."""

    recorded: Periods | None = None  # the periods that they cover, of which the last is now
    offences: Sequence[Offence] = ()  # one for each category
    reported: np.ndarray | None = None  # datetime64[D]: when each incident entered the records
    gaps: Sequence[Unrecorded] = ()  # where an area sent no records for a time


@dataclass(frozen=True, kw_only=True, eq=False)
class Alert:
    """A cluster of recent incidents, beyond what its place has had before."""

    signal: Signal
    kind: AlertKind
    periods: Periods  # from its first case to its last
    observed: int
    in_one_day: int  # of those, the most within any 24 hours
    mix: np.ndarray  # of those, how many are in each category
    expected: float
    p: float
    history: np.ndarray  # the circle's incidents in each week, or month, up to now
    when: str  # its hours and weekdays in words, where they stand out

    @property
    def category(self) -> int:
        """Its position among the categories, or `ALL`."""
        return self.signal.category

    @property
    def centre(self) -> np.ndarray:
        """x and y of its circle."""
        return self.signal.spree.centre

    @property
    def radius(self) -> float:
        """Of its circle, in metres."""
        return self.signal.spree.radius

    @property
    def rows(self) -> np.ndarray:
        """Its cases' positions among the incidents, in order of time."""
        return self.signal.cases


@dataclass(frozen=True, kw_only=True)
class FollowUp:
    """What became of an alert of a week before; or of a month before, where the dates are months."""

    alert: Alert  # as it stood then
    successor: int | None  # the position of the alert that continues it
    since: int  # incidents of its category in its circle since then


@dataclass(frozen=True, kw_only=True)
class Alerts:
    """The alerts as of now, and what was scanned to find them."""

    alerts: list[Alert]  # the strongest first
    withheld: int  # further clusters, which could point to one household
    new_ground: list[NewGround]  # that has lately joined the records
    now: Periods
    design: Design
    scanned: int  # incidents in the history
    recent: int  # those in the longest window
    repeats: int  # rows taken for another's crime
    default_geocoded: np.ndarray  # the rows on such a spot
    simulations: int
    follow_up: Callable[[], list[FollowUp]] = field(repr=False)

    @cached_property
    def follow_ups(self) -> list[FollowUp]:
        """One for each of last week's alerts. Asking runs last week's scan."""
        return self.follow_up()

    def is_continuing(self, alert: Alert) -> bool:
        """Whether its place had an alert a week before too, in its category or in all together."""
        return any(alert.signal.follows(earlier.alert.signal) for earlier in self.follow_ups)

    @property
    def new(self) -> list[Alert]:
        """Those that do not continue one of last week's."""
        return [alert for alert in self.alerts if not self.is_continuing(alert)]


def first_day_needed(recorded: Periods, max_days: int) -> np.datetime64:
    """Earlier incidents reach no alert. Stops if these periods cannot give alerts."""
    unit = recorded.unit
    if unit not in STEP:
        raise UserError(
            f"The dates are known only to the {unit}, and alerts need them to the month or better. Use a field with "
            f'fuller dates, or compare {unit}s with "Space-time scan" (spacetimescan).'
        )
    if len(recorded) < _LEAST_HISTORY[unit]:
        raise UserError(
            f"An alert compares a place with its own past, which needs at least {_LEAST_HISTORY[unit]} {unit}s of "
            f"data, and these cover {len(recorded)}. Give a longer span: a year is best."
        )
    same_days_last_year = YEAR[unit] + longest_window(unit, max_days) + DATE_DRIFT[unit]
    reach = max(history_length(unit, max_days), same_days_last_year) + STEP[unit]
    return Periods(unit, recorded.numbers[-1:] + 1 - reach).starts[0]


def find_alerts(
    incidents: Incidents,
    settings: AlertSettings | None = None,
    facts: RecordFacts | None = None,
    progress: Progress = silent,
) -> Alerts:
    """Find the clusters of the last few weeks that are beyond their place's own past, and are still alive.

    It is a prospective space-time permutation scan (Kulldorff and others 2005) of the last year, in each category and
    in all together. With c of a category's N incidents in a cylinder where e are expected, its score is

        c log(c / e) + (N - c) log((N - c) / (N - e)) + log prior.

    An alert scores above the best cylinder, in any category, of 95% of the permutations of the dates.

    Parameters
    ----------
    incidents : Incidents
        With their categories, if they have any. A year and six weeks of them are used.
    settings : AlertSettings, optional
        The largest circle, the longest window and the number of permutations.
    facts : RecordFacts, optional
        Without it, now is the last incident's day, and a category is known to be sensitive only by its words.
    progress : callable, optional
        Called with the share done.

    Returns
    -------
    Alerts
        Each alert has its cases, its kind and its p. One that could point to a household is only counted.
    """
    settings = settings or AlertSettings()
    facts = facts or RecordFacts()
    recorded = _days_spanned(incidents) if facts.recorded is None else facts.recorded
    first_day_needed(recorded, settings.max_days)
    if settings.simulations is not None and 1 / (1 + settings.simulations) > LEVEL:
        raise UserError("With fewer than 19 simulations nothing can reach the 5% level. Raise SIMULATIONS.")
    offences = facts.offences or _offences_by_name(incidents)
    facts = replace(facts, offences=offences, gaps=[*facts.gaps, *_before_relabelling(incidents, offences)])

    scan = DayScan(Record(incidents, recorded[-1:], settings.max_radius, settings.max_days), recorded)
    scanned = scan.total(scan.counted)
    simulations = settings.simulations or (_LARGE_CITY_SIMULATIONS if scanned > _LARGE_CITY else _SIMULATIONS)
    maxima = scan.maxima(simulations, settings.seed, part(progress, 0, 0.6))
    signals = scan.told_once(scan.signals(critical_score(maxima), facts.gaps))
    alerts = _alerts(scan, signals, maxima, facts)
    return Alerts(
        alerts=alerts,
        withheld=len(signals) - len(alerts),
        new_ground=[ground for ground in scan.new_ground if _is_news(ground, scan, critical_score(maxima))],
        now=recorded[-1:],
        design=scan.design,
        scanned=scanned,
        recent=scan.total(scan.recent(scan.counted)),
        repeats=scan.repeated_rows,
        default_geocoded=scan.default_geocoded,
        simulations=simulations,
        follow_up=lambda: [
            _followed_up(earlier, scan, alerts)
            for earlier in _last_weeks(scan, maxima, settings, facts, part(progress, 0.6, 1))
        ],
    )


def _days_spanned(incidents: Incidents) -> Periods:
    if not len(incidents) or np.isnat(incidents.times).any():
        raise UserError("Alerts need some incidents, with their dates.")
    return Periods("day", np.arange(incidents.days.min(), incidents.days.max() + 1))


def _offences_by_name(incidents: Incidents) -> list[Offence]:
    names = [""] if incidents.categories is None else incidents.categories.names
    return [Offence(group=name, sensitive=is_sensitive(name)) for name in names]


def _before_relabelling(incidents: Incidents, offences: Sequence[Offence]) -> list[Unrecorded]:
    """A category whose labels changed may have lain elsewhere before, so that time says nothing of it."""
    everywhere = np.ones(len(incidents), bool)
    return [
        Unrecorded(on_ground=everywhere, first=incidents.times.min(), stop=offence.relabelled_on, category=category)
        for category, offence in enumerate(offences)
        if offence.relabelled_on is not None
    ]


def _is_news(ground: NewGround, scan: DayScan, critical: float) -> bool:
    """Whether it joined lately, and is large or would have raised an alert."""
    if scan.age[ground.rows].max() > _NEWS_STEPS * scan.step:
        return False
    sprees = (spree for stream in scan.streams.values() for spree in stream.sprees(critical))
    xy = scan.incidents.xy[ground.rows]
    return scan.total(ground.rows) >= _NEWS_INCIDENTS or any(spree.holds(xy).sum() >= FEWEST for spree in sprees)


def _alerts(scan: DayScan, signals: list[Signal], maxima: np.ndarray, facts: RecordFacts) -> list[Alert]:
    """The signals that may be shown, as alerts."""
    sensitive = np.array([offence.sensitive for offence in facts.offences])
    police_led = np.array([offence.police_led for offence in facts.offences])
    shown = filter(None, (_without_households(scan, signal, sensitive) for signal in signals))
    return [_alert(scan, signal, maxima, sensitive, police_led) for signal in shown]


def _without_households(scan: DayScan, signal: Signal, sensitive: np.ndarray) -> Signal | None:
    """The signal without its sensitive offences that are no series; or none, if it rests on them."""
    codes = scan.incidents.category_codes
    allowed = nameable(codes[signal.cases], sensitive, scan.incidents.whereabouts[signal.cases])
    for category in np.flatnonzero(allowed & sensitive).tolist():
        own = scan.signal(category, signal.spree, signal.peers[codes[signal.peers] == category])
        allowed[category] = not _is_one_home_among_the_usual(scan, own)
    rest = scan.signal(signal.category, signal.spree, signal.peers[allowed[codes[signal.peers]]])
    taken_out = scan.total(signal.cases) - scan.total(rest.cases)
    if taken_out and (scan.total(rest.cases) < FEWEST or taken_out >= scan.excess(signal) / 2):
        return None
    if scan.incidents.is_household(rest.cases):  # a flag may mark rows that their category does not
        return None
    # Where none of the cases is taken out, the circle's past stays whole too.
    return rest if taken_out else signal


def _is_one_home_among_the_usual(scan: DayScan, signal: Signal) -> bool:
    """On busy ground, the usual few cases nearby would make up the three points for what is one household's news."""
    cases = scan.incidents.take(signal.cases)
    at_one_address = max((int(cases.counts[rows].sum()) for rows in cases.whereabouts.places()), default=0)
    at_home = max(most_at_a_spot(cases.xy, cases.counts), at_one_address)
    elsewhere = scan.total(signal.cases) - at_home
    if at_home < max(elsewhere, FEWEST):
        return False
    expected = scan.expected(signal, 0, signal.spree.window - 1)
    expected_elsewhere = expected * (1 - at_home / scan.total(signal.inside))
    return bool(pdtrc(elsewhere - 1, expected_elsewhere) > LEVEL)


def _alert(scan: DayScan, signal: Signal, maxima: np.ndarray, sensitive: np.ndarray, police_led: np.ndarray) -> Alert:
    cases = scan.incidents.take(signal.cases)
    youngest, oldest = int(scan.age[signal.cases].min()), int(scan.age[signal.cases].max())
    now = scan.recorded.numbers[-1]
    expected = scan.expected(signal, youngest, oldest)
    kind = kind_of(scan, signal, police_led, expected)
    if kind == "one address" and sensitive[cases.category_codes].any():
        kind = "spree"  # it is a series at three points or more, and its busiest may be a home
    by_step = np.bincount(scan.age[signal.inside] // scan.step, scan.incidents.counts[signal.inside], scan.steps)
    return Alert(
        signal=signal,
        kind=kind,
        periods=Periods(scan.unit, np.arange(now - oldest, now - youngest + 1)),
        observed=scan.total(signal.cases),
        in_one_day=most_in_a_day(cases.times, cases.counts),
        mix=np.bincount(cases.category_codes, cases.counts).astype(int),
        expected=expected,
        p=float(simulated_p(signal.spree.score * (1 - TIE), maxima)),
        history=by_step[: scan.steps][::-1],
        when=_busiest_times(scan, signal) if scan.unit == "day" else "",
    )


def _busiest_times(scan: DayScan, signal: Signal) -> str:
    """The cases' own hours and weekdays. A row weighs as the incidents that it stands for."""
    incidents = scan.incidents

    def times(rows: np.ndarray) -> np.ndarray:
        return np.repeat(incidents.times[rows], incidents.counts[rows].astype(np.int64))

    city = Background.of(times(signal.peers)) if incidents.has_hours else None
    busiest = busiest_times(times(signal.cases), city, hours=incidents.has_hours)
    return busiest.days if busiest.borrowed else busiest.words


def _last_weeks(
    now: DayScan, maxima: np.ndarray, settings: AlertSettings, facts: RecordFacts, progress: Progress
) -> list[Alert]:
    """The alerts of a week before, from the incidents that had been reported by then."""
    recorded = now.recorded[now.recorded.numbers <= now.recorded.numbers[-1] - now.step]
    if len(recorded) < _LEAST_HISTORY[now.unit]:
        return []
    known = None if facts.reported is None else facts.reported < recorded.stops[-1]
    scan = DayScan(now.record, recorded, known)
    critical = critical_score(maxima)
    # In a large city, this week's critical score is as near to last week's as further permutations would come.
    margin = 0 if settings.simulations is None and len(maxima) < _SIMULATIONS else _CLEAR_MARGIN
    signals = scan.signals(critical - margin, facts.gaps)
    if any(signal.spree.score <= critical + margin for signal in signals):
        maxima = scan.maxima(len(maxima), settings.seed, progress)
        signals = scan.signals(critical_score(maxima), facts.gaps)
    return _alerts(scan, scan.told_once(signals), maxima, facts)


def _followed_up(earlier: Alert, now: DayScan, alerts: list[Alert]) -> FollowUp:
    codes = now.incidents.category_codes
    if earlier.category == ALL:
        # Only its own kinds, which have passed the privacy rule.
        peers = now.crimes[np.isin(codes[now.crimes], np.flatnonzero(earlier.mix))]
    else:
        peers = now.counted[codes[now.counted] == earlier.category]
    since = now.signal(earlier.category, replace(earlier.signal.spree, window=now.step), peers).cases
    successor = next((at for at, alert in enumerate(alerts) if alert.signal.follows(earlier.signal)), None)
    return FollowUp(alert=earlier, successor=successor, since=now.total(since))
