"""Where a cover's chart stands, and how large it is drawn. The web page and the PDF share the one picture."""

from dataclasses import dataclass

from .basemap import Basemap, view_of
from .charts import Map
from .findings import Findings

# In inches, measured on Letter, which is the shorter paper.
_PAGE_WIDTH, _ROOM_UNDER_LEAD, _TILES, _TABLE_HEAD, _TABLE_ROW = 7.1, 8.3, 0.95, 0.6, 0.17
_LEAST_ROOM, _AMPLE_ROOM = 3.4, 5.8
_FURTHER_CHART = 1.7  # a flat one under the first, such as a timeline
_LINE, _LETTERS_IN_A_LINE = 0.2, 52  # in a column of the lists
_WIDE = 0.95  # a map of less height for its width would leave the space beside the lists empty
PRINT_SCALE = 0.84  # of every picture on paper. Legends are then 7.5 points high.


@dataclass(frozen=True, kw_only=True)
class ChartBox:
    share: float  # of the page's width
    above: bool = False  # the lists; or else beside them
    height: float  # the most, in inches on paper

    @property
    def drawn_width(self) -> float:
        return round(self.share * _PAGE_WIDTH / PRINT_SCALE, 2)

    @property
    def drawn_height(self) -> float:
        return round(self.height / PRINT_SCALE, 2)


def chart_box(findings: Findings, basemap: Basemap) -> ChartBox:
    """The chart takes the height that the tiles and tables leave."""
    rows = [min(len(next(iter(table.columns.values()))), table.most_rows) for table in findings.tables]
    room = _ROOM_UNDER_LEAD - _TILES * bool(findings.figures) - sum(_TABLE_HEAD + _TABLE_ROW * size for size in rows)
    room -= _FURTHER_CHART * len(findings.charts[1:])
    lines = sum(1 + len(sentence) // _LETTERS_IN_A_LINE for sentence in findings.sentences[1:])
    lists = _LINE * (lines + 1.5 * len(set(findings.topics) - {""}))  # their height in one column
    if room < _AMPLE_ROOM and lists > room / 2:
        return ChartBox(share=0.43, height=max(room, _LEAST_ROOM))
    chart = next(iter(findings.charts), None)
    if isinstance(chart, Map):
        west, south, east, north = view_of(chart, basemap)
        if (north - south) / (east - west) > _WIDE:
            return ChartBox(share=0.55 if lists > room / 2 else 0.62, height=max(room, _LEAST_ROOM))
    # A map this wide still has its legend below it, where it can be read on a phone.
    return ChartBox(
        share=0.7 if isinstance(chart, Map) else 1.0,
        above=True,
        height=max(room - 0.6 * lists, 0.45 * room, _LEAST_ROOM - 1),
    )
