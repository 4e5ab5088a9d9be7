"""`make bench`: each figure beside its baseline and its target, as the table of docs/reference/benchmarks.md."""

import argparse
import os
import platform
import sys
from itertools import chain
from pathlib import Path

from benchmarks import audio, duplicates, scale
from benchmarks.library import CAPTIONS

parser = argparse.ArgumentParser(description="Measure mtqa against its targets. The exit status is 1 if one is missed.")
parser.add_argument("--tracks", type=int, default=7_335, help="of the first build; the targets are for the default")
parser.add_argument("--times", type=int, default=10, help="how much larger the second is; 1 leaves it out")
parser.add_argument("--music", type=Path, default=Path("../shared/music/jamendo"), help="a folder of real MP3s")
parser.add_argument("--captions", type=Path, default=CAPTIONS, help="a folder with captions.jsonl and track_qa.jsonl")
parser.add_argument("--curator", type=Path, help="the Python of an environment that has bespokelabs-curator")
parser.add_argument("--folder", type=Path, default=Path(".cache/bench"), help="for the libraries and workspaces")
arguments = parser.parse_args()

(folder := arguments.folder.resolve()).mkdir(parents=True, exist_ok=True)
has_music, has_captions = any(arguments.music.rglob("*.mp3")), (arguments.captions / "captions.jsonl").exists()
if not has_music:
    print(f"No MP3s in {arguments.music}, so measuring is left out. Name a folder with MUSIC=path.")
if not has_captions:
    print(f"No captions.jsonl in {arguments.captions}, so the builds are left out. Name a folder with CAPTIONS=path.")
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
print("| Measurement | mtqa | Baseline | Target | Met |\n|---|---|---|---|---|", flush=True)
builds = chain(
    scale.figures(folder, arguments.captions, arguments.tracks, arguments.times, arguments.curator),
    duplicates.figures(folder, folder / str(arguments.tracks) / "audio"),
)
is_met = True
for figure in chain(audio.figures(folder, arguments.music) if has_music else (), builds if has_captions else ()):
    is_met &= figure.is_met
    cells = (
        figure.name,
        figure.measured,
        figure.baseline,
        figure.target,
        figure.target and ("yes" if figure.is_met else "**no**"),
    )
    print(f"| {' | '.join(cells)} |", flush=True)
sys.exit(not is_met)
