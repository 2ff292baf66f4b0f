"""A model's coefficients in words, and as a forest plot."""

from dataclasses import dataclass

import numpy as np

from ...ui.charts import Forest, Series
from ...ui.findings import Table
from ...ui.words import interval, number, p_value, percent
from ..core.trips.model import Coefficient


@dataclass(frozen=True)
class Effect:
    """What a step in one term goes with: trips times `ratio`."""

    coefficient: Coefficient
    model: str
    step: str
    ratio: float
    lower: float
    upper: float

    @classmethod
    def of(cls, coefficient: Coefficient, model: str) -> "Effect":
        """The step is a doubling, or a round amount near the term's standard deviation."""
        term, estimate = coefficient.term, coefficient.estimate
        if term.logged:
            size, step = np.log(2), "twice as far" if term.label == "Distance" else "doubled"
        else:
            size = 1.0 if ((term.values == 0) | (term.values == 1)).all() else _round(float(term.values.std()))
            step = f"{size:,g} km further" if term.label == "Distance" else f"{size:,g} higher"
            step = "against others" if term.name == "within" else step
        ratios = np.exp(np.clip(size * np.array([estimate.value, estimate.lower, estimate.upper]), -20, 20))
        return cls(coefficient, model, step, *ratios.tolist())

    @property
    def name(self) -> str:
        return f"{self.coefficient.term.label}, {self.step}"

    @property
    def sentence(self) -> str:
        """With no full stop."""
        term = self.coefficient.term
        if term.label == "Distance":
            return f"A zone {self.step} from home gets {self.words}"
        if term.name == "within":
            return f"Beyond what distance explains, the home zone itself gets {self.words}"
        return f"With {term.label} {self.step}, there are {self.words}"

    @property
    def words(self) -> str:
        """`54% fewer trips (95% interval 50% to 58% fewer)`"""
        times = max(self.ratio, self.upper) >= 3 and not self.lower < 1
        value, lower, upper = (_change(ratio, times) for ratio in (self.ratio, self.lower, self.upper))
        if np.isnan(self.lower):
            return f"{' '.join(value)} trips (too few offenders or zones for an interval)"
        near, far = (upper, lower) if self.upper < 1 else (lower, upper)
        start = near[0] if near[1] == far[1] else " ".join(near)
        return f"{' '.join(value)} trips (95% interval {start} to {' '.join(far)})"


def _round(value: float) -> float:
    power = 10.0 ** np.floor(np.log10(value or 1))
    return float(max(step * power for step in (1, 2, 5) if step * power <= (value or 1) * 1.000001))


def _change(ratio: float, times: bool) -> tuple[str, str]:
    if times or ratio >= 3:
        return number(ratio, 2), "times as many"
    share = abs(ratio - 1)
    return percent(share, int(share < 0.02 or 1 - ratio > 0.99)), "more" if ratio >= 1 else "fewer"


def forest(effects: list[Effect]) -> Forest:
    ratio, lower, upper = np.array([[effect.ratio, effect.lower, effect.upper] for effect in effects]).T
    return Forest(
        "What goes with more or fewer trips",
        [effect.name for effect in effects],
        [Series("", ratio, lower, upper)],
        reference=1.0,
        log=True,
        x_label="Trips are multiplied by",
        caption="With 95% intervals, and the model's other terms held level. A line that crosses 1 shows no clear "
        "link.",
    )


def effects_table(effects: list[Effect]) -> Table:
    columns = {
        "Change": [effect.name for effect in effects],
        "Model": [effect.model for effect in effects],
        "Trips times": [effect.ratio for effect in effects],
        "95% interval": [interval(effect.lower, effect.upper) for effect in effects],
        "p": [effect.coefficient.p for effect in effects],
    }
    return Table("The effects", columns, formats={"p": p_value})
