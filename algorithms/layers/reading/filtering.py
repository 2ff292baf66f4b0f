"""Which incidents match FILTER. It sees text as categories and keys do: spacing and case do not count."""

import re
from collections.abc import Callable, Iterator

import numpy as np
from qgis.core import QgsExpression, QgsExpressionContext, QgsFeature, QgsFeatureRequest
from qgis.PyQt.QtCore import QMetaType

from ...core.errors import UserError, quoted
from ...core.records.values import Coded, distinct, loose_key, plain_key
from ..once import once
from ..rows import Rows
from ..run import Run
from ..sources import Source
from .rows import features_of

# With only these, an expression's value depends on nothing but its fields.
_PLAIN_FUNCTIONS = set(
    "upper lower trim left right substr strpos length regexp_match coalesce if to_int to_real to_string".split()
)
_PLAIN_TYPES = {QMetaType.Type.QString: str, QMetaType.Type.Int: int, QMetaType.Type.Double: float}


def filter_fields(text: str, source: Source) -> list[str]:
    """The fields that alone decide the filter, if that is so. Read with the rest, they spare a second reading."""
    expression, fields = QgsExpression(text), source.fields
    positions = [fields.lookupField(name) for name in sorted(expression.referencedColumns())]
    if -1 in positions or expression.referencedVariables() or not expression.referencedFunctions() <= _PLAIN_FUNCTIONS:
        return []
    if not all(fields.at(at).type() in (*_PLAIN_TYPES, QMetaType.Type.LongLong) for at in positions):
        return []
    return [fields.at(position).name() for position in positions]


def matching(run: Run, rows: Rows, text: str, parameter: str = "FILTER") -> np.ndarray:
    if not text.strip():
        return np.ones(len(rows), bool)
    return _evaluate(run, rows, text, label=run.label(parameter))


@once
def _evaluate(run: Run, rows: Rows, text: str, *, label: str) -> np.ndarray:
    expression, source = QgsExpression(text), rows.source
    if expression.hasParserError():
        raise UserError(f"{label} is not a valid expression: {expression.parserErrorString().strip()}")
    named = {name: source.fields.lookupField(name) for name in expression.referencedColumns()}
    if unknown := [name for name, at in named.items() if at < 0 and name != QgsFeatureRequest.ALL_ATTRIBUTES]:
        raise UserError(f"{label} names {quoted(unknown)}, which is no field of the layer. Text goes in single quotes.")
    context = QgsExpressionContext(source.scope)
    context.setFields(source.fields)
    expression.prepare(context)
    seen = _spelling(expression)
    fields = filter_fields(text, source)
    features: Iterator[tuple[int, QgsFeature]]
    if fields and all(_is_exact(rows.columns.stored[name]) for name in fields):
        first_rows, answer_of_row = _combinations([rows.columns.stored[name] for name in fields])
        features = enumerate(_stand_ins(rows, fields, first_rows))
    else:
        first_rows = answer_of_row = np.arange(len(rows))
        features = features_of(rows, named, geometry=expression.needsGeometry())
    text_positions = [at for at in named.values() if at >= 0 and source.fields.at(at).type() == QMetaType.Type.QString]
    answers = np.zeros(len(first_rows), bool)
    # Evaluated here, not by the provider, which would hide errors and may compare text its own way.
    for index, feature in features:
        for at in text_positions:
            if isinstance(value := feature[at], str):
                feature[at] = seen(value)
        context.setFeature(feature)
        answers[index] = bool(expression.evaluate(context))
        if expression.hasEvalError():
            raise UserError(f"{label} fails on row {first_rows[index] + 1:,}: {expression.evalErrorString()}")
        if index % 10_000 == 0:
            run.check_cancel()
    return answers[answer_of_row]


def _spelling(expression: QgsExpression) -> Callable[[str], str]:
    """A value as the expression itself spells it, if it does; or else with its spacing tidied."""
    # Inside a function, `07` and `7` can differ.
    key = plain_key if expression.referencedFunctions() else loose_key
    written = [text.replace("''", "'") for text in re.findall(r"'((?:[^']|'')*)'", expression.expression())]
    literals = {key(text): text for text in written}
    return lambda value: value if value in written else literals.get(key(value), " ".join(value.split()))


def _is_exact(column: np.ndarray | Coded) -> bool:
    """Long text is cut short, and a float cannot hold every large integer."""
    if isinstance(column, Coded):
        return not column.may_be_cut
    return column.dtype.kind == "i" or not (np.abs(column) > 2**53).any()


def _combinations(columns: list[np.ndarray | Coded]) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each combination of values, and each row's combination."""
    group = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        codes = column.codes + 1 if isinstance(column, Coded) else distinct(column)[1]
        group = group * (int(codes.max()) + 1) + codes
        # Numbered without a sort where that is possible: there may be millions of rows.
        group = (np.cumsum(np.bincount(group) > 0) - 1)[group] if group.max() < len(group) else distinct(group)[1]
    first = np.empty(group.max() + 1, np.int64)
    first[group[::-1]] = np.arange(len(group))[::-1]
    order = np.argsort(first)
    return first[order], np.argsort(order)[group]


def _stand_ins(rows: Rows, fields: list[str], first_rows: np.ndarray) -> Iterator[QgsFeature]:
    feature, columns = QgsFeature(rows.source.fields), []
    for name in fields:
        column, kind = rows.columns.stored[name], _PLAIN_TYPES.get(rows.source.fields.field(name).type(), int)
        if isinstance(column, Coded):
            columns.append(column.texts(first_rows))
        else:
            columns.append([None if value != value else kind(value) for value in column[first_rows].tolist()])
    for values in zip(*columns):
        for name, value in zip(fields, values):
            feature[name] = value
        yield feature
