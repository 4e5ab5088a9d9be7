"""This function mends one question of a benchmark."""

from collections.abc import Iterable, Mapping

from mtqa.api.arguments import Location, as_strings, validate_options
from mtqa.errors import InputError
from mtqa.schemas.explanation import Mended
from mtqa.schemas.mends import MendRequest
from mtqa.store.workspace import Workspace


def mend(
    name: str,
    *,
    by: str,
    note: str = "",
    drop: bool = False,
    question: str | None = None,
    answer: str | None = None,
    options: Mapping[str, str] | str | Iterable[str] = (),
    reasoning: str | None = None,
    keep_reasoning: bool = False,
    attributes: str | Iterable[str] = (),
    undo: bool = False,
    type: str | None = None,
    export: bool = True,
    workspace: Location = "data",
) -> Mended:
    """Drop, reword or correct one question, check it against the audio, and rewrite the dataset. No model is called.

    Args:
        name: The question's id or the start of it, from before or after a mend. With `type`, it is the pair's id.
        by: The name of the person who mends it. Like `note`, the reason, it is not published.
        answer: A possible answer in any usual spelling. For multiple choice, it is an option's letter or text.
        options: New texts for options, as {"B": "Slower"} or "B=Slower".
        reasoning: A new reasoning. Without one, a new question or answer loses the old one.
        keep_reasoning: Keep the old reasoning, because the new wording means the same.
        attributes: What the question now compares, such as "tempo".
        undo: Go back to the question as it was written.
        export: Whether to rewrite the dataset's folder, which takes most of the time.

    Returns:
        The logged mend, the checks' findings and the pair's decision. While a build runs, `is_waiting` is true.
    """
    from mtqa.commands.mend import mend

    given = {"question": question, "answer": answer, "options": _by_letter(options), "reasoning": reasoning}
    switches = {"drop": drop, "undo": undo, "keep_reasoning": keep_reasoning}
    others = {"attributes": as_strings(attributes), "person": by, "note": note}
    request = validate_options(MendRequest, given | switches | others)
    return mend(Workspace.at(workspace), name, request, type, export)


def _by_letter(options: Mapping[str, str] | str | Iterable[str]) -> dict[str, str]:
    if isinstance(options, Mapping):
        return dict(options)
    parts = [option.partition("=") for option in as_strings(options)]
    if not all(sign for _, sign, _ in parts):
        raise InputError('--option takes a letter and the new text, as in --option "B=Track A is slower".')
    return {letter: text for letter, _, text in parts}
