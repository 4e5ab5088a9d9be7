"""This module holds the wordings of the rule-based multiple-choice questions, and of those on more than two tracks."""

from typing import NamedTuple


class Phrase(NamedTuple):
    """This names the two ends of one property, as in "the fastest tempo" and "the slowest tempo"."""

    noun: str
    comparatives: tuple[str, str]  # of the low end, and of the high end
    superlatives: tuple[str, str]

    def end(self, is_highest: bool, tracks: int) -> str:
        """Return the words for the highest or the lowest of so many tracks."""
        return f"the {(self.comparatives if tracks == 2 else self.superlatives)[is_highest]} {self.noun}"


def _regular(noun: str, low: str, high: str) -> Phrase:
    return Phrase(noun, (f"{low}er", f"{high}er"), (f"{low}est", f"{high}est"))


def _prominent(noun: str) -> Phrase:
    return Phrase(f"prominent {noun}", ("less", "more"), ("least", "most"))


PHRASES = {
    "tempo": (_regular("tempo", "slow", "fast"), _regular("beat", "slow", "fast")),
    "loudness": (_regular("overall loudness", "low", "high"), _regular("overall level", "quiet", "loud")),
    "dynamics": (_regular("dynamic range", "narrow", "wid"), _regular("dynamic contrast", "small", "larg")),
    "brightness": (_regular("tone", "dark", "bright"), _prominent("treble")),
    "bass_weight": (_regular("low end", "light", "heavi"), _prominent("bass")),
    "rhythmic_density": (_regular("rhythmic texture", "spars", "busi"),),
}
YES_NO = ("Does {track} have {end} of the {number} tracks?", "Is {track} the one with {end} of all {number}?")
WHICH = ("Which track has {end}?", "Which of the {number} tracks has {end}?")
ODD_ONE_OUT = ("Which track stands apart from the others in {topic}?", "Which track is the odd one out in {topic}?")
ORDERING = ("Put the tracks in order, from {first} to {last}.", "Rank the {number} tracks from {first} to {last}.")
CHOICE_OF_ORDERS = ("Which is the order of the tracks, from {first} to {last}?",)
MULTIPLE_CHOICE = ("Which statement about {topic} is true?", "Which of these is correct about the tracks' {topic}?")
SENTENCE = ("How do the two tracks differ in {topic}?", "Compare Track A and Track B in terms of {topic}.")
# On more tracks, the question says which end it wants, or the other end would be as good an answer.
SENTENCE_ON_A_GROUP = ("Say in one sentence which of the {number} tracks has {ends}.",)


def comparative(attribute: str, is_higher: bool) -> str:
    """Return what a track has more or less of than another, such as "a faster tempo"."""
    phrase = PHRASES[attribute][0]
    return f"a {phrase.comparatives[is_higher]} {phrase.noun}"
