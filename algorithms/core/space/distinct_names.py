"""Names that tell places and areas apart where they would share one."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import shapely

from ..errors import known
from ..records.addresses import plain_case
from .places import centres

_BEARINGS = ("east", "north-east", "north", "north-west", "west", "south-west", "south", "south-east")


def told_apart(names: Sequence[str], shapes: Sequence[shapely.Geometry] | np.ndarray) -> list[str]:
    """The names, where places that would share one also say on which side of the others they lie."""
    distinct = list(names)
    for name, uses in Counter(names).items():
        if uses > 1:
            alike = [at for at, other in enumerate(names) if other == name]
            for at, side in zip(alike, _sides(centres(np.array([shapes[at] for at in alike])))):
                distinct[at] = f"{name} ({side})"
    return distinct


def _sides(middles: np.ndarray) -> list[str]:
    """On which side of them all each point lies. Those on one side are lettered from the middle outwards."""
    offsets = middles - middles.mean(axis=0)
    sides = [bearing(offset) for offset in offsets]
    lettered, on_side, seen = list(sides), Counter(sides), Counter[str]()
    for at in np.argsort(np.hypot(*offsets.T), kind="stable").tolist():
        if on_side[sides[at]] > 1:
            rounds, letter = divmod(seen[sides[at]], 26)
            lettered[at] = f"{sides[at]} {chr(ord('A') + letter)}{rounds + 1 if rounds else ''}"
            seen[sides[at]] += 1
    return lettered


def bearing(offset: np.ndarray) -> str:
    """The point of the compass that an offset of x and y lies towards."""
    return _BEARINGS[round(np.arctan2(offset[1], offset[0]) / (np.pi / 4)) % 8]


def area_names(
    names: Sequence[str], keys: Sequence[str] | None, kind: str, shapes: np.ndarray | None = None
) -> list[str]:
    """What a report calls areas. A number reads `District 11`, and a feature id never passes for one."""

    def called(text: str) -> str:
        text = text.strip()
        return f"{kind.replace('_', ' ').capitalize()} {text}" if text.isdigit() else text

    given = [called(plain_case(name)) for name in names]
    if len(set(given) - {""}) == len(given):
        return given
    if keys is not None:
        return [f"{name} ({key})" if name else called(key) for name, key in zip(given, keys)]
    return told_apart([name or f"unnamed {kind}" for name in given], known(shapes, "the areas' shapes"))
