"""What an algorithm hands back. Layers and findings are functions, so those not asked for cost nothing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ...ui.charts import Map, Pins, Shapes, Surface
from ...ui.styles import Style
from ..core.time.periods import Periods
from .rows import CrsHandle, InputRows

if TYPE_CHECKING:  # it needs shapely, which loading the plugin must not
    from ...ui.findings import Findings


@dataclass(frozen=True)
class LazyColumn(Sequence[Any]):
    """A column of millions of rows that is made a slice at a time, so that it is never held whole."""

    rows: int
    make: Callable[[slice], np.ndarray]

    def __len__(self) -> int:
        return self.rows

    def __getitem__(self, rows: Any) -> Any:
        return self.make(rows)


# Each field's name: its alias and its values. NaN, NaT, None and masked values are written as NULL.
Columns = Mapping[str, tuple[str, np.ndarray | Sequence[Any]]]


@dataclass(frozen=True)
class Layer:
    """A vector layer, or a table if it has neither shapes nor input rows with geometry."""

    title: str
    columns: Columns
    shapes: np.ndarray | None = None  # shapely geometries in the working CRS
    style: Style | None = None
    other_styles: Sequence[Style] = ()  # offered under their titles in the layer's Styles menu
    input_rows: InputRows | None = None
    period_unit: str = ""  # set where a `period` column should drive the Temporal Controller
    crs: CrsHandle | None = None  # of `shapes`, where that is not the working CRS
    dimension: int = 2  # 0 points, 1 lines, 2 polygons; read only when there are no shapes to tell by
    indexed: Sequence[str] = ()  # the fields that get an index in a GeoPackage
    points: np.ndarray | None = None  # in place of `shapes`, where there are millions: x and y in `crs`, NaN for none
    metadata: Mapping[str, str] = field(default_factory=dict)  # kept with `points` in a GeoPackage
    is_stored: bool = False  # its destination holds it already, so nothing is written

    @property
    def has_shapes(self) -> bool:
        """Areas that are only keys in a table have none."""
        if self.shapes is None:
            return self.points is not None
        return self.dimension == 0 or not len(self.shapes) or any(shape is not None for shape in self.shapes)

    def drawn(self, style: Style | None = None) -> Shapes:
        """The layer as part of a map, in its own style or another."""
        chosen = style or self.style
        if self.shapes is None or chosen is None:
            raise ValueError(f"{self.title} has no shapes or no style")
        return Shapes(self.shapes, {name: _unmasked(values) for name, (_, values) in self.columns.items()}, chosen)

    def map(
        self,
        title: str,
        caption: str = "",
        style: Style | None = None,
        borders: np.ndarray | None = None,
        pins: Sequence[Pins] = (),
    ) -> Map:
        return Map(title, [self.drawn(style)], borders, self.crs is None, pins, caption=caption)


def whole(values: np.ndarray) -> np.ndarray:
    """Whole numbers as an integer field, with NULL for NaN."""
    return np.ma.masked_array(np.nan_to_num(values).astype(np.int64), np.isnan(values))


def _unmasked(values: np.ndarray | Sequence[Any]) -> np.ndarray:
    return np.ma.filled(values.astype(float), np.nan) if isinstance(values, np.ma.MaskedArray) else np.asarray(values)


@dataclass(frozen=True)
class Raster:
    """A GeoTIFF in the working CRS. Rows run from the north. NoData is NaN, or 0 in whole-number bands."""

    title: str
    bands: np.ndarray  # bands x rows x columns
    names: Sequence[str]
    west: float
    north: float
    cell_size: float
    style: Style
    periods: Periods | None = None  # one for each band, for the Temporal Controller

    def drawn(self, band: int) -> Surface:
        return Surface(self.bands[band], self.west, self.north, self.cell_size, self.style)


@dataclass(frozen=True)
class Bundle:
    """Layers for one GeoPackage: by group, then by table. The output PROJECT shows them."""

    groups: Mapping[str, Mapping[str, Layer]]
    base: Mapping[str, Layer] = field(default_factory=dict)  # shown under every group
    on_page: Sequence[str] = ()  # the tables that the print layout's map shows over those


@dataclass(frozen=True)
class Pack:
    """A report of its own, for one area."""

    name: str
    findings: "Findings"
    parts: Mapping[str, "Findings"]


@dataclass(frozen=True)
class Document:
    """A file that a tool makes itself, such as a workbook."""

    content: bytes


@dataclass(frozen=True)
class Folder:
    """Each area's files, by the area's name and then by their endings. The folder's other files are left alone."""

    files: Mapping[str, Mapping[str, bytes]]


Output = Layer | Raster | Bundle | Document | Folder


@dataclass(frozen=True)
class Result:
    findings: Callable[[], "Findings"]
    layers: Mapping[str, Callable[[], Output]] = field(default_factory=dict)  # by output name
    numbers: Mapping[str, Any] = field(default_factory=dict)  # by output name; NaN becomes NULL
    parts: Callable[[], Mapping[str, "Findings"]] = dict  # further sections of the report, by heading
    packs: Callable[[], Sequence[Pack]] = tuple  # for the output PACKS
    found: Any = None  # the core's result, for a tool that runs this one as a step
    title: str = ""  # of the report, where it is not the tool's own
