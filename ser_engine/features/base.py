"""What a feature set provides."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass

from ser_engine import acoustics
from ser_engine.arrays import Array
from ser_engine.files import digest

VERSION = 1
"""Raise this when a change to the code changes any feature's value. Cached features are then recomputed."""


@dataclass(frozen=True)
class FeatureSet(ABC):
    """Settings only, so that it is cheap to make and to send to a cluster."""

    voiced_only: bool = False

    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def _compute(self, signal: Array) -> Array: ...

    @abstractmethod
    def provenance(self) -> dict[str, str]:
        """Whatever outside the settings decides the values, such as a library's version."""

    def unload(self) -> None:  # noqa: B027 - most sets hold nothing
        """Free the memory that computing holds. The next clip loads it again."""

    def key(self) -> str:
        return digest([VERSION, type(self).__name__, asdict(self), self.provenance()])

    def __call__(self, signal: Array) -> Array:
        return self._compute(acoustics.voiced_only(signal) if self.voiced_only else signal)
