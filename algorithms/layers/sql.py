"""The few pieces of SQL that the plugin writes. Every name in them passes through `quoted_name`."""


def quoted_name(name: str) -> str:
    """A table's or a column's name, whatever it holds."""
    return '"' + name.replace('"', '""') + '"'


def select(values: str, source: str, condition: str = "") -> str:
    """A query from parts whose names are quoted already. SQL has no placeholders for names."""
    return " ".join(["SELECT", values, "FROM", source, *(["WHERE", condition] if condition else [])])
