"""A writer that believes every word of the captions, and a judge that passes everything.

It reads the captions with patterns of its own, so that it shares no mistake with mtqa's reader.
"""

import json
import random
import re

from tests.standin.replies import fingerprint, first_messages, stage_of

LANGUAGE = re.compile(r"\b(English|French|Spanish|German|Italian|Japanese)\b")
NO_VOICE = re.compile(r"is an instrumental|There are no vocals|no vocals are present", re.I)
STRIKING = "It stands out."
ON_LANGUAGE = (
    ("Which track is sung in {language}?", "{side} is sung in {language}."),
    ("Which of the two songs has its verses delivered in {language}?", "The singer of {side} uses {language}."),
    ("Which track would a speaker of {language} understand?", "The words of {side} are {language} throughout."),
)
ON_NO_VOICE = (
    ("Which track is instrumental?", "{side} has no vocals."),
    ("Which track lets the instruments carry the melody, with nobody singing?", "Nobody performs words in {side}."),
    ("In which track is there no human voice?", "{side} is a purely instrumental piece."),
)
ON_VOICE = (
    ("Which track features a warm male vocalist?", "{side} has a male singer."),
    ("Which track has the more intimate vocal delivery?", "The man who leads {side} sounds close."),
)


def believe(call):
    """A script for the stand-in. The short answer is about one track's language, or else about its voice.

    That is Track A, unless Track B's caption has the sentence STRIKING.
    """
    stage = stage_of(call.body)
    if stage == "judge":
        for scores in call.reply.values():
            scores.update(correctness=5, comparative_validity=5, reasoning_quality=5)
    elif stage == "compare":
        data, chance = json.loads(first_messages(call.body)[-1]["content"]), random.Random(fingerprint(call.body))
        side = "Track B" if STRIKING in data["track_b"]["caption"] else "Track A"
        caption = data[side.lower().replace(" ", "_")]["caption"]
        language = LANGUAGE.search(caption)
        wordings = ON_NO_VOICE if NO_VOICE.search(caption) else ON_LANGUAGE if language else ON_VOICE
        question, reasoning = (
            text.format(side=side, language=language and language[0]) for text in chance.choice(wordings)
        )
        written = call.reply["questions"]
        written["short_answer"].update(attributes=["vocals"], question=question, reasoning=reasoning, answer=side)
        written["yes_no"].update(attributes=["mood"], question="Is the mood calmer in Track A than in Track B?")
        written["sentence"].update(attributes=["style", "production"], question="How are the two tracks produced?")
