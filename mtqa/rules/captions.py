"""This module writes a track's caption and eight single-track questions and answers from its measurements alone."""

from bisect import bisect

from mtqa.engine.compute import Function
from mtqa.rules.scales import SCALES
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.questions import Attribute, TrackQA, TrackQuestion
from mtqa.schemas.tracks import Caption

QUESTIONS: dict[Attribute, str] = {
    "duration": "How long is the track?",
    "tempo": "What is the track's tempo?",
    "key": "What key is the track in?",
    "loudness": "How loud is the track?",
    "dynamics": "How much does the track's level change?",
    "brightness": "How bright is the track's tone?",
    "bass_weight": "How heavy is the track's bass?",
    "rhythmic_density": "How busy is the track's rhythm?",
}
# Each attribute has a sentence, the values at which its word changes, and its words from low to high.
GRADES: dict[Attribute, tuple[str, tuple[float, ...], tuple[str, ...]]] = {
    "tempo": ("The tempo is {}, about {}.", (90, 116, 140), ("slow", "moderate", "brisk", "fast")),
    "loudness": ("The recording is {}, about {}.", (-23, -15), ("quiet", "moderately loud", "loud")),
    "dynamics": ("The level {}, over a range of about {}.", (4, 8), ("stays even", "varies a little", "varies widely")),
    "brightness": ("The tone is {}, centred near {}.", (1200, 2000), ("dark", "balanced", "bright")),
    "bass_weight": ("The low end is {}, with about {} of the energy.", (0.2, 0.55), ("light", "solid", "heavy")),
    "rhythmic_density": (
        "The rhythm is {}, with about {}.",
        (3, 5.5),
        ("sparse", "moderately busy", "busy"),
    ),
}


def _sentences(measured: Measurement) -> dict[Attribute, str]:
    """Return one sentence about each measured property of a track, such as its tempo or key."""
    minutes, seconds = divmod(round(measured.duration), 60)
    sentences: dict[Attribute, str] = {
        "duration": f"The track lasts {minutes}:{seconds:02}.",
        "key": f"The key is {measured.key or 'unsure'}.",
    }
    for attribute, (sentence, limits, words) in GRADES.items():
        value = SCALES[attribute].value(measured)
        if value is None:
            name = "dynamic range" if attribute == "dynamics" else attribute.replace("_", " ")
            sentences[attribute] = f"The {name} is unsure."
        else:
            word = words[bisect(limits, SCALES[attribute].heard(measured) or value)]
            sentences[attribute] = sentence.format(word, SCALES[attribute].spell(value))
    return {attribute: sentences[attribute] for attribute in QUESTIONS}


def _write_caption(track: tuple[Measurement, str | None]) -> Caption:
    measured, genre = track
    tag = [f'The library\'s genre tag, which is not measured, is "{genre}".'] if genre else []
    return Caption(caption=" ".join([*_sentences(measured).values(), *tag]))


def _write_track_qa(measured: Measurement) -> TrackQA:
    sentences = _sentences(measured)
    return TrackQA(items=[TrackQuestion(attribute=a, question=q, answer=sentences[a]) for a, q in QUESTIONS.items()])


CAPTIONER = Function(_write_caption, "rules: measured caption v1")
TRACK_WRITER = Function(_write_track_qa, "rules: measured answers v1")
