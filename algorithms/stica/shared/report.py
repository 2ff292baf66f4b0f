"""Times, and how zones differ, in words."""

from collections.abc import Sequence

from ....ui.words import percent
from ...core.errors import listed
from ...core.methods.stica.lineage import Siblings
from ...core.methods.stica.timeline import Timeline
from ...core.methods.stica.zones import LETTERS
from ...core.time.periods import CYCLE


def during(timeline: Timeline, name: str) -> str:
    """`in October`, `on 5 May 2021`, `in the week of 3 May 2021` or `from 4 May 2021 to 9 May 2021`."""
    if timeline.summed and len(timeline.periods) > 1:
        return f"from {name}"
    return f"{'on' if timeline.periods.unit == 'day' else 'in the' if name.startswith('week of') else 'in'} {name}"


def always(timeline: Timeline) -> str:
    unit = timeline.periods.unit
    return "all year" if unit not in ("day", "year") and len(timeline) == CYCLE[unit] else "throughout"


def when(timeline: Timeline, steps: Sequence[int]) -> str:
    """`in October`, `in Oct 2021 and Dec 2024`, or `every October` where a season's periods are all among them."""
    seasons, unit = timeline.firsts.seasons, timeline.periods.unit
    if unit == "year" or len(set(seasons.tolist())) == len(seasons):
        names = timeline.season_names if unit == "month" else timeline.labels
        return during(timeline, _first_few(names, steps))
    phrases, single = [], list(steps)
    for season in dict.fromkeys(seasons[list(steps)].tolist()):
        among, years = [step for step in steps if seasons[step] == season], int((seasons == season).sum())
        if len(among) >= 2 and len(among) > years / 2:
            name = timeline.season_names[among[0]]
            phrases.append(
                f"every {name}" if len(among) == years else f"{during(timeline, name)} ({len(among)} times of {years})"
            )
            single = [step for step in single if step not in among]
    if single:
        phrases.append(during(timeline, _first_few(timeline.labels, single)))
    return listed(phrases, 4)


def _first_few(names: list[str], steps: Sequence[int]) -> str:
    """The first three of the steps in time order, and how many more."""
    return listed((names[step] for step in [*sorted(steps[:3]), *steps[3:]]), 3)


def difference(timeline: Timeline, pair: Siblings) -> str:
    higher, lower = LETTERS[pair.higher], LETTERS[pair.lower]
    if pair.difference == "stable":
        return f"{higher} is above {lower} {'nearly ' if pair.share_above < 1 else ''}{always(timeline)}"
    if pair.difference == "passing":
        return f"{higher} and {lower} differ mainly {when(timeline, pair.steps.tolist())}"
    return f"{higher} is above {lower} in {percent(pair.share_above)} of the {timeline.periods.unit}s"
