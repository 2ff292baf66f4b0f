"""The findings of `spatialinteraction`."""

import numpy as np

from .....ui.charts import Chart, Lines, Map, Multiples, Series
from .....ui.findings import Excerpt, Finding, Findings
from .....ui.styles import SERIES
from .....ui.words import number, p_is, percent
from ....core.house_style import long_unit
from ....core.methods.trips.ladder import folds_fitted
from ....core.methods.trips.spatial_interaction import Interaction
from ...shared.layers import Zones, over_zones, side_by_side
from .. import layers
from .effects import effects_table, forest, name_of, plain_sentence, sentence
from .tables import ladder, residuals, variables

_ERRORS = {
    "robust": "Each interval is the widest of the cluster jackknives by home zone, by offence zone and, where they are "
    "known, by offender. That allows for prolific offenders, and for traits of the zones that the model lacks.",
    "offender": "Standard errors are clustered by offender (jackknife), with t intervals.",
    "origin": "Standard errors are clustered by home zone (jackknife), with t intervals. That allows for prolific "
    "offenders without knowing who they are.",
    "pair": "Standard errors are robust for each pair of zones. They are too small if offenders make several trips.",
    "poisson": "Standard errors are Poisson ones. They are too small if offenders make several trips.",
}
_WEIGHTS = {
    "inverse": "means of the observed trips of other zones, weighted by 1 / distance",
    "negative": "sums of the observed trips of other zones, times minus their distance",
    "negative_scaled": "means of the observed trips of other zones, weighted by distance, so the farthest count most",
}
_CONSTRAINTS = {
    "none": "",
    "origin": " Each zone's departures are held at the observed number.",
    "destination": " Each zone's arrivals are held at the observed number.",
    "doubly": " Each zone's departures and arrivals are held at the observed numbers.",
}


def headline(found: Interaction) -> dict[str, float]:
    decay = found.model.by_name[found.specification.distance.name]
    return {"DISTANCE_DECAY": decay, "PSEUDO_R2": found.model.measures.pseudo_r2}


def findings(zones: Zones, found: Interaction) -> Findings:
    maps, effects = _maps(zones, found), found.effects
    plots: list[Chart] = [_decay_curve(found), forest(effects)] if len(effects) > 1 else [_decay_curve(found)]
    numbers = {
        "pairs": found.model.pairs,
        "held_out_trips": found.held_out.trips,
        "models": found.measures,
        "estimates": {name: values for name, (_, values) in layers.table(found).columns.items()},
        "effects": {name_of(e): {"ratio": e.ratio, "lower": e.lower, "upper": e.upper} for e in effects},
    }
    tables = [effects_table(effects), ladder(found), residuals(zones, found), variables(found)]
    items = [
        Finding(kind="trips", sentence=f"{plain_sentence(effect)}.", count=found.model.trips.total, p=p)
        for effect, p in zip(effects, found.adjusted_p.tolist())
        if effect.clear
    ]
    caveat = "This covers only offenders who were identified, and a link with trips need not be their cause."
    notes = _notes(found)
    excerpt = Excerpt(
        sentences=[*(item.sentence for item in items[:2]), caveat]
        if items
        else ["Nothing has a clear link with trips."],
        charts=plots[:1],
        evidence=" ".join(notes[:2]),
    )
    charts = [*maps[:1], *plots, *maps[1:]]
    return Findings(_sentences(found), charts, tables, notes, numbers, items=items, excerpt=excerpt)


def _sentences(found: Interaction) -> list[str]:
    distance, *factors = found.effects
    level = "" if distance.model == "0" else ", with the other factors held level"
    doubt = "" if distance.clear or np.isnan(distance.lower) else "The link with distance is within chance. "
    sentences = [
        f"{doubt}{sentence(distance)}{level}.",
        *(f"{sentence(effect)}." for effect in factors if effect.clear),
    ]
    if unclear := [effect.coefficient.term.label for effect in factors if not effect.clear]:
        sentences.append(f"No clear link with trips was found for: {'; '.join(unclear)}.")
    first, last = found.measures["0"], found.measures[found.fullest]
    if np.isfinite(last["pseudo_r2"]):
        fixed = "" if found.model.constraint == "none" else ", with the fixed totals,"
        share = percent(max(first["pseudo_r2"], 0))
        fit = f"Distance alone{fixed} accounts for {share} of the differences between pairs of zones"
        if found.fullest != "0":
            fit += f", and the fullest model ({found.fullest}) for {percent(max(last['pseudo_r2'], 0))}"
        if found.best_held_out:
            fit += f". On trips that the models never saw, model {found.best_held_out} does best"
        sentences.append(f"{fit}.")
    if found.spillovers_help is not None:
        sentences.append(_spillovers(found))
    if found.residuals_cluster:
        sentences.append(
            f"Zones with more arrivals than fitted lie near each other (Moran's I {number(last['moran_i'], 2)}, "
            f"{p_is(last['moran_p'])}): a factor may be missing, or a prolific offender may be at work there."
        )
    return sentences


def _spillovers(found: Interaction) -> str:
    if not found.spillovers_help:
        return "The spillovers do not help to predict trips that the model never saw."
    if found.model.trips.has_offenders:
        return "The spillovers help to predict the trips of offenders whom the model never saw."
    return "The spillovers help to predict held-out trips, but that may be only the same offenders' other trips."


def _maps(zones: Zones, found: Interaction) -> list[Map | Multiples]:
    maps: list[Map | Multiples] = []
    # The end that is held fixed is fitted exactly, and would show nothing.
    if found.model.constraint != "doubly":
        end = "departures" if found.model.constraint == "destination" else "arrivals"
        panels = {"Observed": found.model.trips.by_zone[end]}
        panels |= {f"Model {name}": found.fitted_totals(name, end) for name in found.models}
        caption = "The closer a model's map is to the observed one, the better it places the trips."
        columns = 3 if len(panels) in (3, 5, 6) or len(panels) > 8 else 2
        maps.append(Multiples(f"Observed and fitted {end}", side_by_side(zones, panels), columns, caption=caption))
    if (extreme := found.pairs["extreme"] != 0).any():
        caption = (
            f"The flows between zones that lie furthest above and below model {found.fullest}. This is a ranking, "
            "not a test: one prolific offender can make a red arrow."
        )
        lines = layers.flows(zones, found, extreme).drawn()
        maps.append(over_zones(zones, "Flows that the model misses", lines, caption, residuals(zones, found)))
    return maps


def _decay_curve(found: Interaction) -> Lines:
    term = found.specification.distance
    names = list(dict.fromkeys(["0", found.fullest]))
    curve = found.decay_curve(names)
    observed = curve.observed
    series = [Series("Observed", np.where(observed > 0, observed, np.nan), colour="#222222", look="points")]
    for name, colour in zip(names[::-1], SERIES):
        label = "Model 0: distance alone" if name == "0" else f"Model {name}"
        series.append(
            Series(label, curve.fitted[name], colour=colour, look="line" if name == found.fullest else "dashed")
        )
    return Lines(
        f"How trips fall with {'distance' if term.label == 'Distance' else term.label}",
        long_unit().of(curve.distance) if term.label == "Distance" else curve.distance,
        series,
        log_x=term.logged,
        log_y=True,
        x_label=f"Distance ({long_unit().symbol})" if term.label == "Distance" else term.label,
        y_label="Trips for each pair of zones",
        caption="Each point is the mean over the pairs in a band of distance. If the points bend away "
        "from the line, try the other kind of decay.",
    )


def _notes(found: Interaction) -> list[str]:
    trips, held_out = found.model.trips, found.held_out
    notes = [
        f"Poisson regression on {found.model.pairs:,} pairs of zones, those with no trips included."
        f"{_CONSTRAINTS[found.model.constraint]} Model 0 has distance alone; the later ones add the zones' factors, "
        "then those of the pair and the spillovers. The differences accounted for are shares of the deviance.",
        f"{_ERRORS[found.errors]} AIC and BIC take trips as independent, so they favour larger models: trust the "
        "held-out deviance more.",
    ]
    if not trips.whole:
        notes.append(
            "Some counts are fractions, so the fit is by Poisson pseudo-likelihood. The effects do not depend on the "
            "counts' unit. AIC, BIC, the held-out test and the least width of the intervals take the unit as one trip."
        )
    if held_out.trips:
        how = "whole offenders at a time" if trips.has_offenders else "at random, as offenders are not known"
        notes.append(
            f"{number(held_out.trips)} trips were held out a fifth at a time, {how}. Each model was fitted "
            "again on the rest."
        )
        if folds_fitted(trips.zones) > 1 and not np.isclose(held_out.trips, trips.total):
            notes.append("The other trips were not held out, as the models did not converge without them.")
    else:
        notes.append("There are too few trips to hold some out and fit the models again.")
    if found.specification.spillovers:
        notes.append(
            f"The spillovers are {_WEIGHTS[found.specification.spillover_weights]}. As lags of "
            "the outcome they are descriptive: repeat offenders alone give them small p-values. They also absorb "
            f"part of the other effects, so those are worded from model {found.plain[-1]}, which has no spillovers."
        )
    if inflated := [row.term.label for row in found.inflated]:
        notes.append(f"These terms overlap so much that their separate effects are unsure: {'; '.join(inflated)}.")
    return notes
