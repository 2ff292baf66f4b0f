"""The tables in the report of `stica`."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from .....ui.charts import Pins
from .....ui.findings import Table
from .....ui.words import number, p_value, percent
from ....core.house_style import Unit, ground_unit
from ....core.methods.stica.factors import FactorLayer
from ....core.methods.stica.outside import Link, Outside, allows_for_seasons
from ....core.methods.stica.resampling import FIRM
from ....core.methods.stica.stica import Stica
from ....core.methods.stica.study import GridStudy, Study
from ....core.methods.stica.zones import LETTERS, Zoning
from ...shared.layers import Setting, per_ground, zone_name
from ..layers import VERDICTS, has_sizes
from .words import curve_unit, describe

_LISTED_PEAKS = 30


def zones(analysis: Stica, setting: Setting, index: int) -> list[Table]:
    study, zoning, overlaps = analysis.study, analysis.zonings[index], analysis.stabilities[index].overlaps
    letters, totals = list(LETTERS[: zoning.k]), zoning.incidents.sum(axis=1)
    marks: dict[str, object] = {
        "Zone": letters,
        "What marks it": [describe(analysis, zoning, zone, analysis.peaks[index]) for zone in range(zoning.k)],
    }
    caption = ""
    if analysis.resamples:
        marks |= {"Stability": overlaps.mean(axis=0), "Least": overlaps.min(axis=0), "Most": overlaps.max(axis=0)}
        caption = (
            f"Stability is the mean overlap with the zone as drawn again from {analysis.resamples:,} resamples of the "
            f"incidents, with the least and the most. From {percent(FIRM)} it is firm; under 50% it may be chance."
        )
    sizes: dict[str, object] = {"Zone": letters}
    if not isinstance(study, GridStudy) and setting.areas:
        marks["Areas"] = [setting.areas.named(study.cells[zoning.labels == zone], 12) for zone in range(zoning.k)]
        sizes["Areas"] = zoning.sizes
    unit = ground_unit() if has_sizes(setting) else Unit("area", 1.0)
    if has_sizes(setting):
        sizes |= {unit.symbol: unit.of(zoning.km2(study)), "Of the ground": analysis.ground_shares(zoning)}
    sizes |= {
        "Incidents": totals,
        "Of the incidents": analysis.incident_shares(zoning),
        f"Per {unit.symbol} a {analysis.unit}": unit.per(zoning.density),
    }
    changes = analysis.yearly_changes(zoning)
    if np.isfinite(changes).any():
        sizes["First year to last"] = changes
    formats = dict.fromkeys(
        ("Of the ground", "Of the incidents", "First year to last", "Stability", "Least", "Most"), percent
    )
    return [Table(f"The {zoning.k} zones", marks, caption, formats), Table("Their sizes", sizes, formats=formats)]


def peaks(analysis: Stica, setting: Setting, index: int, series: Sequence[Outside] = ()) -> list[Table]:
    zoning, labels, found = analysis.zonings[index], analysis.study.timeline.labels, analysis.peaks[index]
    shown = sorted(found[:_LISTED_PEAKS], key=lambda peak: (peak.zone, peak.step))
    unit = curve_unit(analysis, setting)
    columns: dict[str, object] = {
        "Zone": [LETTERS[peak.zone] for peak in shown],
        analysis.unit.capitalize(): [labels[peak.step] for peak in shown],
        "Kind": ["peak" if peak.high else "dip" for peak in shown],
        unit.symbol: [unit.per(zoning.centres[peak.zone, peak.step]) for peak in shown],
        "Incidents in the zone": [peak.incidents for peak in shown],
        "Usually": [peak.usual for peak in shown],
        "p": [peak.p for peak in shown],
        "Verdict": [VERDICTS[peak.verdict] for peak in shown],
    }
    steps = [peak.step for peak in shown]
    for each in series:
        values = each.by_step(analysis.study.timeline)
        columns[f"Mean {each.name}"] = values.then[steps]
        columns[f"Mean {each.name}, the {analysis.unit} before"] = values.before[steps]
        columns[f"Mean {each.name}, usually"] = values.usual[steps]
    title = f"Abnormal {analysis.unit}s" + (
        f": the {len(shown)} clearest of {len(found)}" if len(found) > len(shown) else ""
    )
    caption = "A small p means that the zone departs from the whole area's curve by more than chance gives anywhere."
    return [Table(title, columns, caption, {"p": p_value})] if shown else []


def rhythms(analysis: Stica, setting: Setting, places: Pins) -> list[Table]:
    if not analysis.rhythms or not (found := [*analysis.rhythms.zones, *analysis.rhythms.places]):
        return []
    letters = [LETTERS[rhythm.place] for rhythm in analysis.rhythms.zones]
    columns = {
        "No.": [*letters, *places.numbers],
        "Place": [*(f"Zone {letter}" for letter in letters), *places.names],
        "Busiest in": [rhythm.season for rhythm in found],
        "Incidents then": [rhythm.incidents for rhythm in found],
        "Expected": [rhythm.expected for rhythm in found],
        "Above the city's seasons": [rhythm.rise for rhythm in found],
        "p": [rhythm.p for rhythm in found],
    }
    caption = (
        f"The figures are for {analysis.rhythms.later.span}, which had no part in choosing the places. A zone's are "
        "for its outline as drawn from the earlier data."
    )
    shapes = np.append(np.full(len(letters), None), places.shapes) if has_sizes(setting) else None
    return [
        Table(
            "Rhythms that came back",
            columns,
            caption,
            {"Above the city's seasons": partial(percent, signed=True), "p": p_value},
            shapes,
        )
    ]


def lead(analysis: Stica, setting: Setting, parts: Pins) -> list[Table]:
    columns = {"No.": parts.numbers, "Place": parts.names, "Incidents": analysis.patches.incidents}
    shapes = parts.shapes if has_sizes(setting) else None
    return [Table(f"The main parts of {zone_name(analysis.lead)}", columns, places=shapes)] if parts.names else []


def outside(analysis: Stica, links: list[Link]) -> list[Table]:
    columns = {
        "Series": [link.name for link in links],
        "Zone": [LETTERS[link.zone] for link in links],
        "Of": [f"the {analysis.unit} before" if link.lag else f"the same {analysis.unit}" for link in links],
        "Correlation": [link.correlation for link in links],
        "Lower": [link.lower for link in links],
        "Upper": [link.upper for link in links],
        "q": [link.q for link in links],
    }
    allowed = "trend and the seasons" if allows_for_seasons(analysis.study.timeline.periods) else "trend"
    caption = f"With the zone's incidents a day, allowing for the {allowed}. q allows for all the rows."
    formats = dict.fromkeys(("Correlation", "Lower", "Upper"), lambda value: number(round(value, 2), 2))
    return [Table("The outside series and the zones", columns, caption, formats | {"q": p_value})] if links else []


def contents(study: Study, zoning: Zoning, overlays: list[FactorLayer]) -> list[Table]:
    if not overlays:
        return []
    columns: dict[str, object] = {"Zone": list(LETTERS[: zoning.k])}
    for layer, amounts in zip(overlays, zoning.amounts(study, overlays)):
        if layer.kind == "polygons":
            columns["Ground built on"] = amounts
        else:
            columns[f"Places {per_ground()}"] = ground_unit().per(amounts)
    return [Table("What lies in each zone", columns, formats={"Ground built on": partial(percent, decimals=1)})]
