"""The layers of zones by the hours of the week, and the names of those zones and hours."""

from dataclasses import replace
from itertools import cycle

import numpy as np

from .....ui.styles import MISSING, Style, categories
from ....core.methods.stica.lineage import Siblings
from ....core.methods.stica.week_hours import (
    EVENING,
    FIRST_HOURS,
    HOURS_A_WEEK,
    SHIFT_HOURS,
    SLOT_HOURS,
    SLOTS,
    SLOTS_A_DAY,
    WINDOW_HOURS,
    WeekTimes,
    slots_of,
)
from ....core.methods.stica.week_shifts import Character, ZoneHours
from ....core.methods.stica.week_zones import WeekZones
from ....core.methods.stica.zones import LETTERS
from ....core.stats.significance import share_interval
from ....core.time.hours import hours_from
from ....layers.results import Layer, Raster
from ...shared.layers import ZONE_COLOURS, Setting
from . import VERDICTS, lineage_table, zone_polygons, zone_raster

TITLE = "Zones by the hours of the week"
MEASURE = "Times the zone's average hour"
PALE = "#f3e6c4"
NO_HOURS = "No hours of its own"
_NAMES: dict[Character, str] = {
    "home": "Home-street hours",
    "working": "Working hours",
    "shopping": "Shopping hours",
    "evening": "Evenings",
    "nightlife": "Nightlife hours",
    "late night": "Late nights",
}


def names(zones: list[ZoneHours]) -> list[str]:
    """Each zone's, from its curve. Of two with one name, the less distinct is called milder."""
    found = []
    for zone in zones:
        outdone = any(other.character == zone.character and other.contrast > zone.contrast for other in zones)
        found.append(f"{_NAMES[zone.character]}{', milder' if outdone else ''}" if zone.character else NO_HOURS)
    return found


def telling_hours(zone: ZoneHours) -> str:
    """Such as `22:00 to 04:00`."""
    return hours_from(int(FIRST_HOURS[zone.window]), WINDOW_HOURS)


def shift_words(first_hour: int) -> str:
    """Such as `20:00 to 04:00`."""
    return hours_from(first_hour, SHIFT_HOURS)


def slot_labels() -> list[str]:
    """A night goes by the day on which it begins."""
    labels = []
    for slot in range(SLOTS):
        weekend, of_day = divmod(slot, SLOTS_A_DAY)
        days = ("Sun to Thu nights", "Fri and Sat nights") if of_day >= EVENING else ("Mon to Fri", "Sat and Sun")
        labels.append(f"{days[weekend]}, {hours_from(int(FIRST_HOURS[of_day]), SLOT_HOURS)}")
    return labels


def legend(found: WeekZones, index: int) -> list[tuple[str, str]]:
    """Each zone's label and colour. One with no hours of its own is grey, and one that is most of the ground pale."""
    zones, greys = found.hours[index], cycle(("#dcdcdc", MISSING, "#999999", "#7a7a7a"))
    entries = []
    for zone, name in enumerate(names(zones)):
        colour = PALE if found.is_most_of_the_ground(zone, index) else ZONE_COLOURS[zone]
        entries.append((f"{LETTERS[zone]}: {name}", colour if zones[zone].confirmed else next(greys)))
    return entries


def style(found: WeekZones, index: int) -> Style:
    """For the field `zone`."""
    title = f"{found.zonings[index].k} zones"
    return replace(categories("zone", title, dict(zip(LETTERS, legend(found, index)))), opacity=0.75)


def polygons(found: WeekZones, setting: Setting) -> Layer:
    """With each zone's name and shift."""
    described = {
        "name": ("What hours it keeps", [names(zones) for zones in found.hours]),
        "shift": ("The shift that it needs", [[shift_words(zone.shift) for zone in zones] for zones in found.hours]),
    }
    styles = [style(found, index) for index in range(len(found.zonings))]
    return zone_polygons(found, setting, TITLE, styles, described)


def raster(found: WeekZones) -> Raster:
    """A band for each k."""
    return zone_raster(found, TITLE)


def curves(found: WeekZones) -> Layer:
    """A row for each k, zone and slot of the week."""
    zones = [zone for of_one_k in found.hours for zone in of_one_k]
    incidents = np.vstack([zoning.incidents for zoning in found.zonings])
    lower, upper = share_interval(incidents, incidents.sum(axis=1, keepdims=True))
    per_share = HOURS_A_WEEK.sum() / HOURS_A_WEEK
    telling = np.array([slots_of(zone.window) for zone in zones])
    confirmed = np.array([[zone.confirmed] for zone in zones])
    p = np.array([[zone.later.p if zone.later else np.nan] for zone in zones])
    verdicts = [[VERDICTS["own" if zone.confirmed else "chance" if zone.later else "untested"]] for zone in zones]
    columns = {
        "k": ("Number of zones", np.array([[zoning.k] for zoning in found.zonings for _ in range(zoning.k)])),
        "zone": ("Zone", np.concatenate([LETTERS[: zoning.k] for zoning in found.zonings])[:, None]),
        "period": ("The first day with these hours", _first_days(found)),
        "label": ("Days and hours", np.array(slot_labels(), object)),
        "first_hour": ("First of the three hours", np.tile(FIRST_HOURS, 2)),
        "weekend": ("Friday evening to Sunday evening", np.arange(SLOTS) >= SLOTS_A_DAY),
        "centre": (MEASURE, np.vstack([zoning.centres for zoning in found.zonings])),
        "lower": ("Lower 95% limit", lower * per_share),
        "upper": ("Upper 95% limit", upper * per_share),
        "incidents": ("Incidents in the zone", incidents.round().astype(int)),
        "peak": ("Among the hours that are the zone's own", telling & confirmed),
        "dip": ("Abnormally low", np.array(False)),
        "p": ("p in the later data, allowing for all zones", np.where(telling, p, np.nan)),
        "verdict": ("Whose peak", np.where(telling, np.array(verdicts, object), np.array(None))),
    }
    flat = {
        name: (alias, np.broadcast_to(values, incidents.shape).ravel()) for name, (alias, values) in columns.items()
    }
    return Layer("Curves of the zones", flat)


def _first_days(found: WeekZones) -> np.ndarray:
    """For each slot, the first date in the data's span on which it falls."""
    hours = found.study.timeline.periods.starts[0] + np.arange(7 * 24).astype("timedelta64[h]")
    slot = WeekTimes.of(hours, np.ones(len(hours))).slot
    return hours[np.unique(slot, return_index=True)[1]].astype("datetime64[D]")


def lineage(found: WeekZones) -> Layer:
    """Where each zone comes from."""
    labels = slot_labels()

    def detail(pair: Siblings) -> str:
        centres = next(zoning.centres for zoning in found.zonings if zoning.k == pair.k)
        slot = int(np.abs(centres[pair.higher] - centres[pair.lower]).argmax())
        return f"{LETTERS[pair.higher]} and {LETTERS[pair.lower]} differ most on {labels[slot]}"

    return lineage_table(found.lineage, detail)
