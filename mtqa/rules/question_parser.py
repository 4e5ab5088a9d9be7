"""This module parses which measurable property a question asks about, such as tempo, and in which direction.

A question is parsed only if every word in it is accounted for. So "Which track has the faster tempo?" is parsed, and
"Which track has faster vocals?" is not.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from mtqa.rules.statement_parser import keys, plain, tempi
from mtqa.schemas.questions import SIDES, Claim, Measure, Relation, Side, other


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


@dataclass(frozen=True)
class _Vocabulary:
    topic: frozenset[str]  # a question must have one of these words
    more: frozenset[str]
    less: frozenset[str]
    rest: frozenset[str]


def _vocabulary(topic: str, more: str, less: str, rest: str = "") -> _Vocabulary:
    return _Vocabulary(_words(topic), _words(f"{more} more higher greater"), _words(f"{less} less lower"), _words(rest))


VOCABULARIES: dict[Measure, _Vocabulary] = {
    "tempo": _vocabulary(
        "tempo tempos tempi bpm pace paced speed faster slower quicker",
        "faster quicker",
        "slower",
        "beat beats per minute tap your foot move moves",
    ),
    "duration": _vocabulary("duration length longer shorter", "longer", "shorter", "last lasts run runs"),
    "loudness": _vocabulary(
        "loudness louder quieter level", "louder down", "quieter up", "same volume setting match turn"
    ),
    "dynamics": _vocabulary(
        "dynamic contrast passage rise",
        "wider larger",
        "narrower smaller",
        "range between soft and loud passages volume fall over course change from",
    ),
    "brightness": _vocabulary("tone timbre treble frequencies", "brighter", "darker", "high prominent"),
    "bass_weight": _vocabulary("bass end", "heavier", "lighter", "low prominent mix register carry puts weight"),
    "rhythmic_density": _vocabulary(
        "rhythmically rhythmic attacks hits",
        "busier denser",
        "sparser fewer",
        "note notes per second pack into each and texture",
    ),
}
FILLER = _words(
    "value a an the is are do does has have at in of to than that its s with which would you track tracks "
    "song songs piece pieces one two these other overall sound sounds play plays played feature features there "
    "compared set written composed performed as far go"
)
ALIKE, UNLIKE = _words("same similar share alike identical"), _words("different differ")
# This matches "Track A or Track B?" after a question, or "Between Track A and Track B," before it.
_OPTIONS = re.compile(r"\A(between|of|among) Track [AB] and Track [AB]|\bTrack [AB],? or Track [AB]\W*\Z", re.I)
_BOTH = re.compile(r"\b(both )?(Track A and Track B|Track B and Track A|Tracks A and B)( both)?\b|\bboth\b", re.I)
_SIDE = re.compile(r"\bTrack [AB]\b")
_SUBJECT_SECOND = re.compile(r"\A(To match the level of|Compared (to|with)) ")  # after these, the subject comes second
# A clause may leave out the word that names the measure, and these put it in.
_SHORT_FORMS = {
    r"\bsounds (brighter|darker)\b": r"has a \1 tone",
    r"\b(busier|sparser) rhythm\b": r"\1 rhythmic texture",
}
_VALUE = re.compile(
    r"(about |around |approximately )?\d+(\.\d+)? ?bpm|\b[A-G]([ -]?(flat|sharp)|[b#])?[ -](major|minor)\b", re.I
)


@dataclass(frozen=True)
class ParsedQuestion:
    """This class holds a question's meaning: a property such as tempo, and the comparison or value asked about."""

    measure: Measure
    relation: Relation
    subjects: tuple[Side, ...]  # the tracks that "yes" makes the claim about; empty if the answer names the track
    value: str | None = None

    def claims(self, answer: str) -> list[tuple[Claim, bool]]:
        """Return the statements, such as "Track A is faster", that an answer affirms (True) or denies (False).

        A "no" to a question about both tracks says nothing of either, and so gives no statement.
        """
        subjects = self.subjects or tuple(side for side in SIDES if side == answer)
        if answer == "no" and len(subjects) > 1:
            return []
        own = {"measure": self.measure, "relation": self.relation, "value": self.value}
        return [(Claim.model_validate(own | {"track": side}), answer != "no") for side in subjects]


@lru_cache(maxsize=4096)
def read_question(form: str, question: str) -> ParsedQuestion | None:
    """Parse which property a yes/no or short-answer question asks about, and how it compares the tracks.

    Return None for any other type of question, or if a word is not understood.
    """
    if form not in ("yes_no", "pick_track"):
        return None
    text = plain(question)
    text, of_both = _BOTH.subn(" ", _OPTIONS.sub(" ", text) if form == "pick_track" else text)
    sides: list[Side] = _SIDE.findall(text)
    if form == "pick_track" and (sides or of_both):
        return None
    words = content_words(_SIDE.sub(" ", text))
    if form == "pick_track":
        return parse_comparative(words, ()) or _stated_value(text, ())
    if len(set(sides)) == 2:
        return parse_comparative(words, (other(sides[0]) if _SUBJECT_SECOND.match(text) else sides[0],)) or _sameness(
            words
        )
    if not sides and words == {"major", "minor", "key", "and"}:  # "Is one in a major key and the other in a minor key?"
        return ParsedQuestion("mode", "differs_from_other", SIDES[:1])
    return None if sides else _sameness(words) or (_stated_value(text, SIDES) if of_both else None)


@lru_cache(maxsize=4096)
def read_clause(clause: str) -> tuple[Claim, ...]:
    """Return the measurable comparisons in a clause such as "Track A is slower and has a darker tone"."""
    if not (found := re.fullmatch(r"\W*(Track [AB]) ((?:is|has|features|moves|plays|sounds|lasts|runs) .*)", clause)):
        return ()
    subject = SIDES[found[1] == SIDES[1]]
    said = found[2].replace(other(subject), "")
    for short, full in _SHORT_FORMS.items():
        said = re.sub(short, full, said)
    parts = re.split(r",| and ", said)
    read = (parse_comparative(content_words(part), (subject,)) for part in parts)
    return tuple(claim for asked in read if asked for claim, _ in asked.claims("yes"))


def content_words(text: str) -> frozenset[str]:
    """Return a text's words in lower case, without those that say nothing of what is asked."""
    return _words(re.sub(r"[\W_]+", " ", text.lower())) - FILLER


def parse_comparative(words: frozenset[str], subjects: tuple[Side, ...]) -> ParsedQuestion | None:
    """Parse a question's words as asking whether a track is higher or lower than the other in a property like tempo.

    Return None if they ask something else.
    """
    for measure, known in VOCABULARIES.items():
        is_more, is_less = bool(words & known.more), bool(words & known.less)
        if words & known.topic and is_more != is_less and words <= known.topic | known.more | known.less | known.rest:
            return ParsedQuestion(measure, "higher_than_other" if is_more else "lower_than_other", subjects)
    return None


def _sameness(words: frozenset[str]) -> ParsedQuestion | None:
    """Parse words that ask whether the tracks have the same tempo, key or mode."""
    topic, is_alike = words - ALIKE - UNLIKE - {"musical"}, bool(words & ALIKE)
    measure: Measure
    if is_alike == bool(words & UNLIKE) or not topic:
        return None
    if topic <= {"tempo", "tempos", "tempi", "bpm"}:
        measure = "tempo"
    elif topic <= {"key", "keys"}:
        measure = "key"
    elif topic <= {"mode", "modes", "major", "minor", "and", "or"} and topic & {"mode", "modes", "and", "or"}:
        measure = "mode"
    else:
        return None
    # "Similar" has no margin that all would accept.
    relation: Relation = "same_as_other" if is_alike else "differs_from_other"
    return None if "similar" in words else ParsedQuestion(measure, relation, SIDES[:1])


def _stated_value(text: str, subjects: tuple[Side, ...]) -> ParsedQuestion | None:
    """Parse a question that asks about one stated tempo, key or mode."""
    stated: list[tuple[Measure, str]] = [("tempo", span.text) for span in tempi(text)]
    stated += [("key" if " " in key else "mode", key) for key in keys(text)]
    words = content_words(_VALUE.sub(" ", text))
    if len(stated) != 1 or not words <= {"tempo", "key", "keys", "mode", stated[0][1]}:
        return None
    return ParsedQuestion(stated[0][0], "is", subjects, stated[0][1])
