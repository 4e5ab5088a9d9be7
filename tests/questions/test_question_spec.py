"""Question types, attributes, criteria and the number of tracks are data. tests/pins holds the default's requests."""

import json
import re
from pathlib import Path

from mtqa.engine.structured import strict_schema
from mtqa.questions.judging import judge_request
from mtqa.questions.response_schemas import writer_reply
from mtqa.questions.writing import writer_request
from mtqa.schemas import question_spec
from mtqa.schemas.profile import Profile
from mtqa.schemas.question_spec import QuestionSpec, TypeSpec
from tests.standin.replies import completion

MANUAL = (Path(__file__).parents[2] / "docs" / "development.md").read_text(encoding="utf-8")


def test_the_manuals_spec_reaches_the_writer_the_judge_the_filter_and_the_export(
    workspace, server, library, monkeypatch
):
    names = dict(vars(question_spec))
    exec(re.search(r"```python\n(spec = .*?)```", MANUAL, re.DOTALL)[1], names)
    monkeypatch.setattr(Profile, "question_spec", names["spec"])
    plainness, top = (
        iter([3] * 4 + [4] * 8),
        dict.fromkeys(("correctness", "comparative_validity", "reasoning_quality"), 5),
    )

    def script(call):
        if call.stage == "compare":
            wanted = json.loads(call.body["messages"][1]["content"])["brief"]["swing"]["wanted_answer"]
            swing = {"attributes": ["swing"], "question": "Which swings more?", "reasoning": "Listen.", "claims": []}
            return call.says({"questions": call.reply["questions"] | {"swing": swing | {"answer": wanted}}})
        if call.stage == "judge":
            scores = top | {"rationale": "Fine.", "difficulty": 2, "plainness": 5}
            return call.says(dict.fromkeys(call.reply, scores) | {"swing": scores | {"plainness": next(plainness)}})
        return None

    server.script = script
    summary = workspace.build(library, profile="paper")

    prompts = {call.stage: call.body["messages"][0]["content"] for call in server.calls}
    assert prompts["compare"].endswith("swing: Ask which track swings more.")
    assert prompts["judge"].endswith("plainness: A child understands every word.")
    assert (summary.kept, summary.questions, summary.rules) == (8, 32, {"low_plainness": 4})
    swings = [row for row in workspace.exported("test/metadata.jsonl") if row["type"] == "swing"]
    assert [row["attribute"] for row in swings] == ["swing"] * 8
    assert "32 questions on 8 pairs" in (workspace.dataset / "README.md").read_text(encoding="utf-8")


def test_three_tracks_give_three_labels_in_the_requests_and_the_schema():
    spec = QuestionSpec(types=(TypeSpec("odd_one_out", "pick_track", "Odd one out"),), tracks=3)
    requests = [writer_request(spec, f"group {n}", [b'"a"', b'"b"', b'"c"']) for n in range(20)]
    sent = [json.loads(request.content) for request in requests]
    assert list(sent[0]) == ["track_a", "track_b", "track_c", "brief"]
    assert {data["brief"]["odd_one_out"]["wanted_answer"] for data in sent} == {"Track A", "Track B", "Track C"}
    questions = strict_schema(writer_reply(spec))["properties"]["questions"]["anyOf"][0]["properties"]
    assert questions["odd_one_out"]["properties"]["answer"]["enum"] == ["Track A", "Track B", "Track C"]

    written = {"attributes": ["mood"], "question": "Which stands apart?", "reasoning": "Mood.", "claims": []}
    reply = completion(
        {"model": "m", "messages": [{"role": "user", "content": ""}]},
        {"questions": {"odd_one_out": written | {"answer": "track c."}}},
    )
    [question] = requests[0].read(json.dumps(reply)).questions
    assert (question.form, question.answer) == ("pick_track", "Track C")
    assert json.loads(judge_request(spec, "group 0", [b"1", b"2", b"3"], [question]).content)["track_c"] == 3
