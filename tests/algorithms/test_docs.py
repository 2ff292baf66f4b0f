"""The manual is true: its commands run, its links lead somewhere, and its reference is current."""

import re
import shutil
import subprocess

import pytest

from crimedynamics.ui.manual import help_page
from support.reference import PAGE, reference
from support.running import command_environment
from support.session import ROOT
from support.usual import ALGORITHMS, MODELS

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def follow(section, folder):
    text = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8").partition(f"## {section}")[2].partition("\n## ")[0]
    script = "\n".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    done = subprocess.run(["sh", "-ec", script], cwd=folder, env=command_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return {path.stem: path.read_text(encoding="utf-8").partition("</div>")[0] for path in folder.glob("*.html")}


def test_the_tutorial_on_the_sample_city(tmp_path):
    findings = follow("On the sample city", tmp_path)
    assert re.search("Weaver Row.*8 robberies in 7 days", findings["briefing"])
    assert "08:00 to 12:00" in findings["aoristic"]
    assert "under 200 m and 1 to 6 days" in findings["nearrepeat"]
    assert re.search("Crime fell.*-48%.*no clear sign that crime moved", findings["operation"], re.DOTALL)
    assert "rose faster than the city: Marshbank" in findings["trends"]
    assert len((tmp_path / "forecast.csv").read_text().splitlines()) == 1 + 48 * 3


def test_the_tutorial_on_raw_public_files(data, tmp_path):
    shutil.copytree(data / "nottingham", tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    shutil.copytree(data / "city_of_london", tmp_path / "exports", copy_function=shutil.copyfile)
    findings = follow("On your own files", tmp_path)
    assert "163 incidents in Dec 2022" in findings["nottingham"]
    assert "Feb 2025" in findings["london"]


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
