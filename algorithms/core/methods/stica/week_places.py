"""The places and the offences that mark a zone by the hour."""

from dataclasses import dataclass

import numpy as np

from ...records.privacy import is_sensitive, nameable
from ...stats.ranking import highest
from .study import GridStudy
from .week_hours import slots_of
from .week_zones import WeekZones

MOST_PLACES = 3
MOST_OFFENCES = 3


@dataclass(frozen=True, kw_only=True)
class ZoneMarks:
    """What a report may say of one of the fewest zones."""

    cells: np.ndarray  # of its leading places, as positions in the study; none if it is most of the ground
    shapes: np.ndarray  # of those places
    offences: dict[str, float]  # its commonest, each with its share of the zone's incidents


def zone_marks(found: WeekZones, zone: int, sensitive: np.ndarray | None = None) -> ZoneMarks:
    """The places with most incidents in the zone's telling hours beyond the city's share, and its main offences.

    `sensitive` says which of the study's offences are sexual, domestic or child ones; by default their names do. On a
    grid, such an offence is given only if it may be named beside each of the places.
    """
    study, labels = found.study, found.zonings[0].labels
    weights = found.times.weights
    in_telling_hours = slots_of(found.hours[0][zone].window)[found.times.slot]
    city_share = weights[in_telling_hours].sum() / weights.sum()
    in_zone = np.flatnonzero(study.zone_of_row(labels) == zone)
    near_then = study.incidents_near(in_zone[in_telling_hours[in_zone]], weights)
    excess = near_then - city_share * study.incidents_near(in_zone, weights)
    excess = np.where((labels == zone) & (excess > 0), excess, np.nan)
    most_places = 0 if found.is_most_of_the_ground(zone) else MOST_PLACES
    names = study.offence_names
    allowed = np.ones(len(names), bool)

    if isinstance(study, GridStudy):
        cells = study.highest_apart(excess, most_places)
        middles = study.grid.centres(study.cells[cells])
        shapes = study.discs(middles)
        if sensitive is None:
            sensitive = np.array([is_sensitive(name) for name in names], bool)
        if sensitive.any():
            at_places = [np.flatnonzero(np.hypot(*(study.xy - xy).T) <= study.bandwidth / 2) for xy in middles]
            for rows in (in_zone, *at_places):
                allowed &= nameable(study.offence[rows], sensitive, study.whereabouts[rows])
    else:
        cells = highest(excess, most_places)
        shapes = study.tilings[0].shapes[study.cells[cells]]

    if len(names) < 2:
        return ZoneMarks(cells=cells, shapes=shapes, offences={})
    incidents = np.bincount(study.offence[in_zone], study.counts[in_zone], len(names))
    commonest = highest(np.where(allowed & (incidents > 0), incidents, np.nan), MOST_OFFENCES)
    offences = {names[offence]: float(incidents[offence] / incidents.sum()) for offence in commonest}
    return ZoneMarks(cells=cells, shapes=shapes, offences=offences)
