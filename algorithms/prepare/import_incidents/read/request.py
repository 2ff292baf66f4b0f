"""What to import, as plain values."""

import re
from dataclasses import dataclass, fields, replace
from pathlib import Path

from ....core.errors import UserError
from ....core.methods.prepare.ledger import Ledger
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

    @classmethod
    def setting_names(cls) -> list[str]:
        return [field.name for field in fields(cls) if field.type is str]

    @property
    def texts(self) -> dict[str, str]:
        """The settings that are not empty."""
        return {name: text for name in self.setting_names() if (text := getattr(self, name))}

    @property
    def settings(self) -> str:
        """All that decides the result, beside the files themselves."""
        return "; ".join(f"{name}={text!r}" for name, text in self.texts.items())

    def pinned(self, ledger: Ledger) -> "Request":
        """With the columns of dates that were guessed, so that a later export cannot change the guess."""
        guessed = {f"{role}_fields": ", ".join(ledger.columns.get(role, ())) for role in ("date", "end", "reported")}
        return replace(self, **{name: text for name, text in guessed.items() if not getattr(self, name)})  # type: ignore[arg-type]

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
