"""What the names in a table's header say about it."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import takewhile

IMPORTER = '"Import incidents" (importincidents)'
# From the surest to the least sure. X and Y count only if they turn out to hold degrees.
_AXES = (
    ("longitude|longitud|longitudine|laengengrad|langengrad|lengtegraad|dlugosc|boylam|経度|经度|경도|долгота",
     "latitude|latitud|latitudine|breitengrad|breedtegraad|szerokosc|enlem|緯度|纬度|위도|широта"),
    ("lon|lng|long", "lat"),
    ("x", "y"),
)  # fmt: skip
_AROUND = "wgs84|wgs|84|4326|dd|deg|degrees|decimal|geo|gps|coord|coordinate|point|incident|location|loc|public"


def coordinate_columns(names: Sequence[str]) -> list[str]:
    """The columns of longitude and latitude, or none. A bare name goes before one such as `LONG_WGS84`."""
    words = {name: _words(name) for name in reversed(names)}
    for axes in _AXES:
        for affix in ("", f"(?:{_AROUND})*"):
            patterns = (re.compile(f"{affix}(?:{_words(axis, keep='|')}){affix}") for axis in axes)
            found = [next((name for name in names if pattern.fullmatch(words[name])), "") for pattern in patterns]
            if all(found):
                return found
        if axes[1] == "lat" and (pair := _only_pair(words)):
            return pair
    return []


def _only_pair(words: dict[str, str]) -> list[str]:
    """With any other affix, as in MapLongitude and MapLatitude, unless there are several such pairs."""
    named = {word: name for name, word in words.items()}
    north = {name: re.sub("long|lon|lng", "lat", word, count=1) for name, word in words.items()}
    pairs = [[name, named[word]] for name, word in north.items() if word != words[name] and word in named]
    return pairs[0] if len(pairs) == 1 else []


def _words(name: str, keep: str = "") -> str:
    """Without case, accents or punctuation."""
    return "".join(
        letter for letter in unicodedata.normalize("NFKD", name.casefold()) if letter.isalnum() or letter in keep
    )


def header_advice(names: Sequence[str]) -> str:
    """Why a field may be missing from this header, and the cure; or nothing."""
    folded = {_words(name) for name in names}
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
    return len(names) > 1 and [_words(name) for name in names] == [f"field{at + 1}" for at in range(len(names))]


def date_columns(names: Sequence[str]) -> list[str]:
    """The columns that alone could hold the date, or none."""
    named = {_words(name): name for name in reversed(names)}
    if "date" in named or "datetime" in named:
        return (
            [named["datetime"]] if "datetime" in named else [named[part] for part in ("date", "time") if part in named]
        )
    if "year" in named:
        parts = list(takewhile(named.__contains__, ("year", "month", "day", "hour", "minute")))
        if len(parts) == 3 and "time" in named:
            parts.append("time")
        # With a fuller date beside them, as in DATE OCC, year and month would throw the day away.
        return [named[part] for part in parts] if len(parts) > 2 or not any("date" in name for name in named) else []
    return [named["month"]] if "month" in named else []
