"""Sentences that every comparison needs."""

import re
from collections.abc import Sequence

import numpy as np

from ....ui.words import count, number, percent, relative_change
from ...core.errors import listed
from ...core.methods.change.compare_periods import Comparison
from ...core.methods.change.ledger import Ledger
from ...core.time.periods import Periods
from ...layers.areas import Areas

NO_HISTORY = "The data are too short to show how much counts usually swing, so the test may flag too much."
SHARE_TEST = (
    "An area is tested on its share of the city against its own past, allowing for how much such shares have varied. "
    "It is flagged only if its count moved the same way."
)
EXPLAINED = {
    "late reports": "late reports could explain it",
    "few events": "it comes from a few events with many records",
    "relabelled": "its label changed",
    "redrawn": "it was redrawn, added or closed",
    "rebound": "it is a return to the usual level",
}


def signed(ratio: float) -> str:
    """`+12%`, from a ratio of 1.12."""
    return "no limit" if ratio == float("inf") else relative_change(ratio - 1)


def about(expected: float) -> str:
    """An expected count, with a decimal only where it is small."""
    return number(round(expected, 1 if expected < 10 else 0), 2 if expected >= 1 else 1)


def offence_name(label: str) -> str:
    """`AGG ASSAULT` as `Agg assault`, to begin a sentence or a row. An abbreviation such as DUI stays."""
    name = label.replace("_", " ")
    if name.isupper() and len(name) > 3:
        return name.capitalize()
    name = re.sub(r"\b[A-Z][a-z]+\b", lambda word: word[0].lower(), name)
    return name[:1].upper() + name[1:]


def is_or_are(offence: str) -> str:
    """`Shootings are`, but `Theft from vehicles is`."""
    head = re.split(r" (?:from|of|against|with|by|to|in|on) |[,(/-]", offence.lower())[0].strip()
    return "are" if re.search(r"[^su]s$| and ", head) else "is"


def late_reports(ledger: Ledger) -> list[str]:
    if (short := ledger.shortfall) is None:
        return []
    days = "The last day holds" if len(short.days) == 1 else f"The last {len(short.days)} days hold"
    return [
        f"{days} {count(short.count, 'incident')}, where recent weeks suggest {about(short.due)}. Late reports or "
        f"a holiday would do that, so it may be no real fall. To leave them out, set END to {short.settled}."
    ]


def still_to_come(reports: float, window: Periods) -> list[str]:
    if not reports >= 1:
        return []
    return [f"Expect about {count(round(reports), 'more report')} for {window.span}. The comparison allows for that."]


def unreported_areas(found: Comparison, areas: Areas | None) -> list[str]:
    """Those that joined the records, or stopped reporting, within the two periods."""
    if areas is None or not found.stopped.any():
        return []
    joined = found.stopped & found.ledger.newly_covered(found.windows.before)
    stopped = found.stopped & ~joined
    sentences = []
    if joined.any():
        verb, them = ("is", "it") if joined.sum() == 1 else ("are", "them")
        sentences.append(
            f"{areas.named(joined, 10)} {verb} newly covered by the records. That is no rise, so the totals of both "
            f"periods leave {them} out."
        )
    if stopped.any():
        sentences.append(
            f"{areas.named(stopped, 10)} stopped reporting. Those counts are unknown, not zero, and the totals of "
            "both periods leave them out."
        )
    return sentences


def redrawn_areas(redrawn: np.ndarray, areas: Areas | None) -> list[str]:
    if areas is None or not redrawn.any():
        return []
    seem = "seems" if redrawn.sum() == 1 else "seem"
    return [f"{areas.named(redrawn, 4)} {seem} to have been redrawn, added or closed. That is no rise or fall."]


def relabelled_offences(relabelled: np.ndarray, kinds: Sequence[str]) -> list[str]:
    if not kinds or not relabelled.any():
        return []
    names = listed((offence_name(kinds[kind]) for kind in np.flatnonzero(relabelled).tolist()), 6)
    return [f"The records changed their labels, so these are not compared across that change: {names}."]


def lost_locations(found: Comparison) -> list[str]:
    if not found.ledger.areas or found.located_shift == 1:
        return []
    earlier, later = map(percent, found.unlocated / np.append(found.overall.before, found.overall.after))
    return [
        f"{later} of the incidents of {found.windows.after.span} have no location, against {earlier} before. The "
        "areas' ratios and tests allow for that, as if every area had lost the same share."
    ]


def half_recorded(found: Comparison, filtered: bool) -> str:
    advice = "Check that both periods are fully recorded, as a change this large often means missing rows"
    return advice if found.drastic and not filtered else ""


def rate_change(found: Comparison) -> str:
    """The whole city's: `+12%`, or `+12% in the daily rate` where the periods differ in length."""
    change, (earlier, later) = found.overall, found.windows.days
    unit = " in the rate per person" if found.per_person else " in the daily rate" if earlier != later else ""
    return signed(change.ratio[0]) + unit if change.before[0] else "a rise from none"


def rate_interval(found: Comparison) -> str:
    return f"95% interval {signed(found.overall.lower[0])} to {signed(found.overall.upper[0])}"
