"""This ear uses Whisper to hear whether words are sung in a track, in which language, and which words they are.

Whisper writes something for most instrumentals, and names a language for them with confidence. So a window counts only
if its text looks like words, and the language is taken only from such windows. Whisper misses wordless and growled
voices, so hearing no words never contradicts a voice. docs/reference/ears.md gives the measured accuracy.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from pydantic import Field

from mtqa.checks.ears import AudioCheck
from mtqa.context.build import Build
from mtqa.context.ear_models import listen_to_tracks, require_usable
from mtqa.providers.whisper import Whisper, is_repeating
from mtqa.schemas.check_settings import LocalEar
from mtqa.schemas.languages import language_code, language_name
from mtqa.schemas.observations import Observations, Observed, Transcript, Window
from mtqa.schemas.sounds import VOCALS

NAME = "singing"
MIN_WORDS = 5  # distinct words in a window
MIN_WORDS_ALONE = 20  # if no other window has words; Whisper's inventions, such as thanks for watching, are shorter
MIN_WORDS_IN_CLIP = 10  # in a track so short that it has only one window
MIN_LOG_PROBABILITY = -1.0  # Whisper's own limit for a failed transcript
MIN_WINDOWS = 2  # with words, for a voice
MIN_LANGUAGE_PROBABILITY = 0.8  # the mean over the windows with words
_NO_WORDS = re.compile(r"\[[^\]]*\]?|\([^)]*\)?|\*[^*]*\*")  # Whisper writes "[Music]" or "*guitar solo*"
# Chinese, Japanese and Thai are written without spaces, so two of their characters count as a word.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\s\d!-&(-/:-@\u266a-\u266c\u3000-\u303f]+")


class Singing(LocalEar):
    """These are the keys of [checks.singing]."""

    model: str = Field("openai/whisper-base", min_length=1)


def observations_of(transcript: Transcript) -> Observations:
    """Judge from Whisper's transcripts whether a track has a voice, and in which language it sings."""
    windows = transcript.windows
    worded = [window for window in windows if _has_words(window, MIN_WORDS)]
    enough_alone = MIN_WORDS_IN_CLIP if len(windows) == 1 else MIN_WORDS_ALONE
    has_voice = len(worded) >= MIN_WINDOWS or any(_has_words(window, enough_alone) for window in worded)
    shown = f"{'words' if worded else 'no words'} in {len(worded) or len(windows)} of {len(windows)} windows"
    voice = Observed(is_present=True if has_voice else None if worded else False, is_sure=has_voice, shown=shown)
    chances: dict[str, float] = defaultdict(float)
    # One window may hold a guest's verse in another language, so the windows without clear words must then agree.
    voting = worded if len(worded) >= MIN_WINDOWS else windows
    for window in voting if has_voice else ():
        for own_code, chance in window.languages.items():
            chances[language_code(own_code) or own_code] += chance / len(voting)
    likely = sorted(chances.items(), key=lambda item: -item[1])[:1]
    languages = tuple(code for code, chance in likely if chance >= MIN_LANGUAGE_PROBABILITY and language_code(code))
    guesses = [f"{language_name(code)} ({chance:.0%})" for code, chance in likely]
    return Observations(
        sounds={VOCALS: voice},
        languages=languages,
        language_shown=guesses[0] if languages else ", perhaps ".join(["unsure", *guesses]),
        words=" ".join(window.text for window in worded),
    )


def _has_words(window: Window, min_words: int) -> bool:
    words = set(_WORD.findall(_NO_WORDS.sub(" ", window.text).casefold()))
    return len(words) >= min_words and window.log_probability > MIN_LOG_PROBABILITY and not is_repeating(window.text)


def _observe(build: Build, settings: Singing) -> Iterator[tuple[str, Observations]]:
    listen_to_tracks(build, NAME, Whisper(settings))
    return ((track_id, observations_of(own)) for track_id, own in build.run.stored.artifacts(NAME, Transcript))


def _require_usable(build: Build, settings: Singing) -> None:
    require_usable(build, NAME, Whisper(settings))


CHECK = AudioCheck(NAME, Singing.model_validate, observe=_observe, require_usable=_require_usable)
