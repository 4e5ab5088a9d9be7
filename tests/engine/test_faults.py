"""Bad replies and bad servers: bounded cost, nothing lost, every pair accounted for."""

import asyncio
import itertools
import json
import threading

import pytest
from aiohttp import web

from mtqa.errors import StoppedError
from mtqa.questions import writing
from tests.standin.replies import fingerprint
from tests.support.music import captioned_library, folder_hashes
from tests.support.workspaces import KEY, LAB

pytestmark = pytest.mark.slow


def neither_track(call):
    call.reply["questions"]["short_answer"]["answer"] = "Both"


def no_sentence(call):
    del call.reply["questions"]["sentence"]


def in_stage(stage, script, attempts=99):
    return lambda call: script(call) if call.stage == stage and call.attempt <= attempts else None


@pytest.mark.parametrize(
    ("fault", "reason"), [(neither_track, "'Track A' or 'Track B'"), (no_sentence, "sentence: Field required")]
)
def test_a_reply_that_breaks_the_rules_is_asked_for_again_with_the_reason(workspace, server, library, fault, reason):
    server.script = in_stage("compare", fault, attempts=1)
    summary = workspace.build(library, profile="paper")

    assert summary.failed == 0
    assert server.take_counts() == {"track_qa": 6, "compare": 24, "judge": 12}
    repairs = [call.body["messages"][2:] for call in server.calls if call.attempt == 2]
    assert len(repairs) == 12
    for bad_reply, request in repairs:
        assert bad_reply["role"] == "assistant"
        assert reason in request["content"]
    assert workspace.column(
        "SELECT count(*) FROM calls WHERE status = 'invalid' AND response LIKE '%short_answer%'"
    ) == [12]
    workspace.build()
    assert server.take_counts() == {}


@pytest.mark.parametrize(
    ("script", "status"),
    [
        (lambda call: call.says("I think they are all fine."), "invalid"),
        (lambda call: call.says(None, refusal="I cannot help with that."), "refused"),
        (lambda call: web.json_response({"choices": [], "usage": {"prompt_tokens": 9}}), "invalid"),
    ],
)
def test_billed_attempts_are_capped_across_runs_until_retry_failed(workspace, server, library, script, status):
    server.script = in_stage("judge", script)
    summary = workspace.build(library, profile="paper")
    assert (summary.kept, summary.rejected, summary.failed) == (0, 0, 12)
    assert server.take_counts()["judge"] == 36
    assert workspace.sql("FROM verdicts") == []
    assert workspace.column("SELECT DISTINCT status FROM calls WHERE stage = 'judge'") == [status]

    server.script = None
    result = workspace.cli("build")
    assert (result.exit_code, server.take_counts()) == (1, {})
    assert "--retry-failed" in result.output

    assert workspace.build(retry_failed=True).failed == 0
    assert server.take_counts() == {"judge": 12}


def test_a_mended_parser_costs_no_call(workspace, server, library, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(writing, "text_faults", lambda *_: ["a bug"])
        assert workspace.build(library, profile="paper").failed == 12
    server.take_counts()

    assert workspace.build().failed == 0
    assert server.take_counts() == {"judge": 12}


def test_a_reply_that_crashes_the_parser_is_still_stored(workspace, server, library, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(writing, "text_faults", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            workspace.build(library, profile="paper")

    workspace.build()
    assert server.counts["compare"] == 12


async def drop(call):
    call.request.transport.abort()


async def stall(_):
    await asyncio.sleep(30)


FAULTS = {
    "429": lambda call: call.fails(429, "rate_limit_exceeded", headers={"Retry-After": "0.01"}),
    "500": lambda call: call.fails(500, message=f"Oops, {KEY}"),
    "dropped": drop,
    "stalled": stall,
    "html": lambda call: web.Response(text=f"<html>Sign in, {KEY}</html>", content_type="text/html"),
    "no choice": lambda call: web.json_response({"choices": []}),
    "cut off": lambda call: call.says(json.dumps(call.reply)[:50], finish_reason="length"),
    "half an emoji": lambda call: call.says("half a pair: \ud83c"),
    "refused": lambda call: call.says(None, refusal="I cannot help with that."),
    "fenced": lambda call: call.says(f"<think>Hm.</think>\n```json\n{json.dumps(call.reply)}\n```"),
}


@pytest.mark.parametrize("faults_stay", [False, True], ids=["a fifth of replies", "a fifth of items, always"])
def test_with_a_fifth_faulty_all_pairs_end_and_a_retry_gives_the_clean_dataset(workspace, server, lab, faults_stay):
    impatient = lab.profile.with_name(f"{faults_stay}") / lab.profile.name
    impatient.parent.mkdir()
    impatient.write_text(LAB.replace("provider", "timeout = 1\nprovider"))
    kinds, turns, chosen, answered = itertools.cycle(FAULTS), itertools.count(2), {}, set()

    def script(call):
        mark = fingerprint(call.body)
        if mark not in chosen or not faults_stay:
            chosen[mark] = None if next(turns) % 5 else next(kinds)
        if chosen[mark] in (None, "fenced"):
            answered.add(mark)
        return chosen[mark] and FAULTS[chosen[mark]](call)

    server.script = script
    result = workspace.cli("build", lab.library, "--profile", impatient, "--json")
    summary = json.loads(result.stdout)
    assert summary["kept"] + summary["rejected"] + summary["failed"] == len(workspace.sql("FROM decisions")) == 40
    assert summary["failed"] > 0 or not faults_stay
    assert next(turns) > 5 * len(FAULTS)  # so each kind was met
    assert KEY not in result.output + str(workspace.sql("FROM calls") + workspace.sql("FROM run_notes"))

    server.script, server.calls = None, []
    workspace.build(retry_failed=True)
    again = [fingerprint(call.body) for call in server.calls]
    assert answered.isdisjoint(again)
    assert len(answered) + len(again) == 100
    assert folder_hashes(workspace.dataset) == lab.hashes


def test_an_error_is_never_cached_and_the_sdk_adds_no_retries(workspace, server, library):
    server.script = lambda call: call.fails(500) if "numbered 0" in str(call.body) else None
    summary = workspace.build(library, profile="paper")

    assert server.take_counts()["track_qa"] == 5 + 6  # one try and five retries
    assert summary.failed > 0
    assert summary.kept + summary.rejected + summary.failed == summary.pairs == 12
    assert workspace.column("SELECT stage FROM problems") == ["track_qa"]
    assert workspace.column("SELECT DISTINCT rule FROM decisions WHERE outcome = 'failed'") == ["track_qa_failed"]

    server.script = None
    assert workspace.build().failed == 0
    assert server.take_counts() == {"track_qa": 1, "compare": summary.failed, "judge": summary.failed}


def test_a_declined_pair_is_rejected_with_its_reason_and_not_judged(workspace, server, library):
    server.script = in_stage("compare", lambda call: call.says({"questions": None, "decline_reason": "Too alike."}))
    workspace.build(library, profile="paper")

    assert workspace.sql("SELECT DISTINCT outcome, reason FROM decisions") == [
        ("rejected", "the writer declined: Too alike.")
    ]
    assert server.take_counts() == {"track_qa": 6, "compare": 12}


def test_spent_quota_stops_the_run_and_keeps_the_replies_in_flight(workspace, server, library):
    async def one_fails_first(call):
        if "numbered 0" not in str(call.body):
            return await asyncio.sleep(0.5)
        while server.counts["track_qa"] < 6:
            await asyncio.sleep(0.01)
        return call.fails(429, "insufficient_quota")

    server.script = one_fails_first
    result = workspace.cli("build", library, "--profile", "paper")
    assert result.exit_code == 1
    assert "quota or credit is spent" in result.output
    assert server.take_counts() == {"track_qa": 6}

    server.script = None
    workspace.build()
    assert server.take_counts()["track_qa"] == 1


def test_a_refused_parameter_stops_the_run_at_once(workspace, server, library, profile):
    with pytest.raises(StoppedError, match="'temperature' is not supported"):
        workspace.build(library, profile=profile("[track_qa]\nparameters = { temperature = 0 }"), concurrency=1)
    assert server.take_counts() == {"track_qa": 1}


def test_a_refusal_that_may_be_the_items_stops_only_a_stage_that_has_never_worked(workspace, server, library):
    server.script = lambda call: call.fails(403)
    with pytest.raises(StoppedError, match="HTTP 403"):
        workspace.build(library, profile="paper", concurrency=1)
    assert server.take_counts() == {"track_qa": 1}

    server.script = in_stage("track_qa", lambda call: call.fails(403) if call.number == 7 else None)
    assert len(workspace.build().problems) == 1
    server.script = lambda call: call.fails(403)
    assert len(workspace.build().problems) == 1


def test_a_server_that_dies_stops_the_run_and_fails_no_pair(workspace, server, library):
    async def die(_):
        threading.Thread(target=server.stop).start()
        await asyncio.sleep(30)

    server.script = in_stage("judge", die)
    with pytest.raises(StoppedError, match="cannot reach the server"):
        workspace.build(library, profile="paper", concurrency=1)
    assert workspace.sql("FROM decisions") == []


def test_errors_in_a_row_stop_the_run_but_cannot_block_it_for_ever(workspace, server, library):
    server.script = in_stage("judge", lambda call: call.fails(400, "context_length_exceeded", param="messages"))
    with pytest.raises(StoppedError, match="8 items in a row got no reply"):
        workspace.build(library, profile="paper", concurrency=1)
    assert server.take_counts()["judge"] == 8

    assert workspace.build().failed == 12


def test_an_outage_never_replaces_the_dataset_however_often_it_is_tried(workspace, server, library):
    workspace.build(library, profile="paper")
    before = folder_hashes(workspace.dataset)
    (workspace.root / "prompts" / "judge.md").write_text("Judge.")
    server.script = lambda call: call.fails(503)
    for _ in range(3):
        with pytest.raises(StoppedError, match="HTTP 503"):
            workspace.build()
    assert folder_hashes(workspace.dataset) == before


def test_a_call_that_may_have_been_billed_is_sent_only_once_more(workspace, server, library):
    server.script = in_stage("track_qa", lambda call: drop(call) if "numbered 0" in str(call.body) else None)
    workspace.build(library, profile="paper")

    assert server.counts["track_qa"] == 5 + 2
    assert workspace.column("SELECT count(*) FROM calls WHERE reason LIKE 'perhaps billed%'") == [2]


def test_raising_the_token_cap_repays_only_what_was_cut_off(workspace, server, library, profile):
    def too_long(call):
        is_cut_off = "numbered 0" in str(call.body) and call.body["max_completion_tokens"] < 9000
        return call.says("", finish_reason="length") if is_cut_off else None

    server.script = in_stage("track_qa", too_long)
    assert "raise max_completion_tokens" in workspace.build(library, profile="paper").problems[0].message
    server.take_counts()

    assert workspace.build(profile=profile("[track_qa]\nmax_completion_tokens = 9000"), retry_failed=True).failed == 0
    assert server.take_counts()["track_qa"] == 1


def test_a_model_that_never_keeps_the_format_is_not_paid_for_the_whole_library(workspace, server, tmp_path):
    server.script = in_stage("compare", lambda call: call.says("No."))
    with pytest.raises(StoppedError, match="only unusable replies"):
        workspace.build(captioned_library(tmp_path, 30), profile="paper", concurrency=1)
    assert server.counts["compare"] == 50 * 3
