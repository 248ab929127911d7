"""Finds the audio that a manifest names, even when the paths were written on another machine."""

import os
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePosixPath

from ser_engine.corpora.listing import audio_candidates
from ser_engine.errors import CorpusError


def _parts(path: str) -> tuple[str, ...]:
    return tuple(
        part for part in unicodedata.normalize("NFC", path).casefold().split("/") if part not in ("", ".", "..")
    )


class Locator:
    """`confine` keeps a manifest that came in an archive from naming files outside it."""

    def __init__(self, root: Path, confine: Path | None = None):
        self.root = root
        self.confine = confine

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for file in audio_candidates(self.root):
            index[PurePosixPath(_parts(file)[-1]).stem].append(file)
        return index

    def find(self, file: str) -> Path:
        wanted = _parts(file)
        if not wanted:
            raise CorpusError("it names no file")
        direct = Path(os.path.normpath(self.root / file))
        allowed = self.confine is None or direct.is_relative_to(self.confine)
        if allowed and os.path.isfile(direct):  # noqa: PTH113 - unlike Path.is_file, it accepts names that are too long
            return direct
        same_name = [c for c in self._by_stem.get(PurePosixPath(wanted[-1]).stem, []) if _parts(c)[-1] == wanted[-1]]
        # One folder path must end with the other: a namesake in another folder is another recording.
        matches = [
            candidate
            for candidate in same_name or self._by_stem.get(wanted[-1], [])
            if all(a == b for a, b in zip(_parts(candidate)[-2::-1], wanted[-2::-1], strict=False))
        ]
        matches = [match for match in matches if _parts(match)[:-1] == wanted[:-1]] or matches
        if len(matches) > 1:
            raise CorpusError(f"several files have this name ({matches[0]}, {matches[1]}): give its folder too")
        if not matches:
            raise CorpusError(f"the file was not found in {self.root}")
        return self.root / matches[0]
