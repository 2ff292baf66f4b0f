"""The layers that `stica` makes."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from .....ui.styles import Style, categories
from ....core.errors import known
from ....core.methods.stica.lineage import Descent, Lineage, Siblings
from ....core.methods.stica.stica import Stica
from ....core.methods.stica.study import GridStudy
from ....core.methods.stica.week_zones import WeekZones
from ....core.methods.stica.zones import LETTERS, Zoning
from ....layers.results import Layer, Raster
from ...shared.layers import ZONE_COLOURS, Setting, zone_grid, zone_name, zone_raster_style
from ...shared.report import difference

VERDICTS = {
    "own": "the zone's own",
    "shared": "shared with the whole area",
    "chance": "could be chance",
    "untested": "not tested",
}


def has_sizes(setting: Setting) -> bool:
    """Areas that are only keys in a table have none, so their counts stand for densities."""
    return setting.areas is None or setting.areas.in_metres


def measure(analysis: Stica, setting: Setting) -> str:
    """What a centre's values are."""
    if analysis.search.by_shape:
        return "Times the zone's own average"
    return "Incidents per km²" if has_sizes(setting) else "Incidents in an area"


def zone_style(zoning: Zoning) -> Style:
    legend = {LETTERS[zone]: (zone_name(zone), ZONE_COLOURS[zone]) for zone in range(zoning.k)}
    return replace(categories("zone", f"{zoning.k} zones", legend), opacity=0.75)


def _title(analysis: Stica) -> str:
    return "Zones by timing" if analysis.search.by_shape else "Zones by density"


def polygons(analysis: Stica, setting: Setting) -> Layer:
    return zone_polygons(analysis, setting, _title(analysis), [zone_style(zoning) for zoning in analysis.zonings], {})


def zone_polygons(
    found: Stica | WeekZones,
    setting: Setting,
    title: str,
    styles: list[Style],
    described: Mapping[str, tuple[str, list[list[str]]]],
) -> Layer:
    """A polygon for each k and zone, or a row for each area. `described` adds text fields, by k and zone."""
    study, zonings = found.study, found.zonings
    if setting.areas and not isinstance(study, GridStudy):
        by_area, missing = {}, "Too few incidents" if found.unzoned else ""
        for index, zoning in enumerate(zonings):
            texts = {"zone": ("Zone", LETTERS)} | {
                name: (alias, each[index]) for name, (alias, each) in described.items()
            }
            for name, (alias, of_zone) in texts.items():
                values = np.full(len(setting.areas), None, object)
                values[study.cells] = np.array(of_zone, object)[zoning.labels]
                by_area[f"{name}_{zoning.k}"] = (f"{alias}, of {zoning.k}", values)
        styles = [replace(style, field=f"zone_{each.k}", missing=missing) for style, each in zip(styles, zonings)]
        return setting.areas.layer(title, by_area, *styles)
    incidents = [zoning.incidents.sum(axis=1).round().astype(int) for zoning in zonings]
    columns = {
        "k": ("Number of zones", np.concatenate([np.full(zoning.k, zoning.k) for zoning in zonings])),
        "zone": ("Zone", np.concatenate([LETTERS[: zoning.k] for zoning in zonings])),
        **{name: (alias, np.concatenate(each).astype(object)) for name, (alias, each) in described.items()},
        "km2": ("Area (km²)", np.concatenate([zoning.km2(study) for zoning in zonings])),
        "incidents": ("Incidents", np.concatenate(incidents)),
        "density": (f"Mean incidents per km² and {found.unit}", np.concatenate([each.density for each in zonings])),
    }
    styles = [replace(style, only=("k", zoning.k)) for style, zoning in zip(styles, zonings)]
    shapes = np.concatenate([zoning.outlines(study) for zoning in zonings])
    return Layer(title, columns, shapes, styles[0], styles[1:])


def raster(analysis: Stica) -> Raster:
    return zone_raster(analysis, _title(analysis))


def zone_raster(found: Stica | WeekZones, title: str) -> Raster:
    """A band for each k."""
    study = known(found.study if isinstance(found.study, GridStudy) else None, "the grid")
    return Raster(
        title=f"{title} (raster)",
        bands=np.stack([zone_grid(study, zoning.labels) for zoning in found.zonings]),
        names=[f"{zoning.k} zones" for zoning in found.zonings],
        west=study.grid.west,
        north=study.grid.north,
        cell_size=study.grid.cell_size,
        style=zone_raster_style(found.zonings[-1].k),
    )


def curves(analysis: Stica, setting: Setting) -> Layer:
    timeline, zonings = analysis.study.timeline, analysis.zonings
    steps, size = len(timeline), sum(zoning.k for zoning in zonings)
    peak, dip = np.zeros((2, size, steps), bool)
    p, verdict, first = np.full((size, steps), np.nan), np.full((size, steps), None, object), 0
    for zoning, peaks in zip(zonings, analysis.peaks):
        for found in peaks:
            at = first + found.zone, found.step
            peak[at], dip[at], p[at], verdict[at] = found.high, not found.high, found.p, VERDICTS[found.verdict]
        first += zoning.k
    columns = {
        "k": ("Number of zones", np.concatenate([np.full(zoning.k * steps, zoning.k) for zoning in zonings])),
        "zone": ("Zone", np.concatenate([LETTERS[: zoning.k].repeat(steps) for zoning in zonings])),
        "period": (
            f"First day of the {'first ' if timeline.pooled else ''}{analysis.unit}",
            np.tile(timeline.firsts.starts, size),
        ),
        "label": (analysis.unit.capitalize(), np.tile(np.array(timeline.labels, object), size)),
        "centre": (measure(analysis, setting), np.vstack([zoning.centres.clip(0) for zoning in zonings])),
        "lower": ("Lower 95% limit", np.vstack([found.lower for found in analysis.stabilities])),
        "upper": ("Upper 95% limit", np.vstack([found.upper for found in analysis.stabilities])),
        "incidents": ("Incidents in the zone", np.vstack([zoning.incidents.astype(int) for zoning in zonings])),
        "peak": ("Abnormally high", peak),
        "dip": ("Abnormally low", dip),
        "p": ("p, allowing for all zones and periods", p),
        "verdict": ("Whose peak or dip", verdict),
    }
    return Layer("Curves of the zones", {name: (alias, values.ravel()) for name, (alias, values) in columns.items()})


def lineage(analysis: Stica) -> Layer:
    return lineage_table(analysis.lineage, lambda pair: difference(analysis.study.timeline, pair))


def lineage_table(found: Lineage, detail: Callable[[Siblings], str]) -> Layer:
    """A row for each zone after the first k and each of its siblings, or one row if it has none."""
    rows: list[tuple[Descent, Siblings | None]] = []
    for descent in found.descents:
        pairs = [pair for pair in found.siblings if pair.k == descent.k and descent.zone in (pair.higher, pair.lower)]
        rows += [(descent, pair) for pair in pairs]
        if not pairs:
            rows.append((descent, None))
    columns = {
        "k": ("Number of zones", int, [d.k for d, _ in rows]),
        "zone": ("Zone", object, [LETTERS[d.zone] for d, _ in rows]),
        "parent_k": ("Number of zones before", int, [d.parent_k for d, _ in rows]),
        "parent": ("Zone that it comes from", object, [LETTERS[d.parent] for d, _ in rows]),
        "share": ("Share of its area from that zone", float, [d.share for d, _ in rows]),
        "overlap": ("Overlap with that zone (Jaccard)", float, [d.overlap for d, _ in rows]),
        "change": ("Change", object, [d.change for d, _ in rows]),
        "root": ("Ancestor among the fewest zones", object, [LETTERS[d.root] for d, _ in rows]),
        "sibling": ("Sibling", object, [pair and LETTERS[pair.higher + pair.lower - d.zone] for d, pair in rows]),
        "difference": ("Kind of difference", object, [pair and pair.difference for _, pair in rows]),
        "detail": ("How they differ", object, [pair and detail(pair) for _, pair in rows]),
    }
    return Layer(
        "Lineage of the zones",
        {name: (alias, np.array(values, kind)) for name, (alias, kind, values) in columns.items()},
    )
