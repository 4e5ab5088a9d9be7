"""Render MIDI music to WAV with its written tempo, as test data for `benchmarks/tempo.py`.

    python benchmarks/render_midi.py SOUNDFONT OUT FILE...

FILE is a MIDI file, or an archive that holds MIDI files uncompressed, such as a WAD. Needs fluidsynth, and mido.
"""

import io
import itertools
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import mido

from mtqa.audio.decode import as_wav, load

SECONDS, LEAST_SECONDS = 75, 40
ALL_SOUND_OFF = 120
MIN_SHARE = 0.9  # of the excerpt at one tempo
LEAST_ON_GRID = 0.65  # of the notes; by chance, 0.48 are


def follows_its_grid(piece: mido.MidiFile) -> bool:
    """Some files were converted or played in without regard to their tempo mark, which then says nothing."""
    beats = [
        ticks / piece.ticks_per_beat
        for track in piece.tracks
        for ticks, message in zip(itertools.accumulate(m.time for m in track), track, strict=True)
        if message.type == "note_on" and message.velocity
    ]
    on_grid = sum(any(abs(beat - round(beat * parts) / parts) < 0.04 for parts in (3, 4)) for beat in beats)
    return on_grid > LEAST_ON_GRID * len(beats)


def excerpt(piece: mido.MidiFile) -> tuple[mido.MidiFile, float] | None:
    """The opening of a piece and its tempo, or None if it is short or has no one tempo."""
    opening = mido.MidiFile(ticks_per_beat=1000)  # at the default tempo, 2000 ticks a second
    track = opening.add_track()
    time_at: Counter[int] = Counter()
    now, ticks, tempo = 0.0, 0, 500_000
    for message in piece:
        if now + message.time > SECONDS:
            break
        now += message.time
        time_at[tempo] += message.time
        if message.type == "set_tempo":
            tempo = message.tempo
        elif not message.is_meta:
            track.append(message.copy(time=round(now * 2000) - ticks))
            ticks = round(now * 2000)
    for channel in range(16):  # a note left on would be rendered for ever
        track.append(mido.Message("control_change", channel=channel, control=ALL_SOUND_OFF))
    if now < LEAST_SECONDS or time_at.most_common(1)[0][1] < MIN_SHARE * now or not follows_its_grid(piece):
        return None
    return opening, round(mido.tempo2bpm(time_at.most_common(1)[0][0]), 1)


def main(soundfont: str, out: Path, files: list[Path]) -> None:
    out.mkdir(parents=True, exist_ok=True)
    tempi = {}
    for file in files:
        for number, body in enumerate(file.read_bytes().split(b"MThd")[1:]):
            try:
                found = excerpt(mido.MidiFile(file=io.BytesIO(b"MThd" + body), clip=True))
            except (OSError, EOFError, ValueError, mido.KeySignatureError) as error:
                print(f"{file}, piece {number}: {error}", file=sys.stderr)
                continue
            if found:
                name = f"{file.stem}-{number}.wav"
                with tempfile.TemporaryDirectory() as scratch:
                    midi, wav = Path(scratch, "piece.mid"), Path(scratch, "piece.wav")
                    found[0].save(midi)
                    render = ["fluidsynth", "-niq", "-g", "0.5", "-r", "22050", "-F", wav, soundfont, midi]
                    subprocess.run(render, check=True, capture_output=True, timeout=120)
                    (out / name).write_bytes(as_wav(load(wav)[: SECONDS * 16_000]))
                tempi[name] = found[1]
    out.with_suffix(".json").write_text(json.dumps(tempi, indent=1))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), [Path(name) for name in sys.argv[3:]])
