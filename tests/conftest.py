import functools
import gc
import os
import shutil
import ssl

import pytest
from hypothesis import settings

import mtqa
import mtqa.prefect_env
from mtqa.audio.decode import load
from mtqa.engine import workers
from mtqa.store import database
from mtqa.store.workspace import Workspace
from tests.standin.hub import SHARDS, TOKEN, Hub
from tests.standin.server import StandIn
from tests.support.catalogues import shard_rows, write_shard
from tests.support.music import CODECS, captioned_library, encode, folder_hashes, tone, write_manifest
from tests.support.workspaces import KEY, LAB, CleanBuild, Place

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
os.environ["PREFECT_API_URL"] = ""  # the runs of tests do not belong on a developer's own server
os.environ["DO_NOT_TRACK"] = os.environ["HF_DATASETS_OFFLINE"] = "1"  # tests import Prefect and datasets themselves
gc.set_threshold(50_000)  # at the default of 700, the collector scans the libraries' objects over and over


def pytest_collection_modifyitems(items):
    """Start with the tests marked `first`. The files that use `demo` follow, so that one process builds it for all."""
    files = {item.path for item in items if "demo" in item.fixturenames}
    items.sort(key=lambda item: (not item.get_closest_marker("first"), item.path not in files))


def pytest_runtest_logstart():
    """Hide all that outlived the last test from the garbage collector. With torch imported, a scan takes a second."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _certificates_read_once():
    """Share SSL contexts, because each HTTP client would spend 40 ms on reading the system's certificates."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ssl, "create_default_context", functools.cache(ssl.create_default_context))
        yield


@pytest.fixture(scope="session", autouse=True)
def _stores_created_once(tmp_path_factory):
    """Start each new store as a copy of an empty one, because running the migrations takes a tenth of a second."""
    empty = Workspace(tmp_path_factory.mktemp("empty"))
    database.open_for_writing(empty).close()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(database, "_create", functools.partial(shutil.copyfile, empty.database))
        yield


@pytest.fixture(scope="session", autouse=True)
def _compared_files_decoded_once():
    """Decode an unchanged file once for all of its pairs. Tones measure alike, so most pairs of them are compared."""
    decoded = functools.lru_cache(256)(lambda file, rate, changed_at: load(file, rate))

    def load_once(file, rate):
        return decoded(file, rate, file.stat().st_ctime_ns) if file.exists() else load(file, rate)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mtqa.audio.likeness.load", load_once)
        yield


@pytest.fixture(autouse=True)
def _no_real_server(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session", autouse=True)
def _without_prefect():
    """Run stages as plain functions, because a flow run adds a second to each build. Gives the real `run_flow`."""
    from mtqa.session import prefect_server  # not at the top, where the process that hands out tests would wait for it

    with pytest.MonkeyPatch.context() as patch:
        real = prefect_server.run_flow
        patch.setattr(prefect_server, "run_flow", lambda name, options, steps, opened: steps(opened))
        yield real


@pytest.fixture
def prefect(_without_prefect, monkeypatch):
    """Run builds and evaluations as real Prefect flows, as the product does."""
    monkeypatch.setattr("mtqa.session.prefect_server.run_flow", _without_prefect)


@pytest.fixture(scope="session", autouse=True)
def _without_worker_processes():
    """Decode and measure in threads, because starting workers adds a second to each build. Gives the real `call`."""
    with pytest.MonkeyPatch.context() as patch:
        real = workers.Worker.call
        patch.setattr(
            workers.Worker, "call", lambda _, function, argument: workers.attempt_anything(function, argument)
        )
        yield real


@pytest.fixture
def worker_processes(_without_worker_processes, monkeypatch):
    """Decode and measure in real worker processes, as the product does."""
    monkeypatch.setattr(workers.Worker, "call", _without_worker_processes)


@pytest.fixture(scope="session", autouse=True)
def _without_card_pictures():
    """Draw no picture for a card, as drawing adds a third of a second to each build. Gives the real `_draw`."""
    from mtqa.export import overview

    with pytest.MonkeyPatch.context() as patch:
        real = overview._draw
        patch.setattr(overview, "_draw", lambda charts, progress, file: file.write_bytes(b"not drawn"))
        yield real


@pytest.fixture
def card_pictures(_without_card_pictures, monkeypatch):
    """Draw the picture of each dataset card, as the product does."""
    monkeypatch.setattr("mtqa.export.overview._draw", _without_card_pictures)


@pytest.fixture
def workspace(tmp_path):
    return Place(tmp_path / "workspace")


@pytest.fixture
def server(monkeypatch):
    stand_in = StandIn()
    monkeypatch.setenv("OPENAI_BASE_URL", stand_in.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr("mtqa.engine.retries.FIRST_WAIT_SECONDS", 0.01)
    monkeypatch.setattr("mtqa.engine.rate_limit.FIRST_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr("mtqa.engine.rate_limit.MAX_PAUSE_SECONDS", 0.2)
    monkeypatch.setattr("mtqa.engine.batch_jobs.FIRST_POLL_SECONDS", 0.01)
    yield stand_in
    stand_in.stop()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Jamendo-QA, as six tones in three shards."""
    from huggingface_hub import constants

    files = {
        name: write_shard(tmp_path / name, shard_rows([2 * n, 2 * n + 1])).read_bytes() for n, name in enumerate(SHARDS)
    }
    stand_in = Hub(files | {"qa_v2.json": b"[]"})
    monkeypatch.setattr(constants, "ENDPOINT", stand_in.url)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", stand_in.url + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr("huggingface_hub.utils._http.time", type("Time", (), {"sleep": staticmethod(lambda _: None)}))
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    yield stand_in
    stand_in.stop()


@pytest.fixture
def library(tmp_path):
    """Six tracks with captions, which make twelve pairs."""
    return captioned_library(tmp_path / "music", 6)


@pytest.fixture
def profile(tmp_path):
    """Writes a profile that extends `paper`."""

    def write(text):
        file = tmp_path / "own.toml"
        file.write_text(f'extends = "paper"\n{text}', encoding="utf-8")
        return file

    return write


@pytest.fixture(scope="session")
def clean_build(tmp_path_factory):
    """Twenty tracks, a profile that names its provider, and the dataset that a healthy server gives for them."""
    folder, stand_in = tmp_path_factory.mktemp("clean"), StandIn()
    manifest, place = captioned_library(folder, 20), Place(folder / "workspace")
    (own := folder / "lab.toml").write_text(LAB)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_BASE_URL", stand_in.url)
        patch.setenv("OPENAI_API_KEY", KEY)
        place.build(manifest, profile=own, dry_run=True)
        measured = shutil.copytree(place.root, folder / "measured")
        place.build(manifest, profile=own)
    stand_in.stop()
    return CleanBuild(manifest, own, measured, place.root, folder_hashes(place.dataset), stand_in.billed)


@pytest.fixture
def lab(clean_build, workspace, server):
    """The clean build's library, measured in `workspace`. It takes 20, 40 and 40 calls."""
    shutil.copytree(clean_build.measured, workspace.root)
    return clean_build


@pytest.fixture
def built(clean_build, workspace):
    """The clean build, finished: run 1 is its dry run, and run 2 made 40 pairs."""
    shutil.copytree(clean_build.built, workspace.root)
    return workspace


@pytest.fixture(scope="session")
def mixed(tmp_path_factory):
    """A finished build with one track in each format and all pairs kept; `pitches` has each track's, in Hz."""
    folder, stand_in = tmp_path_factory.mktemp("mixed"), StandIn()
    files = [
        encode(folder / "music" / f"giveaway{n}{suffix}", tone(10 * n, 4, 48_000)) for n, suffix in enumerate(CODECS)
    ]
    manifest = write_manifest(
        folder / "m.csv", [{"path": file, "caption": f"Tone é {n}."} for n, file in enumerate(files)]
    )
    place = Place(folder / "workspace")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_BASE_URL", stand_in.url)
        patch.setenv("OPENAI_API_KEY", KEY)
        place.build(manifest, profile="paper", pairs_per_track=1)
    stand_in.stop()
    mtqa.refilter(place.root, min_score=1)
    place.pitches = {i: 110 + 130 * int(name[-1]) for i, name in place.sql("SELECT track_id, name FROM tracks")}
    return place


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """A finished demo, for tests that only read."""
    place = Place(tmp_path_factory.mktemp("demo"))
    mtqa.demo(place.root, quiet=True)
    return place
