"""The parts of an assessment: the five methods, run on each leading offence of data that are read once."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...areas.area_hot_spots.algorithm import AreaHotSpots
from ...areas.area_typology.algorithm import AreaTypology
from ...areas.forecast_counts.algorithm import ForecastCounts
from ...bayes.bayesian_trend.algorithm import BayesianTrend
from ...core.errors import UserError
from ...core.methods.briefing.assessment import leading_offences
from ...core.progress import Progress, stages
from ...core.records.lapses import Lapses
from ...core.records.offences import OffenceGroups
from ...core.space.grid import choose_cell_size
from ...core.time.periods import PER_YEAR, Periods, coarser, day_label, period_numbers
from ...layers.documents import CENSUS_INPUTS, Step, run_step
from ...layers.incidents import IncidentRows
from ...layers.parts import LeftOut, Part
from ...layers.reading.categories import is_about_sensitive_offence, read_offences, read_weights
from ...layers.reading.incidents import describe, read_dated
from ...layers.reading.locations import has_locations
from ...layers.reading.placing import find_lapses, place_incidents
from ...layers.reading.private_rows import privacy_fields
from ...layers.run import Run
from ...markov.spatial_markov.algorithm import SpatialMarkov
from ...stica.stica.algorithm import Stica
from ..shared.read import TRIPS_STEP
from .layers import SECTIONS, Gathered, Outcome, Subject

_YEARS = 6  # older years say little of the next
_DISTRICTS = 80  # about as many cells stand in for areas: a mid-sized city has that many neighbourhoods
_TRAITS = ("COVARIATES", "CENSUS_COVARIATES")
_PRIVATE = "It would place a sexual, domestic or child offence more exactly than in an area."
_YEAR = np.timedelta64(365, "D")


def run_parts(run: Run) -> Gathered:
    run.shared.recent_days = 365 * _YEARS
    # Read first, so that a fault in the input stops the whole run and no part reads the layer again.
    located = has_locations(run.source("INCIDENTS")) or not run.field("AREA_FIELD")
    city = read_dated(run, exact=True, located=located, fields=privacy_fields(run))
    placed = place_incidents(run, city, "points" if located else "areas")
    describe(run, placed)
    lapses = run.shared.lapses = _lapses(run, placed)
    lapsed = placed.areas.names_of(lapses.area) if lapses else []
    run.subject = _heading(run, placed)

    everything = Subject(sensitive=is_about_sensitive_offence(run, placed))
    offences = read_offences(run, placed)
    subjects = (_leading_subjects(run, placed, offences) if offences else []) or [everything]
    if offences and len(offences.groups) == 1:
        everything = subjects[0]
    asked = [name for name in SECTIONS if name in run.choices("PARTS")]
    jobs = [(name, subject) for subject in subjects for name in asked if SECTIONS[name].by_offence]
    # A change that all offences share can be too small to show in any one of them.
    jobs += [("trends", everything)] if "trends" in asked and everything not in subjects else []
    jobs += [(name, everything) for name in asked if not SECTIONS[name].by_offence]
    steps = _steps(run, placed)
    outcomes = []
    for (name, subject), progress in stages(jobs, run.progress):
        run.feedback.setProgressText(subject.heading(SECTIONS[name]))
        outcome = _outcome(run, name, steps[name], subject, progress)
        outcomes.append(replace(outcome, pooled=subject not in subjects))
    if not any(outcome.part for outcome in outcomes):
        reasons = [outcome.left_out for outcome in outcomes]
        raise UserError(" ".join(["These data support no part of the assessment.", *reasons[:1]]))
    return Gathered(subjects=subjects, outcomes=outcomes, placed=placed, lapsed=lapsed, data_notes=list(run.notes))


def _lapses(run: Run, placed: IncidentRows) -> Lapses | None:
    """Within the recorded span, or a few older rows would make every other area look newly covered."""
    counted = (placed.area >= 0) & (placed.recorded().locate(placed.times) >= 0)
    return find_lapses(run, placed.take(counted)) if counted.any() else None


def _has_areas(run: Run) -> bool:
    return run.given("AREAS") or bool(run.field("AREA_FIELD"))


def _steps(run: Run, placed: IncidentRows) -> dict[str, Step | LeftOut]:
    # A yearly plan is made for districts, so the small cells that the tools would choose are of no use to it.
    cells: dict[str, Any] = {}
    if not _has_areas(run) and not run.given("CELL_SIZE"):
        x, y = placed.xy.T
        cells["CELL_SIZE"] = choose_cell_size(x, y, incidents=5 * _DISTRICTS, periods=1, shape="square")
    unit = placed.resolution if placed.resolution == "week" or coarser(placed.resolution, "month") else "month"
    next_year = {"PERIOD": unit, "HORIZON": round(PER_YEAR[unit]), "TEST_PERIODS": 6}
    zones = {"CLUSTERS": "4", "RESAMPLES": 0, "CYCLE": "week" if placed.has_hours else "none"}
    latest = {"PERIOD": "quarter" if unit == "month" else unit}
    # Zones and spread are finer than any beat, so they go by the incidents' points where there are any.
    by_points = ("CELL_SIZE", "AREA_FIELD") if placed.table_xy else ("CELL_SIZE",)
    no_areas = LeftOut(f"It needs {run.label('AREAS')}, which was not given.")
    no_traits = LeftOut(f"It needs {run.label('COVARIATES')}, such as census values, and none was given.")
    return {
        "trends": Step(BayesianTrend, without=_TRAITS, settings=cells),
        "rhythms": Step(Stica, without=by_points, settings=zones),
        "spread": Step(SpatialMarkov, on_grid=True, without=(*CENSUS_INPUTS, *by_points), settings={"SIMULATIONS": 0}),
        "forecast": Step(ForecastCounts, without=(*CENSUS_INPUTS, *_TRAITS), settings=cells | next_year),
        "area types": Step(AreaTypology, without=("PERIOD",)) if any(map(run.given, _TRAITS)) else no_traits,
        "high rates": Step(AreaHotSpots, settings=latest) if _has_areas(run) else no_areas,
        "trips": TRIPS_STEP,
    }


def _outcome(run: Run, name: str, step: Step | LeftOut, subject: Subject, progress: Progress) -> Outcome:
    city_only = subject.sensitive and not _has_areas(run)
    if subject.sensitive and (name in ("rhythms", "spread") or (city_only and name == "trends")):
        step = LeftOut(_PRIVATE)
    if isinstance(step, Step) and subject.since is not None:
        step = replace(step, settings={**step.settings, "START": str(subject.since)})
    offence = subject.group if SECTIONS[name].by_offence else ""
    found = run_step(run, step, progress, offence=offence) if isinstance(step, Step) else step
    if isinstance(found, Part):
        return Outcome(name=name, subject=subject, part=found, city_only=city_only)
    run.feedback.pushInfo(f"{subject.heading(SECTIONS[name])}: left out. {found.reason}")
    return Outcome(name=name, subject=subject, left_out=found.reason)


def _leading_subjects(run: Run, placed: IncidentRows, offences: OffenceGroups) -> list[Subject]:
    codes, groups = offences.labels.codes, len(offences.groups)
    recent = placed.times > placed.times.max() - _YEAR
    last_year = np.bincount(codes[recent], placed.counts[recent], groups)
    harm = offences.harm
    if run.field("WEIGHT_FIELD") and (weights := read_weights(run, placed)) is not None:
        harm = np.bincount(codes, weights * placed.counts, groups) / np.maximum(
            np.bincount(codes, placed.counts, groups), 1
        )

    subjects = []
    for at in leading_offences(offences, last_year, harm):
        group, since = offences.groups[at], offences.groups[at].relabelled_on
        if since is not None and since <= placed.times.min():
            since = None
        subjects.append(Subject(group=group.group, harm=float(harm[at]), sensitive=group.sensitive, since=since))
        if since is not None:
            run.note(f"{subjects[-1].name} is assessed from {day_label(since)}, when its labels changed.")
    return subjects


def _heading(run: Run, placed: IncidentRows) -> str:
    """The span that the assessment is of. The agency's name stands above it."""
    recorded = placed.recorded()
    days = recorded.starts[[0, -1]] if len(recorded) else np.array([placed.times.min(), placed.times.max()])
    unit = placed.resolution if coarser(placed.resolution, "month") else "month"
    span = Periods(unit, period_numbers(days, unit)).span
    return f"{span}. Selected incidents only: see the settings" if run.given("FILTER") else span
