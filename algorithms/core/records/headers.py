"""What the names in a table's header say about it."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import takewhile

IMPORTER = '"Import incidents" (importincidents)'
# What longitude and latitude are called. X and Y count only if they turn out to hold degrees.
_IN_FULL = (
    "longitude|longitud|longitudine|laengengrad|langengrad|lengtegraad|dlugosc|boylam|経度|经度|경도|долгота",
    "latitude|latitud|latitudine|breitengrad|breedtegraad|szerokosc|enlem|緯度|纬度|위도|широта",
)
_IN_SHORT = ("lon|lng|long", "lat")
_AS_AXES = ("x", "y")
_AFFIXES = "wgs84|wgs|84|4326|dd|deg|degrees|decimal|geo|gps|coord|coordinate|point|incident|location|loc|public"


def coordinate_columns(names: Sequence[str]) -> list[str]:
    """The columns of longitude and latitude, or none. The surest kind of name is tried first."""
    return _called(names, _IN_FULL) or _called(names, _IN_SHORT) or _only_pair(names) or _called(names, _AS_AXES)


def _called(names: Sequence[str], spellings: tuple[str, str]) -> list[str]:
    """The first column with each axis's spelling, if both have one. A bare name goes before such as `LONG_WGS84`."""
    for affix in ("", f"(?:{_AFFIXES})*"):
        pair = []
        for spelling in spellings:
            pattern = re.compile(f"{affix}(?:{_folded(spelling, keep='|')}){affix}")
            pair.append(next((name for name in names if pattern.fullmatch(_folded(name))), ""))
        if all(pair):
            return pair
    return []


def _only_pair(names: Sequence[str]) -> list[str]:
    """With any other affix, as in MapLongitude and MapLatitude, unless there are several such pairs."""
    by_folded = _by_folded_name(names)
    pairs = []
    for name in dict.fromkeys(names):
        as_latitude, replaced = re.subn("long|lon|lng", "lat", _folded(name), count=1)
        if replaced and as_latitude in by_folded:
            pairs.append([name, by_folded[as_latitude]])
    return pairs[0] if len(pairs) == 1 else []


def _folded(name: str, keep: str = "") -> str:
    """Without case, accents or punctuation."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    return "".join(letter for letter in letters if letter.isalnum() or letter in keep)


def _by_folded_name(names: Sequence[str]) -> dict[str, str]:
    """Of names that fold to the same, the first is kept."""
    return {_folded(name): name for name in reversed(names)}


def header_advice(names: Sequence[str]) -> str:
    """Why a field may be missing from this header, and the cure; or nothing."""
    folded = {_folded(name) for name in names}
    if any("\N{REPLACEMENT CHARACTER}" in name for name in names):
        return f"The file's encoding is not UTF-8, which garbles them. Read it with {IMPORTER} and its ENCODING."
    if {"year", "month"} <= folded:
        return f"A date in several columns is read by {IMPORTER}, as its DATE_FIELDS."
    if is_unnamed(names):
        return f'QGIS takes a header with numbers in it for data, so call the field as it does, such as "{names[0]}".'
    if len(names) < 2 or "field2" in folded or names[0].startswith("#"):
        return 'If lines stand above its header, skip them in "Add Delimited Text Layer".'
    return ""


def is_unnamed(names: Sequence[str]) -> bool:
    """Whether these are the names that QGIS makes up for a file with no header: field_1, field_2 and so on."""
    return len(names) > 1 and all(_folded(name) == f"field{number}" for number, name in enumerate(names, 1))


def date_columns(names: Sequence[str]) -> list[str]:
    """The columns that alone could hold the date, or none."""
    named = _by_folded_name(names)
    if "datetime" in named:
        return [named["datetime"]]
    if "date" in named:
        return [named[part] for part in ("date", "time") if part in named]
    if "year" not in named:
        return [named["month"]] if "month" in named else []
    parts = list(takewhile(lambda part: part in named, ("year", "month", "day", "hour", "minute")))
    if parts[-1] == "day" and "time" in named:
        parts.append("time")
    # With a fuller date beside them, as in DATE OCC, year and month would throw the day away.
    if "day" not in parts and any("date" in name for name in named):
        return []
    return [named[part] for part in parts]
