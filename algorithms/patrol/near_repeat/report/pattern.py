"""What the Knox table says: whether the risk is raised, how far and for how long."""

from itertools import pairwise

import numpy as np

from .....ui.charts import Lines, Matrix, Series
from .....ui.findings import Findings, Table
from .....ui.words import NO_VALUE, count, number, p_value, with_interval
from ....core.house_style import distance
from ....core.methods.patrol.knox import LEAST_FADE, RAISED_RATIO, Knox
from ....core.methods.patrol.near_repeat import NearRepeats


def findings(study: NearRepeats) -> Findings:
    knox = study.knox
    shuffles = (
        f"The dates were shuffled {knox.simulations:,} times."
        if knox.simulations
        else "No shuffles were run, as none were asked for or the pairs are too many: exact moments stand in."
    )
    notes = [
        "The expected pairs are those that shuffling the dates among the places would give, leaving same-day pairs "
        f"aside. Each band is tested against shuffled dates, and against pairs {_later(knox)}. It must pass both "
        f"tests, so its p is the larger of the two. {shuffles}",
        "Days apart are differences of calendar dates. The headline's distance and days were chosen from the table, "
        "and pairs within one chain are not independent, so its interval is somewhat narrow.",
        "A hot place that flares for a few weeks, whatever the cause, also gives an excess that fades.",
    ]
    return Findings(_sentences(study), [_fading(study), _matrix(knox)], [_listing(knox)], notes)


def within(metres: float, days: int) -> str:
    apart = "on the same day" if days == 1 else "1 day apart" if days == 2 else f"1 to {days - 1} days apart"
    return f"{_place(metres)} and {apart}"


def _place(metres: float) -> str:
    return f"under {distance(metres)}" if metres else "at the same place"


def _later(knox: Knox) -> str:
    return f"{knox.later.start} to {knox.later.stop - 1} days apart"


def _sentences(study: NearRepeats) -> list[str]:
    close, same_day, later = study.close, study.same_day, _later(study.knox)
    pairs = f"pairs of incidents {within(*study.extent)}"
    size = with_interval(
        close.ratio.value, close.ratio.lower, close.ratio.upper, unit="times as common as chance gives"
    )
    evidence = f"{pairs} are {size}, {close.observed:,} against {number(close.expected)}."
    if not close.expected:
        sentences = [
            f"No clear near-repeat pattern: there are no {pairs}, nor any that chance could give. "
            "Try wider bands (DISTANCE_STEP)."
        ]
    elif study.raised:
        sentences = [f"The risk is raised after an incident: {evidence}"]
        if not np.isnan(close.later_ratio):
            sentences.append(
                f"The excess fades: pairs {later} are {number(close.later_ratio)} times as common as chance gives."
            )
    else:
        sentences = [f"No clear near-repeat pattern: {evidence}"]
    if close.expected and np.isnan(close.later_ratio):
        sentences.append("The data are too short to see whether an excess fades. Give a longer span.")
    elif study.lingers:
        sentences.append(
            f"That excess does not clearly fade with time: pairs {later} are still {number(close.later_ratio)} times "
            "as common as chance gives. Slow change in where the risk lies can explain it."
        )
    if study.runs_to_edge:
        sentences[-1] += " The raised risk runs to the edge of the table, so it may go further. Add bands to see."
    if further := study.other_raised_bands:
        also, other = ("also ", "other ") if study.raised else ("", "")
        sentences[-1] += f" The risk is {also}raised in {count(further, f'{other}band')} of the table."
    if study.same_day_stands_out:
        sentences.append(
            f"Same-day pairs are set apart: {_place(study.extent.metres)} there are {same_day.observed:,}, against "
            f"{number(same_day.expected)} by chance. They may be one outing, or several rows for one crime, which "
            "ID_FIELD merges."
        )
    return sentences


def _fading(study: NearRepeats) -> Lines:
    fading = study.knox.by_week(study.block.row)
    ratios = fading.ratios
    return Lines(
        f"Does the excess fade? Pairs {_place(study.extent.metres)}, week by week",
        fading.first_days,
        [Series("", ratios.value, ratios.lower, ratios.upper)],
        1.0,
        x_label="Days apart (start of each week)",
        y_label="Times chance",
        caption="With 95% intervals. Near repeats start high and fall. A level line above 1 is slow drift.",
    )


def _band_names(knox: Knox) -> tuple[list[str], list[str]]:
    edges = [distance(edge) for edge in knox.metres[1:]]
    rows = ["Same place", f"Over 0, under {edges[0]}"]
    rows += [f"{start} to under {stop}" for start, stop in pairwise(edges)]
    starts = np.append(0, knox.days[:-1])
    return rows, [
        "Same day" if not start else f"{start}" if stop - start == 1 else f"{start} to {stop - 1}"
        for start, stop in zip(starts, knox.days)
    ]


def _matrix(knox: Knox) -> Matrix:
    rows, columns = _band_names(knox)
    ratios = knox.ratio
    text = [
        [NO_VALUE if np.isnan(value) else f"{value:.2f}{'*' if star else ''}" for value, star in zip(*line)]
        for line in zip(ratios, knox.raised)
    ]
    # Huge ratios at the same place or on the same day must not wash out the rest.
    ceiling = max(2.0, float(np.nan_to_num(ratios[1:, 1:]).max()))
    return Matrix(
        "The Knox table: pairs observed over pairs expected",
        rows,
        columns,
        np.minimum(ratios, ceiling),
        f"Times chance (top colour: {number(ceiling, 2)} or more)" if (ratios > ceiling).any() else "Times chance",
        text if len(columns) <= 14 else None,
        centre=1.0,
        x_label="Days apart",
        caption=f"A star marks a raised band. Its ratio is at least {RAISED_RATIO}, and at least {LEAST_FADE} times "
        f"that of pairs {_later(knox)}. The false discovery rate is 5%. Same-day pairs do not count in the verdict.",
    )


def _listing(knox: Knox) -> Table:
    rows, columns = _band_names(knox)
    headings = ("Observed", "Expected", "Ratio", "95% from", "95% to", "Later ratio", "q")
    cells = (
        knox.observed,
        knox.expected,
        knox.ratio,
        knox.interval.lower,
        knox.interval.upper,
        knox.later_ratio,
        knox.q,
    )
    bands = {"Distance": np.repeat(rows, len(columns)).tolist(), "Days apart": columns * len(rows)}
    listing = bands | dict(zip(headings, map(np.ravel, cells)))
    return Table("Pairs by band", listing, f"The later ratio is that of pairs {_later(knox)}.", {"q": p_value})
