"""Computed arrays on disk, one small file each, so that an interrupted extraction resumes."""

import zlib
from pathlib import Path

import numpy as np

from ser_engine.arrays import Array


class ArrayCache:
    """Each entry ends in a checksum. One that is damaged or half written reads as missing, and is recomputed."""

    def __init__(self, folder: Path):
        self.folder = folder

    def read_bytes(self, key: str) -> bytes | None:
        try:
            stored = (self.folder / key).read_bytes()
        except OSError:
            return None
        return stored[:-4] if len(stored) > 4 and stored[-4:] == _checksum(key, stored[:-4]) else None

    def write_bytes(self, key: str, content: bytes) -> None:
        path = self.folder / key
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content + _checksum(key, content))

    def read(self, key: str) -> Array | None:
        content = self.read_bytes(key)
        return None if content is None else np.frombuffer(content, dtype="<f4")

    def write(self, key: str, values: Array) -> None:
        self.write_bytes(key, values.astype("<f4").tobytes())


def _checksum(key: str, content: bytes) -> bytes:
    return zlib.crc32(content, zlib.crc32(key.encode())).to_bytes(4, "little")
