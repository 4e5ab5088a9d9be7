"""This module copies a file's audio without its tags and cover art, which give the title and the genre away.

Nothing is encoded again, so a copy decodes to the samples of its source. MP3 and FLAC are cut as bytes, because
FFmpeg's muxers would change where an MP3 starts, and would take a tag at the end of a file for audio.
"""

import io
import mmap
import re
import struct
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

import av
from av.audio.stream import AudioStream
from av.container import InputContainer

from mtqa.audio.decode import BRIEF_PROBE, open_audio
from mtqa.errors import AudioError

COPIER = "copy without tags v1"  # raise the version whenever a copy's bytes can change, so that exports copy again
ID3V1_BYTES, ID3V2_HEADER_BYTES, APE_FOOTER_BYTES = 128, 10, 32
TAIL_BYTES = 6_000  # enough for any tag that does not state its size
FLAC_START_BYTES = 42  # "fLaC", and then STREAMINFO, which is the one block of metadata that a decoder needs
WAV_FORMAT_END, MAX_PLAIN_RATE = 36, 48_000
MUXERS = {"mov": "mp4"}  # by the demuxer's name, where the two differ
_ID3V2 = re.compile(rb"ID3[\x02-\x04]\x00[\x00-\xf0][\x00-\x7f]{4}")
_INNER_ID3V2 = re.compile(_ID3V2.pattern + rb"[A-Z]{2}[A-Z\d]")  # with its first frame's name, so that audio never fits
_LAST_ID3V1 = re.compile(rb"(?:TAG\+.{223})?(?<!APE)TAG.{125}[\0\r\n]*\Z", re.DOTALL)  # with any extension or padding
_LAST_LYRICS3V1 = re.compile(rb"LYRICSBEGIN.*LYRICSEND\Z", re.DOTALL)
_PLAIN_WAV = re.compile(rb"RIFF.{4}WAVEfmt \x10\0\0\0\x01\0[\x01\x02]\0.{10}\x10\0", re.DOTALL)  # mono or stereo PCM
_FIRST_OGG_PAGE = re.compile(rb"OggS\x00\x02\x00{8}")


def copy_without_tags(source: Path, target: Path) -> None:
    """Copy a file's audio in its own format. Raise AudioError if the source cannot be read or copied."""
    with open_audio(source, **BRIEF_PROBE) as (container, _):  # More would only tell the codec.
        kind = container.format.name.partition(",")[0]
    with source.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as data:
        try:
            if kind in ("mp3", "aac", "flac"):
                with target.open("wb") as out:
                    (_copy_flac if kind == "flac" else _copy_frames)(data, out)
            elif kind == "ogg":
                with target.open("wb") as out:
                    _copy_ogg(data, out)
            elif kind == "wav" and (found := _plain_samples(data)):
                with target.open("wb") as out:
                    _copy_wav(data, *found, out)
            else:
                with av.open(opened, "r", kind) as container, target.open("w+b") as out:
                    _remux(container, out, MUXERS.get(kind, kind))
        except (av.FFmpegError, ValueError, IndexError) as error:
            if isinstance(error, OSError):  # The disk is at fault, and not the source.
                raise
            raise AudioError("it is damaged, so it cannot be copied without its tags") from error


def _copy_frames(data: mmap.mmap, out: BinaryIO) -> None:
    """Copy the frames of an MP3 or AAC stream. The inner tags of joined files are emptied, so that no sample moves."""
    start, end = _between_tags(data)
    while found := _INNER_ID3V2.search(data, start, end):
        tag, content = found.start(), found.start() + ID3V2_HEADER_BYTES
        has_id3v1 = tag - start >= ID3V1_BYTES and data[tag - ID3V1_BYTES : tag].startswith(b"TAG")
        emptied = (ID3V1_BYTES - len(b"TAG")) * has_id3v1
        out.write(data[start : tag - emptied] + bytes(emptied) + data[tag:content])
        start = min(tag + _id3v2_size(data[tag:content]), end)
        out.write(bytes(start - content))
    _copy_range(data, start, end, out)


def _copy_flac(data: mmap.mmap, out: BinaryIO) -> None:
    start, end = _between_tags(data)
    first, at, is_last = bytearray(data[start : start + FLAC_START_BYTES]), start + 4, False
    while not is_last:  # A block's header has a bit that marks the last block, and then the block's length.
        is_last, at = bool(data[at] & 0x80), at + 4 + int.from_bytes(data[at + 1 : at + 4])
    first[4] |= 0x80
    out.write(first)
    _copy_range(data, at, end, out)


def _plain_samples(data: mmap.mmap) -> tuple[int, int] | None:
    """Return where the samples of an undamaged 16-bit WAV file start and end, if FFmpeg would write it a plain header.

    Copying them as bytes gives the same file as FFmpeg's muxer does, in a twentieth of the time.
    """
    if not _PLAIN_WAV.match(data):
        return None
    channels, rate, per_second, frame_bytes = struct.unpack_from("<HIIH", data, 22)
    at = WAV_FORMAT_END
    while (header := data[at : at + 8])[:4] != b"data" and len(header) == 8:
        at += 8 + (size := int.from_bytes(header[4:], "little")) + size % 2
    start, size = at + 8, int.from_bytes(header[4:], "little")
    is_plain = rate <= MAX_PLAIN_RATE and (per_second, frame_bytes) == (2 * channels * rate, 2 * channels)
    return (start, start + size) if is_plain and 0 < size <= len(data) - start and not size % frame_bytes else None


def _copy_wav(data: mmap.mmap, start: int, end: int, out: BinaryIO) -> None:
    sizes = (size.to_bytes(4, "little") for size in (WAV_FORMAT_END + end - start, end - start))
    out.write(b"RIFF" + next(sizes) + data[8:WAV_FORMAT_END] + b"data" + next(sizes))
    _copy_range(data, start, end, out)


def _copy_range(data: mmap.mmap, start: int, end: int, out: BinaryIO) -> None:
    with memoryview(data) as whole, whole[start:end] as part:
        out.write(part)


def _between_tags(data: mmap.mmap) -> tuple[int, int]:
    """Return where a file's audio starts and ends, after any ID3v2 tags and before any ID3, APE and Lyrics3 tags."""
    start, end = 0, len(data)
    while found := _ID3V2.match(data, start):
        start += _id3v2_size(found[0])
    while 0 < (size := _size_of_last_tag(data[max(end - TAIL_BYTES, start) : end])) < end - start:
        end -= size
    return start, end


def _id3v2_size(header: bytes) -> int:
    """Return a whole tag's size from its header or footer, whose last four bytes each hold seven bits of it."""
    content = sum(byte << 7 * place for place, byte in enumerate(reversed(header[6:ID3V2_HEADER_BYTES])))
    return content + ID3V2_HEADER_BYTES * (2 if header[5] & 0x10 else 1)


def _size_of_last_tag(tail: bytes) -> int:
    """Return the size of the tag with which a file ends, given the file's last bytes, or 0 if there is none."""
    if (footer := tail[-APE_FOOTER_BYTES:]).startswith(b"APETAGEX"):
        return int.from_bytes(footer[12:16], "little") + APE_FOOTER_BYTES * bool(footer[23] & 0x80)
    if lyrics := re.search(rb"(\d{6})LYRICS200\Z", tail):
        return int(lyrics[1]) + len(lyrics[0])
    if (footer := tail[-ID3V2_HEADER_BYTES:]).startswith(b"3DI\x04"):
        return _id3v2_size(footer)
    return len(found[0]) if (found := _LAST_ID3V1.search(tail) or _LAST_LYRICS3V1.search(tail)) else 0


def _copy_ogg(data: mmap.mmap, out: BinaryIO) -> None:
    """Copy each link of a chained Ogg file by itself, since each has its own headers and its own tags."""
    for serial, (start, end) in enumerate(pairwise([*_link_starts(data), len(data)])):
        try:
            with av.open(io.BytesIO(data[start:end]), "r", "ogg") as link:
                _remux(link, out, "ogg", serial_offset=str(serial))
        except (av.FFmpegError, IndexError) as error:
            # The recording of a stream may stop within the headers of its last link, which then has no audio.
            if isinstance(error, OSError) or not serial or end < len(data):
                raise


def _link_starts(data: mmap.mmap) -> Iterator[int]:
    """Yield where each link of an Ogg file starts. One with several streams starts with the first page of each."""
    last = None
    for found in _FIRST_OGG_PAGE.finditer(data):
        if last is None or data.find(b"OggS", last + 1, found.start()) >= 0:
            yield found.start()
        last = found.start()


def _remux(container: InputContainer, out: BinaryIO, muxer: str, **options: str) -> None:
    """Put the packets of a container's first audio stream into a new container, which names no encoder either."""
    stream: AudioStream = container.streams.audio[0]
    # iTunes states the encoder's delay in a tag. With times before zero, the muxer states it in an edit list instead.
    delay = (stream.start_time or 0) * (muxer == "mp4" and "iTunSMPB" in container.metadata)
    end = (stream.start_time or 0) + (stream.duration or 0)
    with av.open(out, "w", muxer, options={"fflags": "bitexact", **options}) as target:
        copy, last = target.add_stream_from_template(stream, opaque=True), None
        for packet in container.demux(stream):
            if not packet.size:
                continue
            # An Ogg file ends where its last packet does, so that packet's duration must leave out the padding.
            if muxer == "ogg" and packet.has_sidedata("skip_samples") and (left := end - (packet.pts or 0)) > 0:
                packet.duration = min(packet.duration or left, left)
            if packet.dts is not None:  # A muxer refuses times that go back, as they may after a damaged page.
                last = packet.dts - delay if last is None else max(packet.dts - delay, last + 1)
                packet.pts = packet.dts = last
            packet.stream = copy
            target.mux(packet)
