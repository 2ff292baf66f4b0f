"""What a run found, as plain data. The report, the panel and the JSON are views of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from .basemap import NO_BASEMAP, Basemap
from .charts import Chart
from .words import NO_VALUE, number, relative_change

CAUTION = (
    "Recorded crime also reflects what people report and where police look. These results describe places, "
    "not people, and an association in them is not proof of a cause."
)


@dataclass(frozen=True)
class Table:
    title: str
    columns: Mapping[str, Any]  # heading: a list or array of values, with numbers kept as numbers
    caption: str = ""
    formats: Mapping[str, Callable[[Any], str]] = field(default_factory=dict)  # by heading
    places: np.ndarray | None = None  # each row's shape in the working CRS: a click on the row zooms to it
    colours: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by heading: each cell's, or empty for none
    trends: Mapping[str, np.ndarray] = field(default_factory=dict)  # further columns, by heading: rows x steps
    most_rows: int = 60  # on a page
    shows_last: bool = False  # a page that has no room for all its rows shows the last, such as the newest cases
    incidents: Sequence[np.ndarray] = ()  # as for `Pins`
    totals: Sequence[int] = ()  # the rows that sum others, which are set in bold
    leads: bool = False  # it stands above the charts
    changes: Sequence[str] = ()  # the headings of relative changes, where 0.25 is written +25%
    short_headings: Mapping[str, str] = field(default_factory=dict)  # what a page prints, where the order says the rest

    def text_rows(self) -> list[list[str]]:
        formats = dict.fromkeys(self.changes, relative_change) | dict(self.formats)
        shown = [list(map(formats.get(heading, _cell), values)) for heading, values in self.columns.items()]
        return [list(row) for row in zip(*shown, strict=True)]

    def is_numeric(self, heading: str) -> bool:
        return not any(isinstance(value, str) for value in self.columns[heading])


def _cell(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | float | np.number):
        return number(float(value))
    return NO_VALUE if value is None else str(value)


@dataclass(frozen=True)
class Figure:
    """A headline number."""

    label: str
    value: str
    verdict: str
    colour: str  # of the verdict
    against: Sequence[str] = ()  # what it is set against
    trend: np.ndarray | None = None


Kind = Literal[
    "rise", "fall", "alert", "chain", "hot place", "patrol place", "high rate", "trend", "step", "zone", "spread",
    "standing risk", "forecast", "area type", "trips", "operation", "place",
]  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One thing that a tool found: what, where, when, how many and how sure. Documents rank and word these."""

    kind: Kind
    sentence: str  # in plain words that stand alone, with no p-value and no method
    advice: str = ""  # what it implies
    offence: str = ""  # empty for all that the tool was given
    place: str = ""  # empty for the whole city
    shape: Any = None  # of the place, in the working CRS
    when: str = ""  # its span of dates, in words
    years_ago: float = 0.0  # of a step: how long before the records end it came
    hours: str = ""  # its busiest hours and days, in words
    count: float = np.nan  # the incidents seen, or those forecast
    usual: float = np.nan  # what `count` is set against
    lower: float = np.nan  # with `upper`, the range of a `count` that is forecast
    upper: float = np.nan
    p: float = np.nan  # adjusted for all that the tool tried in this run; NaN where it claims nothing beyond a count
    pattern: str = ""  # of an alert: spree, one day, one address, police activity or seasonal
    status: str = ""  # such as new, continuing or chronic
    incidents: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # their feature ids, where it has cases
    charts: Sequence[Chart] = ()  # of this finding alone, such as its close-up
    tables: Sequence[Table] = ()  # likewise, such as its cases


@dataclass(frozen=True, kw_only=True)
class Excerpt:
    """What a tool offers to a document that holds it as a part, so that no document picks by title or position."""

    # In plain words with no p-value, method or city total: one sentence if there is nothing to say, or else two or
    # three, of which the last is the caveat.
    sentences: Sequence[str]
    charts: Sequence[Chart] = ()  # each can be read without the tool's other charts and tables
    tables: Sequence[Table] = ()
    evidence: str = ""  # the test behind the sentences, and the method, for an appendix


@dataclass(frozen=True)
class Findings:
    sentences: Sequence[str]  # the first answers the question, and can stand alone
    charts: Sequence[Chart] = ()  # the map first
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()  # for the statistician: method, limits, what could not be estimated
    numbers: Mapping[str, Any] = field(default_factory=dict)  # those in the sentences that no table holds
    topics: Sequence[str] = ()  # one for each sentence, where they answer different questions
    items: Sequence[Finding] = ()  # the weightiest first
    excerpt: Excerpt | None = None
    figures: Sequence[Figure] | None = None  # makes these findings a first page that stands alone, with lists by topic
    chapter: str = ""  # of a part


@dataclass(frozen=True, kw_only=True)
class Letterhead:
    """What stands on every page."""

    agency: str = ""
    logo: bytes = b""  # a PNG picture
    paper: str = ""  # A4 or Letter; without it, the computer's own
    mark: str = ""  # a warning, such as that the pages name addresses


@dataclass(frozen=True)
class Report:
    title: str
    subject: str  # the data and the span of time, in a line
    findings: Findings
    parts: Mapping[str, Findings] = field(default_factory=dict)  # further sections, by heading
    data_notes: Sequence[str] = ()  # what was left out or chosen, and why
    account: Table | None = None
    settings: Table | None = None
    headline_numbers: Mapping[str, Any] = field(default_factory=dict)
    basemap: Basemap = NO_BASEMAP
    letterhead: Letterhead = field(default_factory=Letterhead)
    pictures: dict[tuple[int, float], bytes] = field(default_factory=dict)  # each chart is drawn once for all views

    @property
    def sections(self) -> list[Findings]:
        return [self.findings, *self.parts.values()]
