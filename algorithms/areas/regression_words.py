"""The regression of rates, as the two tools that use it show it."""

from ...ui.findings import Table
from ...ui.words import count, p_value
from ..core.areas.yearly import Regression, Term


def term_name(term: Term, unit: str) -> str:
    subject = {"own": "own rate", "neighbours": "neighbours' rate", "census": term.field}[term.kind]
    return f"{subject} {count(term.lag, unit)} before"


def term_names(model: Regression, unit: str) -> list[str]:
    return ["intercept", *(term_name(term, unit) for term in model.terms)]


def coefficient_table(model: Regression, unit: str) -> Table:
    half = model.t95 * model.errors
    columns = {
        "Term": term_names(model, unit),
        "Coefficient": model.coefficients,
        "Lower": model.coefficients - half,
        "Upper": model.coefficients + half,
        "p": model.p,
    }
    return Table("The model", columns, "With 95% intervals.", {"p": p_value})


def errors_note(model: Regression, unit: str) -> str:
    if model.by_period:
        return (
            f"Standard errors are clustered by area and by {unit}, since a {unit}'s areas rise and fall together. With "
            f"few {unit}s the intervals are therefore wide."
        )
    return (
        f"The model rests on one {unit} of change, so its standard errors cannot allow for "
        "areas rising and falling together, and may be too small."
    )
