from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtqa.engine.keys import short_id
from mtqa.pairing.partners import Partners
from mtqa.questions.brief import Brief
from mtqa.schemas.tracks import Track


def tracks(count, genres=5, artists=7):
    made = (
        Track(track_id=short_id(n), name="", path=Path(), genre=f"g{n % genres}", artist=f"a{n % artists}")
        for n in range(count)
    )
    return {track.track_id: track for track in made}


def pair_up(library, taken, per_track=2, seed=0):
    partners = Partners(library, taken, seed)
    pairs, choices = partners.first(per_track), partners.choices
    for choice in choices:
        assert choice.position == len(taken.setdefault(choice.track_id, []))
        taken[choice.track_id].append(choice.partner_id)
    assert len({frozenset((pair.track_a, pair.track_b)) for pair in pairs if pair.track_a != pair.track_b}) == len(
        pairs
    )
    return set(pairs)


@given(st.integers(2, 40), st.integers(0, 20), st.integers(1, 5), st.integers(1, 4), st.integers())
def test_adding_tracks_keeps_old_pairs_and_removing_them_again_restores_the_list(size, more, per_track, genres, seed):
    taken = {}
    old = pair_up(tracks(size, genres), taken, per_track, seed)
    assert old <= pair_up(tracks(size + more, genres), taken, per_track, seed)
    assert old == pair_up(tracks(size, genres), taken, per_track, seed)


def test_partners_are_of_another_genre_and_artist_and_no_track_is_a_hub():
    library = tracks(2000)
    pairs = pair_up(library, {})
    assert len(pairs) == 4000
    for a, b in ((library[pair.track_a], library[pair.track_b]) for pair in pairs):
        assert a.genre != b.genre
        assert a.artist != b.artist
    assert max(Counter(side for pair in pairs for side in (pair.track_a, pair.track_b)).values()) <= 14


def test_a_library_of_one_genre_and_artist_is_still_paired():
    assert len(pair_up(tracks(20, genres=1, artists=1), {})) == 40


def test_a_larger_k_adds_pairs_a_smaller_takes_the_first_and_a_seed_is_another_list():
    library, taken = tracks(100), {}
    two, three, one = (pair_up(library, taken, per_track) for per_track in (2, 3, 1))
    assert one < two < three == pair_up(library, {}, 3)
    assert len(two & pair_up(library, {}, seed=1)) < 30


def test_a_track_whose_partner_left_takes_another():
    taken = {}
    pair_up(tracks(100), taken)
    assert len(pair_up(tracks(50), taken)) == 100


def test_sides_and_wanted_answers_are_balanced():
    pairs = pair_up(tracks(2000), {})
    briefs = [Brief(pair.pair_id) for pair in pairs]
    assert sum(pair.track_a < pair.track_b for pair in pairs) / 4000 == pytest.approx(0.5, abs=0.03)
    for count in Counter((brief.yes_no, brief.short_answer) for brief in briefs).values():
        assert count / 4000 == pytest.approx(0.25, abs=0.03)
