"""Write the tables of docs/benchmarks.md from the recorded figures. Each follows a comment that names it."""

import re

from record import HERE, load

PAGE = HERE.parents[1] / "docs/benchmarks.md"
_OWN_TABLE = ("targets", "uneven", "whole_record", "breadth")
_TABLE = re.compile(r"<!-- table: (\w+) -->\n(?:\n?\|.*\n)*")


def table_name(timing):
    if timing.benchmark in _OWN_TABLE:
        return timing.benchmark
    return "peers" if timing.peer_seconds else "large"


def cells(timing):
    job = re.sub(r"^[a-z]+\b", r"`\g<0>`", timing.job)  # a tool's name
    found = {"Job": job, timing.column or "Time": f"{timing.seconds:.3g} s"}
    if timing.megabytes:
        found["Peak memory"] = f"{timing.megabytes:,.0f} MB"
    if timing.speed:
        speed = f"{timing.speed:.0f}x" if timing.speed >= 10 else f"{timing.speed:.2g}x"
        found |= {"Beside": timing.peer, "Its time": f"{timing.peer_seconds:.3g} s", "Speed against it": speed}
    return found


def table(timings):
    """A row for each job, and only the columns that some row fills."""
    rows, versions = {}, {}
    for timing in timings:
        rows.setdefault(timing.key[:2], {}).update(cells(timing))
        versions[timing.key[:2]] = timing.version
    headings = [*dict.fromkeys(heading for row in rows.values() for heading in row)]
    lines = [[*headings, "Version"]]
    lines += [[*(row.get(heading, "") for heading in headings), versions[key]] for key, row in rows.items()]
    head, *body = (f"| {' | '.join(line)} |\n" for line in lines)
    return "".join([head, "|---" * len(lines[0]) + "|\n", *body])


def page():
    recorded = load()

    def filled(match):
        timings = [timing for timing in recorded if table_name(timing) == match[1]]
        return f"<!-- table: {match[1]} -->\n" + (f"\n{table(timings)}" if timings else "")

    return _TABLE.sub(filled, PAGE.read_text(encoding="utf-8"))


def write_page():
    PAGE.write_text(page(), encoding="utf-8")


if __name__ == "__main__":
    write_page()
