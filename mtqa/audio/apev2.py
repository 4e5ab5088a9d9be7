"""This module reads APEv2 tags. FFmpeg ignores them in an MP3, and elsewhere gives only the first of several values."""

import os
import struct
from pathlib import Path

FOOTER = struct.Struct("<8s4xII12x")  # "APETAGEX", the size of the items and the footer, and the number of items
ITEM = struct.Struct("<II")  # the size of the value, and flags. The key, a NUL and the value follow.
IS_NOT_TEXT = 0b110  # in an item's flags
TAIL_BYTES = 6_000  # The footer may be followed by ID3v1 and Lyrics3 tags.
MAX_KEY_BYTES, MAX_VALUE_BYTES, MAX_ITEMS = 255, 100_000, 1_000


def read_apev2(path: Path) -> dict[str, list[bytes]]:
    """Return the values of a file's text items by their lower-case keys. A damaged tag gives those before the fault."""
    items: dict[str, list[bytes]] = {}
    with path.open("rb") as file:
        start = file.seek(max(file.seek(0, os.SEEK_END) - TAIL_BYTES, 0))
        at = (tail := file.read()).rfind(b"APETAGEX")
        if not 0 <= at <= len(tail) - FOOTER.size:
            return items
        _, size, count = FOOTER.unpack_from(tail, at)
        end = start + at
        position = end + FOOTER.size - size
        while 0 <= position < end - ITEM.size and (count := min(count, MAX_ITEMS) - 1) >= 0:
            file.seek(position)
            length, flags = ITEM.unpack(file.read(ITEM.size))
            key = file.read(MAX_KEY_BYTES + 1).partition(b"\0")[0]
            position = file.seek(position + ITEM.size + len(key) + 1) + length
            if position <= end and length <= MAX_VALUE_BYTES and not flags & IS_NOT_TEXT:
                items[key.decode("ascii", "replace").lower()] = file.read(length).split(b"\0")
    return items
