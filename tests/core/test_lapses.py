"""An area that stops reporting is told from one that is merely quiet."""

import numpy as np
import pytest

from crimedynamics.algorithms.core.records.lapses import Lapses

DAYS = np.arange("2021-01-01", "2023-01-01", dtype="datetime64[D]")


def lapses(rates, seed=0):
    """Of the first of five areas, whose daily rates these are; the others have 4 a day."""
    counts = np.random.default_rng(seed).poisson([rates, *[np.full(len(DAYS), 4)] * 4])
    area, day = np.nonzero(counts)
    found = Lapses.find(area, DAYS[day].astype("datetime64[s]"), counts[area, day], 5, "day")
    return [(index, str(first), str(stop)) for index, first, stop in zip(found.area, found.first, found.stop)]


@pytest.mark.parametrize(
    ("first", "stop"), [("2022-12-04", "2023-01-01"), ("2022-10-15", "2023-01-01"), ("2022-03-10", "2022-06-20")]
)
def test_a_lapse_is_found_to_the_day(first, stop):
    assert lapses(np.where((np.datetime64(first) <= DAYS) & (np.datetime64(stop) > DAYS), 0, 9)) == [(0, first, stop)]


def test_chance_batches_and_a_closed_season_are_no_lapse():
    assert [lapses(np.full(len(DAYS), rate), seed) for rate in (0.1, 0.5, 3) for seed in range(10)] == [[]] * 30
    assert lapses(np.where(DAYS.astype("datetime64[M]") == DAYS, 200, 0)) == []
    assert lapses(np.where(DAYS - DAYS.astype("datetime64[Y]") > np.timedelta64(340, "D"), 0, 9)) == []
