"""This module finds which files are the stems of one song, in MoisesDB, MedleyDB, MUSDB18-HQ or a folder per song."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from mtqa.errors import InputError
from mtqa.text_files import read_text

MIXES = frozenset({"mix", "mixture", "mixdown", "master", "mastered"})
SUBMIXES = frozenset({"instrumental", "accompaniment", "no_vocals"})  # these contain the song's other stems
STEM_FOLDER_NAMES = frozenset({"stems", "multitrack", "multitracks"})  # inside a song's folder
# Stems are named after these roles. Only the file names can tell a folder of stems from an album.
ROLES = frozenset(
    """
    accompaniment bass bgv brass cello chords choir clarinet cymbals drum drums flute fx gtr guitar guitars hats hihat
    horn horns instrumental keyboard keys kick lead melody organ other others overheads pad pads perc percussion piano
    rhythm sax saxophone snare strings synth synths tom toms trombone trumpet viola violin vocal vocals voice vox wind
    """.split()  # noqa: SIM905
)
QUALIFIERS = frozenset("ac acoustic amp backing di dt elec electric final full l main mic no r stem".split())  # noqa: SIM905
# A stem of this name was recorded with microphones that hear the whole room. MedleyDB calls it "Main System".
_ROOM = re.compile(
    r"(main_system|rooms?|room_?mics?|amb(ience|iance)?|audience|crowd)(_(mics?|l|r|left|right|stereo))*"
)

Stems = dict[str, list[Path]]  # the files of each role


@dataclass(frozen=True)
class SongFiles:
    """This class lists the files of one song, with the stems grouped by role, such as vocals or drums."""

    corpus: str
    folder: Path
    mix: Path | None
    stems: Stems
    tags: dict[str, str | None] = field(default_factory=dict)  # artist, title and genre
    blended: list[Path] = field(default_factory=list)  # parts of the mix in which other instruments sound too

    @property
    def parts(self) -> list[Path]:
        """These are the files that add up to the song's mix."""
        return [*(file for files in self.stems.values() for file in files), *self.blended]


def find_songs(files: Iterable[Path]) -> tuple[list[SongFiles], list[Path]]:
    """Sort audio files into songs that have stems, and ordinary tracks, and return both lists.

    A song's other files, such as raw takes, are in neither.
    """
    by_folder: dict[Path, list[Path]] = defaultdict(list)
    for file in sorted(set(files)):
        by_folder[file.parent].append(file)
    roots = sorted({root for folder in by_folder for root in (folder, folder.parent)})
    found = [song for root in roots if (song := _read_moisesdb(root) or _read_medleydb(root))]
    taken = {song.folder for song in found}
    rest = {folder: own for folder, own in by_folder.items() if not taken & {folder, folder.parent}}
    used: set[Path | None] = set()
    for folder, own in rest.items():
        if song := _song_from_file_names(folder, own, rest.get(folder.parent, [])):
            found.append(song)
            used |= {*own, song.mix}
    return found, [file for own in rest.values() for file in own if file not in used]


def _read_moisesdb(root: Path) -> SongFiles | None:
    if not (file := root / "data.json").is_file() or '"stemName"' not in (text := read_text(file)):
        return None
    try:
        data = json.loads(text)
        stems = _group_by_role(
            (stem["stemName"], root / stem["stemName"] / f"{track['id']}.{track['extension']}")
            for stem in data["stems"]
            for track in stem["tracks"]
        )
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{file}: this is not a MoisesDB song file ({type(error).__name__}: {error}).") from error
    return SongFiles("moisesdb", root, None, stems, _tags(data, "song"))


def _read_medleydb(root: Path) -> SongFiles | None:
    if not (file := root / f"{root.name}_METADATA.yaml").is_file():
        return None
    try:
        data = yaml.safe_load(read_text(file))
        folder = root / f"{root.name}_STEMS"
        files = ((stem["instrument"], folder / stem["filename"]) for stem in data["stems"].values())
        stems = _group_by_role((_medleydb_name(names), path) for names, path in files)
    except (yaml.YAMLError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{file}: this is not a MedleyDB song file ({type(error).__name__}: {error}).") from error
    mix = root / f"{root.name}_MIX.wav"
    stems, blended = _set_blended_apart(stems, has_bleed=str(data.get("has_bleed")).lower() in ("yes", "true"))
    return SongFiles("medleydb", root, mix if mix.is_file() else None, stems, _tags(data, "title"), blended)


def _medleydb_name(instruments: str | list[str]) -> str:
    """Return the name of a stem's first instrument or, if it lists the room's microphones, theirs."""
    names = [instruments] if isinstance(instruments, str) else instruments
    return next((name for name in names if _ROOM.fullmatch("_".join(_words(name)))), names[0])


def _set_blended_apart(stems: Stems, has_bleed: bool = False) -> tuple[Stems, list[Path]]:
    """Return the stems that hold one part alone, and the files of the others.

    MedleyDB says only whether a song has bleed, and not in which stems, so none of such a song's stems counts.
    """
    isolated = {} if has_bleed else {name: files for name, files in stems.items() if not _ROOM.fullmatch(name)}
    return isolated, [file for name, files in stems.items() if name not in isolated for file in files]


def _song_from_file_names(folder: Path, files: list[Path], above: list[Path]) -> SongFiles | None:
    """Return a folder's files as one song, or None if they do not look like stems.

    Over half of them must be named only after an instrument or voice, as "vocals", "02 LeadVox" or "Song - bass" are,
    unless they lie in a stems folder and the song has a mix.
    """
    song_folder = folder.parent if folder.name.lower() in STEM_FOLDER_NAMES else folder
    words = {file: _words(file.stem) for file in files}
    song_words = (set.intersection(*map(set, words.values())) | set(_words(song_folder.name))) - ROLES - MIXES
    roles = {file: [word for word in own if word not in song_words] for file, own in words.items()}

    def is_mix(file: Path) -> bool:
        own = set(_words(file.stem)) - song_words - QUALIFIERS
        return own <= MIXES and (bool(own) or _words(file.stem)[-1:] == _words(song_folder.name)[-1:])

    mixes = [file for file in (*files, *(above if song_folder != folder else ())) if is_mix(file)]
    parts = {file: role for file, role in roles.items() if file not in mixes}
    known = [file for file, role in parts.items() if ROLES & set(role) and set(role) <= ROLES | QUALIFIERS]
    stems = _group_by_role((" ".join(role), file) for file, role in parts.items())
    if len(stems) > 2:
        stems = {name: own for name, own in stems.items() if name not in SUBMIXES}
    if len(stems) < 2 or (2 * len(known) <= len(parts) and not (mixes and song_folder != folder)):
        return None
    is_musdb = mixes and stems.keys() == {"vocals", "drums", "bass", "other"}
    artist, _, title = song_folder.name.rpartition(" - ")
    tags = {"artist": artist or None, "title": title}
    stems, blended = _set_blended_apart(stems)
    return SongFiles("musdb18hq" if is_musdb else "stems", song_folder, next(iter(mixes), None), stems, tags, blended)


def _group_by_role(named: Iterator[tuple[str, Path]]) -> Stems:
    """Group a song's files into stems by the instrument in their names.

    Two guitars become one stem, or else a question about "another stem" could offer the same instrument.
    """
    stems: Stems = defaultdict(list)
    for name, file in named:
        stems["_".join(_words(name)) or file.stem].append(file)
    return dict(stems)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _tags(data: dict[str, Any], title: str) -> dict[str, str | None]:
    found = {"artist": data.get("artist"), "title": data.get(title), "genre": data.get("genre")}
    return {name: str(value) if value else None for name, value in found.items()}
