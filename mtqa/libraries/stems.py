"""Which of a library's files are the stems of one song: MoisesDB, MedleyDB, MUSDB18-HQ, or one folder a song."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from mtqa.errors import InputError
from mtqa.spreadsheets import read_text

MIXES = frozenset({"mix", "mixture", "master", "full mix"})
# Only by its files' names can a folder of stems be told from an album.
ROLES = frozenset(
    """
    accompaniment acoustic backing bass bgv brass cello chords choir clarinet cymbals drum drums electric flute fx gtr
    guitar guitars hats hihat horn horns instrumental keyboard keys kick lead melody organ other others pad pads perc
    percussion piano rhythm sax saxophone snare strings synth synths toms trombone trumpet viola violin vocal vocals
    voice vox wind
    """.split()  # noqa: SIM905
)
NO_INSTRUMENT = frozenset({"other", "others", "accompaniment", "instrumental", "fx"})


@dataclass(frozen=True)
class Session:
    """The files of one song."""

    corpus: str
    folder: Path
    mix: Path | None
    stems: dict[str, list[Path]]
    tags: dict[str, str | None] = field(default_factory=dict)  # artist, title and genre


def sessions(files: Iterable[Path]) -> tuple[list[Session], list[Path]]:
    """The songs that have stems, and the plain tracks. A song's other files, such as raw takes, are neither."""
    by_folder: dict[Path, list[Path]] = defaultdict(list)
    for file in sorted(set(files)):
        by_folder[file.parent].append(file)
    roots = sorted({root for folder in by_folder for root in (folder, folder.parent)})
    found = [session for root in roots if (session := _moises(root) or _medley(root))]
    taken = {session.folder for session in found}
    plain = []
    for folder, own in by_folder.items():
        if folder not in taken and folder.parent not in taken:
            if session := _named(folder, own):
                found.append(session)
            else:
                plain += own
    return found, plain


def _moises(root: Path) -> Session | None:
    if not (file := root / "data.json").is_file() or '"stemName"' not in (text := read_text(file)):
        return None
    try:
        data = json.loads(text)
        stems = _grouped(
            (stem["stemName"], root / stem["stemName"] / f"{track['id']}.{track['extension']}")
            for stem in data["stems"]
            for track in stem["tracks"]
        )
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{file}: not as MoisesDB describes a song ({type(error).__name__}: {error}).") from error
    return Session("moisesdb", root, None, stems, _tags(data, "song"))


def _medley(root: Path) -> Session | None:
    if not (file := root / f"{root.name}_METADATA.yaml").is_file():
        return None
    try:
        data = yaml.safe_load(read_text(file))
        stems = _grouped(
            (
                name if isinstance(name := stem["instrument"], str) else name[0],
                root / f"{root.name}_STEMS" / stem["filename"],
            )
            for stem in data["stems"].values()
        )
    except (yaml.YAMLError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{file}: not as MedleyDB describes a song ({type(error).__name__}: {error}).") from error
    mix = root / f"{root.name}_MIX.wav"
    return Session("medleydb", root, mix if mix.is_file() else None, stems, _tags(data, "title"))


def _named(folder: Path, files: list[Path]) -> Session | None:
    """Over half must be named after nothing but a role, as "vocals", "02 Lead Guitar" or "Song - bass" are."""
    roles = {file: _words(file.stem.lower().replace(folder.name.lower(), " ")) or _words(file.stem) for file in files}
    mix = next((file for file, role in roles.items() if role in MIXES), None)
    stems = _grouped((role or file.stem, file) for file, role in roles.items() if role not in MIXES)
    known = sum(bool(role) and set(role.split()) <= ROLES for role in roles.values())
    if len(stems) < 2 or 2 * known <= len(files) - bool(mix):
        return None
    is_musdb = mix and stems.keys() == {"vocals", "drums", "bass", "other"}
    artist, _, title = folder.name.rpartition(" - ")
    return Session("musdb18hq" if is_musdb else "stems", folder, mix, stems, {"artist": artist or None, "title": title})


def _grouped(named: Iterator[tuple[str, Path]]) -> dict[str, list[Path]]:
    """Two guitars are one role, or "another stem" could be the same instrument."""
    stems: dict[str, list[Path]] = defaultdict(list)
    for name, file in named:
        stems[_words(name).replace(" ", "_") or name].append(file)
    return dict(stems)


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", name.lower()))


def _tags(data: dict[str, Any], title: str) -> dict[str, str | None]:
    found = {"artist": data.get("artist"), "title": data.get(title), "genre": data.get("genre")}
    return {name: str(value) if value else None for name, value in found.items()}
