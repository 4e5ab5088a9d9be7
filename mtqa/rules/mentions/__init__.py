"""This package finds what an English text states about a track's voice, language, lyrics, instruments and style.

A statement that the audio contradicts costs a question, so the reader skips whatever it is unsure of: similes, guesses,
alternatives, the lyrics' subject, and denials that hold for only a part of the track. It reads a question as if the
answer were yes. It looks only a bounded distance from each word, so its time is linear in the text's length.
"""

from mtqa.rules.mentions.instruments import read_instruments
from mtqa.rules.mentions.language import read_languages
from mtqa.rules.mentions.lyrics import read_lyrics, without_quotations
from mtqa.rules.mentions.mention import Mention
from mtqa.rules.mentions.sentences import normalise, split_sentences
from mtqa.rules.mentions.styles import read_styles
from mtqa.rules.mentions.voice import has_speech, read_voices
from mtqa.schemas.sounds import VOCALS

__all__ = ["Mention", "read_mentions"]


def read_mentions(text: str) -> list[Mention]:
    """Return every statement that the text makes, in the text's order. One that is made twice is returned twice."""
    plain = normalise(text)
    prose = without_quotations(plain)
    is_spoken = has_speech(prose)
    mentions = list(read_lyrics(text, plain))
    for sentence in split_sentences(prose):
        found = [*read_languages(sentence), *read_voices(sentence, is_spoken)]
        # "The singer is male" and "the vocals are in French" each make one statement, so that whoever denies it does
        # not deny that there is a voice.
        if any(one.measure == "language" or (one.is_present and one.value.endswith("male vocals")) for one in found):
            found = [one for one in found if one.value != VOCALS or not one.is_present]
        mentions += found
        mentions += read_instruments(sentence)
        mentions += read_styles(sentence)
    return sorted(mentions, key=lambda mention: (mention.start, mention.end))
