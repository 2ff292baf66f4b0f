"""Short ways to declare parameters and outputs. Each needs its help text."""

import difflib
from collections.abc import Sequence
from typing import Any, TypeAlias

from qgis.core import (
    Qgis,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingOutputNumber,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDateTime,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterString,
    QgsProperty,
    QgsVariantUtils,
)

from ..core.errors import UserError, listed

Parameter: TypeAlias = QgsProcessingParameterDefinition
TABLE = Qgis.ProcessingSourceType.Vector
POINTS = Qgis.ProcessingSourceType.VectorPoint
LINES = Qgis.ProcessingSourceType.VectorLine
POLYGONS = Qgis.ProcessingSourceType.VectorPolygon
SHAPES = Qgis.ProcessingSourceType.VectorAnyGeometry
IN_METRES, IN_SQUARE_KM = " (metres)", " (km\N{SUPERSCRIPT TWO})"  # how the labels of such parameters end


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str | list) and not value) or QgsVariantUtils.isNull(value)


def label_of(parameter: Parameter) -> str:
    """A parameter as a message names it, for both the dialog and the command line."""
    return f'"{parameter.description()}" ({parameter.name()})'


def helped(parameter: Parameter, help_text: str) -> Parameter:
    parameter.setHelp(help_text)
    return parameter


def advanced(*parameters: Parameter) -> list[Parameter]:
    for parameter in parameters:
        parameter.setFlags(parameter.flags() | Qgis.ProcessingParameterFlag.Advanced)
    return list(parameters)


def needed(parameter: Parameter) -> Parameter:
    """The run cannot do without it, but the agency's file or the guess may fill it, so QGIS must not insist."""
    parameter.setFlags(parameter.flags() | Qgis.ProcessingParameterFlag.Optional)
    parameter.setMetadata(parameter.metadata() | {"needed": True})
    return parameter


def is_needed(parameter: Parameter) -> bool:
    return bool(parameter.metadata().get("needed"))


def optional(parameter: Parameter) -> Parameter:
    parameter.setFlags(parameter.flags() | Qgis.ProcessingParameterFlag.Optional)
    parameter.setMetadata(parameter.metadata() | {"needed": False})
    return parameter


def agency() -> Parameter:
    file = QgsProcessingParameterFile("AGENCY", "Your agency's file", optional=True, fileFilter="JSON files (*.json)")
    return helped(
        file, 'The file that "Set up my agency" writes. It fills each input that you leave empty, and sets the style.'
    )


def source(
    name: str, label: str, help_text: str, *kinds: Qgis.ProcessingSourceType, optional: bool = True
) -> Parameter:
    return helped(QgsProcessingParameterFeatureSource(name, label, list(kinds), optional=optional), help_text)


def several_layers(name: str, label: str, help_text: str) -> Parameter:
    kind = Qgis.ProcessingSourceType.MapLayer
    return helped(QgsProcessingParameterMultipleLayers(name, label, kind, optional=True), help_text)


def field(name: str, label: str, help_text: str, of: str, *, optional: bool = True, several: bool = False) -> Parameter:
    """A field of any type, since numbers and dates often come as text."""
    return helped(
        QgsProcessingParameterField(name, label, parentLayerParameterName=of, allowMultiple=several, optional=optional),
        help_text,
    )


def choice(name: str, label: str, help_text: str, options: Sequence[str], default: str = "") -> Parameter:
    """The first option is the default, unless another is named."""
    parameter = QgsProcessingParameterEnum(
        name, label, list(options), defaultValue=default or options[0], usesStaticStrings=True
    )
    return helped(parameter, help_text)


def optional_choice(name: str, label: str, help_text: str, options: Sequence[str]) -> Parameter:
    """Left empty, the algorithm chooses."""
    parameter = QgsProcessingParameterEnum(name, label, list(options), optional=True, usesStaticStrings=True)
    return helped(parameter, help_text)


def choices(name: str, label: str, help_text: str, options: Sequence[str], default: Sequence[str]) -> Parameter:
    parameter = QgsProcessingParameterEnum(name, label, list(options), True, list(default), usesStaticStrings=True)
    return helped(parameter, help_text)


def integer(
    name: str, label: str, help_text: str, default: int | None, least: int = 1, most: int = 1_000_000
) -> Parameter:
    """With no default it is optional, and the algorithm chooses."""
    kind = Qgis.ProcessingNumberParameterType.Integer
    return helped(QgsProcessingParameterNumber(name, label, kind, default, default is None, least, most), help_text)


def number(
    name: str, label: str, help_text: str, default: float | None, least: float = 0, most: float = 1e9
) -> Parameter:
    kind = Qgis.ProcessingNumberParameterType.Double
    parameter = QgsProcessingParameterNumber(name, label, kind, default, default is None, least, most)
    parameter.setMetadata({"widget_wrapper": {"decimals": 3}})
    return helped(parameter, help_text)


def metres(name: str, label: str, help_text: str, default: float | None = None) -> Parameter:
    """A distance on the ground. Left empty or at 0, the algorithm chooses."""
    parameter = number(name, label + IN_METRES, help_text, default, 0, 1e7)
    parameter.setMetadata({"widget_wrapper": {"decimals": 1}})
    return parameter


def flag(name: str, label: str, help_text: str, default: bool = False) -> Parameter:
    return helped(QgsProcessingParameterBoolean(name, label, default), help_text)


def text(name: str, label: str, help_text: str, default: str | None = None) -> Parameter:
    return helped(QgsProcessingParameterString(name, label, default, optional=default is None), help_text)


def date(name: str, label: str, help_text: str, *, optional: bool = True) -> Parameter:
    kind = Qgis.ProcessingDateTimeParameterDataType.Date
    return helped(QgsProcessingParameterDateTime(name, label, kind, optional=optional), help_text)


def layer_output(
    name: str, label: str, help_text: str, kind: Qgis.ProcessingSourceType = POLYGONS, *, usual: bool = True
) -> Parameter:
    """`usual` outputs are ticked when the dialog opens."""
    return helped(QgsProcessingParameterFeatureSink(name, label, kind, optional=True, createByDefault=usual), help_text)


def table_output(name: str, label: str, help_text: str, *, usual: bool = False) -> Parameter:
    return layer_output(name, label, help_text, TABLE, usual=usual)


def raster_output(name: str, label: str, help_text: str, *, usual: bool = True) -> Parameter:
    return helped(QgsProcessingParameterRasterDestination(name, label, optional=True, createByDefault=usual), help_text)


def file_output(name: str, label: str, help_text: str, file_filter: str, *, usual: bool = True) -> Parameter:
    return helped(
        QgsProcessingParameterFileDestination(name, label, file_filter, optional=True, createByDefault=usual), help_text
    )


def folder_output(name: str, label: str, help_text: str) -> Parameter:
    return helped(QgsProcessingParameterFolderDestination(name, label, optional=True, createByDefault=False), help_text)


def number_output(name: str, label: str) -> QgsProcessingOutputNumber:
    return QgsProcessingOutputNumber(name, label)


def report_outputs() -> list[Parameter]:
    return [
        file_output(
            "REPORT", "Report", "The finding, map, charts and tables in one HTML file.", "HTML files (*.html *.htm)"
        ),
        file_output("PDF", "PDF", "The same report, in pages.", "PDF files (*.pdf)", usual=False),
        file_output(
            "STATISTICS", "Statistics", "Every number in the report, as JSON.", "JSON files (*.json)", usual=False
        ),
    ]


def refuse_misspelt_names(algorithm: QgsProcessingAlgorithm, values: dict[str, Any]) -> None:
    """QGIS passes over a name that it does not know, so `FILTR=` would give the result for all incidents."""
    names = [parameter.name() for parameter in algorithm.parameterDefinitions()]
    for name in values.keys() - names:
        if meant := difflib.get_close_matches(name.upper(), [known for known in names if known not in values], 1, 0.87):
            raise UserError(f"There is no parameter {name}. Did you mean {meant[0]}?")


def with_named_choices(
    algorithm: QgsProcessingAlgorithm, values: dict[str, Any], context: QgsProcessingContext
) -> dict[str, Any]:
    """The values with each choice as its name. QGIS would take the default for one that it does not know."""
    named = dict(values)
    for parameter in algorithm.parameterDefinitions():
        value = values.get(parameter.name())
        if not isinstance(parameter, QgsProcessingParameterEnum) or value is None:
            continue
        if is_blank(value) and parameter.defaultValue() is None:
            named[parameter.name()] = None
            continue
        if isinstance(value, QgsProperty):
            value = value.valueAsString(context.expressionContext())[0]
        options = parameter.options()
        known = {str(index): option for index, option in enumerate(options)} | {
            option.casefold(): option for option in options
        }
        several = parameter.allowMultiple()
        values_given = (
            ",".join(map(str, value if isinstance(value, list) else [value])).split(",") if several else [value]
        )
        found = [known.get(str(one).strip().casefold().replace("_", " " if several else "_")) for one in values_given]
        if None in found:
            wrong = values_given[found.index(None)]
            raise UserError(f'{parameter.name()} cannot be "{wrong}". The choices are {listed(options, 20)}.')
        named[parameter.name()] = found if several else found[0]
    return named
