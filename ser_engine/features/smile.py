"""openSMILE's standard sets, and a prosodic set made from its frame-level descriptors."""

import re
import threading
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from ser_engine import audio
from ser_engine.arrays import Array
from ser_engine.features.base import FeatureSet

_loading = threading.Lock()


@cache
def _smile(feature_set: str, level: str) -> Any:
    with _loading:
        import opensmile

        return opensmile.Smile(opensmile.FeatureSet[feature_set], opensmile.FeatureLevel[level])


def _run(feature_set: str, level: str, signal: Array) -> Array:
    """Features by frames. Calling the object skips the DataFrame that `process_signal` builds."""
    return np.asarray(_smile(feature_set, level)(audio.limited(signal), audio.RATE)[0], dtype=np.float32)


@dataclass(frozen=True)
class SmileSet(FeatureSet):
    name: str = "IS10"

    def names(self) -> list[str]:
        return list(_smile(self.name, "Functionals").feature_names)

    def provenance(self) -> dict[str, str]:
        return {"opensmile": version("opensmile")}

    def _compute(self, signal: Array) -> Array:
        return _run(self.name, "Functionals", signal).ravel()


_CONTOURS = {"eGeMAPSv02": r"F0semitone|Loudness|F[123](frequency|bandwidth)", "emobase": r"mfcc"}
_STATISTICS = {"mean": np.mean, "stddev": np.std, "min": np.min, "max": np.max, "range": np.ptp}
_FRAMES = "LowLevelDescriptors"


@cache
def _contours(feature_set: str) -> dict[str, int]:
    names = _smile(feature_set, _FRAMES).feature_names
    return {name: row for row, name in enumerate(names) if re.match(_CONTOURS[feature_set], name)}


@dataclass(frozen=True)
class ProsodicSet(FeatureSet):
    """Five statistics of pitch, loudness, three formants with bandwidths and 12 MFCCs, and of their slopes.

    An approximation of Yang et al. 2017, the baseline in Kanwal et al. 2022.
    """

    def names(self) -> list[str]:
        contours = [name for feature_set in _CONTOURS for name in _contours(feature_set)]
        return [f"{name}{slope}_{statistic}" for name in contours for slope in ("", "_de") for statistic in _STATISTICS]

    def provenance(self) -> dict[str, str]:
        return {"opensmile": version("opensmile")}

    def _compute(self, signal: Array) -> Array:
        values = []
        for feature_set in _CONTOURS:
            frames = _run(feature_set, _FRAMES, signal)
            for name, row in _contours(feature_set).items():
                # Descriptors marked nz are zero where they are undefined.
                contour = np.where((frames[row] == 0) & name.endswith("nz"), np.nan, frames[row])
                for series in (contour, np.diff(contour)):
                    defined = series[np.isfinite(series)]
                    values += [statistic(defined) if len(defined) else 0.0 for statistic in _STATISTICS.values()]  # type: ignore[operator]
        return np.array(values, dtype=np.float32)
