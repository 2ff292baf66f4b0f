"""One run of an algorithm: its parameters' values, its log and its progress."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSource,
    QgsProcessingFeedback,
    QgsProcessingParameters,
    QgsVariantUtils,
)

from ..core.account import Account
from ..core.errors import UserError, listed, quoted
from ..core.progress import Progress, part
from .parameters import with_named_choices

T = TypeVar("T")


class Cancelled(UserError):
    def __init__(self) -> None:
        super().__init__("The run was cancelled.")


@dataclass
class Shared:
    """What the runs inside one briefing have in common, so that the data are read once."""

    cache: dict[Hashable, Any] = field(default_factory=dict)
    crs: QgsCoordinateReferenceSystem | None = None  # the working CRS, in metres on the ground


class Run:
    """Reading fills the first quarter of the progress bar, `progress` the middle and writing the last."""

    def __init__(
        self,
        algorithm: QgsProcessingAlgorithm,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
        within: "Run | None" = None,
        bar: Progress | None = None,
    ) -> None:
        self.algorithm, self.context, self.feedback = algorithm, context, feedback
        self.parameters = with_named_choices(algorithm, parameters, context)
        self.shared: Shared = within.shared if within else Shared()
        self.notes: list[str] = list(within.notes) if within else []
        self.on_grid = False  # count on a grid even where AREAS is given, which then only bounds it
        self.subject = ""  # the data and their span, for the report's heading
        self.account: Account | None = None
        self._done = 0.0
        self._inner: list[Run] = []
        if within:
            within._inner.append(self)
        whole = bar or self._advance
        self.reading, self.progress, self.writing = part(whole, 0, 0.25), part(whole, 0.25, 0.75), part(whole, 0.75, 1)
        whole(0)

    def release(self) -> None:
        """Let go of the layers and arrays now. Left to the garbage collector, files would stay open and locked."""
        self.shared.cache.clear()
        self.context, self.parameters = None, {}
        for inner in self._inner:
            inner.release()

    def _advance(self, done: float) -> None:
        if self.feedback.isCanceled():
            raise Cancelled
        if done >= self._done + 0.005:
            self._done = done
            self.feedback.setProgress(100 * done)

    def note(self, sentence: str, *, warning: bool = False) -> None:
        """Say, in the log and the report, what was chosen from the data or left out of them."""
        if sentence not in self.notes:
            self.notes.append(sentence)
            (self.feedback.pushWarning if warning else self.feedback.pushInfo)(sentence)

    def settle(self, account: Account, title: str) -> None:
        """Log the account of a layer's rows, and stop if none is left."""
        reasons = [f"{reason} ({size:,})" for reason, size in account.totals().items()]
        used = account.used
        if not used.any():
            raise UserError(f'0 of {len(used):,} rows of "{title}" can be used: {listed(reasons, 10)}.')
        left_out = f" Left out: {'; '.join(reasons)}." if reasons else ""
        self.feedback.pushInfo(f"Rows used: {used.sum():,} of {len(used):,}.{left_out}")

    def once(self, key: Hashable, build: Callable[[], T]) -> T:
        if key not in self.shared.cache:
            self.shared.cache[key] = build()
        return self.shared.cache[key]

    def given(self, name: str) -> bool:
        """Whether the algorithm has this input or output, and the caller gave it a value."""
        value = self.parameters.get(name)
        blank = value is None or (isinstance(value, str | list) and not value) or QgsVariantUtils.isNull(value)
        return not blank and self.algorithm.parameterDefinition(name) is not None

    def label(self, name: str) -> str:
        """A parameter as a message names it, for both the dialog and the command line."""
        return f'"{self.algorithm.parameterDefinition(name).description()}" ({name})'

    def _value(self, read: Callable[..., T], name: str) -> T:
        return read(self.algorithm.parameterDefinition(name), self.parameters, self.context)

    def text(self, name: str) -> str:
        """A string, a choice or an expression; empty if the algorithm has no such parameter."""
        return (
            self._value(QgsProcessingParameters.parameterAsString, name)
            if self.algorithm.parameterDefinition(name)
            else ""
        )

    def flag(self, name: str) -> bool:
        return self._value(QgsProcessingParameters.parameterAsBoolean, name)

    def integer(self, name: str) -> int:
        """0 where an optional one is empty."""
        return int(self.number(name))

    def number(self, name: str) -> float:
        """0 where an optional one is empty."""
        parameter = self.algorithm.parameterDefinition(name)
        value = self._value(QgsProcessingParameters.parameterAsDouble, name)
        # A model passes values on without QGIS's own check.
        if self.given(name) and not parameter.minimum() <= value <= parameter.maximum():
            raise UserError(
                f"{self.label(name)} must be from {parameter.minimum():g} to {parameter.maximum():g}, not {value:g}."
            )
        return value

    def date(self, name: str) -> np.datetime64 | None:
        if not self.given(name):
            return None
        day = self._value(QgsProcessingParameters.parameterAsDate, name)
        if not day.isValid():
            raise UserError(f"{self.label(name)} is not a date. Write it as 2024-12-31.")
        return np.datetime64(day.toPyDate(), "D")

    def source(self, name: str) -> QgsProcessingFeatureSource:
        def load() -> QgsProcessingFeatureSource:
            source = self._value(QgsProcessingParameters.parameterAsSource, name)
            if source is None:
                raise UserError(f"{self.label(name)} {'could not be opened' if self.given(name) else 'is needed'}.")
            return source

        return self.once(("source", name), load)

    def fields(self, name: str) -> list[str]:
        """The chosen fields, spelled as their layer spells them."""
        if not self.given(name):
            return []
        chosen = [text for text in self._value(QgsProcessingParameters.parameterAsStrings, name) if text]
        layer = self.algorithm.parameterDefinition(name).parentLayerParameterName()
        if not chosen:
            return []
        if not self.given(layer):
            raise UserError(f"{self.label(name)} is a field of {self.label(layer)}, which was not given.")
        names = self.source(layer).fields().names()
        spelled = {text.strip().casefold(): text for text in names}
        if len(chosen) == 1 and chosen[0] not in names and self.algorithm.parameterDefinition(name).allowMultiple():
            chosen = chosen[0].split(",")
        found = [text if text in names else spelled.get(text.strip().casefold(), "") for text in chosen]
        if "" in found:
            untitled = len(names) < 2 or "field_2" in names
            raise UserError(
                f'The layer "{self.source(layer).sourceName()}" has no field "{chosen[found.index("")]}" for '
                f"{self.label(name)}. "
                f"Its fields are {quoted(names, 20) or 'none'}."
                + ' If lines stand above its header, skip them in "Add Delimited Text Layer".'
                * untitled
            )
        return list(dict.fromkeys(found))

    def field(self, name: str) -> str:
        """The chosen field, or an empty string."""
        return next(iter(self.fields(name)), "")

    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.integer("SEED"))
