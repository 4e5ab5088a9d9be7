"""This module finds the encoding of users' files and of the tags in their audio, with chardet."""

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
# What Windows saves in the West, Russia, China, Japan and Korea. Other Latin code pages are left out: given
# Windows-1250, chardet misread 11 of 34 English manifests that each held one name such as "Røyksopp".
CODE_PAGES = ("cp1252", "cp1251", "gb18030", "cp932", "cp949")
# A tag is too short to tell code pages apart: given all five, chardet took 8 of 40 tags such as "Música" for Russian.
TAG_ENCODINGS = ("ascii", "utf-8", "cp1252")


def detect_encoding(data: bytes, among: tuple[str, ...] = UNICODE + CODE_PAGES) -> str:
    """Return the name of the codec that most likely wrote the bytes, or "utf-8" if they do not look like text."""
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=among, compat_names=False)
    return found["encoding"] or "utf-8"
