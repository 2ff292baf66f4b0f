"""What earlier releases stored. tests/stored/make.py made it, by running each of them."""

import json

from .session import ROOT

STORED = ROOT / "tests/stored"
INTERFACES = {
    path.stem.removeprefix("interface_"): json.loads(path.read_text()) for path in sorted(STORED.glob("interface_*"))
}


def no_longer_written(name, outcome):
    """The fields and the statistics that a release wrote for a tool's usual inputs, and that `outcome` lacks."""
    lost = []
    for interface in INTERFACES.values():
        stored = interface.get(name, {})
        for output, fields in stored.get("fields", {}).items():
            lost += [f"{output}.{field}" for field in fields if field not in outcome[output].fields().names()]
        lost += [key for key in stored.get("numbers", ()) if key not in outcome.statistics["findings"]["numbers"]]
    return lost
