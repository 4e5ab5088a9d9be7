"""You never pay twice, and never get a stale answer. All calls are counted at the server."""

import shutil

import mutagen
import pytest

from mtqa.errors import StoppedError
from tests.standin.server import StandIn
from tests.support.music import captioned_rows, encode, folder_hashes, tone, write_manifest, write_wav
from tests.support.workspaces import Place

pytestmark = pytest.mark.slow


@pytest.fixture
def built(workspace, server, library):
    workspace.build(library, profile="paper")
    assert server.take_counts() == {"track_qa": 6, "compare": 12, "judge": 12}
    return folder_hashes(workspace.dataset)


def test_a_rerun_needs_no_call_no_key_and_no_decoding(workspace, server, built, monkeypatch):
    listings = server.listings
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.setattr("mtqa.engine.workers.Worker.call", lambda *_: 1 / 0)

    summary = workspace.build()

    assert (server.take_counts(), server.listings, summary.calls) == ({}, listings, 0)
    assert folder_hashes(workspace.dataset) == built


def test_moving_the_library_and_the_workspace_costs_no_call(workspace, server, library, built, tmp_path):
    moved = Place(shutil.move(workspace.root, tmp_path / "elsewhere"))
    moved.build(shutil.move(library.parent, tmp_path / "moved") / library.name)

    assert server.take_counts() == {}
    assert folder_hashes(moved.dataset) == built


def test_a_new_judge_prompt_repeats_only_stage_4_and_reverting_it_is_free(workspace, server, built):
    prompt = workspace.root / "prompts" / "judge.md"
    original = prompt.read_text()

    prompt.write_text(f"{original}\nBe strict.")
    workspace.build()
    assert server.take_counts() == {"judge": 12}
    assert folder_hashes(workspace.dataset) != built

    prompt.write_bytes(b"\xef\xbb\xbf" + f"{original}\n\n".replace("\n", "\r\n").encode())  # as Notepad saves it
    workspace.build()
    assert server.take_counts() == {}
    assert folder_hashes(workspace.dataset) == built


def test_a_tenth_more_tracks_keep_every_old_pair_and_cost_a_tenth_more(workspace, server, tmp_path):
    rows = captioned_rows(tmp_path, range(33))
    workspace.build(write_manifest(tmp_path / "m.csv", rows[:30]), profile="paper")
    assert sum(server.take_counts().values()) == 150
    decided = "SELECT * EXCLUDE (track_ids) FROM pairs JOIN decisions USING (pair_id)"
    old = set(workspace.sql(decided))

    workspace.build(write_manifest(tmp_path / "m.csv", rows[::-1]))

    assert sum(server.take_counts().values()) == 15
    assert old < set(workspace.sql(decided))


def test_an_edited_caption_reaches_all_that_depends_on_it_and_nothing_else(workspace, server, library, built):
    library.write_text(library.read_text().replace("numbered 2.", "numbered two."))
    workspace.build()

    [affected] = workspace.column(
        "SELECT count(*) FROM pairs JOIN tracks ON track_id IN (track_a, track_b) WHERE name = 'song2'"
    )
    assert 0 < affected < 12
    assert server.take_counts() == {"track_qa": 1, "compare": affected, "judge": affected}


def test_the_order_of_a_manifest_changes_nothing_in_any_workspace(server, library, built, tmp_path):
    header, *rows = library.read_text().splitlines()
    library.write_text("\n".join([header, *reversed(rows)]))
    other = Place(tmp_path / "other")
    other.build(library, profile="paper", concurrency=3)

    assert folder_hashes(other.dataset) == built


def test_policy_concurrency_timeouts_and_the_key_are_not_in_the_cache_key(
    workspace, server, built, profile, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-another-key")
    workspace.build(profile="verified", concurrency=2)
    workspace.build(
        profile=profile("[judge]\ntimeout = 9\nmax_attempts = 1\nmax_retries = 0\nmax_completion_tokens = 9999")
    )

    assert server.take_counts() == {}


def test_another_server_is_another_provider_unless_the_profile_names_one(
    workspace, server, library, profile, monkeypatch
):
    named = profile('[track_qa]\nprovider = "our lab"\n[compare]\nprovider = "our lab"')
    workspace.build(library, profile=named)
    moved = StandIn()
    try:
        monkeypatch.setenv("OPENAI_BASE_URL", moved.url)
        assert f"replies are from 127.0.0.1:{server.port}, so" in workspace.cli("build").stderr
        assert moved.take_counts() == {"judge": 12}
    finally:
        moved.stop()


def test_a_trial_fills_the_cache_and_leaves_the_dataset_and_settings(workspace, server, library, built):
    trial = workspace.build(limit=3, model="gpt-6-luna")

    assert (trial.tracks, trial.dataset) == (3, str(workspace.root / "trial"))
    assert folder_hashes(workspace.dataset) == built
    assert workspace.column("SELECT count(*) FROM tracks") == [6]
    server.take_counts()
    assert workspace.build().settings.model is None
    assert server.take_counts() == {}


def test_the_full_build_uses_all_that_its_trial_paid_for(workspace, server, library):
    workspace.build(library, profile="paper", limit=4)
    summary = workspace.build(library, profile="paper")

    assert server.take_counts() == {"track_qa": 6, "compare": summary.pairs, "judge": summary.pairs}


def test_a_trial_of_a_library_that_is_already_paired_wastes_no_call(workspace, server, tmp_path):
    workspace.build(write_manifest(tmp_path / "m.csv", captioned_rows(tmp_path, range(20))))
    assert workspace.build(profile="paper", limit=6).pairs >= 3
    workspace.build(profile="paper")
    assert server.take_counts() == {"track_qa": 20, "compare": 40, "judge": 40}

    assert workspace.build(limit=8).pairs >= 4
    assert server.take_counts() == {}


def test_an_interrupted_experiment_changes_nothing(workspace, server, built):
    verdicts = workspace.sql("FROM verdicts ORDER BY ALL")
    server.script = lambda call: call.fails(429, "insufficient_quota") if call.stage == "judge" else None
    with pytest.raises(StoppedError):
        workspace.build(model="gpt-6-luna")

    assert workspace.sql("FROM verdicts ORDER BY ALL") == verdicts
    assert folder_hashes(workspace.dataset) == built


def test_named_libraries_are_the_whole_list_and_nothing_paid_for_is_deleted(
    workspace, server, library, built, tmp_path
):
    more = write_manifest(tmp_path / "more.csv", captioned_rows(tmp_path, range(6, 9)))
    assert workspace.build(library, more).tracks == 9
    assert "Tracks that left the dataset: 6" in workspace.cli("build", more).output
    server.take_counts()

    workspace.build(library)

    assert server.take_counts() == {}
    assert folder_hashes(workspace.dataset) == built


def test_retagging_a_title_is_free_and_replacing_the_audio_is_noticed(workspace, server, profile, tmp_path):
    files = [encode(tmp_path / "music" / f"{n}.mp3", tone(n * 9, rate=48_000), title="Old") for n in range(2)]
    write_wav(tmp_path / "music" / "plain.wav", tone(30))
    workspace.build(tmp_path / "music", profile=profile('[caption]\nmaker = "openai"\nmodel = "gpt-audio-1.5"'))
    server.take_counts()

    tags = mutagen.File(files[0], easy=True)
    tags["title"] = "New"
    tags.save()
    workspace.build()
    assert server.take_counts() == {}
    assert workspace.column("SELECT title FROM tracks WHERE name = '0'") == ["New"]

    write_wav(tmp_path / "music" / "plain.wav", tone(31))
    workspace.build()
    assert server.take_counts()["caption"] == 1
