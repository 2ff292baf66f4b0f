"""A table in PostgreSQL is written under another name, and takes the old one's place in one transaction."""

import uuid
from contextlib import suppress

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsDataSourceUri,
    QgsFeatureSink,
    QgsFields,
    QgsProviderConnectionException,
    QgsProviderRegistry,
    QgsVectorLayerExporter,
)

from ..sql import quoted_name
from .features import without_aliases

_PREFIXES = ("postgis:", "postgres://", "postgres:")


def postgres_table(destination: str) -> QgsDataSourceUri | None:
    """The table that an output names, if it is one in PostgreSQL."""
    prefix = next((prefix for prefix in _PREFIXES if destination.startswith(prefix)), None)
    return None if prefix is None else QgsDataSourceUri(destination.removeprefix(prefix))


class DraftTable:
    """The new table, until it is whole."""

    def __init__(self, target: QgsDataSourceUri) -> None:
        self.target = target
        self._name = f"crimedynamics_{uuid.uuid4().hex[:12]}"

    def open(self, fields: QgsFields, kind: Qgis.WkbType, crs: QgsCoordinateReferenceSystem) -> QgsFeatureSink:
        if kind == Qgis.WkbType.NoGeometry:
            self.target.setGeometryColumn("")
        draft = QgsDataSourceUri(self.target)
        draft.setTable(self._name)
        sink = QgsVectorLayerExporter(draft.uri(False), "postgres", without_aliases(fields), kind, crs)
        if sink.errorCode() != Qgis.VectorExportResult.Success:
            raise OSError(sink.errorMessage())
        return sink

    @property
    def address(self) -> str:
        """The finished table, as Processing names a layer."""
        return f"postgres://{self.target.uri(False)}"

    def commit(self) -> None:
        """The server takes both statements or neither. A view that reads the old table stops it."""
        table = self.target.table()
        self._execute(
            f"DROP TABLE IF EXISTS {self._in_schema(table)}; "
            f"ALTER TABLE {self._in_schema(self._name)} RENAME TO {quoted_name(table)}"
        )

    def discard(self) -> None:
        with suppress(OSError):
            self._execute(f"DROP TABLE IF EXISTS {self._in_schema(self._name)}")

    def _in_schema(self, table: str) -> str:
        return ".".join(map(quoted_name, filter(None, [self.target.schema(), table])))

    def _execute(self, statements: str) -> None:
        provider = QgsProviderRegistry.instance().providerMetadata("postgres")
        try:
            provider.createConnection(self.target.uri(False), {}).executeSql(statements)
        except QgsProviderConnectionException as error:
            raise OSError(str(error)) from None
