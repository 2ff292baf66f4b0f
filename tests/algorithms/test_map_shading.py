"""The set-up's map must show where the incidents are, even where there are streets to draw."""

import numpy as np
import pytest
import shapely

from crimedynamics.ui.basemap import Basemap
from crimedynamics.ui.charts import Map
from crimedynamics.ui.drawing import draw


@pytest.mark.parametrize(("shaded", "allowed", "layers"), [(True, True, 1), (False, True, 0), (True, False, 0)])
def test_incidents_are_shaded_over_streets_only_if_asked_and_allowed(shaded, allowed, layers):
    city = Basemap(
        streets=np.array([shapely.LineString([(0, 0), (5000, 5000)])]),
        street_names=["High Street"],
        incidents=np.random.default_rng(0).uniform(0, 5000, (200, 2)),
        shades_incidents=allowed,
    )
    assert len(draw(Map("Town", [], shaded=shaded), city).axes[0].images) == layers
