"""The findings of `countincidents`."""

from ....ui.charts import Chart, Lines, Series
from ....ui.findings import Excerpt, Findings, Table
from ....ui.words import count, percent
from ...core.methods.prepare.count_incidents import Counts
from ...core.space.naming import at_place
from ...layers.incidents import IncidentRows
from . import layers


def headline(incidents: IncidentRows) -> dict[str, int]:
    account = incidents.account
    return {"USED": account.used.sum(), "DROPPED": account.dropped.sum(), "PERIODS": len(incidents.periods)}


def findings(incidents: IncidentRows, counts: Counts) -> Findings:
    areas, periods, top = incidents.areas, incidents.periods, counts.leading
    caption = "Counts, not rates: a large or busy area has more for that reason alone."
    charts: list[Chart] = [layers.totals(areas, counts).map("Incidents in total", caption)]
    if len(periods) > 1:
        series = [Series("", counts.by_period)]
        charts.append(Lines(f"Incidents by {periods.unit}", periods.starts, series, y_label="Incidents"))
    leading = Table(
        f"The {areas.noun}s with most incidents",
        {areas.noun.capitalize(): areas.names_of(top), "Incidents": counts.by_area[top], "Share": counts.shares[top]},
        formats={"Share": lambda share: percent(share, 1)},
        places=areas.shapes[top],
    )
    numbers = {"incidents": counts.total, "areas": len(areas), "incidents_in_incomplete_periods": counts.in_no_period}
    sentences = _sentences(incidents, counts)
    excerpt = Excerpt(sentences=sentences[:1], charts=charts, tables=[leading], evidence=caption)
    return Findings(sentences, charts, [leading], numbers=numbers, excerpt=excerpt)


def _sentences(incidents: IncidentRows, counts: Counts) -> list[str]:
    areas, periods, top = incidents.areas, incidents.periods, counts.leading[0]
    sentences = [
        f"{count(counts.total, incidents.noun)} in {count(len(areas), areas.noun)}. The most are "
        f"{at_place(areas.names[top])}: {counts.by_area[top]:,}, or {percent(counts.shares[top], 1)} of all."
    ]
    if incidents.blank.any():
        sentences.append(f"The true totals may be higher: the count is blank in {count(incidents.blank.sum(), 'row')}.")
    if counts.can_compare_periods and not incidents.in_partial_periods:
        busiest, quietest = (
            f"{periods.labels[at]} ({counts.by_period[at]:,.0f})" for at in (counts.busiest, counts.quietest)
        )
        sentences.append(
            f"Of {count(len(periods), periods.unit)}, the busiest was {busiest} and the quietest {quietest}."
        )
    if counts.in_no_period:
        sentences.append(
            f"The totals include {count(counts.in_no_period, incidents.noun)} of incomplete {periods.unit}s, which the "
            f"counts by {periods.unit} leave out."
        )
    return sentences
