"""This module reads the ways in which a table can name a track: with a suffix, as an address, or as a number."""

import re
import unicodedata
from pathlib import PurePosixPath
from urllib.parse import unquote

from mtqa.schemas.audio_formats import SUFFIXES


def without_suffix(name: str) -> str:
    """Return a name without its audio suffix. Any other ending stays, since a track's name may hold a full stop."""
    return name.rpartition(".")[0] if name.lower().endswith(SUFFIXES) else name


def plain_id(name: str) -> str:
    """Return a numeric id in plain digits, without the ".0" that pandas adds in a column that has an empty cell."""
    return unicodedata.normalize("NFKC", found[1]) if (found := re.fullmatch(r"(\d+)(?:\.0)?", name)) else name


def plain_path(name: str) -> str:
    """Return the path that a player or a program means by a `file:` address, a name with %20, or an id like 101.0."""
    path = re.sub(r"(?i)\Afile:(//(localhost)?(?=/)|//(?=[a-z]:))?(/(?=[a-z]:))?", "", name)
    return plain_id(unquote(path))


def track_spellings(name: str) -> list[str]:
    """Return the ids or bare file names that a table's name for a track may stand for, most exact first."""
    names = dict.fromkeys((name, plain_path(name)))
    stems = (PurePosixPath(own.replace("\\", "/")).stem if own.lower().endswith(SUFFIXES) else own for own in names)
    return list(dict.fromkeys((name, *stems)))
