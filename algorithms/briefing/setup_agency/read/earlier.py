"""The agency's earlier file, without what FORGET names. An empty parameter would keep the earlier value."""

from dataclasses import replace

from ....core.errors import UserError
from ....core.records.agency import Agency, Exports
from ....core.records.roles import Roles
from ....filling import given_agency
from ....layers.run import Run
from ....prepare.import_incidents.read.request import Request, items_of

_OF_THE_AGENCY = {"areas": None, "streets": None, "backdrop": (), "date_format": "", "columns": Roles()}
_OF_THE_STYLE = {"name": "", "logo": "", "week_ends": None, "time_zone": "", "paper": None}


def earlier_agency(run: Run) -> Agency | None:
    names = set(items_of(run.text("FORGET").casefold()))
    allowed = list(dict.fromkeys([*_OF_THE_AGENCY, *_OF_THE_STYLE, *Request.setting_names()]))
    if unknown := sorted(names - set(allowed)):
        raise UserError(f'{run.label("FORGET")} names "{unknown[0]}". It can name {", ".join(allowed)}.')
    if (agency := given_agency(run)) is None:
        return None
    records = agency.records
    if isinstance(records, Exports):
        of_columns = ("_field", "_fields") if "columns" in names else ()
        kept = {name: text for name, text in records.settings.items() if name not in names}
        records = replace(records, settings={name: kept[name] for name in kept if not name.endswith(of_columns)})
    style = replace(agency.style, **{name: empty for name, empty in _OF_THE_STYLE.items() if name in names})  # type: ignore[arg-type]
    emptied = {name.replace("columns", "roles"): empty for name, empty in _OF_THE_AGENCY.items() if name in names}
    return replace(agency, records=records, style=style, **emptied)  # type: ignore[arg-type]
