"""Take in a source of exports, unless a GeoPackage already holds just that."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ....core.errors import UserError, quoted
from ....core.methods.prepare.ledger import Ledger, loss_of_rows
from ....core.progress import Progress, part
from ....layers.reading.projection import Crs
from ....layers.run import Run
from ....layers.writing.destinations import plan_destinations
from ....layers.writing.styling import stage_style
from ....layers.writing.transaction import Transaction
from ....layers.writing.vector_files import stage_layer
from .files import may_matter, paths_in
from .request import Request
from .stored import Earlier, Manifest, earlier_import, rows_by_day

if TYPE_CHECKING:  # it needs pandas, which a run with nothing new must not wait for
    from ....core.methods.prepare.import_incidents import Imported


@dataclass(frozen=True)
class Target:
    """A table of a GeoPackage."""

    path: Path
    table: str


@dataclass(frozen=True, kw_only=True)
class Intake:
    """A new import, not yet written."""

    imported: "Imported"
    crs: Crs
    manifest: Manifest


def target_of(run: Run) -> Target | None:
    """The tool's OUTPUT, if it is in a GeoPackage."""
    output = plan_destinations(run).get("OUTPUT")
    if output is None or output.path is None or output.path.suffix.lower() != ".gpkg":
        return None
    return Target(output.path, output.table)


def current_ledger(request: Request, target: Target, outputs: Sequence[Path] = ()) -> Ledger | None:
    """The target's ledger, if it was made with these settings from the files as they are now. No export is opened."""
    earlier = earlier_import(target.path, target.table)
    if earlier is None or (manifest := earlier.manifest) is None or earlier.rows != manifest.ledger.kept:
        return None
    is_current = request.settings in (manifest.settings, manifest.pinned_settings) and manifest.stamps == _stamps(
        request, [target.path, *outputs]
    )
    return manifest.ledger if is_current else None


def take_in(run: Run, request: Request, target: Target | None, progress: Progress) -> Intake:
    """Read every export. It stops rather than lose rows that the `target` holds from an earlier import."""
    from .exports import Reading

    outputs = [*run.output_paths, *([target.path.resolve()] if target else [])]
    stamps = _stamps(request, outputs)  # first, so that a file that changes meanwhile is read again next time
    imported, crs = Reading(run, request, outputs).imported(progress)
    manifest = Manifest(
        settings=request.settings,
        pinned_settings=request.pinned(imported.ledger).settings,
        stamps=stamps,
        ledger=imported.ledger,
    )
    intake = Intake(imported=imported, crs=crs, manifest=manifest)
    if target and (earlier := earlier_import(target.path, target.table)):
        _check_for_loss(run, request, target, earlier, intake)
    return intake


def refresh(run: Run, request: Request, target: Target, progress: Progress) -> Ledger:
    """Bring the target up to date with the exports, at once, before another tool reads it.

    The `run` may be any tool's: it only takes the log. With nothing new, no export is opened and nothing is written.
    """
    if (ledger := current_ledger(request, target, run.output_paths)) is not None:
        return ledger
    from ..layers import incidents

    intake = take_in(run, request, target, part(progress, 0, 0.5))
    tell(run, intake.imported.ledger)
    layer = incidents(intake.imported, intake.crs, intake.manifest.as_metadata())
    transaction, name = Transaction(run), "AGENCY"
    try:
        with transaction.writing(name):
            stage = transaction.stage(name, target.path)
            stage_layer(run, layer, stage, target.table, part(progress, 0.5, 1))
            stage_style(stage, target.table, layer)
        transaction.commit()
    finally:
        transaction.discard()
    return intake.imported.ledger


def tell(run: Run, ledger: Ledger) -> None:
    """Log what was chosen, each file's balance, and anything odd."""
    for sentence in ledger.notes:
        run.note(sentence)
    for balance in ledger.balances:
        run.feedback.pushInfo(balance.sentence)
    for sentence in ledger.warnings:
        run.note(sentence, warning=True)


def _stamps(request: Request, outputs: Sequence[Path]) -> dict[str, str]:
    if not request.source.exists():
        raise UserError(f'The file, zip or folder (SOURCE) does not exist: "{request.source.name}".')
    ours = {Path(f"{path.resolve()}{ending}") for path in outputs for ending in ("", "-wal", "-journal")}
    paths = {name: path for name, path in paths_in(request.source).items() if may_matter(name)}
    return {name: _stamp(path) for name, path in paths.items() if path.resolve() not in ours}


def _stamp(path: Path) -> str:
    states = [file.stat() for file in (path.iterdir() if path.is_dir() else [path]) if file.exists()]
    return f"{sum(state.st_size for state in states)} {max((state.st_mtime_ns for state in states), default=0)}"


def _check_for_loss(run: Run, request: Request, target: Target, earlier: Earlier, intake: Intake) -> None:
    """The GeoPackage may be the only copy of exports that were since taken out of the folder, or overwritten."""
    gone, at_stake = [], None
    if earlier.manifest is not None:
        read_now = {
            (balance.name, intake.manifest.stamps.get(balance.file)) for balance in intake.manifest.ledger.balances
        }
        stamps = earlier.manifest.stamps
        gone = [each for each in earlier.manifest.ledger.balances if (each.name, stamps.get(each.file)) not in read_now]
        at_stake = sum(balance.kept for balance in gone)
        if not at_stake:
            return
    loss = loss_of_rows(rows_by_day(target.path, target.table), intake.imported.by_day, at_stake)
    if loss is None:
        return
    sentence = f'"{target.path.name}" holds rows that the exports no longer have: {loss.rows:,}, dated {loss.dates}.'
    if gone:
        sentence += f" Gone or changed since the last import: {quoted(balance.name for balance in gone)}."
    if loss.is_serious and request.source.is_dir() and not request.allow_loss:
        raise UserError(
            f"{sentence} Nothing was changed. Put the old exports back in the folder, or choose a new GeoPackage. To "
            "let those rows go, run once with ALLOW_LOSS."
        )
    run.note(f"{sentence} They are not in the new table.", warning=True)
