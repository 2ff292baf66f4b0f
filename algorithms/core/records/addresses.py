"""Addresses as police files write them, reduced to a street and a block: a report names no house."""

import re
from dataclasses import dataclass, field, replace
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
    r"(?i)(st|street|ave?|avenue|rd|road|dr|drive|pl|place|bl|blvd|boulevard|ct|court|ln|lane|way|ter|terrace|close|"
    r"pkwy|parkway|hwy|highway|cir|circle|trl|trail|cres|crescent|sq|square|row|mews|walk|grove|gardens|alley|hill|green|rise|parade|passage|yard|circus|extension|ext)\.?"
)
# In other languages the kind of street comes first, or ends a compound word.
_FOREIGN_STREET = re.compile(
    r"(?i)^(rue|calle|carrera|avenida|via|viale|rua|ul|ulica|chemin|avenue|boulevard|place|plaza|piazza)\b|"
    r"(stra(ss|ß)e|straat|weg|gasse|laan|plein|platz|allee|gatan|vägen|vej|gade|veien)$"
)
_BUILDING = re.compile(
    r"(?i)(cottages?|house|lodge|farm(house)?|villas?|bungalow|barn|mansions?|manor|hall|towers?|buildings?|"
    r"apartments|apts|flats|condos|lofts|residences?|home|hostel|shelter|refuge|hotel|motel|inn|school|caravan|"
    r"rectory|vicarage|parsonage|manse|presbytery|gatehouse|schoolhouse|chalet|annexe?)\.?"
)
_NUMBER_WORD = (
    r"(one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(thir|four|fif|six|seven|eigh|nine)teen|"
    r"(twen|thir|for|fif|six|seven|eigh|nine)ty|hundred)"
)
_SPELT_NUMBER = re.compile(rf"(?i)({_NUMBER_WORD}[ -])+")
# After a number word, these make a street's own name: Seven Sisters Road, Eight Mile Rd, Twenty First St.
_COUNTED = re.compile(r"(?i)\w+s|mile|acre|tree|foot|first|second|third|(four|fif|six|seven|eigh|nin)th")
_WHOLE_BLOCK = re.compile(r"(?i)\d(x+\b|\s*(block|blk)\b)|\b(block|blk) of\b|0\s*-\s*\d*9[89]\b")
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
    """What an address says, no more exactly than to the block."""

    street: str  # or `A St at B Ave`; empty where the text names no place
    block: int | None = None  # the house number, rounded down to its hundred
    vague: bool = False  # a kind of place, such as `Parking Area`
    # Words with no number and no kind of street may be a street, as Broadway is, or the name of a house.
    # So may the first words of `Sunnyside Larch Lane`, which reads just like `Old Kent Road`.
    sure: bool = field(default=True, compare=False)
    house: str = field(default="", compare=False, repr=False)  # its number, only to tell homes apart


@lru_cache(maxsize=50_000)
def parse_address(written: str) -> Address:
    """The street and block of an address, without its house number, flat, building or town."""
    one_line = " ".join(re.sub(r"[\r\n;]+", ", ", written).split())
    text = _LEAD.sub("", one_line)
    if _KIND_OF_PLACE.fullmatch(text):
        return Address(text, vague=True)
    first = _street_part([part.strip() for part in _UNIT.sub("", text.split(" (")[0]).split(",") if part.strip()])
    if _NO_ADDRESS.search(first):
        return Address("")
    has_lead = text != one_line
    first = first if has_lead else _without_spelt_number(first)
    sides = map(_without_house, _CROSSING.split(_FILLER.sub("", _RUN_ON.sub(" ", first)))[:2])
    streets = [side for side in sides if side.street]
    if len(streets) != 1:
        return Address(" at ".join(side.street for side in streets))
    street = streets[0].street
    comes_first = text.casefold().startswith(street.casefold())
    may_begin_with_a_house = comes_first and len(_own_words(street)) > 1 and not _FOREIGN_STREET.match(street)
    sure = has_lead or bool(re.search(r"\d", first)) or (_is_street(street) and not may_begin_with_a_house)
    return replace(streets[0], sure=sure)


@lru_cache(maxsize=50_000)
def house_key(written: str) -> str:
    """What the ways of writing one house's address share, whatever the flat. Empty for a block or a street."""
    address = parse_address(written)
    if address.vague or _WHOLE_BLOCK.search(written):
        return ""
    if address.house.strip("0"):
        return " ".join([address.house, *_own_words(address.street)]).casefold()
    words = re.findall(r"\w+", _UNIT.sub("", written).casefold())
    names_a_house = any(_BUILDING.fullmatch(word) and word not in address.street.casefold() for word in words)
    return " ".join(words) if names_a_house or _without_spelt_number(written) != written else ""


def _own_words(street: str) -> list[str]:
    """A street's name without its kind and its directions: `Larch` of `N Larch Close`."""
    words = [word for word in street.split() if not _DIRECTION.fullmatch(word)]
    return words[:-1] if len(words) > 1 and _STREET_TYPE.fullmatch(words[-1]) else words


def _without_spelt_number(text: str) -> str:
    """`Larch Close`, from `Seventeen Larch Close`."""
    number = _SPELT_NUMBER.match(text)
    rest = text[number.end() :] if number else ""
    return rest if _is_street(rest) and not _COUNTED.fullmatch(rest.split()[0]) else text


def looks_like_address(text: str) -> bool:
    """Whether a value reads as an address, a block or a junction, and not just as any words."""
    address = parse_address(text)
    numbered = address.block is not None and len(address.street.split()) > 1 and text[:1].isdigit()
    return _is_street(address.street) or numbered or text.casefold().startswith("on or near")


def _is_street(name: str) -> bool:
    return any(map(_STREET_TYPE.fullmatch, name.split()[1:])) or bool(_FOREIGN_STREET.search(name))


def _street_part(parts: list[str]) -> str:
    """Of the parts between commas. A flat or the name of a house may come before it, and the town comes after."""
    if len(parts) > 1 and _HOUSE.fullmatch(parts[0]):
        return f"{parts[0]} {parts[1]}"
    numbered = [part for part in parts if re.match(r"(?i)\d{1,4}[a-z]? +[^\W\d]", part)]
    streets = [part for part in parts if _is_street(part)]
    if parts and re.search(r"\d", parts[0]) and not _BUILDING.fullmatch(parts[0].split()[-1]):
        return parts[0]
    likeliest_first = [*(part for part in numbered if part in streets), *streets, *numbered, *parts]
    return likeliest_first[0] if likeliest_first else ""


def _without_building(words: list[str]) -> str:
    """The street alone, from `Rose Cottage Medlar Way`, `Main St Sunset Apartments` or `Main St rear`."""
    named = [at for at, word in enumerate(words) if not _DIRECTION.fullmatch(word)]
    kinds = [at for at in named[1:] if _STREET_TYPE.fullmatch(words[at])]
    if kinds:
        has_direction = kinds[-1] + 1 < len(words) and _DIRECTION.fullmatch(words[kinds[-1] + 1])
        words = words[: kinds[-1] + 1 + bool(has_direction)]
    # In `Farm Lane` and `Town Hall Square` the building is part of the street's own name.
    buildings = [at for at in named[1:] if at < len(words) and _BUILDING.fullmatch(words[at]) and at + 1 not in kinds]
    return street_name(" ".join(words[buildings[-1] + 1 :] if buildings else words))


def _without_house(text: str) -> Address:
    """Any number may give a house away, so only those stay that are plainly part of a street's name."""
    words = [word for word in text.split() if word != "-"]
    numbers = [at for at, word in enumerate(words) if re.search(r"\d", word) and not _names_street(words, at)]
    if not numbers:
        return Address(_without_building(words))
    house, stop = numbers[0], [*numbers, len(words)][1]
    after = words[house + 1 : stop]
    if house and not any(map(_STREET_TYPE.fullmatch, after[1:])):
        return Address(_without_building(words[:house]), house=words[house])
    number = _HOUSE.fullmatch(words[house])
    block = int(number["digits"][:9] + "0" * len(number["masked"])) // 100 * 100 if number else None
    return Address(_without_building(after), block, house=words[house])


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


@lru_cache(maxsize=50_000)
def street_name(text: str) -> str:
    """`W 71ST AVE` as `W 71st Ave`. Text in mixed case keeps its capitals, but for the kind of street."""
    words = text.split()
    if not text.isupper():
        words = [word.capitalize() if word.isupper() and _STREET_TYPE.fullmatch(word) else word for word in words]
        return re.sub(r"(?<=[a-z])'S\b", "'s", " ".join(words))
    return " ".join(
        word if word in _CAPITALS else re.sub(r"(?<![\w'])\w", lambda m: m[0].upper(), word.lower()) for word in words
    )


def blocks_of(street: str, first: int, last: int) -> str:
    """`the 900 block of Main St`, or `the 900 to 1100 blocks of Main St`."""
    return f"the {first or 'first'} block of {street}" if first == last else f"the {first} to {last} blocks of {street}"


def masked_block(text: str) -> Address | None:
    """Of a street layer that names its blocks, as in `11XX BURNABY ST`."""
    return parse_address(text) if re.match(r"(?i)\d+x+\s", text) else None


def map_label(text: str) -> str:
    """A street's name for a map, without any block number."""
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
