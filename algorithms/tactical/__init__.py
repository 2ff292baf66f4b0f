"""The toolbox group and its algorithms."""

from .aoristic import Aoristic
from .compare_periods import ComparePeriods
from .concentration import Concentration
from .emerging_hot_spots import EmergingHotSpots
from .evaluate_operation import EvaluateOperation
from .hot_spot_accuracy import HotSpotAccuracy
from .near_repeat import NearRepeat

TITLE = "The analyst's week"
ALGORITHMS = (ComparePeriods, EmergingHotSpots, NearRepeat, Aoristic, Concentration, HotSpotAccuracy, EvaluateOperation)
