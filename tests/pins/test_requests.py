"""What a new workspace sends and stores, against the release. If a test here fails, mend the code and not the test."""

import hashlib
import json

import pytest

from mtqa.engine.keys import template_id
from mtqa.providers import qwen
from mtqa.schemas.models import Qwen2Audio
from tests.pins.common import RELEASED, read_json
from tests.pins.user import EXACT_STEPS, is_repair, response_formats

CALLS = read_json(RELEASED / "calls.json")
PAID_STEPS = [step for step in EXACT_STEPS if step != "review"]


def hashed(*parts):
    return hashlib.sha256(json.dumps(parts, separators=(",", ":")).encode()).hexdigest()


@pytest.mark.slow
@pytest.mark.parametrize("step", PAID_STEPS)
def test_each_call_is_stored_under_its_released_key(new, step):
    assert new.steps[step]["keys"] == CALLS["steps"][step]["keys"]


@pytest.mark.slow
@pytest.mark.parametrize("step", PAID_STEPS)
def test_the_server_gets_the_requests_that_the_release_sent(new, step):
    assert new.steps[step]["requests"] == CALLS["steps"][step]["requests"]


@pytest.mark.slow
@pytest.mark.parametrize("stage", ["track_qa", "compare", "judge", "blind", "grade"])
def test_each_response_schema_is_as_released(new, stage):
    assert response_formats(new.server)[stage] == CALLS["formats"][stage]


@pytest.mark.slow
def test_a_repair_is_stored_under_the_key_of_the_request_that_it_repairs(new):
    [body] = [call.body for call in new.server.calls if is_repair(call.body)]
    before, after = read_json(RELEASED / "prompts.json")["repair.md"].strip().split("{reason}")
    assert body["messages"][-1]["content"].startswith(before)
    assert body["messages"][-1]["content"].endswith(after)
    twice = "SELECT list(status ORDER BY call_id) FROM calls GROUP BY key HAVING count(*) > 1"
    assert new.user.sql(twice) == [[["invalid", "ok"]]]


@pytest.mark.slow
def test_the_paid_reports_are_stored_under_their_released_keys(new):
    assert new.user.report_keys() == CALLS["reports"]


@pytest.mark.slow
def test_measurements_and_likenesses_are_stored_under_keys_of_the_released_shape(new):
    """The version in a function's maker is meant to rise when its results change, so only the rest is pinned."""

    def keys(measurer, comparer):
        return [
            hashed("measure", measurer, subject, None) if stage == "measure" else hashed(comparer, subject, None)
            for stage, subject, _ in CALLS["computed"]
        ]

    assert keys("signal analysis v1", "likeness v1") == [key for *_, key in CALLS["computed"]]
    [[measurer]] = new.user.sql("SELECT DISTINCT maker FROM run_artifacts WHERE stage = 'measure'")
    [[comparer]] = new.user.sql("SELECT DISTINCT stage FROM results WHERE stage LIKE 'likeness v%'")
    assert [key for *_, key in new.user.computed_keys()] == keys(measurer, comparer)


@pytest.mark.slow
def test_a_result_for_a_file_is_stored_under_its_path_size_time_and_inode(new):
    found = {file: file.stat() for file in new.user.home.glob("audio/*.wav")}
    [[maker]] = new.user.sql("SELECT DISTINCT stage FROM results WHERE stage LIKE 'identify v%'")
    keys = {hashed(maker, str(file), s.st_size, s.st_mtime_ns, s.st_ino) for file, s in found.items()}
    assert {key for [key] in new.user.sql("SELECT key FROM results WHERE stage = ?", maker)} == keys


def test_qwens_template_is_as_released_on_any_device_and_batch_size():
    for settings in ({}, {"device": "cpu", "batch_size": 1}):
        template = qwen.Qwen2Audio(Qwen2Audio(maker="qwen2-audio", **settings)).template("Answer.", "")
        assert template_id(template)[:16] == "83de15843df04c9b"
