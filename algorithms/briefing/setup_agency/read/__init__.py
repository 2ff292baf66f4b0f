"""The set-up's inputs as an agency. A value that is given goes first, then the earlier file's, and then the guess."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ....core.errors import UserError, known
from ....core.house_style import HouseStyle, following
from ....core.methods.briefing.setup_agency import check_records, usual_style
from ....core.records.agency import Agency, StoredLayer
from ....core.records.offences import BLANK
from ....core.records.values import Labels
from ....core.time.periods import WEEKDAYS, Periods, period_numbers
from ....filling import give_layer
from ....layers.agency import agency_bytes
from ....layers.incidents import IncidentRows
from ....layers.reading.guessing import sample_of
from ....layers.reading.incidents import describe, read_dated
from ....layers.reading.locations import has_locations, points_of
from ....layers.reading.placing import find_lapses, place_incidents
from ....layers.reading.projection import WGS84, Crs, transform
from ....layers.reading.times import first_points
from ....layers.results import Document
from ....layers.run import Run
from ..layers import SetUp
from .earlier import earlier_agency
from .offences import offence_table
from .records import read_records, stored_layer

_MOST_CODES, _MOST_CHECKED_COLUMNS = 60, 30  # distinct values in a sample; columns


def set_up(run: Run) -> SetUp:
    earlier = earlier_agency(run)
    records = read_records(run, earlier)
    roles, source = records.roles, run.source("INCIDENTS")
    areas, streets, backdrop = _maps(run, earlier)
    located = has_locations(source)
    checked_columns = _coded_columns(run, exclude=[*roles.date, *roles.end, *roles.reported, roles.offence, roles.beat])

    # The style decides how the reader's notes are worded, and is guessed from where the first rows lie.
    style = _style(run, earlier, _first_guess(run) if located else HouseStyle())
    with following(style):
        dated = read_dated(run, exact=True, located=located, fields=[*checked_columns, roles.offence, roles.beat])
        describe(run, dated)
        recorded, every_row = dated.recorded(), dated
        if len(recorded) and (kept := dated.times >= recorded.starts[0].astype("datetime64[M]")).any():
            dated = dated.take(kept)
        if areas is None or not located:
            run.parameters["AREA_FIELD"] = roles.beat
        placed = place_incidents(run, dated, "points" if located else "areas") if located or roles.beat else None
        has_areas = placed is not None and placed.has_areas
        lapses = find_lapses(run, known(placed)) if has_areas else None
        offences = offence_table(run, every_row, roles.offence, earlier)
    check = check_records(
        dated.times,
        xy=points_of(run, dated.table).xy[dated.rows] if located else None,
        in_area=np.isin(dated.rows, known(placed).rows[known(placed).area >= 0]) if has_areas else None,
        reported=dated.reported,
        columns={name: _with_blank(dated, name) for name in checked_columns},
    )
    agency = Agency(
        records=records.stored,
        roles=roles,
        known_columns=source.names,
        date_format="" if records.ledger else run.text("DATE_FORMAT"),
        offences=offences.table,
        weighs_by_harm=bool(earlier and earlier.weighs_by_harm),
        areas=areas,
        streets=streets,
        backdrop=backdrop,
        style=style,
    )
    run.subject = "What was guessed, and the check of the records"
    return SetUp(
        agency=agency,
        check=check,
        older_rows=len(every_row) - len(dated),
        ledger=records.ledger,
        columns=records.columns,
        label_rows=offences.rows,
        unrecognised=offences.unrecognised,
        label_changes=offences.changes,
        gaps=_whole_months_missing(recorded, check.months),
        area_names=known(placed).areas.names[:] if has_areas else [],
        lapses=lapses,
        points=known(placed).xy if located else np.zeros((0, 2)),
        zone_doubt=dated.calendar.zone_doubt,
    )


def agency_file(run: Run, agency: Agency) -> Document:
    return Document(agency_bytes(agency, known(run.destinations["OUTPUT"])))


def _maps(run: Run, earlier: Agency | None) -> tuple[StoredLayer | None, StoredLayer | None, list[StoredLayer]]:
    """The areas, the streets and the backdrop."""
    kept = {"AREAS": earlier.areas, "STREETS": earlier.streets} if earlier else {}
    fields = {
        "AREAS": {"key": "AREA_ID", "name": "AREA_NAME", "population": "POPULATION"},
        "STREETS": {"name": "STREET_NAME"},
    }
    stored: dict[str, StoredLayer] = {}
    for name, parameters in fields.items():
        if not run.given(name) and (layer := kept.get(name)) is not None:
            give_layer(run, name, layer)
            run.parameters |= {
                ours: getattr(layer, theirs) for theirs, ours in parameters.items() if not run.given(ours)
            }
        if run.given(name):
            chosen = {theirs: run.field(ours) for theirs, ours in parameters.items()}
            stored[name] = replace(stored_layer(run, run.source(name)), **chosen)
    backdrop = [stored_layer(run, picture) for picture in run.sources("BACKDROP")]
    return stored.get("AREAS"), stored.get("STREETS"), backdrop or list(earlier.backdrop if earlier else ())


def _coded_columns(run: Run, exclude: list[str]) -> list[str]:
    """Those with few distinct values, in which a change of system shows."""
    sample = sample_of(run.source("INCIDENTS"))
    coded = [name for name, values in sample.items() if 1 < len(set(values)) <= _MOST_CODES and name not in exclude]
    is_of_calendar = ("year", "month", "quarter", "week", "day", "date")
    return [name for name in coded if not any(word in name.casefold() for word in is_of_calendar)][
        :_MOST_CHECKED_COLUMNS
    ]


def _with_blank(incidents: IncidentRows, field: str) -> Labels:
    found = incidents.labels(field)
    return Labels(np.where(found.codes < 0, len(found.names), found.codes), [*found.names, BLANK])


def _whole_months_missing(recorded: Periods, months: Periods) -> Periods:
    if recorded.unit not in ("day", "month"):
        return months[:0]
    covered = period_numbers(recorded.starts, "month")
    inside = (months.numbers > covered.min(initial=10**9)) & (months.numbers < covered.max(initial=0))
    return months[inside & ~np.isin(months.numbers, covered)]


def _first_guess(run: Run) -> HouseStyle:
    if (points := first_points(run, run.source("INCIDENTS"))) is None or not points.crs.isValid():
        return HouseStyle()
    xy = points.xy[np.isfinite(points.xy[:, 0])]
    if not len(xy):
        return HouseStyle()
    return usual_style(*transform(run, np.median(xy, axis=0)[None], points.crs, Crs(WGS84))[0])


def _style(run: Run, earlier: Agency | None, guessed: HouseStyle) -> HouseStyle:
    texts = {name: run.text(name.upper()).strip() for name in ("name", "units", "clock", "dates", "time_zone", "paper")}
    style = replace(earlier.style if earlier else guessed, **{name: text for name, text in texts.items() if text})  # type: ignore[arg-type]
    if run.given("WEEK_ENDS"):
        style = replace(style, week_ends=WEEKDAYS.index(run.text("WEEK_ENDS")))
    if run.given("LOGO"):
        if not (logo := Path(run.text("LOGO"))).is_file():
            raise UserError(f'{run.label("LOGO")} does not exist: "{logo.name}".')
        style = replace(style, logo=str(logo.resolve()))
    return style
