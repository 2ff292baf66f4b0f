"""Runs the tutorial. `python -m support.tutorial`, from `tests`, redraws its pictures from what the commands make."""

import base64
import io
import re
import subprocess
import tempfile
from pathlib import Path

from PIL import Image, ImageOps

from .running import command_environment
from .session import ROOT

ON_THE_SAMPLE_CITY, ON_YOUR_OWN_FILES = (
    (ROOT / "docs/tutorial.md").read_text(encoding="utf-8").split("\n## On your own files\n")
)

# Each picture's document, its page, and the share of that page to show.
PAGES = {
    "page_one": ("briefing.pdf", 1, 1),
    "compstat": ("briefing.pdf", 2, 0.59),
    "assessment": ("assessment.pdf", 1, 0.93),
    "place_profile": ("profile.pdf", 1, 0.93),
    "series_bulletin": ("bulletin.pdf", 1, 0.93),
}
MAPS = {"operation": "operation.html", "hot_places": "hotplaces.html", "trends": "trends.html"}


def follow(part, folder):
    """Run the commands of a part of the tutorial in a folder, as a reader would."""
    script = "\n".join(re.findall(r"```sh\n(.*?)```", part, re.DOTALL))
    done = subprocess.run(["sh", "-ec", script], cwd=folder, env=command_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def top_of_page(pdf, number, share):
    command = ["pdftoppm", "-png", "-r", "100", "-f", str(number), "-l", str(number), pdf]
    page = Image.open(io.BytesIO(subprocess.run(command, check=True, capture_output=True).stdout))
    return page.crop((0, 0, page.width, round(page.height * share)))


def first_map(report):
    encoded = re.search(r'data:image/\w+;base64,([^"]+)', report.read_text(encoding="utf-8").partition("<body")[2])[1]
    return Image.open(io.BytesIO(base64.b64decode(encoded)))


def save(picture, name):
    """Trim the margins, and keep few colours so that the file is small."""
    picture = picture.convert("RGB")
    picture = ImageOps.expand(picture.crop(ImageOps.invert(picture).getbbox()), 16, "white")
    picture.thumbnail((800, 1200), Image.Resampling.LANCZOS)
    picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(ROOT / f"docs/pictures/{name}.png", optimize=True)


def draw_pictures(folder):
    for name, (document, number, share) in PAGES.items():
        save(top_of_page(folder / document, number, share), name)
    for name, report in MAPS.items():
        save(first_map(folder / report), name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        follow(ON_THE_SAMPLE_CITY, scratch)
        draw_pictures(Path(scratch))
