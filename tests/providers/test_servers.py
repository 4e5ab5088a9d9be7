"""Replies and errors as real compatible servers send them, through whole builds and evaluations."""

import json
from datetime import date

import pytest
from aiohttp import web

import mtqa
from mtqa.errors import InputError, StoppedError
from mtqa.providers import chat_listing
from mtqa.providers.chat import ChatModel
from mtqa.schemas.models import TextModel
from tests.standin.replies import completion
from tests.support.music import captioned_library, tone, write_wav
from tests.support.workspaces import bill

SERVED_CAPTIONS = '[caption]\nmaker = "openai"\nmodel = "gpt-audio-1.5"\n'
AZURE_FILTER = {
    "code": "content_filter",
    "param": "prompt",
    "message": "The response was filtered.",
    "innererror": {"content_filter_result": {"hate": {"filtered": False}, "violence": {"filtered": True}}},
}


@pytest.fixture
def three(tmp_path):
    """Three tracks with captions, which make three pairs."""
    return captioned_library(tmp_path / "music", 3)


def for_one_item(stage, script):
    """Only the first item that reaches the stage meets the script, on each of its attempts."""
    chosen = []

    def only(call):
        if call.stage == stage:
            chosen.append(call.body["messages"][:2])
            return script(call) if chosen[-1] == chosen[0] else None
        return None

    return only


def test_wrapped_json_costs_no_second_call(workspace, server, three):
    forms = {
        "track_qa": "Here is the result:\n{}\nI hope that this helps.",
        "compare": "Which is faster? {{Hm.}}\n</think>\n{}",
        "judge": "<reasoning>Fine.</reasoning><answer>\n```json\n{}\n```\n</answer>",
    }
    server.script = lambda call: call.says(forms[call.stage].format(json.dumps(call.reply)))
    assert workspace.build(three, profile="paper").failed == 0
    assert server.take_counts() == dict.fromkeys(forms, 3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "cause", "calls"),
    [
        (lambda call: call.says("This track is a sl", finish_reason="error"), "broke off", 2),
        (lambda call: call.says("I'm sorry, I can't listen to audio."), "did not listen", 3),
        (lambda call: call.says("<think>It may be a tone.</think>"), "only thinking", 3),
    ],
)
def test_what_is_no_caption_fails_and_no_question_on_it_is_paid_for(
    workspace, server, profile, tmp_path, script, cause, calls
):
    for number in range(3):
        write_wav(tmp_path / "music" / f"{number}.wav", tone(number))
    server.script = for_one_item("caption", script)
    summary = workspace.build(tmp_path / "music", profile=profile(SERVED_CAPTIONS))

    assert [(problem.stage, cause in problem.message) for problem in summary.problems] == [("caption", True)]
    assert server.take_counts() == {"caption": 2 + calls, "track_qa": 2, "compare": 1, "judge": 1}
    assert mtqa.status(workspace.root).usage[-1].calls == 2 + calls  # each was billed

    server.script = lambda call: call.says("Hm.</think>A tone.") if call.stage == "caption" else None
    assert workspace.build(retry_failed=True).failed == 0
    assert "A tone." in workspace.column("SELECT caption FROM captions")


@pytest.mark.slow
def test_a_stored_caption_that_loses_its_thinking_is_warned_of(workspace, server, profile, tmp_path, monkeypatch):
    for number in range(2):
        write_wav(tmp_path / "music" / f"{number}.wav", tone(number))
    server.script = lambda call: call.says(f"Hm.</think>{call.reply}") if call.stage == "caption" else None
    with monkeypatch.context() as older:
        older.setattr("mtqa.replies.completions.visible_text", str)
        older.setattr("mtqa.context.unchanged.code_digest", lambda: "an older release")
        workspace.build(tmp_path / "music", profile=profile(SERVED_CAPTIONS))

    warnings = ["which is now left out: 2." in workspace.cli("build", *more).stderr for more in (["--dry-run"], [], [])]
    assert (warnings, server.counts["caption"]) == ([True, True, False], 2)


@pytest.mark.slow
@pytest.mark.parametrize("more", [{}, {"usage": {"prompt_tokens": 5}}, {"choices": [{"message": {"content": "{"}}]}])
def test_no_credit_inside_http_200_stops_the_build_and_is_no_reply(workspace, server, three, more):
    server.script = lambda _: web.json_response({"error": {"code": 402, "message": "Insufficient credits"}} | more)
    with pytest.raises(StoppedError, match="credit is spent"):
        workspace.build(three, profile="paper", concurrency=1)
    assert workspace.column("SELECT status FROM calls") == ["error"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "script",
    [
        lambda _: web.json_response({"error": AZURE_FILTER}, status=400),
        lambda _: web.json_response({"error": {"code": 403, "metadata": {"reasons": ["violence"]}}}, status=403),
        lambda call: web.json_response(
            completion(call.body, call.reply)
            | {
                "choices": [
                    {"finish_reason": "content_filter", "content_filter_results": {"violence": {"filtered": True}}}
                ]
            }
        ),
    ],
    ids=["the request", "moderation", "the reply"],
)
@pytest.mark.parametrize("batch", [False, True])
def test_a_content_filter_is_named_and_not_asked_again(workspace, server, three, script, batch):
    server.script = for_one_item("judge", script)
    summary = workspace.build(three, profile="paper", batch=batch)
    assert ["content filter stopped it (violence)" in problem.message for problem in summary.problems] == [True]
    assert summary.cost_usd == pytest.approx(bill(server.billed))

    workspace.build()
    assert sum(call.stage == "judge" for call in server.calls) == 3


@pytest.mark.slow
def test_a_cut_off_reply_is_asked_for_again_only_under_a_higher_cap(workspace, server, three, profile):
    def thinks_too_long(call):
        is_cut = call.stage == "judge" and call.body["max_completion_tokens"] < 20_000
        return call.says("", finish_reason="length") if is_cut else None

    server.script = thinks_too_long
    assert "raise max_completion_tokens" in workspace.cli("build", three, "--profile", "paper").stdout
    workspace.build()
    assert server.take_counts()["judge"] == 3

    assert workspace.build(profile=profile("[judge]\nmax_completion_tokens = 20000")).failed == 0
    assert server.take_counts() == {"judge": 3}


@pytest.mark.slow
@pytest.mark.parametrize(("size", "limit"), [(50_000_000, "4 MB"), (150_000, "100,000 characters")])
def test_a_huge_reply_is_billed_once_and_never_sent_on(workspace, server, three, size, limit):
    def huge(call):
        call.reply["questions"]["sentence"]["reasoning"] = "la " * (size // 3)

    server.script = for_one_item("compare", huge)
    summary = workspace.build(three, profile="paper")

    assert [f"longer than {limit}" in problem.message for problem in summary.problems] == [True]
    assert server.take_counts() == {"track_qa": 3, "compare": 3, "judge": 2}
    assert summary.cost_usd == pytest.approx(bill(server.billed))
    assert max(workspace.column("SELECT strlen(response) FROM calls")) < 200_000


def test_a_repair_does_not_pay_for_the_thinking_again(workspace, server, three):
    server.script = lambda call: call.says("<think>Long.</think>{}") if call.attempt == 1 else None
    workspace.build(three, profile="paper")
    assert {call.body["messages"][2]["content"] for call in server.calls if call.attempt == 2} == {"{}"}


def test_a_connection_that_breaks_within_the_body_is_a_lost_call(workspace, server, three):
    async def breaks(call):
        response = web.StreamResponse(headers={"Content-Length": "5000"})
        await response.prepare(call.request)
        await response.write(b'{"choices": [')
        call.request.transport.close()
        return web.Response(status=500)

    server.script = lambda call: breaks(call) if (call.stage, call.attempt) == ("judge", 1) else None
    assert workspace.build(three, profile="paper").failed == 0
    assert mtqa.status(workspace.root).usage[-1].lost_calls == 3


def test_a_model_that_is_not_listed_gets_a_warning_and_works(workspace, server, three, monkeypatch):
    monkeypatch.setattr("tests.standin.server.MODELS", ["another-model"])
    result = workspace.cli("build", three, "--profile", "paper", "--model", "gpt-6-luna", "--json")
    assert result.stderr.count("does not list a model gpt-6-luna") == 1
    assert json.loads(result.stdout)["calls"] == 9


@pytest.mark.parametrize("empty", ["", " "])
def test_an_empty_base_url_is_an_error_and_never_means_openai(monkeypatch, empty):
    with pytest.raises(InputError, match="the profile's base_url is set but empty"):
        ChatModel(TextModel(model="gpt-5.1", base_url=empty))
    monkeypatch.setenv("OPENAI_BASE_URL", empty)
    with pytest.raises(InputError, match="OPENAI_BASE_URL is set but empty"):
        ChatModel(TextModel(model="gpt-5.1"))
    assert ChatModel(TextModel(model="gpt-5.1", base_url="http://127.0.0.1:1/v1")).provider == "127.0.0.1:1"


@pytest.mark.parametrize(
    ("today", "warnings"),
    [
        (date(2026, 6, 1), []),
        (date(2027, 1, 1), ["gpt-5.1 will be shut down on 1 April 2027"]),
        (
            date(2027, 5, 1),
            ["gpt-5.1 was due to be shut down on 1 April 2027", "gpt-6-luna will be shut down on 3 August 2027"],
        ),
    ],
)
def test_a_shutdown_is_warned_of_when_it_is_near(server, monkeypatch, today, warnings):
    monkeypatch.setattr(chat_listing, "today", lambda: today)
    server.shutdowns = {"gpt-6-luna": "2027-08-03"}
    found = [line for name in ("gpt-5.1", "gpt-6-luna") for line in ChatModel(TextModel(model=name)).check()]
    assert [line.partition(". ")[0] for line in found] == warnings


def test_a_dry_run_warns_of_a_shutdown_too(workspace, server, three, monkeypatch):
    monkeypatch.setattr(chat_listing, "today", lambda: date(2027, 1, 1))
    assert "shut down on 1 April 2027" in workspace.cli("build", three, "--profile", "paper", "--dry-run").stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "script",
    [
        lambda call: call.says("Yes, I can help. Please share the audio files."),
        lambda call: call.says("Yes", finish_reason="error"),
        lambda call: call.says("Yes", finish_reason="content_filter"),
        lambda call: call.fails(400, message="Cannot read /home/someone/secret.wav"),
    ],
    ids=["a refusal to hear", "an error", "a filter", "a path"],
)
def test_a_model_under_test_that_gives_no_answer_has_failed_and_its_prediction_holds_no_cause(built, server, script):
    server.script = lambda call: script(call) if "one or two sentences" in json.dumps(call.body).lower() else None
    found = mtqa.evaluate(workspace=built.root, model="openai:gpt-audio-1.5", sample=1, quiet=True)

    assert len(found.problems) == 1
    [file] = (built.root / "predictions").rglob("*.json")
    assert [row["prediction"] for row in json.loads(file.read_text()) if row["qa_type"] == "sentence"] == [
        "<ERROR: no answer>"
    ]
