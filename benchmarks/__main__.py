"""`make bench`: each figure beside its baseline and its target, as the table of docs/reference/benchmarks.md."""

import argparse
import os
import platform
import sys
from itertools import chain
from pathlib import Path

from benchmarks import audio, scale

parser = argparse.ArgumentParser(description="Measure mtqa against its targets. The exit status is 1 if one is missed.")
parser.add_argument("--tracks", type=int, default=7_300, help="of the first build; the targets are for the default")
parser.add_argument("--times", type=int, default=10, help="how much larger the second is; 1 leaves it out")
parser.add_argument("--music", type=Path, default=Path("../shared/music/jamendo"), help="a folder of real MP3s")
parser.add_argument("--folder", type=Path, default=Path(".cache/bench"), help="for the libraries and workspaces")
arguments = parser.parse_args()

arguments.folder.mkdir(parents=True, exist_ok=True)
has_music = any(arguments.music.rglob("*.mp3"))
if not has_music:
    print(f"No MP3s in {arguments.music}, so measuring is left out. Name a folder with MUSIC=path.")
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
print("| Benchmark | mtqa | Baseline | Target | Met |\n|---|---|---|---|---|", flush=True)
is_met = True
for figure in chain(
    audio.figures(arguments.folder, arguments.music) if has_music else (),
    scale.figures(arguments.folder.resolve(), arguments.tracks, arguments.times),
):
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
