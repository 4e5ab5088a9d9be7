"""This module holds the wordings of the rule-based questions. Each has an opposite, as "faster" has "slower"."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Pole:
    """This class holds the question and answer wordings for one direction of a comparison, such as "faster"."""

    yes_no: tuple[str, ...]  # {x} and {y} are the tracks
    which: tuple[str, ...]
    clauses: tuple[str, ...]  # what follows a track's name


@dataclass(frozen=True)
class Wording:
    """This class holds all the question and answer wordings for one property, such as tempo, in both directions."""

    topics: tuple[str, ...]
    evidence: str  # {} is the value
    more: Pole
    less: Pole


def _poles(
    yes_no: tuple[str, ...], which: tuple[str, ...], clauses: tuple[str, ...], **words: tuple[str, str]
) -> tuple[Pole, Pole]:
    """Return the wordings for both directions of a comparison, such as "faster" and "slower".

    Each of `words` is a pair of opposites: the first fills the format strings for one direction, the second for the
    other.
    """

    def pole(end: int) -> Pole:
        filled = {name: pair[end] for name, pair in words.items()} | {"x": "{x}", "y": "{y}"}
        return Pole(*(tuple(text.format(**filled) for text in texts) for texts in (yes_no, which, clauses)))

    return pole(0), pole(1)


WORDING: dict[str, Wording] = {
    "tempo": Wording(
        ("tempo", "pace"),
        "has a beat of about {}",
        *_poles(
            (
                "Is {x} at a {faster} tempo than {y}?",
                "Is the beat {faster} in {x} than in {y}?",
                "Would you tap your foot {faster} to {x} than to {y}?",
            ),
            (
                "Which track has the {faster} tempo?",
                "In which track is the beat {faster}?",
                "To which track would you tap your foot {faster}?",
            ),
            ("has a {faster} tempo", "moves to a {faster} beat"),
            faster=("faster", "slower"),
        ),
    ),
    "loudness": Wording(
        ("overall loudness", "volume"),
        "has an overall loudness of about {}",
        *_poles(
            (
                "Is {x} {louder} overall than {y}?",
                "Played at the same volume setting, does {x} sound {louder} than {y}?",
                "To match the level of {y}, would you have to turn {x} {down}?",
            ),
            (
                "Which track is {louder} overall?",
                "Played at the same volume setting, which track sounds {louder}?",
                "Which track would you turn {down} to match the level of the other?",
            ),
            ("is {louder} overall", "plays at a {higher} level"),
            louder=("louder", "quieter"),
            down=("down", "up"),
            higher=("higher", "lower"),
        ),
    ),
    "dynamics": Wording(
        ("dynamic range", "dynamic contrast"),
        "spans about {} between its soft and its loud passages",
        *_poles(
            (
                "Does {x} have a {wider} dynamic range than {y}?",
                "Is there {more} contrast between soft and loud passages in {x} than in {y}?",
                "Does the volume rise and fall {more} over the course of {x} than of {y}?",
            ),
            (
                "Which track has the {wider} dynamic range?",
                "Which track has {more} contrast between its soft and loud passages?",
                "In which track does the volume change {more} from passage to passage?",
            ),
            ("has a {wider} dynamic range", "has {more} contrast between soft and loud passages"),
            wider=("wider", "narrower"),
            more=("more", "less"),
        ),
    ),
    "brightness": Wording(
        ("brightness", "brightness of tone"),
        "has its spectrum centred near {}",
        *_poles(
            (
                "Does {x} have a {brighter} tone than {y}?",
                "Is the treble {more} prominent in {x} than in {y}?",
                "Is the overall timbre of {x} {brighter} than that of {y}?",
            ),
            (
                "Which track has the {brighter} tone?",
                "In which track are the high frequencies {more} prominent?",
                "Which track sounds {brighter}, with {more} treble?",
            ),
            ("has a {brighter} tone", "sounds {brighter}"),
            brighter=("brighter", "darker"),
            more=("more", "less"),
        ),
    ),
    "bass_weight": Wording(
        ("bass weight", "low-end weight"),
        "has about {} of its energy in the bass",
        *_poles(
            (
                "Does {x} have a {heavier} low end than {y}?",
                "Is the bass {more} prominent in the mix of {x} than in that of {y}?",
                "Does the bass register carry {more} of the sound in {x} than in {y}?",
            ),
            (
                "Which track has the {heavier} low end?",
                "In which track is the bass {more} prominent in the mix?",
                "Which track puts {more} of its weight in the bass register?",
            ),
            ("has a {heavier} low end", "has {more} bass in the mix"),
            heavier=("heavier", "lighter"),
            more=("more", "less"),
        ),
    ),
    "rhythmic_density": Wording(
        ("rhythmic density", "rhythmic activity"),
        "has about {}",
        *_poles(
            (
                "Is {x} rhythmically {busier} than {y}?",
                "Are there {more} note attacks per second in {x} than in {y}?",
                "Does {x} pack {more} notes and hits into each second than {y} does?",
            ),
            (
                "Which track is rhythmically {busier}?",
                "Which track has {more} note attacks per second?",
                "Which track has the {busier} rhythmic texture?",
            ),
            ("is rhythmically {busier}", "has a {busier} rhythm"),
            busier=("busier", "sparser"),
            more=("more", "fewer"),
        ),
    ),
}

# "Which track is in a minor key?" is never asked: hearing one track would be enough to answer it.
MODE_TOPIC = "mode (major or minor)"
SAME_MODE = (
    "Are Track A and Track B in the same mode, both major or both minor?",
    "As far as major and minor go, are the two tracks alike?",
)
OTHER_MODE = (
    "Is one of the two tracks in a major key and the other in a minor key?",
    "As far as major and minor go, do the two tracks differ?",
)
SENTENCE_QUESTIONS = (
    "How do the two tracks differ in {0} and in {1}?",
    "Compare Track A and Track B in terms of {0} and {1}.",
    "Describe how the two tracks differ in {0}, and then in {1}.",
    "What sets the two tracks apart when you listen for {0} and {1}?",
)
