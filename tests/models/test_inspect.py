"""The `inspect` export, through the real Inspect and its mock model."""

import base64
import json
from pathlib import Path

import pytest
from inspect_ai import eval as evaluate
from inspect_ai.model import ModelOutput, ModelUsage, get_model

import mtqa
from tests.support.exports import designed_build, without_options_in_test


def heard(audio):
    return base64.b64decode(audio.partition(",")[2]) if audio.startswith("data:") else Path(audio).read_bytes()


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


def test_inspect_scores_each_form_of_answer_on_three_tracks_by_the_cards_command(tmp_path, monkeypatch):
    place = designed_build(tmp_path)
    without_options_in_test(place)
    folder = mtqa.export_dataset(tmp_path / "inspect", workspace=place.root, format="inspect")
    samples = [json.loads(line) for file in folder.glob("*.jsonl") for line in file.read_text().splitlines()]
    gold = {
        (*((folder / part["audio"]).read_bytes() for part in parts if "audio" in part), parts[-1]["text"]): sample
        for sample in samples
        for parts in [sample["input"][0]["content"]]
    }

    def right(sample):
        target, form = sample["target"], sample["metadata"]["form"]
        spelt = {"multiple_choice": f"({target}) Track A is (a bit) slower.", "ordering": target.replace("Track ", "")}
        return spelt.get(form, target)

    def hedged(sample):
        return f"({sample['target']}) or (F) Track A, Track B, Track C, yes and no"

    def accuracies(tasks, answer, **options):
        def reply(messages, *_):
            if isinstance(parts := messages[0].content, str):  # it is asked to grade a sentence
                text = "GRADE: I" if "yes and no" in parts else "GRADE: C"
            else:
                text = answer(gold[*(heard(part.audio) for part in parts if part.type == "audio"), parts[-1].text])
            output = ModelOutput.from_content("mockllm/model", text)
            output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
            return output

        model = get_model("mockllm/model", custom_outputs=reply)
        logs = evaluate(tasks, model, log_dir=str(tmp_path / "logs"), display="none", **options)
        return {log.eval.task: log.results.scores[0].metrics["accuracy"].value for log in logs}

    monkeypatch.chdir(folder)
    types = ("multiple_choice", "class", "ordering", "pattern", "sentence")
    assert accuracies("task.py", right, task_args={"split": "train"}) == dict.fromkeys(types, 1)
    named = (folder / "README.md").read_text().partition("inspect eval ")[2].partition(" --model")[0].split()
    assert accuracies(named, right) == dict.fromkeys(types[1:], 1)
    assert accuracies("task.py", hedged, task_args={"split": "train"}) == dict.fromkeys(types, 0)
