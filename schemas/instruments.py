"""What a stem's or a tag's name says of its instrument."""

import re

UNKNOWN = "other"
# By kind, the parts of its names. The first that fits counts, so that a bass drum is no bass, nor a bass a guitar.
KINDS = {
    "drums": "drum kick snare hat tom cymbal perc overhead beat bongo conga shaker tambourine timpani",
    "winds": "bassoon flute clarinet oboe sax wind harmonica piccolo",
    "brass": "brass horn trumpet trombone tuba",
    "bass": "bass",
    "vocals": "vocal vox voice sing choir bgv rapper",
    "guitar": "guitar gtr banjo ukulele mandolin",
    "keys": "piano key organ rhodes synth pad accordion harpsichord",
    "strings": "string violin viola cello fiddle harp orchestra",
}


def squashed(name: str) -> str:
    """The same for "Hip-Hop" and "hip hop"."""
    return re.sub(r"[\W_]+", "", name.casefold())


def kind_of(name: str) -> str:
    letters = squashed(name)
    return next((kind for kind, parts in KINDS.items() if any(part in letters for part in parts.split())), UNKNOWN)
