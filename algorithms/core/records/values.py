"""What the values in a column mean: labels, keys and numbers.

A column is a numpy array of numbers (NULL is NaN), of datetime64 (NaT) or of UTF-8 bytes (empty).
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, lru_cache
from math import isnan

import numpy as np

from ..errors import UserError, quoted

TEXT_BYTES = 255  # no date, key or category is longer, and one runaway cell would widen the whole column
BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", ".", "..", "?", "\\n"}
_LARGEST_COUNT = 2**40  # sums of such counts stay exact as floats
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)  # 1234.5
_DECIMAL_POINT = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")  # 1,234.5
_DECIMAL_COMMA = re.compile(r"[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?(?<=\d)(e[+-]?\d+)?", re.IGNORECASE)  # 1.234,5
_TENS_OR_HUNDREDS = re.compile(r"[+-]?[1-9]\d\d?")
_GROUPING = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}(\D|$))")  # the space or apostrophe in 1 234 and 1'234


@dataclass(frozen=True)
class Labels:
    """A column of categories: `names[codes[i]]` is row i's, and -1 is a blank. Names are sorted."""

    codes: np.ndarray
    names: list[str]

    def take(self, rows: np.ndarray) -> "Labels":
        """The given rows, with the names that they still use."""
        codes = self.codes[rows]
        used = np.flatnonzero(np.bincount(codes[codes >= 0], minlength=len(self.names)))
        recode = np.full(len(self.names) + 1, -1)
        recode[used] = np.arange(len(used))
        return Labels(recode[codes], [self.names[code] for code in used])


@dataclass(frozen=True)
class Coded:
    """A column of text that stores each value about once. Index it to get UTF-8 bytes."""

    values: np.ndarray  # bytes; the last is empty, and stands for NULL
    codes: np.ndarray  # each row's position among them, with -1 for NULL

    @classmethod
    def of(cls, texts: Sequence[str | bytes | None]) -> "Coded":
        """From each row's text, with None for NULL."""
        code_of = dict.fromkeys(texts, -1)
        known = [text for text in code_of if text is not None]
        code_of.update(zip(known, range(len(known))))
        codes = np.fromiter(map(code_of.__getitem__, texts), np.int32, len(texts))
        encoded = [text.encode(errors="replace") if isinstance(text, str) else text for text in known]
        values = np.array([*encoded, b""], object)
        width = min(max(map(len, values)), TEXT_BYTES) or 1
        return cls(values.astype(f"S{width}"), codes)

    @classmethod
    def of_array(cls, texts: np.ndarray) -> "Coded":
        """Of bytes or str, perhaps masked. Where few repeat, as in times and coordinates, they are not looked for."""
        sample = texts[:: 1 + len(texts) // 500].tolist()
        usable_as_it_is = texts.dtype.kind == "S" and texts.itemsize <= TEXT_BYTES
        many_repeat = 3 * len(set(sample)) < 2 * len(sample)
        if many_repeat or not usable_as_it_is:
            return cls.of(texts.tolist())
        codes = np.where(np.ma.getmaskarray(texts), np.int32(-1), np.arange(len(texts), dtype=np.int32))
        return cls(np.append(np.ma.filled(texts, b""), b""), codes)

    @classmethod
    def joined(cls, parts: Sequence["Coded"]) -> "Coded":
        """The rows of the parts, one after another."""
        stored = [part.values[:-1] for part in parts]  # without each one's NULL
        starts = np.cumsum([0, *map(len, stored)], dtype=np.int32)
        shifted = [np.where(part.codes < 0, part.codes, part.codes + start) for part, start in zip(parts, starts)]
        codes = np.concatenate(shifted)
        values = np.concatenate([*stored, [b""]])
        if len(parts) == 1 or 4 * len(values) > len(codes):  # too few repeats to be worth finding
            return cls(values, codes)
        values, merged_codes = distinct(values[:-1])
        recode = np.append(merged_codes, -1).astype(np.int32)
        return cls(np.append(values, b""), recode[codes])

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return self.values[self.codes[rows]]

    @cached_property
    def blanks(self) -> np.ndarray:
        """Which of the stored values are empty, or all spaces."""
        first_byte = self.values.view(np.uint8)[:: self.values.itemsize]
        blank = first_byte == 0
        may_be_spaces = (first_byte <= ord(" ")) & ~blank  # only these get the slow test
        blank[may_be_spaces] = np.char.isspace(self.values[may_be_spaces])
        return blank

    @property
    def may_be_cut(self) -> bool:
        """Whether a value may have lost its end, being longer than `TEXT_BYTES`."""
        return self.values.itemsize >= TEXT_BYTES

    def texts(self, rows: np.ndarray) -> list[str | None]:
        """These rows as text, with None for NULL."""
        return [None if code < 0 else text for code, text in zip(self.codes[rows].tolist(), as_text(self[rows]))]


def taken(column: np.ndarray | Coded, rows: slice | np.ndarray) -> np.ndarray | Coded:
    """Some rows, with text still as codes."""
    if not isinstance(column, Coded):
        return column[rows]
    codes = column.codes[rows]
    if len(column.values) <= len(codes):
        return Coded(column.values, codes)
    # Fewer rows than values: it is smaller to store each row's own.
    own_codes = np.where(codes < 0, codes, np.arange(len(codes), dtype=np.int32))
    return Coded(np.append(column.values[codes], b""), own_codes)


def distinct(column: np.ndarray | Coded) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values, and each row's position among them. Numbers and dates are sorted, but text is not."""
    if isinstance(column, Coded):
        in_use = np.zeros(len(column.values), bool)
        in_use[column.codes] = True
        values, codes = distinct(column.values[in_use])
        position_among_used = np.cumsum(in_use) - 1
        return values, codes[position_among_used][column.codes] if len(codes) else codes
    if column.dtype.kind != "S":
        return np.unique(column, return_inverse=True)
    if len(column) > 100_000:
        # One value often fills most of a long column, and comparing with it is faster than hashing.
        middle = len(column) // 2
        is_usual = column == column[middle]
        if is_usual.mean() > 0.5:
            others, codes_of_others = distinct(column[~is_usual])
            codes = np.zeros(len(column), np.int64)
            codes[~is_usual] = codes_of_others + 1
            return np.append(column[[middle]], others), codes
    # Hashing text is several times faster than sorting it.
    rows = column.tolist()
    position = {value: index for index, value in enumerate(dict.fromkeys(rows))}
    codes = np.fromiter(map(position.__getitem__, rows), np.int64, len(rows))
    return np.array(list(position), dtype=column.dtype), codes


def as_text(column: np.ndarray) -> list[str]:
    """Each value as the user would write it: 7.0 is `7`, and NULL is empty."""
    if column.dtype.kind == "S":
        return [value.decode(errors="replace") for value in column.tolist()]
    if column.dtype.kind == "f":
        return [
            str(int(value)) if value.is_integer() else "" if isnan(value) else repr(value) for value in column.tolist()
        ]
    return ["" if value is None else str(value) for value in column.tolist()]


def plain_key(text: str) -> str:
    """The form in which case and spacing do not count."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()


def loose_key(text: str) -> str:
    """The form in which `7`, `7.0`, `07` and ` 7 `, or `Loop` and `LOOP`, are equal."""
    text = re.sub(r"^'(?=[=+@-])", "", plain_key(text))  # as our own CSV files mark it
    if re.fullmatch(r"\d\.\d+e\+\d\d?", text):  # as a spreadsheet writes a number
        text = f"{Decimal(text):f}"
    whole = re.fullmatch(r"0*(\d+)(\.0*)?", text)
    return whole[1] if whole else text


@lru_cache(maxsize=50_000)  # each part of a briefing sorts the same addresses
def natural_order(text: str) -> tuple[tuple[str | int, ...], str]:
    """A sort key that puts `Beat 9` before `Beat 10`."""
    parts = re.split(r"(\d+)", loose_key(text))
    return tuple(int(part) if index % 2 else part for index, part in enumerate(parts)), text


def labels(column: np.ndarray | Coded, rows: slice | np.ndarray = slice(None)) -> Labels:
    """Categories, with spellings that differ only in case or spacing joined under the commonest."""
    values, codes = distinct(taken(column, rows))
    texts = [" ".join(text.split()) for text in as_text(values)]
    sizes = np.bincount(codes, minlength=len(texts)).tolist()
    uses: Counter[str] = Counter()
    for text, size in zip(texts, sizes):
        uses[text] += size
    key_of = {text: plain_key(text) for text in uses}
    rarest_first = sorted(uses, key=lambda text: (uses[text], text))
    spelling = {key_of[text]: text for text in rarest_first if text}  # each key's commonest overwrites the rest
    names = sorted(spelling.values(), key=natural_order)
    position = {key_of[name]: index for index, name in enumerate(names)}
    label_of_value = np.array([position.get(key_of[text], -1) for text in texts], dtype=int)
    return Labels(label_of_value[codes], names)


def joined_labels(parts: Sequence[Labels]) -> Labels:
    """Each row's labels with spaces between them, as a house number and a street make an address."""
    if len(parts) == 1:
        return parts[0]
    combinations, codes = np.unique(np.column_stack([part.codes for part in parts]), axis=0, return_inverse=True)
    texts = [" ".join(part.names[at] for part, at in zip(parts, row) if at >= 0) for row in combinations.tolist()]
    whole = labels(Coded.of(texts))
    return Labels(whole.codes[codes.ravel()], whole.names)


def key_values(column: np.ndarray, field: str) -> np.ndarray:
    """A key column as integers or text. Blank keys stop the run."""
    keys = as_text(column)
    blank = sum(not key.strip() for key in keys)
    if blank:
        raise UserError(
            f'The key field "{field}" is blank in {blank:,} of {len(keys):,} rows. Fill it in, or choose another.'
        )
    whole = column.dtype.kind == "i" or (column.dtype.kind == "f" and bool((column % 1 == 0).all()))
    return column.astype(np.int64) if whole else np.array(keys, object)


def unique_ids(column: np.ndarray, field: str) -> np.ndarray:
    """As `key_values`, and repeated keys stop the run too."""
    keys = key_values(column, field)
    repeated = sorted((key for key, times in Counter(as_text(keys)).items() if times > 1), key=natural_order)
    if repeated:
        raise UserError(
            f'The key field "{field}" has duplicate values: {quoted(repeated, 10)}. Choose a field that is unique.'
        )
    return keys


def match_keys(column: np.ndarray | Coded, keys: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """Each row's position in `keys` or -1, and the values that matched nothing.

    A loose match counts only where it singles out one key.
    """
    exact = {key: index for index, key in enumerate(keys)}
    loose: dict[str, int] = {}
    for index, key in enumerate(map(loose_key, keys)):
        loose[key] = -1 if key in loose else index

    def position(text: str) -> int:
        for spelling in (text, text.strip()):
            if spelling in exact:
                return exact[spelling]
        return loose.get(loose_key(text), -1)

    values, codes = distinct(column)
    texts = as_text(values)
    found = [position(text) for text in texts]
    unmatched = {text.strip() for text, index in zip(texts, found) if index < 0 and text.strip()}
    return np.array(found, dtype=np.int64)[codes], sorted(unmatched, key=natural_order)


def numbers(column: np.ndarray | Coded, field: str, *, whole: bool = False, lenient: bool = False) -> np.ndarray:
    """A column as floats, with NaN for blanks.

    `whole` says that the values count things, so that `1.234` may mean 1234.
    `lenient` reads text that is no number as a blank, unless most of it is such.
    """
    if isinstance(column, Coded):
        return numbers(column.values, field, whole=whole, lenient=lenient)[column.codes]
    if column.dtype.kind == "M":
        raise UserError(f'The field "{field}" holds dates, where numbers are needed.')
    read = _plain_numbers(column, whole)
    if read is None:
        read = _written_numbers(column, field, whole, lenient)
    return np.where(np.isfinite(read), read, np.nan)


def _plain_numbers(column: np.ndarray, whole: bool) -> np.ndarray | None:
    """The quick reading that serves most columns. None where it fails, or where a point may mark thousands."""
    is_text = column.dtype.kind == "S"
    if is_text and whole and (np.char.find(column, b".") >= 0).any():
        return None
    try:
        read = (np.where(column == b"", b"nan", column) if is_text else column).astype(float)
    except ValueError:
        return None
    return None if is_text and not whole and _may_be_thousands(read) else read


def _may_be_thousands(read: np.ndarray) -> bool:
    """Whether these could be such as 987 and 1.234: all below 1000, some whole, and none with over three decimals."""
    sizes = np.abs(read[~np.isnan(read)])
    return bool(sizes.max(initial=0) < 1000 and (sizes % 1 == 0).any() and (sizes.round(3) == sizes).all())


def _with_decimal_point(text: str) -> float:
    return float(text.replace(",", "")) if _PLAIN.fullmatch(text) or _DECIMAL_POINT.fullmatch(text) else np.nan


def _with_decimal_comma(text: str) -> float:
    return float(text.replace(".", "").replace(",", ".")) if _DECIMAL_COMMA.fullmatch(text) else np.nan


def _written_numbers(column: np.ndarray, field: str, whole: bool, lenient: bool) -> np.ndarray:
    """Numbers with separators. Each is read both ways, and those that fit only one say which mark is the decimal."""
    values, codes = distinct(column)
    written = [unicodedata.normalize("NFKC", text).strip() for text in as_text(values)]
    texts = [_GROUPING.sub("", text.replace("\N{MINUS SIGN}", "-")) for text in written]
    by_point = np.array([_with_decimal_point(text) for text in texts])
    by_comma = np.array([_with_decimal_comma(text) for text in texts])
    point_fits, comma_fits = ~np.isnan(by_point), ~np.isnan(by_comma)

    def shown(which: np.ndarray) -> list[str]:
        return [written[index] for index in np.flatnonzero(which)]

    words = [text for text in shown(~point_fits & ~comma_fits) if text.casefold() not in BLANKS]
    if words and not (lenient and (point_fits | comma_fits).sum() >= len(words)):
        raise UserError(
            f'The field "{field}" holds text that is not a number: {quoted(words, 3)}. Correct it or leave it blank.'
        )
    point_only, comma_only = shown(point_fits & ~comma_fits), shown(comma_fits & ~point_fits)
    if point_only and comma_only:
        raise UserError(
            f'The field "{field}" mixes decimal points ("{point_only[0]}") and decimal commas ("{comma_only[0]}"). '
            "Write all its numbers one way."
        )
    # Decimals seldom have always three places or none: "987" beside "1.234" looks like a count.
    whole = whole or any(_TENS_OR_HUNDREDS.fullmatch(text) for text in texts)
    doubtful = [text for text in shown(point_fits & comma_fits & (by_point != by_comma)) if whole or "," in text]
    if doubtful and not point_only and not comma_only:
        raise UserError(
            f'In the field "{field}", "{doubtful[0]}" could have a thousands separator or a decimal mark. '
            "Save the column without thousands separators, or as a number field."
        )
    return (by_comma if comma_only else by_point)[codes]


def whole_counts(column: np.ndarray, field: str, rows: np.ndarray) -> np.ndarray:
    """Counts as floats with NaN for blanks. `rows` numbers the rows, for the message."""
    counts = numbers(column, field, whole=True)
    wrong = np.flatnonzero((counts < 0) | (np.abs(counts - np.round(counts)) > 1e-9) | (counts > _LARGEST_COUNT))
    if len(wrong):
        raise UserError(
            f'The count field "{field}" must hold whole numbers from 0 up, but row {rows[wrong[0]]} holds '
            f"{counts[wrong[0]]:g} (rows like it: {len(wrong):,})."
        )
    return np.round(counts)
