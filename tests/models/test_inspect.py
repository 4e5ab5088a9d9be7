"""The `inspect` export, through the real Inspect and its mock model."""

import base64
import json
from pathlib import Path

import pytest
from inspect_ai import eval as evaluate
from inspect_ai.model import ModelOutput, ModelUsage, get_model

import mtqa


@pytest.mark.parametrize(("is_honest", "accuracy"), [(True, 1), (False, 0)])
def test_inspect_runs_every_question_with_both_clips(mixed, tmp_path, monkeypatch, is_honest, accuracy):
    folder = mtqa.export_dataset(tmp_path / "inspect", workspace=mixed.root, format="inspect")
    samples = [json.loads(line) for line in (folder / "test.jsonl").read_text().splitlines()]
    gold = {
        (*((folder / part["audio"]).read_bytes() for part in parts if "audio" in part), parts[-1]["text"]): sample[
            "target"
        ]
        for sample in samples
        for parts in [sample["input"][0]["content"]]
    }

    def heard(audio):
        return base64.b64decode(audio.partition(",")[2]) if audio.startswith("data:") else Path(audio).read_bytes()

    def reply(messages, *_):
        parts = messages[0].content
        if isinstance(parts, str):  # it is asked to grade a sentence
            text = "GRADE: I" if "Track A and Track B, yes and no" in parts else "GRADE: C"
        else:
            answer = gold[*(heard(part.audio) for part in parts if part.type == "audio"), parts[-1].text]
            text = f"**{answer}**" if is_honest else "Track A and Track B, yes and no"
        output = ModelOutput.from_content("mockllm/model", text)
        output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)  # or it downloads a tokenizer
        return output

    monkeypatch.chdir(folder)
    logs = evaluate(
        "task.py", get_model("mockllm/model", custom_outputs=reply), log_dir=str(tmp_path / "logs"), display="none"
    )

    assert {
        log.eval.task: (log.status, log.results.completed_samples, log.results.scores[0].metrics["accuracy"].value)
        for log in logs
    } == (dict.fromkeys(("yes_no", "short_answer", "sentence"), ("success", len(samples) // 3, accuracy)))
