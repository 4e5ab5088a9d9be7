"""This module writes the demo's music for relations and retrieval benchmarks: songs with stems, and longer pieces."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from mtqa.audio.decode import RATE, Samples
from mtqa.audio.synthesis import Piece, Wave, render, render_parts
from mtqa.demo_library.pieces import PIECES, tags_of, write_manifest, write_once

SECTION_SECONDS = 11  # the minimum length; a section goes on to the end of its bar
# Each section's chords, its melody's notes per beat, and its label.
SECTIONS = (
    ((0, 3, 4, 0), 1, "intro"),
    ((0, 0, 3, 4), 2, "verse"),
    ((3, 0, 4, 0), 4, "chorus"),
    ((0, 4, 0, 3), 1, "bridge"),
    ((4, 0, 3, 0), 3, "solo"),
    ((0, 3, 0, 4), 2, "outro"),
)
LINE_UPS = (
    {"drums": "drums", "bass": "bass", "chords": "keys"},
    {"hats": "percussion", "chords": "strings", "melody": "flute"},
)
SONGS = (
    Piece(100, "C major", "reedy", 1, 0, -22, 0),
    Piece(105, "A minor", "hollow", 1, 0, -22, 0),
    Piece(113, "G major", "buzzy", 1, 2, -22, 0),
    Piece(121, "D minor", "mellow", 1, 0, -22, 0),
    Piece(125, "E minor", "hollow", 1, -2, -22, 0),
    Piece(131, "F major", "buzzy", 1, 0, -22, 0),
    Piece(137, "D major", "mellow", 1, 3, -22, 0),
    Piece(109, "G minor", "reedy", 1, 0, -22, 0),
)


def write_songs(library: Path) -> Path:
    """Write the stems and section annotations of the demo's songs, and return their manifest's path.

    Questions on how clips relate are built from them.
    """
    rows = []
    for number, song in enumerate(SONGS):
        folder, line_up = library / "songs" / f"song_{number + 1}", LINE_UPS[number % 2]
        beats = 4 * int(np.ceil(SECTION_SECONDS * song.bpm / 60 / 4))
        if not (annotations := folder / "sections.lab").exists():
            sections = [
                render_parts(replace(song, notes_per_beat=notes), beats, chords, place)
                for place, (chords, notes, _) in enumerate(SECTIONS)
            ]
            for part, stem in line_up.items():
                write_once(folder / f"{stem}.wav", partial(_join_sections, [section[part] for section in sections]))
            seconds = len(sections[0]["bass"]) / RATE
            lines = (f"{n * seconds:.3f}\t{(n + 1) * seconds:.3f}\t{label}\n" for n, (*_, label) in enumerate(SECTIONS))
            annotations.write_text("".join(lines))
        rows += [{"path": f"songs/{folder.name}/{stem}.wav", **tags_of(song)} for stem in line_up.values()]
    return write_manifest(library / "songs.csv", rows)


def write_long_pieces(library: Path) -> Path:
    """Write each demo piece played twice, so that a retrieval clip fits in it, and return their manifest's path."""
    rows = []
    for number, piece in enumerate(PIECES, start=1):
        write_once(library / (name := f"long/synthetic_{number:02}.wav"), partial(_render_twice, piece))
        rows.append({"path": name, "title": f"Synthetic piece {number}", **tags_of(piece)})
    return write_manifest(library / "long.csv", rows)


def _join_sections(sections: list[Wave]) -> Samples:
    return (0.2 * np.concatenate(sections)).astype(np.float32)


def _render_twice(piece: Piece) -> Samples:
    return np.tile(render(piece), 2)
