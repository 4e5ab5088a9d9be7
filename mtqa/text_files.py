"""This module reads the text in users' files, whatever program saved them."""

import codecs
import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mtqa.charsets import WESTERN, code_page, legacy_words, unicode_encoding
from mtqa.errors import InputError

MOST_BYTES = 10**9  # FMA's table of 106,574 tracks has 260 MB
MAX_EXAMPLE_LENGTH = 30
# These bytes are accented letters and punctuation in UTF-8, and are unlikely in Windows-1252.
_UTF8_LETTER = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|\xe2[\x80-\x99][\x80-\xbf]")
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how xlsx (zip) and xls files begin

Say = Callable[[str], None]


def read_bytes(file: Path, most_bytes: int = MOST_BYTES) -> bytes:
    """Return a file's bytes. Raise InputError if it cannot be read, or is larger than `most_bytes`."""
    try:
        with file.open("rb") as opened:
            size = os.fstat(opened.fileno()).st_size  # 0 for a pipe
            data = b"" if size > most_bytes else opened.read(size or most_bytes + 1)
    except OSError as error:
        raise InputError(f"{file}: cannot be read: {error.strerror}.") from error
    if max(size, len(data)) > most_bytes:
        raise InputError(f"{file}: the file is over {most_bytes // 10**6:,} MB, which is the limit. Split it.")
    return data


def read_text(file: Path, say: Say | None = None, encoding: str | None = None) -> str:
    """Return a text file's contents with Unix line ends. `say` and `encoding` are as for `decoded`."""
    return decoded(file, read_bytes(file), say, encoding)


def decoded(file: Path | str, data: bytes, say: Say | None = None, encoding: str | None = None) -> str:
    """Return the text in a file's bytes, with Unix line ends. Raise InputError if they are empty or are not text.

    Text that is not Unicode is read in `encoding`, or else in the likeliest code page, and the user is told which. A
    command that has the flag --encoding gives `say` for that message. For the others, it is logged as a warning.
    """
    if data.startswith(_WORKBOOKS):
        raise InputError(f"{file}: this is a workbook or an archive. Save the sheet as CSV.")
    unicode = unicode_encoding(data)
    taken = unicode or encoding or code_page(data)
    advice = "save it as UTF-8" + ", or name its encoding with --encoding" * bool(say)
    try:
        if not (unicode or encoding) and _is_partly_utf8(data, taken):
            data.decode()  # refuses the mix, and finds the line where it stops being UTF-8
        text = data.decode(taken)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        cause = f"not {taken}" if taken == encoding else "not UTF-8, and not all in one other encoding"
        raise InputError(f"{file}, line {line}: {cause}. {advice[0].upper()}{advice[1:]}.") from error
    if not unicode:
        example = max(legacy_words(data)[:20], key=len, default=b"").decode(taken, "replace")[:MAX_EXAMPLE_LENGTH]
        message = f"{file} is not UTF-8, and is read as {taken}, as in {example!r}."
        (say or logging.getLogger("mtqa").warning)(message if encoding else f"{message} If that is wrong, {advice}.")
    del data
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{file}, line {line}: holds a NUL character. Remove it, or save the file as UTF-8.")
    if not text or text.isspace():
        raise InputError(f"{file}: the file is empty.")
    if "\r\r" in text:
        text = re.sub(r"(?<!\r)\r++\n", "\n", text)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _is_partly_utf8(data: bytes, page: str) -> bool:
    """Return whether a file that is not valid UTF-8 holds UTF-8 text all the same, which a code page would garble."""
    text = data.decode(errors="replace")
    invalid = text.count("\ufffd")
    valid = len(text) - len(text.encode("ascii", "ignore")) - invalid  # characters beyond ASCII
    return valid >= invalid or (page == WESTERN and bool(_UTF8_LETTER.search(data)))


def first_lines(file: Path) -> list[str]:
    """Return the lines in a file's first 8 kB, to tell what kind of file it is. An unreadable file has none."""
    start = b""
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as opened:
                start = opened.read(8192)
    return start.decode(unicode_encoding(start) or WESTERN, errors="ignore").splitlines()


def codec_named(name: str) -> str:
    """Return Python's name for the encoding that a user gave to --encoding, or raise InputError."""
    with suppress(LookupError, ValueError):
        codec = codecs.lookup(re.sub(r"(?i)\Awindows[ _-]?(?=\d)", "cp", name.strip())).name
        if "path".encode(codec).decode(codec) and codec not in ("idna", "punycode") and "escape" not in codec:
            return codec
    raise InputError(
        f"--encoding {name!r} is not an encoding of text. Try one such as cp1250, cp1251, gbk or macroman."
    )
