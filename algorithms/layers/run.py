"""One run of an algorithm: its parameters' values, its log and its progress."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingParameterDefinition,
    QgsProcessingParameters,
)

from ..core.choices import checked
from ..core.errors import Cancelled, UserError, listed, quoted
from ..core.house_style import house_style
from ..core.progress import Progress, part
from ..core.records.account import Account
from ..core.records.headers import header_advice
from .blocks import shared_names
from .parameters import is_blank, label_of, with_named_choices
from .sources import Picture, Source, Sources

if TYPE_CHECKING:
    from ..core.records.agency import Agency
    from ..core.records.lapses import Lapses
    from ..core.records.roles import Roles
    from ..core.space.naming import Gazetteer

T = TypeVar("T")


@dataclass
class Shared:
    """What the runs inside one briefing have in common, so that the data are read once."""

    results: dict[Callable[..., Any], dict[Hashable, Any]] = field(default_factory=dict)  # for `once` alone
    crs: QgsCoordinateReferenceSystem | None = None  # the working CRS, in metres on the ground
    gazetteer: "Gazetteer | None" = None  # what maps show of the city
    agency: "Agency | None" = None
    roles: "dict[Source, Roles]" = field(default_factory=dict)  # each layer's, from the agency or by the guess
    recent_days: int = 0  # where set, every part reads these last days of the incidents
    lapses: "Lapses | None" = None  # of AREAS, by all offences: what a step that reads one offence goes by


class Run:
    """Reading fills the first quarter of the progress bar, `progress` the middle and writing the last.

    Asking for a parameter that the algorithm lacks raises KeyError, unless it belongs to a shared block.
    """

    def __init__(
        self,
        algorithm: QgsProcessingAlgorithm,
        parameters: dict[str, Any],
        sources: Sources,
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
        bar: Progress | None = None,
    ) -> None:
        self.algorithm, self.context, self.feedback, self.opened = algorithm, context, feedback, sources
        self.parameters = with_named_choices(algorithm, parameters, context)
        self.shared = Shared()
        self.notes: list[str] = []
        self.on_grid = False  # count on a grid even where AREAS is given, which then only bounds it
        self.names_places = True  # False where no output will name a place, so that no address is read
        self.offence = ""  # as a step of a document: the one offence group to read
        self.opening = ""  # what the report must say before its finding
        self.subject = ""  # the data and their span, for the report's heading
        self.account: Account | None = None
        self.style = house_style()  # that the outputs are written in
        self.destinations: dict[str, Path] = {}  # of the outputs that go to a file or a folder
        self._held: list[QgsMapLayer] = []
        self._done = 0.0
        self._inner: list[Run] = []
        whole = bar or self._advance
        self.reading, self.progress, self.writing = part(whole, 0, 0.25), part(whole, 0.25, 0.75), part(whole, 0.75, 1)
        self.check_cancel()

    def step(
        self, algorithm: QgsProcessingAlgorithm, given: dict[str, str], settings: dict[str, Any], bar: Progress
    ) -> "Run":
        """Another tool as a step of this one. `given` maps its parameters to ours; `settings` are its own values."""
        passed = {inner: outer for inner, outer in given.items() if self.given(outer)}
        values = {inner: self.parameters[outer] for inner, outer in passed.items()} | settings
        sources = {inner: self.opened[outer] for inner, outer in passed.items() if outer in self.opened}
        step = Run(algorithm, values, sources, self.context, self.feedback, bar)
        step.shared, step.notes = self.shared, list(self.notes)
        self._inner.append(step)
        return step

    @property
    def output_paths(self) -> list[Path]:
        return list(self.destinations.values())

    def hold(self, layer: QgsMapLayer) -> None:
        """Keep a layer that the run opened itself, until it ends."""
        layer.moveToThread(None)  # the run ends on another thread than it works on
        self._held.append(layer)

    def release(self) -> None:
        """Let go of the layers and arrays now. Left to the garbage collector, files would stay open and locked."""
        self.shared.results.clear()
        self.shared.gazetteer = None
        for source in (source for sources in self.opened.values() for source in sources if source):
            source.close()
        self.shared.roles.clear()
        self._held.clear()
        self.context, self.parameters, self.opened = None, {}, {}
        for inner in self._inner:
            inner.release()

    def check_cancel(self) -> None:
        if self.feedback.isCanceled():
            raise Cancelled

    def _advance(self, done: float) -> None:
        self.check_cancel()
        if done >= min(self._done + 0.005, 1):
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
        used, rows = int(account.used.sum()), int(account.used.sum()) + sum(account.totals().values())
        if not used:
            raise UserError(f'0 of {rows:,} rows of "{title}" can be used: {listed(reasons, 10)}.')
        left_out = f" Left out: {'; '.join(reasons)}." if reasons else ""
        self.feedback.pushInfo(f"Rows used: {used:,} of {rows:,}.{left_out}")

    def has(self, name: str) -> bool:
        return self.algorithm.parameterDefinition(name) is not None

    def _lacks(self, name: str) -> bool:
        """Whether this is a shared parameter that the algorithm does not take."""
        return name in shared_names() and not self.has(name)

    def _definition(self, name: str) -> QgsProcessingParameterDefinition:
        if (definition := self.algorithm.parameterDefinition(name)) is None or definition.name() != name:
            raise KeyError(f"{self.algorithm.name()} has no parameter {name}")
        return definition

    def given(self, name: str) -> bool:
        """Whether the caller gave this input or output a value."""
        return not self._lacks(name) and not is_blank(self.parameters.get(self._definition(name).name()))

    def label(self, name: str) -> str:
        return label_of(self._definition(name))

    def _value(self, read: Callable[..., T], name: str) -> T:
        return read(self._definition(name), self.parameters, self.context)

    def text(self, name: str) -> str:
        return "" if self._lacks(name) else self._value(QgsProcessingParameters.parameterAsString, name)

    def choice(self, name: str, kind: Any) -> Any:
        """One of the values of the `Literal` type `kind`."""
        return checked(self.text(name), kind)

    def choices(self, name: str) -> list[str]:
        return list(dict.fromkeys(self.parameters.get(name) or self._definition(name).defaultValue()))

    def crs(self, name: str) -> QgsCoordinateReferenceSystem:
        return self._value(QgsProcessingParameters.parameterAsCrs, name)

    def flag(self, name: str) -> bool:
        return not self._lacks(name) and self._value(QgsProcessingParameters.parameterAsBoolean, name)

    def integer(self, name: str) -> int:
        """0 where an optional one is empty."""
        return int(self.number(name))

    def number(self, name: str) -> float:
        """0 where an optional one is empty."""
        parameter = self._definition(name)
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

    def sources(self, name: str) -> list[Source | Picture]:
        """The layers of a parameter that takes several."""
        layers = self.opened[name] if self.given(name) else []
        if None in layers:
            raise UserError(f"A layer in {self.label(name)} could not be opened.")
        return [layer for layer in layers if layer is not None]

    def source(self, name: str) -> Source:
        source = self.opened[name][0] if self.given(name) else None
        if not isinstance(source, Source):
            raise UserError(f"{self.label(name)} {'could not be opened' if self.given(name) else 'is needed'}.")
        return source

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
        source = self.source(layer)
        if len(chosen) == 1 and chosen[0] not in source.names and self._definition(name).allowMultiple():
            chosen = chosen[0].split(",")
        found = [text if text in source.names else source.field_called(text.strip()) for text in chosen]
        if "" in found:
            raise UserError(
                f'The layer "{source.title}" has no field "{chosen[found.index("")]}" for {self.label(name)}. '
                f"Its fields are {quoted(source.names, 20) or 'none'}. {header_advice(source.names)}".strip()
            )
        return list(dict.fromkeys(found))

    def field(self, name: str) -> str:
        """The chosen field, or an empty string."""
        return next(iter(self.fields(name)), "")

    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.integer("SEED"))
