"""A judge that hears the audio, through the real SDK."""

import json

import pytest

import mtqa
from mtqa.errors import InputError, StoppedError
from tests.support.designs import OWN_DESIGN, write_profile
from tests.support.music import captioned_library
from tests.support.requests import pitch_and_seconds

JUDGE = '[checks.listening_judge]\nmodel = "gpt-audio-1.5"\n'


@pytest.fixture
def library(tmp_path):
    return captioned_library(tmp_path / "music", 4)


def heard(call):
    """The pitches of a request's two clips, and its last text."""
    parts = call.body["messages"][0]["content"]
    return [pitch_and_seconds(part)[0] for part in parts if "input_audio" in part], parts[-1]["text"]


def by_pitch(call):
    """Makes "more striking" mean higher, both for the listening judge and, truly or not, for the writer."""
    if call.stage != "answer":
        return None
    (a, b), text = heard(call)
    if "whole number" in text:
        return call.says("Grade: 5" if a > b else "1")
    is_higher = (a > b) != ("in Track B than" in text)
    return call.says(("Yes." if is_higher else "No.") if "yes or no" in text else f"Track {'AB'[a < b]}")


@pytest.mark.slow
def test_it_confirms_what_it_hears_in_both_orders_and_sends_the_rest_to_review(workspace, library, profile, server):
    server.script = by_pitch
    estimate = workspace.build(library, profile=profile(JUDGE), dry_run=True).estimate
    assert (server.take_counts(), estimate.stages[-1].stage, estimate.stages[-1].calls) == (
        {},
        "listening_judge",
        5 * 6,
    )
    summary = workspace.build(library, profile=profile(JUDGE))
    assert 0 < summary.kept < summary.pairs
    assert server.take_counts()["answer"] == 5 * summary.kept  # Nothing is paid for a rejected pair.
    assert summary.calls == len(server.calls)
    for call in (call for call in server.calls if call.stage == "answer"):
        assert not any(word in json.dumps(call.body) for word in ("steady tone", "Stand-in reasoning", "song1"))

    rows = workspace.sql(
        "SELECT type, answer, a.name > b.name, evidence FROM benchmark "
        "JOIN tracks a ON a.track_id = track_a JOIN tracks b ON b.track_id = track_b"
    )
    for kind, answer, is_a_higher, evidence in rows:
        is_true = is_a_higher == (kind == "sentence" or answer in ("yes", "Track A"))
        assert evidence == ("confirmed" if is_true else "doubted")
    assert {row[-1] for row in rows} == {"confirmed", "doubted"}
    assert set(workspace.column("SELECT ear FROM claim_checks")) == {"listening_judge"}
    pair_id = workspace.column("SELECT pair_id FROM benchmark WHERE evidence = 'doubted'")[0]
    assert (
        sum(step.stage == "listening_judge" for step in mtqa.explain(pair_id, workspace=workspace.root).pair.steps) == 5
    )

    strict = profile(f'[checks]\nreject_doubted = ["listening_judge"]\n{JUDGE}')
    assert "no effect under the policy paper" in workspace.cli("build", "--profile", strict).output
    mtqa.refilter(workspace.root, policy="verified")
    assert "doubted" not in workspace.column("SELECT evidence FROM benchmark")
    assert server.take_counts() == {}


@pytest.mark.slow
def test_a_judge_that_always_names_the_first_track_confirms_nothing(workspace, library, profile, server):
    server.script = lambda call: call.says("Track A") if call.stage == "answer" else None
    workspace.build(library, profile=profile(JUDGE))
    assert set(workspace.column("SELECT evidence FROM benchmark")) == {"unchecked"}
    whys = dict(workspace.sql("SELECT DISTINCT type, why FROM claim_checks"))
    assert whys["short_answer"] == "as its answer changes with the order of the tracks"


@pytest.mark.slow
def test_the_budget_stops_it_and_no_call_is_paid_for_twice(workspace, library, profile, server):
    workspace.build(library, profile="paper")
    server.take_counts()
    cheap = profile(f"{JUDGE}max_completion_tokens = 20")
    with pytest.raises(StoppedError, match="budget"):
        workspace.build(profile=cheap, budget=0.02)
    first = server.take_counts()["answer"]
    assert mtqa.status(workspace=workspace.root).latest.cost_usd <= 0.02
    summary = workspace.build(budget=5)
    assert 0 < first == 5 * summary.kept - server.take_counts()["answer"]
    mtqa.evaluate(workspace=workspace.root, model="gpt-audio-1.5", quiet=True)
    assert server.take_counts() == {"answer": summary.kept}  # only the sentences, which it graded and did not answer


@pytest.mark.slow
def test_an_unusable_judge_is_refused_before_anything_is_paid(workspace, library, profile, server):
    with pytest.raises(InputError, match="price of mine is unknown"):
        workspace.build(library, profile=profile('[checks.listening_judge]\nmodel = "mine"'), budget=1)
    with pytest.raises(InputError, match="OTHER_KEY"):
        workspace.build(library, profile=profile(f'{JUDGE}api_key_env = "OTHER_KEY"'))
    assert server.take_counts() == {}


@pytest.mark.slow
def test_the_captioners_own_model_is_named_as_such(workspace, library, profile, server):
    own = profile(f'[caption]\nmaker = "openai"\nmodel = "gpt-audio-1.5"\n{JUDGE}')
    summary = workspace.build(library.parent / "audio", profile=own)
    assert any("is the captioner's own model" in warning for warning in summary.warnings)
    assert "captioner's own model" in (workspace.dataset / "README.md").read_text()


@pytest.mark.slow
def test_on_groups_it_follows_the_tracks_and_options_and_one_repeated_answer_confirms_nothing(
    workspace, library, server, tmp_path
):
    def rising(call):
        """Picks the highest tone, orders the tones upwards, and always takes the first option."""
        if call.stage != "answer":
            return None
        pitches, text = heard(call)
        order = [f"Track {'ABC'[pitches.index(pitch)]}" for pitch in sorted(pitches)]
        return call.says(", ".join(order) if "commas" in text else order[-1] if "one track" in text else "A")

    server.script = rising
    lenient = "[thresholds]\ncorrectness = 1\ncomparative_validity = 1\nreasoning_quality = 1\n"
    own = write_profile(tmp_path, OWN_DESIGN.replace('"verified"', '"paper"') + JUDGE + lenient)
    planned = workspace.build(library, profile=own, dry_run=True)
    summary = workspace.build(library, profile=own)

    assert planned.estimate.stages[-1].calls == 9 * summary.pairs
    rows = workspace.sql(
        "SELECT type, answer, track_ids, measured, status FROM benchmark JOIN claim_checks USING (pair_id, type)"
    )
    names = dict(workspace.sql("SELECT track_id, name FROM tracks"))
    for kind, answer, track_ids, measured, status in rows:
        order = [f"Track {'ABC'[track_ids.index(i)]}" for i in sorted(track_ids, key=names.get)]
        if said := {"ordering": ", ".join(order), "swings_most": order[-1]}.get(kind):
            assert (measured, status) == (f"{said}, in both orders", "confirmed" if said == answer else "doubted")
        else:
            assert status == "not_checkable"
    assert len(rows) == 5 * summary.kept > 0
