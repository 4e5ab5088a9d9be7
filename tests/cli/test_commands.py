"""What the commands print, and the other ways in."""

import asyncio
import json
import os
import re
import subprocess
import sys

import cloudpickle
import pytest

import mtqa
import mtqa.api
from mtqa.cli.terminal import print_table
from mtqa.engine.progress import Progress
from mtqa.engine.workers import in_workers
from mtqa.errors import ItemError
from mtqa.schemas.options import BuildOptions
from mtqa.schemas.tables import Table, cells
from tests.support.music import tone, write_wav
from tests.support.page import visiting
from tests.support.ratings import rate_as_the_judge


@pytest.mark.slow
def test_a_build_prints_progress_apart_from_its_summary(workspace, demo):
    result = workspace.cli("build", demo.root / "library")
    [kept] = workspace.column("SELECT count(*) FROM decisions WHERE outcome = 'kept'")
    [question] = workspace.column("SELECT question FROM benchmark ORDER BY pair_id, type LIMIT 1")

    assert result.exit_code == 0
    assert f"Kept {kept} of 32 pairs from 16 tracks" in result.stdout
    assert f"Q: {question}" in result.stdout
    assert "4 Judge" in result.stderr
    assert "4 Judge" not in result.stdout
    assert json.loads(workspace.cli("build", "--json").stdout)["kept"] == kept


def test_status_shows_the_funnel_and_the_calls(workspace, server, library):
    workspace.build(library, profile="paper")
    workspace.build(limit=3)
    lines = [" ".join(line.split()) for line in workspace.cli("status").stdout.splitlines()]
    status = json.loads(workspace.cli("status", "--json").stdout)

    assert any(line.startswith("3 Comparative QA 12 0 0 12 gpt-6.1-terra") for line in lines)
    assert "Trial (run 2) finished." in lines
    assert sum(model["calls"] for model in status["usage"]) == len(server.calls)
    assert sum(model["reasoning_tokens"] for model in status["usage"]) == 16 * len(server.calls)


def test_the_terminal_the_card_and_the_page_show_the_same_alignment_tables(built):
    for rater in ("synthetic a", "synthetic b"):
        rate_as_the_judge(built, rater=rater)
    built.cli("export")
    printed = [" ".join(line.split()) for line in built.cli("align").stdout.splitlines()]
    card = (built.dataset / "README.md").read_text(encoding="utf-8")
    with visiting(built) as client:
        page = " ".join(re.sub("<[^>]+>", " ", client.get("/align").text).split())

    tables = mtqa.align(built.root).tables()
    assert len(tables) == 5
    for row in (row for table in tables for row in table.rows):
        assert " ".join(row) in printed
        assert " ".join(row) in page
        assert f"| {' | '.join(row)} |" in card


def test_a_wide_table_fits_80_columns_and_users_text_stays_text(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    name = "[red]a|b\n" + "long-model-name-" * 8
    table = Table("", ("Stage", "Done", "Maker"), [cells("4 Judge", 1234567, name)], text_columns=("Maker",))
    print_table(table)
    printed = capsys.readouterr().out
    assert max(map(len, printed.splitlines())) <= 80
    assert r"4 Judge  1,234,567  [red]a|b\nlong-" in printed
    assert r"| 4 Judge | 1,234,567 | \[red\]a\|b long-" in table.markdown()


def test_an_error_is_one_json_object_too(workspace):
    result = workspace.cli("status", "--json")
    assert result.exit_code == 2
    assert "no store here yet" in json.loads(result.stdout)["error"]


def test_nothing_kept_is_status_1_and_users_text_stays_text(workspace, tmp_path):
    write_wav(tmp_path / "two" / "a.wav", tone(30))
    write_wav(tmp_path / "two" / "b.wav", tone(31))
    (tmp_path / "two" / "[red]x:smile:\x1b[2J.mp3").write_text("junk")

    result = workspace.cli("build", tmp_path / "two")

    assert result.exit_code == 1
    assert "Kept 0 of 1 pairs" in result.stdout
    assert r"[red]x:smile:\x1b[2J.mp3: unreadable" in result.stdout
    assert "No pair was kept" in (workspace.dataset / "README.md").read_text()


def test_the_demo_never_replaces_a_dataset_of_other_music(workspace, library):
    workspace.build(library)
    result = workspace.cli("demo")
    assert result.exit_code == 2
    assert "which the demo would replace" in result.stderr


@pytest.mark.parametrize(("is_terminal", "shown"), [("1", "━"), ("0", "2/3, ETA 0:00")])
def test_progress_has_bars_on_a_terminal_and_an_eta_in_a_log(monkeypatch, capsys, is_terminal, shown):
    monkeypatch.setenv("TTY_COMPATIBLE", is_terminal)
    monkeypatch.setattr("mtqa.engine.progress.LOG_SECONDS", -1)
    with Progress(quiet=False, publish=lambda *_: None).stage("judge", "Judge", 3) as advance:
        for _ in range(3):
            advance()
    assert shown in capsys.readouterr().err


def test_the_flow_runs_by_itself_and_prefect_records_it(workspace, library):
    from prefect.client.orchestration import get_client

    from mtqa.flows.comparative import comparative
    from mtqa.session.prefect_server import prefect_api

    with prefect_api(), get_client(sync_client=True) as client:
        state = comparative(BuildOptions(libraries=[library], workspace=workspace.root, quiet=True), return_state=True)
        recorded = client.read_flow_run(state.state_details.flow_run_id)
    assert state.result().tracks == 6
    assert (recorded.state_name, recorded.parameters["options"]["libraries"]) == ("Completed", [str(library)])


def test_a_build_is_a_flow_run_with_a_task_for_each_stage_and_leaves_the_environment_alone(
    workspace, library, prefect, worker_processes, monkeypatch
):
    from prefect.client.orchestration import get_client
    from prefect.context import FlowRunContext, TaskRunContext

    from mtqa.session.prefect_server import prefect_api

    seen = []
    monkeypatch.setattr(
        "mtqa.tasks.check.record_checks", lambda *_: seen.extend([FlowRunContext.get(), TaskRunContext.get()])
    )
    monkeypatch.setenv("NO_PROXY", "example.org")
    monkeypatch.delenv("no_proxy", raising=False)
    workspace.build(library)
    assert (os.environ["NO_PROXY"], os.environ.get("no_proxy")) == ("example.org", None)

    flow, task = seen
    assert cloudpickle.loads(cloudpickle.dumps(flow.flow)).name == flow.flow.name  # as for a Dask worker
    with prefect_api(), get_client(sync_client=True) as client:
        recorded = client.read_flow_run(flow.flow_run.id)
    assert (flow.flow.name, task.task.name, recorded.state_name) == ("mtqa-comparative", "check", "Completed")
    assert recorded.parameters["options"]["libraries"] == [str(library)]


def test_a_build_runs_inside_a_notebooks_event_loop(workspace, server, library, prefect):
    async def cell():
        return workspace.build(library, profile="paper")

    assert asyncio.run(cell()).calls == 30


def test_status_imports_no_heavy_library(demo):
    script = "import mtqa, sys; from mtqa.cli import app; mtqa.status(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", script, demo.root], capture_output=True, text=True, check=True
    ).stdout
    assert "duckdb" in modules.split()
    assert not {"prefect", "openai", "torch", "transformers", "av"} & set(modules.split())


def test_the_package_lists_every_function_of_the_api():
    modules = (mtqa.api.auditing, mtqa.api.building, mtqa.api.mending, mtqa.api.publishing, mtqa.api.scoring)
    defined = {name for m in modules for name, own in vars(m).items() if getattr(own, "__module__", "") == m.__name__}
    assert {name for name in defined if name[0].islower()} == set(mtqa.__all__) == set(mtqa.api.__all__)
    assert set(mtqa.__all__) <= set(dir(mtqa))


def crash_on_two(number):
    return os._exit(70) if number == 2 else number


def test_a_crashing_worker_fails_one_item_and_no_more(worker_processes):
    with in_workers(crash_on_two, range(6)) as results:
        found = dict(results)
    assert isinstance(crashed := found.pop(2), ItemError)
    assert "status 70" in str(crashed)
    assert found == {number: number for number in (0, 1, 3, 4, 5)}
