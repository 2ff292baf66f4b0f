"""What to import, as plain values."""

import re
from dataclasses import dataclass, fields
from pathlib import Path

from ....core.errors import UserError
from ....layers.run import Run


@dataclass(frozen=True, kw_only=True)
class Request:
    """Each field is the parameter of that name in capitals, as its text. Whatever is empty is guessed."""

    source: Path
    files: str = ""
    encoding: str = ""
    same_columns: str = ""
    date_fields: str = ""
    end_fields: str = ""
    reported_fields: str = ""
    date_format: str = ""
    time_zone: str = ""
    x_field: str = ""
    y_field: str = ""
    crs: str = ""  # an id such as EPSG:27700, or WKT
    id_field: str = ""
    allow_loss: bool = False

    @classmethod
    def of(cls, run: Run) -> "Request":
        """From a tool that has the import's parameters."""
        names = [field.name for field in fields(cls) if field.type is str and field.name != "crs"]
        crs = run.crs("CRS")
        return cls(
            source=Path(run.text("SOURCE")),
            crs=(crs.authid() if crs.authid().startswith(("EPSG", "ESRI")) else crs.toWkt())
            if run.given("CRS")
            else "",
            allow_loss=run.has("ALLOW_LOSS") and run.flag("ALLOW_LOSS"),
            **{name: run.text(name.upper()).strip() for name in names if run.has(name.upper())},
        )

    @property
    def settings(self) -> str:
        """All that decides the result, beside the files themselves."""
        texts = {field.name: getattr(self, field.name) for field in fields(self) if field.type is str}
        return "; ".join(f"{name}={text!r}" for name, text in texts.items() if text)

    @property
    def patterns(self) -> list[str]:
        return list(items_of(self.files))

    @property
    def same(self) -> list[list[str]]:
        """Each column's names, from text such as `type=offense, beat=zone`."""
        groups = [
            [name.strip() for name in text.split("=")] for text in re.split("[,;]", self.same_columns) if text.strip()
        ]
        if any(len(names) < 2 or not all(names) for names in groups):
            raise UserError(
                'Write the same columns (SAME_COLUMNS) with = between their names, as "type=offense, beat=zone".'
            )
        return groups


def items_of(text: str) -> tuple[str, ...]:
    """Of a list with commas between."""
    return tuple(item.strip() for item in text.split(",") if item.strip())
