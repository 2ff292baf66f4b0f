"""The findings of `assessment`."""

from .chapters import chapters
from .first_page import page_one

__all__ = ["chapters", "page_one"]
