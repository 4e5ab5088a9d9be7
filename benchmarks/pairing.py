"""How long each preference takes to pair a large library, and how alike the pairs of real captions are.

    python -m benchmarks.pairing FOLDER [--tracks 73000] [--encoder sentence-transformers/all-MiniLM-L6-v2]

FOLDER has Jamendo-QA's captions.jsonl (id, caption) and track_qa.jsonl (id, path, answer). No audio is needed.
"""

import argparse
import random
import re
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.library import read_lines
from benchmarks.processes import Figure, python
from mtqa.context.build import Build
from mtqa.context.models import Models
from mtqa.engine.keys import short_id
from mtqa.pairing.partners import Partners
from mtqa.pairing.similar import MEASURED, Similar
from mtqa.schemas.design import Pairing
from mtqa.schemas.measurements import Measurement, Measures
from mtqa.schemas.options import Settings
from mtqa.schemas.profile import load_profile
from mtqa.schemas.tracks import Caption, Track
from mtqa.session.mending import rerunning
from mtqa.store import runs
from mtqa.store.database import fit_memory, open_for_writing
from mtqa.store.workspace import Workspace
from mtqa.tasks.pair import pair

MAX_SECONDS, MAX_MEGABYTES = 60, 1000
GENRES = 600


def write_store(folder: Path, captions: list[str], tracks: int) -> None:
    """Store a run that has scanned, measured and captioned a library. Each caption has lines of three real ones."""
    chance, lines = random.Random(0), [caption.split("\n") for caption in captions]
    folder.mkdir()
    with open_for_writing(Workspace(folder)) as connection:
        stored = runs.start_run(connection, "comparative", False, False, Settings(), load_profile("offline"))
        with rerunning(stored) as run:
            scan, measure, caption = (run.silent_stage(name, tracks) for name in ("scan", "measure", "caption"))
            for n in range(tracks):
                i, genre = short_id(n), int(GENRES ** chance.random())  # A few genres are common, and most are rare.
                tags = {"genre": f"g{genre}", "artist": f"a{n // 8}", "title": f"t{n}"}
                scan.succeed(i, Track(track_id=i, name=str(n), path=Path(f"{n}.mp3"), **tags))
                own = Measures(
                    bpm=chance.uniform(60, 180),
                    loudness_lufs=chance.gauss(-14, 4),
                    brightness_hz=chance.lognormvariate(7, 0.4),
                    bass_share=chance.random(),
                )
                # No two lengths are near, so no audio is decoded to look for copies.
                measure.succeed(i, Measurement(**dict(own), duration=10.0 * n, halves=(own, own)))
                sources = chance.sample(lines, 3)
                mixed = (chance.choice(sources)[place:][:1] for place in range(max(map(len, sources))))
                text = "\n".join(line for found in mixed for line in found)
                caption.succeed(i, Caption(caption=text))


def pair_store(folder: Path, prefer: str) -> None:
    """Run the stage that pairs the tracks, on that store."""
    with open_for_writing(workspace := Workspace(folder)) as connection:
        fit_memory(connection)  # as every command does
        [stored] = runs.all_runs(connection)
        profile = stored.profile.model_copy(update={"pairing": Pairing.model_validate({"prefer": prefer})})
        with rerunning(replace(stored, profile=profile)) as run:
            models = Models(profile, {}, None, False, True, "comparative", print)
            pair(Build(workspace, run, models, [], [], None, None, False))
        print(len(stored.makers("pair")))


def speed(captions: list[str], tracks: int) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        write_store(Path(name, "store"), captions, tracks)
        baseline = ""
        for prefer in ("different_genre", "same_genre", "similar"):
            folder = shutil.copytree(Path(name, "store"), Path(name, prefer))
            took = python("-m", __spec__.name, folder, "--pair", prefer)
            measured = f"{took.seconds:.0f} s, {took.cpu:.0f} s of CPU, {took.megabytes:.0f} MB"
            is_met = took.seconds < MAX_SECONDS and took.megabytes < MAX_MEGABYTES
            yield Figure(f"{int(took.output):,} pairs, `{prefer}`", measured, baseline, "< 60 s, < 1 GB", is_met)
            baseline = baseline or measured


def embedded(texts: list[str], encoder: str) -> np.ndarray:
    """Return each text's mean token embedding, as a unit vector."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(encoder), AutoModel.from_pretrained(encoder)
    with torch.inference_mode():
        tokens = (tokenizer(text, truncation=True, max_length=256, return_tensors="pt") for text in texts)
        means = torch.cat([model(**own).last_hidden_state.mean(dim=1) for own in tokens])
    return torch.nn.functional.normalize(means).numpy()


def closeness(folder: Path, encoder: str | None) -> Iterator[str]:
    """Yield a table's rows. The pairing sees the captions and the tempi that they state, but no tag and no answer."""
    rows = {short_id(row["id"]): row for row in read_lines(folder / "captions.jsonl")}
    tags, answers = {i: row["id"].partition("_")[0] for i, row in rows.items()}, defaultdict(str)
    for row in read_lines(folder / "track_qa.jsonl"):
        answers[row["path"]] += f"{row['answer']} "
    vectors = (
        dict(zip(rows, embedded([answers[r["path"]] for r in rows.values()], encoder), strict=True)) if encoder else {}
    )
    stated = {i: re.search(r"(\d+(?:\.\d+)?)\s*BPM", row["caption"]) for i, row in rows.items()}
    measures = [(i, Measures(bpm=float(found[1]) if found else None)) for i, found in stated.items()]
    plain = {i: Track(track_id=i, name=i, path=Path()) for i in rows}
    tagged = {i: track.model_copy(update={"genre": tags[i]}) for i, track in plain.items()}
    similar = Similar(plain, measures, lambda ids: [rows[i]["caption"] for i in ids], MEASURED, 0)
    for name, partners in {
        "The default": Partners(tagged, {}, 0),
        "The default without genres, which is random": Partners(plain, {}, 0),
        "`similar`": Partners(plain, {}, 0, preference=similar),
    }.items():
        pairs = [own.track_ids for own in partners.first(2)]
        cosine = f"{np.mean([vectors[a] @ vectors[b] for a, b in pairs]):.3f}" if vectors else ""
        same, clear = np.mean([(tags[a] == tags[b], similar.has_clear_differences((a, b))) for a, b in pairs], axis=0)
        most = max(Counter(i for ids in pairs for i in ids).values())
        yield f"| {name} | {same:.1%} | {cosine} | {clear:.0%} | {most} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tracks", type=int, default=73_000, help="of the large library; 0 leaves it out")
    parser.add_argument("--encoder", help="a sentence-embedding model, which needs torch and transformers")
    parser.add_argument("--pair", help=argparse.SUPPRESS)  # This is how the timed process is started.
    arguments = parser.parse_args()
    if arguments.pair:
        return pair_store(arguments.folder, arguments.pair)
    print("| Pairs | Same tag | Cosine of the answers | Clearly different tempo | Most pairs of a track |")
    print("|---|---|---|---|---|", *closeness(arguments.folder, arguments.encoder), sep="\n", flush=True)
    captions, is_met = [row["caption"] for row in read_lines(arguments.folder / "captions.jsonl")], True
    for figure in speed(captions, arguments.tracks) if arguments.tracks else ():
        is_met &= figure.is_met
        print(f"{figure.name}: {figure.measured} ({figure.target}: {'met' if figure.is_met else 'missed'})", flush=True)
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
