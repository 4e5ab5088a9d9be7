"""This module takes a track's genre from its folder, in a library that is sorted into folders by genre, as GTZAN is."""

from collections import defaultdict
from pathlib import Path

from mtqa.formats.spreadsheets import letters
from mtqa.libraries.jamendo_names import GENRES as JAMENDO_GENRES
from mtqa.libraries.source import Context
from mtqa.schemas.options import LIBRARIES_READER
from mtqa.schemas.tracks import Entry

# Each genre is written without spaces and punctuation, so that "Hip-Hop" and "R&B" are among them.
GENRES = JAMENDO_GENRES | frozenset(
    """
    afrobeat americana bachata ballad baroque bebop bluegrass blackmetal bollywood cajun carnatic chacha chachacha
    chiptune cumbia dancehall deathmetal dnb doommetal drill drumandbass drumbass electro emo fado flamenco foxtrot
    garage gospel grime hardcore heavymetal hindustani indiepop indierock instrumental international jazzblues jive
    jpop jungle klezmer kpop lofi merengue motown mpb noise oldtimehistoric opera polka postpunk progressiverock
    psytrance punk quickstep randb rb ragtime reggaeton rhythmandblues rockabilly rockandroll rockpop rockroll rumba
    salsa samba schlager shoegaze ska soulrnb synthwave tango trap vaporwave viennesewaltz waltz worldmusic zouk
    """.split()  # noqa: SIM905
)
MAX_NAMES_SHOWN = 5


def with_folder_genres(root: Path, entries: list[Entry], context: Context) -> list[Entry]:
    """Give each file without a genre that of its nearest folder below `root` that is named after one.

    A folder counts if more than half of the folders beside it do, and at least two, so that an album called "Swing"
    gives no genre.
    """
    siblings: dict[Path, set[Path]] = defaultdict(set)
    chains = {folder: _up_to(root, folder) for folder in {entry.path.parent for entry in entries}}
    for folder in {folder for chain in chains.values() for folder in chain}:
        siblings[folder.parent].add(folder)
    named: set[Path] = set()
    unknown: set[Path] = set()
    for folders in siblings.values():
        known = {folder for folder in folders if letters(folder.name) in GENRES}
        if len(known) >= 2 and 2 * len(known) > len(folders):
            named |= known
            unknown |= folders - known
    genres = {start: next((own.name for own in chain if own in named), None) for start, chain in chains.items()}
    if not any(genres[entry.path.parent] and not entry.genre for entry in entries):
        return entries
    names = ", ".join(sorted({folder.name for folder in unknown})[:MAX_NAMES_SHOWN])
    others = f" Folders that are not known as genres: {len(unknown):,} ({names})." * bool(unknown)
    context.say(f"{root}: its folders are named after genres, and give one to each file that has none.{others}")
    return [_with_genre(entry, genres[entry.path.parent]) for entry in entries]


def _up_to(root: Path, folder: Path) -> list[Path]:
    """Return a folder and those above it, nearest first, as far as they are inside `root`."""
    return [folder, *folder.parents][: len(folder.parts) - len(root.parts)]


def _with_genre(entry: Entry, genre: str | None) -> Entry:
    if entry.genre or not genre:
        return entry
    return entry.model_copy(update={"genre": genre, "is_genre_from_folder": True}).inferred_by(
        LIBRARIES_READER, "genre"
    )
