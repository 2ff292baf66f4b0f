"""Other tools, run as the steps of a document on data that are read once."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..core.errors import UserError
from ..core.progress import Progress
from ..packages import missing_package
from .blocks import categories, shared_names
from .parts import LeftOut, Part
from .reading.locations import has_locations
from .run import Run

if TYPE_CHECKING:
    from ..base import Algorithm

CENSUS_INPUTS = ("POPULATION", "CENSUS", "CENSUS_AREA_FIELD", "CENSUS_DATE_FIELD", "CENSUS_POPULATION")


@dataclass(frozen=True)
class Step:
    """A tool, and how a document calls it. It gets each shared input that both of them have."""

    tool: type["Algorithm"]
    needs: tuple[str, ...] = field(default=(), kw_only=True)  # the document's inputs without which it is left out
    on_grid: bool = field(default=False, kw_only=True)  # wards are too coarse for it, so they only bound its grid
    without: tuple[str, ...] = field(default=(), kw_only=True)  # shared inputs that mean something else to it
    renamed: Mapping[str, str] = field(default_factory=dict, kw_only=True)  # its inputs, by the document's names
    settings: Mapping[str, Any] = field(default_factory=dict, kw_only=True)  # its own parameters' values


def run_step(run: Run, step: Step, progress: Progress, *, offence: str = "") -> Part | LeftOut:
    """Run a tool on all the incidents, or on one of the groups of `read_offences`."""
    if missing := [run.label(name) for name in step.needs if not run.given(name)]:
        return LeftOut(f"It needs {missing[0]}, which was not given.")
    tool = step.tool()
    tool.initAlgorithm()
    if offence and not tool.parameterDefinition("CATEGORY_FIELD"):
        for definition in categories("What the reader finds the offence's rows by."):
            tool.addParameter(definition)
    shared = [name for name in shared_names() if run.has(name) and tool.parameterDefinition(name)]
    passed = {name: name for name in shared if name not in step.without} | dict(step.renamed)
    if step.on_grid and not run.given("AREAS") and has_locations(run.source("INCIDENTS")):
        passed.pop("AREA_FIELD", None)  # beats with no polygons cannot bound a grid
    inner = run.step(tool, passed, dict(step.settings), progress)
    inner.on_grid = step.on_grid and not inner.field("AREA_FIELD")
    inner.offence = offence
    try:
        result = tool.analyse(inner)
    except UserError as error:
        return LeftOut(str(error))
    except ImportError as error:
        if (sentence := missing_package(error)) is None:
            raise
        return LeftOut(sentence)
    return Part(tool.name(), tool.displayName(), result, inner.notes, offence, inner.opening)
