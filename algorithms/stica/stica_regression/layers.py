"""The layers of `sticaregression`."""

from dataclasses import dataclass

import numpy as np
import shapely

from ....ui.styles import Style, categories, diverging, graduated
from ...core.house_style import Unit, ground_unit, short_unit
from ...core.methods.stica.stica_regression import Regression
from ...core.methods.stica.zones import LETTERS
from ...layers.results import Columns, Layer
from ..shared.layers import ZONE_COLOURS, per_ground, zone_name

MODELS = {"cell": "Cell model", "zone": "Zone model", "corrected": "Cell model, edge corrected"}


@dataclass(frozen=True)
class Factor:
    field: str  # in the output layer, and the term in the table
    label: str
    unit: str = ""

    @property
    def heading(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label

    @property
    def shown(self) -> Unit:
        """The unit that a report gives it in. Layers keep the metric one."""
        length = short_unit()
        in_house_units = {
            "per km²": Unit(per_ground(), 1 / ground_unit().size),
            "m": length,
            "m² in the cell": Unit("sq ft in the cell", length.size**2) if length.size != 1 else Unit(self.unit, 1.0),
        }
        return in_house_units.get(self.unit, Unit(self.unit, 1.0))

    @property
    def shown_heading(self) -> str:
        return f"{self.label} ({self.shown.symbol})" if self.unit else self.label

    @property
    def inside_sentence(self) -> str:
        """The label, with a small letter if the words are ours."""
        return self.label[0].lower() + self.label[1:] if self.unit else self.label


def residual_style(residuals: np.ndarray, unit: str = "per km²") -> Style:
    return diverging("residual", residuals, "Density less fitted density", unit)


def cells(regression: Regression, factors: list[Factor]) -> Layer:
    study, zoning = regression.study, regression.zoning
    columns = {
        "zone": ("Zone", LETTERS[zoning.labels]),
        "density": ("Incidents per km² over the whole span", regression.density),
        **{factor.field: (factor.heading, values) for factor, values in zip(factors, regression.factors.T)},
        "fitted": ("Fitted by the cell model", regression.cell.fitted),
        "residual": ("Density less the cell model's", regression.cell.residuals),
        "fitted_zone": ("Fitted by the zone model", regression.zone.fitted),
        "residual_zone": ("Density less the zone model's", regression.zone.residuals),
    }
    centres, half = study.grid.centres(study.cells), study.grid.cell_size / 2
    zones = categories(
        "zone", "Zones", {LETTERS[zone]: (zone_name(zone), ZONE_COLOURS[zone]) for zone in range(zoning.k)}
    )
    others = [zones, graduated("density", regression.density, "Density", "per km²")]
    return Layer(
        "Density against its factors",
        columns,
        shapely.box(*(centres - half).T, *(centres + half).T),
        residual_style(regression.cell.residuals),
        others,
    )


def stacked(regression: Regression, name: str) -> np.ndarray:
    return np.concatenate([getattr(getattr(regression, model), name) for model in MODELS])


def coefficients(regression: Regression, factors: list[Factor]) -> Layer:
    terms = [Factor("intercept", "Intercept"), *factors]
    aliases = {
        "estimate": "Estimate",
        "se": "Standard error, by spatial block",
        "lower": "Lower 95% limit",
        "upper": "Upper 95% limit",
        "p": "p",
    }
    columns: Columns = {
        "model": ("Model", np.repeat(np.array(list(MODELS), object), len(terms))),
        "term": ("Term", [term.field for term in terms] * len(MODELS)),
        "label": ("Factor", [term.heading for term in terms] * len(MODELS)),
    }
    return Layer(
        "Coefficients", {**columns, **{name: (alias, stacked(regression, name)) for name, alias in aliases.items()}}
    )
