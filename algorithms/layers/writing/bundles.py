"""Many layers in one GeoPackage, and a project that shows them in groups."""

import uuid
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsLayerTreeGroup,
    QgsProject,
    QgsReferencedRectangle,
    QgsVectorLayer,
)
from qgis.PyQt.QtXml import QDomDocument

from ....ui.findings import Report
from ...core.progress import Progress, stages
from ..results import Bundle
from ..run import Run
from .files import BUNDLE_MARK
from .print_layout import add_layout
from .staging import Stage
from .styling import apply_style
from .vector_files import stage_layer

_WITHOUT_LAYERS = Qgis.ProjectReadFlag.DontResolveLayers | Qgis.ProjectReadFlag.DontLoadLayouts


def stage_bundle(run: Run, bundle: Bundle, stage: Stage, progress: Progress) -> None:
    tables = [pair for group in (*bundle.groups.values(), bundle.base) for pair in group.items()]
    for (table, layer), step in stages(tables, progress):
        stage_layer(run, layer, stage, table, step)
    stage.indexes.append(f"UPDATE gpkg_contents SET description = '{BUNDLE_MARK}' WHERE table_name = '{tables[0][0]}'")


def add_bundle(bundle: Bundle, path: Path, project: QgsProject, parent: QgsLayerTreeGroup) -> None:
    """Style the written tables and add them under `parent`. Maps cover each other, so one group shows at a time."""
    parts = parent.addGroup("Parts")
    for group, layers in [
        *((parts.addGroup(heading), layers) for heading, layers in bundle.groups.items()),
        (parent, bundle.base),
    ]:
        for table, output in layers.items():
            layer = QgsVectorLayer(f"{path}|layername={table}", output.title)
            apply_style(layer, output)
            group.addLayer(project.addMapLayer(layer, False))
        group.setExpanded(group in (parent, *parts.children()[:1]))
    parts.setIsMutuallyExclusive(True, 0)


def make_project(bundle: Bundle, path: Path, title: str, crs: QgsCoordinateReferenceSystem | None) -> QgsProject:
    """This also stores the layers' styles."""
    project = QgsProject()
    project.setTitle(title)
    add_bundle(bundle, path, project, project.layerTreeRoot().addGroup(title))
    if mapped := [node.layer() for node in project.layerTreeRoot().findLayers() if node.layer().isSpatial()]:
        project.setCrs(crs or mapped[0].crs())
        whole = mapped[-1] if bundle.base else mapped[0]
        project.viewSettings().setDefaultViewExtent(QgsReferencedRectangle(whole.extent().scaled(1.1), whole.crs()))
    return project


def write_project(project: QgsProject, target: Path, bundle: Bundle, report: Report) -> None:
    """With no login name. It is made in the target's own folder, as its paths are relative."""
    project.writeProject.connect(lambda xml: _without_user(project, xml))
    by_table = {layer.source().rpartition("=")[2]: layer for layer in project.mapLayers().values()}
    shown = [by_table[table] for table in (*bundle.on_page, *bundle.base) if table in by_table]
    extent = project.viewSettings().defaultViewExtent()
    project.writeProject.connect(lambda xml: add_layout(xml, report, shown, extent))
    draft = target.with_name(f".{uuid.uuid4().hex[:8]}{target.suffix}")
    try:
        if not project.write(str(draft)) or not QgsProject().read(str(draft), _WITHOUT_LAYERS):
            raise OSError(project.error() or "the disk did not take all of it")
        draft.replace(target)
    finally:
        project.writeProject.disconnect()
        for file in target.parent.glob(f"{draft.stem}*"):
            file.unlink()


def _without_user(project: QgsProject, document: QDomDocument) -> None:
    metadata = project.metadata()
    metadata.setAuthor("")  # QGIS sets it as the writing begins
    project.setMetadata(metadata)
    for attribute in ("saveUser", "saveUserFull"):
        document.documentElement().removeAttribute(attribute)
