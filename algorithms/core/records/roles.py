"""The one guess at what each column of an agency's records is for, from its values as well as its name."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Literal

import numpy as np

from ..time.periods import UNITS
from .addresses import looks_like_address
from .date_layouts import split_dates
from .headers import coordinate_columns, date_columns
from .values import BLANKS

Sample = Mapping[str, Sequence[str]]  # each column's name, and its values in some rows, as text
Moment = Literal["start", "end", "report", "other"]

SAMPLE_ROWS = 500  # enough to tell a column's kind
_MOST = 0.8  # of a column's values must be of a kind. The rest allows for typing slips and placeholders.
_LEAST_ADDRESSES = 0.5  # many rows name a landmark, or nothing
_LEAST_DISTINCT_IDS = 0.3  # an incident has a row for each offence or victim
_MOST_BEATS = 500

_MOMENTS: dict[Moment, str] = {
    "other": r"updat\w*|modif\w*|edit\w*|birth|dob|arrest\w*|clear\w*|clos\w*|export\w*|extract\w*|load\w*|"
    r"disposition|status|approv\w*|arriv\w*|court|refresh\w*",
    "report": r"report\w*|rept|rptd?|rep|rprt|entered|entry|receiv\w*|recorded|logged|creat\w*",
    "end": r"end\w*|to|possible|poss|until|last|latest|stop|finish\w*",
}
_OCCURRED = r"occur\w*|occ|offen[cs]e|incident|crime|from|start\w*|begin\w*|committed|first"
_DATE_WORD = r"date\w*|\w*date|time\w*|dt|day|month|fecha|datum|when"
_TIME_WORD = r"\w*time|time\w*|hour|hr|hora|heure|uhrzeit|tijd|tm"
_CLOCK = re.compile(r"(?i)([01]?\d|2[0-4])[:h][0-5]\d(:[0-5]\d(\.\d+)?)? ?([ap]\.?m\.?|z|utc|[+-]\d\d(:?\d\d)?)?")
_CLOCK_DIGITS = re.compile(r"\d{1,6}([.,]\d+)?")
_DAY_NUMBER = re.compile(r"[2-5]\d{4}([.,]\d+)?|\d{9,10}|\d{12,13}")  # a spreadsheet's, or a count from 1970
_POINT = re.compile(r"(?i)(point( z)? ?)?[(\[]? ?-?\d+\.\d+[,; ] ?-?\d+\.\d+( 0)? ?[)\]]?")
_ID = re.compile(
    r"(report|case|incident|inc|crime|offen[cs]e|event|complaint|cmplnt|occurrence|file|dr|rd|go) ?"
    r"(report )?(number|num|no|nbr|nr|id|key|ref|reference)|ccn|id"
)
_BARE_ID = re.compile(r"case|report|incident|complaint|occurrence|event")  # these may also head a column of words
_OFFENCE = re.compile(
    r"((primary|crime|offen[cs]e|incident|ucr|nibrs) ?)?(type|category|description|desc|literal|group)|"
    r"offen[cs]e|crime|delito|tipo|delikt"
)
_ADDRESS = re.compile(
    r"((incident|street|block|full|offen[cs]e) ?)?address|(hundred ?)?block|street( ?name)?|adresse|direcci[oó]n"
)
_NOT_THE_SCENE = r"victims?|suspects?|offenders?|home|owner|mailing|station|arrestee|caller|complainant|witness"
_HOUSE_NUMBER = re.compile(r"(house|street|st|address|addr|block|premises?) ?(number|num|no|nbr|nr)")
# From the smallest kind of police area up, and then the city's own.
_BEATS = (
    "beat",
    "sector",
    "(precinct|pct)",
    "district",
    "zone",
    "division",
    "ward",
    "neighbou?rhood",
    "community area",
)
_BEFORE_BEAT = r"((police|reporting|patrol|incident|offen[cs]e|addr|address) )?"
_AFTER_BEAT = r"( (id|no|nr|nbr|num|number|code|cd|name|nm))?"
_COUNT = re.compile(r"counts?|(incident|crime|offen[cs]e) ?count|(number of |num |n )?(incidents|crimes|offen[cs]es)")


@dataclass(frozen=True, kw_only=True)
class Roles:
    """Which columns do which job. A role that no column has is empty."""

    date: tuple[str, ...] = ()  # one column; a date and a time; or year, month, day and so on
    end: tuple[str, ...] = ()  # the latest that it can have happened: a column, or a date and a time
    reported: tuple[str, ...] = ()  # when the row entered the records
    id: str = ""
    offence: str = ""
    address: tuple[str, ...] = ()  # one column, or a house number and a street
    x: str = ""
    y: str = ""
    point: str = ""  # both coordinates in one column, where there are no x and y
    beat: str = ""
    count: str = ""

    def columns(self, role: str) -> tuple[str, ...]:
        """The columns of a role, however many it has."""
        value = getattr(self, role)
        return tuple(filter(None, [value] if isinstance(value, str) else value))

    @property
    def has_day_of_report(self) -> bool:
        """Whether the date is that of the report, beside the time of day of the offence."""
        return len(self.date) == 2 and "report" in self.date[0].casefold() and "off" in self.date[1].casefold()

    @property
    def described(self) -> str:
        """`date: "Occur Date" with "Occur Time"; offence: "UCR Literal"`, for a log."""
        return "; ".join(
            f"{ROLE_NAMES[role.name]}: " + " with ".join(f'"{name}"' for name in self.columns(role.name))
            for role in fields(self)
            if self.columns(role.name)
        )


ROLE_NAMES = {
    "date": "date",
    "end": "end",
    "reported": "report date",
    "id": "id",
    "offence": "offence",
    "address": "address",
    "x": "x or longitude",
    "y": "y or latitude",
    "point": "coordinates",
    "beat": "beat",
    "count": "count",
}


@dataclass(frozen=True)
class _Column:
    name: str
    values: list[str]  # those that are not blank

    @property
    def words(self) -> str:
        """`Time.of.Offense` and `timeOfOffense` as `time of offense`."""
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)", " ", self.name).replace("#", " number ")
        return re.sub(r"[\W_]+", " ", spaced).strip().casefold()

    def says(self, pattern: str) -> bool:
        return bool(re.search(rf"\b(?:{pattern})\b", self.words))

    def share(self, fits: Callable[[str], object]) -> float:
        return sum(rows for value, rows in self._rows.items() if fits(value)) / max(len(self.values), 1)

    @cached_property
    def _rows(self) -> Counter[str]:
        return Counter(self.values)

    @property
    def moment(self) -> Moment:
        """Which moment of an incident a date or a time with this name marks."""
        return next((moment for moment, pattern in _MOMENTS.items() if self.says(pattern)), "start")


def guess_roles(sample: Sample, is_offence: Callable[[str], object]) -> Roles:
    """Each column's role, from some of its values and its name.

    Parameters
    ----------
    sample : mapping
        Each column's values in about `SAMPLE_ROWS` rows, as text.
    is_offence : callable
        Whether a label is a known offence, such as `UsualOffences.recognise`.
    """
    columns = [
        _Column(name, [text.strip() for text in values if text.strip().casefold() not in BLANKS])
        for name, values in sample.items()
    ]
    dates = sorted((column for column in columns if _date_unit(column)), key=_likeliest_date_first)
    times = [column for column in columns if column not in dates and _holds_times(column)]
    start = _dated_by("start", dates, times)
    end = _dated_by("end", dates, times)
    reported = _dated_by("report", dates, times)
    if not start and reported:  # the report's date is the only one, though the offence may have its own time
        start, reported = (reported[0], *(_named(times, "start") or reported[1:])), ()
    in_parts = tuple(date_columns(list(sample)))
    if not start or (len(in_parts) > 2 and _date_unit(dates[0]) != "day"):
        start = in_parts
    others = [column for column in columns if column not in dates and column not in times]
    x, y = coordinate_columns(list(sample)) or ("", "")
    return Roles(
        date=start,
        end=end,
        reported=reported,
        id=_id_column(others),
        offence=_offence_column(others, is_offence),
        address=_address_columns(others),
        x=x,
        y=y,
        point="" if x else next((column.name for column in others if column.share(_POINT.fullmatch) >= _MOST), ""),
        beat=_beat_column(others),
        count=next((column.name for column in others if _holds_counts(column)), ""),
    )


def _date_unit(column: _Column) -> str:
    """How exact a column's dates are, or nothing if it holds none. Digits alone need a name that says so."""
    if not column.values:
        return ""
    if column.share(_CLOCK_DIGITS.fullmatch) + column.share(str.isdigit) >= _MOST:
        if not column.says(_DATE_WORD):
            return ""
        if column.share(_DAY_NUMBER.fullmatch) >= _MOST and (column.says(r"\w*date\w*") or len(column.values[0]) > 8):
            return "day"
    parts = split_dates(np.array([value.encode() for value in column.values], "S"))
    month = np.where(parts.unordered, np.minimum(parts.month, parts.day), parts.month)
    read = (parts.precision >= 0) & (parts.precision < UNITS.index("year")) & (month >= 1) & (month <= 12)
    return UNITS[int(np.median(parts.precision[read]))] if read.mean() >= _MOST else ""


def _likeliest_date_first(column: _Column) -> tuple[int, bool, bool]:
    plainly_named = column.words in ("date", "datetime", "date time")
    return UNITS.index(_date_unit(column)), not plainly_named, not column.says(_OCCURRED)


def _holds_times(column: _Column) -> bool:
    if column.share(_CLOCK.fullmatch) >= _MOST:
        return True
    written_as_digits = column.share(lambda text: _CLOCK.fullmatch(text) or _CLOCK_DIGITS.fullmatch(text)) >= _MOST
    is_a_duration = column.says("response|travel|elapsed|duration|minutes|seconds|days|spent")
    return written_as_digits and column.says(_TIME_WORD) and not is_a_duration


def _named(columns: list[_Column], moment: Moment) -> tuple[str, ...]:
    """The first column that marks this moment, if any does."""
    return tuple(column.name for column in columns if column.moment == moment)[:1]


def _dated_by(moment: Moment, dates: list[_Column], times: list[_Column]) -> tuple[str, ...]:
    """A date column, with its column of times unless it holds its own."""
    date = next((column for column in dates if column.moment == moment), None)
    if date is None:
        return ()
    clocks = {match[0] for value in date.values if (match := re.search(r"\d\d?:\d\d", value))}
    has_own_times = len(clocks) > 2  # two may be one midnight, in and out of summer time
    return (date.name,) if has_own_times else (date.name, *_named(times, moment))


def _id_column(columns: list[_Column]) -> str:
    """A case number goes before a bare `id`, which is often only the row's."""
    named = [column for column in columns if _ID.fullmatch(column.words) and column.values]
    is_number = re.compile(r"\S*\d\S*").fullmatch
    named += [column for column in columns if _BARE_ID.fullmatch(column.words) and column.share(is_number) >= _MOST]
    varied = [column for column in named if len(set(column.values)) >= _LEAST_DISTINCT_IDS * len(column.values)]
    return min(varied, key=lambda column: column.words == "id").name if varied else ""


def _offence_column(columns: list[_Column], is_offence: Callable[[str], object]) -> str:
    """The column with most known offences. A fitting name counts for about a third, and words go before codes."""

    def score(column: _Column) -> float:
        distinct = set(column.values)
        is_free_text = len(distinct) > max(100, len(column.values) / 2)
        if is_free_text:
            return 0
        known = {value: is_offence(value) for value in distinct}
        in_words = column.share(lambda text: len(re.findall(r"[^\W\d]", text)) >= 4)
        return column.share(known.get) * (1 + in_words) / 2 + 0.35 * bool(_OFFENCE.fullmatch(column.words))

    scores = {column.name: score(column) for column in columns}
    best = max(scores, key=scores.__getitem__, default="")
    return best if best and scores[best] >= 0.35 else ""


def _address_columns(columns: list[_Column]) -> tuple[str, ...]:
    def score(column: _Column) -> float:
        if column.says(_NOT_THE_SCENE) or column.share(_POINT.fullmatch) > 0.5:
            return 0
        in_words = column.share(lambda text: re.search(r"[^\W\d]", text)) > 0.5
        return column.share(looks_like_address) + (in_words and bool(_ADDRESS.fullmatch(column.words)))

    street = max(columns, key=score, default=None)
    if street is None or score(street) < _LEAST_ADDRESSES:
        return ()
    number = next((column for column in columns if _HOUSE_NUMBER.fullmatch(column.words)), None)
    has_own_numbers = street.share(lambda text: re.match(r"(?i)\d+x* ", text)) > 0.5
    if number is None or number is street or has_own_numbers:
        return (street.name,)
    return number.name, street.name


def _beat_column(columns: list[_Column]) -> str:
    for kind in _BEATS:
        for column in columns:
            named = re.fullmatch(f"{_BEFORE_BEAT}{kind}{_AFTER_BEAT}", column.words)
            if named and 1 < len(set(column.values)) <= _MOST_BEATS:
                return column.name
    return ""


def _holds_counts(column: _Column) -> bool:
    return bool(_COUNT.fullmatch(column.words)) and column.share(re.compile(r"-?\d+(\.0+)?").fullmatch) >= _MOST


def guess_name_column(sample: Sample) -> str:
    """The column that names a layer's areas: words that differ from row to row. A name that says so goes first."""
    columns = [_Column(name, [text.strip() for text in values if text.strip()]) for name, values in sample.items()]
    names = [
        column
        for column in columns
        if column.share(re.compile(r"(?!.*\d{4})(?!https?:).*[^\W\d]{3}.*").fullmatch) >= _MOST
        and len(set(column.values)) >= _MOST * len(sample[column.name])
        and max(map(len, column.values)) <= 60
        and not column.says(r"commander|captain|officer|rep|alder\w*|council\w*|contact|e ?mail|address|user|editor")
    ]
    return min(names, key=lambda column: not re.search("name|nm$", column.words)).name if names else ""
