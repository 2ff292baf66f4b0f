"""When an offence may be named beside a small place.

A sexual, domestic or child offence beside a block can point to one household. So it is named there only if its
incidents lie at three or more distinct places: a series shows, and a home never does.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from .addresses import house_key
from .values import Labels

FEWEST_POINTS = 3
# One home's incidents are often geocoded a few metres apart, and coordinates rounded to four places by up to 16 m.
_ONE_HOME_METRES = 20.0
_SENSITIVE = re.compile(
    r"(?i)(?<![a-z])("
    r"rap(e|es|ist)|sex\w*|sxl|csc[a-z]?|sodomy|fondl\w*|incest|molest\w*|indecen\w*|lewd\w*|voyeur\w*|peeping|porn\w*|obscen\w*|"
    r"prostitut\w*|human traffick\w*|trafficking in persons|grooming|cs[ae]|csam|fgm|genital\w*|"
    r"copulat\w*|carnal|intercourse|buggery|gross imposition|forced marriage|hono(u)?r.based|"
    r"d\.\s?v|dasl?t\w*|dom(asl?t|viol)\w*|husband|wife|(boy|girl)friend|controlling|strangulation|"
    r"prot\.? ord\w*|familiar|intrafamiliar|"
    r"dome?stic|dom|dv|ipv|famil(y|ies)|fam|spous\w*|intimate|partner|cohab\w*|marital|dating|stalk\w*|coercive|"
    r"(protect\w*|restraining|no.contact) orders?|orders? of protection|"
    r"child\w*|chld|minors?(?! (injur|damage))|juv\w*|infants?|underage|abuse|neglect|cruelty(?! to animals)|"
    r"endanger\w* (the )?welfare|"
    r"viol|violaci[oó]n|vergewaltigung|verkrachting|zeden\w*|h[aä]usliche|huiselijk|conjugale?|dom[eé]stica"
    r")(?![a-z])(?<!drug abuse)(?<!substance abuse)"
)
# An English label that is cut short: "WEAPONS VIOL" is no French rape.
_SHORT_FOR_VIOLATION = re.compile(r"(?i)(?<=\w)[\s/-]+viol\b|\bviol\.?\s+(?=[a-z])(?!(sur|de|par|en)\b)")


def is_sensitive(label: str) -> bool:
    """Whether a label's own words name a sexual, domestic or child offence."""
    return bool(_SENSITIVE.search(_SHORT_FOR_VIOLATION.sub(" ", label.replace("_", " "))))


@dataclass(frozen=True, eq=False)
class Whereabouts:
    """Where some incidents are, by point and by address. Index it like an array."""

    xy: np.ndarray
    addresses: Labels | None = None

    def __len__(self) -> int:
        return len(self.xy)

    def __getitem__(self, which: np.ndarray | slice) -> Whereabouts:
        return Whereabouts(self.xy[which], self.addresses and Labels(self.addresses.codes[which], self.addresses.names))

    def places(self) -> Iterator[np.ndarray]:
        """The positions of the incidents at each place in turn: those at one point, or at one house's address."""
        left = np.arange(len(self))
        while len(left):
            here = self[left]._at_first_place()
            yield left[here]
            left = left[~here]

    def _at_first_place(self) -> np.ndarray:
        near = np.hypot(*(self.xy - self.xy[0]).T) <= _ONE_HOME_METRES
        if self.addresses is None:
            return near
        codes, position = np.unique(self.addresses.codes, return_inverse=True)
        keys = [house_key(self.addresses.names[code]) if code >= 0 else "" for code in codes.tolist()]
        houses = {keys[at] for at in position[near].tolist()} - {""}
        return near | np.array([key in houses for key in keys])[position]


def lie_apart(whereabouts: Whereabouts) -> bool:
    """Whether these are at three or more places, which cannot be one home."""
    return len(list(islice(whereabouts.places(), FEWEST_POINTS))) == FEWEST_POINTS


def is_household(whereabouts: Whereabouts, sensitive: np.ndarray, counts: np.ndarray) -> bool:
    """Whether most of these incidents, and more than one, are `sensitive` ones at fewer than three places.

    Such a group is not listed at all. Its place and dates, with no offence to explain them, would give it away.
    """
    own = counts[sensitive].sum()
    return bool(own > 1 and 2 * own > counts.sum()) and not lie_apart(whereabouts[sensitive & (counts > 0)])


def is_mostly_one_home(xy: np.ndarray) -> bool:
    """Whether half or more of these incidents lie at one point."""
    _, sizes = np.unique(np.round(xy / _ONE_HOME_METRES), axis=0, return_counts=True)
    return bool(2 * sizes.max(initial=0) >= len(xy))


def nameable(codes: np.ndarray, sensitive: np.ndarray, whereabouts: Whereabouts) -> np.ndarray:
    """Which categories may be named beside a place that is smaller than an area.

    Parameters
    ----------
    codes : numpy.ndarray
        The category of each incident at the place.
    sensitive : numpy.ndarray
        For each category, whether it is a sexual, domestic or child offence.
    whereabouts : Whereabouts
        Where each incident is.
    """
    allowed = ~sensitive
    for category in np.flatnonzero(sensitive):
        allowed[category] = lie_apart(whereabouts[codes == category])
    return allowed
