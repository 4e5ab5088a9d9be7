"""This module takes a genre and a title from the file names of Jamendo-QA, which have the form `genre_Title`."""

import re
from pathlib import Path

from mtqa.formats.suffixes import without_suffix
from mtqa.libraries.source import Context
from mtqa.schemas.tracks import Entry

NAME = "Jamendo-QA"
# Jamendo's genres, as MTG-Jamendo lists them. They serve only to tell its names from others, such as take_1.wav.
GENRES = frozenset(
    """
    60s 70s 80s 90s acidjazz alternative alternativerock ambient atmospheric blues bluesrock bossanova breakbeat
    celtic chanson chillout choir classical classicrock club contemporary country dance darkambient darkwave
    deephouse disco downtempo drumnbass dub dubstep easylistening edm electronic electronica electropop ethno
    eurodance experimental folk funk fusion groove grunge hard hardrock hiphop house idm improvisation indie
    industrial instrumentalpop instrumentalrock jazz jazzfusion latin lounge medieval metal minimal newage newwave
    orchestral pop popfolk poprock postrock progressive psychedelic punkrock rap reggae rnb rock rocknroll
    singersongwriter soul soundtrack swing symphonic synthpop techno trance triphop world worldfusion
    """.split()  # noqa: SIM905
)
# The instruments, moods and themes that begin Jamendo-QA's other names.
OTHER_TAGS = frozenset(
    """
    accordion bass bongo children christmas clavier dark drums electricguitar emotional energetic epic film flute
    guitar happy horn inspiring joyful keyboard love melancholic motivational percussion piano relaxing romantic sad
    saxophone scifi sport strings synthesizer trailer violin
    """.split()  # noqa: SIM905
)
# Stems and takes begin with those words too, as in bass_01, guitar_Take2, drums_OH or piano_left_mic.
_NO_TITLE = re.compile(r"[a-z\d].*|.{1,2}|.*_.*|(?i:take|track|stem|loop|part|mic|sample)\W*\d*")
NAMES_READER = 2  # the first READER (see schemas/options.py) that knew OTHER_TAGS


def are_jamendo_files(files: list[Path]) -> bool:
    """Return whether over two thirds of the files are named as in Jamendo-QA, as in `rock_Title.wav`.

    Such a name begins with a known genre, instrument or mood. If enough do, the other names are trusted to begin with a
    genre too.
    """
    return 3 * sum(map(_is_jamendo_name, files)) > 2 * len(files)


def _is_jamendo_name(file: Path) -> bool:
    tag, title = _split_name(file)
    return file.suffix == ".wav" and (tag in GENRES or (tag in OTHER_TAGS and not _NO_TITLE.fullmatch(title)))


def tag_by_name(entry: Entry) -> Entry:
    """Return a library's listed file marked as from Jamendo-QA, with any missing genre or title taken from its name."""
    genre, title = _split_name(entry.path)
    if genre and (not entry.genre or entry.is_genre_from_folder):
        entry = entry.model_copy(update={"genre": genre, "is_genre_from_folder": False})
        entry = entry.inferred_by(NAMES_READER, "genre")
    return entry.model_copy(update={"title": entry.title or title or None, "library": NAME})


def with_genres(entries: list[Entry], context: Context) -> list[Entry]:
    """Fill in a manifest's missing genres from the file names, if the files are named as in Jamendo-QA.

    A table of captions for Jamendo-QA's files is such a manifest.
    """
    if all(entry.genre for entry in entries) or not are_jamendo_files([entry.path for entry in entries]):
        return entries
    context.say("The files are named as in Jamendo-QA, so a missing genre is taken from the name.")
    return list(map(tag_by_name, entries))


def genres_in_names(names: list[str]) -> dict[str, str]:
    """Return the genre with which each of a benchmark's names of tracks begins, if they are named as in Jamendo-QA."""
    files = {name: Path(f"{without_suffix(name)}.wav") for name in names}
    genres = {name: _split_name(file)[0] for name, file in files.items()}
    return {name: genre for name, genre in genres.items() if genre} if are_jamendo_files([*files.values()]) else {}


def _split_name(file: Path) -> tuple[str, str]:
    genre, _, title = file.stem.partition("_")
    return (genre, title) if title else ("", "")
