"""What a source says it holds, before any audio is read."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from ser_engine import limits
from ser_engine.errors import CorpusError

_NOT_AUDIO = {
    ".bib", ".csv", ".db", ".doc", ".docx", ".eaf", ".html", ".ini", ".jpeg", ".jpg", ".json", ".lab", ".lablaut",
    ".md", ".npy", ".parquet", ".pdf", ".peak", ".pkl", ".png", ".py", ".silb", ".tag", ".textgrid", ".toml", ".tsv",
    ".txt", ".xls", ".xlsx", ".xml", ".yaml", ".zip", ".duckdb",
}  # fmt: skip


@dataclass
class Entry:
    file: str
    path: Path
    label: str
    speaker: str = ""
    gender: str = ""
    text: str = ""
    fold: str = ""
    start: float | None = None
    end: float | None = None
    row: int | None = None

    @property
    def utterance(self) -> str:
        if self.start is None and self.end is None:
            return self.file
        return f"{self.file}#t={self.start or 0:.10g},{'' if self.end is None else f'{self.end:.10g}'}"


@dataclass
class Listing:
    layout: str
    entries: list[Entry] = field(default_factory=list)
    skipped: list[dict[str, str]] = field(default_factory=list)
    unused_columns: list[str] = field(default_factory=list)
    unused_manifests: list[str] = field(default_factory=list)

    def skip(self, file: str, reason: str) -> None:
        self.skipped.append({"file": file.encode(errors="backslashreplace").decode(), "reason": reason})


def audio_candidates(root: Path) -> list[str]:
    """Relative paths of the files under `root` that could be audio. Only their content will tell."""
    found: list[str] = []
    visited = set()
    for folder, folders, names in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        folders[:] = sorted(n for n in folders if not n.startswith(".") and n != "__MACOSX" and real not in visited)
        if real in visited:
            continue
        visited.add(real)
        inside = Path(folder).relative_to(root)
        found += [
            (inside / name).as_posix()
            for name in names
            if not name.startswith(".") and Path(name).suffix.lower() not in _NOT_AUDIO and name != "LICENSE"
        ]
        if len(found) > limits.MAX_ZIP_ENTRIES:
            raise CorpusError(f"{root} holds more than {limits.MAX_ZIP_ENTRIES:,} files. Name the corpus's own folder.")
    return sorted(found)
