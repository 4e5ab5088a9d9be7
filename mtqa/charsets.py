"""This module finds the encoding of users' files and of the tags in their audio, with chardet."""

import io
import re
from itertools import islice

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
WESTERN = "cp1252"
LATIN_PAGES = (WESTERN, "cp1250", "mac-roman")
OTHER_PAGES = ("cp1251", "gb18030", "cp932", "cp949")  # what Windows saves in Russia, China, Japan and Korea
CODE_PAGES = LATIN_PAGES + OTHER_PAGES
# A few accents fit several code pages, and most such files are Western. Without this factor on its score, chardet
# misread one in six Western manifests that each held ten names such as "Mylène".
WESTERN_WEIGHT = 2.5
MAX_LINES_SAMPLED = 2_000
_WORD = re.compile(rb"[0-9@-\xff]+")  # The second byte of a Chinese or Japanese character can be any of these.
_NOT_LATIN = re.compile(rb"[\x80-\xff]{3}")  # In Latin letters, three accents hardly ever follow each other.


def unicode_encoding(data: bytes) -> str | None:
    """Return the form of Unicode that the bytes are in, or None if they are text in a code page.

    Bytes that do not look like text count as UTF-8.
    """
    import chardet

    among = (*UNICODE, WESTERN)
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=among, compat_names=False)["encoding"]
    return None if found == WESTERN else found or "utf-8"


def code_page(data: bytes, latin_pages: tuple[str, ...] = LATIN_PAGES) -> str:
    """Return the code page that most likely wrote the bytes.

    Only the words beyond ASCII are judged, because a table's English would drown out a few Russian names.
    """
    sample = b" %b " % b" ".join(legacy_words(data))
    among = latin_pages + OTHER_PAGES * bool(_NOT_LATIN.search(sample))
    if len(among) == 1:
        return among[0]
    import chardet

    found = chardet.detect_all(sample, ignore_threshold=True, include_encodings=among, compat_names=False)
    best = max(found, key=lambda own: own["confidence"] * (WESTERN_WEIGHT if own["encoding"] == WESTERN else 1))
    return best["encoding"] or WESTERN


def legacy_words(data: bytes) -> list[bytes]:
    """Return the distinct words that are not ASCII, from the first lines that have any."""
    lines = islice((line for line in io.BytesIO(data) if not line.isascii()), MAX_LINES_SAMPLED)
    return list(dict.fromkeys(word[0] for line in lines for word in _WORD.finditer(line) if not word[0].isascii()))
