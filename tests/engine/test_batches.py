"""The Batch API: half the price, the same cache, and no batch submitted twice."""

import asyncio
import threading

import pytest
from aiohttp import web

import mtqa
from mtqa.engine.batch_jobs import BatchJobs
from mtqa.engine.call_cache import CallCache
from mtqa.errors import BudgetError, InputError, StoppedError
from tests.support.music import folder_hashes
from tests.support.processes import start, wait_for
from tests.support.requests import as_long_as_allowed
from tests.support.workspaces import bill

pytestmark = pytest.mark.slow

ALL = {"track_qa": 20, "compare": 40, "judge": 40}


def first_of(server, stage, ending):
    """The stage's first batch ends like this."""

    def choose(batch):
        ours = [other for other in server.batches.all.values() if server.batches.stage(other) == stage]
        return ending if ours[:1] == [batch] else ("completed", 1)

    server.batches.ending = choose


def leave_a_batch(workspace, lab, monkeypatch, **options):
    """Interrupt a build as soon as it has submitted its first batch."""
    submit = BatchJobs.submit

    def interrupted(*arguments):
        submit(*arguments)
        raise StoppedError("interrupted")

    with monkeypatch.context() as patch:
        patch.setattr(BatchJobs, "submit", interrupted)
        with pytest.raises(StoppedError, match="interrupted"):
            lab.build(workspace, batch=True, **options)


def test_batches_cost_half_and_share_the_cache_with_live_calls(workspace, server, lab):
    summary = lab.build(workspace, batch=True)

    assert (server.batches.sent, server.counts, len(server.batches.all)) == (ALL, {}, 3)
    assert folder_hashes(workspace.dataset) == lab.hashes
    assert summary.cost_usd == pytest.approx(bill(lab.billed) / 2)
    assert [(stage.cached, stage.calls) for stage in summary.stages if stage.calls] == [(0, 20), (0, 40), (0, 40)]

    (workspace.root / "prompts" / "judge.md").write_text("Judge.")
    workspace.build()
    workspace.build(batch=True)
    assert (server.batches.sent, server.counts) == (ALL, {"judge": 40})
    assert workspace.sql("FROM batch_requests") == []


def test_a_stage_is_split_by_requests_bytes_and_queued_tokens(workspace, server, lab, monkeypatch):
    batches = server.batches
    batches.most_requests, batches.most_bytes, batches.queue_tokens = 15, 100_000, 60_000
    monkeypatch.setattr("mtqa.providers.batch_api.MAX_REQUESTS", batches.most_requests)
    monkeypatch.setattr("mtqa.providers.batch_api.MAX_BYTES", batches.most_bytes)
    lab.build(workspace, batch=True)

    assert batches.sent == ALL
    assert {batch["errors"]["data"][0]["code"] for batch in batches.all.values() if "errors" in batch} == {
        "token_limit_exceeded"
    }
    assert folder_hashes(workspace.dataset) == lab.hashes


def test_of_a_batch_that_expires_at_60_percent_only_40_are_sent_again(workspace, server, lab):
    first_of(server, "compare", ("expired", 0.6))
    lab.build(workspace, batch=True)

    assert server.batches.sent == ALL | {"compare": 40 + 16}
    assert len(server.billed) == 100
    assert folder_hashes(workspace.dataset) == lab.hashes


@pytest.mark.parametrize(("ending", "share"), [("cancelled", 0.5), ("expired", 0), ("failed", 0)])
def test_a_batch_that_cannot_go_on_stops_the_build_and_keeps_its_replies(workspace, server, lab, ending, share):
    first_of(server, "track_qa", (ending, share))
    with pytest.raises(StoppedError, match=f"batch_0 .*{ending}"):
        lab.build(workspace, batch=True)
    assert len(server.batches.all) == 1

    workspace.build(batch=False)
    assert server.counts["track_qa"] == 20 * (1 - share)


def test_items_that_failed_on_low_credit_are_sent_again(workspace, server, lab):
    server.script = lambda call: call.fails(429, "insufficient_quota") if len(server.billed) >= 30 else None
    with pytest.raises(StoppedError, match="quota or credit is spent"):
        lab.build(workspace, batch=True)

    server.script = None
    workspace.build()  # in batches still, since the build has not finished
    assert (server.batches.sent, server.counts) == (ALL | {"compare": 40 + 30}, {})
    assert folder_hashes(workspace.dataset) == lab.hashes


def test_bad_replies_and_errors_get_a_bounded_number_of_rounds(workspace, server, lab):
    def script(call):
        said = str(call.body["messages"][1:]) * (call.stage == "track_qa")
        if "numbered 1." in said or ("numbered 2." in said and call.attempt == 1):
            return call.says("No.")
        if "numbered 3." in said:
            return call.fails(500)
        return call.fails(400, "context_length_exceeded", param="messages") if "numbered 4." in said else None

    server.script = script
    summary = lab.build(workspace, batch=True)
    assert server.batches.sent["track_qa"] == 20 + 2 + 1 + 5
    assert (len(summary.problems), summary.kept + summary.rejected + summary.failed) == (3, 40)
    assert any(len(call.body["messages"]) == 4 for call in server.calls)  # a repair

    server.script = None
    workspace.build(batch=True, retry_failed=True)
    assert server.batches.sent["track_qa"] == 28 + 3
    assert folder_hashes(workspace.dataset) == lab.hashes


def test_a_build_killed_just_after_submitting_picks_its_batch_up(workspace, server, lab):
    submitted = threading.Event()

    async def take_it_and_hang(_, create):
        create()
        submitted.set()
        await asyncio.sleep(60)

    server.batches.on_create = take_it_and_hang
    process, _ = start(workspace, *lab.arguments, "--batch")
    wait_for(submitted.is_set)
    process.kill()
    process.communicate()
    assert "Not confirmed: 2 Single-track QA, 20 requests" in workspace.cli("status").stdout
    for number in range(3):  # other people's, which push ours off the first page
        server.batches.all[f"other_{number}"] = {"id": f"other_{number}", "input_file_id": "", "status": "completed"}

    server.batches.on_create = None
    workspace.build()
    assert (server.batches.sent, server.counts) == (ALL, {})
    assert folder_hashes(workspace.dataset) == lab.hashes


@pytest.mark.parametrize("was_taken", ["at once", "late", "never"])
def test_a_submission_without_an_answer_is_repeated_only_if_it_was_not_taken(
    workspace, server, lab, monkeypatch, was_taken
):
    monkeypatch.setattr("mtqa.engine.batch_jobs.LISTING_DELAY_SECONDS", 0.2 if was_taken == "never" else 60)

    def fail_once(_, create):
        server.batches.on_create = None
        if was_taken != "never":
            asyncio.get_running_loop().call_later(0.3 * (was_taken == "late"), create)
        return web.Response(status=502)

    server.batches.on_create = fail_once
    lab.build(workspace, batch=True)
    assert server.batches.sent == ALL


def test_a_live_build_waits_for_an_open_batch_and_stores_it_once(workspace, server, lab, monkeypatch):
    leave_a_batch(workspace, lab, monkeypatch)
    store_reply, taken = CallCache.store_reply, []

    def fail_halfway(*arguments):
        taken.append(store_reply(*arguments) if len(taken) < 10 else 1 / 0)

    with monkeypatch.context() as patch:
        patch.setattr(CallCache, "store_reply", fail_halfway)
        with pytest.raises(ZeroDivisionError):
            workspace.build(batch=False)

    workspace.build()
    assert (server.batches.sent, server.counts) == ({"track_qa": 20}, {"compare": 40, "judge": 40})
    assert mtqa.status(workspace.root).cost_usd == pytest.approx(bill(server.billed))


def test_a_batch_for_a_prompt_that_was_since_edited_is_still_kept(workspace, server, lab, monkeypatch):
    leave_a_batch(workspace, lab, monkeypatch)
    prompt = workspace.root / "prompts" / "track_qa.md"
    original = prompt.read_text()
    prompt.write_text("Ask.")
    workspace.build()
    assert workspace.column("SELECT count(*) FROM calls WHERE status = 'unread'") == [20]

    prompt.write_text(original)
    workspace.build()
    assert (server.batches.sent["track_qa"], server.counts["track_qa"]) == (40, 0)
    assert folder_hashes(workspace.dataset) == lab.hashes


def test_a_batch_that_the_server_does_not_know_is_given_up_only_when_asked(workspace, server, lab, monkeypatch):
    leave_a_batch(workspace, lab, monkeypatch)
    server.batches.all.clear()
    with pytest.raises(StoppedError, match="Use the key that submitted it"):
        workspace.build()
    assert server.batches.sent == {"track_qa": 20}

    server.batches.on_create = lambda _, create: (create(), server.batches.all.clear())[0]
    with pytest.raises(StoppedError, match="Use the key that submitted it"):
        workspace.build(retry_failed=True)  # which never gives up a batch of its own
    assert server.batches.sent == {"track_qa": 40}

    server.batches.on_create = None
    assert workspace.build(retry_failed=True).failed == 0


def test_a_stage_of_unusable_replies_is_not_paid_for_again(workspace, server, lab, monkeypatch):
    monkeypatch.setattr("mtqa.engine.retries.MAX_BAD_REPLIES_IN_A_ROW", 15)
    lab.build(workspace, limit=3)
    server.script = lambda call: call.says("", finish_reason="length") if len(server.billed) % 10 else None
    with pytest.raises(StoppedError, match="15 of 17 items got only unusable replies"):
        lab.build(workspace, batch=True)
    assert server.batches.sent == {"track_qa": 17}


def test_results_that_arrive_cut_off_are_not_taken_for_all_there_is(workspace, server, lab, monkeypatch):
    leave_a_batch(workspace, lab, monkeypatch)
    monkeypatch.setattr("mtqa.engine.batch_jobs.MAX_ATTEMPTS", 2)
    whole = server.batches._file
    with monkeypatch.context() as patch:
        patch.setattr(server.batches, "_file", lambda content: whole(content.partition(b"\n")[0]))
        with pytest.raises(StoppedError, match="hold 1 of its 20 replies"):
            workspace.build()
    assert len(mtqa.status(workspace.root).batches) == len(server.batches.all) == 1

    workspace.build(retry_failed=True)
    assert server.batches.sent == ALL | {"track_qa": 20 + 19}


def test_a_budget_holds_for_batches(workspace, server, lab):
    server.script = as_long_as_allowed
    with pytest.raises(BudgetError):
        lab.build(workspace, batch=True, budget=1.2)
    assert 1.1 < bill(server.billed) <= 1.2

    server.script = None
    assert workspace.build(budget=0.4).failed == 0  # in several rounds, each of which is sure to fit
    assert server.batches.sent == ALL


def test_a_budget_holds_room_for_an_open_batch_that_is_not_waited_for(workspace, server, lab, monkeypatch):
    leave_a_batch(workspace, lab, monkeypatch, budget=1)  # which it can all but use up
    (workspace.root / "prompts" / "track_qa.md").write_text("Ask.")
    server.script, server.batches.ending = (
        as_long_as_allowed,
        lambda batch: batch["id"] != "batch_0" and ("completed", 1),
    )
    with pytest.raises(BudgetError, match="open batches"):
        workspace.build()
    server.batches.ending = lambda _: ("completed", 1)
    with pytest.raises(BudgetError):
        workspace.build()
    assert 0.8 < bill(server.billed) <= 1


def test_a_server_without_batches_is_found_before_any_call(workspace, server, lab):
    server.batches.is_offered = False
    with pytest.raises(InputError, match="no Batch API"):
        lab.build(workspace, batch=True)
    with pytest.raises(InputError, match="has none"):
        lab.build(workspace, profile="offline", batch=True)
    assert not server.counts
