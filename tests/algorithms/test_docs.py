"""The manual is true: its commands run, its links lead somewhere, and its reference is current."""

import html
import re
import shutil

import pytest
from openpyxl import load_workbook

from crimedynamics.ui.manual import help_page
from support.reference import PAGE, reference
from support.running import frame
from support.session import ROOT
from support.tutorial import ON_THE_SAMPLE_CITY, ON_YOUR_OWN_FILES, follow
from support.usual import ALGORITHMS, MODELS

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def reports_in(folder):
    """The words of each report, without its markup."""
    pages = {path.stem: path.read_text(encoding="utf-8").partition("<body")[2] for path in folder.glob("*.html")}
    return {name: " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split()) for name, page in pages.items()}


def test_the_tutorial_on_the_sample_city(tmp_path):
    follow(ON_THE_SAMPLE_CITY, tmp_path)
    reports = reports_in(tmp_path)
    promised = {
        "check": ["31,035 rows", "found no break"],
        "briefing": ["Weaver Row, Birchhill: 8 robberies in 7 days", "+48%", "Back near its usual level"],
        "assessment": ["Look first at crime in Marshbank"],
        "profile": ["were 30 incidents", "against 34", "total shows no clear change", "busier than 99%"],
        "bulletin": ["8 robberies in 7 days", "80% within 120 m", '"street" in 8 of 8'],
        "operation": ["Crime fell", "-48%", "no clear sign that crime moved"],
        "hotplaces": ["9 of the 10 places are chronic"],
        "aoristic": ["busiest hours are 11:00 to 15:00"],
        "nearrepeat": ["under 200 m and 1 to 6 days"],
    }
    assert [(name, words) for name in promised for words in promised[name] if words not in reports[name]] == []
    assert re.search("P1 [^:]*Railway Street", reports["briefing"])
    firm = frame(tmp_path / "trends.gpkg").dropna(subset="firm")
    assert dict(zip(firm["name"], firm["firm"], strict=True)) == {"Marshbank": "rise", "Birchfield": "fall"}
    assert len((tmp_path / "forecast.csv").read_text().splitlines()) == 1 + 48 * 3
    assert "Offences" in load_workbook(tmp_path / "compstat.xlsx").sheetnames


def test_the_tutorial_on_raw_public_files(data, tmp_path):
    shutil.copytree(data / "nottingham", tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    shutil.copytree(data / "city_of_london", tmp_path / "exports", copy_function=shutil.copyfile)
    follow(ON_YOUR_OWN_FILES, tmp_path)
    reports = reports_in(tmp_path)
    assert "27,904 rows in 36 files" in reports["london_check"]
    assert "Feb 2025" in reports["london"][:500]
    assert re.search(r"Dec 2022.*\b163\b", reports["nottingham"][:1000])


def test_the_readme_counts_the_tools():
    assert f"Its {len(ALGORITHMS)} tools" in (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_glossary_is_in_alphabetical_order():
    terms = re.findall(r"^- \*\*(.+?)[.,]", (ROOT / "docs/glossary.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert terms
    assert terms == sorted(set(terms), key=lambda term: term.lower().replace("-", " "))


def test_the_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), "run `make reference`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_make_targets_exist(page):
    text, targets = (
        page.read_text(encoding="utf-8"),
        re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.MULTILINE),
    )
    assert [link for link in re.findall(r"\]\(([\w./-]+)[#)]", text) if not (page.parent / link).exists()] == []
    assert set(re.findall(r"(?:^|`)make (\w+)", text, re.MULTILINE)) <= set(targets)


def test_each_tool_is_in_the_guide_and_on_its_help_page():
    guide = (ROOT / "docs/tools.md").read_text(encoding="utf-8")
    for name, group in (ALGORITHMS | dict.fromkeys(MODELS, "briefing")).items():
        page = help_page(name, group)
        assert f"`{name}`" in (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")
        assert name in MODELS or f"[`{name}`]({page}.md)" in guide
