"""How well re-encoded music is told from different music: `python -m benchmarks.twins FOLDER`. It needs FFmpeg."""

import subprocess
import sys
import tempfile
from itertools import combinations
from pathlib import Path
from statistics import median
from unittest.mock import patch

from mtqa.audio import likeness
from mtqa.audio.decode import load
from mtqa.audio.fingerprint import MIN_ESTIMATE, estimates, may_match, unpack
from mtqa.audio.measure import analyse_file
from mtqa.libraries.walk import audio_files
from mtqa.pairing.duplicates import MAX_BASS_SHARE_GAP

ENCODINGS = {
    "16k.wav": "-ar 16000 -ac 1",
    "32k.mp3": "-b:a 32k -ac 1",
    "24k.opus": "-b:a 24k",
    "padded.m4a": "-b:a 64k -af adelay=1300:all=1,volume=0.5",
}

files = list(audio_files(Path(sys.argv[1]), None))
same, estimated, found = [], [], 0
peaks = {}
with tempfile.TemporaryDirectory() as folder:
    for file in files:
        original = analyse_file(file)
        bass, peaks[file] = original.measurement.bass_share or 0, unpack(original.fingerprint)
        for name, flags in ENCODINGS.items():
            copy = Path(folder, name)
            subprocess.run(["ffmpeg", "-v", "error", "-y", "-i", file, "-vn", *flags.split(), copy], check=True)
            same.append(likeness.likeness((file, copy)).correlation)
            analysis = analyse_file(copy)
            estimated.append(median(estimates(peaks[file], unpack(analysis.fingerprint))))
            is_alike = abs((analysis.measurement.bass_share or 0) - bass) <= MAX_BASS_SHARE_GAP
            found += is_alike and estimated[-1] >= MIN_ESTIMATE and same[-1] >= likeness.MIN_CORRELATION
decoded = {file: load(file, likeness.RATE) for file in files}
with patch.object(likeness, "load", lambda file, _: decoded[file]):
    different = [likeness.likeness(pair).correlation for pair in combinations(files, 2)]
print(f"{len(files)} files. Re-encoded: {found} of {len(same)} found; the least correlation is {min(same):.2f}.")
wrong = sum(correlation >= likeness.MIN_CORRELATION for correlation in different)
print(f"Different: {wrong} of {len(different)} taken for one; the most is {max(different):.2f}.")
decoded_again = sum(may_match(*two) for two in combinations(peaks.values(), 2))
print(f"Fingerprints: the least estimate for a copy is {min(estimated):.2f}; {decoded_again} different ones may match.")
