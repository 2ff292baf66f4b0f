"""How the patrol tools show a backtest."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from ....ui.charts import Forest, Lines, Series
from ....ui.findings import Table
from ....ui.words import count, percent
from ...core.methods.patrol.accuracy import Accuracy
from ...core.stats.significance import Estimate, ratio
from .layers import accuracy_table

share = partial(percent, decimals=1)
MEASURES = (
    "The hit rate is the share of incidents that fell on the flagged ground. PAI is the hit rate divided by the share "
    "of ground flagged, so 1 is chance. PEI is PAI divided by the best that hindsight could give. Each period is "
    "forecast from earlier ones alone."
)


def failed_fits(failed: int) -> str:
    return f"{count(failed, 'refit')} of the patrol forecast did not converge, so its usual coefficients stood in."


def accuracy(title: str, methods: Mapping[str, Accuracy]) -> Table:
    cells = {alias: np.asarray(values) for alias, values in accuracy_table(methods).columns.values()}
    return Table(title, cells, formats=dict.fromkeys(("Ground flagged", "Hit rate"), share))


def margins(title: str, leads: Mapping[str, Estimate]) -> Table:
    columns = {
        "Method": list(leads),
        "Lead in PAI": [lead.value for lead in leads.values()],
        "95% from": [lead.lower for lead in leads.values()],
        "95% to": [lead.upper for lead in leads.values()],
    }
    return Table(title, columns, "The methods are compared period by period.")


def pai_forest(methods: Mapping[str, Accuracy], what: str = "incidents") -> Forest:
    pai = np.array([(record.pai.value, record.pai.lower, record.pai.upper) for record in methods.values()]).T
    title = f"How many times its share of {what} the flagged ground held"
    return Forest(title, list(methods), [Series("", *pai)], 1.0, x_label="PAI, with 95% interval (1 is chance)")


def hit_rates(
    title: str, starts: np.ndarray, methods: Mapping[str, Accuracy], coverage: float, what: str = "incidents"
) -> list[Lines]:
    """Nothing for a single period."""
    rates = [Series(name, ratio(record.caught, record.incidents)) for name, record in methods.items()]
    caption = "The level line is what ground picked at random would catch."
    chart = Lines(title, starts, rates, coverage, percent=True, y_label=f"Share of {what} caught", caption=caption)
    return [chart] if len(starts) > 1 else []
