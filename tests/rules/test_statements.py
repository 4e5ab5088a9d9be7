"""Reading tempi, keys and lengths from captions, and holding them to the measurements."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import statements
from mtqa.checks.values import AMBIGUOUS, OF_A_PART, POSSIBLE, UNSURE, check_caption
from mtqa.rules.statement_parser import read_statements
from mtqa.schemas.measurements import Measurement, Measures
from tests.support.music import SHARED_MUSIC, needs_real_music

PARTS = [*"  0:.,-/As", "00", "12", "120", "Bb", "minor", "BPM", "minutes", "key", " in ", "track lasts "]
MEASURED = Measurement(bpm=120, key="A minor", duration=200, halves=(Measures(bpm=120), Measures(bpm=132)))
NARROWED = Measurement(
    duration=200,
    halves=(Measures(), Measures(bpm=132, key="D major")),
    possible_bpm=(45.1, 90.2, 180.4),
    possible_keys=("A minor", "C major"),
)


@pytest.mark.parametrize(
    ("text", "tempi"),
    [
        ("It moves at a measured ≈\u202f90.9\u202fBPM in a steady 4/4 meter.", [90.9]),
        ("A **125\u2011bpm** groove (~166,67 B.P.M.)", [125, 166.67]),
        ("Around 100–110 beats per minute, or between 60 and 70 BPM.", [105, 65]),
        ("Tempo: 96\nKey: C major", [96]),
        ("BPM: 128, with a tempo of about 64.", [128, 64]),
        ("Felt at 70/140 BPM", [70, 140]),
        ("An 80s track with a tempo of 4/4 feel, 808 drums and 1200 BPM blasts.", []),
        ("It is not 120 BPM, and the coda is 40 BPM faster.", []),
        ("She sings “my heart is at 200 BPM tonight”.", []),
    ],
)
def test_tempi_are_read_as_captions_spell_them(text, tempi):
    assert [span.value for span in read_statements(text).tempi] == tempi


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("It is rooted in B♭\u00a0major.", ["Bb major"]),
        ("The harmony is centered in E flat minor, with C and Eb major chords.", ["Eb minor"]),
        ("It lifts to D major, but is rooted in B minor.", ["B minor", "D major"]),
        ("It sits close to 120 BPM in E minor.", ["E minor"]),
        ('"A slow song in G major 4/4 time"', ["G major"]),
        ("In the key of G♯ Minor; key: Gbm", ["Ab minor", "F# minor"]),
        ("A C\u2011sharp\u2011minor tonality, 120 BPM", ["C# minor"]),
        ("Pop, 120 BPM, A minor, female vocals", ["A minor"]),
        ("It is in a minor key.", ["minor"]),
        ("It is rooted in B  minor, and ends  there.", ["B minor"]),
        ("The harmony moves through D minor, Bb major, and C major.", []),
        ("It is centered on C major - G - Am - F.", []),
        ("The chords, which a warm and slightly detuned piano holds for whole bars at a time, favour E minor.", []),
        ("It is anchored in F major, and leans on the subdominant Bb major (e.g., F major → C7).", ["F major"]),
        ("A major change comes late. Track A minor details abound, in a major way.", []),
        ("The progression runs C major, F major and G major, with minor\u2011mode chords.", []),
        ("The bridge hints at the relative minor Gm and ends on an E minor seventh.", []),
    ],
)
def test_keys_are_read_and_chords_are_not(text, keys):
    assert list(read_statements(text).keys) == keys


@pytest.mark.parametrize(
    ("text", "lengths"),
    [
        ("The duration of the piece is 266.17 seconds.", [266.17]),
        ("Duration: 3:45", [225]),
        ("The track is 3 minutes 20 seconds. The piece is slow and lasts 200 s.", [200, 200]),
        ("A sax enters and plays for 30 seconds. The track opens with a 15-second piano piece.", []),
        ("Track B lasts 100 seconds longer.", []),
        ("The track lasts 0:24. The song runs for about 3 minutes and 20 seconds.", [24, 200]),
        ("This four\u2011minute synth\u2011pop track", [240]),
        ("It clocks in at 2m 5s, and is two and a half minutes long.", [125, 150]),
        ("After a 30-second intro, at 1:30 the chorus enters; the solo is 20 seconds long.", []),
        ("An 80s pop song whose intro has a length of 12 seconds. For the first 10 seconds the track is quiet.", []),
    ],
)
def test_lengths_are_read_and_moments_are_not(text, lengths):
    assert [span.value for span in read_statements(text).lengths] == lengths


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("125 BPM", "confirmed"),
        ("over 100 BPM", "confirmed"),
        ("at least 90 BPM", "confirmed"),
        ("over 126 BPM", "not_checkable"),
        ("The track lasts more than two minutes.", "confirmed"),
        ("100 BPM", "contradicted"),
        ("180 BPM", "contradicted"),
        ("60 BPM", "not_checkable"),
        ("238 BPM", "not_checkable"),
        ("134 BPM", "not_checkable"),  # its second half is
        ("It starts at 90 BPM and settles at 120 BPM.", "not_checkable"),
        ("in A minor", "confirmed"),
        ("in A major", "contradicted"),
        ("in E minor", "contradicted"),
        ("in C major", "not_checkable"),
        ("in a major key", "not_checkable"),
        ("The duration of the piece is 201.5 seconds.", "confirmed"),
        ("The duration of the piece is 193 seconds.", "contradicted"),
        ("a three-minute song", "confirmed"),
        ("a five-minute song", "contradicted"),
    ],
)
def test_a_statement_is_confirmed_contradicted_or_not_checkable(text, status):
    assert [finding.status for finding in check_caption(read_statements(text), MEASURED).findings] == [status]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("90 BPM", POSSIBLE),
        ("175 BPM", POSSIBLE),
        ("over 150 BPM", POSSIBLE),
        ("134 BPM", OF_A_PART),
        ("It starts at 110 BPM and settles at 90 BPM.", OF_A_PART),
        ("in C major", POSSIBLE),
        ("in D major", OF_A_PART),
        ("It is rooted in E major, and ends in A minor.", OF_A_PART),
        ("in a major key", UNSURE),
    ],
)
def test_a_value_that_may_be_true_is_neither_confirmed_nor_held_against_a_question(text, why):
    [found] = check_caption(read_statements(text), NARROWED).findings
    assert (found.status, found.why) == ("not_checkable", why)
    assert found.why not in AMBIGUOUS


@pytest.mark.parametrize(
    ("text", "shown"),
    [("110 BPM", "45, 90 or 180 BPM"), ("over 200 BPM", "45, 90 or 180 BPM"), ("in E major", "A minor or C major")],
)
def test_a_value_that_fits_no_possible_one_is_contradicted_and_they_are_shown(text, shown):
    [found] = check_caption(read_statements(text), NARROWED).findings
    assert (found.status, found.measured) == ("contradicted", shown)


def test_a_measurement_that_knows_nothing_contradicts_nothing_and_nor_does_the_length_that_a_captioner_heard():
    unsure = Measurement(duration=900, halves=(Measures(), Measures()))
    found = check_caption(read_statements("99 BPM, in D major. Duration: 420 s"), unsure, heard_seconds=420)
    assert [finding.status for finding in found.findings] == ["not_checkable"] * 3


@given(st.lists(st.sampled_from(PARTS)))
def test_any_text_can_be_checked(parts):
    assert len(check_caption(read_statements("".join(parts)), MEASURED).findings) <= 3


@needs_real_music
@pytest.mark.slow
def test_planted_errors_on_real_music_are_caught_and_true_statements_are_not_flagged():
    """The shares are of all 28 tracks, including those whose tempo is unsure."""
    counts = statements.count(SHARED_MUSIC / "tempo") + statements.count(SHARED_MUSIC.parent / "labelled/instrumental")
    for measure in ("tempo", "duration"):
        assert sum(n for (name, *_), n in counts.items() if name == measure) == 28 * 2 * statements.ROUNDS
        assert statements.shares(counts, measure, is_true=False)[0] >= 0.9
        assert statements.shares(counts, measure, is_true=True)[0] <= 0.01


@pytest.mark.parametrize("blank", ["  ", "\t", " \r", "\u2003 "])
def test_any_run_of_blanks_reads_as_one_space(blank):
    assert read_statements(f"The piece is in F#{blank}minor.\nIt is slow.").keys == ("F# minor",)


def test_each_number_word_can_begin_a_length():
    words = ["One", "two", "three", "four", "five", "six", "seven", "eight", "nine", "TEN"]
    found = [read_statements(f"The track lasts {word} minutes.").lengths[0].value for word in words]
    assert found == list(range(60, 601, 60))
