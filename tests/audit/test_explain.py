"""`mtqa explain`."""

import json

import pytest

import mtqa
from mtqa.errors import InputError
from tests.support.music import captioned_rows, write_manifest
from tests.support.workspaces import bill

MARKUP = "[bold red]loud[/bold red] [/] :smile: \x1b[2J"


def test_it_gives_the_very_requests_replies_and_cost_of_a_pair(workspace, server, tmp_path):
    def garble_once(call):
        return call.says("no JSON") if call.stage == "judge" and call.attempt == 1 else None

    server.script = garble_once
    rows = [
        row | {"caption": f"{row['caption']} {MARKUP}", "title": MARKUP} for row in captioned_rows(tmp_path, [0, 1])
    ]
    workspace.build(write_manifest(tmp_path / "two.csv", rows), profile="paper")
    [(pair_id, outcome, reason, rule)] = workspace.sql("SELECT pair_id, outcome, reason, rule FROM decisions")

    found = mtqa.explain(pair_id[:6], workspace=workspace.root)
    steps = [step for account in (*found.tracks, found.pair) for step in account.steps]
    told = [[{"role": "system", "content": s.template.instructions}, *call.messages] for s in steps for call in s.calls]
    assert sorted(map(json.dumps, told)) == sorted(json.dumps(call.body["messages"]) for call in server.calls)
    assert [(call.status, call.is_used) for call in steps[-1].calls] == [("invalid", False), ("ok", True)]
    assert found.cost_usd == pytest.approx(bill(server.billed))

    printed = workspace.cli("explain", pair_id).stdout
    shown = MARKUP.replace("\x1b", "\\x1b")
    for words in (
        f"numbered 0. {shown}",
        f"title {MARKUP.partition(chr(27))[0].strip()}",
        "song1.wav",
        "Stand-in mood",
        "You are the last check",
    ):
        assert words in printed
    assert all(response in printed for response in workspace.column("SELECT response FROM calls"))
    assert printed.splitlines()[-3:-1] == [
        f"Decision: {outcome}, because {reason}",
        f"Rule: {rule}, of the policy paper at 5/5/5.",
    ]
    assert "Raw reply" not in workspace.cli("explain", pair_id, "--brief").stdout


@pytest.mark.slow
def test_a_failed_pair_shows_its_bad_replies_also_in_a_later_run(workspace, server, tmp_path):
    server.script = lambda call: call.says("I would rather not.") if call.stage == "judge" else None
    workspace.build(write_manifest(tmp_path / "two.csv", captioned_rows(tmp_path, [0, 1])), profile="paper")
    mtqa.refilter(workspace.root, min_score=1)
    [pair_id] = workspace.column("SELECT pair_id FROM pairs")

    pair = mtqa.explain(pair_id, workspace=workspace.root).pair
    assert (pair.decision.outcome, pair.decision.rule) == ("failed", "judge_failed")
    assert ["I would rather not." in call.response for call in pair.steps[-1].calls] == [True] * 3

    mtqa.override(pair_id, "keep", by="synthetic auditor", note="Heard, and right.", workspace=workspace.root)
    mtqa.export_dataset(workspace=workspace.root)
    rows = workspace.exported("test/metadata.jsonl")
    assert [(row["judge"], row["difficulty"], row["is_overridden"]) for row in rows] == [(None, None, True)] * 3


def test_it_finds_a_question_or_a_track_by_id_prefix_or_name(built):
    [(item_id, pair_id)] = built.sql("SELECT item_id, pair_id FROM questions LIMIT 1")
    [track_id] = built.column("SELECT track_id FROM tracks WHERE name = 'song1'")  # song10 begins alike

    for name in (item_id, f"q-{item_id[:9].upper()}"):
        found = mtqa.explain(name, workspace=built.root)
        assert (found.pair.pair_id, [q.question.item_id for q in found.pair.questions]) == (pair_id, [item_id])
    for name in ("song1", "SONG1.wav", "Title1", track_id[:8]):
        found = mtqa.explain(name, workspace=built.root)
        assert (found.kind, found.id) == ("track", track_id)
    own = built.column("SELECT pair_id FROM pairs WHERE ? IN (track_a, track_b) ORDER BY 1", track_id)
    assert [pair.pair_id for pair in found.pairs] == own
    assert all(pair_id in built.cli("explain", "song1").stdout for pair_id in own)


@pytest.mark.parametrize(
    ("name", "run", "cause"),
    [
        ("song", None, "could be any of these"),
        ("x'; --", None, "no pair, question"),
        (" ", None, "Give an id"),
        ("song1", 9, "no run 9"),
    ],
)
def test_what_it_cannot_find_is_an_error_that_says_why(built, name, run, cause):
    with pytest.raises(InputError, match=cause):
        mtqa.explain(name, workspace=built.root, run=run)
