"""When an offence may be named beside a small place.

A sexual, domestic or child offence beside a block can point to one household. So it is named there only if its
incidents lie at three or more distinct points: a series shows, and a home never does.
"""

import re

import numpy as np

FEWEST_POINTS = 3
# One home's incidents are often geocoded a few metres apart, and coordinates rounded to four places by up to 16 m.
_ONE_HOME_METRES = 20.0
_SENSITIVE = re.compile(
    r"(?i)(?<![a-z])("
    r"rap(e|es|ist)|sex\w*|csc|sodomy|fondl\w*|incest|molest\w*|indecen\w*|lewd\w*|voyeur\w*|peeping|porn\w*|obscen\w*|"
    r"prostitut\w*|human traffick\w*|trafficking in persons|grooming|"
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


def lie_apart(xy: np.ndarray) -> bool:
    """Whether there are three or more points here that cannot be one home's."""
    for _ in range(FEWEST_POINTS):
        if not len(xy):
            return False
        xy = xy[np.hypot(*(xy - xy[0]).T) > _ONE_HOME_METRES]
    return True


def nameable(codes: np.ndarray, sensitive: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """Which categories may be named beside a place that is smaller than an area.

    Parameters
    ----------
    codes, xy : numpy.ndarray
        The category and the location of each incident at the place.
    sensitive : numpy.ndarray
        For each category, whether it is a sexual, domestic or child offence.
    """
    allowed = ~sensitive
    for category in np.flatnonzero(sensitive):
        allowed[category] = lie_apart(xy[codes == category])
    return allowed
