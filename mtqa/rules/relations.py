"""This module defines the relations between clips, such as "same key", as SQL conditions on a table of all clips.

In each condition, `a` is the anchor (the clip that the options are compared with), `p` the right answer and `c` a
candidate option. A margin for measurement error lies between the condition for a right candidate and that for a wrong
one. Every candidate is the start of a section, and every wrong one is of the same stem as the right one, so that
neither property gives the answer away.
"""

from dataclasses import dataclass

from mtqa.audio.key import TONICS
from mtqa.schemas.instruments import UNKNOWN

AUDIBLE_DB = -20  # a stem this loud, relative to its mix, can be heard in it

MIX, STEM = "a.stem IS NULL", "a.stem IS NOT NULL"
SAME_SONG, OTHER_SONG, SAME_STEM = "c.song = a.song", "c.family != a.family", "c.stem IS NOT DISTINCT FROM a.stem"
# To a listener, a second chorus is as good an answer as the first, so a wrong candidate is another kind of section.
_KIND = "regexp_replace(_.label, '^(verse|chorus|refrain|bridge|hook|drop).*', '\\1')"
_OTHER_KIND = f"coalesce({_KIND.replace('_.', 'c.')} != {_KIND.replace('_.', 'p.')}, true)"
ELSEWHERE = f"{SAME_SONG} AND c.section NOT IN (a.section, p.section) AND {_OTHER_KIND}"
# Every wrong candidate must meet this condition too.
APART = "c.stem IS NOT DISTINCT FROM p.stem AND (c.song = a.song OR c.family != p.family)"
SAME_CONTEXT = "c.artist = a.artist DESC NULLS LAST, list_has_any(c.genres, a.genres) DESC"
NOT_THE_OPENING = "c.section = 0"  # sorts the opening last: it follows nothing, and often sounds that way
# This number is the same for a key and its relative key.
_SIGNATURE = f"(list_position({list(TONICS)}, split_part(_.key, ' ', 1)) + 3 * ends_with(_.key, 'minor')::INT) % 12"
NO_OCTAVE = "abs(abs(log2(c.bpm / a.bpm)) - 1) > 0.1"


@dataclass(frozen=True)
class Relation:
    """This class holds the SQL that selects the clips for a question on one relation, such as "same key".

    They are the anchor (the clip that the options are compared with), the right option and the wrong ones.
    """

    anchor: str  # the condition on the anchor
    holds: str  # the condition on the right answer
    breaks: str  # the condition on a wrong candidate
    hardest: str  # the order in which wrong candidates are taken
    needs: str  # what a library needs in order to have an anchor, in words for a message
    edge: str = "start"  # the edge of its section at which the anchor lies

    @property
    def rivals(self) -> str:
        """This phrase tells the user where a question's wrong options come from, such as "different songs"."""
        return "other sections of the song" if self.breaks == ELSEWHERE else "different songs"


def _same_track(anchor: str, needs: str) -> Relation:
    return Relation(anchor, f"{SAME_SONG} AND c.section != a.section AND {SAME_STEM}", OTHER_SONG, SAME_CONTEXT, needs)


def _adjacent(anchor: str, needs: str) -> Relation:
    holds = f"{SAME_SONG} AND c.section = a.section + 1 AND {SAME_STEM}"
    return Relation(anchor, holds, ELSEWHERE, NOT_THE_OPENING, needs, "end")


def _attribute(has: str, holds: str, breaks: str, needs: str, hardest: str = SAME_CONTEXT) -> Relation:
    return Relation(
        f"{MIX} AND {has}", f"{OTHER_SONG} AND {SAME_STEM} AND {holds}", f"{OTHER_SONG} AND {breaks}", hardest, needs
    )


def _overlap(tags: str, perhaps_shared: str, needs: str) -> Relation:
    """Return the relation in which two clips share at least two genre tags, or two instrument tags.

    Tags are seldom complete and their names vary. So a wrong option must have two tags of its own, and at most one that
    resembles a tag of the clip that it is compared with.
    """
    holds = f"len(list_intersect(a.{tags}, c.{tags})) >= 2"
    breaks = f"len(c.{tags}) >= 2 AND NOT {holds} AND {perhaps_shared} < 2"
    return _attribute(f"len(a.{tags}) >= 2", holds, breaks, needs, f"{perhaps_shared}, {SAME_CONTEXT}")


_SIMILAR_INSTRUMENTS = (
    f"len(list_filter(a.kinds, lambda x: list_contains(c.kinds, x) AND x != '{UNKNOWN}')) "
    f"+ list_contains(a.kinds || c.kinds, '{UNKNOWN}')::INT"
)
_SIMILAR_GENRES = (
    "len(list_filter(a.genres, lambda x: list_bool_or([contains(x, y) OR contains(y, x) FOR y IN c.genres])))"
)
_STEMS, _TEMPO = "a song with stems", "a clip whose tempo is measured with confidence"
RELATIONS = {
    "same_track": _same_track(MIX, "a section as long as a clip"),
    "same_track_block": _same_track(STEM, _STEMS),
    "adjacent_master": _adjacent(MIX, "two sections in a row"),
    "adjacent_block": _adjacent(STEM, f"{_STEMS} and two sections in a row"),
    "same_section_cross_role": Relation(
        STEM, f"{SAME_SONG} AND c.section = a.section AND c.stem != a.stem", ELSEWHERE, NOT_THE_OPENING, _STEMS
    ),
    "parent_child": Relation(
        f"{MIX} AND a.song IN (SELECT song FROM rows WHERE stem IS NOT NULL)",
        f"{SAME_SONG} AND c.section = a.section AND c.stem IS NOT NULL AND c.share_db >= {AUDIBLE_DB}",
        ELSEWHERE,
        NOT_THE_OPENING,
        _STEMS,
    ),
    "same_key": _attribute(
        "a.key IS NOT NULL",
        "c.key = a.key",
        f"{_SIGNATURE.replace('_.', 'c.')} != {_SIGNATURE.replace('_.', 'a.')}",
        "a clip whose key is measured with confidence",
        f"right(c.key, 5) = right(a.key, 5) DESC, {SAME_CONTEXT}",
    ),
    "same_tempo": _attribute(
        "a.bpm IS NOT NULL", "abs(c.bpm - a.bpm) <= 2", f"abs(c.bpm - a.bpm) >= 6 AND {NO_OCTAVE}", _TEMPO,
        f"abs(c.bpm - a.bpm) > 25, {SAME_CONTEXT}",
    ),
    "tempo_order": _attribute(
        "a.bpm IS NOT NULL", "c.bpm >= a.bpm + 6", "c.bpm <= a.bpm - 3", _TEMPO, f"a.bpm - c.bpm > 25, {SAME_CONTEXT}"
    ),
    "instrument_overlap": _overlap("instruments", _SIMILAR_INSTRUMENTS, "a song with two instrument tags or stems"),
    "genre_overlap": _overlap("genres", _SIMILAR_GENRES, "a song with two genre tags"),
}  # fmt: skip
