"""Writes docs/reference.md from the algorithms themselves: `make reference`."""

from qgis.core import QgsApplication, QgsProcessingModelAlgorithm, QgsProcessingParameterEnum

from .session import ROOT, start_qgis

PAGE = ROOT / "docs" / "reference.md"
INTRODUCTION = """# Parameter reference

Generated from the algorithms by `make reference`. Run one as `qgis_process run crimedynamics:<id> -- NAME=value`.
Choices go by name or by number. A bold name is required, unless `AGENCY` or the guess fills it.
Every output is optional, and one that is not asked for
costs nothing. Distances are metres on the ground.
"""
HEADER = "| Name | Label | Default | Meaning |\n|---|---|---|---|"


def _row(parameter):
    required = not parameter.flags() & parameter.Flag.FlagOptional and parameter.defaultValue() is None
    required = required or parameter.metadata().get("needed")
    default = "" if parameter.defaultValue() is None else f"`{parameter.defaultValue()}`"
    choices = (
        f" One of {', '.join(f'`{option}`' for option in parameter.options())}."
        if isinstance(parameter, QgsProcessingParameterEnum)
        else ""
    )
    name = f"**`{parameter.name()}`**" if required else f"`{parameter.name()}`"
    return f"| {name} | {parameter.description()} | {default} | {parameter.help()}{choices} |"


def reference():
    from crimedynamics.algorithms.layers import blocks, parameters
    from crimedynamics.ui.manual import help_page

    shared = {p.name(): _row(p) for p in (parameters.agency(), *blocks.every_block(), *parameters.report_outputs())}
    lines = [INTRODUCTION, "## Shared inputs and outputs\n", HEADER, *shared.values()]
    provider = QgsApplication.processingRegistry().providerById("crimedynamics")
    for algorithm in sorted(provider.algorithms(), key=lambda algorithm: algorithm.name()):
        if isinstance(algorithm, QgsProcessingModelAlgorithm):
            continue
        rows = {parameter.name(): _row(parameter) for parameter in algorithm.parameterDefinitions()}
        common = [name for name, row in rows.items() if shared.get(name) == row]
        page = help_page(algorithm.name(), algorithm.groupId())
        lines += [
            f"\n## {algorithm.name()}\n",
            f"[{algorithm.displayName()}]({page}.md). {algorithm.shortDescription()}\n",
        ]
        lines += [f"Shared: {', '.join(f'`{name}`' for name in common)}.\n"] * bool(common)
        lines += [HEADER, *(row for name, row in rows.items() if name not in common)]
        lines += [
            f"| `{o.name()}` | {o.description()} | | A number that the run returns. |"
            for o in algorithm.outputDefinitions()
            if o.name() not in rows
        ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    start_qgis()
    PAGE.write_text(reference(), encoding="utf-8")
