"""Speech emotion recognition experiments. Start with `Workspace`."""

from ser_engine.errors import SerError
from ser_engine.workspace import Workspace

__all__ = ["SerError", "Workspace"]
