"""Taking contradicted statements out of a caption."""

import json

import pytest

from mtqa.checks.captions import caption_evidence
from mtqa.checks.correction import NOTHING_LEFT, correct
from mtqa.schemas.measurements import Measurement, Measures
from mtqa.schemas.tracks import Caption
from tests.support.ears import VERSE, labelled, transcribed
from tests.support.music import SHARED_MUSIC, needs_real_music

MEASURED = Measurement(bpm=100, key="C major", duration=200, halves=(Measures(), Measures()))
FRENCH = transcribed(VERSE, VERSE, language="fr")


@pytest.mark.parametrize(
    ("caption", "ears", "corrected"),
    [
        (
            "It is calm.\nThe duration of the piece is 260.5 seconds. It ends softly.",
            {},
            "It is calm.\nIt ends softly.",
        ),
        (
            "Tempo & Key – It moves at a brisk 130 BPM and is rooted in C major.",
            {},
            "Tempo & Key – The key is C major.",
        ),
        ("It moves at 130 BPM. It is calm. The 130 BPM pulse never stops.", {}, "It is calm."),
        ("This track is an instrumental Folk piece with drums.", FRENCH, "This track is a Folk piece with drums."),
        ("This track is a Spanish-language indie song.", FRENCH, "This track is an indie song."),
        ("It is calm.\nVocals:  There are no vocals.\nIt ends softly.", FRENCH, "It is calm.\nIt ends softly."),
        ("Vocals: A female singer sings in German. She is calm.", FRENCH, "Vocals: It has female vocals. She is calm."),
        ("It is calm. He sings “Go. Go home now, Sue.” It ends.", labelled(has_vocals=False), "It is calm. It ends."),
        ("There are no vocals.", FRENCH, NOTHING_LEFT),
        ("It moves at a brisk 130 BPM with no drums.", {}, "It has no drums."),
        ("It is calm. It is sung in English. The English verses tell of loss.", FRENCH, "It is calm."),
        ("It is calm. There are no vocals. It tells its story without words.", FRENCH, "It is calm."),
        (
            "It is calm. A female alto sings. Her tone is soft.\nLyrical themes: Loss.",
            labelled(has_vocals=False),
            "It is calm.",
        ),
    ],
)
def test_a_contradicted_statement_goes_and_the_rest_stays(caption, ears, corrected):
    assert correct((Caption(caption=caption), MEASURED, ears)).caption == corrected


def test_what_is_only_doubted_or_unchecked_stays():
    caption = Caption(caption="It moves at 200 BPM in A minor. A male tenor sings in German over a banjo.")
    assert correct((caption, MEASURED, transcribed("", "", ""))).removed == []


@pytest.mark.slow
@needs_real_music
def test_real_captions_lose_every_contradicted_statement_and_little_else():
    lines = (SHARED_MUSIC.parent / "captions" / "captions.jsonl").read_text(encoding="utf-8").splitlines()
    before = after = 0
    for row in map(json.loads, lines[::8]):
        measured = MEASURED.model_copy(update={"duration": row["duration"]})
        corrected = correct((Caption(caption=row["caption"]), measured, FRENCH)).caption or row["caption"]
        findings = caption_evidence(Caption(caption=corrected), measured, FRENCH).caption.findings
        assert [found for found in findings if found.status == "contradicted"] == []
        before, after = before + len(row["caption"]), after + len(corrected)
    assert 0.85 < after / before < 0.98
