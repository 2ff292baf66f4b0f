"""Charts as matplotlib figures, for the report and the panel alike."""

from .figure import WIDTH, as_picture, draw, picture_in

__all__ = ["WIDTH", "as_picture", "draw", "picture_in"]
