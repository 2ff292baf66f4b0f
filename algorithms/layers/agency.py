"""The agency's file on disk. Its paths are relative there, and absolute once it is read."""

import json
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from qgis.core import (
    QgsMapLayer,
    QgsPathResolver,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsReadWriteContext,
    QgsVectorLayer,
)

from ..core.errors import UserError
from ..core.records.agency import Agency, Exports, StoredLayer, from_document, to_document

_MOST_BYTES = 20_000_000  # far beyond a table of 1,000 labels, and short of an export chosen by mistake
_RASTER_PROVIDERS = ("gdal", "wms", "wcs", "arcgismapserver", "postgresraster")


def read_agency(path: Path) -> Agency:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise UserError("it is too large to be one")
        agency = from_document(json.loads(path.read_text(encoding="utf-8-sig")))
    except json.JSONDecodeError as error:
        why = f"it is damaged at line {error.lineno} ({error.msg}). Mend it, or set up the agency again"
    except UnicodeError:
        why = "it is not text in UTF-8. Save it as that, or set up the agency again"
    except OSError as error:
        why = error.strerror or str(error)
    except UserError as error:
        why = str(error)
    else:
        folder = path.resolve().parent
        return _with_paths(
            agency, lambda name: os.path.normpath(folder / name), _resolver(path, "relativeToAbsoluteUri")
        )
    raise UserError(f'The agency\'s file (AGENCY) "{path.name}" cannot be used: {why}.')


def agency_bytes(agency: Agency, path: Path) -> bytes:
    """The content of its file at `path`."""

    def relative(name: str) -> str:
        on_another_drive = Path(name).anchor != path.anchor
        return Path(name if on_another_drive else os.path.relpath(name, path.parent)).as_posix()

    stored = _with_paths(agency, relative, _resolver(path, "absoluteToRelativeUri"))
    return (json.dumps(to_document(stored), ensure_ascii=False, indent=2) + "\n").encode(errors="replace")


def _resolver(path: Path, way: str) -> Callable[[StoredLayer], StoredLayer]:
    """Only a layer's provider knows which part of its source is a path."""
    context = QgsReadWriteContext()
    context.setPathResolver(QgsPathResolver(str(path.resolve())))
    convert = getattr(QgsProviderRegistry.instance(), way)
    return lambda layer: replace(layer, source=convert(layer.provider, layer.source, context))


def _with_paths(
    agency: Agency, of_file: Callable[[str], str], of_layer: Callable[[StoredLayer], StoredLayer]
) -> Agency:
    records = agency.records
    if isinstance(records, Exports):
        records = replace(records, source=of_file(records.source), imported=of_file(records.imported))
    else:
        records = of_layer(records)
    return replace(
        agency,
        records=records,
        areas=agency.areas and of_layer(agency.areas),
        streets=agency.streets and of_layer(agency.streets),
        backdrop=[of_layer(layer) for layer in agency.backdrop],
        style=replace(agency.style, logo=agency.style.logo and of_file(agency.style.logo)),
    )


def open_layer(stored: StoredLayer) -> QgsMapLayer | None:
    """None if it is no longer there."""
    kind = QgsRasterLayer if stored.provider in _RASTER_PROVIDERS else QgsVectorLayer
    layer = kind(stored.source, stored.title, stored.provider)
    if stored.attribution:
        layer.serverProperties().setAttribution(stored.attribution)
    return layer if layer.isValid() else None
