"""The section on the paper's regression."""

import numpy as np

from .....ui.charts import Bars, Chart, Forest, Lines, Series
from .....ui.findings import Findings, Table
from .....ui.words import count, number, p_value
from ....core.methods.areas.forecast_counts import Forecast
from ....core.methods.areas.lags import census_names
from ...shared.report import GREY


def lag_section(found: Forecast) -> dict[str, Findings]:
    study, unit, lengths = found.lag_study, found.panel.periods.unit, found.lag_study.lengths
    kinds = {"lags": "Lags alone", "census": "With census values", "corrected": "Error-corrected"}
    errors = {kinds[name]: values for name, values in study.errors.items()}
    charts: list[Chart] = []
    tables, sentences = [], []
    if kinds["lags"] in errors:
        best = int(np.nanargmin(errors[kinds["lags"]]))
        sentences.append(
            f"A regression on the latest counts did best with {count(lengths[best], unit)} of lags: an error of "
            f"{number(errors[kinds['lags']][best])}."
        )
        series = [Series(label, values) for label, values in errors.items()]
        charts.append(
            Lines(
                "Error against the length of history",
                np.array(lengths),
                series,
                from_zero=False,
                x_label=f"{unit.capitalize()}s of lags",
                y_label="Typical error (RMSE)",
            )
        )
        columns = {"Lags": lengths, **errors, "R², lags alone": study.r2}
        tables.append(Table("Typical error by length of history", columns))
    if (fit := study.coefficients) is not None and not np.isnan(fit.values).all():
        names = [f"{count(lag, unit)} before" for lag in range(1, found.history + 1)] + census_names(found.panel)
        sentences.append(f'Its strongest term is "{names[int(np.nanargmax(np.abs(fit.values)))]}".')
        caption = (
            "Each dot shows by how many standard deviations the count rises when that term rises by one. Lines are "
            "95% intervals."
        )
        series = [Series("", fit.values, fit.lower, fit.upper)]
        charts.append(Forest("Standardised coefficients", names, series, caption=caption))
        columns = {"Term": names, "Coefficient": fit.values, "Lower": fit.lower, "Upper": fit.upper, "p": fit.p}
        tables.append(Table("Standardised coefficients", columns, formats={"p": p_value}))
    if sentences and (carried := study.carried) is not None:
        charts.append(
            Bars(
                "How earlier errors carry over",
                [str(lag + 1) for lag in range(len(carried))],
                [Series("", carried, colour=GREY)],
                reference=0,
                x_label=f"{unit.capitalize()}s before",
                y_label="Weight in the correction",
            )
        )
    return {"The regression on lags": Findings(sentences, charts, tables)} if sentences else {}
