"""The firm rises and falls of `bayesiantrend` in plain counts: for its report, and for documents."""

import numpy as np

from .....ui.charts import Lines, Series
from .....ui.findings import Finding, Table
from .....ui.styles import COLD, HOT, INK, MISSING
from .....ui.words import NO_VALUE, count
from ....core.methods.bayes.changes import Change
from ....core.methods.bayes.fitted import RISE
from ....core.space.naming import at_place
from ....core.time.periods import Periods, coarser, period_numbers
from ..layers import NamedChange, View

_ADVICE = {  # by whether it is a rise, and whether it is a step
    (True, True): "Find out what changed there then: premises, offenders or recording.",
    (True, False): "Find out why, and check that resources there have kept up.",
    (False, True): "Find out what changed there then: it may be worth repeating.",
    (False, False): "Find out what has worked, and check that reporting has not dropped.",
}


def items(view: View) -> list[Finding]:
    """One for each firm place, the largest change in incidents first. Their counts are for a year."""
    return [
        Finding(
            kind="step" if change.step else "trend",
            sentence=sentence(view, change, name, with_spans=False),
            advice=_ADVICE[change.side == RISE, change.step is not None],
            place=name,
            shape=shape,
            when=_step_date(view, change.step.date) if change.step else view.study.periods.span,
            years_ago=_years_ago(view, change.step.date) if change.step else 0.0,
            count=change.counts.after * change.counts.units_a_year,
            usual=change.counts.with_the_city * change.counts.units_a_year,
            p=change.q,
            status=side_word(change),
        )
        for change, name, shape in view.changes
    ]


def _years_ago(view: View, day: np.datetime64) -> float:
    return float((view.study.periods.stops[-1] - day) / np.timedelta64(1, "D")) / 365.25


def side_word(change: Change) -> str:
    return "rise" if change.side == RISE else "fall"


def sentence(view: View, change: Change, name: str, *, with_spans: bool = True) -> str:
    """The counts are facts, so the verb follows them; the last figure shows on which side of the city that is."""
    counts = change.counts
    before, after = _rounded(counts.before), _rounded(counts.after)
    verb = "rose" if after > before else "fell" if after < before else "went"
    if with_spans:
        earlier, later = f" ({_span(counts.earlier)})", f" ({_span(counts.later)})"
    else:
        earlier, later = "", "" if change.step else f" since {_span(counts.earlier).partition(' to ')[0]}"
    city = "the rest of the city" if view.study.total_differs else "the whole city"
    step = f", with a sudden change around {_step_date(view, change.step.date)}" if change.step else ""
    return (
        f"Incidents {at_place(name)} {verb} from {_written(before)} a {counts.unit}{earlier} to {_written(after)}"
        f"{later}{step}. If the place had changed like {city}, it would have about {_written(counts.with_the_city)}."
    )


def table(view: View, most: int) -> Table:
    """The leading firm places, numbered as on the map."""
    shown = view.changes[:most]
    changes = [each.change for each in shown]
    columns: dict[str, object] = {"No.": np.arange(1, len(shown) + 1), "Place": [each.name for each in shown]}
    caption = (
        "Incidents before and after the sudden change, or in the first and the last years. A place is above the "
        "city's trend if it rose more than the city or fell less."
    )
    if any(len(change.areas) > 1 for change in changes):
        columns["Cells"] = [len(change.areas) for change in changes]
        caption += " Adjoining cells are one place."
    figures = {
        "Before": [change.counts.before for change in changes],
        "After": [change.counts.after for change in changes],
        "If it were like the city": [change.counts.with_the_city for change in changes],
    }
    columns |= {
        "Against the city's trend": ["above" if change.side == RISE else "below" for change in changes],
        **figures,
        "Per": [change.counts.unit for change in changes],
        "Sudden change": [_step_with_range(view, change) for change in changes],
    }
    if len(units := {change.counts.unit for change in changes}) == 1:
        del columns["Per"]
        caption = caption.replace("Incidents", f"Incidents a {units.pop()},", 1)
    if len(view.changes) > most:
        caption += f" The layer has all {count(len(view.changes), 'place')}."
    shapes = np.array([each.shape for each in shown], object) if view.areas.in_metres else None
    return Table("The firm rises and falls", columns, caption, dict.fromkeys(figures, _written), shapes)


def over_time(view: View, found: NamedChange, title: str) -> Lines:
    """A place's counts, beside the model and the path that it would have taken with the city."""
    change = found.change
    path, starts = view.study.trajectory(change.areas), view.study.periods.starts
    colour = HOT if change.side == RISE else COLD
    if change.step is None:
        course = Series(f"Trend of a {side_word(change)}", path.fitted, path.lower, path.upper, colour)
        with_the_city = path.with_the_city
    else:
        course = Series(f"Sudden {side_word(change)}", path.stepped(starts >= change.step.date), colour=colour)
        with_the_city = path.with_the_city * course.values[0] / path.with_the_city[0]
    series = [
        Series("Recorded", path.recorded, colour=MISSING, look="points"),
        course,
        Series("If it had changed like the city", with_the_city, colour=INK, look="dashed"),
    ]
    return Lines(title, starts, series, y_label="Incidents")


def _rounded(incidents: float) -> float:
    return round(incidents, 0 if incidents >= 3 else 1)


def _written(incidents: float) -> str:
    return f"{_rounded(incidents):,.1f}".removesuffix(".0")


def _span(periods: Periods) -> str:
    """Whole calendar years go by their numbers."""
    first, stop = periods.starts[0], periods.stops[-1]
    whole = len(periods.steps) == len(periods) - 1 and all(day == day.astype("datetime64[Y]") for day in (first, stop))
    unit = "year" if whole else _at_least_month(periods.unit)
    return Periods(unit, period_numbers(periods.starts, unit)).span


def _at_least_month(unit: str) -> str:
    return unit if coarser(unit, "month") else "month"


def _step_date(view: View, day: np.datetime64) -> str:
    unit = _at_least_month(view.study.periods.unit)
    return Periods(unit, period_numbers(np.array([day]), unit)).span


def _step_with_range(view: View, change: Change) -> str:
    if change.step is None:
        return NO_VALUE
    step = change.step
    date, earliest, latest = (_step_date(view, day) for day in (step.date, step.earliest, step.latest))
    return date if earliest == latest else f"{date} ({earliest} to {latest})"
