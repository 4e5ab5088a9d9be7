"""`mtqa merge`: nobody pays twice, nothing here is lost, and nothing there is changed."""

import json
import shutil
import subprocess
import sys

import duckdb
import pytest

import mtqa
from mtqa.errors import AlignmentError, BudgetError, InputError
from mtqa.store import database
from tests.pins import store as released
from tests.pins.user import LOCAL_STEPS, STEPS, User
from tests.support.music import captioned_library, captioned_rows, folder_hashes, tone, write_manifest, write_wav
from tests.support.old_stores import old_store
from tests.support.ratings import rate_as_the_judge
from tests.support.workspaces import LAB, Place

TABLES = ("calls", "templates", "results", "artifacts", "partners", "runs", "run_artifacts", "rating_log", "call_ranks")


def merge(place, other):
    return mtqa.merge(other.root, workspace=place.root)


def sizes(place):
    return [place.column(f"SELECT count(*) FROM {table}")[0] for table in TABLES]


def copy_of(place, folder):
    return Place(shutil.copytree(place.root, folder))


def never_alike(server):
    """Make the stand-in word stages 2 and 3 differently on each call, as a real model would."""

    def reworded(call):
        field = {"track_qa": '"answer": "', "compare": '"question": "'}.get(call.stage)
        return field and call.says(json.dumps(call.reply).replace(field, f"{field}Take {call.number}: "))

    server.script = reworded


def questions(place):
    return set(place.column("SELECT item_id FROM questions"))


def stopped(place, *libraries, **options):
    with pytest.raises(BudgetError):
        place.build(*libraries, profile="paper", concurrency=1, **options)


@pytest.mark.slow
def test_two_workspaces_that_each_paid_for_half_merge_in_either_order_and_twice(lab, workspace, server, tmp_path):
    """Each has the questions and verdicts of half of the pairs, and stage 2 for the tracks of those."""
    pairs = Place(lab.built).sql("SELECT track_a, track_b FROM pairs ORDER BY pair_id")
    never_alike(server)
    halves, paid = [workspace, copy_of(workspace, tmp_path / "second")], []
    for number, place in enumerate(halves):
        listed = write_manifest(tmp_path / f"{number}.csv", [{"track_a": a, "track_b": b} for a, b in pairs[number::2]])
        lab.build(place, pairs=listed)
        paid.append(server.take_counts())
        assert (paid[-1]["compare"], paid[-1]["judge"]) == (20, 20)
    everything = write_manifest(tmp_path / "all.csv", [{"track_a": a, "track_b": b} for a, b in pairs])

    for number, (one, another) in enumerate((halves, halves[::-1])):
        here, untouched = copy_of(one, tmp_path / f"here{number}"), folder_hashes(another.root, but=())
        first, after = merge(here, another), sizes(here)
        assert (first.calls, merge(here, another).calls) == (sum(paid[1 - number].values()), 0)
        assert first.answered_twice == paid[0]["track_qa"] + paid[1]["track_qa"] - 20
        assert (sizes(here), folder_hashes(another.root, but=())) == (after, untouched)
        lab.build(here, pairs=everything)
        assert server.take_counts() == {}
        assert questions(here) == questions(one) | questions(another)
    assert merge(halves[1], here).calls == sum(paid[0].values())
    assert merge(here, halves[1]).calls == 0


@pytest.mark.slow
def test_halves_of_a_library_keep_their_pairs_and_finish_with_no_call(server, tmp_path):
    rows, places = captioned_rows(tmp_path, range(8)), [Place(tmp_path / name) for name in ("one", "another")]
    for number, place in enumerate(places):
        place.build(write_manifest(tmp_path / f"{number}.csv", rows[number::2]), profile="paper", pairs_per_track=1)
    pairs = sorted(pair for place in places for pair in place.column("SELECT pair_id FROM pairs"))
    server.take_counts()
    merged = merge(*places)
    summary = places[0].build(write_manifest(tmp_path / "all.csv", rows))
    assert (server.take_counts(), places[0].column("SELECT pair_id FROM pairs ORDER BY 1")) == ({}, pairs)
    assert (merged.choices, [stage.cached for stage in summary.stages if stage.stage == "measure"]) == (4, [8])


@pytest.mark.parametrize("order", [1, -1], ids=["into the one that is ahead", "into the one that is behind"])
@pytest.mark.slow
def test_where_both_have_a_reply_those_that_more_was_built_on_count(server, library, tmp_path, order):
    ahead, behind = Place(tmp_path / "ahead"), Place(tmp_path / "behind")
    ahead.build(library, profile="paper")
    never_alike(server)
    stopped(behind, library, budget=0.1)
    assert behind.column("SELECT count(*) FROM calls WHERE stage = 'track_qa'") > [0]
    wanted = questions(ahead)
    server.take_counts()

    for here, there in [(ahead, behind), (behind, ahead)][::order]:
        merge(here, there)
    for place in (ahead, behind):
        place.build(library, profile="paper")
        assert server.take_counts() == {}
        assert questions(place) == wanted


@pytest.mark.slow
def test_a_dataset_that_was_paid_for_here_stays_even_if_the_other_is_larger(workspace, server, tmp_path):
    rows, other = captioned_rows(tmp_path, range(16)), Place(tmp_path / "other")
    workspace.build(write_manifest(tmp_path / "few.csv", rows[:12]), profile="paper")
    before = folder_hashes(workspace.dataset)
    never_alike(server)
    other.build(write_manifest(tmp_path / "all.csv", rows), profile="paper")
    server.take_counts()
    assert "The replies that count are this workspace's" in merge(workspace, other).warnings[0]
    workspace.build()
    assert (server.take_counts(), folder_hashes(workspace.dataset)) == ({}, before)


@pytest.mark.slow
def test_a_track_keeps_its_split_and_pairs_across_the_splits_are_left_out(lab, workspace, server, tmp_path):
    lab.build(workspace, splits="train=0.5,test=0.5")
    before = folder_hashes(workspace.dataset)
    assert "their tracks are in different splits" in merge(workspace, Place(lab.built)).warnings[-1]
    workspace.build()
    assert folder_hashes(workspace.dataset) == before


@pytest.mark.slow
def test_the_splits_of_a_mere_trial_give_way_to_those_of_a_finished_build(lab, workspace, server, tmp_path):
    lab.build(other := copy_of(workspace, tmp_path / "other"), splits="train=0.5,test=0.5")
    lab.build(workspace, splits="train=0.75,test=0.25", limit=8)
    server.take_counts()
    assert "now have the other workspace's split" in merge(workspace, other).warnings[-1]
    lab.build(workspace, splits="train=0.5,test=0.5")
    assert (server.take_counts(), questions(workspace)) == ({}, questions(other))


@pytest.mark.slow
def test_a_workspace_that_overtakes_this_one_leads_in_the_next_merge(workspace, server, library, tmp_path):
    never_alike(server)
    stopped(workspace, library, budget=0.1)
    stopped(other := Place(tmp_path / "other"), library, budget=0.09)
    assert "this workspace's" in merge(workspace, other).warnings[0]
    other.build(budget=100)
    server.take_counts()
    merge(workspace, other)
    workspace.build(budget=100)
    assert (server.take_counts(), questions(workspace)) == ({}, questions(other))
    assert workspace.sql("FROM track_qa ORDER BY ALL")[0][:3] == other.sql("FROM track_qa ORDER BY ALL")[0][:3]


@pytest.mark.slow
def test_the_rated_sample_of_a_build_that_waits_for_people_stays(workspace, server, library, profile, tmp_path):
    never_alike(server)
    with pytest.raises(AlignmentError):
        workspace.build(library, profile=profile("[alignment]\nsample = 4\nmin_agreement = 0.7"))
    rate_as_the_judge(workspace, 1)
    (other := Place(tmp_path / "other")).build(library, profile="paper")
    merge(workspace, other)
    server.take_counts()
    assert (workspace.build().state, server.take_counts()) == ("finished", {})
    assert set(workspace.column("SELECT item_id FROM ratings")) <= questions(workspace)


@pytest.mark.slow
def test_replies_that_a_batch_job_here_brings_later_do_not_replace_the_merged_ones(
    workspace, server, library, tmp_path, monkeypatch
):
    def interrupt(*_):
        raise KeyboardInterrupt

    never_alike(server)
    (other := Place(tmp_path / "other")).build(library, profile="paper")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr("mtqa.store.batches.confirm", interrupt)
        workspace.build(library, profile="paper", batch=True)
    assert mtqa.status(workspace.root).batches
    merge(workspace, other)
    for _ in range(2):
        workspace.build()
        assert questions(workspace) == questions(other)
    assert workspace.column("SELECT DISTINCT stage FROM calls WHERE batch_id IS NOT NULL") == ["track_qa"]


@pytest.mark.slow
def test_an_older_releases_workspace_does_not_bring_back_what_an_unpaid_build_here_misread(workspace, server, tmp_path):
    old_store(workspace, "format4_misread", 4)
    with duckdb.connect(workspace.root / "mtqa.duckdb") as store:
        store.execute("DELETE FROM calls")
    for number, tag in enumerate(("accordion", "guitar", "sad", "piano")):
        write_wav(tmp_path / "music" / f"{tag}_Song{number}.wav", tone(number))
    (own := tmp_path / "own.toml").write_text(f'{LAB}[caption]\nmaker = "measured"')
    workspace.build(tmp_path / "music", profile=own)
    assert server.take_counts()["track_qa"] == 4
    old_store(old := Place(tmp_path / "old"), "format4", 4)
    merge(workspace, old)
    workspace.build()
    assert (server.take_counts(), len(workspace.column("SELECT DISTINCT genre FROM tracks"))) == ({}, 4)


@pytest.mark.slow
def test_peoples_work_comes_along_even_from_a_lone_file(built, tmp_path):
    other = copy_of(built, tmp_path / "other")
    rate_as_the_judge(other)
    [pair_id] = other.column("SELECT min(pair_id) FROM benchmark")
    mtqa.override(pair_id, "drop", by="synthetic", note="Too alike.", workspace=other.root)
    [item_id] = other.column("SELECT max(item_id) FROM benchmark")
    mtqa.mend(item_id, drop=True, by="synthetic", note="Wrong.", workspace=other.root)
    merged = mtqa.merge(shutil.copyfile(other.root / "mtqa.duckdb", tmp_path / "it's theirs.db"), workspace=built.root)
    assert (merged.calls, merged.ratings, merged.overrides, merged.mends) == (0, 120, 1, 1)
    mtqa.export_dataset(workspace=built.root)
    assert built.exported("test/metadata.jsonl") == other.exported("test/metadata.jsonl")


def test_calls_that_a_killed_build_left_only_in_its_log_or_its_reserve_are_taken(built, tmp_path):
    change = "UPDATE calls SET call_id = call_id + 1000, called_at = called_at + INTERVAL 1 DAY"
    program = f"import duckdb, os, sys; (store := duckdb.connect(sys.argv[1])).execute({change!r}); os._exit(0)"
    other = copy_of(built, tmp_path / "killed")
    [(row,)] = built.sql("SELECT to_json(calls) FROM calls LIMIT 1")
    row = json.loads(row) | {"call_id": 5000, "key": "another", "messages": "[]"}
    (other.root / ".reserve").write_bytes(json.dumps(["calls", row]).encode() + b"\n" + bytes(100))
    subprocess.run([sys.executable, "-c", program, other.root / "mtqa.duckdb"], check=True)
    untouched = folder_hashes(other.root, but=())
    assert "mtqa.duckdb.wal" in untouched
    assert merge(built, other).calls == 101
    assert folder_hashes(other.root, but=()) == untouched


def test_a_prompt_that_differs_is_named_and_never_replaced(built, tmp_path):
    other = copy_of(built, tmp_path / "other")
    (built.root / "prompts" / "judge.md").write_text("Be strict.")
    assert "judge.md differs from" in built.cli("merge", other.root).stdout
    assert (built.root / "prompts" / "judge.md").read_text() == "Be strict."


def test_mistakes_are_named_and_change_nothing(built, tmp_path):
    (junk := tmp_path / "junk.duckdb").write_bytes(b"junk" * 5000)
    before = sizes(built)
    for other, cause in (
        (built.root, "is this workspace"),
        (tmp_path, "no store is there"),
        (junk, "junk.duckdb: cannot be"),
    ):
        with pytest.raises(InputError, match=cause):
            mtqa.merge(other, workspace=built.root)
    assert sizes(built) == before


def test_a_merge_that_fails_half_way_adds_nothing(lab, workspace, monkeypatch):
    def fail(*_):
        raise KeyboardInterrupt

    before = sizes(workspace)
    monkeypatch.setattr("mtqa.store.merging.take_log", fail)
    with pytest.raises(KeyboardInterrupt):
        merge(workspace, Place(lab.built))
    assert sizes(workspace) == before


@pytest.mark.slow
@pytest.mark.parametrize("format", range(1, len(database.MIGRATIONS)))
def test_the_calls_of_each_earlier_format_hit_the_cache_and_its_store_stays_as_it_is(
    workspace, server, tmp_path, format
):
    old_store(old := Place(tmp_path / "old"), f"format{format}", format)
    untouched = folder_hashes(old.root, but=())
    assert merge(workspace, old).calls == 9
    (own := tmp_path / "lab.toml").write_text(LAB)
    workspace.build(captioned_library(tmp_path / "music", 3), profile=own)
    assert (server.take_counts(), folder_hashes(old.root, but=())) == ({}, untouched)


@pytest.mark.slow
def test_the_genres_that_an_older_release_read_come_along_since_its_requests_rest_on_them(workspace, server, tmp_path):
    old_store(old := Place(tmp_path / "old"), "format4_misread", 4)
    merge(workspace, old)
    own = tmp_path / "lab.toml"
    own.write_text(f'{LAB}model = "gpt-6-luna"\n[caption]\nmaker = "openai"\nmodel = "gpt-audio-1.5"\nprovider = "lab"')
    for number, tag in enumerate(("accordion", "guitar", "sad", "piano")):
        write_wav(tmp_path / "music" / f"{tag}_Song{number}.wav", tone(number))
    workspace.build(tmp_path / "music", profile=own)
    assert (server.take_counts()["track_qa"], workspace.column("SELECT DISTINCT genre FROM tracks")) == (2, [None])


@pytest.mark.slow
def test_every_kind_of_call_of_the_release_hits_the_cache_after_a_merge(server, tmp_path, monkeypatch):
    """That includes the captions of Music Flamingo, which is never loaded."""
    monkeypatch.setitem(sys.modules, "pinned_model", None)  # The pins import a module of this name from their folder.
    del sys.modules["pinned_model"]
    released.restore(user := User(tmp_path.resolve()))
    mtqa.merge(user.workspace.rename(tmp_path / "released"), workspace=user.workspace)
    for step in (*STEPS, *LOCAL_STEPS):
        assert step == "review" or user.paid_for(step, server) == {"keys": [], "requests": []}, step
