"""The findings of `nearrepeat`."""

import numpy as np

from .....ui.findings import Findings
from ....core.methods.patrol.chains import ROLES
from ....core.methods.patrol.near_repeat import NearRepeats
from ....core.space.naming import Gazetteer
from . import pattern, places


def headline(study: NearRepeats) -> dict[str, float]:
    metres, days = study.extent if study.raised else (np.nan, np.nan)
    return {"RATIO": study.close.ratio.value, "RISK_METRES": metres, "RISK_DAYS": days}


def findings(study: NearRepeats, gazetteer: Gazetteer, ids: np.ndarray) -> Findings:
    """`ids` holds each incident's feature id."""
    what, where = pattern.findings(study), places.findings(study, gazetteer, ids)
    close, chains, zones = study.close, study.chains, study.zones
    numbers = {
        "observed": close.observed,
        "expected": close.expected,
        "ratio": close.ratio,
        "later_ratio": close.later_ratio,
        "same_day": {"observed": study.same_day.observed, "expected": study.same_day.expected},
        "incidents_in_table": study.counted,
        "chains": chains.chain.max(),
        "active_chains": chains.active.sum(),
        "role_shares": dict(zip(ROLES, chains.role_sizes / len(study.incidents))),
        "zones": len(zones),
        "zone_incidents": chains.recent.sum() if len(zones) else 0,
        "zone_km2": zones.km2.sum(),
    }
    return Findings(
        [*what.sentences, *where.sentences],
        [*where.charts, *what.charts],
        [*where.tables, *what.tables],
        [*what.notes, *where.notes],
        numbers | dict(where.numbers),
        items=where.items,
    )
