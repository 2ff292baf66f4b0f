"""Charts as matplotlib figures, for the report and the dialog alike."""

from .figure import draw

__all__ = ["draw"]
