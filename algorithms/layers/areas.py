"""The areas of a run, and the layers made of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from ...ui.styles import Style
from ...ui.words import count
from ..core.errors import UserError, listed, no_crs
from ..core.space.naming import Gazetteer, PlaceNames
from ..core.space.ranked_places import RankedPlaces, ranked_places
from ..core.time.periods import Periods
from .results import Columns, Layer
from .rows import CrsHandle, InputRows


@dataclass(frozen=True, eq=False)
class Areas:
    """Areas in the order of their keys, so that no result depends on the layer's row order."""

    title: str
    ids: np.ndarray  # the values of area_id: integers or text
    given_names: list[str]  # empty for a grid, whose cells the gazetteer names
    shapes: np.ndarray  # in the working CRS where `in_metres`; None for the areas of a table that come with no polygons
    own_shapes: np.ndarray  # in `crs`
    crs: CrsHandle
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)  # the fields that were asked for
    input_rows: InputRows | None = None
    noun: str = "area"  # or "cell"
    keyed: bool = True  # False where `ids` are only feature ids
    in_metres: bool = True  # False where the layer has no CRS
    rim: np.ndarray | None = None  # of a grid: the cells that may lie partly outside the town
    gazetteer: Gazetteer | None = None  # of a grid

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def names(self) -> list[str] | PlaceNames:
        """What a report calls each. A cell is named when it is first asked for, so do not ask for all of a grid's."""
        return self.given_names if self.gazetteer is None else PlaceNames(self.gazetteer, self.shapes)

    @cached_property
    def has_shapes(self) -> bool:
        return not shapely.is_missing(self.shapes).all()

    @property
    def keys(self) -> list[str]:
        """For joins. A feature id depends on row order and format, so it would put rows in the wrong areas."""
        if not self.keyed:
            raise UserError(f'To join by key, choose the key field of "{self.title}" ({self.noun.upper()}_ID).')
        return [str(key) for key in self.ids.tolist()]

    def require_shapes(self) -> None:
        if not self.has_shapes:
            raise UserError(f'This needs the shapes of the areas in "{self.title}". Give them as AREAS.')

    def require_metres(self) -> None:
        """Call before measuring `shapes`."""
        self.require_shapes()
        if not self.in_metres:
            raise no_crs(self.title)

    def take(self, which: np.ndarray) -> "Areas":
        """Some of them, by a mask or by positions."""
        return replace(
            self,
            ids=self.ids[which],
            given_names=self.given_names and self.names_of(which),
            shapes=self.shapes[which],
            own_shapes=self.own_shapes[which],
            columns={name: values[which] for name, values in self.columns.items()},
            input_rows=self.input_rows and self.input_rows.take(which),
            rim=None if self.rim is None else self.rim[which],
        )

    def names_of(self, which: np.ndarray) -> list[str]:
        """From a mask or from positions."""
        if self.gazetteer is not None:
            return self.gazetteer.names(self.shapes[which])
        return [self.given_names[index] for index in np.arange(len(self))[which]]

    @property
    def cells(self) -> np.ndarray | None:
        """The shapes, if these are the cells of a grid, which `ranked_places` may join."""
        return None if self.gazetteer is None else self.shapes

    def place_names(self, places: RankedPlaces) -> list[str]:
        """A different name for each place."""
        if self.gazetteer is None:
            return self.names_of(places.leaders)
        return self.gazetteer.names(places.shapes(self.shapes))

    def named(self, which: np.ndarray, most: int = 5) -> str:
        """`Loop, Uptown and 3 more`. Adjoining cells are one place, and places keep the order of their first cells."""
        if self.gazetteer is None:
            return listed(self.names_of(which), most, separator="; " if "," in "".join(self.given_names) else ", ")
        places = ranked_places(np.arange(len(self))[which], self.cells)
        names = [
            name if size == 1 else f"{name} ({count(size, self.noun)})"
            for name, size in zip(self.place_names(places.first(most)), places.sizes.tolist())
        ]
        return listed(names + [""] * (len(places) - len(names)), most, separator="; ")

    def layer(self, title: str, columns: Columns, style: Style, *other_styles: Style) -> Layer:
        """A row for each area, with the input's own fields."""
        columns = {"area_id": ("Area", self.ids), **columns}
        return Layer(title, columns, self.shapes, style, other_styles, self.input_rows, crs=self.unknown_crs)

    def by_period(self, title: str, periods: Periods, columns: Columns, style: Style | None = None) -> Layer:
        """A row for each area and period, from columns of areas x periods. With a style it has shapes too."""
        starts = periods.starts if periods.dated else np.full(len(periods), np.datetime64("NaT", "D"))
        keys: dict[str, tuple[str, Any]] = {
            "area_id": ("Area", np.repeat(self.ids, len(periods))),
            "period": (f"First day of the {periods.unit}", np.tile(starts, len(self))),
        }
        flat = {name: (alias, np.asanyarray(values).ravel()) for name, (alias, values) in columns.items()}
        shapes = None if style is None else np.repeat(self.shapes, len(periods))
        return Layer(title, keys | flat, shapes, style, period_unit=periods.unit, crs=self.unknown_crs)

    @property
    def unknown_crs(self) -> CrsHandle | None:
        """For `Layer.crs`."""
        return None if self.in_metres else self.crs
