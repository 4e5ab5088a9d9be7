"""What a statement or a question on voices, languages and instruments comes to, given what the ears found."""

import pytest

from mtqa.rules.mention_findings import check_mention, standing
from mtqa.rules.mentions import read_mentions
from mtqa.rules.sound_findings import check_sounds
from mtqa.schemas.questions import Draft
from tests.support.ears import VERSE, labelled, transcribed

SINGS = transcribed(VERSE, VERSE, "[Music]", language="fr")
SILENT = transcribed("Thank you.", "[Music]", "you")
UNSURE = transcribed("one short line of words here", "", "")
FRENCH = labelled("piano", has_vocals=True, languages=("fr",), voices=("female vocals",))
ENGLISH = labelled("electric guitar", has_vocals=True, languages=("en",), voices=("male vocals",))
VOICELESS = labelled("trumpet", has_vocals=False)


@pytest.mark.parametrize(
    ("text", "ears", "status"),
    [
        ("It is sung in French.", SINGS, "confirmed"),
        ("It is sung in Spanish.", SINGS, "contradicted"),
        ("It is sung in Spanish.", UNSURE, "not_checkable"),
        ("It is sung in Spanish.", SILENT, "doubted"),
        ("It is sung in Galician.", transcribed(VERSE, VERSE, language="es"), "doubted"),
        ("It is sung in Spanish.", transcribed(VERSE, VERSE, language="fr", chance=0.6), "not_checkable"),
        ("There are no vocals.", SINGS, "contradicted"),
        ("There are no vocals.", SILENT, "not_checkable"),  # Whisper misses wordless voices.
        ("There are no vocals.", VOICELESS, "confirmed"),
        ("The lead is a male baritone.", SILENT, "doubted"),
        ("The lead is a male baritone.", VOICELESS, "contradicted"),
        ("The lead is a male baritone.", FRENCH, "doubted"),
        ("The lead is a male baritone.", SINGS, "not_checkable"),
        ("The chorus goes “counted every boat that passed me”.", SINGS, "confirmed"),
        ("The chorus goes “nothing like this is in the song”.", SINGS, "not_checkable"),
        ("The chorus goes “xylophones zigzag quickly, Jack”.", labelled(lyrics=VERSE), "doubted"),
        ("A guitar carries the tune.", ENGLISH, "confirmed"),
        ("A banjo carries the tune.", ENGLISH, "not_checkable"),  # A missing tag contradicts nothing.
        ("There is no acoustic piano.", labelled("electric piano"), "not_checkable"),
        ("There is no guitar.", ENGLISH, "contradicted"),
        ("It has vocals.", labelled("instrument---piano"), "not_checkable"),
        ("There are no vocals.", labelled("instrument---voice"), "contradicted"),
        ("There are no vocals.", labelled(languages=("fr",)), "doubted"),
        ("There are no vocals.", labelled(languages=("en",), library="FMA"), "not_checkable"),
        ("It has vocals.", labelled(genre="Instrumental"), "doubted"),
        ("It is sung in English.", SINGS | ENGLISH, "doubted"),  # The two ears disagree.
        ("It has vocals.", SILENT | ENGLISH, "confirmed"),
    ],
)
def test_a_statement_is_contradicted_only_by_what_an_ear_is_sure_of(text, ears, status):
    [mention] = read_mentions(text)
    assert standing(check_mention(mention, ears)) == status


def test_the_second_language_of_a_bilingual_song_is_not_contradicted():
    mentions = read_mentions("The lyrics are in English and French.")
    assert [standing(check_mention(m, SINGS, {"en", "fr"})) for m in mentions] == ["not_checkable", "confirmed"]


@pytest.mark.parametrize(
    ("question", "answer", "a", "b", "outcome"),
    [
        ("Which track is sung in French?", "Track A", FRENCH, ENGLISH, "proven"),
        ("Which track is sung in French, Track A or Track B?", "Track B", FRENCH, ENGLISH, "contradicted"),
        ("Which track has French lyrics?", "Track A", FRENCH, FRENCH, "contradicted"),
        ("Which track is purely instrumental?", "Track B", SINGS, SILENT, "proven"),
        ("Which track is purely instrumental?", "Track B", SINGS, UNSURE, "open"),
        ("Which track is purely instrumental?", "Track A", SINGS, SILENT, "contradicted"),
        ("Which track features a breathy female vocalist?", "Track A", FRENCH, ENGLISH, "open"),
        ("Which track features a piano?", "Track A", FRENCH, ENGLISH, "open"),
        ("Which track relies less on vocals?", "Track B", FRENCH, VOICELESS, "open"),
        ("Which track opens without vocals?", "Track A", FRENCH, ENGLISH, "open"),
        ("Which track has less singing?", "Track A", SINGS, SILENT, "doubted"),
        ("Which track has more singing?", "Track A", FRENCH, ENGLISH, "open"),
        ("Do both tracks feature vocals?", "yes", FRENCH, ENGLISH, "proven"),
        ("Do both tracks feature vocals?", "yes", FRENCH, VOICELESS, "contradicted"),
        ("Do both tracks feature vocals?", "no", FRENCH, VOICELESS, "proven"),
        ("Do both tracks feature vocals?", "no", SINGS, SILENT, "open"),
        ("Do both tracks feature vocals?", "no", FRENCH, ENGLISH, "contradicted"),
        ("Do the two tracks differ in the presence of vocals?", "yes", FRENCH, VOICELESS, "open"),
        ("Of the two tracks, is only the first sung in French?", "yes", FRENCH, ENGLISH, "open"),
        ("Do both tracks feature two vocalists?", "yes", FRENCH, ENGLISH, "open"),
        ("Does Track A feature two singers?", "no", FRENCH, ENGLISH, "open"),
        ("Are both tracks purely vocal?", "yes", FRENCH, ENGLISH, "open"),
        ("Is Track A sung in different languages?", "yes", FRENCH, ENGLISH, "open"),
        ("Does Track A feature a grand piano?", "yes", FRENCH, ENGLISH, "open"),
        ("How?", "Track A has a singer and the second track is instrumental.", FRENCH, VOICELESS, "open"),
        ("How?", "In contrast to Track B, the song is sung in French.", FRENCH, ENGLISH, "open"),
        ("Do both tracks have the same singer?", "no", FRENCH, ENGLISH, "open"),
        ("Are the vocals in Track A breathier than in Track B?", "no", FRENCH, ENGLISH, "open"),
        ("Are both tracks sung in the same language?", "no", FRENCH, ENGLISH, "proven"),
        ("Are the two tracks sung in different languages?", "no", FRENCH, ENGLISH, "contradicted"),
        ("Does Track A have vocals while Track B does not?", "yes", FRENCH, ENGLISH, "contradicted"),
        ("Does Track A have warm vocals while Track B does not?", "yes", FRENCH, ENGLISH, "open"),
        ("Is Track A instrumental while Track B has vocals?", "no", FRENCH, VOICELESS, "proven"),
        (
            "How?",
            "Track A has French lyrics and a faster tempo, while Track B is sung in English.",
            FRENCH,
            ENGLISH,
            "proven",
        ),
        ("How?", "Track A has more vocals, while Track B has guitar.", FRENCH, ENGLISH, "open"),
        ("How?", "Track A is a tender ballad, whereas Track B is an instrumental.", FRENCH, ENGLISH, "contradicted"),
    ],
)
def test_a_question_is_proven_only_if_all_that_its_answer_says_is_confirmed(question, answer, a, b, outcome):
    kind = "yes_no" if answer in ("yes", "no") else "short_answer" if len(answer) < 8 else "sentence"
    draft = Draft(type=kind, attributes=["vocals"], question=question, answer=answer, reasoning="", claims=[])
    result = check_sounds(draft, {"Track A": a, "Track B": b})
    status = standing(result.findings)
    assert ("proven" if result.settled else status if status in ("doubted", "contradicted") else "open") == outcome


def test_a_claim_in_the_reasoning_is_checked_too():
    texts = {"question": "Which track is calmer?", "answer": "Track A", "reasoning": "Track B is rapped in German."}
    result = check_sounds(
        Draft(type="short_answer", attributes=["mood"], claims=[], **texts), {"Track A": {}, "Track B": SINGS}
    )
    assert [(f.stated, f.status, f.ear) for f in result.findings if f.measure == "language"] == [
        ("Track B is sung in German", "contradicted", "singing")
    ]
