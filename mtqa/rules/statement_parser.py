"""This module finds the tempi, keys and lengths that a text states.

It skips statements that may be about a chord, a passage or a moment, and not the whole track.
"""

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from mtqa.audio.key import TONICS

TEMPO_TOLERANCE = 1.06  # Music Flamingo's tempi lie on a grid, whose steps reach 5.5% at 167 BPM
BOUND_TOLERANCE = 1.02
LENGTH_TOLERANCE, HEDGED_LENGTH_TOLERANCE = 0.02, 0.05  # shares of the length; at least 2 s and 5 s
PLAUSIBLE_BPM = (30, 320)


@dataclass(frozen=True)
class Span:
    """This class holds a tempo or length that a text states, and the range of true values for which it is right."""

    text: str
    value: float
    low: float
    high: float

    def fits(self, value: float) -> bool:
        return self.low <= value <= self.high


@dataclass(frozen=True)
class Statements:
    """This class holds the tempi, keys and lengths that a text states, in the text's order.

    Keys that the music only passes through come last.
    """

    tempi: tuple[Span, ...] = ()
    keys: tuple[str, ...] = ()  # "Bb major", or only "major"
    lengths: tuple[Span, ...] = ()


_SIGNS = {"♭": "b", "♯": "#", "’": "'", "*": "", "\u00ad": ""} | dict.fromkeys("‐‑‒–−", "-")  # noqa: RUF001
_BLANKS = re.compile(r"[^\S\n]{2,}|\t")
_LYRICS = re.compile(r'["“](?:[^"“”\s]+\s+){3,60}[^"“”\s]+["”]')
_HEDGE = r"(?:(?:about|around|approximately|approx\.?|roughly|circa|ca\.|exactly|some|[≈~]) ?)*"
ABOVE, BELOW = ("over", "above", "more than", "at least"), ("under", "below", "less than", "at most", "up to")
_BOUND = rf"(?:just |well |a little |slightly )?(?P<bound>{'|'.join((*ABOVE, *BELOW))}|nearly|almost) "

_BPM = r"\d{2,3}(?:[.,]\d+)?"
# Several patterns begin with a test of one character, which lets a search pass over most of a text quickly.
_TEMPO = re.compile(
    rf"(?=[\dbt♩])(?:(?<![\d.,:])(?P<one>{_BPM})(?: ?(?P<link>-|to|and|or|/) ?(?P<two>{_BPM}))?[ -]?"
    r"(?:bpm|b\.p\.m|beats?[ -](?:per|a)[ -]minute|beats/min)\b(?! (?:faster|slower|higher|lower|apart))"
    rf"|(?:\b(?:bpm|tempo)\b\W{{0,3}}(?:(?:of|is|at) )?|♩ ?= ?){_HEDGE}(?P<bare>{_BPM})"
    r"(?= ?(?:[.,;)\"](?!\d)|\n|$)| (?:in|and|with) ))",
    re.IGNORECASE,
)
_BEFORE_TEMPO = re.compile(rf"(?:{_BOUND}|\b(?P<denial>not|than|instead of|by) ){_HEDGE}\Z", re.IGNORECASE)

_KEY = re.compile(
    r"(?P<letter>[A-Ga-g])(?<![\w#].)(?P<sign>[ -]?(?i:flat|sharp|natural)|[b#])?"
    r"(?:[ -]?(?i:(?:natural |harmonic |melodic )?(?P<mode>major|minor|maj|min))\b|(?P<short>m)\b)"
)
_MODE = re.compile(r"\bin (?:an?|the) (?:\w+ )?(major|minor)[ -](?:key|mode|tonality)\b", re.IGNORECASE)
_NAMES_KEY = re.compile(r"\b(?:key|tonality|tonal cent(?:er|re))\W{0,4}(?:(?:of|is|signature) )*(?:likely )?\Z", re.I)
_INTRODUCES_KEY = re.compile(r"\b(?:in|cent(?:er|re)\w* (?:on|around)|(?:rooted|anchored) (?:on|around)) \Z", re.I)
_IS_KEY = re.compile(r"[ -](?:key|tonality|tonal cent)", re.IGNORECASE)
_IS_CHORD = re.compile(
    r"[ -]?(?:chords?|triads?|seventh|ninth|(?:[679]|1[13])(?:th)?\b(?!/)|arpeggi|pentatonic|(?:third|sixth)s?\b)", re.I
)
_CHORDS = re.compile(r"chord|progression|triad|cadence|voicing|\bvamp|\b(?:sub-?|the )dominant\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)[.;]\s|\n")
MAX_SENTENCE_CHARACTERS = 300  # a key's sentence is read this far on each side of the key's name
_CHORD = (
    r"[A-G](?<![\w#].)(?:[ -]?(?:flat|sharp)|[b#])?(?:[ -]?(?:major|minor|maj|min|dim|aug|sus|add)|m)?\d{0,2}(?![\w#'])"
)
# This matches two or more chords in a row, as in "C major, F and G7" or "Am - F major".
_CHORD_LIST = re.compile(rf"{_CHORD}(?: ?\([^()]{{1,12}}\))?(?:(?:,? (?:and|or) | ?[,/→>-]+ ?){_CHORD})+")
_PASSING = re.compile(
    r"\b(?:to|into|towards?|relative|parallel|hints? (?:of|at))\W*(?:the key of )?\Z"
    r"|\b(?:bridge|chorus|brief\w*)\b[^.,;]{0,16}\Z"
)
_NO_KEY = re.compile(r"\b(?:track|not in|not|rather than|instead of) \Z", re.IGNORECASE)
_DEGREES = dict(zip("CDEFGAB", (0, 2, 4, 5, 7, 9, 11), strict=True))

_NUMBERS = {word: n for n, word in enumerate("one two three four five six seven eight nine ten".split(), 1)}  # noqa: SIM905
_NUMBER = rf"\d{{1,5}}(?:\.\d+)?|{'|'.join(_NUMBERS)}"
_SECONDS = r"[ -]?(?:seconds?|secs?|s)\b"
_TIME = re.compile(
    rf"(?=[\d{''.join(word[0] for word in _NUMBERS)}])"
    rf"(?<![\w.:])(?:(?P<clock>\d{{1,3}}(?::[0-5]\d){{1,2}})(?![:\d])(?: min(?:ute)?s?)?"
    rf"|(?P<minutes>{_NUMBER})(?P<half>[ -]and[ -]a[ -]half)?[ -]?(?:minutes?|mins?|m(?= ?\d+ ?s))(?![a-z])"
    rf"(?:,?(?: and)?[ -]?(?P<rest>\d{{1,2}}(?:\.\d+)?){_SECONDS})?|(?P<seconds>\d{{1,5}}(?:\.\d+)?){_SECONDS})",
    re.IGNORECASE,
)
_MAY_HAVE_TIME = re.compile(r"[\dMm](?i:(?<=\d)(?::\d|[ -]?s)|in(?!o))")
_PIECE = r"(?:track|piece|song|recording|clip|composition|audio|excerpt|music)"
_LENGTH = r"(?:duration|length|run(?:ning)?[ -]?time)"
_BEFORE_LENGTH = re.compile(
    rf"(?P<cue>\b{_LENGTH}(?: of (?:the|this) (?:\w+ )?{_PIECE})?\W{{0,4}}(?:(?:is|of|was) )?"
    rf"|(?:\b{_PIECE}(?: [AB])?,?|(?:\A|[.!?] )(?:it|th\w+ {_PIECE} (?:is|has) [^.]* and))"
    r" (?:lasts|runs|spans|plays|lasting|running|spanning)"
    r"(?: (?:for|to|at))? "
    rf"|(?:\A|[.!?] )(?:lasting|running|spanning)(?: (?:for|at))? |\bclock(?:s|ing) in at |\b{_PIECE} is )?"
    rf"(?:{_BOUND})?(?P<hedge>{_HEDGE})\Z",
    re.IGNORECASE,
)
_AFTER_LENGTH = re.compile(
    rf"[ -](?:long\b|in (?:length|duration)|{_LENGTH})|(?<![a-z\d]s) (?:[\w-]+ ){{0,3}}{_PIECE}\b", re.IGNORECASE
)
_PASSAGE = re.compile(
    r"\b(?:intro|outro|solo|verse|chorus|bridge|section|break|loop|fade|build|note|pause|silence|drop|passage|opening"
    r"|interlude|coda|phrase|reverb|decay|(?:first|last|final|every|into|mark|with an?|longer|shorter|late|early)\b)",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(rf"[.!?;]\s|\n|\b{_PIECE}\b(?!'s)", re.IGNORECASE)
_MAY_STATE = re.compile(r"\d|[Mm](?:aj|in)|[A-G](?<!\w.).?m\b|M(?:AJ|IN)")


@lru_cache(maxsize=64)  # Several checks read the same answer.
def read_statements(text: str) -> Statements:
    """Return the tempi, keys and track lengths that a text states."""
    if not _MAY_STATE.search(text):
        return Statements()
    text = plain(text)
    return Statements(tuple(tempi(text)), tuple(keys(text)), tuple(_lengths(text)))


def plain(text: str) -> str:
    """Normalise a text for parsing: make hyphens, spaces and accidentals ASCII, and drop emphasis and quoted lyrics."""
    text = unicodedata.normalize("NFKC", text)
    for sign, spelling in _SIGNS.items():  # many times faster than `translate`
        text = text.replace(sign, spelling)
    if "  " in text or not text.replace("\n", "").isprintable():  # No white space but the plain space is printable.
        text = _BLANKS.sub(" ", text)
    is_all_quoted = re.fullmatch(r'["“][^"“”]*["”]', text)
    return text[1:-1] if is_all_quoted else _LYRICS.sub(" ", text)


def tempi(text: str) -> Iterator[Span]:
    """Yield the tempi that a text states, leaving out those that it denies or that are implausible.

    The text must have been normalised by `plain`.
    """
    has_cue = any(map(text.lower().__contains__, ("bpm", "b.p", "beat", "tempo", "♩")))
    for found in _TEMPO.finditer(text) if has_cue and re.search(r"\d\d", text) else ():
        values = [float(found[name].replace(",", ".")) for name in ("one", "two", "bare") if found[name]]
        before = _BEFORE_TEMPO.search(text[max(found.start() - 40, 0) : found.start()])
        if (before and before["denial"]) or not all(PLAUSIBLE_BPM[0] <= bpm <= PLAUSIBLE_BPM[1] for bpm in values):
            continue
        bound = (before["bound"] or "").lower() if before else ""
        for some in [[value] for value in values] if found["link"] in ("or", "/") else [values]:
            tolerance = BOUND_TOLERANCE if bound in (*ABOVE, *BELOW) else TEMPO_TOLERANCE
            low = 0 if bound in BELOW else min(some) / tolerance
            high = math.inf if bound in ABOVE else max(some) * tolerance
            wording = f"{bound} {' to '.join(f'{bpm:g}' for bpm in some)} BPM".strip()
            yield Span(wording, sum(some) / len(some), low, high)


def keys(text: str) -> list[str]:
    """Return the keys that a text states, such as "Bb major", with those that the music only passes through last.

    The text must have been normalised by `plain`.
    """
    main: list[str] = []
    passing: list[str] = []
    mentions = list(_KEY.finditer(text)) if "m" in text.lower() else []
    listed = {place for chords in _CHORD_LIST.finditer(text) for place in range(*chords.span())} if mentions else set()
    for found in mentions:
        before, after = text[max(found.start() - 60, 0) : found.start()], text[found.end() : found.end() + 80]
        if _is_key(found, before, after, is_listed=found.start() in listed):
            sign = (found["sign"] or "").strip(" -").lower()
            degree = _DEGREES[found["letter"].upper()] + (sign in ("#", "sharp")) - (sign in ("b", "flat"))
            mode = "major" if (found["mode"] or "").lower().startswith("maj") else "minor"
            (passing if _PASSING.search(before) else main).append(f"{TONICS[degree % 12]} {mode}")
    main = main or [mode.lower() for mode in _MODE.findall(text)[:1]]
    return list(dict.fromkeys(main + passing)) if main else []


def _is_key(found: re.Match[str], before: str, after: str, is_listed: bool) -> bool:
    """Return whether a match such as "A major" names a key, and not a chord, a track or "a major change"."""
    if _NO_KEY.search(before) or _IS_CHORD.match(after):
        return False
    if _NAMES_KEY.search(before):
        return True
    if is_listed and not before.lower().endswith(" in "):
        return False
    is_introduced, is_article = bool(_INTRODUCES_KEY.search(before)), found["letter"] in "Aa" and not found["sign"]
    if found["letter"].islower() or found["short"]:
        return is_introduced and not (found["letter"].islower() and (is_article or found["short"]))
    if is_introduced:
        return True
    if is_article and re.search(r"(\A|[.!?:]\s+)\Z", before) and re.match(r"[ -]\w", after):  # "A major change"
        return False
    start = _SENTENCE_END.split(found.string[max(found.start() - MAX_SENTENCE_CHARACTERS, 0) : found.start()])[-1]
    end = _SENTENCE_END.split(found.string[found.end() : found.end() + MAX_SENTENCE_CHARACTERS])[0]
    return bool(_IS_KEY.match(after)) or not _CHORDS.search(f"{start} {end}")


def relative(key: str) -> str:
    """Return the relative key, such as "A minor" for "C major"."""
    tonic, mode = key.split()
    semitones, other = (9, "minor") if mode == "major" else (3, "major")
    return f"{TONICS[(TONICS.index(tonic) + semitones) % 12]} {other}"


def _lengths(text: str) -> Iterator[Span]:
    for found in _TIME.finditer(text) if _MAY_HAVE_TIME.search(text) else ():
        before = text[max(found.start() - 90, 0) : found.start()]
        lead, trail = _BEFORE_LENGTH.search(before), _AFTER_LENGTH.match(text, found.end())
        assert lead
        clause = _CLAUSE_END.split(before)[-1] + (trail[0] if trail else "")
        is_of_a_passage = _PASSAGE.search(clause) or _PASSAGE.match(text[(trail or found).end() + 1 :][:20])
        if (lead["cue"] or trail) and not is_of_a_passage:
            yield _length_span(found, bool(lead["hedge"]), (lead["bound"] or "").lower())


def length(text: str) -> Span | None:
    """Return the first duration in a text, such as "3:20", or None if it gives none.

    The caller must already know that the text is about the whole track's length.
    """
    if not (found := _TIME.search(text := plain(text))):
        return None
    before = text[: found.start()].lower()
    bound = re.search(_BOUND, before)
    return _length_span(found, bool(re.search(r"[a-z≈~]", before)), bound["bound"] if bound else "")


def _length_span(found: re.Match[str], is_hedged: bool, bound: str) -> Span:
    """Return a stated length, with a margin that fits its wording: "four minutes" is nearer four than three or five."""
    if found["clock"]:
        seconds, step = sum(60.0**power * int(part) for power, part in enumerate(found["clock"].split(":")[::-1])), 0
    elif found["minutes"]:
        minutes = _NUMBERS.get(found["minutes"].lower()) or float(found["minutes"])
        seconds = 60 * minutes + 30 * bool(found["half"]) + float(found["rest"] or 0)
        step = 0 if found["rest"] else 30 if seconds % 60 else 60
    else:
        seconds, step = float(found["seconds"]), 0
    margin = max(5, HEDGED_LENGTH_TOLERANCE * seconds) if is_hedged or bound else max(2, LENGTH_TOLERANCE * seconds)
    margin = max(margin, step if bound in ("nearly", "almost") else step / 2 + 5 * is_hedged * bool(step))
    if bound in (*ABOVE, *BELOW):
        return Span(f"{bound} {found[0]}", seconds, *((seconds - 2, math.inf) if bound in ABOVE else (0, seconds + 2)))
    return Span(found[0], seconds, seconds - margin, seconds + margin)
