from pathlib import Path

from . import in_districts


def inputs(city):
    wide = Path(city["AREAS"]).with_name("wide.csv")
    wide.write_text("name,crime2008,crime2017\nNorth,12,9\nSouth,30,41\n")
    return {
        "countincidents": in_districts(city),
        "stackperiods": {"INPUT": str(wide), "AREA_ID": "name"},
        "samplecity": {"SIZE": "small"},
    }
