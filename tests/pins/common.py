"""What the pins share. They import no other test code, so that the rest of the tests can be rearranged freely."""

import csv
import json
import os
import wave
from contextlib import contextmanager
from pathlib import Path

import duckdb
import numpy as np
import pytest

from tests.standin.server import StandIn

PINS = Path(__file__).parent
REPOSITORY = PINS.parents[1]
RELEASED = PINS / "released"
SHARED_MUSIC = REPOSITORY.parent / "shared" / "music"
needs_real_music = pytest.mark.skipif(not SHARED_MUSIC.is_dir(), reason="needs the music in ../shared/music")


def read_json(file):
    return json.loads(file.read_text(encoding="utf-8"))


def write_json(file, value):
    file.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def write_manifest(file, rows):
    with file.open("w", newline="", encoding="utf-8") as out:
        writer = csv.DictWriter(out, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows(rows)
    return file


def write_saws(file, periods, samples):
    """Write one sawtooth after another. They are whole numbers, and so the same on every processor."""
    data = np.concatenate([300 * (np.arange(samples) % period - period // 2) for period in periods])
    with wave.open(str(file), "wb") as out:
        out.setparams((1, 2, 16_000, 0, "NONE", ""))
        out.writeframes(data.astype("<i2").tobytes())
    return file


def sql(workspace, query, *parameters):
    with duckdb.connect(workspace / "mtqa.duckdb", read_only=True) as store:
        return [list(row) for row in store.execute(query, parameters).fetchall()]


@contextmanager
def standing_in():
    """Lead every call to a new stand-in. Unlike the fixture `server`, this can serve more than one test."""
    server = StandIn()
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("OPENAI_BASE_URL", server.url)
            patch.setenv("OPENAI_API_KEY", "any-text")
            assert os.environ["OPENAI_BASE_URL"].startswith("http://127.0.0.1:")
            yield server
    finally:
        server.stop()


def lost(pinned, found, place=""):
    """List what `found` lacks or has changed. An object may gain keys; every other value must stay the same."""
    if isinstance(pinned, dict) and isinstance(found, dict):
        return [
            loss
            for name, value in pinned.items()
            for loss in (lost(value, found[name], f"{place}/{name}") if name in found else [f"{place}/{name} is gone"])
        ]
    if isinstance(pinned, list) and isinstance(found, list) and len(pinned) == len(found):
        return [loss for n, both in enumerate(zip(pinned, found, strict=True)) for loss in lost(*both, f"{place}/{n}")]
    is_same = pinned == found and isinstance(pinned, bool) == isinstance(found, bool)
    return [] if is_same else [f"{place} was {pinned!r}, and is {found!r}"]
