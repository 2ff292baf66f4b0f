"""The output PREVIEW: what the set-up window shows, as JSON. Its paths are absolute."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ....core.errors import UserError
from ....core.methods.prepare.import_incidents.columns import Table
from ....core.methods.prepare.import_incidents.layouts import spelled_alike
from ....core.methods.prepare.import_incidents.own_results import own_results
from ....core.progress import stages
from ....core.records.agency import Exports, StoredLayer, to_document
from ....core.records.roles import Sample, guess_roles
from ....filling import give_layer
from ....layers.reading.guessing import sample_of
from ....layers.reading.offence_table import usual_offences
from ....layers.reading.projection import WGS84, Crs, transform
from ....layers.results import Document
from ....layers.run import Run
from ....prepare.import_incidents.read.exports import Reading
from ....prepare.import_incidents.read.request import Request
from ....prepare.import_incidents.read.tables import sheets_of
from ..layers import SetUp
from .earlier import earlier_agency

_SAMPLE_ROWS, _MOST_POINTS = 4, 5000


def first_look(run: Run) -> Document:
    """The files and some of their rows. What cannot be read is told in it, so that the user can mend that."""
    earlier = earlier_agency(run)
    look: dict[str, Any] = {"agency": to_document(earlier) if earlier else {}, "files": [], "tables": [], "guess": {}}
    try:
        samples = _samples(run, earlier.records if earlier else None, look["files"])
    except UserError as error:
        return _document(look | {"fault": str(error)})
    look["tables"] = [{"name": name, "columns": _some_rows(sample)} for name, sample in samples.items()]
    if samples:
        look["guess"] = asdict(guess_roles(next(iter(samples.values())), usual_offences().recognise))
    return _document(look)


def _samples(run: Run, kept: Exports | StoredLayer | None, files: list[dict[str, Any]]) -> dict[str, Sample]:
    """By table, the largest first. Each file is added to `files`, with its rows or its fault."""
    if not run.given("SOURCE") and not run.given("INCIDENTS") and isinstance(kept, StoredLayer):
        give_layer(run, "INCIDENTS", kept)
    if run.given("INCIDENTS"):
        return {run.source("INCIDENTS").title: sample_of(run.source("INCIDENTS"))}
    if not (named := run.text("SOURCE") or (kept.source if kept else "")):
        raise UserError(f"Give your records, as {run.label('SOURCE')} or as {run.label('INCIDENTS')}.")
    source = Path(named).resolve()
    if not source.exists():
        raise UserError(f'The file, zip or folder (SOURCE) does not exist: "{source.name}".')
    settings = {**(kept.settings if isinstance(kept, Exports) else {}), **Request.of(run).texts}
    request = Request(source=source, files=settings.get("files", ""), encoding=settings.get("encoding", ""))
    tables: list[Table] = []
    for file, progress in stages(Reading(run, request, ()).files(), run.progress):
        try:
            sheets = sheets_of(file, request.encoding, progress, skip_ours=source.is_dir())
        except UserError as error:
            files.append({"name": file.name, "rows": 0, "fault": str(error)})
            continue
        if own := [sheet.table for sheet in sheets if len(sheet.table)]:
            files.append({"name": file.name, "rows": sum(map(len, own)), "fault": ""})
            tables += own
    results = own_results(tables)
    tables = [table for table in tables if table.name not in results]
    return {table.name: table.sample for table in sorted(spelled_alike(tables, ()), key=len, reverse=True)}


def _some_rows(sample: Sample) -> dict[str, Sequence[str]]:
    """The same rows of each column, spread over the sample."""
    return {name: values[:: max(len(values) // _SAMPLE_ROWS, 1)][:_SAMPLE_ROWS] for name, values in sample.items()}


def preview(run: Run, found: SetUp, summary: str) -> Document:
    some = found.points[:: 1 + len(found.points) // _MOST_POINTS]
    degrees = transform(run, some, run.shared.crs, Crs(WGS84)) if len(some) else some
    return _document(
        {
            "summary": summary,
            "agency": to_document(found.agency),
            "tables_read": [balance.name for balance in found.ledger.balances] if found.ledger else [],
            "columns": found.columns,
            "label_rows": found.label_rows,
            "unrecognised": found.unrecognised,
            "located": len(found.points),
            "points": degrees[np.isfinite(degrees).all(axis=1)].round(4).tolist(),
        }
    )


def _document(content: Mapping[str, Any]) -> Document:
    return Document(json.dumps(content, ensure_ascii=False).encode(errors="replace"))
