"""Audio and libraries for tests."""

import csv
import hashlib
from pathlib import Path

import av
import numpy as np
import pytest
from mutagen.id3 import ID3

from mtqa.audio.decode import RATE, as_wav, load

SHARED_MUSIC = Path(__file__).resolve().parents[3] / "shared" / "music"
needs_real_music = pytest.mark.skipif(not SHARED_MUSIC.is_dir(), reason="needs real music in ../shared/music")
GENRES = ("rock", "jazz", "folk", "techno")
CODECS = {
    ".wav": "pcm_s16le",
    ".flac": "flac",
    ".mp3": "libmp3lame",
    ".ogg": "vorbis",
    ".opus": "libopus",
    ".m4a": "aac",
}


def tone(number, seconds=3.5, rate=RATE):
    """Different for each number."""
    time = np.arange(round(seconds * rate)) / rate
    return (0.3 * np.sin(2 * np.pi * (110 + 13 * number) * time)).astype(np.float32)


def pitch(file):
    """Of a tone, in Hz."""
    return int(np.abs(np.fft.rfft(load(Path(file))[RATE : 2 * RATE])).argmax())


def write_wav(path, samples, rate=RATE):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_wav(samples, rate))
    return path


def encode(path, left, right=None, rate=48_000, codec=None, **tags):
    """Stereo, in the format that the suffix names."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pcm = (np.stack([left, left if right is None else right], axis=1) * 32767).astype(np.int16)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            codec or CODECS[path.suffix], rate=rate, layout="stereo", options={"strict": "-2"}
        )
        if codec in ("wavpack", "tta"):
            stream.codec_context.format = "s16" + "p" * (codec != "tta")
        if codec == "wmav2":
            stream.codec_context.bit_rate = 128_000
        (stream if path.suffix in (".ogg", ".opus") else container).metadata.update(tags)
        frame = av.AudioFrame.from_ndarray(pcm.reshape(1, -1), format="s16", layout="stereo")
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def captioned_rows(folder, numbers):
    return [
        {
            "path": write_wav(folder / "audio" / f"song{number}.wav", tone(number)).relative_to(folder),
            "genre": GENRES[number % len(GENRES)],
            "artist": f"Artist{number}",
            "title": f"Title{number}",
            "licence": "CC0",
            "caption": f"A steady tone, the one numbered {number}.",
        }
        for number in numbers
    ]


def write_manifest(file, rows):
    with file.open("w", newline="", encoding="utf-8") as out:
        table = csv.DictWriter(out, list(rows[0]))
        table.writeheader()
        table.writerows(rows)
    return file


def captioned_library(folder, size):
    return write_manifest(folder / "library.csv", captioned_rows(folder, range(size)))


def folder_hashes(folder, but=("overview.png", ".mtqa")):
    """By default without the card's picture, which only some tests draw, and the listing, which has its size."""
    files = sorted(file for file in folder.rglob("*") if file.is_file() and file.name not in but)
    assert files
    return {str(file.relative_to(folder)): hashlib.sha256(file.read_bytes()).hexdigest() for file in files}


def write_id3(file, *frames, version=4):
    tag = ID3()
    for frame in frames:
        tag.add(frame)
    tag.save(file, v2_version=version)
    return file


def write_id3v1(file, title, artist, genre=255):
    """The title and the artist are bytes."""
    with file.open("ab") as out:
        out.write(b"TAG" + title.ljust(30, b"\0") + artist.ljust(30, b"\0") + bytes(64) + bytes([genre]))
    return file


def noise(seed, seconds=4):
    """At 48 kHz, and with most of its power below 8 kHz, as music has."""
    white = np.random.default_rng(seed).normal(0, 0.02, seconds * 48_000)
    return np.convolve(white, np.hanning(12), "same").astype(np.float32)
