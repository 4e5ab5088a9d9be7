"""Question types, attributes, criteria and the number of tracks are data. tests/pins holds the default's requests."""

import json

from tests.support.designs import write_profile


def test_a_profiles_design_reaches_the_writer_the_judge_and_the_views(workspace, server, library, tmp_path):
    summary = workspace.build(library, profile=write_profile(tmp_path))

    prompts = {call.stage: call.body["messages"][0]["content"] for call in server.calls}
    assert "Ask which track swings the most." in prompts["compare"]
    assert "How unevenly the eighth notes are played." in prompts["compare"]
    assert "without musical training" in prompts["judge"]
    assert "without musical training" not in prompts["compare"]
    rows = workspace.sql("SELECT type, track_ids, track_a, track_b, options, answer FROM benchmark")
    assert len(rows) == 5 * summary.kept > 0
    for kind, track_ids, track_a, track_b, options, answer in rows:
        assert (len(set(track_ids)), track_ids[:2]) == (3, [track_a, track_b])
        assert (len(options) == 4 and answer in options) if kind == "multiple_choice" else options is None
    scores = workspace.column("SELECT other_scores FROM verdicts")
    assert all(list(json.loads(own)) == ["plain_language"] for own in scores)
