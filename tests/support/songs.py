"""Songs with stems and sections, for the relations and retrieval recipes."""

import json

import numpy as np

from tests.support.music import tone, write_wav

STEMS = ("bass", "vocals")


def lines(file):
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def write_song(folder, number, stems=STEMS):
    """Six sections of 3 s, in each of which each stem has a pitch of its own."""
    for place, stem in enumerate(stems):
        notes = [tone(60 * number + 10 * place + section, 3) for section in range(6)]
        write_wav(
            folder / f"{stem}.wav", np.concatenate([n * (0.3 + (number + 1) * k % 7 / 9) for k, n in enumerate(notes)])
        )
    labels = ("part 1", "Chorus 1", "part 2", "bridge", "chorus 2", "outro")
    (folder / "sections.lab").write_text("".join(f"{3 * n} {3 * n + 3} {label}\n" for n, label in enumerate(labels)))
