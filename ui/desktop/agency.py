"""The agency's file that this QGIS profile works with. Scripts and models never see it."""

import json
from collections.abc import Mapping
from datetime import date
from itertools import count
from pathlib import Path

from qgis.core import (
    QgsMapLayer,
    QgsPathResolver,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsReadWriteContext,
    QgsSettings,
    QgsVectorLayer,
)

_KEY = "crimedynamics/agency"
_RASTER_PROVIDERS = ("gdal", "wms", "wcs", "arcgismapserver", "postgresraster")


def remembered() -> Path | None:
    text = QgsSettings().value(_KEY, "")
    return Path(text) if text else None


def remember(file: Path | None) -> None:
    QgsSettings().setValue(_KEY, str(file or ""))


def unused(file: Path) -> Path:
    """The same path, or else with the first number that no file has yet."""
    numbered = (file.with_stem(f"{file.stem}_{number}") if number > 1 else file for number in count(1))
    return next(path for path in numbered if not path.exists())


def dated_pdf(file: Path, tool: str) -> Path:
    """Beside the agency's file. One that was handed out earlier today is not replaced."""
    return unused(file.with_name(f"{file.stem}_{tool}_{date.today().isoformat()}.pdf"))


def open_stored(stored: Mapping[str, str]) -> QgsMapLayer | None:
    """A layer as the agency's file names it; None if it is no longer there."""
    provider = stored.get("provider", "ogr")
    kind = QgsRasterLayer if provider in _RASTER_PROVIDERS else QgsVectorLayer
    layer = kind(stored["source"], stored.get("title", ""), provider)
    if attribution := stored.get("attribution"):
        layer.serverProperties().setAttribution(attribution)
    return layer if layer.isValid() else None


def records_layer(file: Path) -> QgsVectorLayer | None:
    """The incidents, as they were last taken in. None if the file is faulty: a run then says what is wrong."""
    try:
        document = json.loads(file.read_text(encoding="utf-8-sig"))
        if "exports" in document:
            package = (file.parent / document["exports"]["imported"]).resolve()
            return open_stored({"source": f"{package}|layername=incidents", "title": "Incidents"})
        stored, context = document["layer"], QgsReadWriteContext()
        context.setPathResolver(QgsPathResolver(str(file)))
        source = QgsProviderRegistry.instance().relativeToAbsoluteUri(
            stored.get("provider", "ogr"), stored["source"], context
        )
        return open_stored(stored | {"source": source})
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None
