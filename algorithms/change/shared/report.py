"""Sentences that every comparison needs."""

from ....ui.words import count, interval, number, percent
from ...core.methods.change.compare_periods import Comparison
from ...core.methods.change.ledger import Ledger
from ...layers.areas import Areas

NO_HISTORY = "The data are too short to show how much counts usually swing, so the test may flag too much."
SHARE_TEST = (
    "An area is tested on its share of the city against its own past, allowing for how much such shares have varied. "
    "It is flagged only if its count moved the same way."
)


def signed(ratio: float) -> str:
    return "no limit" if ratio == float("inf") else percent(ratio - 1, signed=True)


def about(expected: float) -> str:
    return number(round(expected, 1 if expected < 10 else 0), 2 if expected >= 1 else 1)


def late_reports(ledger: Ledger) -> list[str]:
    if (short := ledger.shortfall) is None:
        return []
    days = "The last day holds" if len(short.days) == 1 else f"The last {len(short.days)} days hold"
    return [
        f"{days} {count(short.count, 'incident')}, where recent weeks suggest {about(short.due)}. Late reports or "
        f"a holiday would do that, so it may be no real fall. To leave them out, set END to {short.settled}."
    ]


def stopped_reporting(found: Comparison, areas: Areas | None) -> list[str]:
    if areas is None or not found.stopped.any():
        return []
    return [
        f"{areas.named(found.stopped, 10)} stopped reporting. Those counts are unknown, not zero, and the totals of "
        "both periods leave them out."
    ]


def lost_locations(found: Comparison) -> list[str]:
    if not found.ledger.areas or found.located_shift == 1:
        return []
    earlier, later = map(percent, found.unlocated / [found.overall.before[0], found.overall.after[0]])
    return [
        f"{later} of the incidents of {found.windows.after.span} have no location, against {earlier} before. The "
        "areas' ratios and tests allow for that, as if every area had lost the same share."
    ]


def placed(what: str, place: str) -> str:
    word = "" if place.startswith("around ") else "at " if place.startswith("a spot ") else "in "
    return f"{what} {word}{place}"


def half_recorded(found: Comparison, filtered: bool) -> str:
    advice = "Check that both periods are fully recorded, as a change this large often means missing rows"
    return advice if found.drastic and not filtered else ""


def rate_change(found: Comparison) -> str:
    """The whole city's, with its interval."""
    change, (earlier, later) = found.overall, found.windows.days
    unit = " in the rate per person" if found.per_person else " in the daily rate" if earlier != later else ""
    size = signed(change.ratio[0]) + unit if change.before[0] else "a rise from none"
    return f"{size} (95% interval {interval(change.lower[0], change.upper[0], show=signed)})"
