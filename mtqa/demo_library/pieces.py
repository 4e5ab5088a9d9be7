"""This module writes the demo's library: synthetic pieces whose true tempo, key and level are known."""

import csv
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from mtqa.audio.decode import Samples, as_wav
from mtqa.audio.synthesis import Piece, render
from mtqa.errors import InputError
from mtqa.schemas.tracks import GENERATED_MARK, SYNTHETIC_ARTIST

PIECES = (
    # BPM, key, timbre, notes per beat, bass dB, level dB, swell dB
    Piece(76, "A minor", "mellow", 1, 2, -28, 0),
    Piece(80, "Eb major", "reedy", 2, -14, -21, 12),
    Piece(84, "D minor", "buzzy", 4, 5, -14, 0),
    Piece(88, "G major", "hollow", 1, -12, -15, 0),
    Piece(92, "C minor", "reedy", 4, -2, -30, 0),
    Piece(96, "F major", "mellow", 2, 6, -22, 13),
    Piece(100, "B minor", "buzzy", 1, -14, -27, 0),
    Piece(104, "C major", "hollow", 4, 4, -21, 0),
    Piece(112, "F# minor", "mellow", 4, -13, -15, 0),
    Piece(116, "D major", "buzzy", 2, 0, -29, 12),
    Piece(120, "E minor", "reedy", 1, 6, -14, 0),
    Piece(126, "Bb major", "mellow", 1, -4, -29, 0),
    Piece(130, "G minor", "hollow", 2, -13, -23, 14),
    Piece(134, "A major", "buzzy", 4, -12, -20, 0),
    Piece(138, "F minor", "hollow", 1, 6, -28, 0),
    Piece(144, "E major", "reedy", 4, 3, -22, 12),
)


def write_demo_library(folder: Path) -> Path:
    """Write the demo's synthetic pieces that the folder does not have yet, and return the path of their manifest."""
    if folder.exists() and any(folder.iterdir()) and not (folder / GENERATED_MARK).exists():
        raise InputError(f"{folder} holds files that the demo did not write. Choose another --workspace.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / GENERATED_MARK).touch()
    rows = []
    for number, piece in enumerate(PIECES, start=1):
        write_once(file := folder / f"synthetic_{number:02}.wav", partial(render, piece))
        rows.append({"path": file.name, "title": f"Synthetic piece {number}", **tags_of(piece), **vars(piece)})
    return write_manifest(folder / "library.csv", rows)


def tags_of(piece: Piece) -> dict[str, str]:
    """Return the genre, artist and licence under which the demo's manifest lists a synthetic piece."""
    return {"genre": f"synthetic, {piece.timbre}", "artist": SYNTHETIC_ARTIST, "licence": "CC0-1.0"}


def write_once(file: Path, samples: Callable[[], Samples]) -> None:
    """Write the audio that `samples()` returns to a WAV file. If the file exists, `samples` is not called."""
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        (unfinished := file.with_suffix(".partial")).write_bytes(as_wav(samples()))
        unfinished.replace(file)


def write_manifest(manifest: Path, rows: Sequence[Mapping[str, object]]) -> Path:
    with manifest.open("w", newline="", encoding="utf-8") as out:
        table = csv.DictWriter(out, list(rows[0]))
        table.writeheader()
        table.writerows(rows)
    return manifest
