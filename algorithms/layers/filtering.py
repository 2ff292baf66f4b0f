"""Which incidents match FILTER."""

import numpy as np
from qgis.core import QgsExpression, QgsFeatureRequest

from ..core.errors import UserError, quoted
from ..core.values import distinct
from .rows import TEXT_BYTES, Rows, features, request_for
from .run import Run

# With only these, an expression's value depends on nothing but its fields.
_PLAIN_FUNCTIONS = {
    "upper",
    "lower",
    "trim",
    "left",
    "right",
    "substr",
    "regexp_match",
    "coalesce",
    "to_int",
    "to_string",
}


def filter_fields(run: Run) -> list[str]:
    """The fields that alone decide the filter, if that is so. Read with the rest, they make it fast."""
    expression, fields = QgsExpression(run.text("FILTER")), run.source("INCIDENTS").fields()
    positions = [fields.lookupField(name) for name in sorted(expression.referencedColumns())]
    if -1 in positions or expression.referencedVariables() or not expression.referencedFunctions() <= _PLAIN_FUNCTIONS:
        return []
    return [fields.at(position).name() for position in positions]


def matching(run: Run, rows: Rows) -> np.ndarray:
    text = run.text("FILTER")
    return (
        run.once(("matching", rows, text), lambda: _evaluate(run, rows, text))
        if text.strip()
        else np.ones(len(rows), bool)
    )


def _evaluate(run: Run, rows: Rows, text: str) -> np.ndarray:
    expression, fields, label = QgsExpression(text), rows.source.fields(), run.label("FILTER")
    if expression.hasParserError():
        raise UserError(f"{label} is not a valid expression: {expression.parserErrorString().strip()}")
    names = expression.referencedColumns()
    if unknown := [name for name in names - {QgsFeatureRequest.ALL_ATTRIBUTES} if fields.lookupField(name) < 0]:
        raise UserError(f"{label} names {quoted(unknown)}, which is no field of the layer. Text goes in single quotes.")
    context = run.algorithm.createExpressionContext(run.parameters, run.context, rows.source)
    context.setFields(fields)
    expression.prepare(context)
    request = request_for(rows.source, names, expression.needsGeometry())
    stand_in = _stand_ins([rows.columns[name] for name in filter_fields(run)], len(rows))
    asked = rows.ids[stand_in == np.arange(len(rows))]
    if 10 * len(asked) < len(rows):
        request.setFilterFids(asked.tolist())
    found = []
    # Evaluated here, not by the provider, which would hide errors and may compare text its own way.
    for index, feature in enumerate(features(rows.source, request)):
        context.setFeature(feature)
        if expression.evaluate(context):
            found.append(feature.id())
        elif expression.hasEvalError():
            raise UserError(
                f"{label} fails on row {(rows.ids == feature.id()).argmax() + 1:,}: {expression.evalErrorString()}"
            )
        if index % 10_000 == 0:
            run.reading(0.6)
    return np.isin(rows.ids, found)[stand_in]


def _stand_ins(columns: list[np.ndarray], size: int) -> np.ndarray:
    """For each row, the first that surely holds the same values, so that the expression is worked out once for all."""
    own = np.arange(size)
    if not columns or any(column.dtype.kind == "M" for column in columns):
        return own
    group, unsure = np.zeros(size, np.int64), np.zeros(size, bool)
    for column in columns:
        values, codes = distinct(column)
        _, first, group = np.unique(group * len(values) + codes, return_index=True, return_inverse=True)
        # The arrays do not tell empty text from NULL, and cut long text short.
        if values.dtype.kind == "S":
            unsure |= np.isin(np.char.str_len(values), [0, TEXT_BYTES])[codes]
    return np.where(unsure, own, first[group])
