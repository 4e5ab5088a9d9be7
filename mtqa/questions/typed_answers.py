"""This module reads a gold answer that a person typed. Unlike a model's reply, it must be the answer and no more."""

import re

from mtqa.errors import InputError
from mtqa.schemas.benchmark import ORDINALS
from mtqa.schemas.question_spec import LABELS, OPTION_LETTERS
from mtqa.schemas.questions import Draft

_VERDICTS = {"yes": "yes", "y": "yes", "true": "yes", "no": "no", "n": "no", "false": "no"}
_TRACKS = {
    spelling: label
    for number, (label, ordinal) in enumerate(zip(LABELS, ORDINALS, strict=True), start=1)
    for spelling in (label[-1].lower(), str(number), ordinal)
}
_FILLER = re.compile(r"tracks?|\b(?:the|then|and)\b|[_,;.>()→-]")
_LETTER = re.compile(r"(?:option )?\(?([a-z])[).]?", re.IGNORECASE)


def typed_answer(question: Draft, tracks: int, text: str) -> str:
    """Return the possible answer that a text spells, such as "Track B" for "b". Raise InputError if there is none."""
    if question.form == "sentence":
        return text
    if question.options:
        return _option(question.options, text)
    choices = question.choices(tracks)
    if question.form == "yes_no":
        answer = _VERDICTS.get(text.casefold().rstrip(".!"))
    else:
        words = _FILLER.sub(" ", text.casefold()).split()
        is_run_together = len(words) == 1 and words[0] not in _TRACKS  # as in "BAC"
        answer = ", ".join(_TRACKS.get(word, "?") for word in (words[0] if is_run_together else words))
    if answer is None or answer not in choices:
        wanted = f'all tracks in order, such as "{choices[1]}"' if question.form == "ordering" else " or ".join(choices)
        raise InputError(f"The answer to this question is {wanted}, and not {text[:60]!r}.")
    return answer


def option_index(letter: str, count: int) -> int:
    """Return the place, from 0, of the option that has this letter. Raise InputError if there is none."""
    letters = OPTION_LETTERS[:count]
    if not (found := _LETTER.fullmatch(letter.strip())) or found[1].upper() not in letters:
        raise InputError(f"The options have the letters {', '.join(letters)}, and none has {letter[:60]!r}.")
    return letters.index(found[1].upper())


def _option(options: list[str], text: str) -> str:
    def plain(own: str) -> str:
        return own.casefold().rstrip(".")

    lettered = dict(zip(OPTION_LETTERS, options, strict=False))
    found = {own for letter, own in lettered.items() if plain(text) in (plain(own), plain(f"({letter}) {own}"))}
    if (letter := _LETTER.fullmatch(text)) and letter[1].upper() in lettered:
        found.add(lettered[letter[1].upper()])
    if len(found) > 1:
        raise InputError(f'{text!r} is both a letter and the text of another option. Write a letter as in "(B)".')
    if not found:
        listed = "".join(f"\n  ({letter}) {own}" for letter, own in lettered.items())
        raise InputError(f"{text[:60]!r} is none of the options. --option rewords one. They are:{listed}")
    return found.pop()
