"""How well re-encoded music is told from different music: `python -m benchmarks.twins FOLDER`. It needs FFmpeg."""

import subprocess
import sys
import tempfile
from itertools import combinations
from pathlib import Path
from unittest.mock import patch

from mtqa.audio import likeness
from mtqa.audio.decode import load
from mtqa.audio.measure import measure_file
from mtqa.libraries.walk import audio_files
from mtqa.pairing.duplicates import MAX_BASS_SHARE_GAP

ENCODINGS = {
    "16k.wav": "-ar 16000 -ac 1",
    "32k.mp3": "-b:a 32k -ac 1",
    "24k.opus": "-b:a 24k",
    "padded.m4a": "-b:a 64k -af adelay=1300:all=1,volume=0.5",
}

files = list(audio_files(Path(sys.argv[1]), None))
same, found = [], 0
with tempfile.TemporaryDirectory() as folder:
    for file in files:
        bass = measure_file(file).bass_share or 0
        for name, flags in ENCODINGS.items():
            copy = Path(folder, name)
            subprocess.run(["ffmpeg", "-v", "error", "-y", "-i", file, "-vn", *flags.split(), copy], check=True)
            same.append(likeness.likeness((file, copy)).correlation)
            found += (
                same[-1] >= likeness.MIN_CORRELATION
                and abs((measure_file(copy).bass_share or 0) - bass) <= MAX_BASS_SHARE_GAP
            )
decoded = {file: load(file, likeness.RATE) for file in files}
with patch.object(likeness, "load", lambda file, _: decoded[file]):
    different = [likeness.likeness(pair).correlation for pair in combinations(files, 2)]
print(f"{len(files)} files. Re-encoded: {found} of {len(same)} found; the least correlation is {min(same):.2f}.")
wrong = sum(correlation >= likeness.MIN_CORRELATION for correlation in different)
print(f"Different: {wrong} of {len(different)} taken for one; the most is {max(different):.2f}.")
