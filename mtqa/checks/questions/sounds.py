"""This check compares what a question says about voices, languages, lyrics, instruments and styles with the ears.

It also flags a question that may rest on such a statement in a caption, where an ear objects to that statement.
"""

import re
from collections.abc import Iterator

from mtqa.checks.check import CAPTION_REASON, Check, PairCase, Result, flag_of
from mtqa.checks.topics import GENDER, LANGUAGE, LYRICS, VOICE, is_about_any_voice, names_language
from mtqa.rules.mentions import Mention, read_mentions
from mtqa.rules.sound_claims import clauses_by_track
from mtqa.rules.sound_findings import check_sounds
from mtqa.schemas.checks import Flag
from mtqa.schemas.questions import Draft, Side
from mtqa.schemas.sounds import SOUNDS, with_broader


def _check(case: PairCase) -> Iterator[tuple[int, Result]]:
    ears = {side: track.ears for side, track in case.tracks.items()}
    for index, question in enumerate(case.questions if any(ears.values()) else ()):
        result = check_sounds(question, ears)
        own: list[Result] = [
            *result.findings,
            *filter(None, map(flag_of, result.findings)),
        ]
        yield from ((index, one) for one in (*own, *_caption_flags(question, case)))


def _caption_flags(question: Draft, case: PairCase) -> Iterator[Flag]:
    """Flag a question that is about something which a caption states and an ear doubts or contradicts."""
    for side, track in case.tracks.items():
        text = _text_on(side, question, tuple(case.tracks)) if track.disputed else ""
        mentions, flagged = read_mentions(text), set()
        for stated, found in track.disputed:
            rule = "doubted" if found.status == "doubted" else "caption_contradicted"
            if (rule, stated.measure, found.ear) not in flagged and _is_about(
                stated, is_about_any_voice(stated, found, track.ears), question, text, mentions
            ):
                flagged.add((rule, stated.measure, found.ear))
                reason = (
                    f"{CAPTION_REASON} {stated.measure}, which {side}'s caption gives as {found.stated}; {found.heard}"
                )
                yield Flag(rule=rule, reason=reason, ear=found.ear)


def _text_on(side: Side, question: Draft, labels: tuple[Side, ...]) -> str:
    """Return a question's texts without the clauses of its answer and reasoning that are only about another track."""
    text = f"{question.answer}\n{question.reasoning}"
    for sides, clause in clauses_by_track(text, labels):
        text = text.replace(clause, " ") if side not in sides else text
    return f"{question.question}\n{text}"


def _is_about(stated: Mention, is_any_voice: bool, question: Draft, text: str, mentions: list[Mention]) -> bool:
    """Return whether a question, with this text on a track and its mentions, may rest on a caption's statement."""
    if is_any_voice:
        is_mentioned = any(mention.measure in ("voice", "language", "lyrics") for mention in mentions)
        return is_mentioned or "vocals" in question.attributes or bool(VOICE.search(text))
    if stated.measure == "language":
        is_mentioned = any(mention.measure == "language" for mention in mentions)
        return is_mentioned or bool(LANGUAGE.search(text)) or names_language(text, stated.value)
    if stated.measure == "lyrics":
        return bool(LYRICS.search(text)) or any(mention.measure == "lyrics" for mention in mentions)
    if stated.value.endswith("male vocals") and GENDER.search(text):
        return True
    is_named = any(re.search(rf"\b{re.escape(word)}s?\b", text, re.I) for word in SOUNDS[stated.value].spellings)
    return is_named or any(m.value in SOUNDS and stated.value in with_broader(m.value) for m in mentions)


CHECK = Check("sounds v1", (), _check, english_note="Statements on voices and instruments were not read from the text")
