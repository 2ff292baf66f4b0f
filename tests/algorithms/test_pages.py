"""How a report is set on paper."""

import pytest

from crimedynamics.ui.findings import Findings, Letterhead, Report, Table


@pytest.fixture
def fills(qgis, monkeypatch):
    """The share of each page's height that a report takes."""
    from crimedynamics.ui import pdf

    def of(report):
        found = []

        def measure(writer, setter, pages):
            found.extend(page.height * page.scale / setter.height for page in pages)

        monkeypatch.setattr(pdf, "_paint", measure)
        pdf.to_pdf(report)
        return found

    return of


def table(rows):
    return Table("Rows", {"Place": [f"Place {row}" for row in range(rows)], "Count": range(rows)}, most_rows=rows)


def test_a_few_rows_never_get_a_page_to_themselves(fills):
    reports = [
        fills(Report("Title", "Subject", Findings(["A finding."], tables=[table(rows)]))) for rows in range(40, 70, 3)
    ]
    assert {len(pages) for pages in reports} == {1, 2}
    assert all(0.15 < fill <= 1.001 for pages in reports for fill in pages)


@pytest.mark.parametrize("paper", ["A4", "Letter"])
@pytest.mark.parametrize("lines", [24, 32, 42])
def test_a_cover_is_one_full_page_however_much_it_says(fills, paper, lines):
    sentences = ["The lead.", *["A line of the lists that is about as long as the briefing's are."] * lines]
    cover = Findings(sentences, tables=[table(12)], topics=["", *["News"] * lines], figures=[])
    (fill,) = fills(Report("Title", "Subject", cover, letterhead=Letterhead(paper=paper)))
    assert 0.85 < fill <= 1
