"""Whole commands on a CSV of 6.4 million rows, and on the GeoPackage that `importincidents` makes of it."""

from large_inputs import whole_record
from measure import DATA, WORK, command, row

BY_OFFENCE = {"CATEGORY_FIELD": "Primary Type"}


def main():
    if not DATA:
        return
    record, package = whole_record(), WORK / "whole_record.gpkg"
    command("importincidents", SOURCE=record, OUTPUT=package)
    jobs = {
        "aoristic": BY_OFFENCE,
        "alerts": BY_OFFENCE,
        "nearrepeat": {},
        "briefing": BY_OFFENCE | {"AREAS": DATA / "chicago/areas.gpkg", "PROJECT": WORK / "record.qgz"},
    }
    for name, own in jobs.items():
        for kind, source, date in (("CSV", record, "Date"), ("GeoPackage", package, "date")):
            spent, memory = command(name, INCIDENTS=source, DATE_FIELD=date, REPORT=WORK / "record.html", **own)
            row(f"`{name}` with its report, from the {kind}", spent, megabytes=memory)
