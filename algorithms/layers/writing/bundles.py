"""Many layers in one GeoPackage, and a project that shows them in groups."""

import uuid
from pathlib import Path

from osgeo import gdal
from qgis.core import (
    Qgis,
    QgsLayerTreeGroup,
    QgsPathResolver,
    QgsProject,
    QgsReferencedRectangle,
    QgsVectorLayer,
)
from qgis.PyQt.QtXml import QDomDocument

from ....ui.findings import Report
from ...core.errors import UserError, quoted
from ...core.progress import Progress, stages
from ..results import Bundle, Layer
from ..run import Run
from .files import document_mark, tables_made_by, tables_of
from .print_layout import add_layout
from .staging import HIDDEN, Stage
from .styling import apply_style, store_style
from .vector_files import stage_layer

_WITHOUT_LAYERS = Qgis.ProjectReadFlag.DontResolveLayers | Qgis.ProjectReadFlag.DontLoadLayouts


def _tables(bundle: Bundle) -> dict[str, Layer]:
    return {table: layer for group in (*bundle.groups.values(), bundle.base) for table, layer in group.items()}


def stage_bundle(run: Run, bundle: Bundle, stage: Stage, progress: Progress) -> None:
    """The tables of this document's last run go. The user's own stay, and are never replaced."""
    tables, tool = _tables(bundle), run.algorithm.name()
    earlier = tables_made_by(tool, stage.target)
    if theirs := [table for table in tables_of(stage.target) if table.lower() in tables and table not in earlier]:
        raise UserError(
            f'{run.label("GEOPACKAGE")} would replace {quoted(theirs)} in "{stage.target.name}", which this tool did '
            "not make. Choose another file, or rename those tables."
        )
    stage.outdated_tables = [table for table in earlier if table not in tables]
    for (table, layer), step in stages(list(tables.items()), progress):
        stage_layer(run, layer, stage, table, step)
    package = gdal.OpenEx(str(stage.path), gdal.OF_VECTOR | gdal.OF_UPDATE)
    for table in tables:
        package.GetLayer(table).SetMetadataItem("DESCRIPTION", document_mark(tool))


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


def staged_project(run: Run, bundle: Bundle, package: Stage) -> QgsProject:
    """A project of the staged tables. This also stores their styles."""
    project, title = QgsProject(), run.algorithm.displayName()
    project.setTitle(title)
    add_bundle(bundle, package.path, project, project.layerTreeRoot().addGroup(title))
    layers = [node.layer() for node in project.layerTreeRoot().findLayers()]
    for layer, output in zip(layers, _tables(bundle).values()):
        store_style(layer, output)
    if mapped := [layer for layer in layers if layer.isSpatial()]:
        project.setCrs(run.shared.crs or mapped[0].crs())
        whole = mapped[-1] if bundle.base else mapped[0]
        project.viewSettings().setDefaultViewExtent(QgsReferencedRectangle(whole.extent().scaled(1.1), whole.crs()))
    return project


def stage_project(project: QgsProject, stage: Stage, package: Stage, bundle: Bundle, report: Report) -> None:
    """With no login name, and with its layers where they will be once the GeoPackage is in its place."""
    project.writeProject.connect(lambda xml: _without_user(project, xml))
    by_table = {layer.source().rpartition("=")[2]: layer for layer in project.mapLayers().values()}
    shown = [by_table[table] for table in (*bundle.on_page, *bundle.base) if table in by_table]
    extent = project.viewSettings().defaultViewExtent()
    project.writeProject.connect(lambda xml: add_layout(xml, report, shown, extent))
    staged, final = package.path.as_posix(), package.target.as_posix()
    redirect = QgsPathResolver.setPathWriter(lambda path: final if Path(path).as_posix() == staged else path)
    # Its paths are relative, so it is written in the folder where it will be.
    draft = stage.target.with_name(f"{HIDDEN}{uuid.uuid4().hex[:8]}{stage.target.suffix}")
    try:
        if not project.write(str(draft)) or not QgsProject().read(str(draft), _WITHOUT_LAYERS):
            raise OSError(project.error() or "the disk did not take all of it")
        stage.write(draft.read_bytes())
    finally:
        QgsPathResolver.removePathWriter(redirect)
        project.writeProject.disconnect()
        project.clear()
        for file in draft.parent.glob(f"{draft.stem}*"):
            file.unlink()


def _without_user(project: QgsProject, document: QDomDocument) -> None:
    metadata = project.metadata()
    metadata.setAuthor("")  # QGIS sets it as the writing begins
    project.setMetadata(metadata)
    for attribute in ("saveUser", "saveUserFull"):
        document.documentElement().removeAttribute(attribute)
