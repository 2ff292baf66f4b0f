"""The few pieces of SQL that the plugin writes. Every name in them passes through `quoted_name`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from osgeo import gdal


def rows_of(dataset: "gdal.Dataset", statement: str) -> list[list[Any]]:
    """Run a statement, and give the values of any rows that it selects."""
    rows = dataset.ExecuteSQL(statement)
    if rows is None:
        return []
    found = [[row.GetField(at) for at in range(row.GetFieldCount())] for row in rows]
    dataset.ReleaseResultSet(rows)
    return found


def quoted_name(name: str) -> str:
    """A table's or a column's name, whatever it holds."""
    return '"' + name.replace('"', '""') + '"'


def quoted_text(text: str) -> str:
    """A text as a value of SQLite's, whatever it holds. GDAL takes no placeholders."""
    return "'" + text.replace("'", "''") + "'"


def select(values: str, source: str, condition: str = "") -> str:
    """A query from parts whose names are quoted already. SQL has no placeholders for names."""
    return " ".join(["SELECT", values, "FROM", source, *_where(condition)])


def insert(table: str, columns: list[str], rows: int = 1) -> str:
    """A statement that adds so many rows, with a placeholder for each value."""
    names = ", ".join(map(quoted_name, columns))
    row = f"({', '.join('?' * len(columns))})"
    return " ".join(["INSERT INTO", quoted_name(table), f"({names})", "VALUES", ", ".join([row] * rows)])


def insert_selected(table: str, columns: list[str], query: str, *, if_free: bool = False) -> str:
    """A statement that adds a query's rows, in all columns if none is named. `if_free` passes over any that clash."""
    names = [f"({', '.join(map(quoted_name, columns))})"] if columns else []
    return " ".join(["INSERT OR IGNORE INTO" if if_free else "INSERT INTO", quoted_name(table), *names, query])


def update(table: str, assignments: str, condition: str = "") -> str:
    """A statement that changes rows, from parts whose names are quoted already."""
    return " ".join(["UPDATE", quoted_name(table), "SET", assignments, *_where(condition)])


def delete(table: str, condition: str = "") -> str:
    """A statement that removes some rows, or all."""
    return " ".join(["DELETE FROM", quoted_name(table), *_where(condition)])


def _where(condition: str) -> list[str]:
    return ["WHERE", condition] if condition else []
