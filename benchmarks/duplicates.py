"""The search for duplicate recordings among equally long clips, beside the same search without fingerprints."""

import random
import shutil
import time
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from statistics import median
from unittest.mock import patch

import numpy as np

import mtqa
from benchmarks.library import RATE
from benchmarks.processes import ROUNDS, Figure
from mtqa.audio.decode import as_wav, load
from mtqa.pairing.duplicates import DuplicateFinder
from mtqa.pairing.partners import Partners, pair_of
from mtqa.session.mending import rerunning
from mtqa.store import runs
from mtqa.store.database import open_for_writing
from mtqa.store.workspace import Workspace

CLIPS, COPIES = 7_000, 100


def figures(folder: Path, audio: Path) -> Iterator[Figure]:
    """`audio` has the clips. Each pair is one that a build would make, or a clip with its planted copy."""
    measured = _measured(folder / "duplicates", audio)
    rounds = [(_search(measured, True), _search(measured, False)) for _ in range(ROUNDS)]
    own, plain = (median(seconds for seconds, _ in side) for side in zip(*rounds, strict=True))
    (_, found), (_, all_found) = rounds[0]
    yield Figure(
        "Searching for duplicates among equally long clips",
        f"{own:.1f} s: {own / plain:.1%}; {len(found)} found",
        f"{plain:.1f} s without fingerprints; {len(all_found)} found",
        "< 10%; the same",
        own < plain / 10 and found == all_found and len(found) >= min(COPIES, len(list(audio.iterdir()))),
    )


def _measured(folder: Path, audio: Path) -> Path:
    """Return a workspace that has measured the clips, and quieter, later and noisy copies of some."""
    shutil.rmtree(folder, ignore_errors=True)
    (copies := folder / "copies").mkdir(parents=True)
    clips, chance = sorted(audio.iterdir())[: CLIPS - COPIES], np.random.default_rng(0)
    for file in random.Random(0).sample(clips, min(COPIES, len(clips))):
        samples = np.roll(load(file, RATE), chance.integers(RATE // 4))
        (copies / file.name).write_bytes(as_wav(0.5 * samples + chance.normal(0, 0.005, len(samples)), RATE))
    (listing := folder / "library.csv").write_text("\n".join(map(str, ["path", *clips, *copies.iterdir()])))
    with patch.object(DuplicateFinder, "find_new", return_value=False):
        mtqa.build(listing, workspace=folder / "workspace", dry_run=True, quiet=True, pairs_per_track=1)
    return folder / "workspace"


def _search(measured: Path, uses_fingerprints: bool) -> tuple[float, set[frozenset[str]]]:
    copy = Workspace(measured.with_name("searched"))
    shutil.rmtree(copy.root, ignore_errors=True)
    shutil.copytree(measured, copy.root)
    unscreened = nullcontext() if uses_fingerprints else patch.object(DuplicateFinder, "_screened", lambda _, all: all)
    with open_for_writing(copy) as connection, rerunning(runs.all_runs(connection)[0]) as run, unscreened:
        tracks, by_name = run.stored.tracks(), dict[str, list[str]]()
        for track in tracks.values():
            by_name.setdefault(track.name, []).append(track.track_id)
        pairs = [*Partners(tracks, {}, 0).first(2), *(pair_of(*ids) for ids in by_name.values() if len(ids) == 2)]
        started = time.perf_counter()
        (finder := DuplicateFinder(run, tracks)).find_new(pairs)
        run.writer.flush()
        return time.perf_counter() - started, finder.found
