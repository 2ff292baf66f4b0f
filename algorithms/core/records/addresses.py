"""Addresses as police files write them, reduced to a street and a block: a report names no house."""

import re
from dataclasses import dataclass
from functools import lru_cache

_LEAD = re.compile(r"(?i)^(on or near|near|outside|opposite|o/s)\b\s*")
_UNIT = re.compile(
    r"(?i)(\b(apt|apartment|unit|suite)\b\.?\s*\S+|"
    r"(#|\b(ste|flat|room|rm|floor|fl|lot|bldg|trlr)\b\.?)\s*(\w?\d[^\s,]*|[a-z]\b))(\s[a-z]$)?"
)
_FILLER = re.compile(
    r"(?i)(?<=[\dx]) ?(-\s*\d+|1/2|bis|ter|(block|blk)\.?( of)?)(?=\s)|\b(no|nr)\.?\s*(?=\d)|\bi/f/o\b"
)
_RUN_ON = re.compile(r"(?i)(?<=\d)(?=(?!x+\b)[a-z]{3})|(?<=[^\x00-\x7f])(?=\d)")  # 123MAIN ST, and Japanese
_HOUSE = re.compile(r"(?i)(\d+/)?(?P<digits>\d+)(?P<masked>x*)[a-z]?")
_ROAD_CODE = re.compile(r"(?i)[a-z]{1,2}-?\d{1,4}(\(m\))?")
_ORDINAL = re.compile(r"(?i)\d+(st|nd|rd|th)")
_NUMBERED_ROAD = re.compile(r"(?i)highway|hwy|route|rte|interstate|i|ih|us|sr|fm|cr|loop|calle|carrera|avenida|pier")
_STREET_TYPE = re.compile(
    r"(?i)(st|street|ave?|avenue|rd|road|dr|drive|pl|place|blvd|boulevard|ct|court|ln|lane|way|ter|terrace|close)\.?"
)
_DIRECTION = re.compile(r"(?i)[ns]?[ew]?|north|south|east|west")
_CROSSING = re.compile(r"(?i)(?<!\d)[/\\]|[/\\](?=\s)|\s(?:&|and|at|@)\s")
_NO_ADDRESS = re.compile(r"(?i)^[\W\d]*$|unknown|privacy|nk_loc|redacted|withheld|^(n/?a|null|none|no location|point)$")
# What data.police.uk writes in place of a street.
_KIND_OF_PLACE = re.compile(
    r"(?i)parking area|shopping area|supermarket|petrol station|nightclub|hospital|police station|"
    r"pedestrian subway|sports/recreation area|park/open space|theatre/concert hall|bus/coach station|"
    r"conference/exhibition centre|further/higher educational building|ferry terminal|airport/airfield"
)
_CAPITALS = {"N", "S", "E", "W", "NE", "NW", "SE", "SW", "US", "II", "III"}


@dataclass(frozen=True)
class Address:
    street: str  # or `A St at B Ave`; empty where the text names no place
    block: int | None = None  # the house number, rounded down to its hundred
    vague: bool = False  # a kind of place, such as `Parking Area`


@lru_cache(maxsize=50_000)
def parse_address(text: str) -> Address:
    text = _LEAD.sub("", " ".join(text.split()))
    if _KIND_OF_PLACE.fullmatch(text):
        return Address(text, vague=True)
    first, *others = [part.strip() for part in _UNIT.sub("", text.split(" (")[0]).split(",") if part.strip()] or [""]
    # After a comma come the town and postcode, and before it may come the name or number of a house.
    if others and _HOUSE.fullmatch(first):
        first = f"{first} {others[0]}"
    elif others and re.match(r"(?i)\d{1,4}[a-z]? +[^\W\d]", others[0]) and not re.search(r"\d", first):
        first = others[0]
    if _NO_ADDRESS.search(first):
        return Address("")
    sides = map(_without_house, _CROSSING.split(_FILLER.sub("", _RUN_ON.sub(" ", first)))[:2])
    streets = [side for side in sides if side.street]
    return streets[0] if len(streets) == 1 else Address(" at ".join(side.street for side in streets))


def _without_house(text: str) -> Address:
    """Any number may give a house away, so only those stay that are plainly part of a street's name."""
    words = [word for word in text.split() if word != "-"]
    numbers = [at for at, word in enumerate(words) if re.search(r"\d", word) and not _names_street(words, at)]
    if not numbers:
        return Address(street_name(" ".join(words)))
    house, stop = numbers[0], [*numbers, len(words)][1]
    after = words[house + 1 : stop]
    if house and not any(map(_STREET_TYPE.fullmatch, after[1:])):
        return Address(street_name(" ".join(words[:house])))
    number = _HOUSE.fullmatch(words[house])
    block = int(number["digits"][:9] + "0" * len(number["masked"])) // 100 * 100 if number else None
    return Address(street_name(" ".join(after)), block)


def _names_street(words: list[str], at: int) -> bool:
    """As in `5th Ave`, `A40`, `Hwy 99`, `W 42 St`, `8 Mile Rd` and `S 700 E`."""
    before, after = words[at - 1] if at else "", words[at + 1 :]
    if _ORDINAL.fullmatch(words[at]):
        return True
    if _ROAD_CODE.fullmatch(words[at]):
        return not before or bool(_DIRECTION.fullmatch(before) or _HOUSE.fullmatch(before))
    if _NUMBERED_ROAD.fullmatch(before) or (after and after[0].lower() == "mile"):
        return words[at].isdigit()
    if after and _STREET_TYPE.fullmatch(after[0]):
        return all(map(_DIRECTION.fullmatch, after[1:]))
    return bool(before and after) and all(map(_DIRECTION.fullmatch, [before, *after]))


def street_name(text: str) -> str:
    """`W 71ST AVE` as `W 71st Ave`. Text in mixed case keeps its capitals."""
    words = text.split()
    if not text.isupper():
        return re.sub(r"(?<=[a-z])'S\b", "'s", " ".join(words))
    return " ".join(
        word if word in _CAPITALS else re.sub(r"(?<![\w'])\w", lambda m: m[0].upper(), word.lower()) for word in words
    )


def blocks_of(street: str, first: int, last: int) -> str:
    return f"the {first or 'first'} block of {street}" if first == last else f"the {first} to {last} blocks of {street}"


def masked_block(text: str) -> Address | None:
    """Of a street layer that names its blocks, as in `11XX BURNABY ST`."""
    return parse_address(text) if re.match(r"(?i)\d+x+\s", text) else None


def map_label(text: str) -> str:
    return block.street if (block := masked_block(text)) else street_name(text)


def plain_case(name: str) -> str:
    """`NEAR WEST SIDE` as `Near West Side`. Codes such as `CBD` or `A12` stay."""
    return street_name(name) if re.search(r"[A-Z]{4}", name) else name


def written_address(text: str) -> str:
    """In full, house number and all."""
    block = masked_block(text)
    return (
        blocks_of(block.street, block.block, block.block)
        if block and block.block is not None
        else street_name(_LEAD.sub("", text))
    )
