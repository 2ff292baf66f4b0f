"""What the rows of a comparison are called."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.time.periods import Periods
from ...layers.areas import Areas

ALL = "All incidents"


@dataclass(frozen=True, kw_only=True)
class Names:
    areas: Areas | None
    kinds: Sequence[str]  # empty without a category field
    filtered: bool = False  # whether FILTER chose the incidents
    # Only on a grid that holds sensitive offences. For a window: areas x kinds, True where the kind may be named.
    nameable_in: Callable[[Periods], np.ndarray] | None = None

    @property
    def categories(self) -> np.ndarray:
        """All together, then each."""
        return np.array([ALL, *self.kinds], object)
