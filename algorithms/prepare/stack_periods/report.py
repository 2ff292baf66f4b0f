"""The findings of `stackperiods`."""

from ....ui.findings import Findings, Table
from ....ui.words import count
from ...core.errors import listed
from ...core.methods.prepare.stack_periods import Stacked


def findings(stacked: Stacked) -> Findings:
    plan = stacked.plan
    sentence = (
        f"{count(len(set(stacked.ids)), 'area')} by {count(len(plan.days), 'period')}, with the columns "
        f"{listed([*plan.measures, *stacked.kept], 10)}."
    )
    origins = {name: [columns.get(at, "") for at in range(len(plan.days))] for name, columns in plan.measures.items()}
    table = Table("The input column behind each value", {"Period begins": plan.days.astype(str).tolist()} | origins)
    return Findings([sentence], tables=[table])
