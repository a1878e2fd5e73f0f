"""How far one backend's result is from the other's."""

import math
from typing import Any, NamedTuple

import numpy as np


class Difference(NamedTuple):
    largest: float  # infinite if only one side has a NaN or an infinity there
    scale: float  # the largest finite magnitude in the reference

    @property
    def relative(self) -> float:
        if self.largest == 0:
            return 0
        return self.largest / self.scale if self.scale else math.inf


def measure(ours: np.ndarray[Any, Any], reference: np.ndarray[Any, Any]) -> Difference:
    with np.errstate(all="ignore"):
        differs = (ours != reference) & ((ours == ours) | (reference == reference))
        if not differs.any():
            return Difference(0, 0)
        # The widest float holds every 64-bit integer, but is slow.
        wide: Any = {"c": np.complex128, "i": np.longdouble, "u": np.longdouble}.get(
            ours.dtype.kind, np.float64
        )
        largest = float(np.abs(ours[differs].astype(wide) - reference[differs].astype(wide)).max())
        magnitudes = np.abs(reference if reference.dtype.kind in "fc" else reference.astype(wide))
        scale = float(magnitudes.max(where=np.isfinite(magnitudes), initial=0))
    return Difference(math.inf if math.isnan(largest) else largest, scale)
