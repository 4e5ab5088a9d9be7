"""This module reads audio files with PyAV, which bundles FFmpeg."""

import hashlib
import io
import wave
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import av
import numpy as np
from av.audio.frame import AudioFrame
from av.audio.stream import AudioStream
from av.container import InputContainer
from numpy.typing import NDArray

from mtqa.audio.mix import Mix, mix_down
from mtqa.audio.tags import read_tags
from mtqa.errors import AudioError
from mtqa.schemas.audio_formats import DEMUXERS, LOSSLESS_DEMUXERS
from mtqa.schemas.base import Record
from mtqa.schemas.tracks import Identity

Samples = NDArray[np.float32]

RATE = 16_000  # Hz: the sample rate that the audio models under test hear
IDENTIFIER = "identify v2"  # the cache name of `identify`; raise it whenever a result can change
LENGTH = "length v1"  # the cache name of `length_of`
MAX_HOURS = 4  # Jamendo-QA's longest track has 34 minutes; measuring 4 hours takes about 2 GB
TOO_LONG = f"too long: a track may last {MAX_HOURS} hours at most"
NO_AUDIO = "unreadable: the file holds no audio that can be decoded"
LOSSLESS = ("pcm_", "flac", "alac")
# A file must decode to this share of the length in its header. The margin is wide because an MP3 header without a
# frame count only estimates the length.
MIN_DECODED_SHARE = 0.5
# FFmpeg searches a WAV file's samples for a compressed stream, as on DTS discs. That takes most of a short clip's time,
# and is left out for mono files, since such streams are carried in two channels.
BRIEF_PROBE = {"max_probe_packets": "1"}


@contextmanager
def open_audio(path: Path, **options: str) -> Iterator[tuple[InputContainer, AudioStream]]:
    """Open a file, and yield its container and first audio stream. Any failure to read it becomes an AudioError.

    `options` are those of FFmpeg's demuxers.
    """
    try:
        if path.stat().st_size == 0:  # also true of pipes and devices, which could block for ever
            raise AudioError("unreadable: the file is empty")
        options |= BRIEF_PROBE if _is_mono_wav(path) else {}
        options["format_whitelist"] = ",".join(DEMUXERS)
        with av.open(f"file:{path}", container_options=options) as container:
            if not container.streams.audio or container.streams.audio[0].codec_context is None:
                raise AudioError(NO_AUDIO)
            yield container, container.streams.audio[0]
    except (av.FFmpegError, OSError) as error:
        is_damaged = not isinstance(error, OSError | MemoryError)
        raise AudioError(
            f"unreadable: {'not audio, or damaged' if is_damaged else error.strerror}", is_damaged
        ) from error


def _is_mono_wav(path: Path) -> bool:
    with suppress(wave.Error, EOFError, RuntimeError), wave.open(str(path)) as file:
        return bool(file.getnchannels() == 1)
    return False


def audio_demuxer(path: Path) -> str | None:
    """Return the name of FFmpeg's demuxer for a file if it finds audio there, in whatever format, or else None.

    FFmpeg is given the open file and no protocol, so that a playlist cannot make it open anything else.
    """
    with suppress(av.FFmpegError, OSError, ValueError):
        if path.is_file():
            options = {"protocol_whitelist": "none"}
            with path.open("rb") as file, av.open(file, container_options=options) as container:
                if any(stream.codec_context and stream.codec_context.sample_rate for stream in container.streams.audio):
                    return str(container.format.name).partition(",")[0]
    return None


def frames(container: InputContainer, stream: AudioStream) -> Iterator[AudioFrame]:
    """Yield a stream's decoded frames, and skip the packets that cannot be decoded."""
    for packet in container.demux(stream):
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            continue  # as players do; real MP3s often have one bad frame


def identify(path: Path) -> Identity:
    """Return a file's tags, and a hash of its audio alone, which identifies the track whatever its tags.

    Lossless audio is hashed as samples, so a WAV and its FLAC are one track. Lossy audio is hashed as stored, because
    its decoded samples differ between processors and FFmpeg versions, and a changed id would make the user pay again
    for the track's model calls.
    """
    with open_audio(path) as (container, stream):
        if (container.duration or 0) / av.time_base > MAX_HOURS * 3600:
            raise AudioError(TOO_LONG)
        # Ogg keeps tags on the stream, the other formats on the container.
        tags, legacy, corrected = read_tags(path, stream.metadata | container.metadata)
        codec = stream.codec_context
        lossless = codec.name.startswith(LOSSLESS) or container.format.name in LOSSLESS_DEMUXERS
        digest = hashlib.sha256(f"{codec.sample_rate} Hz, {codec.layout.nb_channels} channels".encode())
        size = 0
        for chunk in _interleaved_samples(container, stream) if lossless else _packets(container, stream):
            digest.update(chunk)
            size += len(chunk)
        if not size:
            raise AudioError(NO_AUDIO)
        return Identity(audio_hash=digest.hexdigest(), tags=tags, legacy=legacy, corrected=corrected)


def _interleaved_samples(container: InputContainer, stream: AudioStream) -> Iterator[bytes]:
    for frame in frames(container, stream):
        samples = frame.to_ndarray()
        yield (samples.T if frame.format.is_planar else samples).tobytes()


def _packets(container: InputContainer, stream: AudioStream) -> Iterator[bytes]:
    is_mp3 = stream.codec_context.name.startswith("mp3")
    for packet in container.demux(stream):
        data = bytes(packet)
        yield _without_trailing_tag(data) if is_mp3 else data


def _without_trailing_tag(packet: bytes) -> bytes:
    """Remove an ID3v1 or APE tag from an MP3 packet, so that editing tags does not change the audio's hash.

    FFmpeg passes a tag at the end of a file on as if it were audio, unless the tag stands alone.
    """
    if not packet.startswith(b"\xff"):
        return b""
    if packet[-128:-125] == b"TAG":
        packet = packet[:-128]
    return packet.partition(b"APETAGEX")[0]


def load(path: Path, rate: int = RATE) -> Samples:
    """Decode a file to mono samples at `rate`. Raise AudioError if the file is too long, cut off or damaged."""
    return load_mix(path, rate).samples


def load_mix(path: Path, rate: int = RATE, on_block: Callable[[AudioFrame], None] = lambda _: None) -> Mix:
    """Decode a file as `load` does, and give `on_block` each block of its channels before they are mixed."""
    mix = mix_down(partial(_all_frames, path), rate, on_block)
    if not np.isfinite(mix.samples.sum(dtype=np.float64)):
        raise AudioError("unreadable: some samples are not numbers")
    return mix


@contextmanager
def _all_frames(path: Path) -> Iterator[Iterator[AudioFrame]]:
    """Give the `with` block a file's frames, and then raise AudioError if they were far fewer than it states."""
    decoded = 0.0

    def counted(found: Iterator[AudioFrame]) -> Iterator[AudioFrame]:
        nonlocal decoded
        for frame in found:
            decoded += frame.samples / frame.sample_rate
            if decoded > MAX_HOURS * 3600:  # the header may understate the length
                raise AudioError(TOO_LONG)
            yield frame

    with open_audio(path) as (container, stream):
        yield counted(frames(container, stream))
        stated = (container.duration or 0) / av.time_base
        estimated = container.format.name in ("mp3", "aac") and not stream.start_time
    if not decoded:
        raise AudioError(NO_AUDIO)
    if decoded < MIN_DECODED_SHARE * stated and not estimated:
        raise AudioError(f"unreadable: cut off or damaged, only {decoded:.1f} s of {stated:.1f} s can be decoded")


class Length(Record):
    """This record holds a file's duration, so that it can be cached."""

    seconds: float


def length_of(path: Path) -> Length:
    """Measure a file's duration by decoding it, since its header may only estimate that."""
    return Length(seconds=round(len(load(path)) / RATE, 3))


def stored_seconds(path: Path) -> float:
    """Return a file's duration as the sum of its packets', which needs no decoding and is right within 0.1 s."""
    with open_audio(path) as (container, stream):
        return float(sum(packet.duration or 0 for packet in container.demux(stream)) * (stream.time_base or 0))


def native_rate(path: Path) -> int:
    """Return the sample rate at which a file is stored, in Hz."""
    with open_audio(path) as (_, stream):
        return int(stream.codec_context.sample_rate)


def as_wav(samples: Samples, rate: int = RATE) -> bytes:
    """Return mono samples as the bytes of a 16-bit WAV file."""
    file = io.BytesIO()
    with wave.open(file, "wb") as wav:
        wav.setparams((1, 2, rate, 0, "NONE", ""))
        wav.writeframes((np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes())
    return file.getvalue()
