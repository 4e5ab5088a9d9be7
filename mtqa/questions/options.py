"""This module reads which option of a multiple-choice question a reply chooses, by its letter, its text or both.

A letter counts only where it is marked as one, since "Track A", "A minor" and "A piano" choose no option.
"""

import re
from collections.abc import Iterator, Sequence

from mtqa.questions.hedges import DENIAL_BEFORE, is_affirmed
from mtqa.schemas.benchmark import ORDINALS
from mtqa.schemas.question_spec import OPTION_LETTERS
from mtqa.schemas.track_names import SCRIPT_CHANGE, UNSPACED

# While letters are looked for, each option's text is replaced by a private-use character, from this one upwards.
_FIRST_MARK = 0xE000
_MARK = rf"[\ue000-\ue00{len(OPTION_LETTERS) - 1}]"
_TRACKS = re.compile(
    r"(?i:\b(?:track|clip|song|piece|audio|recording)) \(?[A-E]\b\)?"
    r"|(?i:\b(?:tracks|clips|songs|pieces|recordings)) [A-E](?:(?:,|,? and|,? or) [A-E]\b)*"
)
_NO_NOTE = r"(?![\w♭♯#&']|-\w|\.\w| (?i:major|minor|flat|sharp|dur|moll|m[ai]yor|menor|majeur|mineur)\b)"
_ENDS = r"(?= *(?:[.,:;!)\n/\u2013\u2014(]|- |\Z|(?:because|since|as|or|and)\b|[B-F]\b))"
_IS_RIGHT = r"(?= (?:is|seems|would be) (?:the )?(?:correct|right|true|best|answer|my)\b)"
_LABEL = r"(?i:\b(?:answer|(?:correct|right|best|true|my) (?:option|choice|statement|one))(?: is| would be)?)[ :\n]*"
_CHOOSING = r"(?i:\b(?:choose|pick|select|go with|say|guess|think|it is|it's|be|so|therefore|probably|maybe),? )"
_LETTER = re.compile(
    rf"(?P<label>{_LABEL})?(?:"
    rf"(?i:\b(?:option|choice|letter|statement)s?):? ?\(?([A-F]|[b-f]|a(?={_ENDS})){_NO_NOTE}\)?"
    rf"|(?<!\w)\( ?([A-Fa-f]) ?\)"
    rf"|(?:(?<![^\n])[ >-]*|(?<=[.!?:] )|{_CHOOSING}|(?(label)|(?!)))"
    rf"([A-F]|[a-f](?=[.):]|\Z)){_NO_NOTE}(?:{_ENDS}|{_IS_RIGHT}|(?<!A)(?= {_MARK}))\)?"
    r")"
)
_BY_NUMBER = re.compile(rf"\b(?:(?:option|choice) ([1-6])\b|({'|'.join(ORDINALS)}) (?:option|choice))", re.IGNORECASE)
_ANOTHER = re.compile(
    r"(?:[ ,/&]|\b(?:or|and|maybe|perhaps|possibly|option)\b)+\(?"
    rf"([B-F]|A(?! (?!or|and)[a-z])|[a-f](?=\W*\Z)){_NO_NOTE}"
    rf"(?! (?:is|are|was|would)\b)"
)
_OWN_TEXT = re.compile(rf"[ .:)(,\u2013\u2014-]*({_MARK})")
_REJECTED_BEFORE = re.compile(r"\b(?:no|without|unlike|rules? out|(?:not true|false|not the case) that)\W*\Z")
_REJECTED_AFTER = re.compile(
    rf"{_MARK}?\? no\b|[ .:)]*{_MARK}?[ .:,(\u2013\u2014-]*(?:(?:is|are|would be|seems) )?"
    r"(?:(?:wrong|false|incorrect|untrue)\b|(?<=is )not\b|(?:does not|doesn't|isn't|cannot|can't)\b)",
    re.IGNORECASE,
)
MAX_MENTIONS = 100  # a reply with more is no answer, and reading each would take long


def read_option(text: str, options: Sequence[str]) -> int | None:
    """Return the index of the option that a reply chooses, or None if it chooses none or several.

    A letter that is labelled as the answer outranks other letters, and any letter outranks an option's text. A letter
    with another option's text beside it is no answer.
    """
    text = _BY_NUMBER.sub(_as_letter, _TRACKS.sub("Track", _with_marks(text, options)))
    letters, marks = list(_LETTER.finditer(text)), list(re.finditer(_MARK, text))
    if len(letters) + len(marks) > MAX_MENTIONS:
        return None
    standing = [found for found in letters if not _is_rejected(text, found)]
    mentions = [found for found in standing if found["label"]] or standing
    chosen = {index for found in mentions for index in _lettered(text, found, options)}
    if not mentions:
        rejected = {index for found in letters for index in _lettered(text, found, options)}
        mentions = [found for found in marks if not _is_rejected(text, found) and _index(found[0]) not in rejected]
        chosen = {_index(found[0]) for found in mentions}
    if len(chosen) != 1 or not is_affirmed(text, mentions[0].start() + len(mentions[0].groupdict().get("label") or "")):
        return None
    return index if (index := chosen.pop()) < len(options) else None


def _with_marks(text: str, options: Sequence[str]) -> str:
    """Replace each option's text by its mark. The longest is matched first, since it may contain another."""
    words = [SCRIPT_CHANGE.sub(" ", option).strip(" .!") for option in options]
    folded = [own.casefold() for own in words]
    patterns = {
        index: _whole(own) if folded.count(own.casefold()) == 1 else f"(?-i:{_whole(own)})"
        for index, own in sorted(enumerate(words), key=lambda found: -len(found[1]))
        if own and own.upper() not in OPTION_LETTERS and words.count(own) == 1
    }
    indices, either = list(patterns), "|".join(f"({pattern})" for pattern in patterns.values()) or "(?!)"
    text = SCRIPT_CHANGE.sub(" ", re.sub(_MARK, " ", text))
    return re.sub(either, lambda found: chr(_FIRST_MARK + indices[(found.lastindex or 1) - 1]), text, flags=re.I)


def _whole(words: str) -> str:
    start, end = (not re.match(rf"[{UNSPACED}]", edge) for edge in (words[0], words[-1]))
    return r"(?<!\w)" * start + r"\s+".join(map(re.escape, words.split())) + r"(?![\w♭♯#]|[.,]\d)" * end


def _index(mark: str) -> int:
    return ord(mark) - _FIRST_MARK


def _as_letter(found: re.Match[str]) -> str:
    return f"option {OPTION_LETTERS[int(found[1]) - 1 if found[1] else ORDINALS.index(found[2].lower())]}"


def _lettered(text: str, found: re.Match[str], options: Sequence[str]) -> Iterator[int]:
    """Yield the option of a letter, that of any text beside it, and that of a further letter, as in "B or C"."""
    yield (index := OPTION_LETTERS.index(found[found.lastindex or 0].upper()))
    if own := _OWN_TEXT.match(text, found.end()):
        yield _index(own[1])
    another = _ANOTHER.match(text, (own or found).end())
    if another and another[0].strip() not in options[index : index + 1]:  # an option may be a key, as in "(C) A"
        yield OPTION_LETTERS.index(another[1].upper())


def _is_rejected(text: str, found: re.Match[str]) -> bool:
    before = text[max(found.start() - 30, 0) : found.start()].lower()
    is_denied = DENIAL_BEFORE.search(before) or (not found.lastindex and _REJECTED_BEFORE.search(before))
    return bool(is_denied or _REJECTED_AFTER.match(text, found.end()))
