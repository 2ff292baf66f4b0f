"""What a profile says of one place."""

import numpy as np
import shapely

from .....ui.words import count, number, percent
from ....core.errors import listed
from ....core.house_style import distance
from ....core.methods.cases.place_profile import SURROUNDINGS, PlaceProfile
from ....core.records.addresses import plain_case
from ....core.space.naming import at_place
from ....core.time.periods import day_label
from ....hotspots.shared.report import usual_count
from ..layers import Shown

CAVEAT = "These are counts, not rates: a place that more people use has more for that reason alone."
_NAMED = 3


def capitalised(name: str) -> str:
    return name[:1].upper() + name[1:]


def stretch_words(profile: PlaceProfile) -> str:
    """`4 weeks`, `week` or `month`."""
    length, unit = profile.city.stretch_length, profile.city.periods.unit
    return (count(length // 7, "week") if unit == "day" else count(length, unit)).removeprefix("1 ")


def rank_in_layer(profiles: list[PlaceProfile], at: int) -> int:
    return 1 + sum(other.here.total > profiles[at].here.total for other in profiles)


def lead(shown: Shown, at: int) -> str:
    profile, name, noun = shown.profiles[at], shown.names[at], shown.incidents.noun
    here = profile.here
    if not profile.is_recorded:
        return f"There is no count for {name}: its area reported nothing in {profile.city.spans.recent.span}."
    if not shown.has_own_name[at] and not shown.withheld[at]:
        name = f"{('a point', 'the line', 'the place')[shapely.get_dimensions(profile.given)]} {at_place(name)}"
    had = count(here.total, noun) if here.total else f"no {noun}"
    if profile.radius:
        had = f"Within {distance(profile.radius)} of {name}, there {'were' if here.total > 1 else 'was'} {had}"
    else:
        had = f"{capitalised(name)} had {had}"
    sentence = f"{had} in {profile.city.spans.recent.span}"
    if np.isnan(here.usual):
        return f"{sentence}."
    before = f"{usual_count(here.usual)} in as many days before" if here.usual else "none before"
    change = f" ({percent(here.change, signed=True)})" if here.total and abs(here.change) >= 0.005 else ""
    return f"{sentence}, against {before}{change}."


def by_topic(shown: Shown, at: int) -> list[tuple[str, str]]:
    """Each sentence with its topic. The lead has none."""
    profile = shown.profiles[at]
    if not profile.is_recorded:
        return [("", lead(shown, at))]
    topics = {
        "": [lead(shown, at)],
        "Has it changed?": [*_change(profile), *_course(profile), *_silence(profile)],
        "What": _offences(profile),
        "When": _times(shown, profile),
        "How it compares": _compared(shown, at),
        "Repeats": [] if shown.withheld[at] else _repeats(profile),
    }
    return [(topic, sentence) for topic, said in topics.items() for sentence in said]


def _change(profile: PlaceProfile) -> list[str]:
    if np.isnan(profile.here.usual):
        return ["The records do not go back far enough to say what is usual here. Fewer DAYS would leave a past."]
    if not profile.here.total and not profile.here.usual:
        return []
    city = profile.whole_city.change
    beside = f"The city {_moved(city)}. " if np.isfinite(city) else ""
    verdict = {
        1: "Against that, this place is clearly up.",
        -1: "Against that, this place is clearly down.",
        0: "Against that, this place's total shows no clear change.",
    }[profile.total_shift.direction[0]]
    return [beside + verdict if beside else capitalised(verdict.removeprefix("Against that, "))]


def _moved(change: float) -> str:
    return "was level" if abs(change) < 0.005 else f"{'rose' if change > 0 else 'fell'} by {percent(abs(change))}"


def _course(profile: PlaceProfile) -> list[str]:
    course, stretches = profile.course, profile.stretches
    if np.isnan(course.p):
        return []
    since = f"since {_when(profile, 0)}"
    if not profile.has_course:
        return [f"There is no clear trend or step {since}, beyond the city's own."]
    if course.shape == "step":
        day = _when(profile, course.first_after)
        opening = f"Its share of the city stepped {'up' if course.rising else 'down'} at about {day}"
        earlier, later = np.split(stretches.counts, [course.first_after])
    else:
        opening = f"Its share of the city has {'risen' if course.rising else 'fallen'} {since}, with no one clear step"
        earlier, _, later = np.array_split(stretches.counts, 3)
    every = stretch_words(profile)
    return [f"{opening}. It went from {usual_count(earlier.mean())} to {usual_count(later.mean())} every {every}."]


def _silence(profile: PlaceProfile) -> list[str]:
    if not profile.known.all():
        return ["Days on which its area did not report are left out of every figure."]
    if not (first := profile.stretches.silent_start):
        return []
    return [f"It had next to nothing before {_when(profile, first)}. Check whether the records covered it then."]


def _when(profile: PlaceProfile, stretch: int) -> str:
    first = profile.stretches.first[stretch : stretch + 1]
    return day_label(first.starts[0]) if first.unit == "day" else first.span


def _offences(profile: PlaceProfile) -> list[str]:
    if profile.city.incidents.categories is None:
        return []
    rows = profile.by_offence()
    names = [plain_case(name) for name in rows.names]
    counts, usual = rows.here.recent, rows.here.each_usual
    commonest = [at for at in np.argsort(-counts[: rows.named], kind="stable")[:_NAMED] if counts[at]]
    said = [f"Commonest: {listed(f'{names[at]} ({counts[at]:,.0f})' for at in commonest)}."] if commonest else []
    for direction, word in ((1, "up"), (-1, "down")):
        moved = [
            f"{names[at]} ({counts[at]:,.0f}, from {usual_count(usual[at])})"
            for at in np.flatnonzero(rows.shifts.direction == direction)
        ]
        said += [f"Clearly {word} against the city: {listed(moved, _NAMED)}."] if moved else []
    return said


def _times(shown: Shown, profile: PlaceProfile) -> list[str]:
    times = profile.times
    if not profile.here.total or profile.city.periods.unit != "day":
        return []
    said = []
    if times.hours and times.borrowed:
        said.append(f"No hours stand out here alone. Leaning on the city's, the busiest are {times.hours}.")
    elif times.hours:
        said.append(f"The busiest hours are {times.hours}, with {percent(times.share)} of the {shown.incidents.noun}s.")
    if times.days:
        said.append(f"They come {times.days.replace('mostly ', 'mostly on ')}: {percent(times.weekday_share)} of all.")
    return said or [f"No {'hours or ' if shown.incidents.has_hours else ''}days stand out beyond chance."]


def _compared(shown: Shown, at: int) -> list[str]:
    profile, noun = shown.profiles[at], shown.incidents.noun
    nearby = count(profile.around.total, noun) if profile.around.total else "none"
    around = f"The {distance(SURROUNDINGS)} around it had {nearby}."
    if not profile.here.total and not profile.around.total:
        return [f"The {distance(SURROUNDINGS)} around it had none either. Check that the records cover this place."]
    if profile.density_ratio >= 1:
        around += f" For its size, the place has {number(round(profile.density_ratio, 1), 2)} times as many."
    elif profile.density_ratio > 0:
        around += f" For its size, the place has {percent(profile.density_ratio)} as many."
    said = [around]
    if rank := profile.rank:
        among = f"the city's {rank.among:,} places of this size that have had any {noun}"
        quieter = percent(np.floor(100 * rank.quieter_share) / 100)
        said.append(
            f"It is the busiest of {among}."
            if rank.quieter_share == 1
            else f"It ranks {rank.position:,} among {among}, and is busier than {quieter} of them."
        )
    if len(shown.profiles) > 1:
        said.append(f"Among the {len(shown.profiles):,} places given, it ranks {rank_in_layer(shown.profiles, at)}.")
    return said


def _repeats(profile: PlaceProfile) -> list[str]:
    if not (repeats := profile.repeats(1)):
        return ["No point had more than one incident."] if profile.here.total > 1 else []
    said = [f"The busiest single point had {count(len(repeats[0].rows), 'separate incident')}."]
    if repeats[0].doubtful:
        said.append("Check it before acting: it may be a police station, or where unknown addresses are put.")
    return said


def notes(shown: Shown) -> list[str]:
    spans = shown.profiles[0].city.spans
    said = [f"The counts before are those of {spans.past.span}, scaled to as many days."] if len(spans.past) else []
    said += [
        "A change is called clear if the place's share of the city moved by more than chance and its own swings could "
        "give. The total, the offences and the trend together call an unchanged place changed at most once in twenty.",
        "Places of its size are the squares of a grid, each with as much ground as the place.",
        "A place that was picked for being busy will often be quieter afterwards, whatever is done. " + CAVEAT,
    ]
    if shown.profiles[0].sensitive.any():
        said.append("A sensitive offence is named only where it lies at three or more points of the place.")
    if not shown.incidents.gazetteer.exact_addresses:
        said.append(
            "Addresses and buildings are given only to the block. EXACT_ADDRESSES names them, for internal use."
        )
    return said
