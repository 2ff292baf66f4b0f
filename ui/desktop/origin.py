"""Where a run in the panel came from, so that a finding can lead to another run on the same records."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from qgis.core import (
    QgsFeature,
    QgsFeatureRequest,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingUtils,
    QgsProject,
    QgsVectorLayer,
)

from ..findings import Finding, Report

KINDS_OF_SERIES = ("alert", "chain")
_OF_THE_RECORDS = (
    "AGENCY INCIDENTS DATE_FIELD TIME_FIELD ID_FIELD REPORTED_FIELD TIME_ZONE DATE_FORMAT COUNT_FIELD CATEGORY_FIELD "
    "OFFENCES ADDRESS_FIELD EXACT_ADDRESSES STREETS STREET_NAME BACKDROP AREAS AREA_ID AREA_NAME"
).split()
_OF_THE_QUESTION = ("FILTER", "START", "END")


class Gone(Exception):
    """The records are no longer as the run read them. Its text is for the user."""


@dataclass(frozen=True, kw_only=True)
class Records:
    """The layer of incidents that a run read, whether the caller or the agency's file named it."""

    layer_id: str
    source: str
    provider: str
    rows: int | None  # None where counting them would be slow

    def in_project(self) -> QgsVectorLayer | None:
        project = QgsProject.instance()
        same = (layer for layer in project.mapLayers().values() if layer.source() == self.source)
        return project.mapLayer(self.layer_id) or next(same, None)

    def open(self, *, as_read: bool = True) -> QgsVectorLayer:
        """`as_read`, it must have as many rows as it had, or the run's feature ids may be wrong. Raises `Gone`."""
        layer = self.in_project()
        layer = QgsVectorLayer(self.source, "Incidents", self.provider) if layer is None else layer
        if not layer.isValid() or (as_read and self.rows not in (None, layer.featureCount())):
            raise Gone("The incidents have changed, or are gone, since this run. Run it again first.")
        return layer


@dataclass(kw_only=True)
class Origin:
    tool: str
    values: dict[str, Any]  # as they were given, before the agency's file or the guess filled any
    results: Mapping[str, Any]
    records: Records | None
    written: dict[str, QgsVectorLayer] = field(default_factory=dict)  # copies of a bulletin's layers, by output
    _cases: QgsVectorLayer | None = None
    _kept: dict[int, QgsFeature] = field(default_factory=dict)

    def keep(self, report: Report, context: QgsProcessingContext) -> None:
        """Copy what a later run would change. Call as the run ends."""
        self.values = {name: _lasting(value) for name, value in self.values.items()}
        if self.tool == "seriesbulletin":
            for name in ("OUTPUT", "SIMILAR"):
                if layer := QgsProcessingUtils.mapLayerFromString(self.results.get(name, ""), context):
                    self.written[name] = layer.materialize(QgsFeatureRequest())
        if self.records and (shown := self.records.in_project()) is not None and not self.values.get("INCIDENTS"):
            shown.reload()  # the run may have taken in new exports
        series = [item for section in report.sections for item in section.items if item.kind in KINDS_OF_SERIES]
        if series and self.records and not self.values.get("INCIDENTS"):
            # The agency's next export renumbers its rows.
            layer = QgsVectorLayer(self.records.source, "Incidents", self.records.provider)
            self._cases = layer_of(layer, ())
            self._kept = _features(layer, (key for item in series for key in item.incidents.tolist()))

    def cases_of(self, item: Finding) -> QgsVectorLayer:
        """The incidents of an alert or a chain, as a temporary layer."""
        if self._cases is not None:
            return layer_of(self._cases, (self._kept[key] for key in item.incidents.tolist()))
        layer = self.incidents()
        return layer_of(layer, _features(layer, item.incidents.tolist()).values())

    def incidents(self, *, as_read: bool = True) -> QgsVectorLayer:
        if self.records is None:
            raise Gone("This run read no incidents.")
        return self.records.open(as_read=as_read)

    def inputs(self, *, whole: bool = False) -> dict[str, Any]:
        """Its records and maps, for another tool. Unless they are wanted `whole`, also its filter and its dates."""
        names = (*_OF_THE_RECORDS, *(() if whole else _OF_THE_QUESTION))
        return {name: self.values[name] for name in names if name in self.values}


def layer_of(like: QgsVectorLayer, features: Iterable[QgsFeature]) -> QgsVectorLayer:
    """A temporary layer with the fields and the CRS of another."""
    layer = like.materialize(QgsFeatureRequest().setFilterFids([]))
    layer.setName("Cases")
    layer.dataProvider().addFeatures([QgsFeature(feature) for feature in features])
    return layer


def _features(layer: QgsVectorLayer, ids: Iterable[int]) -> dict[int, QgsFeature]:
    return {feature.id(): feature for feature in layer.getFeatures(QgsFeatureRequest().setFilterFids(list(ids)))}


def _lasting(value: Any) -> Any:
    """A click in the panel changes the selection, and the user may remove a layer, so neither is held."""
    if isinstance(value, list):
        return [_lasting(each) for each in value]
    if isinstance(value, QgsProcessingFeatureSourceDefinition):
        value = QgsProcessingFeatureSourceDefinition(value)
        value.selectedFeaturesOnly = False
    elif isinstance(value, QgsMapLayer) and QgsProject.instance().mapLayer(value.id()):
        value = value.id()
    return value
