"""Where an address is, by the agency's own records. No geocoder is asked."""

import difflib
import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ...errors import UserError, listed
from ...records.addresses import blocks_of, parse_address
from ...records.values import Labels

_SHORT = {
    "street": "st", "avenue": "ave", "av": "ave", "road": "rd", "drive": "dr", "place": "pl", "boulevard": "blvd",
    "court": "ct", "lane": "ln", "terrace": "ter", "parkway": "pkwy", "pky": "pkwy", "highway": "hwy", "circle": "cir",
    "trail": "trl", "crescent": "cres", "square": "sq", "saint": "st", "north": "n", "south": "s", "east": "e",
    "west": "w", "northeast": "ne", "northwest": "nw", "southeast": "se", "southwest": "sw",
}  # fmt: skip
_COMMON = {*_SHORT.values(), "at", "way", "close"}  # words that tell no street from another
_ONE_PLACE_METRES = 200  # about two blocks: a street whose records lie further out is no one place
_ONE_BLOCK_METRES = 1000  # a hundred numbers of Atlanta's Peachtree Road run for 800 m
_AGREEING = 2 / 3  # the share of its records that must lie so near; by judgement, as some are always misplaced
_SUGGESTIONS = 5
# What reports put around an address when they name a place.
_REACH = re.compile(r"(?i)^within (?P<length>\d[\d,]*(\.\d+)?) ?(?P<unit>m|km|ft|mi) of ")
_METRES_IN = {"m": 1.0, "km": 1000.0, "ft": 0.3048, "mi": 1609.344}
_OPENING = re.compile(r"(?i)^((a point|around|on or near|near|in|at|on|the) )+")
_BLOCK_RANGE = re.compile(r"(?i)^(?P<first>\d{1,9}) to (?P<last>\d{1,9}) blocks? of ")
_MAP_LABEL = re.compile(r"(?i)^(.+), (\d+) blk$")
_DEGREES = re.compile(r"\((?P<latitude>-?\d+\.\d+), (?P<longitude>-?\d+\.\d+)\)")


@dataclass(frozen=True)
class Match:
    """Where an address was found."""

    xy: np.ndarray
    exact: bool  # False where only its block is in the records
    scattered: bool  # whether many of its records lie over two blocks away
    radius: float = 0.0  # metres that a run of blocks, or a name that starts "within", reaches from `xy`


@dataclass(frozen=True)
class _Parts:
    """An address in a form that its spellings share."""

    words: frozenset[str]  # of its street, or of both streets of a junction
    is_junction: bool
    block: int | None
    house: int | None
    public: str  # its block or street, in words
    last_block: int | None = None  # of a run of blocks

    def covers(self, block: int | None) -> bool:
        if self.block is None:
            return True
        return block is not None and self.block <= block <= (self.last_block or self.block)

    @classmethod
    def of(cls, text: str) -> "_Parts":
        address = parse_address(text)
        house = None
        if address.block is not None and not re.search(r"(?i)\dx|\b(block|blk)\b", text):
            numbers = (int(number) for number in re.findall(r"\d{1,9}", text))
            house = next((number for number in numbers if number // 100 * 100 == address.block), None)
        public = address.street if address.block is None else blocks_of(address.street, address.block, address.block)
        return cls(frozenset(_words(address.street)), " at " in address.street, address.block, house, public)


def _words(text: str) -> list[str]:
    """In lower case and abbreviated, with `05th` as `5`."""
    words = re.findall(r"\w+", text.casefold().replace("'", ""))
    return [re.sub(r"^0*(\d+)(st|nd|rd|th)?$", r"\1", _SHORT.get(word, word)) for word in words]


def degrees_in(name: str) -> tuple[float, float] | None:
    """The longitude and latitude that end the name of a place with no street."""
    found = _DEGREES.search(name)
    return (float(found["longitude"]), float(found["latitude"])) if found else None


def _as_asked(text: str) -> tuple[_Parts, float]:
    """The address in a name such as `within 150 m of the 600 to 700 blocks of Main St`, and those metres."""
    text, metres = " ".join(text.split()), 0.0
    if reach := _REACH.match(text):
        text, metres = text[reach.end() :], float(reach["length"].replace(",", "")) * _METRES_IN[reach["unit"].lower()]
    text = _MAP_LABEL.sub(r"\2 block of \1", _OPENING.sub("", text))
    text = re.sub(r"(?i)^first block", "1 block", text)
    text = re.sub(r"^(\D+|.+ \D+) near (?=\S)", r"\1 at ", text)
    if blocks := _BLOCK_RANGE.match(text):
        first, last = sorted((int(blocks["first"]), int(blocks["last"])))
        return replace(_Parts.of(f"{first} block of {text[blocks.end() :]}"), last_block=last), metres
    return _Parts.of(text), metres


def look_up(text: str, addresses: Labels, xy: np.ndarray) -> Match:
    """Find an address, a block, a run of blocks, a junction or a short street among the records.

    Case, punctuation, abbreviations, flats and the town do not matter. The kind of street and its direction may be
    left out, as long as only one street then fits. Anything unclear stops the run, with the nearest matches.

    Parameters
    ----------
    addresses, xy : Labels, numpy.ndarray
        Each record's address as it was written, and its location.

    Returns
    -------
    Match
        The point that most records of the address have, or the middle record of a block or street.
    """
    asked, beyond = _as_asked(text)
    sizes = np.bincount(addresses.codes[addresses.codes >= 0], minlength=len(addresses.names))
    folded = [name.casefold().replace("'", "") if size else "" for name, size in zip(addresses.names, sizes)]
    # Parsing is slow, so only the addresses that hold the most telling word are parsed.
    telling = max(sorted(asked.words - _COMMON or asked.words), key=len, default="")
    candidates = {code: _Parts.of(addresses.names[code]) for code in _holding(folded, [telling])}

    fits = {
        code: parts
        for code, parts in candidates.items()
        if asked.words <= parts.words and asked.is_junction == parts.is_junction and asked.covers(parts.block)
    }
    fits = {code: parts for code, parts in fits.items() if parts.words == asked.words} or fits
    same_house = {code: parts for code, parts in fits.items() if asked.house is not None and parts.house == asked.house}
    found = same_house or fits
    if len({parts.words for parts in found.values()}) == 1:
        points = xy[np.isin(addresses.codes, list(found))]
        if asked.last_block is not None:
            blocks = np.array([found[code].block for code in addresses.codes.tolist() if code in found])
            return _run_of_blocks(points, blocks, beyond)
        centre = _middle(_commonest(points) if same_house else points)
        reach = np.quantile(np.hypot(*(points - centre).T), _AGREEING, method="higher")
        is_whole_street = asked.block is None and not asked.is_junction
        if reach <= (_ONE_PLACE_METRES if is_whole_street else _ONE_BLOCK_METRES):
            exact = asked.house is None or bool(same_house)
            return Match(centre, exact=exact, scattered=reach > _ONE_PLACE_METRES, radius=beyond)
        if not is_whole_street:
            raise UserError("The records put that address (ADDRESS) in places far apart. Give the one meant as POINT.")

    if not found:
        vocabulary = set(re.findall(r"[^\W\d]{3,}", " ".join(folded)))
        spellings = difflib.get_close_matches(telling, sorted(vocabulary), _SUGGESTIONS, 0.7)
        candidates |= {code: _Parts.of(addresses.names[code]) for code in _holding(folded, spellings)}
    nearest = _nearest(asked, found or candidates, sizes)
    problem = "More than one place in the records fits" if found else "No record has"
    cure = (
        f"The nearest matches are {listed(nearest, _SUGGESTIONS, '; ')}. Give one of those, or" if nearest else "Give"
    )
    raise UserError(f"{problem} that address (ADDRESS). {cure} the place itself as POINT.")


def _run_of_blocks(points: np.ndarray, blocks: np.ndarray, beyond: float) -> Match:
    """A circle that holds the middle of every block, and half a block more or else `beyond`."""
    middles = np.array([_middle(points[blocks == block]) for block in np.unique(blocks)])
    centre = (middles.min(axis=0) + middles.max(axis=0)) / 2
    furthest = float(np.hypot(*(middles - centre).T).max())
    if furthest > _ONE_BLOCK_METRES * len(middles):
        raise UserError("The records put those blocks (ADDRESS) far apart. Give one block, or the place as POINT.")
    return Match(centre, exact=True, scattered=False, radius=furthest + max(beyond, _ONE_PLACE_METRES / 4))


def _holding(folded: list[str], words: list[str]) -> list[int]:
    """The addresses in which one of these words begins a word."""
    starts = [word if word.isalpha() else f"0*{word}" for word in words if word]
    pattern = re.compile(rf"(?<![^\W\d])({'|'.join(starts)})")
    return [code for code, name in enumerate(folded) if pattern.search(name)] if starts else []


def _commonest(points: np.ndarray) -> np.ndarray:
    spots, sizes = np.unique(points, axis=0, return_counts=True)
    return spots[sizes == sizes.max()]


def _middle(points: np.ndarray) -> np.ndarray:
    """The point nearest to their median, so that it is a real location."""
    distances = np.hypot(*(points - np.median(points, axis=0)).T)
    return points[np.lexsort((*points.T, distances))[0]]


def _nearest(asked: _Parts, candidates: dict[int, _Parts], sizes: np.ndarray) -> list[str]:
    """The blocks whose streets are spelt most alike, then the nearest numbers, then the most records."""
    spellings: dict[tuple[frozenset[str], int | None], Counter[str]] = {}
    for code, parts in candidates.items():
        if parts.public:
            spellings.setdefault((parts.words, parts.block), Counter())[parts.public] += sizes[code]

    @cache
    def likeness(words: frozenset[str]) -> float:
        return difflib.SequenceMatcher(None, " ".join(sorted(asked.words)), " ".join(sorted(words))).ratio()

    ranked = []
    for (words, block), records in spellings.items():
        numbers_apart = 0 if asked.block is None else np.inf if block is None else abs(block - asked.block)
        ranked.append((-round(likeness(words), 1), numbers_apart, -records.total(), records.most_common(1)[0][0]))
    return [name for *_, name in sorted(ranked)[:_SUGGESTIONS]]
