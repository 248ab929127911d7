"""Safe names, hashes and writes."""

import hashlib
import json
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ser_engine.errors import SerError

if TYPE_CHECKING:
    from zipfile import ZipFile

DATA = Path(__file__).parent / "data"


def checked_name(kind: str, name: str) -> str:
    """A name that is safe as a file name, and free of the separators `,` and `+`."""
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise SerError(
            f"'{name}' can't be a {kind} name. Use up to 64 letters, digits, dots, dashes and underscores, "
            "starting with a letter or digit."
        )
    return name


def digest(value: object, length: int = 12) -> str:
    """A stable hash of a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]


def unpacked_bytes(archive: "ZipFile") -> int:
    return sum(member.file_size for member in archive.infolist())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that takes the place of `path` only once it is written whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
