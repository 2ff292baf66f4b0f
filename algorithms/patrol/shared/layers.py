"""Layers that several patrol tools give."""

from collections.abc import Mapping

import numpy as np

from ...core.methods.patrol.accuracy import Accuracy
from ...layers.results import Columns, Layer


def accuracy_table(methods: Mapping[str, Accuracy]) -> Layer:
    records = methods.values()
    columns: Columns = {
        "method": ("Method", np.array(list(methods), object)),
        "coverage": ("Ground flagged", [record.coverage for record in records]),
        "caught": ("Incidents caught", [round(record.caught.sum()) for record in records]),
        "hit_rate": ("Hit rate", [record.hit_rate.value for record in records]),
        "pai": ("PAI", [record.pai.value for record in records]),
        "lower": ("PAI: 95% from", [record.pai.lower for record in records]),
        "upper": ("PAI: 95% to", [record.pai.upper for record in records]),
        "pei": ("PEI", [record.pei for record in records]),
    }
    return Layer("Accuracy by method", columns)
