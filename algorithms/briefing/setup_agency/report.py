"""The findings of `setupagency`: each guess, and the check of the records."""

import numpy as np

from ....ui.charts import Chart, Lines, Map, Multiples, Series
from ....ui.findings import Findings, Table
from ....ui.words import NO_VALUE, count, percent
from ...core.errors import listed, quoted
from ...core.house_style import clock, day_and_month
from ...core.methods.briefing.setup_agency import LATE_DAYS, ColumnBreak, ShareBreak
from ...core.records.roles import ROLE_NAMES
from ...core.time.periods import WEEKDAYS, day_label
from ...prepare.import_incidents.report import balance_table
from .layers import FLAG_NAMES, LabelChange, SetUp

_SHARES = {
    "located": "have a location",
    "in an area": "lie in one of the areas",
    "reported late": f"are reported over {LATE_DAYS} days late",
    "on a repeated point": "share their exact point with another of the month",
}
_REMEDIES = {
    "located": "Totals count every row, and trends share out those with no location among the areas.",
    "in an area": "The city's totals count every row. Check that the areas still cover the whole city.",
    "reported late": "Recent weeks are compared with earlier ones as those stood at the same age.",
    "on a repeated point": "The way of geocoding may have changed. Nothing is adjusted, so compare repeat addresses "
    "only on one side of that month.",
}


def summary(found: SetUp) -> str:
    """It can stand alone, or follow a word such as "with"."""
    breaks = _breaks(found)
    files = f" in {count(len(found.ledger.balances), 'file')}" if found.ledger else ""
    verdict = f"The check found {count(len(breaks), 'break')} in them" if breaks else "The check found no break in them"
    rows = int(found.check.rows.sum()) + found.older_rows
    older = f", but for {found.older_rows:,} older ones" if found.older_rows else ""
    return f"{count(rows, 'row')}{files}. They cover {found.check.months.span}{older}. {verdict}."


def findings(found: SetUp) -> Findings:
    breaks = _breaks(found)
    opening = f"{found.agency.style.name or 'The agency'} is set up, with {summary(found)}"
    tables = [_columns(found), *_offences(found), _style(found)]
    tables += [balance_table(found.ledger)] if found.ledger else []
    return Findings(
        [opening, *breaks, *_to_check(found)],
        _charts(found),
        [*tables, _by_month(found)],
        [
            "A share has a break where its three months after differ from the three before by a step that could move "
            "a finding, and by four times its usual change. A column has one where most of its values stop or start.",
        ],
        {"breaks": len(breaks)},
    )


def only_sampled() -> Findings:
    return Findings(["The records were only sampled (SAMPLE_ONLY), so nothing is set up."])


def _breaks(found: SetUp) -> list[str]:
    """Each says what changed, and what is done about it. They are in order of time."""
    dated = [(change.day, _label_change(found, change)) for change in found.label_changes]
    dated += [(each.day, _column_break(each)) for each in found.check.column_breaks]
    dated += [(each.month.starts[0], _share_break(each)) for each in found.check.share_breaks]
    if len(found.gaps):
        gaps = f"There are no rows for {listed(found.gaps.stretches)}. That time is left out, and not read as zero."
        dated.append((found.gaps.starts[0], gaps))
    if (lapses := found.lapses) is not None:
        names = np.array(found.area_names, object)[lapses.area]
        for day in np.unique(lapses.stop[lapses.joined]):
            joined = listed(names[lapses.joined & (lapses.stop == day)])
            dated.append((day, f"Newly covered from {day_label(day)}: {joined}. Earlier counts there are unknown."))
        for name, first, stop in zip(*(each[~lapses.joined] for each in (names, lapses.first, lapses.stop))):
            end = "on" if stop >= found.check.months.stops[-1] else f"until {day_label(stop)}"
            dated.append(
                (first, f"{name} has no rows from {day_label(first)} {end}. Those counts are unknown, not zero.")
            )
    return [sentence for _, sentence in sorted(dated)]


def _label_change(found: SetUp, change: LabelChange) -> str:
    offences = map(found.agency.offences.find, (*change.started, *change.stopped))
    groups = list(dict.fromkeys(offence.group for offence in offences if offence))
    if len(groups) == 1:
        remedy = f"They are all counted as {groups[0]}."
    else:
        remedy = "None of them is compared across that day. If some are one offence, give them one group."
    return f"About {day_label(change.day)}, {quoted(change.started)} took over from {quoted(change.stopped)}. {remedy}"


def _column_break(found: ColumnBreak) -> str:
    return (
        f"About {day_label(found.day)}, the values in {quoted(found.columns)} changed wholesale, as when a new records "
        "system or a new export comes in. Counts run on by offence group. A filter on those columns holds on one side "
        "only, and a step in the counts at that date may be the system's doing."
    )


def _share_break(found: ShareBreak) -> str:
    remedy = _REMEDIES[found.measure]
    if found.goes_with_volume:
        remedy = (
            f"The located rows went from about {found.rows_before:,.0f} a month to {found.rows_after:,.0f} at the same "
            "time, so crime itself may have changed, as when busy places close or open. Nothing is adjusted."
        )
    return (
        f"From {found.month.span}, {percent(found.after)} of the rows {_SHARES[found.measure]}, where "
        f"{percent(found.before)} did before. {remedy}"
    )


def _to_check(found: SetUp) -> list[str]:
    sentences = [found.zone_doubt] if found.zone_doubt else []
    if found.unrecognised:
        sentences.append(f"Labels that were not recognised stay groups of their own: {quoted(found.unrecognised, 8)}.")
    if not found.agency.roles.offence:
        sentences.append("No column of offences was found. If there is one, name it as CATEGORY_FIELD.")
    if not found.agency.roles.reported:
        sentences.append("There is no report date, so a recent fall is doubted until late reports could have come in.")
    return sentences


def _charts(found: SetUp) -> list[Chart]:
    months, charts = found.check.months, list[Chart]()
    if len(found.points):
        caption = "Check that the shading has your city's shape."
        charts.append(Map("Where the incidents are", [], caption=caption, shaded=True))
    if len(months) < 2:
        return charts
    charts.append(
        Lines(
            "Rows by month",
            months.starts,
            [Series("", found.check.rows)],
            y_label="Rows",
            caption="A sudden dip may be a file that is missing. The last month may not be over.",
        )
    )
    panels = [
        Lines(f"Rows that {_SHARES[each.name]}", months.starts, [Series("", each.shares)], percent=True)
        for each in found.check.measures
        if np.isfinite(each.shares).any()
    ]
    return [*charts, Multiples("How the records were kept", panels, 2)] if panels else charts


def _columns(found: SetUp) -> Table:
    columns = {
        "Role": [name.capitalize() for name in ROLE_NAMES.values()],
        "Column": [" with ".join(found.columns.get(role, ())) or NO_VALUE for role in ROLE_NAMES],
    }
    return Table("The columns", columns, "To overrule one, run the set-up again and name the right column.")


def _offences(found: SetUp) -> list[Table]:
    table = found.agency.offences
    groups = table.groups
    labels = [[label for label, each in table.rows.items() if each.group == group.group] for group in groups]
    columns = {
        "Section": [group.section for group in groups],
        "Group": [group.group for group in groups],
        "Labels": [listed(names, 6, "; ") for names in labels],
        "Rows": [sum(found.label_rows.get(name, 0) for name in names) for names in labels],
        "Harm": [group.harm for group in groups],
        "Flags": [", ".join(name for flag, name in FLAG_NAMES.items() if getattr(group, flag)) for group in groups],
    }
    caption = (
        "In the order of the sheet. A priority offence always shows on page one. A police-led one is mostly recorded "
        "where officers look for it. A sensitive one is never named beside what may be one home."
    )
    return [Table("The offences", columns, caption, most_rows=200)] if groups else []


def _style(found: SetUp) -> Table:
    style = found.agency.style
    shown = {
        "Distances": "feet and miles" if style.units == "us" else "metric",
        "Clock": f"as in {clock(18, 30)}",
        "Dates": f"as in {day_and_month(12, 'Jun', 2021)}",
        "The week ends": "on the last day recorded" if style.week_ends is None else f"on {WEEKDAYS[style.week_ends]}",
        "Time zone": style.time_zone or "times are taken as local",
        "Paper": style.paper or "this computer's own",
    }
    return Table("The house style", {"Setting": list(shown), "Value": list(shown.values())})


def _by_month(found: SetUp) -> Table:
    shares = {each.name.capitalize(): each.shares for each in found.check.measures}
    columns = {"Month": found.check.months.labels, "Rows": found.check.rows, **shares}
    return Table("Month by month", columns, formats=dict.fromkeys(shares, percent), most_rows=120)
