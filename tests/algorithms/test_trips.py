import re
from pathlib import Path

import numpy as np
import pytest
import shapely
from qgis.core import QgsMapRendererSequentialJob, QgsMapSettings
from qgis.PyQt.QtCore import QSize

from support.layers import make_layer, points, squares
from support.running import TEMPORARY, refusal, run
from support.shapes import SOUTH, UTM, WEST, square_shapes
from support.trips_town import (
    DESTINATION,
    FLOWS,
    FROM,
    HOMES,
    KM,
    OFFENDERS,
    ORIGIN,
    PLACES,
    TO,
    lines,
    totals,
    zones,
)


def as_matrix(outcome):
    table, matrix = outcome.frame(), np.zeros((12, 12), int)
    matrix[table.origin - 1, table.destination - 1] = table.trips
    return matrix


def test_every_form_of_trips_gives_the_same_flows():
    import processing

    coordinates = {"ORIGIN_X": "hx", "ORIGIN_Y": "hy", "DESTINATION_X": "ox", "DESTINATION_Y": "oy"}
    table = make_layer(crs=None, hx=HOMES[:, 0], hy=HOMES[:, 1], ox=PLACES[:, 0], oy=PLACES[:, 1])
    degrees = processing.run(
        "native:reprojectlayer", {"INPUT": lines(), "TARGET_CRS": "EPSG:4326", "OUTPUT": TEMPORARY}
    )["OUTPUT"]
    forms = [
        {"TRIPS": lines()},
        {"TRIPS": degrees},
        {"TRIPS": totals()},
        {"TRIPS": make_layer(shapely.points(HOMES), origin=ORIGIN + 1, destination=DESTINATION + 1)},
        {"TRIPS": table, "COORDINATE_CRS": UTM, **coordinates},
        {
            "TRIPS": make_layer(a=[f" 0{zone + 1}" for zone in ORIGIN], b=DESTINATION + 1.0),
            "ORIGIN_FIELD": "a",
            "DESTINATION_FIELD": "b",
        },
        {"TRIPS": make_layer(shapely.points(PLACES), home=ORIGIN + 1), "ORIGIN_FIELD": "home"},
        {"TRIPS": make_layer(origin=FROM + 1, destination=TO + 1, n=FLOWS.ravel()), "COUNT_FIELD": "n"},
    ]
    for form in forms:
        np.testing.assert_array_equal(as_matrix(run("tripflows", "OUTPUT", **form, **zones())), FLOWS)
    assert "COORDINATE_CRS" in refusal("tripflows", TRIPS=table, **coordinates, **zones())


def test_totals_and_distances():
    outcome = run("tripflows", "OUTPUT", "ZONE_TOTALS", "STATISTICS", TRIPS=lines(), **zones())
    table = outcome.frame("ZONE_TOTALS").sort_values("area_id")
    np.testing.assert_array_equal(
        table[["departures", "arrivals", "within"]].T, [FLOWS.sum(1), FLOWS.sum(0), FLOWS.diagonal()]
    )
    assert outcome["WITHIN_SHARE"] == pytest.approx(FLOWS.trace() / FLOWS.sum())
    true = np.linalg.norm(HOMES - PLACES, axis=1)
    assert outcome["MEDIAN_DISTANCE"] == pytest.approx(np.median(true))
    distances = outcome.statistics["findings"]["tables"][-1]["columns"]
    assert distances["Mean"] == pytest.approx([true.mean() / 1000, KM[ORIGIN, DESTINATION].mean()])
    for flow in outcome.frame().itertuples():
        on_it = np.array(OFFENDERS)[(flow.origin - 1 == ORIGIN) & (flow.destination - 1 == DESTINATION)]
        assert flow.offenders == len(set(on_it))


def test_the_scatter_holds_every_trip_rounded_and_the_weak_flows_have_a_map():
    statistics = run("tripflows", "STATISTICS", TRIPS=lines(), **zones()).statistics
    scatter, weak = statistics["findings"]["charts"][-2:]
    drawn = np.log10(np.concatenate([[each["x"], each["values"]] for each in scatter["series"][1:]], axis=1)).T
    true = np.log10(np.maximum([np.linalg.norm(HOMES - PLACES, axis=1) / 1000, KM[ORIGIN, DESTINATION]], 0.1)).T
    apart = np.abs(drawn[:, None] - true).max(axis=2)
    assert max(apart.min(axis=0).max(), apart.min(axis=1).max()) <= 1 / 16
    assert len(drawn) < len(true) / 10
    few = (FLOWS > 0) & (FLOWS < 5) & ~np.eye(12, dtype=bool)
    mean = np.average(KM[few], weights=FLOWS[few])
    assert weak["caption"].startswith(
        f"The map shows the {few.sum()} flows of under 5 trips. Their trips run {mean:.1f} km"
    )


def test_qgis_draws_the_strongest_flows_as_arrows():
    flows = np.zeros((12, 12), int)
    flows[0, 3], flows[8, 8] = 50, 70
    layer = run("tripflows", "OUTPUT", TRIPS=totals(flows), **zones())["OUTPUT"]
    settings = QgsMapSettings()
    settings.setLayers([layer])
    settings.setExtent(zones()["ZONES"].extent())
    settings.setOutputSize(QSize(400, 300))
    job = QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    image = job.renderedImage()
    ink = np.array([[image.pixelColor(x, y).blue() < 200 for x in range(400)] for y in range(300)])
    assert not ink[:200].any()
    assert ink[:, 340:360].sum(axis=0).max() >= 2 * ink[:, 200].sum() > 0


def test_every_row_is_used_or_counted():
    trips = make_layer(
        origin=["1", "99", "", "2", "3", "1"], destination=["2", "1", "1", "77", "3", "4"], trips=[5, 1, 1, 1, None, 2]
    )
    outcome = run("tripflows", "STATISTICS", TRIPS=trips, **zones())
    assert outcome["TOTAL_TRIPS"] == 7
    assert outcome.statistics["account"]["columns"]["Number"] == [2, 2, 1, 1]
    assert '"99"' in outcome.log
    assert '"77"' in outcome.log


def test_inputs_that_cannot_work_get_a_message():
    def message(trips, **more):
        return refusal("tripflows", TRIPS=trips, **zones() | more)

    assert "COUNT_FIELD" in message(make_layer(origin=FROM + 1, destination=TO + 1, n=FLOWS.ravel()))
    assert "ORIGIN_FIELD" in message(make_layer(a=[1]))
    assert "ZONE_ID" in message(totals(), ZONE_ID=None)
    assert "zero" in message(make_layer(origin=[1], destination=[2], trips=[0]))
    assert "numbers from 0 up" in message(make_layer(origin=[1], destination=[2], trips=[-1]))
    assert "no CRS" in message(lines(crs=None))
    assert "limit of 3,000" in message(totals(), ZONES=squares(3001))


def test_row_order_does_not_matter():
    order = np.random.default_rng(2).permutation(len(ORIGIN))
    backwards = make_layer(square_shapes(4, 3, 1000)[::-1], key=range(12, 0, -1))
    for name in ("tripflows", "spatialinteraction", "likelyorigins"):
        common = {"ZONE_ID": "key", "SERIES": points([300, 1400], [300, 600])}
        first = run(name, "STATISTICS", TRIPS=lines(), ZONES=zones()["ZONES"], **common)
        second = run(name, "STATISTICS", TRIPS=lines(order), ZONES=backwards, **common)
        assert first.statistics == second.statistics


def test_no_output_log_or_message_holds_an_offender_or_a_home():
    def private(text):
        homes = [f"{int(value)}" for value in HOMES[:, 1] if value % 500 > 2]
        return re.findall("|".join(["PNC", "Elm Street", "A. Person", "7712345", *homes]), text)

    for name in ("tripflows", "spatialinteraction", "likelyorigins"):
        outcome = run(
            name, "OUTPUT", "ZONE_TOTALS", "REPORT", "STATISTICS", TRIPS=lines(), SERIES=points([300], [300]), **zones()
        )
        page = re.sub(r'src="data:[^"]*"', "", Path(outcome["REPORT"]).read_text(encoding="utf-8"))
        table = outcome.frame()
        words = re.sub(
            r"\.\d+", "", f"{page} {outcome.statistics} {outcome.log} {table.drop(columns='geometry').to_csv()}"
        )
        assert not private(words)
        corners = shapely.multipoints(shapely.get_coordinates(table.geometry))
        assert shapely.distance(corners, shapely.points(HOMES)).min() > 0.01

    elsewhere = make_layer(shapely.box([0], [SOUTH - 9000], [WEST], [SOUTH - 8000]), key=[1])
    assert not private(refusal("tripflows", TRIPS=lines(slice(1)), ZONES=elsewhere))
    assert not private(refusal("tripflows", TRIPS=lines(slice(1), "EPSG:4326"), **zones()))
    assert not private(refusal("tripflows", TRIPS=lines(), COUNT_FIELD="offender", **zones()))
    assert not private(refusal("tripflows", TRIPS=make_layer(origin=["4 Elm Street"], destination=[1]), **zones()))
    mixed = make_layer(origin=[*"1234", "4 Elm Street", "PNC77001", "A. Person", "7712345"], destination=[1] * 8)
    assert not private(run("tripflows", TRIPS=mixed, **zones()).log)


def test_a_column_of_trips_counts_unless_it_is_each_offenders_total():
    def total(trips):
        table = make_layer(origin=[1, 1, 1], destination=[2, 2, 2], offender=list("aba"), trips=trips)
        return run("tripflows", TRIPS=table, **zones())["TOTAL_TRIPS"]

    assert (total([5, 7, 1]), total([2, 1, 2])) == (13, 3)


def test_totals_that_omit_empty_pairs_are_not_read_as_single_trips():
    table = make_layer(origin=FROM[::2] + 1, destination=TO[::2] + 1, flow=FLOWS.ravel()[::2] + 1)
    assert "COUNT_FIELD" in refusal("tripflows", TRIPS=table, **zones())


def test_a_cancel_while_placing_homes_is_not_reported_as_a_fault_of_their_crs(monkeypatch):
    from crimedynamics.algorithms.core.errors import Cancelled
    from crimedynamics.algorithms.trips.shared.read import trips

    def cancelled(*arguments):
        raise Cancelled

    monkeypatch.setattr(trips, "zone_holding", cancelled)
    assert "cancelled" in refusal("tripflows", TRIPS=lines(), **zones())
