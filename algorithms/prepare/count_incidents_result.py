"""What `countincidents` shows."""

import numpy as np

from ...ui.charts import Lines, Series
from ...ui.findings import Findings, Table
from ...ui.styles import graduated
from ...ui.words import count, percent
from ..core.ranking import highest
from ..layers.incidents import Incidents
from ..layers.results import InputRows, Layer, Result


def present(incidents: Incidents) -> Result:
    areas, periods, account = incidents.areas, incidents.periods, incidents.account
    totals = np.bincount(incidents.area, incidents.counts, len(areas)).astype(np.int64)

    def layer() -> Layer:
        style = graduated("total", totals, "Incidents", "incidents")
        return areas.layer("Incidents by area", {"total": ("Incidents", totals)}, style)

    def table() -> Layer:
        counts, unknown = incidents.by_area_and_period()
        column = counts if unknown is None else np.ma.masked_array(counts, unknown)
        return areas.by_period(f"Counts by area and {periods.unit}", periods, {"count": ("Incidents", column)})

    def rejected() -> Layer:
        reasons = np.array(account.reasons, object)[account.reason_of_row[~account.used]]
        rows = InputRows(incidents.table.source, incidents.table.ids[~account.used])
        return Layer("Rows left out", {"reason": ("Why it was left out", reasons)}, input_rows=rows)

    numbers = {"USED": account.used.sum(), "DROPPED": (~account.used).sum(), "PERIODS": len(periods)}
    return Result(
        lambda: _findings(incidents, totals, layer()), {"OUTPUT": layer, "TABLE": table, "REJECTED": rejected}, numbers
    )


def _findings(incidents: Incidents, totals: np.ndarray, layer: Layer) -> Findings:
    areas, periods, total = incidents.areas, incidents.periods, int(totals.sum())
    inside = incidents.period >= 0
    by_period = np.bincount(incidents.period[inside], incidents.counts[inside], len(periods)).astype(float)
    by_period[incidents.period[inside & incidents.blank]] = np.nan  # unknown, not low
    top = highest(totals)
    shares = totals[top] / max(total, 1)
    sentences = [
        f"{count(total, 'incident')} in {count(len(areas), areas.noun)}. The most are in {areas.names[top[0]]}: "
        f"{totals[top[0]]:,}, or {percent(shares[0], 1)} of all."
    ]
    if incidents.blank.any():
        sentences.append(f"The true totals may be higher: the count is blank in {count(incidents.blank.sum(), 'row')}.")
    if np.isfinite(by_period).sum() > 1:
        busiest, quietest = np.nanargmax(by_period), np.nanargmin(by_period)
        sentences.append(
            f"Of {count(len(periods), periods.unit)}, the busiest was {periods.labels[busiest]} "
            f"({by_period[busiest]:,.0f}) and the quietest {periods.labels[quietest]} ({by_period[quietest]:,.0f})."
        )
    if outside := int(incidents.counts[~inside].sum()):
        sentences.append(
            f"The totals include {count(outside, 'incident')} of incomplete {periods.unit}s, which the counts by "
            f"{periods.unit} leave out."
        )
    over_time = Lines(f"Incidents by {periods.unit}", periods.starts, [Series("", by_period)], y_label="Incidents")
    columns = {areas.noun.capitalize(): areas.names_of(top), "Incidents": totals[top], "Share": shares}
    return Findings(
        sentences,
        [
            layer.map("Incidents in total", "Counts, not rates: a large or busy area has more for that reason alone."),
            *[over_time] * (len(periods) > 1),
        ],
        [Table(f"The {areas.noun}s with most incidents", columns, formats={"Share": lambda share: percent(share, 1)})],
        numbers={"incidents": total, "areas": len(areas), "incidents_in_incomplete_periods": outside},
    )
