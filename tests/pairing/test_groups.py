"""Groups of three to five tracks, and the preferences for alike tracks."""

import json
import math
import random
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

import mtqa
from mtqa.engine.keys import short_id
from mtqa.errors import InputError
from mtqa.formats.pair_list import read_pairs
from mtqa.pairing.partners import Partners
from mtqa.pairing.preferences import SameGenre
from mtqa.pairing.similar import MEASURED, Similar
from mtqa.rules.scales import SCALES
from mtqa.schemas.measurements import Measures
from mtqa.schemas.tracks import Track
from tests.support.designs import write_profile
from tests.support.music import captioned_rows, write_manifest

THREE = 'extends = "paper"\n[questions]\ntracks = 3\ntypes = ["multiple_choice", "yes_no"]\n'
STYLES = [[f"{style}{word}" for word in "abcdefghijkl"] for style in ("rock", "jazz", "folk", "rap", "dub", "ska")]


def tracks(count, genres=11, artists=17):
    made = (
        Track(track_id=short_id(n), name=str(n), path=Path(), genre=f"g{n % genres}", artist=f"a{n % artists}")
        for n in range(count)
    )
    return {track.track_id: track for track in made}


def groups(library, taken, per_track=2, **how):
    partners = Partners(library, taken, 0, **how)
    made = [group.track_ids for group in partners.first(per_track)]
    for choice in partners.choices:
        taken.setdefault(choice.track_id, []).append(choice.partner_id)
    assert len(set(map(frozenset, made))) == len(made)
    assert {len(set(group)) for group in made} <= {how.get("size", 2)}
    return set(made)


def described(library):
    """Each track has a caption in the words of its genre, a tempo and a loudness."""
    chance = random.Random(0)
    captions = {i: " ".join(chance.sample(STYLES[int(own.genre[1:])], 6)) for i, own in library.items()}
    return captions, {i: Measures(bpm=chance.uniform(60, 180), loudness_lufs=chance.uniform(-30, -8)) for i in library}


def similar(library, captions, measures, attributes=MEASURED):
    return Similar(library, measures.items(), lambda ids: [captions[i] for i in ids], attributes, 0)


@pytest.mark.parametrize("size", [3, 4, 5])
def test_groups_are_of_different_genres_and_artists_and_grow_as_pairs_do(size):
    library, taken = tracks(100), {}
    two, three = (groups(library, taken, per_track, size=size) for per_track in (2, 3))
    assert two < three == groups(library, {}, 3, size=size)
    assert {len({getattr(library[i], tag) for i in own}) for own in three for tag in ("genre", "artist")} == {size}
    grown = groups(tracks(110), taken, size=size)
    assert (two < grown, len(two), len(grown)) == (True, 200, 220)


@pytest.mark.parametrize("size", [2, 3, 5])
def test_a_small_library_gives_each_group_once_but_none_with_two_copies_of_a_recording(size):
    library = tracks(8)
    copies = frozenset(list(library)[:2])
    made = groups(library, {}, 1000, size=size, barred={copies})
    assert set(map(frozenset, made)) == {
        own for own in map(frozenset, combinations(library, size)) if not copies <= own
    }


def test_same_genre_finds_each_track_of_hundreds_of_rare_genres_a_mate_by_another_artist():
    library = tracks(2400, genres=400, artists=3)
    pairs = [(library[a], library[b]) for a, b in groups(library, {}, preference=SameGenre(library), per_track=1)]
    assert sum(a.genre == b.genre and a.artist != b.artist for a, b in pairs) > 0.99 * len(pairs) == 2376
    triples = groups(library, {}, preference=SameGenre(library), size=3)
    assert (len(triples), {len({library[i].genre for i in group}) for group in triples}) == (4800, {1})


@pytest.mark.slow
@pytest.mark.parametrize("size", [2, 3])
def test_similar_tracks_are_alike_in_caption_differ_in_what_is_asked_and_make_no_hub(size):
    library, taken = tracks(300, genres=6), {}
    captions, measures = described(library)

    def choose(per_track, taken):
        return groups(library, taken, per_track, size=size, preference=similar(library, captions, measures, ["tempo"]))

    two = choose(2, taken)
    for a, b in (pair for group in two for pair in combinations(group, 2)):
        assert abs(SCALES["tempo"].gap(measures[a], measures[b])) >= 1
        assert library[a].artist != library[b].artist
    assert sum(len({library[i].genre for i in group}) == 1 for group in two) > 0.95 * len(two) == 570
    assert max(Counter(i for group in two for i in group).values()) <= 2 + 4 * (size - 1)
    assert two < choose(3, taken) == choose(3, {})


@pytest.mark.slow
def test_similar_passes_over_another_version_of_a_piece_and_copes_without_words_or_measurements():
    library = tracks(60, genres=6)
    captions, measures = described(library)
    one, louder, live = (short_id(n) for n in (0, 6, 12))
    captions[louder], captions[live] = captions[one], captions[one] + " rockl rockk"
    measures[one] = Measures(bpm=100, loudness_lufs=-20)
    measures[louder] = measures[live] = Measures(bpm=100, loudness_lufs=-15.5)
    for track_id, title in ((one, "Song"), (live, "Song (Live)")):
        library[track_id] = library[track_id].model_copy(update={"title": title})
    made = groups(library, {}, preference=similar(library, captions, measures))
    assert not {frozenset([one, louder]), frozenset([one, live])} & set(map(frozenset, made))
    blank = similar(library, dict.fromkeys(library, "…"), dict.fromkeys(library, Measures()))
    assert len(groups(library, {}, preference=blank)) == 120


@pytest.mark.slow
def test_the_clustered_search_finds_nearly_all_true_neighbours():
    from mtqa.pairing.neighbours import Neighbours

    vectors = np.random.default_rng(0).normal(size=(8000, 8)).astype(np.float32)
    search = Neighbours(vectors, 0)
    assert len(search.around(0)) < 0.6 * len(vectors)
    assert sum(len({*search.nearest[row][:10]} & {*search.all(row)[:10]}) for row in range(100)) > 970


def test_a_list_gives_groups_in_columns_or_as_a_list_and_one_of_another_size_is_refused(tmp_path):
    (table := tmp_path / "own.csv").write_text("track_a,track_b,track_c\nx,y,z\n")
    (lines := tmp_path / "own.jsonl").write_text(json.dumps({"track_a": "x", "track_b": "y", "track_ids": list("xyz")}))
    for file in (table, lines):
        assert [group.names for group in read_pairs(file, 3)] == [("x", "y", "z")]
        for size in (2, 4):
            with pytest.raises(InputError, match=f"{file.name}, .*it lists 3 tracks, .* compare {size}"):
                read_pairs(file, size)
    for cell in ("x|y|z", "x, y, z", "['x', 'y', 'z']", "[x, y, z]"):  # as people, pandas and DuckDB write a list
        table.write_text(f'track_ids,split\n"{cell}",test\n')
        assert [group.names for group in read_pairs(table, 3)] == [("x", "y", "z")]
    table.write_text("track_a,track_b,track_c\nx,,z\n")
    with pytest.raises(InputError, match="a group needs track_a, track_b, track_c, or track_ids"):
        read_pairs(table, 3)


@pytest.mark.slow
def test_a_trial_of_groups_is_part_of_the_full_build_whose_splits_keep_them(lab, workspace, server, tmp_path):
    own = write_profile(tmp_path, THREE)
    with pytest.raises(InputError, match="--limit must be at least 3"):
        lab.build(workspace, profile=own, limit=2)
    assert lab.build(workspace, profile=own, limit=4).pairs == math.comb(4, 3)
    printed = workspace.cli("build", lab.library, "--profile", own, "--splits", "train=0.6,test=0.4").output
    assert server.take_counts()["compare"] == 40
    assert all(text in printed for text in ("of 40 groups from 20", "Example: group", "Track C: song", "(D) It is"))
    splits = dict(workspace.sql("SELECT track_id, split FROM tracks"))
    made = workspace.sql("SELECT pair_id, track_ids FROM pairs ORDER BY 1")
    assert {(len(ids), len({splits[i] for i in ids})) for _, ids in made} == {(3, 1)}
    assert mtqa.status(workspace.root).current.questions == len(workspace.sql("FROM benchmark"))

    assert (workspace.build(limit=6).pairs > 0, server.take_counts()) == (True, {})
    (listed := tmp_path / "list.json").write_text(json.dumps([{"track_ids": ids} for _, ids in made[:5]]))
    workspace.build(pairs=listed, seed=3)
    assert (workspace.sql("SELECT pair_id, track_ids FROM pairs ORDER BY 1"), server.take_counts()) == (made[:5], {})


@pytest.mark.slow
def test_too_few_tracks_for_a_group_are_refused_before_any_call(workspace, server, tmp_path):
    own = write_profile(
        tmp_path, THREE + '[pairing]\nprefer = "similar"\n[caption]\nmaker = "openai"\nmodel = "gpt-audio-1.5"\n'
    )
    rows = [row | {"caption": ""} for row in captioned_rows(tmp_path, range(4))]
    with pytest.raises(InputError, match="at least three usable tracks, and there are two"):
        workspace.build(write_manifest(tmp_path / "two.csv", rows[:2]), profile=own)
    with pytest.raises(InputError, match="three different recordings in one split"):
        workspace.build(write_manifest(tmp_path / "four.csv", rows), profile=own, splits="train=0.5,test=0.5")
    assert server.take_counts() == {}
    planned = workspace.build(tmp_path / "four.csv", profile=own, dry_run=True).estimate
    workspace.build(tmp_path / "four.csv", profile=own)
    assert {own.stage: own.calls for own in planned.stages} == server.take_counts()


@pytest.mark.slow
def test_another_preference_keeps_the_stored_pairs_and_says_where_it_cannot_be_met(
    built, clean_build, server, tmp_path
):
    before = set(built.column("SELECT pair_id FROM pairs"))
    own = write_profile(tmp_path, 'extends = "offline"\n[pairing]\nprefer = "same_genre"\n')
    rows = [row | {"genre": genre} for row, genre in zip(captioned_rows(tmp_path, [30, 31]), ["", "dub"], strict=True)]
    summary = built.build(
        clean_build.library, write_manifest(tmp_path / "new.csv", rows), profile=own, pairs_per_track=1
    )
    assert "2 of 22. Tracks without a genre: 1. Tracks whose genre has too few others for one pair: 1." in " ".join(
        summary.warnings
    )
    built.build(clean_build.library, profile=clean_build.profile, pairs_per_track=2)
    assert (set(built.column("SELECT pair_id FROM pairs")), server.take_counts()) == (before, {})


@pytest.mark.slow
def test_the_estimate_grows_with_the_tracks_even_after_calls_on_pairs(built, clean_build, server, tmp_path):
    def writing(tracks):
        own = write_profile(tmp_path, f"{clean_build.profile.read_text()}[questions]\ntracks = {tracks}\n")
        return next(s for s in built.build(profile=own, dry_run=True).estimate.stages if s.stage == "compare")

    three, five = writing(3), writing(5)
    assert three.based_on == five.based_on == three.calls == 40
    assert (five.input_tokens > three.input_tokens, five.output_tokens > 1.3 * three.output_tokens) == (True, True)
