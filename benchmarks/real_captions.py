"""The paper's pipeline on Jamendo-QA's real captions, through the command and the OpenAI SDK, against the stand-in.

    python -m benchmarks.real_captions FOLDER

FOLDER has captions.jsonl (id, path, duration, caption) and track_qa.jsonl. Each track's audio is made here, at the
stated duration: 1,000 tracks take 4 GB of temporary space. The stand-in's replies mean nothing.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import duckdb

from benchmarks.library import made_audio
from benchmarks.processes import python
from tests.standin.server import StandIn


def write_library(source: Path, folder: Path, rows: list[dict], max_seconds: float = float("inf")) -> Path:
    """Copy the tables' rows into a folder, with audio for each."""
    for number, row in enumerate(rows):
        (file := folder / row["path"]).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(made_audio(number, min(row["duration"], max_seconds)))
    shutil.copyfile(source / "track_qa.jsonl", folder / "track_qa.jsonl")
    (manifest := folder / "captions.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return manifest


def main(source: Path) -> None:
    rows = [json.loads(line) for line in (source / "captions.jsonl").read_bytes().splitlines()]
    server = StandIn(keeps_calls=False)
    os.environ |= {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "any-text"}
    with tempfile.TemporaryDirectory() as name:
        manifest, workspace = write_library(source, Path(name), rows), Path(name, "workspace")
        (own := Path(name, "own.toml")).write_text('extends = "paper"\n[track_qa]\nmaker = "library"\n')
        for profile in ("paper", own):
            took = python("-m", "mtqa", "build", manifest, "--profile", profile, "--workspace", workspace)
            print(f"{took.log}{took.output}\n{took.seconds:.0f} s; calls: {server.take_counts()}\n")
        print(python("-m", "mtqa", "check", "--workspace", workspace).output)
        with duckdb.connect(workspace / "mtqa.duckdb", read_only=True) as store:
            loaded = dict(store.sql("SELECT name, caption FROM tracks JOIN captions USING (track_id)").fetchall())
    right = sum(loaded.get(row["id"]) == row["caption"].strip() for row in rows)
    print(f"\nTracks that loaded under their own caption: {right:,} of {len(rows):,}")
    server.stop()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
