"""Inputs that the tests of both comparisons use."""

import numpy as np

from .layers import make_layer, saved
from .running import run


def agency_file(folder, inputs, **style):
    """Set an agency up on a tool's incidents, with the parameters of a house style."""
    records = {name: inputs[name] for name in ("DATE_FIELD", "CATEGORY_FIELD")}
    incidents = saved(inputs["INCIDENTS"], folder / "records.gpkg")
    return run("setupagency", INCIDENTS=incidents, **records, **style, OUTPUT=folder / "agency.json")["OUTPUT"]


def with_silent_areas():
    """Flat monthly counts of six areas for 2018 and 2019, with no polygons. A and B send nothing after June 2019."""
    area, month = np.divmod(np.arange(6 * 24), 24)
    sent = (area > 1) | (month < 18)
    dates = (np.datetime64("2018-01") + month.astype("timedelta64[M]")).astype(str)
    counts = np.random.default_rng(1).poisson(300, len(area))
    table = make_layer(id=np.array(list("ABCDEF"))[area][sent], date=dates[sent], n=counts[sent])
    inputs = {"INCIDENTS": table, "DATE_FIELD": "date", "AREA_FIELD": "id", "COUNT_FIELD": "n"}
    return inputs, counts.reshape(6, 2, 12).sum(axis=2)
