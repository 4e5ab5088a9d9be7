"""This module copies a file's audio without its tags, since a player would show a rater the title and artist."""

from pathlib import Path

import av

from mtqa.audio.decode import open_audio


def copy_without_tags(source: Path, target: Path) -> None:
    """Copy the audio packets without decoding them, so the sound is the same. The target's suffix sets its format."""
    with open_audio(source) as (container, stream), av.open(f"file:{target}", "w") as out:
        copy = out.add_stream_from_template(stream, opaque=True)
        for packet in container.demux(stream):
            if packet.size:
                packet.stream = copy
                out.mux(packet)
