"""Input layers as they stood when the run began. The user may edit or remove a layer while the run goes on."""

import re
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsDataSourceUri,
    QgsExpression,
    QgsExpressionContext,
    QgsFeature,
    QgsFeatureRequest,
    QgsFields,
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterMultipleLayers,
    QgsProviderConnectionException,
    QgsProviderRegistry,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
)

from ..core.errors import without_secrets
from .parameters import is_blank, label_of
from .sql import select

_DIMENSIONS = {Qgis.GeometryType.Point: 0, Qgis.GeometryType.Line: 1, Qgis.GeometryType.Polygon: 2}


@dataclass(frozen=True)
class StoredIn:
    """Where a layer's file is."""

    path: Path
    table: str | int  # its name, or else its position
    gdal_path: str  # with the prefix of a zipped file
    options: tuple[str, ...]
    whole: bool  # False where the layer shows only one kind of geometry


def stored_in(layer: QgsMapLayer) -> StoredIn | None:
    uri = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
    if not uri.get("path"):
        return None
    return StoredIn(
        Path(uri["path"]),
        uri.get("layerName") or uri.get("layerId") or 0,
        (uri.get("vsiPrefix") or "") + uri["path"] + (uri.get("vsiSuffix") or ""),
        tuple(uri.get("openOptions") or ()),
        not uri.get("geometryType"),
    )


def _database_table(layer: QgsVectorLayer) -> QgsDataSourceUri | None:
    """Where a layer is in PostgreSQL, whether QGIS reads it itself or through OGR."""
    if layer.providerType() == "postgres":
        return QgsDataSourceUri(layer.source())
    if layer.providerType() != "ogr" or not layer.source().startswith("PG:"):
        return None
    uri = QgsDataSourceUri(layer.source().removeprefix("PG:").partition("|")[0])
    named = re.search(r"(?:\|layername|\btables)=([^|\s(]+)", layer.source())
    schema, _, table = (named[1] if named else "").rpartition(".")
    uri.setDataSource(schema, table, "")
    return uri


class Source:
    """A vector layer's rows, with the selection, filter and unsaved edits that the user sees."""

    def __init__(
        self,
        layer: QgsVectorLayer,
        label: str,
        scope: QgsExpressionContext,
        choice: QgsProcessingFeatureSourceDefinition | None = None,
    ) -> None:
        self.title = without_secrets(layer.name())
        self.uri: str = layer.source()
        self.provider: str = layer.providerType()
        self.layer_id: str = layer.id()
        self.label = label  # its parameter, as a message names it
        self.fields = QgsFields(layer.fields())
        self.names: list[str] = self.fields.names()
        self.key_fields = [self.names[position] for position in layer.primaryKeyAttributes()]
        self.crs = QgsCoordinateReferenceSystem(layer.crs())
        self.wkb_type = layer.wkbType()
        self.has_geometry: bool = self.wkb_type != Qgis.WkbType.NoGeometry
        self.dimension = _DIMENSIONS.get(layer.geometryType(), -1)
        self.storage: str = layer.storageType() if layer.providerType() == "ogr" else layer.providerType()
        self.encoding: str = layer.dataProvider().encoding()
        self.file = stored_in(layer)
        self.in_database = _database_table(layer)
        self.joined_files = [stored_in(join.joinLayer()) for join in layer.vectorJoins() if join.joinLayer()]
        self.is_edited: bool = layer.isModified()
        self.as_stored = not self.is_edited and not layer.subsetString()
        # Counting a CSV would read it once more.
        self.stated_rows: int | None = None if self.storage == "CSV" else layer.featureCount()
        self.scope = QgsExpressionContext(scope)
        self.scope.appendScope(layer.createExpressionContextScope())
        self.first_id: tuple[str, int] | None = None  # the key field, and its least value that is read
        self._store = QgsVectorLayerFeatureSource(layer)
        self._selected = layer.selectedFeatureIds() if choice and choice.selectedFeaturesOnly else None
        self._expression = choice.filterExpression if choice else ""
        self._limit = choice.featureLimit if choice and choice.featureLimit >= 0 else None

    def field_called(self, *names: str) -> str:
        """The field with the first of these names that the layer has, in any case; or an empty string."""
        spelled = {field.strip().casefold(): field for field in reversed(self.names)}
        return next((spelled[name.casefold()] for name in names if name.casefold() in spelled), "")

    def from_id(self, key: str, first: int) -> "Source":
        later = copy(self)
        later.first_id = key, first
        return later

    @property
    def id_filter(self) -> str:
        """As SQL, which is also a QGIS expression."""
        return f"{QgsExpression.quotedColumnRef(self.first_id[0])} >= {self.first_id[1]}" if self.first_id else ""

    def rows_passed_over(self, read: int) -> int:
        return (self.stated_rows or read) - read if self.first_id else 0

    @cached_property
    def chosen_ids(self) -> list[int] | None:
        """The features that the run is confined to; None for all."""
        if self._selected is None and not self._expression and self._limit is None:
            return None
        ids: Iterable[int] = sorted(self._selected or ())
        if self._selected is None or self._expression:
            request = self._request((), geometry=False).setExpressionContext(self.scope)
            if self._expression:
                request.setFilterExpression(self._expression)
            ids = (feature.id() for feature in self._store.getFeatures(request))
            if self._selected is not None:
                ids = filter(set(self._selected).__contains__, ids)
        return list(islice(ids, self._limit))

    @cached_property
    def has_shapes(self) -> bool:
        """Whether any row has one. The import of exports with no coordinates is a layer of points with none."""
        if not self.has_geometry:
            return False
        rows = chain(self.features((), ids=self.first_ids(1)), self.features(()) if self.chosen_ids else ())
        return self.stated_rows == 0 or any(not row.geometry().isEmpty() for row in rows)

    def first_ids(self, most: int) -> list[int] | None:
        """For a sample. QGIS takes long over a request for all the ids of a large selection."""
        return None if self.chosen_ids is None else self.chosen_ids[:most]

    def features(
        self,
        fields: Iterable[str] | None = None,
        *,
        geometry: bool = True,
        ids: list[int] | None = None,
        where: str = "",
    ) -> Iterator[QgsFeature]:
        """With all fields unless some are named. Each feature is valid only until the next.

        `ids`, or else an expression as `where`, takes the place of the run's own choice of rows.
        """
        request = self._request(self.names if fields is None else fields, geometry)
        if where:
            request.setFilterExpression(where)
        elif ids is not None or self.chosen_ids is not None:
            request.setFilterFids(self.chosen_ids if ids is None else ids)
        elif self.first_id:
            request.setFilterExpression(self.id_filter)
        # One feature is filled again and again: making one for each row takes twice as long.
        iterator, feature = self._store.getFeatures(request), QgsFeature()
        while iterator.nextFeature(feature):
            yield feature

    def texts(self, field: str, ids: list[int]) -> list[str]:
        """One field of a few features, for when it is not worth reading for all."""
        values = {feature.id(): feature[field] for feature in self.features([field], geometry=False, ids=ids)}
        return ["" if is_blank(values.get(key)) else str(values[key]).removesuffix(".0") for key in ids]

    def database_fault(self) -> str:
        """Why the database cannot count the rows, if it cannot. QGIS itself just stops giving them."""
        if (uri := self.in_database) is None or self.storage != "postgres":
            return ""
        table = f"{uri.table()} AS rows" if uri.table().startswith("(") else uri.quotedTablename()
        try:
            connection = (
                QgsProviderRegistry.instance().providerMetadata("postgres").createConnection(uri.uri(False), {})
            )
            connection.executeSql(select("count(*)", table, uri.sql()))
        except QgsProviderConnectionException as error:
            reason = re.search(r":  (.+)", str(error))  # PostgreSQL's own words follow its ERROR
            return reason[1] if reason else str(error)
        return ""

    def close(self) -> None:
        self._store = self.scope = None

    def _request(self, fields: Iterable[str], geometry: bool) -> QgsFeatureRequest:
        request = QgsFeatureRequest()
        if not geometry:
            request.setFlags(Qgis.FeatureRequestFlag.NoGeometry)
        # QGIS leaves the other fields out by name, which blanks a field that shares its name with one of them.
        if self.storage == "CSV" or len({name.casefold() for name in self.names}) < len(self.names):
            return request
        return request.setSubsetOfAttributes(list(fields), self.fields)


class Picture:
    """Any layer, with its style: a raster to measure, or a backdrop to draw."""

    def __init__(self, layer: QgsMapLayer, label: str) -> None:
        self.title = without_secrets(layer.name())
        self.label = label
        self.crs = QgsCoordinateReferenceSystem(layer.crs())
        self.file = stored_in(layer)
        self.raster_path: str = layer.source() if layer.providerType() == "gdal" else ""
        self.uri: str = layer.source()
        self.provider: str = layer.providerType()
        self.attribution: str = layer.serverProperties().attribution() or "; ".join(layer.metadata().rights())
        self.is_remote = self.file is None and layer.providerType() != "memory"
        self.layer = layer.clone()
        self.layer.moveToThread(None)  # so that the thread that draws it can take it

    def close(self) -> None:
        self.layer = None


Sources = dict[str, list[Source | Picture | None]]  # by parameter; None for a layer that did not open


def open_sources(algorithm: QgsProcessingAlgorithm, values: dict[str, Any], context: QgsProcessingContext) -> Sources:
    """Call on the thread that owns the layers."""
    scope, sources = algorithm.createExpressionContext(values, context), Sources()
    for parameter in algorithm.parameterDefinitions():
        name, value, label = parameter.name(), values.get(parameter.name()), label_of(parameter)
        if is_blank(value):
            continue
        if isinstance(parameter, QgsProcessingParameterFeatureSource):
            choice = value if isinstance(value, QgsProcessingFeatureSourceDefinition) else None
            layer = algorithm.parameterAsVectorLayer({name: choice.source if choice else value}, name, context)
            sources[name] = [Source(layer, label, scope, choice) if layer is not None and layer.isValid() else None]
        elif isinstance(parameter, QgsProcessingParameterMultipleLayers):
            layers = algorithm.parameterAsLayerList(values, name, context)
            sources[name] = [
                Source(layer, label, scope)
                if isinstance(layer, QgsVectorLayer) and name != "BACKDROP"
                else Picture(layer, label)
                for layer in layers
            ]
            sources[name] += [None] * ((len(value) if isinstance(value, list) else 1) - len(layers))
    return sources
