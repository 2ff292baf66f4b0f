"""The few pieces of SQL that the plugin writes. Every name in them passes through `quoted_name`."""


def quoted_name(name: str) -> str:
    """A table's or a column's name, whatever it holds."""
    return '"' + name.replace('"', '""') + '"'


def select(values: str, source: str, condition: str = "") -> str:
    """A query from parts whose names are quoted already. SQL has no placeholders for names."""
    return " ".join(["SELECT", values, "FROM", source, *(["WHERE", condition] if condition else [])])


def insert(table: str, columns: list[str], rows: int = 1) -> str:
    """A statement that adds so many rows, with a placeholder for each value."""
    names = ", ".join(map(quoted_name, columns))
    row = f"({', '.join('?' * len(columns))})"
    return " ".join(["INSERT INTO", quoted_name(table), f"({names})", "VALUES", ", ".join([row] * rows)])


def delete_all(table: str) -> str:
    """A statement that empties a table."""
    return " ".join(["DELETE FROM", quoted_name(table)])
