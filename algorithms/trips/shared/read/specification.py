"""The model's terms, from the chosen fields. No value is made up: its pairs are left out, or the run stops."""

from collections.abc import Mapping

import numpy as np

from ....core.errors import UserError, quoted
from ....core.methods.trips.design import Constraint, Decay, Intrazonal, Term, Weights
from ....core.methods.trips.flows import distances_km, within_by_density, within_by_radius, within_by_targets
from ....core.methods.trips.ladder import Specification
from ....core.methods.trips.model import GravityModel
from ....core.records.values import numbers
from ....layers.run import Run
from .pairs import Pairs, named_pairs, read_pairs
from .trips import TripRows
from .zones import ZONE_FACTORS

_PLACES = {
    "origin": "of the home zone",
    "destination": "of the offence zone",
    "within": "for trips within a zone",
    "origin_between": "of the home zone, for trips that leave it",
    "destination_between": "of the offence zone, for trips from outside",
}
_MOST_TERMS = 40
_MOST_PAIR_VALUES = 60_000_000
_TELLING_ABSENCE = 5  # trips that would stay within a zone even if distance did not matter


def read_specification(run: Run, rows: TripRows, *, needs_within: bool = False) -> Specification:
    """Rejects the rows of `rows` that lie on pairs which the model leaves out."""
    if not rows.counts[rows.account.used].any():
        rows.settle(run)
    if len(rows.zones) < 2:
        raise UserError(f"A model of trips between zones needs at least two, and {run.label('ZONES')} has one.")
    _check_choices(run, len(rows.zones))
    builder = _Builder(run, rows)
    builder.decide_within(needs_within)
    pairs = read_pairs(run, rows.zones)
    zone_terms = builder.zone_terms()
    km = distances_km(rows.zones.centres, 0.0)
    distance = builder.cost(pairs) if pairs and run.field("COST_FIELD") else builder.distance(km)
    pair_terms = builder.pair_terms(pairs) if pairs else []
    rows.leave_out(builder.left_out, "a factor or cost of its zones is blank")
    return Specification(
        km=km,
        distance=distance,
        zone_terms=zone_terms,
        pair_terms=pair_terms,
        constraint=run.choice("CONSTRAINT", Constraint),
        spillovers=run.flag("SPILLOVERS"),
        left_out=builder.left_out if builder.left_out.any() else None,
        spillover_weights=run.choice("SPILLOVER_WEIGHTS", Weights),
    )


def note_dropped(run: Run, models: Mapping[str, GravityModel]) -> None:
    for name, model in models.items():
        for term in model.dropped:
            everywhere = all(term not in other.terms for other in models.values())
            fixed = "" if model.constraint == "none" else "from the totals that are held fixed, or "
            run.note(
                f'"{term.label}" has no estimate{"" if everywhere else f" in model {name}"}: it is constant, or '
                f"follows exactly {fixed}from the terms before it (collinear).",
                warning=True,
            )


def _check_choices(run: Run, zones: int) -> None:
    factors = [field for name in ZONE_FACTORS for field in run.fields(name)]
    of_pairs = run.fields("PAIR_FACTORS")
    for name, chosen in (("LOG_FACTORS", factors), ("LOG_PAIR_FACTORS", of_pairs), ("SPLIT_PAIR_FACTORS", of_pairs)):
        if unused := [field for field in run.fields(name) if field not in chosen]:
            raise UserError(f"{run.label(name)} names {quoted(unused)}, which is not among the chosen factors.")
    if len(factors) + len(of_pairs) > _MOST_TERMS:
        raise UserError(f"{len(factors) + len(of_pairs)} factors are chosen, over the limit of {_MOST_TERMS}.")
    if len(of_pairs) * zones**2 > _MOST_PAIR_VALUES:
        raise UserError(
            f"With {zones:,} zones, {run.label('PAIR_FACTORS')} can hold at most {_MOST_PAIR_VALUES // zones**2} "
            "fields."
        )


class _Builder:
    """Makes terms, and gathers the pairs that they leave out."""

    def __init__(self, run: Run, rows: TripRows) -> None:
        self.run, self.rows, self.zones = run, rows, rows.zones
        self.within = np.eye(len(self.zones), dtype=bool)
        self.left_out = np.zeros_like(self.within)
        self.travelled = rows.trips().matrix > 0

    def decide_within(self, needed: bool) -> None:
        run, trips = self.run, self.rows.trips()
        exclude = run.choice("INTRAZONAL", Intrazonal) == "exclude"
        if not exclude and not self.travelled.diagonal().any() and trips.total >= _TELLING_ABSENCE * len(self.zones):
            if needed:
                raise UserError(
                    f"None of the {trips.total:,.0f} trips stays within a zone, so the data seem to omit such trips. "
                    "Include them: an offence's own zone is often the likeliest home."
                )
            run.note(
                f"None of the {trips.total:,.0f} trips stays within a zone, so the data are taken to omit such trips, "
                "and those pairs are left out.",
                warning=True,
            )
            exclude = True
        if exclude:
            self.left_out |= self.within
            self.rows.leave_out(self.within, "within one zone")

    def zone_terms(self) -> list[Term]:
        run, terms = self.run, []
        if run.flag("WITHIN_LEVEL"):
            terms.append(Term("within", "Trips within a zone", "within", np.ones(len(self.zones))))
        for name, role in ZONE_FACTORS.items():
            for field in run.fields(name):
                logged = field in run.fields("LOG_FACTORS")
                values = self._zone_values(field, role, logged)
                written = f"log({field})" if logged else field
                terms.append(Term(f"{role}:{written}", f"{field} {_PLACES[role]}", role, values, logged))
        return terms

    def distance(self, km: np.ndarray) -> Term:
        values = km.copy()
        if not self.left_out.diagonal().all():
            np.fill_diagonal(values, self._within_km())
        cure = "Merge those zones, give them their own centres (CENTRES), or set DECAY to exponential."
        return self._impedance(values, "distance", "Distance", cure)

    def cost(self, pairs: Pairs) -> Term:
        field, listed = self.run.field("COST_FIELD"), pairs.listed
        values = pairs.matrix(field)
        if (mirrored := ~listed & listed.T).any():
            values[mirrored] = values.T[mirrored]
            self.run.note(f'For {mirrored.sum():,} pairs that are not listed, "{field}" is that of the way back.')
        self._require_listed(listed | listed.T, field, "List every pair, also those with no trips")
        if (negative := (values < 0) & ~self.left_out).any():
            raise UserError(f'The cost "{field}" is negative for {named_pairs(self.zones, negative)}. Correct it.')
        self._leave_out_blanks(values, field)
        cure = (
            "Give those pairs a cost, or set DECAY to exponential, or INTRAZONAL to exclude if they lie within zones."
        )
        return self._impedance(values, field, f"cost ({field})", cure)

    def pair_terms(self, pairs: Pairs) -> list[Term]:
        run, terms = self.run, []
        for field in run.fields("PAIR_FACTORS"):
            values, logged = pairs.matrix(field), field in run.fields("LOG_PAIR_FACTORS")
            if run.given("PAIR_DEFAULT"):
                values[~pairs.listed] = run.number("PAIR_DEFAULT")
            else:
                self._require_listed(pairs.listed, field, "List every pair, or give their value as PAIR_DEFAULT")
            self._leave_out_blanks(values, field)
            values = self._pair_values(values, field, logged, 0, "Take it out of LOG_PAIR_FACTORS, or correct it.")
            written = f"log({field})" if logged else field
            if field in run.fields("SPLIT_PAIR_FACTORS"):
                within, between = values.diagonal().copy(), values * ~self.within
                terms.append(Term(f"pair_within:{written}", f"{field} within a zone", "within", within, logged))
                terms.append(Term(f"pair_between:{written}", f"{field} between zones", "pair", between, logged))
            else:
                terms.append(Term(f"pair:{written}", f"{field} of the pair", "pair", values, logged))
        return terms

    def _within_km(self) -> np.ndarray:
        run, zones = self.run, self.zones
        needed = ~self.left_out.diagonal()
        if (unknown := needed & np.isnan(zones.km2)).any():
            raise UserError(
                f"The distance within a zone needs its area, which is not known for {zones.areas.named(unknown, 3)}. "
                f"Give it in {run.label('ZONE_AREA')}, under Advanced."
            )
        if (kind := run.choice("INTRAZONAL", Intrazonal)) not in ("targets", "density"):
            return within_by_radius(zones.km2)
        if not (field := run.field("TARGETS_FIELD")):
            raise UserError(f"The choice {kind} needs {run.label('TARGETS_FIELD')}.")
        targets = numbers(zones.areas.columns[field], field)
        if (none := needed & ~(targets > 0)).any():
            raise UserError(
                f'"{field}" is zero or blank in {zones.areas.named(none)}, so the distance between targets there has '
                "no value. Set INTRAZONAL to radius."
            )
        return (within_by_targets if kind == "targets" else within_by_density)(zones.km2, np.where(needed, targets, 1))

    def _zone_values(self, field: str, role: str, logged: bool) -> np.ndarray:
        run, areas, values = self.run, self.zones.areas, numbers(self.zones.areas.columns[field], field)

        def pairs_of(zones: np.ndarray) -> np.ndarray:
            pairs = zones[None, :] if role.startswith("destination") else zones[:, None]
            part = self.within if role == "within" else ~self.within if role.endswith("between") else True
            return pairs & part & ~self.left_out

        blank = np.isnan(values)
        if blank.all():
            raise UserError(f'The factor "{field}" is blank in every zone. Choose another.')
        if blank.any():
            self.left_out |= pairs_of(blank)
            run.note(f'"{field}" is blank in {areas.named(blank)}. Pairs that need it are left out.', warning=True)
        if logged and (zero := values <= 0).any():
            pairs = pairs_of(zero)
            if (values < 0).any() or self.travelled[pairs].any():
                raise UserError(
                    f'The logarithm of "{field}" cannot be taken: it is zero or negative in {areas.named(zero)}. Take '
                    f"it out of {run.label('LOG_FACTORS')}, or correct those values. Nothing is added to them."
                )
            self.left_out |= pairs
            run.note(
                f'"{field}" is zero in {areas.named(zero)}, and zero has no logarithm. Pairs that need it have no '
                "trips, and are left out.",
                warning=True,
            )
        return np.log(np.where(values > 0, values, 1)) if logged else np.nan_to_num(values)

    def _impedance(self, values: np.ndarray, name: str, label: str, cure: str) -> Term:
        logged = self.run.choice("DECAY", Decay) == "power"
        # Some tables write a tiny number, such as 1e-300, to stand for zero.
        zero = 1e-9 * values.max(where=~self.left_out, initial=0)
        values = self._pair_values(values, name, logged, zero, cure)
        return Term(f"log({name})" if logged else name, label, "distance", values, logged)

    def _pair_values(self, values: np.ndarray, field: str, logged: bool, zero: float, cure: str) -> np.ndarray:
        values[self.left_out] = 1
        if not logged:
            return values
        if (wrong := (values <= zero) & ~self.left_out).any():
            raise UserError(
                f'The logarithm of "{field}" cannot be taken: it is zero or negative for '
                f"{named_pairs(self.zones, wrong)}. {cure}"
            )
        return np.log(values, out=values)

    def _require_listed(self, listed: np.ndarray, field: str, cure: str) -> None:
        # Leaving them out would be wrong: the pairs that tables omit are those with no trips.
        if (absent := ~listed & ~self.left_out).any():
            within = "" if (absent & ~self.within).any() else "; or set INTRAZONAL to exclude"
            raise UserError(
                f'{self.run.label("PAIRS")} has no row, and so no "{field}", for {named_pairs(self.zones, absent)}. '
                f"{cure}{within}."
            )

    def _leave_out_blanks(self, values: np.ndarray, field: str) -> None:
        if (blank := np.isnan(values) & ~self.left_out).any():
            empty = ~self.travelled & ~self.left_out
            if not self.travelled[blank].any() and blank.sum() > max(10, empty.sum() / 2):
                raise UserError(
                    f'"{field}" is blank for most pairs that have no trips, such as {named_pairs(self.zones, blank)}. '
                    "The model needs those pairs too: fill them in."
                )
            self.left_out |= blank
            self.run.note(f'"{field}" is blank for {named_pairs(self.zones, blank)}: left out.', warning=True)
