import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.signal import lfilter

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.methods.stica import layout, lineage, outside, peaks, resampling
from crimedynamics.algorithms.core.methods.stica.medians import Cells, Curves, descend, spss_start
from crimedynamics.algorithms.core.methods.stica.stica import stica
from crimedynamics.algorithms.core.methods.stica.study import AreaStudy
from crimedynamics.algorithms.core.methods.stica.timeline import Timeline
from crimedynamics.algorithms.core.methods.stica.zones import ZoneSearch, Zoning, find_zones, read_cluster_counts
from crimedynamics.algorithms.core.space.density import RasterGrid
from crimedynamics.algorithms.core.time.periods import Periods
from support.stica import noise, papers_total_distance, plain_spss_start, planted, study_of


def clustered(rows, k, starts=10):
    return Cells.of(np.ascontiguousarray(rows.T)).cluster(k, np.random.default_rng(1), starts)


def assert_true_medians(rows, found):
    for cluster, centre in enumerate(found.centres):
        members = rows[found.labels == cluster].astype(float)

        def total(point, members=members):
            distances = np.linalg.norm(members - point, axis=1)
            return distances.sum(), ((point - members) / np.maximum(distances, 1e-300)[:, None]).sum(axis=0)

        best = minimize(total, members.mean(axis=0) + 0.01, jac=True, method="BFGS", options={"gtol": 1e-9})
        assert total(centre)[0] <= best.fun * (1 + 1e-8) + 1e-5


@given(st.integers(0, 10**6), st.sampled_from([0, 0.3, 0.5, 0.9]), st.integers(2, 12), st.integers(1, 5))
def test_centres_are_geometric_medians_and_cells_go_to_the_nearest(seed, zeros, steps, k):
    rng = np.random.default_rng(seed)
    rows = rng.gamma(0.7, 5, (200, steps)) * (rng.random((200, 1)) >= zeros)
    found = clustered(rows, k, 2)
    assert_true_medians(rows, found)
    distances = np.linalg.norm(rows[:, None] - found.centres, axis=2)
    assert (found.labels == distances.argmin(axis=1)).all()
    assert found.total_distance == pytest.approx(distances.min(axis=1).sum(), rel=1e-4)
    assert found.total_distance <= clustered(rows, k, 0).total_distance


@pytest.mark.parametrize("size", [12, 200])
def test_medians_of_a_sparse_density(size):
    rows = study_of(*noise(3, size), 200, 30).densities().T
    found = clustered(rows, 4)
    assert_true_medians(rows, found)
    if size == 12:
        assert np.mean(~rows.any(axis=1)) > 0.8
        assert not found.centres[np.bincount(found.labels).argmax()].any()


def test_a_centre_leaves_a_heavy_point_that_is_not_the_median_and_an_empty_cluster_is_refilled():
    values, weights = np.array([[0.0, 10, 10], [0, 1, -1]]), np.array([1000.0, 600, 600])
    # The pulls balance where 1200 cos(angle) = 1000.
    expected = 10 - 1 / np.tan(np.arccos(1000 / 1200))
    assert descend(Curves(values, weights), np.zeros((1, 2))).centres[0] == pytest.approx([expected, 0], abs=1e-3)
    rest = descend(Curves(values, weights), np.array([[0.0, 0], [500, 500], [600, 600]]))
    assert sorted(rest.centres.tolist()) == [[0, 0], [10, -1], [10, 1]]
    assert rest.total_distance < 0.01


@pytest.mark.parametrize("seed", range(4))
def test_the_start_is_spss_and_the_result_is_no_worse_than_the_papers_procedure(seed):
    rows = study_of(*noise(seed, 200), 200, 75).densities().T.astype(float)
    for k in (4, 6):
        assert (spss_start(rows.T, k) == plain_spss_start(rows, k)).all()
        assert clustered(rows, k).total_distance <= papers_total_distance(rows, k) * (1 + 1e-6)


def test_seeded_starts_ignore_the_order_of_the_cells():
    series = study_of(*noise(1, 300)).densities()
    order = np.random.default_rng(1).permutation(series.shape[1])
    first, second = (Cells.of(s).cluster(5, np.random.default_rng(1), spss=False) for s in (series, series[:, order]))
    assert (first.labels[order] == second.labels).all()


def test_more_zones_than_curves():
    rows = np.repeat(np.eye(3), 5, axis=0)
    assert sorted(np.bincount(clustered(rows, 3).labels)) == [5, 5, 5]
    with pytest.raises(UserError, match="different curves among the cells is 3"):
        clustered(rows, 4)


def test_numbers_of_zones():
    assert read_cluster_counts(" 6; 4,5 ") == read_cluster_counts("4 - 6") == [4, 5, 6]
    for text in ("", "1", "four", "4.5", "21", "6-4"):
        with pytest.raises(UserError, match="CLUSTERS"):
            read_cluster_counts(text)


def zoning(labels, centres):
    centres = np.array(centres, float)
    return Zoning(
        centres=centres, labels=np.array(labels), mean_distance=0, density=centres.mean(axis=1), incidents=centres
    )


def test_the_papers_table_1():
    flat, june, august = np.ones(12), np.eye(12)[5], np.eye(12)[7]
    kept = [9 * flat, 7 * flat, 5 * flat]
    found = lineage.trace(
        [
            zoning([0, 1, 2, 3, 3, 3, 3, 3], [*kept, flat]),
            zoning([0, 1, 2, 3, 3, 3, 4, 4], [*kept, 4 * flat, flat]),
            zoning([0, 1, 2, 3, 3, 3, 4, 5], [*kept, 4 * flat, flat + 2.5 * june, flat + 2 * august]),
        ]
    )
    assert [(d.parent, d.change) for d in found.descents if d.k == 5] == [
        (0, "persists"), (1, "persists"), (2, "persists"), (3, "split"), (3, "split"),
    ]  # fmt: skip
    assert [(s.k, s.higher, s.lower, s.difference, s.steps.tolist()) for s in found.siblings] == [
        (5, 3, 4, "stable", []), (6, 3, 4, "stable", []), (6, 3, 5, "stable", []), (6, 4, 5, "passing", [5, 7]),
    ]  # fmt: skip
    assert lineage.compare(np.array([np.arange(12.0), np.full(12, 5)]), 0, 1).difference == "mixed"


def test_abnormal_periods_are_those_of_a_box_plot():
    from matplotlib.cbook import boxplot_stats

    centres = np.random.default_rng(1).standard_t(2, (20, 12)) + 50
    for curve, flags in zip(centres, peaks.abnormal(centres)):
        assert sorted(curve[flags != 0]) == sorted(boxplot_stats(curve)[0]["fliers"])


def verdicts(study):
    zonings = find_zones(study, study.densities(), [4], ZoneSearch(starts=3))
    p = resampling.chance_of_excess(study, zonings, ZoneSearch(), 19)[0]
    return zonings, peaks.find_peaks(zonings[0], study.timeline, p)


def test_noise_gives_box_plot_peaks_but_seldom_a_real_one():
    found = [verdicts(study_of(*noise(seed, 300)))[1] for seed in range(30)]
    assert sum(map(bool, found)) >= 25
    assert sum(any(peak.verdict == "own" for peak in each) for each in found) <= 4


def test_planted_zones_are_stable_and_noise_is_not():
    def overlaps(study):
        return resampling.stability(study, verdicts(study)[0], ZoneSearch(), 10)[0].overlaps.mean(axis=0)

    assert overlaps(study_of(*planted())).min() > resampling.FIRM
    assert overlaps(study_of(*noise(1, 2000))).mean() < resampling.DISSOLVED


def test_a_peak_everywhere_is_shared():
    xy, days = noise(1, 2400)
    days[:600] = np.datetime64("2021-08-15")
    august = [peak.verdict for peak in verdicts(study_of(xy, days))[1] if peak.step == 7]
    assert august == ["shared"] * 4


@pytest.mark.parametrize(
    ("unit", "day", "part"),
    [("month", "2021-10-15", "11-20"), ("quarter", "2021-11-03", "Month 2"), ("week", "2021-10-15", "Fri")],
)
def test_the_profile_inside_a_peak(unit, day, part):
    xy, days = noise(1, 500)
    days[:80] = np.datetime64(day)
    study = study_of(xy, days, unit=unit)
    step = study.timeline.periods.locate(days[:1])[0]
    whole = zoning(np.zeros(study.grid.size, int), [[0]])
    peak = peaks.Peak(zone=0, step=step, high=True, incidents=0, usual=0, p=1, verdict="own")
    found = peaks.profile(study, whole, peak, "day")
    assert found.parts[found.incidents.argmax()] == part
    assert found.incidents.sum() + found.usual.sum() * (len(study.timeline) - 1) == pytest.approx(500)
    assert peaks.profile(study, whole, peak, "quarter") is None


def test_years_are_compared_only_whole():
    counts = np.repeat([100.0, 150], 12)
    assert peaks.yearly_change(counts, Timeline(Periods("month", np.arange(24)))) == peaks.YearlyChange(0.5, True)
    assert not peaks.yearly_change(counts / 50, Timeline(Periods("month", np.arange(24)))).marked
    assert not peaks.yearly_change(counts, Timeline(Periods("month", np.delete(np.arange(27), [3, 4, 5])))).marked


def test_a_few_far_points_are_out_of_town_but_a_second_town_is_not():
    town = noise(1, 500)[0]
    assert layout.out_of_town(np.vstack([town, town[:4] + 20_000]), np.ones(504)).tolist() == [False] * 500 + [True] * 4
    assert not layout.out_of_town(np.vstack([town, town[:20] + 20_000]), np.ones(520)).any()


@given(st.integers(0, 10**6))
def test_outlines_are_valid_and_hold_exactly_their_cells(seed):
    grid, zones = RasterGrid(100, 300, 20, 7, 9), np.random.default_rng(seed).integers(0, 4, (7, 9))
    shapes = layout.outlines(grid, zones, 3)
    assert shapely.is_valid(shapes).all()
    assert shapely.area(shapes).tolist() == (400 * np.bincount(zones.ravel(), minlength=4)[1:]).tolist()
    for zone, shape in enumerate(shapes, 1):
        assert (shapely.contains_xy(shape, *grid.centres(np.arange(63)).T) == (zones.ravel() == zone)).all()


def rhythms_of(counts, unit="month", first=600):
    timeline = Timeline(Periods(unit, first + np.arange(counts.shape[1])))
    study = AreaStudy.of(counts, timeline, np.full(len(counts), None), np.ones(len(counts)))
    return stica(study, [3], ZoneSearch(by_shape=True, starts=2)).rhythms


def test_growth_drift_sprees_and_the_citys_seasons_are_no_rhythm():
    claims = 0
    for seed in range(40):
        rng, time = np.random.default_rng(seed), np.arange(36) / 12
        drift = lfilter([0.1], [1, -0.7], rng.normal(size=(30, 36)))
        logs = rng.normal(3, 1, (30, 1)) + rng.normal(0, 0.3, (30, 1)) * time + drift + 0.3 * np.sin(2 * np.pi * time)
        found = rhythms_of(rng.poisson(np.exp(logs + (rng.random((30, 36)) < 0.02))))
        claims += bool(found.zones or found.places)
    assert claims <= 4


@pytest.mark.parametrize(
    ("unit", "size", "season"),
    [("month", 30, "May"), ("week", 160, "May"), ("quarter", 24, "quarter 2"), ("day", 200, "Friday")],
)
def test_a_rhythm_is_found_in_its_own_season(unit, size, season):
    periods = Periods(unit, 203 + np.arange(size))
    busy = (
        (periods.starts + np.timedelta64(3, "D")).astype("datetime64[M]").astype(int) % 12 == 4
        if unit == "week"
        else periods.seasons == (1 if unit == "quarter" else 4)
    )
    means = np.full((12, size), 60.0)
    means[5, busy] *= 2
    found = rhythms_of(np.random.default_rng(1).poisson(means), unit, 203)
    assert [(rhythm.place, rhythm.season) for rhythm in found.places] == [(5, season)]
    assert found.zones[0].season == season


def test_a_partial_correlation_is_that_of_the_residuals_and_drift_seldom_passes_for_a_link():
    periods, clear = Periods("month", np.arange(60)), 0
    for seed in range(100):
        drifts = lfilter([1], [1, -0.7], np.random.default_rng(seed).normal(size=(2, 60))) + 3 * np.sin(periods.seasons)
        counts = (20 + drifts[:1]) ** 2 * periods.days
        links = outside.links([outside.Outside("rain", drifts[1])], counts, periods)
        clear += any(link.clear for link in links)
    terms = np.column_stack([periods.years, np.eye(12)[periods.seasons]])
    assert links[0].correlation == pytest.approx(np.corrcoef(drifts - drifts @ terms @ np.linalg.pinv(terms))[0, 1])
    assert clear <= 9
