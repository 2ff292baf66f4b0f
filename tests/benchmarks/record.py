"""The recorded figures, and how a new one compares with them. docs/benchmarks.md's tables are written from these."""

import configparser
import json
from dataclasses import asdict, dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
RECORDED = HERE / "recorded.json"
# Single runs on an idle machine differ by about a fifth, and short ones by a tenth of a second.
NOISE_FACTOR, NOISE_SECONDS = 1.3, 0.1


@dataclass(frozen=True, kw_only=True)
class Timing:
    benchmark: str
    job: str
    column: str = ""  # for a job that is timed in several ways, and shown in one row
    seconds: float
    megabytes: float | None = None
    peer: str = ""
    peer_seconds: float | None = None
    version: str

    @property
    def key(self):
        return self.benchmark, self.job.replace("`", ""), self.column

    @property
    def speed(self):
        """How many times as fast as the peer."""
        return self.peer_seconds / self.seconds if self.peer_seconds else None


def current_version():
    metadata = configparser.ConfigParser()
    metadata.read(HERE.parents[1] / "metadata.txt")
    return metadata["general"]["version"]


def load():
    return [Timing(**fields) for fields in json.loads(RECORDED.read_text(encoding="utf-8"))]


def save(timings):
    lines = [json.dumps({name: value for name, value in asdict(timing).items() if value}) for timing in timings]
    RECORDED.write_text("[\n" + ",\n".join(lines) + "\n]\n", encoding="utf-8")


def updated(recorded, measured, whole):
    """New figures take the old ones' places. A benchmark among `whole` also loses the jobs that it no longer has."""
    by_key = {timing.key: timing for timing in recorded if timing.benchmark not in whole}
    by_key |= {timing.key: timing for timing in measured}
    return sorted(by_key.values(), key=lambda timing: timing.benchmark)


def slips(recorded, measured):
    """A sentence for each figure that is worse than the recorded one by more than noise."""
    earlier = {timing.key: timing for timing in recorded}
    return [
        f"{', '.join(filter(None, new.key))}: {how}"
        for new in measured
        if new.key in earlier
        for how in _how_worse(earlier[new.key], new)
    ]


def _how_worse(old, new):
    """Beside a peer only the ratio counts, as it holds on a slower machine too."""
    if old.speed and new.speed:
        expected = new.peer_seconds / old.speed
        change = f"{new.speed:.2g} times the peer's speed, and it was {old.speed:.2g}"
    else:
        expected = old.seconds
        change = f"{new.seconds:.3g} s, and it was {old.seconds:.3g} s"
    if new.seconds > NOISE_FACTOR * expected + NOISE_SECONDS:
        yield change
    if old.megabytes and new.megabytes and new.megabytes > NOISE_FACTOR * old.megabytes:
        yield f"{new.megabytes:,.0f} MB, and it was {old.megabytes:,.0f} MB"
