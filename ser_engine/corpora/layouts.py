"""Corpora whose labels are in their file paths."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from ser_engine.corpora.labels import known_emotion
from ser_engine.corpora.listing import Entry, Listing
from ser_engine.errors import CorpusError, unknown

_GROUPS = ("label", "speaker", "gender", "text", "fold")


@dataclass(frozen=True)
class Layout:
    pattern: str
    labels: Mapping[str, str] = field(default_factory=dict)
    gender_of: Callable[[str], str] = lambda speaker: ""
    official_sizes: tuple[int, ...] = ()
    folds: tuple[tuple[int, ...], ...] = ()


_CASIA_GENDERS = {"liuchanhg": "female", "wangzhe": "male", "zhaoquanyin": "female", "zhaozuoxiang": "male"}
LAYOUTS = {
    "emodb": Layout(
        r"(?:^|/)(?P<speaker>\d\d)(?P<text>[ab]\d\d)(?P<label>[WLEAFTN])[a-z]\.\w+$",
        {"w": "anger", "l": "boredom", "e": "disgust", "a": "fear", "f": "happiness", "t": "sadness", "n": "neutral"},
        lambda speaker: "female" if speaker in ("08", "09", "13", "14", "16") else "male",
        (535,),
    ),
    "ravdess": Layout(
        r"(?:^|/)03-01-0(?P<label>[1-8])-0[12]-(?P<text>0[12])-0[12]-(?P<speaker>\d\d)\.\w+$",
        dict(
            zip(
                "12345678",
                ("neutral", "calm", "happiness", "sadness", "anger", "fear", "disgust", "surprise"),
                strict=True,
            )
        ),
        lambda speaker: "male" if int(speaker) % 2 else "female",
        (1440,),
        # The test actors of EmoBox's six folds (Ma et al. 2024), for the predefined protocol.
        ((1, 11, 20, 21), (4, 10, 12, 14), (8, 9, 19, 23), (3, 5, 7, 24), (2, 15, 16, 18), (6, 13, 17, 22)),
    ),
    "savee": Layout(
        r"(?:^|/)(?P<speaker>DC|JE|JK|KL)[/_](?P<text>(?P<label>sa|su|[adfhn])\d\d)\.\w+$",
        {
            "a": "anger",
            "d": "disgust",
            "f": "fear",
            "h": "happiness",
            "n": "neutral",
            "sa": "sadness",
            "su": "surprise",
        },
        lambda speaker: "male",
        (480,),
    ),
    "casia": Layout(
        r"(?:^|/)(?!(?:train|test|val|dev|eval|fold|split)[^/]*/)(?P<speaker>[^/]+)"
        r"/(?P<label>angry|fear|happy|neutral|sad|surprise)/(?P<text>[1-9]\d\d)\.\w+$",
        gender_of=lambda speaker: _CASIA_GENDERS.get(speaker.lower(), ""),
        official_sizes=(1200, 7200, 9600),
    ),
}


def recognise(files: list[str]) -> str | None:
    """The known layout that most of the files follow."""
    for name, layout in LAYOUTS.items():
        matches = [match for file in files if (match := re.search(layout.pattern, file, re.IGNORECASE))]
        if name == "casia":
            # Its layout is a common one, so it must be followed closely, by up to four speakers.
            if len(matches) > 0.95 * len(files) and 2 <= len({match["speaker"] for match in matches}) <= 4:
                return name
        elif 2 * len(matches) > len(files):
            return name
    return None


def by_layout(root: Path, files: list[str], name: str) -> Listing:
    layout = LAYOUTS[name]
    listing = _by_expression(root, files, re.compile(layout.pattern, re.IGNORECASE), name)
    for entry in listing.entries:
        entry.label = layout.labels.get(entry.label.lower(), entry.label)
        entry.gender = layout.gender_of(entry.speaker)
        entry.fold = next((str(n) for n, actors in enumerate(layout.folds, 1) if int(entry.speaker) in actors), "")
        if name == "savee":
            # The first three sentences of every emotion are the same ones.
            entry.text = entry.text[-2:] if int(entry.text[-2:]) <= 3 else entry.text
    return listing


def by_pattern(root: Path, files: list[str], pattern: str) -> Listing:
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise CorpusError(f"The pattern is not a regular expression: {error}.") from None
    for group in expression.groupindex:
        if group not in _GROUPS:
            raise CorpusError(unknown("pattern group", group, _GROUPS))
    if "label" not in expression.groupindex:
        raise CorpusError("The pattern needs a group named label, such as (?P<label>[a-z]+).")
    return _by_expression(root, files, expression, "pattern")


def _by_expression(root: Path, files: list[str], expression: re.Pattern[str], name: str) -> Listing:
    listing = Listing(name)
    for file in files:
        if match := expression.search(file):
            values = {group: match.groupdict().get(group) or "" for group in _GROUPS}
            listing.entries.append(Entry(file, root / file, *values.values()))  # type: ignore[arg-type]
        else:
            listing.skip(file, "its path doesn't match the pattern" if name == "pattern" else f"not a {name} file name")
    return listing


def by_class_folder(root: Path, files: list[str]) -> Listing:
    """A folder per class. Where folders nest, the level that is named after emotions holds the labels."""
    folders = [PurePosixPath(file).parts[:-1] for file in files]
    levels = [{parts[depth] for parts in folders if len(parts) > depth} for depth in range(max(map(len, folders)))]
    varying = [depth for depth, names in enumerate(levels) if len(names) > 1]
    emotional = [depth for depth in varying if any(map(known_emotion, levels[depth]))]
    if len(emotional or varying) != 1:
        raise CorpusError(
            f"Can't tell the labels of the files in {root}, such as '{files[0]}'. Use one folder per class, a "
            "manifest, or a pattern such as '(?P<speaker>[^/]+)/(?P<label>[^/]+)/'."
        )
    depth = (emotional or varying)[0]
    listing = Listing("folders")
    for file, parts in zip(files, folders, strict=True):
        if len(parts) > depth:
            listing.entries.append(Entry(file, root / file, parts[depth]))
        else:
            listing.skip(file, "it is in no class folder")
    return listing
