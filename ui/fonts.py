"""Fonts for Qt, which has none on Windows' offscreen platform or in a slim container."""

from pathlib import Path

from matplotlib import get_data_path
from qgis.PyQt.QtGui import QFont, QFontDatabase, QRawFont

_SPARE = "DejaVu Sans"  # matplotlib ships it


def page_font() -> QFont:
    """Arial or what stands in for it; or else matplotlib's own font, so that a PDF always has its text."""
    usual = QFont("Arial")
    if _has_letters(usual):
        return usual
    for file in ("DejaVuSans.ttf", "DejaVuSans-Bold.ttf"):
        QFontDatabase.addApplicationFont(str(Path(get_data_path()) / "fonts" / "ttf" / file))
    if not _has_letters(QFont(_SPARE)):
        raise OSError("Qt has no fonts here. Name a folder of fonts in the variable QT_QPA_FONTDIR")
    return QFont(_SPARE)


def _has_letters(font: QFont) -> bool:
    found = QRawFont.fromFont(font)
    return found.isValid() and bool(found.familyName()) and found.supportsCharacter(ord("a"))
