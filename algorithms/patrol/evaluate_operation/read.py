"""The zones, windows and incidents that `evaluateoperation` works on."""

import numpy as np
import shapely

from ...core.errors import UserError
from ...core.methods.patrol.operation import CONTROL, TREATED, Operation, make_zones, operation_windows, zone_of
from ...core.space.naming import Gazetteer
from ...core.time.periods import period_numbers
from ...core.time.windows import needed_from
from ...layers.reading.categories import read_categories, sensitive_names
from ...layers.reading.incidents import read_incidents
from ...layers.reading.shapes import read_shapes
from ...layers.run import Run


def read_operation(run: Run) -> tuple[Operation, Gazetteer]:
    start, baseline, end = map(run.date, ("OPERATION_START", "BEFORE_START", "OPERATION_END"))
    if start is None:
        raise UserError(f"{run.label('OPERATION_START')} is needed.")
    incidents = read_incidents(run, exact=True)
    recorded = incidents.recorded(baseline, end)
    windows = operation_windows(recorded, start, end, baseline)
    needed = incidents.times >= needed_from(recorded, windows)
    incidents = incidents.without(~needed, "years before the operation") if needed.any() else incidents
    metres = run.number("BUFFER")
    given = {TREATED: "TREATED"} | ({CONTROL: "CONTROL"} if run.given("CONTROL") else {})
    shapes = {zone: read_shapes(run, run.source(name), 2).shapes for zone, name in given.items()}
    zones = make_zones(shapes[TREATED], shapes.get(CONTROL), metres)
    zone = zone_of(incidents.xy, zones, run.progress)
    for index, name in given.items():
        if not (zone == index).any():
            raise UserError(
                f"0 of {len(zone):,} incidents fall in the {name.lower()} area. Check its polygons ({name}) and the "
                "CRSs."
            )
    if CONTROL in given:
        incidents = incidents.without(zone < 0, "outside the areas and their buffers")
        zone = zone[zone >= 0]
        if shapely.distance(zones[TREATED], zones[CONTROL]) < 2 * metres:
            run.note(
                "The control lies so near the treated area that their buffers meet. Crime that moves there would "
                "overstate the effect.",
                warning=True,
            )
    numbers = period_numbers(incidents.times, recorded.unit)
    if np.isin(numbers[incidents.blank], [*windows.before.numbers, *windows.after.numbers]).any():
        raise UserError(
            "Some counts before or after the operation are blank, which would read as a change. Fill them in."
        )
    kinds = read_categories(run, incidents)
    operation = Operation(
        incidents=incidents.checked(kinds),
        start=start,
        zones=zones,
        zone=zone,
        recorded=recorded,
        windows=windows,
        sensitive=None if kinds is None else sensitive_names(run, kinds.names),
    )
    return operation, incidents.gazetteer
