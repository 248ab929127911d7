"""A checked table of utterances."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from ser_engine import audio
from ser_engine.arrays import Array
from ser_engine.corpora.sources import Source
from ser_engine.files import digest

MEASURED = ["audio_hash", "seconds", "sample_rate", "peak", "clipped"]
COLUMNS = ["utterance", "path", "stamp", "label", "speaker", "gender", "text", "fold", "start", "end", *MEASURED]


@dataclass
class Corpus:
    """Unknown speakers, genders, texts and folds are empty strings. The built-in corpus has no source or paths."""

    name: str
    layout: str
    utterances: pd.DataFrame
    source: Source | None = None
    signature: str = ""
    skipped: list[dict[str, str]] = field(default_factory=list)
    findings: list[dict[str, str]] = field(default_factory=list)

    @cached_property
    def content_hash(self) -> str:
        """Covers all that can change a result, and so not where the files are."""
        return digest(self.utterances[["audio_hash", "label", "speaker", "gender", "fold"]].to_numpy().tolist())

    @property
    def has_audio(self) -> bool:
        return self.source is not None

    def summary(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "utterances": len(self.utterances),
            "speakers": len(set(self.utterances["speaker"]) - {""}),
            "classes": {label: int(count) for label, count in self.utterances.groupby("label").size().items()},
            "skipped": self.skipped,
            "findings": self.findings,
        }


def times(utterance: Any) -> tuple[float | None, float | None]:
    """A table row's start and end, with None for the recording's own."""
    return (None if pd.isna(utterance.start) else utterance.start, None if pd.isna(utterance.end) else utterance.end)


def signal_of(utterance: Any) -> Array:
    return audio.load(Path(utterance.path), *times(utterance))
