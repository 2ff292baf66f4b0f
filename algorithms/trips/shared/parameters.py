"""The inputs that the trip algorithms share."""

from typing import get_args

from qgis.core import QgsProcessingParameterCrs

from ...core.methods.trips.design import CONSTRAINTS, Decay, Intrazonal, Weights
from ...layers import blocks
from ...layers.parameters import POINTS, TABLE, Parameter, advanced, choice, field, flag, helped, number, source


def trips(*, optional: bool = False) -> list[Parameter]:
    crs = QgsProcessingParameterCrs("COORDINATE_CRS", "CRS of coordinate columns", optional=True)
    coordinates = [
        field(
            f"{end}_{axis}",
            f"Trips: {axis.lower()} of the {place}",
            f"For a table with the coordinates of both ends: the {place}'s {axis.lower()}, or {degrees}.",
            "TRIPS",
        )
        for end, place in (("ORIGIN", "home"), ("DESTINATION", "offence"))
        for axis, degrees in (("X", "longitude"), ("Y", "latitude"))
    ]
    return [
        source(
            "TRIPS",
            "Trips",
            "Lines from home to offence, a table with each end's zone key or coordinates, or offence points with the "
            "home's. A pair of zones that is not listed has no trips."
            + (" Without them, the ranking is a rough one, by distance alone." if optional else ""),
            TABLE,
            optional=optional,
        ),
        field(
            "ORIGIN_FIELD",
            "Home zone field",
            "The key of the zone where the trip began. Not needed for lines, or if the field is called origin.",
            "TRIPS",
        ),
        field(
            "DESTINATION_FIELD",
            "Offence zone field",
            "The key of the zone of the offence. Not needed for lines, or if the field is called destination.",
            "TRIPS",
        ),
        field(
            "COUNT_FIELD",
            "Count field",
            "How many trips each row stands for, which may be a fraction. Without it, one; or the column trips or "
            "count, in a table of totals.",
            "TRIPS",
        ),
        field(
            "OFFENDER_FIELD",
            "Offender field",
            "Shows which trips one person made, so that a prolific offender is not taken for many. Its values are "
            "never written out. Without it, a field called offender or offender_id.",
            "TRIPS",
        ),
        source(
            "ZONES",
            "Zones",
            "Polygons such as districts; or their centres, as points or as a table with X and Y columns."
            + (" They are needed with trips. Otherwise squares are laid around the offences." if optional else ""),
            TABLE,
            optional=optional,
        ),
        field(
            "ZONE_ID", "Key of the zones", "A field that differs for each zone. Without it, the feature id.", "ZONES"
        ),
        *advanced(
            field(
                "AREA_NAME",
                "Name of the zones",
                "What the report calls each zone. Without it, a field called name, or the key.",
                "ZONES",
            ),
            field(
                "ZONE_AREA",
                "Area of the zones (km2)",
                "For zones that are points: their area in square kilometres, which gives the distance within each.",
                "ZONES",
            ),
            source(
                "CENTRES",
                "Centres of the zones",
                "One point in each zone, such as its town hall, to measure distances from. Without it, the centroid.",
                POINTS,
            ),
            *(
                field(
                    f"ZONE_{axis}",
                    f"Zones: {axis.lower()} of the centre",
                    f"The column with each centre's {axis.lower()}. In a table with no geometry, one called {axis} or "
                    f"{degrees} is found without this.",
                    "ZONES",
                )
                for axis, degrees in (("X", "longitude"), ("Y", "latitude"))
            ),
            *coordinates,
            helped(crs, "The CRS of the x and y columns of the trips or zones. Longitude and latitude need none."),
            blocks.backdrop(),
        ),
    ]


def model(*, within_optional: bool = True) -> list[Parameter]:
    def of_zones(name: str, label: str, help_text: str) -> Parameter:
        return field(name, label, help_text, "ZONES", several=True)

    exclude = " exclude: trips within a zone are left out." if within_optional else ""
    return [
        of_zones("ORIGIN_FACTORS", "Factors of the home zone", "What may go with more trips from a zone: population."),
        of_zones("DESTINATION_FACTORS", "Factors of the offence zone", "What may go with more trips to a zone: homes."),
        of_zones(
            "LOG_FACTORS",
            "Factors to take the logarithm of",
            "Those of the zones' factors that are sizes, such as population. Their effect is then that of doubling.",
        ),
        *advanced(
            choice(
                "CONSTRAINT",
                "Totals to hold fixed",
                "origin: each zone sends the trips that it did, and the model explains where they go. destination: "
                "each receives those that it did. doubly: both. Factors of a fixed end drop out.",
                CONSTRAINTS,
            ),
            choice(
                "DECAY",
                "How trips fall with distance",
                "power: by the same share each time the distance doubles. exponential: by the same share for each km.",
                get_args(Decay),
            ),
            choice(
                "INTRAZONAL",
                "Distance within a zone",
                "radius: that of a circle of the zone's area, over the root of 2. targets: 0.427 times the root of "
                f"the area for each target.{exclude} density: 0.427 times the root of the targets for each km2, as the "
                "Tokyo study of residential burglars' trips prints it.",
                [name for name in get_args(Intrazonal) if within_optional or name != "exclude"],
            ),
            field("TARGETS_FIELD", "Targets in each zone", "For targets and density: a number of burglaries.", "ZONES"),
            flag(
                "SPILLOVERS",
                "Add spillovers",
                "Two more terms: the trips from nearby origins to the same destination, and from the same origin to "
                "nearby destinations. They describe the pattern, and change what the other terms mean.",
            ),
            choice(
                "SPILLOVER_WEIGHTS",
                "Weights of the spillovers",
                "inverse: 1 / distance, with rows that sum to one. negative: minus the distance, as in the Tokyo study "
                "of residential burglars' trips. negative_scaled: that, with rows that sum to one, which favours the "
                "farthest zones.",
                get_args(Weights),
            ),
            of_zones("WITHIN_FACTORS", "Factors for trips within a zone", "They apply only to trips that stay in it."),
            of_zones(
                "BETWEEN_ORIGIN_FACTORS",
                "Factors of the home zone, between zones",
                "They apply only to trips that leave the zone.",
            ),
            of_zones(
                "BETWEEN_DESTINATION_FACTORS",
                "Factors of the offence zone, between zones",
                "They apply only to trips that come from another zone.",
            ),
            flag(
                "WITHIN_LEVEL",
                "Give trips within a zone their own level",
                "Adds a constant for them, so that they may be more or fewer than distance suggests.",
            ),
            *_pairs(),
        ),
    ]


def _pairs() -> list[Parameter]:
    return [
        source(
            "PAIRS",
            "Table of pairs of zones",
            "A row for each pair of zones, with factors or a cost. It may be the trips' own table. Where a pair is "
            "listed one way only, its cost holds both ways.",
            TABLE,
        ),
        *(
            field(
                f"PAIR_{end.upper()}_FIELD",
                f"Pairs: {end} key",
                f"Without it, the field named as in the trips, or called {end}.",
                "PAIRS",
            )
            for end in ("origin", "destination")
        ),
        field("COST_FIELD", "Pairs: cost", "Travel time or road distance, in place of the straight line.", "PAIRS"),
        field(
            "PAIR_FACTORS",
            "Pairs: factors",
            "Such as the share of leisure trips. Up to four are each tried alone, and then together.",
            "PAIRS",
            several=True,
        ),
        field(
            "LOG_PAIR_FACTORS",
            "Pairs: factors to take the logarithm of",
            "Those of the pairs' factors that are sizes.",
            "PAIRS",
            several=True,
        ),
        field(
            "SPLIT_PAIR_FACTORS",
            "Pairs: factors to split",
            "Those of the pairs' factors that get one effect within zones and another between them.",
            "PAIRS",
            several=True,
        ),
        number(
            "PAIR_DEFAULT",
            "Pairs: factors' value where not listed",
            "Such as 0. Without it, the table must list every pair.",
            None,
            -1e9,
        ),
    ]
