"""The findings of `bayesiantrend`."""

import numpy as np

from .....ui.findings import Excerpt, Findings
from ....core.methods.bayes.fitted import FALL, RISE
from ..layers import View
from . import changes, charts, notes, sentences, tables

_EXCERPT_ROWS = 10


def headline(view: View) -> dict[str, float]:
    posterior, fitted = view.posterior, view.study.mapped
    return {
        "TREND": posterior.fixed.mean[1] if view.has_trend else np.nan,
        "DIC": posterior.criteria.dic,
        "WAIC": posterior.criteria.waic,
        "HOT_SPOTS": fitted.hot.sum() if view.has_trend else np.nan,
        "FIRM_RISES": (fitted.firm == RISE).sum() if view.has_trend else np.nan,
        "FIRM_FALLS": (fitted.firm == FALL).sum() if view.has_trend else np.nan,
    }


def findings(view: View, sensitivity: bool) -> Findings:
    study, posterior, fitted = view.study, view.posterior, view.study.mapped
    models = study.models()
    priors = study.sensitivity() if sensitivity else {}
    excerpt = _excerpt(view)
    return Findings(
        sentences.findings(view, models, priors),
        charts.charts(view, models),
        tables.tables(view, models, priors),
        notes.notes(view, models),
        {
            "areas": study.design.usable.sum(),
            "hot_spots": fitted.hot.sum(),
            "firm_hot_spots": (fitted.firm == RISE).sum(),
            "hot_spots_still_falling": fitted.still_falling(fitted.hot),
            "cold_spots": fitted.likely(FALL).sum(),
            "firm_cold_spots": (fitted.firm == FALL).sum(),
            "steps": fitted.stepped.sum(),
            "expected_false_hot_spots": fitted.expected_false,
            "trend_of_total": study.design.trend_of_total if study.total_differs else np.nan,
            "city_swing_sd": posterior.period_sd,
            "periods_worth_one": 1 / posterior.independent_share,
            "integration_points": posterior.points,
            "effective_integration_points": posterior.effective_points,
        },
        items=changes.items(view),
        excerpt=excerpt,
    )


def _excerpt(view: View) -> Excerpt:
    return Excerpt(
        sentences=sentences.excerpt(view),
        charts=[charts.main_map(view)] if view.changes else [],
        tables=[changes.table(view, _EXCERPT_ROWS)] if view.changes else [],
        evidence=notes.evidence(view),
    )
