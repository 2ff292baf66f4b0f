"""The panel and settings of `bayesiantrend`."""

from dataclasses import replace

import numpy as np

from ...core.errors import UserError
from ...core.methods.bayes.covariates import measured_covariates
from ...core.methods.bayes.design import Design, require_size
from ...core.methods.bayes.late_starts import before_late_starts
from ...core.progress import part
from ...core.records.panel import Panel
from ...layers.areas import Areas
from ...layers.reading.factors import read_factors, read_kinds
from ...layers.reading.incidents import read_incidents
from ...layers.reading.panels import panel_of
from ...layers.run import Run

_MOST_FACTORS, _MOST_SURVEYS = 30, 50


def panel(run: Run) -> tuple[Panel, Areas]:
    incidents = read_incidents(run, periods="complete", places="areas")
    require_size(len(incidents.areas), incidents.periods)  # before any neighbours are found
    found, areas = panel_of(run, incidents, unknown_counts=True)
    if areas.cells is not None:
        found = _from_their_starts(run, found, areas)
    kind_field, date_field = run.field("KIND_FIELD"), run.text("FACTOR_DATE_FIELD").strip()
    if run.given("FACTORS") or run.given("LAND_USE"):
        areas.require_metres()
    factors = read_factors(run, date_field=date_field)
    if run.given("LAND_USE"):
        factors += read_kinds(run, run.source("LAND_USE"), kind_field, date_field=date_field)
    if date_field and all(factor.dates is None for factor in factors):
        raise UserError(f'No layer of FACTORS or LAND_USE has a field "{date_field}" (FACTOR_DATE_FIELD).')
    dates = max((len(factor.surveys) for factor in factors if factor.surveys is not None), default=1)
    if len(factors) > _MOST_FACTORS or dates > _MOST_SURVEYS:
        raise UserError(
            f"The layers give {len(factors):,} explanatory values at {dates:,} dates, over the limit of "
            f"{_MOST_FACTORS} values and {_MOST_SURVEYS} dates. Choose a KIND_FIELD of broad classes, and a "
            "FACTOR_DATE_FIELD that holds the year of each survey."
        )
    if factors:
        found = replace(found, covariates=measured_covariates(factors, areas.shapes, found, part(run.reading, 0.9, 1)))
    return found, areas


def _from_their_starts(run: Run, panel: Panel, grid: Areas) -> Panel:
    earlier = before_late_starts(panel.counts, panel.periods.days)
    if not earlier.any():
        return panel
    late = np.flatnonzero(earlier.any(axis=1))
    busiest_first = late[np.argsort(-panel.counts[late].sum(axis=1), kind="stable")]
    run.note(
        "Places with next to no incidents for the first year or more, which may be newly covered or newly built: "
        f"{grid.named(busiest_first, 10)}. Their trends are measured from when their incidents began.",
        warning=True,
    )
    return replace(panel, unknown=earlier if panel.unknown is None else earlier | panel.unknown)


def note_left_out(run: Run, design: Design) -> None:
    for name, reason in design.refused.items():
        run.note(f'The effect of "{name}" cannot be estimated and is NULL, as {reason}.', warning=True)
    if blank := int((~design.known[design.usable]).sum()):
        run.note(f"Unknown counts, whose risk is predicted from the rest: {blank:,}.")
