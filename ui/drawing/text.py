"""Text on figures. It may be the user's, so it is never read as mathematics."""

import re
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text

SIZE = 9
_OWN_FONT = "DejaVu Sans"
_LAST_CYRILLIC = "\u052f"  # Latin and Greek come before it


def literal(text: str, width: int = 100, lines: int = 3) -> str:
    """Wrapped to `width` characters, with dollar signs that stay dollar signs."""
    return textwrap.fill(text, width, max_lines=lines, placeholder="\N{HORIZONTAL ELLIPSIS}").replace("$", r"\$")


Entries = Sequence[tuple[Any, str]]  # a legend's handles with their labels


def add_legend(figure: Figure, entries: Entries, width: int, **placing: Any) -> Legend:
    handles = [handle for handle, _ in entries]
    legend = figure.legend(handles, [" "] * len(handles), frameon=False, fontsize=SIZE, title_fontsize=SIZE, **placing)
    for text, (_, label) in zip(legend.get_texts(), entries):
        text.set_text(literal(label, width))  # set afterwards, as a label that begins with "_" would be dropped
    return legend


def widen_fonts(figure: Figure) -> None:
    """Give each text the installed fonts that hold the letters which matplotlib's own lacks."""
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            families = filter(None, map(_family_with, text.get_text()))
            text.set_fontfamily(list(dict.fromkeys([_OWN_FONT, *families])))
            if any(letter.isalpha() and letter > _LAST_CYRILLIC for letter in text.get_text()):
                text.set_fontstyle("normal")  # a font's italic lacks some scripts that it has upright, such as Arabic


@cache
def _family_with(letter: str) -> str:
    """A font that can draw this letter, if there is one."""
    if letter.isascii() or font_manager.get_font(font_manager.findfont(_OWN_FONT)).get_char_index(ord(letter)):
        return _OWN_FONT
    for path in _installed_fonts():
        with suppress(RuntimeError, OSError):  # a font that FreeType cannot scale, such as one of coloured emoji
            font = font_manager.get_font(path)
            if font.get_char_index(ord(letter)):
                # Matplotlib's own list is made once, so it lacks any font that was installed later.
                font_manager.fontManager.addfont(path)
                return font.family_name
    return ""


@cache
def _installed_fonts() -> list[str]:
    """Plain sans-serif ones first, by their files' names."""

    def rank(path: str) -> tuple[bool, bool, str]:
        name = Path(path).name.casefold()
        return bool(re.search("bold|bd|italic|oblique|light|thin|black|mono", name)), "sans" not in name, name

    return sorted(font_manager.findSystemFonts(), key=rank)
