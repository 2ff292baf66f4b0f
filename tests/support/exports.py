"""Made-up exports, in the formats that agencies save them in."""

import gzip
import io
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd

from .running import run

TEXT_FORMATS = {"csv": ",", "txt": "\t", "psv": "|"}
FORMATS = (*TEXT_FORMATS, "csv.gz", "xlsx", "xlsm", "json", "jsonl", "geojson")


def incidents(rows, first="2023-01-01", days=28, seed=0, ids=0):
    """Incidents in one town, in order of time, with ids from `ids` on."""
    rng = np.random.default_rng(seed)
    seconds = np.sort(rng.choice(days * 1440, rows, replace=False)) * 60 + rng.integers(1, 60, rows)
    return pd.DataFrame(
        {
            "id": [f"23-{ids + row:05}" for row in range(rows)],
            "date": pd.Timestamp(first) + pd.to_timedelta(seconds, "s"),
            "type": rng.choice(["Theft", "Burglary", "Assault"], rows),
            "latitude": rng.normal(39.95, 0.01, rows).round(6),
            "longitude": rng.normal(-75.16, 0.01, rows).round(6),
        }
    )


def workbook(rows, number_format=None, epoch=None, **other_sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.epoch = epoch or book.epoch
    for row in rows:
        book.active.append(list(row))
    for cell in (cell for row in book.active for cell in row if number_format and cell.is_date):
        cell.number_format = number_format
    for title, held in other_sheets.items():
        sheet = book.create_sheet(title)
        for row in held:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def cells(table):
    return [list(table.columns), *table.astype(object).values.tolist()]


def content(table, ending):
    """A table as the bytes of a file."""
    if ending in TEXT_FORMATS:
        return table.to_csv(sep=TEXT_FORMATS[ending], index=False).encode()
    if ending == "csv.gz":
        return gzip.compress(content(table, "csv"))
    if ending in ("xlsx", "xlsm"):
        return workbook(cells(table))
    records = json.loads(table.to_json(orient="records", date_format="iso", date_unit="s"))
    if ending == "jsonl":
        return "\n".join(map(json.dumps, records)).encode()
    if ending == "json":
        return json.dumps({"result": {"records": records}}).encode()
    features = [
        {"type": "Feature", "geometry": {"type": "Point", "coordinates": [row.pop("longitude"), row.pop("latitude")]}}
        | {"properties": row}
        for row in records
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as opened:
        for name, held in files.items():
            opened.writestr(name, held)
    return archive.getvalue()


def save(folder, files):
    """Each file from a table, in the format of its name's ending, or from text or bytes."""
    for name, held in files.items():
        held = content(held, name.partition(".")[2]) if isinstance(held, pd.DataFrame) else held
        (folder / name).write_bytes(held.encode() if isinstance(held, str) else held)
    return folder


def imported(source, *outputs, **parameters):
    return run("importincidents", "OUTPUT", *outputs, SOURCE=source, **parameters)


def balances(outcome):
    """The report's table of files."""
    return pd.DataFrame(outcome.statistics["findings"]["tables"][0]["columns"]).set_index("File")
