"""A report as JSON, with every number at full precision."""

import json
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from .charts import Chart, Shapes, Surface
from .findings import Report, Table

_LOOKS = {
    "colour",
    "colours",
    "ramp",
    "look",
    "flat",
    "borders",
    "pins",
    "focus",
    "basemap",
    "brief",
    "pictures",
    "frame",
    "letterhead",
}
_FOR_DOCUMENTS = {"items", "excerpt"}  # they repeat what the sentences and tables hold
_ONLY_IF_SET = {"figures", "chapter", "point_labels", "y_ticks"}


def to_json(report: Report) -> str:
    return json.dumps(plain(report), ensure_ascii=False, allow_nan=False)


def _is_kept(name: str, value: Any) -> bool:
    return name not in _LOOKS | _FOR_DOCUMENTS and (name not in _ONLY_IF_SET or bool(value))


def plain(value: Any) -> Any:
    """The same data in Python's own types, with None for what is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        return plain((value.astype(str) if value.dtype.kind == "M" else value).tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, Table):
        return {"title": value.title, "caption": value.caption, "columns": plain({**value.columns, **value.trends})}
    if isinstance(value, Shapes | Surface):
        # A map's values are its layer's to hold.
        return {"field": value.style.field, "legend": [entry.label for entry in value.style.classes]}
    if is_dataclass(value):
        kind = {"kind": type(value).__name__.lower()} if isinstance(value, Chart) else {}
        return kind | {
            f.name: plain(getattr(value, f.name)) for f in fields(value) if _is_kept(f.name, getattr(value, f.name))
        }
    return value
