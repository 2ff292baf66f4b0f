import numpy as np
import pytest
import shapely
from qgis.core import QgsProcessingContext, QgsProcessingFeedback

from crimedynamics.algorithms.base import Algorithm, Run
from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.methods.bayes.covariates import measured_covariates
from crimedynamics.algorithms.core.records.panel import Panel
from crimedynamics.algorithms.core.space.density import RasterGrid
from crimedynamics.algorithms.core.time.periods import Periods
from crimedynamics.algorithms.layers.parameters import several_layers
from crimedynamics.algorithms.layers.reading.factors import read_factors, read_kinds
from crimedynamics.algorithms.layers.sources import open_sources
from support.layers import make_layer, points, squares
from support.shapes import SOUTH, WEST, square_shapes
from support.stica import write_raster


class Reader(Algorithm):
    def inputs(self):
        return [several_layers("FACTORS", "Factors", "Any layers.")]

    def outputs(self):
        return []


def reading(*layers):
    algorithm, context, values = Reader(), QgsProcessingContext(), {"FACTORS": list(layers)}
    algorithm.initAlgorithm()
    return Run(algorithm, values, open_sources(algorithm, values, context), context, QgsProcessingFeedback())


def test_each_kind_of_layer_comes_in_metres(tmp_path):
    write_raster(tmp_path / "light.tif", np.tile(np.arange(20), (10, 1)))
    road = make_layer([shapely.LineString([(-87.7, 41.8), (-87.7, 41.81)])], "EPSG:4326", "roads", n=[1])
    table = make_layer(longitude=[-87.7, None], latitude=[41.8, None])
    run = reading(points([10], [20], n=[1]), road, squares(2), table, str(tmp_path / "light.tif"))
    bars, roads, parks, stops, light = factors = read_factors(run)
    assert [factor.kind for factor in factors] == ["points", "lines", "polygons", "points", "raster"]
    assert bars.geometry.tolist() == [[WEST + 10, SOUTH + 20]]
    assert (roads.title, roads.geometry[0].length) == ("roads", pytest.approx(1110.7, abs=1))
    assert shapely.area(parks.geometry).tolist() == [10_000, 10_000]
    assert stops.geometry.tolist() == [pytest.approx(roads.geometry[0].coords[0])]
    assert "have no location are left out: 1" in run.feedback.textLog()
    means = light.cell_means(RasterGrid(WEST, SOUTH + 100, 100, 1, 3))
    assert means == pytest.approx([4.5, 14.5, np.nan], nan_ok=True)
    panel = Panel(np.ones((2, 1)), Periods("year", np.array([50])), None)
    by_area = measured_covariates([light, parks], square_shapes(2, 1, 100), panel)
    assert by_area["light (mean)"].values.ravel() == pytest.approx([4.5, 14.5])
    assert by_area["layer (% of the area)"].values.ravel() == pytest.approx([100, 100])


def test_a_field_of_kinds_splits_a_layer():
    run = reading(points([1, 2, 3, 4], [0, 0, 0, 0], kind=["bar", "stop", "bar ", ""], none=[""] * 4))
    bars, stops = read_kinds(run, run.sources("FACTORS")[0], "kind")
    assert (bars.title, (bars.geometry[:, 0] - WEST).tolist(), len(stops.geometry)) == ("bar", [1, 3], 1)
    assert 'blank "kind" are left out: 1' in run.feedback.textLog()
    with pytest.raises(UserError, match="blank in every row"):
        read_kinds(run, run.sources("FACTORS")[0], "none")
