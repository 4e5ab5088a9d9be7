"""Audio work on a real Dask cluster."""

import os
import socket
import sys
import threading
from functools import partial

import pytest

from mtqa.engine import cluster as engine
from mtqa.engine.progress import Progress
from mtqa.errors import InputError, ItemError, StoppedError
from tests.models.cluster import dask_cluster
from tests.support.music import folder_hashes
from tests.support.processes import wait_for
from tests.support.workspaces import Place

pytestmark = pytest.mark.usefixtures("prefect", "worker_processes")


def test_two_workers_give_the_local_dataset_also_when_one_is_killed(demo, tmp_path, monkeypatch):
    manifest = demo.root / "library" / "library.csv"
    with dask_cluster(tmp_path) as cluster:
        monkeypatch.setattr("mtqa.engine.compute.in_workers", only_the_drivers_work())
        whole = Place(tmp_path / "whole")
        with monkeypatch.context() as patch:
            patch.setattr(engine, "__version__", "0.0.1")
            with pytest.raises(InputError, match=r"has mtqa .* Install mtqa 0\.0\.1 there"):
                whole.build(manifest, dask=cluster.address)
        whole.build(manifest, dask=cluster.address)
        assert folder_hashes(whole.dataset) == folder_hashes(demo.dataset)
        assert all(cluster.client.run(lambda dask_worker: dask_worker.state.executed_count).values())

        # Frozen first, so that it is sure to hold tasks when it dies.
        victim, held = cluster.workers[0], []
        [address] = [worker for worker, pid in cluster.client.run(os.getpid).items() if pid == victim.pid]
        cluster.client.run(
            lambda dask_worker: dask_worker.executor.submit(threading.Event().wait) and None, workers=[address]
        )

        def kill():
            wait_for(lambda: cluster.client.processing()[address])
            held.append(True)
            victim.kill()

        threading.Thread(target=kill, daemon=True).start()
        wounded = Place(tmp_path / "wounded")
        wounded.build(manifest, dask=cluster.address)
        assert held
        assert folder_hashes(wounded.dataset) == folder_hashes(demo.dataset)


def only_the_drivers_work():
    from mtqa.engine.workers import in_workers

    def guarded(function, arguments):
        assert function.__name__ in ("identify", "likeness") or not arguments
        return in_workers(function, arguments)

    return guarded


def test_a_file_that_kills_workers_fails_alone_and_a_cluster_that_is_gone_stops_the_work(tmp_path, monkeypatch):
    def name_or_die(file):
        return os._exit(1) if file.name == "poison" else file.name

    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    monkeypatch.setattr(engine, "POLL_SECONDS", 0.2)
    monkeypatch.setattr(engine, "NO_WORKER_SECONDS", 0.5)
    files = [tmp_path / name for name in ("a", "b", "c", "poison")]
    with (
        dask_cluster(tmp_path) as dask,
        engine.connected(dask.address, Progress(True, lambda *_: None), shows_tasks=False) as cluster,
    ):

        def run(some):
            work = partial(engine._attempt_each, name_or_die)
            with cluster.in_chunks(work, some, some, size=4, is_one_per_worker=False) as results:
                return dict(results)

        with monkeypatch.context() as patch:
            patch.setattr(engine, "_size", lambda _: 7)  # on the driver alone
            with pytest.raises(InputError, match="is missing or differs there"):
                run(files)

        results = run(files)
        assert isinstance(results.pop(3), ItemError)
        assert results == {0: "a", 1: "b", 2: "c"}

        with pytest.raises(StoppedError, match="has had no worker"):
            run(files)
        dask.scheduler.kill()
        dask.scheduler.wait()
        with pytest.raises(StoppedError, match="cannot continue"):
            run(files)


def test_a_wrong_address_or_a_missing_extra_is_named(workspace, library, monkeypatch):
    monkeypatch.setattr(engine, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{closed.getsockname()[1]}", "nonsense://"):
            with pytest.raises(InputError, match="Cannot reach a Dask scheduler"):
                workspace.build(library, dask=address)
    monkeypatch.setitem(sys.modules, "prefect_dask.client", None)
    with pytest.raises(InputError, match=r"pip install '\.\[dask\]'"):
        workspace.build(library, dask="tcp://127.0.0.1:1")
