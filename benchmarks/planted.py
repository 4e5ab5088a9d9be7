"""This benchmark plants errors in real captions of real music, and counts what a build with `singing` catches.

    python -m benchmarks.planted MANIFEST CAPTIONS.jsonl FOLDER

The manifest needs the columns `genre`, `vocals` and `language`, which the builds do not get. Each track takes the
caption of another piece, without its tempo, key and length. The stand-in's writer believes the captions, and its judge
passes everything, so only the ear can reject a pair.
"""

import json
import os
import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from mtqa.libraries import read_libraries
from mtqa.schemas.languages import language_name
from mtqa.schemas.tracks import Entry
from tests.standin.believer import LANGUAGE, NO_VOICE, believe
from tests.standin.server import StandIn
from tests.support.music import write_manifest
from tests.support.workspaces import Place

PROFILE = 'extends = "verified"\n[caption]\nmaker = "library"\n[checks.singing]\n'
LANGUAGES = ("English", "French", "Spanish", "German", "Italian", "Japanese")
MEASURED = re.compile(r"bpm|seconds|major|minor|\bkey\b", re.IGNORECASE)
# Each case says what the songs and the instrumentals are captioned as, and which finding shows the planted error.
CASES = {
    "True captions": ("own language", "instrumental", None),
    "Wrong languages": ("wrong language", "instrumental", "language"),
    "False instrumentals": ("instrumental", "instrumental", "voice"),
    "Invented singers": ("own language", "singer", "voice"),
}


def real_captions(file: Path) -> Iterator[str]:
    for line in file.read_text(encoding="utf-8").splitlines():
        parts = re.split(r"(?<=\. )|(?<=\n)", json.loads(line)["caption"])
        yield "".join(part for part in parts if not MEASURED.search(part)).strip()


def planted_caption(entry: Entry, kind: str, captions: list[str]) -> str:
    chance = random.Random(f"{entry.path.name} {kind}")
    if kind == "instrumental":
        return chance.choice([text for text in captions if NO_VOICE.search(text) and "male" not in text.lower()])
    if kind == "singer":
        return chance.choice([text for text in captions if "male" in text and not LANGUAGE.search(text)])
    assert entry.labels
    own = language_name(entry.labels.languages[0])
    language = own if kind == "own language" else chance.choice([name for name in LANGUAGES if name != own])
    naming = [text for text in captions if set(LANGUAGE.findall(text)) == {"English"} and re.search("in English", text)]
    return chance.choice(naming).replace("English", language)


def run_case(place: Place, entries: list[Entry], captions: list[str], name: str) -> str:
    for_songs, for_instrumentals, measure = CASES[name]
    songs = [entry for entry in entries if entry.labels and entry.labels.has_vocals]
    rows = [
        {"path": e.path, "genre": e.genre, "caption": planted_caption(e, kind, captions)}
        for e in entries
        for kind in [for_songs if e in songs else for_instrumentals]
    ]
    place.build(write_manifest(place.root.parent / "planted.csv", rows), profile=place.root.parent / "planted.toml")
    if not measure:
        found = dict(place.sql("SELECT status, count(DISTINCT track_id) FROM caption_checks GROUP BY 1"))
        return f"of {len(rows)}, {found.get('contradicted', 0)} contradicted and {found.get('doubted', 0)} doubted"
    planted = [str(entry.path) for entry in entries if (entry in songs) != (for_instrumentals == "singer")]
    status = "doubted" if for_instrumentals == "singer" else "contradicted"
    caught = place.column(
        "SELECT DISTINCT track_id FROM caption_checks JOIN tracks USING (track_id) "
        "WHERE path IN ? AND measure = ? AND status = ?",
        *(planted, measure, status),
    )
    [(resting, marked, kept)] = place.sql(
        "SELECT count(*), count_if(evidence = ?), count_if(outcome = 'kept') FROM questions JOIN pairs USING (pair_id) "
        "JOIN decisions USING (pair_id) WHERE type = 'short_answer' AND track_a IN ?",
        *(status, caught),
    )
    return (
        f"{len(caught)} of {len(planted)} {status}; of {resting} questions on those, {marked} {status} and {kept} kept"
    )


def main(manifest: str, captions_file: str, folder: str) -> None:
    place, server = Place(Path(folder, "workspace")), StandIn(keeps_calls=False)
    place.root.mkdir(parents=True, exist_ok=True)
    Path(folder, "planted.toml").write_text(PROFILE)
    server.script = believe
    os.environ.update(OPENAI_BASE_URL=server.url, OPENAI_API_KEY="any-text")
    entries, captions = read_libraries([manifest], [])[0], list(real_captions(Path(captions_file)))
    for name in CASES:
        print(f"{name}: {run_case(place, entries, captions, name)}", flush=True)
    server.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
