"""The findings of `samplecity`."""

import numpy as np

from ....ui.charts import Map
from ....ui.findings import Findings, Table
from ....ui.words import count, percent
from ...core.house_style import clock, distance
from ...core.methods.prepare.sample import crime
from ...core.methods.prepare.sample_city import City
from ...core.time.periods import MONTHS, day_label
from . import layers


def findings(city: City) -> Findings:
    names, planted = city.town.names, city.planted
    truths = {
        "Stable hot areas": f"{', '.join(names[list(planted.hot)])}: far more incidents than the rest, in every year.",
        "Seasons": f"July is {percent(crime.SUMMER_RISE)} above the year's level, and January as far below.",
        "Rising district": f"{names[planted.rising]} rises by {percent(crime.YEARLY_RISE)} a year.",
        "Peak month": f"{names[planted.peak]} has {crime.PEAK_FACTOR:g} times its usual incidents each "
        f"{MONTHS[crime.PEAK_MONTH - 1]}.",
        "Operation": f"{names[planted.operation]} falls by {percent(1 - crime.OPERATION_FACTOR)} from "
        f"{day_label(crime.OPERATION_START)}.",
        "Flare-up": f"{names[planted.flare]} has {crime.FLARE_FACTOR:g} times its usual incidents from "
        f"{day_label(crime.FLARE_START)}.",
        "Spree": f"{names[planted.spree]} has {crime.SPREE_SIZE} robberies at one corner in the last "
        f"{crime.SPREE_DAYS} days.",
        "Near repeats": f"{percent(crime.NEAR_REPEAT_SHARE)} of burglaries bring another within about "
        f"{distance(crime.NEAR_REPEAT_METRES)} and {crime.NEAR_REPEAT_DAYS} days.",
        "Spread": f"{percent(crime.SPREAD_SHARE)} of burglaries bring another {distance(crime.SPREAD_METRES[0])} to "
        f"{distance(crime.SPREAD_METRES[1])} away, {crime.SPREAD_DAYS[0]} to {crime.SPREAD_DAYS[1]} days later.",
        "Deprivation": "Each standard deviation multiplies an address's risk by "
        f"{np.exp(crime.DEPRIVATION_EFFECT):.2f}.",
        "Distance decay": f"Trips between districts fall with distance to the power {crime.DISTANCE_DECAY:g}.",
        "Time of day": "; ".join(
            f"{name} around {clock(offence.usual_hour)}" for name, offence in crime.OFFENCES.items()
        )
        + ".",
    }
    return Findings(
        [
            f"A simulated town of {count(len(names), 'district')}, with {count(len(city.crimes.start), 'incident')} "
            f"from {day_label(crime.FIRST_DAY)} to {day_label(crime.LAST_DAY)} and "
            f"{count(len(city.trips.day), 'trip')}. Nothing in it is real."
        ],
        [Map("The districts, and what is planted in them", [layers.districts(city).drawn()])],
        [Table("Planted truths", {"Truth": list(truths), "What to find": list(truths.values())})],
    )
