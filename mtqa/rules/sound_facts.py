"""This module finds how two tracks differ in voice, language and instruments, for the rules that write questions.

A question rests only on what was found in a track, never on a missing tag. So the one on instruments names an
instrument of each track, and the one on voices asks where there is more singing, not which track has none.
"""

from collections.abc import Iterator

from mtqa.questions.brief import Brief
from mtqa.rules.wording import Pole
from mtqa.rules.writer import Fact
from mtqa.schemas.base import Record
from mtqa.schemas.languages import are_close, language_name
from mtqa.schemas.observations import Ears
from mtqa.schemas.questions import SIDES, Side, other
from mtqa.schemas.sounds import SOUNDS, VOCALS, with_broader

# Labels often leave these out although they play, so they are never what sets a track apart.
COMMON_INSTRUMENTS = {"bass", "drums", "percussion", "keyboard", "synthesizer", "drum machine", "bass guitar"}
SECTIONS = {"strings", "brass", "woodwinds", "orchestra"}  # these do not fit the wordings, which name one instrument


class Content(Record):
    """This is what is known of a track's voice, language and instruments, where all ears that know agree."""

    has_voice: bool | None
    language: str | None
    instruments: tuple[str, ...]  # only the narrowest names
    families: tuple[str, ...]  # the broadest name of each instrument that any ear may have heard


def content_of(ears: Ears) -> Content:
    """Merge what the ears found in a track. An instrument counts only if an ear is sure of it."""
    voices = {found.is_present for own in ears.values() if (found := own.sounds.get(VOCALS))} - {None}
    has_voice = voices.pop() if len(voices) == 1 else None
    languages = {code for own in ears.values() for code in own.languages}
    heard = [(name, found) for own in ears.values() for name, found in own.sounds.items() if found.is_present]
    heard = [(name, found) for name, found in heard if SOUNDS[name].kind == "instrument"]
    sure = {name for name, found in heard if found.is_sure}
    return Content(
        has_voice=has_voice,
        language=languages.pop() if has_voice and len(languages) == 1 else None,
        instruments=tuple(sorted(sure - {broader for name in sure for broader in with_broader(name)[1:]})),
        families=tuple(sorted({_family(name) for name, _ in heard})),
    )


def _family(name: str) -> str:
    """Return the broadest name of an instrument. Percussion instruments are too unlike to be one family."""
    return next(own for own in reversed(with_broader(name)) if own != "percussion" or own == name)


def sound_facts(brief: Brief, a: Content, b: Content) -> Iterator[Fact]:
    """Yield the differences between two tracks in voice, language and instruments."""
    if {a.has_voice, b.has_voice} == {True, False}:
        yield _singing_fact(SIDES[0] if a.has_voice else SIDES[1])
    if a.language and b.language and a.language != b.language and not are_close(a.language, b.language):
        yield _language_fact(dict(zip(SIDES, map(language_name, (a.language, b.language)), strict=True)))
    if all(choices := [_own_instruments(a, b), _own_instruments(b, a)]):
        yield _instrument_fact({s: brief.pick(f"instrument {s}", own) for s, own in zip(SIDES, choices, strict=True)})


def _own_instruments(track: Content, another: Content) -> list[str]:
    """Return a track's distinctive instruments of which the other track is not known to have any relative."""
    distinctive = [name for name in track.instruments if name not in COMMON_INSTRUMENTS | SECTIONS]
    return [name for name in distinctive if _family(name) not in another.families]


def _singing_fact(sung: Side) -> Fact:
    def pole(more: str) -> Pole:
        return Pole(
            (f"Is there {more} singing in {{x}} than in {{y}}?", f"Does {{x}} have {more} singing than {{y}}?"),
            (f"Which track has {more} singing?", f"In which track do you hear {more} singing?"),
            (f"has {more} singing",),
        )

    evidence = f"{sung} has vocals. Little or nothing is sung in {other(sung)}."
    return Fact("vocals", evidence, [], ("the amount of singing",), {sung: pole("more"), other(sung): pole("less")})


def _language_fact(names: dict[Side, str]) -> Fact:
    poles = {
        side: Pole(
            (
                f"Is {{x}} sung in {own}, while {{y}} is sung in {another}?",
                f"Does {{x}} have {own} lyrics, while {{y}} has {another} lyrics?",
            ),
            (
                f"Which track is sung in {own}, while the other is sung in {another}?",
                f"Which track has {own} lyrics, while the other has {another} lyrics?",
            ),
            (f"has {own} lyrics",),
        )
        for side, own in names.items()
        for another in [names[other(side)]]
    }
    return Fact("language", _evidence(poles), [], ("language", "the language of the lyrics"), poles)


def _instrument_fact(names: dict[Side, str]) -> Fact:
    """Return the fact that each track has an instrument. It has no yes/no wording, as a "no" needs a known absence."""
    poles = {
        side: Pole(
            (),
            (
                f"Which track features the {own}, while the other features the {another}?",
                f"In which track can you hear the {own}, while the other has the {another}?",
            ),
            (f"features the {own}",),
        )
        for side, own in names.items()
        for another in [names[other(side)]]
    }
    return Fact("instrumentation", _evidence(poles), [], ("instruments", "instrumentation"), poles)


def _evidence(poles: dict[Side, Pole]) -> str:
    return " ".join(f"{side} {pole.clauses[0]}." for side, pole in poles.items())
