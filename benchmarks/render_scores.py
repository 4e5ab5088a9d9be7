"""Render scores of music21's corpus to WAV with their written keys, as test data for `benchmarks/statements.py`.

    python benchmarks/render_scores.py SOUNDFONT OUT

It takes Bach's chorales and the fiddle tunes of Ryan's Mammoth Collection. Needs fluidsynth, and music21.
"""

import json
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

from music21 import corpus, exceptions21, key, stream

EACH = 80


def written_key(score: stream.Score) -> str | None:
    """Of the two that the signature allows, the one on whose tonic the piece ends."""
    signature = score.recurse().getElementsByClass(key.KeySignature).first()
    last = min(score.chordify().recurse().notes.last().pitches)
    keys = [key.KeySignature(signature.sharps).asKey(mode) for mode in ("major", "minor")] if signature else []
    return next((f"{k.tonic.name.replace('-', 'b')} {k.mode}" for k in keys if k.tonic.name == last.name), None)


def main(soundfont: str, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    keys = {}
    for collection in ("bach", "ryansMammoth"):
        scores = ((file, corpus.parse(file)) for file in sorted(corpus.getComposer(collection))[::3])
        for file, score in islice((found for found in scores if written_key(found[1])), EACH):
            with tempfile.TemporaryDirectory() as scratch:
                try:
                    midi = score.write("midi", Path(scratch, "piece.mid"))
                except exceptions21.Music21Exception as error:  # such as repeats that do not add up
                    print(f"{file}: {error}", file=sys.stderr)
                    continue
                wav = out / f"{collection}-{file.stem}.wav"
                render = ["fluidsynth", "-niq", "-g", "0.5", "-r", "22050", "-F", wav, soundfont, midi]
                subprocess.run(render, check=True, capture_output=True, timeout=120)
            keys[wav.name] = written_key(score)
    out.with_suffix(".json").write_text(json.dumps(keys, indent=1))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
