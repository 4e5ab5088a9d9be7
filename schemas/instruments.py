"""This module tells the kind of instrument from the name of a stem or a tag."""

import re

UNKNOWN = "other"
# These word parts show each kind. The first match counts, so a bass drum is not a bass, nor a bass guitar a guitar.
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


def normalise_name(name: str) -> str:
    """Return only a name's letters and digits, in lower case, so that "Hip-Hop" equals "hip hop"."""
    return re.sub(r"[\W_]+", "", name.casefold())


def kind_of(name: str) -> str:
    """Return the kind of instrument that a name refers to, or UNKNOWN."""
    letters = normalise_name(name)
    return next((kind for kind, parts in KINDS.items() if any(part in letters for part in parts.split())), UNKNOWN)
