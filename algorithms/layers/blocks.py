"""The inputs that algorithms share, under the same names and words everywhere."""

from functools import cache
from typing import Literal

from qgis.core import QgsProcessingParameterExpression, QgsProcessingParameterFile

from ..core import limits
from ..core.time.periods import UNITS
from .parameters import (
    LINES,
    POLYGONS,
    TABLE,
    Parameter,
    advanced,
    choice,
    date,
    field,
    flag,
    helped,
    integer,
    metres,
    needed,
    several_layers,
    source,
    text,
)


def incidents(
    *, date_optional: bool = False, streets: Literal["backdrop", "option", "required"] = "backdrop"
) -> list[Parameter]:
    """`streets` says what STREETS is to the tool: only names and a backdrop, a choice of analysis, or a must."""
    date_field = field(
        "DATE_FIELD",
        "Date field",
        "When each incident happened: a date, date-time, text or year field."
        + ("" if date_optional else " Without it, the agency's or a guessed one."),
        "INCIDENTS",
    )
    rows = source(
        "INCIDENTS",
        "Incidents",
        "A point layer, or a table with longitude and latitude columns or an area key. "
        "A row is one incident, unless a count field says otherwise. Without it, the agency's records.",
        TABLE,
    )
    return [
        needed(rows),
        date_field if date_optional else needed(date_field),
        helped(
            QgsProcessingParameterExpression(
                "FILTER", "Only incidents that match", parentLayerParameterName="INCIDENTS", optional=True
            ),
            "An expression such as \"type\" = 'BURGLARY'. Prefer it to filtering the layer: the other rows then show "
            "which dates the data cover.",
        ),
        date("START", "First day", "Earlier incidents are left out, and the data are taken as complete from this day."),
        date("END", "Last day", "Later incidents are left out, and the data are taken as complete to this day."),
        *advanced(
            field(
                "TIME_FIELD",
                "Time field",
                "The time of day, if it has a field of its own: 14:30, 2:30 PM or 1430. Without it, one is looked for. "
                "Choose the date field itself to use none.",
                "INCIDENTS",
            ),
            field(
                "ID_FIELD",
                "Incident id field",
                "Rows with the same value are one incident, which counts once in each of its categories.",
                "INCIDENTS",
            ),
            field(
                "REPORTED_FIELD",
                "Report date field",
                "When each row entered the records. With it, the last day (END) replays only what was known on that "
                "day.",
                "INCIDENTS",
            ),
            time_zone(),
            date_format(),
            field(
                "COUNT_FIELD", "Count field", "How many incidents each row stands for. Without it, one.", "INCIDENTS"
            ),
        ),
        *_where(streets),
    ]


def date_format() -> Parameter:
    return text("DATE_FORMAT", "Date format", "Only for dates that read two ways: %d/%m/%Y or %m/%d/%Y, or dd/MM/yyyy.")


def time_zone() -> Parameter:
    return text(
        "TIME_ZONE",
        "Time zone",
        "Only for times that carry a zone: as written, or a name such as America/Toronto. Without it, hours in UTC "
        "are not used.",
    )


def _where(streets: str) -> list[Parameter]:
    lines = source("STREETS", "Streets", "Lines that name places, and are drawn under maps.", LINES)
    lines = needed(lines) if streets == "required" else lines
    return [
        *(advanced(lines) if streets == "backdrop" else [lines]),
        *advanced(
            field("STREET_NAME", "Name of the streets", "Without it, a field called name or street.", "STREETS"),
            field(
                "ADDRESS_FIELD",
                "Address field",
                "What places are named from. Without it, a field that holds addresses.",
                "INCIDENTS",
            ),
            flag(
                "EXACT_ADDRESSES",
                "Name repeat addresses (internal use)",
                "Lets the report name an address with five or more incidents, house number and all. Every page then "
                "says so. Without it, a place is a block or a street.",
            ),
            backdrop(),
        ),
    ]


def backdrop() -> Parameter:
    return several_layers(
        "BACKDROP",
        "Backdrop",
        "Your own layers, drawn in their styles under the report's maps. With a tile layer or another web service, "
        "QGIS asks its server for each map and close-up, so that server learns where they are.",
    )


def categories(help_text: str) -> list[Parameter]:
    offences = source(
        "OFFENCES",
        "Offence groups and harm",
        "A table with the columns category, group and, optionally, harm. It groups and weighs the categories.",
        TABLE,
    )
    return [field("CATEGORY_FIELD", "Category field", help_text, "INCIDENTS"), *advanced(offences)]


def weights() -> list[Parameter]:
    return advanced(field("WEIGHT_FIELD", "Weight field", "What an incident weighs, such as its harm.", "INCIDENTS"))


def period(default: str = "month") -> list[Parameter]:
    return [
        choice(
            "PERIOD", "Period", "The step of time that incidents are counted in. Weeks begin on Monday.", UNITS, default
        )
    ]


def areas() -> list[Parameter]:
    return [
        source(
            "AREAS",
            "Areas",
            "Polygons such as beats or wards. Without them, a grid is laid over the incidents.",
            POLYGONS,
        ),
        field(
            "AREA_ID",
            "Key of the areas",
            "A field that differs for each area. It becomes area_id. Without it, the feature id does.",
            "AREAS",
        ),
        metres(
            "CELL_SIZE",
            "Grid cell size",
            "From one cell's centre to the next, when there are no areas. Empty: chosen from the data.",
        ),
        *advanced(
            field(
                "AREA_NAME",
                "Name of the areas",
                "What the report calls each area. Without it, a field called name, or the key.",
                "AREAS",
            ),
            field(
                "AREA_FIELD",
                "Area key in the incidents",
                "Joins incidents to areas by this field, not by their location.",
                "INCIDENTS",
            ),
            choice(
                "GRID", "Grid cell shape", "The shape of the cells, when there are no areas.", ("square", "hexagon")
            ),
        ),
    ]


def outlines() -> list[Parameter]:
    """For a tool that works on points, where areas only bound the city and name its parts."""
    bounds = source(
        "AREAS",
        "Areas",
        "Polygons such as beats or wards. They name places and are drawn on maps. Incidents outside them are left out.",
        POLYGONS,
    )
    return [bounds, *(parameter for parameter in areas() if parameter.name() in ("AREA_ID", "AREA_NAME"))]


def neighbours() -> list[Parameter]:
    weights = QgsProcessingParameterFile(
        "WEIGHTS_FILE", "Neighbours from a file", optional=True, fileFilter="Spatial weights (*.gal *.gwt *.GAL *.GWT)"
    )
    return advanced(
        choice(
            "NEIGHBOURS",
            "Neighbours",
            "queen: areas that touch. rook: areas that share a length of border. nearest: a number of nearest centres. "
            "distance: centres within a distance. The last two need the package libpysal.",
            ("queen", "rook", "nearest", "distance"),
        ),
        integer("NEIGHBOUR_COUNT", "Number of nearest neighbours", "For the choice nearest.", 6, 1, 100),
        metres(
            "NEIGHBOUR_DISTANCE",
            "Neighbour distance",
            "For the choice distance. Empty: the least that leaves no area alone.",
        ),
        helped(
            weights,
            "A GAL or GWT file in UTF-8, whose ids are the areas' keys. It replaces the choice above.",
        ),
    )


def attributes(*, covariates: bool = True) -> list[Parameter]:
    constant = [
        field(
            "POPULATION", "Population field", "The people or homes at risk in each area, constant over time.", "AREAS"
        )
    ]
    changing = [
        source(
            "CENSUS",
            "Census table",
            "A row for each area and date, or points with a population. Columns are interpolated between their dates.",
            TABLE,
        ),
        field("CENSUS_AREA_FIELD", "Census: area key", "Matches the key of the areas.", "CENSUS"),
        field("CENSUS_DATE_FIELD", "Census: date or year", "When the row's values held. Empty: throughout.", "CENSUS"),
        field("CENSUS_POPULATION", "Census: population", "Used in place of the population field.", "CENSUS"),
    ]
    if covariates:
        constant.append(
            field("COVARIATES", "Explanatory fields", "Traits of each area, constant over time.", "AREAS", several=True)
        )
        changing.append(
            field(
                "CENSUS_COVARIATES",
                "Census: explanatory fields",
                "Traits that change over time.",
                "CENSUS",
                several=True,
            )
        )
    return [*constant, *advanced(*changing)]


def panel(*, date_optional: bool = False) -> list[Parameter]:
    """All that `read_panel` needs, short of population and census values."""
    return [*incidents(date_optional=date_optional), *period(), *areas(), *neighbours()]


def seed() -> list[Parameter]:
    return advanced(integer("SEED", "Random seed", "The same seed gives the same result.", 1, 0, 2**31 - 1))


def simulations() -> list[Parameter]:
    help_text = "How many random versions of the data the test compares with. The smallest p-value is 1 / (1 + this)."
    return [*advanced(integer("SIMULATIONS", "Simulations", help_text, 999, 0, limits.SIMULATIONS)), *seed()]


def every_block() -> list[Parameter]:
    category_help = "The kind of each incident, such as the offence."
    return [*panel(), *categories(category_help), *weights(), *attributes(), *simulations()]


@cache
def shared_names() -> frozenset[str]:
    """The shared readers may ask for these in a tool that lacks them."""
    return frozenset(parameter.name() for parameter in every_block())
