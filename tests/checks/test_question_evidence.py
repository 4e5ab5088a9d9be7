"""The evidence of one question, given its tracks' captions, measurements and labels."""

import pytest

from mtqa.checks.captions import caption_evidence
from mtqa.checks.check import PairCase
from mtqa.checks.run import check_pair
from mtqa.schemas.measurements import Measurement, Measures
from mtqa.schemas.questions import Claim, Draft
from mtqa.schemas.tracks import Caption
from tests.support.ears import labelled

FRENCH, VOICELESS = labelled(has_vocals=True, languages=("fr",)), labelled(has_vocals=False)
FASTER = Claim(measure="tempo", track="Track A", relation="higher_than_other", value=None)


def evidence(kind, attribute, question, answer, caption="It is calm.", ears=FRENCH):
    """Track A has the given caption and ears and is at 140 BPM. Track B is sung in English at 100 BPM."""
    known = (caption, ears, 140), ("It is calm.", labelled(has_vocals=True, languages=("en",)), 100)
    a, b = (
        caption_evidence(Caption(caption=text), Measurement(bpm=bpm, duration=60, halves=(Measures(),) * 2), own)
        for text, own, bpm in known
    )
    draft = Draft(
        type=kind, attributes=attribute.split(), question=question, answer=answer, reasoning="", claims=[FASTER]
    )
    return check_pair(PairCase([draft], {"Track A": a, "Track B": b}, {}, [question])).questions[0].evidence


@pytest.mark.parametrize(
    ("attributes", "answer", "level"),
    [
        ("tempo", "Track A is faster, while Track B is slower.", "confirmed"),
        ("tempo", "Track A is faster at 140 BPM, while Track B moves at about 100 BPM.", "confirmed"),
        ("tempo vocals", "Track A is faster and sung in French, while Track B is sung in English.", "confirmed"),
        ("tempo mood", "Track A is faster, while Track B is slower.", "unchecked"),
        ("tempo", "Track A is faster, at nearly twice the speed of Track B.", "unchecked"),
        ("tempo", "Track A is faster and keeps accelerating, while Track B is slower.", "unchecked"),
        ("tempo", "Track A is faster, while Track B is slower and features bagpipes.", "unchecked"),
        ("vocals", "Track A is louder and sung in French, while Track B is sung in English.", "unchecked"),
    ],
)
def test_a_sentence_is_confirmed_only_if_every_part_of_it_is(attributes, answer, level):
    assert evidence("sentence", attributes, "How do they differ?", answer) == level


def test_a_writers_true_claim_does_not_confirm_an_answer_that_may_not_follow_from_it():
    assert evidence("short_answer", "tempo", "Which track has the faster tempo?", "Track A") == "confirmed"
    assert evidence("short_answer", "tempo", "Which track has the more hurried pulse?", "Track B") == "unchecked"


@pytest.mark.parametrize(
    ("caption", "ears", "attribute", "question", "level"),
    [
        ("A female alto sings softly.", VOICELESS, "vocals", "Which track is breathier?", "contradicted"),
        ("A female alto sings softly.", VOICELESS, "mood", "Which track has the calmer delivery?", "contradicted"),
        ("A female alto sings softly.", VOICELESS, "mood", "Which track is calmer?", "unchecked"),
        (
            "There are no vocals.",
            FRENCH,
            "instrumentation",
            "Which track is played by instruments alone?",
            "contradicted",
        ),
        ("There are no vocals.", FRENCH, "mood", "Which track tells its story without any words?", "contradicted"),
        ("It is sung in English.", FRENCH, "style", "Which track is Anglophone?", "contradicted"),
        ("It is sung in English.", FRENCH, "vocals", "Which track has the breathier voice?", "unchecked"),
    ],
)
def test_a_question_that_may_rest_on_a_contradicted_caption_is_contradicted(caption, ears, attribute, question, level):
    assert evidence("short_answer", attribute, question, "Track A", caption, ears) == level
