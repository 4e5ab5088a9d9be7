"""This module finds the encoding of users' files and of the tags in their audio, with chardet."""

import io
import re
from collections.abc import Mapping
from itertools import islice

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
WESTERN = "cp1252"
# These are the other code pages that chardet may choose, each only for a text with bytes that are typical of it.
LATIN_PAGES = {
    "cp1250": rb"[\x8d\x8f\x9c\x9d\x9f\xa3\xaf\xb3\xb9\xba\xbe\xbf\xc8\xe6\xe8\xea\xec\xf0-\xf2\xf5\xf8\xf9\xfb]",
    "mac-roman": rb"[\x81-\x83\x87-\x8b\x8d-\x90\x98\x9a\x9b\x9d-\x9f]|[a-z][\x96\x97\xa7\xd0\xd1\xd3\xd5]",
}
# Russian, Chinese, Japanese and Korean come in runs of such bytes, and accented Latin letters do not.
OTHER_PAGES = dict.fromkeys(("cp1251", "gb18030", "cp932", "cp949"), rb"[\x80-\xff]{3}")
OTHER_PAGES["cp932"] += rb"|(?:[\x82\x83][@-\xf1]){2}"  # The second byte of a kana is often ASCII.
# A tag is too short to tell one Latin code page from another, or Chinese from Korean that is not all Hangul.
TAG_PAGES = OTHER_PAGES | {"cp949": rb"\A(?=.*[\x80-\xff]{3})(?:[\x00-\x7f]|[\x81-\xc8].)*+\Z"}
CODE_PAGES = (WESTERN, *LATIN_PAGES, *OTHER_PAGES)
# A few accents fit several code pages, and most such files are Western. Without this factor on its score, chardet
# misread 34 of 300 Western manifests that each held two words such as "Mylène". With it, it misread 3.
WESTERN_WEIGHT = 2.5
MAX_LINES_SAMPLED = 2_000
_WORD = re.compile(rb"[0-9@-\xff]+")  # The second byte of a Chinese or Japanese character can be any of these.


def unicode_encoding(data: bytes) -> str | None:
    """Return the form of Unicode that the bytes are in, or None if they are text in a code page.

    Bytes that do not look like text count as UTF-8.
    """
    import chardet

    among = (*UNICODE, WESTERN)
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=among, compat_names=False)["encoding"]
    return None if found == WESTERN else found or "utf-8"


def code_page(data: bytes, pages: Mapping[str, bytes] = LATIN_PAGES | OTHER_PAGES) -> str:
    """Return the code page that most likely wrote the bytes: Windows-1252, or one of `pages`.

    Only the words beyond ASCII are judged, because a table's English would drown out a few Russian names.
    """
    sample = b" %b " % b" ".join(legacy_words(data))
    among = [WESTERN, *(page for page, typical in pages.items() if re.search(typical, sample))]
    if len(among) == 1:
        return WESTERN
    import chardet

    found = chardet.detect_all(sample, ignore_threshold=True, include_encodings=among, compat_names=False)
    best = max(found, key=lambda own: own["confidence"] * (WESTERN_WEIGHT if own["encoding"] == WESTERN else 1))
    return best["encoding"] or WESTERN


def legacy_words(data: bytes) -> list[bytes]:
    """Return the distinct words that are not ASCII, from the first lines that have any."""
    lines = islice((line for line in io.BytesIO(data) if not line.isascii()), MAX_LINES_SAMPLED)
    return list(dict.fromkeys(word[0] for line in lines for word in _WORD.finditer(line) if not word[0].isascii()))
