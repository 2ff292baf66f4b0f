"""What `sticaregression` shows."""

from dataclasses import replace
from functools import partial

import numpy as np

from ....ui.charts import Chart, Forest, Histogram, Lines, Multiples, Pins, Series
from ....ui.findings import Excerpt, Finding, Findings, Table
from ....ui.words import count, interval, number, p_value, percent, with_interval
from ...core.errors import listed
from ...core.house_style import distance, ground_unit
from ...core.methods.stica.block_regression import FEWEST_BLOCKS, LeastSquares
from ...core.methods.stica.stica_regression import Regression
from ...core.methods.stica.zones import LETTERS
from ...core.stats.significance import Estimate
from ..shared.layers import Setting, grid_map, per_ground, spots, zone_grid, zone_raster_style
from .layers import MODELS, Factor, residual_style, stacked

_FITS = {
    "cell": "Each cell's own factors",
    "zone": "Zone means of the factors",
    "zones_alone": "Zones alone, with no factor",
    "gain": "Gain from zone means",
    "beyond_zones": "What own factors add to the zones",
}
_ZONING = {
    "too small": "the area is too small to tell whether zoning helps",
    "gain": "zoning adds something that lasts, though it does not say which factor matters",
    "loss": "zoning does worse",
    "unclear": "zoning shows no clear gain",
}


def headline(regression: Regression) -> dict[str, float]:
    same, later = regression.same_periods, regression.held_out
    return {
        "R2_CELL": same.cell.value,
        "R2_ZONE": same.zone.value,
        "R2_ZONES_ALONE": same.zones_alone.value,
        "R2_CELL_HELD_OUT": later.cell.value if later else np.nan,
        "R2_ZONE_HELD_OUT": later.zone.value if later else np.nan,
    }


def _share(estimate: Estimate) -> str:
    """An adjusted R2 can fall below zero, which in words is none."""
    return with_interval(estimate.value, estimate.lower, estimate.upper, lambda share: percent(np.maximum(share, 0)))


def findings(regression: Regression, factors: list[Factor], setting: Setting) -> Findings:
    study, same = regression.study, regression.same_periods
    named = listed([factors[0].label, *(factor.inside_sentence for factor in factors[1:])], 4)
    factor_sentences, effects = _effects(regression, factors)
    sentences = [
        f"{named} {'accounts' if len(factors) == 1 else 'account'} for {_share(same.cell)} of the differences in "
        f"density between {count(len(study.cells), 'cell')}.",
        *factor_sentences,
        f"With zone means the figure is {percent(max(same.zone.value, 0))}, but that is no credit to any factor: the "
        f"{regression.zoning.k} zones were drawn from the same incidents, and alone account for "
        f"{percent(max(same.zones_alone.value, 0))}.",
        _held_out(regression),
    ]
    departures, unexplained = _departures(regression, setting)
    charts: list[Chart] = [
        departures,
        _fit_chart(regression),
        grid_map(
            f"The {regression.zoning.k} zones",
            zone_grid(study, regression.zoning.labels),
            zone_raster_style(regression.zoning.k),
            study,
            setting,
        ),
        _residual_charts(regression.cell),
    ]
    tables = [effects, unexplained, _fit_table(regression), *_model_tables(regression, factors)]
    numbers = {
        "cells": len(study.cells),
        "blocks": len(regression.blocks),
        "bandwidth": study.bandwidth,
        "cell_size": study.grid.cell_size,
    }
    notes = _notes(regression)
    tested = regression.effects
    items = [
        Finding(
            kind="standing risk",
            sentence=(
                f"There are {'more' if tested.estimate[at] > 0 else 'fewer'} incidents where the "
                f"{factors[at].inside_sentence} is higher."
            ),
            when=study.timeline.periods.span,
            p=float(tested.q[at]),
        )
        for at in np.argsort(tested.q, kind="stable").tolist()
        if tested.clear[at]
    ]
    in_brief = [*(item.sentence for item in items[:2]), "What goes with crime need not cause it."]
    excerpt = Excerpt(
        sentences=in_brief if items else ["None of the factors has a clear link with the density of incidents."],
        charts=[departures],
        tables=[unexplained],
        evidence=" ".join(notes[:2]),
    )
    return Findings(sentences, charts, tables, notes, numbers, items=items, excerpt=excerpt)


def _departures(regression: Regression, setting: Setting) -> tuple[Chart, Table]:
    study, tops = regression.study, regression.unexplained
    shapes, names = spots(study, setting, study.grid.centres(study.cells[tops]))
    title = "Where the density departs from what the factors suggest"
    caption = "Red cells had more incidents than the cell model gives them, and blue cells fewer."
    residuals = ground_unit().per(regression.cell.residuals)
    chart = grid_map(title, study.on_grid(residuals), residual_style(residuals, per_ground()), study, setting, caption)
    columns = {
        "No.": np.arange(1, len(tops) + 1),
        "Place": names,
        f"Incidents {per_ground()}": ground_unit().per(regression.density[tops]),
        "By the factors": ground_unit().per(regression.cell.fitted[tops]),
    }
    table = Table("The places that the factors explain least", columns, places=shapes)
    return replace(chart, pins=[Pins(shapes, names)]), table


def _unit_sizes(factors: list[Factor]) -> np.ndarray:
    return np.array([factor.shown.size for factor in factors])


def _effects(regression: Regression, factors: list[Factor]) -> tuple[list[str], Table]:
    found, sentences = regression.effects, []
    spread, q = found.sd / _unit_sizes(factors), found.q
    effect, lower, upper = (ground_unit().per(values) for values in (found.estimate, found.lower, found.upper))
    for index, factor in enumerate(factors):
        if np.isnan(effect[index]):
            words = "no estimate, as it is the same in every cell or follows from the other factors"
        elif np.isnan(q[index]):
            words = "too few separate parts of the area differ in it to tell a link from chance"
        elif not found.clear[index]:
            words = "no clear link with the density"
        else:
            step = f"{number(spread[index])} {factor.shown.symbol}".strip()
            words = (
                f"where it is higher by {step}, there are {number(abs(effect[index]))} "
                f"{'more' if effect[index] > 0 else 'fewer'} "
                f"incidents {per_ground()} (95% interval {interval(*sorted(np.abs([lower[index], upper[index]])))})"
                f"{', other factors being equal' if len(factors) > 1 else ''}"
            )
        sentences.append(f"{factor.label}: {words}.")
    columns = {
        "Factor": [factor.shown_heading for factor in factors],
        "Mean": regression.factors.mean(axis=0) / _unit_sizes(factors),
        "Standard deviation": spread,
        f"Incidents {per_ground()} for one deviation": effect,
        "Lower": lower,
        "Upper": upper,
        "q": q,
        "Variance inflation": found.inflation,
    }
    caption = (
        "From the cell model corrected at the edge, over the whole span, with 95% intervals. q is the p-value adjusted "
        "for the number of factors. Variance inflation over 5 means that factors are hard to tell apart."
    )
    return sentences, Table("What goes with the density", columns, caption, {"q": p_value})


def _held_out(regression: Regression) -> str:
    periods, later = regression.study.timeline.periods, regression.held_out
    if later is None:
        return "The earlier or the later half of the span has too few incidents to test the zones on unseen periods."
    verdict = _ZONING[regression.zoning_verdict]
    return (
        f"With zones drawn from {periods[: regression.earlier].span} and tested on "
        f"{periods[regression.earlier :].span}, zone means account for {percent(max(later.zone.value, 0))} and the "
        f"cells' own factors for {percent(max(later.cell.value, 0))}: {verdict}."
    )


def _comparisons(regression: Regression) -> dict[str, np.ndarray]:
    """For each test, the values and the two limits of `_FITS`."""
    tests = {
        "Same periods, as in STICA": regression.same_periods,
        "Later periods, unseen by the zones": regression.held_out,
    }
    return {
        label: np.array([[(fit := getattr(test, name)).value, fit.lower, fit.upper] for name in _FITS]).T
        for label, test in tests.items()
        if test
    }


def _fit_chart(regression: Regression) -> Forest:
    return Forest(
        "How much of the density each model accounts for",
        list(_FITS.values())[:3],
        [Series(label, *values[:, :3]) for label, values in _comparisons(regression).items()],
        x_label="Adjusted R², with its 95% interval",
        percent=True,
        caption="Judge the zones by the later periods. On the same periods they do well even on random points.",
    )


def _fit_table(regression: Regression) -> Table:
    tests = _comparisons(regression)
    values, lower, upper = np.hstack(list(tests.values()))
    columns = {
        "Test": [label for label in tests for _ in _FITS],
        "Model": list(_FITS.values()) * len(tests),
        "Adjusted R²": values,
        "Lower": lower,
        "Upper": upper,
    }
    formats = dict.fromkeys(("Adjusted R²", "Lower", "Upper"), partial(percent, decimals=1))
    return Table(
        "The models compared", columns, "The zones alone are the zone model's ceiling, whatever its factors.", formats
    )


def _model_tables(regression: Regression, factors: list[Factor]) -> list[Table]:
    terms, zoning = ["Intercept", *(factor.shown_heading for factor in factors)], regression.zoning
    coefficients: dict[str, object] = {
        "Model": [label for label in MODELS.values() for _ in terms],
        "Term": terms * len(MODELS),
    }
    to_house_units = np.tile(ground_unit().per(np.append(1, _unit_sizes(factors))), len(MODELS))
    for heading in ("Estimate", "Lower", "Upper"):
        coefficients[heading] = stacked(regression, heading.lower()) * to_house_units
    coefficients["p"] = stacked(regression, "p")
    means = {
        "Zone": list(LETTERS[: zoning.k]),
        "Cells": zoning.sizes,
        f"Incidents {per_ground()}": ground_unit().per(regression.zone_densities),
    } | {factor.shown_heading: factor.shown.of(values) for factor, values in zip(factors, regression.zone_means.T)}
    checks = regression.diagnostics
    residuals = {
        "Model": list(MODELS.values())[:2],
        "Durbin-Watson": [check.durbin_watson for check in checks],
        "Moran's I": [check.moran for check in checks],
        "Skewness": [check.skewness for check in checks],
    }
    return [
        Table(
            "Coefficients",
            coefficients,
            f"The zone model has only {zoning.k} different rows, so it has no intervals or p-values.",
            {"p": p_value},
        ),
        Table("The zones", means, "Means over the modelled cells."),
        Table(
            "Residuals",
            residuals,
            "Durbin-Watson depends on the order of the cells, here row by row from the north-west. Moran's I does not: "
            "0 is no likeness between adjoining cells, and values near 1 are usual for a smoothed density.",
        ),
    ]


def _residual_charts(model: LeastSquares) -> Multiples:
    shown = np.random.default_rng(0).permutation(len(model.fitted))[:3000]
    fitted, residuals = ground_unit().per(model.fitted), ground_unit().per(model.residuals)
    points = Series("", residuals[shown], look="points")
    against = Lines(
        "Against the fitted density",
        fitted[shown],
        [points],
        0,
        x_label=f"Fitted, {per_ground()}",
        y_label=f"Residual, {per_ground()}",
    )
    spread = Histogram("Their spread", residuals, x_label=f"Residual, {per_ground()}", y_label="Cells")
    caption = "Up to 3,000 cells are drawn. A curve in the cloud means that a straight line misses the link."
    return Multiples("Residuals of the cell model", [replace(against, from_zero=False), spread], 2, caption=caption)


def _notes(regression: Regression) -> list[str]:
    study = regression.study
    blocks = f"{count(len(regression.blocks), 'square block')} of {distance(regression.blocks.metres)}"
    return [
        f"The outcome is the quartic kernel density within {distance(study.bandwidth)} over the whole span, on cells "
        f"of {distance(study.grid.cell_size)}. The models are fitted by least squares.",
        f"Nearby cells share incidents, so errors are clustered in {blocks}, and R² has its interval from "
        "resampling those."
        if len(regression.blocks) >= FEWEST_BLOCKS
        else f"The cells fill only {blocks}, too few for intervals or p-values. A smaller bandwidth gives more.",
        "The corrected model and the test on later periods divide the density by the share of the kernel that lies in "
        "the study area. Without that, the low values along its edge would pass for a lasting pattern.",
    ]
