"""The layers that `stica` makes."""

from dataclasses import replace

import numpy as np

from ....ui.styles import Style, categories
from ...core.methods.stica.lineage import Descent, Siblings
from ...core.methods.stica.stica import Stica
from ...core.methods.stica.study import GridStudy
from ...core.methods.stica.zones import LETTERS, Zoning
from ...layers.areas import Areas
from ...layers.results import Layer, Raster
from ..shared.layers import ZONE_COLOURS, Setting, zone_grid, zone_name, zone_raster_style
from ..shared.report import difference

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
    if analysis.method.by_shape:
        return "Times the zone's own average"
    return "Incidents per km²" if has_sizes(setting) else "Incidents in an area"


def zone_style(zoning: Zoning) -> Style:
    legend = {LETTERS[zone]: (zone_name(zone), ZONE_COLOURS[zone]) for zone in range(zoning.k)}
    return replace(categories("zone", f"{zoning.k} zones", legend), opacity=0.75)


def _title(analysis: Stica) -> str:
    return "Zones by timing" if analysis.method.by_shape else "Zones by density"


def polygons(analysis: Stica, setting: Setting) -> Layer:
    zonings = analysis.zonings
    if setting.areas and not isinstance(analysis.study, GridStudy):
        return _areas(analysis, setting.areas)
    columns = {
        "k": ("Number of zones", np.concatenate([np.full(zoning.k, zoning.k) for zoning in zonings])),
        "zone": ("Zone", np.concatenate([LETTERS[: zoning.k] for zoning in zonings])),
        "km2": ("Area (km²)", np.concatenate([analysis.km2(zoning) for zoning in zonings])),
        "incidents": ("Incidents", np.concatenate([zoning.incidents.sum(axis=1).astype(int) for zoning in zonings])),
        "density": (f"Mean incidents per km² and {analysis.unit}", np.concatenate([each.density for each in zonings])),
    }
    styles = [replace(zone_style(zoning), only=("k", zoning.k)) for zoning in zonings]
    shapes = np.concatenate([analysis.outlines(zoning) for zoning in zonings])
    return Layer(_title(analysis), columns, shapes, styles[0], styles[1:])


def _areas(analysis: Stica, areas: Areas) -> Layer:
    columns, styles = {}, []
    for zoning in analysis.zonings:
        letters = np.full(len(areas), None, object)
        letters[analysis.study.cells] = LETTERS[zoning.labels]
        columns[field := f"zone_{zoning.k}"] = (f"Zone, of {zoning.k}", letters)
        styles.append(
            replace(zone_style(zoning), field=field, missing="Too few incidents" if analysis.shapeless else "")
        )
    return areas.layer(_title(analysis), columns, *styles)


def raster(analysis: Stica) -> Raster:
    study, zonings = analysis.study, analysis.zonings
    assert isinstance(study, GridStudy)
    bands, grid = np.stack([zone_grid(study, zoning.labels) for zoning in zonings]), study.grid
    names, style = [f"{zoning.k} zones" for zoning in zonings], zone_raster_style(zonings[-1].k)
    return Raster(f"{_title(analysis)} (raster)", bands, names, grid.west, grid.north, grid.cell_size, style)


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
    """A row for each zone after the first k and each of its siblings, or one row if it has none."""
    descents, siblings = analysis.lineage
    rows: list[tuple[Descent, Siblings | None]] = []
    for descent in descents:
        pairs = [pair for pair in siblings if pair.k == descent.k and descent.zone in (pair.higher, pair.lower)]
        rows += [(descent, pair) for pair in pairs]
        if not pairs:
            rows.append((descent, None))
    timeline = analysis.study.timeline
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
        "detail": ("How they differ", object, [pair and difference(timeline, pair) for _, pair in rows]),
    }
    return Layer(
        "Lineage of the zones",
        {name: (alias, np.array(values, kind)) for name, (alias, kind, values) in columns.items()},
    )
